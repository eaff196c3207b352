"""Cut a tally's sums into blocks: the sums by unit and segment of the rows that one test uses."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from tsevaluate.data.codes import dense, factorize, group, in_order, pick, split_by
from tsevaluate.data.run_length import Runs
from tsevaluate.decision.planning.plan import Plan
from tsevaluate.decision.planning.sizes import SIZE
from tsevaluate.parallel.threads import cached_property
from tsevaluate.scoring.metric import Metric
from tsevaluate.scoring.sums import Sums, add_up


@dataclass(frozen=True, eq=False)
class GroupedSums:
    """One set of sums, ready to be cut by marks and added up by unit and segment."""

    sums: Sums
    apart: Plan | None = None  # given where each segment's test must not depend on which others are here
    _subsets: dict[tuple[str, ...], list["SumsSubset"]] = field(default_factory=dict)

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

    def subsets(self, marks: tuple[str, ...] = ()) -> list["SumsSubset"]:
        """The rows that have none of these marks. Segments whose units are alike share a block, and so a test."""
        if marks not in self._subsets:
            self._subsets[marks] = self._cut(marks)
        return self._subsets[marks]

    def _cut(self, marks: tuple[str, ...]) -> list["SumsSubset"]:
        rows = self.sums.of("", SIZE)[0]
        groups = np.flatnonzero(np.logical_and.reduce([rows > 0, *(~self.marks[mark] for mark in marks)]))
        (units, unit), (segments, segment) = self.units, self.segments
        if not len(groups):
            return []
        if len(groups) < len(rows):
            unit, segment, rows = unit.take(groups), segment.take(groups), rows.take(groups)
        pairs, pair = dense(segment * len(units) + unit)
        if len(segments) == 1 and not self.apart:
            return [SumsSubset(self.sums, groups, pair, pick(units, pairs), np.zeros(1, np.int64))]
        if len(pairs) == len(units) * len(segments) and not (self.apart and np.ptp(rows)):
            weights = np.ones(len(units)) if self.apart else None
            return [SumsSubset(self.sums, groups, pair, units, np.arange(len(segments)), weights)]

        owner, own_unit = np.divmod(pairs, len(units))
        runs = Runs.of([owner])  # a run for each segment
        position, traits = np.arange(len(pairs)) - runs.spread(runs.firsts), own_unit
        if self.apart:  # a unit weighs its rows, to the nearest power of two of the segment's most
            counts = np.bincount(pair, rows)
            halvings = np.log2(runs.spread(runs.join(np.maximum, counts)) / counts).round().astype(int)
            timing = [position] if self.apart.unit else _timing(self.apart, units.to_numpy().take(own_unit), runs)
            traits = group([*timing, halvings])[1]
        # Two sets of traits have the same sum of random keys only if they are the same set.
        keys = np.random.default_rng(0).integers(1, 2**62, traits.max() + 1).take(traits)
        firsts, kinds = group([runs.join(np.add, keys) >> 2])
        members, columns = split_by(kinds, len(firsts)), np.empty(len(kinds), np.int64)
        for own in members:
            columns[own] = np.arange(len(own))
        cells, subsets = (runs.spread(columns * runs.lengths) + position).take(pair), []
        for first, own, part in zip(firsts, members, split_by(runs.spread(kinds).take(pair), len(firsts)), strict=True):
            span = slice(runs.firsts[first], runs.firsts[first] + runs.lengths[first])
            own_units, weights = pick(units, own_unit[span]), 0.5 ** halvings[span] if self.apart else None
            subsets.append(
                SumsSubset(self.sums, groups[part], cells[part], own_units, owner[runs.firsts[own]], weights)
            )
        return subsets


def _timing(plan: Plan, origins: np.ndarray, runs: Runs) -> list[np.ndarray]:
    """All that a test needs to know of a segment's origins. Series that differ by a shift in time agree in it."""
    reach = plan.coverage.last_target.take(np.searchsorted(plan.coverage.origins, origins)) - origins
    return [origins - runs.spread(runs.heads(origins)), reach]


@dataclass(frozen=True, eq=False)
class SumsSubset:
    sums: Sums
    groups: np.ndarray
    cells: np.ndarray
    units: pl.Series  # of the first segment; the others have units that are alike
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
