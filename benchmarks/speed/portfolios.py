"""A portfolio of 500 assets over ten years, with drift and costs, on simulated daily prices."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import tsevaluate as tse
from benchmarks.speed import Case, peak_megabytes

ASSETS, DAYS, COST_BPS, CAPITAL = 500, 2520, 5, 1e8


def inputs() -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    """Prices, and long-only weights by how often they change."""
    rng, days = np.random.default_rng(0), pd.bdate_range("2010-01-01", periods=DAYS)
    prices = pd.DataFrame(100 * np.cumprod(1 + rng.normal(0.0003, 0.015, (DAYS, ASSETS)), axis=0), days).add_prefix("s")
    weights = pd.DataFrame(rng.uniform(0.8, 1.2, prices.shape), days, prices.columns)
    weights = 0.99 * weights.div(weights.sum(axis=1), axis=0)  # the rest is cash, from which vectorbt pays its fees
    return prices, {"monthly": weights.groupby(days.to_period("M")).tail(1), "daily": weights}


def ours(weights: pd.DataFrame, prices: pd.DataFrame) -> float:
    return (1 + tse.simulate_trading(weights, prices=prices, rule="positions", cost_bps=COST_BPS).net).prod()


def with_bt(weights: pd.DataFrame, prices: pd.DataFrame) -> float:
    import bt

    strategy = bt.Strategy("weights", [bt.algos.WeighTarget(weights), bt.algos.Rebalance()])
    test = bt.Backtest(
        strategy,
        prices,
        initial_capital=CAPITAL,
        commissions=lambda shares, price: abs(shares) * price * COST_BPS / 1e4,
        integer_positions=False,
    )
    test.run()
    return test.strategy.value / CAPITAL


def with_vectorbt(weights: pd.DataFrame, prices: pd.DataFrame) -> float:
    import vectorbt

    portfolio = vectorbt.Portfolio.from_orders(
        prices,
        weights.reindex(prices.index),
        size_type="targetpercent",
        fees=COST_BPS / 1e4,
        init_cash=CAPITAL,
        cash_sharing=True,
        group_by=True,
        call_seq="auto",
    )
    return (1 + portfolio.returns()).prod()


def cases() -> Iterator[Case]:
    prices, schedules = inputs()
    for often, weights in schedules.items():
        job, vectorbt = (partial(run, weights, prices) for run in (ours, with_vectorbt))
        np.testing.assert_allclose(job(), vectorbt(), rtol=1e-3)  # which also compiles vectorbt
        code = (
            f"from benchmarks.speed.portfolios import *\nprices, weights = inputs()\nours(weights[{often!r}], prices)"
        )
        data = f"{often} weights, {ASSETS} assets, 10 years"
        yield Case(
            "simulate_trading", data, job, {"vectorbt": vectorbt}, {"vectorbt": 2}, partial(peak_megabytes, code)
        )
    job, bt = (partial(run, schedules["monthly"], prices) for run in (ours, with_bt))  # daily takes bt minutes
    yield Case("simulate_trading", f"monthly weights, {ASSETS} assets, 10 years", job, {"bt": bt}, {"bt": 50})
