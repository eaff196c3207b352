"""Forecasts of events as a task for the gate: probabilities, or the decisions made from them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tsevaluate.data.forecasts import Forecasts
from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.judging.task import EvaluationTask, Findings, GateResult, Guess
from tsevaluate.decision.planning.fingerprint import data_fingerprint
from tsevaluate.decision.results.events import EventEvidence, Sensitivity
from tsevaluate.decision.rules.policy import Constraint, Events, Policy, metric_settings
from tsevaluate.domains.events.baselines import with_references
from tsevaluate.domains.events.development import DEVELOPMENT, calibrated, complete_rows, on_rows, split_rows
from tsevaluate.domains.events.evidence import event_evidence
from tsevaluate.domains.events.notes import costs_of, notes_on, risks_of
from tsevaluate.domains.events.operating import DecisionRule, fit, on_own_scale, stated_rules
from tsevaluate.domains.events.rare_events import rare_event_checks
from tsevaluate.domains.events.seeds import gather_seeds
from tsevaluate.domains.events.thresholds import record_weight
from tsevaluate.domains.look_ahead import look_ahead
from tsevaluate.errors import InputError
from tsevaluate.scoring.catalogue import METRICS
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.derived import RULES
from tsevaluate.scoring.event_columns import EVENT_BASELINES, has_costs, is_binary
from tsevaluate.scoring.event_metrics import holds_events, of_decisions, of_probabilities
from tsevaluate.scoring.metric import Metric
from tsevaluate.scoring.metrics.events import COST, at_prevalence
from tsevaluate.scoring.parts import Whole
from tsevaluate.scoring.settings import Settings

_MOST_SEGMENTS = 500  # a column with more values than this identifies records, and is no way to group them


def names_events(policy: Policy, custom: Mapping[str, Metric]) -> bool:
    """Whether the policy itself says that the outcomes are events."""
    named = [{**METRICS, **custom}.get(str(criterion.metric).strip().lower()) for criterion in policy.criteria]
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
    named = policy.with_incumbent(policy.candidates) if policy.candidates else ()
    if policy.forecasts_are == "means" or not holds_events(table, named):
        return False
    return policy.forecasts_are is None or all(map(is_binary, table.models.values()))


def event_columns(policy: Policy) -> tuple[list[str], list[str]]:
    """The columns that the policy names as forecasts, and as something else."""
    events = policy.events or Events()
    costs = [cost for cost in (events.miss_cost, events.false_alarm_cost) if isinstance(cost, str)]
    return [run for runs in events.seeds.values() for run in runs], costs


def event_task(table: Forecasts, policy: Policy, custom: Mapping[str, Metric]) -> EvaluationTask:
    events = policy.events or Events()
    whole = _prepare(table, policy, events)
    catalogue = {**METRICS, "cost": COST, **custom}
    task = EvaluationTask(
        parts=Whole(whole),
        kind="events",
        metrics={name: at_prevalence(metric, events.prevalence) for name, metric in catalogue.items()},
        objective="cost" if has_costs(whole) else "brier",
        why_objective="Costs were given." if has_costs(whole) else "The outcomes are events, and no costs were given.",
        costs=costs_of(whole, policy, events) if has_costs(whole) else None,
        most_segments=min(_MOST_SEGMENTS, len(table) // 4),
    )
    objective = task.metric(str(policy.objective.metric or task.objective))
    constraints = [(one, task.metric(one.metric)) for one in policy.constraints if one.metric]
    _refuse_other_ranks(policy, constraints)
    breakers = [task.metric(one.metric) for one in policy.tie_breakers if one.metric]
    judged = [objective, *(metric for _, metric in constraints), *breakers]
    decided = has_costs(whole) or events.threshold is not None or any(metric.reads == "flag" for metric in judged)
    decision_rules = stated_rules(whole, events) if decided or not of_probabilities(whole) else {}

    scored, decision_rules, fitted = _develop(whole, policy, decision_rules, objective, constraints)
    scored = with_references(scored, policy, decision_rules, objective, constraints)
    beside = [*(of_decisions(scored) if decision_rules else ()), *of_probabilities(scored)]

    def findings(estimator: Estimator, gate_result: GateResult) -> Findings:
        return Findings(events=event_evidence(scored, decision_rules, fitted, estimator))

    given = replace(whole, models=tuple(whole.table.models))  # the gate sees only the rows after development
    undated = len(scored.table.origins) == 1 and "group" in scored.table.extras
    return replace(
        task,
        parts=Whole(scored),
        beside=[metric.name for metric in beside],
        breakdown=not objective.ranked,
        more_checks=partial(rare_event_checks, scored),
        findings=findings,
        fingerprint=f"{data_fingerprint(given):016x}",
        has_series=False,
        unit="group" if undated else None,
        look_ahead=partial(look_ahead, Whole(scored), policy.incumbent, of_events=True),
        guess_blanks=_guess_events,
        held_back=[DEVELOPMENT],
        notes=list(notes_on(scored, objective, decision_rules, fitted)),
        risks=list(risks_of(decision_rules, fitted)),
    )


def _develop(
    whole: ScoringContext,
    policy: Policy,
    decision_rules: dict[str, DecisionRule],
    objective: Metric,
    constraints: Sequence[tuple[Constraint, Metric]],
) -> tuple[ScoringContext, dict[str, DecisionRule], EventEvidence]:
    """Fit what has to be fitted. Returns the rows left to score, the thresholds, and the evidence so far."""
    events, development, given = policy.events or Events(), None, whole
    fitting = events.calibration or any(rule.source == "fitted" for rule in decision_rules.values())
    if fitting or events.development_until is not None:
        split = split_rows(whole, policy, events)
        whole = calibrated(whole, split.early, events) if events.calibration else whole
        basis, scored, development = on_rows(whole, split.early), on_rows(whole, split.late), split.record
        scored = replace(scored, table=replace(scored.table, dropped=split.dropped))
    else:
        basis, scored = on_rows(whole, complete_rows(whole, policy)), whole
    sensitivity: list[Sensitivity] = []
    if decision_rules and len(basis.table):
        decision_rules, sensitivity = fit(
            basis, decision_rules, objective, constraints, events, record_weight(basis, scored, policy)
        )
    decision_rules = on_own_scale(decision_rules, given, whole) if events.calibration else decision_rules
    fitted = EventEvidence(
        events=0,
        sample_prevalence=0,
        prevalence=events.prevalence,
        calibration=events.calibration,
        development=development,
        operating=[],
        reliability=[],
        sensitivity=sensitivity,
        sensitivity_on="development" if development else "evaluation",
    )
    return scored, decision_rules, fitted


def _prepare(table: Forecasts, policy: Policy, events: Events) -> ScoringContext:
    objective = policy.objective
    for key in ("lead_time", "total_by", "hierarchy"):
        if getattr(objective, key):
            raise InputError(f"{key} adds up quantities, and these forecasts are of events. Leave it out.")
    references = [policy.incumbent, *policy.candidates, *(constraint.relative_to for constraint in policy.constraints)]
    named = [name for name in references if name]
    table, seeds = gather_seeds(table, events.seeds, named)
    table.require(name for name in named if name not in RULES)
    runs = {run for own in seeds.values() for run in own}
    others = policy.candidates or [model for model in table.models if model not in runs]
    models = policy.with_incumbent([*others, *(m for m in named if m in table.models)])
    costs: dict[str, Any] = {
        "miss_cost": objective.shortage_cost if events.miss_cost is None else events.miss_cost,
        "false_alarm_cost": objective.excess_cost if events.false_alarm_cost is None else events.false_alarm_cost,
    }
    unset: dict[str, Any] = dict.fromkeys(("threshold", "shortage_cost", "excess_cost"))  # thresholds are settled later
    settings = Settings(**metric_settings(policy) | costs | unset)
    context = ScoringContext(table, models, settings, seeds=seeds)
    context.shared("event")  # refuses outcomes that are not 0 or 1
    return context


def _refuse_other_ranks(policy: Policy, constraints: Sequence[tuple[Constraint, Metric]]) -> None:
    for constraint, metric in constraints:
        keys = ("where", "horizons", "since", "until")
        if metric.ranked and any(getattr(constraint, key) != getattr(policy.objective, key) for key in keys):
            raise InputError(
                f"A constraint on {metric.title} ranks the same rows as the objective, so it takes no where, horizons "
                'or dates of its own. To hold it in each segment, use each = "COLUMN".'
            )


def _guess_events(context: ScoringContext, guess: Guess) -> np.ndarray:
    """The model's own most confident forecast: the wrong one, or the right one."""
    forecast = context.column("forecast", guess.model)
    return np.where((context.table.actual == 1) == guess.badly, np.nanmin(forecast), np.nanmax(forecast))
