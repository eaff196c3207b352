import math
import statistics

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tsevaluate as tse

NORMAL = statistics.NormalDist()


def panel(seed=0, series=3, origins=12, review=1, h=6, past=0):
    """Simulated sales and two models, in quarters of a unit so that no sum is rounded."""
    rng = np.random.default_rng(seed)
    sales = rng.poisson(rng.uniform(0.5, 20, (series, 1)), (series, past + origins * review + h + 1)).astype(float)
    item, window, step = np.indices((series, origins, h)).reshape(3, -1)
    origin = past + window * review
    table = pl.DataFrame({"series": [f"s{i}" for i in item], "origin": origin, "time": origin + step + 1})
    level = sales.mean(axis=1)[item]
    models = {name: np.round(4 * level * rng.uniform(0.5, 1.5, len(item))) / 4 for name in ("v1", "v2")}
    item_at, time = np.indices(sales.shape).reshape(2, -1)
    history = pl.DataFrame({"series": [f"s{i}" for i in item_at], "time": time, "actual": sales.ravel()})
    return table.with_columns(actual=sales[item, origin + step + 1], **models), history


def loaded(table, history=None):
    return tse.load(table, history, columns={"models": [name for name in table.columns if name in ("v1", "v2")]})


def plain_loop(rows, model, lead, review, safety, backorder, pack, order_cost, on_hand, due):
    forecast = {(row["origin"], row["time"]): row[model] for row in rows}
    demand = {row["time"]: row["actual"] for row in rows}
    origins = sorted({row["origin"] for row in rows})
    on_order, owed, result = {origins[0] + k: amount for k, amount in enumerate(due, 1)}, 0.0, []
    for time in range(origins[0] + 1, origins[-1] + lead + review + 1):
        order = 0.0
        if time - 1 in origins:
            ahead = [forecast[time - 1, time + k] for k in range(lead + review + math.ceil(safety))]
            target = sum(value * min(1, lead + review + safety - k) for k, value in enumerate(ahead))
            order = max(0.0, target - on_hand - sum(on_order.values()) + owed)
            order = round(order / pack) * pack if pack else order
            on_order[time + lead] = on_order.get(time + lead, 0) + order
        on_hand += on_order.pop(time, 0)
        sold = min(on_hand, demand[time] + owed)
        short = demand[time] + owed - sold
        on_hand, owed = on_hand - sold, short if backorder else 0.0
        result.append((time, on_hand, order, short, 0.2 * on_hand + short + order_cost * (order > 0)))
    return result


AMOUNT = st.integers(0, 30).map(float)
RULE = st.fixed_dictionaries(
    {
        "lead": st.integers(0, 4),
        "review": st.integers(1, 3),
        "safety": st.sampled_from([0.0, 0.5, 1.0, 1.75]),
        "backorder": st.booleans(),
        "pack": st.sampled_from([0.25, 1.0, 6.0]),
        "order_cost": st.sampled_from([0.0, 3.0]),
        "on_hand": AMOUNT,
        "due": st.tuples(AMOUNT, AMOUNT, AMOUNT),
    }
)


@given(st.lists(RULE, min_size=1, max_size=4), st.integers(0, 99), st.booleans())
def test_it_agrees_with_a_plain_loop_when_every_series_has_its_own_rule(rules, seed, packed):
    tables, start = [], []
    for at, rule in enumerate(rules):
        table, _ = panel(seed + at, 1, origins=2 + (seed + 5 * at) % 9, review=rule["review"], h=9, past=at)
        columns = {name: pl.lit(rule[name]) for name in ("safety", "backorder", "pack", "order_cost")}
        tables.append(table.with_columns(series=pl.lit(f"s{at}"), weeks=rule["lead"], **columns))
        start.append((f"s{at}", rule["on_hand"], *rule["due"]))
    stock = tse.Inventory(
        lead_time="weeks",
        safety_periods="safety",
        backorder_where="backorder",
        pack_size="pack" if packed else None,
        order_cost="order_cost",
        start=pl.DataFrame(start, ["series", "on_hand", "due_1", "due_2", "due_3"], orient="row"),
    )
    found = tse.simulate_inventory(loaded(pl.concat(tables).sample(fraction=1, shuffle=True, seed=seed)), stock)
    expected = [
        row
        for model in ("v1", "v2")
        for table, rule in zip(tables, rules, strict=True)
        for row in plain_loop(table.to_dicts(), model, **rule | {"pack": rule["pack"] if packed else None})
    ]
    assert found.columns == ["model", "series", "time", "on_hand", "ordered", "short", "cost"]
    np.testing.assert_allclose(found.drop("model", "series").to_numpy(), expected, atol=1e-9)


def test_it_reproduces_the_weekly_costs_that_vn2_published(data):
    stock = tse.Inventory(2, 0.2, 1.0, safety_periods=1, pack_size=1, start=data / "vn2_start.csv")
    found = tse.simulate_inventory(data / "vn2_benchmark.parquet", stock, data / "vn2_sales.parquet")
    weekly = found.group_by("time").agg(pl.col("cost").sum()).sort("time")["cost"]
    assert weekly.to_list() == pytest.approx([380.6, 533.2, 784.8, 915.4, 733.2, 603.2, 604.0, 693.4])
    assert weekly[2:].sum() == pytest.approx(4334.0)


@pytest.mark.parametrize("lead", [0, 1, 3])
def test_it_agrees_with_stockpyl_on_a_base_stock_with_backorders(lead):
    network = pytest.importorskip("stockpyl.supply_chain_network")
    sim = pytest.importorskip("stockpyl.sim")
    table, history = panel(series=1, origins=40, h=lead + 1)
    sales, level = history["actual"][1 : 41 + lead].to_list(), 14.0 * (lead + 1)
    # stockpyl orders after a period's demand, so its lead time counts the review period too.
    system = network.single_stage_system(
        holding_cost=0.2,
        stockout_cost=1,
        shipment_lead_time=lead + 1,
        demand_type="D",
        demand_list=sales,
        policy_type="BS",
        base_stock_level=level,
        initial_inventory_level=level,
    )
    sim.simulation(system, len(sales), progress_bar=False)
    stock = tse.Inventory(lead, safety_periods=0, unmet="backorder", start={"series": ["s0"], "on_hand": [level]})
    found = tse.simulate_inventory(loaded(table.drop("v2").with_columns(v1=14.0)), stock)
    expected = [state.total_cost_incurred for state in system.nodes[0].state_vars[: len(sales)]]
    assert found["cost"].to_list() == pytest.approx(expected) and sum(expected) > 0


def test_without_a_starting_stock_the_first_scored_period_is_as_if_the_rule_had_always_run():
    table, _ = panel(origins=20)
    table, stock = table.with_columns(v1=12.0), tse.Inventory(3, safety_periods=0.5, unmet="backorder")
    whole = tse.simulate_inventory(loaded(table), stock, models="v1")
    late = tse.simulate_inventory(loaded(table.filter(pl.col("origin") >= 8)), stock, models="v1")
    assert whole["time"].min() == 4 and late["time"].min() == 12
    assert late["cost"].to_list() == pytest.approx(whole.filter(pl.col("time") >= 12)["cost"].to_list())


@pytest.mark.parametrize("rule", [{}, {"service_level": 0.9, "unmet": "backorder"}, {"safety_periods": 1}])
@pytest.mark.parametrize("past", [0, 30])
def test_no_order_depends_on_later_sales(rule, past):
    table, history = panel(origins=25, past=past)
    cut, stock = past + 12, tse.Inventory(**rule)
    changed = pl.when(pl.col("time") > cut).then(pl.col("actual") * 3 + 7).otherwise("actual").alias("actual")
    one, other = (
        tse.simulate_inventory(loaded(*pair), stock, models=["v1", "naive", "mean"])
        for pair in ((table, history), (table.with_columns(changed), history.with_columns(changed)))
    )
    early = pl.col("time") <= cut + 1
    assert one.filter(early)["ordered"].to_list() == pytest.approx(other.filter(early)["ordered"].to_list())
    assert not one["ordered"].equals(other["ordered"])


def test_safety_stock_leaves_a_bias_in_place():
    table, history = panel(origins=30, past=20)
    table = table.with_columns(pl.col("actual") + 50, v1=pl.col("v1") + 50, v2=pl.col("v1") + 46)
    history = history.with_columns(pl.col("actual") + 50)
    found = tse.simulate_inventory(loaded(table, history), tse.Inventory(2, unmet="backorder"))
    net = (found["on_hand"] - found["short"]).to_numpy().reshape(2, -1)
    np.testing.assert_allclose(net[0] - net[1], 3 * 4)


@pytest.mark.parametrize(("lead", "review", "origins"), [(0, 1, 60), (4, 1, 60), (3, 2, 40), (2, 1, 3)])
def test_an_unbiased_model_gets_about_the_service_level_asked_for(lead, review, origins):
    table, history = panel(series=400, origins=origins, review=review, past=60)
    sales = np.random.default_rng(1).normal(100, 10, history.height)
    history = history.with_columns(actual=sales)
    table = table.drop("actual", "v2").with_columns(v1=100.0)
    found = tse.simulate_inventory(table, tse.Inventory(lead, service_level=0.9, unmet="backorder"), history)
    before_delivery = found.filter((pl.col("time") - 60 - lead) % review == 0)
    assert (before_delivery["short"] == 0).mean() == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("level", [0.9, 0.8, 0.99, 0.3])
def test_quantiles_set_their_own_safety_stock(level):
    table, _ = panel(series=1, h=4)
    quantiles = {f"v1-q{q}": pl.lit(50 + 5 * NORMAL.inv_cdf(q)) for q in (0.1, 0.5, 0.9)}
    table = table.drop("v1", "v2").with_columns(actual=pl.col("time") % 2 + 20.0, **quantiles)
    found = tse.simulate_inventory(table, tse.Inventory(3, service_level=level))
    assert found["on_hand"].to_list() == pytest.approx([200 + 10 * NORMAL.inv_cdf(level) - 82] * 12)


def test_a_review_period_uses_every_other_origin():
    table, _ = panel()
    stock = tse.Inventory(safety_periods=1, review_period=2)
    expected = tse.simulate_inventory(loaded(table.filter(pl.col("origin") % 2 == 0)), tse.Inventory(safety_periods=1))
    assert tse.simulate_inventory(loaded(table), stock).equals(expected)


def test_where_a_forecast_is_blank_the_target_before_it_stands():
    table = panel()[0].with_columns(v1=9.0, v2=pl.when(~pl.col("origin").is_in([0, 5])).then(9.0))
    found = tse.simulate_inventory(loaded(table), tse.Inventory(safety_periods=0, unmet="backorder"))
    one, other = (found.filter(pl.col("time") > 3, model=name)["cost"].to_list() for name in ("v1", "v2"))
    assert one == pytest.approx(other)
    assert found.filter(model="v2", time=3)["cost"].null_count() == 3


def test_keys_in_a_starting_stock_file_keep_their_zeros(tmp_path):
    table = (
        panel(series=2)[0].with_columns(pl.col("series").replace({"s0": "007", "s1": "7"})).rename({"series": "art"})
    )
    (tmp_path / "start.csv").write_text("art,on_hand\n7,1000\n007,2000\n")
    forecasts = tse.load(table, columns={"series": "art"})
    found = tse.simulate_inventory(forecasts, tse.Inventory(start=tmp_path / "start.csv")).filter(time=1, model="v1")
    assert found["on_hand"].to_list() == pytest.approx([2000, 1000], abs=50)


S1 = pl.col("series") == "s1"


@pytest.mark.parametrize(
    ("change", "rule", "words"),
    [
        (None, {"lead_time": 6}, 'horizon of series "s0".*Forecast 7 steps'),
        (~S1 | (pl.col("time") - pl.col("origin") < 3), {}, 'horizon of series "s1" is too short'),
        (~S1 | (pl.col("origin") != 4), {}, 'origins of series "s1" are irregular.*review.period'),
        (None, {"holding_cost": "rate"}, '"rate" is -1 for series "s1".*0 or more'),
        (None, {"holding_cost": "v2"}, '"v2" runs from .* within series "s0"'),
        (None, {"holding_cost": -1}, "holding_cost must be a number, 0 or more"),
        (None, {"lead_time": 1.5}, "whole number"),
        (None, {"pack_size": "packs"}, 'no column "packs"'),
        (None, {"service_level": 95}, "between 0 and 1"),
        (None, {"service_level": 0.9, "safety_periods": 1}, "Keep one"),
        (None, {"unmet": "wait"}, '"lost" or "backorder"'),
        (None, {"in_stock": "rate"}, "true or false"),
        (None, {"start": {"series": ["s0", "s2"], "on_hand": [1, 1]}}, 'no row for series "s1"'),
        (None, {"start": {"series": ["s0", "s1", "s2"], "on_hand": [1, -2, 1]}}, 'is -2 for series "s1"'),
        (None, {"start": {"series": ["s0"], "on_hand": [1], "due1": [1]}}, '"due1"'),
        (None, {"start": {"series": ["s0", "s0"], "on_hand": [1, 2]}}, "several rows"),
    ],
)
def test_bad_input_is_refused_by_name(change, rule, words):
    table = panel()[0].with_columns(rate=pl.when(S1).then(-1).otherwise(1))
    with pytest.raises(tse.InputError, match=words):
        tse.simulate_inventory(loaded(table if change is None else table.filter(change)), tse.Inventory(**rule))


@pytest.mark.parametrize("on_hand", [0.0, 15.0, 900.0])
def test_a_blank_first_forecast_does_not_rid_a_model_of_its_starting_stock(on_hand):
    table = panel(series=1)[0].with_columns(actual=10.0, v1=10.0, v2=pl.when(pl.col("origin") > 1).then(10.0))
    stock = tse.Inventory(2, safety_periods=0, start={"series": ["s0"], "on_hand": [on_hand], "due_2": [10.0]})
    found = tse.simulate_inventory(loaded(table), stock).filter(pl.col("time") > 4, model="v2")
    assert found["on_hand"].to_list() == [max(on_hand + 10 - 10 * time, 0) for time in found["time"]]
    assert found["short"].sum() == 0


def test_a_series_that_is_discontinued_before_its_first_delivery_is_left_out():
    table, history = panel(past=8)
    found = tse.simulate_inventory(
        loaded(table.filter((pl.col("series") != "s1") | (pl.col("time") < 11)), history), tse.Inventory()
    )
    assert found.equals(
        tse.simulate_inventory(loaded(table, history), tse.Inventory()).filter(pl.col("series") != "s1")
    )


def test_yes_and_no_are_true_and_false():
    table = panel()[0].with_columns(waits=pl.col("series") == "s1", stocked=pl.col("time") % 5 > 0)
    stock = tse.Inventory(backorder_where="waits", in_stock="stocked")
    worded = table.with_columns(pl.col("waits", "stocked").replace_strict({True: "Yes", False: "N"}))
    assert tse.simulate_inventory(loaded(worded), stock).equals(tse.simulate_inventory(loaded(table), stock))
    with pytest.raises(tse.InputError, match='"waits" is "maybe"'):
        tse.simulate_inventory(loaded(worded.with_columns(waits=pl.lit("maybe"))), stock)


def test_it_takes_the_keywords_of_load():
    table, stock = panel()[0], tse.Inventory()
    found = tse.simulate_inventory(
        table.rename({"actual": "x"}), stock, columns={"actual": "x", "models": ["v1", "v2"]}
    )
    assert found.equals(tse.simulate_inventory(loaded(table), stock))


def test_one_model_with_too_short_a_horizon_is_refused_by_name():
    table = panel()[0].with_columns(v2=pl.when(pl.col("time") - pl.col("origin") < 3).then("v2"))
    with pytest.raises(tse.InputError, match='horizon of "v2" is too short for series "s0"'):
        tse.simulate_inventory(loaded(table), tse.Inventory(lead_time=2))


def test_only_a_series_whose_demand_waits_can_start_with_backorders():
    table = panel()[0].with_columns(waits=pl.col("series") == "s1")

    def simulated(owing):
        start = table.select("series", on_hand=pl.when(pl.col("series") == owing).then(-3).otherwise(5)).unique()
        return tse.simulate_inventory(loaded(table), tse.Inventory(backorder_where="waits", start=start))

    assert len(simulated("s1"))
    with pytest.raises(tse.InputError, match=r"on_hand.*-3.*s0"):
        simulated("s0")
