"""Calendars with closing times or uneven periods. Each is listed by pandas or a plain loop."""

from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tsevaluate as tse
from tsevaluate.backtesting.saved import save
from tsevaluate.data.frequency import infer_calendar
from tsevaluate.decision.rules.periods import first_step, last_step


def retail(weeks, by_end=False):
    """Years end on the Saturday nearest to the end of January, and a 53rd week goes to the last period."""
    year_ends = pd.date_range("2016-01-01", periods=15, freq=pd.offsets.FY5253(1, False, 5, 1, "nearest"))
    ends = []
    for before, last in pairwise(year_ends):
        ends += [before + pd.Timedelta(weeks=total) for total in np.cumsum(weeks)[:-1]] + [last]
    return pd.DatetimeIndex(ends) + pd.Timedelta(days=0 if by_end else 1)


def days_of_month(*days):
    months = pd.date_range("2021-01-01", periods=48, freq="MS")
    return pd.DatetimeIndex([month.replace(day=min(day, month.days_in_month)) for month in months for day in days])


def working(weekmask, periods=200, holidays=()):
    return pd.bdate_range("2024-01-08", periods=periods, freq="C", weekmask=weekmask, holidays=list(holidays))


def hours(clocks, weekmask="1111100", zone=None, days=80):
    times = pd.DatetimeIndex([f"{day:%F} {clock}" for day in working(weekmask, days) for clock in clocks])
    return times.tz_localize(zone)


def in_utc(frequency, zone, periods=200, start="2020-02-01"):
    return pd.date_range(start, periods=periods, freq=frequency, tz=zone).tz_convert("UTC")


NYSE = [f"{hour}:30" for hour in range(9, 16)]
TOKYO = [f"{time:%H:%M}" for start in ("9:00", "12:30") for time in pd.date_range(start, periods=30, freq="5min")]
SHOP = hours([f"{hour}:00" for hour in range(9, 18)], "1111110")
CALENDARS = {
    "4-4-5": (retail([4, 4, 5] * 4), "retail month", 12),
    "4-5-4 by end": (retail([4, 5, 4] * 4, by_end=True), "retail month", 12),
    "5-4-4": (retail([5, 4, 4] * 4), "retail month", 12),
    "13x4": (retail([4] * 13), "retail period", 13),
    "retail quarters": (retail([13] * 4), "retail quarter", 4),
    "1st and 15th": (days_of_month(1, 15), "half month", 24),
    "1st and 16th": (days_of_month(1, 16), "half month", 24),
    "15th and last": (days_of_month(15, 31), "half month", 24),
    "5th and 20th": (days_of_month(5, 20), "half month", 24),
    "ten days": (days_of_month(1, 11, 21), "ten-day period", 36),
    "ten days by end": (days_of_month(10, 20, 31), "ten-day period", 36),
    "weeks of the month": (days_of_month(1, 8, 15, 22), "week of the month", 48),
    "five days": (days_of_month(1, 6, 11, 16, 21, 26), "five-day period", 72),
    "Monday to Saturday": (working("1111110"), "business day", 6),
    "Sunday to Thursday": (working("1111001"), "business day", 5),
    "Tuesday to Saturday": (working("0111110"), "business day", 5),
    "three days a week": (working("1010100"), "business day", 3),
    "trading hours": (hours(NYSE, zone="America/New_York"), "business hour", 7),
    "trading hours in UTC": (hours(NYSE, zone="America/New_York").tz_convert("UTC"), "business hour", 7),
    "a lunch break": (hours(TOKYO, days=20), "5 business minutes", 60),
    "short Saturdays": (SHOP[(SHOP.day_of_week < 5) | (SHOP.hour < 13)], "business hour", 49),
    "open every day": (hours(["8:00", "9:00", "10:00"], "1111111"), "business hour", 3),
    "days in UTC": (in_utc("D", "Europe/Berlin"), "day", 7),
    "days in UTC, with no zone": (in_utc("D", "America/Chicago").tz_localize(None), "day", 7),
    "closing times in UTC": (in_utc("B", "America/New_York", start="2020-02-03 16:00"), "business day", 5),
    "weeks in UTC": (in_utc("W-MON", "Australia/Sydney"), "week", 52),
    "months in UTC": (in_utc("MS", "Europe/London", 60), "month", 12),
}


def column(times):
    return pl.from_pandas(pd.Series(times.as_unit("us")))


def mae(table, model, **options):
    return tse.score(table, "mae", models=[model], **options)["mae"][0]


@pytest.mark.parametrize(("times", "name", "season"), CALENDARS.values(), ids=CALENDARS)
def test_each_period_is_a_step_also_beyond_the_last_one_known(times, name, season):
    times, steps = column(times), np.arange(len(times))
    calendar = infer_calendar(times[: len(times) * 3 // 4])
    assert (calendar.name, calendar.season) == (name, season)
    assert list(calendar.steps(times)) == list(steps)
    assert calendar.times(steps).to_list() == times.to_list()
    for step in (3, len(times) - 2):
        label = calendar.label(step)
        assert first_step(label, calendar, "since") == last_step(label, calendar, "until") == step


@pytest.mark.parametrize(("times", "name", "season"), CALENDARS.values(), ids=CALENDARS)
def test_a_backtest_and_its_saved_file_count_in_periods(times, name, season, tmp_path):
    history = pd.DataFrame({"time": times, "actual": np.arange(len(times), dtype=float)})
    made = tse.backtest(history, ["naive", "seasonal_naive"], tse.RollingOrigin(h=3, n_origins=3))
    save(made, str(tmp_path / "made.parquet"))
    for table in (made, tse.load(tmp_path / "made.parquet")):
        assert (table.calendar.name, set(table.horizon)) == (name, {1, 2, 3})
        assert (mae(table, "naive"), mae(table, "seasonal_naive")) == (2, season)


def test_holidays_and_half_days_take_up_no_step():
    days = working("1111110", holidays=["2024-03-29", "2024-03-30", "2024-04-01", "2024-05-01"])
    bars = hours(NYSE, zone="America/New_York")
    bars = bars[(bars.day_of_year != 15) & ~((bars.day_of_year == 45) & (bars.hour > 12))]
    for times in map(column, (days, bars)):
        assert list(infer_calendar(times).steps(times)) == list(range(len(times)))


def test_seasonal_baselines_keep_the_hour_and_the_weekday_past_a_holiday():
    bars = hours(NYSE, days=30)
    bars = bars[bars.day_of_year != 29]
    history = pd.DataFrame({"time": bars, "actual": bars.day_of_year * 100.0 + bars.hour})
    made = tse.backtest(history, ["seasonal_naive", "weekly_seasonal_naive"], tse.RollingOrigin(9, 1, 100)).to_frame()
    for row in made.itertuples():
        same_hour = history[(history.time <= row.origin) & (history.time.dt.hour == row.time.hour)]
        assert row.seasonal_naive == same_hour.actual.iloc[-1]
        assert (
            row.weekly_seasonal_naive == same_hour[same_hour.time.dt.day_of_week == row.time.weekday()].actual.iloc[-1]
        )


@pytest.mark.filterwarnings("ignore:.*has no forecast")
def test_the_week_before_is_a_baseline_for_hours_and_not_for_days():
    table = pd.DataFrame({"time": pd.date_range("2024-01-01", periods=400, freq="h"), "y": range(400), "m": 1})
    assert mae(table, "weekly_seasonal_naive") == 168
    with pytest.raises(tse.InputError, match="shorter than a day"):
        mae(table.assign(time=pd.date_range("2024-01-01", periods=400)), "weekly_seasonal_naive")


@pytest.mark.parametrize(("frequency", "name"), [("D", "day"), ("h", "hour"), ("W", "week")])
@pytest.mark.parametrize("share", [0.15, 0.4, 0.7, 0.9])
def test_rows_that_are_absent_at_random_leave_the_calendar_as_it_is(frequency, name, share):
    times, rng = column(pd.date_range("2024-01-01", periods=150, freq=frequency)), np.random.default_rng(0)
    assert {infer_calendar(times.filter(rng.random(150) < share)).name for _ in range(50)} == {name}


@given(gone=st.sets(st.integers(5, 90), max_size=6))
def test_a_missing_retail_month_stays_a_gap(gone):
    places = sorted(set(range(96)) - gone)
    times = column(retail([4, 5, 4] * 4)[places])
    assert list(infer_calendar(times).steps(times)) == places


@pytest.mark.parametrize(("every", "unit", "h", "name"), [("W-MON", "D", 5, "day"), ("D", "h", 6, "hour")])
def test_the_time_between_forecasts_is_no_closing_time(every, unit, h, name):
    origins = pd.date_range("2024-01-01", periods=20, freq=every).repeat(h)
    ahead = np.tile(np.arange(1, h + 1), 20)
    table = tse.load(pd.DataFrame({"origin": origins, "time": origins + pd.to_timedelta(ahead, unit), "y": 1, "m": 2}))
    assert (table.calendar.name, list(table.horizon)) == (name, list(ahead))


def test_runs_in_the_middle_of_the_month_leave_months_whole():
    months = pd.date_range("2024-01-01", periods=14, freq="MS")
    origins = months[:-2].repeat(2) + pd.Timedelta(days=14)
    times = [months[at + ahead] for at in range(12) for ahead in (1, 2)]
    assert set(tse.load(pd.DataFrame({"origin": origins, "time": times, "y": 1, "m": 2})).horizon) == {1, 2}


def test_a_local_date_selects_the_month_that_is_stored_in_utc():
    calendar = infer_calendar(column(in_utc("MS", "Europe/Berlin", 24)))
    assert (calendar.label(0), first_step("2020-04", calendar, ""), last_step("2020-06", calendar, "")) == (
        "2020-02-01",
        2,
        4,
    )


@pytest.mark.parametrize("name", ["4-4-5", "1st and 16th", "Sunday to Thursday", "trading hours", "months in UTC"])
def test_staleness_counts_the_periods_that_have_passed(name):
    times = CALENDARS[name][0]
    actual, error = np.random.default_rng(0).normal(size=(2, 40))
    table = pd.DataFrame({"time": times[:40], "actual": actual, "m": actual + error})
    present = infer_calendar(column(times)).label(48)
    with pytest.raises(tse.InputError, match="9 steps"):
        tse.compare(table, max_staleness=2, as_of=present)


@pytest.mark.parametrize(
    ("times", "season"),
    [(days_of_month(15, 31).map(pd.offsets.BDay().rollback), 24), (retail([16, 12, 12, 12]), 4)],
    ids=["pay days", "16-12-12-12"],
)
def test_dates_that_follow_no_rule_but_lie_about_evenly_are_one_step_apart(times, season):
    rising = 10.0 * np.arange(len(times))
    table = tse.load(pd.DataFrame({"origin": times[:-1], "time": times[1:], "actual": rising[1:], "m": rising[1:] + 5}))
    assert (set(table.horizon), set(np.diff(table.time)), table.calendar.season) == ({1}, {1}, season)
    run = tse.backtest(pd.DataFrame({"time": times, "actual": rising}), ["naive"], tse.RollingOrigin(h=3, n_origins=2))
    assert tse.score(run, "mae")["mae"].tolist() == [20]
