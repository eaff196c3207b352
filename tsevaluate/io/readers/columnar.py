"""Parquet and Arrow files."""

import os
from collections.abc import Callable
from typing import BinaryIO

import polars as pl

from tsevaluate.data.codes import as_array
from tsevaluate.errors import InputError
from tsevaluate.io import limits
from tsevaluate.io.readers.frames import read_frame
from tsevaluate.io.readers.options import ReadOptions
from tsevaluate.io.readers.table import Table

_FAULTS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)
_LONG = 2_000_000  # rows; longer Parquet is read a column at a time


def read_columnar(file: BinaryIO, name: str, options: ReadOptions, is_label: Callable[[str], bool]) -> Table:
    def start() -> BinaryIO:
        file.seek(0)
        return file

    parquet = file.read(4) == b"PAR1"
    try:
        if not parquet:
            return read_frame(pl.read_ipc(start()), name, options)
        if _has_periods(start()):
            import pandas

            return read_frame(pandas.read_parquet(start()), name, options)
        scan = pl.scan_parquet(start())
        schema = scan.collect_schema()
        width = len(schema)
        limits.COLUMNS.check(width, name)
        rows = scan.select(pl.len()).collect().item()
        limits.CELLS.check(width * rows, name)
        if rows < _LONG:
            return read_frame(scan.collect(), name, options)
        ids = [own for own, dtype in schema.items() if dtype == pl.String and is_label(own)]
        scan = scan.cast(dict.fromkeys(ids, pl.Categorical))  # a quarter of the memory
        return read_frame(pl.DataFrame([_read_column(scan, at) for at in range(width)]), name, options)
    except _FAULTS as error:
        raise _damaged(name, error) from None


def _read_column(scan: pl.LazyFrame, position: int) -> pl.Series:
    """Numbers and times are joined into one array at once, so that the next column can be read into the same memory."""
    column = scan.select(pl.nth(position)).collect().to_series()
    if column.has_nulls() or column.dtype not in (pl.Float64, pl.Datetime):
        return column
    return pl.Series(column.name, as_array(column.to_physical())).cast(column.dtype)


def parquet_shape(path: str) -> tuple[int, int]:
    """The rows and columns of a file that `read_parquet_rows` can read, from its footer. Zeros for any other file."""
    try:
        if not os.path.isfile(path):  # a pipe can be read only once
            return 0, 0
        with open(path, "rb", buffering=0) as file:
            if file.read(4) != b"PAR1" or file.seek(0) or _has_periods(file):
                return 0, 0
        scan = _scan(path)
        return scan.select(pl.len()).collect().item(), len(scan.collect_schema())
    except _FAULTS:
        return 0, 0  # reading it will say what is wrong


def read_parquet_rows(path: str, name: str, start: int, length: int) -> Table:
    try:
        table = read_frame(_scan(path).slice(start, length).collect(), name, ReadOptions())
    except _FAULTS as error:
        raise _damaged(name, error) from None
    table.lines = start + 1
    return table


def _scan(path: str) -> pl.LazyFrame:
    return pl.scan_parquet(os.path.abspath(path), glob=False, hive_partitioning=False)


def _has_periods(file: BinaryIO) -> bool:
    """Whether the file has a column of pandas periods, which only pandas can read."""
    return '"period[' in pl.read_parquet_metadata(file).get("pandas", "")


def _damaged(name: str, error: BaseException) -> InputError:
    problem = str(error).partition("\n")[0]
    return InputError(f"{name} is damaged or cut short ({problem}). Copy or export it again.")
