"""Settle what will be measured, and on which rows, before any score is seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tsevaluate.data.calendar import Calendar
from tsevaluate.decision.default_metric import default_metric
from tsevaluate.decision.periods import Span, last_step
from tsevaluate.decision.policy import Criterion, Policy, When
from tsevaluate.decision.subject import Subject
from tsevaluate.decision.survey import Survey, newest_actual, survey
from tsevaluate.errors import InputError, listing
from tsevaluate.scoring.baselines import BASELINES
from tsevaluate.scoring.metric import Metric
from tsevaluate.scoring.metrics.accuracy import MAE, unscored_error
from tsevaluate.scoring.metrics.risk import in_the_tail, with_spread

MOST_SKIPPED = 0.01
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
    costly_extras: Sequence[Metric]  # the parts of lopsided losses that a short sample may miss
    unscored: Metric | None  # the error on rows where the objective is undefined
    absent: tuple[str, ...]  # models that share no row with the incumbent
    period: Span
    settled: Span
    skipped: Mapping[str, float]  # the share of rows that each candidate skips, where that is too many
    leading: tuple[str, ...]  # the models whose shared rows are used
    unit: str | None  # the column of independent units; None for origins
    one_draw: bool
    survey: Survey

    @property
    def models(self) -> tuple[str, ...]:
        return self.policy.with_incumbent([*self.candidates, *self.baselines, *self.others])

    @property
    def field(self) -> int:
        """How many comparisons the error rate is shared among."""
        return max(len(self.candidates), self.policy.trials or 0)

    @property
    def judged(self) -> list[Metric]:
        return [metric for _, metric in self.criteria]

    def costly_extra(self, metric: Metric) -> Metric | None:
        """The part of this metric's loss that a short sample may miss."""
        kind = metric.reads, metric.lopsided
        return next((extra for extra in self.costly_extras if (extra.reads, extra.lopsided) == kind), None)

    @property
    def reads(self) -> list[str]:
        return [metric.reads for metric in self.judged]


def make_plan(subject: Subject, policy: Policy, as_of: When | None) -> Plan:
    head = subject.parts.head
    calendar, incumbent = head.table.calendar, policy.incumbent
    others = [constraint.relative_to for constraint in policy.constraints if constraint.relative_to]
    candidates = tuple(dict.fromkeys(policy.candidates or (m for m in head.models if m != incumbent)))
    if not candidates:
        raise InputError(
            f'{head.table.name} holds only the incumbent, "{incumbent}". Add a candidate, or name no incumbent to '
            "judge it against the naive baselines."
        )
    named = policy.objective.metric or subject.objective
    constraints = [(c, subject.metric(c.metric)) for c in policy.constraints if c.metric]
    reads = [subject.metric(named) if named else MAE, *(metric for _, metric in constraints)]

    period, settled = Span.of(policy.start, policy.until, calendar), Span()
    if policy.settle:
        settled = Span(last=max(subject.parts.map(newest_actual)) - policy.settle)
    span = Span(period.first, min((end for end in (period.last, settled.last) if end is not None), default=None))
    job = partial(survey, span=span, incumbent=incumbent, candidates=candidates, metrics=reads)
    found = Survey.merge(subject.parts.map(job))
    empty = [name for name, rows in zip(candidates, found.rows[1:], strict=True) if not rows.any()]
    absent = [] if policy.candidates or len(empty) == len(candidates) else empty
    if absent:  # nobody named them, so they need not stop the others
        found = replace(found, rows=found.rows[found.rows.any(axis=1)])
        candidates = tuple(name for name in candidates if name not in absent)
    _refuse_no_rows(found, head.table.name, incumbent, candidates, span != Span())
    if policy.max_staleness is not None and as_of is not None:
        _refuse_stale(found, policy, as_of, calendar, head.table.name, candidates)

    why = "The policy names it." if policy.objective.metric else subject.why_objective
    if not named:
        named, why = default_metric(subject, found)
    objective = _risk_averse(subject.metric(named), policy)
    skipped = {} if subject.skips_allowed else _skipped(found, candidates)
    covered = {c: rows for c, rows in zip(candidates, found.rows[1:].sum(axis=1), strict=True) if c not in skipped}
    # A newcomer with a short record is judged on its own rows, and does not cut the others' down to them.
    most = max(covered.values(), default=0)
    complete = [candidate for candidate, rows in covered.items() if 2 * rows >= most]
    beside = [subject.metric(name) for name in (named, *subject.beside)]
    breakers = [subject.metric(breaker.metric) for breaker in policy.tie_breakers if breaker.metric]
    shown = {m.name: m for m in (objective, *beside, *(metric for _, metric in constraints), *breakers)}
    counts = found.zeros > (_SOME_ZEROS * found.rows[0].sum() if found.not_counts else 0)
    # Competitions number each series' times from its own start, so their origins differ but are not later or earlier.
    own_clocks = calendar.unit == "integer" and found.windows == found.series > 1 and found.horizons[1] > 1
    undated = subject.kind == "events" and len(found.origins) == 1 and "group" in head.table.extras
    unit = "series" if policy.independent_series else policy.group or ("group" if undated else None)
    unscored = unscored_error(objective) if objective.defined_where and subject.kind == "forecasts" else None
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
        also=tuple(filter(None, [subject.costly_errors, *subject.costly_extras, unscored])),
        unscored=unscored,
        absent=tuple(absent),
        costly_extras=subject.costly_extras,
        period=period,
        settled=settled,
        skipped=skipped,
        leading=policy.with_incumbent(complete or candidates),
        unit=unit,
        one_draw=own_clocks and unit is None,
        survey=found,
    )


def _is_default(rule: str, name: str, counts: bool, others: list[str]) -> bool:
    if rule in ("zero", "order_nothing"):
        return counts
    return name not in others or rule in ("naive", "seasonal_naive", "mean") or rule not in BASELINES


def _risk_averse(metric: Metric, policy: Policy) -> Metric:
    if policy.objective.risk_aversion:
        return with_spread(metric, policy.objective.risk_aversion)
    return in_the_tail(metric, policy.objective.tail) if policy.objective.tail else metric


def _skipped(found: Survey, candidates: tuple[str, ...]) -> dict[str, float]:
    shares = {}
    for candidate, rows in zip(candidates, found.rows[1:], strict=True):
        inside = slice(np.flatnonzero(rows)[0], None)  # starting late is fine; stopping may hide its worst spell
        shares[candidate] = float(1 - rows[inside].sum() / found.rows[0, inside].sum())
    return {candidate: share for candidate, share in shares.items() if share > MOST_SKIPPED + 1e-12}


def _refuse_no_rows(found: Survey, name: str, incumbent: str | None, candidates: tuple[str, ...], cut: bool) -> None:
    within = " within the dates that since, until and settle leave" if cut else ""
    if not found.series:
        forecast = f' and a forecast from "{incumbent}"' if incumbent else ""
        raise InputError(f"{name}: no row has an actual{forecast}{within}. Add the outcomes, or check the dates.")
    if lacking := [candidate for candidate, rows in zip(candidates, found.rows[1:], strict=True) if not rows.any()]:
        other = f'"{incumbent}"' if incumbent else "the actuals"
        raise InputError(
            f"{name}: {listing(lacking)} and {other} have no shared rows{within}. Run the models on the same series, "
            "origins and times, or name other candidates."
        )


def _refuse_stale(
    found: Survey, policy: Policy, as_of: When, calendar: Calendar, name: str, candidates: tuple[str, ...]
) -> None:
    now = last_step(as_of, calendar, "as_of (the present, for max_staleness)")
    for candidate, rows in zip(candidates, found.rows[1:], strict=True):
        newest = int(found.last_target[rows > 0].max())
        if (age := now - newest - policy.settle) > (policy.max_staleness or 0):
            raise InputError(
                f'{name} is stale: the newest outcome that "{candidate}" is scored on is for {calendar.label(newest)}. '
                f"On {as_of} that leaves the data {age:,} steps ({calendar.name}) behind, and max_staleness allows "
                f"{policy.max_staleness}. Check the feeds of actuals and forecasts."
            )
