"""Refuse a table whose values cannot be what it was given as: levels as returns, returns as levels, or percent."""

import numpy as np

from tsevaluate.errors import InputError
from tsevaluate.stats.returns import SMOOTH, may_not_be_returns, roughness, why_not_returns
from tsevaluate.trading.grids import Grid

_FEWEST_ROWS = 24  # on fewer, the shape of a series says too little to refuse it
_MONTHS, _WEEKS = 12, 52  # in a year
# No traded asset moves by more than this in most periods.
_LARGE_DAILY_MOVE, _LARGE_MONTHLY_MOVE = 0.1, 0.25
_NEAR_ONE = 0.1  # gross returns have a mean this close to 1
_AS_ROUGH_AS_RETURNS = 1.4  # and a `roughness` above this
_FIRST_STEPS = 10  # of an equity curve, which give its mean step
_STEPS_FROM_ZERO = 3  # an equity curve starts at least this many mean steps above zero
_SPLIT_RATIOS = np.array([1.5, 2, 3, 4, 5, 6, 7, 8, 10, 15, 20, 25, 30, 40, 50, 100])
_LEAST_SPLIT = 0.36  # in log returns: three for two, less a day's move
_MOST_NAMED = 3  # suspected splits, in one warning
_LEAST_REVERSE = 0.8  # a reverse split is one for two or more
_USUAL_MOVES_IN_A_SPLIT = 12  # a split is more than this many times the asset's median move
_USUAL_MOVES_BESIDE_IT = 3  # and within this many median moves of a split ratio
_SPLIT_TOLERANCE = (0.01, 0.06)  # the least and the most that this distance may be, in log returns
_LEAVE_OUT = "If it is neither a strategy nor an asset, leave it out, or name the candidates (--candidate NAME)."


def refuse_unlike_returns(grid: Grid, periods_per_year: float | None, unit: str | None, spans: int = 1) -> None:
    """Refuse levels or percentages given as returns. With `unit="shares"`, large or smooth returns are believed."""
    smooth = 0 if unit == "shares" else SMOOTH / spans**2
    for at in np.flatnonzero(may_not_be_returns(grid.values, smooth)).tolist():
        if why := why_not_returns(_present(grid, at), smooth):
            raise InputError(
                f"{_label(grid, at)} {why}, so it is not read as one-period returns. Give prices and equity curves "
                "with --prices, or as strategies with --signals-are levels. Profits in money need --capital. Add 1 to "
                f"cumulative returns first, and take 1 from gross returns. {_LEAVE_OUT} Real returns that are this "
                "smooth, or are in percent, need their unit stated: --returns-in shares, or --returns-in percent."
            )
    if unit is None and spans == 1 and (column := _moves_too_much(grid.values, periods_per_year)) is not None:
        typical = np.nanmedian(np.abs(grid.values[:, column]))
        raise InputError(
            f"{_label(grid, column)} typically moves by {typical:.2g} a period, which "
            "looks like percent. Say which it is: --returns-in percent, or --returns-in shares."
        )


def refuse_unlike_prices(grid: Grid) -> None:
    """Refuse gross returns given as prices. One pegged asset may look like them, so every column has to."""
    if all(_like_gross_returns(_present(grid, at)) for at in range(grid.values.shape[1])):
        raise _gross_returns_error(grid, 0)


def refuse_unlike_equity(grid: Grid, returns: np.ndarray, periods_per_year: float | None) -> None:
    for at in range(grid.values.shape[1]):
        levels = _present(grid, at)
        if _like_gross_returns(levels):
            raise _gross_returns_error(grid, at)
        first_steps = np.abs(np.diff(levels[: _FIRST_STEPS + 1]))
        if len(levels) >= _FEWEST_ROWS and levels[0] < _STEPS_FROM_ZERO * first_steps.mean():
            raise InputError(
                f"{_label(grid, at)} starts at {levels[0]:.3g}, within a few steps of zero, so it is no equity "
                f"curve. Add 1 to cumulative returns, or the starting capital to cumulative profit. {_LEAVE_OUT}"
            )
    if (wild := _moves_too_much(returns, periods_per_year)) is not None:
        raise InputError(f"{_label(grid, wild)} moves too much in most periods to be an equity curve. {_LEAVE_OUT}")


def suspected_splits(grid: Grid, returns: np.ndarray) -> str | None:
    """A warning about `split_moves`, if there are any."""
    if not (moves := split_moves(returns)):
        return None
    return (
        f"{describe_moves(grid, returns, moves)}. That looks like an unadjusted split, and is counted as a real gain "
        "or loss. If it is a split, give adjusted prices."
    )


def split_moves(returns: np.ndarray) -> list[tuple[int, int]]:
    """The row and column of each move that is far beyond its asset's usual ones, and close to a share split's ratio."""
    if np.expm1(-_LEAST_SPLIT) < returns.min() and returns.max() < np.expm1(_LEAST_SPLIT):
        return []
    moves, found = np.abs(np.log1p(np.where(returns > -1, returns, 0))), []
    for column in np.flatnonzero(moves.max(axis=0) > _LEAST_SPLIT):
        own = moves[:, column]
        usual = np.median(own[own > 0])
        rows = np.flatnonzero(own > max(_LEAST_SPLIT, _USUAL_MOVES_IN_A_SPLIT * usual))
        distance = np.abs(own[rows, None] - np.log(_SPLIT_RATIOS)).min(axis=1, initial=np.inf)
        near = distance < np.clip(_USUAL_MOVES_BESIDE_IT * usual, *_SPLIT_TOLERANCE)
        near &= (returns[rows, column] < 0) | (returns[rows, column] > _LEAST_REVERSE)
        found += [(int(row), int(column)) for row in rows[near]]
    return found


def describe_moves(grid: Grid, returns: np.ndarray, found: list[tuple[int, int]]) -> str:
    names = grid.columns or [grid.name] * returns.shape[1]
    named = [
        f"{names[column]} moves by {returns[row, column]:+.0%} at {grid.label(row)}"
        for row, column in found[:_MOST_NAMED]
    ]
    more = f", and there are {len(found) - _MOST_NAMED:,} more such moves" if len(found) > _MOST_NAMED else ""
    return "; ".join(named) + more


def _moves_too_much(returns: np.ndarray, periods_per_year: float | None) -> int | None:
    """The first column whose moves are mostly too large to be real. A year or a quarter can bring any move."""
    periods = periods_per_year or _MONTHS
    if periods < _MONTHS:
        return None
    size = np.abs(returns)
    large = np.count_nonzero(size > (_LARGE_DAILY_MOVE if periods > _WEEKS else _LARGE_MONTHLY_MOVE), axis=0)
    if not large.any():
        return None
    moves = np.count_nonzero(size > 0, axis=0)
    return next(map(int, np.flatnonzero((moves >= _FEWEST_ROWS) & (2 * large > moves))), None)


def _like_gross_returns(values: np.ndarray) -> bool:
    if len(values) < _FEWEST_ROWS or abs(values.mean() - 1) > _NEAR_ONE:
        return False
    return roughness(values) > _AS_ROUGH_AS_RETURNS


def _gross_returns_error(grid: Grid, at: int) -> InputError:
    return InputError(
        f"{_label(grid, at)} scatters around 1 and never drifts, like gross returns and unlike prices or equity. "
        "Take 1 from it, and give it as returns."
    )


def _present(grid: Grid, at: int) -> np.ndarray:
    values = grid.values[:, at]
    return values[~np.isnan(values)]


def _label(grid: Grid, at: int) -> str:
    return f'Column "{grid.columns[at]}" of {grid.name}' if grid.columns else grid.name
