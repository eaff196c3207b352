"""Reading options that no source has any use for. They show that the user had another file in mind."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import Any

import polars as pl

from tsevaluate.errors import InputError, listing
from tsevaluate.io.readers.table import Format, Table, sample

# What each option is for, and the formats that it always applies to.
_USES: dict[str, tuple[str, set[Format]]] = {
    "sheet": ("workbooks", {"workbook"}),
    "separator": ("CSV and its kin", {"delimited"}),
    "encoding": ("text files", {"delimited", "json"}),
    "decimal": ("numbers written as text", {"delimited", "json", "workbook"}),
    "dates": ("dates written as text or numbers", {"delimited", "json", "workbook"}),
    "timezone": ("times of day", set()),
}
_FORMATS: dict[str, Format] = {
    **dict.fromkeys((".xlsx", ".xlsm"), "workbook"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".parquet", ".pq", ".arrow", ".feather", ".ipc"), "typed"),
}
_UNIX_TIME = r"\d{9,19}(\.\d+)?"
_SPREADSHEET_TIME = r"[2-6]\d{4}[.,]\d+"


def refuse_unused_options(tables: Sequence[Table]) -> None:
    """One set of options serves all the tables, so one table that can use an option is enough."""
    for option, (purpose, formats) in _USES.items() if tables else ():
        if getattr(tables[0].options, option) is None:
            continue
        if not any(table.format in formats or _has_cells_for(option, table) for table in tables):
            names = listing((table.name for table in tables), 3)
            raise InputError(f"Nothing in {names} has a use for --{option}, which is for {purpose}. Leave it out.")


def _has_cells_for(option: str, table: Table) -> bool:
    written = {table.kind(name) for name, column in table.columns.items() if _is_text(column)}
    if option == "decimal":
        return bool(written & {"number", "text"})
    if option == "dates":
        typed = any(column.dtype.is_temporal() for column in table.columns.values())
        return not typed or "time" in written or table.options.dates == "excel"
    return option == "timezone" and any(_may_tell_the_hour(table, name) for name in table.columns)


def _is_text(column: pl.Series) -> bool:
    return column.dtype in (pl.String, pl.Categorical, pl.Enum)


def _may_tell_the_hour(table: Table, name: str) -> bool:
    column = table.columns[name]
    named = re.search(r"(?i)hour|\d:\d\d|period|interval|^(sp|hh)$", name) or "time" in (table.options.columns or {})
    if column.dtype in (pl.Datetime, pl.Time) or named:
        return True
    cells = sample(column) if _is_text(column) or column.dtype.is_numeric() else []
    return any(re.search(rf"\d:\d\d|\dt\d|\d ?[ap]m|^({_UNIX_TIME}|{_SPREADSHEET_TIME})$", cell) for cell in cells)


def options_for(paths: Iterable[str], keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Keywords meant for files of several formats, less those that are for other formats than these paths have.

    >>> options_for(["v2.csv"], {"sheet": "Plan", "separator": ";"})
    {'separator': ';'}
    """
    formats = {_FORMATS.get(PurePath(path.lower().removesuffix(".gz")).suffix, "delimited") for path in paths}
    idle = {option for option in ("sheet", "separator", "encoding") if not formats & _USES[option][1]}
    return {name: value for name, value in keywords.items() if name not in idle}
