"""Date-by-asset tables: read them from arrays, frames and files, and line one up with another by label."""

import os
import sys
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from tsevaluate.data.calendar import ticks
from tsevaluate.data.layouts.names import ALIASES, plain
from tsevaluate.data.reading.options import ReadOptions
from tsevaluate.errors import InputError, listing

LARGEST = 1e100


@dataclass(frozen=True, eq=False)
class Grid:
    """Numbers by date (axis 0, oldest first) and column. A missing one is NaN."""

    name: str  # for messages
    values: np.ndarray
    times: pl.Series | None = None  # None for a bare array, whose rows pair by position
    columns: tuple[str, ...] | None = None
    single: bool = False  # it came as one series, not as a table
    index: Any = None  # the pandas labels of its rows, so that results go back in that kind

    @cached_property
    def positions(self) -> dict[str, int]:
        return {column: at for at, column in enumerate(self.columns or ())}

    def label(self, row: int) -> str:
        return f"position {row}" if self.times is None else str(self.times[int(row)]).removesuffix(" 00:00:00")

    def fault(self, bad: np.ndarray, remedy: str) -> InputError:
        """The error that names the first of some unusable cells."""
        row, column = np.unravel_index(bad.argmax(), bad.shape)
        where = f' in column "{self.columns[column]}"' if self.columns else f" in column {column}" * (not self.single)
        found = f"{self.values[row, column]:g} at {self.label(int(row))}{where} ({bad.sum():,} such in all)"
        return InputError(f"{self.name} has {found}. {remedy}")

    def take(self, columns: list[int]) -> "Grid":
        names = self.columns and tuple(self.columns[at] for at in columns)
        return replace(self, values=self.values[:, columns], columns=names)

    def rows(self, span: slice) -> "Grid":
        times, index = (None if labels is None else labels[span] for labels in (self.times, self.index))
        return replace(self, values=self.values[span], times=times, index=index)


def read_grid(source: Any, name: str, options: ReadOptions | None = None) -> Grid:
    grids = read_grids(source, name, options)
    if len(grids) > 1:
        raise InputError(
            f"{next(iter(grids.values())).name} has a row for each date and asset, and several columns of numbers: "
            f"{listing(grids)}. Keep the one that holds the {name}."
        )
    return next(iter(grids.values()))


def read_grids(source: Any, name: str, options: ReadOptions | None = None) -> dict[str, Grid]:
    """A wide table is one grid, under "". A long one, with a column of assets, gives one for each numeric column."""
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else name
    pandas = hasattr(getattr(source, "index", None), "get_indexer")
    if pandas and (grid := _from_pandas(source, name)):
        return {"": _checked(grid)}
    if isinstance(source, np.ndarray | list | tuple | pl.Series):
        return {"": _checked(_bare(source, name))}
    from tsevaluate.data.sources import read_table

    try:
        grids = _from_table(read_table(source, options), name, options or ReadOptions())
    except InputError as error:
        raise InputError(str(error) if name in str(error) else f"{name}: {error}") from None
    for key, grid in grids.items():
        index = sys.modules["pandas"].Index(grid.times.to_pandas()) if pandas and grid.times is not None else None
        grids[key] = _checked(replace(grid, index=index))
    return grids


def _bare(source: Any, name: str) -> Grid:
    try:
        values: np.ndarray = np.ma.filled(np.ma.asarray(source, float), np.nan)
    except (TypeError, ValueError):
        raise InputError(f"{name} must hold only numbers, one row a period.") from None
    if values.ndim not in (1, 2) or not values.size:
        raise InputError(f"{name} has shape {values.shape}. Give one row a period, and one column an asset.")
    return Grid(name, values.reshape(len(values), -1), single=values.ndim == 1)


def _from_pandas(source: Any, name: str) -> Grid | None:
    """Numbers under an index of times or steps need no reading. Anything else is read as a table."""
    index, single = source.index, source.ndim == 1
    stamps = index.to_timestamp() if index.inferred_type == "period" else index
    if index.nlevels > 1 or stamps.dtype.kind not in "Miu" or not source.size:
        return None
    if stamps.dtype.kind != "M" and not single and _counts_time(source.columns[0], source.dtypes.iloc[0].kind in "iu"):
        return None
    values = source.to_numpy()
    if values.dtype.kind not in "fiub":
        if any(dtype.kind not in "fiub" for dtype in ([source.dtype] if single else source.dtypes)):
            return None
        values = source.to_numpy(float, na_value=np.nan)
    if getattr(stamps, "tz", None) is not None:
        times = pl.Series("time", stamps).dt.cast_time_unit("us")
    else:
        times = pl.Series("time", stamps.values.astype("M8[us]" if stamps.dtype.kind == "M" else np.int64))
    columns = None if single else tuple(map(str, source.columns.tolist()))
    return Grid(name, values.astype(float, copy=False).reshape(len(index), -1), times, columns, single, index)


def _counts_time(column: Any, whole: bool) -> bool:
    return whole and plain(str(column)) in (*ALIASES["time"], *ALIASES["origin"])


def _from_table(table: pl.DataFrame, name: str, options: ReadOptions) -> dict[str, Grid]:
    dated = [c.name for c in table if c.dtype.is_temporal() or _counts_time(c.name, c.dtype.is_integer())]
    stated = (options.columns or {}).get("origin") or next((c for c in dated if plain(c) in ALIASES["origin"]), None)
    outcomes = [column for column in table.columns if plain(column) in ("actual", "actuals", "y_true")]
    if stated not in dated and (len(dated) > 1 or outcomes):
        raise InputError(
            f"{name} has {listing([*dated, *outcomes])}, and does not say which date is the day of the decision. "
            'Trading on the date that a forecast is for would look ahead. Name that day\'s column "origin".'
        )
    when = str(stated) if stated in dated else next(iter(dated), None)
    horizons = [column for column in table.columns if outcomes and plain(column) in ("h", "horizon")]
    rest = table.drop(*dated, *outcomes, *horizons)
    numbers = [column.name for column in rest if column.dtype.is_numeric() or column.dtype == pl.Boolean]
    keys = [column for column in rest.columns if column not in numbers]
    if not numbers or not len(table) or len(keys) > (when is not None):
        raise InputError(
            f"{name} has {len(table):,} rows and columns {listing(table.columns)}. Give a column of dates and a column "
            "of numbers for each asset, or columns of dates, assets and numbers."
        )
    values = np.column_stack([rest[column].cast(pl.Float64).to_numpy() for column in numbers])
    if when is None or not keys:
        return {"": Grid(name, values, table[when] if when else None, tuple(numbers))}
    return dict(zip(numbers, _widened(table[when], rest[keys[0]].cast(pl.String), values, name), strict=True))


def _widened(times: pl.Series, assets: pl.Series, values: np.ndarray, name: str) -> list[Grid]:
    if times.has_nulls() or assets.has_nulls():
        raise InputError(f"{name} has a row with no date or no asset. Fill it in, or remove it.")
    dates, names = times.unique().sort(), assets.unique().sort()
    row, column = (labels.rank("dense").cast(pl.Int64).to_numpy() - 1 for labels in (times, assets))
    if (repeated := pl.Series(row * len(names) + column).is_duplicated()).any():
        at = int(repeated.arg_true()[0])
        raise InputError(f'{name} has two rows for "{assets[at]}" on {times[at]}. Keep one for each date and asset.')
    wide = np.full((values.shape[1], len(dates), len(names)), np.nan)
    wide[:, row, column] = values.T
    return [Grid(name, own, dates, tuple(names)) for own in wide]


def _checked(grid: Grid) -> Grid:
    if grid.columns and len(grid.positions) < len(grid.columns):
        twice = next(column for at, column in enumerate(grid.columns) if grid.positions[column] != at)
        raise InputError(f'{grid.name} has two columns named "{twice}". Rename one.')
    if np.fmax.reduce(grid.values, None) > LARGEST or np.fmin.reduce(grid.values, None) < -LARGEST:
        raise grid.fault(np.abs(grid.values) > LARGEST, "Give a finite number, or leave the cell empty.")
    if grid.times is None:
        return grid
    if grid.times.has_nulls():
        raise InputError(f"{grid.name} has a row with no date. Fill it in, or remove it.")
    steps = grid.times.to_physical().to_numpy()
    if (steps[1:] > steps[:-1]).all():
        return grid
    order = np.argsort(steps, kind="stable")
    if len(repeats := np.flatnonzero(np.diff(steps[order]) == 0)):
        raise InputError(f"{grid.name} has two rows for {grid.label(order[repeats[0]])}. Keep one for each date.")
    index = None if grid.index is None else grid.index[order]
    return replace(grid, values=grid.values[order], times=grid.times.gather(order), index=index)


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
            raise InputError(
                f"{grid.name} has {values.shape[1]:,} columns and {on.name} has {width:,}. Give one column for each "
                "asset. For many signals on one asset, use screen_signals or compare_signals."
            )
        return values
    found = np.array([grid.positions.get(asset, -1) for asset in on.columns])
    return np.where(found >= 0, values[:, found], np.nan)
