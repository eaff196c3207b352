"""SES, Theta, ETS and ARIMA beside statsforecast's, in speed and in error, on samples of the real series in
../shared/data. Then what a `Panel` adds to its model's time, and Theta with a verdict on 30,000 simulated series.
"""

import json
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl
from mlforecast import MLForecast
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from statsforecast import StatsForecast, models

import tsevaluate as tse
from benchmarks.speed import Case, python
from benchmarks.speed.backtests import WEEKLY, history, shape

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
GOALS = {"ses": 20, "theta": 20, "ets": 5, "arima": 2}
MOST_ERROR, MOST_OVERHEAD, MOST_GROWTH, MOST_MEGABYTES = 1.03, 0.05, 11, 4096
AT_SCALE = """
import json, time, numpy as np, polars as pl, tsevaluate as tse
rng, day = np.random.default_rng(0), np.arange(730)
rate = np.outer(rng.gamma(4, 5, {series}), 1 + 0.3 * np.sin(2 * np.pi * day / 7))
dates = np.tile(np.datetime64("2024-01-01") + day, {series})
frame = pl.DataFrame(dict(series=np.repeat(np.arange({series}), 730), time=dates, actual=rng.poisson(rate).ravel()))
del rate, dates
def run(frame):
    return tse.compare(tse.backtest(frame, ["naive", "theta"], tse.RollingOrigin(7, n_origins=52)), "naive").verdict
run(frame.head(7300))
began = time.perf_counter()
verdict, seconds = run(frame), time.perf_counter() - began
print(json.dumps([seconds, int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024, verdict]))
"""


@dataclass(frozen=True)
class Dataset:
    name: str
    frame: pl.DataFrame
    season: int
    h: int
    n_origins: int
    slow_sample: int  # the series for ETS and ARIMA, where statsforecast is slow
    quick_sample: int
    metric: str = "smape"

    def sample(self, count: int) -> pl.DataFrame:
        ids = self.frame["unique_id"].unique().sort().sample(count, seed=1)
        return self.frame.filter(pl.col("unique_id").is_in(ids.implode())).sort("unique_id", "ds")


def competition(name: str, period: str) -> pl.DataFrame:
    test = pl.read_parquet(DATA / f"{name}_forecasts.parquet").filter(period=period).select("series", "t", y="actual")
    train = pl.read_parquet(DATA / f"{name}_history.parquet").join(test, on="series", how="semi")
    return pl.concat([train, test], how="vertical_relaxed").select(
        unique_id="series", ds=pl.col("t").cast(pl.Int64), y="y"
    )


def datasets() -> Iterator[Dataset]:
    yield Dataset("M3 monthly", competition("m3", "MONTHLY"), 12, 18, 1, 200, 1428)
    yield Dataset("M3 quarterly", competition("m3", "QUARTERLY"), 4, 8, 1, 200, 756)
    yield Dataset("M4 weekly", competition("m4_hourly_weekly", "WEEKLY"), 1, 13, 1, 100, 100)
    yield Dataset("M4 hourly", competition("m4_hourly_weekly", "HOURLY"), 24, 48, 1, 25, 200)
    sales = pl.read_parquet(DATA / "vn2_sales.parquet").select(
        unique_id=pl.format("{}-{}", "store", "product"),
        ds=pl.col("week").rank("dense").cast(pl.Int64),
        y=pl.col("sales").cast(pl.Float64),
    )
    yield Dataset("VN2", sales, 52, 4, 2, 60, 599, "mae")  # sMAPE is 200% wherever nothing sold


def peer(name: str, season: int) -> object:
    """For ARIMA, the orders that ours has where it finds the season."""
    airline = models.ARIMA((0, 1, 1), season, (0, 1, 1)) if 1 < season <= 24 else models.ARIMA((1, 1, 1))
    ses = models.SimpleExponentialSmoothingOptimized()
    return {"ses": ses, "theta": models.Theta(season), "ets": models.AutoETS(season), "arima": airline}[name]


def missed(is_met: bool) -> str:
    return "" if is_met else " **missed**"


def beside_statsforecast(name: str, data: Dataset, series: int) -> Case:
    frame, made = data.sample(series), {}
    splits = tse.RollingOrigin(data.h, n_origins=data.n_origins, align="series")

    def ours() -> None:
        made["ours"] = tse.backtest(frame, name, splits, season=data.season, totals="keep").to_frame()

    def theirs() -> None:
        forecaster = StatsForecast([peer(name, data.season)], 1, fallback_model=models.Naive())
        with warnings.catch_warnings(action="ignore"):
            made["theirs"] = forecaster.cross_validation(data.h, frame, data.n_origins, data.h)

    def errors() -> str:
        assert len(made["ours"]) == len(made["theirs"])
        own, other = (
            tse.score(made[whose], data.metric, totals="keep")[data.metric].item() for whose in ("ours", "theirs")
        )
        return f"{data.metric} {own:.4g} against {other:.4g}{missed(own <= MOST_ERROR * other)}"

    ours()  # imports what it needs
    shown, goals = f"{data.name}, {series:,} series by {data.n_origins}", {"statsforecast": GOALS[name]}
    return Case(name, shown, ours, {"statsforecast": theirs}, goals, once=name != "ses", remark=errors)


def panel_overhead(name: str, regressor: object, series: int) -> Case:
    frame, shares = history(series, 365), []
    panel = tse.Panel(
        lambda frame, h: MLForecast([regressor], "D", lags=range(1, 8)).fit(frame).predict(h), nixtla=True
    )

    def run() -> None:
        began = time.perf_counter()
        own = tse.backtest(frame, {name: panel}, WEEKLY).facts[name]["total_seconds"]
        shares.append((time.perf_counter() - began) / own - 1)

    def overhead() -> str:
        return f"adds {shares[-1]:.1%} to the model's time{missed(shares[-1] < MOST_OVERHEAD)}"

    tse.backtest(history(3, 365), panel, WEEKLY)  # imports what it needs
    return Case(f"Panel, around mlforecast's {name}", shape(series), run, once=True, remark=overhead)


def at_scale() -> Case:
    runs = {}

    def run(series: int) -> None:
        runs[series] = json.loads(python(AT_SCALE.format(series=series))())

    def growth() -> str:
        run(3000)
        (seconds, megabytes, verdict), times = runs[30_000], runs[30_000][0] / runs[3000][0]
        return (
            f"{verdict} in {seconds:.1f} s, {times:.1f} times the time of 3,000{missed(times <= MOST_GROWTH)}; "
            f"{megabytes:,.0f} MB{missed(megabytes < MOST_MEGABYTES)}"
        )

    data = "30,000 daily series of two years, 52 origins, 7 days"
    return Case("theta and a verdict", data, partial(run, 30_000), once=True, remark=growth)


def cases() -> Iterator[Case]:
    for data in datasets():
        for name in GOALS:
            yield beside_statsforecast(name, data, data.slow_sample if name in ("ets", "arima") else data.quick_sample)
    yield panel_overhead("ridge", Ridge(), 1000)
    yield panel_overhead("gradient boosting", HistGradientBoostingRegressor(), 100)
    yield at_scale()
