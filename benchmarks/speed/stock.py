"""Verdicts in money beside a plain verdict, and the simulation of stock beside stockpyl's. The sales are simulated."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

import tsevaluate as tse
from benchmarks.simulated import panel
from benchmarks.speed import Case

SERIES, ORIGINS, LEAD = 30_000, 52, 2
PEER_SERIES = 2000
STOCK = tse.Inventory(LEAD, holding_cost=0.2, shortage_cost=1)


def with_stockpyl(sales: np.ndarray, level: float) -> float:
    """One base stock with backorders, a series at a time. Its lead time counts the review period too."""
    from stockpyl.sim import simulation
    from stockpyl.supply_chain_network import single_stage_system

    rule = {"policy_type": "BS", "base_stock_level": level, "initial_inventory_level": level}
    rule |= {"holding_cost": 0.2, "stockout_cost": 1, "shipment_lead_time": LEAD + 1, "demand_type": "D"}
    systems = (single_stage_system(demand_list=own.tolist(), **rule) for own in sales)
    return sum(simulation(system, sales.shape[1], progress_bar=False, consistency_checks="N") for system in systems)


def cases() -> Iterator[Case]:
    table, history = panel(SERIES, ORIGINS, LEAD + 2, 3, step=1, past=52)
    plain = partial(tse.compare, table, "m0", history=history)
    data = f"{SERIES:,} series, {ORIGINS} origins, 4 steps, 3 models"
    rivals = {"peers": {"a plain compare": plain}, "goals": {"a plain compare": 0.25}}
    yield Case("compare in stock", data, partial(plain, inventory=STOCK), **rivals)
    by_row = partial(plain, shortage_cost=1, excess_cost=0.2, forecasts_are="means")
    yield Case("compare on the cost by row", data, by_row, **rivals)
    table, history = panel(PEER_SERIES, ORIGINS, LEAD + 1, 1, step=1, past=1)
    sales, level = history["y"].to_numpy().reshape(PEER_SERIES, -1)[:, 1:], 30.0 * (LEAD + 1)
    start = table.select("unique_id", on_hand=level).unique()
    rule = tse.Inventory(LEAD, 0.2, 1, safety_periods=0, unmet="backorder", start=start)
    ours = partial(
        tse.simulate_inventory, tse.load(table.with_columns(m0=pl.lit(30.0)), columns={"models": "m0"}), rule
    )
    theirs = partial(with_stockpyl, sales, level)
    np.testing.assert_allclose(ours()["cost"].sum(), theirs())
    data = f"{PEER_SERIES:,} series, {ORIGINS} origins"
    yield Case("simulate_inventory", data, ours, {"stockpyl": theirs}, {"stockpyl": 100})
