"""`compare` with `by` and `combine`."""

import numpy as np
import polars as pl
import pytest

import tsevaluate as tse
from tests.panels import panel

NORTH = pl.col("region") == "north"


def scaled(table, model, where, factor):
    error = pl.col(model) - pl.col("actual")
    return table.with_columns((pl.col("actual") + pl.when(where).then(factor * error).otherwise(error)).alias(model))


def better_in_the_north():
    return scaled(scaled(panel(v1=4, v2=4), "v2", NORTH, 0.3), "v2", ~NORTH, 3)


def verdicts(decision):
    return dict(decision.segments.select("segment", "verdict").rows())


def test_each_region_gets_its_own_verdict_and_model():
    decision = tse.compare(better_in_the_north(), "v1", by="region")
    assert decision.verdict == "reject"
    assert decision.segments.select("segment", "verdict", "recommended").rows() == [
        ("north", "accept", "v2"),
        ("south", "reject", "v1"),
    ]
    assert "A verdict for each region" in decision.to_html()


def test_an_inconclusive_segment_follows_the_overall_advice():
    decision = tse.compare(scaled(panel(v1=4, v2=4), "v2", NORTH, 0.1), "v1", by="region")
    assert (decision.verdict, verdicts(decision)["south"]) == ("accept", "inconclusive")
    assert decision.segments["recommended"].to_list() == ["v2", "v2"]


def test_a_segment_has_the_interval_of_its_own_rows_at_its_share_of_the_error_rate():
    table = panel(v1=4, v2=3.5)
    north = tse.compare(table, "v1", by="region").record.by_segment.segments[0]
    alone = tse.compare(table.filter(NORTH), "v1", trials=2).record.comparisons[0]
    assert north.improvement == pytest.approx(alone.improvement)
    assert (north.low, north.high) == pytest.approx((alone.low, alone.high), abs=0.01)


def test_better_on_average_is_not_better_at_every_horizon():
    table, last = panel(v1=4, v2=1), (pl.col("time") - pl.col("origin")).dt.total_days() == 3
    assert tse.compare(table, "v1", by="horizon").record.by_segment.everywhere == "accept"
    found = tse.compare(scaled(table, "v2", last, 6.5), "v1", by="horizon").record.by_segment
    assert (found.everywhere, found.on_average) == ("reject", "accept")


def test_a_segment_is_not_accepted_after_a_break_in_it_alone():
    table = panel(origins=60, v1=4, v2=1)
    lately = pl.col("origin") >= table["origin"].unique().sort()[-3]
    decision = tse.compare(scaled(table, "v2", lately & NORTH, 12), "v1", by="region")
    assert verdicts(decision) == {"north": "inconclusive", "south": "accept"}
    assert dict(decision.segments.select("segment", "recommended").rows()) == {"north": "v1", "south": "v2"}


def test_a_segment_is_not_accepted_where_a_baseline_is_better_or_a_constraint_is_broken():
    table = scaled(scaled(panel(v1=4, v2=2), "v1", NORTH, 30), "v2", NORTH, 30)
    assert verdicts(tse.compare(table, "v1", by="region")) == {"north": "reject", "south": "accept"}
    policy = {"constraints": [{"fact": "latency", "max": 1}], "models": {"v2": {"latency": 5}}}
    assert set(verdicts(tse.compare(panel(), "v1", by="region", policy=policy)).values()) == {"reject"}


def test_a_segment_that_a_candidate_lacks_has_no_verdict():
    table = panel(v1=4, v2=2, v3=4).with_columns(pl.when(NORTH).then("v2").alias("v2"))
    assert verdicts(tse.compare(table, "v1", by="region"))["south"] != "accept"


@pytest.mark.parametrize("by", ["nowhere", "origin"])
def test_a_column_that_cannot_have_verdicts_is_refused_by_name(by):
    with pytest.raises(tse.InputError, match=by):
        tse.compare(panel(), "v1", by=by)


def test_two_equal_models_with_separate_errors_are_best_averaged():
    table = panel(v1=4, v2=4)
    decision = tse.compare(table, "v1", combine=True)
    assert decision.recommended == "mean of models"
    assert decision.weights.rows() == [("v1", 0.5), ("v2", 0.5)]
    assert decision.record.protocol.simultaneous == 4
    assert tse.verify(decision, table) == []


@pytest.mark.parametrize(("share", "verdict", "model"), [(0.5, "accept", "v2"), (2, "reject", "v1")])
def test_no_combination_is_recommended_over_a_single_model_that_it_does_not_beat(share, verdict, model):
    table = panel(v1=4).with_columns(v2=pl.col("actual") + share * (pl.col("v1") - pl.col("actual")))
    decision = tse.compare(table, "v1", combine=True)
    assert (decision.verdict, decision.recommended, decision.record.protocol.simultaneous) == (verdict, model, 4)


def test_routing_by_region_is_found_and_returned():
    table = panel(v1=4).with_columns(v2="v1")
    table = scaled(scaled(table, "v2", NORTH, 0.3), "v2", ~NORTH, 3)
    decision = tse.compare(table, "v1", ["v2"], combine=True, by="region")
    assert decision.recommended == "best by region"
    assert decision.weights.rows() == [("north", "v2", 1.0), ("south", "v1", 1.0)]


def test_a_copy_of_the_actuals_is_in_no_combination():
    decision = tse.compare(panel(v1=4, v2=4, leak=0), "v1", combine=True)
    assert {tuple(line.members) for line in decision.record.combinations} == {("v1", "v2")}


def test_the_mean_of_two_weak_trading_signals_beats_both():
    rng = np.random.default_rng(0)
    first, second, noise = rng.normal(0, 0.01, (3, 3000))
    days = pl.date_range(pl.date(2010, 1, 1), pl.date(2030, 1, 1), eager=True)[:3000]
    returns = pl.DataFrame({"date": days, "asset": np.roll(0.3 * (first + second), 1) + noise})
    signals = pl.DataFrame({"date": days, "a": first, "b": second})
    decision = tse.compare_signals(signals, returns=returns, incumbent="a", cost_bps=0, lag=0, combine=True)
    assert [(line.name, line.wins) for line in decision.record.combinations] == [("mean of models", True)]
