import numpy as np
import polars as pl
import pytest

import tsevaluate as tse
from tsevaluate.backtesting.saved import save

pytestmark = pytest.mark.filterwarnings("ignore::tsevaluate.LeftOutWarning")
SPLITS = tse.RollingOrigin(2, 1, 6)


def released(delay=1):
    """Simulated values, each published `delay` steps later and then revised twice."""
    rng = np.random.default_rng(0)
    rows = [
        (name, time, time + delay + age, rng.uniform(1, 9), rng.uniform())
        for name in "ab"
        for time in range(20)
        for age in (0, 1, 3)
    ]
    return pl.DataFrame(rows, ["series", "time", "vintage", "actual", "rain"], orient="row")


def as_of(history, origin):
    """A release dated in the step after the origin is out when the forecast is made."""
    known = history.filter(pl.col("vintage") <= origin + 1, pl.col("time") <= origin)
    return known.sort("vintage").unique(["series", "time"], keep="last").sort("series", "time").drop("vintage")


def pooled(frame, h, future):
    return future.with_columns(forecast=frame["actual"].sum() + frame["rain"].sum())


class Total:
    def fit(self, y):
        self.total = y.sum()

    def predict(self, h):
        return self.total + np.arange(h)


MODELS = {
    **{name: name for name in ("naive", "mean", "drift", "theta", "arima")},
    "function": lambda y, h, past: np.full(h, y.sum() + past["rain"].sum()),
    "panel": tse.Panel(pooled),
}


@pytest.mark.parametrize("delay", [1, 3])
def test_each_origin_gets_the_forecasts_of_the_history_as_it_was_published(delay):
    history, options = released(delay), {"past_covariates": ["rain"], "absent_actuals": "unknown"}
    made = tse.backtest(history, MODELS, SPLITS, **options).to_frame()
    for (origin,), rows in made.group_by("origin"):
        then = pl.concat([as_of(history, origin), as_of(history, 99).filter(pl.col("time") > origin)])
        expected = tse.backtest(then, MODELS, tse.RollingOrigin(2, origins=[origin]), **options).to_frame()
        np.testing.assert_allclose(rows.select("actual", *MODELS), expected.select("actual", *MODELS), rtol=1e-6)


def test_between_refits_a_model_forecasts_on_from_the_vintage_that_it_saw():
    made = tse.backtest(released(), {"m": Total()}, tse.RollingOrigin(1, 1, 3, refit=3)).to_frame().filter(series="b")
    np.testing.assert_allclose(made["m"], as_of(released(), 16).filter(series="b")["actual"].sum() + np.arange(3))


@pytest.mark.parametrize(("vintage", "age"), [("first", 0), (1, 1), ("latest", 3)])
def test_the_vintage_chooses_the_actuals(vintage, age):
    made = tse.backtest(released(), "naive", SPLITS, vintage=vintage).to_frame()
    chosen = released().filter(pl.col("vintage") == pl.col("time") + 1 + age)
    assert len(made.join(chosen, on=["series", "time", "actual"])) == len(made) == 24


def test_a_saved_backtest_keeps_the_vintages_for_the_baselines_of_a_verdict(tmp_path):
    table = tse.backtest(released(2), {"m": "theta", "n": "mean"}, SPLITS)
    save(table, str(tmp_path / "made.parquet"))
    for source in (table, tmp_path / "made.parquet"):
        scores = tse.score(source, "mae", models=["m", "theta", "n", "mean"])
        assert dict(scores.rows())["theta"] == pytest.approx(dict(scores.rows())["m"])
        assert dict(scores.rows())["mean"] == pytest.approx(dict(scores.rows())["n"])


def test_the_date_of_an_export_is_no_vintage_and_origins_before_any_release_are_refused():
    exported = as_of(released(), 99).with_columns(vintage=30)
    assert len(tse.backtest(exported, "naive", SPLITS)) == 24
    with pytest.raises(tse.InputError, match=r"vintage.*first.*has none"):
        tse.backtest(exported, "naive", SPLITS, vintage="first")
    with pytest.raises(tse.InputError, match="nothing had been published"):
        tse.backtest(released(50), "naive", SPLITS)
