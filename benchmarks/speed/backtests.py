"""Backtests on simulated daily demand, beside statsforecast's `cross_validation` and sktime's `evaluate`."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from sktime.forecasting.base import BaseForecaster
from sktime.forecasting.model_evaluation import evaluate
from sktime.split import ExpandingWindowSplitter
from statsforecast import StatsForecast
from statsforecast.models import HistoricAverage, Naive, RandomWalkWithDrift, SeasonalNaive

import tsevaluate as tse
from benchmarks.speed import Case

BASELINES = ["naive", "seasonal_naive", "mean", "drift"]
WEEKLY = tse.RollingOrigin(h=28, step=7, n_origins=12)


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


def ours(frame: pd.DataFrame, models: object, splits: tse.RollingOrigin = WEEKLY, **options: object) -> object:
    with warnings.catch_warnings(action="ignore", category=tse.LeftOutWarning):
        return tse.backtest(frame, models, splits, **options).to_frame()


def statsforecast(frame: pd.DataFrame, models: list[object], splits: tse.RollingOrigin = WEEKLY) -> object:
    return StatsForecast(models, "D").cross_validation(splits.h, frame, splits.n_origins, splits.step)


def sktime(frame: pd.DataFrame) -> object:
    y = frame.set_index("ds")["y"].to_period("D")
    cv = ExpandingWindowSplitter(np.arange(1, 29), initial_window=len(y) - 28 - 7 * 11, step_length=7)
    return evaluate(SktimeLast(), cv, y, scoring=lambda y_true, y_pred, **_: 0.0, error_score="raise")


def cases() -> Iterator[Case]:
    theirs = [Naive(), SeasonalNaive(7), HistoricAverage(), RandomWalkWithDrift()]
    for series in 30, 3000, 30_000:
        frame, large = history(series, 365), series > 3000
        peers = {} if large else {"statsforecast": partial(statsforecast, frame, theirs)}
        shape = f"{series:,} series, 12 origins, 28 days"
        yield Case(
            "four baselines",
            shape,
            partial(ours, frame, BASELINES),
            peers,
            {"statsforecast": 10} if series == 3000 else {},
        )

    frame, shape = history(3000, 365), "3,000 series, 12 origins, 28 days"
    peers = {"statsforecast": partial(statsforecast, frame, [NixtlaLast()])}
    yield Case("a trivial function", shape, partial(ours, frame, last), peers, {"statsforecast": 2})
    one = history(1, 365)
    peers = {"sktime": partial(sktime, one)}
    yield Case("a trivial function", "1 series, 12 origins, 28 days", partial(ours, one, last), peers, {"sktime": 2})
    yield Case(
        "four baselines, with 3 quantiles", shape, partial(ours, frame, BASELINES, quantiles=[0.1, 0.5, 0.9]), once=True
    )

    for shape, frame, splits in (
        ("3,000 ragged series with gaps", history(3000, 365, ragged=True), WEEKLY),
        ("200,000 series of 20 days, 2 origins", history(200_000, 20), tse.RollingOrigin(3, 3, 2)),
    ):
        yield Case("four baselines", shape, partial(ours, frame, BASELINES, splits))
        yield Case("a trivial function", shape, partial(ours, frame, last, splits))

    ets = partial(ours, history(40, 365), "ets")
    yield Case(
        "ETS on two workers",
        "40 series, 12 origins",
        partial(ets, n_jobs=2),
        {"one process": ets},
        {"one process": 1.7},
    )
