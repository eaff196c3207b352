"""Long-run variance: n times the variance of the mean of an autocorrelated series.

Every function takes centred values with time on axis 0, and answers for all columns at once.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from tsevaluate.stats import fitted
from tsevaluate.stats.reference import MovingAverage, Reference, Student, cosines

ADJUSTED_EWC = "tsevaluate's adjusted EWC"  # not the published estimator, so it does not go by that name alone
_FEW_WINDOWS = 6
USUAL_LEVEL = 0.05
_LARGEST_BASIS = 200_000  # entries; past this a Fourier transform is quicker than a stored basis
_MOST_DIRECT_LAGS = 32
_stored_cosines = lru_cache(maxsize=16)(cosines)


@dataclass(frozen=True, slots=True)
class LongRun:
    """A long-run variance, with the distribution that a mean studentized by it follows."""

    variance: np.ndarray
    reference: Reference
    method: str
    bandwidth: Any = None


def has_few_origins(n: int, overlap: float) -> bool:
    """Whether the data is too short to reveal its own dependence, so that the overlap must stand in for it."""
    return n < _FEW_WINDOWS * overlap


def can_fit_persistence(n: int, overlap: float) -> bool:
    """Two whole windows make each pair that shows persistence."""
    return not has_few_origins(n, 2 * overlap - 1)


@lru_cache(maxsize=1024)
def cosine_reference(n: int, overlap: float, level: float = USUAL_LEVEL, fewest_terms: int = 0) -> Reference:
    """How many cosine terms n values support, as the degrees of freedom of the distribution that goes with them.

    That is two more than the rule of Lazarus and others, since `ewc` corrects the bias that they add, but none
    that swings within the span of the overlap. Far in the tail, where few degrees of freedom cost most, it takes more.
    Where windows hardly overlap, it takes at least `fewest_terms` if there are that many.
    """
    supported = math.floor(min(2 + 0.4 * n ** (2 / 3), n / (2 * overlap)) + 1e-9)
    dof = min(n - 1, max(4 if overlap < 2 else 3, supported))
    dof = max(dof, math.floor(min(dof * _depth(level), n / overlap, n - 1)))
    if overlap < 2:
        dof = max(dof, math.floor(min(fewest_terms, n / overlap, n - 1)))
    return MovingAverage(n, overlap, dof) if overlap > 1 and has_few_origins(n, overlap) else Student(dof)


def _depth(level: float) -> float:
    """The degrees of freedom must grow by this factor to keep t as near to the normal as it is at the usual level."""
    return max(1.0, (Student().critical(level) ** 2 + 1) / (Student().critical(USUAL_LEVEL) ** 2 + 1))


def cosine_terms(centred: np.ndarray, count: int) -> np.ndarray:
    """The first DCT-II coefficients after the constant. Each is nearly an independent draw of √n times the mean."""
    n = len(centred)
    if n * count <= _LARGEST_BASIS:
        return _stored_cosines(n, count) @ centred
    from scipy.fft import dct

    return dct(centred, axis=0, norm="ortho")[1 : count + 1]


def ewc(
    centred: np.ndarray,
    overlap: float,
    level: float = USUAL_LEVEL,
    *,
    autocorrelation_margin: float = 0.0,
    fewest_terms: int = 0,
    fit_weight: Any = 1.0,
) -> LongRun:
    """Our adjustment of the equal-weighted cosine estimate of Lazarus, Lewis, Stock and Watson (2018). Never negative.

    In a dependent series the terms vary less than the mean does. We scale them up by the larger of two shortfalls:
    the one that the overlap causes, and the one that the autocorrelation left beyond the overlap implies.

    Returns and hits keep persistence that squaring takes out of losses, and the short samples that give false alarms
    are those that hide it. For such series, `autocorrelation_margin` / n is added to the autocorrelation seen,
    from three windows on.
    A caller that allows for persistence in another way gives the AR(1) fit a `fit_weight` below 1.
    """
    n = len(centred)
    reference = cosine_reference(n, overlap, level, fewest_terms)
    dof = int(reference.dof)
    variance, plain = np.mean(cosine_terms(centred, dof) ** 2, axis=0), _products(centred, 0) / n
    share: Any = overlap_share(n, overlap, dof)
    if can_fit_persistence(n, overlap) or (autocorrelation_margin and n >= 3 * overlap):
        lag = math.ceil(max(overlap, n / (4 * dof)))  # far enough out to see slow movement through quick noise
        depth = _depth(level)
        doubt = fitted.FAR_TAIL_DOUBT * (math.sqrt(depth) - 1) / math.sqrt(n / overlap)
        doubt += autocorrelation_margin / max(n, fitted.FEWEST_FOR_PERSISTENCE_MARGIN)
        persistent = persistence_share(n, _persistence(centred, plain, lag, doubt), dof)
        least = fitted.LEAST_SHARE_WITH_MARGIN if autocorrelation_margin else fitted.LEAST_PERSISTENCE_SHARE
        share = np.minimum(share, np.maximum(persistent, least / depth) ** fit_weight)
    method = f"{ADJUSTED_EWC}, {dof} degree{'s' if dof > 1 else ''} of freedom"
    if isinstance(reference, MovingAverage):
        method += f", critical value for {overlap:.3g} overlapping windows"
    # A symmetric pattern of counts can cancel in every term. That is an accident, not a series that never varies.
    return LongRun(np.where(variance > 1e-20 * plain, variance, plain) / share, reference, method)


@lru_cache(maxsize=1024)
def overlap_share(n: int, overlap: float, count: int) -> float:
    """The variance of the first cosine terms over that of √n times the mean, for an equal-weight moving average."""
    lags, angles = np.arange(1, min(n, math.ceil(overlap))), np.pi / n * np.arange(1, count + 1)[:, None]
    correlations, pairs = 1 - lags / overlap, 1 - lags / n
    of_terms = np.mean(pairs * np.cos(angles * lags) - np.sin(angles * lags) / (n * np.sin(angles)), axis=0)
    return float((1 + 2 * of_terms @ correlations) / (1 + 2 * pairs @ correlations))


def persistence_share(n: int, rho: np.ndarray, count: int) -> np.ndarray:
    """`overlap_share` for an AR(1) with each of these coefficients: its spectrum, less what the two ends lose."""
    order, rho = np.arange(count + 1), np.asarray(rho)[..., None]
    half = np.sin(np.pi / (2 * n) * order) ** 2
    gain = (1 - rho) ** 2 + 4 * rho * half
    ends = 2 * rho * (1 - rho) ** 2 / n * (1 - (-1) ** order * rho**n) * (np.where(order, 2, 1) * (1 - half))
    variances = (1 - rho**2 - ends / gain) / gain
    return variances[..., 1:].mean(axis=-1) / variances[..., 0]


def _persistence(centred: np.ndarray, variance: np.ndarray, lag: int, doubt: float) -> np.ndarray:
    """The AR(1) coefficient that gives the autocorrelation seen at `lag`, after Kendall's (1954) bias correction."""
    n = len(centred)
    seen = doubt + _products(centred, lag) / (n * np.where(variance > 0, variance, 1))
    return np.minimum(np.maximum(0, seen + (1 + 3 * np.maximum(0, seen)) * lag / n) ** (1 / lag), 1 - 1 / n)


def _products(centred: np.ndarray, lag: int) -> np.ndarray:
    return np.einsum("i...,i...->...", centred[lag:], centred[: len(centred) - lag])


def autocovariances(centred: np.ndarray, lags: int) -> np.ndarray:
    """Lags 0 to `lags`, each divided by n."""
    n = len(centred)
    if lags <= _MOST_DIRECT_LAGS:
        return np.array([_products(centred, lag) for lag in range(lags + 1)]) / n
    size = 1 << (n + lags).bit_length()
    spectrum = np.fft.rfft(centred, size, axis=0)
    return np.fft.irfft(spectrum.real**2 + spectrum.imag**2, size, axis=0)[: lags + 1] / n


def _quadratic_spectral(x: np.ndarray) -> np.ndarray:
    angle = 1.2 * np.pi * x
    return np.where(angle < 1e-3, 1 - angle**2 / 10, 3 * (np.sin(angle) / angle - np.cos(angle)) / angle**2)


KERNELS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "truncated": lambda x: np.where(x < 1, 1.0, 0.0),
    "bartlett": lambda x: np.maximum(0, 1 - x),
    "parzen": lambda x: np.where(x <= 0.5, 1 - 6 * x**2 + 6 * x**3, 2 * np.maximum(0, 1 - x) ** 3),
    "quadratic-spectral": _quadratic_spectral,
}
_ANDREWS = {"bartlett": (1.1447, 1), "parzen": (2.6614, 2), "quadratic-spectral": (1.3221, 2)}  # constant, order


def kernel_variance(centred: np.ndarray, kernel: str, bandwidth: Any) -> np.ndarray:
    """The autocovariances, weighted by the kernel at lag / bandwidth. Only the truncated kernel can go negative."""
    n = len(centred)
    lags = n - 1 if kernel == "quadratic-spectral" else min(n, math.ceil(np.max(bandwidth))) - 1
    gamma = autocovariances(centred, max(lags, 0))
    steps = np.arange(1, len(gamma)).reshape(-1, *[1] * (centred.ndim - 1))
    return gamma[0] + 2 * np.sum(KERNELS[kernel](steps / np.maximum(bandwidth, 1e-9)) * gamma[1:], axis=0)


def andrews_bandwidth(centred: np.ndarray, kernel: str, *, pooled: bool = False) -> np.ndarray:
    """Andrews' (1991) bandwidth from an AR(1) fit to each column, or one bandwidth for the columns `pooled`."""
    before, after = centred[:-1] - centred[:-1].mean(axis=0), centred[1:] - centred[1:].mean(axis=0)
    spread = np.sum(before**2, axis=0)
    rho = np.clip(np.sum(before * after, axis=0) / np.where(spread > 0, spread, 1), -0.999, 0.999)
    constant, order = _ANDREWS[kernel]
    curvature = 4 * rho**2 / ((1 - rho) ** 4 if order == 2 else (1 - rho**2) ** 2)
    if pooled:
        weights = np.mean((after - rho * before) ** 2, axis=0) ** 2 / (1 - rho) ** 4
        curvature = np.sum(weights * curvature) / max(np.sum(weights), np.finfo(float).tiny)
    return constant * (curvature * len(centred)) ** (1 / (2 * order + 1))


def _newey_west(centred: np.ndarray, h: int) -> LongRun:
    return LongRun(kernel_variance(centred, "bartlett", h), Student(), f"Newey-West, lag {h - 1}, normal reference", h)


def _hln(kernel: str) -> Callable[[np.ndarray, int], LongRun]:
    def estimate(centred: np.ndarray, h: int) -> LongRun:
        n = len(centred)
        shrinkage = (n + 1 - 2 * h + h * (h - 1) / n) / n
        method = f"Harvey-Leybourne-Newbold, {kernel} weights to lag {h - 1}, {n - 1} degrees of freedom"
        return LongRun(kernel_variance(centred, kernel, h) / shrinkage, Student(n - 1), method, h)

    return estimate


def _andrews(kernel: str) -> Callable[[np.ndarray, int], LongRun]:
    def estimate(centred: np.ndarray, h: int) -> LongRun:
        bandwidth = andrews_bandwidth(centred, kernel)
        method = f"{kernel} kernel, Andrews bandwidth, normal reference"
        return LongRun(kernel_variance(centred, kernel, bandwidth), Student(), method, bandwidth)

    return estimate


ESTIMATORS: dict[str, Callable[[np.ndarray, int], LongRun]] = {
    "ewc": ewc,
    "newey-west": _newey_west,
    "hln": _hln("truncated"),
    "hln-bartlett": _hln("bartlett"),
    "quadratic-spectral": _andrews("quadratic-spectral"),
    "parzen": _andrews("parzen"),
}
