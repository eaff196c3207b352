"""How each column that a term can read is made: for one model (`OWN`), or for all alike (`SHARED`)."""

from collections.abc import Callable
from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np

from tsevaluate.data.codes import combine, order_of
from tsevaluate.errors import InputError
from tsevaluate.scoring import event_columns, scales
from tsevaluate.scoring.baselines import BASELINES, FLAT, seasonal_by_run
from tsevaluate.scoring.inputs import ScoringInputs

RULES = BASELINES | event_columns.EVENT_BASELINES
_LEAST_VARIANCE_SHARE = 1e-3  # of the history's mean, as a floor for a forecast of variance
_NO_CHANGE = "its history up to the origin never changes"
_NO_SCALE = f"{_NO_CHANGE}, or is shorter than a season"
WHY_UNDEFINED = {
    "abs_actual": "the actual is zero",
    "abs_scale": _NO_SCALE,
    "squared_scale": _NO_SCALE,
    "step_abs_scale": _NO_CHANGE,
    "step_squared_scale": _NO_CHANGE,
    "m5_scale": _NO_CHANGE,
    "owa_rows": _NO_SCALE,
    "benchmark": "the benchmark has no forecast",
    "earlier_row": "no earlier origin forecast that time",
}


def _forecast(context: ScoringInputs, model: str) -> np.ndarray:
    if model in context.table.models:
        return context.table.models[model]
    if (rule := context.baselines.get(model, model)) not in RULES:
        context.table.require([model])
    if rule == "seasonal_naive":
        return seasonal_by_run(context.known, context.table.runs, context.at_runs)
    if rule in BASELINES and rule not in FLAT:
        return BASELINES[rule](context.known)
    return context.table.by_window(RULES[rule](context.at_origins))  # one forecast for every horizon


def _order(context: ScoringInputs, model: str) -> np.ndarray:
    """The quantity ordered: the forecast itself, or for baselines and means, the quantile at the order level."""
    level = context.order_level
    stocked = model in context.baselines or context.settings.forecasts_are == "means"
    if level is None or not stocked or context.baselines.get(model) == "order_nothing":
        return context.column("forecast", model)
    own = context.table.quantiles.get(model, {})
    if not own or np.min(level) < min(own) - 1e-9 or np.max(level) > max(own) + 1e-9:
        return context.raised(model, np.atleast_2d(level))[0]
    shares = [np.interp(level, list(own), np.equal(list(own), one)) for one in own]
    return np.sum([share * values for share, values in zip(shares, own.values(), strict=True) if np.any(share)], axis=0)


def _variance(context: ScoringInputs, model: str) -> np.ndarray:
    values = context.column("forecast", model)
    if model in context.baselines or context.table.variances:  # yesterday's variance can be zero
        floor = _LEAST_VARIANCE_SHARE * np.fmax(context.column("forecast", "mean"), 1e-100)
        return np.maximum(values, floor) if model in context.baselines else np.where(values <= 0, floor, values)
    if (bad := (values <= 0) | (context.table.actual < 0)).any():
        raise InputError(
            f'{context.table.name}: QLIKE scores variances, but "{model}" is not positive, or the actual is negative, '
            f"for {context.table.describe(int(bad.argmax()))}. Give variances, such as squared returns."
        )
    return values


def _window_mse(context: ScoringInputs, model: str) -> np.ndarray:
    squares, cells = np.square(context.column("forecast", model) - context.table.actual), context.windows
    with np.errstate(invalid="ignore"):
        return (np.bincount(cells, np.nan_to_num(squares)) / np.bincount(cells, ~np.isnan(squares)))[cells]


def _earlier_row(context: ScoringInputs) -> np.ndarray:
    """For each row, the one that forecast the same series and time from the origin before, or NaN."""
    table = context.table
    order = order_of(combine([table.series, table.time, table.origin]))
    same = (np.diff(table.series[order]) == 0) & (np.diff(table.time[order]) == 0)
    earlier = np.full(len(table), np.nan)
    earlier[order[1:][same]] = order[:-1][same]
    return earlier


def _earlier_forecast(context: ScoringInputs, model: str) -> np.ndarray:
    rows = np.nan_to_num(context.shared("earlier_row"), nan=-1).astype(np.int64)
    return np.where(rows < 0, np.nan, context.column("forecast", model).take(rows))


def _scale(context: ScoringInputs, power: int) -> np.ndarray:
    as_in_m5 = context.table.scale_from_first_sale and context.settings.season is None
    known = context.since_first_sale if as_in_m5 else context.at_origins
    return context.table.by_window(scales.naive_error(known, power))


def _step_scale(context: ScoringInputs, power: int) -> np.ndarray:
    return context.table.by_window(scales.naive_error(replace(context.at_origins, season=1), power))


def _m5_scale(context: ScoringInputs) -> np.ndarray:
    return context.table.by_window(scales.naive_error(context.since_first_sale, 2))


def _never_negative(context: ScoringInputs) -> np.ndarray:
    return context.table.by_window(scales.never_negative(context.at_origins))


def _m5_weight(context: ScoringInputs) -> np.ndarray:
    weight = context.weight(context.settings.weight or ("weight" if context.has("weight") else "volume"))
    return weight / np.bincount(context.windows)[context.windows]


def _naive2(context: ScoringInputs) -> np.ndarray:
    name = context.settings.benchmark or next((m for m in context.table.models if m.lower() == "naive2"), None)
    return _forecast(context, name or "naive2")


OWN: dict[str, Callable[[ScoringInputs, str], np.ndarray]] = {
    "forecast": _forecast,
    "order": _order,
    "variance": _variance,
    "window_mse": _window_mse,
    "earlier_forecast": _earlier_forecast,
    **event_columns.OWN,
}
SHARED: dict[str, Callable[[ScoringInputs], Any]] = {
    "actual": lambda context: context.table.actual,
    "abs_actual": lambda context: np.where(context.table.actual == 0, np.nan, np.abs(context.table.actual)),
    "abs_scale": lambda context: _scale(context, 1),
    "squared_scale": lambda context: _scale(context, 2),
    "step_abs_scale": lambda context: _step_scale(context, 1),
    "step_squared_scale": lambda context: _step_scale(context, 2),
    "m5_scale": _m5_scale,
    "m5_weight": _m5_weight,
    "earlier_row": _earlier_row,
    "weight": lambda context: context.weight(context.settings.weight or (context.settings.price and "volume")),
    "order_level": attrgetter("order_level"),
    "one": lambda _: None,
    "shortage_cost": lambda context: context.cost("shortage_cost"),
    "excess_cost": lambda context: context.cost("excess_cost"),
    "benchmark": lambda context: _forecast(context, context.settings.benchmark or "seasonal_naive"),
    "naive2": _naive2,
    "owa_rows": lambda context: context.shared("abs_scale") + context.shared("naive2"),
    "never_negative": _never_negative,
    **event_columns.SHARED,
}
