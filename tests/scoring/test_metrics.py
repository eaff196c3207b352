"""Metrics, weights and totals, against plain arithmetic on a simulated panel."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import tsevaluate as tse

LEVELS = (0.1, 0.25, 0.5, 0.75, 0.9)
KEYS = {"series": ["store", "item"]}


@pytest.fixture(scope="module")
def history():
    rng = np.random.default_rng(3)
    rows = [
        (store, item, t, float(rng.poisson(4 + 9 * k) + 1) * (t >= 3 * k), 1.0 + 2 * k)
        for store in "AB"
        for k, item in enumerate("xyz")
        for t in range(30)
    ]
    return pd.DataFrame(rows, columns=["store", "item", "time", "actual", "price"])


@pytest.fixture(scope="module")
def rows(history):
    rng = np.random.default_rng(4)
    parts = [history[history.time.between(origin + 1, origin + 4)].assign(origin=origin) for origin in (20, 23, 25)]
    frame = pd.concat(parts, ignore_index=True).sample(frac=1, random_state=0)
    return frame.assign(v1=frame.actual * rng.lognormal(0, 0.3, len(frame)), v2=rng.uniform(5, 20, len(frame)))


@pytest.fixture(scope="module")
def score(rows, history):
    def run(metric, model="v1", frame=rows, **options):
        scores = tse.score(frame, metric, history=history, columns=KEYS, models=model, **options)
        return scores if "by" in options else scores.iloc[0, -1]

    return run


def past(history, row):
    return history[(history.store == row.store) & (history["item"] == row["item"]) & (history.time <= row.origin)]


def test_point_metrics_equal_their_definitions(score, rows, history):
    y, f = rows.actual, rows.v1
    steps = [np.diff(past(history, row).actual) for _, row in rows.iterrows()]
    expected = {
        "mae": (f - y).abs().mean(),
        "mse": ((f - y) ** 2).mean(),
        "rmse": ((f - y) ** 2).mean() ** 0.5,
        "bias": (f - y).mean(),
        "mape": 100 * ((f - y) / y).abs().mean(),
        "smape": 200 * ((f - y).abs() / (f + y)).mean(),
        "wape": 100 * (f - y).abs().sum() / y.sum(),
        "mase": ((f - y).abs() / [np.abs(step).mean() for step in steps]).mean(),
        "rmsse": ((f - y) ** 2 / [(step**2).mean() for step in steps]).mean() ** 0.5,
        "qlike": (y / f + np.log(f)).mean(),
    }
    assert {name: score(name) for name in expected} == pytest.approx(expected)
    assert score("rmae", benchmark="v2") == pytest.approx(expected["mae"] / (rows.v2 - y).abs().mean())


def test_demand_metrics_equal_their_definitions(score, rows):
    short, over = (rows.actual - rows.v1).clip(lower=0), (rows.v1 - rows.actual).clip(lower=0)
    expected = {
        "cost": (rows.price * short + 0.5 * over).mean(),
        "shortage_cost": (rows.price * short).mean(),
        "excess_cost": (0.5 * over).mean(),
        "units_short": short.mean(),
        "units_over": over.mean(),
        "stockout_rate": (short > 0).mean(),
        "fill_rate": 1 - short.sum() / rows.actual.sum(),
    }
    costs = {"shortage_cost": "price", "excess_cost": 0.5, "forecasts_are": "orders"}
    assert {name: score(name, **costs) for name in expected} == pytest.approx(expected)


def test_cost_is_shown_apart_and_beside_bias_and_mae(rows):
    scores = tse.score(rows, columns=KEYS, shortage_cost=4, excess_cost=1, forecasts_are="orders")
    assert list(scores) == ["model", "cost", "shortage_cost", "excess_cost", "bias", "mae"]


def test_weights_are_a_column_or_recent_volume_or_value(score, rows, history):
    errors = (rows.v1 - rows.actual).abs()
    volume = np.array([past(history, row).actual[-4:].sum() for _, row in rows.iterrows()])
    assert score("mae", weight="price") == pytest.approx(np.average(errors, weights=rows.price))
    assert score("mae", weight="volume") == pytest.approx(np.average(errors, weights=volume))
    assert score("mae", price="price") == pytest.approx(np.average(errors, weights=volume * rows.price))


def test_a_series_younger_than_the_horizon_weighs_only_what_it_sold():
    history = pd.DataFrame({"series": [*"aaab"], "time": [1, 2, 3, 3], "actual": 10})
    frame = pd.DataFrame({"series": [*"ab"], "origin": 3, "time": 6, "actual": 10, "v1": [10, 14]})
    assert tse.score(frame, "mae", history=history, weight="volume").mae[0] == 1


def test_errors_are_summed_over_the_lead_time_before_they_are_scored(score, rows, history):
    frame = rows.assign(naive=[past(history, row).actual.iloc[-1] for _, row in rows.iterrows()])
    totals = frame[frame.time - frame.origin <= 3].groupby(["store", "item", "origin"]).sum()
    mae = {name: (totals[name] - totals.actual).abs().mean() for name in ("v1", "v2", "naive")}
    assert {name: score("mae", name, lead_time=3) for name in mae} == pytest.approx(mae)
    assert score("rmae", lead_time=3) == pytest.approx(mae["v1"] / mae["naive"])
    assert score("rmae", lead_time=3, benchmark="v2") == pytest.approx(mae["v1"] / mae["v2"])
    with pytest.raises(tse.InputError, match="steps 1 to 5"):
        score("mae", lead_time=5)


def test_each_level_of_a_hierarchy_is_scored_on_its_totals(score, rows):
    scores = score("mae", hierarchy=["total", "store", "series"], by="level").set_index("level").mae
    for level, columns in {"total": [], "store": ["store"], "series": ["store", "item"]}.items():
        totals = rows.groupby([*columns, "origin", "time"])[["actual", "v1"]].sum()
        assert scores[level] == pytest.approx((totals.v1 - totals.actual).abs().mean())


def test_a_baselines_total_is_over_the_same_members_as_the_models(score, rows, history):
    frame = rows.assign(v1=rows.v1.where(rows["item"] != "z"))
    kept = frame.dropna().assign(naive=lambda kept: [past(history, row).actual.iloc[-1] for _, row in kept.iterrows()])
    totals = kept.groupby(["origin", "time"])[["actual", "naive"]].sum()
    scores = score("bias", ["v1", "naive"], frame, hierarchy=["total"], by="level")
    assert scores.bias[1] == pytest.approx((totals.naive - totals.actual).mean())


def test_wrmsse_follows_the_m5_rules(score, rows, history):
    frame, seen, by_level = rows[rows.origin == 25].assign(all=0), history[history.time <= 25].assign(all=0), []
    for columns in ["all"], ["store"], ["item"], ["store", "item"]:
        values, errors = [], []
        for (_, own), (_, before) in zip(frame.groupby(columns), seen.groupby(columns), strict=True):
            totals, sold = own.groupby("time")[["actual", "v1"]].sum(), before.groupby("time").actual.sum()
            scale = np.mean(np.diff(np.trim_zeros(sold.to_numpy(), "f")) ** 2)
            errors.append(np.sqrt(((totals.v1 - totals.actual) ** 2).mean() / scale))
            values.append((before.actual * before.price)[before.time > 21].sum())
        by_level.append(np.average(errors, weights=values))
    found = score(
        "wrmsse", frame=frame.drop(columns="all"), hierarchy=["total", "store", "item", "series"], price="price"
    )
    assert found == pytest.approx(np.mean(by_level))


def normal_quantiles(actual, levels):
    rows = [(t, y, "v1", level, norm.ppf(level)) for t, y in enumerate(actual) for level in levels]
    return pd.DataFrame(rows, columns=["time", "actual", "model", "quantile", "forecast"])


def test_quantile_scores_equal_their_definitions():
    y = np.random.default_rng(0).normal(0.3, 1.4, 50)
    scores = tse.score(normal_quantiles(y, LEVELS), ["pinball", "wis", "coverage_80"]).iloc[0]
    losses = [(value - norm.ppf(q)) * (q - (value < norm.ppf(q))) for value in y for q in LEVELS]
    interval = 0.5 * np.abs(y)
    for alpha in 0.2, 0.5:
        edge = norm.ppf(1 - alpha / 2)
        interval += alpha / 2 * (2 * edge + 2 / alpha * np.maximum(np.abs(y) - edge, 0))
    expected = [np.mean(losses), np.mean(interval / 2.5), np.mean(np.abs(y) <= norm.ppf(0.9))]
    assert scores[1:].tolist() == pytest.approx(expected)


def test_crps_from_many_uneven_levels_nears_the_closed_form():
    y, levels = np.array([-1.0, 0.2, 2.0]), np.unique(np.r_[1:100, 30.5:50] / 100)
    exact = y * (2 * norm.cdf(y) - 1) + 2 * norm.pdf(y) - np.pi**-0.5
    assert tse.score(normal_quantiles(y, levels), "crps").crps[0] == pytest.approx(exact.mean(), rel=2e-3)


def test_a_mean_with_its_own_quantiles_orders_at_the_cost_optimal_one():
    frame, costs = normal_quantiles([0.0, 0.0], LEVELS), {"shortage_cost": 4, "excess_cost": 1}
    order = np.interp(0.8, LEVELS, norm.ppf(LEVELS))
    assert tse.score(frame, "cost", forecasts_are="means", **costs).cost[0] == pytest.approx(order)


def test_a_users_metric_is_a_function_or_a_declaration(score, rows):
    squares = (np.log(rows.v1 / rows.actual) ** 2).mean()
    assert score(lambda actual, forecast: np.log(forecast / actual) ** 2) == pytest.approx(squares)
    root = tse.Metric("root", [lambda rows: np.log(rows.forecast / rows.actual) ** 2], np.sqrt)
    assert score(root) == pytest.approx(squares**0.5)


@pytest.mark.parametrize(
    ("metric", "options", "message"),
    [
        ("cost", {"shortage_cost": 4}, "excess_cost is missing"),
        ("pinball", {}, "gave no quantiles"),
        ("mae", {"hierarchy": ["stor"]}, 'Did you mean "store"'),
        ("mae", {"hierarchy": ["total", "total"]}, "names a level twice"),
        (lambda actual, forecast: (actual - forecast).mean(), {}, "one loss for each row"),
    ],
)
def test_a_metric_that_lacks_what_it_needs_says_so(score, metric, options, message):
    with pytest.raises(tse.InputError, match=message):
        score(metric, **options)


def test_a_term_reads_the_settings_of_the_call(score):
    priced = tse.Metric("priced", [lambda rows: rows.settings.season * rows.abs_error])
    assert score(priced, season=3) == pytest.approx(3 * score("mae"))
