"""Calendars, against pandas' own date ranges."""

import datetime as dt
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tsevaluate as tse
from tsevaluate.data.frequency import infer_calendar

CALENDARS = {
    "15min": ("15 minutes", 96),
    "h": ("hour", 24),
    "D": ("day", 7),
    "B": ("business day", 5),
    "W-WED": ("week", 52),
    "2W": ("2 weeks", 26),
    "MS": ("month", 12),
    "ME": ("month", 12),
    "BME": ("month", 12),
    "QS": ("quarter", 4),
    "QE": ("quarter", 4),
    "YS": ("year", 1),
    "YE": ("year", 1),
}


@pytest.mark.parametrize("frequency", CALENDARS)
@given(
    start=st.dates(dt.date(1950, 1, 1), dt.date(2040, 1, 1)),
    zone=st.sampled_from([None, ZoneInfo("America/New_York")]),
    gaps=st.sets(st.integers(12, 28), max_size=4),
)
def test_each_time_stands_at_its_place_in_the_range_whatever_is_missing(frequency, start, zone, gaps):
    gaps = set() if frequency == "B" else gaps  # a missing business day is a holiday
    places = np.array(sorted(set(range(30)) - gaps))
    times = pl.from_pandas(pd.Series(pd.date_range(start, periods=30, freq=frequency, tz=zone, unit="us")[places]))
    calendar = infer_calendar(times)
    assert (calendar.name, calendar.season) == CALENDARS[frequency]
    assert list(calendar.steps(times)) == list(places)
    assert calendar.times(places).to_list() == times.to_list()


def test_months_of_any_length_are_one_step():
    origins, times = ["2023-01-01", "2023-02-01", "2023-03-01"], ["2023-02-01", "2023-03-01", "2023-04-01"]
    assert set(tse.load(pl.DataFrame({"origin": origins, "time": times, "y": 1, "v1": 2})).horizon) == {1}


def test_a_market_holiday_is_no_gap():
    days = ["2024-03-27", "2024-03-28", "2024-04-01", "2024-04-02"]
    assert list(np.diff(tse.load(pl.DataFrame({"time": days, "y": 1, "v1": 2})).time)) == [1, 1, 1]


@pytest.mark.parametrize(
    ("times", "issued"),
    [
        (["2024-03-01", "2024-04-01"], "2024-03-01"),
        (["2024-03-01", "2024-04-01"], "2024-03-12"),
        (["2024-03-31", "2024-06-30"], "2024-02-07"),
        (["2024-03-09", "2024-03-16"], "2024-03-04"),
        (["2024-03-09", "2024-03-16"], "2024-03-09"),
        (["2024-W10", "2024-W11"], "2024-W10"),
        (["2024-W10", "2024-W11"], "2024-03-06"),
        (["2024-03-04", "2024-03-05"], "2024-03-04 06:00"),
    ],
)
def test_the_period_in_which_a_forecast_is_issued_is_its_first_step(times, issued):
    assert list(tse.load(pl.DataFrame({"issued": issued, "time": times, "y": 1, "v1": 2})).horizon) == [1, 2]


def test_an_origin_given_as_a_month_is_the_whole_of_that_month():
    loaded = tse.load(pl.DataFrame({"origin": "2024-02", "time": ["2024-03-31", "2024-04-30"], "y": 1, "v1": 2}))
    assert list(loaded.horizon) == [1, 2]
