"""The grid that times stand on. Once a table is read, everything counts in its whole steps."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

Period = Literal[
    "week", "epiweek", "month", "quarter", "year", "fiscal period", "fiscal week", "fiscal quarter", "fiscal year"
]

DAY = 86_400_000_000  # a tick is a microsecond, or one unit of an integer time
WEEK = 7 * DAY
FIRST_MONDAY = -3 * DAY  # of the week that holds tick 0
MONTH_END = 31  # as a day of the month, it stands for the last day of any month
NO_STEP = -(2**40)  # before any history
# Fiscal labels have no dates. Period or week n of a fiscal year is held as day n of the year with that number.
FISCAL_LETTERS: dict[Period | None, str] = {"fiscal period": "P", "fiscal week": "W"}
# Fiscal quarters and years have no dates either. Each is held as the calendar's quarter or year with its number.
HELD_AS: dict[Period | None, Period] = {"fiscal quarter": "quarter", "fiscal year": "year"}
WEEKS: tuple[Period, ...] = ("week", "epiweek")
_FIXED_UNITS = {"week": WEEK, "day": DAY, "hour": DAY // 24, "minute": DAY // 1440, "second": 1_000_000}
_MONTH_UNITS = {"year": 12, "quarter": 3, "month": 1}
_MONTH_PART_NAMES = {2: "half month", 3: "ten-day period", 4: "week of the month", 6: "five-day period"}
_RETAIL_NAMES = {13: "retail period", 12: "retail month", 4: "retail quarter", 1: "retail year"}  # by steps a year


def ticks(times: pl.Series, wall_clock: bool, zone: str | None = None) -> np.ndarray:
    """Times as integers: as a clock on the wall shows them, or as instants.

    The wall clock is that of `zone`, if one is given. Times that state no zone are then in UTC.
    """
    if times.dtype.is_integer():
        return times.cast(pl.Int64).to_numpy()
    if wall_clock and zone:
        times = times.dt.epoch("us").cast(pl.Datetime("us", "UTC")).dt.convert_time_zone(zone)
    if wall_clock and getattr(times.dtype, "time_zone", None):
        times = times.dt.replace_time_zone(None)
    return times.dt.epoch("us").to_numpy()


def months_of(values: np.ndarray) -> np.ndarray:
    return values.astype("M8[us]").astype("M8[M]").astype(np.int64)


def month_starts(months: np.ndarray) -> np.ndarray:
    return months.astype("M8[M]").astype("M8[us]").astype(np.int64)


def on_day(months: np.ndarray, day: int | np.ndarray) -> np.ndarray:
    """That day of each month, or the last day of a month that is too short."""
    return np.minimum(month_starts(months) + (day - 1) * DAY, month_starts(months + 1) - DAY)


def weekly_slots(values: np.ndarray, pattern: np.ndarray) -> np.ndarray:
    """Number the times in `pattern` (ticks from Monday) through all weeks. A time between two counts as the earlier."""
    weeks, within = np.divmod(values - FIRST_MONDAY, WEEK)
    return weeks * len(pattern) + np.searchsorted(pattern, within, "right") - 1


def _seasons_back(time: np.ndarray, origin: np.ndarray, season: int | np.ndarray) -> np.ndarray:
    """The latest step up to `origin` that lies whole seasons before `time`."""
    steps = origin - time
    steps //= season
    steps *= season
    steps += time
    return steps


@dataclass(frozen=True)
class Calendar:
    """How times map to steps. What `start` (the place of step 0) and `stride` count depends on `unit`.

    - "integer" and "fixed": steps lie `stride` ticks apart.
    - "month": they lie `stride` months apart.
    - "month part": `pattern` holds the days of each month that are steps.
    - "business": `pattern` holds the slots of a working week, as ticks from Monday. Each is a step, unless `closed`.
    - "retail", "fiscal" and "irregular": the steps are the times in `dates`, and lie `stride` ticks apart beyond.
    """

    unit: Literal["integer", "fixed", "month", "month part", "business", "retail", "fiscal", "irregular"]
    stride: int
    start: int
    dtype: pl.DataType
    day: int = 1  # of the month
    clock: int = 0  # the time of day, in ticks, where steps are a day or longer
    closed: tuple[int, ...] = ()  # holidays, in slots from `start`; they take up no step
    dates: tuple[int, ...] = ()  # the real date of each period, where it wanders (the last trading day of a month)
    period: Period | None = None
    wall_clock: bool = True  # false where steps are shorter than a day, so that a clock change leaves no gap
    cycle: int | None = None  # the season, where the source states it
    pattern: tuple[int, ...] = ()
    per_year: int = 1  # steps in an ordinary retail or fiscal year
    zone: str | None = None  # the zone whose clocks the steps follow, where times are stored in another

    @property
    def season(self) -> int:
        """Steps in the cycle that a naive forecaster would repeat: a day, a week or a year."""
        if self.cycle:
            return self.cycle
        if self.unit == "business":
            return self._business_season
        if self.unit == "month":
            return 12 // self.stride if 12 % self.stride == 0 else 1
        if self.unit == "month part":
            return 12 * len(self.pattern)
        if self.unit == "fixed":
            cycles = [cycle for cycle in (DAY, WEEK, 52 * WEEK) if cycle > self.stride and cycle % self.stride == 0]
            return cycles[0] // self.stride if cycles else 1
        return self.per_year

    @property
    def weekly_season(self) -> int | None:
        """Steps in a week, where steps are shorter than a day and so have a weekly season beside the daily one."""
        if self.unit == "business" and not self.wall_clock:
            return len(self.pattern)
        if self.unit == "fixed" and self.stride < DAY and WEEK % self.stride == 0:
            return WEEK // self.stride
        return None

    @property
    def is_dated(self) -> bool:
        """Whether a date such as today's has a place on it. Whole numbers and fiscal labels say nothing of dates."""
        return self.unit not in ("integer", "fiscal")

    @property
    def is_labelled(self) -> bool:
        """Whether its steps go out as labels, such as 2024Q1, and not as dates."""
        return self.period in ("month", "quarter", *FISCAL_LETTERS)

    @property
    def name(self) -> str:
        """One step, in words: "day", "business day", "15 minutes"."""
        if self.unit == "fiscal":
            return str(self.period)
        if self.unit == "retail":
            return _RETAIL_NAMES[self.per_year]
        if self.unit == "month part":
            return _MONTH_PART_NAMES[len(self.pattern)]
        kind = "business " if self.unit == "business" and len(self.pattern) * self.stride < WEEK else ""
        units = {"fixed": _FIXED_UNITS, "business": _FIXED_UNITS, "month": _MONTH_UNITS}.get(self.unit, {})
        for word, size in units.items():
            if self.stride % size == 0:
                return f"{kind}{word}" if self.stride == size else f"{self.stride // size} {kind}{word}s"
        return "step"

    def ticks_of(self, times: pl.Series) -> np.ndarray:
        """Times on the clock that `ticks` gives steps in."""
        return ticks(times, self._local, self.zone)

    def steps(self, times: pl.Series, issued: bool = False) -> np.ndarray:
        """The last step at or before each time. For issue dates, the step before the first one that they cover."""
        values = self.ticks_of(times)
        if not issued:
            return self._last_steps(values)
        if self.unit == "month":  # a period is dated by its first month or its last
            first = self.start - (self.stride - 1) * (self.day == MONTH_END)
            return (months_of(values) - first) // self.stride - 1
        if self.period in WEEKS or (self.unit == "month part" and self.pattern[0] == 1):  # dated by the first day
            return self._last_steps(values) - 1
        if self.wall_clock and self.unit != "integer" and not self.clock:
            values = values - values % DAY  # a day is not over when it is 06:00
        return self._last_steps(values - 1)

    def _last_steps(self, values: np.ndarray) -> np.ndarray:
        if self.unit == "month":
            months = months_of(values)
            if not self.dates:
                months = months - (values < on_day(months, self.day) + self.clock)
            steps = (months - self.start) // self.stride
            mid_month = self.dates and self.day not in (1, MONTH_END)
            return steps - (values < self.ticks(steps)) if mid_month else steps
        if self.unit == "month part":
            months = months_of(values)
            begun = np.sum([values >= on_day(months, day) + self.clock for day in self.pattern], axis=0)
            return months * len(self.pattern) + begun - 1 - self.start
        if self.unit == "business":
            slots = weekly_slots(values, self._pattern) - self.start
            return slots - np.searchsorted(self._closed, slots, "right")
        if self._listed:
            beyond = np.maximum(values - self.dates[-1], 0) // self.stride
            return np.searchsorted(self._dates, values, "right") - 1 + beyond - self.start
        return (values - self.start) // self.stride

    def times(self, steps: np.ndarray) -> pl.Series:
        """The time at each step, in the type that the user gave."""
        values = self.ticks(np.asarray(steps, np.int64))
        if self.dtype.is_integer():
            return pl.Series(values)
        stamps, stored = pl.Series(values).cast(pl.Datetime("us")), getattr(self.dtype, "time_zone", None)
        if stored or self.zone:
            zone = (self.zone or stored) if self._local else "UTC"
            stamps = stamps.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
            stamps = stamps.dt.convert_time_zone(stored or "UTC")
        return stamps.cast(self.dtype)

    def labels(self, steps: np.ndarray) -> list[str]:
        """Each step as people write it."""
        times = self.times(steps)
        if self.dtype.is_integer():
            return times.cast(pl.String).to_list()
        if self.unit == "fiscal":
            letter = FISCAL_LETTERS[self.period]
            return [f"FY{y} {letter}{n:02}" for y, n in zip(times.dt.year(), times.dt.ordinal_day(), strict=True)]
        form = {"year": "%Y", "quarter": "%YQ%q", "month": "%Y-%m"}.get(self.period or "", "%Y-%m-%d")
        if not self.wall_clock or self.clock:
            form += " %H:%M:%S" if self.stride % _FIXED_UNITS["minute"] and not self.wall_clock else " %H:%M"
            form += "%:z" if getattr(self.dtype, "time_zone", None) else ""
        elif self.zone:
            times = pl.Series(self.ticks_of(times)).cast(pl.Datetime("us"))
        return times.dt.to_string(form).to_list()

    def label(self, step: int) -> str:
        return self.labels(np.array([step]))[0]

    def same_season(
        self, time: np.ndarray, origin: np.ndarray, season: int | np.ndarray, earlier: int = 0
    ) -> np.ndarray:
        """The latest step up to `origin` that lies whole seasons before `time`, or the one `earlier` seasons before it.

        A holiday gives `NO_STEP`, but a daily season passes over it: the day before is the last one that was open.
        """
        if not self.closed or np.any(season % self._business_season):
            return _seasons_back(time, origin - earlier * season if earlier else origin, season)
        slots = _seasons_back(self._slots(time), self._slots(origin), season) - earlier * season
        shut = np.isin(slots, self._closed)
        while shut.any() and np.all(season < len(self.pattern)):
            slots -= shut * season
            shut[shut] = np.isin(slots[shut], self._closed)
        return np.where(shut, NO_STEP, slots - np.searchsorted(self._closed, slots))

    def counting_holidays(self, steps: np.ndarray) -> np.ndarray:
        """The steps renumbered as if no day had been closed, so that a weekday keeps its place in the season."""
        return self._slots(steps) if self.closed else steps

    def ticks(self, steps: np.ndarray) -> np.ndarray:
        """The time at each step, in ticks."""
        if self._listed:
            places = steps + self.start
            inside = np.clip(places, 0, len(self.dates) - 1)
            return self._dates[inside] + (places - inside) * self.stride
        if self.unit == "business":
            weeks, slot = np.divmod(self._slots(steps) + self.start, len(self.pattern))
            return FIRST_MONDAY + weeks * WEEK + self._pattern[slot]
        if self.unit == "month part":
            months, part = np.divmod(steps + self.start, len(self.pattern))
            return on_day(months, self._pattern[part]) + self.clock
        values = steps * self.stride + self.start
        if self.unit == "month":
            values = on_day(values, self.day) + self.clock
        if self.dates:
            known = months_of(self._dates) if self.unit == "month" else self._dates
            known = (known - self.start) // self.stride
            nearest = np.minimum(np.searchsorted(known, steps), len(known) - 1)
            values = np.where(known[nearest] == steps, self._dates[nearest], values)
        return values

    def _slots(self, steps: np.ndarray) -> np.ndarray:
        return steps + np.searchsorted(self._closed - np.arange(len(self.closed)), steps, "right")

    @property
    def _local(self) -> bool:
        return self.wall_clock or self.unit == "business"

    @property
    def _listed(self) -> bool:
        return self.unit in ("retail", "fiscal", "irregular")

    @cached_property
    def _business_season(self) -> int:
        """The slots of a day, where every day has the same hours. Otherwise those of a week."""
        clocks = self._pattern % DAY
        a_day = len(set(clocks.tolist()))
        return a_day if a_day > 1 and np.array_equal(clocks, np.roll(clocks, a_day)) else len(clocks)

    @cached_property
    def _pattern(self) -> np.ndarray:
        return np.array(self.pattern, np.int64)

    @cached_property
    def _closed(self) -> np.ndarray:
        return np.array(self.closed, np.int64)

    @cached_property
    def _dates(self) -> np.ndarray:
        return np.array(self.dates, np.int64)
