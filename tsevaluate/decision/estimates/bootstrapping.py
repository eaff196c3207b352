"""Block bootstrap intervals for many estimates, each with a block length of its own."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tsevaluate.decision.rules.policy import Policy
from tsevaluate.scoring.metric import Metric
from tsevaluate.stats import fitted
from tsevaluate.stats.block_length import own_lengths
from tsevaluate.stats.influence import Linearised
from tsevaluate.stats.intervals import bootstrap_t, percentile, stretch_for_few_blocks
from tsevaluate.stats.reference import Student
from tsevaluate.stats.resampling import CHUNK_BYTES, Draws, block_sums, prefix_sums
from tsevaluate.stats.results import Difference

# Up to this many candidates, each is tested at alpha over their number (Bonferroni). A larger set is mostly a sweep of
# near copies. That would be far too strict for them and need too many replicates, so their correlation is used.
_MOST_TESTED_APART = 10
_REPLICATES_IN_THE_TAIL = 20
_MOST_REPLICATES = 200_000


@dataclass(frozen=True, eq=False)
class Bounds:
    low: np.ndarray
    high: np.ndarray
    pvalue: np.ndarray  # adjusted for the number of comparisons
    methods: list[str]


def draw_settings(alpha: float, overlap: int, n_boot: int, seed: int) -> dict[str, Any]:
    """The bootstrap's keywords, with `n_boot` raised so that enough replicates fall in the tail beyond `alpha`."""
    n_boot = max(n_boot, min(math.ceil(_REPLICATES_IN_THE_TAIL / alpha), _MOST_REPLICATES))
    return {"h": overlap, "alpha": max(alpha, 4 / n_boot), "n_boot": n_boot, "seed": seed}


def bootstrap_bounds(
    metric: Metric,
    linearised: Linearised,
    own: np.ndarray,
    other: np.ndarray | None,
    policy: Policy,
    overlap: int,
    among: int,
) -> Bounds:
    """Sums come as (count and terms, origins, columns), and the intervals hold together for `among` comparisons."""
    count, level = len(linearised.estimate), policy.alpha / among
    together = among == count > _MOST_TESTED_APART
    settings = draw_settings(policy.alpha if together else level, overlap, policy.n_boot, policy.seed)
    lengths = own_lengths(linearised.influence, overlap)
    (low, high, pvalue, error), methods = np.empty((4, count)), np.empty(count, object)
    for length in [None] if together else np.unique(lengths):
        at = slice(None) if together else lengths == length
        part = Linearised(linearised.estimate[at], linearised.influence[:, at], linearised.noise[at])
        drawn = bootstrap_t(part, block_length=length, simultaneous=together, **settings)
        low[at], high[at], error[at], methods[at] = drawn.low, drawn.high, drawn.standard_error, drawn.method
        pvalue[at] = np.minimum(1, drawn.pvalue * (1 if together else among))
    if other is None or metric.ranked:
        return Bounds(low, high, pvalue, methods.tolist())

    # Where one spell holds most of the variance, replicates that miss it have almost none, and the studentized
    # interval grows without limit. A percentile interval does not. It is less exact, so it must meet a stricter level.
    estimate, strict = linearised.denoised(), level / fitted.PERCENTILE_STRICTNESS
    exploded = (error > 0) & (np.minimum(estimate - low, high - estimate) > Student().critical(strict) * error)
    for length in np.unique(lengths[exploded]):
        at = np.flatnonzero(exploded & (lengths == length))
        references = np.broadcast_to(other, own.shape)[..., at]
        plain = _by_percentiles(metric, own[..., at], references, estimate[at], policy, overlap, length, strict)
        decides = ((plain.low > 0) & (plain.low > low[at])) | ((plain.high < 0) & (plain.high < high[at]))
        methods[at[decides]] = f"{plain.method}, at a level {fitted.PERCENTILE_STRICTNESS} times as strict"
        low[at], high[at] = np.fmax(low[at], plain.low), np.fmin(high[at], plain.high)
        pvalue[at] = np.fmin(pvalue[at], plain.pvalue)
    return Bounds(low, high, pvalue, methods.tolist())


def _by_percentiles(
    metric: Metric,
    own: np.ndarray,
    other: np.ndarray,
    estimate: np.ndarray,
    policy: Policy,
    overlap: int,
    length: float,
    strict: float,
) -> Difference:
    """The interval at the level `strict`, from the metric in each replicate. The p-value is for the policy's alpha."""
    # The replicates reach the level of one comparison. For more, the interval is stretched as a normal one would be.
    reached = policy.alpha / fitted.PERCENTILE_STRICTNESS
    settings = draw_settings(reached, overlap, policy.n_boot, policy.seed)
    draws = Draws(own.shape[1], length, settings["n_boot"], policy.seed)
    ours, theirs = (metric.as_loss(metric.value(_resampled(sums, draws))) for sums in (own, other))
    stretch = stretch_for_few_blocks(draws, overlap, strict) * Student().critical(strict) / Student().critical(reached)
    found = percentile(estimate, theirs - ours, draws, overlap, settings["alpha"], stretch=stretch)
    return replace(found, pvalue=found.pvalue * policy.alpha / settings["alpha"])


def _resampled(sums: np.ndarray, draws: Draws) -> np.ndarray:
    """Each replicate's totals, as (count and terms, replicates, columns)."""
    table = sums.transpose(1, 0, 2).reshape(draws.n, -1)
    prefix = prefix_sums(table - table.mean(axis=0), np.float64)
    totals = np.concatenate([blocks.sum(axis=1) for blocks, _ in block_sums(prefix, draws, CHUNK_BYTES)])
    return (totals + table.sum(axis=0)).reshape(draws.n_boot, len(sums), -1).transpose(1, 0, 2)
