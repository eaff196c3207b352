import polars as pl
import pytest

import tsevaluate as tse
from tests.panels import day, outcome, panel


def judged(table, *constraints, **options):
    return tse.compare(table, "v1", constraints=constraints, **options)


def test_feasibility_comes_before_selection():
    facts = {"v2": {"p99_latency_ms": 41}, "v3": {"p99_latency_ms": 180}}
    decision = judged(panel(v1=6, v2=3, v3=1), {"fact": "p99_latency_ms", "max": 50}, models=facts)
    assert decision.selected == "v2"
    assert (outcome(decision, "v3").verdict, outcome(decision, "v3").binding) == ("reject", "p99_latency_ms at most 50")


def test_a_missing_fact_is_not_a_pass():
    decision = judged(panel(), {"fact": "explainable", "equals": True, "near_miss": "accept"})
    assert decision.verdict == "inconclusive"
    assert "no declared explainable" in decision.reason


def test_a_fact_of_the_wrong_type_is_refused():
    with pytest.raises(tse.InputError, match=r"models\.v2\.memory is text"):
        judged(panel(), {"fact": "memory", "max": 2}, models={"v2": {"memory": "1 GB"}})


@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ({}, "inconclusive"),
        ({"near_miss": "reject"}, "reject"),
        ({"near_miss": "accept"}, "accept"),
        ({"uncertainty": "estimate"}, "accept"),
    ],
)
def test_the_policy_says_what_a_near_miss_means(options, verdict):
    table = panel()
    limit = (table["v2"] - table["actual"]).abs().mean() * 1.001
    decision = judged(table, {"metric": "mae", "max": limit, **options})
    assert decision.verdict == verdict
    assert any("on condition" in risk for risk in decision.record.risks) == (options.get("near_miss") == "accept")


def test_a_clear_breach_rejects_whatever_a_near_miss_means():
    assert judged(panel(), {"metric": "mae", "max": 1, "near_miss": "accept"}).verdict == "reject"


def test_no_stockout_in_a_few_rows_does_not_show_a_low_rate():
    limit = {"metric": "stockout_rate", "max": 0.03}
    for origins, verdict in ((10, "inconclusive"), (200, "accept")):
        table = panel(origins, series=1, v1=9).with_columns(v2=pl.col("actual") + 1)
        assert judged(table, limit, forecasts_are="orders").verdict == verdict


def test_a_criterion_is_measured_on_its_own_population():
    table = panel()
    population = {"where": {"region": "south"}, "horizons": [1, 3], "since": day(30)}
    check = outcome(judged(table, {"metric": "rmse", "max": 9, **population}), "v2").checks[0]
    step = (pl.col("time") - pl.col("origin")).dt.total_days()
    rows = table.filter(pl.col("region") == "south", step != 2, pl.col("time") >= day(30))
    assert check.estimate == pytest.approx(((rows["v2"] - rows["actual"]) ** 2).mean() ** 0.5)


def test_a_misspelled_segment_is_refused():
    with pytest.raises(tse.InputError, match='Did you mean "south"'):
        judged(panel(), {"metric": "mae", "max": 9, "where": {"region": "suoth"}})


def test_a_guardrail_names_the_region_that_an_overall_gain_hides():
    guardrail = {"metric": "mae", "each": "region", "max_worse": 0.05}
    table = panel(origins=80, v1=4, v2=0.2, noisy=5.5)
    assert judged(table.drop("noisy"), guardrail).verdict == "accept"
    table = table.with_columns(v2=pl.when(pl.col("region") == "south").then("noisy").otherwise("v2")).drop("noisy")
    assert tse.compare(table, "v1").verdict == "accept"
    decision = judged(table, guardrail)
    assert decision.verdict == "reject"
    assert "region south" in decision.reason


def test_a_threshold_can_come_from_a_baseline():
    rule = {"metric": "mae", "relative_to": "drift", "reason": "Must halve the error of a trend line"}
    decision = judged(panel(), {**rule, "min_improvement": 0.5})
    check = outcome(decision, "v2").checks[0]
    assert decision.verdict == "accept"
    assert check.limit == pytest.approx(decision.record.scores["drift"]["mae"] / 2)
    assert check.derivation.startswith("Must halve")
    assert judged(panel(), {**rule, "min_improvement": 0.99}).verdict == "reject"


def test_a_service_level_and_a_safety_stock_give_the_error_allowed():
    check = outcome(judged(panel(), {"metric": "rmse", "service_level": 0.97, "safety_stock": 9.404}), "v2").checks[0]
    assert check.limit == pytest.approx(9.404 / 1.8808, rel=1e-4)
    assert check.status == "pass"


def test_the_record_says_when_the_incumbent_breaks_a_constraint_too():
    assert any(
        "incumbent, v1, itself breaks" in risk for risk in judged(panel(), {"metric": "mae", "max": 1}).record.risks
    )
