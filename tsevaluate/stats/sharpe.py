"""Do two strategies differ in Sharpe ratio? The answer without resampling."""

from dataclasses import replace
from typing import Any, Literal, get_args

import numpy as np

from tsevaluate.stats import annual, fitted
from tsevaluate.stats.influence import UNDEFINED_SHARPE, sharpe_ratio
from tsevaluate.stats.inputs import ALTERNATIVES, Alternative, check_alpha, check_choice, check_h, pair
from tsevaluate.stats.mean import conclude
from tsevaluate.stats.reference import Student
from tsevaluate.stats.results import Difference
from tsevaluate.stats.returns import CLEARANCE_OF_LEVELS, check_returns
from tsevaluate.stats.variance import LongRun, andrews_bandwidth, ewc, kernel_variance

SharpeVariance = Literal["ewc", "quadratic-spectral", "parzen"]


def sharpe_diff_hac(
    returns_a: Any,
    returns_b: Any,
    h: int = 1,
    *,
    variance: SharpeVariance = "ewc",
    alternative: Alternative = "two-sided",
    alpha: float = 0.05,
    periods_per_year: float | None = None,
) -> Difference:
    """a's Sharpe ratio minus b's, with a delta-method interval that allows for autocorrelation and fat tails.

    Ledoit and Wolf (2008).

    Parameters
    ----------
    returns_a, returns_b : array-like
        Returns in excess of the risk-free rate, one a period, in time order.
    h : int, default 1
        The periods for which returns overlap.
    variance : {"ewc", "quadratic-spectral", "parzen"}, default "ewc"
        "quadratic-spectral" gives the paper's HAC figures, and "parzen" those of its authors' code.
    alternative : {"two-sided", "less", "greater"}, default "two-sided"
        "less" asks whether a has the lower ratio.
    alpha : float, default 0.05
        The error rate. An interval covers 1 - `alpha`.
    periods_per_year : float, optional
        The ratio is multiplied by its square root. By default it comes from a time index; without one, the ratio is per
        period.

    Returns
    -------
    Difference
        In `estimate`, a's Sharpe ratio minus b's, with its interval (`low`, `high`) and `pvalue`.

    Examples
    --------
    >>> market, own = np.random.default_rng(0).normal(size=(2, 500))
    >>> sharpe_diff_hac(market + 0.2 * own + 0.1, market).low > 0
    True
    """
    a, b = pair(returns_a, returns_b, ("returns_a", "returns_b"))
    n, shape = len(a.values), a.values.shape[1:]
    h, alpha = check_h(h, n, least=5), check_alpha(alpha)
    check_returns("returns_a", a.values, a.names, h, CLEARANCE_OF_LEVELS)
    check_returns("returns_b", b.values, b.names, h, CLEARANCE_OF_LEVELS)
    check_choice("alternative", alternative, ALTERNATIVES)
    periods = annual.resolve(periods_per_year, a.index)
    x, y = a.values.reshape(n, -1), b.values.reshape(n, -1)
    gap = sharpe_ratio(x) - sharpe_ratio(y)
    undefined, varying = np.isnan(gap.estimate), gap.varying()
    if check_choice("variance", variance, get_args(SharpeVariance)) == "ewc":
        long_run = ewc(gap.influence, h, autocorrelation_margin=fitted.PERSISTENCE_MARGIN_OF_RETURNS)
    else:
        columns = [
            (np.nan, np.nan) if skip else _as_published(x[:, at], y[:, at], variance)
            for at, skip in enumerate(undefined)
        ]
        values, bandwidths = np.transpose(columns)
        long_run = LongRun(values, Student(), f"Ledoit-Wolf, {variance} kernel", bandwidths.reshape(shape))
    settled = np.where(undefined, np.nan, 0.0)
    settled[varying] = long_run.variance[varying]
    estimate = gap.denoised().reshape(shape)
    result = conclude(estimate, replace(long_run, variance=settled.reshape(shape)), n, h, alpha, alternative)
    note = UNDEFINED_SHARPE if undefined.any() else ""
    return annual.annualised(replace(result, subject=annual.PER_PERIOD, names=a.names, note=note), periods)


def _as_published(a: np.ndarray, b: np.ndarray, kernel: str) -> tuple[float, float]:
    """The paper's variance and bandwidth, which work on the first two raw moments of each series."""
    n, returns = len(a), np.column_stack([a, b])
    moments = np.column_stack([returns, returns**2])
    means, cubed = moments.mean(axis=0), returns.std(axis=0) ** 3 * [1, -1]
    gradient = np.concatenate([means[2:] / cubed, -means[:2] / (2 * cubed)])
    bandwidth = float(andrews_bandwidth(moments - means, kernel, pooled=True))
    return float(kernel_variance((moments - means) @ gradient, kernel, bandwidth)) * n / (n - 4), bandwidth
