import numpy as np
import polars as pl
import pytest
from scipy import optimize, stats

import tsevaluate as tse
from tests.panels import against, outcome, panel

COSTS = {"shortage_cost": 4, "excess_cost": 1}


def cost(table, model, shortage=4):
    error = (table[model] - table["actual"]).to_numpy()
    return np.where(error < 0, -shortage * error, error)


def test_an_uneven_cost_needs_to_know_what_the_forecasts_are():
    with pytest.raises(tse.InputError, match="forecasts_are="):
        tse.compare(panel(), "v1", **COSTS)
    assert tse.compare(panel(), "v1", shortage_cost=2, excess_cost=2).record.metric == "cost"


def test_orders_are_costed_as_given_and_shown_beside_bias_and_mae():
    table = panel()
    decision = tse.compare(table, "v1", forecasts_are="orders", **COSTS)
    scores = decision.record.scores["v2"]
    assert scores["cost"] == pytest.approx(cost(table, "v2").mean())
    assert scores["cost"] == pytest.approx(scores["shortage_cost"] + scores["excess_cost"])
    assert {"bias", "mae"} <= set(scores)
    assert against(decision, "v1")["total"] == pytest.approx((cost(table, "v1") - cost(table, "v2")).sum())
    at_nine = next(line for line in decision.record.breakdown.cost_ratios if line.ratio == 9)
    assert at_nine.improvement == pytest.approx((cost(table, "v1", 9) - cost(table, "v2", 9)).mean())


def test_padding_a_forecast_wins_as_an_order_but_not_as_a_mean():
    table = panel(v1=4).with_columns(padded=pl.col("v1") + 3)
    assert tse.compare(table, "v1", forecasts_are="orders", **COSTS).verdict == "accept"
    assert against(tse.compare(table, "v1", forecasts_are="means", **COSTS), "v1")["high"] < 0


def test_a_padded_naive_forecast_does_not_beat_the_baselines():
    table = panel(origins=200, v1=80).with_columns(padded=pl.lit(150.0))
    decision = tse.compare(table, "v1", shortage_cost=9, excess_cost=1, forecasts_are="orders")
    assert against(decision, "v1")["low"] > 0
    assert decision.verdict == "reject"


def test_a_candidate_that_was_never_short_is_not_yet_accepted():
    table = panel(v1=6).with_columns(v2=pl.col("actual") + 1)
    decision = tse.compare(table, "v1", forecasts_are="orders", **COSTS)
    assert decision.verdict == "inconclusive"
    assert outcome(decision, "v2").binding == "at least 5 errors on the costly side"


def test_a_verdict_that_rests_on_censored_sales_is_not_given():
    table = panel(origins=80, v1=3).with_columns(censored=pl.col("actual") > 95)
    sales = pl.when("censored").then(pl.col("actual") - 10).otherwise("actual")
    table = table.with_columns(actual=sales, timid=pl.col("v1") - 8)
    assert tse.compare(table.drop("censored"), "v1").verdict == "accept"
    decision = tse.compare(table, "v1")
    assert decision.verdict == "inconclusive"
    assert decision.record.rows.censored == table["censored"].sum()
    assert tse.compare(panel().with_columns(censored=pl.col("actual") > 125), "v1").verdict == "accept"


def test_risk_averse_objectives_match_their_definitions():
    table = panel(origins=100, series=2)
    options = {"forecasts_are": "orders", **COSTS}
    losses = cost(table, "v2")
    spread = tse.compare(table, "v1", risk_aversion=2, **options).record
    assert spread.scores["v2"][spread.metric] == pytest.approx(losses.mean() + 2 * losses.std())
    tail = tse.compare(table, "v1", tail=0.1, **options).record
    by_origin = losses.reshape(2, 100, 3).mean(axis=(0, 2))
    assert tail.scores["v2"][tail.metric] == pytest.approx(np.sort(by_origin)[-10:].mean())
    assert spread.verdict == tail.verdict == "accept"
    assert tse.compare(panel(origins=20), "v1", tail=0.1, **options).verdict == "inconclusive"


def test_lead_time_totals_are_judged():
    table = panel()
    totals = table.group_by("series", "origin").agg((pl.col("v2") - pl.col("actual")).sum().abs())
    record = tse.compare(table, "v1", lead_time=3).record
    assert (record.verdict, record.rows.used) == ("accept", len(totals))
    assert record.scores["v2"]["mae"] == pytest.approx(totals["v2"].mean())


@pytest.mark.parametrize("lead_time", [None, 6])
def test_money_saved_counts_a_period_once_however_many_windows_forecast_it(lead_time):
    table = panel(series=2, origins=10, h=6, step=3).select("series", "origin", "time", "actual")
    table = table.with_columns(v1=pl.col("actual") + 3, v2=pl.col("actual") + 1)
    decision = tse.compare(table, "v1", shortage_cost=1, excess_cost=1, lead_time=lead_time)
    assert against(decision, "v1")["total"] == pytest.approx(2 * table.n_unique(["series", "time"]))


@pytest.mark.parametrize("limit", ["max", "max_worse"])
def test_a_cost_that_just_breaks_a_constraint_seldom_passes_for_want_of_its_costly_tail(limit):
    """Simulated normal demand at 19 to 1. The limit is 4% of runs; the stated rate is 2.5%."""
    rng, bold = np.random.default_rng(0), 1.0

    def expected(margin):
        return 20 * (stats.norm.pdf(margin) - margin * stats.norm.sf(margin)) + margin

    autocorrelation_margin = (
        optimize.brentq(lambda margin: expected(margin) - expected(bold), 1.7, 9) if limit == "max_worse" else 9
    )
    constraint = {"metric": "cost", limit: expected(bold) if limit == "max" else 0.0}
    options = {"shortage_cost": 19, "excess_cost": 1, "forecasts_are": "orders", "baselines": []}
    passed = 0
    for _ in range(200):
        level = rng.normal(100, 30, 24)
        columns = {
            "time": range(24),
            "actual": rng.normal(level),
            "v1": level + autocorrelation_margin,
            "v2": level + bold,
        }
        passed += tse.compare(columns, "v1", metric="mae", constraints=[constraint], **options).verdict == "accept"
    assert passed <= 8
