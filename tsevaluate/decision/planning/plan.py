"""Settle what will be measured, and on which rows, before any score is seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from tsevaluate.decision.planning.assumed_horizon import doubtful_baselines
from tsevaluate.decision.planning.coverage import CoverageSummary, newest_actual, summarize_coverage
from tsevaluate.decision.planning.inputs import TaskInputs
from tsevaluate.decision.planning.sizes import sizes
from tsevaluate.decision.planning.skipping import Skipped, skipped
from tsevaluate.decision.planning.staleness import refuse_stale
from tsevaluate.decision.rules.periods import Span
from tsevaluate.decision.rules.policy import Criterion, Policy, When
from tsevaluate.errors import InputError, listing
from tsevaluate.scoring.baselines import BASELINES
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.metric import Metric
from tsevaluate.scoring.metrics.accuracy import MAE, unscored_error
from tsevaluate.scoring.metrics.risk import in_the_tail, with_spread

_SOME_ZEROS = 0.05  # of the actuals; with this many, a return or a part unit does not stop them being counts


@dataclass(frozen=True)
class Plan:
    policy: Policy
    incumbent: str | None
    candidates: tuple[str, ...]
    baselines: tuple[str, ...]
    others: tuple[str, ...]  # further references that constraints name
    objective: Metric
    why_objective: str
    criteria: tuple[tuple[Criterion, Metric], ...]
    shown: tuple[Metric, ...]
    also: tuple[Metric, ...]  # summed, but not shown
    costly_extras: Sequence[Metric]  # the parts of asymmetric losses that a short sample may miss
    unscored: Metric | None  # the error on rows where the objective is undefined
    absent: tuple[str, ...]  # models that share no row with the incumbent
    look_ahead: Mapping[str, str]  # how it shows, by model; an unnamed one is no candidate beside others
    period: Span
    settled: Span
    has_series: bool
    doubtful_baselines: tuple[str, ...]  # those that may have seen more than the models did
    skipped: Mapping[str, Skipped]  # the candidates that skip too much
    unit: str | None  # the column of independent units; None for origins
    one_draw: bool  # each series has one window on its own clock, so together they count as a single origin
    coverage: CoverageSummary

    @property
    def models(self) -> tuple[str, ...]:
        return self.policy.with_incumbent([*self.candidates, *self.baselines, *self.others])

    @property
    def leading(self) -> tuple[str, ...]:
        """The models that have every row in use. Of several candidates, each is judged on the rows that it has."""
        return self.policy.with_incumbent(self.candidates if len(self.candidates) == 1 else ())

    @property
    def n_comparisons(self) -> int:
        """How many comparisons the error rate is shared among."""
        return max(len(self.candidates), self.policy.trials or 0)

    @property
    def judged(self) -> list[Metric]:
        return [metric for _, metric in self.criteria]

    def sizes(self, context: ScoringContext) -> Metric:
        """What to sum as `SIZE`, on one part of the table."""
        return sizes(context, _settled_part(self.period, self.settled), self.has_series)

    def costly_extra(self, metric: Metric) -> Metric | None:
        """The part of this metric's loss that a short sample may miss."""
        kind = metric.reads, metric.asymmetry
        return next((extra for extra in self.costly_extras if (extra.reads, extra.asymmetry) == kind), None)

    @property
    def reads(self) -> list[str]:
        return [metric.reads for metric in self.judged]


def make_plan(task: TaskInputs, policy: Policy, as_of: When | None, *, with_fingerprint: bool = True) -> Plan:
    """Settle the models, metrics and rows. Only a plan that a record is written from needs the data's fingerprint."""
    head = task.parts.head
    calendar, incumbent = head.table.calendar, policy.incumbent
    others = [constraint.relative_to for constraint in policy.constraints if constraint.relative_to]
    candidates = tuple(dict.fromkeys(policy.candidates or (m for m in head.models if m != incumbent)))
    if not candidates:
        raise InputError(
            f'{head.table.name} holds only the incumbent, "{incumbent}". Add a candidate, or name no incumbent to '
            "judge it against the naive baselines."
        )
    named = policy.objective.metric or task.objective
    constraints = [(c, task.metric(c.metric)) for c in policy.constraints if c.metric]
    reads = [task.metric(named) if named else MAE, *(metric for _, metric in constraints)]

    period, settled = Span.of(policy.start, policy.until, calendar), Span()
    if policy.settle:
        settled = Span(last=max(task.parts.map(newest_actual)) - policy.settle)
    span = _settled_part(period, settled)
    job = partial(summarize_coverage, span=span, incumbent=incumbent, candidates=candidates, metrics=reads)
    found = CoverageSummary.merge(task.parts.map(partial(job, with_fingerprint=with_fingerprint)))
    empty = [name for name, rows in found.forecast.items() if not rows.any()]
    absent = [] if policy.candidates or len(empty) == len(candidates) else empty  # unnamed, so they stop no others
    candidates = tuple(name for name in candidates if name not in absent)
    _refuse_no_rows(found, head.table.name, incumbent, candidates, span != Span())
    head.table.require(name for name in policy.trusted if name not in head.models)
    untrusted = [name for name in candidates if name not in policy.trusted]
    too_good = task.look_ahead(untrusted) if task.look_ahead else {}
    if not policy.candidates:
        candidates = tuple(name for name in candidates if name not in too_good) or candidates
    found = replace(found, forecast={name: found.forecast[name] for name in candidates})
    found = replace(found, horizons=task.horizons or found.horizons)
    if policy.max_staleness is not None and as_of is not None:
        refuse_stale(task, policy, as_of, span, candidates, reads)

    why = "The policy names it." if policy.objective.metric else task.why_objective
    if not named:
        assert task.choose_objective is not None
        named, why = task.choose_objective(found)
    objective = _risk_averse(task.metric(named), policy)
    beside = [task.metric(name) for name in (named, *task.beside)]
    breakers = [task.metric(breaker.metric) for breaker in policy.tie_breakers if breaker.metric]
    shown = {m.name: m for m in (objective, *beside, *(metric for _, metric in constraints), *breakers)}
    counts = found.zeros > (_SOME_ZEROS * found.rows.sum() if found.not_counts else 0)
    # Competitions number each series' times from its own start, so their origins differ but are not later or earlier.
    own_clocks = calendar.unit == "integer" and found.windows == found.series > 1 and found.horizons[1] > 1
    unit = "series" if policy.independent_series else policy.group or task.unit
    unscored = unscored_error(objective) if objective.defined_where else None
    return Plan(
        policy=policy,
        incumbent=incumbent,
        candidates=candidates,
        baselines=tuple(
            name
            for name, rule in head.baselines.items()
            if name not in (incumbent, *candidates)
            and (rule in policy.baselines if policy.baselines is not None else _is_default(rule, name, counts, others))
        ),
        others=tuple(others),
        objective=objective,
        why_objective=why,
        criteria=((policy.objective, objective), *constraints),
        shown=tuple(shown.values()),
        also=tuple(filter(None, [*task.unshown, *task.costly_extras, unscored])),
        unscored=unscored,
        absent=tuple(absent),
        costly_extras=task.costly_extras,
        period=period,
        settled=settled,
        has_series=task.has_series,
        doubtful_baselines=doubtful_baselines(head, candidates),
        skipped={} if task.skips_allowed else skipped(task, found, span, incumbent, reads),
        look_ahead=too_good,
        unit=unit,
        one_draw=own_clocks and unit is None,
        coverage=found,
    )


def _settled_part(period: Span, settled: Span) -> Span:
    return Span(period.first, min((end for end in (period.last, settled.last) if end is not None), default=None))


def _is_default(rule: str, name: str, counts: bool, others: list[str]) -> bool:
    """Whether to use this baseline where the policy lists none. A forecast of zero is used only for counts."""
    if rule in ("zero", "order_nothing"):
        return counts
    return (
        name not in others
        or rule in ("naive", "seasonal_naive", "weekly_seasonal_naive", "mean")
        or rule not in BASELINES
    )


def _risk_averse(metric: Metric, policy: Policy) -> Metric:
    if policy.objective.risk_aversion:
        return with_spread(metric, policy.objective.risk_aversion)
    return in_the_tail(metric, policy.objective.tail) if policy.objective.tail else metric


def _refuse_no_rows(
    found: CoverageSummary, name: str, incumbent: str | None, candidates: tuple[str, ...], cut: bool
) -> None:
    within = " within the dates that since, until and settle leave" if cut else ""
    if not found.series:
        forecast = f' and a forecast from "{incumbent}"' if incumbent else ""
        raise InputError(f"{name}: no row has an actual{forecast}{within}. Add the outcomes, or check the dates.")
    if lacking := [candidate for candidate in candidates if not found.forecast[candidate].any()]:
        other = f'"{incumbent}"' if incumbent else "the actuals"
        raise InputError(
            f"{name}: {listing(lacking)} and {other} have no shared rows{within}. Run the models on the same series, "
            "origins and times, or name other candidates."
        )
