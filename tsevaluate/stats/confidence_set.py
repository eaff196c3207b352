"""Which of many models cannot be told from the best?"""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsevaluate.errors import InputError, listing
from tsevaluate.stats import inputs
from tsevaluate.stats.block_length import FEWEST_OBSERVATIONS, shared_block_draws
from tsevaluate.stats.influence import mean_difference
from tsevaluate.stats.intervals import checked_settings
from tsevaluate.stats.reference import sign_pvalue
from tsevaluate.stats.resampling import (
    NO_VARIANCE,
    SINGLE_PRECISION_TIES,
    Draws,
    block_sums,
    prefix_sums,
    slices,
    sum_covariance,
)
from tsevaluate.stats.results import ManyModelsResult

MOST_MODELS = 2000  # time and memory grow with the number of pairs
# Pairs are worked through a few models and replicates at a time, so that the arrays stay in the processor's cache.
MODELS_A_STEP = 16
REPLICATES_A_STEP = 64
_MOST_BYTES_A_STEP = 2**20
# Rounding errors in the variance of a pair's difference. The first two are shares of the sum of the pair's variances.
_VARIANCE_ROUNDING = 1e-13  # a variance below this is rounding: the two models differ by a constant
_LEAST_FOR_SINGLE_PRECISION = 1e-3  # with less, too few of single precision's seven digits are left
_SMALLEST_IN_SINGLE_PRECISION = 1e-20  # of the largest pair's; anything smaller could underflow
_ROUNDING_STEPS = 16  # the error of a replicate's variance, in multiples of the machine's precision
_LARGEST_STATISTIC = 1e100  # so that its square is finite


@dataclass(frozen=True, slots=True, kw_only=True)
class ConfidenceSet(ManyModelsResult):
    """The models that may be the best. A model is in the set at any `alpha` up to its entry in `pvalues`."""

    included: list[Hashable]
    excluded: list[Hashable]
    mean_losses: np.ndarray
    identical: list[list[Hashable]]  # groups of models that were tested as one

    def __str__(self) -> str:
        twins = "".join(f" {listing(group)} are identical." for group in self.identical[:3])
        return (
            f"With {100 * (1 - self.alpha):.6g}% confidence, the best of {len(self.names):,} models is "
            f"{'among ' if len(self.included) > 1 else ''}{listing(self.included)}.{twins} {self._how()}"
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
    (table,) = inputs.read({"losses": losses})
    values = _checked_table(table.values)
    n, models = values.shape
    h, alpha, n_boot, seed = checked_settings(n, h, alpha, n_boot, seed)
    mean_losses = values.mean(axis=0)

    # What all the models share cancels in every pair, so take it out before it costs digits.
    gaps = mean_difference(values, values[:, [mean_losses.argmin()]])
    means, centred = gaps.denoised(), gaps.influence
    centred[:, np.setdiff1d(np.arange(models), gaps.varying())] = 0
    draws = shared_block_draws(centred, h, block_length, n_boot, seed)
    covariance = sum_covariance(centred, draws)

    # These have a row and a column for each model, and so an entry for each pair.
    summed_variances = np.add.outer(covariance.diagonal(), covariance.diagonal())
    noise = np.maximum.outer(gaps.noise, gaps.noise)
    floors = _VARIANCE_ROUNDING * summed_variances + n * noise**2 + np.finfo(float).tiny
    variances = np.maximum(summed_variances - 2 * covariance, floors)
    differences = np.subtract.outer(means, means)
    constant = variances == floors

    twin_of = _first_twins(constant & (np.abs(differences) <= noise))
    distinct = np.unique(twin_of)
    pairs = np.ix_(distinct, distinct)
    order, statistics = elimination(n * differences[pairs] / np.sqrt(variances[pairs]))
    order = distinct[order]
    pairs = np.ix_(order, order)
    exceedances = range_exceedances(centred, order, variances[pairs], summed_variances[pairs], statistics, draws)

    # A bootstrap cannot doubt a gap that never varies, so such a model's p-value is at least the sign test's.
    behind_by_a_constant = np.triu(constant[pairs], 1).any(axis=1)[:-1]
    least = np.where(behind_by_a_constant, sign_pvalue(n, len(order) * (len(order) - 1)), 0)
    # A model leaves the set only after all the worse ones have, so its p-value is the largest so far.
    pvalues = np.ones(models)
    pvalues[order[:-1]] = np.maximum.accumulate(np.maximum((exceedances + 1) / (n_boot + 1), least))
    pvalues = pvalues[twin_of]

    names = table.names or tuple(range(models))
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
        **draws.reported(),
    )


def _first_twins(identical: np.ndarray) -> np.ndarray:
    """For each model, the first one that is identical to it, directly or through others. It stands for them all."""
    twin_of = identical.argmax(axis=1)
    while (twin_of != twin_of[twin_of]).any():
        twin_of = twin_of[twin_of]
    return twin_of


def _checked_table(values: np.ndarray) -> np.ndarray:
    table = np.atleast_2d(values)
    n, models = table.shape
    if n < FEWEST_OBSERVATIONS:
        raise InputError(
            f"losses has {n} observation{'s' if n > 1 else ''} of each model, "
            f"and the minimum is {FEWEST_OBSERVATIONS}. "
            "Give one row per period and one column per model, not average losses."
        )
    if not 2 <= models <= MOST_MODELS:
        raise InputError(
            f"losses has {models:,} column{'s' if models > 1 else ''}, and the set takes 2 to {MOST_MODELS:,} models. "
            "Give one row per period and one column per model."
        )
    return table


def elimination(statistics: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The models from worst to best, and the largest statistic left when each but the last is dropped.

    `statistics[i, j]` is how much worse i is than j. Dropping a model can only lower the others' worst statistics,
    so each is brought up to date only when it comes to the top.
    """
    left = statistics.copy()
    rival, worst = left.argmax(axis=1), left.max(axis=1)
    order: list[int] = []
    largest = []
    gone = np.zeros(len(left), bool)
    while len(order) < len(left):
        model = int(worst.argmax())
        if gone[rival[model]]:
            rival[model] = left[model].argmax()
            worst[model] = left[model, rival[model]]
            continue
        order.append(model)
        largest.append(worst[model])
        left[:, model], worst[model], gone[model] = -np.inf, -np.inf, True
    return np.array(order), np.array(largest[:-1])


def range_exceedances(
    centred: np.ndarray,
    order: np.ndarray,
    variances: np.ndarray,
    summed_variances: np.ndarray,
    statistics: np.ndarray,
    draws: Draws,
) -> np.ndarray:
    """For each step of the elimination, how many replicates have as large a statistic among the models still in.

    `variances` is that of each pair's difference, and `summed_variances` the sum of its two models' own. Both are in
    the order of elimination. `centred` is overwritten, and all replicates must have the same block lengths.
    """
    models = len(order)
    exceedances = np.zeros(models - 1)
    if not summed_variances.any() or models == 1:
        return exceedances
    unit = summed_variances.max()
    centred /= math.sqrt(unit)
    later = np.triu(np.ones((models, models), bool), 1)
    # Single precision is twice as fast, and enough unless two models are much closer to each other than to the best.
    least = np.maximum(_LEAST_FOR_SINGLE_PRECISION * summed_variances, _SMALLEST_IN_SINGLE_PRECISION * unit)
    prefix = prefix_sums(centred, np.float32 if (variances > least)[later].all() else np.float64, order)

    fallbacks = variances / unit
    limits = NO_VARIANCE * variances / unit + _ROUNDING_STEPS * np.finfo(prefix.dtype).eps * summed_variances / unit
    groups = [_PairGroup.of(part, limits, fallbacks, prefix.dtype) for part in slices(models - 1, MODELS_A_STEP)]
    observed = (SINGLE_PRECISION_TIES * np.minimum(statistics, _LARGEST_STATISTIC)) ** 2
    room = min(_MOST_BYTES_A_STEP, REPLICATES_A_STEP * prefix[0].nbytes * draws.n / draws.block_length)
    factors = None  # all steps share it, as getting fresh memory for each can double the time
    for sums, lengths in block_sums(prefix, draws, room):
        if factors is None:  # no later step is larger
            factors = np.empty((2, len(sums), lengths.shape[1] + 4, models), sums.dtype)
        largest = _largest_squares(sums, lengths, groups, draws.n, factors)
        among_those_left = np.maximum.accumulate(largest[:, ::-1], axis=1)[:, ::-1]
        exceedances += (among_those_left >= observed).sum(axis=0)
    return exceedances


@dataclass(frozen=True, slots=True)
class _PairGroup:
    """The pairs that a run of models makes with all later ones. Arrays are [later models, 1, models of the run]."""

    part: slice
    limits: np.ndarray  # a replicate's variance below this is only rounding
    fallbacks: np.ndarray  # the sample's variance, which is used in place of such a one
    mirror: np.ndarray  # a pair counts once, under the model that is dropped first: infinite for its mirror image
    highest_limit: float

    @classmethod
    def of(cls, part: slice, limits: np.ndarray, variances: np.ndarray, dtype: np.dtype) -> "_PairGroup":
        mirror = np.triu(np.full((part.stop - part.start,) * 2, np.inf, dtype))[:, None]
        pairs = np.s_[part.start :, None, part]
        own = limits[pairs].astype(dtype)
        return cls(part, own, variances[pairs].astype(dtype), mirror, own.max())

    def products(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """As [later models, replicates, models of the run], since a maximum is quickest along the first axis."""
        found = np.empty((len(self.limits), len(left), len(self.mirror)), left.dtype)
        np.matmul(left[:, self.part.start :], right[:, :, self.part], out=found.swapaxes(0, 1))
        return found


def _largest_squares(
    sums: np.ndarray, lengths: np.ndarray, groups: list[_PairGroup], n: int, factors: np.ndarray
) -> np.ndarray:
    """Each model's largest squared t statistic against a later one, [replicates, models - 1].

    With block sums S, lengths l and mean m, the variance of a pair's difference Δ is |ΔS - l·Δm|² = |ΔS|² - 2·Δm·Δw,
    where w = l·S - |l|²m/2. Multiplied out, both that and the squared difference are matrix products over all pairs.
    `factors` is room for the two matrices of the variance.
    """
    replicates, blocks, models = sums.shape
    one = np.ones((replicates, 1, models), sums.dtype)
    weighted = np.array([np.ones_like(lengths[0]), lengths[0]]) @ sums  # even blocks: every row has the same lengths
    total, moment = weighted[:, :1], weighted[:, 1:]
    mean = total / n
    w = moment - lengths[0] @ lengths[0] / 2 * mean
    own = np.einsum("rki,rki->ri", sums, sums)[:, None] - 2 * mean * w
    left, right = factors[:, :replicates]
    np.multiply(sums, -2, out=left[:, :blocks])
    np.concatenate([2 * mean, 2 * w, own, one], axis=1, out=left[:, blocks:])
    np.concatenate([sums, w, mean, one, own], axis=1, out=right)
    gap_left = np.concatenate([-2 * total, total**2, one], axis=1)
    gap_right = np.concatenate([total, one, total**2], axis=1)

    largest = np.empty((replicates, models - 1), sums.dtype)
    for group in groups:
        variance, squares = group.products(left.mT, right), group.products(gap_left.mT, gap_right)
        variance[: len(group.mirror)] += group.mirror
        if variance.min() < group.highest_limit:
            np.copyto(variance, group.fallbacks, where=variance < group.limits)
        largest[:, group.part] = np.divide(squares, variance, out=squares).max(axis=0)
    return largest
