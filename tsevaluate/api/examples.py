"""Example data that needs no file or network."""

import datetime

import numpy as np
import polars as pl

from tsevaluate.api.backtesting import backtest
from tsevaluate.api.comparing import compare
from tsevaluate.api.decision import Decision
from tsevaluate.backtesting.splits import RollingOrigin
from tsevaluate.inventory.rule import Inventory

_REGIONS = ("north", "south", "east", "west")
_ITEMS, _DAYS, _ORIGINS, _H = 24, 364, 26, 14
_STORES, _PRODUCTS, _WEEKS = 5, 12, 156


def simulated_demand(seed: int = 0) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Simulated daily sales of 24 items, and three versions of a 14-day forecast from 26 weekly origins.

    `v1` reacts late to the level, `v2` keeps up except in the west, and `v3` is `v1` with other noise.

    Parameters
    ----------
    seed : int
        The same seed gives the same tables.

    Returns
    -------
    tuple of DataFrame
        The forecasts, and the history.

    Examples
    --------
    >>> forecasts, history = simulated_demand()
    >>> forecasts.columns
    ['series', 'region', 'origin', 'time', 'actual', 'v1', 'v2', 'v3']
    """
    rng = np.random.default_rng(seed)
    week = np.array([0.8, 0.85, 0.9, 1.0, 1.2, 1.4, 0.85])[np.arange(_DAYS) % 7]
    drift = rng.normal(0, 0.012, (_ITEMS, _DAYS)) + rng.normal(0, 0.006, _DAYS)
    level = rng.uniform(30, 120, (_ITEMS, 1)) * np.exp(drift.cumsum(axis=1))
    sales = rng.poisson(level * week * rng.lognormal(0, 0.1, level.shape) * rng.lognormal(0, 0.05, _DAYS)).astype(float)

    item, window, step = np.indices((_ITEMS, _ORIGINS, _H)).reshape(3, -1)
    origin = _DAYS - 1 - _H - 7 * (_ORIGINS - 1 - window)
    time, west = origin + step + 1, item % len(_REGIONS) == 3

    def version(lag: int, noise: float | np.ndarray) -> np.ndarray:
        """A forecast that knows the true level of `lag` days before its origin, with an error of about this share."""
        miss = rng.normal(size=(_ITEMS, _ORIGINS))[item, window] * noise
        return (level[item, origin - lag] * week[time] * np.exp(miss)).round(1)

    first = datetime.date(2025, 1, 6)
    dates = pl.date_range(first, first + datetime.timedelta(_DAYS - 1), eager=True)
    names = pl.Series([f"item {number:02d}" for number in range(1, _ITEMS + 1)])
    forecasts = {"series": names[item], "region": pl.Series(_REGIONS)[item % len(_REGIONS)]}
    forecasts |= {"origin": dates[origin], "time": dates[time], "actual": pl.Series(sales[item, time])}
    versions = {"v1": version(21, 0.14), "v2": version(0, np.where(west, 0.21, 0.03)), "v3": version(21, 0.14)}
    every_item, every_day = np.indices(sales.shape).reshape(2, -1)
    history = {"series": names[every_item], "time": dates[every_day], "actual": sales.ravel()}
    return pl.DataFrame({**forecasts, **versions}), pl.DataFrame(history)


def simulated_sales(seed: int = 0) -> pl.DataFrame:
    """Simulated weekly sales of 12 products in 5 stores over three years: many slow sellers, and some empty shelves.

    Parameters
    ----------
    seed : int
        The same seed gives the same table.

    Returns
    -------
    DataFrame
        `in_stock` is false where the shelf ran empty, so that sales were below demand.

    Examples
    --------
    >>> simulated_sales().columns
    ['store', 'product', 'week', 'sales', 'in_stock']
    """
    rng, shape = np.random.default_rng(seed), (_STORES, _PRODUCTS, _WEEKS)
    season = 0.3 * np.sin(2 * np.pi * (np.arange(_WEEKS) / 52 + rng.random((_PRODUCTS, 1))))
    drift = (rng.normal(0, 0.05, shape[1:]) + rng.normal(0, 0.03, shape)).cumsum(axis=2)
    level = rng.lognormal(0.5, 1, (*shape[:2], 1)) * np.exp(season + drift + rng.normal(0, 0.08, _WEEKS))
    demand, in_stock = rng.poisson(level), rng.random(shape) > 0.04
    sales = np.where(in_stock, demand, rng.binomial(demand, 0.4))  # a shelf that ran empty met 40% of the demand
    store, product, week = np.indices(shape).reshape(3, -1)
    first = datetime.date(2023, 1, 2)
    weeks = pl.date_range(first, first + datetime.timedelta(weeks=_WEEKS - 1), "1w", eager=True)
    keys = {"store": [f"store {n + 1}" for n in store], "product": [f"product {n + 1:02d}" for n in product]}
    return pl.DataFrame({**keys, "week": weeks[week], "sales": sales.ravel(), "in_stock": in_stock.ravel()})


def stock_demo() -> Decision:
    models = {"yearly average": "moving_average", "smoothing": "ses"}
    forecasts = backtest(simulated_sales(), models, RollingOrigin(h=3, step=1, n_origins=78), keep=["in_stock"])
    decision = compare(
        forecasts,
        incumbent="yearly average",
        inventory=Inventory(lead_time=2, holding_cost=0.2, shortage_cost=1, pack_size=1, in_stock="in_stock"),
        name="Demo: simulated weekly sales of 12 products in 5 stores",
        source="Example figures for simulated data",
    )
    return _as_demo(decision, "tsevaluate demo")


def _as_demo(decision: Decision, command: str) -> Decision:
    decision.record.notes.append("The sales and the forecasts in this demo are simulated.")
    decision.record.provenance.command = command
    return decision


def perishable_demo() -> Decision:
    forecasts, history = simulated_demand()
    decision = compare(
        forecasts,
        incumbent="v1",
        history=history,
        shortage_cost=4,
        excess_cost=1,
        forecasts_are="means",
        name="Demo: simulated daily sales of 24 items",
        source="Example figures for simulated data",
    )
    return _as_demo(decision, "tsevaluate demo perishable")
