"""Two models' sums by origin, and steadier versions of them.

A few very bad origins of the reference, or losses that grow strongly, inflate the variance of a gain and so can hide
it. Each version removes one such cause, and `Inference` takes its bound where that is tighter.

New arrays keep the order in memory of those that they come from. With many origins of a few columns, NumPy's default
order is several times slower.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from tsevaluate.scoring.metric import Metric
from tsevaluate.stats.multiple_testing import level_of_look
from tsevaluate.stats.origins import OriginTest
from tsevaluate.stats.outliers import broken_origins, capped_gains, growth_trend, sure_share

Costly = tuple[np.ndarray, np.ndarray] | None  # the sums of `Plan.costly_extra`: the models', and the reference's

_STEP = 1e-6  # of a numerical derivative


@dataclass(frozen=True, eq=False)
class Pair:
    """Sums of shape (count and terms, origins, columns): of the models, and of the reference beside each."""

    own: np.ndarray
    other: np.ndarray
    costly: Costly
    columns: np.ndarray  # their positions in the test that they came from
    side: int = 1  # the end of the interval that a version may tighten: 1 for the lower, -1 for the upper
    capped: bool = False
    detrended: bool = False
    breakdown_spread: bool = False

    @classmethod
    def of(cls, own: np.ndarray, other: np.ndarray, costly: Costly) -> "Pair":
        def widened(sums: np.ndarray) -> np.ndarray:
            return np.broadcast_to(sums, (len(sums), *own.shape[1:]))

        return cls(own, widened(other), costly and (widened(costly[0]), widened(costly[1])), np.arange(own.shape[2]))

    @property
    def changes(self) -> str:
        """What was done to the sums, in words."""
        done = {
            "the losses' growth taken out": self.detrended,
            "outlying gains capped": self.capped,
            "only the sure part of a breakdown counted": self.breakdown_spread,
        }
        return " and ".join(words for words, applies in done.items() if applies)

    def swapped(self) -> "Pair":
        costly = self.costly and (self.costly[1], self.costly[0])
        return replace(self, own=self.other, other=self.own, costly=costly)

    def only(self, chosen: np.ndarray | np.bool) -> "Pair":
        costly = self.costly and (self.costly[0][..., chosen], self.costly[1][..., chosen])
        own, other, columns = self.own[..., chosen], self.other[..., chosen], self.columns[chosen]
        return replace(self, own=own, other=other, costly=costly, columns=columns)


def steadier_versions(
    metric: Metric, pair: Pair, weights: np.ndarray, test: OriginTest, in_time_order: bool
) -> Iterator[Pair]:
    """Versions from which to bound the gain that `test` saw. Each holds only the columns that it changes."""
    bases = [(pair, weights)]
    if in_time_order and (detrended := _detrended(pair)):
        yield from (detrended, replace(detrended, side=-1))
        bases.append((detrended, pair.own[0].mean(axis=1)))
    for (base, own_weights), side in product(bases, (1, -1)):
        facing = base if side > 0 else base.swapped()
        gains = _gains(metric, facing, own_weights)
        versions = [_capped(metric, facing, own_weights, gains)]
        if in_time_order:
            versions.append(_with_breakdown_spread(metric, facing, own_weights, gains, test))
        for version in filter(None, versions):
            yield version if side > 0 else replace(version.swapped(), side=-1)


def _gains(metric: Metric, pair: Pair, weights: np.ndarray) -> np.ndarray:
    """Each origin's gain, to first order and on the scale of the pooled score: as if all origins were like it."""
    gaps = pair.other - pair.own
    midway = (pair.own + gaps / 2).sum(axis=1, keepdims=True)
    ahead, behind = (metric.as_loss(metric.value(midway + step * gaps)) for step in (_STEP, -_STEP))
    return np.nan_to_num((ahead - behind) / (2 * _STEP) * _to_pooled_scale(weights))


def _to_pooled_scale(weights: np.ndarray) -> np.ndarray:
    return np.divide(weights.sum(), weights, out=np.zeros(len(weights)), where=weights > 0)[:, None]


def counted_origins(counted: np.ndarray) -> slice | np.ndarray:
    """An index of the origins that a mask marks. Where that is all of them, it copies nothing."""
    return slice(None) if counted.all() else counted


def _own_loss(metric: Metric, pair: Pair) -> np.ndarray:
    return np.abs(np.nan_to_num(metric.pooled(pair.own)))


def _capped(metric: Metric, pair: Pair, weights: np.ndarray, gains: np.ndarray) -> Pair | None:
    """At origins where the reference did unusually badly, move its sums part of the way to the model's."""
    counted, capped = counted_origins(weights > 0), gains.copy("K")
    capped[counted] = capped_gains(gains[counted], _own_loss(metric, pair))
    outlying = capped < gains
    if not outlying.any():
        return None
    kept = np.divide(capped, gains, out=np.ones_like(gains), where=outlying)

    def moved(own: np.ndarray, other: np.ndarray) -> np.ndarray:
        return np.where(outlying, own + kept * (other - own), other)

    costly = pair.costly and (pair.costly[0], moved(*pair.costly))
    return replace(pair, other=moved(pair.own, pair.other), costly=costly, capped=True).only(outlying.any(axis=0))


def _with_breakdown_spread(
    metric: Metric, pair: Pair, weights: np.ndarray, gains: np.ndarray, test: OriginTest
) -> Pair | None:
    """Spread the sure part of the gain from a long breakdown of the reference over all the origins.

    Left in place, the breakdown would look like strong autocorrelation, and widen the interval.
    """
    counted, loss = counted_origins(weights > 0), _own_loss(metric, pair)
    if not (gains > loss).any():
        return None
    swings = np.nan_to_num(metric.influence(pair.own)) * _to_pooled_scale(weights)
    overlap = test.overlap * test.origins / test.n  # in origins, where the test merged them
    broken = np.zeros_like(gains, bool)
    broken[counted] = broken_origins(gains[counted], loss, swings[counted].std(axis=0), overlap)
    if not (changed := broken.any(axis=0)).any():
        return None
    pair, broken, gains = pair.only(changed), broken[:, changed], gains[:, changed]
    level = level_of_look(test.alpha, test.n / test.overlap, test.standing)
    shares = np.outer(sure_share(gains[counted], broken[counted], overlap, level), weights / weights.sum()).T

    def spread(own: np.ndarray, other: np.ndarray) -> np.ndarray:
        return np.where(broken, own, other) + shares * (other - own).sum(axis=1, where=broken, keepdims=True)

    costly = pair.costly and (pair.costly[0], spread(*pair.costly))
    return replace(pair, other=spread(pair.own, pair.other), costly=costly, breakdown_spread=True)


def _detrended(pair: Pair) -> Pair | None:
    """Divide each term by its trend in the two models together, keeping their total, so that origins count alike."""
    counts, both = pair.own[0], pair.own[1:] + pair.other[1:]
    if not counts.all() or both.min() < 0:  # signed terms, such as returns, have no level to divide by
        return None
    trends = np.stack([growth_trend(term / counts) for term in both])
    growing = (trends != 1).any(axis=(0, 1))
    if not growing.any():
        return None
    totals = both.sum(axis=1, keepdims=True)
    trends *= np.divide((both / trends).sum(axis=1, keepdims=True), totals, out=np.ones(totals.shape), where=totals > 0)

    def levelled(sums: np.ndarray, by: np.ndarray) -> np.ndarray:
        return np.concatenate([sums[:1], sums[1:] / by])

    costly = pair.costly and (levelled(pair.costly[0], trends[0]), levelled(pair.costly[1], trends[0]))
    own, other = levelled(pair.own, trends), levelled(pair.other, trends)
    return replace(pair, own=own, other=other, costly=costly, detrended=True).only(growing)
