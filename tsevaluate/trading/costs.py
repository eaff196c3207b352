"""What trading and borrowing cost, and what cash earns, as shares of the amount."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from tsevaluate.errors import InputError, listing
from tsevaluate.io.readers.options import ReadOptions
from tsevaluate.stats.inputs import check_choice
from tsevaluate.trading.alignment import on_assets, rows_of
from tsevaluate.trading.grids import Grid, read_grid
from tsevaluate.trading.market import Market, carried_forward, trailing_sums

BASIS_POINTS = 1e4
PAID_ON_A_TRADE = {"cost_bps": 1.0, "spread_bps": 0.5, "slippage_bps": 1.0}  # a trade crosses half the spread
COSTS = (*PAID_ON_A_TRADE, "borrow_bps_per_year")
TABLE = "table"  # what a policy records in place of costs by date
IMPACT_SETTINGS = ("volume", "volume_in", "capital", "impact")
_VOLUME_WINDOW, _VOLATILITY_WINDOW = 21, 63  # the trailing rows that market impact is estimated from
_FEWEST_RETURNS = 10  # in that window, for a volatility


@dataclass(frozen=True)
class _Range:
    """The values that a setting may take, and how to say so."""

    noun: str
    least: float
    most: float
    meaning: str


_BPS = _Range("cost", 0, 1e6, "a number of basis points, 0 or more, such as 5 for 0.05%")
_YEARLY_RATE = _Range("rate", -0.5, 0.999, "a share, such as 0.04 for 4% a year")
_VOLUME = _Range("volume", 0, 1e100, "an amount, 0 or more")


@dataclass(frozen=True, eq=False)
class CostRates:
    """Each is one number, or an array whose row t holds on date t: for a trade made then, or the period after."""

    trade: Any = 0.0
    borrow: Any = 0.0  # a period
    impact: Any = 0.0  # times the weight traded, to the power 1.5
    capital: float | None = None  # that the impact is for

    @classmethod
    def of(cls, given: Mapping[str, Any], market: Market, options: ReadOptions | None = None) -> "CostRates":
        rates = {
            name: _by_date_and_asset(given.get(name), name, _BPS, market, options) / BASIS_POINTS for name in COSTS
        }
        borrow = rates["borrow_bps_per_year"]
        return cls(
            sum(share * rates[name] for name, share in PAID_ON_A_TRADE.items()),
            borrow / market.per_period(np.max(borrow), "borrow_bps_per_year"),
            _impact(given, market, options),
            given.get("capital"),
        )


def risk_free_rate(per_year: Any, market: Market, options: ReadOptions | None = None) -> Any:
    """What cash earns in a period, to compound to the yearly rate. A rate by date holds from the period after it."""
    name = "risk_free_per_year"
    if per_year is None or isinstance(per_year, Real):
        yearly = _checked(per_year or 0, name, _YEARLY_RATE)
        return float(np.expm1(np.log1p(yearly) / market.per_period(yearly, name)))
    grid = read_grid(per_year, name, options)
    if grid.values.shape[1] > 1:
        raise InputError(f"{grid.name} has {grid.values.shape[1]:,} columns of numbers. Give one rate for each date.")
    grid = replace(grid, columns=None, single=True)
    # Every live asset gets the same rate, so take each date's from its first.
    rates = _by_date(grid, _YEARLY_RATE, market)[np.arange(len(market.live)), market.live.argmax(axis=1)]
    rows, same = rows_of(grid, market.grid)
    earlier = grid.values[: max(0, rows[0] + 1 - same[0]), 0]
    first = np.append(rates[0], earlier[~np.isnan(earlier)])[-1]  # the rate from before the first row, if there is one
    return np.expm1(np.log1p(np.append(first, rates[:-1])) / market.per_period(np.abs(rates).max(), name))


def check_capital(capital: Any) -> float:
    if isinstance(capital, bool) or not isinstance(capital, Real) or not 0 < float(capital) < np.inf:
        raise InputError(f"capital is the money at the start, above zero, not {capital!r}.")
    return float(capital)


def _impact(given: Mapping[str, Any], market: Market, options: ReadOptions | None) -> Any:
    """The square-root law: a trade moves the price by the volatility, times the root of its share of the volume."""
    stated = [name for name in IMPACT_SETTINGS if given.get(name) is not None]
    if not stated:
        return 0.0
    if lacking := [f"--{name}" for name in ("volume", "capital") if name not in stated]:
        raise InputError(
            f"{stated[0]} is for market impact, which needs the volume and the capital. Give {' and '.join(lacking)}."
        )
    capital = check_capital(given["capital"])
    factor = 1.0 if given.get("impact") is None else _checked(given["impact"], "impact", _VOLUME)
    volume = _by_date_and_asset(given["volume"], "volume", _VOLUME, market, options) + np.zeros(market.live.shape)
    if check_choice("unit of volume", given.get("volume_in") or "shares", ("shares", "money")) == "shares":
        if market.kind != "prices":
            raise InputError(
                "A volume in shares needs prices. Give those, or the money traded, with --volume-in money."
            )
        volume = volume * np.nan_to_num(market.grid.values)
    usual_volume = _trailing_mean(volume, market.priced & (volume > 0), _VOLUME_WINDOW, 1)
    if (untraded := np.isnan(usual_volume) & market.live).any():
        column = int(untraded.any(axis=0).argmax())
        asset = f'"{market.grid.columns[column]}"' if market.grid.columns else f"column {column}"
        raise InputError(f"The volume of {asset} is never above zero, so no trade could be made. Leave that asset out.")
    fewest = np.clip(market.earning.sum(axis=0), 1, _FEWEST_RETURNS)
    variance = _trailing_mean(market.returns**2, market.earning, _VOLATILITY_WINDOW, fewest)
    return np.nan_to_num(factor * np.sqrt(variance * capital / usual_volume))


def _trailing_mean(values: np.ndarray, known: np.ndarray, window: int, fewest: Any) -> np.ndarray:
    """A row with too few known values in its window takes the last mean before it, or else the first."""
    total, count = trailing_sums(values * known, window), trailing_sums(known, window)
    means = carried_forward(np.where(count >= fewest, np.maximum(total, 0) / np.maximum(count, 1), np.nan))
    return carried_forward(means[::-1])[::-1]


def charge(rate: Any, amounts: np.ndarray) -> np.ndarray:
    """The portfolio's cost in each period, at the rates of the date that starts it."""
    if not np.ndim(rate):
        return rate * across_assets(amounts)
    return across_assets(np.vstack([rate[:1], rate[:-1]]) * amounts)


def across_assets(values: np.ndarray) -> np.ndarray:
    """Each date's sum. One asset needs no copy."""
    return values[:, 0] if values.shape[1] == 1 else values.sum(axis=1)


def by_asset(value: Any) -> dict[str, Any] | None:
    """A cost that is one number for each asset, as a mapping."""
    index = getattr(value, "index", None)
    named = getattr(value, "ndim", 0) == 1 and getattr(index, "inferred_type", "") == "string"  # a pandas Series
    return {str(asset): bps for asset, bps in value.items()} if named or isinstance(value, Mapping) else None


def _by_date_and_asset(value: Any, name: str, allowed: _Range, market: Market, options: ReadOptions | None) -> Any:
    """A setting as one number, or as an array on the market's dates and assets, from any form that it may take."""
    if value is None or isinstance(value, Real):
        return _checked(value or 0, name, allowed)
    on = market.grid
    # A pandas Series with whole numbers as its index, beside a market with dates, is by asset.
    if getattr(value, "ndim", 0) == 1 and hasattr(value, "items") and on.columns and on.times is not None:
        numbered_assets = on.times.dtype.is_temporal() and value.index.dtype.kind in "iu"
        value = dict(value.items()) if numbered_assets else value
    if (each := by_asset(value)) is not None:
        if lacking := [asset for asset in on.columns or ["an unnamed asset"] if asset not in each]:
            raise InputError(
                f"{name} has no {allowed.noun} for {listing(lacking)}. Give one for every asset, or one number."
            )
        return np.broadcast_to([_checked(each[asset], name, allowed) for asset in on.positions], on.values.shape)
    grid = read_grid(value, name, options)
    if grid.single and grid.times is None and len(grid.values) == on.values.shape[1] != len(on.values) - on.rows_added:
        by_column = np.broadcast_to(grid.values.T, on.values.shape)  # a bare list, by asset
        grid = Grid(name, by_column, on.times)
    return _by_date(grid, allowed, market)


def _by_date(grid: Grid, allowed: _Range, market: Market) -> np.ndarray:
    """A value holds from its date until the next one. One series holds for every asset."""
    on = market.grid
    if (bad := (grid.values < allowed.least) | (grid.values > allowed.most)).any():
        raise grid.fault(bad, f"Each value is {allowed.meaning}.")
    rows, _ = rows_of(grid, on)
    rates = np.where(rows[:, None] >= 0, carried_forward(grid.values)[rows], np.nan)
    shared = rates.shape[1] == 1 and not grid.positions.keys() & on.positions.keys()
    rates = np.broadcast_to(rates, on.values.shape) if shared else on_assets(grid, rates, on)
    if (unknown := np.isnan(rates) & market.live).any():
        row, column = np.unravel_index(unknown.argmax(), unknown.shape)
        asset = f' for "{on.columns[column]}"' if on.columns else ""
        raise InputError(
            f"{grid.name} has no {allowed.noun}{asset} on or before {on.label(int(row))}. Add one: none is assumed."
        )
    # An asset's first trade is on the date before its first period, which a table of costs need not reach back to.
    return np.nan_to_num(np.where(np.isnan(rates), np.vstack([rates[1:], rates[-1:]]), rates))


def _checked(value: Any, name: str, allowed: _Range) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not allowed.least <= float(value) <= allowed.most:
        raise InputError(f"{name} is {allowed.meaning}, not {value!r}.")
    return float(value)
