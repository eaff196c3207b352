"""Find what makes a sure gain look erratic: a few outlying origins, or losses that grow many-fold.

Arrays have origins on axis 0, and each column is treated alone.
"""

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
    median = np.median(gains, axis=0)
    excess = gains - median
    deviation = _MAD_TO_DEVIATION * np.median(np.abs(excess), axis=0)
    cap = median + np.maximum(fitted.OUTLIER_DEVIATIONS * deviation, np.abs(median))
    disasters = (gains > cap) & (
        excess > np.maximum(fitted.DISASTER_DEVIATIONS * deviation, fitted.DISASTER_SHARE * loss)
    )
    capped = np.minimum(gains, cap)
    return np.where(disasters, capped.max(axis=0, where=~disasters, initial=0), capped)


def growth_trend(losses: np.ndarray) -> np.ndarray:
    """The smooth trend of losses that grow or shrink many-fold, with a geometric mean of 1. Otherwise 1 throughout.

    >>> growth_trend(np.array([[1.0, 5.0], [10.0, 6.0], [100.0, 7.0]])).round(3).tolist()
    [[0.1, 1.0], [1.0, 1.0], [10.0, 1.0]]
    """
    n, trend = len(losses), np.ones(losses.shape)
    lowest = losses.min(axis=0)
    wide = (lowest > 0) & (losses.max(axis=0) > fitted.STRONG_GROWTH * lowest)
    if n < 3 or not wide.any():
        return trend
    degree = min(_HIGHEST_DEGREE, max(1, n // _ORIGINS_A_DEGREE))
    basis = np.linalg.qr(np.vander(np.linspace(-1, 1, n), degree + 1, increasing=True))[0][:, 1:]
    logs = np.log(losses[:, wide])
    logs -= logs.mean(axis=0)
    smooth = basis @ (basis.T @ logs)
    spare = n - 1 - degree
    explained, left = np.square(smooth).sum(axis=0) / degree, np.square(logs - smooth).sum(axis=0) / spare
    real = explained > special.fdtri(degree, spare, 1 - fitted.GROWTH_LEVEL) * left
    strong = np.ptp(smooth, axis=0) > np.log(fitted.STRONG_GROWTH)
    trend[:, wide] = np.exp(np.where(real & strong, smooth, 0))
    return trend
