"""A quick look at the gains by origin, so that `compare` need not see the tables that come nowhere near an accept."""

import numpy as np

from tsevaluate.stats.origins import origin_test
from tsevaluate.stats.outliers import capped_gains

NEAR = 3.0  # `compare` judges a table whose screened p-value is within this factor of its level


def distance_from_accept(
    gains: np.ndarray, rows: np.ndarray, reach: np.ndarray, level: float, standing: bool = False, uneven: bool = False
) -> np.ndarray:
    """Each column's p-value over the level that it must meet, without the rules that only ever widen an interval.

    It takes the better of the gains as they are and capped. It does not look for strong growth.
    `uneven` says that errors on one side cost more, for which the test takes fewer cosine terms.
    """
    shares, distance = rows / rows.sum(), np.full(gains.shape[1], np.inf)
    no_drift = np.full(gains.shape[1], np.finfo(float).eps), np.zeros(gains.shape)
    settings = {"weights": rows, "reach": reach, "alpha": level, "skew": False, "standing": standing}
    settings["costly"] = (np.zeros(gains.shape), np.zeros(gains.shape)) if uneven else None
    for version in (gains, capped_gains(gains, np.zeros(gains.shape[1]))):
        mean = shares @ version
        test = origin_test(mean, shares[:, None] * (version - mean), better=no_drift, **settings)
        distance = np.fmin(distance, np.where(mean > 0, test.pvalue / level, np.inf))
    return distance
