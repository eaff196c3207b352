"""Line one date-by-asset table up with another, by label."""

import numpy as np

from tsevaluate.data.calendar import ticks
from tsevaluate.errors import InputError
from tsevaluate.trading.grids import Grid


def rows_of(grid: Grid, on: Grid) -> tuple[np.ndarray, np.ndarray]:
    """For each row of `on`, the last row of `grid` that is no later (-1 if none), and whether the dates are equal."""
    if grid.times is None or on.times is None:
        if len(grid.values) != len(on.values):
            raise InputError(
                f"{grid.name} has {len(grid.values):,} rows and {on.name} has {len(on.values):,}. "
                "Give both for the same periods, or give both with dates."
            )
        return np.arange(len(on.values)), np.ones(len(on.values), bool)
    if grid.times.dtype.is_temporal() != on.times.dtype.is_temporal():
        raise InputError(
            f"{grid.name} starts at {grid.label(0)} and {on.name} at {on.label(0)}: one has dates, and the other row "
            "numbers. Give both the same kind of index."
        )
    zoned = all(getattr(times.dtype, "time_zone", None) for times in (grid.times, on.times))
    own, wanted = ticks(grid.times, not zoned), ticks(on.times, not zoned)
    rows = np.searchsorted(own, wanted, "right") - 1
    return rows, own[rows] == wanted


def on_dates(grid: Grid, on: Grid) -> np.ndarray:
    """A grid's values on another's dates. Dates beyond either end are left out, and one in between must match."""
    if grid.times is None and len(grid.values) == len(on.values):
        return grid.values
    rows, same = rows_of(grid, on)
    if len(rows) == len(grid.values) and same.all():
        return grid.values
    stray = ~np.isnan(grid.values).all(axis=1)
    stray[rows[same]] = False
    if same.any():
        stray[: rows[0] + 1] = stray[rows[-1] + 1 :] = False
    if stray.any() or not same.any():
        first = int(stray.argmax())
        near = min(int(np.searchsorted(rows, first)), len(rows) - 1)
        raise InputError(
            f"{grid.name} has {stray.sum():,} dates that {on.name} lacks, and {same.sum():,} that match. It has "
            f"{grid.label(first)}, where {on.name} has {on.label(near)}. Date each forecast by the day of the "
            "decision, on the market's own dates: none is moved, because moving one can look ahead."
        )
    return np.where(same[:, None], grid.values[rows], np.nan)


def on_assets(grid: Grid, values: np.ndarray, on: Grid) -> np.ndarray:
    """Values that have a grid's columns, under another's. Assets that it lacks are NaN, and its others are left out."""
    width = on.values.shape[1]
    if grid.columns == on.columns or not (grid.columns and on.columns) or values.shape[1] == width == 1:
        if values.shape[1] != width:
            many_signals = "For many signals on one asset, use screen_signals or compare_signals."
            remedy = many_signals if width == 1 else "To trade one column, name it: --column actual=NAME."
            raise InputError(
                f"{grid.name} has {values.shape[1]:,} columns and {on.name} has {width:,}. Give one column for each "
                f"asset. {remedy}"
            )
        return values
    found = np.array([grid.positions.get(asset, -1) for asset in on.columns])
    return np.where(found >= 0, values[:, found], np.nan)
