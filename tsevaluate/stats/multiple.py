"""Reading many p-values together."""

import numpy as np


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
