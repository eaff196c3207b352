"""Absent actuals, on simulated sales whose full table is the oracle."""

import datetime as dt
from contextlib import suppress

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tsevaluate as tse
from tests.histories import load_history

SOLD = pl.col("actual") > 0
ASKS = r"absent.actuals.*zero.*absent.actuals.*unknown"


def history_of(values):
    series, day = np.indices(values.shape).reshape(2, -1)
    time = np.datetime64("2024-01-01") + day.astype("m8[D]")
    return pl.DataFrame({"series": [f"s{i:02}" for i in series], "time": time, "actual": values.ravel() * 1.0})


def sales(series=12, rate=0.4, seed=0):
    return history_of(4 * np.random.default_rng(seed).poisson(rate, (series, 84)))


def forecasts_of(history, v1=1.2, v2=4.0):
    days = (pl.col("time") - dt.date(2024, 1, 1)).dt.total_days()
    return history.filter(days >= 14).with_columns(origin=pl.col("time") - pl.duration(days=days % 7 + 1), v1=v1, v2=v2)


def shapes(history, table):
    """The same sales with no zeros, as users have them."""
    sold, made = history.filter(SOLD), table.drop("actual")
    sheet = sold.sort("time").pivot("time", index="series", values="actual")
    blank = table.with_columns(pl.col("actual").replace(0, None))
    return {
        "beside": (made, sold),
        "sheet": (made, sheet),
        "left join": (blank, None),
        "left join beside": (blank, sold),
        "blank history": (made, history.with_columns(pl.col("actual").replace(0, None))),
    }


@pytest.mark.parametrize("shape", ["beside", "sheet", "left join", "left join beside", "blank history"])
def test_sales_with_no_zeros_are_asked_about_and_zero_restores_them(shape):
    table = forecasts_of(sales())
    given = shapes(sales(), table)[shape]
    with pytest.raises(tse.InputError, match=ASKS):
        tse.load(*given)
    assert tse.load(*given, absent_actuals="zero").to_polars()["actual"].equals(table["actual"])
    assert np.isnan(tse.load(*given, absent_actuals="unknown").actual).sum() == (table["actual"] == 0).sum()


def test_forecasts_past_the_last_sale_of_all_have_no_actual_yet_and_unsold_series_are_zero():
    history = sales().filter(pl.col("time") <= dt.date(2024, 3, 10), pl.col("series") != "s03", SOLD)
    found = tse.load(forecasts_of(sales()).drop("actual"), history, absent_actuals="zero").to_polars()
    assert found["actual"].is_null().equals(found["time"] > dt.date(2024, 3, 10))
    assert found.filter(series="s03")["actual"].drop_nulls().unique().to_list() == [0]


def test_a_series_runs_from_its_first_sale_to_the_end_unless_it_was_discontinued():
    values = np.zeros((3, 60))
    values[0, [10, 14, 25, 31, 50]], values[1, :30], values[2, [0, 59]] = 2, 3, 1
    history = history_of(values).with_columns(shop=pl.lit("north"), deal=pl.int_range(180) % 2).filter(SOLD)
    table = load_history(history, absent_actuals="zero")
    assert np.bincount(table.series).tolist() == [50, 30, 60]
    assert table.actual.sum() == values.sum()
    assert not table.extras["shop"].has_nulls()
    assert table.extras["deal"].null_count() == (table.actual == 0).sum()


def test_a_backtest_asks_and_its_file_does_not_ask_again(tmp_path):
    from tsevaluate.backtesting.saved import save

    def run(**options):
        return tse.backtest(sales().filter(SOLD), ["naive", "mean"], tse.RollingOrigin(h=7, n_origins=3), **options)

    with pytest.raises(tse.InputError, match=ASKS):
        run()
    assert len(run(absent_actuals="zero")) == 12 * 21
    save(unknown := run(absent_actuals="unknown"), path := str(tmp_path / "run.parquet"))
    assert len(tse.load(path)) == len(unknown)


@pytest.mark.parametrize("series", [1, 12])
@pytest.mark.parametrize("answer", [None, "zero"])
@pytest.mark.parametrize("beside", [None, "history"])
def test_zero_cannot_bring_back_rows_that_were_dropped_with_their_forecasts(series, answer, beside):
    table = forecasts_of(sales(series)).filter(SOLD)
    with pytest.raises(tse.InputError, match="their forecasts went too"):
        tse.load(table, sales(series) if beside else None, absent_actuals=answer)


@pytest.mark.parametrize("kind", ["zeros", "negatives", "large", "few", "spaced windows"])
def test_values_that_fit_one_reading_need_no_answer(kind):
    rng = np.random.default_rng(1)
    values = {"zeros": rng.poisson(1, (12, 84)), "negatives": rng.normal(0, 1, (12, 84))}
    values |= {"large": rng.normal(100, 20, (12, 84))}
    history = history_of(values.get(kind, 1 + rng.geometric(0.2, (12, 84))))
    table = forecasts_of(history)
    if kind == "spaced windows":
        tse.load(table.filter(pl.col("origin").rank("dense") % 3 == 0))
        return
    kept = rng.random(len(history)) > {"few": 0.005, "large": 0.03}.get(kind, 0.1)
    assert np.isnan(tse.load(table.drop("actual"), history.filter(kept)).actual).any()
    tse.load(forecasts_of(history.filter(kept)))


def test_large_steady_values_that_are_often_absent_may_be_orders_in_lumps():
    rng = np.random.default_rng(0)
    table = forecasts_of(history_of(rng.normal(100, 10, (12, 84)) * (rng.random((12, 84)) > 0.15)), 85.0, 100.0)
    with pytest.raises(tse.InputError, match=r"absent.actuals"):
        tse.load(table.filter(SOLD))


def test_a_few_absent_rows_are_asked_about_where_the_models_differ_most_on_them():
    values = np.random.default_rng(0).geometric(0.2, (12, 84))
    values[3, [30, 50, 70]] = 0
    table = forecasts_of(history_of(values), v2=pl.when(SOLD).then(5.0).otherwise(900.0))
    with pytest.raises(tse.InputError, match=ASKS):
        tse.load(table.drop("actual"), history_of(values).filter(SOLD))


def test_zero_does_not_hide_dates_that_never_match():
    weekly = pl.DataFrame({"time": range(0, 70, 7), "actual": 3})
    with pytest.raises(tse.InputError, match="rows matched"):
        tse.load(pl.DataFrame({"time": range(1, 70, 7), "v1": 2}), weekly, absent_actuals="zero")


def test_a_total_that_the_sales_lack_is_not_scored_against_zero():
    made = forecasts_of(sales()).drop("actual")
    total = made.group_by("origin", "time").agg(pl.col("v1", "v2").sum(), series=pl.lit("chain"))
    with pytest.raises(tse.InputError, match='no row for "chain"'):
        tse.load(pl.concat([made, total], how="diagonal"), sales().filter(SOLD), absent_actuals="zero")


def test_a_lone_series_weekdays_with_no_sale_do_not_pass_for_holidays():
    days = np.busday_offset("2024-01-01", np.arange(200))
    sold = pl.DataFrame({"time": days, "actual": (np.arange(200) + 1) % 13}).filter(SOLD)
    with pytest.raises(tse.InputError, match=ASKS):
        load_history(sold)
    assert len(load_history(sold, absent_actuals="zero")) == 200


def test_the_answer_is_recorded(tmp_path):
    forecasts_of(sales()).drop("actual").write_csv(made := tmp_path / "made.csv")
    sales().filter(SOLD).write_csv(sold := tmp_path / "sold.csv")
    decision = tse.compare(made, "v1", history=sold, absent_actuals="zero")
    assert "--absent-actuals zero" in decision.record.provenance.command
    assert tse.verify(decision, made) == []


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.sampled_from([1, 5, 20]), st.floats(0.2, 5), st.floats(0.3, 2), st.floats(0.3, 2))
def test_dropping_zero_rows_never_reverses_a_verdict_or_makes_an_accept(seed, series, rate, first, second):
    history = sales(series, rate, seed)
    table = forecasts_of(history, 4 * rate * first, 4 * rate * second)
    full = tse.compare(table, "v1", history=history).verdict
    allowed = {full, "inconclusive"} | ({"reject"} if full == "inconclusive" else set())
    for source, past in [*shapes(history, table).values(), (table.filter(SOLD), history.filter(SOLD))]:
        with suppress(tse.InputError):
            assert tse.compare(source, "v1", ["v2"], history=past).verdict in allowed


@pytest.mark.parametrize("price", [1, 2.49])
@pytest.mark.parametrize(("returns", "zeros_kept"), [(0.08, 0), (0.25, 0), (0, 0.04), (0.1, 0.15)])
def test_an_export_with_returns_or_some_zeros_is_asked_about(price, returns, zeros_kept):
    sign, sold, kept = np.random.default_rng(0).random((3, 12, 84))
    units = (np.random.default_rng(1).poisson(5, (12, 84)) + 1) * (sold < 0.3) * np.where(sign < returns, -1, 1)
    history = history_of(price * units)
    export = history.filter(((units != 0) | (kept < zeros_kept)).ravel())
    with pytest.raises(tse.InputError, match=ASKS):
        tse.load(forecasts_of(history).drop("actual"), export)


@pytest.mark.parametrize("share", [0.09, 0.2, 0.3])
@pytest.mark.parametrize("kind", ["amounts", "large counts", "skewed", "temperatures"])
def test_rows_lost_at_random_need_no_answer_where_a_zero_is_not_plausible(kind, share):
    rng = np.random.default_rng(2)
    values = {"amounts": rng.normal(100, 20, (12, 84)), "large counts": rng.poisson(100, (12, 84))}
    values |= {"skewed": rng.gamma(9, 3, (12, 84)), "temperatures": rng.normal(6, 6, (12, 84))}
    history = history_of(values[kind]).filter(rng.random(12 * 84) > share)
    assert len(load_history(history)) == len(history)
    table = forecasts_of(history, pl.col("actual") + 3, pl.col("actual") - 0.5)
    assert len(tse.load(table)) == len(table)


@pytest.mark.parametrize("kept", ["a quarter", "half", "some series", "early"])
def test_an_export_that_keeps_many_of_its_zeros_is_asked_about(kept):
    history = sales()
    chance = np.random.default_rng(0).random(len(history))
    keeps = {"a quarter": pl.lit(chance < 0.25), "half": pl.lit(chance < 0.5), "some series": pl.col("series") < "s06"}
    export = history.filter(SOLD | keeps.get(kept, pl.col("time") < dt.date(2024, 2, 10)))
    with pytest.raises(tse.InputError, match=ASKS):
        load_history(export)
    with pytest.raises(tse.InputError, match="their forecasts went too"):
        tse.load(forecasts_of(export))


@pytest.mark.parametrize("forecasts_kept", [True, False])
def test_a_few_absent_zeros_are_asked_about_only_where_the_models_would_change_places(forecasts_kept):
    history = history_of(np.random.default_rng(0).poisson(0.8, (40, 84)))
    export = history.filter(SOLD | (np.random.default_rng(1).random(len(history)) < 0.75))

    def load(v1, v2):
        if forecasts_kept:
            return tse.load(forecasts_of(history, v1, v2).drop("actual"), export)
        return tse.load(forecasts_of(export, v1, v2))

    assert len(load(0.8, 2.0))
    with pytest.raises(tse.InputError, match=r"absent.actuals"):
        load(0.7, 1.0)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.floats(0.2, 2), st.floats(0.3, 2), st.floats(0.3, 2), st.floats(0.2, 0.95))
def test_dropping_some_zero_rows_never_reverses_a_verdict(seed, rate, first, second, kept):
    history = sales(20, rate, seed)
    table = forecasts_of(history, 4 * rate * first, 4 * rate * second)
    export = history.filter(SOLD | (np.random.default_rng(seed).random(len(history)) < kept))
    full = tse.compare(table, "v1", history=history).verdict
    with suppress(tse.InputError):
        assert {full, tse.compare(table.drop("actual"), "v1", history=export).verdict} != {"accept", "reject"}
