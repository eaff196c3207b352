"""Does any of many models beat the benchmark, once the luck of trying many is allowed for?"""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsevaluate.errors import listing
from tsevaluate.stats import inputs
from tsevaluate.stats.block_length import shared_block_draws
from tsevaluate.stats.influence import mean_difference
from tsevaluate.stats.intervals import checked_settings
from tsevaluate.stats.reference import sign_pvalue, studentize
from tsevaluate.stats.resampling import SINGLE_PRECISION_TIES, column_batches, studentized, sum_deviation
from tsevaluate.stats.results import ManyModelsResult, p_text


@dataclass(frozen=True, slots=True, kw_only=True)
class Superiority(ManyModelsResult):
    """Which models beat the benchmark."""

    pvalue: float  # of "no model is better than the benchmark"
    better: list[Hashable]  # in column order
    improvements: np.ndarray  # the benchmark's mean loss minus the model's
    statistics: np.ndarray

    def __str__(self) -> str:
        count = f"{len(self.names):,} model{'s' if len(self.names) > 1 else ''}"
        if self.better:
            finding = f"Of {count}, the benchmark is beaten by {listing(self.better)}, by more than luck explains"
        elif not self.statistics.any():
            finding = f"The {count} and the benchmark have identical mean losses"
        else:
            finding = f"Of {count}, none beats the benchmark by more than luck explains"
        return f"{finding} ({p_text(self.pvalue)}). {self._how()}"


def superior_predictive_ability(
    benchmark: Any,
    losses: Any,
    *,
    h: int = 1,
    alpha: float = 0.05,
    n_boot: int = 9999,
    seed: int = 0,
    block_length: float | None = None,
) -> Superiority:
    """Does any model have a lower expected loss than the benchmark, and which?

    `benchmark` has one loss a period, and `losses` one column a model. The test is one-sided: when no model is better,
    the chance that `better` names any is at most `alpha`. Hansen's (2005) consistent p-value, studentized again in
    each replicate, with the step-down of Romano and Wolf (2005).

    >>> rng = np.random.default_rng(0)
    >>> errors = rng.normal(size=(4, 300))
    >>> losses = {"same": errors[1] ** 2, "sharper": 0.5 * errors[2] ** 2, "blunter": 2 * errors[3] ** 2}
    >>> superior_predictive_ability(errors[0] ** 2, losses).better
    ['sharper']
    """
    inputs.read({"benchmark": benchmark}, max_ndim=1, any_order=True)  # only its shape: the losses may settle its order
    base, table = inputs.read({"benchmark": benchmark, "losses": losses})
    n = len(base.values)
    h, alpha, n_boot, seed = checked_settings(n, h, alpha, n_boot, seed)
    gains = mean_difference(base.values.reshape(n, 1), table.values.reshape(n, -1))
    improvements, varying = gains.denoised(), gains.varying()
    influence = gains.influence if len(varying) == len(improvements) else gains.influence[:, varying]
    draws = shared_block_draws(influence, h, block_length, n_boot, seed)
    deviations = np.zeros(len(improvements))
    deviations[varying] = sum_deviation(influence, draws)
    # No replicate shares the variance that the sample loses at the cuts, and the best of many feels that loss most.
    statistics = studentize(n * improvements, deviations / math.sqrt(draws.share_kept(h)))

    # From the weakest model up, each is held against the best replicate among itself and those below it.
    ascending = varying[np.argsort(statistics[varying], kind="stable")]
    exceedances = np.zeros(len(statistics))
    best = np.full(n_boot, -np.inf, np.float32)
    for batch in column_batches(max(n // 2, n_boot), len(ascending)):
        at = ascending[batch]
        scaled = gains.influence.take(at, axis=1)
        scaled /= deviations[at]
        replicates = studentized(scaled, draws, np.float32).T
        for model, column in zip(at, np.ascontiguousarray(replicates), strict=True):
            statistic = float(statistics[model])
            clearly_worse = statistic < -math.sqrt(2 * math.log(math.log(n)))
            np.maximum(best, column + statistic if clearly_worse else column, out=best)
            exceedances[model] = np.count_nonzero(best >= statistic * SINGLE_PRECISION_TIES)
    exceedances[statistics <= 0] = n_boot

    pvalues = np.maximum((exceedances + 1) / (n_boot + 1), np.isinf(statistics) * sign_pvalue(n, len(statistics)))
    descending = np.argsort(-statistics, kind="stable")
    pvalues[descending] = np.maximum.accumulate(pvalues[descending])
    names = table.names or tuple(range(len(statistics)))
    return Superiority(
        pvalue=float(pvalues.min()),
        better=[names[model] for model in np.flatnonzero(pvalues < alpha)],
        pvalues=pvalues,
        improvements=improvements,
        statistics=statistics,
        names=names,
        method=f"step-down SPA test, studentized {draws}",
        h=h,
        alpha=alpha,
        **draws.reported(),
    )
