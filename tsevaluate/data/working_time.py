"""Working weeks and opening hours, told apart from data that merely has gaps.

All functions take times as sorted, distinct ticks of the local clock.
"""

import math
from dataclasses import replace

import numpy as np

from tsevaluate.data.calendar import DAY, FIRST_MONDAY, WEEK, Calendar, weekly_slots
from tsevaluate.data.codes import distinct_of

MONDAY_TO_FRIDAY = (0, 1, 2, 3, 4)
_EVERY_DAY = (0, 1, 2, 3, 4, 5, 6)
_USUAL_DAYS_OFF = ({6}, {4}, {4, 5}, {6, 0})  # beside Saturday and Sunday, which need no proof
_BY_CHANCE = 0.02  # random gaps may pass for closing times this often at most
_FEWEST_OPEN_DAYS, _FEWEST_OPEN_HOURS = 0.6, 0.8  # the share of a pattern's slots that must hold a time
_LONGEST_HOLIDAY = 7  # working days; a longer silence is a gap in the data
# With more of the working days missing, the table is sparse and its market was open. Exchanges close on up to 8% of
# weekdays. A short table may hold a cluster, as at Christmas: five more days, up to 15%.
_YEARLY_HOLIDAYS, _CLUSTER_DAYS, _MOST_HOLIDAYS = 0.08, 5, 0.15
_SHORTEST_EARLY_CLOSE = 0.25  # of a day's slots


def weekdays_of(values: np.ndarray) -> np.ndarray:
    """0 for Monday, up to 6."""
    return (values - FIRST_MONDAY) // DAY % 7


def working_days(values: np.ndarray, days: Calendar, any_week: bool) -> Calendar | None:
    """A calendar of the weekdays that these dates keep to. Without `any_week`, only Monday to Friday is tried."""
    if values[-1] - values[0] == (len(values) - 1) * DAY:
        return None
    weekdays = _proven_weekdays(values // DAY) if any_week else None
    if weekdays is None:
        first_week, last_week = (values[[0, -1]] - FIRST_MONDAY) // WEEK
        if first_week == last_week or weekdays_of(values).max() > MONDAY_TO_FRIDAY[-1]:
            return None
        weekdays = MONDAY_TO_FRIDAY
    pattern = np.array(weekdays) * DAY + days.clock
    slots = weekly_slots(values, pattern)
    closed = _holidays(slots, np.diff(slots) > 1, 1)
    return replace(days, unit="business", start=int(slots[0]), pattern=tuple(pattern.tolist()), closed=closed)


def opening_hours(values: np.ndarray, hours: Calendar) -> Calendar | None:
    """A calendar of the hours and days that these times keep to. `hours` is the plain grid that holds them."""
    dates, clocks = distinct_of(values // DAY), distinct_of(values % DAY)
    if len(dates) < 2 or len(clocks) < 2 or len(values) < len(dates) * len(clocks) / 2:
        return None
    weekdays = _proven_weekdays(dates)
    if weekdays is None:
        weekdays = MONDAY_TO_FRIDAY if weekdays_of(dates * DAY).max() <= MONDAY_TO_FRIDAY[-1] else _EVERY_DAY
    on = weekdays_of(values)
    pattern = np.concatenate([day * DAY + _hours_of(values[on == day], clocks) for day in weekdays])
    slots = weekly_slots(values, pattern)
    n_open, n_all = int(slots[-1] - slots[0]) + 1, int(values[-1] - values[0]) // hours.stride + 1
    a_day = max(DAY // hours.stride, len(clocks))
    log_chance = _log_chance(len(values), n_open, max(n_all, n_open)) + _log_ways(a_day, len(clocks))
    if log_chance > math.log(_BY_CHANCE):
        return None

    stride, missing = int(np.sort(np.diff(values))[(len(values) - 2) // 2]), np.diff(slots) - 1
    spans_a_break = np.diff(values) > (missing + 1) * stride
    early_close = spans_a_break & (missing >= max(2, _SHORTEST_EARLY_CLOSE * len(clocks)))
    shut = early_close | (missing >= len(clocks))
    if np.count_nonzero(missing[~shut]) > len(dates) / 2:  # so many holes could as well lie at the ends of a day
        shut = missing >= len(clocks)
    closed = _holidays(slots, shut, len(clocks))
    if len(values) < _FEWEST_OPEN_HOURS * (n_open - len(closed)):
        return None
    own = tuple(pattern.tolist())
    return replace(hours, unit="business", stride=stride, start=int(slots[0]), pattern=own, closed=closed)


def _proven_weekdays(dates: np.ndarray) -> tuple[int, ...] | None:
    """The weekdays of these day numbers, if the others are absent too regularly for chance."""
    seen = distinct_of(weekdays_of(dates * DAY))
    if len(seen) in (1, 7):
        return None
    first, last = weekly_slots(dates[[0, -1]] * DAY, seen * DAY).tolist()
    n_open, n_all = last - first + 1, int(dates[-1] - dates[0]) + 1
    usual = set(_EVERY_DAY) - set(seen.tolist()) in _USUAL_DAYS_OFF
    log_chance = _log_chance(len(dates), n_open, n_all) + (0 if usual else _log_ways(7, len(seen)))
    proven = log_chance <= math.log(_BY_CHANCE) and len(dates) >= _FEWEST_OPEN_DAYS * n_open
    return tuple(seen.tolist()) if proven else None


def _hours_of(values: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """The hours of one weekday: its own, if it kept them in full on two dates and on most. Otherwise the usual."""
    own, counts = distinct_of(values % DAY) if len(values) else usual, np.unique(values // DAY, return_counts=True)[1]
    return own if np.count_nonzero(counts == len(own)) >= max(2, len(counts) / 2) else usual


def _log_chance(n_times: int, n_open: int, n_all: int) -> float:
    """The log of the chance that times scattered at random over `n_all` slots all fall on the `n_open` ones."""
    return _log_ways(n_open, n_times) - _log_ways(n_all, n_times)


def _log_ways(n: int, chosen: int) -> float:
    """The log of the binomial coefficient."""
    return math.lgamma(n + 1) - math.lgamma(chosen + 1) - math.lgamma(n - chosen + 1)


def _holidays(slots: np.ndarray, may_be_shut: np.ndarray, a_day: int) -> tuple[int, ...]:
    """The slots, counted from the first, in the gaps that `may_be_shut` marks. Empty if they are too many."""
    offsets, missing = slots - slots[0], np.diff(slots) - 1
    gaps = np.flatnonzero(may_be_shut & (missing <= _LONGEST_HOLIDAY * a_day))
    n_days = offsets[-1] / a_day
    most = max(1, min(_MOST_HOLIDAYS * n_days, _YEARLY_HOLIDAYS * n_days + _CLUSTER_DAYS))
    if missing[gaps].sum() > most * a_day:
        return ()
    return tuple(slot for gap in gaps for slot in range(offsets[gap] + 1, offsets[gap + 1]))
