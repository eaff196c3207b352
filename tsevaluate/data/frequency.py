"""Work out the calendar from the times that a table holds."""

from dataclasses import replace

import numpy as np
import polars as pl

from tsevaluate.data.calendar import DAY, MONTH_END, Calendar, month_starts, months_of, ticks, weekdays_of
from tsevaluate.data.codes import distinct_of
from tsevaluate.data.sheet import Period

_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_LONGEST_HOLIDAY = 7  # weekdays; a longer silence is a gap in the data
_MOST_HOLIDAYS = 0.15  # of all weekdays; with more missing, the table is sparse and its market was open


def infer_calendar(times: pl.Series, origins: pl.Series | None = None, period: Period | None = None) -> Calendar:
    """The coarsest grid that holds these times.

    Origins refine the grid when they belong on it (monthly origins for quarterly targets). Otherwise they are just
    days on which someone ran a model, and each counts as the last step before it.
    """
    grid = _fit(times, period)
    if origins is None:
        return grid
    if grid.unit == "integer":
        return replace(grid, stride=1)
    finer = _fit(pl.concat([times, origins]), period)
    targets, starts = _distinct(times, True), _distinct(origins, True)
    same_steps = finer.stride == grid.stride and (grid.unit, finer.unit) != ("business", "fixed")
    one_target_each = grid.unit != "month" and len(targets) == len(starts) and np.ptp(targets - starts) == 0
    if same_steps or one_target_each or len(targets) == 1 or (finer.unit == "month" and not finer.dates):
        return finer
    return grid


def _fit(times: pl.Series, period: Period | None) -> Calendar:
    values = _distinct(times, wall_clock=True)
    if times.dtype.is_integer():
        return Calendar("integer", _stride(values, 1), int(values[0]), pl.Int64())
    clock, stride = int(values[0] % DAY), _stride(values, DAY)
    if stride % DAY:
        return _within_days(_distinct(times, wall_clock=False), times.dtype)
    stride = 7 * DAY if period == "week" else stride
    days = Calendar("fixed", stride, int(values[0]), times.dtype, clock=clock, period=period)
    if period == "week":
        return days
    return (
        _months(values, days) or (stride == DAY and (_wandering_weeks(values, days) or _weekdays(values, days))) or days
    )


def _distinct(times: pl.Series, wall_clock: bool) -> np.ndarray:
    return distinct_of(ticks(times, wall_clock))


def _stride(values: np.ndarray, default: int) -> int:
    return int(np.gcd.reduce(distinct_of(np.diff(values)))) if len(values) > 1 else default


def _within_days(values: np.ndarray, dtype: pl.DataType) -> Calendar:
    stride, usual = _stride(values, DAY), int(np.median(np.diff(values)))
    if usual > 50 * stride:
        return Calendar("irregular", usual, 0, dtype, dates=tuple(values.tolist()), wall_clock=False)
    return Calendar("fixed", stride, int(values[0]), dtype, wall_clock=False)


def _months(values: np.ndarray, days: Calendar) -> Calendar | None:
    if values[-1] - values[0] < 20 * DAY * (len(values) - 2):  # too many to be one a month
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
    wanders = len(values) > 2 and days.stride < 28 * DAY
    if wanders and ((day <= 7).all() or (last - day < 7).all()):
        return replace(monthly, day=1 if day[0] <= 7 else MONTH_END, dates=tuple(values.tolist()))
    return None


def _wandering_weeks(values: np.ndarray, days: Calendar) -> Calendar | None:
    """One date a week, moved now and then by a holiday."""
    if values[-1] - values[0] < 5 * DAY * (len(values) - 1):
        return None
    weeks = (values // DAY + 3) // 7
    if len(values) < 5 or not np.diff(weeks).all() or np.mean(np.diff(values) == 7 * DAY) < 0.6:
        return None
    return replace(days, stride=7 * DAY, start=int(weeks[0] * 7 - 3) * DAY, dates=tuple(values.tolist()))


def _weekdays(values: np.ndarray, days: Calendar) -> Calendar | None:
    for some in (values[:7], values):
        weeks, day = np.divmod(some // DAY + 3, 7)
        if day.max() > 4:
            return None
    if weeks[0] == weeks[-1]:
        return None
    weekdays = weekdays_of(values)
    offsets = weekdays - weekdays[0]
    missing = np.diff(offsets) - 1
    short = np.flatnonzero((missing > 0) & (missing <= _LONGEST_HOLIDAY))
    closed = [int(offsets[at]) + 1 + later for at in short for later in range(missing[at])]
    if len(closed) > max(1, _MOST_HOLIDAYS * offsets[-1]):
        closed = []
    return replace(days, unit="business", start=int(weekdays[0]), closed=tuple(closed))
