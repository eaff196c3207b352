"""Work out the calendar from the times that a table holds."""

from dataclasses import replace

import numpy as np
import polars as pl

from tsevaluate.data.calendar import (
    DAY,
    FISCAL_LETTERS,
    MONTH_END,
    WEEK,
    WEEKS,
    Calendar,
    Period,
    month_starts,
    months_of,
    ticks,
)
from tsevaluate.data.codes import distinct_of, sample_stride
from tsevaluate.data.uneven_periods import fiscal_periods, listed_periods, month_parts, retail_periods
from tsevaluate.data.working_time import MONDAY_TO_FRIDAY, opening_hours, weekdays_of, working_days

_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_SHORTEST_DAY = DAY - DAY // 24  # when the clocks go forward
_NEARLY_FULL = 0.98  # of a grid; closing for one hour a day leaves less
_IRREGULAR = 50  # steps of the times' common grid; if the usual gap is longer, they count as irregular
_HOUR = DAY // 24
_SAMPLE = 1000  # times that are tried in each zone
_SHORTEST_MONTH = 28 * DAY
_UNDER_A_MONTH, _UNDER_A_WEEK = 20 * DAY, 5 * DAY  # mean gaps that rule out one date a month, or a week, at no cost
_FEWEST_WANDERING = 5  # dates; fewer fall one in each week or month by chance
_FEWEST_WHOLE_WEEKS = 0.6  # of the gaps between dates, for them to count as weekly
# One zone for each pair of an offset and a rule for changing the clocks, and UTC for times that never change.
_ZONES = (
    *("UTC", "Europe/London", "Europe/Berlin", "Europe/Athens", "Europe/Moscow", "Atlantic/Azores"),
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles", "America/Anchorage"),
    *("America/Halifax", "America/St_Johns", "America/Mexico_City", "America/Santiago", "America/Sao_Paulo"),
    *("Australia/Sydney", "Australia/Adelaide", "Pacific/Auckland", "Asia/Jerusalem", "Africa/Cairo"),
)


def infer_calendar(times: pl.Series, origins: pl.Series | None = None, period: Period | None = None) -> Calendar:
    """The coarsest calendar that holds these times.

    Origins refine it when they belong on it (monthly origins for quarterly targets). Otherwise they are just
    days on which someone ran a model, and each counts as the last step before it.
    """
    if origins is None:
        return _fit(times, period)
    if times.dtype.is_integer():
        return replace(_fit(times, period), stride=1)
    targets, starts = _distinct(times, True), _distinct(origins, True)
    may_close = not _gaps_lie_between_forecasts(targets, starts)
    if getattr(times.dtype, "time_zone", None):
        may_close &= not _gaps_lie_between_forecasts(_distinct(times, False), _distinct(origins, False))
    both = pl.concat([times, origins])
    grid, finer = _fit(times, period, may_close), _fit(both, period, may_close)
    if grid.unit in ("business", "month part", "retail"):
        same_steps = (finer.unit, finer.stride, finer.pattern) == (grid.unit, grid.stride, grid.pattern)
    elif finer.unit in ("month part", "retail") or (finer.unit == "irregular" and finer.wall_clock):
        same_steps = grid.unit == "fixed" or bool(grid.dates)  # a few targets alone may look evenly spaced
    else:
        same_steps = finer.stride == grid.stride
    one_target_each = grid.unit != "month" and len(targets) == len(starts) and np.ptp(targets - starts) == 0
    if one_target_each and not same_steps:
        return _fit(both, period, may_close=False) if finer.unit == "business" else finer
    if same_steps or len(targets) == 1 or (finer.unit == "month" and not finer.dates):
        return finer
    return grid


def _gaps_lie_between_forecasts(targets: np.ndarray, origins: np.ndarray) -> bool:
    """Three days forecast on every Monday leave the other four out, though nothing is closed on them."""
    if origins[-1] in targets:
        return False
    following = np.minimum(np.searchsorted(targets, origins), len(targets) - 1)
    leads = targets[following] - origins
    if len(targets) < 2 or leads.min() <= 0 or np.ptp(leads) > 0:
        return False
    gaps = np.diff(targets)
    each_holds_an_origin = np.isin(np.flatnonzero(gaps > gaps.min()) + 1, following).all()
    weekdays_only = gaps.min() >= DAY and weekdays_of(np.append(targets, origins)).max() <= MONDAY_TO_FRIDAY[-1]
    return bool(each_holds_an_origin or weekdays_only)


def _fit(times: pl.Series, period: Period | None, may_close: bool = True) -> Calendar:
    """Without `may_close`, gaps are no sign of closing times, other than Saturday and Sunday."""
    values, zone = _distinct(times, wall_clock=True), None
    if times.dtype.is_integer():
        return Calendar("integer", _stride(values, 1), int(values[0]), pl.Int64())
    stride = _stride(values, DAY)
    if stride % DAY and values[1] - values[0] >= _SHORTEST_DAY and (zone := _steadier_zone(times.unique().sort())):
        values = distinct_of(ticks(times, True, zone))
        stride = _stride(values, DAY)
    if stride % DAY:
        return _within_days(times, may_close)
    days = Calendar("fixed", stride, int(values[0]), times.dtype, clock=int(values[0] % DAY), period=period, zone=zone)
    if period in WEEKS:
        return replace(days, stride=WEEK)
    if period in FISCAL_LETTERS:
        return fiscal_periods(values, days)
    if periods := _months(values, days) or month_parts(values, days) or retail_periods(values, days):
        return periods
    if periods := _mid_month(values, days) or listed_periods(values, days):
        return periods
    if stride == DAY:
        return _wandering_weeks(values, days) or working_days(values, days, may_close) or days
    return days


def _distinct(times: pl.Series, wall_clock: bool) -> np.ndarray:
    return distinct_of(ticks(times, wall_clock))


def _stride(values: np.ndarray, default: int) -> int:
    return int(np.gcd.reduce(distinct_of(np.diff(values)))) if len(values) > 1 else default


def _within_days(times: pl.Series, may_close: bool) -> Calendar:
    instants = _distinct(times, wall_clock=False)
    stride, usual = _stride(instants, DAY), int(np.median(np.diff(instants)))
    hours = Calendar("fixed", stride, int(instants[0]), times.dtype, wall_clock=False)
    if len(instants) >= _NEARLY_FULL * ((instants[-1] - instants[0]) // stride + 1):
        return hours
    if may_close and (opening := _opening_hours(instants, hours, usual)):
        return opening
    if usual > _IRREGULAR * stride:
        return Calendar("irregular", usual, 0, times.dtype, dates=tuple(instants.tolist()), wall_clock=False)
    return hours


def _opening_hours(instants: np.ndarray, hours: Calendar, usual_gap: int) -> Calendar | None:
    times = pl.Series(instants).cast(pl.Datetime("us"))
    if stored := getattr(hours.dtype, "time_zone", None):
        times = times.dt.replace_time_zone("UTC").dt.convert_time_zone(stored)
    zone = _steadier_zone(times[1:].filter(np.diff(instants) > usual_gap))
    values = ticks(times, True, zone)
    if (np.diff(values) <= 0).any():  # open through the hour that repeats when the clocks go back
        return None
    return opening_hours(values, replace(hours, zone=zone))


def _months(values: np.ndarray, days: Calendar) -> Calendar | None:
    """At most one date a month: always on the same day, or always within its first week or its last."""
    if values[-1] - values[0] < _UNDER_A_MONTH * (len(values) - 2):  # too many to be one a month
        return None
    months = months_of(values)
    if not np.diff(months).all():
        return None
    day = (values - month_starts(months)) // DAY + 1
    last = (month_starts(months + 1) - month_starts(months)) // DAY
    stride = _stride(months, 1)
    if days.period and stride % _MONTHS_IN[days.period] * (len(months) > 1) == 0:
        stride = _MONTHS_IN[days.period]
    monthly = replace(days, unit="month", stride=stride, start=int(months[0]))
    if (day == last).all():
        return replace(monthly, day=MONTH_END)
    if (day == np.minimum(day.max(), last)).all() and (len(values) > 1 or day[0] == 1):
        return replace(monthly, day=int(day.max()))
    wanders = len(values) > 2 and days.stride < _SHORTEST_MONTH
    if wanders and ((day <= 7).all() or (last - day < 7).all()):
        return replace(monthly, day=1 if day[0] <= 7 else MONTH_END, dates=tuple(values.tolist()))
    return None


def _mid_month(values: np.ndarray, days: Calendar) -> Calendar | None:
    """One date a month or a quarter, in the same week of it: the third Friday, or the working day nearest the 15th."""
    if len(values) < _FEWEST_WANDERING or days.stride >= _SHORTEST_MONTH or np.diff(values).min() < 3 * WEEK:
        return None
    months = months_of(values)
    day, stride = (values - month_starts(months)) // DAY + 1, _stride(months, 1)
    if np.ptp(day) > 7 or np.median(np.diff(months)) != stride:  # a holiday may move a weekday to the day before
        return None
    dates = tuple(values.tolist())
    return replace(days, unit="month", stride=stride, start=int(months[0]), day=int(day.min()), dates=dates)


def _wandering_weeks(values: np.ndarray, days: Calendar) -> Calendar | None:
    """One date a week, moved now and then by a holiday."""
    if values[-1] - values[0] < _UNDER_A_WEEK * (len(values) - 1):
        return None
    weeks = (values // DAY + 3) // 7  # weeks start on Monday, and day 0 is a Thursday
    if (
        len(values) < _FEWEST_WANDERING
        or not np.diff(weeks).all()
        or np.mean(np.diff(values) == WEEK) < _FEWEST_WHOLE_WEEKS
    ):
        return None
    return replace(days, stride=7 * DAY, start=int(weeks[0] * 7 - 3) * DAY, dates=tuple(values.tolist()))


def _steadier_zone(openings: pl.Series) -> str | None:
    """A zone in which these sorted times, each the start of a day or a session, fall on fewer times of day.

    Of several, the one in which they are midnights.
    """
    openings = openings.gather_every(sample_stride(len(openings), _SAMPLE))

    def clocks(zone: str | None) -> np.ndarray:
        return np.unique(ticks(openings, True, zone) % DAY)

    own = clocks(None)
    if not np.isin((own + _HOUR) % DAY, own).any():
        return None
    found = {zone: clocks(zone) for zone in _ZONES}
    best = min(found, key=lambda zone: (len(found[zone]), found[zone].any()))
    return best if len(found[best]) < len(own) else None
