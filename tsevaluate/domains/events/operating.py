"""Where each model's threshold comes from, and what other costs would have made of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from tsevaluate.decision.results.events import Aim, Scenario, Sensitivity
from tsevaluate.decision.rules.policy import Constraint, Events
from tsevaluate.domains.events.thresholds import Curve, Room, limits_of
from tsevaluate.errors import InputError
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.event_columns import even_odds, gives_decisions, has_costs
from tsevaluate.scoring.metric import Metric
from tsevaluate.scoring.metrics import events as rates

Source = Literal["decisions", "fitted", "policy", "costs"]
_MISSES = Metric("misses", [lambda rows: rates.event(rows) - rates.caught(rows)], reads="flag")
_FALSE_ALARMS = Metric("false_alarms", [rates.false_alarm], reads="flag")


@dataclass(frozen=True)
class Setting:
    """How one model's numbers become decisions. A threshold of None is each row's even odds, or not yet fitted."""

    source: Source
    threshold: float | None = None
    aims: list[Aim] = field(default_factory=list)
    uncalibrated: float | None = None


def stated_settings(context: ScoringContext, events: Events) -> dict[str, Setting]:
    """What is settled without any outcome. With no times there is nothing to fit on, and the costs must decide."""
    given, table = events.threshold, context.table
    if isinstance(given, Mapping):
        table.require(given)
    settings = {}
    for model in context.models:
        own = given.get(model) if isinstance(given, Mapping) else given
        if gives_decisions(context, model):
            settings[model] = Setting("decisions")
        elif own is not None:
            settings[model] = Setting("policy", own)
        elif has_costs(context) and (model not in table.models or table.time.min() == table.time.max()):
            odds = even_odds(context)
            settings[model] = Setting("costs", None if np.ndim(odds) else float(odds))
        else:
            settings[model] = Setting("fitted")
    return settings


def fit(
    early: ScoringContext,
    settings: Mapping[str, Setting],
    objective: Metric,
    constraints: Sequence[tuple[Constraint, Metric]],
    events: Events,
    worth: float,
) -> tuple[dict[str, Setting], list[Sensitivity]]:
    """Fit the open thresholds on these rows, and work out the sensitivity table on them."""
    limits, ratios = list(limits_of(early, constraints)), _ratios(early, events)
    fitted, scenarios = dict(settings), list[list[Scenario]]()
    for model, setting in settings.items():
        curve = Curve(early, model)
        room = Room.of(curve, limits)
        misses, alarms, volume, recall = (
            curve.values(rates.at_prevalence(metric, events.prevalence))
            for metric in (_MISSES, _FALSE_ALARMS, rates.REVIEW_VOLUME, rates.RECALL)
        )
        if setting.source == "fitted":
            loss = _loss(curve, room, objective, events, misses, alarms)
            room = room.inside(curve, loss, worth)
            position = room.best(loss)
            fitted[model] = replace(setting, threshold=curve.threshold(position), aims=room.report(position))
        scenarios.append([])
        for ratio in ratios:
            cost = ratio * misses + alarms
            if setting.source == "fitted":
                threshold: float | None = curve.threshold(room.best(cost))
            else:
                threshold = 1 / (1 + ratio) if setting.source == "costs" else setting.threshold
            at = curve.position(0.5 if threshold is None else threshold)
            figures = {"review_volume": volume[at], "recall": recall[at], "cost_per_1000": 1000 * cost[at]}
            scenarios[-1].append(Scenario(model=model, threshold=threshold, within_limits=room.allows(at), **figures))
    by_ratio = zip(ratios, zip(*scenarios, strict=True), strict=True)
    return fitted, [Sensitivity(ratio=ratio, winner=_winner(models), models=list(models)) for ratio, models in by_ratio]


def on_own_scale(
    settings: Mapping[str, Setting], given: ScoringContext, calibrated: ScoringContext
) -> dict[str, Setting]:
    """With the score at which to put each model to work, where one score does the same as its calibrated threshold."""
    result = dict(settings)
    for model, setting in settings.items():
        if setting.threshold is not None and model not in given.seeds:
            scores, flagged = given.column("forecast", model), calibrated.column("forecast", model) >= setting.threshold
            if flagged.any() and np.array_equal(scores >= scores[flagged].min(), flagged):
                result[model] = replace(setting, uncalibrated=float(scores[flagged].min()))
    return result


def _loss(
    curve: Curve, room: Room, objective: Metric, events: Events, misses: np.ndarray, alarms: np.ndarray
) -> np.ndarray:
    """With neither costs nor an objective on decisions, a threshold goes as far as the limits let it."""
    if objective.reads == "flag" and (objective.unit != "share" or room.limits):  # a rate alone would run to an extreme
        return objective.as_loss(curve.values(objective))
    if has_costs(curve.context):
        return curve.values(rates.at_prevalence(rates.COST, events.prevalence))
    if not room.limits:
        raise InputError(
            f'"{curve.model}" gives probabilities, and the policy judges decisions with nothing to fit a threshold '
            "to. Give --miss-cost and --false-alarm-cost, a --threshold, or a constraint with a max or a min."
        )
    return alarms if all(limit.metric.name == "recall" for limit in room.limits) else misses


def _ratios(context: ScoringContext, events: Events) -> list[float]:
    if events.cost_ratios is not None:
        return sorted(set(events.cost_ratios))
    miss, alarm = (context.shared(name) if has_costs(context) else 0 for name in ("miss_cost", "false_alarm_cost"))
    own = [miss / alarm] if np.ndim(miss + alarm) == 0 and miss and alarm else []
    return sorted({1.0, 2.0, 5.0, *own})


def _winner(scenarios: Sequence[Scenario]) -> str | None:
    allowed = [one for one in scenarios if one.within_limits and np.isfinite(one.cost_per_1000 or 0)]
    least = min((one.cost_per_1000 or 0 for one in allowed), default=0)
    best = [one.model for one in allowed if (one.cost_per_1000 or 0) <= least * (1 + 1e-9)]
    return best[0] if len(best) == 1 else None
