"""Estimates and intervals from the sums by origin. Every figure that the gate judges comes from here."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from tsevaluate.decision.estimates.exclusions import Censored, Exclusion, Lacks, Outside
from tsevaluate.decision.estimates.grouped_sums import GroupedSums, SumsSubset
from tsevaluate.decision.estimates.inference import ROUNDING, Estimate, Inference, unit_weights
from tsevaluate.decision.estimates.origin_sums import OriginSums
from tsevaluate.decision.planning.plan import Plan
from tsevaluate.decision.planning.sizes import SIZE
from tsevaluate.parallel.threads import cached_property, in_threads
from tsevaluate.scoring.metric import Metric
from tsevaluate.stats.origins import group_starts


@dataclass(frozen=True, eq=False)
class Estimator:
    plan: Plan
    inference: Inference
    grouped_by: dict[str | None, GroupedSums]
    repeats: float = 1.0  # how many rows forecast a period, on average
    without: tuple[Exclusion, ...] = ()  # left out of every test

    @classmethod
    def of(cls, plan: Plan, counted: OriginSums, inference: Inference) -> "Estimator":
        repeats = counted.sums[None].of("", SIZE)[0].sum() / counted.periods if counted.periods else 1.0
        return cls(
            plan,
            inference,
            {column: GroupedSums(sums, counted.exclusions) for column, sums in counted.sums.items()},
            repeats,
        )

    def uncensored(self) -> "Estimator":
        return replace(self, without=(Censored(),))

    @property
    def censored_rows(self) -> int:
        grouped = self.grouped_by[None]
        mask = grouped.exclusion_masks.get(Censored())
        return 0 if mask is None else int(grouped.sums.of("", SIZE)[0][mask].sum())

    def partial(self, *models: str | None) -> bool:
        """Whether any of these models lacks some of the rows in use."""
        return any(Lacks(model) in self.grouped_by[None].exclusion_masks for model in models if model is not None)

    def _exclusions(
        self, models: Sequence[str | None], criterion: int | None, each: str | None = None
    ) -> frozenset[Exclusion]:
        """What a test of these models leaves out, under a criterion if one is given."""
        outside = [] if criterion is None else [Outside(criterion)]
        lacking = [Lacks(model) for model in models if model is not None]
        return self.grouped_by[each].distinct([*self.without, *outside, *lacking])

    def subset(self, models: Sequence[str | None], criterion: int | None = 0) -> SumsSubset | None:
        """The rows that these models share, in a criterion's population; by default the objective's."""
        subsets = self.grouped_by[None].subsets(self._exclusions(models, criterion))
        return subsets[0] if subsets else None

    def score(self, model: str, metric: Metric) -> float:
        if metric.name not in self._scores:  # all models at once, which takes little longer than one
            scores = self._scores[metric.name] = dict.fromkeys(self.plan.models, math.nan)
            together: dict[SumsSubset | None, list[str]] = {}
            for name in scores:
                together.setdefault(self.subset([name]), []).append(name)
            for subset, names in together.items():
                scores |= (
                    zip(names, metric.pooled(subset.beside(names, metric)).tolist(), strict=True) if subset else {}
                )
        return self._scores[metric.name][model]

    @cached_property
    def _scores(self) -> dict[str, dict[str, float]]:
        return {}

    def improvement(self, model: str, reference: str) -> float:
        """The estimate alone, for the objective."""
        subset, metric = self.subset([model, reference]), self.plan.objective
        if subset is None:
            return math.nan
        own, other = metric.as_loss(metric.pooled(subset.beside([model, reference], metric)))
        return float(other - own) if abs(other - own) > ROUNDING * (abs(own) + abs(other)) else 0.0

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
        return self.against_each(metric, models, [reference], criterion=criterion, among=among)[0]

    def against_each(
        self,
        metric: Metric,
        models: Sequence[str],
        references: Sequence[str | None],
        *,
        criterion: int | None = 0,
        among: int | None = None,
    ) -> list[dict[str, Estimate]]:
        """`estimates` for each reference. Pairs on the same rows are the columns of one test."""
        together: dict[tuple[object, frozenset[Exclusion]], list[tuple[str, str | None]]] = {}
        for reference in references:
            # A bootstrap names one block length for all its columns, so they must share a reference.
            kind = reference if self.inference.bootstrap or metric.path else reference is None
            for model in models:
                together.setdefault((kind, self._exclusions([model, reference], criterion)), []).append(
                    (model, reference)
                )
        grouped = self.grouped_by[None]
        tests = [(subset, pairs) for (_, without), pairs in together.items() for subset in grouped.subsets(without)]

        def run(test: tuple[SumsSubset, list[tuple[str, str | None]]]) -> dict[tuple[str, str | None], Estimate]:
            subset, pairs = test
            own, others = [model for model, _ in pairs], [other for _, other in pairs if other is not None]
            results = self.test(subset, metric, own, others, among or self.plan.n_comparisons)
            return dict(zip(pairs, results.columns(), strict=True))

        found = {pair: own for part in in_threads(run, tests, grouped.sums.keys.height) for pair, own in part.items()}
        unknown = Estimate.unknown()
        return [{model: found.get((model, reference), unknown) for model in models} for reference in references]

    def by_segment(
        self, metric: Metric, model: str, reference: str | None, *, each: str, criterion: int | None, among: int
    ) -> tuple[pl.Series, Estimate]:
        """The same for one model in each segment that has rows. The figures are arrays."""
        subsets = self.grouped_by[each].subsets(self._exclusions([model, reference], criterion, each))
        results = [self.test(subset, metric, [model], [reference] if reference else [], among) for subset in subsets]
        positions = np.concatenate([np.empty(0, np.int64), *(subset.segments for subset in subsets)])
        return self.grouped_by[each].segments[0].gather(positions), Estimate.joined(results)

    def loss_series(self, subset: SumsSubset) -> tuple[dict[str, np.ndarray], int]:
        """For each model, a series whose mean is its pooled loss, with uneven origins merged; and their overlap."""
        metric, models = self.plan.objective, self.plan.models
        sums = subset.beside(models, metric)
        weights, counted = unit_weights(metric, sums, subset.of("", SIZE))
        starts = group_starts(weights[counted])
        influence = np.add.reduceat(metric.influence(sums, as_loss=True)[counted], starts)
        series = metric.as_loss(metric.pooled(sums)) + len(starts) * influence
        test = self.test(subset, metric, models, [], 1).test
        return dict(zip(models, series.T, strict=True)), test.overlap if test else 1

    def test(
        self, subset: SumsSubset, metric: Metric, models: Sequence[str], references: Sequence[str], among: int
    ) -> Estimate:
        """Each model against the reference in the same position, or with no references on its own."""
        references = references[:1] if len(set(references)) == 1 else references
        own, other = subset.beside(models, metric), subset.beside(references, metric) if references else None
        extra, costly = self.plan.costly_extra(metric), None
        if extra and references:
            costly = subset.beside(models, extra), subset.beside(references, extra)
        elif extra and not metric.path:  # a score is how much worse a model is than one that is never wrong
            costly = np.zeros_like(tail := subset.beside(models, extra)), tail
        size = subset.of("", SIZE)
        return self.inference.estimate(metric, own, other, size, subset.units, among, costly)
