"""The ways to store `codes.AlikeRows`. Only `codes.py` imports this file, and it documents the methods.

Tables mostly come sorted, so series and origins stand in runs, and times repeat in a cycle. An encoding is only a short
cut: results are those of `Unencoded`, which takes each row on its own.
On sorted tables, runs save about 35% of a verdict's CPU time, and cycles 20 to 35% of scoring by horizon.
Up to a tenth of the time on large tables is saved by taking runs of one length as the rows of a matrix.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from tsevaluate.parallel.threads import cached_property

PROBE = 2048  # rows looked at to choose a method; the result never depends on them
LONGEST_CYCLE = 16_384
_SHORTEST_CYCLE = 32  # a matrix with shorter rows is slow to add up, and a multiple of a cycle is a cycle too
_SHORTEST_RUNS = 3  # their mean length, at or below which finding them costs more than it saves


@dataclass(frozen=True, eq=False)
class Unencoded:
    """Each row stands for itself."""

    rows: int
    width = 1

    @property
    def firsts(self) -> np.ndarray:
        return np.arange(self.rows)

    @property
    def lengths(self) -> np.ndarray:
        return np.broadcast_to(1, self.rows)

    def heads(self, values: np.ndarray) -> np.ndarray:
        return values

    def spread(self, heads: np.ndarray) -> np.ndarray:
        return heads

    def rows_of(self, heads: np.ndarray) -> np.ndarray:
        return heads

    def join(self, how: np.ufunc, values: np.ndarray) -> np.ndarray:
        return values

    def within(self, span: slice) -> tuple["Encoding", slice]:
        return Unencoded(span.stop - span.start), span


@dataclass(frozen=True, eq=False)
class Runs:
    """The first row of each run stands for it."""

    rows: int
    firsts: np.ndarray

    @classmethod
    def of(cls, columns: Sequence[np.ndarray]) -> "Runs":
        """Every run of rows that are equal in all these columns, however short."""
        first, *others = columns
        changed = np.ones(len(first), bool)
        np.not_equal(first[1:], first[:-1], out=changed[1:])
        for column in others:
            changed[1:] |= column[1:] != column[:-1]
        return cls(len(first), np.flatnonzero(changed))

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.append(self.firsts[1:], self.rows) - self.firsts

    @cached_property
    def width(self) -> int:
        """The length of every run, where they are even and short, so that they are the rows of a matrix."""
        first = int(self.lengths[0])
        return first if first <= LONGEST_CYCLE and (self.lengths == first).all() else 1

    def heads(self, values: np.ndarray) -> np.ndarray:
        return values.take(self.firsts)

    def spread(self, heads: np.ndarray) -> np.ndarray:
        if self.width > 1:  # np.repeat is no faster, and holds the interpreter
            return np.broadcast_to(heads[:, None], (len(heads), self.width)).copy().ravel()
        return np.repeat(heads, self.lengths)

    def rows_of(self, heads: np.ndarray) -> np.ndarray:
        lengths = self.lengths[heads]
        ends = lengths.cumsum()
        return np.repeat(self.firsts[heads] - ends + lengths, lengths) + np.arange(lengths.sum())

    def join(self, how: np.ufunc, values: np.ndarray) -> np.ndarray:
        if how is np.add and values.dtype == float and self.width > 1:
            return np.einsum("ij->i", values.reshape(-1, self.width))
        return how.reduceat(values, self.firsts)

    def within(self, span: slice) -> tuple["Encoding", slice]:
        own = slice(np.searchsorted(self.firsts, span.start, "right") - 1, np.searchsorted(self.firsts, span.stop))
        return Runs(span.stop - span.start, np.maximum(self.firsts[own] - span.start, 0)), own


@dataclass(frozen=True, eq=False)
class Cycle:
    """The first `width` rows come round again and again."""

    rows: int
    width: int

    @property
    def firsts(self) -> np.ndarray:
        return np.arange(self.width)

    @property
    def lengths(self) -> np.ndarray:
        return np.full(self.width, self.rows // self.width)

    def heads(self, values: np.ndarray) -> np.ndarray:
        return values[: self.width]

    def spread(self, heads: np.ndarray) -> np.ndarray:
        return np.broadcast_to(heads, (self.rows // self.width, self.width)).flatten()

    def rows_of(self, heads: np.ndarray) -> np.ndarray:
        return np.add.outer(heads, np.arange(0, self.rows, self.width)).ravel()

    def join(self, how: np.ufunc, values: np.ndarray) -> np.ndarray:
        return how.reduce(values.reshape(-1, self.width))

    def within(self, span: slice) -> tuple["Encoding", slice]:
        return Cycle(span.stop - span.start, self.width), slice(None)


Encoding = Unencoded | Runs | Cycle


def encode(columns: Sequence[np.ndarray]) -> Encoding:
    """The shortest encoding of these columns together.

    >>> encode([np.tile([4, 5, 6] * 3 + [7] * 23, 500)])
    Cycle(rows=16000, width=32)
    """
    return _cycle_of(columns) or runs_of(columns)


def runs_of(columns: Sequence[np.ndarray]) -> Unencoded | Runs:
    """Runs of equal rows, if they are long enough to pay."""
    rows = len(columns[0])
    if rows < 2 * PROBE:
        return Unencoded(rows)
    early = Runs.of([column[:PROBE] for column in columns])
    if (_SHORTEST_RUNS + 1) * len(early.firsts) > PROBE:
        return Unencoded(rows)
    runs = Runs.of(columns)
    return runs if _SHORTEST_RUNS * len(runs.firsts) < rows else Unencoded(rows)


def runs_of_labels(column: pl.Series) -> tuple[pl.Series, Unencoded | Runs]:
    """The same for a column of any type, with the label of each run."""
    early = column.head(PROBE).rle()
    if _SHORTEST_RUNS * len(early) >= min(PROBE, len(column)):
        return column, Unencoded(len(column))
    lengths, labels = (column.rle() if len(column) > PROBE else early).struct.unnest()
    ends = lengths.to_numpy().cumsum(dtype=np.int64)
    return labels.alias(column.name), Runs(len(column), np.append(0, ends[:-1]))


def _cycle_of(columns: Sequence[np.ndarray]) -> Cycle | None:
    rows = len(columns[0])
    if rows < 2 * PROBE:
        return None
    early = slice(min(LONGEST_CYCLE, rows // 4) + 1)
    as_first = np.logical_and.reduce([column[early] == column[0] for column in columns])
    returns = np.flatnonzero(as_first[1:] > as_first[:-1]) + 1
    widths = returns[(returns >= _SHORTEST_CYCLE) & (rows % returns == 0)]
    if not len(widths):
        return None
    width = int(widths[0])
    spans = (slice(2 * width), slice(None))
    repeats = all((column[span][width:] == column[span][:-width]).all() for span in spans for column in columns)
    return Cycle(rows, width) if repeats else None
