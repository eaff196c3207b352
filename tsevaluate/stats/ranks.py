"""Which of many methods rank best across many series, as in a competition with one origin?"""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsevaluate.errors import InputError, listing
from tsevaluate.stats.inputs import check_alpha, read
from tsevaluate.stats.results import Sentence, p_text

FEWEST_SERIES = 5


@dataclass(frozen=True, slots=True)
class Ranking(Sentence):
    """Mean ranks, where 1 is the best. Methods go by column name, or by position for a bare array."""

    mean_ranks: dict[Hashable, float]
    critical_distance: float  # two mean ranks further apart than this differ, with all pairs allowed for
    leaders: list[Hashable]  # the methods that cannot be told from the best, best first
    statistic: float
    pvalue: float
    n: int
    alpha: float

    def __str__(self) -> str:
        lead = f"Across {self.n:,} series"
        if self.pvalue >= self.alpha:
            return f"{lead}, the ranks of the {len(self.mean_ranks):,} methods could be chance ({p_text(self.pvalue)})."
        best, *close = self.leaders
        rest = f"{listing(close)} cannot be told from it" if close else "every other is behind it"
        return (
            f'{lead}, the methods differ ({p_text(self.pvalue)}). "{best}" ranks best, at '
            f"{self.mean_ranks[best]:.2f} on average, and {rest} (critical distance {self.critical_distance:.2f})."
        )


def friedman(losses: Any, *, alpha: float = 0.05) -> Ranking:
    """Rank the methods (columns) within each series (rows), and test whether their mean ranks differ.

    Friedman (1937), with Nemenyi's (1963) distance for pairs. Lower losses rank first, and ties share a rank. The
    series must be independent: a shock that they share counts once for each of them.

    >>> losses = np.random.default_rng(0).exponential([1, 1, 3], size=(60, 3))
    >>> sorted(friedman(losses).leaders)
    [0, 1]
    """
    from scipy import stats

    (sample,), alpha = read({"losses": losses}, repeats=True), check_alpha(alpha)
    n, k = sample.values.reshape(len(sample.values), -1).shape
    if n < FEWEST_SERIES or k < 2:
        raise InputError(
            f"losses has shape {sample.values.shape}. Give one row per series, at least {FEWEST_SERIES}, "
            "and one column per method, at least 2."
        )
    ranks = stats.rankdata(sample.values, axis=1)
    means, middle = ranks.mean(axis=0), (k + 1) / 2
    spread = float(np.sum((ranks - middle) ** 2))
    statistic = (k - 1) * n**2 * float(np.sum((means - middle) ** 2)) / spread if spread else 0.0
    pvalue = float(stats.chi2.sf(statistic, k - 1))
    distance = float(stats.studentized_range.isf(alpha, k, np.inf)) * math.sqrt(k * (k + 1) / (12 * n))
    names = sample.names or range(k)
    close = [at for at in np.argsort(means, kind="stable") if pvalue >= alpha or means[at] - means.min() <= distance]
    mean_ranks: dict[Hashable, float] = dict(zip(names, means.tolist(), strict=True))
    return Ranking(mean_ranks, distance, [names[at] for at in close], statistic, pvalue, n, alpha)
