"""Tell one-period returns from what is often given in their place: prices, equity curves and running totals."""

from collections.abc import Hashable, Sequence

import numpy as np

from tsevaluate.errors import InputError

_LEAST_LEVEL = 0.5  # no strategy gains this much in most periods and never loses
_FEWEST_LEVELS, _FEWEST_TO_WANDER = 12, 24
_SCREENED_ROWS = 64
_MOST_CASH_RATE, _MOST_CASH_LOSSES = 0.01, 0.05
# Roughness is about 2 * (1 - autocorrelation): 2 for returns, and under 80 / n for all but a rare random walk.
SMOOTH = 0.4
_WALK_TIMES_ROWS = 80
# The array tests allow for strong autocorrelation, so they refuse only what is far smoother, over many rows.
_SMOOTH_FOR_TESTS, _FEWEST_FOR_TESTS = 0.1, 100
# Short, persistent returns in percent may never dip below zero, but unlike equity they come within reach of it.
CLEARANCE_OF_LEVELS = 3.0  # standard deviations


def roughness(values: np.ndarray) -> float:
    """The von Neumann ratio: the mean squared step over the variance. NaN for a constant."""
    steps, centred = np.diff(values), values - values.mean()
    return float(steps @ steps / (centred @ centred)) if steps.any() else np.nan


def is_cash_rate(values: np.ndarray) -> bool:
    """Small, slow to change and hardly ever negative, as the return on cash is."""
    if len(values) < _FEWEST_TO_WANDER or np.mean(values < 0) > _MOST_CASH_LOSSES:
        return False
    return bool(0 < values.mean() < _MOST_CASH_RATE and not roughness(values) >= SMOOTH)


def _wanders(values: np.ndarray, smooth: float) -> bool:
    """One spell of large gains also makes returns smooth, but it leaves their ranks rough."""
    return roughness(values) < smooth and roughness(np.searchsorted(np.sort(values), values)) < 2 * smooth


def why_not_returns(values: np.ndarray, smooth: float = SMOOTH, clearance: float = 0.0) -> str | None:
    """What one series with no missing value looks like, as a clause, if it cannot be one-period returns.

    To count as never negative, it must stay `clearance` standard deviations above zero, or be very smooth.
    """
    if len(values) < 3:
        return None
    clear = values.min() >= clearance * values.std() or (values.min() >= 0 and roughness(values) < _SMOOTH_FOR_TESTS)
    middle = np.median(values) if clear and np.ptp(values) else 0
    if middle > _LEAST_LEVEL and (len(values) >= _FEWEST_LEVELS or values.std() < middle / 4):
        return f"is never negative and is typically {middle:.4g}, like prices, equity, gross returns or volumes"
    if len(values) >= _FEWEST_TO_WANDER and _wanders(values, smooth) and not is_cash_rate(values):
        return "stays close to its last value, like cumulative returns, prices or returns that overlap"
    return None


def check_returns(
    name: str, values: np.ndarray, columns: Sequence[Hashable] | None, h: int = 1, clearance: float = 0.0
) -> None:
    """For the array functions, whose returns may be in any unit and may overlap for `h` rows."""
    rows = len(values)
    smooth = min(_SMOOTH_FOR_TESTS / h, _WALK_TIMES_ROWS / rows) if rows >= _FEWEST_FOR_TESTS else 0
    table = values.reshape(rows, -1)
    for at in np.flatnonzero(may_not_be_returns(table, smooth)).tolist():
        if why := why_not_returns(table[:, at], smooth, clearance):
            where = f'Column "{columns[at] if columns else at}" of {name}' if values.ndim == 2 else name
            raise InputError(
                f"{where} {why}. Give one-period returns: levels.pct_change().dropna() for prices or equity, "
                "gross returns minus 1, or the differences of a running total. "
                "If these are returns in percent, divide them by 100."
            )


def may_not_be_returns(table: np.ndarray, smooth: float) -> np.ndarray:
    """A quick screen of all columns at once, on their first rows. It passes nearly all real returns."""
    head = table[:_SCREENED_ROWS]
    steps = np.diff(head, axis=0)
    rough = np.einsum("ij,ij->j", steps, steps) > max(smooth, 1) * len(head) * head.var(axis=0)
    return ~(rough & (head.min(axis=0) < 0))
