"""`simulate_trading`'s result, and the settings that it shares with the functions that trade many signals."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from tsevaluate.errors import unknown
from tsevaluate.io.readers.options import ReadOptions
from tsevaluate.stats.results import Sentence
from tsevaluate.trading.costs import COSTS, CostRates
from tsevaluate.trading.market import Market
from tsevaluate.trading.rules import Rule, forecast_rows
from tsevaluate.trading.simulator import Simulator, StrategyPnL

RULE_SETTINGS = tuple(field.name for field in fields(Rule))
SETTINGS = (*RULE_SETTINGS, *COSTS, "risk_free_per_year", "periods_per_year", "returns_in")


def make_simulator(market: Market, settings: Mapping[str, Any], options: ReadOptions | None = None) -> Simulator:
    for name in settings.keys() - SETTINGS:
        raise unknown("trading setting", name, SETTINGS)
    rule = Rule(**{name: settings[name] for name in RULE_SETTINGS if settings.get(name) is not None})
    costs = CostRates.of(settings, market, options)
    return Simulator(market, rule, costs, market.risk_free(settings.get("risk_free_per_year") or 0))


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Sentence):
    """A forecast, traded. Each figure has a row for each period, as pandas if the market came as pandas."""

    simulator: Simulator
    forecast: np.ndarray  # on the market's rows, as are `held` and `pnl`
    held: np.ndarray

    @cached_property
    def pnl(self) -> StrategyPnL:
        return self.simulator.pnl(self.held)

    @property
    def active(self) -> slice:
        """The market's rows from the first that a forecast could be held over."""
        first = next(iter(forecast_rows(self.forecast)), 0) + 1 + self.simulator.rule.lag
        return slice(min(max(first, self.simulator.market.first), len(self.held) - 1), None)

    @property
    def positions(self) -> Any:
        """The weights held over each period: a column an asset, or a plain series for one. Zero with no price."""
        held = self.held * self.simulator.market.earning
        return self._shown(held[:, 0] if self.simulator.market.grid.single else held, "position")

    @property
    def gross(self) -> Any:
        return self._shown(self.pnl.gross, "gross")

    @property
    def net(self) -> Any:
        return self._shown(self.pnl.net, "net")

    @property
    def turnover(self) -> Any:
        """The weight traded at the start of each period, buying and selling both counted."""
        return self._shown(self.pnl.turnover, "turnover")

    @property
    def costs(self) -> Any:
        return self._shown(self.pnl.trading_cost + self.pnl.borrow_cost, "costs")

    @property
    def break_even_bps(self) -> float:
        """The one-way cost that takes all the profit. Negative if there is none to take, NaN if nothing is traded."""
        return self.pnl.break_even_bps

    @property
    def periods_per_year(self) -> float | None:
        return self.simulator.market.periods_per_year

    def to_frame(self) -> Any:
        """The portfolio's gross return, costs, net return and turnover, by date."""
        market = self.simulator.market
        columns = {name: getattr(self, name) for name in ("gross", "costs", "net", "turnover")}
        if market.grid.index is not None:
            return columns["gross"].to_frame().assign(**columns)
        return pl.DataFrame(
            ({} if market.grid.times is None else {"time": market.grid.times[market.first :]}) | columns
        )

    def _shown(self, values: np.ndarray, name: str) -> Any:
        grid, first = self.simulator.market.grid, self.simulator.market.first
        values = values[first:] + 0.0
        if grid.index is None:
            return values
        import pandas

        index = grid.index[first - grid.lead :]
        if values.ndim == 1:
            return pandas.Series(values, index, name=name)
        return pandas.DataFrame(values, index, list(grid.columns or ()) if grid.header is None else grid.header)

    def __repr__(self) -> str:
        pnl, periods = self.pnl, len(self.held) - self.simulator.market.first
        if not pnl.turnover.any():
            return f"No position was taken in {periods:,} periods."
        even = f"It breaks even at {self.break_even_bps:.3g} bps one way." if self.break_even_bps > 0 else ""
        return (
            f"Over {periods:,} periods the returns add up to {pnl.gross.sum():.2%} before costs and "
            f"{pnl.net.sum():.2%} after. {even or 'It loses even at no cost.'}"
        )
