"""The columns that event metrics read. A model that was trained with several seeds gets the mean over its runs."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from tsevaluate.data.codes import dense, every_run, order_of
from tsevaluate.errors import InputError
from tsevaluate.scoring.baselines import HistoryAtOrigin
from tsevaluate.scoring.inputs import ScoringInputs

_LEAST_CHANCE = float(np.finfo(float).eps)  # keeps log loss finite where a certain forecast was wrong


def is_binary(values: np.ndarray) -> bool:
    return not ((values != 0) & (values != 1) & (values == values)).any()


def are_probabilities(values: np.ndarray) -> bool:
    return not ((values < 0) | (values > 1)).any()


def base_rate(known: HistoryAtOrigin) -> np.ndarray:
    """The share of events known at the origin, over all series. Half an event each way keeps it off 0 and 1."""
    history = known.history
    if history.revisions is not None:
        return np.clip(known.mean(history.value), 0.001, 0.999)
    times, codes = dense(history.time)
    events, rows = (np.append(np.nan, np.bincount(codes, values).cumsum()) for values in (history.value, None))
    return ((events + 0.5) / (rows + 1))[np.searchsorted(times, known.origin, "right")]


def _always(value: float, known: HistoryAtOrigin) -> np.ndarray:
    return np.full(len(known.time), value)


EVENT_BASELINES: dict[str, Callable[[HistoryAtOrigin], np.ndarray]] = {
    "base_rate": base_rate,
    "coin_toss": partial(_always, 0.5),
    "flag_nothing": partial(_always, 0.0),
    "flag_everything": partial(_always, 1.0),
}


def runs(context: ScoringInputs, model: str) -> list[np.ndarray]:
    return [context.column("forecast", name) for name in context.seeds.get(model, [model])]


def gives_decisions(context: ScoringInputs, model: str) -> bool:
    return all(map(is_binary, runs(context, model)))


def even_odds(context: ScoringInputs) -> Any:
    """The probability from which a flag is cheaper than none, for a forecast that means what it says."""
    alarm = context.shared("false_alarm_cost")
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(np.divide(alarm, alarm + context.shared("miss_cost")), nan=0.5)


def has_costs(context: ScoringInputs) -> bool:
    return any(map(context.has, ("miss_cost", "false_alarm_cost", "shortage_cost", "excess_cost")))


def _event(context: ScoringInputs) -> np.ndarray:
    table = context.table
    if not is_binary(table.actual):
        row = int(np.argmax(~np.isin(table.actual, (0, 1)) & ~np.isnan(table.actual)))
        raise InputError(
            f"{table.name}: event forecasts need an actual of 1 (it happened) or 0, but it is {table.actual[row]:g} "
            f"for {table.describe(row)}. Recode the outcomes, or use a metric such as mae."
        )
    return table.actual


def _probabilities(context: ScoringInputs, model: str) -> list[np.ndarray]:
    table, own = context.table, runs(context, model)
    for values in own:
        if not are_probabilities(values):
            row = int(np.argmax((values < 0) | (values > 1)))
            raise InputError(
                f'{table.name}: "{model}" is {values[row]:g} for {table.describe(row)}, which is no probability. '
                "Divide percentages by 100. For raw scores, use the metric auc, or have `compare` calibrate them."
            )
    return own


def _mean(columns: list[np.ndarray]) -> np.ndarray:
    return columns[0] if len(columns) == 1 else np.mean(columns, axis=0)


def _squared_error(context: ScoringInputs, model: str) -> np.ndarray:
    actual = context.shared("event")
    return _mean([np.square(values - actual) for values in _probabilities(context, model)])


def _surprise(context: ScoringInputs, model: str) -> np.ndarray:
    actual = context.shared("event")
    chances = [np.where(actual == 1, values, 1 - values) for values in _probabilities(context, model)]
    return _mean([-np.log(np.maximum(chance, _LEAST_CHANCE)) for chance in chances])


def _flag(context: ScoringInputs, model: str) -> np.ndarray:
    context.shared("event")
    own, given = runs(context, model), context.settings.threshold
    if gives_decisions(context, model):
        return _mean(own)
    threshold = given.get(model) if isinstance(given, Mapping) else given
    if threshold is None and has_costs(context):
        own, threshold = _probabilities(context, model), even_odds(context)
    if threshold is None:
        raise InputError(
            f'{context.table.name}: "{model}" gives probabilities, and the metric judges decisions. Give --threshold, '
            "or --miss-cost and --false-alarm-cost."
        )
    return _mean([np.where(np.isnan(values), np.nan, values >= threshold) for values in own])


def _placement(context: ScoringInputs, model: str) -> np.ndarray:
    actual = context.shared("event")
    if context.baselines.get(model) == "base_rate":  # its drift over time is no ranking of records
        return np.full(len(actual), 0.5)
    pools = np.zeros(len(actual), np.int64) if context.pools is None else context.pools
    weight = context.shared("weight")
    weight = np.ones(len(actual)) if weight is None else weight
    return _mean([_placements(values, actual, weight, pools) for values in runs(context, model)])


def _placements(scores: np.ndarray, actual: np.ndarray, weight: np.ndarray, pools: np.ndarray) -> np.ndarray:
    """Twice the share of the other class that each row is ranked rightly against in its pool, less the pool's AUC.

    Either class averages to the AUC. Doubling makes up for the halving when the two averages are averaged.
    """
    result = np.full(len(scores), np.nan)
    rows = np.flatnonzero((pools >= 0) & ~np.isnan(scores + actual))
    if not len(rows):
        return result
    rows = rows.take(np.argsort(scores.take(rows)))
    if pools.max() > 0:
        rows = rows.take(order_of(pools.take(rows)))
    event, weight, pools = actual.take(rows) == 1, weight.take(rows), pools.take(rows)
    pool, ties = every_run([pools]), every_run([pools, scores.take(rows)])

    def share_below(weights: np.ndarray) -> np.ndarray:
        at, totals = ties.join(np.add, weights), pool.join(np.add, weights)
        below = ties.spread(at.cumsum() - at / 2) - pool.spread(totals.cumsum() - totals)
        return below / pool.spread(np.where(totals > 0, totals, np.nan))

    of_events = weight * event
    placed = np.where(event, share_below(weight - of_events), 1 - share_below(of_events))
    with np.errstate(invalid="ignore"):
        auc = pool.join(np.add, of_events * placed) / pool.join(np.add, of_events)
    result[rows] = 2 * placed - pool.spread(auc)
    return result


def _cost(own: str, in_units: str, context: ScoringInputs) -> Any:
    """The cost of a miss or a false alarm. Where it was not given, that of a unit short or over stands in."""
    if not (context.has(own) or context.has(in_units)):
        raise InputError(
            "The cost of decisions needs both --miss-cost and --false-alarm-cost (or the same "
            f"under [events] in a policy), each a number or a column. {own} is missing."
        )
    return context.cost(own if context.has(own) else in_units)


OWN: dict[str, Callable[[ScoringInputs, str], np.ndarray]] = {
    "flag": _flag,
    "squared_error": _squared_error,
    "surprise": _surprise,
    "placement": _placement,
}
SHARED: dict[str, Callable[[ScoringInputs], Any]] = {
    "event": _event,
    "miss_cost": partial(_cost, "miss_cost", "shortage_cost"),
    "false_alarm_cost": partial(_cost, "false_alarm_cost", "excess_cost"),
}
