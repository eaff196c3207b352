"""CSV and other delimited text. The first lines give the separator and the header, and one call reads the rest."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, islice, zip_longest
from mmap import mmap

import numpy as np
import polars as pl
import polars.selectors as cs
import pyarrow
from pyarrow import csv as arrow_csv

from tsevaluate.errors import InputError
from tsevaluate.io import limits
from tsevaluate.io.readers.grid import named_columns, table_of
from tsevaluate.io.readers.header import HEAD_ROWS, Header, find_header
from tsevaluate.io.readers.numbers import proved_mark
from tsevaluate.io.readers.options import ReadOptions
from tsevaluate.io.readers.spellings import MISSING, tidy
from tsevaluate.io.readers.table import Table
from tsevaluate.io.readers.text import read_text

_SEPARATORS = ",;\t|"
_SNIFFED = 6_000  # characters that tell the separator
_SAMPLED_CELLS = 4_000  # of the first rows, to tell the decimal mark and the columns that must stay text
_FEWEST_SAMPLED_ROWS = 5
_NARROW = 20  # columns; in a table of no more, short rows cannot take much more memory than the file does
_BLOCK = 2**22  # bytes that a thread reads at a time
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?")
_UTC_TIME = re.compile(_ISO_TIME.pattern + r"(Z|\+00:?00)")
_NUMBER = {mark: re.compile(rf"-?(0|[1-9]\d{{0,14}})([{mark}]\d+)?([eE][+-]?\d+)?") for mark in ".,"}
_MOST_LABEL_BYTES = 2**24
_SEARCHED = 60_000  # characters in which the possible separators are looked for


def read_delimited(data: bytes | mmap, name: str, options: ReadOptions, is_label: Callable[[str], bool]) -> Table:
    """The table in UTF-8 `data`. `is_label` says whether a column's digits must stay as written."""
    if re.search(rb"\r[^\n]", data[:_SNIFFED]):  # old Macs end lines in \r, and some scripts on Windows in \r\r\n
        data = re.sub(rb"\r\r?\n?", b"\n", data)
    head = _head(data, name)
    separator = options.separator or _separator(head, name)
    if f'{separator} "' in head:  # pyarrow takes a quotation mark after a space for text
        data = re.sub(rb'("[^"]*")|(?<=%b) +(?=")' % re.escape(separator).encode(), rb"\1", data)
        head = _head(data, name)
    records = list(islice(_records(head, separator, name, 1), HEAD_ROWS))
    rows = [row for row, _ in records]
    header = _within_header(find_header(rows, name), rows, name)
    if len(header.names) > _NARROW:  # a cell that is really there takes at least one byte
        lines = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        limits.MISSING_CELLS.check(lines * len(header.names) - len(data), name)
    mark, as_text = _survey(rows[header.start :], header, separator, options, is_label)
    above = "".join(islice(io.StringIO(head, newline=""), records[header.start - 1][1]))
    text = memoryview(data)[len(above.encode()) :]
    body = _Body(text, name, header.start + 1, separator, mark or ".", quoted=data.find(b'"') >= 0)
    table = table_of(body.read(as_text), header, name, options)
    table.format = "delimited"
    table.decimal, table.usual_decimal = mark, "." if separator in ", " else None
    return table


def read_labels(path: str) -> pl.DataFrame:
    """A small file of text alone, such as each asset's group. The first full row is the header."""
    text = read_text(path, _MOST_LABEL_BYTES)
    rows = [[cell.strip() for cell in row] for row, _ in _records(text, _separator(text, path), path, 1)]
    filled = [column for column in zip_longest(*filter(any, rows), fillvalue="") if any(column)]
    start = next((at for at, row in enumerate(zip(*filled, strict=True)) if all(row)), 0)
    columns = [pl.Series([cell or None for cell in column[start + 1 :]], dtype=pl.String) for column in filled]
    return pl.DataFrame(named_columns([column[start] for column in filled], columns, path))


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
    unquoted = re.sub(r'"[^"\n]*"', "", head[:_SEARCHED])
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


def _records(text: str, separator: str, name: str, first: int) -> Iterator[tuple[list[str], int]]:
    """The cells of each row of a short text, and the line that the row ends on. `first` is the first row's number."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    number = first
    try:
        for row in reader:
            _refuse_open_quote(row, number, separator, name)
            yield row, reader.line_num
            number += 1
    except csv.Error as error:
        raise InputError(f"{name}, row {number} cannot be read ({error}). Check its quotation marks.") from None


def _within_header(header: Header, rows: list[list[str]], name: str) -> Header:
    width = max(len(rows[header.row]), *(at + 1 for at, own in enumerate(header.names) if own), 1)
    for number, row in enumerate(rows[header.start :], header.start + 1):
        _refuse_long_row(row, number, width, name)
    return replace(header, names=header.names[:width], cells=header.cells[:width])


def _refuse_long_row(row: Sequence[str], number: int, width: int, name: str) -> None:
    """A row that is longer than the header has a separator inside a value, and its cells have shifted."""
    if any(cell.strip() for cell in row[width:]):
        raise InputError(
            f"{name}, row {number} has {len(row):,} fields, and the header has {width:,}. "
            "Put quotation marks around any value that holds the separator, or name every column."
        )


def _refuse_open_quote(row: Sequence[object], number: int, separator: str, name: str) -> None:
    """A cell of several lines that holds a whole row's separators has swallowed the rows below it."""
    if any(isinstance(cell, str) and "\n" in cell and cell.count(separator) >= len(row) for cell in row):
        raise InputError(f"{name}, row {number}: a quotation mark is never closed. Close it or remove it.")


def _survey(
    rows: list[list[str]], header: Header, separator: str, options: ReadOptions, is_label: Callable[[str], bool]
) -> tuple[str | None, list[bool]]:
    """The decimal mark that the first rows prove, and for each column whether it must be read as text."""
    rows = rows[: _SAMPLED_CELLS // len(header.names) + _FEWEST_SAMPLED_ROWS]
    labels = [is_label(name) for name in header.names]
    values = (tidy(cell) for row in rows for cell, label in zip(row, labels, strict=False) if not label)
    mark = options.decimal or proved_mark(values)
    assumed = mark or ("." if separator == "," and not any("," in cell for row in rows for cell in row) else None)
    columns = _columns(rows, len(labels))
    return mark, [label or not _is_plain(cells, assumed, options) for label, cells in zip(labels, columns, strict=True)]


def _columns(rows: Collection[list[str]], width: int) -> list[list[str]]:
    return [[row[at] if at < len(row) else "" for row in rows] for at in range(width)]


def _is_plain(cells: Iterable[str], mark: str | None, options: ReadOptions) -> bool:
    """Whether these are numbers or times that have one reading. 007, 1.234 and 01/02/2024 wait for their role."""
    filled = {cell for cell in cells if cell.lower() not in MISSING}

    def all_match(pattern: re.Pattern[str]) -> bool:
        return bool(filled) and all(map(pattern.fullmatch, filled))

    if mark and all_match(_NUMBER[mark]):
        return True
    clock_times = {cell[len("2024-01-31T") :] for cell in filled}  # daily times in UTC are to come out as local dates
    return not options.date_format and (all_match(_ISO_TIME) or (all_match(_UTC_TIME) and len(clock_times) > 1))


@dataclass(frozen=True)
class _Body:
    """The text below the header."""

    text: memoryview
    name: str
    first_row: int  # its number in the file
    separator: str
    mark: str
    quoted: bool  # only then can a cell have several lines

    def read(self, as_text: list[bool]) -> pl.DataFrame:
        """A column that need not be text is typed if every cell of it fits one type."""
        names, uneven = [str(at) for at in range(len(as_text))], []
        if not self.text:
            return pl.DataFrame(schema=dict.fromkeys(names, pl.String))

        def set_aside(row: arrow_csv.InvalidRow) -> str:
            uneven.append(row.text)
            return "skip"

        reading = arrow_csv.ReadOptions(column_names=names, block_size=_BLOCK, use_threads=len(self.text) > _BLOCK)
        parsing = arrow_csv.ParseOptions(
            delimiter=self.separator,
            newlines_in_values=self.quoted,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        )
        converting = arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(compress(names, as_text), pyarrow.string()),
            null_values=[*MISSING, *map(str.upper, MISSING), "NaN", "None"],
            decimal_point=self.mark,
        )
        try:
            parsed = arrow_csv.read_csv(pyarrow.py_buffer(self.text), reading, parsing, converting)
        except pyarrow.ArrowInvalid as error:  # a row is longer than a block, most likely from an open quotation mark
            list(_records(str(self.text, "utf-8"), self.separator, self.name, self.first_row))  # to name the row
            raise InputError(f"{self.name} cannot be read ({error}). Check that it is a table.") from None
        even = pl.DataFrame(pl.from_arrow(parsed, rechunk=False)).with_columns(
            cs.integer().cast(pl.Float64), cs.datetime().dt.cast_time_unit("us"), cs.string().replace("", None)
        )
        rows = self._place(uneven, even)
        return self._with_rows(even, rows) if rows else even

    def _place(self, uneven: list[str], even: pl.DataFrame) -> dict[int, list[str]]:
        """The cells of each row with too few or too many fields, by its position, which pyarrow does not give."""
        further_lines = np.zeros(len(even), np.int64)
        for column in even.select(cs.string()) if self.quoted else ():
            further_lines += column.str.count_matches(r"\r\n?|\n").fill_null(0).to_numpy()
        if not (uneven or further_lines.any()):
            return {}
        lines, by_first_line = bytes(self.text).splitlines(), {row.encode().splitlines()[0]: row for row in uneven}
        placed: dict[int, list[str]] = {}
        line = 0
        for position in range(len(even) + len(uneven)):
            number, among_even = self.first_row + position, position - len(placed)
            if row := by_first_line.get(lines[line]):
                placed[position], length = next(_records(row, self.separator, self.name, number))
                _refuse_long_row(placed[position], number, even.width, self.name)
            elif (length := 1 + further_lines[among_even]) > 1:
                _refuse_open_quote(even.row(among_even), number, self.separator, self.name)
            line += length
        return placed

    def _with_rows(self, even: pl.DataFrame, rows: dict[int, list[str]]) -> pl.DataFrame:
        """With these rows put in at their positions. A typed column that gains a cell becomes text again."""
        columns = []
        for column, cells in zip(even, _columns(rows.values(), even.width), strict=True):
            if any(cells) and column.dtype.is_float():
                column = column.cast(pl.String).str.strip_suffix(".0").str.replace(".", self.mark, literal=True)
            added = pl.Series([cell or None for cell in cells], dtype=pl.String if any(cells) else column.dtype)
            columns.append(pl.concat([column.cast(added.dtype), added]))
        is_uneven = np.isin(np.arange(len(even) + len(rows)), list(rows))
        return pl.DataFrame(columns)[np.argsort(np.argsort(is_uneven, kind="stable"))]
