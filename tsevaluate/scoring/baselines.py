"""Simple forecasts for all series and origins at once, from what was known at each origin."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tsevaluate.data.calendar import Calendar
from tsevaluate.data.codes import AlikeRows, alike_rows, every_run, expand_ranges, group, in_order
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.data.history import History
from tsevaluate.errors import InputError
from tsevaluate.parallel.threads import cached_property, in_threads, single_threaded_algebra
from tsevaluate.stats.forecasting.prediction import levels_at
from tsevaluate.stats.forecasting.prefixes import Prefixes
from tsevaluate.stats.forecasting.smoothing import SMOOTHINGS
from tsevaluate.stats.forecasting.theta import SMOOTHERS, VALUES_A_BATCH, Smoother
from tsevaluate.stats.forecasting.windows import Windows

SMOOTHING = 0.1  # Croston's, SBA's and TSB's
_SEASONS_TRIED = 4  # past a gap or a holiday, seasonal naive looks this many seasons back
_AVERAGED_WITHOUT_SEASON = 3  # steps in the moving average
_LONGEST_WINDOW = 10_000  # steps that SES, Theta and Naive2 look back


@dataclass(frozen=True, eq=False)
class HistoryAtOrigin:
    """Targets, each with the stretch of history that its forecaster saw: positions `start` up to `end`."""

    history: History
    calendar: Calendar
    track: np.ndarray
    origin: np.ndarray
    time: np.ndarray
    season: int | np.ndarray  # one for all, or one a track
    window: int | None = None  # the steps that a sliding window holds

    @classmethod
    def of(
        cls, table: Forecasts, season: int | np.ndarray, window: int | None = None, history: History | None = None
    ) -> "HistoryAtOrigin":
        """The targets of a table. `season` is one number, or one for each series."""
        history = table.history if history is None else history
        if isinstance(season, np.ndarray):
            season = np.repeat(season, history.n_tracks // len(season))
        tracks = history.tracks(table.series, table.origin)
        return cls(history, table.calendar, tracks, table.origin, table.time, season, window)

    def at(self, rows: np.ndarray) -> "HistoryAtOrigin":
        return replace(self, track=self.track.take(rows), origin=self.origin.take(rows), time=self.time.take(rows))

    @cached_property
    def end(self) -> np.ndarray:
        return self.history.upto(self.track, self.origin)

    @cached_property
    def start(self) -> np.ndarray:
        if self.window is None:
            return self.history.bounds[self.track]
        return self.history.upto(self.track, self.origin - self.window)

    @cached_property
    def last(self) -> np.ndarray:
        """The position of the latest value, or -1 where nothing was known."""
        return np.where(self.end > self.start, self.end - 1, -1)

    def seasons(self, track: np.ndarray) -> int | np.ndarray:
        return self.season[track] if isinstance(self.season, np.ndarray) else self.season

    def mean(self, values: np.ndarray, start: np.ndarray | None = None) -> np.ndarray:
        """The mean of `values`, one for each position of the history, over what was known. NaN values do not count."""
        history, missing = self.history, np.isnan(values)
        from_first, start = start is None and self.window is None, self.start if start is None else start

        def total(terms: np.ndarray) -> np.ndarray:
            running = history.running_sum(terms) if len(terms) else np.zeros(1)
            if from_first:
                return running[self.last]
            return running[self.last] - np.where(start > history.bounds[self.track], running[start - 1], 0)

        sums, counts = total(np.where(missing, 0, values) if missing.any() else values), self.end - start
        if len(holes := np.flatnonzero(missing)):
            counts = counts - np.searchsorted(holes, self.end) + np.searchsorted(holes, start)
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.where(counts > 0, sums / counts, np.nan)

    def latest(self, steps: int | np.ndarray) -> np.ndarray:
        """`start`, moved up to where the last `steps` with anything known begin."""
        return np.maximum(self.start, self.history.upto(self.track, self.history.time[self.last] - steps))

    def windows(self, start: np.ndarray, end: np.ndarray, season: int) -> Windows:
        """These stretches of the history, none of them empty, with a place for every step."""
        history, count = self.history, end - start
        first, last = (self._season_steps(history.time[position], season) for position in (start, end - 1))
        length = last - first + 1
        width = int(length.max())
        if (length == count).all() and start.max() + width <= len(history):
            return Windows.of(sliding_window_view(history.value, width)[start], length, season)
        values, (row, position) = np.full((len(start), width), np.nan), expand_ranges(start, count)
        values[row, self._season_steps(history.time[position], season) - first[row]] = history.value[position]
        return Windows.of(values, length, season)

    def steps_after(self, position: np.ndarray, time: np.ndarray, season: int) -> np.ndarray:
        """How far each time lies after a position of the history, counted as in `windows`."""
        return self._season_steps(time, season) - self._season_steps(self.history.time[position], season)

    def _season_steps(self, steps: np.ndarray, season: int) -> np.ndarray:
        """Under the calendar's season a holiday is a gap, so that the days after it keep their places."""
        follows_calendar = season > 1 and season % self.calendar.season == 0
        return self.calendar.counting_holidays(steps) if follows_calendar else steps


def naive(known: HistoryAtOrigin) -> np.ndarray:
    return known.history.values_at(known.last)


def seasonal_naive(known: HistoryAtOrigin) -> np.ndarray:
    runs = alike_rows([known.track, known.origin], adjacent=True)
    return seasonal_by_run(known, runs, known.at(runs.firsts))


def weekly_seasonal_naive(known: HistoryAtOrigin) -> np.ndarray:
    """The same time of the week before, for steps shorter than a day."""
    return seasonal_naive(replace(known, season=_weekly_season(known.calendar)))


def _weekly_season(calendar: Calendar) -> int:
    if calendar.weekly_season is None:
        raise InputError(
            f'"weekly_seasonal_naive" needs steps that are shorter than a day, and a step here is: {calendar.name}. '
            'Use "seasonal_naive".'
        )
    return calendar.weekly_season


def repeats_after(known: HistoryAtOrigin, name: str) -> int | np.ndarray | None:
    """The steps after which a seasonal baseline's forecasts from one origin repeat, or None if they need not."""
    if name not in SEASONAL or known.calendar.closed:
        return None
    return known.seasons(known.track) if name == "seasonal_naive" else _weekly_season(known.calendar)


def seasonal_by_run(known: HistoryAtOrigin, runs: AlikeRows, windows: HistoryAtOrigin) -> np.ndarray:
    """`windows` holds a target from each of `runs`, whose rows have one track and origin."""
    history, season = known.history, known.season
    no_work_to_share = len(windows.time) == len(known.time)
    if no_work_to_share or isinstance(season, np.ndarray) or known.calendar.closed:
        return _search_seasons(known)
    # Where the last season has no gap, its values lie side by side, and there is nothing to search for.
    before = np.maximum(history.upto(windows.track, windows.origin - season), windows.start)
    whole = windows.end - before == season
    positions = known.calendar.same_season(known.time, known.origin, season)
    positions += runs.spread(np.where(whole, windows.last, -1) - windows.origin)
    values = history.values_at(positions)
    if (gappy := ~whole & (windows.last >= 0)).any():
        rows = runs.rows_of(np.flatnonzero(gappy))
        values[rows] = _search_seasons(known.at(rows))
    return values


def _search_seasons(known: HistoryAtOrigin) -> np.ndarray:
    """Seasonal naive by looking each value up, and going a season further back where it is missing."""
    found, rows, left = np.full(len(known.time), -1), np.arange(len(known.time)), known
    for earlier in range(_SEASONS_TRIED):
        season = left.seasons(left.track)
        steps = known.calendar.same_season(left.time, left.origin, season, earlier)
        found[rows] = own = known.history.find(left.track, steps)
        origin = left.origin - earlier * season
        # Where a series began within that season, looking further back is in vain.
        before = origin if known.calendar.closed else origin - season
        if not len(again := np.flatnonzero((own < 0) & (known.history.first_times.take(left.track) <= before))):
            break
        rows, left = rows[again], left.at(again)
    if known.window is not None:
        found[found < known.start] = -1
    return known.history.values_at(found)


def mean(known: HistoryAtOrigin) -> np.ndarray:
    return known.mean(known.history.value)


def moving_average(known: HistoryAtOrigin) -> np.ndarray:
    """The mean of the last season, or of the last three steps where there is no season."""
    season = known.seasons(known.track)
    start = known.history.upto(known.track, known.origin - np.where(season > 1, season, _AVERAGED_WITHOUT_SEASON))
    return known.mean(known.history.value, np.maximum(start, known.start))


def drift(known: HistoryAtOrigin) -> np.ndarray:
    times, values = np.append(known.history.time, 0), np.append(known.history.value, np.nan)
    with np.errstate(invalid="ignore", divide="ignore"):
        slope = (values[known.last] - values[known.start]) / (times[known.last] - times[known.start])
    line = slope * (known.time - times[known.last])
    line += values[known.last]
    return line


def zero(known: HistoryAtOrigin) -> np.ndarray:
    return np.zeros(len(known.time))


def _demand_states(known: HistoryAtOrigin, smoothing: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The smoothed demand size, interval between demands, and chance of a demand, at each target's origin.

    All stretches advance together, a position at a time, and those with the same start share one pass.
    """
    example, stretch = group([known.start])
    starts, lengths = known.start[example], np.zeros(len(example), np.int64)
    seen = known.end - known.start
    np.maximum.at(lengths, stretch, seen)
    longest_first = np.argsort(-lengths, kind="stable")
    starts, stretch = starts[longest_first], np.argsort(longest_first)[stretch]
    running = np.searchsorted(-lengths[longest_first], -np.arange(lengths.max(initial=0)))
    due = np.argsort(seen.astype(np.min_scalar_type(len(running))), kind="stable")
    edges = np.searchsorted(seen[due], np.arange(1, len(running) + 2))
    state, waited = np.zeros((3, len(starts))), np.zeros(len(starts))  # size, interval, chance
    result = np.full((3, len(seen)), np.nan)
    for step, count in enumerate(running):
        size, interval, chance = state[:, :count]
        value = known.history.value[starts[:count] + step]
        sold = value != 0
        waited[:count] += 1
        rate = sold * np.where(interval == 0, 1, smoothing)
        size += rate * (value - size)
        interval += rate * (waited[:count] - interval)
        chance += (smoothing if step else 1) * (sold - chance)
        waited[:count] *= ~sold
        rows = due[edges[step] : edges[step + 1]]
        result[:, rows] = state[:, stretch[rows]]
    return result[0], result[1], result[2]


def croston(known: HistoryAtOrigin, smoothing: float = SMOOTHING) -> np.ndarray:
    """Croston (1972)."""
    size, interval, _ = _demand_states(known, smoothing)
    return size / np.maximum(interval, 1)


def sba(known: HistoryAtOrigin, smoothing: float = SMOOTHING) -> np.ndarray:
    """Syntetos and Boylan (2005) shrink Croston's forecast, to remove its bias."""
    return (1 - smoothing / 2) * croston(known, smoothing)


def tsb(known: HistoryAtOrigin, smoothing: float = SMOOTHING) -> np.ndarray:
    """Teunter, Syntetos and Babai (2011)."""
    size, _, chance = _demand_states(known, smoothing)
    return size * chance


def smoothed_forecasts(smoother: Smoother, known: HistoryAtOrigin, levels: np.ndarray) -> np.ndarray:
    """A row of forecasts, fitted once for each series and origin, and then a row of quantiles for each level.

    `levels` has a row for each level, and one column or one a target.
    """
    made = np.empty((1 + len(levels), len(known.time)))
    if not len(known.time):
        return made
    first = every_run([known.track, known.origin]).firsts
    if not in_order([known.track[first], known.origin[first]]):
        order = np.lexsort([known.origin, known.track])
        made[:, order] = smoothed_forecasts(smoother, known.at(order), levels_at(levels, order))
        return made
    targets = _targets_by_cell(first, len(known.time))
    cells = known.at(targets[:, 0])
    horizons = known.time[targets] - cells.origin[:, None]
    made[:, targets] = smoothed_by_cell(smoother, cells, horizons, np.atleast_3d(levels_at(levels, targets)))
    return made


def _targets_by_cell(first: np.ndarray, n_targets: int) -> np.ndarray:
    """The targets' positions, with a row for each cell: a series at an origin. `first` is each cell's first target.

    A short row repeats its last target. A cell with over twice the mean number of targets takes several rows.
    """
    count = np.diff(first, append=n_targets)
    width = min(count.max(), 2 * n_targets // len(first))
    cell, row_in_cell = expand_ranges(np.zeros_like(count), -(-count // width))
    row_start, last = first[cell] + row_in_cell * width, (first + count - 1)[cell]
    return np.minimum(row_start[:, None] + np.arange(width), last[:, None])


def smoothed_by_cell(
    smoother: Smoother, cells: HistoryAtOrigin, horizons: np.ndarray, levels: np.ndarray
) -> np.ndarray:
    """Forecasts by cell and horizon, and then the same for each level. Cells run by track and then by origin.

    `horizons` has a row for each cell. `levels` has such a matrix for each level, or one of a single number.
    """
    shape = 1 + len(levels), *horizons.shape
    if not len(cells.history):
        return np.full(shape, np.nan)
    made, start, end = np.empty(shape), cells.latest(_LONGEST_WINDOW), cells.end
    made[:, end <= start] = np.nan
    seasons = np.broadcast_to(cells.seasons(cells.track) if smoother.seasonal else 1, len(end))

    def forecast(batch: np.ndarray) -> None:
        own, first, season = batch.ravel(), batch[:, 0], int(seasons[batch[0, 0]])
        windows = cells.windows(start[first], end[batch[:, -1]], season)
        ends = cells.steps_after(start[first, None], cells.history.time[end[batch] - 1], season) + 1
        ahead = cells.steps_after(end[own, None] - 1, cells.origin[own, None] + horizons[own], season)
        made[:, own] = smoother.forecast(Prefixes(windows, ends), ahead, levels_at(levels, own))

    with single_threaded_algebra():
        in_threads(forecast, _batches(cells.history.time, start, end, seasons, horizons.shape[1]))
    return made


def _batches(
    times: np.ndarray, start: np.ndarray, end: np.ndarray, seasons: np.ndarray, n_horizons: int
) -> Iterator[np.ndarray]:
    """The windows that are not empty, in matrices with a row for those that share their start.

    A short row repeats its last window. Rows go together if they are alike in size, and so need little padding.
    """
    if not len(filled := np.flatnonzero(end > start)):
        return
    first = every_run([start[filled]]).firsts
    count = np.diff(first, append=len(filled))
    spans = times[end[filled[first + count - 1]] - 1] - times[start[filled[first]]] + 1
    # A row holds values, targets and two sums for each smoothing. A batch takes a step for each origin, so with many
    # origins more rows share the fixed cost of those steps.
    sizes = (spans + count * n_horizons) / np.sqrt(count) + 2 * len(SMOOTHINGS)
    example, kind = group([seasons[filled[first]], np.log2(count).astype(np.int64)])
    for number in range(len(example)):
        left = np.flatnonzero(kind == number)
        left = left[np.argsort(-sizes[left], kind="stable")]
        while len(left):
            rows, left = np.split(left, [max(int(VALUES_A_BATCH / sizes[left[0]]), 1)])
            yield filled[first[rows, None] + np.minimum(np.arange(count[rows].max()), count[rows, None] - 1)]


def _smoothed_point(smoother: Smoother, known: HistoryAtOrigin) -> np.ndarray:
    return smoothed_forecasts(smoother, known, np.empty((0, 1)))[0]


INTERMITTENT: dict[str, Callable[..., np.ndarray]] = {"croston": croston, "sba": sba, "tsb": tsb}
SEASONAL = {"seasonal_naive": seasonal_naive, "weekly_seasonal_naive": weekly_seasonal_naive}
BASELINES: dict[str, Callable[[HistoryAtOrigin], np.ndarray]] = {
    "naive": naive,
    **SEASONAL,
    "mean": mean,
    "zero": zero,
    "order_nothing": zero,  # gets no safety stock
    "drift": drift,
    "moving_average": moving_average,
    **INTERMITTENT,
    **{name: partial(_smoothed_point, smoother) for name, smoother in SMOOTHERS.items()},
}
FLAT = BASELINES.keys() - {*SEASONAL, *SMOOTHERS, "drift"}  # one forecast an origin, whatever the horizon
