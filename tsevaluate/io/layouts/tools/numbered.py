"""The numbered columns F1, V2 or d_3 of the competitions."""

import re

import polars as pl

from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.assignment import Layout, RoleAssignment
from tsevaluate.io.layouts.melting import melt
from tsevaluate.io.layouts.roles import Roles

_LEADING_COLUMNS = 40  # ids stand before the values, whose thousands of columns need not be read for them


def numbered_columns(assignment: RoleAssignment, prefix: str) -> list[str]:
    """The columns F1, F2 and so on, in order. With a time or an actual beside them, they would be models."""
    table = assignment.table
    if assignment.roles.has("time") or assignment.roles.find(names.ALIASES["time"]):
        return []
    found = {int(c[len(prefix) :]): c for c in assignment.roles.free if re.fullmatch(rf"(?i){prefix}\d{{1,6}}", c)}
    if len(found) < 2:
        return []
    numbered = set(found.values())
    others = [column for column in table.columns if column not in numbered]
    if prefix == "v":
        fits = not others and 1 in found and table.kind(found[1]) == "text"
    else:
        fits = bool(others) and all(table.kind(column) == "text" or names.is_id(column) for column in others)
    whole = prefix == "d_" or sorted(found) == list(range(1, len(found) + 1))
    return [found[number] for number in sorted(found)] if fits and whole else []


def id_column(assignment: RoleAssignment) -> str:
    columns = [column for column in assignment.table.columns if not re.fullmatch(r"(?i)(f|d_)\d+", column)]
    texts = [column for column in columns[:_LEADING_COLUMNS] if assignment.table.kind(column) == "text"]
    named = [*assignment.roles.many["series"], *assignment.roles.find(["id"]), *texts, *columns]
    return next(column for column in named if column in columns)


def stack_numbered(
    assignment: RoleAssignment, columns: list[str], layout: Layout, role: str
) -> tuple[RoleAssignment, pl.Series]:
    """The melted table, and each row's position among `columns`."""
    stacked, key = set(columns), id_column(assignment)
    kept = [column for column in assignment.table.columns if column not in stacked]
    table, which, values = melt(assignment.table, kept, columns)
    long = RoleAssignment(table, Roles(kept), history=role == "actual", layout=layout)
    long.roles.give("series", key)
    long.add(role, role, values)
    return long, which.cast(pl.Int64)
