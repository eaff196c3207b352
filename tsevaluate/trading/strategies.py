"""Several signals and their baselines, traded over the same periods from the same flat start."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tsevaluate.data.calendar import ticks
from tsevaluate.errors import InputError
from tsevaluate.trading.market import Market
from tsevaluate.trading.rules import Rule
from tsevaluate.trading.schedule import Schedule
from tsevaluate.trading.simulator import Simulator, StrategyPnL, Trades

BASELINES = ("flat", "always_long")
_NEUTRAL = 0.05  # a strategy whose longs less shorts are under this share of their sum need not beat always_long


@dataclass(frozen=True, slots=True)
class Window:
    """The periods that are judged. A candidate that begins later is judged from its own start."""

    rows: slice  # of the market
    latest: str  # the signal that began last, of those that the window waits for
    cut: int  # how many earlier periods of the other signals that leaves out
    start: int = 0  # the row of the first decision


@dataclass(frozen=True, eq=False)
class TradedSignal:
    """What the gate keeps of one signal's trades. Each array has the market's rows."""

    simulator: Simulator
    forecast: np.ndarray
    schedule: Schedule
    in_force: np.ndarray
    called: np.ndarray  # by asset: whether a position's holding period ends on the row
    right: np.ndarray  # and whether it made money
    step: int  # the usual rows between decisions
    holding_period: int

    @classmethod
    def of(cls, simulator: Simulator, forecast: np.ndarray, trades: Trades) -> "TradedSignal":
        schedule, rule = trades.schedule, simulator.rule
        in_force, hits = schedule.in_force(rule), simulator.hits(trades)
        return cls(simulator, forecast, schedule, in_force, *hits, schedule.step, schedule.holding_period(rule.h))


@dataclass(frozen=True, eq=False)
class StrategySet:
    """The strategies that one verdict is about, baselines included."""

    market: Market
    pnls: Mapping[str, StrategyPnL]
    baselines: Mapping[str, str]  # the rule behind each baseline's name
    window: Window
    signals: Mapping[str, TradedSignal] = field(default_factory=dict)  # empty where the returns came ready-made
    neutral: bool = False  # whether every signal's longs and shorts cancel
    spans: Mapping[str, slice] = field(default_factory=dict)  # the rows that each traded signal is judged on

    @property
    def simulator(self) -> Simulator | None:
        """The first signal's. The market, the costs and the lag are the same for all."""
        return next((signal.simulator for signal in self.signals.values()), None)

    def covered(self, model: str) -> np.ndarray:
        """The rows on which a model has a return, or a forecast that is still held."""
        market, rows = self.market, len(self.market.returns)
        if model in self.baselines:
            return np.ones(rows, bool)
        if not self.simulator:  # the move over a gap in levels comes with the next one, so nothing is missing there
            return (market.live if market.kind == "prices" else market.quoted)[:, market.grid.positions[model]]
        return self.signals[model].in_force

    def scored(self, model: str) -> np.ndarray:
        """The rows that a model is judged on. A traded signal is flat where it has no forecast."""
        if not self.simulator:
            at = self.market.grid.positions.get(model)
            return self.covered(model) if at is None else self.market.measured[:, at]
        inside = np.zeros(len(self.market.returns), bool)
        inside[self.spans.get(model, self.window.rows)] = True
        return inside

    def one_sided(self, candidate: str, reference: str) -> np.ndarray:
        """The rows that only one of two models covers, or that one spends on outdated weights, once both have begun."""
        ours, theirs = self.covered(candidate), self.covered(reference)
        differ = ours != theirs
        if reference in self.baselines:  # a baseline never ends, so the rows after the candidate's last are no gap
            differ[len(ours) - ours[::-1].argmax() :] = False
        differ |= (self._outdated(candidate) | self._outdated(reference)) & self.scored(candidate)
        differ[: max(ours.argmax(), theirs.argmax())] = False
        return np.asarray(differ)

    def _outdated(self, model: str) -> np.ndarray:
        """The rows on which regular weights have stopped, and the last of them still earn or lose."""
        signal = self.signals.get(model)
        if signal is None or signal.simulator.rule.rule != "positions":
            return np.zeros(len(self.market.returns), bool)
        return np.asarray(~signal.in_force & (self.pnls[model].gross != 0))

    def against_outcomes(self, model: str) -> tuple[np.ndarray, np.ndarray]:
        """A signal's forecasts and the h-period returns that they were for, on the rows where those end."""
        signal = self.signals[model]
        return signal.simulator.against_outcomes(signal.forecast, self.window.start)

    def weights(self, model: str) -> np.ndarray:
        """The share of the account in each asset when each row begins. It is traded again, so as not to keep all."""
        signal = self.signals[model]
        return signal.simulator.trade(signal.schedule).weights

    def fingerprint(self) -> str:
        """It changes with any date, price, signal or table of costs, but not with the order of rows or columns."""
        grid, signals = self.market.grid, sorted(self.signals.keys() - self.baselines.keys())
        assets = grid.columns if grid.values.shape[1] > 1 and grid.columns else ()
        digest = hashlib.sha256(repr([self.market.kind, sorted(assets), signals]).encode())
        if grid.times is not None:
            digest.update(ticks(grid.times, wall_clock=True).tobytes())
        costs = [rate for rate in vars(self.simulator.costs).values() if np.ndim(rate)] if self.simulator else []
        if self.simulator and np.ndim(self.simulator.risk_free):
            costs.append(np.broadcast_to(self.simulator.risk_free[:, None], grid.values.shape))
        for values in (grid.values, *(self.signals[name].forecast for name in signals), *costs):
            values = values[:, np.argsort(assets)] if assets else values
            digest.update(np.fmin(values + 0.0, np.inf).tobytes())  # one spelling for zero, and one for missing
        return digest.hexdigest()[:16]


def _last_to_start(starts: Mapping[str, int], references: Collection[str]) -> str:
    """The model whose start opens the first comparison: the last reference, or the first candidate if that is later."""
    candidates = [name for name in starts if name not in references]
    first = [min(candidates, key=starts.__getitem__)] if candidates else []
    return max([*(name for name in starts if name in references), *first], key=starts.__getitem__)


def common_window(
    simulators: Mapping[str, Simulator], schedules: Mapping[str, Schedule], references: Collection[str] = ()
) -> Window:
    """All start flat together, once the references and one other signal have begun. It ends with the last sale."""
    shared = next(iter(simulators.values()))
    market, lag = shared.market, shared.rule.lag
    live, starts, closed = np.flatnonzero(market.live.any(axis=1)), {}, 0
    for name, schedule in schedules.items():
        dated = schedule.made
        if not len(dated) or dated[0] + lag >= live[-1]:
            raise InputError(
                f'The signal "{name}" has no forecast that {market.grid.name} has a later return for '
                f"(it ends at {market.grid.label(live[-1])}, and lag is {lag}). Check the dates."
            )
        starts[name] = int(dated[0])
        closed = max(closed, schedule.end(dated[-1], simulators[name].rule.h) + lag + 1)
    latest = _last_to_start(starts, references)
    rows = slice(max(starts[latest] + 1 + lag, live[0]), min(closed, live[-1]) + 1)
    if rows.stop <= rows.start:
        raise InputError(
            f"The signals end before {market.grid.name} begins, at {market.grid.label(live[0])}. Check the dates."
        )
    cut = rows.start - max(min(starts.values()) + 1 + lag, live[0])
    return Window(rows, latest, int(cut), starts[latest])


def trade_from(start: int, simulator: Simulator, forecast: np.ndarray, schedule: Schedule) -> Trades:
    """Trade a forecast from row `start`. Its own `schedule` is reused unless that begins earlier."""
    return simulator.trade(schedule if schedule.rows[0] >= start else simulator.schedule(forecast, start))


def trade_signals(
    simulators: Mapping[str, Simulator], forecasts: Mapping[str, np.ndarray], references: Collection[str] = ()
) -> StrategySet:
    schedules = {name: simulators[name].schedule(forecast) for name, forecast in forecasts.items()}
    window = common_window(simulators, schedules, references)
    pnls, signals, neutral = {}, {}, True
    for name, forecast in forecasts.items():
        simulator = simulators[name]
        trades = trade_from(window.start, simulator, forecast, schedules[name])
        neutral = neutral and _is_neutral(simulator.rule, trades.weights)
        pnls[name], signals[name] = trades.pnl, TradedSignal.of(simulator, forecast, trades)
    # The baselines keep the schedule of the signal that began last, so they do not pay for trading more often.
    leader = simulators[window.latest]
    plain, market = replace(leader, rule=Rule(h=leader.rule.h, lag=leader.rule.lag)), leader.market
    baselines = {_baseline_name(name, forecasts): name for name in BASELINES}
    for name, value in zip(baselines, (0.0, 1.0), strict=True):
        forecast = np.broadcast_to(value, market.live.shape)
        trades = plain.trade(replace(schedules[window.latest], forecast=forecast))
        pnls[name], signals[name] = trades.pnl, TradedSignal.of(plain, forecast, trades)
    shared = {name: schedules[name] for name in references if name in forecasts}
    spans = {
        name: common_window(simulators, {**shared, name: schedule}, references).rows
        for name, schedule in schedules.items()
        if name not in shared
    }
    return StrategySet(market, pnls, baselines, window, signals, neutral, spans)


def _is_neutral(rule: Rule, weights: np.ndarray) -> bool:
    if rule.rule == "long_short":
        return True
    return rule.gives_weights and bool(np.abs(weights.sum(axis=1)).sum() <= _NEUTRAL * np.abs(weights).sum())


def from_returns(streams: Market, risk_free: Any, references: Collection[str] = ()) -> StrategySet:
    """Net returns that the user worked out, or their equity curves."""
    streams = streams.stopped_at_ruin()
    names, starts = list(streams.grid.positions), streams.live.argmax(axis=0)
    if empty := [names[at] for at in np.flatnonzero(~streams.live.any(axis=0))]:
        raise InputError(f'"{empty[0]}" has no returns on the dates of the others. Check the dates.')
    nothing = np.zeros(len(streams.returns))
    interest, counted = nothing + risk_free, streams.measured
    flat = _baseline_name("flat", streams.grid.positions)
    excess = {**dict(zip(names, (streams.returns.T - interest) * counted.T, strict=True)), flat: nothing}
    pnls = {name: StrategyPnL(own, interest, nothing, nothing, nothing, nothing) for name, own in excess.items()}
    latest = _last_to_start(dict(zip(names, starts.tolist(), strict=True)), references)
    rows = slice(int(starts[names.index(latest)]), int(np.flatnonzero(streams.live.any(axis=1))[-1]) + 1)
    return StrategySet(streams, pnls, {flat: "flat"}, Window(rows, latest, rows.start - int(starts.min())))


def _baseline_name(baseline: str, taken: Mapping[str, object]) -> str:
    return f"{baseline} baseline" if baseline in taken else baseline
