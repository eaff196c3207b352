"""Quantiles of a forecaster's own errors (actual minus forecast), from those known at each origin."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from tsevaluate.data.codes import dense, group
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.data.history import History
from tsevaluate.scoring.baselines import Known

FEWEST, MOST = 3, 100  # errors that a quantile needs, and the most recent ones that it uses
_ENOUGH_AT_ONE_HORIZON = 20
_CHUNK = 2048


def baseline_margins(known: Known, baseline: Callable[[Known], np.ndarray], levels: np.ndarray) -> np.ndarray:
    """What to add to a baseline to reach each level, from its errors at the same horizon over the history.

    `levels` has a row for each level, and one column or one a target. So has the result, with one a target.
    """
    history = known.history
    opens = np.bincount(np.maximum(known.end - MOST, known.start), minlength=len(history) + 1)
    used = np.flatnonzero(np.cumsum(opens - np.bincount(known.end, minlength=len(opens))))
    track, time = history.track[used], history.time[used]
    start, end = (np.searchsorted(used, edge) for edge in (np.maximum(known.end - MOST, known.start), known.end))
    margins = np.empty((len(levels), len(known.time)))
    for horizon, rows in _by_value(known.time - known.origin):
        errors = history.value[used] - baseline(replace(known, track=track, origin=time - horizon, time=time))
        margins[:, rows] = _window_quantiles(errors, start[rows], end[rows], _at(levels, rows))
    return margins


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
    windows = np.lib.stride_tricks.sliding_window_view(np.append(np.full(width, np.nan), errors), width)
    for first in range(0, len(end), _CHUNK):
        rows = slice(first, first + _CHUNK)
        sample, level = windows[end[rows]], _at(levels, rows)
        if (end[rows] - start[rows]).min() < width:
            sample[np.arange(width) < (width - end[rows] + start[rows])[:, None]] = np.nan
        sample.sort(axis=1)
        count = width - np.count_nonzero(np.isnan(sample), axis=1)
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
