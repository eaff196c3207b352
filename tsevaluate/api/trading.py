"""From forecasts to PnL, and from PnL to performance. docs/trading.md is the guide."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tsevaluate.errors import InputError
from tsevaluate.stats.influence import sharpe_ratio
from tsevaluate.stats.inputs import check_alpha, check_choice, check_count
from tsevaluate.stats.intervals import bootstrap_t, checked_settings
from tsevaluate.trading.accuracy import direction_terms, fit_terms
from tsevaluate.trading.grids import read_grid
from tsevaluate.trading.market import KINDS, market_of, read_market, stated_kind
from tsevaluate.trading.metrics import OF_FIT
from tsevaluate.trading.overfitting import deflated_sharpe_ratio
from tsevaluate.trading.performance import OF_RETURNS, OF_TRADES, Performance, Streams, frame_of
from tsevaluate.trading.signals import read_signals, read_streams, signals_on
from tsevaluate.trading.simulation import Simulation, make_simulator
from tsevaluate.trading.strategies import common_window


def simulate_trading(
    forecast: Any,
    returns: Any = None,
    *,
    prices: Any = None,
    log_returns: Any = None,
    h: int = 1,
    cost_bps: Any = 0.0,
    lag: int = 0,
    rule: str | Callable[[np.ndarray], Any] = "sign",
    periods_per_year: float | None = None,
    **settings: Any,
) -> Simulation:
    """What would trading on this forecast have earned, for one asset or a date-by-asset panel?

    `returns[t]` is earned over period t, and `forecast[t]` is made at its end, for the next `h` periods. Each decision
    holds a tranche of 1/h from `lag` periods later, and a missing forecast holds none. `cost_bps` is paid on every
    change of position. `settings` are the rule's, `spread_bps`, `slippage_bps`, `borrow_bps_per_year`,
    `risk_free_per_year` and `returns_in`.

    >>> traded = simulate_trading([0.1, -0.1, 0.1], [0.1, -0.1, 0.1], cost_bps=10)
    >>> traded.positions.tolist(), traded.net.round(3).tolist()
    ([0.0, 1.0, -1.0], [0.0, -0.101, -0.102])
    """
    grid = read_grid(forecast, "forecast", signal=True)
    settings |= {"h": h, "cost_bps": cost_bps, "lag": lag, "rule": rule, "periods_per_year": periods_per_year}
    given = dict(zip(KINDS, (prices, returns, log_returns), strict=True))
    market, placed = signals_on({"forecast": grid}, read_market(given, settings))
    simulator, values = make_simulator(market, settings), placed["forecast"]
    return Simulation(simulator, values.copy(), simulator.positions(values))


def performance(
    simulation: Simulation | None = None,
    *,
    returns: Any = None,
    prices: Any = None,
    log_returns: Any = None,
    metrics: str | Sequence[str] | None = None,
    risk_free_per_year: float = 0.0,
    periods_per_year: float | None = None,
    h: int = 1,
    spans: int | None = None,
    returns_in: str | None = None,
    alpha: float = 0.05,
) -> Performance:
    """Return, risk and their ratios, with intervals: for a simulation, or for each column of returns or prices.

    Figures are annual where the dates or `periods_per_year` say how long a year is. `h` is the holding period, for the
    intervals. With it, say how many rows each return `spans`: of returns that overlap, only every such row is used.

    >>> result = performance(returns=[0.02, -0.01, 0.03, 0], periods_per_year=12, risk_free_per_year=0.06)
    >>> round(result["sharpe"], 3), round(result["max_drawdown"], 3)
    (0.974, 0.01)
    """
    given = dict(zip(KINDS, (prices, returns, log_returns), strict=True))
    names, alpha = [metrics] if isinstance(metrics, str) else metrics, check_alpha(alpha)
    if isinstance(simulation, Simulation):
        stated = any(value is not None for value in (*given.values(), periods_per_year, returns_in))
        if stated or risk_free_per_year or h != 1 or spans not in (None, 1):
            raise InputError(
                "A simulation has its own returns, year, risk-free rate and h. Set them in simulate_trading."
            )
        return _of_simulation(simulation, names, alpha)
    kind = stated_kind({} if simulation is not None else given)
    if (h := check_count("h", h, 1)) > 1 and spans is None and kind != "prices":
        raise InputError(
            f"The holding period is {h}, and the returns have a spacing of 1 row, so they may overlap. Give spans={h} "
            f"if each return covers {h} rows, or spans=1 if each covers only its own."
        )
    spans = 1 if spans is None else check_count("spans", spans, 1)
    settings = {"periods_per_year": periods_per_year, "returns_in": returns_in}
    market = market_of(read_streams(given[kind], kind, levels=kind == "prices"), kind, settings, max(h, spans))
    grid = market.grid
    if spans > 1:
        if kind == "prices":
            raise InputError("spans is for returns that overlap, which prices never do. Leave it out.")
        periods = market.periods_per_year and market.periods_per_year / spans
        market = replace(market, grid=grid.rows(slice(None, None, spans)), periods_per_year=periods)
    streams = Streams(
        {"forecast": market.returns[market.first :].T},
        market.periods_per_year,
        None if market.complete and market.live[-1].all() else market.live[market.first :].T,
        market.risk_free(risk_free_per_year),
        math.ceil(h / spans),
    )
    values = streams.values([check_choice("figure of returns", name, OF_RETURNS) for name in names or OF_RETURNS])
    return Performance(streams, grid.columns or (), values, alpha, grid.single, grid.index is not None)


def _of_simulation(simulation: Simulation, names: Sequence[str] | None, alpha: float) -> Performance:
    simulator, market = simulation.simulator, simulation.simulator.market
    # Positions are no forecasts of a return, and a rank needs a cross-section.
    unfit = ["r_squared"] * (simulator.rule.rule == "positions") + ["rank_ic"] * (market.live.shape[1] < 3)
    usual = [name for name in (*OF_RETURNS, *OF_TRADES) if name not in unfit]
    names = [check_choice("figure", name, (*OF_RETURNS, *OF_TRADES)) for name in names or usual]
    pnl, pair = simulation.pnl, (simulator.due(simulation.forecast), simulator.outcomes)
    columns = {"forecast": pnl.net, "gross": pnl.gross, "turnover": pnl.turnover, **direction_terms(*pair)}
    columns |= fit_terms(*pair) if set(names) & set(OF_FIT) else {}
    rows = simulation.active
    streams = Streams(
        {key: own[None, rows] for key, own in columns.items()}, market.periods_per_year, h=simulator.rule.h
    )
    return Performance(streams, ("strategy",), streams.values(names), alpha, True, market.grid.index is not None)


def screen_signals(
    signals: Any,
    *,
    prices: Any = None,
    returns: Any = None,
    log_returns: Any = None,
    simultaneous: bool = False,
    alpha: float = 0.05,
    n_boot: int = 9999,
    seed: int = 0,
    **settings: Any,
) -> Any:
    """Each of many signals' net Sharpe ratio, with its bootstrap interval and its value deflated for the search.

    It takes what `compare_signals` does, and returns a frame with a row a signal. Each interval holds alone, unless
    they are `simultaneous`: the best of many has a lucky one.

    >>> rng = np.random.default_rng(0)
    >>> table = screen_signals(rng.normal(size=(500, 40)), returns=rng.normal(0, 0.01, 500), cost_bps=1, n_boot=999)
    >>> table.height, table["deflated_sharpe"].max() < 0.95
    (40, True)
    """
    given = dict(zip(KINDS, (prices, returns, log_returns), strict=True))
    market, forecasts = read_signals(signals, read_market(given, settings))
    simulator = make_simulator(market, settings)
    window = common_window(simulator, forecasts, references=forecasts)  # ranked together, so on the same periods
    net = np.empty((window.rows.stop - window.rows.start, len(forecasts)), order="F")
    turnover, break_even = np.empty((2, len(forecasts)))
    for at, forecast in enumerate(forecasts.values()):  # one signal at a time, so that only the net returns are kept
        pnl = simulator.pnl(simulator.positions(forecast, window.start)).rows(window.rows)
        net[:, at], turnover[at], break_even[at] = pnl.net, pnl.turnover.mean(), pnl.break_even_bps
    h, alpha, n_boot, seed = checked_settings(len(net), simulator.rule.h, alpha, n_boot, seed)
    found = bootstrap_t(
        sharpe_ratio(net), h=h, alpha=alpha, n_boot=n_boot, seed=seed, simultaneous=simultaneous, dtype=np.float32
    )
    periods = market.periods_per_year or 1
    ends = {"sharpe": found.estimate, "sharpe_low": found.low, "sharpe_high": found.high}
    columns = {name: values * math.sqrt(periods) for name, values in ends.items()} | {
        "deflated_sharpe": deflated_sharpe_ratio(net, len(forecasts)),
        "pnl": periods * net.mean(axis=0),
        "turnover": periods * turnover,
        "break_even_bps": break_even,
    }
    return frame_of(list(forecasts), market.periods_per_year, columns, market.grid.index is not None)
