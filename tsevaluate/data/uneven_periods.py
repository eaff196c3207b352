"""Periods of uneven length: half months, ten-day periods, retail months of whole weeks, and fiscal labels.

All functions take dates as sorted, distinct ticks, and `days`, the plain grid that holds them.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from tsevaluate.data.calendar import DAY, MONTH_END, WEEK, Calendar, month_starts, months_of, on_day

_YEAR = round(365.25 * DAY)
_FEWEST_FILLED = 0.7  # of the periods between the first date and the last; with fewer, dates may fit by chance
_USUAL_MONTH_PARTS = (
    (1, 15),
    (1, 16),
    (15, MONTH_END),
    (1, 11, 21),
    (10, 20, MONTH_END),
    (1, 8, 15, 22),
    (1, 6, 11, 16, 21, 26),
)
_RETAIL_CYCLES = ((4, 4, 5), (4, 5, 4), (5, 4, 4), (4,), (13,), (52,))  # weeks in each period
_FEWEST_YEARS_BETWEEN_LONG = 5  # a year of 53 weeks comes every five or six
_SHORTEST_MONTH_PART = 3 * DAY  # from February 26 to March 1
_UNEVEN_DAYS = 5  # by which the parts of a month may differ in length
_FEWEST_MONTHS = 3  # that must show an unusual choice of days
_SHORTEST_LISTED = 8 * DAY  # closer dates are more likely days or weeks with gaps
_FEWEST_LISTED = 8  # dates; fewer may lie about evenly by chance
_NEARLY_WHOLE = 0.03  # how far the periods in a year may be from a whole number, as a share, to make a season
_YEARS_LISTED = 30  # on each side of the data


def month_parts(values: np.ndarray, days: Calendar) -> Calendar | None:
    """The same few days of every month, about evenly spread."""
    gaps = np.diff(values)
    if len(values) < 3 or gaps.min() < _SHORTEST_MONTH_PART or np.ptp(gaps) == 0:
        return None
    months, dates = months_of(values), values - days.clock
    day = (dates - month_starts(months)) // DAY + 1
    seen = tuple(np.unique(np.where(dates == on_day(months, MONTH_END), MONTH_END, day)).tolist())
    spread = len(seen) in (2, 3) and np.ptp(np.diff([*seen, seen[0] + MONTH_END])) <= _UNEVEN_DAYS
    repeated = [seen] if spread and len(values) >= _FEWEST_MONTHS * len(seen) else []
    for pattern in (*_USUAL_MONTH_PARTS, *repeated, (15, 30)):
        if len(pattern) > 3 and len(values) <= len(pattern):  # a few dates of one month fit so many days by chance
            continue
        matches = dates[:, None] == on_day(months[:, None], np.array(pattern))
        slots = months * len(pattern) + matches.argmax(axis=1)
        if matches.any(axis=1).all() and len(values) >= _FEWEST_FILLED * (slots[-1] - slots[0] + 1):
            return replace(days, unit="month part", stride=DAY, start=int(slots[0]), pattern=pattern)
    return None


def retail_periods(values: np.ndarray, days: Calendar) -> Calendar | None:
    """Periods of whole weeks, such as 4-4-5, with a week added to one of them every five or six years."""
    gaps = np.diff(values) // WEEK
    if days.stride != WEEK or len(values) < 4 or gaps.min() < 4:
        return None
    fits = [(cycle, fit) for cycle in _RETAIL_CYCLES if (fit := _count_periods(gaps.tolist(), cycle))]
    if not fits:
        return None
    cycle, (steps, long_steps) = min(fits, key=lambda own: own[1][0][-1] + len(own[1][1]))
    per_year = 52 * len(cycle) // sum(cycle)
    known, margin = dict(zip(steps, values.tolist(), strict=True)), _YEARS_LISTED * per_year
    dates = [known[0] - _YEARS_LISTED * 52 * WEEK]
    for step in range(1 - margin, steps[-1] + margin):
        date = dates[-1] + cycle[(step - 1) % len(cycle)] * WEEK
        if step > 0 and long_steps and (step - long_steps[0]) % per_year == 0:
            same_period = [earlier for earlier in dates[-per_year::-per_year] if earlier >= known[0]]
            date += WEEK if _lags_a_week(date, same_period) else 0
        dates.append(known.get(step, date))
    return replace(days, unit="retail", stride=_YEAR // per_year, start=margin, dates=tuple(dates), per_year=per_year)


def _lags_a_week(date: int, years_before: list[int]) -> bool:
    """Whether a period has fallen a whole week behind the latest day of the year that it has had. It then gains one."""
    earlier = np.array(years_before, np.int64)
    months = months_of(earlier)
    anniversaries = earlier - month_starts(months) + month_starts(months + 12 * np.arange(1, len(months) + 1))
    return bool((anniversaries - date >= WEEK).any())


def _count_periods(gaps: list[int], cycle: tuple[int, ...]) -> tuple[list[int], list[int]] | None:
    """The step of each date, and the steps that come a week late, if gaps of these many weeks follow the cycle."""
    steps, long_steps = [0], []
    for weeks in gaps:
        step = steps[-1]
        while weeks >= cycle[step % len(cycle)]:
            weeks -= cycle[step % len(cycle)]
            step += 1
        if weeks > 1 or step == steps[-1]:
            return None
        steps.append(step)
        if weeks:
            long_steps.append(step)
    fewest_between = (_FEWEST_YEARS_BETWEEN_LONG - 1) * 52 * len(cycle) // sum(cycle)
    if any(later - earlier <= fewest_between for earlier, later in pairwise(long_steps)):
        return None
    n_missing = steps[-1] + 1 - len(steps)
    # Among a few dates, a missing period or a long one would explain nearly any gap.
    if n_missing > (1 - _FEWEST_FILLED) * (len(steps) - 4 - len(long_steps)) and n_missing:
        return None
    return steps, long_steps


def listed_periods(values: np.ndarray, days: Calendar) -> Calendar | None:
    """Dates that follow no rule, such as pay days or meetings, where no gap is long enough to hide another."""
    gaps = np.diff(values)
    if len(values) < _FEWEST_LISTED or not _SHORTEST_LISTED <= gaps.min() < gaps.max() < 2 * gaps.min():
        return None
    in_a_year = _YEAR / gaps.mean()
    per_year = round(in_a_year) if abs(round(in_a_year) / in_a_year - 1) < _NEARLY_WHOLE else 1
    stride = round(gaps.mean() / days.stride) * days.stride
    return replace(days, unit="irregular", stride=stride, start=0, dates=tuple(values.tolist()), per_year=per_year)


def fiscal_periods(values: np.ndarray, days: Calendar) -> Calendar:
    """Numbered periods or weeks. A year has a week 53 only where a label says so."""
    dates = values.astype("M8[us]").astype("M8[D]")
    years = dates.astype("M8[Y]")
    numbers = (dates - years).astype(np.int64) + 1
    per_year = int(numbers.max())
    if days.period == "fiscal week" or per_year == 53:
        per_year = 52
    elif per_year < 12 and not (per_year in (2, 4, 6) and years[0] < years[-1]):
        per_year = 12
    margin = np.timedelta64(_YEARS_LISTED, "Y")
    listed = np.arange(years[0] - margin, years[-1] + margin).astype("M8[us]").astype(np.int64)
    labels = np.union1d(listed[:, None] + np.arange(per_year) * DAY, values)
    start = int(np.searchsorted(labels, values[0]))
    return replace(days, unit="fiscal", stride=DAY, start=start, dates=tuple(labels.tolist()), per_year=per_year)
