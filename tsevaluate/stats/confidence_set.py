"""Which of many models cannot be told from the best?"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsevaluate.errors import InputError, listing
from tsevaluate.stats import inputs
from tsevaluate.stats.block_length import FEWEST_OBSERVATIONS
from tsevaluate.stats.influence import mean_difference
from tsevaluate.stats.ranges import elimination, range_exceedances
from tsevaluate.stats.reference import sign_pvalue
from tsevaluate.stats.resampling import sum_covariance
from tsevaluate.stats.settings import FieldResult, checked_settings, field_draws

MOST_MODELS = 2000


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
    draws = field_draws(centred, h, block_length, n_boot, seed)
    covariance = sum_covariance(centred, draws)

    sizes = np.add.outer(covariance.diagonal(), covariance.diagonal())
    noise = np.maximum.outer(gaps.noise, gaps.noise)
    floors = 1e-13 * sizes + n * noise**2 + np.finfo(float).tiny
    variances = np.maximum(sizes - 2 * covariance, floors)
    differences = np.subtract.outer(means, means)
    constant = variances == floors
    twin_of = (constant & (np.abs(differences) <= noise)).argmax(axis=1)
    while (twin_of != twin_of[twin_of]).any():
        twin_of = twin_of[twin_of]
    distinct = np.unique(twin_of)

    pairs = np.ix_(distinct, distinct)
    order, statistics = elimination(n * differences[pairs] / np.sqrt(variances[pairs]))
    order = distinct[order]
    pairs = np.ix_(order, order)
    exceedances = range_exceedances(centred, order, variances[pairs], sizes[pairs], statistics, draws)
    behind_by_a_constant = np.triu(constant[pairs], 1).any(axis=1)[:-1]
    least = behind_by_a_constant * sign_pvalue(n, len(order) * (len(order) - 1))
    pvalues = np.ones(models)
    pvalues[order[:-1]] = np.maximum.accumulate(np.maximum((exceedances + 1) / (n_boot + 1), least))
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
        **draws.reported(),
    )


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
