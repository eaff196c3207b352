import polars as pl
import pytest

import tsevaluate as tse


def test_the_neural_ensemble_replaces_lear_on_nord_pool_prices(data):
    table = tse.load(data / "epf_NP_2020_version.parquet", columns={"actual": "Real price"}, h=24)
    decision = tse.compare(table, "LEAR 56", ["DNN Ensemble"])
    assert decision.verdict == "accept"
    assert decision.record.scores["DNN Ensemble"]["mae"] == pytest.approx(1.6670355192007669, rel=1e-12)
    assert tse.compare(table, "DNN Ensemble", ["LEAR 56"]).verdict == "reject"


def test_the_two_inflation_surveys_cannot_be_told_apart(data):
    """R's dm.test gives p = 0.72 at h = 4."""
    assert tse.compare(data / "spf_inflation.csv", "michigan", h=4).verdict == "inconclusive"


def test_the_bank_of_england_table_is_judged_on_a_scaled_error(data):
    table = tse.load(data / "boe_fer_aligned.parquet", columns={"issued": "origin"})
    record = tse.compare(table, "baseline random walk model", ["mpr"]).record
    assert (record.metric, record.protocol.horizons) == ("mase", (1, 13))
    assert record.comparisons[0].improvement > 0
    assert record.verdict != "reject"


def test_a_competition_is_one_draw_although_its_series_end_at_different_counts(data):
    table = tse.load(data / "m3_forecasts.parquet", data / "m3_history.parquet")
    assert tse.compare(table, "NAIVE2", ["THETA"], "smape").verdict == "inconclusive"
    assert tse.compare(table, "NAIVE2", ["THETA"], "smape", independent_series=True).verdict == "accept"


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metric": "mae"},
        {"metric": "mase"},
        {"shortage_cost": 1, "excess_cost": 1},
        *({"shortage_cost": ratio, "excess_cost": 1, "forecasts_are": "orders"} for ratio in (0.25, 2, 9)),
        {"shortage_cost": 2, "excess_cost": 1, "forecasts_are": "means"},
    ],
    ids=str,
)
def test_ordering_no_car_parts_is_never_accepted(data, options):
    history = pl.read_parquet(data / "carparts.parquet").rename({"part": "series", "month": "time", "y": "actual"})
    table = history.with_columns(last=pl.col("actual").shift().over("series"), nothing=0.0)
    table = table.filter(pl.col("time").dt.year() >= 2001)
    assert tse.compare(table, "last", history=history, **options).verdict != "accept"
