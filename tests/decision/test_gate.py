import datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tsevaluate as tse
from tests.panels import against, day, outcome, panel


def test_a_better_model_is_accepted_and_the_reverse_is_rejected():
    table = panel()
    forward, reverse = tse.compare(table, "v1"), tse.compare(table, "v2")
    assert (forward.verdict, forward.selected) == ("accept", "v2")
    assert (reverse.verdict, reverse.selected) == ("reject", None)
    gain = ((table["v1"] - table["actual"]).abs() - (table["v2"] - table["actual"]).abs()).mean()
    assert against(forward, "v1")["improvement"] == pytest.approx(gain)
    assert against(reverse, "v2")["improvement"] == pytest.approx(-gain)


def test_identical_forecasts_leave_the_incumbent_in_place():
    decision = tse.compare(panel(v1=3).with_columns(v2=pl.col("v1") * 3 / 3), "v1")
    assert decision.verdict == "inconclusive"
    assert "the same MAE" in decision.reason
    assert [against(decision, "v1")[key] for key in ("improvement", "low", "high", "pvalue")] == [0, 0, 0, 1]


@pytest.mark.parametrize(("n", "verdict"), [(4, "inconclusive"), (12, "accept")])
def test_a_constant_gap_is_as_sure_as_a_sign_test_and_no_surer(n, verdict):
    table = pl.DataFrame({"time": range(1, n + 1), "actual": np.resize([500.0, 10, 900, 30], n)})
    table = table.with_columns(a=pl.col("actual") + pl.col("time"), b=pl.col("actual") + pl.col("time") + 0.1)
    decision = tse.compare(table, "b")
    found = against(decision, "b")
    assert (found["improvement"], found["pvalue"], decision.verdict) == (pytest.approx(0.1), 2 * 0.5**n, verdict)
    assert found["low"] == found["high"] == (None if n == 4 else pytest.approx(0.1))


def test_rows_at_one_origin_are_one_observation():
    def test(copies):
        rows = [
            {"series": f"s{copy}", "time": time, "actual": 100.0 * (time % 2), "d": d}
            for time, d in enumerate([1, 3, -1, 2, 0])
            for copy in range(copies)
        ]
        table = pl.DataFrame(rows).with_columns(a=pl.col("actual") + 5 + pl.col("d"), b=pl.col("actual") + 5).drop("d")
        return against(tse.compare(table, "a", metric="mae"), "a")

    assert test(4)["pvalue"] == pytest.approx(test(1)["pvalue"])
    assert test(4)["pvalue"] > 0.1


def test_the_interval_is_the_cosine_variance_of_the_origins_mean_gains():
    from scipy import stats

    gains = np.array([3.0, -1, 2, 0, 1, 1, 4, -2, 0, 2] * 4)  # symmetric about 1, so no skew term
    actual = np.resize([0.0, 500], 40) + 7
    table = pl.DataFrame({"time": range(40), "actual": actual, "a": actual + 10 + gains, "b": actual + 10})
    decision = tse.compare(table, "a")
    dof = int(decision.record.protocol.test.split(", ")[1].split()[0])
    waves = np.sqrt(2 / 40) * np.cos(np.pi * np.outer(np.arange(1, dof + 1), np.arange(40) + 0.5) / 40)
    half = stats.t.ppf(0.975, dof) * np.sqrt(np.mean((waves @ gains) ** 2) / 40)
    found = against(decision, "a")
    assert (found["low"], found["high"]) == pytest.approx((1 - half, 1 + half))


@given(
    st.integers(0, 10_000), st.floats(0.6, 1.3), st.sampled_from([0, 0.05]), st.sampled_from(["mae", "rmse", "wape"])
)
def test_the_interval_and_the_verdict_never_disagree(seed, ratio, margin, metric):
    decision = tse.compare(panel(12, seed=seed, v1=3, v2=3 * ratio), "v1", metric=metric, min_improvement=margin)
    found = against(decision, "v1")
    bar = margin * found["reference_value"]
    assert decision.verdict == ("accept" if found["low"] > bar else "reject" if found["high"] < bar else "inconclusive")
    assert (found["pvalue"] < 0.05) == (found["low"] > 0 or found["high"] < 0)


@given(st.integers(0, 10_000))
def test_row_order_changes_neither_the_figures_nor_the_fingerprint(seed):
    table = panel(8, series=3)
    one, other = (tse.compare(t, "v1") for t in (table, table.sample(fraction=1, shuffle=True, seed=seed)))
    assert one.record.provenance.data_fingerprint == other.record.provenance.data_fingerprint
    assert against(one, "v1") == pytest.approx(against(other, "v1"))


def test_more_candidates_widen_each_interval():
    table = panel(v1=4, v2=3, v3=3, v4=3)
    alone, field = (against(tse.compare(table, "v1", names), "v1", "v2") for names in (["v2"], None))
    assert field["low"] < alone["low"] < alone["high"] < field["high"]
    assert against(tse.compare(table, "v1", ["v2"], trials=3), "v1") == pytest.approx(field)


def test_beating_the_incumbent_is_not_enough_when_naive_is_better():
    decision = tse.compare(panel(v1=120, v2=60), "v1")
    assert against(decision, "v1")["low"] > 0
    assert decision.verdict == "reject"
    assert outcome(decision, "v2").binding == "MAE better than naive"
    assert decision.reason.index("v1") < decision.reason.index("naive")


def test_with_no_incumbent_the_interval_must_clear_every_baseline():
    assert tse.compare(panel(good=2, poor=60)).selected == "good"
    assert tse.compare(panel(poor=60)).verdict == "reject"


def test_a_column_called_naive_is_not_taken_for_the_baseline():
    decision = tse.compare(panel(naive=200, v2=100), "naive")
    assert decision.verdict == "reject"
    assert "naive baseline" in decision.record.scores


def test_a_baseline_can_be_the_incumbent():
    decision = tse.compare(panel(v2=2), incumbent="seasonal_naive")
    assert (decision.selected, decision.record.incumbent) == ("v2", "seasonal_naive")


def test_a_baseline_that_starts_late_never_shrinks_the_models_rows():
    table = panel()
    decision = tse.compare(table, "v1")
    assert decision.record.rows.used == against(decision, "v1")["rows"] == len(table)
    last = table.select("series", origin="time", naive="actual")
    shared = table.join(last, on=["series", "origin"])
    gain = ((shared["naive"] - shared["actual"]).abs() - (shared["v2"] - shared["actual"]).abs()).mean()
    found = against(decision, "naive")
    assert (found["partial"], found["rows"], found["improvement"]) == (True, len(shared), pytest.approx(gain))


def test_a_model_cannot_win_by_leaving_out_the_hard_rows():
    table = pl.DataFrame({"time": [1, 2, 3, 4], "actual": [10, 20, 30, 40], "A": [11, 22, 33, 48]})
    record = tse.compare(table.with_columns(B=pl.Series([12, 23, None, None])), "A").record
    assert (record.scores["A"]["mae"], record.scores["B"]["mae"]) == (1.5, 2.5)
    assert record.rows.dropped == {'no forecast from "B"': 2}
    assert record.verdict != "accept"


def test_a_late_starter_is_judged_on_the_common_origins():
    table = panel().with_columns(v2=pl.when(pl.col("origin") >= day(30)).then("v2"))
    decision = tse.compare(table, "v1")
    assert decision.verdict == "accept"
    assert decision.record.protocol.origins == 30


@pytest.mark.parametrize("skipped", [pl.col("actual") > 130, pl.col("origin") == day(30)])
def test_a_candidate_that_skips_rows_is_not_accepted_and_costs_the_others_nothing(skipped):
    table = panel(v1=4, v2=1, v3=2).with_columns(v2=pl.when(~skipped).then("v2"))
    decision = tse.compare(table, "v1")
    assert outcome(decision, "v2").binding == "skips at most 1% of the rows"
    assert (decision.selected, decision.record.rows.used) == ("v3", len(table))


def test_every_row_is_used_or_counted_with_its_reason():
    table = panel().with_columns(
        actual=pl.when(pl.col("time") < day(118)).then("actual"), v1=pl.when(pl.col("time") != day(50)).then("v1")
    )
    rows = tse.compare(table, "v1", since=day(10), settle=2).record.rows
    assert rows.dropped == {
        "no actual yet": 18,
        "outside the policy's dates": 54,
        "too recent for the actual to have settled": 12,
        'no forecast from "v1"': 6,
    }
    assert rows.read == len(table) == rows.used + sum(rows.dropped.values())


def test_one_origin_is_one_draw_unless_the_series_are_declared_independent():
    table = panel(origins=1, series=60)
    decision = tse.compare(table, "v1")
    assert decision.verdict == "inconclusive"
    assert against(decision, "v1")["low"] is None
    assert "--independent-series" in decision.record.outlook.how
    assert tse.compare(table, "v1", independent_series=True).verdict == "accept"


def test_overlap_is_worked_out_from_the_table():
    assert tse.compare(panel(h=28, step=7, origins=12), "v1").record.protocol.overlap == 4
    assert tse.compare(panel(h=7, step=7, origins=12), "v1").record.protocol.overlap == 1
    single = panel(series=1, h=1, step=1, origins=200).drop("origin")
    assert tse.compare(single, "v1", h=24).record.protocol.overlap == 24


def test_an_inconclusive_verdict_says_what_would_settle_it():
    record = tse.compare(panel(origins=10, v1=3, v2=3), "v1").record
    assert record.verdict == "inconclusive"
    assert record.outlook.detectable > abs(record.comparisons[0].improvement)
    assert record.outlook.more_origins > 0
    windows = record.breakdown.windows
    assert len(windows) == 10
    assert windows[-1].cumulative == pytest.approx(np.mean([window.improvement for window in windows]))


def test_the_default_metric_suits_the_data():
    table = panel()
    sparse = table.with_columns(actual=(pl.col("actual") > 115).cast(float) * 3)
    lopsided = table.with_columns(
        pl.col("actual", "v1", "v2") * pl.when(pl.col("series") == "s0").then(1000).otherwise(1)
    )
    assert [tse.compare(t, "v1").record.metric for t in (table, sparse, lopsided)] == ["mae", "rmse", "mase"]


def test_a_users_own_metric_goes_through_the_gate():
    def cubed(actual, forecast):
        return np.abs(actual - forecast) ** 3

    table = panel()
    decision = tse.compare(table, "v1", metric=cubed)
    assert decision.verdict == "accept"
    assert decision.record.scores["v2"]["cubed"] == pytest.approx(cubed(table["actual"], table["v2"]).mean())


def test_non_inferiority_lets_a_harmless_refactor_pass():
    table = panel(v1=3).with_columns(same="v1", worse=pl.col("actual") + 1.5 * (pl.col("v1") - pl.col("actual")))
    assert tse.compare(table, "v1", ["same"], max_worse=0.02).verdict == "accept"
    assert tse.compare(table, "v1", ["worse"], max_worse=0.02).verdict == "reject"


def test_a_standing_review_asks_for_more_evidence_at_each_look():
    table = panel()
    assert against(tse.compare(table, "v1", review={}), "v1")["low"] < against(tse.compare(table, "v1"), "v1")["low"]


def test_secondary_criteria_decide_only_among_candidates_that_cannot_be_told_apart():
    table = panel(v1=6, plain=2, slow=4).with_columns(
        fancy=pl.col("plain") + np.random.default_rng(0).normal(0, 0.01, 720)
    )
    for first, second in (("plain", "fancy"), ("fancy", "plain")):
        facts = {first: {"complexity": 2}, second: {"complexity": 3}, "slow": {"complexity": 1}}
        decision = tse.compare(table, "v1", models=facts)
        assert decision.selected == first
        assert "preferred on complexity" in decision.reason
    facts = {"plain": {"explainable": False}, "fancy": {"explainable": True}}
    assert tse.compare(table, "v1", models=facts, tie_breakers=[{"fact": "explainable"}]).selected == "fancy"


def test_the_breakdown_finds_the_segment_that_got_worse():
    table = panel(v1=4, v2=1, noisy=7).with_columns(v2=pl.when(pl.col("series") == "s3").then("noisy").otherwise("v2"))
    record = tse.compare(table.drop("noisy"), "v1").record
    series = next(segments for segments in record.breakdown.segments if segments.column == "series")
    assert (series.worse, series.slices[0].label) == (1, "s3")
    assert any("s3" in risk for risk in record.risks)
    by_horizon = tse.score(table, "mae", by="horizon", models="v2")["mae"].to_list()
    assert [line.candidate for line in record.breakdown.horizons] == pytest.approx(by_horizon)
    driver = record.breakdown.drivers[0]
    own = table.filter(series=driver.series)
    gain = ((own["v1"] - own["actual"]).abs() - (own["v2"] - own["actual"]).abs()).sum()
    assert driver.contribution == pytest.approx(gain / len(table))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"incumbent": "v11"}, 'Did you mean "v1"'),
        ({"incumbent": "v1", "candidates": ["V2"]}, 'Did you mean "v2"'),
        ({"incumbent": "v1", "metric": "rsme"}, 'Did you mean "rmse"'),
        ({"incumbent": "v1", "candidates": ["v1"]}, "both the incumbent"),
        ({"incumbent": "v1", "since": "2031-01-01"}, "no row has an actual"),
        ({"incumbent": "v1", "min_improvment": 0.1}, 'Did you mean "min_improvement"'),
    ],
)
def test_bad_arguments_name_the_remedy(arguments, words):
    with pytest.raises(tse.InputError, match=words):
        tse.compare(panel(6), **arguments)


def test_models_with_no_shared_rows_are_refused():
    early = pl.col("origin") < day(60)
    with pytest.raises(tse.InputError, match="no shared rows"):
        tse.compare(panel().with_columns(v1=pl.when(early).then("v1"), v2=pl.when(~early).then("v2")), "v1")


def test_a_feed_that_has_stopped_is_bad_input():
    table = panel()
    assert tse.compare(table, "v1", max_staleness=5, as_of=day(125)).verdict == "accept"
    with pytest.raises(tse.InputError, match=r"stale.*2024-04-30"):
        tse.compare(table, "v1", max_staleness=5, as_of=day(126))
    with pytest.raises(tse.InputError, match="stale"):
        tse.compare(table, "v1", max_staleness=5)


def test_until_takes_in_the_whole_period_that_it_names():
    assert tse.compare(panel(series=1), "v1", since="2024-02", until="2024-02").record.rows.used == 29


def test_a_column_called_group_is_a_segment_and_not_the_unit_of_evidence():
    assert tse.compare(panel().rename({"region": "group"}), "v1").record.protocol.unit == "origin"


@pytest.mark.parametrize("rival", [pl.col("origin") < day(40), pl.col("time") != day(60)])
def test_a_rivals_gaps_do_not_hide_a_candidates_errors(rival):
    table = panel(v1=4, v2=2, v3=4).with_columns(
        v2=pl.when(rival).then("v2").otherwise(pl.col("v2") + 900), v3=pl.when(rival).then("v3")
    )
    assert tse.compare(table, "v1").verdict != "accept"


@pytest.mark.parametrize("rows", [pl.col("origin") >= day(117), pl.col("origin") < day(3), pl.lit(False)])
def test_a_rival_with_hardly_a_record_does_not_hide_a_clear_winner(rows):
    table = panel(v1=4, v2=2, v3=4).with_columns(v3=pl.when(rows).then("v3"))
    decision = tse.compare(table, "v1")
    assert (decision.selected, decision.record.rows.used) == ("v2", len(table))


def test_a_candidate_that_stops_is_not_accepted():
    table = panel().with_columns(v2=pl.when(pl.col("origin") < day(90)).then("v2"))
    assert outcome(tse.compare(table, "v1"), "v2").binding == "skips at most 1% of the rows"


def test_a_blow_up_on_a_dormant_series_is_not_scaled_away():
    dormant, large = pl.col("series") == "s0", pl.when(pl.col("series") == "s1").then(1000).otherwise(1)
    table = panel().with_columns(
        pl.when(dormant).then(0).otherwise(pl.col("actual", "v1")).name.keep(),
        v2=pl.when(dormant).then(5000).otherwise("v2"),
    )
    assert tse.compare(table, "v1").verdict == "reject"
    decision = tse.compare(table.with_columns(pl.col("actual", "v1", "v2") * large), "v1")
    assert (decision.record.metric, decision.verdict) == ("mase", "inconclusive")


def test_with_under_a_season_of_history_the_default_scale_is_one_step():
    table = panel(origins=30, h=1, step=1).with_columns(
        pl.col("actual", "v1", "v2") * pl.when(pl.col("series") == "s0").then(1000).otherwise(1)
    )
    decision = tse.compare(table, "v1", season=52)
    assert (decision.record.metric, decision.verdict) == ("mase_1", "accept")


@pytest.mark.parametrize("metric", [None, "wrmsse"])
def test_actuals_after_the_last_date_change_nothing(metric):
    table, late = panel(h=9), (pl.col("time") > day(100)) & (pl.col("series") == "s0")
    corrupt = table.with_columns(pl.col("actual") * pl.when(late).then(1000).otherwise(1))
    one, other = (tse.compare(t, "v1", metric=metric, until=day(100)).to_dict() for t in (table, corrupt))
    assert one["comparisons"] == other["comparisons"]


def test_a_return_does_not_remove_the_zero_baseline():
    table = panel().with_columns(actual=(pl.col("actual") > 125) * 2.0, v1=0.3, v2=0.0)
    table[0, "actual"] = -1
    assert tse.compare(table, "v1", metric="mae").verdict == "inconclusive"


def test_an_hourly_feed_is_fresh_by_the_clock():
    now = datetime.datetime.now().replace(minute=0, second=0, microsecond=0)
    hours = pl.datetime_range(now - datetime.timedelta(hours=119), now, "1h", eager=True)
    table = panel(series=1).drop("origin").with_columns(time=hours)
    assert tse.compare(table, "v1", max_staleness=2).verdict == "accept"


def test_actuals_that_stopped_for_most_series_are_a_risk():
    table = panel().with_columns(pl.when((pl.col("series") == "s0") | (pl.col("time") < day(60))).then("actual"))
    assert any("were left out" in risk for risk in tse.compare(table, "v1").record.risks)


def test_a_copy_of_the_actuals_is_accepted_only_when_it_is_named():
    table = panel(v1=4, sales_copy=0)
    unnamed = tse.compare(table, "v1")
    assert unnamed.verdict == "inconclusive" and "may be a copy" in unnamed.record.reason
    assert tse.compare(table, "v1", "sales_copy").verdict == "accept"


def test_a_copy_in_single_precision_or_of_event_labels_is_a_copy_too():
    table = panel(v1=4).with_columns(v2=pl.col("actual").cast(pl.Float32))
    events = table.with_columns(actual=pl.col("actual") > 110, v1=pl.col("v1") / 300, v2=1.0 * (pl.col("actual") > 110))
    assert all("may be a copy" in tse.compare(rows, "v1").record.reason for rows in (table, events))


@pytest.mark.parametrize("empty", [None, float("nan")])
def test_a_model_that_is_empty_in_the_last_file_skips_its_rows(empty):
    table = panel().with_columns(v2=pl.when(pl.col("origin") < day(90)).then("v2").otherwise(empty))
    pieces = table.with_columns(late=pl.col("origin") >= day(90)).partition_by("late", include_key=False)
    for columns in (["v1", "v2"], ["v2"]):
        kept = ["series", "origin", "time", "actual", *columns]
        whole, apart = tse.compare(table[kept]), tse.compare([piece[kept] for piece in pieces])
        assert apart.record.outcomes == whole.record.outcomes
        assert "skips at most 1% of the rows" in [check.name for check in apart.record.outcomes[-1].checks]


def test_files_that_share_a_header_may_each_fill_their_own_model():
    table = panel()
    files = [table.with_columns(pl.lit(None, pl.Float64).alias(other)) for other in ("v2", "v1")]
    assert tse.compare(files, "v1").record.scores == tse.compare(table, "v1").record.scores


def test_an_inconclusive_standing_review_of_long_windows_says_what_would_settle_it():
    table = panel(origins=365, series=1, h=1, step=1, v1=3, v2=2.9).drop("origin")
    assert tse.compare(table, "v1", h=28, review={}).record.outlook.detectable > 0


def test_a_tail_names_its_own_block_length_whatever_the_baselines():
    table = panel(origins=200, series=1, h=1, step=1).with_columns(pl.col("actual", "v1", "v2") + pl.int_range(200))
    history = pl.DataFrame({"series": "s0", "time": [day(-1), day(0)], "actual": 100.0})
    tests = {
        tse.compare(table, "v1", history=history, tail=0.2, baselines=b).record.protocol.test for b in ([], ["mean"])
    }
    assert len(tests) == 1


@pytest.mark.parametrize("totals", [{"hierarchy": ["total", "series"]}, {"lead_time": 3}])
def test_a_decision_on_totals_verifies_in_any_row_order(totals):
    assert tse.verify(tse.compare(panel(), "v1", **totals), panel().reverse()) == []
