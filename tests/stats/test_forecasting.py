import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.tsa.arima.model import ARIMA
from statsmodels.tsa.exponential_smoothing.ets import ETSModel
from statsmodels.tsa.seasonal import seasonal_decompose

from tsevaluate.stats.forecasting import ets
from tsevaluate.stats.forecasting.arima import fit_arima
from tsevaluate.stats.forecasting.theta import SMOOTHINGS, fit_ses
from tsevaluate.stats.forecasting.windows import Windows, seasonal_indices

pytestmark = pytest.mark.filterwarnings("ignore")


def windows(series, season=1):
    values = np.full((len(series), max(map(len, series))), 1e9)  # the padding must not matter
    for row, y in zip(values, series, strict=True):
        row[: len(y)] = y
    return Windows.of(values, np.array([len(y) for y in series]), season)


def simulated(n, season, seed=0):
    """A wandering level with a drift, times a season, times noise."""
    rng, steps = np.random.default_rng(seed), np.arange(n)
    level = 100 + np.cumsum(rng.normal(0.4, 1.5, n))
    return level * (1 + 0.2 * np.sin(2 * np.pi * steps / season + 1) * (season > 1)) * rng.normal(1, 0.02, n)


def plain_ses(y, smoothing):
    def run(level):
        errors = []
        for value in y:
            errors.append(value - level)
            level += smoothing * errors[-1]
        return np.array(errors), level

    effect = run(0)[0] - run(1)[0]
    errors, level = run(run(0)[0] @ effect / (effect @ effect))
    return errors @ errors, level


@given(st.integers(0, 10**6), st.lists(st.integers(2, 30), min_size=1, max_size=3))
def test_ses_by_matrix_products_is_the_plain_recursion(seed, lengths):
    rng = np.random.default_rng(seed)
    series = [rng.normal(size=n).cumsum() + rng.normal(0, 2, n) for n in lengths]
    fit = fit_ses(windows(series))
    for row, y in enumerate(series):
        squares, level = min(plain_ses(y, smoothing) for smoothing in SMOOTHINGS)
        assert (fit.squares[row], fit.level[row]) == pytest.approx((squares, level), rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("season", [4, 7])
@pytest.mark.parametrize("kind", ["additive", "multiplicative"])
def test_seasonal_indices_are_those_of_statsmodels(season, kind):
    series = [simulated(n, season, n) for n in (14, 31, 50)]
    expected = [seasonal_decompose(y, kind, period=season).seasonal[:season] for y in series]
    np.testing.assert_allclose(seasonal_indices(windows(series, season), kind == "multiplicative"), expected)


@pytest.mark.parametrize("form", ets.FORMS, ids=str)
def test_each_ets_form_has_the_likelihood_and_forecasts_of_statsmodels(form):
    season = 4 if form.seasonal else 1
    y, kind = simulated(60, season), "mul" if form.multiplicative else "add"
    own = windows([y, simulated(70, season, 1)], season)
    parameters, indices, squares = ets.fit_form(form, own)
    alpha, level, beta, phi, slope, gamma = parameters[0]
    shape = {"error": kind, "initialization_method": "known", "initial_level": level}
    values = [alpha]
    if form.trend:
        shape |= {"trend": "add", "damped_trend": True, "initial_trend": slope}
        values += [beta * alpha]
    if form.seasonal:
        shape |= {"seasonal": kind, "seasonal_periods": season, "initial_seasonal": indices[0]}
        values += [gamma * (1 - alpha)]
    model = ETSModel(y, **shape)
    theirs = model.smooth(np.array([*values, phi] if form.trend else values))
    likelihood = -len(y) / 2 * (np.log(2 * np.pi * squares[0] / len(y)) + 1)
    assert likelihood == pytest.approx(theirs.llf, abs=0.01)
    assert likelihood > model.fit(disp=False).llf - 0.1
    fit = ets.EtsFit(np.full(2, ets.FORMS.index(form)), parameters, indices, np.ones(2))
    ours = fit.predict(np.arange(2), own, np.tile(np.arange(1, 10), (2, 1)))
    np.testing.assert_allclose(ours.mean[:9], theirs.forecast(9), rtol=1e-4)
    shocks = np.random.default_rng(0).normal(0, np.std(theirs.resid), (9, 4000))
    variance = theirs.simulate(9, "end", repetitions=4000, random_errors=shocks).var(axis=1)
    # Ours also allows for the estimated parameters, by one factor at all horizons.
    np.testing.assert_allclose(ours.variance[:9] / ours.variance[0], variance / variance[0], rtol=0.15)


def test_ets_finds_a_season_that_grows_with_the_level_and_one_that_does_not():
    steps, noise = np.arange(120), np.random.default_rng(0).normal(size=120)
    level, wave = 50 + 2.0 * steps, np.sin(steps * np.pi / 6)
    fit = ets.fit_ets(windows([level * (1 + 0.3 * wave + 0.01 * noise), level + 30 * wave + noise, 50 + noise], 12))
    chosen = [ets.FORMS[number] for number in fit.form]
    assert chosen[:2] == [ets.Form(True, True, True), ets.Form(False, True, True)]
    assert not (chosen[2].trend or chosen[2].seasonal)


@pytest.mark.parametrize("season", [1, 4, 12])
def test_arima_has_the_likelihood_and_forecasts_of_statsmodels(season):
    series = [simulated(n, season, n) for n in (60, 90)]
    own = windows(series, season)
    fit = fit_arima(own)
    ours = fit.predict(np.arange(2), own, np.tile(np.arange(1, 16), (2, 1)))
    orders = {"order": (0, 1, 1), "seasonal_order": (0, 1, 1, season)} if season > 1 else {"order": (1, 1, 1)}
    for row, y in enumerate(series):
        model = ARIMA(y, **orders, concentrate_scale=True)
        theirs, variance = model.filter(fit.coefficients[row]), ours.variance[ours.row == row]
        ahead = theirs.get_forecast(15)
        assert theirs.llf > model.fit().llf - 0.05
        np.testing.assert_allclose(ours.mean[ours.row == row], ahead.predicted_mean, rtol=1e-4)
        np.testing.assert_allclose(variance / variance[0], ahead.var_pred_mean / ahead.var_pred_mean[0], rtol=0.05)
