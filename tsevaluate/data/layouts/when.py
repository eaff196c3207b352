"""Find the column that says when each value is for, and clear away the rows that are for no time."""

import re

import polars as pl

from tsevaluate.data.frequency import infer_calendar
from tsevaluate.data.layouts import names
from tsevaluate.data.layouts.draft import Draft
from tsevaluate.data.layouts.records import keep_ids_from_time, without_time
from tsevaluate.data.layouts.roles import ask, take
from tsevaluate.data.reading.dates import LENGTHS, read_times
from tsevaluate.data.reading.numbers import read_numbers
from tsevaluate.data.reading.spellings import TOTAL
from tsevaluate.data.reading.table import Table, sample
from tsevaluate.errors import InputError

_SUMMARY = TOTAL + r"|^\W*(average|mean|avg)\W*$"
_PARTS = {"month": "-", "quarter": "-Q", "week": "-W"}
_NUMBERED = (*(name for name in names.ALIASES["time"] if name != "target"), "index")


def find_time(draft: Draft) -> None:
    table, roles = draft.table, draft.roles
    keep_ids_from_time(draft)
    dated = [column for column in roles.free if table.kind(column) == "time"] if "time" not in roles.one else []
    if len(dated) == 1 and not roles.find(["t", "time", "ds"]):
        roles.give("time", dated[0])
    if "time" not in roles.one:
        _from_parts(draft)
    take(table, roles, "time", _NUMBERED[:-1], ("number",))
    if "time" not in roles.one and not dated:
        _from_origin(draft)
        take(table, roles, "time", ("column_1", "column_2", "unnamed_0", "index"), ("number",))
        take(
            table, roles, "time", _NUMBERED[:-1], ("text", "empty", "other")
        )  # to be refused with the cell that is no time
        if "time" not in roles.one:
            without_time(draft)
    if "time" not in roles.one:
        raise ask(table, "time", "the time that each value is for", dated or roles.free)
    drop_summaries(table, roles.one["time"])
    _add_clock(draft)


def _from_parts(draft: Draft) -> None:
    """A year in one column, and a month, a quarter or a week in another."""
    table, roles = draft.table, draft.roles
    for year in roles.find(["year"]):
        for part in roles.find(_PARTS)[:1]:
            within = table.labels(part).cast(pl.String).str.replace(r"(?i)^(q|w|wk|week) ?", "")
            label = table.text(year) + _PARTS[names.plain(part)] + within
            used = [year, part]
            if names.plain(part) == "month" and (day := roles.find(["day"])):
                label, used = label + "-" + table.text(day[0]), [*used, day[0]]
            for column in used:
                roles.give("ignore", column)
            draft.add("time", " and ".join(used), label)


def _from_origin(draft: Draft) -> None:
    table, one = draft.table, draft.roles.one
    made = [role for role in ("origin", "issued", "vintage") if role in one]
    if made and "horizon" in one:
        (start,), period = read_times(table, [one[made[0]]])
        steps = whole_steps(table, one["horizon"]).clip(-10_000, 10_000)
        if start.dtype.is_integer():
            draft.add("time", "time", start + whole_steps(table, one["horizon"]))
        elif period:
            time = draft.add(
                "time",
                "time",
                start.dt.offset_by(pl.select(pl.format("{}" + LENGTHS[period], steps)).to_series()),
            )
            table.periods[time] = period
        else:
            draft.add("time", "time", _by_origin_steps(draft, start, steps))
    elif made == ["issued"] and "issued" not in (table.options.columns or {}):
        one["time"] = one.pop("issued")  # a lone "forecast date" is the date that was forecast
    elif names.plain(one.get("horizon", "")) == "step":
        one["time"] = one.pop("horizon")


def _by_origin_steps(draft: Draft, start: pl.Series, steps: pl.Series) -> pl.Series:
    """A step may be shorter than the gap between origins. It is not, if overlapping forecasts then share actuals."""
    table, one = draft.table, draft.roles.one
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


def _add_clock(draft: Draft) -> None:
    """A date in one column, and the hour or the time of day in another."""
    table, roles = draft.table, draft.roles
    time = roles.one["time"]
    for clock in roles.find(["time", "hour", "hour_ending"])[:1]:
        if table.kind(time) != "time" or table.kind(clock) == "time":
            return
        dates = table.columns[time]
        if dates.dtype == pl.Datetime and (dates.dt.time().to_physical() == 0).all():
            dates = dates.dt.date()
        hours = table.columns[clock].cast(pl.String) if table.columns[clock].dtype == pl.Time else table.text(clock)
        pattern = r"\d\d?(:\d\d){1,2}( ?[ap]m)?" if names.plain(clock) == "time" else r"\d\d?(:\d\d){0,2}"
        days = sample(dates.cast(pl.String))
        if all(re.fullmatch(pattern, cell) for cell in sample(hours)) and not any(":" in cell for cell in days):
            roles.give("ignore", clock)
            draft.add("time", f"{time} and {clock}", dates.cast(pl.String) + " " + hours)


def drop_summaries(table: Table, time: str) -> None:
    """Rows with no time that are totals, or that hold nothing else either."""
    column = table.columns[time]
    if column.dtype == pl.String:
        timeless = column.is_null() | ~column.str.contains("[0-9]") | column.str.contains("(?i)total")
    elif column.has_nulls():
        timeless = column.is_null()
    else:
        return
    rows = timeless.arg_true()
    if not len(rows) or len(rows) == len(table):
        return
    cells = pl.DataFrame(
        [own.gather(rows).alias(name) for name, own in table.columns.items() if table.kind(name) != "other"]
    )
    texts = [name for name, dtype in cells.schema.items() if dtype == pl.String]
    keys = [name for name in cells.columns if table.kind(name) != "number" or name == time]

    def blank(columns: list[str]) -> pl.Expr:
        return pl.all_horizontal(True, *(pl.nth(cells.columns.index(name)).is_null() for name in columns))

    named = pl.any_horizontal(False, *(pl.lit(cells[name].str.contains(_SUMMARY)) for name in texts))
    total = cells.select((named | (blank(keys) & (rows == len(table) - 1))).fill_null(False)).to_series()
    empty = cells.select(blank(cells.columns)).to_series()
    if count := (total & ~empty).sum():
        table.notes.append(f"{table.name}: left out {count:,} total row{'s' * (count > 1)}.")
    table.keep(pl.repeat(True, len(table), eager=True).scatter(rows.filter(total | empty), False))
