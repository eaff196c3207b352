"""Tables whose time is half in the row and half in the header. Each must read as its plain long table does."""

import calendar
import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from statsmodels.datasets import elnino

import tsevaluate as tse

MONTHS, YEARS = list(calendar.month_abbr)[1:], [2021, 2022, 2023, 2024]
DAYS = [dt.date(2024, 3, 1) + dt.timedelta(day) for day in range(9)]
LAST_TWO = tse.RollingOrigin(h=2, step=1, n_origins=2)


def counted(letters, first, last):
    return [f"{letters}{number}" for number in range(first, last + 1)]


def cross(name, down, across):
    """Values that count up along each row, and then on in the next."""
    values = 100.0 + np.arange(len(down) * len(across)).reshape(len(down), -1)
    return pl.DataFrame({name: down} | dict(zip(map(str, across), values.T, strict=True)))


def years_across(name, down, years=YEARS):
    """Values that count up down each column, and then on in the next."""
    values = 100.0 + np.arange(len(down) * len(years)).reshape(len(years), -1)
    return pl.DataFrame({name: down} | dict(zip(map(str, years), values, strict=True)))


def naive(history, **options):
    return tse.backtest(history, "naive", LAST_TWO, **options)


ONE_SERIES = {
    "months": (cross("Year", YEARS, MONTHS), "2024-12"),
    "whole names": (cross("year", YEARS, list(calendar.month_name)[1:]), "2024-12"),
    "German": (
        cross("Jahr", YEARS, ["Jan.", "Feb.", "März", "Apr.", "Mai", *MONTHS[5:9], "Okt.", "Nov.", "Dez."]),
        "2024-12",
    ),
    "a saved index": (cross("Unnamed: 0", YEARS, MONTHS), "2024-12"),
    "quarters": (cross("Year", YEARS, counted("Q", 1, 4)), "2024Q4"),
    "fiscal periods": (cross("FY", YEARS, counted("P", 1, 13)), "FY2024 P13"),
    "weeks": (cross("Year", YEARS, counted("W", 1, 52)), "2024-12-23"),
    "hours": (cross("Date", DAYS, [f"{hour:02}:00" for hour in range(24)]), "2024-03-09 23:00"),
    "hours by their ends": (cross("Date", DAYS, [f"{hour}:00" for hour in range(1, 25)]), "2024-03-10 00:00"),
    "half hours": (cross("Day", DAYS, [f"{k // 2:02}:{k % 2 * 30:02}" for k in range(48)]), "2024-03-09 23:30"),
    "months down": (years_across("Month", MONTHS), "2024-12"),
    "months down, unnamed": (years_across("Rotation", MONTHS), "2024-12"),
    "numbered months down": (years_across("Month", list(range(1, 13))), "2024-12"),
    "quarters down": (years_across("Quarter", counted("Q", 1, 4)), "2024Q4"),
    "fiscal periods down": (years_across("Period", counted("P", 1, 12), counted("FY", 21, 24)), "FY2024 P12"),
    "split years across": (years_across("Month", counted("P", 1, 12), ["2022/23", "2023/24"]), "FY2023 P12"),
}


@pytest.mark.parametrize("saved", [False, True])
@pytest.mark.parametrize(("history", "last"), ONE_SERIES.values(), ids=ONE_SERIES)
def test_a_cross_table_is_one_series_in_time_order(history, last, saved, write):
    made = naive(write(history.write_csv()) if saved else history)
    assert made.n_series == 1
    assert made.calendar.label(made.time.max()) == last
    assert made.history.value.tolist() == list(range(100, 100 + len(history) * (history.width - 1)))
    assert (made.actual - made.models["naive"]).tolist() == [1, 2, 1, 2]


def test_real_sea_temperatures_give_the_backtest_of_their_long_table():
    wide = elnino.load_pandas().data
    long = pd.DataFrame({"time": pd.date_range("1950", periods=wide.size - len(wide), freq="MS")})
    long["actual"] = wide.drop(columns="YEAR").to_numpy().ravel()
    made, expected = (tse.backtest(history, "theta", tse.RollingOrigin(6, 6, 10)) for history in (wide, long))
    assert made.models["theta"].tolist() == expected.models["theta"].tolist()


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.permutations(range(8)), st.integers(1, 12), st.booleans())
def test_the_order_of_rows_subtotals_and_an_unfinished_year_change_nothing(order, finished, by_alphabet):
    rng = np.random.default_rng(0)
    rows = [(item, year, month, rng.gamma(9, 9)) for item in "AB" for year in YEARS for month in MONTHS]
    long = pl.DataFrame(rows, ["SKU", "Year", "Month", "Sales"], orient="row")
    long = long.filter((pl.col("Year") < 2024) | pl.col("Month").is_in(MONTHS[:finished]))
    wide = long.pivot("Month", index=["SKU", "Year"], sort_columns=by_alphabet)[list(order)]
    wide = wide.with_columns(Q1=pl.sum_horizontal(MONTHS[:3]), Total=pl.sum_horizontal(MONTHS))
    assert_frame_equal(naive(wide).to_frame(), naive(long).to_frame())


@pytest.mark.parametrize("across", ["Month", "Year"])
def test_a_planning_sheet_of_versions_gives_the_verdict_of_its_long_table(across):
    rng = np.random.default_rng(0)
    long = pl.DataFrame(
        [(s, y, m) for s in "ABC" for y in YEARS for m in MONTHS], ["SKU", "Year", "Month"], orient="row"
    )
    actual = rng.gamma(20, 5, len(long))
    long = long.with_columns(
        Actual=actual, Stat=actual + rng.normal(0, 9, len(long)), Final=actual + rng.normal(0, 4, len(long))
    )
    sheet = long.unpivot(index=["SKU", "Year", "Month"], variable_name="Version").pivot(across, values="value")
    made, expected = (tse.compare(table, "Stat") for table in (sheet, long))
    assert (made.selected, made.reason) == ("Final", expected.reason)


@pytest.mark.parametrize(
    ("history", "columns"),
    [(cross("Year", YEARS, MONTHS), {"time": "Year"}), (years_across("Month", MONTHS), {"series": "Month"})],
)
def test_the_option_in_the_note_keeps_the_halves_apart(history, columns):
    ((role, column),) = columns.items()
    assert f"--column {role}={column}" in naive(history).notes[0]
    assert naive(history, columns=columns).n_series == 12


@pytest.mark.parametrize("history", [years_across("Month", MONTHS), years_across("SKU", ["A", "B", "C"])])
def test_a_title_above_a_header_of_years_changes_nothing(history, write):
    titled = write("Sales report,,,,\n,,,,\n" + history.write_csv())
    assert_frame_equal(naive(titled).to_polars(), naive(history).to_polars())


IN_DOUBT = {
    "months by number": (cross("Year", YEARS, counted("", 1, 12)), "Year"),
    "months or machines": (cross("Year", YEARS, counted("M", 1, 12)), "Year"),
    "periods or products": (cross("Year", YEARS, counted("P", 1, 12)), "Year"),
    "years as dates": (cross("Date", [dt.date(year, 1, 1) for year in YEARS], MONTHS), "Date"),
    "hours by number": (cross("Date", DAYS, counted("", 0, 23)), "Date"),
    "hours with a change of the clocks": (cross("Date", DAYS, counted("H", 1, 25)), "Date"),
    "hours past midnight": (cross("Date", DAYS, [f"{hour % 24:02}:00" for hour in range(6, 30)]), "Date"),
    "midnight last": (cross("Date", DAYS, [f"{k // 2 % 24:02}:{k % 2 * 30:02}" for k in range(1, 49)]), "Date"),
    "weekdays": (cross("Week", [DAYS[0] + dt.timedelta(7 * k) for k in range(9)], list(calendar.day_abbr)), "Week"),
    "days": (cross("Month", list(range(1, 13)), counted("", 1, 28)).with_columns(Year=2024), "Year,Month"),
}


@pytest.mark.parametrize(("history", "time"), IN_DOUBT.values(), ids=IN_DOUBT)
def test_heads_that_may_be_series_or_parts_of_the_period_are_asked_about(history, time):
    with pytest.raises(tse.InputError, match=f'may be parts of each .*"time": "{time}"'):
        naive(history)
    assert naive(history, columns={"time": time}).n_series == history.width - len(time.split(","))


@pytest.mark.parametrize(
    ("history", "first"),
    [
        (cross("Year", YEARS, MONTHS[6:] + MONTHS[:6]), "jul"),
        (cross("Year", YEARS, ["Jun", "Sep", "Dec", "Mar"]), "jun"),
        (cross("Year", YEARS, counted("W", 27, 52) + counted("W", 1, 26)), "w27"),
        (years_across("Month", MONTHS[3:] + MONTHS[:3]), "apr"),
        (years_across("Quarter", [3, 4, 1, 2]), "3"),
    ],
)
def test_a_year_that_starts_in_the_middle_of_the_calendars_is_refused(history, first):
    with pytest.raises(tse.InputError, match=f'each year starts with "{first}"'):
        naive(history)


@pytest.mark.parametrize("name", ["months", "hours", "months down", "numbered months down"])
def test_a_row_of_totals_and_the_order_of_the_columns_change_nothing(name, write):
    history, _ = ONE_SERIES[name]
    totals = ["Total", *map(str, history[:, 1:].sum().row(0))]
    with_totals = write(history.write_csv() + ",".join(totals))
    for other in with_totals, history.select(history.columns[::-1]):
        assert_frame_equal(naive(other).to_polars(), naive(history).to_polars())


LAUNCHED = years_across("SKU", counted("item ", 1, 24)).with_columns(launch=pl.Series(MONTHS * 2))
SERIES = {
    "people": (cross("Year", YEARS, ["Jan", "Marc", "May"]), 3),
    "stores": (cross("Year", YEARS, counted("store ", 1, 12)), 12),
    "twelve numbers beside days": (cross("Date", DAYS, counted("", 1, 12)), 12),
    "fifths": (cross("Year", YEARS, counted("Q", 1, 5)), 5),
    "stores numbered like years": (cross("Month", list(range(1, 13)), [2001, 2002]).with_columns(Year=2024), 2),
    "the same, by a running week": (cross("Week", list(range(1, 105)), [2001, 2002]), 2),
    "products P1 to P12": (years_across("Product", counted("P", 1, 12)), 12),
    "a month of launch": (LAUNCHED, 24),
    "a month of launch, and numbered items": (LAUNCHED.with_columns(SKU=pl.int_range(24) + 100), 24),
}


@pytest.mark.parametrize(("history", "count"), SERIES.values(), ids=SERIES)
def test_series_that_only_look_like_periods_stay_series(history, count):
    assert naive(history).n_series == count


@pytest.mark.parametrize("outcome", ["actual", "sales"])
def test_months_beside_the_actuals_are_the_forecasts_made_in_them(outcome):
    rng, made_in = np.random.default_rng(0), ["Jan", "Apr", "Jul", "Oct"]
    actual = rng.gamma(20, 5, 20)
    table = {"Year": range(2005, 2025), outcome: actual} | {month: actual + rng.normal(0, 5, 20) for month in made_in}
    assert list(tse.load(pl.DataFrame(table)).models) == made_in


def test_both_halves_of_the_time_are_shown_as_used():
    sheet = pl.concat([cross("Year", YEARS, MONTHS).with_columns(Version=pl.lit(v)) for v in ("Actual", "Plan")])
    roles = tse.inspect(sheet).sources[0].roles
    assert (roles["time"], roles.get("not used", [])) == (["Year and month"], [])
