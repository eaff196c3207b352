"""Is a value at risk breached as often as it says, at unforeseeable times, and by as much as its shortfall says?"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from tsevaluate.stats.results import Sentence, p_text

FEWEST_FOR_SHORTFALL = 5  # breaches
_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True, slots=True, kw_only=True)
class VarBacktest(Sentence):
    """The tests of one risk model. A test that has too few breaches to run has a p-value of NaN."""

    breach_rate: float
    low: float  # the interval for the breach rate
    high: float
    breaches: int
    pvalue: float  # of all the tests together
    coverage_pvalue: float
    independence_pvalue: float
    shortfall_pvalue: float
    shortfall_ratio: float  # the mean breach as a multiple of its expected shortfall
    loss: float  # the mean of `losses`
    losses: Any  # by period: the joint loss, or the pinball loss where there is no expected shortfall
    level: float
    n: int
    h: int
    alpha: float

    def __str__(self) -> str:
        faults = {
            f"is breached too {'often' if self.breach_rate > self.level else 'seldom'}": self.coverage_pvalue,
            "is breached in clusters": self.independence_pvalue,
            f"has breaches {self.shortfall_ratio:.2f} times its expected shortfall": self.shortfall_pvalue,
        }
        found = " and ".join(fault for fault, pvalue in faults.items() if pvalue < self.alpha)
        finding = found if self.pvalue < self.alpha else "is not shown to be wrong"
        return (
            f"The {100 * self.level:g}% value at risk {finding} ({p_text(self.pvalue)}). It was breached in "
            f"{self.breaches:,} of {self.n:,} periods, or {self.breach_rate:.2%} "
            f"({100 * (1 - self.alpha):.6g}% interval {self.low:.2%} to {self.high:.2%})."
        )


def joint_loss(returns: np.ndarray, var: np.ndarray, es: np.ndarray, level: float) -> np.ndarray:
    """The FZ0 loss of Patton, Ziegel and Chen (2019). The true quantile and shortfall minimise its mean."""
    return (var - np.maximum(var - returns, 0) / level) / es + np.log(-es) - 1


def backtest_breaches(
    returns: np.ndarray,
    var: np.ndarray,
    es: np.ndarray | None,
    level: float,
    h: int,
    alpha: float,
    n_boot: int,
    seed: int,
) -> VarBacktest:
    """Returns that overlap for `h` rows make `h` series that do not, and each of those is tested."""
    breached, rng = returns < var, np.random.default_rng(seed)
    offsets = [slice(start, None, h) for start in range(h)]
    counts = [(int(breached[rows].sum()), len(breached[rows])) for rows in offsets]
    coverage = _bonferroni([_binomial_pvalue(count, n, level) for count, n in counts])
    independence = _bonferroni([_clustering_pvalue(breached[rows], n_boot, rng) for rows in offsets])
    shortfall, ratio, losses = math.nan, math.nan, (level - breached) * (returns - var)
    if es is not None:
        sizes, losses = returns / es, joint_loss(returns, var, es, level)
        shortfall = _bonferroni([_shortfall_pvalue(sizes[rows][breached[rows]]) for rows in offsets])
        ratio = float(sizes[breached].mean()) if breached.any() else math.nan
    low, high = _rate_interval(breached.sum() / h, len(breached) / h, alpha)
    return VarBacktest(
        breach_rate=float(breached.mean()),
        low=low,
        high=high,
        breaches=int(breached.sum()),
        pvalue=_bonferroni([coverage, independence, shortfall]),
        coverage_pvalue=coverage,
        independence_pvalue=independence,
        shortfall_pvalue=shortfall,
        shortfall_ratio=ratio,
        loss=float(losses.mean()),
        losses=losses,
        level=level,
        n=len(breached),
        h=h,
        alpha=alpha,
    )


def _bonferroni(pvalues: list[float]) -> float:
    """Bonferroni's bound over the tests that could run."""
    run = [pvalue for pvalue in pvalues if not math.isnan(pvalue)]
    return min(1.0, len(run) * min(run)) if run else math.nan


def _binomial_pvalue(count: int, n: int, level: float) -> float:
    from scipy.stats import binomtest

    return float(binomtest(count, n, level).pvalue)


def _rate_interval(count: float, n: float, alpha: float) -> tuple[float, float]:
    """Clopper and Pearson's (1934)."""
    low = special.betaincinv(count, n - count + 1, alpha / 2) if count else 0.0
    high = special.betaincinv(count + 1, n - count, 1 - alpha / 2) if count < n else 1.0
    return float(low), float(high)


def _clustering_pvalue(breached: np.ndarray, n_boot: int, rng: np.random.Generator) -> float:
    """How often as many breaches, placed at random, wait as briefly for each other, by the product of their waits."""
    rows = np.flatnonzero(breached)
    if len(rows) < 2:
        return math.nan
    seen, as_brief, batch = np.log(np.diff(rows)).sum(), 0, max(1, _CELLS_AT_ONCE // len(rows))
    for done in range(0, n_boot, batch):
        # The quiet periods before, between and after breaches at random places are Dirichlet-multinomial.
        shares = rng.dirichlet(np.ones(len(rows) + 1), min(batch, n_boot - done))
        quiet = rng.multinomial(len(breached) - len(rows), shares)
        as_brief += int(np.count_nonzero(np.log1p(quiet[:, 1:-1]).sum(axis=1) <= seen + 1e-9))
    return (1 + as_brief) / (1 + n_boot)


def _shortfall_pvalue(sizes: np.ndarray) -> float:
    """A t-test that breaches are deeper than forecast. Their skew makes this side cautious, and the other invalid."""
    if len(sizes) < FEWEST_FOR_SHORTFALL or not np.ptp(sizes):
        return math.nan
    statistic = (sizes.mean() - 1) / sizes.std(ddof=1) * math.sqrt(len(sizes))
    return float(special.stdtr(len(sizes) - 1, -statistic))
