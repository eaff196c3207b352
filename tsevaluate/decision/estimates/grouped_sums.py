"""From sums by unit, segment and exclusion to the sums of the rows that one test uses."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from tsevaluate.data.codes import AlikeRows, dense, every_run, factorize, group, in_order, split_by
from tsevaluate.decision.estimates.exclusions import Exclusion
from tsevaluate.decision.planning.sizes import SIZE
from tsevaluate.parallel.threads import cached_property
from tsevaluate.scoring.metric import Metric
from tsevaluate.scoring.sums import Sums, add_up


@dataclass(frozen=True, eq=False)
class GroupedSums:
    """One set of sums, ready to be cut by exclusions and added up by unit and segment."""

    sums: Sums
    exclusions: Sequence[Exclusion] = ()  # what the last columns of the keys stand for

    @cached_property
    def units(self) -> tuple[pl.Series, np.ndarray]:
        return factorize(self.sums.keys["unit"])

    @cached_property
    def segments(self) -> tuple[pl.Series, np.ndarray]:
        if "segment" not in self.sums.keys:
            return pl.Series([""]), np.zeros(self.sums.keys.height, np.int64)
        return factorize(self.sums.keys["segment"])

    @cached_property
    def exclusion_masks(self) -> dict[Exclusion, np.ndarray]:
        """The groups that each exclusion covers. One that covers no scored row is not here."""
        scored, columns = self.sums.of("", SIZE)[0] > 0, self.sums.keys.get_columns()
        columns = columns[len(columns) - len(self.exclusions) :]
        masks = {name: column.to_numpy() & scored for name, column in zip(self.exclusions, columns, strict=True)}
        return {exclusion: mask for exclusion, mask in masks.items() if mask.any()}

    def distinct(self, exclusions: Iterable[Exclusion]) -> frozenset[Exclusion]:
        """The fewest exclusions that leave out the same rows. Baselines often lack the same ones."""
        return frozenset(self._first_alike[one] for one in exclusions if one in self._first_alike)

    @cached_property
    def _first_alike(self) -> dict[Exclusion, Exclusion]:
        firsts: dict[bytes, Exclusion] = {}
        return {one: firsts.setdefault(mask.tobytes(), one) for one, mask in self.exclusion_masks.items()}

    def subsets(self, without: frozenset[Exclusion] = frozenset()) -> list["SumsSubset"]:
        """The rows under none of these exclusions. Segments with the same units share a subset, and so a test."""
        if without not in self._subsets:
            self._subsets[without] = self._cut(without)
        return self._subsets[without]

    @cached_property
    def _subsets(self) -> dict[frozenset[Exclusion], list["SumsSubset"]]:
        return {}

    def _cut(self, without: frozenset[Exclusion]) -> list["SumsSubset"]:
        rows = self.sums.of("", SIZE)[0]
        groups = np.flatnonzero(np.logical_and.reduce([rows > 0, *(~self.exclusion_masks[one] for one in without)]))
        (units, unit), (segments, segment) = self.units, self.segments
        if not len(groups):
            return []
        if len(groups) < len(rows):
            unit, segment = unit.take(groups), segment.take(groups)
        # A cell is one unit of one segment. `cell` says which each group belongs to.
        cells, cell = dense(segment * len(units) + unit)
        if len(segments) == 1:
            return [SumsSubset(self.sums, groups, cell, units.gather(cells), np.zeros(1, np.int64))]
        if len(cells) == len(units) * len(segments):  # every segment has every unit
            return [SumsSubset(self.sums, groups, cell, units, np.arange(len(segments)))]
        return self._by_pattern(groups, cells, cell)

    def _by_pattern(self, groups: np.ndarray, cells: np.ndarray, cell: np.ndarray) -> list["SumsSubset"]:
        """A subset for each pattern of units that some segments have, with a column for each of those segments."""
        units = self.units[0]
        segment_of_cell, unit_of_cell = np.divmod(cells, len(units))
        segments = every_run([segment_of_cell])
        position_in_segment = np.arange(len(cells)) - segments.spread(segments.firsts)
        examples, pattern_of_segment = _patterns(unit_of_cell, segments)
        members = split_by(pattern_of_segment, len(examples))
        column_of_segment = np.empty(len(pattern_of_segment), np.int64)
        for own in members:
            column_of_segment[own] = np.arange(len(own))
        slot = (segments.spread(column_of_segment * segments.lengths) + position_in_segment).take(cell)
        groups_by_pattern = split_by(segments.spread(pattern_of_segment).take(cell), len(examples))

        subsets = []
        for example, own, part in zip(examples, members, groups_by_pattern, strict=True):
            span = slice(segments.firsts[example], segments.firsts[example] + segments.lengths[example])
            own_units, own_segments = units.gather(unit_of_cell[span]), segment_of_cell[segments.firsts[own]]
            subsets.append(SumsSubset(self.sums, groups[part], slot[part], own_units, own_segments))
        return subsets


def _patterns(units: np.ndarray, segments: AlikeRows) -> tuple[np.ndarray, np.ndarray]:
    """One segment for each distinct set of units, and the position of each segment's set among those.

    Each unit gets a large random number, so two different sets are all but certain to have different sums.
    """
    numbers = np.random.default_rng(0).integers(1, 2**62, units.max() + 1).take(units)
    return group([segments.join(np.add, numbers) >> 2])


@dataclass(frozen=True, eq=False)
class SumsSubset:
    """The sums that one test uses, by unit and segment."""

    sums: Sums
    groups: np.ndarray  # the positions of those that are used
    cells: np.ndarray  # for each of them, its place in a grid of segments by units
    units: pl.Series
    segments: np.ndarray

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
