"""Several signals and their baselines, traded over the same periods from the same flat start."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from tsevaluate.data.calendar import ticks
from tsevaluate.errors import InputError
from tsevaluate.trading.market import Market
from tsevaluate.trading.rules import Rule, forecast_rows, trailing_sums
from tsevaluate.trading.simulator import Simulator, StrategyPnL

BASELINES = ("flat", "always_long")
_NEUTRAL = 0.05  # net exposure as a share of gross


@dataclass(frozen=True, slots=True)
class Window:
    """The periods that are judged. A candidate that begins later is judged from its own start."""

    rows: slice  # of the market
    latest: str  # the signal whose start it waits for
    cut: int  # the periods of the others that this left out
    start: int = 0  # the row of the first decision


@dataclass(frozen=True, eq=False)
class StrategySet:
    market: Market
    pnls: Mapping[str, StrategyPnL]
    baselines: Mapping[str, str]  # the rule behind each baseline's name
    window: Window
    simulator: Simulator | None = None  # None where the returns came ready-made
    forecasts: Mapping[str, np.ndarray] = field(default_factory=dict)
    neutral: bool = False  # whether every signal's longs and shorts cancel
    spans: Mapping[str, slice] = field(default_factory=dict)  # the rows that each traded signal is judged on

    def covered(self, model: str) -> np.ndarray:
        """The rows on which a model has a return, or a forecast that is still held."""
        market, rows = self.market, len(self.market.returns)
        if model in self.baselines:
            return np.ones(rows, bool)
        if not self.simulator:  # the move over a gap in levels comes with the next one, so nothing is missing there
            return (market.live if market.kind == "prices" else market.quoted)[:, market.grid.positions[model]]
        opened, due = np.zeros(rows, int), forecast_rows(self.forecasts[model]) + 1 + self.simulator.rule.lag
        opened[due[due < rows]] = 1
        return trailing_sums(opened, self.simulator.rule.h) > 0

    def scored(self, model: str) -> np.ndarray:
        """The rows that a model is judged on. A traded signal is flat where it has no forecast."""
        if not self.simulator:
            return self.covered(model)
        inside = np.zeros(len(self.market.returns), bool)
        inside[self.spans.get(model, self.window.rows)] = True
        return inside

    def one_sided(self, candidate: str, reference: str) -> np.ndarray:
        """The rows that only one of two models covers, once both have begun."""
        ours, theirs = self.covered(candidate), self.covered(reference)
        differ = ours != theirs
        differ[: max(ours.argmax(), theirs.argmax())] = False
        if reference in self.baselines:  # it has no end of its own to hold the candidate to
            differ[len(ours) - ours[::-1].argmax() :] = False
        return np.asarray(differ)

    def against_outcomes(self, model: str) -> tuple[np.ndarray, np.ndarray]:
        """A signal's forecasts and the h-period returns that they were for, on the rows where those end."""
        assert self.simulator is not None
        return self.simulator.due(self.forecasts[model], self.window.start), self.simulator.outcomes

    def fingerprint(self) -> str:
        """It changes with any date, price, signal or table of costs, but not with the order of rows or columns."""
        grid, signals = self.market.grid, sorted(self.forecasts.keys() - self.baselines.keys())
        assets = grid.columns if grid.values.shape[1] > 1 and grid.columns else ()
        digest = hashlib.sha256(repr([self.market.kind, sorted(assets), signals]).encode())
        if grid.times is not None:
            digest.update(ticks(grid.times, wall_clock=True).tobytes())
        costs = [rate for rate in vars(self.simulator.costs).values() if np.ndim(rate)] if self.simulator else []
        for values in (grid.values, *(self.forecasts[name] for name in signals), *costs):
            values = values[:, np.argsort(assets)] if assets else values
            digest.update(np.fmin(values + 0.0, np.inf).tobytes())  # one spelling for zero, and one for missing
        return digest.hexdigest()[:16]


def _last_to_start(starts: Mapping[str, int], references: Collection[str]) -> str:
    """The model whose start opens the first comparison: the last reference, or the first candidate if that is later."""
    candidates = [name for name in starts if name not in references]
    first = [min(candidates, key=starts.__getitem__)] if candidates else []
    return max([*(name for name in starts if name in references), *first], key=starts.__getitem__)


def common_window(simulator: Simulator, signals: Mapping[str, np.ndarray], references: Collection[str] = ()) -> Window:
    """All start flat together, once the references and one other signal have begun."""
    market, rule = simulator.market, simulator.rule
    active = {name: forecast_rows(forecast) for name, forecast in signals.items()}
    live = np.flatnonzero(market.live.any(axis=1))
    for name, dated in active.items():
        if not len(dated) or dated[0] + rule.lag >= live[-1]:
            raise InputError(
                f'The signal "{name}" has no forecast that {market.grid.name} has a later return for '
                f"(it ends at {market.grid.label(live[-1])}, and lag is {rule.lag}). Check the dates."
            )
    latest = _last_to_start({name: int(dated[0]) for name, dated in active.items()}, references)
    start = int(active[latest][0])
    closed = max(dated[-1] for dated in active.values()) + rule.lag + rule.h + 1
    rows = slice(max(start + 1 + rule.lag, live[0]), min(closed, live[-1]) + 1)
    if rows.stop <= rows.start:
        raise InputError(
            f"The signals end before {market.grid.name} begins, at {market.grid.label(live[0])}. Check the dates."
        )
    cut = rows.start - max(min(dated[0] for dated in active.values()) + 1 + rule.lag, live[0])
    return Window(rows, latest, int(cut), start)


def trade_signals(
    simulator: Simulator, signals: Mapping[str, np.ndarray], references: Collection[str] = ()
) -> StrategySet:
    market, rule, window = simulator.market, simulator.rule, common_window(simulator, signals, references)
    pnls, neutral = {}, rule.gives_weights or callable(rule.rule)
    for name, forecast in signals.items():
        held = simulator.positions(forecast, window.start)
        neutral = neutral and np.abs(held.sum(axis=1)).sum() <= _NEUTRAL * np.abs(held).sum()
        pnls[name] = simulator.pnl(held)
    plain, forecasts = replace(simulator, rule=Rule(h=rule.h, lag=rule.lag)), dict(signals)
    baselines = {_own_name(name, signals): name for name in BASELINES}
    for name, value in zip(baselines, (0.0, 1.0), strict=True):
        forecasts[name] = np.broadcast_to(value, market.live.shape)
        pnls[name] = plain.pnl(plain.positions(forecasts[name], window.start))
    neutral = bool(neutral) or rule.rule == "long_short"
    shared = {name: signals[name] for name in references if name in signals}
    spans = {
        name: common_window(simulator, {**shared, name: forecast}, references).rows
        for name, forecast in signals.items()
        if name not in shared
    }
    return StrategySet(market, pnls, baselines, window, simulator, forecasts, neutral, spans)


def from_returns(streams: Market, risk_free: float, references: Collection[str] = ()) -> StrategySet:
    """Net returns that the user worked out, or their equity curves."""
    names, starts = list(streams.grid.positions), streams.live.argmax(axis=0)
    if empty := [names[at] for at in np.flatnonzero(~streams.live.any(axis=0))]:
        raise InputError(f'"{empty[0]}" has no returns on the dates of the others. Check the dates.')
    excess, nothing = (
        (streams.returns - risk_free) * (streams.live if streams.kind == "prices" else streams.quoted),
        np.zeros(len(streams.returns)),
    )
    flat = _own_name("flat", streams.grid.positions)
    returns = {**dict(zip(names, excess.T, strict=True)), flat: nothing}
    pnls = {name: StrategyPnL(own, nothing, nothing, nothing) for name, own in returns.items()}
    latest = _last_to_start(dict(zip(names, starts.tolist(), strict=True)), references)
    rows = slice(int(starts[names.index(latest)]), int(np.flatnonzero(streams.live.any(axis=1))[-1]) + 1)
    return StrategySet(streams, pnls, {flat: "flat"}, Window(rows, latest, rows.start - int(starts.min())))


def _own_name(baseline: str, taken: Mapping[str, object]) -> str:
    return f"{baseline} baseline" if baseline in taken else baseline
