import datetime as dt

import numpy as np
import polars as pl
import pytest

import tsevaluate as tse
from tests.histories import load_history


def table(**columns):
    return pl.DataFrame(columns, strict=False)


def test_a_repeated_row_is_refused_with_its_key_and_count(write):
    path = write("series,origin,time,actual,v1\na,0,1,1,2\na,0,2,1,2\na,0,3,1,8\na,0,3,1,8\n")
    with pytest.raises(
        tse.InputError, match=r'row 5: series "a" has two forecasts for 3 from origin 0 .*row 4; 1 dupl'
    ):
        tse.load(path)


def test_actuals_are_joined_by_key():
    loaded = tse.load(table(series=["b", "a"], time=1, v1=[98, 11]), table(series=["a", "b"], time=1, actual=[10, 100]))
    assert np.abs(loaded.models["v1"] - loaded.actual).mean() == 1.5


def test_ids_stay_text(write):
    assert tse.load(write("series,time,actual,v1\n01,1,1,2\n1,1,1,2\n")).n_series == 2
    with pytest.raises(tse.InputError, match=r'"01" and .* "1"'):
        tse.load(write("series,time,v1\n01,1,2\n"), write("series,time,actual\n1,1,2\n", "b.csv"))


def test_series_that_the_actuals_lack_are_reported():
    loaded = tse.load(table(series=["a", "b"], time=1, v1=1), table(series=["a"], time=1, actual=2))
    assert 'lacks 1 of the series that were forecast, such as "b"' in loaded.notes[0]


def test_month_ends_are_not_snapped_to_month_starts():
    with pytest.raises(
        tse.InputError, match=r"0 of 2 rows matched.*month start \(2024-03-01\).*month end \(2024-02-29\)"
    ):
        tse.load(table(time=["2024-02-29", "2024-03-31"], v1=1), table(time=["2024-03-01", "2024-04-01"], actual=1))


def test_a_gap_in_the_history_shifts_nothing():
    history = tse.load(
        table(time=[7], actual=1, v1=1), table(time=[1, 2, 3, 5, 6], actual=[10, 12, 14, 30, 32])
    ).history
    np.testing.assert_equal(history.at(np.zeros(3, int), np.array([2, 3, 4])), [14, np.nan, 30])


def test_large_values_keep_their_last_digit(write):
    loaded = tse.load(write("time,actual,v1\n1,20000001.0,20000000.0\n2,20000003.0,20000004.0\n"))
    assert list(loaded.models["v1"] - loaded.actual) == [-1, 1]


def test_crossed_quantiles_are_sorted_only_on_request():
    crossed = table(time=1, actual=10, model="m", level=[0.1, 0.5, 0.9], forecast=[12, 10, 9])
    with pytest.raises(tse.InputError, match=r'"m" cross.*level 0.1 is 12'):
        tse.load(crossed)
    assert [v[0] for v in tse.load(crossed, sort_quantiles=True).quantiles["m"].values()] == [9, 10, 12]


def test_levels_lose_their_rounding_noise():
    noisy = table(time=1, actual=5, model="m", level=[0.1 + 0.2, 0.7000000000000001], forecast=[4, 8])
    assert list(tse.load(noisy).quantiles["m"]) == [0.3, 0.7]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"time": [1, 2], "v1": [1, float("inf")]}, 'row 2: column "v1" holds an infinite value'),
        ({"time": [1, 2], "origin": [0, 2], "v1": 1}, "row 2.*at or before its origin.*issued.: .origin"),
        ({"time": [1, None, 3], "v1": 1}, "row 2: the time"),
        ({"time": [1, 2], "series": ["a", None], "v1": 1}, "row 2: the series"),
        ({"time": [dt.date(2024, 1, 2)], "origin": [1], "v1": 1}, "Write all times in one way"),
        ({"time": [dt.date(2024, 1, 2), dt.date(24, 1, 3)], "v1": 1}, "row 2.*mistyped"),
        ({"time": [1, 2], "h": [1, 1.5], "v1": 1}, "row 2.*whole number"),
        ({"time": 1, "model": "m", "quantile": [0.5, 1.5], "forecast": 1}, "row 2.*not a quantile level"),
        ({"time": [1, 2]}, "holds no forecasts"),
    ],
)
def test_a_fault_is_refused_with_its_row(columns, message):
    with pytest.raises(tse.InputError, match=message):
        tse.load(table(actual=1.0, **columns))


def test_files_must_agree_on_the_actuals():
    with pytest.raises(tse.InputError, match="two actuals"):
        tse.load([table(time=[1], actual=5, v1=1), table(time=[1], actual=6, v2=1)])
    with pytest.raises(tse.InputError, match="has the actual 6 for 1, and table 1 has 5"):
        tse.load(table(time=[1], v1=1), [table(time=[1], actual=5), table(time=[1], actual=6)])


def test_a_history_in_overlapping_files_has_each_time_once():
    assert list(load_history([table(time=[1, 2], y=[1, 2]), table(time=[1, 2, 3], y=[None, 2, 3])]).actual) == [1, 2, 3]


def test_files_may_each_have_their_own_categories():
    first, second = (
        table(time=[t], y=1, v1=1, kind=pl.Series([k], dtype=pl.Enum([k]))) for t, k in ((1, "a"), (2, "b"))
    )
    assert tse.load([first, second]).extras["kind"].to_list() == ["a", "b"]
    assert load_history([first, second]).extras["kind"].to_list() == ["a", "b"]


def test_a_file_with_no_actuals_gets_them_from_the_history_beside_one_that_has_its_own():
    loaded = tse.load([table(time=[1], actual=5, v1=1), table(time=[1, 2], v2=1)], table(time=[1, 2], actual=[5, 6]))
    assert list(loaded.actual) == [5, 6]


def test_a_stray_date_is_refused_unless_the_gap_is_meant():
    days = table(time=[*(dt.date(2024, 1, day) for day in range(1, 9)), dt.date(2204, 1, 9)], actual=1, v1=1)
    with pytest.raises(tse.InputError, match="between 2024-01-08 and 2204-01-09"):
        tse.load(days)
    assert len(tse.load(days, absent_actuals="unknown")) == 9


def test_a_horizon_must_agree_with_stated_origins():
    stated = table(origin=0, time=[1, 2], actual=1, v1=1)
    assert list(tse.load(stated, h=2).horizon) == [1, 2]
    with pytest.raises(tse.InputError, match="up to 2 steps ahead"):
        tse.load(stated, h=4)


def test_a_vintage_needs_revised_actuals_to_choose_among():
    made = table(origin=[1], time=2, v1=1)
    with pytest.raises(tse.InputError, match="no dates of release"):
        tse.load(made, table(time=[2], actual=5), vintage="first")
    with pytest.raises(tse.InputError, match="actuals of its own"):
        tse.load(made.with_columns(actual=6), table(time=2, vintage=[3, 4], actual=[5, 6]), vintage="first")


@pytest.mark.parametrize("form", ["wide", "long", "two files"])
def test_one_time_has_one_actual_whatever_the_origin(form):
    rows = table(series="a", origin=[1, 2], time=3, actual=[10, 14], v1=11)
    long = rows.rename({"v1": "forecast"}).with_columns(model=pl.Series(["m", "n"]))
    with pytest.raises(tse.InputError, match=r'two actuals for series "a", 3 from origin 2: 14, and 10'):
        tse.load({"wide": rows, "long": long, "two files": [rows[:1], rows[1:]]}[form])


def test_the_history_fills_a_tables_blank_actuals():
    loaded = tse.load(table(time=[1, 2, 3], actual=[5, None, None], v1=1), table(time=[1, 2], actual=[5, 6]))
    np.testing.assert_equal(loaded.actual, [5, 6, np.nan])


def test_the_table_reads_back_from_its_own_frame():
    columns = {"shop": ["a", "a", "b"], "sku": ["1", "2", "1"], "origin": "2024Q1", "time": "2024Q3", "y": [1, None, 3]}
    first = tse.load(table(**columns, m=2.0, **{"m-lo-80": 1.0, "m-hi-80": 3.0}, region="x", price=2.5))
    assert tse.load(first.to_frame()).to_frame().equals(first.to_frame())


def test_a_history_in_other_units_is_refused_and_a_slightly_revised_one_is_not():
    table = pl.DataFrame({"time": [1, 2, 3, 4], "actual": [10.0, 12, 11, 13], "v1": [9.0, 12, 12, 14]})
    history = table.select("time", "actual")
    assert list(tse.load(table, history.with_columns(pl.col("actual") * 1.05)).history.value) == [10, 12, 11, 13]
    with pytest.raises(tse.InputError, match="12 against 17 at 2"):
        tse.load(table, history.with_columns(pl.col("actual").replace(12, 17)))
    with pytest.raises(tse.InputError, match="13 against 156 at 4"):
        tse.load(table, history.with_columns(pl.col("actual") * 12))
