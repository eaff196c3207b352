"""Has one forecast's advantage lasted, or did it come and go?"""

import math
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal, get_args

import numpy as np

from tsevaluate.stats import fitted
from tsevaluate.stats.diebold_mariano import Loss, loss_differences
from tsevaluate.stats.inputs import check_alpha, check_choice, check_count, check_h, check_n_boot, pair, without_noise
from tsevaluate.stats.intervals import allowed_exceedances
from tsevaluate.stats.reference import sign_pvalue, studentize
from tsevaluate.stats.results import Sentence, p_text
from tsevaluate.stats.variance import ADJUSTED_EWC, ewc, kernel_variance

_LONGEST_SIMULATED = 1000  # a longer series is simulated at this resolution, by which the distribution has settled
_DRAWS_AT_ONCE = 250
_LEVEL_OF_A_WINDOW = 0.02  # a path's peak lies further in the tail than one test does, so it needs more cosine terms
_VOLATILE = 2.0  # a window whose variance is this many times the overall one is no longer ordinary

FluctuationVariance = Literal["ewc", "newey-west"]


@dataclass(frozen=True, slots=True)
class Fluctuation(Sentence):
    """The test statistic in each rolling window. Below zero, a has the lower loss."""

    path: np.ndarray = field(repr=False)
    ends: Any = field(repr=False)  # the label, or position, of each window's last row
    critical: float  # equal forecasts keep the whole path within this distance of zero, with chance 1 - alpha
    statistic: float  # the path's greatest distance from zero
    pvalue: float
    window: int
    method: str
    n: int
    h: int
    alpha: float
    n_boot: int
    seed: int

    def __str__(self) -> str:
        ahead = {"a": self.path < -self.critical, "b": self.path > self.critical}
        leads = [
            f"{side} is clearly ahead in {shown.sum():,}, the last ending at {self.ends[np.flatnonzero(shown)[-1]]}"
            for side, shown in ahead.items()
            if shown.any()
        ]
        latest = next((f"{side} leads" for side, shown in ahead.items() if shown[-1]), "neither clearly leads")
        finding = f"{'; '.join(leads)}. In the latest, {latest}" if leads else "neither is clearly ahead in any"
        return (
            f"Of {len(self.path):,} windows of {self.window:,} periods, {finding} ({p_text(self.pvalue)}). "
            f"Method: {self.method}."
        )


def fluctuation_test(
    err_a: Any,
    err_b: Any,
    h: int = 1,
    *,
    window: int | None = None,
    loss: Loss = "squared",
    variance: FluctuationVariance = "ewc",
    alpha: float = 0.05,
    n_boot: int = 9999,
    seed: int = 0,
) -> Fluctuation:
    """When, if ever, was one forecast ahead? Giacomini and Rossi (2010).

    Rolls a Diebold-Mariano statistic over the sample, and holds the whole path against one critical value.

    Parameters
    ----------
    err_a, err_b : array-like
        The errors of two forecasts of the same targets, one a period, in time order.
    h : int, default 1
        The forecast horizon. Rows fewer than `h` apart overlap, and the test allows for that.
    window : int, optional
        The rows in each window. By default, 30% of them.
    loss : {"squared", "absolute", "precomputed"} or function, default "squared"
        A function gets an array of errors. With "precomputed", the inputs are losses already.
    variance : {"ewc", "newey-west"}, default "ewc"
        "newey-west" is the paper's form.
    alpha : float, default 0.05
        The error rate, over the whole path.
    n_boot : int, default 9999
        The number of paths simulated to find the critical value.
    seed : int, default 0
        Fixes the random draws.

    Returns
    -------
    Fluctuation
        The rolling `path`, the `critical` value and the `pvalue`. Where the path is below minus `critical`, a was
        ahead.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> a, b = rng.normal(size=(2, 400))
    >>> a[200:] *= 2; b[:200] *= 2
    >>> result = fluctuation_test(a, b)
    >>> bool(result.path[0] < -result.critical), bool(result.path[-1] > result.critical)
    (True, True)
    """
    sample, noise = loss_differences(*pair(err_a, err_b, ("err_a", "err_b"), max_ndim=1), loss)
    gaps, n = without_noise(sample.values, noise), len(sample.values)
    h, alpha = check_h(h, n, least=10, windows=3), check_alpha(alpha)
    n_boot, seed = check_n_boot(n_boot), check_count("seed", seed, 0)
    allowed = allowed_exceedances(alpha, n_boot)
    rows = round(0.3 * n) if window is None else check_count("window", window, math.ceil(n / 20), n)

    shrink = min(1.0, _LONGEST_SIMULATED / n)
    if check_choice("variance", variance, get_args(FluctuationVariance)) == "ewc":
        long_run = _window_variances(gaps, rows, h)
        method = f"{ADJUSTED_EWC}, allowing for one shift and for moving volatility"
        overlap = max(1, round(h * shrink))
    else:
        long_run, method = kernel_variance(gaps - gaps.mean(), "bartlett", h), f"Newey-West, lag {h - 1}"
        overlap = None
    constant = bool(gaps.std() <= noise)
    path, least = _path(gaps, rows, 0.0 if constant else long_run), constant * sign_pvalue(n)
    peaks = simulated_peaks(round(n * shrink), round(rows * shrink), overlap, n_boot, seed)
    statistic = float(np.abs(path).max())
    return Fluctuation(
        path=path,
        ends=np.arange(rows - 1, n) if sample.index is None else sample.index[rows - 1 :],
        critical=float(peaks[-1 - allowed]) if least < alpha else math.inf,
        statistic=statistic,
        pvalue=max(least, (1 + int(np.sum(peaks >= statistic))) / (n_boot + 1)),
        window=rows,
        method=method,
        n=n,
        h=h,
        alpha=alpha,
        n_boot=n_boot,
        seed=seed,
    )


def _window_sums(values: np.ndarray, rows: int) -> np.ndarray:
    totals = np.cumsum(np.insert(values, 0, 0.0, axis=0), axis=0)
    return totals[rows:] - totals[:-rows]


def _path(gaps: np.ndarray, rows: int, long_run: Any) -> np.ndarray:
    return studentize(_window_sums(gaps, rows), np.sqrt(rows * long_run))


def _window_variances(gaps: np.ndarray, rows: int, overlap: int) -> np.ndarray:
    """The long-run variance, raised for each window that is much more volatile than the whole."""
    rest = _without_a_shift(gaps)
    overall = np.maximum(np.mean(rest**2, axis=0), np.finfo(float).tiny)
    long_run = ewc(rest, overlap, _LEVEL_OF_A_WINDOW, autocorrelation_margin=fitted.PERSISTENCE_MARGIN_OF_RETURNS)
    return long_run.variance * np.maximum(1, _window_sums(rest**2, rows) / (_VOLATILE * rows * overall))


def _without_a_shift(gaps: np.ndarray) -> np.ndarray:
    """A change of leader would count as variance, and so hide itself. Take out the likeliest shift in the mean."""
    n = len(gaps)
    centred = gaps - gaps.mean(axis=0)
    before = np.arange(1, n + 1).reshape(-1, *[1] * (gaps.ndim - 1))
    totals = np.cumsum(centred, axis=0)
    edge = math.ceil(0.15 * n)
    inner = slice(edge - 1, n - edge)
    cut = edge + np.argmax(totals[inner] ** 2 / (before * (n - before))[inner], axis=0, keepdims=True)
    total = np.take_along_axis(totals, cut - 1, axis=0)
    return centred - np.where(before <= cut, total / cut, -total / (n - cut))


@lru_cache(maxsize=16)
def simulated_peaks(n: int, rows: int, overlap: int | None, n_boot: int, seed: int) -> np.ndarray:
    """The statistic for equal forecasts, sorted. With no `overlap` it takes the variance as known."""
    rng, peaks, span = np.random.default_rng(seed), [], overlap or 1
    for done in range(0, n_boot, _DRAWS_AT_ONCE):
        gaps = _window_sums(rng.standard_normal((n + span - 1, min(_DRAWS_AT_ONCE, n_boot - done))), span)
        peaks.append(np.abs(_path(gaps, rows, _window_variances(gaps, rows, span) if overlap else 1.0)).max(axis=0))
    return np.sort(np.concatenate(peaks))
