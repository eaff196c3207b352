"""From the rows below a header to one table: without empty rows, footnotes, or the other tables on the page."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import polars as pl

from tsevaluate.errors import InputError, listing
from tsevaluate.io import limits
from tsevaluate.io.readers.header import Header
from tsevaluate.io.readers.options import ReadOptions
from tsevaluate.io.readers.spellings import kind_of
from tsevaluate.io.readers.table import QUOTED, Table

_COMPARED_NAMES = 8  # a row that repeats this many of the header's names is the header again
_TITLE_ROWS = 3  # how far above its header a second table's title may stand
_MOST_ODD_ROWS = 1000  # footnotes or repeated headers that are looked at one by one
_SHAPED_CELLS = 50  # enough to see how a column is written


def table_of(body: pl.DataFrame, header: Header, name: str, options: ReadOptions) -> Table:
    """`body` has a column for each of the header's names, and starts at its first row of data."""
    names = [own or f"column {at + 1}" for at, own in enumerate(header.names)]
    used = [at for at, own in enumerate(header.names) if own or not _blank(body.to_series(at)).all()]
    used = _one_of_side_by_side(used, names, name, options)
    columns = named_columns([names[at] for at in used], [body.to_series(at) for at in used], name)
    table = Table(name, columns, options, lines=header.start + 1, typed_by_hand=True)
    if len(table) and len(columns) > 1:
        _drop_repeated_headers(table, [header.cells[at] for at in used])
        _drop_empty_rows(table)
    return table


def named_columns(names: Sequence[str], columns: Sequence[pl.Series], source: str) -> dict[str, pl.Series]:
    limits.COLUMNS.check(len(names), source)
    names = [
        unicodedata.normalize("NFC", " ".join(name.split())) or f"column {at + 1}" for at, name in enumerate(names)
    ]
    if patterns := [name for name in names if name == "*" or name[0] + name[-1] == "^$"]:
        raise InputError(f"{source}: polars takes the column name {listing(patterns)} for a pattern. Rename it.")
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise InputError(f"{source} has more than one column named {listing(repeated)}. Give each its own name.")
    return {name: own if own.name == name else own.alias(name) for name, own in zip(names, columns, strict=True)}


def _one_of_side_by_side(used: list[int], names: list[str], name: str, options: ReadOptions) -> list[int]:
    blocks: list[list[int]] = []
    for at in used:
        if not blocks or at != blocks[-1][-1] + 1:
            blocks.append([])
        blocks[-1].append(at)
    if len(blocks) < 2 or len({names[at] for at in used}) == len(used):
        return used
    wanted = {own.casefold() for own in (options.columns or {}).values() if isinstance(own, str)}
    chosen = [block for block in blocks if wanted and wanted <= {names[at].casefold() for at in block}]
    if len(chosen) == 1:
        return chosen[0]
    firsts = [names[block[0]] for block in blocks]
    remedy = " or ".join(f'--column "time={first}"' for first in firsts[:4])
    if len(set(firsts)) < len(firsts):
        remedy = "a file or a sheet of its own"
    raise InputError(f"{name} holds {len(blocks)} tables side by side. Pick one with {remedy}.")


def _blank(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column.is_null()
    return (column.str.strip_chars() == "").fill_null(True)


def _at(column: pl.Series, rows: pl.Series) -> pl.Series:
    return column if len(rows) == len(column) else column.gather(rows)


def _drop_empty_rows(table: Table) -> None:
    """Drop the rows that are empty, or that hold only one cell of words, as a footnote does."""
    first, *rest = table.columns.values()
    if any(column.dtype != pl.String and not column.has_nulls() for column in rest):
        return
    rows = pl.int_range(len(table), dtype=pl.UInt32, eager=True)
    for column in sorted(rest, key=lambda column: column.dtype == pl.String):
        rows = rows.filter(_blank(_at(column, rows)))
        if not len(rows):
            return
    cells = first.gather(rows)
    empty = _blank(cells)
    if first.dtype == pl.String:
        footnotes = [
            cell
            for cell in cells.unique(maintain_order=True).drop_nulls().head(_MOST_ODD_ROWS)
            if kind_of(cell) == "text"
        ]
        empty |= cells.is_in(footnotes).fill_null(False)
    table.drop(rows.filter(empty))


def _drop_repeated_headers(table: Table, cells: list[str]) -> None:
    """Files joined end to end repeat their header. With a title above it, it starts a different table."""
    columns = list(table.columns.values())
    named = [(column, cell) for column, cell in zip(columns, cells, strict=True) if cell]
    if any(column.dtype != pl.String and kind_of(cell) == "text" for column, cell in named):
        return  # its name is not among the cells of a typed column
    if not (named := [(column, cell) for column, cell in named if column.dtype == pl.String]):
        return
    again = pl.int_range(len(table), dtype=pl.UInt32, eager=True)
    for column, cell in named[:_COMPARED_NAMES]:
        again = again.filter(_at(column, again).str.strip_chars() == cell)
        if not len(again):
            return
    for row in again.head(_MOST_ODD_ROWS):
        earlier = [[_cell(column, at) for column in columns] for at in range(max(row - _TITLE_ROWS, 0), row)]
        above = next((cells for cells in reversed(earlier) if any(cells)), None)
        if above is None or any(above[1:]):
            continue
        line = table.line_numbers()[row]
        if _shapes(columns[0].head(row).drop_nulls().head(-1)) & _shapes(columns[0].slice(row + 1, _SHAPED_CELLS)):
            raise InputError(
                f'{table.name}, row {line}: a second table starts here, under "{above[0][:QUOTED]}". '
                "Put each table in a file of its own, or join them and add a column that tells them apart."
            )
        table.notes.append(f'{table.name}: a second table, "{above[0][:QUOTED]}" at row {line}, was not read.')
        again = again.filter(again < row)
        table.keep(pl.int_range(len(table), eager=True) < row)
        break
    table.drop(again)


def _cell(column: pl.Series, row: int) -> str:
    return "" if column[row] is None else str(column[row]).strip()


def _shapes(cells: pl.Series) -> set[str]:
    """Months above and years below are two views of the same data. Two tables of months are not."""
    stripped = (cell.strip() for cell in cells.drop_nulls().head(_SHAPED_CELLS).cast(pl.String))
    return {re.sub(r"\d", "9", re.sub(r"[^\W\d]+", "a", cell)) for cell in stripped if cell}
