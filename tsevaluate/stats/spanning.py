"""Does a strategy earn anything that a mix of benchmarks could not? The regression of Jensen (1968)."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsevaluate.errors import InputError
from tsevaluate.stats import fitted
from tsevaluate.stats.inputs import check_alpha, check_h
from tsevaluate.stats.mean import conclude
from tsevaluate.stats.results import Sentence, p_text
from tsevaluate.stats.variance import ewc

FEWEST_PERIODS, PERIODS_PER_BENCHMARK = 9, 3
_MOST_LEVERAGE = 0.9  # keeps the correction finite for a period that alone decides a beta
_ROUNDING = 1e-9  # a spread this small, as a share of the returns' size, is none


@dataclass(frozen=True, slots=True, kw_only=True)
class Spanning(Sentence):
    """A strategy's alpha against benchmarks. The blend is the best one in hindsight, with short positions allowed."""

    estimate: float  # alpha a period, in the unit of the returns
    low: float
    high: float
    pvalue: float
    statistic: float
    standard_error: float
    betas: Any  # one for each benchmark
    correlation: float  # with the one benchmark, or with the mix of several that is most like the strategy
    appraisal_ratio: float  # alpha over the risk that the benchmarks do not explain
    benchmark_sharpe: float  # of the best mix of the benchmarks alone
    blend_sharpe: float  # of the best mix with the strategy in it
    blend_weight: float  # the strategy's share of that mix's gross positions
    periods_per_year: float | None  # the three ratios are by the year where this is known
    method: str
    n: int
    alpha: float

    @property
    def sharpe_gain(self) -> float:
        return self.blend_sharpe - self.benchmark_sharpe

    def __str__(self) -> str:
        if math.isnan(self.statistic) and not self.estimate:
            return "The strategy is an exact mix of the benchmarks, so it adds nothing."
        if self.pvalue >= self.alpha:
            finding = "The strategy is not shown to add to the benchmarks"
        elif self.estimate > 0:
            finding = "The strategy adds to the benchmarks"
        else:
            finding = "The strategy earns less than the mix of the benchmarks that is most like it"
        text = (
            f"{finding}: its alpha is {self.estimate:.3g} a period ({100 * (1 - self.alpha):.6g}% interval "
            f"{self.low:.3g} to {self.high:.3g}, {p_text(self.pvalue)}, {self.n:,} periods), and its correlation with "
            f"them is {self.correlation:.2f}."
        )
        if not (self.pvalue < self.alpha and self.estimate > 0 and math.isfinite(self.blend_sharpe)):
            return text
        return (
            f"{text} In hindsight, a blend with {self.blend_weight:.0%} in it lifts the best Sharpe ratio from "
            f"{self.benchmark_sharpe:.2f} to {self.blend_sharpe:.2f} a {'year' if self.periods_per_year else 'period'}."
        )


def regress_on_benchmarks(
    returns: np.ndarray, benchmarks: np.ndarray, names: list[str], h: int, alpha: float, periods_per_year: float | None
) -> Spanning:
    """`benchmarks` has a column for each of `names`. All are excess returns, with none missing."""
    n, k = benchmarks.shape
    h, alpha = check_h(h, n, least=FEWEST_PERIODS + PERIODS_PER_BENCHMARK * k, windows=2), check_alpha(alpha)
    means = benchmarks.mean(axis=0)
    basis, triangle = np.linalg.qr(benchmarks - means)
    if (redundant := np.abs(np.diag(triangle)) <= _ROUNDING * np.linalg.norm(benchmarks, axis=0)).any():
        raise InputError(
            f'The benchmark "{names[redundant.argmax()]}" never varies, or is a mix of those before it. Leave it out.'
        )
    centred = returns - returns.mean()
    betas = np.linalg.solve(triangle, basis.T @ centred)
    residuals, estimate = centred - (benchmarks - means) @ betas, float(returns.mean() - means @ betas)
    noise = _ROUNDING * math.sqrt(np.mean(returns**2))
    if residuals.std() <= noise:
        residuals, estimate = np.zeros(n), estimate if abs(estimate) > noise else 0.0

    # Alpha is a weighted mean of the returns. Each residual is what it would be had its period not been fitted (HC3),
    # nor the periods that overlap it.
    scaled_means = np.linalg.solve(triangle.T, means)
    leverage = np.minimum(1 / n + h * np.sum(basis**2, axis=1), _MOST_LEVERAGE)
    influence = (1 - n * basis @ scaled_means) * residuals / (1 - leverage)
    long_run = ewc(influence - influence.mean(), h, autocorrelation_margin=fitted.PERSISTENCE_MARGIN_OF_RETURNS)
    test = conclude(estimate, long_run, n, h, alpha, "two-sided")

    # The best mix holds the benchmarks' own best mix, plus the strategy hedged by its betas (Treynor and Black, 1973).
    own_variance = float(residuals @ residuals) / (n - 1) or math.nan
    held = estimate / own_variance
    hedged = (n - 1) * np.linalg.solve(triangle, scaled_means) - held * betas
    annual = math.sqrt(periods_per_year or 1)
    sharpe = annual * math.sqrt((n - 1) * scaled_means @ scaled_means)
    appraisal = annual * estimate / math.sqrt(own_variance)
    explained = np.linalg.norm(basis.T @ centred) / np.linalg.norm(centred) if centred.std() > noise else math.nan
    return Spanning(
        estimate=test.estimate,
        low=test.low,
        high=test.high,
        pvalue=test.pvalue,
        statistic=test.statistic if residuals.any() else math.nan,
        standard_error=test.standard_error,
        betas=betas,
        correlation=math.copysign(explained, betas[0] if k == 1 else 1),
        appraisal_ratio=appraisal,
        benchmark_sharpe=sharpe,
        blend_sharpe=math.hypot(sharpe, appraisal) if estimate else sharpe,
        blend_weight=float(held / (abs(held) + np.abs(hedged).sum())) if estimate else 0.0,
        periods_per_year=periods_per_year,
        method=test.method,
        n=n,
        alpha=alpha,
    )
