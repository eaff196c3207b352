"""CSV and other delimited text."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice, zip_longest
from mmap import mmap
from pathlib import Path

import numpy as np
import polars as pl

from tsevaluate.errors import InputError
from tsevaluate.io import limits
from tsevaluate.io.readers.grid import table_of
from tsevaluate.io.readers.header import HEAD_ROWS, Header, find_header
from tsevaluate.io.readers.numbers import proved_mark
from tsevaluate.io.readers.options import ReadOptions
from tsevaluate.io.readers.spellings import MISSING, tidy
from tsevaluate.io.readers.table import Table

_SEPARATORS = ",;\t|"
_SNIFFED = 6_000  # characters
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_CLOCK_TIME = re.compile(_DATE.pattern + r"[ T]\d\d:\d\d(:\d\d(\.\d+)?)?")
_UTC_TIME = re.compile(_DATE.pattern + r"[ T]\d\d:\d\d:\d\d(\.\d+)?(Z|\+00:?00)")
_NUMBER = {mark: re.compile(rf"-?(0|[1-9]\d{{0,14}})([{mark}]\d+)?([eE][+-]?\d+)?") for mark in ".,"}
_BLOCK = 2**20  # bytes


def read_delimited(data: bytes | mmap, name: str, options: ReadOptions, is_label: Callable[[str], bool]) -> Table:
    """`data` is UTF-8, or a map of the file `name`. `is_label` says whether a column's digits must stay as written."""
    if re.search(rb"\r[^\n\r]", data[: 2**16]) or b"\r\r\n" in data[: 2**16]:
        data = re.sub(rb"\r\r?\n?", b"\n", data)
    head = _head(data, name)
    separator = options.separator or _separator(head, name)
    rows, ends = [], [0]
    for row, end in islice(_records(head, separator, name, whole=False), HEAD_ROWS):
        rows.append(row)
        ends.append(end)
    header = _within_header(find_header(rows, name), rows, name)
    if len(header.names) > 20:  # a cell that is really there takes at least one byte
        limits.MISSING_CELLS.check(_count(data, "\n") * len(header.names) - len(data), name)
    first_rows = rows[header.start :]
    mark, types = _types(first_rows, header, separator, options, is_label)
    body = None
    if first_rows and f'{separator} "' not in head:
        source = data if isinstance(data, bytes) else Path(name).absolute()
        read = partial(_read, source, separator, ends[header.start], mark, _missing_token(first_rows))
        body = read(types)
        # A clean file takes this one call, with types from its first rows. Reading all as text would spare other
        # files the second, but took 20 to 97% more CPU time on 3 million clean rows, and streaming 27 to 67% more.
        if body is None or (mark == "," and _has_points_in_numbers(data, rows[: header.start], body)):
            body = read([pl.String()] * len(types))
    if body is None:
        body = _read_irregular(bytes(data).decode(), separator, header, name)
    table = table_of(body, header, name, options)
    table.format = "delimited"
    table.decimal, table.usual_decimal = mark, "." if separator in ", " else None
    return table


def _head(data: bytes | mmap, name: str) -> str:
    """The first lines, whole."""
    end = 0
    for _ in range(2 * HEAD_ROWS):
        start, end = end, data.find(b"\n", end) + 1 or len(data)
        limits.LINE_BYTES.check(end - start, name)
        if end == len(data) or end > limits.LINE_BYTES.most:
            break
    return data[:end].decode()


def _separator(head: str, name: str) -> str:
    unquoted = re.sub(r'"[^"\n]*"', "", head[: 10 * _SNIFFED])
    present = [sign for sign in _SEPARATORS if sign in unquoted]
    if len(present) < 2:  # nothing to choose from
        return present[0] if present else ","
    import clevercsv

    lines = head[: head.rfind("\n", 0, _SNIFFED) + 1 or _SNIFFED]
    # Only the layout of the lines should count, not whether the library knows how their values are spelled.
    dialect = clevercsv.Detector().detect(
        re.sub(r'[^,;\t|"\r\n]+', "1", lines), delimiters=present, method="consistency"
    )
    if dialect is None or not dialect.delimiter:
        raise InputError(f"{name}: it is unclear what separates the fields. Say so with --separator, such as ';'.")
    return str(dialect.delimiter)


def _records(text: str, separator: str, name: str, whole: bool = True) -> Iterator[tuple[list[str], int]]:
    """Each record, and the line that it ends on."""
    lines = io.StringIO(text, newline="\n")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    count, end = 0, 0
    try:
        for count, row in enumerate(reader, 1):
            if whole and reader.line_num > end + 1 and max(cell.count(separator) for cell in row) >= len(row) > 0:
                raise InputError(f"{name}, row {count}: a quotation mark is never closed. Close it or remove it.")
            end = reader.line_num
            yield row, end
    except csv.Error as error:
        raise InputError(f"{name}, row {count + 1} cannot be read ({error}). Check its quotation marks.") from None


def _within_header(header: Header, rows: list[list[str]], name: str) -> Header:
    width = max(len(rows[header.row]), *(at + 1 for at, own in enumerate(header.names) if own), 1)
    _refuse_long_rows(rows[header.start :], header.start + 1, width, name)
    return replace(header, names=header.names[:width], cells=header.cells[:width])


def _refuse_long_rows(rows: Iterable[list[str]], first: int, width: int, name: str) -> None:
    """A row that is longer than the header has a separator inside a value, and its cells have shifted."""
    for number, row in enumerate(rows, first):
        if len(row) > width and any(cell.strip() for cell in row[width:]):
            raise InputError(
                f"{name}, row {number} has {len(row):,} fields, and the header has {width:,}. "
                "Put quotation marks around any value that holds the separator, or name every column."
            )


def _types(
    rows: list[list[str]], header: Header, separator: str, options: ReadOptions, is_label: Callable[[str], bool]
) -> tuple[str | None, list[pl.DataType]]:
    """The decimal mark that the first rows prove, and the type that polars can give each column as it reads."""
    rows = rows[: 4000 // len(header.names) + 5]
    found = [set(filter(None, cells)) for cells in zip_longest(*rows)]
    found += [set()] * (len(header.names) - len(found))
    labels = [is_label(name) for name in header.names]
    values = (tidy(cell) for row in rows for cell, label in zip(row[:60], labels, strict=False) if not label)
    mark = options.decimal or proved_mark(values)
    assumed = mark or ("." if separator == "," and not any("," in cell for own in found for cell in own) else None)
    pairs = zip(found, labels, strict=False)
    return mark, [pl.String() if label else _type(cells, assumed, options) for cells, label in pairs]


def _type(cells: set[str], mark: str | None, options: ReadOptions) -> pl.DataType:
    filled = [cell for cell in cells if cell.lower() not in MISSING]

    def all_match(pattern: re.Pattern[str]) -> bool:
        return bool(filled) and all(map(pattern.fullmatch, filled))

    if mark and all_match(_NUMBER[mark]):
        return pl.Float64()
    if options.date_format:
        return pl.String()
    if all_match(_UTC_TIME) and len({cell[11:19] for cell in filled}) > 1:
        return pl.Datetime("us", "UTC")  # daily times go the long way, and come out as local dates
    return pl.Date() if all_match(_DATE) else pl.Datetime("us") if all_match(_CLOCK_TIME) else pl.String()


def _missing_token(rows: list[list[str]]) -> str:
    return next((cell for row in rows[:50] for cell in row[:200] if cell and cell.lower() in MISSING), "NA")


def _read(
    data: bytes | Path, separator: str, skip: int, mark: str | None, missing: str, types: list[pl.DataType]
) -> pl.DataFrame | None:
    """None, if a later row does not fit the types or the width of the first ones."""
    schema = {f"column_{at}": dtype for at, dtype in enumerate(types, 1)}
    tokens = {name: missing for name, dtype in schema.items() if dtype != pl.String}  # as an id, NA is Namibia
    try:
        return pl.read_csv(
            data,
            glob=False,
            has_header=False,
            separator=separator,
            skip_lines=skip,
            schema=schema,
            decimal_comma=mark == ",",
            null_values=tokens or None,
        )
    except pl.exceptions.PolarsError:
        return None


def _count(data: bytes | mmap, sign: str) -> int:
    """A mapped file has no `count`, and is not copied to get one."""
    signs = np.frombuffer(data, np.uint8)
    return sum(int(np.count_nonzero(signs[at : at + _BLOCK] == ord(sign))) for at in range(0, len(signs), _BLOCK))


def _has_points_in_numbers(data: bytes | mmap, above: list[list[str]], body: pl.DataFrame) -> bool:
    """Whether a numeric cell holds a point, which polars takes for a decimal mark even where that is the comma.

    None does if the cells of text account for every point in the file.
    """
    if data.find(b".") < 0:
        return False
    points = _count(data, ".")
    in_text = body.select(pl.col(pl.String).str.count_matches(".", literal=True).cast(pl.Int64).sum())
    return points > sum(cell.count(".") for row in above for cell in row) + sum(own[0] for own in in_text)


def _read_irregular(text: str, separator: str, header: Header, name: str) -> pl.DataFrame:
    """Rows of uneven length, and quotation marks in odd places."""
    width = len(header.names)
    rows = [row for row, _ in islice(_records(text, separator, name), header.start, None)]
    _refuse_long_rows(rows, header.start + 1, width, name)
    columns = list(islice(zip_longest(*rows), width))
    columns += [(None,) * len(rows)] * (width - len(columns))
    return pl.DataFrame([pl.Series(str(at), cells, pl.String).replace("", None) for at, cells in enumerate(columns)])
