"""Tables with a row for each time and a column for each origin, as sktime's `update_predict` returns them."""

import re
from dataclasses import replace

import polars as pl

from tsevaluate.errors import InputError
from tsevaluate.io.layouts.assignment import Layout, RoleAssignment
from tsevaluate.io.layouts.melting import melt
from tsevaluate.io.layouts.roles import ORIGIN_ROLES
from tsevaluate.io.layouts.tools.by_period import split_date
from tsevaluate.io.readers.dates import read_times
from tsevaluate.io.readers.table import Table

BY_ORIGIN = Layout("a column for each origin", unnamed_model=True)


def stack_origins(assignment: RoleAssignment) -> RoleAssignment:
    """The same table with a row for each forecast, if each column is headed by a time and filled only after it."""
    table, roles = assignment.table, assignment.roles
    if assignment.history or roles.has(*ORIGIN_ROLES, "model", "forecast", "models"):
        return assignment
    headed = {column: split for column in roles.free if (split := _heading(column)) and column not in assignment.known}
    kept = [column for column in table.columns if column not in headed]
    times = roles.columns("time") or [column for column in kept if table.kind(column) == "time"] or kept[:1]
    if len({origin for _, origin in headed.values()}) < 2 or len(times) != 1 or table.kind(times[0]) == "text":
        return assignment
    variables, origins = zip(*headed.values(), strict=True)
    heads = Table(f"{table.name}, header", {"origin": pl.Series(origins)}, table.options)
    try:
        ((origin,), period), ((time,), _) = read_times(heads, ["origin"]), read_times(replace(table, notes=[]), times)
    except InputError:
        return assignment  # the other layouts say what is wrong
    if origin.dtype.is_temporal() != time.dtype.is_temporal():
        return assignment
    melted, which, values = melt(replace(table, columns=table.columns | {times[0]: time}), kept, list(headed))
    if not _follow_their_origins(origin.gather(which), melted.columns[times[0]]):
        return assignment
    long = RoleAssignment(
        melted, replace(roles, free=[column for column in roles.free if column in kept]), layout=BY_ORIGIN
    )
    long.roles.give("time", times[0])
    made = long.add("origin", "origin", origin.gather(which))
    if period:
        melted.periods = {made: period, times[0]: period}
    if len(set(variables)) > 1:
        long.add("series", "series", pl.Series(variables).gather(which))
    long.add("forecast", "forecast", values)
    return long


def _heading(column: str) -> tuple[str, str] | None:
    """The variable, where there are several, and the origin."""
    steps = re.fullmatch(r"(\d{1,9})(?: (.+))?", column)
    return split_date(column) or (steps and (steps[2] or "", steps[1]))


def _follow_their_origins(origin: pl.Series, time: pl.Series) -> bool:
    """Models that are named 1, 2 and 3 would all start at the same time."""
    cells = pl.DataFrame({"origin": origin, "time": time})
    if time.dtype.is_temporal():
        cells = cells.select(pl.all().dt.epoch())
    firsts = cells.group_by("origin").agg(pl.col("time").min()).sort("origin")
    ahead = (firsts["time"] > firsts["origin"]).all()
    return firsts.height > 1 and ahead and (firsts["time"].diff().drop_nulls() > 0).all()
