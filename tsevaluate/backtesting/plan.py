"""What a backtest has to forecast: a cell for each series and origin, and a row for each target with an actual."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tsevaluate.backtesting.splits import RollingOrigin
from tsevaluate.data.codes import consecutive
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.data.history import History
from tsevaluate.errors import InputError, listing
from tsevaluate.io.joining.actuals import Outcomes

MOST_ROWS = 200_000_000


@dataclass(frozen=True, eq=False)
class Plan:
    """Cells run by series and then by origin. So do the rows of `table`, which has no models yet."""

    source: Forecasts
    splits: RollingOrigin
    releases: Outcomes | None  # of a history that was revised
    observed: History  # the actuals: censored ones too, which `source.history` leaves out
    seen: History  # what models get: the same, or where it was revised, a track for each series and origin
    series: np.ndarray
    origin: np.ndarray
    fold: np.ndarray  # the origin's number, from 0
    count: np.ndarray  # of rows
    table: Forecasts

    @cached_property
    def track(self) -> np.ndarray:
        """Each cell's track of `seen`."""
        return self.seen.tracks(self.series, self.origin)

    @cached_property
    def cell(self) -> np.ndarray:
        """Each row's cell."""
        return np.repeat(np.arange(len(self.count)), self.count)

    @cached_property
    def scored(self) -> np.ndarray:
        """Which of each cell's `h` targets are rows."""
        is_row = np.zeros((len(self.count), self.splits.h), bool)
        is_row[self.cell, self.table.horizon - self.splits.gap - 1] = True
        return is_row

    @cached_property
    def refits(self) -> np.ndarray:
        """The cells at which a model is fitted afresh."""
        return np.append(True, (np.diff(self.series) != 0) | (np.diff(self.fold // self.splits.refit) != 0))

    @cached_property
    def fit_cell(self) -> np.ndarray:
        """For each cell, the one whose fit it uses."""
        return np.flatnonzero(self.refits)[np.cumsum(self.refits) - 1]

    def as_published(self, values: np.ndarray) -> History:
        """A value for each row of `releases`, on the tracks of `seen`."""
        assert self.releases is not None and self.seen.revisions is not None
        return replace(self.releases, value=values, extras={}).past(self.seen.revisions, self.source.n_series)

    def rows(self, forecasts: np.ndarray) -> np.ndarray:
        """From `h` forecasts for each cell, or one for all its horizons, to one for each row."""
        if forecasts.shape[1] == 1:
            return np.repeat(forecasts[:, 0], self.count)
        return forecasts.ravel() if forecasts.size == len(self.table) else forecasts[self.scored]


def make_plan(source: Forecasts, releases: Outcomes | None, splits: RollingOrigin, columns: Sequence[str]) -> Plan:
    """`columns` of the history go along with the targets' rows."""
    observed = source.history
    if source.censored is not None:
        observed = History.of(source.series, source.time, source.actual, source.n_series)
    if not len(observed):
        raise InputError(f"{source.name} holds no values. Name their column with --column actual=NAME.")
    series, origin, fold = _cells(source, observed, splits)
    start, end = (observed.upto(series, origin + ahead) for ahead in (splits.gap, splits.reach))
    useful, seen, past, notes = end > start, observed, source.history, list(source.notes)
    if releases is not None and useful.any():
        _refuse_too_many(len(np.unique(origin)) * len(observed))
        seen, past = (own.past(origin, source.n_series) for own in (replace(releases, extras={}), releases))
        published = has_values(seen, seen.tracks(series, origin), origin, None)
        notes += _unpublished_notes(source, origin[useful], published[useful])
        useful &= published
    if splits.window:
        useful &= has_values(seen, seen.tracks(series, origin), origin, splits.window)
    if not useful.any():
        raise InputError(
            f"{_series_label(source, int(observed.track[0]))} is too short, and so is any other: none has "
            f"{splits.least_history:,} steps up to an origin and an actual after it. Choose other origins."
        )
    series, origin, fold, start, count = (values[useful] for values in (series, origin, fold, start, end - start))
    row_series, position = ranges(series, start, count)
    time, extras = observed.time[position], {}
    if columns:
        index = History.of(source.series, source.time, np.arange(len(source), dtype=float), source.n_series)
        rows = index.at(row_series, time).astype(np.int64)
        extras = {name: source.extras[name].gather(rows) for name in columns}
    table = replace(
        source,
        series=row_series,
        origin=np.repeat(origin, count),
        time=time,
        actual=observed.value[position],
        extras=extras,
        past=past,
        notes=(*notes, *_notes(source, observed, splits, series, origin)),
    )
    return Plan(source, splits, releases, observed, seen, series, origin, fold, count, table)


def has_values(history: History, track: np.ndarray, origin: np.ndarray, window: int | None) -> np.ndarray:
    """Whether each track has a value in the window that ends at its origin."""
    return history.upto(track, origin) > (history.upto(track, origin - window) if window else history.bounds[track])


def _unpublished_notes(source: Forecasts, origin: np.ndarray, published: np.ndarray) -> Iterator[str]:
    if not published.any():
        raise InputError(
            f"{source.name}: nothing had been published by any origin up to {source.calendar.label(origin.max())}. "
            "Choose later origins. If the dates of release are only those of an export, add --column ignore=NAME."
        )
    if not published.all():
        yield (
            f"{(~published).sum():,} of {len(origin):,} pairs of series and origin were left out, as nothing of the "
            f"series had been published, the last at {source.calendar.label(origin[~published].max())}."
        )


def _refuse_too_many(rows: int) -> None:
    if rows > MOST_ROWS:
        raise InputError(
            f"This backtest needs {rows:,} rows, and the limit is {MOST_ROWS:,}. Ask for fewer origins, run the "
            "series in parts, or look for a mistyped date."
        )


def ranges(labels: np.ndarray, start: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Runs of consecutive integers, laid end to end: the label of each one's run, and the integers.

    >>> ranges(np.array([0, 1]), np.array([5, 20]), np.array([2, 3]))
    (array([0, 0, 1, 1, 1]), array([ 5,  6, 20, 21, 22]))
    """
    _refuse_too_many(int(count.sum()))
    return np.repeat(labels, count), consecutive(start, count)


def spans(history: History) -> tuple[np.ndarray, np.ndarray]:
    """Each series' first and last step. One with no values ends just before it starts."""
    start, end = history.bounds[:-1], history.bounds[1:]
    first = history.time[np.minimum(start, len(history) - 1)]
    return first, np.where(end > start, history.time[end - 1], first - 1)


def _cells(source: Forecasts, observed: History, splits: RollingOrigin) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    first, last = spans(observed)
    every, longest = np.arange(source.n_series), int(np.argmax(last - first))
    earliest, data_name = first + splits.least_history - 1, _series_label(source, longest)
    if splits.align == "series":
        back = last[longest] - splits.steps(int(first[longest]), int(last[longest]), source.calendar, data_name)
        start = np.searchsorted(-back, earliest - last)
        series, fold = ranges(every, start, len(back) - start)
        return series, last[series] - back[fold], fold
    origins = splits.steps(int(first.min()), int(last.max()), source.calendar, data_name)
    start = np.searchsorted(origins, earliest)
    series, fold = ranges(every, start, np.maximum(np.searchsorted(origins, last - splits.gap) - start, 0))
    return series, origins[fold], fold


def _series_label(source: Forecasts, series: int) -> str:
    return f'{source.name}: series "{source.series_names[series]}"' if source.keys.width else source.name


def _notes(
    source: Forecasts, observed: History, splits: RollingOrigin, series: np.ndarray, origin: np.ndarray
) -> Iterator[str]:
    first, last = spans(observed)
    unused = np.bincount(series, minlength=source.n_series) == 0
    ended = (last < last.max()) & (last >= first) & (splits.align == "panel")
    late = (first + splits.least_history - 1 > origin.min()) & (splits.align == "panel")
    sentences = {
        "discontinued before the last date, and scored only while there were actuals": ended,
        "too short for any origin, and left out": unused & ~ended,
        "too short for the first origins, and scored from a later one": late & ~unused,
    }
    for sentence, chosen in sentences.items():
        if count := int(chosen.sum()):
            names = listing(source.series_names.filter(chosen), 3)
            yield f"{count:,} series {'was' if count == 1 else 'were'} {sentence}: {names}."
