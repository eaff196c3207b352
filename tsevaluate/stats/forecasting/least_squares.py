"""Many small nonlinear least-squares problems at once. SciPy solves one at a time, which takes far longer."""

from collections.abc import Callable

import numpy as np

# Takes the numbers of some problems, and parameters by problem, trial and parameter. Gives residuals likewise.
Residuals = Callable[[np.ndarray, np.ndarray], np.ndarray]

_DIFFERENCE_STEP = 1e-6  # for finite differences, so parameters must be of about unit size
_FIRST_DAMPING, _DAMPING_CHANGE = 1e-2, 8.0
_MOST_STEPS = 20


def best_trial(residuals: Residuals, trials: np.ndarray) -> np.ndarray:
    """Each problem's parameters with the least sum of squares, among its `trials`."""
    problems = np.arange(len(trials))
    return trials[problems, _squares(residuals(problems, trials)).argmin(axis=1)]


def minimise(
    residuals: Residuals, start: np.ndarray, low: np.ndarray, high: np.ndarray, tolerance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each problem's parameters within the bounds, and their sum of squares, by Levenberg and Marquardt's method.

    A problem is left once a step changes its sum of squares by a share below its `tolerance`.
    """
    count, size = start.shape
    best, trial, least = start.copy(), start.copy(), np.full(count, np.inf)
    gradient, curvature = np.zeros((count, size)), np.zeros((count, size, size))
    damping, running = np.full(count, _FIRST_DAMPING * _DAMPING_CHANGE), np.arange(count)
    offsets = np.vstack([np.zeros(size), _DIFFERENCE_STEP * np.eye(size)])
    for _ in range(_MOST_STEPS):
        found = residuals(running, trial[running, None] + offsets)
        squares, slopes = _squares(found), (found[:, 1:] - found[:, :1]) / _DIFFERENCE_STEP
        better = (squares[:, 0] < least[running]) & np.isfinite(squares).all(axis=1)
        settled = np.abs(squares[:, 0] - least[running]) <= tolerance[running] * squares[:, 0]
        moved, slopes = running[better], slopes[better]
        best[moved], least[moved] = trial[moved], squares[better, 0]
        gradient[moved], curvature[moved] = np.vecdot(slopes, found[better, :1]), slopes @ slopes.mT
        damping[running] *= np.where(better, 1 / _DAMPING_CHANGE, _DAMPING_CHANGE)
        running = running[~(settled & np.isfinite(squares[:, 0])) & np.isfinite(least[running])]
        if not len(running):
            break
        at, uphill = best[running], gradient[running]
        free = ~(((at <= low) & (uphill > 0)) | ((at >= high) & (uphill < 0)))
        trial[running] = np.clip(at - _step(curvature[running], uphill, damping[running], free), low, high)
    return best, least


def _squares(residuals: np.ndarray) -> np.ndarray:
    squares = np.vecdot(residuals, residuals)
    return np.where(np.isnan(squares), np.inf, squares)


def _step(curvature: np.ndarray, gradient: np.ndarray, damping: np.ndarray, free: np.ndarray) -> np.ndarray:
    """The damped Gauss-Newton step in the `free` parameters. The others press against a bound, and stay there."""
    diagonal = np.einsum("ijj->ij", curvature)
    ridge = np.maximum(damping, _DIFFERENCE_STEP)[:, None] * (
        diagonal + _DIFFERENCE_STEP * diagonal.max(axis=1, keepdims=True) + 1e-100
    )
    system = curvature * free[:, None] * free[:, :, None] + ridge[:, None] * np.eye(free.shape[1])
    return np.linalg.solve(system, (gradient * free)[:, :, None])[:, :, 0]
