"""How forecasts compare with their h-period outcomes, as sums over each date's assets."""

import numpy as np

FEWEST_RANKED = 3  # assets


def direction_terms(called: np.ndarray, right: np.ndarray) -> dict[str, np.ndarray]:
    return {"calls": called.sum(axis=1, dtype=float), "hits": right.sum(axis=1, dtype=float)}


def fit_terms(forecast: np.ndarray, outcome: np.ndarray) -> dict[str, np.ndarray]:
    paired = ~np.isnan(forecast + outcome)
    f, y = np.where(paired, forecast, 0), np.where(paired, outcome, 0)
    terms = {"pairs": paired, "f": f, "y": y, "ff": f * f, "yy": y * y, "fy": f * y}
    sums = {name: values.sum(axis=1, dtype=float) for name, values in terms.items()}
    a, b = (_centred_ranks(values, paired) for values in (forecast, outcome))
    spread = np.sqrt(np.vecdot(a, a) * np.vecdot(b, b))
    ranked = (spread > 0) & (sums["pairs"] >= FEWEST_RANKED)
    return sums | {"ranked": 1.0 * ranked, "rank_correlation": ranked * np.vecdot(a, b) / np.where(ranked, spread, 1)}


def _centred_ranks(values: np.ndarray, paired: np.ndarray) -> np.ndarray:
    """Twice each row's ranks, about their mean. Stable sorts from both ends give ties their average."""
    up, down = (
        np.where(paired, side * values, np.inf).argsort(axis=1, stable=True).argsort(axis=1) for side in (1, -1)
    )
    return np.where(paired, up - down, 0.0)
