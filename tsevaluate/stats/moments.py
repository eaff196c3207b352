"""A spread and a Sharpe ratio from sums alone: the count, the mean and the mean square."""

from typing import Any

import numpy as np

_NO_VARIANCE = 1e-13  # of the mean square: what is left of a constant by rounding


def deviation(n: Any, mean: Any, square: Any) -> Any:
    """The sample standard deviation."""
    variance = square - mean**2
    return np.sqrt(np.where(variance > _NO_VARIANCE * square, variance, 0) * n / (n - 1))


def sharpe_of_moments(n: Any, mean: Any, square: Any) -> Any:
    """A period's Sharpe ratio, or NaN where the returns never vary."""
    with np.errstate(all="ignore"):
        spread = deviation(n, mean, square)
        return np.where(spread > 0, mean / spread, np.nan)
