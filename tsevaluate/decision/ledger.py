"""Estimates and intervals from the sums by origin. Every figure that the gate judges comes from here."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from tsevaluate.data.codes import dense, factorize, group, in_order, split_by
from tsevaluate.data.threads import cached_property
from tsevaluate.decision.inference import PINBALL_MULTIPLES, Costly, Estimate, Inference, unit_weights
from tsevaluate.decision.plan import Plan
from tsevaluate.decision.tally import CENSORED, SIZE, Tally
from tsevaluate.scoring.metric import Metric
from tsevaluate.scoring.sums import Sums, add_up
from tsevaluate.stats.origins import group_starts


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

    def blocks(self, marks: tuple[str, ...]) -> list["Block"]:
        """The rows that have none of these marks. Segments with rows at the same units share a block, and a test."""
        if marks not in self._blocks:
            (units, unit), (_, segment) = self.units, self.segments
            blocks = self._blocks[marks] = []
            for groups, weights in self._alike(marks) if marks else self._all_alike:
                (own_units, row), (own_segments, column) = dense(unit[groups]), dense(segment[groups])
                cells = row * len(own_segments) + column
                blocks.append(Block(self.sums, groups, cells, units.gather(own_units), own_segments, weights))
        return self._blocks[marks]

    def count_tests(self) -> int:
        return len(self._all_alike)

    @cached_property
    def _all_alike(self) -> list[tuple[np.ndarray, np.ndarray | None]]:
        return self._alike(())

    def _alike(self, marks: tuple[str, ...]) -> list[tuple[np.ndarray, np.ndarray | None]]:
        """The groups of each block, and its weights."""
        keep = np.logical_and.reduce([self.sums.of("", SIZE)[0] > 0, *(~self.marks[mark] for mark in marks)])
        groups, (units, unit), (segments, segment) = np.flatnonzero(keep), self.units, self.segments
        if not len(groups) or (len(segments) == 1 and not self.apart):
            return [(groups, None)] * bool(len(groups))
        unit, segment = unit[groups], segment[groups]
        pairs, pair = dense(segment * len(units) + unit)
        owner, own_unit = np.divmod(pairs, len(units))
        starts = np.flatnonzero(np.diff(owner, prepend=-1))
        lengths, halvings = np.diff(starts, append=len(pairs)), np.zeros(len(pairs), np.int64)
        if self.apart:  # a unit weighs its rows, to the nearest power of two of the segment's most
            counts = np.bincount(pair, self.sums.of("", SIZE)[0, groups])
            halvings += np.log2(np.repeat(np.maximum.reduceat(counts, starts), lengths) / counts).round().astype(int)
        # Two sets of units have the same sum of random keys only if they are the same set.
        keys = np.random.default_rng(0).integers(1, 2**62, len(units))[own_unit] * (1 + halvings)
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
        shape = len(self.units), len(self.segments)
        sums = self.sums.of(model, metric).take(self.groups, axis=1)
        return (sums if self._one_each else add_up(sums, self.cells, math.prod(shape))).reshape(-1, *shape)

    @cached_property
    def _one_each(self) -> bool:
        """Whether the groups are the cells already."""
        return len(self.cells) == len(self.units) * len(self.segments) and in_order([self.cells])


@dataclass(frozen=True, eq=False)
class Ledger:
    plan: Plan
    inference: Inference
    books: dict[str | None, Book]
    repeats: float = 1.0  # how many rows forecast a period, on average
    beyond: dict[str, np.ndarray] = field(default_factory=dict)  # as in `Tally`
    without: tuple[str, ...] = ()  # marks left out of everything

    @classmethod
    def of(cls, plan: Plan, tally: Tally, inference: Inference) -> "Ledger":
        repeats = tally.sums[None].of("", SIZE)[0].sum() / tally.periods if tally.periods else 1.0
        return cls(plan, inference, {column: Book(sums) for column, sums in tally.sums.items()}, repeats, tally.beyond)

    def uncensored(self) -> "Ledger":
        return replace(self, without=(CENSORED,))

    def partial(self, *models: str | None) -> bool:
        return any(f"lacks {model}" in self.books[None].marks for model in models)

    def marks(self, models: Sequence[str | None], criterion: int | None, each: str | None = None) -> tuple[str, ...]:
        marks = (*self.without, f"outside {criterion}", *(f"lacks {model}" for model in models))
        return tuple(mark for mark in dict.fromkeys(marks) if mark in self.books[each].marks)

    def block(self, models: Sequence[str | None], criterion: int | None = 0) -> Block | None:
        """The rows that these models share, in a criterion's population; by default the objective's."""
        blocks = self.books[None].blocks(self.marks(models, criterion))
        return blocks[0] if blocks else None

    def score(self, model: str, metric: Metric) -> float:
        block = self.block([model])
        return math.nan if block is None else float(metric.pooled(block.of(model, metric))[0])

    def loss(self, model: str) -> float:
        """The objective, as a key that sorts the best model first and an undefined score last."""
        loss = self.plan.objective.as_loss(self.score(model, self.plan.objective))
        return math.inf if math.isnan(loss) else loss

    def estimates(
        self,
        metric: Metric,
        models: Sequence[str],
        reference: str | None = None,
        *,
        criterion: int | None = 0,
        among: int | None = None,
    ) -> dict[str, Estimate]:
        """Each model's improvement on `reference`, or with none its own score, on the rows that the two share.

        The intervals hold together for `among` comparisons: by default, for all the candidates.
        """
        together: dict[tuple[str, ...], list[str]] = {}
        for model in models:
            together.setdefault(self.marks([model, reference], criterion), []).append(model)
        found: dict[str, Estimate] = {}
        for marks, members in together.items():
            for block in self.books[None].blocks(marks):
                own = np.concatenate([block.of(model, metric) for model in members], axis=2)
                extra, costly = self.plan.costly_extra, None
                if extra and reference and _holds(metric, extra):
                    costly = np.concatenate([block.of(m, extra) for m in members], axis=2), block.of(reference, extra)
                results = self.test(block, metric, own, reference, among or self.plan.field, costly)
                found |= {model: results.column(position) for position, model in enumerate(members)}
        return {model: found.get(model, Estimate.unknown()) for model in models}

    def by_segment(
        self, metric: Metric, model: str, reference: str | None, *, each: str, criterion: int | None, among: int
    ) -> tuple[pl.Series, Estimate]:
        """The same for one model in each segment that has rows. The figures are arrays."""
        blocks = self.books[each].blocks(self.marks([model, reference], criterion, each))
        results = [self.test(block, metric, block.of(model, metric), reference, among) for block in blocks]
        positions = np.concatenate([np.empty(0, np.int64), *(block.segments for block in blocks)])
        return self.books[each].segments[0].gather(positions), Estimate.joined(results)

    def loss_series(self, block: Block) -> tuple[dict[str, np.ndarray], int]:
        """For each model, a series whose mean is its pooled loss, with uneven origins merged; and their overlap."""
        metric, models = self.plan.objective, self.plan.models
        sums = np.concatenate([block.of(model, metric) for model in models], axis=2)
        weights, counted = unit_weights(metric, sums, block.of("", SIZE))
        starts = group_starts(weights[counted])
        influence = np.add.reduceat(metric.influence(sums, as_loss=True)[counted], starts)
        series = metric.as_loss(metric.pooled(sums)) + len(starts) * influence
        test = self.test(block, metric, sums, None, 1).test
        return dict(zip(models, series.T, strict=True)), test.overlap if test else 1

    def test(
        self, block: Block, metric: Metric, own: np.ndarray, reference: str | None, among: int, costly: Costly = None
    ) -> Estimate:
        other = None if reference is None else block.of(reference, metric)
        return self.inference.estimate(
            metric, own, other, block.of("", SIZE), block.units, among, block.weights, costly
        )


def _holds(metric: Metric, extra: Metric) -> bool:
    """Whether `extra` is a part of this metric's loss. A risk-averse form has the same loss under a longer name."""
    plain = metric.name.removesuffix("_with_spread").removesuffix("_tail")
    return (
        plain in ("cost", *PINBALL_MULTIPLES) and metric.reads == extra.reads and len(metric.terms) <= len(extra.terms)
    )
