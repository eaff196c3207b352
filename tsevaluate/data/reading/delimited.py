"""CSV and its kin."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice, zip_longest
from mmap import mmap
from pathlib import Path

import polars as pl

from tsevaluate.data import limits
from tsevaluate.data.reading.grid import table_of
from tsevaluate.data.reading.header import HEAD_ROWS, Header, find_header
from tsevaluate.data.reading.numbers import proved_mark
from tsevaluate.data.reading.options import ReadOptions
from tsevaluate.data.reading.spellings import MISSING, tidy
from tsevaluate.data.reading.table import Table
from tsevaluate.errors import InputError

_SEPARATORS = ",;\t|"
_SNIFFED = 6_000  # characters
_DATE = r"\d{4}-\d\d-\d\d"
_UTC = _DATE + r"[ T]\d\d:\d\d:\d\d(\.\d+)?(Z|\+00:?00)"
_ISO: dict[str, pl.DataType] = {_DATE: pl.Date(), _DATE + r"[ T]\d\d:\d\d(:\d\d(\.\d+)?)?": pl.Datetime("us")}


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
        limits.MISSING_CELLS.check(bytes(data).count(b"\n") * len(header.names) - len(data), name)
    mark, schema = _schema(rows[header.start :], header, separator, options, is_label)
    if mark == "," and data.find(b".") >= 0:  # polars would take 1.234 for a fraction under either mark
        schema = {key: pl.String() if dtype == pl.Float64 else dtype for key, dtype in schema.items()}
    body = None
    if f'{separator} "' not in head and header.start < len(rows):
        tokens = _missing_tokens(rows[header.start :], schema)
        source = data if isinstance(data, bytes) else Path(name).absolute()
        body = _read(source, separator, ends[header.start], schema, mark, tokens)
        if body is None:
            body = _read(source, separator, ends[header.start], dict.fromkeys(schema, pl.String()), mark, {})
    if body is None:
        body = _read_irregular(bytes(data).decode(), separator, header, name)
    table = table_of(body, header, name, options)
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
    present = [sign for sign in _SEPARATORS if sign in re.sub(r'"[^"\n]*"', "", head[: 10 * _SNIFFED])]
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
    """A row that is longer than the header has a separator inside a value, and its cells have shifted."""
    width = max(len(rows[header.row]), *(at + 1 for at, own in enumerate(header.names) if own), 1)
    for number, row in enumerate(rows[header.start :], header.start + 1):
        if any(cell.strip() for cell in row[width:]):
            raise _too_many_fields(name, number, len(row), width)
    return replace(header, names=header.names[:width], cells=header.cells[:width])


def _too_many_fields(name: str, row: int, fields: int, width: int) -> InputError:
    return InputError(
        f"{name}, row {row} has {fields:,} fields, and the header has {width:,}. "
        "Put quotation marks around any value that holds the separator, or name every column."
    )


def _schema(
    rows: list[list[str]], header: Header, separator: str, options: ReadOptions, is_label: Callable[[str], bool]
) -> tuple[str | None, dict[str, pl.DataType]]:
    """The decimal mark that the first rows prove, and the columns that polars can type as it reads."""
    found = [{cell for cell in cells if cell} for cells in zip_longest(*rows[: 4000 // len(header.names) + 5])]
    found += [set()] * (len(header.names) - len(found))
    labels = [is_label(name) for name in header.names]
    cells = (tidy(cell) for own, label in zip(found[:60], labels, strict=False) if not label for cell in sorted(own))
    mark = options.decimal or proved_mark(list(cells))
    assumed = mark or ("." if separator == "," and not any("," in cell for own in found for cell in own) else None)
    number = rf"-?(0|[1-9]\d{{0,14}})([{assumed}]\d+)?([eE][+-]?\d+)?"
    schema: dict[str, pl.DataType] = {}
    for at, label in enumerate(labels):
        own = [cell for cell in found[at] if cell.lower() not in MISSING]
        types = {**({} if options.dates and "%" in options.dates else _ISO), number: pl.Float64()}
        fitting = (dtype for pattern, dtype in types.items() if all(re.fullmatch(pattern, cell) for cell in own))
        dtype = next(fitting, pl.String()) if own and not label else pl.String()
        if not label and len({cell[11:19] for cell in own}) > 1 and all(re.fullmatch(_UTC, cell) for cell in own):
            dtype = pl.Datetime("us", "UTC")  # daily times go the long way, and come out as local dates
        schema[f"column_{at + 1}"] = pl.String() if dtype == pl.Float64 and not assumed else dtype
    return mark, schema


def _missing_tokens(rows: list[list[str]], schema: dict[str, pl.DataType]) -> dict[str, str]:
    """Only typed columns get one: as an id, NA is Namibia."""
    seen = next((cell for row in rows[:50] for cell in row[:200] if cell and cell.lower() in MISSING), "NA")
    return {name: seen for name, dtype in schema.items() if dtype != pl.String}


def _read(
    data: bytes | Path,
    separator: str,
    skip: int,
    schema: dict[str, pl.DataType],
    mark: str | None,
    tokens: dict[str, str],
) -> pl.DataFrame | None:
    """None, if a later row does not fit the types or the width of the first ones."""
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


def _read_irregular(text: str, separator: str, header: Header, name: str) -> pl.DataFrame:
    """Rows of uneven length, and quotation marks in odd places."""
    width, rows = len(header.names), []
    for number, (row, _) in islice(enumerate(_records(text, separator, name), 1), header.start, None):
        if any(cell.strip() for cell in row[width:]):
            raise _too_many_fields(name, number, len(row), width)
        rows.append(row[:width])
    columns = list(zip_longest(*rows))
    columns += [(None,) * len(rows)] * (width - len(columns))
    return pl.DataFrame([pl.Series(str(at), cells, pl.String).replace("", None) for at, cells in enumerate(columns)])
