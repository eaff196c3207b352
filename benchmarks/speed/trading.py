"""From forecasts to net Sharpe ratios, and the performance table, on simulated daily data."""

from collections.abc import Iterator
from functools import partial

import empyrical
import numpy as np
import pandas as pd
import quantstats
from arch.bootstrap import StationaryBootstrap

import tsevaluate as tse
from benchmarks.speed import Case

H, COST_BPS, N_BOOT, YEAR = 5, 2, 999, 252
FIGURES = ("total_return", "growth", "volatility", "sharpe", "sortino", "max_drawdown", "calmar")


def frame(days: int, columns: int, seed: int) -> pd.DataFrame:
    values = np.random.default_rng(seed).standard_t(5, (days, columns)) * 0.008 + 0.0002
    return pd.DataFrame(values, pd.bdate_range("1990-01-01", periods=days)).add_prefix("s")


def screen_with_arch(signals: pd.DataFrame, returns: pd.Series) -> np.ndarray:
    """All the signals at once on shared draws, with the percentile interval, which is arch's cheapest."""
    held = np.sign(signals).rolling(H, min_periods=1).sum().shift(1, fill_value=0) / H
    net = (held.mul(returns, axis=0) - COST_BPS / 1e4 * held.diff().abs()).iloc[1:]
    bootstrap = StationaryBootstrap(round(len(net) ** (1 / 3)), np.ascontiguousarray(net), seed=0)
    return bootstrap.conf_int(lambda x: x.mean(axis=0) / x.std(axis=0, ddof=1) * YEAR**0.5, N_BOOT, method="percentile")


def our_table(streams: pd.DataFrame) -> pd.DataFrame:
    return tse.performance(returns=streams, metrics=FIGURES).to_frame(False)


def with_empyrical(streams: pd.DataFrame) -> pd.DataFrame:
    """Each figure for all the streams at once. Its Calmar ratio takes one stream, so that is one division here."""
    e = empyrical
    functions = (
        e.cum_returns_final,
        e.annual_return,
        e.annual_volatility,
        e.sharpe_ratio,
        e.sortino_ratio,
        e.max_drawdown,
    )
    found = {name: np.asarray(function(streams)) for name, function in zip(FIGURES, functions, strict=False)}
    return pd.DataFrame(found | {"calmar": found["growth"] / -found["max_drawdown"]})


def with_quantstats(streams: pd.DataFrame) -> pd.DataFrame:
    q = quantstats.stats
    functions = q.comp, q.cagr, q.volatility, q.sharpe, q.sortino, q.max_drawdown, q.calmar
    return pd.DataFrame({name: function(streams) for name, function in zip(FIGURES, functions, strict=True)})


def cases() -> Iterator[Case]:
    returns, signals = frame(10 * YEAR, 1, 0)["s0"], frame(10 * YEAR, 1000, 1)
    yield Case(
        "screen_signals",
        f"1,000 signals, 10 years, {N_BOOT} replicates",
        partial(tse.screen_signals, signals, returns=returns, h=H, cost_bps=COST_BPS, n_boot=N_BOOT),
        {"pandas with arch": partial(screen_with_arch, signals, returns)},
        {"pandas with arch": 10},
    )
    streams = frame(10 * YEAR, 1000, 2)
    peers = {"quantstats": partial(with_quantstats, streams), "empyrical": partial(with_empyrical, streams)}
    for peer in peers.values():
        np.testing.assert_allclose(peer()[list(FIGURES)].abs(), our_table(streams)[list(FIGURES)].abs(), rtol=1e-6)
    goals = {"quantstats": 10, "empyrical": 2}
    yield Case("performance", "1,000 streams, 10 years", partial(our_table, streams), peers, goals)
    market, signals = frame(10 * YEAR, 500, 3), {name: frame(10 * YEAR, 500, ord(name)) for name in "AB"}
    job = partial(tse.compare_signals, signals, returns=market, h=H, cost_bps=COST_BPS, incumbent="A")
    yield Case("compare_signals", "2 signals, 500 assets, 10 years", job)
