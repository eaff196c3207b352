"""A time that a user names in a setting, such as `since` or an origin, placed on a table's clock."""

import datetime
from contextlib import suppress

import polars as pl

from tsevaluate.data.calendar import FISCAL_LETTERS, Calendar, Period
from tsevaluate.errors import InputError
from tsevaluate.io.readers.dates import LENGTHS, read_time


def first_and_last(when: object, calendar: Calendar, key: str) -> tuple[pl.Series, pl.Series]:
    """The ends of the year, month or day that is named, or one moment twice. With no offset, it is the table's time."""
    text = str(when).strip()
    if calendar.dtype.is_integer():
        if not text.removeprefix("-").isdecimal() or len(text) > 18:
            raise InputError(f'{key} is "{text}", but the times in the table are whole numbers. Give a whole number.')
        return pl.Series([int(text)]), pl.Series([int(text)])
    # Steps of a day or more go by the date as it is written.
    zone = calendar.zone if calendar.wall_clock and not calendar.clock else None
    if not calendar.wall_clock or (calendar.zone and calendar.clock):
        zone = getattr(calendar.dtype, "time_zone", None)
    with suppress(ValueError):
        if zone and (stated := datetime.datetime.fromisoformat(text)).tzinfo:
            instant = pl.Series([stated.astimezone(datetime.UTC)]).dt.convert_time_zone(zone)
            return instant, instant
    start, length, period = _as_written(text, key, calendar)
    if (period in FISCAL_LETTERS or calendar.unit == "fiscal") and period not in (calendar.period, "year"):
        raise InputError(
            f'{key} is "{text}", but a step of the table is: {calendar.name}. Nothing says when the fiscal year '
            f'starts, so write it as the table does, such as "{calendar.label(0)}".'
        )
    return _in_zone(start, zone), _in_zone(start.dt.offset_by(length), zone).dt.offset_by("-1us")


def _as_written(text: str, key: str, calendar: Calendar) -> tuple[pl.Series, str, Period | None]:
    """When it starts by the clock on the wall, how long it lasts, and the period that it is a label of."""
    if len(text) == 4 and text.isdecimal():
        return pl.Series([datetime.datetime(max(1, int(text)), 1, 1)]), "1y", "year"
    start, period = read_time(text, key, calendar.period)
    if not start.dtype.is_temporal() or start.has_nulls():
        raise InputError(f'{key} is "{text}", but the table has dates. Give a date, such as 2026-03-01.')
    length = f"1{LENGTHS[period]}" if period else "1d" if start.dtype == pl.Date else "1us"
    return start.cast(pl.Datetime("us")), length, period


def _in_zone(clock: pl.Series, zone: str | None) -> pl.Series:
    """A time that the clocks skipped, as some zones do at midnight, stands for the first one after it."""
    while (placed := clock.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")).has_nulls():
        clock = clock.dt.truncate("15m").dt.offset_by("15m")
    return placed
