"""Means and Sharpe ratios: from sums alone, or with what each row adds to their error (the delta method)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tsevaluate.stats.inputs import rounding_noise, without_noise

SMALLEST_GAP = 1e-150  # below this a square underflows, and any gap would look constant
UNDEFINED_SHARPE = "Returns that never vary have no Sharpe ratio, so neither it nor a test of it is defined."
_NO_VARIANCE = 1e-13  # of the mean square: what is left of a constant by rounding


@dataclass(frozen=True, slots=True)
class Linearised:
    """One estimate a column, whose error is, to first order, the mean of that column of `influence`."""

    estimate: np.ndarray  # (columns,); NaN where undefined
    influence: np.ndarray  # (n, columns), centred; zero where the estimate is undefined
    noise: np.ndarray  # (columns,): an estimate or an influence this small is only rounding

    def denoised(self) -> np.ndarray:
        """The estimates, with zero for those that are only rounding."""
        return without_noise(self.estimate, self.noise)

    def varying(self) -> np.ndarray:
        """The positions of the columns that are defined and have a variance."""
        spread = np.sqrt(np.einsum("ij,ij->j", self.influence, self.influence) / len(self.influence))
        return np.flatnonzero((spread > self.noise) & ~np.isnan(self.estimate))

    def __sub__(self, other: "Linearised") -> "Linearised":
        return Linearised(self.estimate - other.estimate, self.influence - other.influence, self.noise + other.noise)


def mean_difference(a: np.ndarray, b: np.ndarray) -> Linearised:
    """The mean of a minus b, for arrays of shape (n, columns)."""
    gaps = a - b
    return Linearised(_centre(gaps), gaps, np.maximum(rounding_noise(a, b), SMALLEST_GAP))


def sharpe_ratio(returns: np.ndarray) -> Linearised:
    """Each column's mean over its sample standard deviation, per period; NaN where the returns never vary.

    >>> sharpe_ratio(np.array([[0.02, 0.1], [-0.01, 0.1], [0.02, 0.1]])).estimate.round(3).tolist()
    [0.577, nan]
    """
    n, noise = len(returns), rounding_noise(returns)
    scores = returns.astype(float)
    mean = _centre(scores)
    deviation = np.sqrt(np.einsum("ij,ij->j", scores, scores) / (n - 1))
    varies = deviation > noise
    scale = np.divide(1, deviation, out=np.zeros_like(deviation), where=varies)
    scores *= scale
    ratio = mean * scale
    scores *= 1 - ratio * n / (2 * n - 2) * scores
    _centre(scores)
    return Linearised(np.where(varies, ratio, np.nan), scores, noise * scale * (1 + np.abs(ratio)))


def _centre(values: np.ndarray) -> np.ndarray:
    """Subtract each column's mean in place, and return it. The second pass removes the rounding of the first."""
    mean = values.mean(axis=0)
    values -= mean
    rest = values.mean(axis=0)
    values -= rest
    return mean + rest


def deviation(n: Any, mean: Any, square: Any) -> Any:
    """The sample standard deviation."""
    variance = square - mean**2
    return np.sqrt(np.where(variance > _NO_VARIANCE * square, variance, 0) * n / (n - 1))


def sharpe_of_moments(n: Any, mean: Any, square: Any) -> Any:
    """A period's Sharpe ratio, or NaN where the returns never vary."""
    with np.errstate(all="ignore"):
        spread = deviation(n, mean, square)
        return np.where(spread > 0, mean / spread, np.nan)
