"""From whatever the user has to `Sheet`s."""

import os
from typing import Any

import polars as pl

from tsevaluate.data.layouts.tidy import tidy_sheet
from tsevaluate.data.reading.frames import read_frame
from tsevaluate.data.reading.options import ReadOptions
from tsevaluate.data.reading.table import Table
from tsevaluate.data.sheet import Sheet
from tsevaluate.errors import InputError

__all__ = ["ReadOptions", "read_history", "read_sheets", "read_table"]


def read_sheets(source: Any, options: ReadOptions | None = None) -> list[Sheet]:
    """The forecasts in a source. A table among them that holds none comes back as a history."""
    return [tidy_sheet(table, history=False) for table in _tables(source, options or ReadOptions())]


def read_history(source: Any, options: ReadOptions | None = None) -> list[Sheet]:
    """The actuals in a source. Other numeric columns become extras."""
    return [tidy_sheet(table, history=True) for table in _tables(source, options or ReadOptions())]


def read_table(source: Any, options: ReadOptions | None = None) -> pl.DataFrame:
    """One table as typed columns with no roles."""
    table = _tables(source, options or ReadOptions())[0]
    read = {"number": table.numbers, "time": lambda name: table.times(name)[0], "text": table.text}
    return pl.DataFrame({name: read[table.kind(name)](name) for name in table.columns})


def _tables(source: Any, options: ReadOptions) -> list[Table]:
    if isinstance(source, list | tuple):
        return [table for part in source for table in _tables(part, options)]
    if not isinstance(source, str | os.PathLike):
        return [read_frame(source, "the table", options)]
    path = os.fspath(source)
    if not os.path.isfile(path):
        raise InputError(f"{path}: there is no such file.")
    if path.endswith(".parquet"):
        return [Table(path, pl.read_parquet(path).to_dict(), options)]
    return [Table(path, pl.read_csv(path, infer_schema=False, null_values="NA").to_dict(), options, lines=2)]
