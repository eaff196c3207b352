"""Date-by-asset tables, read from arrays, frames and files."""

import os
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from tsevaluate.data.codes import factorize, repeats
from tsevaluate.errors import InputError, listing
from tsevaluate.io.layouts.names import ALIASES, is_id, plain
from tsevaluate.io.limits import Limit
from tsevaluate.io.readers.options import ReadOptions
from tsevaluate.stats.labels import row_labels, unclear_order

LARGEST = 1e100  # anything larger counts as infinite, since its square must not overflow
_MOST_BAD_BARS = 0.01  # the share whose high may be below their low, as vendors' errors
PANEL = Limit(200_000_000, "dates times assets", "Check that the assets share their dates, or trade fewer at once.")
_OUTCOMES = ("actual", "actuals", "y_true", "observed", "outcome", "realized", "realised", "target")


class SeveralHorizonsError(InputError):
    """A table has several forecasts for each date and asset, so it has to be read as a table of forecasts."""


@dataclass(frozen=True, eq=False)
class Grid:
    """Numbers by date (axis 0, oldest first) and column. A missing one is NaN."""

    name: str  # for messages
    values: np.ndarray
    times: pl.Series | None = None  # None for a bare array, whose rows pair by position
    columns: tuple[str, ...] | None = None
    single: bool = False  # it came as one series, not as a table
    index: Any = None  # the pandas labels of its rows, so that results go back in that kind
    header: Any = None  # and of its columns
    reordered: bool = False  # its rows came in another order, so a bare array cannot pair with them
    rows_added: int = 0  # empty rows put before its own, to hold the decisions that were made by then

    @cached_property
    def positions(self) -> dict[str, int]:
        return {column: at for at, column in enumerate(self.columns or ())}

    def label(self, row: int) -> str:
        return f"position {row}" if self.times is None else str(self.times[int(row)]).removesuffix(" 00:00:00")

    def fault(self, bad: np.ndarray, remedy: str) -> InputError:
        """The error that names the first of some unusable cells."""
        row, column = np.unravel_index(bad.argmax(), bad.shape)
        if self.columns:
            where = f' in column "{self.columns[column]}"'
        else:
            where = "" if self.single else f" in column {column}"
        found = f"{self.values[row, column]:g} at {self.label(int(row))}{where} ({bad.sum():,} such in all)"
        return InputError(f"{self.name} has {found}. {remedy}")

    def take(self, columns: list[int]) -> "Grid":
        names = self.columns and tuple(self.columns[at] for at in columns)
        header = None if self.header is None else self.header[columns]
        return replace(self, values=self.values[:, columns], columns=names, header=header)

    def rows(self, span: slice) -> "Grid":
        times, index = (None if labels is None else labels[span] for labels in (self.times, self.index))
        return replace(self, values=self.values[span], times=times, index=index)


def zone_of(times: pl.Series) -> str | None:
    return getattr(times.dtype, "time_zone", None)


def polars_times(stamps: Any) -> pl.Series:
    """NumPy's or pandas' timestamps, in microseconds."""
    if getattr(stamps.dtype, "tz", None) is not None:
        return pl.Series("time", stamps).dt.cast_time_unit("us")
    values = np.asarray(stamps).astype("M8[us]")
    # As integers they convert three times as fast, but only timestamps can be missing.
    return pl.Series("time", values if np.isnat(values).any() else values.view(np.int64)).cast(pl.Datetime("us"))


def read_grid(
    source: Any, name: str, options: ReadOptions | None = None, *, signal: bool = False, keep: Collection[str] = ()
) -> Grid:
    return only_grid(read_grids(source, name, options, signal=signal, keep=keep), name)


def read_prices(source: Any, name: str, options: ReadOptions | None = None, *, keep: Collection[str] = ()) -> Grid:
    """Of a table of open, high, low and close, only the close is read: the adjusted one, if it is there."""
    grids = read_grids(source, name, options, keep=keep)
    if (wide := grids.get("")) is None:
        close = _close({key: grid.values for key, grid in grids.items()})
        return grids[close] if close else only_grid(grids, name)
    close = _close(dict(zip(wide.positions, wide.values.T, strict=False)))
    return replace(wide.take([wide.positions[close]]), single=True) if close else wide


def _close(columns: Mapping[str, np.ndarray]) -> str | None:
    """The name of the closing price, if the columns are one asset's open, high, low and close."""
    names = {"".join(filter(str.isalpha, column.lower())): column for column in columns}
    if not names.keys() >= {"open", "high", "low", "close"}:
        return None
    if np.mean(columns[names["high"]] < columns[names["low"]]) > _MOST_BAD_BARS:
        return None
    return next(names[close] for close in ("adjclose", "adjustedclose", "close") if close in names)


def only_grid(grids: Mapping[str, Grid], name: str) -> Grid:
    if len(grids) > 1:
        raise InputError(
            f"{next(iter(grids.values())).name} has a row for each date and asset, and several columns of numbers: "
            f"{listing(grids)}. Keep the one that holds the {name}."
        )
    return next(iter(grids.values()))


def read_grids(
    source: Any, name: str, options: ReadOptions | None = None, *, signal: bool = False, keep: Collection[str] = ()
) -> dict[str, Grid]:
    """A wide table is one grid, under "". A long one, with a column of assets, gives one for each numeric column.

    A `signal` must be dated by the day of the decision. Where columns are named in `keep`, no others are read.
    """
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else name
    roles, pandas = (options and options.columns) or {}, row_labels(source) is not None
    grid = _from_pandas(source, name) if pandas and not roles else None
    if grid and not (signal and _outcome_columns(grid.columns or ())):
        kept = [at for at, column in enumerate(grid.columns or ()) if column in keep]
        return {"": _checked(grid.take(kept) if kept else grid)}
    if isinstance(source, np.ndarray | list | tuple | pl.Series):
        return {"": _checked(_from_array(source, name))}
    split_off_dates = _dates_of_signal if signal else _dates_of_values
    times, rest = split_off_dates(_table(source, name, options), name, roles)
    levels = [str(level) for level in source.index.names] if pandas else []
    key = _asset_column(times, rest, name, roles.get("series"), levels, keep)
    grids = _from_table(times, _kept(rest, key, keep, None if signal else roles.get("actual")), name)
    for column, grid in grids.items():
        index = sys.modules["pandas"].Index(grid.times.to_pandas()) if pandas and grid.times is not None else None
        single = not column and grid.values.shape[1] == 1 and not (pandas and source.ndim == 2)
        header = rest[key].unique().sort() if key and pandas and rest[key].dtype.is_numeric() else None
        grid = replace(grid, index=index, single=single)
        grids[column] = _checked(grid if header is None else _numbered(grid, header.cast(pl.Int64).to_list()))
    return grids


def _numbered(grid: Grid, numbers: list[int]) -> Grid:
    """Assets that came as numbers go back to pandas as numbers, in their order."""
    ordered = grid.take([grid.positions[str(number)] for number in numbers])
    return replace(ordered, header=sys.modules["pandas"].Index(numbers))


def _is_number(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype == pl.Boolean


def _is_whole(column: pl.Series) -> bool:
    return column.dtype.is_integer() or (column.dtype.is_float() and bool((column % 1 == 0).all()))


def _asset_column(
    times: pl.Series | None, rest: pl.DataFrame, name: str, stated: Any, levels: Collection[str], keep: Collection[str]
) -> str | None:
    """Where dates repeat, the column that tells their rows apart: text, or else whole numbers that recur."""
    if stated:
        stated = stated if isinstance(stated, str) else stated[0]
    if stated in rest.columns:
        return str(stated)
    texts = [column for column in rest if not (_is_number(column) or column.dtype.is_nested())]
    if times is None:
        return None
    dates, day = _coded_times(times)
    if len(dates) == len(times):
        return texts[0].name if texts and not set(keep) & set(rest.columns) else None

    def tells_apart(column: pl.Series) -> bool:
        return not len(repeats([day, factorize(column)[1]])[0])

    if found := next((column.name for column in texts if tells_apart(column)), None):
        return found
    whole = [own for own in rest if own.name not in keep and _is_whole(own) and 2 * own.n_unique() <= len(own)]
    keys = [column.name for column in whole if tells_apart(column)] if rest.width - len(texts) > 1 else []
    # Of several, prefer a level of the pandas index, and then a name such as "id".
    keys = [key for key in keys if key in levels] or [key for key in keys if is_id(key)] or keys
    if len(keys) > 1 and rest.select(keys).n_unique() > rest[keys[0]].n_unique():
        raise InputError(f"Any of {listing(keys)} could name the assets of {name}. Say which: --column series=NAME.")
    if keys or not texts:
        return next(iter(keys), None)
    return max(texts, key=pl.Series.n_unique).name  # its repeats are refused, by name


def _kept(rest: pl.DataFrame, key: str | None, keep: Collection[str], actual: Any) -> pl.DataFrame:
    """The column of assets, as text, and the numbers that are wanted. Labels such as a sector hold no values."""
    named = [column for column in rest.columns if column != key and column in keep]
    named = [actual] if actual in rest.columns else named
    if key is None:
        return rest.select(named or rest.columns)
    assets = rest[key].cast(pl.Int64) if _is_whole(rest[key]) else rest[key]
    numbers = [column for column in rest if column.name != key and _is_number(column)]
    values = [column.name for column in numbers if not _is_code(column, assets)] or [own.name for own in numbers]
    return rest.select(assets.cast(pl.String), *(named or values))


def _is_code(column: pl.Series, assets: pl.Series) -> bool:
    """Whether numbers label the assets, as a sector's code does: whole, fixed for each, and not just -1, 0 or 1."""
    if not _is_whole(column) or column.cast(pl.Float64).abs().le(1).all() or assets.is_unique().all():
        return False
    return pl.DataFrame({"asset": assets, "code": column}).n_unique() == assets.n_unique()


def _table(source: Any, name: str, options: ReadOptions | None) -> pl.DataFrame:
    if isinstance(source, pl.DataFrame) and len(source) and set(source.dtypes) <= {pl.Float64(), pl.Date()}:
        return source  # nothing in it needs reading
    from tsevaluate.io.sources import read_table

    try:
        return read_table(source, options)
    except InputError as error:
        raise InputError(str(error) if name in str(error) else f"{name}: {error}") from None


def _from_array(source: Any, name: str) -> Grid:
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
    stamps = index.to_timestamp() if hasattr(index, "to_timestamp") else index
    if index.nlevels > 1 or stamps.dtype.kind not in "Miu" or 0 in source.shape:
        return None
    if not single and not index.is_unique:  # a long table
        return None
    if stamps.dtype.kind != "M" and not single and _counts_time(source.columns[0], source.dtypes.iloc[0].kind in "iu"):
        return None
    if any(dtype.kind not in "fiub" for dtype in ([source.dtype] if single else set(source.dtypes))):
        return None
    values = source.to_numpy(float, na_value=np.nan)
    times = polars_times(stamps) if stamps.dtype.kind == "M" else pl.Series("time", stamps.values.astype(np.int64))
    header = None if single else source.columns
    columns = None if header is None else tuple(map(str, header.tolist()))
    return Grid(name, values.reshape(len(index), -1), times, columns, single, index, header)


def _counts_time(column: Any, whole: bool) -> bool:
    """Whether a column holds numbered periods: whole numbers, under a name such as "time"."""
    return whole and plain(str(column)) in (*ALIASES["time"], *ALIASES["origin"])


def _date_columns(table: pl.DataFrame) -> list[str]:
    return [name for name, kind in table.schema.items() if kind.is_temporal() or _counts_time(name, kind.is_integer())]


def _outcome_columns(columns: Sequence[str]) -> list[str]:
    """The columns that mark a table as one of forecasts beside what came of them. "y" alone may be an asset."""
    names = (*_OUTCOMES, "y") if "ds" in columns else _OUTCOMES
    return [column for column in columns if column.lower() in names]


def _dates_of_signal(table: pl.DataFrame, name: str, roles: Mapping[str, Any]) -> tuple[pl.Series | None, pl.DataFrame]:
    """A signal's dates, and its other columns."""
    dated, outcomes = _date_columns(table), _outcome_columns(table.columns)
    origin = next((c for c in dated if c == roles.get("origin") or plain(c) in ALIASES["origin"]), None)
    if origin is None and (len(dated) > 1 or outcomes or any("target" in plain(column) for column in dated)):
        raise InputError(
            f"{name} has {listing([*dated, *outcomes])}, and does not say which date is the day of the decision. "
            'Trading on the date that a forecast is for would look ahead. Name that day\'s column "origin".'
        )
    ahead = [c for c in table.columns if origin and c != origin and (c in dated or c in ("h", "horizon"))]
    if ahead and origin and table.select(origin, *ahead).n_unique() > table[origin].n_unique():
        raise SeveralHorizonsError(f"{name} has several horizons. Give it to compare_signals, or keep one of them.")
    others = [c for c in table.columns if origin and (c in ("h", "horizon", "y") or c == roles.get("actual"))]
    when = origin or next(iter(dated), None)
    return table[when] if when else None, table.drop(*{*dated, *outcomes, *others})


def _dates_of_values(table: pl.DataFrame, name: str, roles: Mapping[str, Any]) -> tuple[pl.Series | None, pl.DataFrame]:
    """The dates of prices or costs, and their other columns."""
    dated = _date_columns(table)
    if len(dated) > 1:
        raise InputError(f"{name} has several columns of dates: {listing(dated)}. Keep the one that ends each period.")
    return table[dated[0]] if dated else None, table.drop(dated)


def _from_table(times: pl.Series | None, rest: pl.DataFrame, name: str) -> dict[str, Grid]:
    numbers = [column for column, kind in rest.schema.items() if kind.is_numeric() or kind == pl.Boolean]
    keys = rest.drop(numbers).columns
    if not numbers or not len(rest) or len(keys) > (times is not None):
        raise InputError(
            f"{name} has {len(rest):,} rows and columns {listing(rest.columns)}. Give a column of dates and a column "
            "of numbers for each asset, or columns of dates, assets and numbers."
        )
    values = np.column_stack([column.cast(pl.Float64).to_numpy() for column in rest.drop(keys)])
    if times is None or not keys:
        return {"": Grid(name, values, times, tuple(numbers))}
    return dict(zip(numbers, _widened(times, rest[keys[0]].cast(pl.String), values, name), strict=True))


def _coded_times(times: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """`factorize`, which is quickest on the whole numbers behind the dates."""
    distinct, codes = factorize(times.to_physical())
    example = np.empty(len(distinct), np.int64)
    example[codes] = np.arange(len(codes))
    return times[example], codes


def _widened(times: pl.Series, assets: pl.Series, values: np.ndarray, name: str) -> list[Grid]:
    """From a row for each date and asset, a grid for each column of `values`."""
    if times.has_nulls() or assets.has_nulls():
        raise InputError(f"{name} has a row with no date or no asset. Fill it in, or remove it.")
    (dates, row), (names, column) = _coded_times(times), factorize(assets)
    if len(repeated := repeats([row, column])[1]):
        at = int(repeated.min())
        raise InputError(f'{name} has two rows for "{assets[at]}" on {times[at]}. Keep one for each date and asset.')
    PANEL.check(values.shape[1] * len(dates) * len(names), name)
    wide = np.full((values.shape[1], len(dates), len(names)), np.nan)
    wide[:, row, column] = values.T
    reordered = bool(row[0] or (np.diff(np.maximum.accumulate(row)) > 1).any())  # a date comes before an earlier one
    return [Grid(name, own, dates, tuple(names), reordered=reordered) for own in wide]


def _checked(grid: Grid) -> Grid:
    """The grid with its oldest row first. Repeated columns or dates, and infinite values, are refused."""
    if grid.columns and len(grid.positions) < len(grid.columns):
        twice = next(column for at, column in enumerate(grid.columns) if grid.positions[column] != at)
        raise InputError(f'{grid.name} has two columns named "{twice}". Rename one.')
    if np.fmax.reduce(grid.values, None) > LARGEST or np.fmin.reduce(grid.values, None) < -LARGEST:
        raise grid.fault(np.abs(grid.values) > LARGEST, "Give a finite number, or leave the cell empty.")
    if grid.times is None:
        return grid
    if grid.times.has_nulls():
        raise InputError(f"{grid.name} has a row with no date. Fill it in, or remove it.")
    steps = grid.times.to_numpy().astype(np.int64, copy=False)
    if (steps[1:] > steps[:-1]).all():
        return grid
    if grid.index is not None and grid.times.dtype.is_integer() and grid.index.name is None and grid.index.is_unique:
        raise unclear_order(grid.name)
    order = np.argsort(steps, kind="stable")
    if len(again := np.flatnonzero(np.diff(steps[order]) == 0)):
        raise InputError(f"{grid.name} has two rows for {grid.label(order[again[0]])}. Keep one for each date.")
    index = None if grid.index is None else grid.index[order]
    return replace(grid, values=grid.values[order], times=grid.times.gather(order), index=index, reordered=True)
