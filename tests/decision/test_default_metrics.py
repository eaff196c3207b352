import datetime

import numpy as np
import polars as pl
import pytest
from scipy.special import ndtri

import tsevaluate as tse
from tests.panels import against, outcome, panel


def with_quantiles(levels):
    """Both models have the right centre. Only v2 has the right spread."""
    actual = np.random.default_rng(0).normal(size=1500)
    columns = {
        f"{name}-q{q}": np.full(1500, spread * ndtri(q)) for name, spread in (("v1", 0.3), ("v2", 1)) for q in levels
    }
    return pl.DataFrame({"time": range(1500), "actual": actual, **columns})


@pytest.mark.parametrize(
    ("levels", "metric", "coverage", "limits"),
    [
        ([0.1, 0.5, 0.9], "wis", "coverage_80", (ndtri(0.1), ndtri(0.9))),
        ([0.05], "pinball", "coverage_below_5", (-np.inf, ndtri(0.05))),
    ],
)
def test_quantiles_are_judged_as_such_and_their_coverage_is_always_shown(levels, metric, coverage, limits):
    table = with_quantiles(levels)
    decision = tse.compare(table, "v1", baselines=[])
    assert (decision.record.metric, decision.verdict) == (metric, "accept")
    for shown in (decision, tse.compare(table, "v1", metric="mae")):
        held = shown.table("coverage").filter(model="v2")[coverage].item()
        assert held == pytest.approx(table["actual"].is_between(*limits).mean())


def variances(unit=1.0):
    rng = np.random.default_rng(0)
    variance = unit * np.exp(np.sin(np.arange(3000) / 40))
    columns = {"actual": variance * rng.normal(size=3000) ** 2, "v1": variance / 2, "v2": variance}
    return pl.DataFrame({"time": range(3000), **columns})


def test_squared_returns_are_not_judged_by_mae():
    assert tse.compare(variances(), "v1", metric="mae").verdict == "reject"
    decision = tse.compare(variances(), "v1")
    assert (decision.record.metric, decision.verdict) == ("qlike", "accept")


def test_a_backtest_of_variances_is_judged_by_qlike_even_where_a_forecast_is_zero():
    returns = np.random.default_rng(0).normal(0, 0.01, 60).round(2)
    table = tse.backtest(returns, ["mean", "naive"], tse.RollingOrigin(h=1, n_origins=20), target="variance")
    assert (table.models["naive"] == 0).any()
    assert tse.compare(table, "mean").record.metric == "qlike"


@pytest.mark.parametrize("margin", [0.02, 0.5])
def test_the_bar_on_qlike_does_not_depend_on_the_units(margin):
    decisions = [tse.compare(variances(unit), "v1", metric="qlike", min_improvement=margin) for unit in (1e-4, 1, 1e4)]
    assert {decision.verdict for decision in decisions} == {"accept" if margin < 0.1 else "reject"}
    for decision in decisions:
        assert outcome(decision, "v2").checks[0].limit == pytest.approx(-np.log(1 - margin))


def test_hourly_data_also_faces_the_week_before():
    rng, hours = np.random.default_rng(0), 24 * 7 * 8
    actual = np.resize(rng.normal(100, 20, 168), hours) + rng.normal(size=hours)
    start = datetime.datetime(2024, 1, 1)
    time = pl.datetime_range(start, start + datetime.timedelta(hours=hours - 1), "1h", eager=True)
    columns = {"v1": actual + rng.normal(0, 9, hours), "v2": actual + rng.normal(0, 5, hours)}
    decision = tse.compare(pl.DataFrame({"time": time, "actual": actual, **columns}), "v1", h=24)
    assert (decision.verdict, decision.recommended) == ("reject", "weekly_seasonal_naive")
    weekly = against(decision, "weekly_seasonal_naive")["reference_value"]
    assert weekly == pytest.approx(np.abs(actual[168:] - actual[:-168]).mean())


def test_with_no_incumbent_the_default_metric_does_not_follow_the_first_column():
    table = panel(v1=4, v2=4).with_columns(pl.col("v1") + 900 * (pl.col("series") == "s0"))
    assert {tse.compare(table, None, order).record.metric for order in (["v1", "v2"], ["v2", "v1"])} == {"mae"}


def test_a_range_that_holds_far_less_than_it_claims_is_a_risk():
    table = with_quantiles([0.1, 0.5, 0.9])
    risks = {model: " ".join(tse.compare(table, None, model).record.risks) for model in ("v1", "v2")}
    assert "The 80% range of v1 cannot be taken at its word: it held 3" in risks["v1"] and "range" not in risks["v2"]


def test_a_guess_at_the_horizon_does_not_reject_an_hourly_forecast():
    rng, hours = np.random.default_rng(0), 24 * 60
    actual = 500 + rng.normal(size=hours).cumsum()
    start = datetime.datetime(2024, 1, 1)
    time = pl.datetime_range(start, start + datetime.timedelta(hours=hours - 1), "1h", eager=True)
    columns = {"v1": actual + rng.normal(0, 3, hours), "v2": actual + rng.normal(0, 2, hours)}
    table = pl.DataFrame({"time": time, "actual": actual, **columns})
    guessed = tse.compare(table, "v1")
    assert (guessed.verdict, guessed.recommended) == ("inconclusive", "v2") and "--horizon" in guessed.reason
    assert [tse.compare(table, "v1", h=h).verdict for h in (1, 24)] == ["reject", "accept"]
