"""The report's tables, unrounded: as plain rows, as CSV and as a workbook. No cell is ever a formula."""

import datetime
import io
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from tsevaluate.decision.results.record import Record
from tsevaluate.errors import InputError, unknown
from tsevaluate.io.writing import PathLike, through_memory, write_whole
from tsevaluate.report.blocks import facts
from tsevaluate.report.content.outline import outline
from tsevaluate.report.text import printable

Rows = Sequence[Mapping[str, Any]]
_LONGEST_CELL, _WIDEST_COLUMN = 32_767, 90
_MOST_SHEET_ROWS = 1_048_576


def tables(record: Record) -> dict[str, list[Mapping[str, Any]]]:
    report = outline(record)
    summary = report.summary
    details = {"Title": summary.title, "Verdict": record.verdict, "Decision": summary.headline}
    details |= {"Reason": summary.reason, **{a.question: f"{a.short}. {a.detail}" for a in summary.answers}}
    details |= {"Outlook": summary.outlook, "Scope": summary.scope}
    found: dict[str, list[Mapping[str, Any]]] = {}
    for exhibit in (facts("summary", "", details), summary.risks, *report.exhibits):
        if rows := exhibit.whole_table():
            found.setdefault(exhibit.key, []).extend(rows)
    return found


def stacked(found: Mapping[str, Rows]) -> Rows:
    """All the tables as one, told apart by a first column."""
    return [{"table": name, **row} for name, rows in found.items() for row in rows]


def _inert(value: Any) -> Any:
    """CSV has no types, so text that a spreadsheet would run gets the apostrophe that marks a cell as text."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return "'" + text if text.lstrip().startswith(tuple("=+-@＝＋－＠")) else text


def frame(rows: Rows) -> pl.DataFrame:
    return pl.DataFrame(rows, infer_schema_length=None, strict=False)


def write_csv(rows: Rows, path: Path) -> None:
    """Text is always quoted, so that no separator inside a name starts a cell. The BOM tells Excel of UTF-8."""
    safe = frame([{_inert(name): _inert(value) for name, value in row.items()} for row in rows])
    through_memory(partial(safe.write_csv, include_bom=True, quote_style="non_numeric"), path)


def write_table(table: pl.DataFrame, name: str, path: PathLike, inputs: Sequence[PathLike]) -> Path:
    """A frame, in the format that the path ends with."""
    as_text = table.with_columns(pl.selectors.temporal().cast(pl.String)).fill_nan(None)
    writers: dict[str, Callable[[Path], object]] = {
        ".csv": lambda file: write_csv(as_text.to_dicts(), file),
        ".xlsx": lambda file: write_workbook({name: as_text.to_dicts()}, file),
        ".parquet": partial(through_memory, table.write_parquet),
        ".json": partial(through_memory, table.write_json),
    }
    if (suffix := Path(path).suffix.lower()) not in writers:
        raise InputError(f"{path}: {unknown('format of table', suffix, writers)}")
    if suffix == ".xlsx":
        refuse_long_sheet(path, table.height)
    return write_whole(path, writers[suffix], inputs)


def refuse_long_sheet(path: PathLike, rows: int) -> None:
    if rows >= _MOST_SHEET_ROWS:
        raise InputError(f"{path}: {rows:,} rows do not fit on a sheet. Write .csv.")


def write_workbook(found: Mapping[str, Rows], path: Path) -> None:
    import xlsxwriter

    packed = io.BytesIO()  # so that a full disk is an OSError, and not an error inside the zip writer
    with xlsxwriter.Workbook(packed, {"in_memory": True}) as book:
        book.set_properties({"created": datetime.datetime(2000, 1, 1)})  # or no two files would be the same
        heading = book.add_format({"bold": True, "bottom": 1})
        wrapped, top = (book.add_format({"text_wrap": wrap, "valign": "top"}) for wrap in (True, False))
        for name, rows in found.items():
            sheet, columns = book.add_worksheet(name), dict.fromkeys(column for row in rows for column in row)
            sheet.freeze_panes(1, 0)
            for across, column in enumerate(columns):
                values = [row.get(column) for row in rows]
                widest = max(len(value) for value in (column, *values) if isinstance(value, str))
                sheet.set_column(across, across, min(max(widest, 10) + 2, _WIDEST_COLUMN))
                sheet.write_string(0, across, printable(column), heading)
                for down, value in enumerate(values, 1):
                    if isinstance(value, str):
                        sheet.write_string(down, across, printable(value)[:_LONGEST_CELL], wrapped)
                    elif value is not None:
                        sheet.write(down, across, value, top)
    path.write_bytes(packed.getvalue())
