"""Forecasts of events as a subject for the gate: probabilities, or the decisions made from them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tsevaluate.data.forecasts import Forecasts
from tsevaluate.decision.development import calibrated, split_rows
from tsevaluate.decision.event_evidence import enough_events, event_evidence
from tsevaluate.decision.fingerprint import data_fingerprint
from tsevaluate.decision.operating import Setting, fit, stated_settings
from tsevaluate.decision.policy import Constraint, Events, Policy
from tsevaluate.decision.record import Costs
from tsevaluate.decision.record_events import EventEvidence
from tsevaluate.decision.seeds import gather_seeds
from tsevaluate.decision.subject import Subject, Whole
from tsevaluate.decision.thresholds import Curve, Room, limits_of
from tsevaluate.decision.wording import a, figure, joined, number, percent, plural
from tsevaluate.errors import InputError
from tsevaluate.scoring.catalogue import METRICS, find_metric
from tsevaluate.scoring.event_columns import EVENT_BASELINES, has_costs, is_binary
from tsevaluate.scoring.event_metrics import holds_events, of_decisions, of_probabilities
from tsevaluate.scoring.metric import Metric
from tsevaluate.scoring.metrics.events import COST, at_prevalence
from tsevaluate.scoring.prepared import RULES, Prepared, with_baselines
from tsevaluate.scoring.settings import Settings

_MOST_SEGMENTS = 500  # a column with more values than this identifies records, and is no way to group them
_FEW_TO_FIT = 30  # events


def names_events(policy: Policy, custom: Mapping[str, Metric]) -> bool:
    """Whether the policy itself says that the outcomes are events."""
    named = [(custom | METRICS).get(str(criterion.metric).strip().lower()) for criterion in policy.criteria]
    baselines = {policy.incumbent, *(policy.baselines or ())}
    of_events = any(metric and metric.of_events for metric in named)
    return policy.events is not None or of_events or bool(baselines & EVENT_BASELINES.keys())


def are_events(table: Forecasts, policy: Policy, custom: Mapping[str, Metric]) -> bool:
    """A table of 0/1 outcomes holds events, unless the policy speaks of orders or names a metric of quantities."""
    if names_events(policy, custom):
        return True
    objective = policy.objective
    if objective.lead_time or objective.hierarchy or any(c.metric not in (None, "cost") for c in policy.criteria):
        return False
    named = [*filter(None, [policy.incumbent]), *policy.candidates] if policy.candidates else []
    if policy.forecasts_are == "means" or not holds_events(table, named):
        return False
    return policy.forecasts_are is None or all(map(is_binary, table.models.values()))


def event_columns(policy: Policy) -> tuple[list[str], list[str]]:
    """The columns that the policy names as forecasts, and as something else."""
    events = policy.events or Events()
    costs = [cost for cost in (events.miss_cost, events.false_alarm_cost) if isinstance(cost, str)]
    return [run for runs in events.seeds.values() for run in runs], costs


def event_subject(table: Forecasts, policy: Policy, custom: Mapping[str, Metric]) -> Subject:
    events = policy.events or Events()
    whole = _prepare(table, policy, events)
    fingerprint = data_fingerprint(replace(whole, models=tuple(whole.table.models)))
    metrics = {
        n: at_prevalence(metric, events.prevalence) for n, metric in (METRICS | {"cost": COST} | dict(custom)).items()
    }

    def metric(name: object) -> Metric:
        return metrics.get(str(name)) or metrics[find_metric(str(name)).name]

    default = "cost" if has_costs(whole) else "brier"
    objective = metric(policy.objective.metric or default)
    constraints = [(constraint, metric(constraint.metric)) for constraint in policy.constraints if constraint.metric]
    _refuse_other_ranks(policy, constraints)
    judged = [objective, *(own for _, own in constraints), *(metric(b.metric) for b in policy.tie_breakers if b.metric)]
    decided = has_costs(whole) or events.threshold is not None or any(own.reads == "flag" for own in judged)
    settings = stated_settings(whole, events) if decided or not of_probabilities(whole) else {}

    scored, early, development = whole, None, None
    fitting = events.calibration or any(setting.source == "fitted" for setting in settings.values())
    if fitting or events.development_until is not None:
        split = split_rows(whole, policy, events)
        whole = calibrated(whole, split.early, events) if events.calibration else whole
        early, scored, development = _on(whole, split.early), _on(whole, split.late), split.record
        scored = replace(scored, table=replace(scored.table, dropped=split.dropped))
    basis = early or _on(
        scored, ~np.isnan(scored.table.actual + sum(scored.column("forecast", m) for m in scored.models))
    )
    # A standing review sees more rows at each look, and its thresholds must not move with them.
    later = 1.0 if policy.review else len(scored.table) / max(1, len(basis.table))
    sensitivity = []
    if settings and len(basis.table):
        settings, sensitivity = fit(basis, settings, objective, constraints, events, later)
    scored = _with_references(scored, policy, settings, objective, constraints)
    fitted = EventEvidence(
        events=0,
        sample_prevalence=0,
        prevalence=events.prevalence,
        calibration=events.calibration,
        development=development,
        operating=[],
        reliability=[],
        sensitivity=sensitivity,
        sensitivity_on="development" if early else "evaluation",
    )
    beside = [*(of_decisions(scored) if settings else ()), *of_probabilities(scored)]
    return Subject(
        parts=Whole(scored),
        kind="events",
        metrics=metrics,
        objective=default,
        why_objective="Costs were given." if default == "cost" else "The outcomes are events, and no costs were given.",
        beside=[own.name for own in beside],
        costs=_costs(scored, policy, events) if has_costs(scored) else None,
        breakdown=not objective.ranked,
        most_segments=_MOST_SEGMENTS,
        more_checks=partial(enough_events, scored),
        fingerprint=fingerprint,
        events=partial(event_evidence, scored, settings, fitted),
        notes=list(_notes(scored, objective, settings, fitted)),
        risks=list(_risks(settings, fitted)),
    )


def _prepare(table: Forecasts, policy: Policy, events: Events) -> Prepared:
    objective = policy.objective
    for key in ("lead_time", "hierarchy"):
        if getattr(objective, key):
            raise InputError(f"{key} adds up quantities, and these forecasts are of events. Leave it out.")
    references = [policy.incumbent, *policy.candidates, *(constraint.relative_to for constraint in policy.constraints)]
    named = [name for name in references if name]
    table, seeds = gather_seeds(table, events.seeds, named)
    table.require(name for name in (*named, *policy.models) if name not in RULES)
    runs = {run for own in seeds.values() for run in own}
    others = policy.candidates or [model for model in table.models if model not in runs]
    models = dict.fromkeys([*filter(None, [policy.incumbent]), *others, *(m for m in named if m in table.models)])
    settings = Settings(
        season=policy.season,
        weight=objective.weight,
        miss_cost=objective.shortage_cost if events.miss_cost is None else events.miss_cost,
        false_alarm_cost=objective.excess_cost if events.false_alarm_cost is None else events.false_alarm_cost,
        prevalence=events.prevalence,
    )
    prepared = Prepared(table, tuple(models), settings, seeds=seeds)
    prepared.shared("event")
    return prepared


def _on(prepared: Prepared, rows: np.ndarray) -> Prepared:
    return prepared if rows.all() else replace(prepared, table=prepared.table.take(rows), made={})


def _refuse_other_ranks(policy: Policy, constraints: Sequence[tuple[Constraint, Metric]]) -> None:
    for constraint, metric in constraints:
        keys = ("where", "horizons", "since", "until")
        if metric.ranked and any(getattr(constraint, key) != getattr(policy.objective, key) for key in keys):
            raise InputError(
                f"A constraint on {metric.title} ranks the same rows as the objective, so it takes no where, horizons "
                'or dates of its own. To hold it in each segment, use each = "COLUMN".'
            )


def _with_references(
    scored: Prepared,
    policy: Policy,
    settings: Mapping[str, Setting],
    objective: Metric,
    constraints: Sequence[tuple[Constraint, Metric]],
) -> Prepared:
    """With the thresholds, and the baselines that suit the objective."""
    table, rules = scored.table, policy.baselines
    if rules is None:
        rules = _trivial_rules(scored, policy, objective, constraints) if objective.reads == "flag" else None
    baselines = with_baselines(table, ["coin_toss" if objective.ranked else "base_rate"] if rules is None else rules)
    baselines |= {model: model for model in scored.models if model not in table.models}
    thresholds = {} if has_costs(scored) else dict.fromkeys([*RULES, *baselines], 0.5)
    thresholds |= {model: own.threshold for model, own in settings.items() if own.threshold is not None}
    scored = replace(scored, baselines=baselines, settings=replace(scored.settings, threshold=thresholds), made={})
    scored.made["size", None] = np.ones(len(table))  # unlike a series of sales, every record is the same size
    rate = scored.settings.prevalence or (None if _knows_a_rate(scored) else np.nanmean(table.actual))
    for name, rule in baselines.items():
        if rule == "base_rate" and rate is not None:
            scored.made["forecast", name] = np.full(len(table), rate)
    return scored


def _knows_a_rate(prepared: Prepared) -> bool:
    history = prepared.table.history
    return not len(history) or bool(history.time.min() <= prepared.table.origin.max())


def _trivial_rules(
    scored: Prepared, policy: Policy, objective: Metric, constraints: Sequence[tuple[Constraint, Metric]]
) -> tuple[str, ...]:
    """Flag nothing, and flag everything. One that breaks a limit is no alternative, so it need not be beaten."""
    if objective.name == "precision":
        return ("flag_everything",)  # the base rate; flagging nothing has no precision
    known = ~np.isnan(scored.table.actual)
    rows = _on(scored, known) if known.any() else None
    allowed = ["flag_nothing", "flag_everything"]
    if rows is not None:
        same = replace(rows, table=replace(rows.table, models={"": np.ones(len(rows.table))}), seeds={}, made={})
        room = Room.of(Curve(same, ""), list(limits_of(same, constraints)))
        allowed = [rule for position, rule in enumerate(allowed) if room.allows(position)]
    if policy.incumbent is None:
        return tuple(allowed or ["flag_nothing"])
    idle = not np.nan_to_num(scored.column("forecast", policy.incumbent)).any()
    return tuple(rule for rule in allowed if not (idle and rule == "flag_nothing"))


def _costs(scored: Prepared, policy: Policy, events: Events) -> Costs:
    names, given = ("miss_cost", "false_alarm_cost"), scored.settings
    rates = {name: getattr(given, name) for name in names}
    columns = [
        name if scored.has(name) else other for name, other in zip(names, ("shortage_cost", "excess_cost"), strict=True)
    ]
    return Costs(
        rates={
            name: column if rates[name] is None else rates[name] for name, column in zip(names, columns, strict=True)
        },
        source=events.source or policy.objective.source,
        owner=events.owner or policy.objective.owner,
        basis="Each missed event and each false alarm is costed. A right decision costs nothing.",
    )


def _notes(
    scored: Prepared, objective: Metric, settings: Mapping[str, Setting], fitted: EventEvidence
) -> Iterator[str]:
    if fitted.development:
        yield fitted.development.sentence
    if fitted.calibration:
        yield f"Scores were turned into probabilities by {fitted.calibration} calibration, fitted on that period alone."
    if odds := [model for model, setting in settings.items() if setting.source == "costs"]:
        yield (
            f"No threshold could be fitted for {joined(odds)}, so the probabilities are taken at face value: a record "
            "is flagged where a miss is expected to cost more than a false alarm."
        )
    if seeds := [f"{model} over {len(scored.seeds[model])}" for model in scored.models if model in scored.seeds]:
        yield f"Scores are means over training seeds ({joined(seeds)}). Seeds add no evidence: only records do."
    if fitted.prevalence:
        yield f"Scores are reweighted to a prevalence of {percent(fitted.prevalence)}. Counts are the sample's own."
    elif "base_rate" in scored.baselines.values() and not _knows_a_rate(scored):
        yield "No outcome is known to have come before any forecast, so base_rate is this table's own share of events."
    ready = [model for model, setting in settings.items() if setting.source == "decisions"]
    if ready and objective.name == "brier":
        yield (
            f"For 0/1 decisions ({joined(ready)}) the Brier score is the share that are wrong, so a miss weighs the "
            "same as a false alarm. If it costs more, give --miss-cost and --false-alarm-cost."
        )


def _risks(settings: Mapping[str, Setting], fitted: EventEvidence) -> Iterator[str]:
    period = fitted.development
    if (
        period
        and period.events < _FEW_TO_FIT
        and (fitted.calibration or any(s.source == "fitted" for s in settings.values()))
    ):
        yield f"What was fitted rests on {plural(period.events, 'event')}, and may be far from the best for any model."
    for model, setting in settings.items():
        for aim in setting.aims:
            if not ((aim.reached or 0) - aim.aim) * (aim.limit - aim.aim) <= 0:
                metric = METRICS.get(aim.metric)
                title, shown = (metric.title, figure(aim.aim, metric.unit)) if metric else (aim.metric, number(aim.aim))
                yield f"No threshold of {model} reached every aim in development, such as {a(title)} of {shown}."
                break
