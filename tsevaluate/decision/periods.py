"""The dates that a policy names, as steps on a table's calendar."""

import datetime
from dataclasses import dataclass

import numpy as np
import polars as pl

from tsevaluate.data.calendar import Calendar, ticks
from tsevaluate.data.codes import any_of
from tsevaluate.data.reading.dates import read_time
from tsevaluate.decision.policy import When
from tsevaluate.errors import InputError

_LENGTHS = {"year": "1y", "quarter": "1q", "month": "1mo", "week": "1w"}


@dataclass(frozen=True)
class Span:
    """Target times from `first` to `last`, both included. None leaves that end open."""

    first: int | None = None
    last: int | None = None

    @classmethod
    def of(cls, since: When | None, until: When | None, calendar: Calendar) -> "Span":
        return cls(
            None if since is None else first_step(since, calendar, "since"),
            None if until is None else last_step(until, calendar, "until"),
        )

    def outside(self, time: np.ndarray) -> np.ndarray | None:
        ends = (np.less, self.first), (np.greater, self.last)
        return any_of(side(time, end) for side, end in ends if end is not None)


def first_step(when: When, calendar: Calendar, key: str) -> int:
    start, _ = _ends(when, calendar, key)
    step = calendar.steps(start)
    return int(step[0] + (calendar.ticks(step)[0] < ticks(start, calendar.wall_clock)[0]))


def last_step(when: When, calendar: Calendar, key: str) -> int:
    """A day or a period counts whole: "until 2024-10" takes in all of October."""
    return int(calendar.steps(_ends(when, calendar, key)[1])[0])


def now() -> str:
    return datetime.datetime.now().astimezone().isoformat(timespec="minutes")


def _ends(when: When, calendar: Calendar, key: str) -> tuple[pl.Series, pl.Series]:
    text = str(when).strip()
    if calendar.dtype.is_integer():
        if not text.removeprefix("-").isdecimal() or len(text) > 18:
            raise InputError(f'{key} is "{text}", but the times in the table are whole numbers. Give a whole number.')
        return pl.Series([int(text)]), pl.Series([int(text)])
    if len(text) == 4 and text.isdecimal():
        start, length = pl.Series([datetime.date(max(1, int(text)), 1, 1)]), "1y"
    else:
        start, period = read_time(text, key)
        length = _LENGTHS.get(period or "", "1d" if start.dtype == pl.Date else "1us")
    if not start.dtype.is_temporal() or start.has_nulls():
        raise InputError(f'{key} is "{text}", but the table has dates. Give a date, such as 2026-03-01.')
    zone = getattr(calendar.dtype, "time_zone", None)
    if getattr(start.dtype, "time_zone", None):
        start = start.dt.convert_time_zone(zone) if zone else start.dt.replace_time_zone(None)
    else:
        start = start.cast(pl.Datetime("us")).dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    if start.has_nulls():
        raise InputError(
            f'{key} is "{text}", a time that the clocks skipped in {zone}. Give the time after the change.'
        )
    return start, start.dt.offset_by(length).dt.offset_by("-1us")
