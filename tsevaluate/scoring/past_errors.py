"""Quantiles of a forecaster's own errors (actual minus forecast), from those known at each origin."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from tsevaluate.data.codes import dense, group
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.data.history import History
from tsevaluate.scoring.baselines import BASELINES, FLAT, Known

FEWEST, MOST = 3, 100  # errors that a quantile needs, and the most recent ones that it uses
_ENOUGH_AT_ONE_HORIZON = 20
_CHUNK = 1024

Rule = Callable[[Known], np.ndarray]


def baseline_margins(known: Known, name: str, levels: np.ndarray, rule: Rule | None = None) -> np.ndarray:
    """What to add to a baseline to reach each level, from its errors at the same horizon over the history.

    `levels` has a row for each level, and one column or one a target. So has the result, with one a target.
    `rule` stands in for the named baseline's own, where that has other settings.
    """
    history, rule = known.history, rule or BASELINES[name]
    horizons = _alike(known, name)
    example, cell = _distinct([horizons, known.start, known.end], levels)
    start, end = np.maximum(known.end[example] - MOST, known.start[example]), known.end[example]
    depth = np.cumsum(np.bincount(start, minlength=len(history) + 1) - np.bincount(end, minlength=len(history) + 1))
    used, renumbered = np.flatnonzero(depth), np.append(0, np.cumsum(depth > 0))
    start, end, values = renumbered[start], renumbered[end], history.value[used]
    past = replace(known, track=history.track[used], time=history.time[used])
    by_horizon = list(_by_value(horizons[example]))
    forecasts = _past_forecasts(past, rule, [horizon for horizon, _ in by_horizon], name in FLAT)
    margins = np.empty((len(levels), len(end)))
    for (_, rows), forecast in zip(by_horizon, forecasts, strict=True):
        margins[:, rows] = _window_quantiles(values - forecast, start[rows], end[rows], _at(levels, example[rows]))
    return margins[:, cell]


def _alike(known: Known, name: str) -> np.ndarray:
    """For each target, the shortest horizon at which the baseline makes the very same errors."""
    horizons = known.time - known.origin
    if BASELINES[name] is BASELINES["zero"]:
        return np.ones_like(horizons)
    if name == "seasonal_naive" and known.window is None and not known.calendar.closed:
        return horizons - (horizons - 1) % known.seasons(known.track)
    return horizons


def _distinct(columns: list[np.ndarray], levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One row for each run of rows that agree on these columns and on their levels, and each row's run."""
    columns = [*columns, *(levels if levels.shape[1] > 1 else ())]
    new = np.append(True, np.logical_or.reduce([column[1:] != column[:-1] for column in columns]))
    return np.flatnonzero(new), np.cumsum(new) - 1


def _past_forecasts(past: Known, rule: Rule, horizons: list[int], flat: bool) -> Iterator[np.ndarray]:
    """The forecasts of `past.time` from each horizon. A flat baseline is run once, at every step that is an origin."""
    if flat and len(past.time):
        reach = horizons[-1] - horizons[0] + 1
        new = np.diff(past.track, prepend=-1) != 0
        count = np.where(new, reach, np.minimum(np.diff(past.time, prepend=0), reach))
        if count.sum() < len(horizons) * len(count):
            after = np.cumsum(count)
            origin = np.repeat(past.time - horizons[0] + 1 - after, count) + np.arange(after[-1])
            made = rule(replace(past, track=np.repeat(past.track, count), origin=origin, time=origin + 1))
            return (made[after - (1 + horizon - horizons[0])] for horizon in horizons)
    return (rule(replace(past, origin=past.time - horizon)) for horizon in horizons)


def table_margins(table: Forecasts, forecast: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The same for a model, from its earlier rows: at the same horizon, or at all while there are few of those."""
    errors = table.actual - forecast
    if table.censored is not None:
        errors[table.censored] = np.nan
    horizons, step = dense(table.horizon)
    _, track = group([table.series, step])
    log = History.of(track, table.time, errors, int(track.max()) + 1)
    start, end = log.bounds[track], log.upto(track, table.origin)
    margins = np.empty((len(levels), len(table)))
    rows = np.flatnonzero(end - start >= _ENOUGH_AT_ONE_HORIZON)
    margins[:, rows] = _window_quantiles(log.value, start[rows], end[rows], _at(levels, rows))

    rows, width = np.flatnonzero(end - start < _ENOUGH_AT_ONE_HORIZON), len(horizons)
    log = History.of(table.series, table.time * width + step, errors, table.n_series)
    varying = [dense(level[rows].view(np.int64))[1] for level in levels if len(level) > 1]
    example, cell = group([table.series[rows], table.origin[rows], *varying])
    series, first = table.series[rows[example]], rows[example]
    end = log.upto(series, table.origin[first] * width + width - 1)
    margins[:, rows] = _window_quantiles(log.value, log.bounds[series], end, _at(levels, first))[:, cell]
    return margins


def _at(levels: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
    return levels if levels.shape[1] == 1 else levels[:, rows]


def _by_value(values: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    distinct, codes = dense(values)
    order = np.argsort(codes.astype(np.min_scalar_type(len(distinct))), kind="stable")
    return zip(distinct.tolist(), np.split(order, np.cumsum(np.bincount(codes))[:-1]), strict=False)


def _window_quantiles(errors: np.ndarray, start: np.ndarray, end: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Quantiles of the latest errors in each stretch, at position level * (n + 1), which covers as often as it says.

    A level past the largest error takes the normal quantile, where that lies further out.
    """
    result = np.empty((len(levels), len(end)))
    width = int(np.clip((end - start).max(initial=1), 1, MOST))
    padded = np.append(np.full(width, np.nan), errors)
    windows, start = np.lib.stride_tricks.sliding_window_view(padded, width), np.maximum(start, end - width)
    holes = np.flatnonzero(np.isnan(errors))
    counts = end - start - np.searchsorted(holes, end) + np.searchsorted(holes, start)
    for first in range(0, len(end), _CHUNK):
        rows = slice(first, first + _CHUNK)
        sample, level, count = windows[end[rows]], _at(levels, rows), counts[rows]
        if (end[rows] - start[rows]).min() < width:
            sample[np.arange(width) < (width - end[rows] + start[rows])[:, None]] = np.nan
        sample.sort(axis=1)
        position = level * (count + 1) - 1
        inside = np.clip(position, 0, np.maximum(count - 1, 0))
        below, above = (np.take_along_axis(sample.T, side(inside).astype(int), 0) for side in (np.floor, np.ceil))
        quantile = below + (above - below) * (inside % 1)
        if (position != inside).any():
            with np.errstate(invalid="ignore", divide="ignore"):
                centre = np.nansum(sample, axis=1) / count
                normal = centre + ndtri(level) * np.sqrt(np.nansum((sample.T - centre) ** 2, axis=0) / (count - 1))
            quantile = np.where((normal - quantile) * (position - inside) > 0, normal, quantile)
        result[:, rows] = np.where(count >= FEWEST, quantile, np.nan)
    return result
