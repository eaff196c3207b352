"""The files of the M4 competition, which number their steps. They share their form with those of M5."""

import polars as pl

from tsevaluate.errors import InputError
from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.assignment import Layout, RoleAssignment
from tsevaluate.io.layouts.tools.m5 import ROUND, read_m5
from tsevaluate.io.layouts.tools.numbered import id_column, numbered_columns, stack_numbered

M4 = Layout("M4", unnamed_model=True, read_whole=True)
_M4_SEASONS = {"Y": 1, "Q": 4, "M": 12, "W": 1, "D": 1, "H": 24}


def read_competitions(assignments: list[RoleAssignment]) -> list[RoleAssignment]:
    """The same tables with a row for each step, where they are in one of these layouts."""
    submissions, values, sales = (
        {d: c for d in assignments if (c := numbered_columns(d, p))} for p in ("f", "v", "d_")
    )
    if sales:
        return read_m5(assignments, sales, submissions)
    done = {assignment: _m4_submission(assignment, columns) for assignment, columns in submissions.items()}
    steps = max((d.table.columns[d.roles.one["time"]].to_numpy().max(initial=0) for d in done.values()), default=0)
    done |= {
        assignment: _m4_values(assignment, columns, steps, len(assignments) > 1)
        for assignment, columns in values.items()
    }
    return [done.get(assignment, assignment) for assignment in assignments]


def _m4_submission(assignment: RoleAssignment, columns: list[str]) -> RoleAssignment:
    ids = assignment.table.text(id_column(assignment))
    if ids.str.contains(ROUND).any():
        raise InputError(
            f"{assignment.table.name} is an M5 submission. Add the sales file, and the calendar for dates."
        )
    seasons = ids.str.extract(r"^([YQMWDH])\d+$").replace_strict(_M4_SEASONS, default=None, return_dtype=pl.Int64)
    if seasons.n_unique() > 1 and not seasons.has_nulls():
        assignment.table.columns |= {"frequency": ids.str.head(1), "season": seasons}
        assignment.table.notes.append("The series differ in frequency. For M4's own MASE, add --season season.")
    long, which = stack_numbered(assignment, columns, M4, "forecast")
    if "season" in long.table.columns:
        long.roles.give("segment", "season")
    long.add("time", "step", which + 1)
    long.add("horizon", "horizon", which + 1)
    long.season = seasons[0] if seasons.n_unique() == 1 else None
    return long


def _m4_values(assignment: RoleAssignment, columns: list[str], steps: int, with_others: bool) -> RoleAssignment:
    """Time is counted from each series' last training value, so that all series share one origin."""
    words = names.words(assignment.table.label)
    test = "test" in words or ("train" not in words and len(columns) - 1 <= steps)
    assignment.roles.give("series", columns[0])
    long, which = stack_numbered(assignment, columns[1:], M4, "actual")
    if not test and with_others:
        rows = pl.DataFrame({"id": long.table.columns[columns[0]], "at": which})
        which = rows.select(pl.col("at") - pl.col("at").max().over("id") - 1).to_series()
    long.add("time", "step", which + 1)
    return long
