import numpy as np
import polars as pl
import pytest
from arch import arch_model
from statsmodels.tsa.arima.model import ARIMA

import tsevaluate as tse

pytestmark = pytest.mark.filterwarnings("ignore")


def seasonal(n=90):
    """A simulated trend and season of 6, with noise of deviation 1."""
    steps = np.arange(n)
    return 100 + 0.2 * steps + 15 * np.sin(steps * np.pi / 3) + np.random.default_rng(0).normal(size=n)


@pytest.mark.parametrize("name", ["ets", "arima", "theta"])
def test_a_named_model_learns_the_season_and_gives_quantiles(name):
    refit = 1 if name == "theta" else 3
    table = tse.backtest(seasonal(), name, tse.RollingOrigin(4, 4, 6, refit=refit), season=6, quantiles=[0.05, 0.95])
    scores = tse.score(table, ["mae", "coverage_90"]).row(0)
    assert not table.failures
    assert scores[1] < 1.5  # the noise alone gives 0.8, and ignoring the season about 9
    assert scores[2] > 0.7


@pytest.mark.parametrize("name", ["ets", "arima", "theta"])
@pytest.mark.parametrize("value", [0.0, 5.0])
def test_a_constant_history_is_forecast_as_that_constant(name, value):
    table = tse.backtest(np.full(30, value), name, tse.RollingOrigin(3, 15, 2), season=4)
    np.testing.assert_allclose(table.models[name], value, atol=1e-4)


def test_arima_is_statsmodels_own():
    y = seasonal()
    table = tse.backtest(y, "arima", tse.RollingOrigin(4, n_origins=1))
    np.testing.assert_allclose(table.models["arima"], ARIMA(y[:-4], order=(1, 1, 1)).fit().forecast(4), rtol=1e-6)


def test_garch_is_archs_own_and_is_scored_on_squared_returns(data):
    prices = pl.read_parquet(data / "sp500_nasdaq_daily.parquet")["sp500_close"].to_numpy()[:800]
    returns = np.diff(prices) / prices[:-1]
    table = tse.backtest(returns, ["garch", "mean"], tse.RollingOrigin(5, n_origins=1))
    expected = arch_model(100 * returns[:-5], mean="Zero").fit(disp="off").forecast(horizon=5).variance.iloc[-1] / 1e4
    np.testing.assert_allclose(table.models["garch"], expected, rtol=1e-3)
    np.testing.assert_allclose(table.actual, returns[-5:] ** 2)
    np.testing.assert_allclose(table.models["mean"], np.mean(returns[:-5] ** 2))


def test_a_users_model_beside_garch_must_be_declared_a_forecast_of_variance():
    returns, splits = np.random.default_rng(0).normal(size=80), tse.RollingOrigin(1, n_origins=2)
    models = {"garch": "garch", "mine": lambda y, h, past: np.full(h, past["returns"].var())}
    with pytest.raises(tse.InputError, match=r"target=.variance"):
        tse.backtest(returns, models, splits)
    assert tse.backtest(returns, models, splits, target="variance").models["mine"][-1] == returns[:-1].var()
