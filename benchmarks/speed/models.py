"""SES, Theta, ETS and ARIMA beside statsforecast's, in speed and in error, on the real series in ../shared/data.
Then what a `Panel` adds to its model's time, and Theta with a verdict on 30,000 simulated series.
"""

import json
import time
import warnings
from collections.abc import Iterator
from functools import partial

from mlforecast import MLForecast
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from statsforecast import StatsForecast, models

import tsevaluate as tse
from benchmarks import competitions
from benchmarks.competitions import Competition
from benchmarks.speed import Case, python
from benchmarks.speed.backtests import WEEKLY, history, shape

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
    return tse.compare(tse.backtest(frame, ["naive", "theta"], tse.RollingOrigin(28, 7, 52)), "naive").verdict
run(frame.head(7300))
began = time.perf_counter()
verdict, seconds = run(frame), time.perf_counter() - began
print(json.dumps([seconds, int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024, verdict]))
"""


# SES runs on whole data sets, at 52 origins, or at 12 where the series are monthly.
SES_ORIGINS = {competitions.MONTHLY: 12, competitions.WEEKLY: 52, competitions.HOURLY: 52, competitions.VN2: 52}
# statsforecast would take hours over the others, so they get samples: the origins, the series for Theta, and the
# series for ETS and ARIMA.
SAMPLES = {
    competitions.MONTHLY: (6, 1428, 200),
    competitions.WEEKLY: (6, 100, 100),
    competitions.HOURLY: (3, 200, 25),
    competitions.VN2: (6, 599, 60),
}


def peer(name: str, season: int) -> object:
    """For ARIMA, the orders that ours has where it finds the season."""
    airline = models.ARIMA((0, 1, 1), season, (0, 1, 1)) if 1 < season <= 24 else models.ARIMA((1, 1, 1))
    ses = models.SimpleExponentialSmoothingOptimized()
    return {"ses": ses, "theta": models.Theta(season), "ets": models.AutoETS(season), "arima": airline}[name]


def missed(is_met: bool) -> str:
    return "" if is_met else " **missed**"


def beside_statsforecast(name: str, data: Competition, series: int, n_origins: int) -> Case:
    frame, made = data.of_series(data.ids.sample(series, seed=1)), {}

    def ours() -> None:
        made["ours"] = data.backtest(frame, name, n_origins).to_frame()

    def theirs() -> None:
        forecaster = StatsForecast([peer(name, data.season)], 1, fallback_model=models.Naive())
        with warnings.catch_warnings(action="ignore"):
            made["theirs"] = forecaster.cross_validation(data.h, frame, n_origins, data.step)

    def errors() -> str:
        assert len(made["ours"]) == len(made["theirs"])
        own, other = (
            tse.score(made[whose], data.metric, totals="keep")[data.metric].item() for whose in ("ours", "theirs")
        )
        return f"{data.metric} {own:.4g} against {other:.4g}{missed(own <= MOST_ERROR * other)}"

    data.backtest(data.of_series(data.ids[:1]), name, 1)  # imports what it needs
    shown, goals = f"{data.name}, {series:,} series by {n_origins}", {"statsforecast": GOALS[name]}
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
        return f"adds {min(shares):.1%} to the model's time{missed(min(shares) < MOST_OVERHEAD)}"

    tse.backtest(history(3, 365), panel, WEEKLY)  # imports what it needs
    return Case(f"Panel, around mlforecast's {name}", shape(series), run, remark=overhead)


def at_scale() -> Case:
    """Each size gets the best of two runs, as on a virtual machine only the first waits for untouched memory."""
    runs = {3000: [], 30_000: []}

    def run(series: int) -> None:
        runs[series].append(json.loads(python(AT_SCALE.format(series=series))()))

    def growth() -> str:
        for _ in runs[30_000]:
            run(3000)
        seconds, megabytes, verdict = min(runs[30_000])
        times = seconds / min(runs[3000])[0]
        return (
            f"{verdict} in {seconds:.1f} s, {times:.1f} times the time of 3,000{missed(times <= MOST_GROWTH)}; "
            f"{megabytes:,.0f} MB{missed(megabytes < MOST_MEGABYTES)}"
        )

    data = "30,000 daily series of two years, 52 origins, 28 days"
    return Case("theta and a verdict", data, partial(run, 30_000), remark=growth)


def cases() -> Iterator[Case]:
    for n_origins in 1, 6:  # to show what few origins leave of the lead
        yield beside_statsforecast("ses", competitions.MONTHLY, len(competitions.MONTHLY.ids), n_origins)
    for data, n_origins in SES_ORIGINS.items():
        yield beside_statsforecast("ses", data, len(data.ids), n_origins)
    for name in "theta", "ets", "arima":
        for data, (n_origins, many, few) in SAMPLES.items():
            yield beside_statsforecast(name, data, many if name == "theta" else few, n_origins)
    yield panel_overhead("ridge", Ridge(), 1000)
    yield panel_overhead("gradient boosting", HistGradientBoostingRegressor(), 100)
    yield at_scale()
