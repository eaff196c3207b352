"""A table as it was found: named columns whose text is turned into numbers or times once their roles are known."""

import math
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from tsevaluate.data.calendar import Period
from tsevaluate.data.codes import sample_stride
from tsevaluate.errors import InputError
from tsevaluate.io.readers.options import ReadOptions
from tsevaluate.io.readers.spellings import DOTTED_MONTH, MISSING, Kind, kind_of, tidy

_SAMPLE = 48  # cells, from all along a column, that tell what it holds
_TIME_WORD = "(?i)date|time|day|week|month|quarter|period"

Format = Literal["delimited", "json", "workbook", "typed"]  # the last is Parquet, Arrow or a frame
_FRACTIONS = 0.25  # a column of which this share are fractions holds numbers, since labels are seldom fractions
QUOTED = 60  # characters of a cell that a message shows


@dataclass
class Table:
    """`name` is for messages. `label` is what the source calls its content: a file's stem, or a key of a dict."""

    name: str
    columns: dict[str, pl.Series]
    options: ReadOptions
    lines: pl.Series | int = 1
    label: str | None = None
    labelled: bool = False  # the user gave the label
    is_history: bool = False  # the source says that these are actuals, however it was passed
    format: Format = "typed"
    typed_by_hand: bool = False  # text came from a file, so stray spaces around it mean nothing
    ids: Collection[str] = ()  # columns whose digits are labels, and so say nothing about the decimal mark
    decimal: str | None = None  # the mark that columns already typed have proved
    usual_decimal: str | None = "."  # the mark that this format implies, if any
    dropped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    kinds: dict[str, Kind] = field(default_factory=dict)
    periods: dict[str, Period] = field(default_factory=dict)  # of date columns that came as periods

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def kind(self, name: str) -> Kind:
        """What most of a column holds, so that one stray word does not change it."""
        if name not in self.kinds:
            kind = _kind(self.columns[name])
            coded = name in self.ids and not self.columns[name].dtype.is_temporal()  # the SKU MAR-01 is no month
            self.kinds[name] = "text" if kind == "time" and coded and not re.search(_TIME_WORD, name) else kind
        return self.kinds[name]

    def labels(self, name: str) -> pl.Series:
        """A column of ids. Whole numbers and categories keep their type, since text would only be slower."""
        column = self.columns[name]
        whole = column.dtype.is_integer() and "128" not in str(column.dtype)  # NumPy has no such integers
        return column if whole or isinstance(column.dtype, pl.Categorical | pl.Enum) else self.text(name)

    def text(self, name: str) -> pl.Series:
        column = self._as_written(name)
        if not self.typed_by_hand:
            return column
        given = column.unique().drop_nulls()
        clean = _trimmed(given)
        self._note_lookalikes(name, clean)
        return column if clean.equals(given) else column.replace(given, clean)

    def coded(self, name: str) -> tuple[pl.Series, pl.Series]:
        """A column's distinct cells as text, in the order of their first rows, and each row's place among them."""
        column = self._as_written(name)
        given = column.unique(maintain_order=True).drop_nulls()
        return _trimmed(given) if self.typed_by_hand else given, column.cast(pl.Enum(given)).to_physical()

    def _as_written(self, name: str) -> pl.Series:
        column = self.columns[name]
        if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
            raise InputError(
                f'{self.name}: column "{name}" holds {column.dtype} values. Give it as dates, numbers or text.'
            )
        if column.dtype.is_float() or column.dtype.is_decimal():
            column = without_nan(column)
            whole = column.cast(pl.Int64, strict=False)
            column = whole if whole.eq_missing(column).all() else column
        return column.cast(pl.String)

    def _note_lookalikes(self, name: str, labels: pl.Series) -> None:
        labels = labels.drop_nulls().unique().sort()
        bare = evaluate(pl.first().str.normalize("NFKC").str.to_lowercase().str.strip_chars_end("."), labels)
        if bare.n_unique() < len(bare):
            one, other = labels.filter(bare == bare.filter(bare.is_duplicated())[0])[:2]
            self.notes.append(f'Column "{name}" holds both "{one}" and "{other}", which count as different.')

    def drop(self, rows: pl.Series) -> None:
        """Leave out the rows at these positions."""
        self.keep(pl.repeat(True, len(self), eager=True).scatter(rows, False))

    def keep(self, rows: pl.Series, reason: str | None = None) -> None:
        """Keep the rows marked true. The others are counted, where a reason is given."""
        gone = len(rows) - int(rows.sum())
        if gone:
            self.lines = self.line_numbers().filter(rows)
            self.columns = {name: column.filter(rows) for name, column in self.columns.items()}
            if reason:
                self.dropped[reason] += gone

    def gather(self, rows: pl.Series) -> None:
        """Keep the rows at these positions, which may repeat."""
        self.lines = self.line_numbers().gather(rows)
        self.columns = {name: column.gather(rows) for name, column in self.columns.items()}

    def line_numbers(self) -> pl.Series:
        lines = self.lines
        return pl.int_range(lines, lines + len(self), dtype=pl.UInt32, eager=True) if isinstance(lines, int) else lines

    def fault(self, name: str, row: int, problem: str) -> InputError:
        """The error for one cell."""
        line = self.lines + row if isinstance(self.lines, int) else self.lines[row]
        column = self.columns[name]
        value = "nothing" if column[row] is None else f'"{str(column[row])[:QUOTED]}"'
        return InputError(f'{self.name}, row {line}: column "{name}" holds {value}, {problem}')


def evaluate(expression: pl.Expr, column: pl.Series) -> pl.Series:
    """An expression of `pl.first()`. One query is quicker than a chain of Series methods, a query each."""
    return column.to_frame().select(expression).to_series().alias(column.name)


def without_nan(column: pl.Series) -> pl.Series:
    """pandas marks a missing number with NaN, which to polars is a value like any other."""
    return column.fill_nan(None) if column.dtype.is_float() else column


def sample(column: pl.Series) -> list[str]:
    """Some filled cells from all along a column of text, tidied."""
    cells = [tidy(cell) for cell in _spread(column.drop_nulls() if column.null_count() > len(column) // 2 else column)]
    if filled := [cell for cell in cells if cell not in MISSING]:
        return filled
    return [cell for cell in map(tidy, _spread(column.unique(maintain_order=True))) if cell not in MISSING]


def _spread(column: pl.Series) -> list[str]:
    step = sample_stride(len(column), _SAMPLE)
    return [cell for cell in column.gather_every(step).cast(pl.String).to_list() if cell is not None]


def tidy_column(column: pl.Series) -> pl.Series:
    """`tidy` for every cell, with null for the missing ones."""
    tidied = pl.first().str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars()
    cells = evaluate(tidied, column)
    return cells.set(cells.is_in(list(MISSING)).fill_null(False), None)


def _trimmed(cells: pl.Series) -> pl.Series:
    trimmed = pl.first().str.normalize("NFC").str.replace_all("\xa0", " ").str.strip_chars().str.strip_chars("\0")
    return evaluate(trimmed.replace("", None), cells)


def _is_empty(column: pl.Series) -> bool:
    if column.null_count() == len(column):
        return True
    return column.dtype.is_float() and (column[0] is None or math.isnan(column[0])) and column.is_nan().all()


def _kind(column: pl.Series) -> Kind:
    dtype = column.dtype
    if _is_empty(column):
        return "empty"
    if dtype.is_numeric() or dtype == pl.Boolean:
        return "number"
    if dtype in (pl.Date, pl.Datetime):
        return "time"
    if dtype not in (pl.String, pl.Categorical, pl.Enum):
        return "other"
    cells = sample(column)
    if not cells:
        return "empty"
    if set(cells) <= {"true", "false"}:
        return "number"
    votes = Counter(map(kind_of, cells))
    if 2 * votes["time"] >= len(cells) or all(map(DOTTED_MONTH.fullmatch, cells)):
        return "time"
    if dtype != pl.String:
        return "text"
    if sum(bool(re.fullmatch(r"-?\d+[.,]\d+", cell)) for cell in cells) >= _FRACTIONS * len(cells):
        return "number"
    mostly_numbers = 2 * votes["number"] >= len(cells)
    return "number" if mostly_numbers and not any(re.fullmatch(r"0\d+", cell) for cell in cells) else "text"
