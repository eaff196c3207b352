"""Sources too large to read at once, as pieces: ranges of rows that are read, and split by series, one at a time."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from tsevaluate.io.layouts.steps import refuse_empty
from tsevaluate.io.readers.columnar import parquet_shape, read_parquet_rows
from tsevaluate.io.readers.formats import read_file
from tsevaluate.io.readers.options import ReadOptions
from tsevaluate.io.readers.paths import files_of
from tsevaluate.io.readers.table import Table
from tsevaluate.io.readers.unused import refuse_unused_options
from tsevaluate.io.sources import add_partitions, read_tables

FILE, LINE = " file", " line"  # reading strips the spaces from a user's column names

Rows = dict[int, pl.DataFrame]  # by stack; FILE and LINE say where each row came from


@dataclass(frozen=True)
class Stack:
    """Files that are read as one table."""

    blank: Table  # with no columns
    history: bool

    def table(self, frame: pl.DataFrame, name: str | None = None) -> Table:
        blank, columns = self.blank, frame.drop(FILE, LINE).to_dict()
        fresh: dict[str, Any] = {"dropped": Counter(), "notes": [*blank.notes], "kinds": {**blank.kinds}}
        return replace(blank, name=name or blank.name, columns=columns, lines=frame[LINE], **fresh)


@dataclass(frozen=True)
class _Range:
    file: int
    stack: int
    source: str | pl.DataFrame  # the path of a Parquet file, or rows of another format, which were read whole
    name: str
    partitions: Mapping[str, str | None]
    start: int
    length: int

    def read(self) -> pl.DataFrame:
        frame = self.source
        if isinstance(frame, str):
            table = read_parquet_rows(frame, self.name, self.start, self.length)
            add_partitions(table, dict(self.partitions))
            frame = _numbered(table)
        return frame.with_columns(pl.lit(self.file, pl.UInt32).alias(FILE))


@dataclass(frozen=True)
class Piece:
    ranges: Sequence[_Range]

    def read(self, into: Sequence[int] | None = None) -> Rows:
        """`into` says which stack each has been merged into."""
        return stacked([{into[own.stack] if into else own.stack: own.read()} for own in self.ranges])


@dataclass(frozen=True)
class Inventory:
    names: list[str]  # by file
    stack_of: list[int]
    stacks: list[Stack]
    pieces: list[Piece]
    cells: int


def stacked(parts: Sequence[Rows]) -> Rows:
    frames: dict[int, list[pl.DataFrame]] = {}
    for part in parts:
        for stack, frame in part.items():
            frames.setdefault(stack, []).append(frame)
    return {stack: pl.concat(frames[stack], rechunk=True) for stack in sorted(frames)}


def take_inventory(source: Any, history: Any, options: ReadOptions, piece_cells: int) -> Inventory:
    """Read what shows each file's columns and size. Of a Parquet file, that is the footer and one row."""
    lengths: dict[str, int] = {}

    def first_row(path: str, options: ReadOptions, is_label: Callable[[str], bool]) -> Table:
        rows, _ = parquet_shape(path)
        if not rows:
            return read_file(path, options, is_label)
        lengths[path] = rows
        return replace(read_parquet_rows(path, path, 0, 1), options=options)

    tables = [
        (t, past) for past, own in ((False, source), (True, history)) for t in read_tables(own, options, first_row)
    ]
    refuse_empty([table for table, _ in tables])
    refuse_unused_options([table for table, _ in tables])
    stacks: dict[object, tuple[int, Stack]] = {}
    stack_of, pieces, room, cells = [], list[list[_Range]](), 0, 0
    for file, (table, past) in enumerate(tables):
        alike = (table.label, table.labelled, past, *((name, own.dtype) for name, own in table.columns.items()))
        new = len(stacks), Stack(replace(table, columns={}, lines=1), past)
        stack_of.append(stacks.setdefault(alike if table.name in lengths else file, new)[0])
        for own in _ranges(table, file, stack_of[-1], lengths.get(table.name), piece_cells):
            size = own.length * len(table.columns)
            if size > room:
                pieces.append([])
                room = piece_cells
            pieces[-1].append(own)
            room, cells = room - size, cells + size
    names = [table.name for table, _ in tables]
    return Inventory(names, stack_of, [stack for _, stack in stacks.values()], list(map(Piece, pieces)), cells)


def _ranges(table: Table, file: int, stack: int, on_disk: int | None, cells: int) -> Iterator[_Range]:
    length, step = on_disk or len(table), max(1, cells // max(1, len(table.columns)))
    partitions = files_of(table.name)[0].partitions if on_disk else {}
    for start in range(0, length, step):
        source = os.path.abspath(table.name) if on_disk else _numbered(table).slice(start, step)
        yield _Range(file, stack, source, table.name, partitions, start, min(step, length - start))


def _numbered(table: Table) -> pl.DataFrame:
    return pl.DataFrame({**table.columns, LINE: table.line_numbers().cast(pl.UInt32)})
