"""What a backtest has to forecast: a cell for each series and origin, and a row for each target with an actual."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tsevaluate.backtesting.splits import RollingOrigin
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.data.history import History
from tsevaluate.errors import InputError, listing

MOST_ROWS = 200_000_000


@dataclass(frozen=True, eq=False)
class Plan:
    """Cells run by series and then by origin. So do the rows of `table`, which has no models yet."""

    source: Forecasts
    splits: RollingOrigin
    observed: History  # censored values too, which `source.history` leaves out
    series: np.ndarray
    origin: np.ndarray
    fold: np.ndarray  # the origin's number, from 0
    count: np.ndarray  # of rows
    table: Forecasts

    @cached_property
    def cell(self) -> np.ndarray:
        """Each row's cell."""
        return np.repeat(np.arange(len(self.count)), self.count)

    @cached_property
    def scored(self) -> np.ndarray:
        """Which of each cell's `h` targets are rows."""
        marks = np.zeros((len(self.count), self.splits.h), bool)
        marks[self.cell, self.table.horizon - self.splits.gap - 1] = True
        return marks

    @cached_property
    def refits(self) -> np.ndarray:
        """The cells at which a model is fitted afresh."""
        return np.append(True, (np.diff(self.series) != 0) | (np.diff(self.fold // self.splits.refit) != 0))

    def rows(self, forecasts: np.ndarray) -> np.ndarray:
        """From `h` forecasts for each cell to one for each row."""
        return forecasts.ravel() if forecasts.size == len(self.table) else forecasts[self.scored]


def make_plan(source: Forecasts, splits: RollingOrigin, columns: Sequence[str]) -> Plan:
    """`columns` of the history go along with the targets' rows."""
    observed = source.history
    if source.censored is not None:
        observed = History.of(source.series, source.time, source.actual, source.n_series)
    if not len(observed):
        raise InputError(f"{source.name} holds no values. Name their column with --column actual=NAME.")
    series, origin, fold = _cells(source, observed, splits)
    start, end = (observed.upto(series, origin + ahead) for ahead in (splits.gap, splits.reach))
    useful = end > start
    if splits.window:
        useful &= observed.upto(series, origin) > observed.upto(series, origin - splits.window)
    if not useful.any():
        raise InputError(
            f"{_subject(source, int(observed.track[0]))} is too short, and so is any other: none has "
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
        past=source.history,
        notes=(*source.notes, *_notes(source, observed, splits, series, origin)),
    )
    return Plan(source, splits, observed, series, origin, fold, count, table)


def ranges(labels: np.ndarray, start: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Runs of consecutive integers, laid end to end: the label of each one's run, and the integers.

    >>> ranges(np.array([0, 1]), np.array([5, 20]), np.array([2, 3]))
    (array([0, 0, 1, 1, 1]), array([ 5,  6, 20, 21, 22]))
    """
    if (total := int(count.sum())) > MOST_ROWS:
        raise InputError(
            f"This backtest needs {total:,} rows, and the limit is {MOST_ROWS:,}. Ask for fewer origins, run the "
            "series in parts, or look for a mistyped date."
        )
    values = np.repeat(start - np.cumsum(count) + count, count)
    values += np.arange(total)
    return np.repeat(labels, count), values


def spans(history: History) -> tuple[np.ndarray, np.ndarray]:
    """Each series' first and last step. One with no values ends just before it starts."""
    start, end = history.bounds[:-1], history.bounds[1:]
    first = history.time[np.minimum(start, len(history) - 1)]
    return first, np.where(end > start, history.time[end - 1], first - 1)


def _cells(source: Forecasts, observed: History, splits: RollingOrigin) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    first, last = spans(observed)
    every, longest = np.arange(source.n_series), int(np.argmax(last - first))
    earliest, subject = first + splits.least_history - 1, _subject(source, longest)
    if splits.align == "series":
        back = last[longest] - splits.steps(int(first[longest]), int(last[longest]), source.calendar, subject)
        start = np.searchsorted(-back, earliest - last)
        series, fold = ranges(every, start, len(back) - start)
        return series, last[series] - back[fold], fold
    origins = splits.steps(int(first.min()), int(last.max()), source.calendar, subject)
    start = np.searchsorted(origins, earliest)
    series, fold = ranges(every, start, np.maximum(np.searchsorted(origins, last - splits.gap) - start, 0))
    return series, origins[fold], fold


def _subject(source: Forecasts, series: int) -> str:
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
