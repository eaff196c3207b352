"""From forecasts to PnL, and from PnL to performance. docs/trading.md is the guide."""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Unpack

import numpy as np
import polars as pl

from tsevaluate.errors import InputError
from tsevaluate.keywords import RuleName, ScreeningKeywords, SimulationKeywords
from tsevaluate.stats.influence import sharpe_ratio
from tsevaluate.stats.inputs import check_alpha, check_choice, check_count
from tsevaluate.stats.intervals import bootstrap_t, checked_settings
from tsevaluate.trading.accuracy import direction_terms, fit_terms
from tsevaluate.trading.benchmark import benchmark_columns, benchmark_returns
from tsevaluate.trading.costs import check_capital, risk_free_rate
from tsevaluate.trading.cross_section import FEWEST_RANKED
from tsevaluate.trading.grids import Grid, read_grid
from tsevaluate.trading.market import KINDS, LEAST_PRESENT, Market, market_of, read_market, stated_kind
from tsevaluate.trading.metrics import OF_FIT
from tsevaluate.trading.overfitting import deflated_sharpe_ratio
from tsevaluate.trading.performance import OF_BENCHMARK, OF_RETURNS, OF_TRADES, Performance, Streams, frame_of
from tsevaluate.trading.plausibility import suspected_splits
from tsevaluate.trading.signals import (
    profits_as_returns,
    read_signals,
    read_streams,
    signals_on,
    weights_among,
    without_empty_rows,
)
from tsevaluate.trading.simulation import BY_SIGNAL, Simulation, make_simulators
from tsevaluate.trading.strategies import common_window, trade_from

PositionRule = RuleName | Callable[[np.ndarray], Any]
Rebalance = int | Literal["week", "month", "quarter"] | None


def simulate_trading(
    forecast: Any,
    returns: Any = None,
    *,
    prices: Any = None,
    log_returns: Any = None,
    h: int = 1,
    cost_bps: Any = 0.0,
    lag: int = 0,
    rule: PositionRule = "sign",
    rebalance: Rebalance = None,
    periods_per_year: float | None = None,
    **settings: Unpack[SimulationKeywords],
) -> Simulation:
    """What would an account have earned by trading on this forecast, in one asset or a date-by-asset panel?

    Holdings drift with prices between trades, and costs are paid on what is traded.

    Parameters
    ----------
    forecast : frame, array or path
        Forecasts or weights, dated by the day of the decision. Weights, and forecasts on a regular schedule, are held
        until the next. Any other missing forecast is no position.
    returns, prices, log_returns : frame, array or path
        The market. Give exactly one. `returns[t]` is earned over period t, and `forecast[t]` is made at its end.
    h : int
        The periods that a forecast covers. Decisions that overlap are held as equal tranches.
    cost_bps : float, mapping or frame
        Paid on each unit bought or sold: one number, or by asset, or by date.
    lag : int
        The periods from a forecast to its trade.
    rule : str or function
        How forecasts become positions. With "positions" they are the weights themselves.
    rebalance : int or {"week", "month", "quarter"}, optional
        Trade only every so many periods, or on the last row of each week, month or quarter.
    periods_per_year : float, optional
        Where the dates do not say.
    **settings
        The rule's own, the other costs, `volume` and `capital` for market impact, and `risk_free_per_year`.

    Returns
    -------
    Simulation
        With `positions`, `gross`, `costs`, `net` and `turnover` by period.

    Examples
    --------
    >>> traded = simulate_trading([0.1, -0.1, 0.1], [0.1, -0.1, 0.1], cost_bps=10)
    >>> traded.positions.tolist(), traded.net.round(3).tolist()
    ([0.0, 1.0, -1.0], [0.0, -0.101, -0.102])
    """
    grid = read_grid(forecast, "forecast", signal=True)
    every = dict(
        settings, h=h, cost_bps=cost_bps, lag=lag, rule=rule, rebalance=rebalance, periods_per_year=periods_per_year
    )
    market = read_market({"prices": prices, "returns": returns, "log_returns": log_returns}, every)
    market, placed = signals_on({"forecast": grid}, market, weights_among(rule))
    simulator, values = make_simulators(market, every, placed)["forecast"], placed["forecast"]
    _warn_of_splits(market)
    if np.may_share_memory(values, grid.values):  # the result must not change if the user's array does
        values = values.copy()
    trades = simulator.trade(simulator.schedule(values))
    rate = settings.get("risk_free_per_year") if np.any(simulator.risk_free) else None
    return Simulation(simulator, values, trades, rate)


def _warn_of_splits(market: Market) -> None:
    if splits := suspected_splits(market.grid, market.returns):
        warnings.warn(splits, stacklevel=3)


def performance(
    simulation: Simulation | None = None,
    *,
    returns: Any = None,
    prices: Any = None,
    log_returns: Any = None,
    pnl: Any = None,
    capital: float | None = None,
    benchmark: Any = None,
    metrics: str | Sequence[str] | None = None,
    risk_free_per_year: Any = 0.0,
    periods_per_year: float | None = None,
    h: int = 1,
    spans: int | None = None,
    returns_in: Literal["shares", "percent"] | None = None,
    alpha: float = 0.05,
) -> Performance:
    """Return, risk and their ratios, with intervals: for a simulation, or for each column of returns or prices.

    Parameters
    ----------
    simulation : Simulation, optional
        It has its own returns, year, risk-free rate and `h`.
    returns, prices, log_returns, pnl : frame, array, mapping or path, optional
        Without a simulation, give exactly one of these. `pnl` is each period's profit in money.
    capital : float, optional
        The money at the start, for `pnl`.
    benchmark : series, path or str, optional
        One-period simple returns or prices, or the name of a column. It adds alpha, beta, the tracking error and the
        information ratio, over the periods that both have.
    metrics : str or sequence of str, optional
        By default, every figure that applies.
    risk_free_per_year : float or series
        What cash earns: one rate, or one by date.
    periods_per_year : float, optional
        Where the dates do not say. With no year, figures are per period.
    h : int
        The holding period, for the intervals.
    spans : int, optional
        The rows that each return covers. Of returns that overlap, only every such row is used.
    returns_in : {"shares", "percent"}, optional
        The unit of the returns, and of a benchmark's.
    alpha : float
        The two-sided error rate of the intervals.

    Returns
    -------
    Performance
        Index it by a figure's name, or call `interval`, `to_frame` or `by_year`.

    Examples
    --------
    >>> result = performance(returns=[0.02, -0.01, 0.03, 0], periods_per_year=12, risk_free_per_year=0.06)
    >>> round(result["sharpe"], 3), round(result["max_drawdown"], 3)
    (0.974, 0.01)
    """
    if pnl is not None and (capital is None or returns is not None):
        raise InputError("pnl is profit in money, in place of returns. Give it with capital=, the money at the start.")
    given = dict(zip(KINDS, (prices, returns if pnl is None else pnl, log_returns), strict=True))
    names, alpha = [metrics] if isinstance(metrics, str) else metrics, check_alpha(alpha)
    if isinstance(simulation, Simulation):
        stated = any(value is not None for value in (*given.values(), periods_per_year, returns_in, capital))
        if stated or np.any(risk_free_per_year) or h != 1 or spans not in (None, 1):
            raise InputError(
                "A simulation has its own returns, year, risk-free rate and h. Set them in simulate_trading."
            )
        return _of_simulation(simulation, names, benchmark, alpha)
    # Anything but a simulation in first place could be prices or returns, and is refused as if nothing were given.
    kind = stated_kind({} if simulation is not None else given)
    if (h := check_count("h", h, 1)) > 1 and spans is None and kind != "prices":
        raise InputError(
            f"The holding period is {h}, and the returns have a spacing of 1 row, so they may overlap. Give spans={h} "
            f"if each return covers {h} rows, or spans=1 if each covers only its own."
        )
    spans = 1 if spans is None else check_count("spans", spans, 1)
    grid = read_streams(given[kind], kind, levels=kind == "prices")
    if capital is not None:
        if kind != "returns" or returns_in or spans > 1:
            raise InputError("capital is for each period's profit in money. Give that as pnl=, or leave capital out.")
        grid = profits_as_returns(grid, check_capital(capital))
    settings = {"periods_per_year": periods_per_year, "returns_in": returns_in}
    market = market_of(grid, kind, settings, max(h, spans))
    if spans > 1:
        if kind == "prices" or benchmark is not None:
            raise InputError("spans is for returns that overlap, and not for prices or a benchmark. Leave it out.")
        periods = market.periods_per_year and market.periods_per_year / spans
        market = replace(market, grid=market.grid.rows(slice(None, None, spans)), periods_per_year=periods)
    elif periods_per_year is None:  # a stated year counts the empty rows too
        market = _on_own_calendar(market, benchmark, settings)
    market = market.stopped_at_ruin()
    if kind == "prices":
        _warn_of_splits(market)
    streams = _streams(market, risk_free_rate(risk_free_per_year, market), benchmark, returns_in, math.ceil(h / spans))
    known = OF_RETURNS if benchmark is None else (*OF_RETURNS, *OF_BENCHMARK)
    values = streams.values([check_choice("figure of returns", name, known) for name in names or known])
    return Performance(streams, grid.columns or (), values, alpha, grid.single, grid.index is not None)


def _streams(market: Market, risk_free: Any, benchmark: Any, returns_in: str | None, h: int) -> Streams:
    rows, interest = slice(market.first, None), np.zeros(len(market.returns)) + risk_free
    total = market.returns[rows].T
    columns = {"forecast": total, "excess": total - interest[rows] if interest.any() else total}
    if benchmark is not None:
        columns |= benchmark_columns(_benchmark_on(benchmark, market, returns_in)[rows], total, interest[rows])
    live = None if market.complete and market.live[-1].all() else market.measured[rows].T
    return Streams(
        columns, market.periods_per_year, live, h, None if market.grid.times is None else market.grid.times[rows]
    )


def _on_own_calendar(market: Market, benchmark: Any, settings: Mapping[str, Any]) -> Market:
    """Drop the empty rows of a table that has many, such as weekends, if the rest keep to a known calendar."""
    if market.complete or market.kind == "prices" or market.quoted.any(axis=1).mean() >= LEAST_PRESENT:
        return market
    if benchmark is not None:
        moves = np.nan_to_num(_benchmark_on(benchmark, market, settings["returns_in"])) != 0
        if (moves & ~market.quoted.any(axis=1)).any():  # those rows are periods of the benchmark
            return market
    own = market_of(without_empty_rows(market.grid), market.kind, settings)
    return own if own.periods_per_year else market


def _benchmark_on(benchmark: Any, market: Market, returns_in: str | None) -> np.ndarray:
    """The benchmark's returns on the market's rows. It may be one of the market's own columns."""
    if isinstance(benchmark, str) and benchmark in market.grid.positions:
        at = market.grid.positions[benchmark]
        return np.where(market.live[:, at], market.returns[:, at], np.nan)
    return benchmark_returns(benchmark, market, returns_in)


def _of_simulation(simulation: Simulation, names: Sequence[str] | None, benchmark: Any, alpha: float) -> Performance:
    simulator, market, pnl = simulation.simulator, simulation.simulator.market, simulation.pnl
    known = [*OF_RETURNS, *OF_TRADES, *(() if benchmark is None else OF_BENCHMARK)]
    # Positions are no forecasts of a return, and a rank needs a cross-section.
    unfit = {"r_squared": simulator.rule.rule == "positions", "rank_ic": market.live.shape[1] < FEWEST_RANKED}
    names = [check_choice("figure", name, known) for name in names or [own for own in known if not unfit.get(own)]]
    columns = {"forecast": pnl.total, **pnl.columns(), **direction_terms(*simulator.hits(simulation.trades))}
    if set(names) & set(OF_FIT):
        columns |= fit_terms(*simulator.against_outcomes(simulation.forecast))
    if benchmark is not None:
        columns |= benchmark_columns(_benchmark_on(benchmark, market, None), pnl.total, pnl.interest)
    rows, times = simulation.active, market.grid.times
    columns = {name: own[None, rows] for name, own in columns.items()}
    streams = Streams(
        columns, market.periods_per_year, None, simulation.holding_period, None if times is None else times[rows]
    )
    return Performance(streams, ("strategy",), streams.values(names), alpha, True, market.grid.index is not None)


def screen_signals(
    signals: Any,
    *,
    prices: Any = None,
    returns: Any = None,
    log_returns: Any = None,
    simultaneous: bool = False,
    with_returns: bool = False,
    alpha: float = 0.05,
    n_boot: int = 9999,
    seed: int = 0,
    **settings: Unpack[ScreeningKeywords],
) -> Any:
    """Each of many signals' net Sharpe ratio, with its bootstrap interval and its value deflated for the search.

    Parameters
    ----------
    signals : mapping, frame, array or paths
        As for `compare_signals`. All are measured on the same periods, from the start of the last to begin.
    prices, returns, log_returns : frame, array or path
        The market. Give exactly one.
    simultaneous : bool
        Whether to widen the intervals for the number of signals. Without that, the best of many looks too good.
    with_returns : bool
        Also return the net returns, as `probability_of_backtest_overfitting` takes them.
    alpha, n_boot, seed
        The two-sided error rate, and the bootstrap's draws.
    **settings
        Those of `simulate_trading`, such as `cost_bps`, `lag`, `h` and `rule`. The last two may be mappings by signal.

    Returns
    -------
    frame, or two frames
        A row for each signal. With `with_returns`, also a row for each period and a column for each signal.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> table = screen_signals(rng.normal(size=(500, 40)), returns=rng.normal(0, 0.01, 500), cost_bps=1, n_boot=999)
    >>> table.height, table["deflated_sharpe"].max() < 0.95
    (40, True)
    """
    market = read_market({"prices": prices, "returns": returns, "log_returns": log_returns}, settings)
    market, forecasts = read_signals(signals, market, are_weights=weights_among(settings.get("rule")))
    for key in BY_SIGNAL:
        if isinstance(by_signal := settings.get(key), Mapping):
            for name in by_signal:
                check_choice("signal", name, forecasts)
    simulators, capital = make_simulators(market, settings, forecasts), settings.get("capital")
    _warn_of_splits(market)
    schedules = {name: simulators[name].schedule(forecast) for name, forecast in forecasts.items()}
    window = common_window(simulators, schedules, references=forecasts)  # ranked together, so on the same periods
    net = np.empty((window.rows.stop - window.rows.start, len(forecasts)), order="F")
    total, turnover, break_even, capacity = np.empty((4, len(forecasts)))
    for at, (name, forecast) in enumerate(forecasts.items()):  # one at a time, so that only the net returns are kept
        pnl = trade_from(window.start, simulators[name], forecast, schedules[name]).pnl.rows(window.rows)
        net[:, at], turnover[at], break_even[at] = pnl.net, pnl.turnover.sum(), pnl.break_even_bps
        total[at] = pnl.net.sum() + pnl.interest.sum()
        capacity[at] = np.nan if capital is None else pnl.capacity(capital)
    hold = max(schedule.holding_period(simulators[name].rule.h) for name, schedule in schedules.items())
    hold, alpha, n_boot, seed = checked_settings(len(net), hold, alpha, n_boot, seed)
    found = bootstrap_t(
        sharpe_ratio(net), h=hold, alpha=alpha, n_boot=n_boot, seed=seed, simultaneous=simultaneous, dtype=np.float32
    )
    periods = market.periods_per_year or 1
    ends = {"sharpe": found.estimate, "sharpe_low": found.low, "sharpe_high": found.high}
    columns = {name: values * math.sqrt(periods) for name, values in ends.items()} | {
        "deflated_sharpe": deflated_sharpe_ratio(net, len(forecasts)),
        "pnl": periods * total / len(net),
        "turnover": periods * turnover / len(net),
        "break_even_bps": break_even,
    }
    if capital is not None:
        columns["capacity"] = capacity
    table = frame_of(list(forecasts), market.periods_per_year, columns, market.grid.index is not None)
    return (table, _by_period(net, list(forecasts), market.grid, window.rows)) if with_returns else table


def _by_period(values: np.ndarray, names: list[str], grid: Grid, rows: slice) -> Any:
    if grid.index is None:
        return pl.DataFrame(values, names, orient="row")
    import pandas

    return pandas.DataFrame(values, grid.index[rows.start - grid.rows_added : rows.stop - grid.rows_added], names)
