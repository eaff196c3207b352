"""Trade a forecast: positions, and what they earn and cost in each period."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tsevaluate.trading.costs import BASIS_POINTS, CostRates, across_assets, charge
from tsevaluate.trading.market import Market
from tsevaluate.trading.rules import Rule, trailing_sums

_NO_MOVE = 1e-12  # an h-period return this small is the rounding of a price that came back to where it was


@dataclass(frozen=True, eq=False)
class StrategyPnL:
    """One signal's portfolio, with a figure for each of the market's rows."""

    gross: np.ndarray
    turnover: np.ndarray
    trading_cost: np.ndarray
    borrow_cost: np.ndarray

    @cached_property
    def net(self) -> np.ndarray:
        return self.gross - self.trading_cost - self.borrow_cost

    @property
    def before_trading_costs(self) -> np.ndarray:
        return self.gross - self.borrow_cost

    def rows(self, rows: slice | np.ndarray) -> "StrategyPnL":
        return StrategyPnL(self.gross[rows], self.turnover[rows], self.trading_cost[rows], self.borrow_cost[rows])

    def per_unit_traded(self, amounts: np.ndarray) -> float:
        """In basis points. NaN where nothing was traded."""
        traded = self.turnover.sum()
        return float(BASIS_POINTS * amounts.sum() / traded) if traded > 0 else np.nan

    @property
    def break_even_bps(self) -> float:
        return self.per_unit_traded(self.before_trading_costs)


@dataclass(frozen=True, eq=False)
class Simulator:
    """Trades any signal on one market, with one position rule and one set of costs."""

    market: Market
    rule: Rule
    costs: CostRates
    risk_free: float = 0.0  # a period; returns are then those in excess of cash

    def positions(self, forecast: np.ndarray, start: int = 0) -> np.ndarray:
        """The weights held over each period: the mean of the last h decisions, none of them from before `start`.

        A weight is carried through a gap in an asset's prices, where it earns nothing, and closed after the last one.
        Only costs depend on which of the two a missing price proves to be: no weight in a period with a return does.
        """
        market, rule = self.market, self.rule
        wanted, delay = rule.exposures(forecast, market, self.costs), 1 + rule.lag
        held = np.zeros(wanted.shape)
        held[start + delay :] = wanted[start : max(start, len(wanted) - delay)]
        if rule.h > 1:
            held = trailing_sums(held, rule.h)
            held /= rule.h
        held *= market.open if rule.gives_weights else market.shares
        if callable(rule.rule):
            held /= np.maximum(1, np.abs(held).sum(axis=1, keepdims=True))
        return held if market.complete else self._through_gaps(held) * market.live

    def _through_gaps(self, held: np.ndarray) -> np.ndarray:
        """Keep each weight that has no price to trade at, in place, and shrink the others to make room for it."""
        market = self.market
        for row in np.flatnonzero(market.stuck.any(axis=1)):
            stuck = market.stuck[row]
            held[row, stuck] = held[row - 1, stuck]
            if self.rule.rule == "positions":  # the user's own weights have no limit
                continue
            room = 1.0
            for assets in (stuck & market.quoted[row], ~stuck):  # those that are back from a gap have the first claim
                if (gross := np.abs(held[row, assets]).sum()) > room + 1e-12:
                    held[row, assets] *= room / gross
                room = max(0, room - gross)
        return held

    def pnl(self, positions: np.ndarray) -> StrategyPnL:
        traded = positions.copy()
        traded[1:] -= positions[:-1]
        np.abs(traded, out=traded)
        borrows = np.ndim(self.costs.borrow) or self.costs.borrow
        return StrategyPnL(
            gross=across_assets(positions * self._excess),
            turnover=across_assets(traded),
            trading_cost=charge(self.costs.trade, traded),
            borrow_cost=charge(self.costs.borrow, np.maximum(-positions, 0)) if borrows else np.zeros(len(traded)),
        )

    @cached_property
    def _excess(self) -> np.ndarray:
        return self.market.returns - self.risk_free

    @cached_property
    def outcomes(self) -> np.ndarray:
        """The return over the h periods that end at each row, where the asset could be held in the first of them."""
        h, market = self.rule.h, self.market
        growth = np.expm1(trailing_sums(np.log1p(np.maximum(market.returns, _NO_MOVE - 1)), h))
        growth[np.abs(growth) < _NO_MOVE] = 0
        return np.where(_later(market.live, h - 1) == 1, growth, np.nan)

    def at_trade(self, forecast: np.ndarray) -> np.ndarray:
        """Each forecast, moved to the row at whose end it is traded."""
        return _later(forecast, self.rule.lag) if self.rule.lag else forecast

    def due(self, forecast: np.ndarray, start: int = 0) -> np.ndarray:
        """Each forecast, moved to the row of its outcome."""
        due = _later(forecast, self.rule.lag + self.rule.h)
        due[: start + self.rule.lag + self.rule.h] = np.nan
        return due


def _later(values: np.ndarray, rows: int) -> np.ndarray:
    moved = np.full(values.shape, np.nan)
    moved[rows:] = values[: max(0, len(values) - rows)]
    return moved
