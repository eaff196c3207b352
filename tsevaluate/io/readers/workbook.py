"""Excel workbooks."""

import io
import re
import zipfile
import zlib
from functools import partial
from typing import Any

import fastexcel
import numpy as np
import polars as pl

from tsevaluate.errors import InputError, listing, unknown
from tsevaluate.io import limits
from tsevaluate.io.readers.grid import table_of
from tsevaluate.io.readers.header import HEAD_ROWS, LOOKED_AT, find_header
from tsevaluate.io.readers.options import ReadOptions
from tsevaluate.io.readers.spellings import kind_of
from tsevaluate.io.readers.table import Table, tidy_column
from tsevaluate.parallel.threads import in_threads

_DAMAGE = (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
_FILLED_CELL = r"""<(?:\w+:)?c\s[^>]*?\br\s*=\s*["']([A-Za-z]+[0-9]+)["'](?:[^>]*[^/>])?>"""
# A sheet with no such place has at most 26 columns of a million rows, 702 of 10,000, or 18,278 of 1,000.
_FAR_PLACE = r"""["'](?:[A-Za-z][0-9]{7}|[A-Za-z]{2}[0-9]{5}|[A-Za-z]{3}[0-9]{4}|[A-Za-z]{4,}[0-9])[0-9]*["']"""
_DECIMAL_COMMA = r"[0-9],[0-9]|[0-9]\.[0-9]{3}\."  # or points that can only group thousands


def read_workbook(data: bytes, name: str, options: ReadOptions) -> Table:
    """The sheet that the user named, or the only one that holds a table."""
    try:
        has_merges = _check_size(data, name)
        book = fastexcel.read_excel(data)
        sheet = _pick(book, name, options.sheet)
        text, exact = in_threads(partial(_cells, data, sheet), ["string", "float"], len(data))
        commas = options.decimal == "," or any(column.str.contains(_DECIMAL_COMMA).any() for column in text)
        as_booleans = _cells(data, sheet, "boolean") if commas else None  # only a cell that holds a number has one
        merged = _merged_down(data, book.sheet_names.index(sheet)) if has_merges else []
    except InputError:
        raise
    except _DAMAGE as error:
        problem = str(error).partition("\n")[0]
        raise InputError(f"{name} cannot be read as a workbook ({problem}). Save it again as .xlsx or CSV.") from None
    name = f'{name}, sheet "{sheet}"' if len(book.sheet_names) > 1 else name
    text = pl.DataFrame([_in_full(*pair) for pair in zip(text, exact, strict=True)])
    header = find_header(_head(text), name)
    if as_booleans is not None:
        text = pl.DataFrame([_typed(*columns, header.start) for columns in zip(text, exact, as_booleans, strict=True)])
    text = _repeat_merged(text, [run for run in merged if run[1] >= header.start])
    return table_of(text.slice(header.start), header, name, options)


def _check_size(data: bytes, name: str) -> bool:
    """Refuse what is too large, and say whether any cells are merged.

    The reader lays out a sheet's whole used range, so one cell in a far corner could ask for terabytes.
    """
    has_merges = False
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        limits.WORKBOOK_BYTES.check(sum(member.file_size for member in archive.infolist()), name)
        if not any(member.lower().endswith("workbook.xml") for member in archive.namelist()):
            raise InputError(f"{name} is an archive, or a workbook of another kind. Unpack it, or save it as .xlsx.")
        for member in archive.infolist():
            with archive.open(member) as stream:
                content = stream.read(member.file_size)
            if b"sheetData" not in content:
                continue
            has_merges |= b"<mergeCell " in content
            if _xml(content).str.contains(_FAR_PLACE)[0] and len(places := _filled_places(content)):
                height = places.str.extract("([0-9]+)").cast(pl.Float64).to_numpy().max()
                limits.WORKBOOK_CELLS.check(height * max(_column_numbers(places)), name)
    return has_merges


def _xml(sheet: bytes) -> pl.Series:
    return pl.Series([sheet.decode(errors="replace")])


def _filled_places(sheet: bytes) -> pl.Series:
    tags = _xml(sheet).str.extract_all(_FILLED_CELL)[0]
    return tags.str.extract(_FILLED_CELL).str.to_uppercase()


def _merged_down(data: bytes, position: int) -> list[tuple[int, int, int]]:
    """The cells merged down one column of a sheet: the column among those in use, the first row, and the end."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        try:
            link = re.findall(rb'<sheet [^<>]*?:id="([^"]+)"', archive.read("xl/workbook.xml"))[position]
            links = re.findall(rb"<Relationship [^<>]*>", archive.read("xl/_rels/workbook.xml.rels"))
            (target,) = (re.findall(rb'Target="([^"]+)"', tag)[0] for tag in links if b'Id="%b"' % link in tag)
            content = archive.read("xl/" + target.decode().removeprefix("/xl/"))
        except (LookupError, ValueError):  # laid out in another way: a blank label is then refused with its row
            return []
    runs = re.findall(rb'<mergeCell ref="([A-Z]{1,3})([0-9]{1,7}):\1([0-9]{1,7})"', content)
    left = min(_column_numbers(_filled_places(content)), default=1) if runs else 1
    return [(_column_number(column.decode()) - left, int(first) - 1, int(last)) for column, first, last in runs]


def _repeat_merged(text: pl.DataFrame, runs: list[tuple[int, int, int]]) -> pl.DataFrame:
    """Fill in the rows of a merged cell, which holds its value in its first row only."""
    sources = {column: np.arange(text.height) for column in {run[0] for run in runs} if 0 <= column < text.width}
    for column, first, end in runs:
        if column in sources:
            sources[column][first:end] = first
    return pl.DataFrame([own.gather(sources[at]) if at in sources else own for at, own in enumerate(text)])


def _column_numbers(places: pl.Series) -> list[int]:
    return [_column_number(letters) for letters in places.str.extract("([A-Z]{1,9})").unique()]


def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))


def _pick(book: Any, name: str, wanted: str | None) -> str:
    sheets = book.sheet_names
    if wanted is not None:
        known = {str(at): own for at, own in enumerate(sheets, 1)} | {own.casefold(): own for own in sheets}
        if (sheet := known.get(str(wanted).casefold())) is None and len(sheets) != 1:
            raise InputError(f"{name}: {unknown('sheet', wanted, sheets)}")
        sheets = [sheet] if sheet else sheets
    if len(sheets) > 1:
        loaded = [(own, book.load_sheet(own, header_row=None, n_rows=HEAD_ROWS, dtypes="string")) for own in sheets]
        sheets = [own for own, head in loaded if head.visible == "visible" and _holds_table(head)] or sheets
    if len(sheets) != 1:
        raise InputError(
            f"{name} has the sheets {listing(sheets)}. Pick one with --sheet NAME, or several with --sheet A,B."
        )
    return str(sheets[0])


def _holds_table(sheet: Any) -> bool:
    rows = _head(sheet.to_polars()) if sheet.width > 1 else []
    return sum(sum(kind_of(cell) in ("number", "time") for cell in row[:LOOKED_AT]) > 1 for row in rows) > 1


def _cells(data: bytes, sheet: str, dtype: Any) -> pl.DataFrame:
    book = fastexcel.read_excel(data)  # threads cannot share one
    loaded = book.load_sheet(sheet, header_row=None, skip_rows=0, schema_sample_rows=None, dtypes=dtype)
    return loaded.to_polars() if loaded.width else pl.DataFrame()


def _head(text: pl.DataFrame) -> list[list[str]]:
    return [[cell or "" for cell in row] for row in text.head(HEAD_ROWS).rows()]


def _in_full(text: pl.Series, exact: pl.Series) -> pl.Series:
    """As text, the reader rounds a number to nine decimals and gives a date a midnight."""
    rounded = (text.cast(pl.Float64, strict=False) != exact).fill_null(False)
    if rounded.any():
        text = exact.cast(pl.String).zip_with(rounded, text)
    if text.str.ends_with(" 00:00:00").any():
        text = text.str.strip_suffix(" 00:00:00").zip_with(text.str.contains(r"^\d{4}-\d\d-\d\d 00:00:00$"), text)
    return text.alias(exact.name)


def _typed(text: pl.Series, exact: pl.Series, truth: pl.Series, start: int) -> pl.Series:
    """A column of true numbers has no decimal mark, so its 1.234 must not be read by the one that text uses."""
    words = text.slice(start).filter(truth.slice(start).is_null()).drop_nulls()
    return exact if truth.slice(start).count() and tidy_column(words).null_count() == len(words) else text
