"""A benchmark's returns on a strategy's periods, for alpha, beta and tracking error."""

from dataclasses import replace
from typing import Any

import numpy as np

from tsevaluate.errors import InputError
from tsevaluate.trading.alignment import on_dates, rows_of
from tsevaluate.trading.grids import read_prices
from tsevaluate.trading.market import Market, carried_forward, market_of
from tsevaluate.trading.simulation import Simulation

_LEAST_LEVEL = 0.25  # a series that is always above zero, and usually above this, holds prices and not returns


def benchmark_returns(source: Any, market: Market, returns_in: str | None) -> np.ndarray:
    """On the market's rows, and NaN before the benchmark begins and after it ends."""
    grid = source.as_grid("benchmark") if isinstance(source, Simulation) else read_prices(source, "benchmark")
    if grid.values.shape[1] > 1:
        raise InputError(f"{grid.name} has {grid.values.shape[1]:,} columns. Give one series as the benchmark.")
    given = grid.values[~np.isnan(grid.values)]
    are_prices = returns_in is None and len(given) > 0 and given.min() > 0 and np.median(given) > _LEAST_LEVEL
    own = market_of(grid, "prices" if are_prices else "returns", {"returns_in": returns_in})
    returns = np.where(own.live, own.returns, np.nan)
    if grid.times is None or market.grid.times is None:
        return _by_position(returns[own.first :, 0], market)
    if not are_prices:
        placed = on_dates(replace(grid, values=returns), market.grid)[:, 0]
        known = np.flatnonzero(~np.isnan(placed))
        if len(known) > 1 and np.median(np.diff(known)) > 1:
            raise InputError(f"{grid.name} has longer periods than {market.grid.name}. Give a return for each period.")
        return placed
    rows, same = rows_of(grid, market.grid)  # the prices may be more frequent, and have their own holidays
    inside = (rows >= 0) & (same | (rows < len(grid.values) - 1))
    if inside.sum() < 2 or 2 * len(np.unique(rows[inside])) < inside.sum():
        raise InputError(
            f"{grid.name} has too few prices on the dates of {market.grid.name}. Give one for each period."
        )
    prices = np.where(inside, carried_forward(grid.values)[rows, 0], np.nan)
    # The market's first row has no price before it. The benchmark's own return serves if their first dates agree.
    first = returns[rows[0], 0] if same[:2].all() and rows[1] == rows[0] + 1 else np.nan
    return np.append(first, prices[1:] / prices[:-1] - 1)


def _by_position(returns: np.ndarray, market: Market) -> np.ndarray:
    """Where one of the two has no dates, their periods pair in order."""
    if len(returns) != (periods := len(market.returns) - market.first) or market.grid.reordered:
        raise InputError(
            f"The benchmark has {len(returns):,} periods, and {market.grid.name} has {periods:,}. Give both for the "
            "same periods and oldest first, or give both with dates."
        )
    return np.append(np.full(market.first, np.nan), returns)


def benchmark_columns(benchmark: np.ndarray, total: np.ndarray, interest: np.ndarray) -> dict[str, np.ndarray]:
    """What `benchmark_metrics` read, in the shape of the strategies' `total` returns."""
    paired, known = ~np.isnan(benchmark), np.nan_to_num(benchmark)
    columns = {"paired": paired.astype(float), "benchmark": known - interest, "active": total - known}
    return {name: np.broadcast_to(values, total.shape) for name, values in columns.items()}
