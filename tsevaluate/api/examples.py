"""Example data that needs no file or network."""

import datetime

import numpy as np
import polars as pl

from tsevaluate.api.comparing import compare
from tsevaluate.api.decision import Decision

_REGIONS = ("north", "south", "east", "west")
_ITEMS, _DAYS, _ORIGINS, _H = 24, 364, 26, 14


def simulated_demand(seed: int = 0) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Simulated daily sales of 24 items, and three versions of a 14-day forecast from 26 weekly origins.

    Returns the forecasts and the history. `v1` reacts late to the level, `v2` keeps up except in the west, and `v3` is
    `v1` with other noise.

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


def demand_demo() -> Decision:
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
    decision.record.notes.append("The sales and the forecasts in this demo are simulated.")
    decision.record.provenance.command = "tsevaluate demo"
    return decision
