"""A table as parts that each hold whole series. Jobs reduce the parts to sums, and the sums merge."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Protocol, TypeVar

import numpy as np

from tsevaluate.data.forecasts import Forecasts
from tsevaluate.data.history import History
from tsevaluate.parallel.threads import in_threads
from tsevaluate.scoring.context import ScoringContext

T = TypeVar("T")

PART_ROWS = 850_000  # it does not depend on the cores, so neither does the order in which floats are added


class Parts(Protocol):
    """Parts share one calendar. Callers see only what jobs return."""

    @property
    def head(self) -> ScoringContext:
        """Any rows of the table, for what all share: the calendar, the models, the columns and the settings."""

    def map(self, job: Callable[[ScoringContext], T], only: Sequence[int] | None = None) -> list[T]:
        """`job` of each part in order, or `only` of those at these positions."""


@dataclass(frozen=True)
class Whole:
    head: ScoringContext

    def map(self, job: Callable[[ScoringContext], T], only: Sequence[int] | None = None) -> list[T]:
        return [job(self.head)]


@dataclass(frozen=True)
class Split:
    head: ScoringContext
    parts: Sequence[ScoringContext]

    def map(self, job: Callable[[ScoringContext], T], only: Sequence[int] | None = None) -> list[T]:
        return in_threads(job, self.parts if only is None else [self.parts[at] for at in only], PART_ROWS)


def split(whole: ScoringContext) -> Parts:
    """Cut a table in memory into ranges of series, which threads share and the processor's cache can hold."""
    table = whole.table
    if not (table.series[1:] >= table.series[:-1]).all():
        table = table.in_key_order()
        whole = replace(whole, table=table)
    count = 2 * round(len(table) / (2 * PART_ROWS) + 0.25)  # even, so that two cores finish together
    if count < 2 or table.n_series < 2:
        return Whole(whole)
    firsts = np.unique(table.series[np.arange(count) * len(table) // count])
    edges = np.array([0, *firsts[1:], table.n_series])
    rows = [slice(*ends) for ends in pairwise(np.searchsorted(table.series, edges))]
    series = np.empty_like(table.series)  # one large block is quicker to get from the system than many small ones

    def part(at: int) -> ScoringContext:
        own = _series_range(table, int(edges[at]), int(edges[at + 1]), rows[at], series[rows[at]])
        return replace(whole, table=own if at == 0 else replace(own, dropped={}), whole=whole)

    return Split(whole, in_threads(part, range(len(rows)), PART_ROWS))


def _series_range(table: Forecasts, first: int, stop: int, rows: slice, room: np.ndarray) -> Forecasts:
    if (past := table.past) is not None:
        each = past.n_tracks // table.n_series
        span = slice(*np.searchsorted(past.track, [first * each, stop * each]))
        track = past.track[span] - first * each
        past = History(track, past.time[span], past.value[span], (stop - first) * each, past.revisions)
    part = table.at(rows)
    return replace(part, keys=table.keys[first:stop], series=np.subtract(part.series, first, out=room), past=past)
