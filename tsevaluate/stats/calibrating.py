"""Turn a classifier's scores into probabilities that mean what they say."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, logit

Calibration = Callable[[np.ndarray], np.ndarray]
_EDGE = 1e-6  # how near to 0 and 1 a probability is taken to be, at the nearest


def _softened(events: np.ndarray) -> tuple[float, float]:
    """The least and the greatest chance that so many outcomes can vouch for (Platt, 1999)."""
    count = float(events.sum())
    return 1 / (len(events) - count + 2), (count + 1) / (count + 2)


def fit_sigmoid(scores: np.ndarray, events: np.ndarray, weights: np.ndarray) -> Calibration:
    """A logistic curve. Probabilities enter as log-odds, so that ones which are right already can stay as they are.

    >>> chances, events = np.repeat([0.4, 0.6], 1000), np.arange(2000) % 10 < np.repeat([1, 9], 1000)
    >>> fit_sigmoid(chances, events, np.ones(2000))(np.array([0.4, 0.5, 0.6])).round(2)
    array([0.1, 0.5, 0.9])
    """
    from scipy.optimize import minimize

    bounded = scores.min() >= 0 and scores.max() <= 1

    def odds(values: np.ndarray) -> np.ndarray:
        return logit(np.clip(values, _EDGE, 1 - _EDGE)) if bounded else values

    given, shares = odds(scores), weights / weights.sum()
    centre, spread = given.mean(), given.std() if np.ptp(given) else 1.0
    design = np.array([np.ones(len(given)), (given - centre) / spread])
    targets = np.where(events, *_softened(events)[::-1])
    scale = 1 / min(shares @ targets, 1 - shares @ targets)  # the optimiser's tolerance must suit rare events too

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        fitted = line @ design
        value = shares @ (np.logaddexp(0, fitted) - targets * fitted)
        return scale * value, scale * design @ (shares * (expit(fitted) - targets))

    level, slope = minimize(loss, [logit(shares @ targets), 0], jac=True, method="BFGS", tol=1e-7).x
    return lambda values: expit(level + slope * (odds(values) - centre) / spread)


def fit_isotonic(scores: np.ndarray, events: np.ndarray, weights: np.ndarray) -> Calibration:
    """The closest rising curve (Zadrozny and Elkan, 2002), kept off 0 and 1, where one surprise would ruin log loss."""
    from scipy.optimize import isotonic_regression

    counted = weights > 0
    levels, codes = np.unique(scores[counted], return_inverse=True)
    totals = np.bincount(codes, weights[counted])
    fitted = isotonic_regression(np.bincount(codes, (weights * events)[counted]) / totals, weights=totals).x
    least, most = _softened(events)
    mean = float(np.average(events, weights=weights))
    fitted = np.clip(fitted, least * min(1, mean / events.mean()), most)
    return lambda values: np.where(np.isnan(values), np.nan, np.interp(values, levels, fitted))
