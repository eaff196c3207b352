import datetime
import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit

import tsevaluate as tse
from tsevaluate.api.comparing import task_of
from tsevaluate.cli.app import run
from tsevaluate.decision.rules.reading import read_policy

AT_MOST_4 = [{"metric": "false_positive_rate", "max": 0.04}]
COSTS = {"miss_cost": 10, "false_alarm_cost": 1}


def fraud():
    """400 frauds come first. B has 24 fewer misses than A, and 540 more false alarms."""
    row = np.arange(20_000)
    a, b = (row < 280) | ((row >= 400) & (row < 1016)), ((row >= 20) & (row < 324)) | ((row >= 700) & (row < 1856))
    return pl.DataFrame({"actual": row < 400, "none": False, "A": a, "B": b}).cast(pl.Int64)


def shuffled(table):
    return table[np.random.default_rng(0).permutation(len(table))]


def dated(table):
    return shuffled(table).with_columns(
        date=datetime.date(2025, 1, 1) + pl.duration(days=pl.int_range(pl.len()) // 100)
    )


def chances(seed=0, rows=1500, rate=0.1, **separations):
    rng = np.random.default_rng(seed)
    actual = (rng.random(rows) < rate) * 1
    models = {
        name: expit(d * actual + rng.normal(size=rows) - 2) for name, d in (separations or {"v1": 1, "v2": 3}).items()
    }
    return pl.DataFrame({"time": range(rows), "actual": actual, **models})


def operating(decision):
    return {one.model: one for one in decision.record.events.operating}


SHAPES = {
    "no time, sorted by outcome": lambda table: table,
    "an id": lambda table: table.with_columns(transaction_id=pl.format("t{}", pl.int_range(pl.len()))),
    "an integer time": lambda table: shuffled(table).with_row_index("time"),
    "a date": dated,
    "a date and an id": lambda table: dated(table).with_row_index("id"),
    "booleans in pandas": lambda table: table.cast(pl.Boolean).to_pandas(),
    "an amount": lambda table: table.with_columns(amount=pl.int_range(pl.len()) % 977 + 0.5),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_tie_on_cost_is_settled_by_the_limit_on_false_positives(shape):
    events = {"miss_cost": 340, "false_alarm_cost": 18, "owner": "Risk", "source": "2026 losses"}
    decision = tse.compare(SHAPES[shape](fraud()), "none", policy={"events": events, "constraints": AT_MOST_4})
    record = decision.record
    assert (decision.verdict, decision.selected) == ("accept", "A")
    (tie,) = record.rivals
    assert (tie.reference, tie.total) == ("B", pytest.approx(1560))
    assert tie.low < 0 < tie.high
    assert record.scores["B"]["false_positive_rate"] == pytest.approx(0.059, abs=1e-4)
    assert record.scores["A"]["cost_per_1000"] == pytest.approx((120 * 340 + 616 * 18) / 20)
    assert [(one.verdict, one.binding) for one in record.outcomes][1] == ("reject", "false-positive rate at most 4%")
    assert 'B cannot be told apart from it on cost, but breaks "false-positive rate at most 4%"' in decision.reason
    assert (operating(decision)["A"].missed, operating(decision)["B"].false_alarms) == (120, 1156)
    assert (record.costs.owner, record.costs.source) == ("Risk", "2026 losses")


@pytest.mark.parametrize("more", [{}, {"forecasts_are": "orders"}, {"metric": "cost"}])
def test_a_miss_is_a_unit_short(more):
    options = {"shortage_cost": 340, "excess_cost": 18, "constraints": AT_MOST_4, **more}
    decision = tse.compare(fraud().drop("none"), "flag_nothing", **options)
    assert decision.selected == "A"
    assert decision.record.comparisons[0].total == pytest.approx(280 * 340 - 616 * 18)


def test_the_order_of_records_with_no_time_changes_nothing():
    one, other = (tse.compare(table, "none", **COSTS).record.comparisons[0] for table in (fraud(), shuffled(fraud())))
    assert (one.low, one.high) == pytest.approx((other.low, other.high))


def test_repeated_records_add_no_evidence():
    once = shuffled(fraud())[:4000].with_row_index("customer_id")
    one, other = (tse.compare(table, "none", **COSTS).record.comparisons[0] for table in (once, pl.concat([once] * 4)))
    assert (one.low, one.high) == pytest.approx((other.low, other.high))


def test_a_few_repeated_dates_are_still_duplicates():
    table = chances(rows=100)
    with pytest.raises(tse.InputError, match="duplicate"):
        tse.load(pl.concat([table, table]))


def test_flagging_everything_need_be_beaten_only_where_the_limits_allow_it():
    table, costs = fraud().drop("B"), {"miss_cost": 5000, "false_alarm_cost": 1}
    assert tse.compare(table, "none", **costs).record.outcomes[0].binding == "cost better than flag_everything"
    assert tse.compare(table, "none", constraints=AT_MOST_4, **costs).selected == "A"


def test_with_no_costs_the_brier_score_is_held_against_the_base_rate():
    record = tse.compare(chances().with_columns(v1=0.9, v2=0.5), "v1").record
    assert (record.kind, record.metric, record.verdict) == ("events", "brier", "reject")
    assert record.outcomes[0].binding == "Brier score better than base_rate"


def test_a_metric_of_quantities_keeps_a_table_of_zeros_and_ones_a_forecast():
    assert tse.compare(chances(), "v1", metric="rmse").record.kind == "forecasts"


def test_the_auc_interval_is_delongs():
    table = chances(rows=4000, v1=1.0, v2=1.2).drop("time").with_columns(pl.col("v1", "v2").round(2))
    event = table["actual"].to_numpy() == 1
    wins = [np.sign(np.subtract.outer(p[event], p[~event])) / 2 + 0.5 for p in table.select("v1", "v2").to_numpy().T]
    gain = wins[1] - wins[0]
    error = np.sqrt(sum(gain.mean(axis=axis).var(ddof=1) / gain.shape[1 - axis] for axis in (0, 1)))
    found = tse.compare(table, "v1", metric="auc").record.comparisons[0]
    assert found.improvement == pytest.approx(gain.mean())
    unskewed = min(found.high - found.improvement, found.improvement - found.low)  # the other side allows for skew
    assert unskewed == pytest.approx(stats.norm.ppf(0.975) * error, rel=0.003)


def test_a_guardrail_on_auc_ranks_within_each_segment():
    table = chances(v1=1, v2=3).with_columns(region=pl.Series(["n", "s"] * 750))
    table = table.with_columns(v2=pl.when(pl.col("region") == "s").then(1 - pl.col("v2") / 100).otherwise("v2"))
    decision = tse.compare(table, "v1", constraints=[{"metric": "auc", "min": 0.6, "each": "region"}])
    south = tse.score(table, "auc", by="region", models="v2")["auc"][1]
    assert decision.record.outcomes[0].checks[0].estimate == pytest.approx(south)


def cheapest(scores, actual, miss):
    return min(np.mean(np.where(scores >= t, 1 - actual, miss * actual)) for t in [*scores.ravel(), np.inf])


@given(st.integers(0, 10**6), st.sampled_from([1, 3, 30]))
@settings(max_examples=15)
def test_each_threshold_is_the_cheapest_on_the_development_period(seed, miss):
    table = chances(seed, rows=300, rate=0.3)
    decision = tse.compare(table, "v1", miss_cost=miss, false_alarm_cost=1, development_until=149)
    actual = table["actual"].to_numpy()[:150]
    for model, own in operating(decision).items():
        scores = table[model].to_numpy()[:150]
        flag = scores >= (np.inf if own.threshold is None else own.threshold)
        assert np.mean(np.where(flag, 1 - actual, miss * actual)) == pytest.approx(cheapest(scores, actual, miss))
    for line in decision.record.events.sensitivity:
        best = [1000 * cheapest(table[one.model].to_numpy()[:150], actual, line.ratio) for one in line.models]
        assert [one.cost_per_1000 for one in line.models] == pytest.approx(best)


@given(st.integers(0, 10**6), st.sampled_from([None, "sigmoid", "isotonic"]), st.sampled_from([None, 199]))
@settings(max_examples=20)
def test_evaluation_outcomes_never_move_a_threshold_or_a_calibration(seed, calibration, until):
    table, rng = chances(seed, rows=600, rate=0.3), np.random.default_rng(seed)
    other = pl.Series(rng.choice([0, 1, np.nan], 600, p=[0.3, 0.6, 0.1]))
    changed = table.with_columns(actual=pl.when(pl.col("time") < 200).then("actual").otherwise(other))
    limits = [{"metric": "false_positive_rate", "max": 0.2}]
    options = {"calibration": calibration, "development_until": until, "constraints": limits, "prevalence": 0.1}
    results = []
    for own in (table, changed):
        with task_of(own, read_policy(incumbent="v1", **options, **COSTS), {}, {}) as subject:
            scored = subject.parts.head
            results.append([scored.column(name, model) for name in ("forecast", "flag") for model in ("v1", "v2")])
            results[-1].append([scored.settings.threshold[model] for model in ("v1", "v2")])
    for before, after in zip(*results, strict=True):
        np.testing.assert_array_equal(before, after)


def test_forecasts_made_before_the_development_outcomes_were_known_are_not_scored():
    rows = tse.compare(chances(), "v1", h=5, settle=3, development_until=499, **COSTS).record.rows
    assert list(rows.dropped.values()) == [500, 4 + 3, 3]
    assert rows.read == 1500


def test_a_standing_review_keeps_its_thresholds_from_look_to_look():
    options = {"review": {"start": 500}, "constraints": [{"metric": "false_positive_rate", "max": 0.1}], **COSTS}
    first, last = (tse.compare(chances()[:rows], "v1", **options).record.events for rows in (800, 1500))
    assert [one.threshold for one in first.operating] == [one.threshold for one in last.operating]
    with pytest.raises(tse.InputError, match="development_until"):
        tse.compare(chances(), "v1", review={}, **COSTS)


@pytest.mark.parametrize("options", [{"miss_cost": 500, "false_alarm_cost": 1}, {"metric": "recall"}])
def test_a_threshold_is_fitted_inside_its_limit(options):
    decision = tse.compare(chances(rows=9000), "v1", constraints=AT_MOST_4, **options)
    (aim,) = operating(decision)["v2"].aims
    assert 0.01 < aim.reached <= aim.aim < 0.032
    assert decision.selected == "v2"


def test_a_fixed_threshold_stays_while_another_is_fitted():
    own = operating(tse.compare(chances(), "v1", threshold={"v1": 0.5}, **COSTS))
    assert (own["v1"].source, own["v1"].threshold, own["v2"].source) == ("policy", 0.5, "fitted")


def test_with_no_times_the_costs_set_the_threshold():
    own = operating(tse.compare(chances().drop("time"), "v1", **COSTS))["v2"]
    assert (own.source, own.threshold) == ("costs", pytest.approx(1 / 11))


def test_a_miss_can_cost_each_records_own_amount():
    table = chances().with_columns(value=pl.col("time") % 50 + 1.0)
    scores = tse.compare(table, "v1", miss_cost="value", false_alarm_cost=2, threshold=0.4).record.scores
    flag, event = table["v2"].to_numpy() >= 0.4, table["actual"].to_numpy() == 1
    assert scores["v2"]["cost"] == pytest.approx(
        ((event & ~flag) * table["value"].to_numpy() + 2 * (flag & ~event)).mean()
    )


@pytest.mark.parametrize("calibration", ["sigmoid", "isotonic"])
def test_calibration_rescues_raw_scores(calibration):
    table = chances(rows=6000).with_columns(v2=pl.col("v2") * 3 - 1)
    decision = tse.compare(table, "v1", ["v2"], "log_loss", calibration=calibration)
    bins = decision.record.events.reliability[1].bins
    assert decision.selected == "v2"
    assert (sum(one.rows for one in bins), sum(one.events for one in bins)) == (4000, table["actual"][2000:].sum())
    assert sum(one.forecast * one.rows for one in bins) == pytest.approx(table["actual"][2000:].sum(), rel=0.15)


@pytest.mark.parametrize("calibration", ["sigmoid", "isotonic"])
def test_a_calibrated_threshold_is_also_given_on_the_models_own_scale(calibration):
    table = chances()
    own = operating(tse.compare(table, "v1", calibration=calibration, **COSTS))["v2"]
    assert (table["v2"][500:] >= own.uncalibrated).sum() == own.caught + own.false_alarms > 0


def seeded(layout):
    table = chances(rows=600, rate=0.2, v1=1, a=2, b=2, c=2)
    if layout == "names":
        return table.rename({run: f"v2_seed{at}" for at, run in enumerate("abc")}), {}
    if layout == "stated":
        return table, {"seeds": {"v2": ["a", "b", "c"]}}
    return pl.concat([table.select("time", "actual", "v1", v2=run, seed=at) for at, run in enumerate("abc")]), {}


@pytest.mark.parametrize("layout", ["names", "stated", "column"])
def test_one_threshold_has_the_lowest_mean_cost_over_seeds(layout):
    table, options = seeded(layout)
    decision, plain = tse.compare(table, "v1", **options, **COSTS), seeded("stated")[0]
    own, runs, actual = operating(decision)["v2"], plain.select("a", "b", "c").to_numpy().T, plain["actual"].to_numpy()
    costs = np.where(runs >= own.threshold, 1 - actual, 10 * actual)
    assert (own.seeds, decision.record.protocol.simultaneous, decision.record.rows.used) == (3, 1, 400)
    assert costs[:, :200].mean() == pytest.approx(cheapest(runs[:, :200], actual[:200], 10))
    assert decision.record.scores["v2"]["cost"] == pytest.approx(costs[:, 200:].mean())
    assert decision.record.scores["v2"]["brier"] == pytest.approx(np.mean((runs - actual)[:, 200:] ** 2))


def test_seeds_add_no_evidence():
    table = chances()
    copies = table.select("time", "actual", "v1", **{f"v2_seed{at}": "v2" for at in range(9)})
    one, many = (tse.compare(own, "v1", **COSTS).record.comparisons[0] for own in (table, copies))
    assert (one.low, one.high) == pytest.approx((many.low, many.high))


def test_a_lower_prevalence_can_turn_the_verdict():
    table = fraud().drop("B")
    assert tse.compare(table, "none", **COSTS).verdict == "accept"
    assert tse.compare(table, "none", prevalence=0.001, **COSTS).verdict == "reject"


def test_two_right_flags_do_not_show_a_precision_at_any_prevalence():
    table = fraud().with_columns(A=(pl.int_range(pl.len()) < 2).cast(pl.Int64)).drop("B")
    decision = tse.compare(table, "none", prevalence=0.01, constraints=[{"metric": "precision", "min": 0.9}], **COSTS)
    assert decision.record.outcomes[0].checks[0].status == "unsure"


def test_a_lead_must_survive_the_misses_that_few_events_could_hide():
    def verdict(events, **options):
        row = np.arange(100 * events)
        actual = row % 100 == 0
        table = pl.DataFrame({"actual": actual, "old": actual | (row % 100 == 1), "new": actual})
        table = table.with_columns(time=row // 100) if options else table
        return tse.compare(table, "old", "new", miss_cost=20, false_alarm_cost=1, **options).record.outcomes[0]

    assert verdict(3).binding == "at least 5 events"
    assert verdict(30).binding == "a lead that survives unseen misses"
    assert verdict(300).verdict == "accept"
    assert verdict(100, review=None).verdict == "accept"
    assert verdict(100, review={}).binding == "a lead that survives unseen misses"  # each look is another chance


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"development_until": 2, **COSTS}, "later development_until="),
        ({"development_until": 5000, **COSTS}, "earlier development_until="),
        ({"metric": "recall"}, "nothing to fit a threshold"),
        ({"miss_cost": 3}, "false_alarm_cost is missing"),
        ({"shortage_cost": 3, **COSTS}, "the same cost"),
        ({"threshold": {"v3": 0.5}}, 'no model "v3"'),
        ({"policy": {"miss_cost": 3}}, r"belongs under \[events\]"),
        ({"calibration": "isotnic"}, 'Did you mean "isotonic"'),
        ({"constraints": [{"metric": "auc", "min": 0.7, "since": 900}]}, "each ="),
    ],
)
def test_bad_input_gets_its_remedy(options, remedy):
    with pytest.raises(tse.InputError, match=remedy):
        tse.compare(chances(), "v1", **options)


def command(*words):
    with pytest.raises(SystemExit) as ended:
        run([str(word) for word in words])
    return ended.value.code


def test_recession_probabilities_reach_a_verdict_on_cost_that_verifies(data, tmp_path):
    source, saved = data / "spf_recession.csv", tmp_path / "record.json"
    flags = "--column actual=recession --incumbent probit --miss-cost 5 --false-alarm-cost 1 --development-until 1984Q4"
    status = command("compare", source, *flags.split(), "--report", saved)
    record, table = json.loads(saved.read_text()), pl.read_csv(source)
    assert status == {"accept": 0, "inconclusive": 4}[record["verdict"]]
    late = table[65:]
    for own in record["events"]["operating"]:
        flag, event = late[own["model"]] >= own["threshold"], late["recession"] == 1
        cost = 5 * (event & ~flag).mean() + (flag & ~event).mean()
        assert record["scores"][own["model"]]["cost"] == pytest.approx(cost)
    assert [(line["ratio"], line["winner"]) for line in record["events"]["sensitivity"]] == [
        (r, "spf") for r in (1, 2, 5)
    ]
    assert "--development-until 1984Q4" in record["provenance"]["command"]
    assert command("verify", saved, source) == 0
    table[0, "spf"] = 0.03  # in the development period, and too small to move a threshold
    table.write_csv(tmp_path / "changed.csv")
    assert any("data_fingerprint" in line for line in tse.verify(saved, tmp_path / "changed.csv"))


@pytest.mark.parametrize("make", [chances, fraud, lambda: seeded("names")[0]])
def test_a_new_policy_for_events_runs_with_its_suggestions_switched_on(make, tmp_path):
    source, policy = tmp_path / "records.csv", tmp_path / "policy.toml"
    make().write_csv(source)
    assert command("policy", "init", source, "--output", policy) == 0
    assert tse.compare(source, policy=policy).record.metric == "brier"
    text = policy.read_text()
    for key in ("miss_cost", "false_alarm_cost", "prevalence", "cost_ratios", "calibration"):
        text = text.replace(f"# {key} =", f"{key} =")
    policy.write_text(text)
    assert tse.compare(source, policy=policy).record.metric == "cost"


def test_events_are_not_added_up():
    chances = np.random.default_rng(0).random((3, 200))
    days = np.datetime64("2024-01-01") + np.arange(200).astype("m8[D]")
    frame = pl.DataFrame({"time": days, "actual": chances[0].round(), "a": chances[1], "b": chances[2]})
    with pytest.raises(tse.InputError, match="adds up quantities"):
        tse.compare(frame, "a", total_by="week")
