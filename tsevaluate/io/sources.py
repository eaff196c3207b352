"""From whatever the user has to `RoleTable`s."""

import io
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from tsevaluate.errors import InputError, listing
from tsevaluate.io.layouts.names import ALIASES, plain
from tsevaluate.io.layouts.roles import holds_labels
from tsevaluate.io.layouts.steps import to_role_tables
from tsevaluate.io.layouts.totals import drop_summaries
from tsevaluate.io.readers.dates import read_times
from tsevaluate.io.readers.formats import read_bytes, read_file
from tsevaluate.io.readers.frames import read_frame
from tsevaluate.io.readers.hub_folders import is_target_data, unread_in_hub
from tsevaluate.io.readers.nested import holds_folds, read_folds
from tsevaluate.io.readers.numbers import read_numbers
from tsevaluate.io.readers.options import ReadOptions
from tsevaluate.io.readers.paths import File, files_of, labels_of
from tsevaluate.io.readers.table import Table
from tsevaluate.io.readers.unused import refuse_unused_options
from tsevaluate.io.role_table import RoleTable
from tsevaluate.parallel.threads import in_threads

__all__ = ["ReadOptions", "files_in", "read_all", "read_history", "read_table"]


def read_all(source: Any, history: Any, options: ReadOptions) -> list[RoleTable]:
    """Forecasts and their history, read together: some layouts can only be told from the two side by side."""
    forecasts, histories = read_tables(source, options), read_tables(history, options)
    refuse_unused_options([*forecasts, *histories])
    return to_role_tables(forecasts, histories, complete=True)


def read_history(source: Any, options: ReadOptions | None = None) -> list[RoleTable]:
    """The actuals in a source. Other numeric columns become extras. A mapped name that it lacks is passed over."""
    return to_role_tables([], read_tables(source, options or ReadOptions()), complete=False)


def read_table(source: Any, options: ReadOptions | None = None) -> pl.DataFrame:
    """One table as typed columns with no roles. Whole numbers in the first column are read as times."""
    tables = read_tables(source, options or ReadOptions())
    if len(tables) != 1:
        raise InputError(f"Expected one table, and found {len(tables):,}. Name one file.")
    table = tables[0]
    times = [name for name in table.columns if table.kind(name) == "time"] or _counted_times(table)
    read = {}
    if times:
        drop_summaries(table, times[0])
        read = dict(zip(times, read_times(table, times)[0], strict=True))
    return pl.DataFrame({name: read[name] if name in read else _typed(table, name) for name in table.columns})


def _counted_times(table: Table) -> list[str]:
    if len(table.columns) < 2:
        return []
    name, column = next(iter(table.columns.items()))
    if table.kind(name) != "number" or not (table.typed_by_hand or column.dtype.is_integer()):
        return []
    return [name] if column.head(50).cast(pl.String).str.contains(r"^\s*\d+(\.0)?\s*$").all() else []


def _typed(table: Table, name: str) -> pl.Series:
    if table.kind(name) in ("number", "empty") and name not in table.ids:
        return read_numbers(table, name)
    return table.columns[name] if table.kind(name) == "other" else table.text(name)


def files_in(source: Any) -> list[str]:
    """The files that reading a source would open."""
    paths = [os.fsdecode(part) for part, _ in _parts(source, None) if isinstance(part, str | os.PathLike)]
    return [file.path for path in paths if path != "-" for file in files_of(path)]


def _parts(source: Any, label: str | None) -> Iterator[tuple[Any, str | None]]:
    """Each path or frame, with the model name that a dict gave it."""
    if isinstance(source, Mapping) and not _holds_columns(source):
        for name, part in source.items():
            yield from _parts(part, str(name))
    elif isinstance(source, list | tuple) and not (source and _is_record(source[0])):
        for part in source:
            yield from _parts(part, label)
    elif source is not None:
        yield source, label


def _holds_columns(source: Mapping[Any, Any]) -> bool:
    """{"time": [1, 2], "actual": [5, 7]} is a table, and {"v1": ["a.csv", "b.csv"]} is not."""
    values = [value for value in source.values() if isinstance(value, list | tuple | range) or hasattr(value, "flat")]
    return any((len(value) and isinstance(value[0], int | float)) or hasattr(value, "flat") for value in values)


def _is_record(part: Any) -> bool:
    return isinstance(part, Mapping) and any(isinstance(value, int | float) for value in part.values())


def read_tables(source: Any, options: ReadOptions, read_file: Callable[..., Table] = read_file) -> list[Table]:
    """Each table in a source, with its label and no roles yet."""
    is_label = partial(holds_labels, options=options)
    parts = list(_parts(source, None))
    tables: list[Table] = []
    unlabelled: dict[str, tuple[str, Table]] = {}  # by real path, so that a file named twice counts once

    def in_file(file: File) -> list[Table]:
        if _has_sheets(file.path, options):  # which are read as files of those names would be
            sheets = map(str.strip, str(options.sheet).split(","))
            return [replace(read_file(file.path, replace(options, sheet=own), is_label), label=own) for own in sheets]
        table = read_file(file.path, options, is_label)
        add_partitions(table, file.partitions)
        table.is_history = is_target_data(file.path)
        return [table]

    def in_files(path: str, labelled: bool) -> Iterator[Table]:
        files: dict[str, File] = {}
        for file in files_of(path):
            if (real := os.path.realpath(file.path)) not in unlabelled or labelled:
                files.setdefault(real, file)
        for (real, file), found in zip(files.items(), in_threads(in_file, files.values()), strict=True):
            if not (labelled or _has_sheets(file.path, options)):
                unlabelled[real] = file.path, found[0]
            yield from found

    for at, (part, label) in enumerate(parts, 1):
        path = os.fsdecode(part) if isinstance(part, str | os.PathLike) else None
        if path == "-":
            found = [_read_stream(sys.stdin.buffer, "standard input", options, is_label)]
        elif path is not None:
            found = list(in_files(path, bool(label)))
            if found and (unread := unread_in_hub(path)):
                found[0].notes.append(f"{path} is a hub, whose forecasts and actuals do not include {listing(unread)}.")
        elif isinstance(part, io.IOBase):
            found = [_read_stream(part, str(getattr(part, "name", "the stream")), options, is_label)]
        else:
            number = f"table {at}" if len(parts) > 1 else None
            name = f'the table "{label}"' if label else number or "the table"
            found = read_folds(part, name, options) if holds_folds(part) else [read_frame(part, name, options)]
            found[0].label = number
        for table in found:
            table.ids = set(filter(is_label, table.columns))
            if label:
                table.label, table.labelled = label, True
        tables += found
    files = list(unlabelled.values())
    for (_, table), label in zip(files, labels_of([path for path, _ in files]), strict=True):
        table.label = label
    return _without_empty_pieces(tables)


def _without_empty_pieces(tables: list[Table]) -> list[Table]:
    """Spark leaves empty partitions. They have the columns of the others, which a damaged file has not."""
    filled = {(table.label, frozenset(table.columns)) for table in tables if len(table) and table.label}
    return [table for table in tables if len(table) or (table.label, frozenset(table.columns)) not in filled]


def _has_sheets(path: str, options: ReadOptions) -> bool:
    return "," in str(options.sheet) and path.lower().endswith((".xlsx", ".xlsm"))


def _read_stream(stream: Any, name: str, options: ReadOptions, is_label: Callable[[str], bool]) -> Table:
    data = stream.read()
    return read_bytes(data.encode() if isinstance(data, str) else data, name, options, is_label)


def add_partitions(table: Table, partitions: dict[str, str | None]) -> None:
    for name, value in partitions.items():
        if name not in table.columns:
            table.columns[name] = pl.repeat(value, len(table), dtype=pl.String, eager=True).alias(name)
            if table.kind(name) == "number" and not any(plain(name) in own for own in (*ALIASES.values(), ["hour"])):
                table.kinds[name] = "text"  # store=12 is no forecast
