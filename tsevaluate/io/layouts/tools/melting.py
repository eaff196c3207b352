"""From many columns of numbers to one, as for the numbered columns F1, V2 or d_3 of the competitions."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from tsevaluate.errors import InputError
from tsevaluate.io import limits
from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.assignment import Layout, RoleAssignment
from tsevaluate.io.layouts.roles import Roles
from tsevaluate.io.readers.numbers import read_numbers
from tsevaluate.io.readers.table import Table


def melt(table: Table, kept: Sequence[str], stacked: Sequence[str]) -> tuple[Table, pl.Series, pl.Series]:
    """A row for each filled cell of the `stacked` columns: the `kept` columns, the cell's column, and its value."""
    limits.CELLS.check(len(table) * len(stacked) * (len(kept) + 2), table.name)
    written = _read_together(table, [name for name in stacked if table.columns[name].dtype == pl.String])
    grid = np.empty((len(table), len(stacked)))
    for at, name in enumerate(stacked):
        grid[:, at] = written[name] if name in written else read_numbers(table, name).to_numpy()
    filled = ~np.isnan(grid)
    rows = pl.Series(np.repeat(np.arange(len(table), dtype=np.uint32), filled.sum(axis=1)))
    which = np.broadcast_to(np.arange(len(stacked), dtype=np.uint32), grid.shape)[filled]
    long = {name: _compact(table, name).gather(rows) for name in kept}
    kinds = {name: table.kind(name) for name in kept}
    melted = replace(table, columns=long, lines=table.line_numbers().gather(rows), kinds=kinds)
    return melted, pl.Series(which), pl.Series(grid[filled])


def _read_together(table: Table, columns: list[str]) -> dict[str, np.ndarray]:
    """Columns of text, read as one: that is faster, and the decimal mark is decided from all their cells."""
    if not columns:
        return {}
    lines = pl.concat([table.line_numbers()] * len(columns), rechunk=True)
    joined = pl.concat([table.columns[name] for name in columns], rechunk=True)
    try:
        numbers = read_numbers(replace(table, columns={"value": joined}, lines=lines, kinds={}), "value")
    except InputError:
        for name in columns:  # to name the column
            read_numbers(table, name)
        raise
    return dict(zip(columns, np.split(numbers.to_numpy(), len(columns)), strict=True))


def _compact(table: Table, name: str) -> pl.Series:
    if table.columns[name].dtype != pl.String or table.kind(name) != "text":
        return table.columns[name]
    text = table.text(name)
    return text.cast(pl.Enum(text.unique(maintain_order=True).drop_nulls()))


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
    texts = [column for column in columns[:40] if assignment.table.kind(column) == "text"]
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
