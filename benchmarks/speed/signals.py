"""Signal analysis against alphalens, on simulated daily prices."""

import contextlib
import io
from collections.abc import Iterator

import numpy as np
import pandas as pd

import tsevaluate as tse
from benchmarks.speed import Case, peak_megabytes

DAYS, ASSETS, HORIZONS = 2520, 500, (1, 5, 21)


def panel() -> tuple[pd.DataFrame, pd.DataFrame]:
    returns, signal = np.random.default_rng(0).normal(0, 0.01, (2, DAYS, ASSETS))
    labels = pd.bdate_range("2010-01-01", periods=DAYS), [f"asset {at}" for at in range(ASSETS)]
    return pd.DataFrame(signal, *labels), pd.DataFrame(100 * np.cumprod(1 + returns, axis=0), *labels)


def ours(signal: pd.DataFrame, prices: pd.DataFrame) -> object:
    return tse.analyze_signal(signal, prices=prices, horizons=HORIZONS)


def with_alphalens(signal: pd.Series, prices: pd.DataFrame) -> object:
    """The IC and the quantiles' returns. Ours also gives turnover and intervals in its time."""
    from alphalens import performance, utils

    with contextlib.redirect_stdout(io.StringIO()):
        data = utils.get_clean_factor_and_forward_returns(signal, prices, periods=HORIZONS, filter_zscore=None)
    return performance.factor_information_coefficient(data), performance.mean_return_by_quantile(data, demeaned=False)


def cases() -> Iterator[Case]:
    signal, prices = panel()
    stacked = signal.stack()
    ours(signal[:100], prices[:100]), with_alphalens(signal[:100].stack(), prices[:100])  # so that no import is timed
    yield Case(
        "analyze_signal",
        f"{ASSETS} assets × {DAYS:,} days, {len(HORIZONS)} horizons",
        lambda: ours(signal, prices),
        {"alphalens": lambda: with_alphalens(stacked, prices)},
        goals={"alphalens": 10},
        memory=lambda: peak_megabytes("from benchmarks.speed.signals import ours, panel\nours(*panel())"),
        once=True,
    )
