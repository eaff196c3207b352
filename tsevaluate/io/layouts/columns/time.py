"""Which column says when each value is for. Where none does, one is worked out or asked for."""

import re

import polars as pl

from tsevaluate.data.calendar import FISCAL_LETTERS
from tsevaluate.data.frequency import infer_calendar
from tsevaluate.errors import InputError
from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.assignment import RoleAssignment
from tsevaluate.io.layouts.columns.records import without_time
from tsevaluate.io.layouts.columns.time_parts import (
    is_part_of_year,
    is_year,
    joined_periods,
    time_from_parts,
    time_from_range,
)
from tsevaluate.io.layouts.roles import ask, flag, match, requested, take
from tsevaluate.io.layouts.totals import drop_summaries
from tsevaluate.io.readers.dates import LENGTHS, read_times
from tsevaluate.io.readers.numbers import read_numbers
from tsevaluate.io.readers.table import Table, sample

_NAMES = tuple(name for name in names.ALIASES["time"] if name != "target")  # numbers called target are actuals
_RANGE_END = r" ?[-–] ?\d\d?(:\d\d)?$"  # of an hour written as 08:00 - 09:00
_SAVED_INDEX = ("column_1", "column_2", "unnamed_0", "index")
ROW = "row"


def find_time(assignment: RoleAssignment) -> None:
    roles, stated = assignment.roles, "time" in (assignment.table.options.columns or {})
    if not stated and is_year(roles.one.get("time", "")) and any(map(is_part_of_year, roles.free)):
        roles.free.append(roles.one.pop("time"))  # a year such as FY24 is only half of the time
    time_from_range(assignment)
    if not assignment.roles.has("time"):
        _choose_time(assignment)
    assignment.rule_out(column for column in roles.free if is_year(column) or is_part_of_year(column))
    drop_summaries(assignment.table, assignment.roles.one["time"])
    _add_clock(assignment)


def _choose_time(assignment: RoleAssignment) -> None:
    """Try the ways of finding the time, the surest first, until one succeeds."""
    table, roles = assignment.table, assignment.roles
    dated = [column for column in roles.free if table.kind(column) == "time"]
    if any(map(is_part_of_year, roles.free)) and all(map(is_year, dated)):
        time_from_parts(assignment)
        if roles.has("time"):
            return None
    if len(dated) > 1:  # beside dates or periods, a year such as FY24 is a segment
        dated = [column for column in dated if not is_year(column)] or dated
    if len(dated) == 1 and not roles.find(["t", "time", "ds"]):
        return roles.give("time", dated[0])
    time_from_parts(assignment)
    take(table, roles, "time", _NAMES, ("number",))
    if not roles.has("time") and not dated:
        take(table, roles, "time", joined_periods(assignment), ("number",))
    if not roles.has("time") and not dated:
        _from_origin(assignment)
        take(table, roles, "time", _SAVED_INDEX, ("number",))
        take(table, roles, "time", _NAMES, ("text", "empty", "other"))  # to be refused with the cell that is no time
        if not roles.has("time"):
            without_time(assignment)
    if not roles.has("time"):
        raise ask(table, "time", "the time that each value is for", dated) if dated else ask_for_time(assignment)


def _from_origin(assignment: RoleAssignment) -> None:
    table, roles = assignment.table, assignment.roles
    made = roles.columns("origin", "issued", "vintage")
    if made and roles.has("horizon"):
        _add_steps(assignment, made[0])
    elif roles.has("issued") and len(made) == 1 and "issued" not in (table.options.columns or {}):
        roles.move("issued", "time")  # a lone "forecast date" is the date that was forecast
    elif names.plain(roles.one.get("horizon", "")) == "step":
        roles.move("horizon", "time")


def _add_steps(assignment: RoleAssignment, made: str) -> None:
    table = assignment.table
    (start,), period = read_times(table, [made])
    steps = whole_steps(table, assignment.roles.one["horizon"])
    if start.dtype.is_integer():
        assignment.add("time", "time", start + steps)
        return
    steps = steps.clip(-10_000, 10_000)  # dates overflow far beyond this
    if period and period in FISCAL_LETTERS and not (start.has_nulls() or steps.has_nulls()):
        calendar = infer_calendar(start, period=period)
        times = calendar.times(calendar.steps(start) + steps.to_numpy())
        table.periods[assignment.add("time", "time", times)] = period
    elif period:
        time = assignment.add("time", "time", start.dt.offset_by(steps.cast(pl.String) + LENGTHS[period]))
        table.periods[time] = period
    else:
        assignment.add("time", "time", _by_origin_steps(assignment, start, steps))


def _by_origin_steps(assignment: RoleAssignment, start: pl.Series, steps: pl.Series) -> pl.Series:
    """The times if a step is the gap between origins. Overlapping forecasts must then agree on their actuals."""
    table, one = assignment.table, assignment.roles.one
    if "origin" in one and "actual" in one and not (start.has_nulls() or steps.has_nulls()):
        calendar = infer_calendar(start)
        times = calendar.times(calendar.steps(start) + steps.to_numpy())
        rows = pl.DataFrame({"time": times, "h": steps, "actual": read_numbers(table, one["actual"]).fill_nan(None)})
        means = rows.drop_nulls().group_by("time", "h").agg(pl.col("actual").sort().mean())
        seen = means.group_by("time").agg(pl.len(), pl.col("actual").n_unique()).filter(pl.col("len") > 1)
        if seen.height and means["actual"].n_unique() > 1 and (seen["actual"] == 1).sum() >= 0.8 * seen.height:
            table.notes.append(f"A step of the horizon was taken to be the origins' own: {calendar.name}.")
            return times
    raise InputError(
        f'{table.name} says how many steps ahead each forecast is ("{one["horizon"]}"), but not how long a step is. '
        "Add a column with the time that each value is for, and name it with --column time=NAME."
    )


def whole_steps(table: Table, name: str) -> pl.Series:
    column = table.columns[name]
    if column.dtype.is_integer():
        return column.cast(pl.Int64, strict=False)
    values = read_numbers(table, name).fill_nan(None)
    if (broken := (values != values.round()) | (values.abs() > 1e12)).any():
        raise table.fault(name, broken.arg_true()[0], "which is not a whole number of steps. Correct it.")
    return values.cast(pl.Int64)


def _add_clock(assignment: RoleAssignment) -> None:
    """A date in one column, and the hour or the time of day in another."""
    table, roles = assignment.table, assignment.roles
    time = roles.one["time"]
    clock = next(iter(roles.find(["time", "hour", "hour_ending"])), None)
    if clock is None or table.kind(time) != "time" or table.kind(clock) == "time":
        return
    dates = table.columns[time]
    if dates.dtype == pl.Datetime and (dates.dt.time().to_physical() == 0).all():
        dates = dates.dt.date()
    hours = table.columns[clock].cast(pl.String) if table.columns[clock].dtype == pl.Time else table.text(clock)
    if any(re.search(_RANGE_END, cell) for cell in sample(hours)):
        hours = hours.str.replace(_RANGE_END, "")
    pattern = r"\d\d?(:\d\d){1,2}( ?[ap]m)?" if names.plain(clock) == "time" else r"\d\d?(:\d\d){0,2}"
    days = dates.cast(pl.String)
    if all(re.fullmatch(pattern, cell) for cell in sample(hours)) and not any(":" in cell for cell in sample(days)):
        roles.ignore([clock])
        assignment.add("time", f"{time} and {clock}", days + " " + hours)


def is_timed_by_row(table: Table) -> bool:
    """Whether the user said that the order of the rows is their time."""
    return ("time", ROW) in requested(table.options, table.columns) and not match(ROW, table.columns)


def count_rows(assignment: RoleAssignment) -> None:
    """Number each series' rows from 1. Counted across series, every row would pass for an origin of its own."""
    table, roles = assignment.table, assignment.roles
    for column in () if roles.has("series") else assignment.labels:
        if 1 < table.columns[column].n_unique() < len(table):
            raise InputError(
                f'{table.name}: rows are counted within each series, and column "{column}" may tell series apart. '
                f"Add {flag('series', column)}, {flag('model', column)} or {flag('ignore', column)}."
            )
    keys = pl.DataFrame({column: table.columns[column] for column in roles.columns("series", "model", "level")})
    counts = pl.int_range(1, len(table) + 1, eager=True)
    if keys.width:
        counts = keys.select(pl.int_range(1, pl.len() + 1).over(pl.all())).to_series()
    assignment.add("time", ROW, counts)


def ask_for_time(assignment: RoleAssignment) -> InputError:
    """The error for a table with no dates. Fractions count no periods, so they are not offered."""
    table, numbers = assignment.table, set(assignment.numbers)
    choices = [
        c for c in assignment.roles.free if c not in numbers or (assignment.values(c).fill_nan(None) % 1 == 0).all()
    ]
    problem = f"{table.name} has no column with the time that each value is for. Add one."
    if choices:
        problem = str(ask(table, "time", "the time that each value is for", choices))
    return InputError(f"{problem} If this is the only table and its rows are in time order, add {flag('time', ROW)}.")
