"""Fiscal labels, numbered weeks, ranges, and several runs a day."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tsevaluate as tse


def loaded(columns, /, **options):
    count = len(next(iter(columns.values())))
    rising = 10.0 * np.arange(1, count + 1)
    return tse.load(pl.DataFrame(columns | {"actual": rising, "m": rising + 2}), **options)


CONSECUTIVE = [
    ({"fiscal_year": [2023, 2023, 2024], "period": [11, 12, 1]}, "FY2023 P11", 12),
    ({"Fiscal Year": ["FY23", "FY23", "FY24"], "Fiscal Period": ["P12", "P13", "P01"]}, "FY2023 P12", 13),
    ({"FY": ["2023/24", "2024/25", "2024/25"], "period": [12, 1, 2]}, "FY2023 P12", 12),
    ({"year": ["FY23", "FY24", "FY24"], "month": [12, 1, 2]}, "FY2023 P12", 12),
    ({"fy": [2023, 2023, 2024], "fiscal_quarter": [4, 4, 1], "fiscal_week": [52, 53, 1]}, "FY2023 W52", 52),
    ({"fiscal_year": [2023, 2024, 2024], "fiscal_quarter": ["Q4", "Q1", "Q2"]}, "2023Q4", 4),
    ({"period": ["FY23 P12", "FY24 P01", "FY24 P02"]}, "FY2023 P12", 12),
    ({"period": ["2023-P13", "2024-P01", "2024-P02"]}, "FY2023 P13", 13),
    ({"period": [202312, 202313, 202401]}, "FY2023 P12", 13),
    ({"fiscal_period": [2023012, 2024001, 2024002]}, "FY2023 P12", 12),
    ({"week": ["FY24 W52", "FY25 W01", "FY25 W02"]}, "FY2024 W52", 52),
    ({"time": [1999.3, 1999.4, 2000.1]}, "1999Q3", 4),
    ({"time": [1999.1, 1999.2, 2000.1]}, "1999-01-01", 2),
    ({"date": ["2024-01-01", "2024-01-02"], "fiscal_year": [2024] * 2, "period": [7, 7]}, "2024-01-01", 7),
    ({"MTU": [f"13/01/2023 0{h}:00 (CET) - 13/01/2023 0{h + 1}:00" for h in range(3)]}, "2023-01-13 00:00", 24),
    ({"time": [1999.5, 1999.75, 2000.0]}, "1999Q3", 4),
    ({"time": [1999.917, 2000.0, 2000.083]}, "1999-12", 12),
    ({"year": [2025, 2025, 2026], "week": [52, 53, 1]}, "2025-12-21", 52),
    ({"year": [2026, 2027, 2027], "week": [52, 1, 2]}, "2026-12-27", 52),
    ({"year": [2026, 2026, 2027], "week": [52, 53, 1]}, "2026-12-21", 52),
    ({"epiweek": [202601, 202602, 202603]}, "2026-01-04", 52),
    ({"MMWR Year": [2026] * 3, "MMWR Week": [1, 2, 3]}, "2026-01-04", 52),
    ({"time": ["2025EW53", "2026EW01", "2026EW02"]}, "2025-12-28", 52),
    ({"MTU": [f"13.01.2023 0{h}:00 - 13.01.2023 0{h + 1}:00" for h in range(3)]}, "2023-01-13 00:00", 24),
    ({"time": [f"2023-01-13 0{h}:00–0{h + 1}:00" for h in range(3)]}, "2023-01-13 00:00", 24),
    ({"date": ["2023-01-13"] * 3, "time": [f"0{h}:00 - 0{h + 1}:00" for h in range(3)]}, "2023-01-13 00:00", 24),
    ({"time": ["2024-01-01/2024-01-31", "2024-02-01/2024-02-29", "2024-03-01/2024-03-31"]}, "2024-01-01", 12),
    ({"week": ["01/01/2024 to 07/01/2024", "08/01/2024 to 14/01/2024", "15/01/2024 to 21/01/2024"]}, "2024-01-01", 52),
    ({"Datum bis": ["02.01.2024", "03.01.2024"], "Datum von": ["01.01.2024", "02.01.2024"]}, "2024-01-01", 7),
    ({"time": [f"2023-01-13 0{h}:00-0{h + 1}:00" for h in range(3)]}, "2023-01-13 00:00", 24),
    ({"time": [f"(2023-01-13 0{h}:00:00, 2023-01-13 0{h + 1}:00:00]" for h in range(3)]}, "2023-01-13 00:00", 24),
    ({"week": ["15/01/2024-21/01/2024", "22/01/2024-28/01/2024"]}, "2024-01-15", 52),
    ({"week": ["2024-01-15..2024-01-21", "2024-01-22..2024-01-28"]}, "2024-01-15", 52),
    ({"week": ["w/c 15/01/2024", "w/c 22/01/2024"]}, "2024-01-15", 52),
    ({"week": ["Week of Jan 15, 2024", "Week of Jan 22, 2024"]}, "2024-01-15", 52),
    ({"week": ["S52-2023", "S01-2024"]}, "2023-12-25", 52),
    ({"week": [52.2023, 1.2024]}, "2023-12-25", 52),
    ({"Jahr": [2023, 2024], "KW": [52, 1]}, "2023-12-25", 52),
    ({"año": [2023, 2024], "mes": [12, 1]}, "2023-12", 12),
    ({"GJAHR": [2023, 2024], "POPER": [12, 1]}, "FY2023 P12", 12),
    ({"period": ["2023/012", "2024/001"]}, "FY2023 P12", 12),
    ({"quarter": ["2023-4", "2024-1"]}, "2023Q4", 4),
    ({"quarter": [20234, 20241]}, "2023Q4", 4),
    ({"date": ["1968:04", "1969:01", "1969:02", "1969:03", "1969:04"]}, "1968Q4", 4),
    ({"time": ["H2 2023", "H1 2024", "H2 2024"]}, "2023-07-01", 2),
    ({"year": [2023, 2024, 2024], "half": [2, 1, 2]}, "2023-07-01", 2),
]


@pytest.mark.parametrize("name", ["kW", "half"])
def test_fractions_are_no_part_of_a_year(name):
    assert list(loaded({"year": [2024] * 3, "month": [1, 2, 3], name: [9.5, 21.5, 30.5]}).models) == [name, "m"]


def test_weeks_that_start_again_where_another_column_turns_the_year_are_asked_about():
    weeks = {"season": [2023, 2023, 2024, 2024], "week": [51, 52, 1, 2]}
    with pytest.raises(tse.InputError, match="may together be the time"):
        loaded(weeks)
    assert set(np.diff(loaded(weeks, columns={"time": "season,week"}).time)) == {1}


@pytest.mark.parametrize(("columns", "first", "season"), CONSECUTIVE)
def test_labels_that_follow_each_other_are_one_step_apart(columns, first, season):
    table = loaded(columns)
    assert set(np.diff(table.time)) == {1}
    assert (table.calendar.label(table.time[0]), table.calendar.season, list(table.models)) == (first, season, ["m"])
    again = tse.load(table.to_polars())
    assert again.calendar.labels(again.time) == table.calendar.labels(table.time)


def test_periods_that_count_on_through_the_years_stay_whole_numbers():
    assert loaded({"year": [2023, 2024, 2024], "period": [12, 13, 14]}).calendar.unit == "integer"


def test_fiscal_labels_never_meet_dates():
    fiscal = {"period": ["FY24 P01", "FY24 P02", "FY24 P03"]}
    history = pl.DataFrame({"time": ["2024-01-01", "2024-02-01"], "actual": [10, 20]})
    for work in (
        lambda: loaded(fiscal, history=history),
        lambda: loaded({"fiscal_year": [2024] * 2, "quarter": [1, 2]}, history=history),
        lambda: loaded(fiscal | {"issued": ["2023-12-20"] * 3}),
        lambda: tse.compare(loaded(fiscal), since="2024-02-01"),
    ):
        with pytest.raises(tse.InputError, match="when the fiscal year starts"):
            work()


def test_calendar_months_do_not_number_a_fiscal_year():
    with pytest.raises(tse.InputError, match="calendar months"):
        loaded({"fiscal_year": [2024] * 3, "month": [11, 12, 1]})


def test_fiscal_labels_choose_rows():
    table = loaded({"fiscal_year": [2023] * 13 + [2024] * 13, "period": [*range(1, 14)] * 2})
    assert tse.compare(table, since="FY24 P03", until="FY24").record.rows.used == 11


@pytest.mark.parametrize("weekday", range(7))
def test_a_weeks_label_meets_any_date_inside_it(weekday):
    dates = [dt.date.fromisocalendar(2024, week, weekday + 1) for week in range(1, 9)]
    history = pl.DataFrame({"time": dates, "actual": range(1, 9)})
    table = tse.load(pl.DataFrame({"time": ["2024-W06", "2024-W07"], "m": 0}), history=history)
    assert list(table.actual) == [6, 7]


def test_one_tables_week_53_settles_the_weeks_of_another():
    history = pl.DataFrame({"year": [2025, 2025, 2026, 2026], "week": [52, 53, 1, 2], "actual": [52, 53, 1, 2]})
    assert list(tse.load(history[2:].drop("actual").with_columns(m=0), history=history).actual) == [1, 2]


def test_every_run_of_a_day_is_scored_against_the_one_history():
    days = pd.date_range("2024-01-01", periods=12)
    history = pd.DataFrame({"time": days, "actual": np.arange(12.0)})
    runs = [
        pd.DataFrame({"origin": days[:-1] + pd.Timedelta(hours=hour), "time": days[1:], "m": np.arange(1, 12) + error})
        for hour, error in ((6, 3), (18, 1))
    ]
    runs = [run.assign(origin=run.origin - pd.Timedelta(days=1)) for run in runs]
    table = tse.load(pd.concat(runs, ignore_index=True), history=history)
    by_run = tse.score(table, "mae", by="run of the day", models=["m"])
    assert dict(zip(by_run["run of the day"], by_run["mae"], strict=True)) == {"06:00": 3, "18:00": 1}
    assert (table.calendar.name, set(table.horizon)) == ("day", {2})
    with pytest.raises(tse.InputError, match="fall in one day"):
        tse.load(pd.concat([runs[0], runs[1][:1]], ignore_index=True), history=history)
