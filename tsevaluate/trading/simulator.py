"""Trade a forecast: the weights that an account holds, what it trades, and what that earns and costs."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from tsevaluate.trading.costs import BASIS_POINTS, CostRates, across_assets, charge
from tsevaluate.trading.market import Market, trailing_sums
from tsevaluate.trading.rules import Rule
from tsevaluate.trading.schedule import Schedule, make_schedule

_ROUNDING = 1e-12  # a return or a trade this small is rounding


@dataclass(frozen=True, eq=False)
class StrategyPnL:
    """One strategy's results in each of the market's rows, as shares of its equity when the row begins."""

    gross: np.ndarray  # in excess of the interest
    interest: np.ndarray  # what the equity would have earned as cash
    turnover: np.ndarray
    trading_cost: np.ndarray  # in proportion to the amount traded
    borrow_cost: np.ndarray
    impact_cost: np.ndarray

    @cached_property
    def net(self) -> np.ndarray:
        return self.before_trading_costs - self.trading_cost

    @property
    def total(self) -> np.ndarray:
        """The account's own return. Ruin is exactly -1."""
        total = self.net + self.interest
        return np.where(total < _ROUNDING - 1, -1.0, total)

    @cached_property
    def before_trading_costs(self) -> np.ndarray:
        return self.gross - self.borrow_cost - self.impact_cost

    def rows(self, rows: slice | np.ndarray) -> "StrategyPnL":
        costs = self.trading_cost[rows], self.borrow_cost[rows], self.impact_cost[rows]
        return StrategyPnL(self.gross[rows], self.interest[rows], self.turnover[rows], *costs)

    def columns(self) -> dict[str, np.ndarray]:
        """What the metrics read beside `total`."""
        return {
            "excess": self.net,
            "gross": self.gross + self.interest,
            "gross_excess": self.gross,
            "turnover": self.turnover,
        }

    def per_unit_traded(self, amounts: np.ndarray) -> float:
        """In basis points. NaN where nothing was traded."""
        traded = self.turnover.sum()
        return float(BASIS_POINTS * amounts.sum() / traded) if traded > 0 else np.nan

    @property
    def break_even_bps(self) -> float:
        return self.per_unit_traded(self.before_trading_costs)

    def capacity(self, capital: float | None) -> float:
        """The capital at which impact takes all the profit. As a share of capital, impact grows with its root."""
        impact = self.impact_cost.sum()
        if not capital or impact <= 0:
            return np.nan
        return float(capital * (max(self.net.sum() + impact, 0) / impact) ** 2)


@dataclass(frozen=True, eq=False)
class Trades:
    """One signal, traded."""

    schedule: Schedule
    exposures: np.ndarray  # what the rule wanted: a row for each decision
    weights: np.ndarray  # held when each of the market's rows begins, after its trades
    pnl: StrategyPnL


@dataclass(frozen=True, eq=False)
class Simulator:
    """Trades any signal on one market, with one position rule and one set of costs."""

    market: Market
    rule: Rule
    costs: CostRates
    risk_free: Any = 0.0  # a period: one number, or one for each row

    def schedule(self, forecast: np.ndarray, start: int = 0) -> Schedule:
        return make_schedule(forecast, self.market, self.rule, start)

    def trade(self, schedule: Schedule) -> Trades:
        """From decisions to target weights, to the weights really held, to profit. docs/trading.md has the formulas."""
        exposures = self.rule.exposures(schedule.forecast, self.market, self.costs)[schedule.selection]
        targets, trading = self._targets(schedule, exposures)
        with np.errstate(all="ignore"):  # equity of zero or less is ruin, and what follows it is discarded
            weights = targets if schedule.every_row else self._held_between_trades(targets, trading)
            if self.market.stuck.any():
                weights = self._waiting_for_prices(weights.copy(), targets, trading)
            gross = across_assets(weights * self._excess)
            held, traded = self._held_and_traded(weights, 1 + self._interest + gross, exact=weights is targets)
            pnl = self._pnl(held, traded, gross if held is weights else across_assets(held * self._excess))
            ruined = pnl.net + pnl.interest <= _ROUNDING - 1
        if ruined.any():
            last = int(ruined.argmax())
            held[last + 1 :], pnl = 0, _stopped_at_ruin(pnl, last)
        return Trades(schedule, exposures, held, pnl)

    def _targets(self, schedule: Schedule, exposures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weights wanted for each row, and whether the row begins with a trade."""
        market, rule, n = self.market, self.rule, len(schedule.forecast)
        wanted = exposures
        if (tranches := schedule.tranches(rule.h)) > 1:
            wanted = trailing_sums(exposures, tranches)
            wanted /= tranches
        if rule.rule == "volatility_target":
            wanted = rule.at_target_volatility(wanted, schedule.rows, market)
        begins = schedule.rows + 1 + rule.lag
        begins = begins[: np.searchsorted(begins, n)]
        targets, trading = np.zeros(schedule.forecast.shape), np.zeros(n, bool)
        if len(begins):
            standing = wanted[: len(begins)]
            targets[begins[0] :] = standing if schedule.every_row else standing.repeat(np.diff(begins, append=n), 0)
            trading[slice(begins[0], None) if schedule.every_row else begins] = True
        trading[market.first_open] = True  # for a decision from before the first price
        targets *= market.gets_capital if rule.gives_weights else market.shares
        return targets, trading

    def _held_between_trades(self, targets: np.ndarray, trading: np.ndarray) -> np.ndarray:
        """Each row's weights, from the last trade's and from how the assets and the cash have grown since."""
        traded_at = np.maximum.accumulate(np.where(trading, np.arange(len(trading)), 0))
        bought, assets, cash = targets[traded_at], self._log_growth[:-1], self._log_growth_of_cash
        worth = bought * np.exp(assets - assets[traded_at])
        equity = across_assets(worth) + (1 - across_assets(bought)) * np.exp(cash - cash[traded_at])
        return np.asarray(worth / equity[:, None])

    def _waiting_for_prices(self, weights: np.ndarray, targets: np.ndarray, trading: np.ndarray) -> np.ndarray:
        """An asset with no price cannot be traded. Its holding stays, and its order waits for the next price."""
        stuck = self.market.stuck
        blocked = stuck.any(axis=1)
        in_full, row = trading & ~blocked, 0
        for first in np.flatnonzero(trading & blocked).tolist():
            row, waiting = max(row, first), np.zeros(stuck.shape[1], bool)
            while row < len(weights) and not in_full[row]:
                before = weights[row - 1]
                equity = 1 + self._interest[row - 1] + before @ self._excess[row - 1]
                waiting |= trading[row]
                weights[row] = np.where(waiting & ~stuck[row], targets[row], before * self._growth[row - 1] / equity)
                waiting &= stuck[row]
                row += 1
        return weights

    def _held_and_traded(self, weights: np.ndarray, equity: np.ndarray, exact: bool) -> tuple[np.ndarray, np.ndarray]:
        """A trade is the step from the weights that prices left to the new ones.

        An asset is sold at its last price. Only later rows tell that price from the start of a gap, so the sale is
        booked here, after every other weight is settled. `exact` says that the weights are the targets themselves, so
        that rounding cannot have made a tiny trade.
        """
        held = weights if self.market.complete else weights * self.market.live
        traded = np.empty_like(held)
        traded[0] = 0
        np.multiply(held[:-1], self._growth[:-1], out=traded[1:])
        traded[1:] /= equity[:-1, None]
        traded -= held
        np.abs(traded, out=traded)
        if not exact:
            traded[traded < _ROUNDING] = 0
        return held, traded

    def _pnl(self, held: np.ndarray, traded: np.ndarray, gross: np.ndarray) -> StrategyPnL:
        costs, nothing = self.costs, np.zeros(len(held))
        pays_to_borrow = np.ndim(costs.borrow) or costs.borrow
        return StrategyPnL(
            gross=gross,
            interest=self._interest,
            turnover=across_assets(traded),
            trading_cost=charge(costs.trade, traded),
            borrow_cost=charge(costs.borrow, np.maximum(-held, 0)) if pays_to_borrow else nothing,
            impact_cost=charge(costs.impact, traded * np.sqrt(traded)) if np.ndim(costs.impact) else nothing,
        )

    @cached_property
    def _interest(self) -> np.ndarray:
        return np.zeros(len(self.market.returns)) + self.risk_free

    @cached_property
    def _excess(self) -> np.ndarray:
        return np.subtract(self.market.returns, self._interest[:, None], order="C")  # as the weights are

    @cached_property
    def _growth(self) -> np.ndarray:
        return np.add(1, self.market.returns, order="C")

    @cached_property
    def _log_growth(self) -> np.ndarray:
        """Row t is each asset's growth before period t, and there is one more row for the end."""
        logs = np.log(np.maximum(self._growth, _ROUNDING**2))
        return np.vstack([np.zeros_like(logs[:1]), np.cumsum(logs, axis=0)])

    @cached_property
    def _log_growth_of_cash(self) -> np.ndarray:
        return np.append(0, np.cumsum(np.log1p(self._interest[:-1])))

    def outcomes(self, after: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """The return from the end of each row in `after` to that of the one in `ends`, where the asset had one."""
        growth = np.expm1(self._log_growth[ends + 1] - self._log_growth[after + 1])
        growth[np.abs(growth) < _ROUNDING] = 0
        known = self.market.live[after + 1]
        if not self.market.complete:
            prices_so_far = np.cumsum(self.market.earning, axis=0)
            known &= prices_so_far[ends] > prices_so_far[after]
        return np.where(known, growth, np.nan)

    def hits(self, trades: Trades) -> tuple[np.ndarray, np.ndarray]:
        """Which positions were closed or renewed on each row, and which of those had made money."""
        schedule, lag, n = trades.schedule, self.rule.lag, len(trades.weights)
        if schedule.every_row and schedule.tranches(self.rule.h) == 1:
            called = (trades.weights != 0) & self.market.earning
            return called, called & (trades.weights * self.market.returns > 0)
        opened, closed = schedule.rows + lag, schedule.held_until(self.rule.h) + lag
        if not schedule.every_row:  # the oldest position that is still open is valued at the last price
            still_open = np.flatnonzero((closed >= n) & (opened < n - 1))
            if n - 1 not in closed:
                closed[still_open[:1]] = n - 1
        done = closed < n
        side, outcome = trades.exposures[done], self.outcomes(opened[done], closed[done])
        called, right = np.zeros((2, *trades.weights.shape), bool)
        called[closed[done]], right[closed[done]] = (side != 0) & ~np.isnan(outcome), side * outcome > 0
        return called, right

    def against_outcomes(self, forecast: np.ndarray, start: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Forecasts and the returns that they were for, on the rows where those end.

        A forecast is for `h` periods. With an `h` of 1, one on a slower schedule is for the time until the next.
        """
        rule, n = self.rule, len(forecast)
        own = make_schedule(forecast, self.market, Rule(rule.rule if rule.rule == "positions" else "sign"))
        ends = (own.held_until(1) if rule.h == 1 else own.rows + rule.h) + rule.lag
        known = (ends < n) & (own.rows >= start)
        rows, ends = own.rows[known], ends[known]
        due, outcome = np.full((2, *forecast.shape), np.nan)
        due[ends], outcome[ends] = forecast[rows], self.outcomes(rows + rule.lag, ends)
        return due, outcome

    def at_trade(self, forecast: np.ndarray) -> np.ndarray:
        """Each forecast, moved to the row at whose end it is traded."""
        if not (lag := self.rule.lag):
            return forecast
        moved = np.full(forecast.shape, np.nan)
        moved[lag:] = forecast[: max(0, len(forecast) - lag)]
        return moved


def _stopped_at_ruin(pnl: StrategyPnL, last: int) -> StrategyPnL:
    """The results with ruin on row `last`: the account loses all it has, and then neither trades nor earns."""
    running = np.arange(len(pnl.gross)) <= last
    stopped = {field.name: np.where(running, getattr(pnl, field.name), 0.0) for field in fields(pnl)}
    stopped["gross"][last] -= 1 + pnl.net[last] + pnl.interest[last]
    return StrategyPnL(**stopped)
