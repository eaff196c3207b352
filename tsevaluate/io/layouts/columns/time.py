"""Which column says when each value is for. Where none does, one is worked out or asked for."""

import re

import numpy as np
import polars as pl

from tsevaluate.data.calendar import FISCAL_LETTERS
from tsevaluate.data.frequency import infer_calendar
from tsevaluate.errors import InputError
from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.assignment import RoleAssignment
from tsevaluate.io.layouts.columns.excerpt import row_hashes
from tsevaluate.io.layouts.columns.records import without_time
from tsevaluate.io.layouts.columns.time_parts import (
    holds_fractions,
    is_part_of_year,
    is_year,
    join_clock,
    join_period_of_day,
    joined_periods,
    refuse_half_a_time,
    time_from_listed_columns,
    time_from_parts,
    time_from_range,
)
from tsevaluate.io.layouts.roles import ask, flag, match, requested, take
from tsevaluate.io.layouts.totals import drop_summaries
from tsevaluate.io.readers.dates import LENGTHS, read_times
from tsevaluate.io.readers.numbers import read_numbers
from tsevaluate.io.readers.table import Table

_NAMES = tuple(name for name in names.ALIASES["time"] if name != "target")  # numbers called target are actuals
_PERIOD_OF_DAY = r"(?:(?:settlement|settle|trading|delivery)_?)?(?:period|interval)(?:_id|_no)?|half_hour|sp|hh"
_FIRST_ROWS = 5000
_MOST_DATED_STEPS, _MOST_STEPS = 10_000, 1e12  # far beyond these, dates and whole numbers overflow
_AGREEING = 0.8  # of the times that several horizons forecast; blanks and revisions spoil the rest
_SAVED_INDEX = ("column_1", "column_2", "unnamed_0", "index")
ROW = "row"


def find_time(assignment: RoleAssignment) -> None:
    roles, stated = assignment.roles, "time" in (assignment.table.options.columns or {})
    if roles.time_parts:
        time_from_listed_columns(assignment)
    if not stated and is_year(roles.one.get("time", "")) and any(map(is_part_of_year, roles.free)):
        roles.free.append(roles.one.pop("time"))  # a year such as FY24 is only half of the time
    time_from_range(assignment)
    if not assignment.roles.has("time"):
        _choose_time(assignment)
    calendar_columns = [column for column in roles.free if is_year(column) or is_part_of_year(column)]
    assignment.rule_out(column for column in calendar_columns if not holds_fractions(assignment.table, column))
    drop_summaries(assignment.table, assignment.roles.one["time"])
    _add_time_of_day(assignment)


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
        refuse_half_a_time(assignment)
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
    steps = steps.clip(-_MOST_DATED_STEPS, _MOST_DATED_STEPS)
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
        if seen.height and means["actual"].n_unique() > 1 and (seen["actual"] == 1).sum() >= _AGREEING * seen.height:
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
    if (broken := (values != values.round()) | (values.abs() > _MOST_STEPS)).any():
        raise table.fault(name, broken.arg_true()[0], "which is not a whole number of steps. Correct it.")
    return values.cast(pl.Int64)


def _add_time_of_day(assignment: RoleAssignment) -> None:
    """A date in one column, and the hour, the time of day or the settlement period in another."""
    table, roles = assignment.table, assignment.roles
    date = roles.one["time"]
    if table.kind(date) != "time":
        return
    for clock in roles.find(["time", "hour", "hour_ending"])[:1]:
        if table.kind(clock) != "time" and not _describes_the_day(assignment, clock):
            join_clock(assignment, date, clock)
    for period in [column for column in roles.free if re.fullmatch(_PERIOD_OF_DAY, names.plain(column))][:1]:
        if roles.one["time"] == date and table.kind(period) == "number" and _repeats_days(assignment, period):
            join_period_of_day(assignment, date, period)


def _describes_the_day(assignment: RoleAssignment, hour: str) -> bool:
    """Whether hours differ between rows that are one a day, as the hour of each day's peak does."""
    table = assignment.table
    varies = table.kind(hour) == "number" and table.columns[hour].head(_FIRST_ROWS).n_unique() > 1
    return varies and not _repeats_days(assignment, hour)


def _repeats_days(assignment: RoleAssignment, within_day: str) -> bool:
    """Whether some of the first rows have the same date and keys, and differ in this column."""
    table, rows = assignment.table, np.arange(min(len(assignment.table), _FIRST_ROWS))
    labels = [
        c for c in assignment.labels if c != within_day and 2 * table.columns[c].gather(rows).n_unique() <= len(rows)
    ]
    keys = [*assignment.roles.columns("time", "series", "model", "origin", "issued"), *labels]
    return row_hashes(assignment, keys, rows).n_unique() < row_hashes(assignment, [*keys, within_day], rows).n_unique()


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
