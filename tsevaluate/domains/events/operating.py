"""Where each model's threshold comes from, and what other costs would have made of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from tsevaluate.decision.results.events import Aim, Scenario, Sensitivity
from tsevaluate.decision.rules.policy import Constraint, Events
from tsevaluate.domains.events.thresholds import Feasibility, ThresholdCurve, limits_of
from tsevaluate.errors import InputError
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.event_columns import even_odds, gives_decisions, has_costs
from tsevaluate.scoring.metric import Metric
from tsevaluate.scoring.metrics import events as rates

Source = Literal["decisions", "fitted", "policy", "costs"]
_USUAL_COST_RATIOS = (1.0, 2.0, 5.0)  # what a miss costs, in false alarms
_MISSES = Metric("misses", [lambda rows: rates.event(rows) - rates.caught(rows)], reads="flag")
_FALSE_ALARMS = Metric("false_alarms", [rates.false_alarm], reads="flag")


@dataclass(frozen=True)
class DecisionRule:
    """How one model's numbers become decisions. A threshold of None is each row's even odds, or not yet fitted."""

    source: Source
    threshold: float | None = None
    aims: list[Aim] = field(default_factory=list)
    uncalibrated: float | None = None


def stated_rules(context: ScoringContext, events: Events) -> dict[str, DecisionRule]:
    """What is settled without any outcome. With no times there is nothing to fit on, and the costs must decide."""
    given, table = events.threshold, context.table
    if isinstance(given, Mapping):
        table.require(given)
    decision_rules = {}
    for model in context.models:
        own = given.get(model) if isinstance(given, Mapping) else given
        if gives_decisions(context, model):
            decision_rules[model] = DecisionRule("decisions")
        elif own is not None:
            decision_rules[model] = DecisionRule("policy", own)
        elif has_costs(context) and (model not in table.models or table.time.min() == table.time.max()):
            odds = even_odds(context)
            decision_rules[model] = DecisionRule("costs", None if np.ndim(odds) else float(odds))
        else:
            decision_rules[model] = DecisionRule("fitted")
    return decision_rules


def fit(
    early: ScoringContext,
    decision_rules: Mapping[str, DecisionRule],
    objective: Metric,
    constraints: Sequence[tuple[Constraint, Metric]],
    events: Events,
    weight: float,
) -> tuple[dict[str, DecisionRule], list[Sensitivity]]:
    """Fit the open thresholds on these rows, and work out the sensitivity table on them."""
    limits, ratios = list(limits_of(early, constraints)), _ratios(early, events)
    fitted, scenarios = dict(decision_rules), list[list[Scenario]]()
    for model, rule in decision_rules.items():
        curve = ThresholdCurve(early, model)
        feasibility = Feasibility.of(curve, limits)
        misses, alarms, volume, recall = (
            curve.values(rates.at_prevalence(metric, events.prevalence))
            for metric in (_MISSES, _FALSE_ALARMS, rates.REVIEW_VOLUME, rates.RECALL)
        )
        if rule.source == "fitted":
            loss = _loss(curve, feasibility, objective, events, misses, alarms)
            feasibility = feasibility.with_margins(curve, loss, weight)
            position = feasibility.best(loss)
            fitted[model] = replace(rule, threshold=curve.threshold(position), aims=feasibility.report(position))
        scenarios.append([])
        for ratio in ratios:
            cost = ratio * misses + alarms
            if rule.source == "fitted":
                threshold: float | None = curve.threshold(feasibility.best(cost))
            else:
                threshold = 1 / (1 + ratio) if rule.source == "costs" else rule.threshold
            at = curve.position(0.5 if threshold is None else threshold)
            figures = {"review_volume": volume[at], "recall": recall[at], "cost_per_1000": 1000 * cost[at]}
            scenarios[-1].append(
                Scenario(model=model, threshold=threshold, within_limits=feasibility.allows(at), **figures)
            )
    by_ratio = zip(ratios, zip(*scenarios, strict=True), strict=True)
    return fitted, [Sensitivity(ratio=ratio, winner=_winner(models), models=list(models)) for ratio, models in by_ratio]


def on_own_scale(
    decision_rules: Mapping[str, DecisionRule], given: ScoringContext, calibrated: ScoringContext
) -> dict[str, DecisionRule]:
    """Add each calibrated threshold's equivalent on the model's raw scores, where one flags the same rows."""
    result = dict(decision_rules)
    for model, rule in decision_rules.items():
        if rule.threshold is not None and model not in given.seeds:
            scores, flagged = given.column("forecast", model), calibrated.column("forecast", model) >= rule.threshold
            if flagged.any() and np.array_equal(scores >= scores[flagged].min(), flagged):
                result[model] = replace(rule, uncalibrated=float(scores[flagged].min()))
    return result


def _loss(
    curve: ThresholdCurve,
    feasibility: Feasibility,
    objective: Metric,
    events: Events,
    misses: np.ndarray,
    alarms: np.ndarray,
) -> np.ndarray:
    """The loss that a threshold minimises, at each position: the objective, the cost, or else one kind of error."""
    # A rate with no limit against it would run to an extreme.
    if objective.reads == "flag" and (objective.unit != "share" or feasibility.limits):
        return objective.as_loss(curve.values(objective))
    if has_costs(curve.context):
        return curve.values(rates.at_prevalence(rates.COST, events.prevalence))
    if not feasibility.limits:
        raise InputError(
            f'"{curve.model}" gives probabilities, and the policy judges decisions with nothing to fit a threshold '
            "to. Give --miss-cost and --false-alarm-cost, a --threshold, or a constraint with a max or a min."
        )
    return alarms if all(limit.metric.name == "recall" for limit in feasibility.limits) else misses


def _ratios(context: ScoringContext, events: Events) -> list[float]:
    if events.cost_ratios is not None:
        return sorted(set(events.cost_ratios))
    miss, alarm = (context.shared(name) if has_costs(context) else 0 for name in ("miss_cost", "false_alarm_cost"))
    own = [miss / alarm] if np.ndim(miss + alarm) == 0 and miss and alarm else []
    return sorted({*_USUAL_COST_RATIOS, *own})


def _winner(scenarios: Sequence[Scenario]) -> str | None:
    allowed = [one for one in scenarios if one.within_limits and np.isfinite(one.cost_per_1000 or 0)]
    least = min((one.cost_per_1000 or 0 for one in allowed), default=0)
    best = [one.model for one in allowed if (one.cost_per_1000 or 0) <= least * (1 + 1e-9)]
    return best[0] if len(best) == 1 else None
