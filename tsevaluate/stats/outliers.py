"""Find what makes a sure gain look erratic: a few outlying origins, a long breakdown, or losses that grow many-fold.

Arrays have origins on axis 0, and each column is treated alone.
"""

from functools import lru_cache

import numpy as np
from scipy import special

from tsevaluate.stats import fitted

_MAD_TO_DEVIATION = 1.4826  # for normal values
_HIGHEST_DEGREE = 4  # of a trend: enough to follow a step, or a wave that rises and falls
_ORIGINS_A_DEGREE = 4


def capped_gains(gains: np.ndarray, loss: np.ndarray) -> np.ndarray:
    """The gains, with favourable outliers pulled in. Their mean is no higher, so a lower bound on it is one on theirs.

    A disaster, which is further out than the better model's whole `loss`, counts as the best of the other origins.

    >>> capped_gains(np.array([[1.0, 1.0], [1.1, 1.1], [0.9, 0.9], [1.0, 1.0], [3.0, 90.0]]), np.array([9, 9]))[-1]
    array([2. , 1.1])
    """
    median = _median(gains)
    excess = gains - median
    deviation = _MAD_TO_DEVIATION * _median(np.abs(excess))
    cap = median + np.maximum(fitted.OUTLIER_DEVIATIONS * deviation, np.abs(median))
    disasters = (gains > cap) & (
        excess > np.maximum(fitted.DISASTER_DEVIATIONS * deviation, fitted.DISASTER_SHARE * loss)
    )
    capped = np.minimum(gains, cap)
    return np.where(disasters, capped.max(axis=0, where=~disasters, initial=0), capped)


def _median(values: np.ndarray) -> np.ndarray:
    """Of each column. NumPy sorts many times faster than it finds a median."""
    ordered, n = np.sort(values, axis=0), len(values)
    return (ordered[(n - 1) // 2] + ordered[n // 2]) / 2


def broken_origins(gains: np.ndarray, loss: np.ndarray, swing: np.ndarray, overlap: float) -> np.ndarray:
    """Where the reference broke down, if it did so too often to be an accident and the model never did.

    `loss` and `swing` are the mean and the standard deviation of the model's own loss by origin.

    >>> gains = np.array([[0.1, 9.0], [-0.1, 9.0], [9.0, 9.0], [9.0, 0.1], [9.0, -0.1]])
    >>> broken_origins(gains, np.ones(2), np.full(2, 0.1), 1).sum(axis=0).tolist()
    [3, 0]
    """
    threshold = np.maximum(loss, fitted.BREAKDOWN_DEVIATIONS * swing)
    broken = gains > threshold
    often = broken.sum(axis=0) >= fitted.FEWEST_BROKEN * overlap
    return broken & (often | (_still_broken(broken, overlap) > 0)) & (gains >= -threshold).all(axis=0)


def sure_share(gains: np.ndarray, broken: np.ndarray, overlap: float, level: float) -> np.ndarray:
    """How much of the gain at the broken origins can be counted on. Every column must have some.

    It takes breakdowns to be as rare as an exact binomial bound allows, and each as mild as the mildest seen.
    One that is still going on counts for its whole length, which can only grow.
    """
    n, count = len(gains), broken.sum(axis=0)
    rarest = special.betaincinv(count / overlap, (n - count) / overlap + 1, level / 2)
    rarest = np.maximum(rarest, _still_broken(broken, overlap) / n)
    return rarest * n * gains.min(axis=0, where=broken, initial=np.inf) / gains.sum(axis=0, where=broken)


def _still_broken(broken: np.ndarray, overlap: float) -> np.ndarray:
    """The length of the breakdown that reaches the last origin, or 0 if it is too short to be sure of."""
    length = np.logical_and.accumulate(broken[::-1], axis=0).sum(axis=0)
    return np.where(length >= fitted.FEWEST_STILL_BROKEN * overlap, length, 0)


def growth_trend(losses: np.ndarray) -> np.ndarray:
    """The smooth trend of losses that grow or shrink many-fold, with a geometric mean of 1. Otherwise 1 throughout.

    >>> growth_trend(np.array([[1.0, 5.0], [10.0, 6.0], [100.0, 7.0]])).round(3).tolist()
    [[0.1, 1.0], [1.0, 1.0], [10.0, 1.0]]
    """
    n, trend = len(losses), np.ones_like(losses)
    lowest = losses.min(axis=0)
    wide = (lowest > 0) & (losses.max(axis=0) > fitted.STRONG_GROWTH * lowest)
    if n < 3 or not wide.any():
        return trend
    degree = min(_HIGHEST_DEGREE, max(1, n // _ORIGINS_A_DEGREE))
    basis = _polynomials(n, degree)
    logs = np.log(losses[:, wide])
    logs -= logs.mean(axis=0)
    smooth = (logs.T @ basis @ basis.T).T
    spare = n - 1 - degree
    explained, left = np.square(smooth).sum(axis=0) / degree, np.square(logs - smooth).sum(axis=0) / spare
    real = explained > special.fdtri(degree, spare, 1 - fitted.GROWTH_LEVEL) * left
    strong = np.ptp(smooth, axis=0) > np.log(fitted.STRONG_GROWTH)
    trend[:, wide] = np.exp(np.where(real & strong, smooth, 0))
    return trend


@lru_cache(maxsize=4)
def _polynomials(n: int, degree: int) -> np.ndarray:
    """Orthonormal polynomials on n even steps, one a column, without the constant."""
    return np.linalg.qr(np.vander(np.linspace(-1, 1, n), degree + 1, increasing=True))[0][:, 1:]
