"""Hold an error rate over many tests: many at once, or one that is repeated as data arrives.

For repeated looks, the boundary is Robbins' (1970) normal mixture, applied to the normal score of the ordinary test.
It depends only on how many independent windows have passed, so nothing is stored between looks.
"""

import math
from typing import Any

import numpy as np
from scipy import special

# The variance of the mixture, in standard deviations of one window: the boundary is tightest after about 30 windows.
_MIXTURE = 0.25


def level_of_look(alpha: float, windows: float, standing: bool = True) -> float:
    """The two-sided level for one look that spends `alpha` over all of them. If not `standing`, it is the only one."""
    if not standing:
        return alpha
    information = _MIXTURE * windows
    score = math.sqrt((1 + 1 / information) * (math.log1p(information) - 2 * math.log(alpha)))
    return max(2 * float(special.ndtr(-score)), 1e-60)


def anytime_pvalue(pvalue: Any, windows: Any) -> np.ndarray:
    """The smallest `alpha` whose `level_of_look` this p-value meets."""
    information = _MIXTURE * windows
    log_evidence = special.ndtri(pvalue / 2) ** 2 / (2 + 2 / information) - np.log1p(information) / 2
    return np.exp(-np.maximum(log_evidence, 0))


def benjamini_hochberg(pvalues: np.ndarray) -> np.ndarray:
    """Adjusted p-values: of those below alpha, a share of at most alpha is expected to be false alarms.

    Undefined p-values stay undefined and are not counted. Benjamini and Hochberg (1995).

    >>> benjamini_hochberg(np.array([0.01, 0.04, np.nan, 0.03])).tolist()
    [0.03, 0.04, nan, 0.04]
    """
    pvalues = np.asarray(pvalues, dtype=float)
    count = np.count_nonzero(~np.isnan(pvalues))
    descending = np.argsort(pvalues)[:count][::-1]
    adjusted = np.full(len(pvalues), np.nan)
    adjusted[descending] = np.minimum.accumulate(pvalues[descending] * count / np.arange(count, 0, -1))
    return adjusted
