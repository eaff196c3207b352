"""What trading and borrowing cost, as shares of the amount traded or held short."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from tsevaluate.errors import InputError, listing
from tsevaluate.io.readers.options import ReadOptions
from tsevaluate.trading.alignment import on_assets, rows_of
from tsevaluate.trading.grids import Grid, read_grid
from tsevaluate.trading.market import Market, carried_forward

BASIS_POINTS = 1e4
PAID_ON_A_TRADE = {"cost_bps": 1.0, "spread_bps": 0.5, "slippage_bps": 1.0}  # a trade crosses half the spread
COSTS = (*PAID_ON_A_TRADE, "borrow_bps_per_year")
TABLE = "table"  # what a policy records in place of costs by date
_MOST_BPS = 1e6


@dataclass(frozen=True, eq=False)
class CostRates:
    """Each is one number, or an array whose row t holds on date t: for a trade made then, or the period after."""

    trade: Any = 0.0
    borrow: Any = 0.0  # a period

    @classmethod
    def of(cls, given: Mapping[str, Any], market: Market, options: ReadOptions | None = None) -> "CostRates":
        rates = {name: _rate(given.get(name), name, market, options) / BASIS_POINTS for name in COSTS}
        borrow = rates["borrow_bps_per_year"]
        return cls(
            sum(share * rates[name] for name, share in PAID_ON_A_TRADE.items()),
            borrow / market.per_period(np.max(borrow), "borrow_bps_per_year"),
        )


def charge(rate: Any, amounts: np.ndarray) -> np.ndarray:
    """The portfolio's cost in each period, at the rates of the date that starts it."""
    if not np.ndim(rate):
        return rate * across_assets(amounts)
    return across_assets(np.vstack([rate[:1], rate[:-1]]) * amounts)


def across_assets(values: np.ndarray) -> np.ndarray:
    return values[:, 0] if values.shape[1] == 1 else values.sum(axis=1)


def by_asset(value: Any) -> dict[str, Any] | None:
    """A cost that is one number for each asset, as a mapping."""
    named = getattr(value, "ndim", 0) == 1 and getattr(getattr(value, "index", None), "inferred_type", "") == "string"
    return {str(asset): bps for asset, bps in value.items()} if named or isinstance(value, Mapping) else None


def _rate(value: Any, name: str, market: Market, options: ReadOptions | None) -> Any:
    if value is None or isinstance(value, Real):
        return _basis_points(value or 0, name)
    on = market.grid
    if (each := by_asset(value)) is not None:
        if lacking := [asset for asset in on.columns or ["an unnamed asset"] if asset not in each]:
            raise InputError(f"{name} has no cost for {listing(lacking)}. Give one for every asset, or one number.")
        return np.broadcast_to([_basis_points(each[asset], name) for asset in on.positions], on.values.shape)
    grid = read_grid(value, name, options)
    if grid.single and grid.times is None and len(grid.values) == on.values.shape[1] != len(on.values) - on.lead:
        by_column = np.broadcast_to(grid.values.T, on.values.shape)  # a bare list, by asset
        grid = Grid(name, by_column, on.times)
    return _by_date(grid, market)


def _by_date(grid: Grid, market: Market) -> np.ndarray:
    """A cost holds from its date until the next one. One series holds for every asset."""
    on = market.grid
    if (bad := (grid.values < 0) | (grid.values > _MOST_BPS)).any():
        raise grid.fault(bad, "A cost is a number of basis points, 0 or more.")
    rows, _ = rows_of(grid, on)
    rates = np.where(rows[:, None] >= 0, carried_forward(grid.values)[rows], np.nan)
    shared = rates.shape[1] == 1 and not grid.positions.keys() & on.positions.keys()
    rates = np.broadcast_to(rates, on.values.shape) if shared else on_assets(grid, rates, on)
    if (unknown := np.isnan(rates) & market.live).any():
        row, column = np.unravel_index(unknown.argmax(), unknown.shape)
        asset = f' for "{on.columns[column]}"' if on.columns else ""
        raise InputError(f"{grid.name} has no cost{asset} on or before {on.label(int(row))}. Add one: none is assumed.")
    # An asset's first trade is on the date before its first period, which a table of costs need not reach back to.
    return np.nan_to_num(np.where(np.isnan(rates), np.vstack([rates[1:], rates[-1:]]), rates))


def _basis_points(value: Any, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= _MOST_BPS:
        raise InputError(f"{name} is a number of basis points, 0 or more, such as 5 for 0.05%, not {value!r}.")
    return float(value)
