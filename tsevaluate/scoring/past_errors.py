"""Quantiles of a forecaster's own errors (actual minus forecast), from those known at each origin."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import ndtri

from tsevaluate.data.codes import dense, every_run, group, split_by
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.data.history import History
from tsevaluate.scoring.baselines import BASELINES, FLAT, HistoryAtOrigin, repeats_after, smoothed_forecasts
from tsevaluate.scoring.running_quantiles import running_quantiles
from tsevaluate.stats.forecasting.theta import SMOOTHERS

FEWEST, MOST = 3, 100  # errors that a quantile needs, and the most recent ones that it uses
_ENOUGH_AT_ONE_HORIZON = 20
_CHUNK = 2048
_FEWEST_SERIES = 200  # for which ranking errors side by side is the quicker way

Rule = Callable[[HistoryAtOrigin], np.ndarray]


def baseline_margins(known: HistoryAtOrigin, name: str, levels: np.ndarray, rule: Rule | None = None) -> np.ndarray:
    """What to add to a baseline to reach each level, from its errors at the same horizon over the history.

    `levels` has a row for each level, and one column or one a target. So has the result, with one a target.
    `rule` stands in for the named baseline's own, where that has other settings. SES, Theta and Naive2 use their
    own limits, as their past errors would take a hundred more fits for each origin.
    """
    if name in SMOOTHERS:
        made = smoothed_forecasts(SMOOTHERS[name], known, levels)
        return made[1:] - made[0]
    history, rule = known.history, rule or BASELINES[name]
    horizons = _equivalent_horizons(known, name)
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
        margins[:, rows] = _window_quantiles(
            values - forecast, start[rows], end[rows], _levels_at(levels, example[rows])
        )
    return margins.take(cell, axis=1)


def _equivalent_horizons(known: HistoryAtOrigin, name: str) -> np.ndarray:
    """For each target, the shortest horizon at which the baseline makes the very same errors."""
    horizons = known.time - known.origin
    if BASELINES[name] is BASELINES["zero"]:
        return np.ones_like(horizons)
    if known.window is None and (season := repeats_after(known, name)) is not None:
        return horizons - (horizons - 1) % season
    return horizons


def _distinct(columns: list[np.ndarray], levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One row for each run of rows that agree on these columns and on their levels, and each row's run."""
    runs = every_run([*columns, *(levels if levels.shape[1] > 1 else ())])
    return runs.firsts, runs.spread(np.arange(len(runs.firsts)))


def _past_forecasts(past: HistoryAtOrigin, rule: Rule, horizons: list[int], flat: bool) -> Iterator[np.ndarray]:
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


def table_margins(
    table: Forecasts, forecast: np.ndarray, levels: np.ndarray, cautious: bool = False, keep_bias: bool = False
) -> np.ndarray:
    """The same for a model, from its earlier rows: at the same horizon, or at all while there are few of those.

    To `keep_bias`, the errors are measured from their own mean.
    """
    quantiles = partial(_window_quantiles, cautious=cautious, centred=keep_bias)
    errors = table.actual - forecast
    if table.censored is not None:
        errors[table.censored] = np.nan
    if not cautious and levels.shape[1] == 1 and (grid := _Grid.of(table)):
        margins, rows = grid.margins(errors, levels[:, 0].tolist(), keep_bias)
        if len(rows):
            margins[:, rows] = _at_any_horizon(table, errors, rows, levels, quantiles)
        return margins
    _, step = dense(table.horizon)
    margins, rows = np.empty((len(levels), len(table))), np.arange(len(table))
    if len(table.origins) > _ENOUGH_AT_ONE_HORIZON:
        _, track = group([table.series, step])
        log = History.of(track, table.time, errors, int(track.max()) + 1)
        start, end = log.bounds.take(track), log.upto(track, table.origin)
        enough = end - start >= _ENOUGH_AT_ONE_HORIZON
        own, rows = np.flatnonzero(enough), np.flatnonzero(~enough)
        margins[:, own] = quantiles(log.value, start[own], end[own], _levels_at(levels, own))
    margins[:, rows] = _at_any_horizon(table, errors, rows, levels, quantiles)
    return margins


def _at_any_horizon(
    table: Forecasts, errors: np.ndarray, rows: np.ndarray, levels: np.ndarray, quantiles: Callable[..., np.ndarray]
) -> np.ndarray:
    horizons, step = dense(table.horizon)
    width = len(horizons)
    log = History.of(table.series, table.time * width + step, errors, table.n_series)
    varying = [dense(level[rows].view(np.int64))[1] for level in levels if len(level) > 1]
    example, cell = group([table.series[rows], table.origin[rows], *varying])
    series, first = table.series[rows[example]], rows[example]
    end = log.upto(series, table.origin[first] * width + width - 1)
    return quantiles(log.value, log.bounds[series], end, _levels_at(levels, first))[:, cell]


@dataclass(frozen=True)
class _Grid:
    """A table of many series that mostly share their origins and horizons. Their errors can be ranked side by side."""

    n_series: int
    origins: np.ndarray
    horizons: np.ndarray
    cells: np.ndarray | None  # each row's place by series, origin and horizon; None where the rows lie just so

    @classmethod
    def of(cls, table: Forecasts) -> "_Grid | None":
        if table.n_series < _FEWEST_SERIES or len(table.origins) > MOST:
            return None
        each = len(table) // table.n_series
        horizons = np.unique(table.time[:each] - table.origin[:each])
        if len(table) == table.n_series * len(table.origins) * len(horizons):
            origin, time = np.repeat(table.origins, len(horizons)), np.add.outer(table.origins, horizons).ravel()
            in_turn = (table.series, np.arange(table.n_series)[:, None]), (table.origin, origin), (table.time, time)
            if all((column.reshape(-1, each) == expected).all() for column, expected in in_turn):
                return cls(table.n_series, table.origins, horizons, None)
        horizons, step = dense(table.horizon)
        if table.n_series * len(table.origins) * len(horizons) > 2 * len(table):
            return None
        windows = table.heads[0] * len(table.origins) + np.searchsorted(table.origins, table.heads[1])
        return cls(table.n_series, table.origins, horizons, table.runs.spread(windows * len(horizons)) + step)

    def margins(self, errors: np.ndarray, levels: list[float], centred: bool) -> tuple[np.ndarray, np.ndarray]:
        """The margins by row, and the rows that are left to do because they know too many errors to keep them all."""
        origins, shape = self.origins, (len(self.origins), len(self.horizons), self.n_series)
        if self.cells is not None:
            errors, given = np.full(math.prod(shape), np.nan), errors
            errors[self.cells] = given
        errors = np.ascontiguousarray(errors.reshape(self.n_series, -1).T).reshape(shape)
        margins, times = np.full((len(levels), *shape), np.nan), origins[:, None] + self.horizons
        few = np.empty(shape, bool)
        with np.errstate(invalid="ignore", divide="ignore"):
            for step in range(shape[1]):
                known = np.searchsorted(times[:, step], origins, "right")
                own = errors[:, step], known, levels, centred, _ENOUGH_AT_ONE_HORIZON, margins[:, :, step]
                few[:, step] = running_quantiles(*own) < _ENOUGH_AT_ONE_HORIZON
            order = np.lexsort([np.tile(self.horizons, len(origins)), times.ravel()])
            known = np.searchsorted(times.ravel()[order], origins, "right")
            early = np.count_nonzero(few.any(axis=(1, 2)) & (known <= MOST))
            if early:
                pooled = np.full((len(levels), early, self.n_series), np.nan)
                in_turn = errors.reshape(-1, self.n_series)[order[: known[early - 1]]]
                running_quantiles(in_turn, known[:early], levels, centred, FEWEST, pooled)
                np.copyto(margins[:, :early], pooled[:, :, None], where=few[:early])
                few[:early] = False
        left = np.flatnonzero(self._by_row(few[None])[0]) if few.any() else np.empty(0, np.int64)
        return self._by_row(margins), left

    def _by_row(self, values: np.ndarray) -> np.ndarray:
        values = values.reshape(len(values), -1, self.n_series).transpose(0, 2, 1).reshape(len(values), -1)
        return values if self.cells is None else values.take(self.cells, axis=1)


def _levels_at(levels: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
    return levels if levels.shape[1] == 1 else levels[:, rows]


def _by_value(values: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    distinct, codes = dense(values)
    return zip(distinct.tolist(), split_by(codes, len(distinct)), strict=False)


def _window_quantiles(
    errors: np.ndarray,
    start: np.ndarray,
    end: np.ndarray,
    levels: np.ndarray,
    cautious: bool = False,
    centred: bool = False,
) -> np.ndarray:
    """Quantiles of the latest errors in each stretch."""
    result = np.empty((len(levels), len(end)))
    width = int(np.clip((end - start).max(initial=1), 1, MOST))
    padded = np.append(np.full(width, np.nan), errors)
    windows, start = np.lib.stride_tricks.sliding_window_view(padded, width), np.maximum(start, end - width)
    present = np.append(0, np.cumsum(~np.isnan(errors)))
    counts = present.take(end) - present.take(start)
    shortest_first = np.argsort((end - start).astype(np.uint8), kind="stable")  # so that a chunk needs little padding
    for first in range(0, len(end), _CHUNK):
        rows = shortest_first[first : first + _CHUNK]
        lengths = end[rows] - start[rows]
        sample = windows[end[rows], -max(1, lengths[-1]) :]
        if lengths[0] < sample.shape[1]:
            sample[np.arange(sample.shape[1], 0, -1) > lengths[:, None]] = np.nan
        with np.errstate(invalid="ignore", divide="ignore"):
            count = counts[rows]
            found = _quantiles(sample, count, _levels_at(levels, rows), cautious)
            # A quantile allows for doubt about the mean error too, which a margin around the forecast does not need.
            result[:, rows] = (
                (found - _sums(sample, count) / count) * np.sqrt(count / (count + 1)) if centred else found
            )
    result[:, counts < FEWEST] = np.nan
    return result


def _sums(sample: np.ndarray, count: np.ndarray) -> np.ndarray:
    return np.nansum(sample, axis=1) if (count < sample.shape[1]).any() else np.einsum("ij->i", sample)


def _quantiles(sample: np.ndarray, count: np.ndarray, level: np.ndarray, cautious: bool) -> np.ndarray:
    """Each row's quantile at position level * (n + 1), which covers as often as it says if errors are independent.

    A level past the largest error takes the normal quantile, where that lies further out. To be `cautious`, that is
    Student's prediction limit, and errors that run in streaks count as fewer, which widens every quantile alike.
    That holds a service level. It does not lower a cost: on real series it more often raised it.
    """
    position, z = level * (count + 1) - 1, ndtri(level)
    inside = np.clip(position, 0, np.maximum(count - 1, 0))
    if not cautious:
        sample.sort(axis=1)
        quantile = _read_off(sample, inside)
        rows = np.flatnonzero((position != inside).any(axis=0) & (count >= FEWEST))
        mean, squares, _ = _moments(sample[rows], count[rows])
        limit = mean + _levels_at(z, rows) * np.sqrt(squares / (count[rows] - 1))
        quantile[:, rows] = _further_out(quantile[:, rows], limit, (position - inside)[:, rows])
        return quantile
    mean, squares, correlation = _moments(sample, count)
    sample.sort(axis=1)
    widening = _widening(z, count, count)
    limit = mean + z * widening * np.sqrt(squares / count)
    quantile = _further_out(_read_off(sample, inside), limit, position - inside)
    for_mean, for_spread = (np.maximum(count * (1 - r) / (1 + r), FEWEST) for r in (correlation, correlation**2))
    median = _read_off(sample, np.maximum(count - 1, 0) / 2)
    return quantile + (quantile - median) * (_widening(z, for_mean, for_spread) / widening - 1)


def _further_out(quantile: np.ndarray, limit: np.ndarray, side: np.ndarray) -> np.ndarray:
    return np.where((limit - quantile) * side > 0, limit, quantile)


def _moments(sample: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's mean, its sum of squares about that, and its autocorrelation, from 0 up."""
    missing = np.isnan(sample) if (count < sample.shape[1]).any() else None
    mean = np.einsum("ij->i", sample if missing is None else np.where(missing, 0, sample)) / count
    centred = sample - mean[:, None]
    if missing is not None:
        centred[missing] = 0
    squares = np.einsum("ij,ij->i", centred, centred)
    correlation = np.einsum("ij,ij->i", centred[:, 1:], centred[:, :-1]) / squares
    return mean, squares, np.fmin(np.fmax(correlation * (1 + 4 / count), 0), 1)  # a short sample understates it


def _read_off(ordered: np.ndarray, position: np.ndarray) -> np.ndarray:
    low = position.astype(np.intp)
    cells = low + np.arange(0, ordered.size, ordered.shape[1])
    below, above = ordered.take(cells), ordered.take(cells + (position > low))
    return below + (above - below) * (position - low)


def _widening(z: np.ndarray, for_mean: np.ndarray, for_spread: np.ndarray) -> np.ndarray:
    """A prediction limit over the normal quantile `z`, given how many errors the mean and the spread rest on.

    Student's t is by Fisher's expansion, as the exact quantile would take longer than all the rest.
    """
    freedom, square = for_spread - 1, z * z
    student = 1 + (square + 1) / (4 * freedom) + (5 * square**2 + 16 * square + 3) / (96 * freedom**2)
    return student * np.sqrt((for_mean + 1) / (for_mean - 1))
