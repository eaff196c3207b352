"""Tables of records with a yes-or-no outcome, such as payments. They often have no time, or many rows for one."""

import polars as pl

from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.assignment import RoleAssignment
from tsevaluate.io.layouts.roles import ORIGIN_ROLES
from tsevaluate.io.readers.numbers import read_numbers
from tsevaluate.io.readers.table import Table

_FEWEST_GROUPS = 30  # a label with fewer values, such as a branch, is a segment
_FIRST_ROWS = 200  # rows; enough to turn nearly every other table away at no cost
_MOSTLY = 0.6  # of the rows: more repeats than a file that was pasted in twice would have


def _are_records(assignment: RoleAssignment) -> bool:
    table = assignment.table
    if assignment.history or assignment.roles.has(*ORIGIN_ROLES):
        return False
    columns = [
        column for column in assignment.roles.columns("actual") or assignment.numbers if table.kind(column) == "number"
    ]
    return any(_is_yes_or_no(table, column) for column in columns)


def _is_yes_or_no(table: Table, column: str) -> bool:
    head = table.columns[column].head(_FIRST_ROWS)
    head = head if head.dtype.is_numeric() else head.cast(pl.String)
    if (head.cast(pl.Float64, strict=False).to_numpy() > 1).any():
        return False
    values = read_numbers(table, column).drop_nans().drop_nulls()
    return values.max() == 1 and values.min() == 0 and values.n_unique() == 2


def _ids(assignment: RoleAssignment) -> dict[str, int]:
    """The columns of ids, with how many values each has."""
    columns = [*assignment.roles.many["series"], *filter(names.is_id, assignment.labels)]
    return {column: assignment.table.columns[column].n_unique() for column in columns if names.plain(column) != "seed"}


def without_time(assignment: RoleAssignment) -> None:
    """The order of such rows means nothing, so all get one time, and each record or repeated label is a group."""
    if not _are_records(assignment):
        return
    table = assignment.table
    labels = [column for column in assignment.labels if names.plain(column) not in names.REMARKS]
    ids = _ids(assignment) | {column: table.columns[column].n_unique() for column in labels}
    assignment.add("time", "time", pl.repeat(1, len(table), dtype=pl.Int64, eager=True))
    if assignment.roles.has("group"):
        return
    column = min((c for c in ids if ids[c] >= _FEWEST_GROUPS), key=ids.__getitem__, default=None)
    assignment.add("group", "group", table.columns[column] if column else pl.int_range(len(table), eager=True))
    unit = f'each value of "{column}"' if column and ids[column] < len(table) else "each row"
    table.notes.append(
        f"The table has no time column, so {unit} counts as an independent group. If records share shocks, add their "
        "dates, or name what they share with --group."
    )


def number_records(assignments: list[RoleAssignment]) -> None:
    """Tell apart the records that share a time: by their id, or by a number where repeats are plainly the rule."""
    for assignment in assignments:
        table, roles = assignment.table, assignment.roles
        if roles.has("model") or not roles.has("actual") or not _are_records(assignment):
            continue
        keys = pl.DataFrame({column: table.columns[column] for column in roles.columns("time", "series")})
        distinct = keys.hash_rows().sort().n_unique()  # much quicker than comparing the rows
        if distinct == len(table):
            continue
        if unique := [column for column, count in _ids(assignment).items() if count == len(table)]:
            assignment.roles.give("series", unique[0])
        elif len(assignments) == 1 and (distinct < (1 - _MOSTLY) * len(table) or keys.to_series().n_unique() == 1):
            assignment.add("series", "record", pl.int_range(1, len(table) + 1, eager=True))
