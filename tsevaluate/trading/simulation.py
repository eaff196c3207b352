"""`simulate_trading`'s result, and the settings that it shares with the functions that trade many signals."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import polars as pl

from tsevaluate.errors import InputError, unknown
from tsevaluate.io.readers.options import ReadOptions
from tsevaluate.stats.results import Sentence
from tsevaluate.trading.costs import COSTS, IMPACT_SETTINGS, CostRates, risk_free_rate
from tsevaluate.trading.grids import Grid
from tsevaluate.trading.market import Market
from tsevaluate.trading.rules import OWN_SETTINGS, Rule
from tsevaluate.trading.simulator import Simulator, StrategyPnL, Trades

RULE_SETTINGS = tuple(field.name for field in fields(Rule))
BY_SIGNAL = ("h", "rule")
SETTINGS = (*RULE_SETTINGS, *COSTS, *IMPACT_SETTINGS, "risk_free_per_year", "periods_per_year", "returns_in")


def for_signal(settings: Mapping[str, Any], key: str, signal: str) -> Any:
    """`h` and `rule` may each be a mapping by signal."""
    value = settings.get(key)
    return value.get(signal) if key in BY_SIGNAL and isinstance(value, Mapping) else value


def make_simulators(
    market: Market, settings: Mapping[str, Any], signals: Collection[str], options: ReadOptions | None = None
) -> dict[str, Simulator]:
    """One for each signal. Those with the same rule share theirs."""
    for name in settings.keys() - SETTINGS:
        raise unknown("trading setting", name, SETTINGS)
    if any(isinstance(settings.get(key), Mapping) for key in BY_SIGNAL):
        rules = _rules_by_signal(settings, signals)
    else:
        common = Rule(**{key: settings[key] for key in RULE_SETTINGS if settings.get(key) is not None})
        rules = dict.fromkeys(signals, common)
    risk_free = risk_free_rate(settings.get("risk_free_per_year"), market, options)
    shared = Simulator(market, Rule(), CostRates.of(settings, market, options), risk_free)
    distinct = {id(rule): rule for rule in rules.values()}  # a user's function need not be hashable
    simulators = {key: replace(shared, rule=rule) for key, rule in distinct.items()}
    return {signal: simulators[id(rule)] for signal, rule in rules.items()}


def _rules_by_signal(settings: Mapping[str, Any], signals: Collection[str]) -> dict[str, Rule]:
    """Each signal's rule. A setting such as `band` goes to the signals whose rule takes it, or else is refused."""
    for key in BY_SIGNAL:
        if isinstance(settings.get(key), Mapping) and (lacking := [s for s in signals if s not in settings[key]]):
            raise InputError(f'{key} is given by signal, and "{lacking[0]}" has none. Give one for every signal.')
    in_use, rules, distinct = [for_signal(settings, "rule", signal) for signal in signals], {}, list[Rule]()
    for signal, own in zip(signals, in_use, strict=True):
        of_others = {key for key, (owner, *_) in OWN_SETTINGS.items() if owner != own and owner in in_use}
        given = {key: for_signal(settings, key, signal) for key in RULE_SETTINGS if key not in of_others}
        rule = Rule(**{key: value for key, value in given.items() if value is not None})
        if rule not in distinct:
            distinct.append(rule)
        rules[signal] = distinct[distinct.index(rule)]
    return rules


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Sentence):
    """A forecast, traded. Each figure has a row for each period, as pandas if the market came as pandas."""

    simulator: Simulator
    forecast: np.ndarray  # on the market's rows, as are the trades
    trades: Trades
    risk_free_per_year: Any = None  # as it was given

    @property
    def pnl(self) -> StrategyPnL:
        return self.trades.pnl

    @property
    def holding_period(self) -> int:
        return self.trades.schedule.holding_period(self.simulator.rule.h)

    @property
    def active(self) -> slice:
        """The market's rows from the first that a forecast is held over to the one on which the last is sold."""
        schedule, rule, market = self.trades.schedule, self.simulator.rule, self.simulator.market
        dated, last = schedule.made, int(np.flatnonzero(market.live.any(axis=1))[-1])
        if not len(dated):
            return slice(market.first, last + 1)
        first = min(max(dated[0] + 1 + rule.lag, int(market.live.any(axis=1).argmax())), last)
        return slice(first, max(first, min(schedule.end(dated[-1], rule.h) + rule.lag + 1, last)) + 1)

    def as_grid(self, name: str) -> Grid:
        """The account's returns on its active rows."""
        grid, rows = self.simulator.market.grid, self.active
        index = None if grid.index is None else grid.index[rows.start - grid.rows_added : rows.stop - grid.rows_added]
        times = pl.Series("time", np.arange(len(grid.values))) if grid.times is None else grid.times
        return Grid(name, self.pnl.total[rows, None], times[rows], single=True, index=index)

    @property
    def positions(self) -> Any:
        """The weights held over each period: a column an asset, or a plain series for one. Zero with no price."""
        held = self.trades.weights * self.simulator.market.earning
        return self._shown(held[:, 0] if self.simulator.market.grid.single else held, "position")

    @property
    def gross(self) -> Any:
        return self._shown(self.pnl.gross, "gross")

    @property
    def net(self) -> Any:
        return self._shown(self.pnl.net, "net")

    @property
    def interest(self) -> Any:
        """What the equity would have earned as cash. The account's own return is `net` plus this."""
        return self._shown(self.pnl.interest, "interest")

    @property
    def impact(self) -> Any:
        """The part of `costs` that is market impact."""
        return self._shown(self.pnl.impact_cost, "impact")

    @property
    def capacity(self) -> float:
        """The capital at which impact takes all the profit. It is NaN unless volume and capital were given."""
        return self.pnl.capacity(self.simulator.costs.capital)

    @property
    def turnover(self) -> Any:
        """The weight traded at the start of each period, buying and selling both counted."""
        return self._shown(self.pnl.turnover, "turnover")

    @property
    def costs(self) -> Any:
        return self._shown(self.pnl.trading_cost + self.pnl.borrow_cost + self.pnl.impact_cost, "costs")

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
        """Values on the market's rows, as the user gets them: one for each period, and labelled if pandas came in."""
        grid, first = self.simulator.market.grid, self.simulator.market.first
        values = values[first:] + 0.0  # a copy, with no negative zeros
        if grid.index is None:
            return values
        import pandas

        index = grid.index[first - grid.rows_added :]
        if values.ndim == 1:
            return pandas.Series(values, index, name=name)
        return pandas.DataFrame(values, index, list(grid.columns or ()) if grid.header is None else grid.header)

    def __repr__(self) -> str:
        pnl, periods = self.pnl, len(self.forecast) - self.simulator.market.first
        if not pnl.turnover.any():
            return f"No position was taken in {periods:,} periods."
        even = f"It breaks even at {self.break_even_bps:.3g} bps one way." if self.break_even_bps > 0 else ""
        if self.capacity > 0:
            even += f" Market impact takes all the profit at a capital of {self.capacity:,.0f}."
        return (
            f"Over {periods:,} periods the returns add up to {pnl.gross.sum():.2%} before costs and "
            f"{pnl.net.sum():.2%} after. {even or 'It loses even at no cost.'}"
        )
