"""Columns of text to numbers. The decimal mark is decided from the whole table, and never guessed."""

import re
from collections.abc import Iterable
from itertools import islice

import polars as pl

from tsevaluate.errors import InputError
from tsevaluate.io.readers.spellings import CURRENCY, DOTTED_MONTH, TWO_WAYS, amount, marks_of, numeral
from tsevaluate.io.readers.table import Table, evaluate, sample, tidy_column

_VOTES = 25  # cells that need one decimal mark or the other, and so settle it
_OTHER = {".": ",", ",": "."}
TRUTH = {"true": "1", "false": "0", "yes": "1", "no": "0", "y": "1", "n": "0"}
_GROUPED_BELOW = 100  # 990 beside 1,180: the bare number is at least this many times what leads the mark


def read_numbers(table: Table, name: str) -> pl.Series:
    """A column as Float64. A cell that is neither a number nor missing is refused, with its row."""
    column = table.columns[name]
    if column.dtype == pl.Float64:
        return column
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
        return column.cast(pl.Float64)
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        raise InputError(f'{table.name}: column "{name}" holds {column.dtype} values. Name a column of numbers.')
    column = column.cast(pl.String)
    if (seen := set(sample(column))) and seen <= TRUTH.keys():
        column = tidy_column(column).replace(TRUTH)
    mark = table.options.decimal or _mark(table, name, column)
    plain = pl.first()
    if mark == ",":
        plain = pl.when(~plain.str.contains(".", literal=True)).then(plain.str.replace(",", ".", literal=True))
    values = evaluate(plain.cast(pl.Float64, strict=False), column)
    if values.null_count() == column.null_count():
        return values
    rows = (values.is_null() & column.is_not_null()).arg_true()
    cells = tidy_column(column.gather(rows))
    _refuse_strays(table, name, cells, rows, mark)
    percent = cells.str.contains("%", literal=True)
    if percent.any():
        bare = values.is_not_null() & (values != 0) & values.is_not_nan()
        if bare.any() or not percent.all():
            row = bare.arg_true()[0] if bare.any() else rows.filter(~percent)[0]
            raise table.fault(name, row, "but other rows hold percentages. Write the whole column in one way.")
        table.notes.append("Percentages were read as fractions: 5% is 0.05.")
    return values.rechunk().scatter(rows, _amounts(cells, mark) / (100 if percent.any() else 1))


def _amounts(cells: pl.Series, mark: str) -> pl.Series:
    cells = cells.str.replace_all(CURRENCY, "")
    digits = cells.str.extract(f"({numeral(mark)}|inf)").str.replace_all(f"[{_OTHER[mark]} '’]", "")
    if mark == ",":
        digits = digits.str.replace(",", ".", literal=True)
    negative = cells.str.contains(r"^[^0-9]*[−–(-]|[0-9.,]-[^0-9]*$")
    return digits.cast(pl.Float64, strict=False) * (1 - 2 * negative.cast(pl.Float64))


def _refuse_strays(table: Table, name: str, cells: pl.Series, rows: pl.Series, mark: str) -> None:
    stray = ~cells.str.contains(amount(mark))
    if not stray.any():
        return
    first = stray.arg_true()[0]
    if marks_of(cells[first]):
        problem = f'but its decimal mark is "{mark}". Write the column in one way, or set the mark with --decimal.'
    else:
        problem = (
            f"which is not a number ({stray.sum():,} in all). Correct it or leave it empty. "
            f'If the column holds labels, add --column "segment={name}".'
        )
    raise table.fault(name, rows[first], problem)


def proved_mark(cells: Iterable[str]) -> str | None:
    """The mark that most of these tidy cells need, to judge by the first that need one."""
    numbers = (cell for cell in cells if not DOTTED_MONTH.fullmatch(cell))
    needs = list(islice((marks.pop() for marks in map(marks_of, numbers) if len(marks) == 1), _VOTES))
    return max(".,", key=needs.count) if needs else None


def _mark(table: Table, name: str, column: pl.Series) -> str:
    if mark := proved_mark(sample(column)):
        return mark
    marked = _marked(column)
    if not len(marked):
        return "."
    written = (key for key, other in table.columns.items() if other.dtype == pl.String and key not in table.ids)
    others = [table.columns[key] for key in written if table.kind(key) == "number"]
    if mark := _proof(marked) or table.decimal or next(filter(None, (_proof(_marked(c)) for c in others)), None):
        table.decimal = table.decimal or mark
        return mark
    unclear = marked.filter(marked.str.contains(TWO_WAYS))
    if not len(unclear):
        return "."
    seen = "." if "." in unclear[0] else ","
    if seen == table.usual_decimal:
        return seen
    if any(_groups_thousands(other, seen) for other in [column, *others]):
        table.notes.append(f'{table.name}: "{seen}" in a number was read as a thousands separator (see --decimal).')
        return _OTHER[seen]
    raise table.fault(
        name,
        tidy_column(column).eq(unclear[0]).arg_true()[0],
        f'where "{seen}" may mark decimals or thousands, and no other cell settles it. '
        f'Add --decimal "{seen}" if it marks decimals, or --decimal "{_OTHER[seen]}" if thousands.',
    )


def _marked(column: pl.Series) -> pl.Series:
    return tidy_column(column.filter(column.str.contains("[.,．，]"))).drop_nulls()


def _proof(marked: pl.Series) -> str | None:
    return proved_mark(marked.filter(~marked.str.contains(TWO_WAYS)).head(2 * _VOTES))


def _groups_thousands(column: pl.Series, sign: str) -> bool:
    """Whether 990 stands beside 1,180. Whoever writes 990 with no decimals would write the fraction 1,18."""
    cells = tidy_column(column).drop_nulls()
    bare = cells.str.extract("^[^0-9.,]*([1-9][0-9]{0,2})[^0-9.,]*$").cast(pl.Int64).drop_nulls()
    parts = cells.filter(cells.str.contains(TWO_WAYS)).str.extract(f"([0-9]+{re.escape(sign)}[0-9]{{3}})").drop_nulls()
    if not (len(bare) and len(parts)):
        return False
    leading = parts.str.head(-4).cast(pl.Int64)
    return parts.str.ends_with("0").any() or bare.to_numpy().max() >= _GROUPED_BELOW * leading.to_numpy().max()
