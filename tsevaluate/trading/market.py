"""One-period returns by date and asset, and when each asset could be held and traded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tsevaluate.data.calendar import ticks
from tsevaluate.errors import InputError, listing, unknown
from tsevaluate.io.readers.options import ReadOptions
from tsevaluate.stats import annual
from tsevaluate.stats.inputs import check_choice
from tsevaluate.trading.alignment import LONGEST_CLOSURE, with_earlier_rows
from tsevaluate.trading.grids import Grid, read_grid, read_prices, zone_of
from tsevaluate.trading.plausibility import refuse_unlike_prices, refuse_unlike_returns

KINDS = ("prices", "returns", "log_returns")
_LARGEST_RETURN = 1e9  # a larger one is a fault in the data, and would overflow when compounded
LEAST_PRESENT = 0.8  # of the rows of a series; weekdays are 0.71 of all days


@dataclass(frozen=True, eq=False)
class Market:
    """Row t is the period that ends on date t. An asset is live from its first price to its last."""

    grid: Grid  # as it was given
    kind: str
    periods_per_year: float | None

    @property
    def first(self) -> int:
        """The first row that is a period. The first price only starts one."""
        return self.grid.rows_added + (self.kind == "prices")

    @cached_property
    def quoted(self) -> np.ndarray:
        """Whether a cell of the table was filled in."""
        return np.ones(self.grid.values.shape, bool) if self.complete else ~np.isnan(self.grid.values, order="C")

    @cached_property
    def complete(self) -> bool:
        """Whether every cell was."""
        return not np.isnan(self.grid.values).any()

    @cached_property
    def returns(self) -> np.ndarray:
        """Simple returns. A day with no price earns nothing, and its move comes with the next price."""
        values = self.grid.values
        with np.errstate(all="ignore"):
            if self.kind == "prices":
                prices = values if self.complete else carried_forward(values)
                values = np.zeros_like(prices)
                np.divide(prices[1:], prices[:-1], out=values[1:])
                values[1:] -= 1
            elif self.kind == "log_returns":
                values = np.expm1(values)
        if self.complete and self.kind != "prices":
            return values
        return np.where(np.isnan(values), 0.0, values)

    @cached_property
    def live(self) -> np.ndarray:
        """Whether a period lies in an asset's life. In a gap only later rows can tell, so no position rests on this."""
        if self.complete and not self.first:
            return self.quoted
        by_price = self.kind == "prices"
        quoted = self.quoted & (self.grid.values != 0) if by_price else self.quoted
        starts = np.where(quoted.any(axis=0), quoted.argmax(axis=0) + by_price, len(quoted))
        ends = len(quoted) - quoted[::-1].argmax(axis=0)
        if by_price:  # a price of zero ends the asset, with a total loss
            lost = self.grid.values == 0
            ends = np.where(lost.any(axis=0), lost.argmax(axis=0) + 1, ends)
        rows = np.arange(len(quoted))[:, None]
        return (rows >= starts) & (rows < ends)

    @cached_property
    def priced(self) -> np.ndarray:
        """Whether an asset has a price to trade at when a period ends. A first return implies one before it."""
        if self.kind == "prices":
            return np.greater(self.grid.values, 0, order="C")
        priced = self.quoted.copy()
        priced[:-1] |= self.live[1:] & ~self.live[:-1]
        return priced

    @cached_property
    def earning(self) -> np.ndarray:
        """Whether a period has a return."""
        return self.live & self.quoted

    @cached_property
    def measured(self) -> np.ndarray:
        """The periods that a strategy's own figures are taken over.

        A few missing returns are left out. Many are another calendar's days, on which nothing is earned.
        """
        if self.kind == "prices":
            return self.live
        few_missing = self.earning.sum(axis=0) >= LEAST_PRESENT * self.live.sum(axis=0)
        return np.where(few_missing, self.earning, self.live)

    @cached_property
    def unpriced(self) -> np.ndarray:
        """Whether an asset that has had a price has none when a period ends."""
        if self.complete:
            return np.zeros_like(self.quoted)
        return np.logical_or.accumulate(self.priced, axis=0) & ~self.priced & ~self.quoted

    @cached_property
    def closed(self) -> np.ndarray:
        """Whether an asset with no price counts as on holiday, and not yet as delisted.

        It does while its gap is no longer than exchanges close for, or than an earlier gap of its own that ended.
        """
        if not self.unpriced.any():
            return self.unpriced
        last = last_row_where(~self.unpriced)
        missed = np.arange(len(last))[:, None] - last
        came_back = np.zeros_like(missed)
        came_back[1:] = missed[:-1] * self.priced[1:]
        usual = missed <= np.maximum.accumulate(came_back, axis=0)
        if self.grid.times is not None and self.grid.times.dtype.is_temporal():
            times = ticks(self.grid.times, wall_clock=True)
            usual |= times[:, None] - times[last] <= LONGEST_CLOSURE
        return np.asarray(self.unpriced & usual)

    @cached_property
    def listed(self) -> np.ndarray:
        """Whether an asset counts as part of the market when a period ends."""
        return self.priced | self.closed

    @cached_property
    def gets_capital(self) -> np.ndarray:
        """Whether an asset gets a share of the capital in a period: it was listed at the start, or has a return."""
        gets_a_share = self.earning.copy()
        gets_a_share[1:] |= self.listed[:-1]
        return gets_a_share

    @cached_property
    def first_open(self) -> int:
        return int(self.gets_capital.any(axis=1).argmax())

    @cached_property
    def shares(self) -> np.ndarray:
        """Each open asset's equal share of the capital."""
        return self.gets_capital / np.maximum(1, self.gets_capital.sum(axis=1, keepdims=True))

    @cached_property
    def stuck(self) -> np.ndarray:
        """Periods that start with no price, so that the position cannot change."""
        stuck = np.zeros_like(self.live)
        stuck[1:] = self.unpriced[:-1]
        return stuck

    def per_period(self, yearly: float, name: str) -> float:
        """The periods in a year, by which to divide the setting `name`. Unless that is zero, the year must be known."""
        if self.periods_per_year is None and yearly:
            raise InputError(
                f"{name} is stated by the year, and the dates of {self.grid.name} do not say how many periods make "
                "one. Give --periods-per-year, such as 252 for trading days or 12 for months."
            )
        return self.periods_per_year or 1.0

    def stopped_at_ruin(self) -> "Market":
        """For the returns of accounts: one that has lost everything earns nothing more."""
        if self.kind != "returns" or self.returns.min() > -1:
            return self
        after_ruin = np.zeros_like(self.quoted)
        after_ruin[1:] = np.logical_or.accumulate(self.returns[:-1] <= -1, axis=0)
        return replace(self, grid=replace(self.grid, values=np.where(after_ruin & self.quoted, 0.0, self.grid.values)))

    def reaching_back_to(self, signals: Sequence[Grid]) -> "Market":
        """Forecasts from before the first row are still held in the first periods."""
        grid = with_earlier_rows(signals, self.grid)
        return self if grid is self.grid else replace(self, grid=grid)

    def of_assets(self, signals: Sequence[Grid]) -> "Market":
        """The assets that some signal names, in the market's order."""
        have = self.grid.positions
        if not have or not all(signal.columns for signal in signals):
            return self
        if len(have) == 1 and all(signal.values.shape[1] == 1 for signal in signals):
            return self
        for signal in signals:
            if lacking := [asset for asset in signal.positions if asset not in have]:
                raise InputError(
                    f"{signal.name} does not match {self.grid.name}. {unknown('asset', lacking[0], have)} If those "
                    "columns describe one asset, name the one to trade, such as --column actual=Close."
                )
        used = sorted({have[asset] for signal in signals for asset in signal.positions})
        return self if len(used) == len(have) else replace(self, grid=self.grid.take(used))


def carried_forward(values: np.ndarray) -> np.ndarray:
    """Each missing value replaced by the last one before it."""
    return np.take_along_axis(values, last_row_where(~np.isnan(values)), axis=0)


def last_row_where(mask: np.ndarray) -> np.ndarray:
    """For each cell, the latest row up to its own at which its column is true. It is 0 where there is none."""
    return np.maximum.accumulate(np.where(mask, np.arange(len(mask))[:, None], 0), axis=0)


def trailing_sums(values: np.ndarray, count: int) -> np.ndarray:
    """Each row plus the `count - 1` before it."""
    sums = np.cumsum(values, axis=0)
    trailing = np.empty_like(sums)
    trailing[:count] = sums[:count]
    np.subtract(sums[count:], sums[:-count], out=trailing[count:])
    return trailing


def stated_kind(given: Mapping[str, Any]) -> str:
    """The one of `prices`, `returns` and `log_returns` that was given."""
    kinds = [kind for kind in KINDS if given.get(kind) is not None]
    if len(kinds) != 1:
        instead = f", not {listing(kinds)}" if kinds else ""
        raise InputError(
            f"Give exactly one of --prices, --returns and --log-returns, with one row a period{instead}. The values "
            "alone cannot say which they are."
        )
    return kinds[0]


def read_market(given: Mapping[str, Any], settings: Mapping[str, Any], options: ReadOptions | None = None) -> Market:
    kind = stated_kind(given)
    read = read_prices if kind == "prices" else read_grid
    return market_of(read(given[kind], kind, options), kind, settings)


def market_of(grid: Grid, kind: str, settings: Mapping[str, Any], spans: int = 1) -> Market:
    """Of the `settings`, it reads `periods_per_year` and `returns_in`. Returns may overlap for `spans` rows."""
    if check_choice("unit of returns", settings.get("returns_in") or "shares", ("shares", "percent")) == "percent":
        if kind == "prices":
            raise InputError("returns_in is the unit of returns, and these are prices. Leave it out.")
        grid = replace(grid, values=grid.values / 100)
    values, periods = grid.values, annual.resolve(settings.get("periods_per_year"), None)
    if periods is None and grid.times is not None and grid.times.dtype.is_temporal():
        # An hour repeats when the clocks go back.
        local = grid.times.dt.replace_time_zone(None).unique() if zone_of(grid.times) else grid.times
        periods = annual.periods_per_year(local.to_numpy())
    market, lowest = Market(grid, kind, periods), np.fmin.reduce(values, None)
    if kind == "prices" and lowest <= 0:
        revived = np.logical_or.accumulate(values[::-1] > 0, axis=0)[::-1]
        if (bad := (values < 0) | ((values == 0) & revived)).any():
            raise grid.fault(
                bad,
                "A price is above zero, or zero for good. Leave a missing one empty. If these are returns, give them "
                "as returns; if they are cumulative returns, add 1.",
            )
    if kind == "returns" and lowest < -1:
        remedy = "Give returns as shares, 0.02 for 2%, or say --returns-in percent. Profits in money need --capital."
        raise grid.fault(values < -1, f"Nothing loses more than 100%. {remedy}")
    if kind == "prices":
        refuse_unlike_prices(grid)
    else:
        refuse_unlike_returns(grid, periods, settings.get("returns_in"), spans)
    if market.returns.max() > _LARGEST_RETURN:
        raise grid.fault(market.returns > _LARGEST_RETURN, f"That is no real return. Are these {kind}?")
    if not market.live.any():
        raise InputError(f"{grid.name} holds no period with a return. Give at least one return, or two prices.")
    return market
