"""Frames in memory: polars, pandas, and anything that exports Arrow data. Numbers and times are not copied."""

import sys
import uuid
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from tsevaluate.data.calendar import Period
from tsevaluate.errors import InputError
from tsevaluate.io.readers.grid import named_columns
from tsevaluate.io.readers.header import join_levels
from tsevaluate.io.readers.options import ReadOptions
from tsevaluate.io.readers.table import Table

_PERIODS: dict[str, Period] = {"W": "week", "M": "month", "Q": "quarter", "Y": "year", "A": "year"}
_PROBE = 1024  # rows that are looked at to tell whether runs are long
_UUID_BYTES = 16


def read_frame(source: Any, name: str, options: ReadOptions) -> Table:
    if not hasattr(source, "__arrow_c_stream__") and hasattr(source, "to_dataframe"):  # a darts TimeSeries
        source = source.to_dataframe()
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(source, pandas.Series | pandas.DataFrame):
        return _from_pandas(source, name, options)
    if not isinstance(source, pl.DataFrame | pl.LazyFrame | Mapping | list) and not _exports_arrow(source):
        raise InputError(
            f"A {type(source).__name__} is not a table. Pass a path, a pandas or polars frame, or an Arrow stream."
        )
    try:
        frame = source.collect() if isinstance(source, pl.LazyFrame) else source
        frame = frame if isinstance(frame, pl.DataFrame) else pl.DataFrame(frame, strict=False)
    except (pl.exceptions.PolarsError, TypeError, ValueError) as error:
        raise InputError(f"{name} cannot be read: {error}") from None
    return Table(name, named_columns(frame.columns, list(map(_as_plain_type, frame)), name), options)


def _exports_arrow(source: object) -> bool:
    return hasattr(source, "__arrow_c_stream__") or hasattr(source, "__arrow_c_array__")


def _from_pandas(source: Any, name: str, options: ReadOptions) -> Table:
    frame = source.to_frame("value" if source.name is None else source.name) if source.ndim == 1 else source
    labels = frame.columns
    names = [_label(label) for label in labels]
    if labels.nlevels > 1:
        names = join_levels([[_label(part) for part in label] for label in labels])
    arrays = [values for _, values in frame.items()]
    index = frame.index
    # Row numbers are no data, unless they are all that could be the time, as in a forecast for steps 100 to 111.
    counts_rows = index.nlevels == 1 and index.name is None and index.dtype.kind in "iu"
    by_cutoff = labels.get_level_values(0).dtype.kind in "iu" and not (len(index) and index[0] == 0)  # from sktime
    if not counts_rows or by_cutoff or len(names) == 1 or getattr(index, "start", 0) != 0:
        for level in reversed(range(index.nlevels)):
            if (label := "" if index.names[level] is None else _label(index.names[level])) not in names or not label:
                names.insert(0, label)
                arrays.insert(0, index.get_level_values(level).to_series(index=None))
    table = Table(name, named_columns(names, [_as_plain_type(_column(own)) for own in arrays], name), options)
    for column, values in zip(table.columns, arrays, strict=True):
        if str(values.dtype).startswith("period") and (
            period := _PERIODS.get(str(values.dtype)[7:].split("-")[0].strip("]"))
        ):
            table.periods[column] = period
    return table


def _label(label: object) -> str:
    return str(label).removesuffix(" 00:00:00") if not isinstance(label, float) else f"{label:.12g}"


def _column(values: Any) -> pl.Series:
    if isinstance(values.dtype, np.dtype):
        array = values.to_numpy()
        if array.dtype.kind in "fiub":
            return pl.Series(array.astype(np.float64) if array.dtype in (np.float16, np.longdouble) else array)
        if array.dtype.kind == "M":
            return pl.Series(array.astype("M8[us]") if array.dtype == "M8[s]" else array)
        if array.dtype.kind == "O" and (starts := _runs(array)) is not None:
            rows = np.repeat(np.arange(len(starts), dtype=np.uint32), np.diff(starts, append=len(array)))
            return _converted(values.iloc[starts])[rows]
    if str(values.dtype).startswith("period"):
        times = _column(values.dt.start_time)
        return times.cast(pl.Date) if str(values.dtype)[7] in "DBWMQYA" else times
    return _converted(values)


def _runs(array: np.ndarray) -> np.ndarray | None:
    """Where each run of one Python object starts, if runs are long: ids are then converted once a series.

    Text is held as objects before pandas 3, and there this saves a fifth of scoring or backtesting a million rows.
    """
    if len(array) < 8 * _PROBE:
        return None
    addresses = np.frombuffer(np.ascontiguousarray(array).tobytes(), np.intp)
    if np.count_nonzero(np.diff(addresses[:_PROBE])) > _PROBE // 4:
        return None
    return np.append(0, np.flatnonzero(addresses[1:] != addresses[:-1]) + 1)


def _converted(values: Any) -> pl.Series:
    import pyarrow

    try:
        column = pl.Series(pyarrow.array(values, from_pandas=True)) if _is_plain(values) else None
    except (pyarrow.ArrowException, pl.exceptions.PolarsError, TypeError, ValueError, OverflowError):
        column = None
    if column is not None:
        return column
    # Numbers with a word among them, and the like. As text, they get the same reading as a file's cells.
    return pl.Series(
        [None if gone else str(cell) for cell, gone in zip(values, values.isna(), strict=True)], dtype=pl.String
    )


def _is_plain(values: Any) -> bool:
    dtype = getattr(values.dtype, "categories", values).dtype
    return not str(dtype).startswith(("interval", "period", "complex"))


def _as_plain_type(column: pl.Series) -> pl.Series:
    """Ids stored as bytes or UUIDs, as a CSV file would have them. Any other column comes back as it is.

    >>> _as_plain_type(pl.Series([b"A7", bytes(range(16)), b"\\x00\\xff"])).to_list()
    ['A7', '00010203-0405-0607-0809-0a0b0c0d0e0f', '00ff']
    """
    if column.dtype.base_type().__name__ == "Extension":  # a class that only newer releases of polars have
        column = column.ext.storage()
    if column.dtype == pl.Binary:
        distinct = column.unique().drop_nulls()
        texts = pl.Series([_text(cell) for cell in distinct], dtype=pl.String)
        return column.replace_strict(distinct, texts, default=None, return_dtype=pl.String)
    if column.dtype == pl.Object and all(isinstance(cell, uuid.UUID | None) for cell in column):
        return pl.Series(column.name, [cell and str(cell) for cell in column], pl.String)
    return column


def _text(cell: bytes) -> str:
    text = cell.decode(errors="replace")
    if text.isprintable() and "\ufffd" not in text and (text.isascii() or len(cell) != _UUID_BYTES):
        return text
    return str(uuid.UUID(bytes=cell)) if len(cell) == _UUID_BYTES else cell.hex()
