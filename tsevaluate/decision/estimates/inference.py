"""From sums by unit to an estimate with its interval, by the test that suits the metric and the task."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from tsevaluate.decision.estimates.bootstrapping import bootstrap_bounds, draw_settings
from tsevaluate.decision.estimates.pairs import Costly, Pair, counted_origins, steadier_versions
from tsevaluate.decision.planning.plan import Plan
from tsevaluate.scoring.metric import Metric
from tsevaluate.stats.influence import Linearised
from tsevaluate.stats.intervals import bootstrap_paths
from tsevaluate.stats.multiple_testing import level_of_look
from tsevaluate.stats.origins import OriginTest, centred_shares, group_test, origin_test, window_reach
from tsevaluate.stats.reference import Student, wilson

ROUNDING = 1e-6  # of a score: errors are small differences of large numbers, often stored in single precision
_FEWEST_FOR_BOOTSTRAP = 24  # origins
_FEWEST_HOLDING_PERIODS = 3  # that those origins must span
_FEWEST_FOR_OUTLIERS = 3  # origins
_PATH_REPLICATES = 1999
_FEWEST_TAIL_DOF = 3
_TAIL_WINDOWS = 5  # that lie in the tail when there are just `Metric.shortest_path` origins
_FIGURES = ("estimate", "low", "high", "pvalue", "value", "reference", "rows", "standard_error")


@dataclass(frozen=True)
class Estimate:
    """A model's improvement on a reference (positive favours the model), or its own score. NaN where unknown."""

    estimate: Any
    low: Any
    high: Any
    pvalue: Any
    value: Any  # the model's score
    reference: Any  # the reference's, on the same rows
    rows: Any
    standard_error: Any = math.nan  # of `test`
    method: str = ""
    test: OriginTest | None = None  # by the cosine variance, whatever gave the interval: planning needs it
    methods: Sequence[str] = ()  # by column, where they may differ from `method`
    resampled: bool = False  # a bootstrap gave the interval

    @classmethod
    def unknown(cls) -> "Estimate":
        return cls(math.nan, math.nan, math.nan, math.nan, math.nan, math.nan, 0)

    @classmethod
    def joined(cls, parts: Sequence["Estimate"], order: np.ndarray | slice = slice(None)) -> "Estimate":
        figures: dict[str, Any] = {
            name: np.concatenate([[], *(getattr(part, name) for part in parts)])[order] for name in _FIGURES
        }
        return cls(**figures)

    def reversed(self) -> "Estimate":
        """The reference's improvement on the model."""
        ends = 0.0 - self.estimate, 0.0 - self.high, 0.0 - self.low
        scores = self.reference, self.value
        how: dict[str, Any] = {"method": self.method, "methods": self.methods, "resampled": self.resampled}
        return Estimate(*ends, self.pvalue, *scores, self.rows, **how)

    def column(self, position: int) -> "Estimate":
        return self.columns([position])[0]

    def columns(self, positions: Any = slice(None)) -> list["Estimate"]:
        """From figures that are arrays, an estimate for each position."""
        figures = np.array([getattr(self, name)[positions] for name in _FIGURES], float)
        methods = np.array(self.methods, object)[positions] if self.methods else [self.method] * figures.shape[1]
        named: list[dict[str, Any]] = [
            {"method": method, "test": self.test, "resampled": self.resampled} for method in methods
        ]
        return [Estimate(*own, **rest) for own, rest in zip(figures.T.tolist(), named, strict=True)]


@dataclass(frozen=True, eq=False)
class _Units:
    """The origins of one test, or its independent units."""

    weights: np.ndarray
    rows: np.ndarray | None  # where `weights` are rows times scale
    counted: np.ndarray
    reach: np.ndarray  # of those that are counted


@dataclass(frozen=True, eq=False)
class _Scored:
    """What a test starts from."""

    linearised: Linearised  # the estimate, with its influence
    value: np.ndarray  # the models' scores
    reference: np.ndarray
    influences: tuple[np.ndarray, np.ndarray] | None = None  # of those two, where the test allows for drift

    def better(self, metric: Metric) -> tuple[np.ndarray, np.ndarray] | None:
        """The loss of whichever of each pair is ahead, and its influence."""
        if self.influences is None:
            return None
        ahead = self.linearised.estimate > 0
        # A score such as accuracy or QLIKE has no true zero, so its size says nothing of how much it may drift.
        has_zero = metric.relative and not metric.higher_is_better
        loss = np.nan_to_num(np.where(ahead, self.value, self.reference)) if has_zero else np.zeros(len(ahead))
        return loss, _finite(np.where(ahead, *self.influences))


@dataclass(frozen=True, eq=False)
class Inference:
    """Chooses and runs the test. `bootstrap` and `hold` are those of the `EvaluationTask`."""

    plan: Plan
    bootstrap: bool = False
    hold: int = 1
    bar_share: float = 0.0  # where the bar is this share of the reference's score, and so shares its error
    tries_steadier_versions: bool = True

    def estimate(
        self,
        metric: Metric,
        own: np.ndarray,
        other: np.ndarray | None,
        size: np.ndarray,
        units: pl.Series,
        among: int,
        costly: Costly = None,
    ) -> Estimate:
        """Sums come as (count and terms, units, columns). `other` and `size` may have one column for all."""
        # Weighing an independent unit by its size raised false accepts to 3.7%.
        sized = self._units(metric, own, None if self.plan.unit else size, units)
        scored = self._scored(metric, own, other)
        test = self._test(metric, scored, sized, costly, among)
        used = size[0].sum(axis=0) + np.zeros(len(scored.value))
        pvalue = np.minimum(1, np.asarray(test.pvalue) * among)
        figures = test.estimate, test.low, test.high, pvalue, scored.value, scored.reference, used
        result = Estimate(*figures, test.standard_error, test.method, test)
        if metric.path:
            by_path = self._by_path(result, metric, own, other, among)
            return _wider(by_path, result) if costly else by_path  # no replicate holds a cost that the sample missed
        fewest_units = max(_FEWEST_FOR_BOOTSTRAP, _FEWEST_HOLDING_PERIODS * test.overlap)
        if self.bootstrap and not test.standing and len(units) >= fewest_units:
            # A signal for h periods also persists for about h. Blocks sized for h alone promoted the best of 100
            # equal signals 5% of the time at h = 21.
            span = 2 * test.overlap - 1
            bounds = bootstrap_bounds(metric, scored.linearised, own, other, self.plan.policy, span, among)
            return replace(
                result, low=bounds.low, high=bounds.high, pvalue=bounds.pvalue, methods=bounds.methods, resampled=True
            )
        if other is None:
            return _at_least_wilson(result, own, test.alpha) if metric.unit == "share" else result
        if test.n < _FEWEST_FOR_OUTLIERS or metric.best is not None or metric.ranked:
            return result
        if not self.tries_steadier_versions:
            return result
        for version in steadier_versions(metric, Pair.of(own, other, costly), sized.weights, test, not self.plan.unit):
            weighed = self._units(metric, version.own, None, units) if version.detrended else sized
            result = self._tightened(result, metric, version, weighed, among)
        return result

    def of_even_groups(self, own: np.ndarray, other: np.ndarray, rows: np.ndarray, overlaps: np.ndarray) -> Estimate:
        """The objective's plain test, for sums by groups of origins that weigh alike. Each column has its overlap."""
        policy, scored = self.plan.policy, self._scored(self.plan.objective, own, other)
        linearised, figures = scored.linearised, np.empty((5, len(overlaps)))
        values = centred_shares(linearised.influence / own.shape[1])
        if better := scored.better(self.plan.objective):
            better = better[0], centred_shares(better[1])
        for overlap in np.unique(overlaps).tolist():
            at = np.flatnonzero(overlaps == overlap)
            test = group_test(
                linearised.estimate[at],
                values.take(at, axis=1),
                overlap=overlap,
                alpha=policy.alpha,
                origins=len(values),
                noise=linearised.noise[at],
                standing=policy.review is not None,
                independent=self.plan.unit is not None,
                better=better and (better[0][at], better[1].take(at, axis=1)),
            )
            figures[:, at] = test.estimate, test.low, test.high, test.pvalue, test.standard_error
        estimate, low, high, pvalue, standard_error = figures
        return Estimate(
            estimate, low, high, np.minimum(1, pvalue), scored.value, scored.reference, rows, standard_error
        )

    def _units(self, metric: Metric, own: np.ndarray, size: np.ndarray | None, units: pl.Series) -> _Units:
        weights, counted = unit_weights(metric, own, size)
        rows = own[0].mean(axis=1) if own[0].any() else None
        return _Units(weights, rows, counted, self.reach(units, np.flatnonzero(counted)))

    def _scored(self, metric: Metric, own: np.ndarray, other: np.ndarray | None) -> _Scored:
        value, influences = metric.pooled(own), None
        if other is None:
            estimate, reference, influence = value, np.full(len(value), np.nan), metric.influence(own)
        else:
            reference = metric.pooled(other) + np.zeros(len(value))
            estimate = metric.as_loss(reference) - metric.as_loss(value)
            ours, theirs = metric.influence(own, as_loss=True), metric.influence(other, as_loss=True)
            kept = 1 - self.bar_share * np.sign(metric.as_loss(reference))
            influence = np.multiply(kept, theirs, out=np.empty_like(ours))
            influence -= ours
            if not (self.bootstrap or metric.path) and metric.best is None:
                influences = ours, theirs
        noise = ROUNDING * (np.abs(value) + np.fmax(np.abs(reference), 0))
        return _Scored(Linearised(estimate, _finite(influence) * len(influence), noise), value, reference, influences)

    def _test(self, metric: Metric, scored: _Scored, units: _Units, costly: Costly, among: int) -> OriginTest:
        policy, linearised, better = self.plan.policy, scored.linearised, scored.better(metric)
        counted = counted_origins(units.counted)
        return origin_test(
            linearised.estimate,
            linearised.influence[counted] / len(linearised.influence),
            weights=units.weights[counted],
            reach=units.reach,
            alpha=policy.alpha / among,
            noise=linearised.noise,
            standing=policy.review is not None,
            rows=None if units.rows is None else units.rows[counted],
            costly=costly and (_score_by_unit(metric, costly[0])[counted], _score_by_unit(metric, costly[1])[counted]),
            independent=self.plan.unit is not None,
            better=better and (better[0], better[1][counted]),
        )

    def _margin(self, metric: Metric) -> float:
        """The share of the reference's score that a model must gain."""
        if metric.logarithmic:
            return 0.0
        return self.bar_share or (self.plan.policy.objective.margin if metric is self.plan.objective else 0.0)

    def _tightened(self, found: Estimate, metric: Metric, version: Pair, units: _Units, among: int) -> Estimate:
        """Use a steadier version's bound where it is tighter, but never one beyond the observed gain."""
        at, side = version.columns, version.side  # times `side`, an upper bound reads as a lower one
        seen = side * found.estimate[at]
        scored = self._scored(metric, version.own, version.other)
        linearised = replace(scored.linearised, estimate=side * np.minimum(side * scored.linearised.estimate, seen))
        test = self._test(metric, replace(scored, linearised=linearised), units, version.costly, among)
        end = "low" if side > 0 else "high"
        bound, bounds = side * getattr(test, end), side * getattr(found, end)
        if side > 0 and (margin := self._margin(metric)) > 0:
            # The bar is a share of the reference's score, which its outliers raise. Raise the bound by as much.
            bar, raised_bar = margin * np.abs(scored.reference), margin * np.abs(found.reference[at])
            bound = np.where(bound > bar, np.minimum(bound + np.maximum(0, raised_bar - bar), seen), bound)
        tighter = bound > bounds[at]
        bounds[at[tighter]] = bound[tighter]
        pvalue, methods = found.pvalue.copy(), list(found.methods or [found.method] * len(bounds))
        pvalue[at] = np.fmin(pvalue[at], np.where(side * test.estimate > 0, test.pvalue * among, np.nan))
        for column in at[tighter & (bound > 0)]:
            methods[column] = f"{test.method}; the bound nearer to zero is with {version.changes}"
        return replace(found, **{end: side * bounds + 0.0}, pvalue=pvalue, methods=methods)

    def reach(self, units: pl.Series, positions: np.ndarray) -> np.ndarray:
        """For each origin at these positions, how many from it on are made before its last target is known."""
        if positions.shape[-1] < 2 or self.plan.unit:
            return np.ones(positions.shape)
        origins, coverage = units.to_numpy()[positions], self.plan.coverage
        last_targets = coverage.last_target[np.searchsorted(coverage.origins, origins)]
        return window_reach(origins, np.maximum(last_targets, origins + self.hold))

    def _by_path(
        self, result: Estimate, metric: Metric, own: np.ndarray, other: np.ndarray | None, among: int
    ) -> Estimate:
        """Replace the interval with a bootstrap one, for a metric that depends on the order of origins (a drawdown)."""
        test, n = result.test, own.shape[1]
        assert test is not None
        low, high, pvalue = np.full((3, own.shape[2]), np.nan)
        method = "too few origins for a path statistic"
        resampled = test.n >= max(_FEWEST_FOR_BOOTSTRAP, _FEWEST_HOLDING_PERIODS * test.overlap, metric.shortest_path)
        if resampled:
            alpha = level_of_look(test.alpha, n / test.overlap, test.standing)
            # A percentile interval takes its spread as known. Widen it by as much as Student's t is wider than normal.
            normal, student = Student(), Student(test.dof)
            level = float(normal.tail(student.critical(alpha)))
            policy = self.plan.policy
            draws = draw_settings(level, test.overlap, min(_PATH_REPLICATES, policy.n_boot), policy.seed)
            paths = [np.broadcast_to(metric.value(sums), own.shape[1:]) for sums in (own, other) if sums is not None]

            stretch = _stretch_for_tail(metric, test, alpha)

            def statistic(*samples: np.ndarray) -> np.ndarray:
                values = [metric.path(sample) for sample in samples if metric.path]
                return values[0] if other is None else metric.as_loss(values[1]) - metric.as_loss(values[0])

            for column in range(own.shape[2]):
                samples = [np.nan_to_num(path[:, column]) for path in paths]
                drawn = bootstrap_paths(samples, statistic, stretch=stretch, **draws)
                low[column], high[column], method = drawn.low, drawn.high, drawn.method
                pvalue[column] = min(1, student.tail(normal.critical(drawn.pvalue)) * self.plan.policy.alpha / alpha)
        return replace(result, low=low, high=high, pvalue=pvalue, method=method, test=None, resampled=resampled)


def _finite(influence: np.ndarray) -> np.ndarray:
    return influence if np.isfinite(influence.sum()) else np.where(np.isfinite(influence), influence, 0)


def _wider(first: Estimate, second: Estimate) -> Estimate:
    low, high = np.minimum(first.low, second.low), np.maximum(first.high, second.high)
    return replace(first, low=low, high=high, pvalue=np.maximum(first.pvalue, second.pvalue))


def _stretch_for_tail(metric: Metric, test: OriginTest, alpha: float) -> float:
    """The factor that widens a tail statistic's interval, because only the windows in the tail show its spread."""
    windows = _TAIL_WINDOWS * test.n / (test.overlap * metric.shortest_path) if metric.shortest_path else math.inf
    return max(1.0, Student(max(_FEWEST_TAIL_DOF, windows - 1)).critical(alpha) / Student(test.dof).critical(alpha))


def unit_weights(metric: Metric, sums: np.ndarray, size: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """How much each unit weighs in a pooled score, and which units count at all."""
    rows = sums[0].mean(axis=1)
    counted = rows > 0 if rows.any() else np.ones(len(rows), bool)
    if size is not None and metric.unit in ("data", "money") and size[1].any() and rows.any():
        return rows / size[0].sum(axis=1) * size[1].sum(axis=1), counted
    return rows, counted


def _score_by_unit(metric: Metric, sums: np.ndarray) -> np.ndarray:
    """The metric's score of these losses, shared out among the units. A risk-averse score is above their mean."""
    total = sums[1].sum(axis=0)
    return sums[1] / np.where(total > 0, total, 1) * np.nan_to_num(metric.pooled(sums[: 1 + len(metric.terms)]))


def _at_least_wilson(result: Estimate, sums: np.ndarray, alpha: float) -> Estimate:
    """Widen a share's interval to at least Wilson's: no stockout in twenty rows does not show a rate under 3%."""
    trials = np.minimum(result.rows, sums[-1 if len(sums) > 2 else 0].sum(axis=0))
    low, high = wilson(result.estimate, trials, alpha)
    low, high = np.minimum(result.low, low), np.maximum(result.high, high)
    return replace(result, low=np.maximum(low, 0), high=np.minimum(high, 1))
