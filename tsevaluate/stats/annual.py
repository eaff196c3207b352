"""How many periods make a year, where the dates say so."""

import math
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from tsevaluate.errors import InputError
from tsevaluate.stats.labels import dates_of
from tsevaluate.stats.results import Difference

DAYS_A_YEAR = 365.25
PER_PERIOD = "Sharpe ratio per period"  # the subject of a difference, until `annualised`
_DAY = 86_400 * 10**6  # microseconds

# By the number of weekdays that occur. Five-day calendars take the exchanges' convention, holidays included.
DAILY = {5: 252.0, 6: 302.0, 7: 365.0}
LONGER = (52.0, 26.0, 24.0, 13.0, 12.0, 4.0, 2.0, 1.0)


def periods_per_year(times: np.ndarray) -> float | None:
    """The periods in a year of these `datetime64` times, or None where they keep to no calendar.

    Weekday dates give 252, dates that include weekends 365, weeks 52, months 12 and quarters 4. Times within a day
    give the usual number a day times the days in a year. Holidays and a few gaps do not change the answer.

    >>> periods_per_year(np.arange("2023-01", "2024-01", dtype="datetime64[M]"))
    12.0
    >>> periods_per_year(np.busday_offset("2024-01-01", np.arange(60)))
    252.0
    >>> print(periods_per_year(np.array(["2024-01-02", "2024-01-05", "2024-03-20", "2024-04-01"], "datetime64[D]")))
    None
    """
    if times.dtype.kind != "M" or len(times) < 2 or np.isnat(times).any():
        return None
    ticks = times.astype("datetime64[us]", copy=False).view(np.int64)
    if (ticks[1:] < ticks[:-1]).any():
        ticks = np.sort(ticks)
    gaps = np.sort(ticks[1:] - ticks[:-1]) / _DAY  # mostly equal, so a sort is several times quicker than `np.median`
    least, usual = gaps[0], (gaps[(len(gaps) - 1) // 2] + gaps[len(gaps) // 2]) / 2
    if least == 0:
        return None
    if usual > 1.25:
        if np.mean(regular := np.abs(gaps / usual - 1) <= 0.2) < 0.8:
            return None
        found = DAYS_A_YEAR / float(gaps[regular].mean())
        known = [count for count in LONGER if count != 13 or len(gaps) > 2]  # February alone is four weeks too
        nearest = min(known, key=lambda count: abs(found / count - 1))
        return nearest if abs(found / nearest - 1) < 0.1 else found

    if least >= 1:
        return _days_a_year(ticks // _DAY)
    days, counts = np.unique(ticks // _DAY, return_counts=True)
    if usual < 0.75 and np.mean(np.isclose(gaps, usual)) < 0.5:
        return None
    days_a_year = _days_a_year(days[counts >= np.median(counts) / 2])  # a session that spills into Sunday is no day
    return None if days_a_year is None else days_a_year * float(np.median(counts))


def _days_a_year(days: np.ndarray) -> float | None:
    span = int(days[-1] - days[0]) + 1
    by_weekday = np.bincount(days - days // 7 * 7).tolist()
    often = max(by_weekday) / 4
    weekdays = sum(count >= often for count in by_weekday)
    too_short_to_show_a_weekend, too_sparse = span < 7, len(days) < 0.75 * span * weekdays / 7
    return None if too_short_to_show_a_weekend or too_sparse else DAILY.get(weekdays)


def of_index(index: Any) -> float | None:
    """`periods_per_year` of a pandas index, if it holds times. Local clock time decides which day a time is in."""
    if index is None or not index.is_unique or (index := dates_of(index, local=True)) is None:
        return None
    if index.inferred_type == "period":
        index = index.to_timestamp()
    if getattr(index, "tz", None) is not None:
        index = index.tz_localize(None)
    # An hour repeats when the clocks go back.
    return periods_per_year(np.asarray(index.unique(), dtype="datetime64[us]"))


def resolve(periods: Any, index: Any) -> float | None:
    """The caller's periods a year, or else the index's."""
    if periods is None:
        return of_index(index)
    if isinstance(periods, bool) or not isinstance(periods, Real) or not 0 < float(periods) < math.inf:
        raise InputError(f"periods_per_year must be a positive number, such as 252, not {periods!r}.")
    return float(periods)


def annualised(result: Difference, periods: float | None) -> Difference:
    """A difference in Sharpe ratio per period, as one a year. It stays per period if the year is unknown."""
    if periods is None:
        return result
    root = math.sqrt(periods)
    return replace(
        result,
        **{name: getattr(result, name) * root for name in ("estimate", "low", "high", "standard_error")},
        subject="annual Sharpe ratio",
        method=f"{result.method}, {periods:g} periods a year",
        periods_per_year=periods,
        offsets=tuple(annualised(offset, periods) for offset in result.offsets),
    )
