"""Backtests on simulated daily demand, beside the cross-validation of statsforecast, mlforecast, sktime and sklearn."""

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
from sklearn.model_selection import LeavePGroupsOut, TimeSeriesSplit
from sktime.forecasting.base import BaseForecaster
from sktime.forecasting.model_evaluation import evaluate
from sktime.split import ExpandingWindowSplitter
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


def history(series: int, days: int, ragged: bool = False) -> pd.DataFrame:
    """Ragged series start and end at different times, and lack one day in twenty."""
    rng = np.random.default_rng(0)
    ids, day = np.repeat(np.arange(series), days), np.tile(np.arange(days), series)
    demand = rng.poisson(rng.gamma(4, 5, series)[ids] * (1 + 0.3 * np.sin(2 * np.pi * day / 7))).astype(float)
    names = np.array([f"item{k:06}" for k in range(series)], object)
    frame = pd.DataFrame(
        {"unique_id": names[ids], "ds": pd.Timestamp("2022-01-01") + pd.to_timedelta(day, "D"), "y": demand}
    )
    if not ragged:
        return frame
    first, last = (
        rng.integers(days * 0.9, size=series),
        np.where(rng.random(series) < 0.2, rng.integers(days, size=series), days),
    )
    return frame[(day >= first[ids]) & (day <= last[ids]) & (rng.random(len(day)) > 0.05)]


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


class SktimeLast(BaseForecaster):
    _tags = {"requires-fh-in-fit": False}

    def _fit(self, y, X, fh):
        self.values_ = y.to_numpy()
        return self

    def _predict(self, fh, X):
        return pd.Series(last(self.values_, len(fh)), fh.to_absolute_index(self.cutoff), name="y")


def ours(frame: object, models: object, splits: tse.RollingOrigin = WEEKLY, **options: object) -> object:
    with warnings.catch_warnings(action="ignore", category=tse.LeftOutWarning):
        return tse.backtest(frame, models, splits, **options).to_frame()


def statsforecast(frame: object, models: list[object], splits: tse.RollingOrigin = WEEKLY, **options: object) -> object:
    day = "1d" if isinstance(frame, pl.DataFrame) else "D"
    return StatsForecast(models, day).cross_validation(splits.h, frame, splits.n_origins, splits.step, **options)


def sktime(frame: pd.DataFrame) -> object:
    y = frame.set_index("ds")["y"].to_period("D")
    cv = ExpandingWindowSplitter(np.arange(1, 29), initial_window=len(y) - 28 - 7 * 11, step_length=7)
    return evaluate(SktimeLast(), cv, y, scoring=lambda y_true, y_pred, **_: 0.0, error_score="raise")


def mlforecast() -> MLForecast:
    return MLForecast([Ridge()], "D", lags=range(1, 8))


def cross_validated(*frames: pd.DataFrame) -> object:
    return [mlforecast().cross_validation(frame, WEEKLY.n_origins, WEEKLY.h, step_size=WEEKLY.step) for frame in frames]


def shape(series: int) -> str:
    return f"{series:,} series, 12 origins, 28 days"


def baselines() -> Iterator[Case]:
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder) / "history.parquet", Path(folder) / "backtest.parquet"
        flags = ["--horizon", 28, "--step", 7, "--origins", 12, *(f"--model={name}" for name in BASELINES)]
        script = SCRIPT.format(source=str(source), output=str(output))
        for series in 30, 3000, 30_000:
            frame, small = history(series, 365), series <= 3000
            frame.to_parquet(source)
            for kind, given in ("pandas", frame), ("polars", pl.from_pandas(frame)):
                peers = {"statsforecast": partial(statsforecast, given, THEIRS)} if small else {}
                goals = {"statsforecast": 10} if series == 3000 else {}
                yield Case(f"four baselines, {kind}", shape(series), partial(ours, given, BASELINES), peers, goals)
            run, peers = command("backtest", source, *flags, "--output", output), {"statsforecast": python(script)}
            yield Case("tsevaluate backtest, four baselines", shape(series), run, peers if small else {}, once=True)

    normal = [tse.Baseline(name, intervals="normal") for name in BASELINES]
    for series in 300, 3000:
        frame = history(series, 365)
        for source, models in ("normal limits", normal), ("past errors", BASELINES):
            same = series == 300 and models is normal
            peers = {"statsforecast": partial(statsforecast, frame, THEIRS, level=[80])} if same else {}
            run = partial(ours, frame, models, quantiles=[0.1, 0.9])
            yield Case(f"four baselines, 2 quantiles from {source}", shape(series), run, peers, once=True)


def odd_shapes() -> Iterator[Case]:
    frame = history(3000, 365, ragged=True)
    short, splits = history(200_000, 20), tse.RollingOrigin(3, 3, 2)
    for feature, models, theirs in ("four baselines", BASELINES, THEIRS), ("a trivial function", last, [NixtlaLast()]):
        yield Case(feature, "3,000 ragged series with gaps", partial(ours, frame, models))
        run, peers = (
            partial(ours, short, models, splits),
            {"statsforecast": partial(statsforecast, short, theirs, splits)},
        )
        yield Case(feature, "200,000 series of 20 days, 2 origins", run, peers, once=True)


def fitted_models() -> Iterator[Case]:
    frame, one = history(3000, 365), history(1, 365)
    peers = {"statsforecast": partial(statsforecast, frame, [NixtlaLast()])}
    yield Case("a trivial function", shape(3000), partial(ours, frame, last), peers, {"statsforecast": 2})
    yield Case(
        "a trivial function", shape(1), partial(ours, one, last), {"sktime": partial(sktime, one)}, {"sktime": 2}
    )

    for series in 1, 10, 100:
        frame = history(series, 365)
        each = [rows for _, rows in frame.groupby("unique_id")]
        peers = {"mlforecast": partial(cross_validated, *each)} if series <= 10 else {}
        run = partial(ours, frame, tse.Lags(Ridge(), 7))
        yield Case("Lags, a ridge for each series", shape(series), run, peers, once=series > 1)
    panel = tse.Panel(lambda frame, h: mlforecast().fit(frame).predict(h), nixtla=True)
    for series in 10, 100, 1000:
        frame = history(series, 365)
        peers = {"mlforecast": partial(cross_validated, frame)}
        yield Case("Panel, around mlforecast's ridge", shape(series), partial(ours, frame, panel), peers, once=True)

    for series, goal in (40, 0.9), (600, 1.5):  # the small job starts no process
        ets, alone = partial(ours, history(series, 365), "ets"), "one process"
        yield Case("ETS on two workers", shape(series), partial(ets, n_jobs=2), {alone: ets}, {alone: goal}, once=True)


def splitters() -> Iterator[Case]:
    def splits(cv: object, X: np.ndarray, groups: np.ndarray | None = None) -> object:
        return list(cv.split(X, None, groups))

    for rows in 1000, 100_000, 1_000_000:
        X = np.zeros((rows, 1))
        peers = {"scikit-learn": partial(splits, TimeSeriesSplit(12, test_size=28), X)}
        run = partial(splits, tse.RollingOrigin(28, n_origins=12), X)
        yield Case("RollingOrigin.split", f"{rows:,} rows, 12 splits", run, peers)
        peers = {"scikit-learn": partial(splits, LeavePGroupsOut(2), X, np.arange(rows) * 6 // rows)}
        run = partial(splits, tse.CombinatorialPurgedCV(6, 2, purge=5), X)
        yield Case("CombinatorialPurgedCV.split", f"{rows:,} rows, 15 splits", run, peers)


def cases() -> Iterator[Case]:
    for group in baselines, odd_shapes, fitted_models, splitters:
        yield from group()
