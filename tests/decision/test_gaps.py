import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tsevaluate as tse
from tests.panels import against, day, from_errors, outcome, panel


def blanked(table, model, rows):
    return table.with_columns(pl.when(~rows).then(model).alias(model))


def worst(model, count):
    return (pl.col(model) - pl.col("actual")).abs().rank("ordinal", descending=True) <= count


@given(st.integers(0, 10_000), st.floats(2.6, 5.4), st.sampled_from(["v1", "v2"]), st.sampled_from([1, 3, 6, 40, 200]))
def test_blanking_a_models_worst_cells_never_flips_a_verdict_or_makes_an_accept(seed, spread, model, count):
    table = panel(seed=seed, v1=4, v2=spread)
    before, after = (tse.compare(own, "v1").verdict for own in (table, blanked(table, model, worst(model, count))))
    assert {before, after} != {"accept", "reject"}
    assert after != "accept" or before == "accept"


def test_blanking_the_worst_of_heavy_tailed_errors_seldom_makes_an_accept():
    made = []
    for rng in map(np.random.default_rng, range(100, 160)):
        table = from_errors(v1=rng.normal(0, 4, (12, 80)), v2=rng.uniform(0.8, 1.6) * rng.standard_t(1.5, (12, 80)))
        if tse.compare(table, "v1").verdict != "accept":
            made.append(tse.compare(blanked(table, "v2", worst("v2", 4)), "v1").verdict == "accept")
    assert len(made) > 20 and np.mean(made) <= 0.05


@pytest.mark.parametrize("incumbent", ["v1", None])
def test_blanks_cannot_carry_a_candidate_past_a_baseline(incumbent):
    rng = np.random.default_rng(0)
    table = from_errors(v1=rng.normal(0, 60, (60, 100)), v2=rng.normal(0, 14.6, (60, 100)))
    table = table.with_columns(pl.col("actual", "v1", "v2") + pl.col("series"))  # the mean is then the baseline to beat
    assert tse.compare(table, incumbent, "v2", metric="rmse").verdict == "accept"
    decision = tse.compare(blanked(table, "v2", worst("v2", 40)), incumbent, "v2", metric="rmse")
    assert outcome(decision, "v2").binding == "the same result whatever the blank forecasts were"


def test_blanks_cannot_carry_a_candidate_past_a_constraint():
    table = panel(series=40, v1=12, v2=4)
    policy = {"constraints": [{"metric": "rmse", "max": 4.05}]}
    assert tse.compare(table, "v1", policy=policy).verdict != "accept"
    decision = tse.compare(blanked(table, "v2", worst("v2", 40)), "v1", policy=policy)
    assert outcome(decision, "v2").binding == "the same result whatever the blank forecasts were"


def test_blanks_cannot_win_a_segment():
    first = pl.col("series") == "s0"
    table = panel(series=40, v1=4, v2=4).with_columns(region=pl.when(first).then(pl.lit("east")).otherwise("region"))
    error = (pl.col("v2") - pl.col("actual")).abs()
    hidden = first & (error.rank(descending=True).over("series") <= 40)
    decision = tse.compare(blanked(table, "v2", hidden), "v1", by="region")
    east = next(own for own in decision.record.by_segment.segments if own.label == "east")
    assert east.low > 0 and east.verdict == "inconclusive" and "blank forecasts" in east.obstacle


def test_rows_that_a_named_metric_cannot_score_cannot_decide():
    nothing_sold = pl.int_range(pl.len()) % 10 == 0
    table = panel().with_columns(pl.when(nothing_sold).then(0).otherwise(name).alias(name) for name in ("actual", "v1"))
    decision = tse.compare(table, "v1", metric="mape")
    assert decision.verdict == "inconclusive" and "where MAPE is undefined" in decision.reason


@pytest.mark.parametrize("model", ["v1", "v2"])
@pytest.mark.parametrize(
    "options", [{}, {"metric": "wape"}, {"shortage_cost": 3, "excess_cost": 1, "forecasts_are": "means"}]
)
def test_a_few_blanks_do_not_hold_back_a_clear_winner(model, options):
    assert tse.compare(blanked(panel(), model, pl.int_range(pl.len()) % 200 == 99), "v1", **options).verdict == "accept"


@pytest.mark.parametrize("metric", ["mae", "mase"])
def test_a_candidate_cannot_skip_the_top_seller(metric):
    top = pl.col("series") == "s0"
    table = panel(series=150, origins=12).with_columns(
        pl.col("actual", "v1", "v2") * pl.when(top).then(10).otherwise(1)
    )
    decision = tse.compare(blanked(table, "v2", top), "v1", metric=metric)
    assert outcome(decision, "v2").binding == "skips at most 2% of the volume"


def test_a_candidate_cannot_skip_a_member_of_a_hierarchy():
    table = blanked(panel(), "v2", pl.col("series") == "s0")
    assert tse.compare(table, "v1", hierarchy=["total", "region"]).verdict == "inconclusive"


@pytest.mark.parametrize("where", [pl.col("actual") > 120, pl.col("series") == "s0", pl.col("origin") > day(100)])
def test_a_candidate_that_fails_where_the_incumbent_is_blank_is_not_accepted(where):
    table = blanked(panel(), "v1", where)
    assert tse.compare(table, "v1").verdict == "accept"
    decision = tse.compare(table.with_columns(pl.col("v2") + 60 * where), "v1")
    assert (decision.verdict, decision.recommended) == ("inconclusive", "v1")
    assert "blank forecasts of v1" in decision.reason


def test_blank_probabilities_count_as_confident_mistakes():
    rng = np.random.default_rng(0)
    chance = rng.uniform(0.02, 0.98, 3000)
    columns = {"actual": 1.0 * (rng.random(3000) < chance), "v1": 0.5 + 0.8 * (chance - 0.5), "v2": chance}
    table = pl.DataFrame({"time": np.arange(3000), **columns})
    skipping = blanked(table, "v2", pl.col("time") % 120 == 60)
    assert against(tse.compare(skipping, "v1"), "v1")["low"] > 0
    assert tse.compare(skipping, "v1").verdict == "inconclusive"


@pytest.mark.parametrize(
    "gaps", [pl.col("origin") < day(40), pl.int_range(pl.len()) % 150 == 0, pl.col("actual") > 110]
)
def test_a_rivals_gaps_change_nothing_in_a_comparison(gaps):
    table = panel(v1=4, v2=3, v3=3)
    whole, gappy = (tse.compare(own, "v1", ["v2", "v3"]) for own in (table, blanked(table, "v3", gaps)))
    assert against(gappy, "v1", "v2") == pytest.approx(against(whole, "v1", "v2"))
    assert gappy.record.rows.used == len(table)


def test_a_model_may_be_called_none():
    table = blanked(panel(v1=4, v2=2, late=3), "late", pl.col("origin") < day(60))
    scores = [
        tse.compare(table.rename({"late": name}), "v1", ["v2", name]).record.leaderboard[0] for name in ("late", "None")
    ]
    assert scores[0] == scores[1]


def test_an_override_that_is_blank_leaves_the_forecast_as_it_was():
    table = blanked(panel(), "v2", pl.int_range(pl.len()) % 7 > 0)
    final = table["v2"].fill_null(table["v1"])
    expected = [(values - table["actual"]).abs().mean() for values in (table["v1"], final)]
    assert tse.value_added(table, ["v1", "v2"], "mae")["mae"].to_list() == pytest.approx(expected)


def stale(table):
    try:
        tse.compare(table, "v1", max_staleness=3, as_of=day(121))
    except tse.InputError as error:
        return "stale" in str(error)
    return False


def test_data_is_stale_when_most_series_or_most_of_the_volume_have_stopped():
    table, first, early = panel(), pl.col("series") == "s0", pl.col("time") < day(60)
    assert stale(table.filter(first | early))
    assert stale(table.with_columns(pl.when(first | early).then("actual")))
    assert not stale(table.filter(~first | early))
    assert stale(table.filter(~first | early).with_columns(pl.col("actual", "v1", "v2") * (1 + 20 * first)))


def test_series_that_replace_each_other_are_no_stopped_feed():
    launch = pl.col("series").str.slice(1).cast(int) * 4
    living = (pl.col("time") - day(1)).dt.total_days().is_between(launch, launch + 20)
    assert not stale(panel(series=30).filter(living))


@pytest.mark.parametrize(("incumbent", "verdict"), [("v1", "accept"), ("v2", "reject")])
@pytest.mark.parametrize("size", [1, 100])
def test_a_series_with_no_actuals_counts_for_as_much_as_its_forecasts_differ(incumbent, verdict, size):
    rng, first = np.random.default_rng(0), pl.col("series") == 0
    table = from_errors(v1=rng.normal(0, 8, (20, 50)), v2=rng.normal(0, 5, (20, 50)))
    table = table.with_columns(pl.col("v1", "v2") * pl.when(first).then(size).otherwise(1))
    decision = tse.compare(blanked(table, "actual", first), incumbent)
    assert decision.verdict == (verdict if size == 1 else "inconclusive")
    assert ("20 missing actuals" in decision.reason) == (size > 1)
