"""One strategy's PnL, its verdict and its luck, and the trading command, on simulated daily data."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import quantstats
from arch.bootstrap import StationaryBootstrap

import tsevaluate as tse
from benchmarks.speed import Case, command, python
from benchmarks.speed._inputs import Job, timed

H, COST_BPS, N_BOOT = 5, 2, 999


def draws(count: int, *columns: int):
    """A maker of `count` arrays of returns, each with this many columns."""
    return lambda n: np.random.default_rng(0).normal(0.0003, 0.01, (count, n, *columns))


def days(n: int) -> np.ndarray:
    return (np.datetime64("1950-01-01") + np.arange(n)).astype("datetime64[us]")


def trades(n: int) -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    return [np.sort(rng.choice(days(n // 10), n)) + rng.integers(86_400 * 10**6, size=n), rng.normal(size=n)]


def net_with_pandas(forecast: np.ndarray, returns: np.ndarray) -> pd.Series:
    held = pd.DataFrame(np.sign(forecast)).rolling(H, min_periods=1).sum().shift(1, fill_value=0) / H
    return (held * returns.reshape(held.shape) - COST_BPS / 1e4 * held.diff().abs()).mean(axis=1)


def our_net(forecast: object, returns: object) -> object:
    return tse.simulate_trading(forecast, returns, h=H, cost_bps=COST_BPS).net


def our_verdict(old: object, new: object) -> tse.Decision:
    return tse.compare_returns({"old": old, "new": new}, incumbent="old", n_boot=N_BOOT)


def sharpe_gap_with_arch(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    bootstrap = StationaryBootstrap(round(len(old) ** (1 / 3)), old, new, seed=0)
    return bootstrap.conf_int(lambda a, b: b.mean() / b.std() - a.mean() / a.std(), N_BOOT, method="percentile")


def our_trades(closed: object, pnl: object) -> object:
    return tse.returns_from_trades(closed, pnl, capital=1e6, dates=days(len(pnl) // 10))


def trades_with_pandas(closed: np.ndarray, pnl: np.ndarray) -> pd.Series:
    earned = pd.Series(pnl).groupby(pd.DatetimeIndex(closed).normalize()).sum()
    earned = earned.reindex(days(len(pnl) // 10), fill_value=0)
    return earned / (1e6 + earned.cumsum() - earned)


def chance_with_quantstats(returns: np.ndarray) -> float:
    return quantstats.stats.probabilistic_sharpe_ratio(pd.Series(returns))


JOBS = [
    Job("simulate_trading", draws(2), our_net, {"pandas": net_with_pandas}),
    Job("simulate_trading, 100 assets", draws(2, 100), our_net, {"pandas": net_with_pandas}),
    Job("performance", draws(1), lambda returns: tse.performance(returns=returns).to_frame()),
    Job(
        "screen_signals, 20 signals",
        lambda n: [*draws(1, 20)(n), *draws(1)(n)],
        lambda signals, returns: tse.screen_signals(signals, returns=returns, n_boot=N_BOOT),
    ),
    Job("compare_returns", draws(2), our_verdict, {"arch": sharpe_gap_with_arch}),
    Job("returns_from_trades", trades, our_trades, {"pandas": trades_with_pandas}, (250, 25_000, 250_000), "trades"),
    Job("probabilistic_sharpe_ratio", draws(1), tse.probabilistic_sharpe_ratio, {"quantstats": chance_with_quantstats}),
    Job("minimum_track_record", draws(1), tse.minimum_track_record),
    Job("deflated_sharpe_ratio, 100 trials", draws(1, 100), tse.deflated_sharpe_ratio),
    Job("probability_of_backtest_overfitting, 100 trials", draws(1, 100), tse.probability_of_backtest_overfitting),
    Job("lo_factor", draws(1), lambda rho: tse.lo_factor(rho, len(rho) + 1), sizes=(11, 251, 2500), rows="lags"),
]


def commands(folder: Path) -> Iterator[Case]:
    for assets in (1, 50, 500):
        for name, values in zip(("old", "new", "returns"), draws(3, assets)(2500), strict=True):
            pl.DataFrame(values).insert_column(0, pl.Series("date", days(2500)).dt.date()).write_csv(
                folder / f"{name}.csv"
            )
        files = [folder / "old.csv", folder / "new.csv", "--returns", folder / "returns.csv"]
        ours = command("compare", *files, "--incumbent", "old", "--horizon", H, "--cost-bps", COST_BPS)
        peers = {"import arch.bootstrap": python("import arch.bootstrap")}
        yield Case("tsevaluate compare", f"2 signals, 2,500 days × {assets} assets, CSV", ours, peers, once=True)


def cases() -> Iterator[Case]:
    yield from timed(JOBS)
    yield Case("index_prices", "5,031 days", tse.index_prices)
    with tempfile.TemporaryDirectory() as folder:
        yield from commands(Path(folder))
