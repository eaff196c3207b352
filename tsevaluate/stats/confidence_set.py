"""Which of many models cannot be told from the best?"""

import math
from collections.abc import Hashable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from tsevaluate.errors import InputError, listing
from tsevaluate.stats import inputs
from tsevaluate.stats.block_length import FEWEST_OBSERVATIONS, automatic_length, checked_length
from tsevaluate.stats.influence import mean_difference
from tsevaluate.stats.resampling import NO_VARIANCE, Draws, block_sums, prefix_sums, slices, sum_covariance
from tsevaluate.stats.settings import SINGLE_PRECISION_TIES, FieldResult, checked_settings

MOST_MODELS = 2000
PANEL_ROWS = 48


@dataclass(frozen=True, slots=True, kw_only=True)
class ConfidenceSet(FieldResult):
    """The models that may be the best. A model is in the set at any `alpha` up to its entry in `pvalues`."""

    included: list[Hashable]
    excluded: list[Hashable]
    mean_losses: np.ndarray
    identical: list[list[Hashable]]  # groups of models that were tested as one

    def __str__(self) -> str:
        twins = "".join(f" {listing(group)} are identical." for group in self.identical[:3])
        return (
            f"With {100 * (1 - self.alpha):.6g}% confidence, the best of {len(self.names):,} models is "
            f"{'among ' * (len(self.included) > 1)}{listing(self.included)}.{twins} {self._how()}"
        )


def model_confidence_set(
    losses: Any,
    *,
    h: int = 1,
    alpha: float = 0.05,
    n_boot: int = 9999,
    seed: int = 0,
    block_length: float | None = None,
) -> ConfidenceSet:
    """The set of models that holds the best with probability 1 - alpha. Give one row a period and one column a model.

    Hansen, Lunde and Nason (2011), with the range statistic, studentized again in each replicate.

    >>> errors = np.random.default_rng(0).normal(size=(3, 300))
    >>> losses = {"a": errors[0] ** 2, "b": errors[1] ** 2, "blunt": 2 * errors[2] ** 2}
    >>> model_confidence_set(losses).included
    ['a', 'b']
    """
    (field,) = inputs.read({"losses": losses})
    values = _checked_table(field.values)
    n, models = values.shape
    h, alpha, n_boot, seed = checked_settings(n, h, alpha, n_boot, seed)
    mean_losses = values.mean(axis=0)

    # What all the models share cancels in every pair, so take it out before it costs digits.
    gaps = mean_difference(values, values[:, [mean_losses.argmin()]])
    means, centred = gaps.denoised(), gaps.influence
    centred[:, np.setdiff1d(np.arange(models), gaps.varying())] = 0
    length = automatic_length(centred, h) if block_length is None else checked_length(block_length, n)
    draws = Draws(n, length, n_boot, seed)
    covariance = sum_covariance(centred, length)

    sizes = np.add.outer(covariance.diagonal(), covariance.diagonal())
    noise = np.maximum.outer(gaps.noise, gaps.noise)
    floors = 1e-13 * sizes + n * noise**2 + np.finfo(float).tiny
    variances = np.maximum(sizes - 2 * covariance, floors)
    differences = np.subtract.outer(means, means)
    twin_of = ((variances == floors) & (np.abs(differences) <= noise)).argmax(axis=1)
    while (twin_of != twin_of[twin_of]).any():
        twin_of = twin_of[twin_of]
    distinct = np.unique(twin_of)

    pairs = np.ix_(distinct, distinct)
    order, statistics = elimination(n * differences[pairs] / np.sqrt(variances[pairs]))
    order = distinct[order]
    pairs = np.ix_(order, order)
    exceedances = range_exceedances(centred, order, variances[pairs], sizes[pairs], statistics, draws)
    pvalues = np.ones(models)
    pvalues[order[:-1]] = np.maximum.accumulate((exceedances + 1) / (n_boot + 1))
    pvalues = pvalues[twin_of]

    names = field.names or tuple(range(models))
    shared = np.flatnonzero(np.bincount(twin_of) > 1)
    return ConfidenceSet(
        included=[name for name, pvalue in zip(names, pvalues, strict=True) if pvalue >= alpha],
        excluded=[name for name, pvalue in zip(names, pvalues, strict=True) if pvalue < alpha],
        pvalues=pvalues,
        mean_losses=mean_losses,
        identical=[[names[model] for model in np.flatnonzero(twin_of == first)] for first in shared],
        names=names,
        method=f"range statistic, studentized {draws}",
        h=h,
        alpha=alpha,
        **asdict(draws),
    )


def elimination(statistics: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The models from worst to best, and the largest statistic left when each but the last is dropped.

    `statistics[i, j]` is how much worse i is than j.
    """
    left = statistics.copy()
    rival, worst = left.argmax(axis=1), left.max(axis=1)
    order, largest = [], []
    for _ in range(len(left)):
        dropped = int(worst.argmax())
        order.append(dropped)
        largest.append(worst[dropped])
        left[:, dropped], worst[dropped], rival[dropped] = -np.inf, -np.inf, -1
        stale = np.flatnonzero(rival == dropped)
        rival[stale], worst[stale] = left[stale].argmax(axis=1), left[stale].max(axis=1)
    return np.array(order), np.array(largest[:-1])


def range_exceedances(
    centred: np.ndarray,
    order: np.ndarray,
    variances: np.ndarray,
    sizes: np.ndarray,
    statistics: np.ndarray,
    draws: Draws,
) -> np.ndarray:
    """For each step of the elimination, how many replicates have as large a statistic among the models still in.

    `variances` is that of each pair's difference and `sizes` the sum of the pair's own, both in elimination order.
    """
    models = len(order)
    exceedances = np.zeros(models - 1)
    if not sizes.any() or models == 1:
        return exceedances
    unit = sizes.max()
    later = np.triu(np.ones((models, models), bool), 1)
    # Single precision is twice as fast, and enough unless two models are much closer to each other than to the best.
    dtype = np.float32 if (variances > np.maximum(1e-3 * sizes, 1e-20 * unit))[later].all() else np.float64
    fallbacks = np.where(later, variances / unit, np.inf).astype(dtype)
    limits = (NO_VARIANCE * fallbacks.astype(float) + 16 * np.finfo(dtype).eps * sizes / unit).astype(dtype)
    rows = math.ceil((models - 1) / math.ceil((models - 1) / PANEL_ROWS))
    panels = [(part, np.s_[part, part.start :]) for part in slices(models - 1, rows)]
    tiles = [(part, fallbacks[tile].copy(), limits[tile].copy()) for part, tile in panels]
    levels = (SINGLE_PRECISION_TIES * np.minimum(statistics, 1e100)) ** 2

    centred /= math.sqrt(unit)
    for sums, lengths in block_sums(prefix_sums(centred, dtype).take(order, axis=1), draws):
        totals = np.ones((1, lengths.shape[1]), dtype) @ sums
        sums -= lengths[:, :, None] * (totals / draws.n)
        spread, gap = _SquaredDistances(sums), _SquaredDistances(totals)
        largest = np.empty((len(sums), models - 1), dtype)
        for part, fallback, limit in tiles:
            variance, squared = spread.to_later(part), gap.to_later(part)
            np.copyto(variance, fallback, where=variance < limit)  # as in `studentized`; this also masks earlier models
            squared /= variance
            squared.max(axis=2, out=largest[:, part])
        exceedances += (np.maximum.accumulate(largest[:, ::-1], axis=1)[:, ::-1] >= levels).sum(axis=0)
    return exceedances


class _SquaredDistances:
    """|x_i - x_j|² between the columns of stacked matrices, as one product: (x_i, |x_i|², 1)·(-2x_j, 1, |x_j|²)."""

    def __init__(self, columns: np.ndarray) -> None:
        norms = np.einsum("rki,rki->ri", columns, columns)[:, None]
        ones = np.ones_like(norms)
        self.left = np.concatenate([columns, norms, ones], axis=1).mT
        self.right = np.concatenate([-2 * columns, ones, norms], axis=1)

    def to_later(self, part: slice) -> np.ndarray:
        return self.left[:, part] @ self.right[:, :, part.start :]


def _checked_table(values: np.ndarray) -> np.ndarray:
    table = np.atleast_2d(values)
    n, models = table.shape
    if n < FEWEST_OBSERVATIONS:
        raise InputError(
            f"losses has {n} observation{'s' * (n > 1)} of each model, and the minimum is {FEWEST_OBSERVATIONS}. "
            "Give one row per period and one column per model, not average losses."
        )
    if not 2 <= models <= MOST_MODELS:
        raise InputError(
            f"losses has {models:,} column{'s' * (models > 1)}, and the set takes 2 to {MOST_MODELS:,} models. "
            "Give one row per period and one column per model."
        )
    return table
