"""Other libraries' models, against the same models called directly. Each needs its library."""

import numpy as np
import pandas as pd
import pytest

import tsevaluate as tse

pytestmark = pytest.mark.filterwarnings("ignore")
RNG = np.random.default_rng(0)
DEAL, WEATHER = RNG.integers(0, 2, 60).astype(float), RNG.normal(size=60)
Y = 100 + 50 * DEAL + RNG.normal(size=60)
HISTORY = pd.DataFrame({"time": range(60), "actual": Y, "deal": DEAL, "weather": WEATHER, "shut": 0.0})
ONCE, REFIT = tse.RollingOrigin(3, n_origins=1), tse.RollingOrigin(3, n_origins=4, refit=2)
LEVELS = [0.025, 0.5, 0.9]


def run(model, splits=ONCE, **options):
    return tse.backtest(HISTORY, {"m": model}, splits, columns={"actual": "actual"}, **options)


def assert_close(table, point, quantiles, atol=1e-9):
    np.testing.assert_allclose(table.models["m"], np.ravel(point), atol=1e-9)
    np.testing.assert_allclose([table.quantiles["m"][level] for level in LEVELS], quantiles, atol=atol)


def assert_follows_the_deals(model, **options):
    table = run(model, REFIT, known_covariates=["deal"], **options)
    np.testing.assert_allclose(table.models["m"], table.actual, atol=8)  # a missed deal is 50


def test_a_model_with_statsforecasts_methods_is_called_as_theirs_are():
    class Regression:
        def fit(self, y, X=None):
            self.slope, self.level = np.polyfit(X[:, 0], y, 1)

        def predict(self, h, X=None, level=None):
            mean = self.level + self.slope * X[:, 0]
            ends = {f"{end}-{width}": mean + sign * width for width in level for end, sign in (("lo", -1), ("hi", 1))}
            return {"mean": mean, **ends}

    mean = np.polyval(np.polyfit(DEAL[:57], Y[:57], 1), DEAL[57:])
    assert_close(
        run(Regression(), known_covariates=["shut", "deal"], quantiles=LEVELS), mean, [mean - 95, mean, mean + 80]
    )
    assert_follows_the_deals(Regression(), quantiles=[0.9])


def test_statsforecast():
    models = pytest.importorskip("statsforecast.models")
    own = models.ARIMA((1, 0, 0)).fit(Y[:57], DEAL[:57, None]).predict(3, DEAL[57:, None], [80, 95])
    table = run(models.ARIMA((1, 0, 0)), known_covariates=["deal", "shut"], quantiles=LEVELS)
    assert_close(table, own["mean"], [own["lo-95"], own["mean"], own["hi-80"]])
    assert_follows_the_deals(models.ARIMA((1, 0, 0)))
    with pytest.raises(tse.InputError, match="known covariates"):
        run(models.AutoETS(), known_covariates=["deal"])
    with pytest.raises(tse.InputError, match="past covariates"):
        run(models.ARIMA(), past_covariates=["weather"])
    for levels in LEVELS, [0.5]:
        with pytest.raises(tse.InputError, match=r'"m".*(intervals|quantiles)'):
            run(models.WindowAverage(3), quantiles=levels)


def test_sktime():
    sarimax = pytest.importorskip("sktime.forecasting.sarimax").SARIMAX
    from sklearn.linear_model import LinearRegression
    from sktime.forecasting.compose import DirectReductionForecaster, make_reduction
    from sktime.forecasting.naive import NaiveForecaster

    fit, ahead = sarimax().fit(HISTORY.actual[:57], HISTORY[["deal"]][:57]), ([1, 2, 3], HISTORY[["deal"]][57:])
    table = run(sarimax(), known_covariates=["deal"], quantiles=LEVELS)
    assert_close(table, fit.predict(*ahead), fit.predict_quantiles(*ahead, LEVELS).T)
    assert_follows_the_deals(sarimax())
    assert_follows_the_deals(DirectReductionForecaster(LinearRegression(), window_length=2))
    with pytest.raises(tse.InputError, match="known covariates"):
        run(NaiveForecaster(), known_covariates=["deal"])
    with pytest.raises(tse.InputError, match="quantiles"):
        run(make_reduction(LinearRegression()), quantiles=LEVELS)


def test_darts():
    models = pytest.importorskip("darts.models")
    from darts import TimeSeries

    fit, deal = models.ARIMA(1, 0, 0), TimeSeries.from_values(DEAL)
    fit.fit(TimeSeries.from_values(Y[:57]), deal)
    draws = fit.predict(3, future_covariates=deal, num_samples=5000, random_state=1).all_values()[:, 0]
    table = run(models.ARIMA(1, 0, 0), known_covariates=["deal"], quantiles=LEVELS)
    point = fit.predict(3, future_covariates=deal).values()
    assert_close(table, point, np.quantile(draws, LEVELS, axis=1), atol=0.25)  # a standard error is up to 0.07

    model = models.LinearRegressionModel(2, lags_past_covariates=2, lags_future_covariates=[0], output_chunk_length=3)
    table = run(model, known_covariates=["deal"], past_covariates=["weather"])
    direct = model.fit(*map(TimeSeries.from_values, (Y[:57], WEATHER[:57], DEAL))).predict(3)
    np.testing.assert_allclose(table.models["m"], direct.values().ravel())
    assert not run(model, REFIT, known_covariates=["deal"], past_covariates=["weather"]).failures
    drawn = models.LinearRegressionModel(2, lags_future_covariates=[0], likelihood="quantile", alpha=0)
    assert_follows_the_deals(drawn, quantiles=LEVELS)
    with pytest.raises(tse.InputError, match="known covariates"):
        run(models.NaiveDrift(), known_covariates=["deal"])
    with pytest.raises(tse.InputError, match="quantiles"):
        run(models.NaiveDrift(), quantiles=LEVELS)


def test_a_whole_statsforecast_gets_its_covariates_and_gives_its_quantiles():
    statsforecast, models = pytest.importorskip("statsforecast"), pytest.importorskip("statsforecast.models")
    options = {"known_covariates": ["deal"], "quantiles": LEVELS}
    alone = run(models.ARIMA((1, 0, 0)), REFIT, **options)
    whole = run(statsforecast.StatsForecast([models.ARIMA((1, 0, 0))], freq=1), REFIT, **options)
    assert_close(whole, alone.models["m"], np.array(list(alone.quantiles["m"].values())), atol=1e-3)
