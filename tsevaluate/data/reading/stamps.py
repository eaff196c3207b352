"""Dates from numbers, and clock times in a time zone."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from tsevaluate.data.reading.table import Table
from tsevaluate.data.sheet import Period

_SERIAL_OF_1970 = 25_569  # spreadsheets count days from the end of 1899
WEEK_WORD = "(?i)week|woche|wk|kw"
_SERIALS = (18_000, 73_000)  # 1949 to 2099
_MICROSECONDS = {10: 1_000_000, 13: 1_000, 16: 1}  # in a unit of Unix time, by the digits that it has this century


def calendar_date(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
    """The date, or null where there is none such."""
    year, month = pl.when(year.is_between(1, 9999)).then(year), pl.when(month.is_between(1, 12)).then(month)
    date = pl.date(year, month, 1) + pl.duration(days=day - 1)
    return pl.when(date.dt.day() == day).then(date)


def iso_week(year: pl.Expr, week: pl.Expr) -> pl.Expr:
    """The Monday of an ISO week, or null where the year has no such week."""
    fourth = calendar_date(year, pl.lit(1), pl.lit(4))
    monday = fourth + pl.duration(days=7 * (week - 1) + 1 - fourth.dt.weekday().cast(pl.Int64))
    return pl.when(monday.dt.iso_year() == year).then(monday)


def dated_integers(table: Table, columns: dict[str, pl.Series]) -> tuple[dict[str, pl.Series], Period | None]:
    """Whole numbers that spell dates: 20240331, 202403, serial numbers, Unix times. None, if they count steps.

    Counted as steps, 202412 and 202501 would lie 89 apart.
    """
    said = table.options.dates
    first = next((column[0] for column in columns.values() if len(column)), 0)
    if not columns or said == "steps" or (said != "excel" and first is not None and first < _SERIALS[0]):
        return {}, None
    values = pl.concat(columns.values()).drop_nulls().unique().sort()
    if not len(values):
        return {}, None
    reading, period, words = _integer_reading(values, " ".join(columns).lower(), said == "excel")
    if reading is None:
        return {}, None
    table.notes.append(f"Times such as {values[0]} were read as {words}. If they count steps, add --dates steps.")
    return {name: column.to_frame().select(reading).to_series() for name, column in columns.items()}, period


def _integer_reading(values: pl.Series, names: str, serial: bool) -> tuple[pl.Expr | None, Period | None, str]:
    low, high, number = values[0], values[-1], pl.first()
    gaps = np.diff(values.to_numpy())

    def fits(reading: pl.Expr) -> bool:
        return not values.to_frame().select(reading).to_series().has_nulls()

    spaced = len(gaps) > 1 and gaps.min() >= 28 and (np.abs(gaps / 30.44 - np.round(gaps / 30.44)) < 0.1).all()
    named = re.search("date|datum|day|week|month", names)
    if serial or (_SERIALS[0] <= low and high <= _SERIALS[1] and (named or spaced)):
        days = pl.when(number.is_between(1, 2_958_465)).then(number - _SERIAL_OF_1970)
        return days.cast(pl.Date), None, "spreadsheet dates"
    if low >= 1800_01 and high <= 2200_53:
        month, week = calendar_date(number // 100, number % 100, pl.lit(1)), iso_week(number // 100, number % 100)
        if fits(month) and not re.search(WEEK_WORD, names):
            return month, "month", "years and months"
        if fits(week):
            return week, "week", "years and ISO weeks"
    day = calendar_date(number // 10_000, number // 100 % 100, number % 100)
    if low >= 1800_01_01 and high <= 2200_12_31 and fits(day):
        return day, None, "dates"
    hour = calendar_date(number // 10**6, number // 10**4 % 100, number // 100 % 100).cast(pl.Datetime("us"))
    if low >= 1900_01_01_00 and high <= 2200_12_31_24 and (values % 100 <= 24).all() and fits(hour):
        return hour + pl.duration(hours=number % 100), None, "dates and hours"
    unit = _MICROSECONDS.get(len(str(high)))
    if unit and high * unit < 4e15 and low * unit > 1e14 and (not len(gaps) or gaps.min() * unit >= 60e6):
        return (number * unit).cast(pl.Datetime("us")), None, "Unix times"
    return None, None, ""


def localise(table: Table, times: pl.Series, within: Sequence[str]) -> pl.Series:
    """Times in the zone that the user named. Of two rows for the hour that repeats, the first is the earlier."""
    zone = table.options.timezone
    if zone is None or times.dtype != pl.Datetime:
        return times
    if getattr(times.dtype, "time_zone", None):
        return times.dt.convert_time_zone(zone)
    keys = [table.columns[name] for name in within if name != times.name]
    first = pl.select(pl.struct(times, *keys).is_first_distinct()).to_series()
    ends = times.drop_nulls()
    first = first if not len(ends) or ends[0] <= ends[-1] else ~first
    which = pl.select(pl.when(first).then(pl.lit("earliest")).otherwise(pl.lit("latest"))).to_series()
    local = times.dt.replace_time_zone(zone, ambiguous=which, non_existent="null")
    if local.null_count() > times.null_count():
        row = (local.is_null() & times.is_not_null()).arg_true()[0]
        raise table.fault(times.name, row, f"which the clocks skipped in {zone}. Check the time zone.")
    return local
