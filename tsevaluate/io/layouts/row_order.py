"""Tables with no column of times, such as a test set's actual and predicted values."""

import polars as pl

from tsevaluate.errors import InputError
from tsevaluate.io.layouts.draft import Draft
from tsevaluate.io.layouts.roles import ask, flag, match, requested
from tsevaluate.io.readers.table import Table

ROW = "row"


def is_timed_by_row(table: Table) -> bool:
    """Whether the user said that the order of the rows is their time."""
    return ("time", ROW) in requested(table.options, table.columns) and not match(ROW, table.columns)


def count_rows(draft: Draft) -> None:
    """Number each series' rows from 1. Counted across series, every row would pass for an origin of its own."""
    table, roles = draft.table, draft.roles
    for column in () if roles.has("series") else draft.labels:
        if 1 < table.columns[column].n_unique() < len(table):
            raise InputError(
                f'{table.name}: rows are counted within each series, and column "{column}" may tell series apart. '
                f"Add {flag('series', column)}, {flag('model', column)} or {flag('ignore', column)}."
            )
    keys = pl.DataFrame({column: table.columns[column] for column in roles.columns("series", "model", "level")})
    counts = pl.int_range(1, len(table) + 1, eager=True)
    if keys.width:
        counts = keys.select(pl.int_range(1, pl.len() + 1).over(pl.all())).to_series()
    draft.add("time", ROW, counts)


def ask_for_time(draft: Draft) -> InputError:
    """The error for a table with no dates. Fractions count no periods, so they are not offered."""
    table, numbers = draft.table, set(draft.numbers)
    choices = [c for c in draft.roles.free if c not in numbers or (draft.values(c).fill_nan(None) % 1 == 0).all()]
    problem = f"{table.name} has no column with the time that each value is for. Add one."
    if choices:
        problem = str(ask(table, "time", "the time that each value is for", choices))
    return InputError(f"{problem} If this is the only table and its rows are in time order, add {flag('time', ROW)}.")
