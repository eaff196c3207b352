"""Test a candidate against its reference in every series, each on its own origins.

Origins are first merged into groups of even weight, as `origin_test` would merge them. Series with as many groups are
then the columns of one estimate, whatever their calendars.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields

import numpy as np
import polars as pl

from tsevaluate.data.codes import dense, every_run, split_by
from tsevaluate.decision.estimates.inference import Estimate, Inference
from tsevaluate.decision.planning.sizes import SIZE
from tsevaluate.scoring.sums import Sums
from tsevaluate.stats.origins import merged_groups, typical_overlap

_SUMS_A_TEST = 2000  # a test's fixed cost is about that of this many sums in it


@dataclass(frozen=True, eq=False)
class SeriesSums:
    """Two models' sums by series and group of origins. No series' test depends on which others are here."""

    own: np.ndarray  # (count and terms, groups), with the groups of each series together
    other: np.ndarray
    series: np.ndarray  # their numbers. This and the rest have an entry a series
    rows: np.ndarray
    n_groups: np.ndarray
    overlaps: np.ndarray

    @classmethod
    def of(cls, inference: Inference, sums: Sums, pair: tuple[str, str]) -> "SeriesSums":
        """From sums whose keys are in order of series, as `segment`, and then of `unit`."""
        rows, keys = sums.of("", SIZE)[0], sums.keys
        own, other = (sums.of(model, inference.plan.objective) for model in pair)
        if not (used := rows > 0).all():
            rows, keys, own, other = rows[used], keys.filter(used), own.compress(used, 1), other.compress(used, 1)
        series = keys["segment"].to_numpy()
        runs = every_run([series])
        group, overlaps = np.empty(len(rows), np.int64), np.empty(len(runs.firsts))
        for length, alike in _by_value(runs.lengths):
            grid = runs.firsts[alike, None] + np.arange(length)
            group[grid], overlaps[alike] = _merged(inference, keys["unit"], rows, grid)
        groups = every_run([series, group])
        own, other = (np.array([groups.join(np.add, term) for term in terms]) for terms in (own, other))
        n_groups = group[runs.firsts + runs.lengths - 1] + 1
        return cls(own, other, runs.heads(series), runs.join(np.add, rows), n_groups, overlaps)

    @classmethod
    def joined(cls, parts: Sequence["SeriesSums"]) -> "SeriesSums":
        return cls(*(np.hstack([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    @property
    def few_share_a_test(self) -> bool:
        """Whether testing them together with another part's series would save most of the time."""
        tests = sum(len(np.unique(self.overlaps[alike])) for _, alike in _by_value(self.n_groups))
        return tests * _SUMS_A_TEST > self.own.shape[1]

    def estimates(self, inference: Inference) -> Estimate:
        """With an entry for each series, in their order."""
        firsts, found, order = self.n_groups.cumsum() - self.n_groups, [], [np.empty(0, np.int64)]
        for count, alike in _by_value(self.n_groups):
            grid = firsts[alike] + np.arange(count)[:, None]
            own, other = self.own.take(grid, axis=1), self.other.take(grid, axis=1)
            found.append(inference.of_even_groups(own, other, self.rows[alike], self.overlaps[alike]))
            order.append(alike)
        return Estimate.joined(found, np.argsort(np.concatenate(order), kind="stable"))


def _merged(
    inference: Inference, units: pl.Series, rows: np.ndarray, grid: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The group of each unit, and the groups' overlap. `grid` has a row for each series: the positions of its units."""
    rows, unit = rows[grid], grid[:1] if inference.plan.unit else units.to_numpy()[grid]
    if (unit == unit[0]).all() and (rows == rows[0]).all():  # the usual table, whose first series speaks for all
        grid, rows = grid[:1], rows[:1]
    # A unit weighs its rows, to the nearest power of two of the series' most.
    weights = 0.5 ** np.log2(rows.max(axis=1, keepdims=True) / rows).round()
    groups = merged_groups(weights)
    return groups, typical_overlap(weights, inference.reach(units, grid), groups[:, -1:] + 1)


def _by_value(values: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    distinct, codes = dense(values)
    return zip(distinct.tolist(), split_by(codes, len(distinct)), strict=False)
