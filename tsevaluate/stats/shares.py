"""Intervals for a share of independent trials."""

from typing import Any

import numpy as np
from scipy.special import ndtri


def wilson(share: Any, trials: Any, alpha: float) -> tuple[Any, Any]:
    """Wilson's (1927) interval, which has width even where nothing happened.

    >>> [round(float(end), 3) for end in wilson(0.0, 20, 0.05)]
    [0.0, 0.161]
    """
    with np.errstate(all="ignore"):
        extra = ndtri(alpha / 2) ** 2 / trials
        centre, half = share + extra / 2, np.sqrt(extra * share * (1 - share) + extra**2 / 4)
        return np.maximum((centre - half) / (1 + extra), 0), np.minimum((centre + half) / (1 + extra), 1)
