"""Tables whose periods differ in length or in kind are not matched, on simulated values."""

import numpy as np
import pandas as pd
import pytest

import tsevaluate as tse

DAYS = pd.date_range("2023-01-02", "2024-12-29")
DAILY = pd.DataFrame({"time": DAYS, "actual": np.random.default_rng(0).normal(100, 5, len(DAYS))})


def rising(times):
    return pd.DataFrame({"time": times, "actual": 500 + 10.0 * np.arange(len(times)), "m": 600.0})


@pytest.mark.parametrize("period", ["W", "2W", "MS", "ME", "QS"])
@pytest.mark.parametrize("own_actuals", [False, True])
def test_totals_for_a_period_are_refused_beside_a_daily_history(period, own_actuals):
    totals = DAILY.set_index("time").actual.resample(period).sum()[1:-1]
    table = pd.DataFrame({"time": totals.index, "v1": 0.8 * totals.to_numpy()})
    if own_actuals:
        table, history = table.assign(actual=totals.to_numpy())[3:], DAILY[:28]
    else:
        history = DAILY
    with pytest.raises(tse.InputError, match="totals for longer periods"):
        tse.load(table, history)


def test_forecasts_of_one_day_a_week_meet_that_day():
    mondays = DAILY[7::7]
    table = tse.load(mondays[["time"]].assign(v1=130.0), DAILY)
    assert table.actual.tolist() == mondays.actual.tolist()


def test_a_months_label_does_not_meet_its_first_day():
    means = pd.DataFrame({"month": ["2024-01", "2024-02", "2024-03"], "v1": 100.0})
    with pytest.raises(tse.InputError, match="several times in one"):
        tse.load(means, DAILY)


@pytest.mark.parametrize("form", ["{}/{:02}", "{}-{:02}", "FY{}-{:02}", "{}/20{:02}", "{}-20{:02}"])
@pytest.mark.parametrize("first", [1998, 2001, 2012])
def test_split_years_follow_each_other(form, first):
    years = range(max(first, 1999) if "20{" in form else first, first + 9)
    table = tse.load(rising([form.format(year, (year + 1) % 100) for year in years]))
    assert table.calendar.name == "year"
    assert np.diff(table.time).tolist() == [1] * (len(years) - 1)


def test_months_are_not_taken_for_split_years():
    assert tse.load(rising(["2001-02", "2001-03", "2001-04"])).calendar.name == "month"


def test_one_split_year_as_the_origin_is_a_year():
    table = rising(["2011/12", "2012/13"]).assign(origin="2010/11")
    assert tse.load(table).horizon.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("labels", "step"),
    [
        (["FY24 Q1", "FY24 Q2", "FY24 Q3"], "QS"),
        (["Q1 2024/25", "Q2 2024/25", "Q3 2024/25"], "QS"),
        (["2024/25", "2025/26", "2026/27"], "YS"),
        (["FY24", "FY25", "FY26"], "YS"),
    ],
)
def test_fiscal_labels_meet_each_other_and_no_dates(labels, step):
    made, actuals = rising(labels).drop(columns="actual"), rising(labels).drop(columns="m")
    assert tse.load(made, actuals).actual.tolist() == [500, 510, 520]
    with pytest.raises(tse.InputError, match="fiscal year starts"):
        tse.load(made, actuals.assign(time=pd.date_range("2024-01-01", periods=3, freq=step)))


FRIDAYS = pd.date_range("2020-01-01", periods=30, freq="WOM-3FRI")
MID_MONTH = {
    "third Friday": FRIDAYS,
    "moved by Good Friday": FRIDAYS.where(FRIDAYS != "2022-04-15", pd.Timestamp("2022-04-14")),
    "second Tuesday": pd.date_range("2020-01-01", periods=30, freq="WOM-2TUE"),
    "quarterly expiry": FRIDAYS[2::3],
    "working day from the 15th": np.busday_offset(
        np.arange("2020-01", "2022-01", dtype="M8[M]") + np.timedelta64(14, "D"), 0, "forward"
    ),
}


@pytest.mark.parametrize("name", MID_MONTH)
def test_a_date_in_the_same_week_of_each_month_is_a_step(name):
    table = rising(MID_MONTH[name])
    assert np.diff(tse.load(table).time).tolist() == [1] * (len(table) - 1)
    assert set(tse.load(table.assign(origin=table.time - pd.Timedelta(days=2))).horizon) == {1}
