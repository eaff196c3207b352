"""The grid that times stand on. Everything past the door counts in its whole steps."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from tsevaluate.data.sheet import Period

DAY = 86_400_000_000  # a tick is a microsecond, or one unit of an integer time
MONTH_END = 31
NO_STEP = -(2**40)  # before any history
_FIXED_UNITS = {"week": 7 * DAY, "day": DAY, "hour": DAY // 24, "minute": DAY // 1440, "second": 1_000_000}
_MONTH_UNITS = {"year": 12, "quarter": 3, "month": 1}


def ticks(times: pl.Series, wall_clock: bool) -> np.ndarray:
    """Times as integers: as a clock on the wall shows them, or as instants."""
    if times.dtype.is_integer():
        return times.cast(pl.Int64).to_numpy()
    if wall_clock and getattr(times.dtype, "time_zone", None):
        times = times.dt.replace_time_zone(None)
    return times.dt.epoch("us").to_numpy()


def months_of(values: np.ndarray) -> np.ndarray:
    return values.astype("M8[us]").astype("M8[M]").astype(np.int64)


def month_starts(months: np.ndarray) -> np.ndarray:
    return months.astype("M8[M]").astype("M8[us]").astype(np.int64)


def weekdays_of(values: np.ndarray) -> np.ndarray:
    """Weekdays counted from a Monday. A weekend counts as its Friday."""
    weeks, day = np.divmod(values // DAY + 3, 7)
    return weeks * 5 + np.minimum(day, 4)


def _seasons_back(time: np.ndarray, origin: np.ndarray, season: int | np.ndarray) -> np.ndarray:
    steps = origin - time
    steps //= season
    steps *= season
    steps += time
    return steps


@dataclass(frozen=True)
class Calendar:
    """Step 0 lies at `start`, and steps are `stride` apart: in ticks, months or weekdays, as `unit` says.

    An irregular calendar has no grid: its steps are the times in `dates`.
    """

    unit: Literal["integer", "fixed", "month", "business", "irregular"]
    stride: int
    start: int
    dtype: pl.DataType
    day: int = 1  # of the month
    clock: int = 0  # the time of day, in ticks, on a calendar of months or weekdays
    closed: tuple[int, ...] = ()  # holidays, in weekdays from `start`; they take up no step
    dates: tuple[int, ...] = ()  # the real date of each period, where it wanders (the last trading day of a month)
    period: Period | None = None
    wall_clock: bool = True  # false where steps are shorter than a day, so that a clock change leaves no gap
    cycle: int | None = None  # the season, where the source states it

    @property
    def season(self) -> int:
        """Steps in the cycle that a naive forecaster would repeat: a day, a week or a year."""
        if self.cycle:
            return self.cycle
        if self.unit == "business":
            return 5
        if self.unit == "month":
            return 12 // self.stride if 12 % self.stride == 0 else 1
        cycles = [cycle for cycle in (DAY, 7 * DAY, 364 * DAY) if cycle > self.stride and cycle % self.stride == 0]
        return cycles[0] // self.stride if self.unit == "fixed" and cycles else 1

    @property
    def weekly_season(self) -> int | None:
        """Steps in a week, where steps are shorter than a day and so have a weekly season beside the daily one."""
        if self.unit == "fixed" and self.stride < DAY and 7 * DAY % self.stride == 0:
            return 7 * DAY // self.stride
        return None

    @property
    def name(self) -> str:
        """One step, in words: "day", "business day", "15 minutes"."""
        if self.unit == "business":
            return "business day"
        for word, size in {"fixed": _FIXED_UNITS, "month": _MONTH_UNITS}.get(self.unit, {}).items():
            if self.stride % size == 0:
                return word if self.stride == size else f"{self.stride // size} {word}s"
        return "step"

    def steps(self, times: pl.Series, issued: bool = False) -> np.ndarray:
        """The last step at or before each time. For issue dates, the step before the first one that they cover."""
        values = ticks(times, self.wall_clock)
        if self.unit == "month":
            months = months_of(values)
            if issued:  # a period is dated by its first month or its last
                first = self.start - (self.stride - 1) * (self.day == MONTH_END)
                return (months - first) // self.stride - 1
            if not self.dates:
                months = months - (values < self._in_month(months))
            return (months - self.start) // self.stride
        if issued and self.wall_clock and self.unit != "integer" and not self.clock:
            values = values - values % DAY  # a day is not over when it is 06:00
            values = values - (values // DAY + 3) % 7 * DAY * (self.period == "week")
        values = values - issued
        if self.unit == "irregular":
            return np.searchsorted(self._dates, values, "right") - 1
        if self.unit == "business":
            weekdays = weekdays_of(values - self.clock) - self.start
            return weekdays - np.searchsorted(self._closed, weekdays, "right")
        return (values - self.start) // self.stride

    def times(self, steps: np.ndarray) -> pl.Series:
        """The time at each step, in the type that the user gave."""
        values = self.ticks(np.asarray(steps, np.int64))
        if self.dtype.is_integer():
            return pl.Series(values)
        stamps = pl.Series(values).cast(pl.Datetime("us"))
        if zone := getattr(self.dtype, "time_zone", None):
            if self.wall_clock:
                stamps = stamps.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
            else:
                stamps = stamps.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
        return stamps.cast(self.dtype)

    def labels(self, steps: np.ndarray) -> list[str]:
        """Each step as people write it."""
        times = self.times(steps)
        if self.dtype.is_integer():
            return times.cast(pl.String).to_list()
        forms = {"year": "%Y", "quarter": "%YQ%q", "month": "%Y-%m"}
        form = forms.get(self.period or "", "%Y-%m-%d")
        if not self.wall_clock or self.clock:
            form += " %H:%M" + ":%S" * bool(self.stride % _FIXED_UNITS["minute"] and not self.wall_clock)
            form += "%:z" * bool(getattr(self.dtype, "time_zone", None))
        return times.dt.to_string(form).to_list()

    def label(self, step: int) -> str:
        return self.labels(np.array([step]))[0]

    def same_season(self, time: np.ndarray, origin: np.ndarray, season: int | np.ndarray) -> np.ndarray:
        """The latest step up to `origin` that lies whole seasons before `time`. A holiday gives `NO_STEP`."""
        if not self.closed or np.any(season % 5):
            return _seasons_back(time, origin, season)
        weekdays = _seasons_back(self._weekdays(time), self._weekdays(origin), season)
        steps = weekdays - np.searchsorted(self._closed, weekdays)
        return np.where(np.isin(weekdays, self._closed), NO_STEP, steps)

    def ticks(self, steps: np.ndarray) -> np.ndarray:
        if self.unit == "irregular":
            inside = np.clip(steps, 0, len(self.dates) - 1)
            return self._dates[inside] + (steps - inside) * self.stride
        if self.unit == "business":
            weeks, day = np.divmod(self._weekdays(steps) + self.start, 5)
            return (weeks * 7 + day - 3) * DAY + self.clock
        values = steps * self.stride + self.start
        if self.unit == "month":
            values = self._in_month(values)
        if self.dates:
            known = months_of(self._dates) if self.unit == "month" else self._dates
            known = (known - self.start) // self.stride
            nearest = np.minimum(np.searchsorted(known, steps), len(known) - 1)
            values = np.where(known[nearest] == steps, self._dates[nearest], values)
        return values

    def _in_month(self, months: np.ndarray) -> np.ndarray:
        return np.minimum(month_starts(months) + (self.day - 1) * DAY, month_starts(months + 1) - DAY) + self.clock

    def _weekdays(self, steps: np.ndarray) -> np.ndarray:
        return steps + np.searchsorted(self._closed - np.arange(len(self.closed)), steps, "right")

    @cached_property
    def _closed(self) -> np.ndarray:
        return np.array(self.closed, np.int64)

    @cached_property
    def _dates(self) -> np.ndarray:
        return np.array(self.dates, np.int64)
