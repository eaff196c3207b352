"""Backtests on simulated daily demand, beside the cross-validation of statsforecast and mlforecast."""

import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from mlforecast import MLForecast
from sklearn.linear_model import Ridge
from statsforecast import StatsForecast
from statsforecast.models import HistoricAverage, Naive, RandomWalkWithDrift, SeasonalNaive

import tsevaluate as tse
from benchmarks.speed import Case, command, python

BASELINES = ["naive", "seasonal_naive", "mean", "drift"]
WEEKLY = tse.RollingOrigin(h=28, step=7, n_origins=12)
THEIRS = [Naive(), SeasonalNaive(7), HistoricAverage(), RandomWalkWithDrift()]
SCRIPT = """
import polars as pl
from statsforecast import StatsForecast, models as m
models = [m.Naive(), m.SeasonalNaive(7), m.HistoricAverage(), m.RandomWalkWithDrift()]
StatsForecast(models, "1d").cross_validation(28, pl.read_parquet({source!r}), 12, 7).write_parquet({output!r})
"""


def history(series: int, days: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    ids, day = np.repeat(np.arange(series), days), np.tile(np.arange(days), series)
    demand = rng.poisson(rng.gamma(4, 5, series)[ids] * (1 + 0.3 * np.sin(2 * np.pi * day / 7))).astype(float)
    names = np.array([f"item{k:06}" for k in range(series)], object)
    return pd.DataFrame(
        {"unique_id": names[ids], "ds": pd.Timestamp("2022-01-01") + pd.to_timedelta(day, "D"), "y": demand}
    )


def last(y: np.ndarray, h: int) -> np.ndarray:
    return np.full(h, y[-1])


class NixtlaLast:
    alias, uses_exog = "last", False

    def __repr__(self) -> str:
        return self.alias

    def new(self) -> "NixtlaLast":
        return self

    def forecast(self, y, h, X=None, X_future=None, fitted=False):
        return {"mean": last(y, h)}


def ours(frame: object, models: object, splits: tse.RollingOrigin = WEEKLY, **options: object) -> object:
    with warnings.catch_warnings(action="ignore", category=tse.LeftOutWarning):
        return tse.backtest(frame, models, splits, **options).to_frame()


def statsforecast(frame: object, models: list[object], splits: tse.RollingOrigin = WEEKLY, **options: object) -> object:
    day = "1d" if isinstance(frame, pl.DataFrame) else "D"
    return StatsForecast(models, day).cross_validation(splits.h, frame, splits.n_origins, splits.step, **options)


def cross_validated(frame: pd.DataFrame) -> object:
    model = MLForecast([Ridge()], "D", lags=range(1, 8))
    return model.cross_validation(frame, WEEKLY.n_origins, WEEKLY.h, step_size=WEEKLY.step)


def shape(series: int) -> str:
    return f"{series:,} series, 12 origins, 28 days"


def cases() -> Iterator[Case]:
    frame = history(3000, 365)
    for kind, given in ("pandas", frame), ("polars", pl.from_pandas(frame)):
        peers, run = {"statsforecast": partial(statsforecast, given, THEIRS)}, partial(ours, given, BASELINES)
        yield Case(f"four baselines, {kind}", shape(3000), run, peers, {"statsforecast": 10})
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder) / "history.parquet", Path(folder) / "backtest.parquet"
        frame.to_parquet(source)
        flags = ["--horizon", 28, "--step", 7, "--origins", 12, *(f"--model={name}" for name in BASELINES)]
        run = command("backtest", source, *flags, "--output", output)
        peers = {"statsforecast": python(SCRIPT.format(source=str(source), output=str(output)))}
        yield Case("tsevaluate backtest, four baselines", shape(3000), run, peers, once=True)
    peers = {"statsforecast": partial(statsforecast, frame, [NixtlaLast()])}
    yield Case("a trivial function", shape(3000), partial(ours, frame, last), peers, {"statsforecast": 2})
    one = history(1, 365)
    peers = {"mlforecast": partial(cross_validated, one)}
    yield Case("Lags, a ridge for each series", shape(1), partial(ours, one, tse.Lags(Ridge(), 7)), peers)
