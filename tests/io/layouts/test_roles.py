import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tsevaluate as tse
from tsevaluate.api.loading import as_forecasts
from tsevaluate.io.layouts.columns.quantiles import find_quantiles
from tsevaluate.io.sources import ReadOptions, read_history, read_table


def frame(**columns):
    return pl.DataFrame({"time": range(1, 11), "actual": np.arange(50.0, 60), "v1": np.arange(51.0, 61)} | columns)


@pytest.mark.parametrize(
    "name", ["price", "Unit Cost", "Unnamed: 0", "fold", "v1_error", "h", "horizon", "y", "weight"]
)
def test_a_numeric_column_that_is_no_forecast_is_no_candidate(name):
    assert list(tse.load(frame(**{name: [1] * 10})).models) == ["v1"]


def test_a_switch_is_no_candidate_and_the_user_is_told():
    table = tse.load(frame(xmas=[0, 1] * 5))
    assert list(table.models) == ["v1"]
    assert 'Not taken as forecasts: "xmas"' in table.notes[0]


def test_a_column_that_is_far_from_the_actuals_is_left_out_aloud():
    table = tse.load(frame(footfall=[9000.0] * 10))
    assert list(table.models) == ["v1"]
    assert '"footfall"' in table.notes[0]


def test_the_user_has_the_last_word_on_what_is_a_model():
    wide = frame(price=[50] * 10, v2=[52] * 10)
    assert list(as_forecasts(wide, {}, known_models=["price"]).models) == ["v1", "price", "v2"]
    assert list(as_forecasts(wide, {}, not_models=["v2"]).models) == ["v1"]
    assert list(tse.load(wide, columns={"models": "price, v2"}).models) == ["price", "v2"]
    assert list(tse.load(wide, columns={"ignore": ["v1"]}).models) == ["v2"]


def test_extra_roles_land_under_their_own_names():
    table = tse.load(
        frame(w=[2] * 10, out=[True] * 10, fam=["a"] * 10), columns={"weight": "w", "censored": "out", "group": "fam"}
    )
    assert {name: column[0] for name, column in table.extras.items()} == {"weight": 2, "censored": 1, "group": "a"}


def test_the_key_is_the_fewest_text_columns_that_make_rows_unique():
    rows = [(v, v.upper(), m, t, 1.0, 2.0) for v in "ab" for m in ("level", "growth") for t in (1, 2)]
    table = tse.load(pl.DataFrame(rows, ["variable", "long name", "metric", "t", "y", "v1"], orient="row"))
    assert (table.keys.columns, list(table.extras)) == (["variable", "metric"], ["long name"])
    assert tse.load(table.to_frame()).to_polars().equals(table.to_polars())


@pytest.mark.parametrize("column", ["id", "comment"])
def test_row_ids_and_remarks_do_not_hide_duplicates(column):
    with pytest.raises(tse.InputError, match="two forecasts"):
        tse.load(pl.DataFrame({column: ["a", "b", "c"], "time": [1, 2, 2], "actual": 1, "v1": 2}))


def test_ids_that_look_like_months_or_remarks_are_ids(write):
    assert tse.load(write("sku,t,y,v1\nMAR-01,1,1,2\nMAR-02,1,1,2\n")).n_series == 2
    assert tse.load(write("sku,t,y,v1\n# 1,1,1,\n# 2,1,1,2\n")).n_series == 2


def test_ids_that_differ_only_in_case_are_pointed_out(write):
    notes = " ".join(tse.load(write("series,t,y,v1\nNorth,1,1,2\nnorth,2,1,2\nTotal,1,1,2\n")).notes)
    assert '"North" and "north"' in notes


def test_a_model_column_full_of_words_does_not_become_a_segment(write):
    with pytest.raises(tse.InputError, match='row 2: column "v2" holds "late"'):
        tse.load(write("t,y,v1,v2\n1,1,2,late\n2,1,2,late\n3,1,2,3.5\n"))


def test_a_text_column_that_tells_nothing_apart_is_a_segment():
    table = tse.load(frame(regime=["calm"] * 5 + ["storm"] * 5))
    assert (table.n_series, list(table.extras)) == (1, ["regime"])


def test_a_file_of_one_series_uses_the_key_that_the_actuals_need(write):
    actuals = write("town,t,y\nx,1,5\nz,1,50\n", "actuals.csv")
    assert list(tse.load([write("town,t,v1\nz,1,6\n"), actuals]).actual) == [50]


def test_one_series_may_be_named_in_the_forecasts_alone():
    forecasts = pl.DataFrame({"unique_id": "a", "ds": [2], "v1": [4]})
    assert list(tse.load(forecasts, pl.DataFrame({"ds": [1, 2], "y": [1, 3]})).actual) == [3]


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("year,month,y,v1\n2023,12,1,2\n2024,1,1,2\n", "2024-01"),
        ("Year,Month,y,v1\n2023,Dec,1,2\n2024,Jan,1,2\n", "2024-01"),
        ("year,quarter,y,v1\n2023,Q4,1,2\n2024,Q1,1,2\n", "2024Q1"),
        ("year,week,y,v1\n2023,52,1,2\n2024,1,1,2\n", "2024-01-01"),
        ("year,month,day,y,v1\n2023,12,31,1,2\n2024,1,1,1,2\n", "2024-01-01"),
        ("date,hour,y,v1\n2024-01-01,23,1,2\n2024-01-01,24,1,2\n", "2024-01-02 00:00"),
        ("Date,Time,y,v1\n13/01/2024,09:00,1,2\n13/01/2024,09:30,1,2\n", "2024-01-13 09:30"),
        ("origin,h,y,v1\n2023Q3,1,1,2\n2023Q3,2,1,2\n", "2024Q1"),
        ("forecast_date,y,v1\n2024-01-01,1,2\n2024-01-02,1,2\n", "2024-01-02"),
        ("when,y,v1\n2024-01-01,1,2\n2024-01-02,1,2\n", "2024-01-02"),
    ],
)
def test_the_time_may_be_spread_over_columns_or_go_by_any_name(write, text, last):
    table = tse.load(write(text))
    assert (table.calendar.label(table.time.max()), np.ptp(table.time), list(table.models)) == (last, 1, ["v1"])


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("one,other,y,v1\n2024-01-01,2024-01-02,1,2\n", "columns=..time.: .NAME"),
        ("date,Real price,v1\n2024-01-01,1,2\n", "columns=..actual.: .NAME"),
        ("date,model,y,a,b\n2024-01-01,m,1,2,3\n", None),
    ],
)
def test_an_unclear_role_gets_the_flag_to_add(write, text, remedy):
    with pytest.raises(tse.InputError, match=remedy or "columns=..forecast.: .NAME"):
        tse.load(write(text), columns=None if remedy else {"model": "model"})


def test_a_misspelled_column_or_role_gets_the_nearest_name():
    with pytest.raises(tse.InputError, match='Did you mean "actual"'):
        tse.load(frame(), columns={"actual": "actaul"})
    with pytest.raises(tse.InputError, match='Did you mean "origin"'):
        tse.load(frame(), columns={"orign": "time"})


def test_dates_that_might_be_origins_are_asked_about():
    with pytest.raises(tse.InputError, match='"made" may say when'):
        tse.load(pl.DataFrame({"time": [dt.date(2024, 1, 9)], "made": [dt.date(2024, 1, 1)], "y": 1, "v1": 2}))


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (["a", "a-q0.025", "a-q1e-05"], {"a": [1e-5, 0.025]}),
        (["a", "A Lo 95", "A Hi 95"], {"a": [0.025, 0.975]}),
        (["p10", "p50", "p90"], {"": [0.1, 0.5, 0.9]}),
        (["a", "a_p90"], {"a": [0.9]}),
        (["a_q025", "a_q975"], {"a": [0.025, 0.975]}),
        (["10%", "90%"], {"": [0.1, 0.9]}),
        (["ses_0.3", "ses_0.7", "ar_p1", "ar_p2", "p50", "high", "q4"], {}),
    ],
)
def test_quantile_columns_are_known_by_their_names(columns, expected):
    assert {owner: sorted(levels) for owner, levels in find_quantiles(columns, None)[0].items()} == expected


def test_an_interval_with_no_level_is_left_out_aloud():
    table = tse.load(frame(v1_lower=[40] * 10, v1_upper=[70] * 10))
    assert (list(table.models), table.quantiles) == (["v1"], {})
    assert "v1_lower" in table.notes[0]


def test_the_long_form_may_have_a_column_for_each_quantile(write):
    table = tse.load(write("t,y,model,forecast,0.1,0.9\n1,5,a,4,1,7\n1,5,b,6,2,8\n"))
    assert {m: {q: v[0] for q, v in levels.items()} for m, levels in table.quantiles.items()} == {
        "a": {0.1: 1, 0.9: 7},
        "b": {0.1: 2, 0.9: 8},
    }


def test_a_forecast_with_no_model_is_refused(write):
    with pytest.raises(tse.InputError, match=r'row 3: column "model" holds nothing'):
        tse.load(write("t,y,model,forecast\n1,5,a,4\n2,5,,6\n"))


def test_a_history_passes_over_mapped_names_that_it_lacks_and_keeps_covariates():
    history = pl.DataFrame({"part": ["1", "1"], "month": ["2024-01", "2024-02"], "y": [1, 2], "price": [3, 4]})
    (sheet,) = read_history(history, ReadOptions(columns={"origin": "made on"}))
    assert (list(sheet.keys), sheet.period, list(sheet.extras), sheet.is_history) == (
        ["part"],
        "month",
        ["price"],
        True,
    )


def test_a_table_of_prices_comes_back_typed(write):
    table = read_table(write(";A;B\n20240102;1,5;NA\n20240103;2,5;7\n"))
    assert table.rows() == [(dt.date(2024, 1, 2), 1.5, None), (dt.date(2024, 1, 3), 2.5, 7)]


def test_a_pandas_time_index_is_the_time_and_row_numbers_are_not():
    values = {"actual": [1.0, 2], "v1": [2.0, 3]}
    assert tse.load(pd.DataFrame(values, pd.date_range("2024-01-31", periods=2, freq="ME"))).calendar.name == "month"
    with pytest.raises(tse.InputError, match=r"columns=..time"):
        tse.load(pd.DataFrame({"actual": [1.5, 2], "v1": [2.0, 3]}, [7, 3]))


@pytest.fixture
def history():
    days = pd.date_range("2024-01-01", periods=60)
    return pd.DataFrame({"store": "a", "day": days, "passengers": np.random.default_rng(0).normal(100, 10, 60)})


@pytest.mark.parametrize("also_actual", [False, True])
def test_the_column_that_the_history_measures_is_no_candidate(history, also_actual):
    folds = history[20:].assign(cutoff=history.day[19:-1].to_numpy(), LR=100.0)
    table = tse.load(folds.assign(actual=folds.passengers) if also_actual else folds, history)
    assert (list(table.models), list(table.actual)) == (["LR"], list(folds.passengers))


@pytest.mark.parametrize("name", ["sales", "Units", "shipped"])
def test_a_second_column_of_outcomes_is_a_candidate_only_when_named(name):
    wide = frame(**{name: np.arange(50.0, 60) + 0.01})
    table = tse.load(wide)
    assert list(table.models) == ["v1"]
    assert f'"{name}"' in table.notes[0]
    assert list(as_forecasts(wide, {}, known_models=[name]).models) == ["v1", name]


def test_a_copy_of_the_actuals_is_pointed_out_and_does_not_join_the_candidates():
    wide = frame(v2=[55.0] * 10, riders=np.arange(50.0, 60))
    assert '"riders" equals the actuals' in tse.load(wide).notes[0]
    assert list(as_forecasts(wide, {}, known_models=["v1"]).models) == ["v1", "v2"]


def test_a_switch_is_no_model_beside_decimal_commas(write):
    rows = "".join(f"{t};{t + 50},5 €;{t + 49},5;{t % 2}\n" for t in range(10))
    assert list(tse.load(write("t;y;v1;aktion\n" + rows)).models) == ["v1"]


def test_trading_volume_is_not_the_actual_of_prices(write):
    with pytest.raises(tse.InputError, match=r"columns=..actual.: .NAME"):
        tse.load(write("Date,Open,Close,Volume\n2024-01-02,1,2,900\n"))


def test_dated_origins_give_the_times_only_where_the_actuals_confirm_the_step():
    def folds(days):
        rows = [(dt.date(2024, 1, 1) + dt.timedelta(7 * w), h, 7 * w + days * h, 1) for w in range(5) for h in (1, 2)]
        return pl.DataFrame(rows, ["origin", "h", "actual", "v1"], orient="row")

    table = tse.load(folds(days=7))
    assert (table.calendar.name, table.calendar.label(table.time[1])) == ("week", "2024-01-15")
    with pytest.raises(tse.InputError, match="not how long a step is"):
        tse.load(folds(days=1))


def test_durations_are_refused_as_times_by_their_type():
    with pytest.raises(tse.InputError, match='"time" holds Duration'):
        tse.load(pd.DataFrame({"time": pd.to_timedelta([1, 2], "D"), "y": 1, "v1": 2}))


def test_quarter_subtotals_among_months_are_left_out(write):
    table = tse.load(write("sku,version,Feb-24,Mar-24,Q1-24,Apr-24\na,Actual,1,2,3,4\na,Plan,2,3,5,5\n"))
    assert list(table.actual) == [1, 2, 4]
