"""A few thousand rows of a table, by which its columns are judged however long it is."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from tsevaluate.data.codes import distinct_of, every_run, sample_stride
from tsevaluate.io.layouts.assignment import RoleAssignment

_ROWS = 4000  # enough to tell a correlation to within 0.03
_EACH_END = 50_000  # rows that are searched for whole series
_FEWEST_SERIES = 4  # so that what describes a series can be told from what changes in it
_SPREAD = 500  # rows from all along the table
_MOST_PIECES = 8  # files of one table, evenly spread
_FEWEST_REPEATS = 1 / 3  # of the rows must follow another of their group, as anything is fixed within groups of one
_LONGEST_HISTORY = 1_000_000  # rows that are searched for the excerpt's actuals
_HUGE = 1e100  # squares and sums of smaller values are finite


@dataclass(frozen=True)
class _Keys:
    """The cells that say which series, time and origin some rows have. As text, they match from table to table."""

    cells: dict[str, list[pl.Series]]
    rows: int

    @classmethod
    def of(cls, assignment: RoleAssignment, rows: np.ndarray) -> "_Keys":
        table, roles, cells = assignment.table, assignment.roles, {}
        columns = roles.many["series"], roles.columns("time"), roles.columns("origin", "issued")
        for key, own in zip(("series", "time", "origin"), columns, strict=True):
            cells[key] = [table.columns[c][rows] for c in sorted(own, key=str.casefold) if table.kind(c) != "other"]
        return cls(cells, len(rows))

    def text(self, key: str) -> pl.Series:
        text = pl.repeat("", self.rows, eager=True)
        for column in self.cells[key]:
            text = text + "|" + column.cast(pl.String).fill_null("")
        return (text.str.replace(r" 00:00:00[.0]*$", "") if key == "time" else text).alias(key)

    def series_and_time(self) -> pl.DataFrame:
        return pl.DataFrame([self.text("series"), self.text("time")])


@dataclass(frozen=True)
class Excerpt:
    """Series, times and origins are codes from 0, and times count upwards. A missing value is NaN."""

    keys: list[_Keys]  # of each piece; the codes are made on demand, as the values settle most tables
    actual: np.ndarray
    values: dict[str, np.ndarray]

    @cached_property
    def series(self) -> np.ndarray:
        return _codes(pl.concat(own.text("series") for own in self.keys))

    @cached_property
    def time(self) -> np.ndarray:
        return _time_codes(pl.concat(own.text("time") for own in self.keys))

    @cached_property
    def origin(self) -> np.ndarray:
        return _codes(pl.concat(own.text("origin") for own in self.keys))

    @property
    def series_and_time(self) -> np.ndarray:
        """A number for each row, which is equal where two rows are about the same period of one series."""
        return self.series * (self.time.max() + 1) + self.time

    @property
    def series_and_origin(self) -> np.ndarray:
        """Likewise, where two rows of one series were forecast from the same origin."""
        return self.series * (self.origin.max() + 1) + self.origin


def excerpt_of(
    pieces: Sequence[RoleAssignment], columns: Sequence[str], histories: Sequence[RoleAssignment] = ()
) -> Excerpt:
    """`pieces` all have these numeric columns. Where they have no actuals, the `histories` are asked."""
    pieces = pieces[:: -(-len(pieces) // _MOST_PIECES)]
    rows = [some_rows(piece) for piece in pieces]
    keys = [_Keys.of(piece, own) for piece, own in zip(pieces, rows, strict=True)]
    actual = pl.concat(_actuals(piece, own) for piece, own in zip(pieces, rows, strict=True))
    if actual.null_count() == len(actual) and 0 < sum(len(past.table) for past in histories) <= _LONGEST_HISTORY:
        actual = _actuals_from(histories, pl.concat(own.series_and_time() for own in keys))
    values = {
        column: np.concatenate([_finite(p.values(column)[own]) for p, own in zip(pieces, rows, strict=True)])
        for column in columns
    }
    return Excerpt(keys, _finite(actual), values)


def some_rows(assignment: RoleAssignment) -> np.ndarray:
    """Whole series as far as the two ends of the table hold them, and some rows from in between."""
    length = len(assignment.table)
    if length <= _ROWS:
        return np.arange(length)
    ends = np.arange(length) if length <= 2 * _EACH_END else np.r_[:_EACH_END, length - _EACH_END : length]
    series = row_hashes(assignment, assignment.roles.many["series"], ends).to_numpy()
    ordered = np.sort(every_run([series]).heads(series))
    distinct = every_run([ordered]).heads(ordered)
    wanted = distinct[: max(_FEWEST_SERIES, len(distinct) * _ROWS // len(ends))]
    rows = ends[series <= wanted[-1]]
    return distinct_of(np.r_[rows[: _ROWS // 2], rows[-_ROWS // 2 :], 0 : length : sample_stride(length, _SPREAD)])


def row_hashes(assignment: RoleAssignment, columns: Sequence[str], rows: np.ndarray) -> pl.Series:
    """One number for each of these rows, which is equal where they agree in these columns."""
    cells = [assignment.table.columns[c][rows] for c in columns if assignment.table.columns[c].dtype != pl.Object]
    return pl.DataFrame({str(at): own for at, own in enumerate([np.zeros(len(rows), bool), *cells])}).hash_rows()


def is_fixed_within(groups: np.ndarray, values: np.ndarray) -> bool:
    """Whether values differ between groups of rows and never inside one.

    >>> is_fixed_within(np.array([0, 0, 1, 1]), np.array([5.0, 5, 7, 7]))
    True
    """
    filled = ~np.isnan(values)
    order = np.argsort(groups[filled], kind="stable")
    groups, values = groups[filled][order], values[filled][order]
    same_group, same_value = groups[1:] == groups[:-1], values[1:] == values[:-1]
    return bool(
        same_group.sum() >= _FEWEST_REPEATS * len(groups) and same_value[same_group].all() and not same_value.all()
    )


def _actuals(assignment: RoleAssignment, rows: np.ndarray) -> pl.Series:
    if assignment.roles.has("actual"):
        return assignment.values(assignment.roles.one["actual"])[rows]
    return pl.repeat(None, len(rows), dtype=pl.Float64, eager=True)


def _actuals_from(histories: Sequence[RoleAssignment], frame: pl.DataFrame) -> pl.Series:
    """Matched by keys as they are written, which is enough for a hint."""
    found, wanted = [], frame["series"].unique().implode()
    for past in histories:
        rows = _Keys.of(past, np.arange(len(past.table))).text("series").is_in(wanted).arg_true().to_numpy()
        found.append(_Keys.of(past, rows).series_and_time().with_columns(actual=_actuals(past, rows)))
    known = pl.concat(found).unique(["series", "time"], keep="last")
    return frame.join(known, on=["series", "time"], how="left", maintain_order="left")["actual"]


def _finite(column: pl.Series) -> np.ndarray:
    values = column.to_numpy()
    return np.where(np.abs(values) < _HUGE, values, np.nan)


def _codes(labels: pl.Series) -> np.ndarray:
    return labels.rank("dense").to_numpy().astype(np.int64) - 1


def _time_codes(labels: pl.Series) -> np.ndarray:
    """Counts and ISO dates sort as text. Other labels are taken in the order in which they first appear."""
    distinct = labels.unique(maintain_order=True)
    if distinct.str.contains(r"^\|(\d+$|\d{4}-)").all():
        distinct = pl.Series(sorted(distinct, key=lambda label: (len(label), label)))
    return labels.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.int64)
