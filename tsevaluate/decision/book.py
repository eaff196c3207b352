"""Cut a tally's sums into blocks: the sums by unit and segment of the rows that one test uses."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from tsevaluate.data.codes import dense, factorize, group, in_order, pick, split_by
from tsevaluate.data.threads import cached_property
from tsevaluate.decision.sizes import SIZE
from tsevaluate.scoring.metric import Metric
from tsevaluate.scoring.sums import Sums, add_up


@dataclass(frozen=True, eq=False)
class Book:
    """One set of sums, ready to be cut by marks and added up by unit and segment."""

    sums: Sums
    apart: bool = False  # whether each segment's test must not depend on which others are here
    _blocks: dict[tuple[str, ...], list["Block"]] = field(default_factory=dict)

    @cached_property
    def units(self) -> tuple[pl.Series, np.ndarray]:
        return factorize(self.sums.keys["unit"])

    @cached_property
    def segments(self) -> tuple[pl.Series, np.ndarray]:
        if "segment" not in self.sums.keys:
            return pl.Series([""]), np.zeros(self.sums.keys.height, np.int64)
        return factorize(self.sums.keys["segment"])

    @cached_property
    def marks(self) -> dict[str, np.ndarray]:
        """Only the marks that some scored row has."""
        scored = self.sums.of("", SIZE)[0] > 0
        columns = {c.name: c.to_numpy() & scored for c in self.sums.keys if c.name not in ("unit", "segment")}
        return {name: rows for name, rows in columns.items() if rows.any()}

    @cached_property
    def first_alike(self) -> dict[str, str]:
        """For each mark, the first that is on the very same rows. Baselines often lack the same rows."""
        firsts: dict[bytes, str] = {}
        return {name: firsts.setdefault(rows.tobytes(), name) for name, rows in self.marks.items()}

    def blocks(self, marks: tuple[str, ...]) -> list["Block"]:
        """The rows that have none of these marks. Segments with rows at the same units share a block, and a test."""
        if marks not in self._blocks:
            (units, unit), (_, segment) = self.units, self.segments
            blocks = self._blocks[marks] = []
            for groups, weights in self._alike(marks) if marks else self._all_alike:
                own = slice(None) if len(groups) == len(unit) else groups
                (own_units, row), (own_segments, column) = dense(unit[own]), dense(segment[own])
                cells = column * len(own_units) + row
                blocks.append(Block(self.sums, groups, cells, pick(units, own_units), own_segments, weights))
        return self._blocks[marks]

    def count_tests(self) -> int:
        return len(self._all_alike)

    @cached_property
    def _all_alike(self) -> list[tuple[np.ndarray, np.ndarray | None]]:
        return self._alike(())

    def _alike(self, marks: tuple[str, ...]) -> list[tuple[np.ndarray, np.ndarray | None]]:
        """The groups of each block, and its weights."""
        rows = self.sums.of("", SIZE)[0]
        groups = np.flatnonzero(np.logical_and.reduce([rows > 0, *(~self.marks[mark] for mark in marks)]))
        (units, unit), (segments, segment) = self.units, self.segments
        if not len(groups) or (len(segments) == 1 and not self.apart):
            return [(groups, None)] * bool(len(groups))
        unit, segment, rows = unit.take(groups), segment.take(groups), rows.take(groups)
        complete = len(groups) == len(units) * len(segments) and in_order([segment, unit])
        if complete and not (self.apart and np.ptp(rows)):
            return [(groups, np.ones(len(units)) if self.apart else None)]
        pairs, pair = dense(segment * len(units) + unit)
        owner, own_unit = np.divmod(pairs, len(units))
        starts = np.flatnonzero(np.diff(owner, prepend=-1))
        lengths, halvings = np.diff(starts, append=len(pairs)), np.zeros(len(pairs), np.int64)
        if self.apart:  # a unit weighs its rows, to the nearest power of two of the segment's most
            counts = np.bincount(pair, rows)
            halvings += np.log2(np.repeat(np.maximum.reduceat(counts, starts), lengths) / counts).round().astype(int)
        # Two sets of units have the same sum of random keys only if they are the same set.
        keys = np.random.default_rng(0).integers(1, 2**62, len(units)).take(own_unit) * (1 + halvings)
        firsts, kinds = group([np.add.reduceat(keys, starts) >> 2])
        members = split_by(np.repeat(kinds, lengths)[pair], len(firsts))
        spans = (slice(starts[first], starts[first] + lengths[first]) for first in firsts)
        return [
            (groups[rows], 0.5 ** halvings[span] if self.apart else None)
            for rows, span in zip(members, spans, strict=True)
        ]


@dataclass(frozen=True, eq=False)
class Block:
    sums: Sums
    groups: np.ndarray
    cells: np.ndarray
    units: pl.Series
    segments: np.ndarray
    weights: np.ndarray | None = None  # by unit, where they are not those of the pooled rows

    def of(self, model: str, metric: Metric) -> np.ndarray:
        """Sums as (count and terms, units, segments)."""
        return self.beside([model], metric)

    def beside(self, models: Sequence[str], metric: Metric) -> np.ndarray:
        """Several models' sums, side by side along the last axis. In memory, the longer axis runs fastest."""
        each = {model: self._by_segment(self.sums.of(model, metric)) for model in dict.fromkeys(models)}
        sums = np.concatenate([each[model] for model in models], axis=1) if len(models) > 1 else each[models[0]]
        return sums.mT if sums.shape[2] > sums.shape[1] else np.ascontiguousarray(sums.mT)

    def _by_segment(self, sums: np.ndarray) -> np.ndarray:
        shape = len(self.segments), len(self.units)
        if len(self.groups) < sums.shape[1]:
            sums = sums.take(self.groups, axis=1)
        return (sums if self._one_each else add_up(sums, self.cells, math.prod(shape))).reshape(-1, *shape)

    @cached_property
    def _one_each(self) -> bool:
        """Whether the groups are the cells already."""
        return len(self.cells) == len(self.units) * len(self.segments) and in_order([self.cells])
