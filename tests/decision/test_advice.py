import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tsevaluate as tse
from tests.panels import against, day, from_errors, outcome, panel


def random_walks(**noise):
    """Each model is the last value plus noise, so none can beat the naive forecast."""
    rng = np.random.default_rng(3)
    walk = 100 + rng.normal(size=(41, 30)).cumsum(axis=0)
    origin, series = np.indices((40, 30))
    columns = {"series": series, "origin": origin, "time": origin + 1, "actual": walk[1:]}
    columns |= {name: walk[:-1] + rng.normal(0, size, (40, 30)) for name, size in noise.items()}
    return pl.DataFrame({name: values.ravel() for name, values in columns.items()})


def contenders(decision):
    return {line.model for line in decision.record.leaderboard if line.in_confidence_set}


def test_the_advice_follows_a_plain_verdict():
    assert tse.compare(panel(), "v1").recommended == "v2"
    assert tse.compare(panel(), "v2").recommended == "v2"
    assert tse.compare(panel(poor=60)).recommended == "mean"


@pytest.mark.parametrize("candidate", [0.5, 3, 9])
def test_a_baseline_that_clearly_beats_the_incumbent_is_recommended_whatever_the_candidate(candidate):
    decision = tse.compare(random_walks(v1=3, v2=candidate), "v1")
    assert (decision.verdict, decision.selected, decision.recommended) == ("reject", None, "naive")
    assert str(decision).startswith("REJECT: Switch from v1 to naive.")
    assert contenders(decision) - {"mean"} == {"naive"}


def test_a_candidate_is_recommended_where_the_better_baseline_breaks_a_constraint():
    rule = {"constraints": [{"fact": "approved", "equals": True}], "models": {"v2": {"approved": True}}}
    decision = tse.compare(random_walks(v1=3, v2=0.5), "v1", **rule)
    assert (decision.verdict, decision.recommended) == ("reject", "v2")
    rule["models"]["v2"]["approved"] = False
    assert tse.compare(random_walks(v1=3, v2=0.5), "v1", **rule).recommended == "v1"


def test_an_incumbent_that_ties_a_baseline_is_kept():
    assert tse.compare(random_walks(v1=0.02, v2=3), "v1").recommended == "v1"


def test_a_wild_rival_does_not_take_the_headline_from_the_best_candidate():
    table = panel(v1=4, v2=5, wild=4).with_columns(pl.col("wild") + 5000 * (pl.col("time") == day(7)))
    decision = tse.compare(table, "v1", ["wild", "v2"])
    assert (decision.verdict, decision.record.focus) == ("reject", "v2")


@settings(max_examples=20)
@given(st.integers(0, 10_000), st.lists(st.floats(2.4, 3.6), min_size=2, max_size=3))
def test_may_be_best_agrees_with_the_verdicts(seed, spreads):
    decision = tse.compare(panel(10, seed=seed, v1=3, **{f"m{at}": own for at, own in enumerate(spreads)}), "v1")
    rejected = {own.candidate for own in decision.record.outcomes if own.verdict == "reject"}
    assert decision.recommended in contenders(decision)
    assert ("v1" in contenders(decision)) == (decision.verdict != "accept")
    assert not rejected & contenders(decision)


@pytest.mark.parametrize("easy", [pl.col("series") != "s0", pl.col("origin") >= day(30)])
def test_a_model_on_easier_rows_does_not_top_the_leaderboard(easy):
    hard = pl.when(easy).then(1).otherwise(12)
    table = panel(v1=4, v2=2, part=3).with_columns(pl.col("actual", "v1", "v2") * hard, part=pl.when(easy).then("part"))
    board = tse.compare(table, "v1", ["part", "v2"], "mae").record.leaderboard
    assert board[0].model == "v2"
    assert next(line.value for line in board if line.model == "part") < board[0].value


@pytest.mark.parametrize(("origins", "broken"), [(12, 3), (30, 4), (52, 2), (52, 12), (400, 30)])
@pytest.mark.parametrize("disaster", [1, 6])
def test_a_candidate_that_has_lately_broken_is_not_accepted_and_the_date_is_given(origins, broken, disaster):
    old, new = np.random.default_rng(0).normal(size=(2, origins, 400))
    new *= np.where(np.arange(origins) < origins - broken, 0.5, 1.15)[:, None]
    old[3] *= disaster
    decision = tse.compare(from_errors(v1=old, v2=new), "v1")
    assert (decision.verdict, decision.recommended) == (
        "inconclusive",
        "v1",
    ) and "has been worse than v1 since" in decision.reason
    (check,) = (check for check in outcome(decision, "v2").checks if check.doubt == "recent break")
    assert f"since {origins - broken} " in check.finding


def test_a_steady_gain_is_seldom_taken_for_a_break():
    """Simulated gains that are often negative at one origin. The stated rate is 2.5%."""
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(100):
        old, new = rng.normal(size=(2, 30, 8))
        checks = tse.compare(from_errors(v1=old, v2=0.9 * new), "v1", baselines=[]).record.outcomes[0].checks
        alarms += any(check.doubt == "recent break" for check in checks)
    assert alarms <= 6


def test_the_corrected_gain_of_a_winner_is_that_of_choosing_on_the_other_origins():
    errors = np.random.default_rng(0).normal(size=(11, 6, 20))
    table = from_errors(v1=errors[0], **{f"m{at}": 0.95 * own for at, own in enumerate(errors[1:])})
    decision = tse.compare(table, "v1", baselines=[])
    gains = np.abs(errors[0]).mean(axis=1) - 0.95 * np.abs(errors[1:]).mean(axis=2)
    held_out = [gains[np.delete(gains, at, axis=1).mean(axis=1).argmax(), at] for at in range(6)]
    assert decision.record.selection.improvement == pytest.approx(np.mean(held_out))
    assert np.mean(held_out) < against(decision, "v1")["improvement"]
    assert "luck in picking the best of 10" in " ".join(str(decision).split())


def test_a_clear_winners_gain_needs_no_correction():
    decision = tse.compare(panel(v1=4, v2=1, v3=4), "v1")
    assert decision.record.selection.improvement == pytest.approx(against(decision, "v1")["improvement"])
    assert "is still" in decision.record.selection.sentence


@pytest.mark.parametrize(
    "leak",
    [
        pl.col("actual").round(1),
        pl.col("actual") * 1.01,
        (pl.col("actual") / 4).round() * 4,
        pl.when(pl.col("time") - pl.col("origin") < pl.duration(days=2)).then("actual").otherwise("v2"),
    ],
    ids=["rounded", "rescaled", "in packs", "pasted"],
)
def test_a_forecast_that_knows_the_actuals_is_accepted_only_on_the_users_word(leak):
    table = panel(v1=4, v2=5).with_columns(leak=leak)
    alone = tse.compare(tse.load(table.drop("v2"), columns={"models": ["v1", "leak"]}), "v1")
    assert (alone.verdict, alone.recommended) == ("inconclusive", "v1") and "look-ahead" in alone.reason
    loaded = tse.load(table, columns={"models": ["v1", "v2", "leak"]})
    beside = tse.compare(loaded, "v1")
    assert beside.verdict == "reject" and "look-ahead" in beside.reason
    assert tse.compare(loaded, "v1", ["leak"]).selected == tse.compare(loaded, "v1", trusted="leak").selected == "leak"


def test_rounded_forecasts_that_often_hit_are_no_look_ahead():
    table = panel(v1=1.2, v2=0.6).with_columns(pl.col("actual", "v1", "v2").round())
    assert (table["v2"] == table["actual"]).mean() > 0.4
    assert tse.compare(table, "v1").verdict == "accept"


@pytest.mark.parametrize("bias", [40, -40])
def test_safety_stock_does_not_hide_a_bias(bias):
    table, costs = panel(v1=8, v2=4), {"shortage_cost": 4, "excess_cost": 1, "forecasts_are": "means"}
    fair = tse.compare(table, "v1", **costs)
    assert fair.verdict == "accept" and not any("service target" in risk for risk in fair.record.risks)
    biased = tse.compare(table.with_columns(pl.col("v2") + bias), "v1", **costs)
    assert biased.verdict == "reject"
    assert any("v2 misses its service target" in risk for risk in biased.record.risks) == (bias < 0)


def test_forecasts_that_keep_the_order_of_the_actuals_for_a_plain_reason_are_no_look_ahead():
    rng = np.random.default_rng(0)
    rising = 100.0 * np.arange(60) ** 1.5
    growth = {
        "time": range(60),
        "actual": rising,
        "v1": rising + rng.normal(0, 900, 60),
        "v2": rising + rng.normal(0, 60, 60).round(),
    }
    level = pl.col("series").str.slice(1).cast(float) * 1000
    apart = panel(v1=40).with_columns(pl.col("actual", "v1") + level, v2=level + 100)
    for table in (pl.DataFrame(growth), apart):
        assert "look-ahead" not in tse.compare(table, "v1").reason


def test_probabilities_that_part_events_from_the_rest_without_exception_are_look_ahead():
    table = panel().with_columns(actual=1.0 * (pl.col("actual") > 110), v1=(pl.col("v1") / 200).clip(0, 1))
    decision = tse.compare(table.with_columns(v2=0.2 + 0.6 * pl.col("actual")), "v1")
    assert decision.verdict == "inconclusive" and "look-ahead" in decision.reason
