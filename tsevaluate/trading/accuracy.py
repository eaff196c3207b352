"""How forecasts compare with their h-period outcomes, as sums over each date's assets."""

import numpy as np

from tsevaluate.trading.cross_section import Ranks, rank_ic


def direction_terms(called: np.ndarray, right: np.ndarray) -> dict[str, np.ndarray]:
    """What the hit rate reads: the number of positions that ended on each date, and of those that had made money."""
    return {"calls": called.sum(axis=1, dtype=float), "hits": right.sum(axis=1, dtype=float)}


def fit_terms(forecast: np.ndarray, outcome: np.ndarray) -> dict[str, np.ndarray]:
    """What the correlations and R² read. f is a forecast and y its outcome, so "fy" is the sum of their products."""
    paired = ~np.isnan(forecast + outcome)
    f, y = np.where(paired, forecast, 0), np.where(paired, outcome, 0)
    terms = {"pairs": paired, "f": f, "y": y, "ff": f * f, "yy": y * y, "fy": f * y}
    sums = {name: values.sum(axis=1, dtype=float) for name, values in terms.items()}
    correlation = rank_ic(Ranks.of(np.where(paired, forecast, np.nan)), np.where(paired, outcome, np.nan))
    return sums | {"ranked": (~np.isnan(correlation)).astype(float), "rank_correlation": np.nan_to_num(correlation)}
