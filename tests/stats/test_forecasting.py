import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter
from statsmodels.tsa.arima.model import ARIMA
from statsmodels.tsa.exponential_smoothing.ets import ETSModel
from statsmodels.tsa.seasonal import seasonal_decompose
from statsmodels.tsa.stattools import acf

from tsevaluate.stats.forecasting import ets
from tsevaluate.stats.forecasting.arima import fit_arima
from tsevaluate.stats.forecasting.prefixes import Prefixes
from tsevaluate.stats.forecasting.seasonality import is_seasonal, seasonal_indices
from tsevaluate.stats.forecasting.smoothing import SMOOTHINGS, fit_ses
from tsevaluate.stats.forecasting.windows import Windows

pytestmark = pytest.mark.filterwarnings("ignore")


def windows(series, season=1):
    values = np.full((len(series), max(map(len, series))), 1e9)  # the padding must not matter
    for row, y in zip(values, series, strict=True):
        row[: len(y)] = y
    return Windows.of(values, np.array([len(y) for y in series]), season)


def prefixes(series, rng, least, season=1):
    """Three starts of each series, which may be the same, and their values."""
    ends = np.sort([rng.integers(least, len(y) + 1, 3) for y in series])
    return Prefixes(windows(series, season), ends), [y[:n] for y, own in zip(series, ends, strict=True) for n in own]


def formula_growth(prediction, row):
    return np.cumsum(prediction.errors.effects[row] ** 2)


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
    own, starts = prefixes(series, rng, 2)
    for y, smoothing, level, slope in zip(starts, *fit_ses(own), own.line()[1], strict=True):
        expected = min(plain_ses(y, smoothing) for smoothing in SMOOTHINGS)
        assert (plain_ses(y, smoothing)[0], level) == pytest.approx(expected, rel=1e-5, abs=1e-5)
        assert slope == pytest.approx(np.polyfit(range(len(y)), y, 1)[0])


@given(st.integers(0, 10**6), st.lists(st.sampled_from([0, 1, 1, 2, 4, 5, 9]), min_size=1, max_size=6))
def test_ses_carries_on_from_one_origin_to_the_next_whether_few_values_or_many_are_new(seed, most_new):
    rng, smoothings = np.random.default_rng(seed), SMOOTHINGS[::9]
    ends = 2 + rng.integers(0, np.add(most_new, 1), (3, len(most_new))).cumsum(axis=1)
    series = [rng.normal(size=n).cumsum() + rng.normal(0, 2, n) for n in ends[:, -1]]
    starts = [y[:n] for y, own in zip(series, ends, strict=True) for n in own]
    for y, smoothing, level in zip(starts, *fit_ses(Prefixes(windows(series), ends), smoothings), strict=True):
        expected = min(plain_ses(y, smoothing) for smoothing in smoothings)
        assert (plain_ses(y, smoothing)[0], level) == pytest.approx(expected, rel=1e-5, abs=1e-5)


def test_the_test_for_a_season_uses_the_autocorrelations_of_statsmodels():
    rng = np.random.default_rng(0)
    own, starts = prefixes([rng.normal(size=n) + np.sin(np.arange(n) * np.pi / 2) for n in range(10, 70)], rng, 2, 4)
    expected = []
    for y in starts:
        *shorter, seasonal = acf(y, nlags=4)[1:]
        expected.append(len(y) >= 12 and abs(seasonal) > 1.645 * np.sqrt((1 + 2 * np.square(shorter).sum()) / len(y)))
    assert is_seasonal(own, 3).tolist() == expected
    assert 0.2 < np.mean(expected) < 0.8


@pytest.mark.parametrize("season", [4, 7])
@pytest.mark.parametrize("kind", ["additive", "multiplicative"])
def test_seasonal_indices_are_those_of_statsmodels(season, kind):
    own, starts = prefixes([simulated(n, season, n) for n in (14, 31, 50)], np.random.default_rng(0), 14, season)
    expected = [seasonal_decompose(y, kind, period=season).seasonal[:season] for y in starts]
    np.testing.assert_allclose(seasonal_indices(own, np.arange(9), kind == "multiplicative"), expected)


# statsmodels updates a multiplicative season by the new level, and not the old. That tells only where the season has to
# move, as it has under a slow level.
@pytest.mark.parametrize("form", [form for form in ets.FORMS if not (form.slow and form.multiplicative)], ids=str)
def test_each_ets_form_has_the_likelihood_and_forecasts_of_statsmodels(form):
    season = 4 if form.seasonal else 1
    y, kind = simulated(60, season), "mul" if form.multiplicative else "add"
    own = windows([y, simulated(70, season, 1)], season)
    fit = ets.fit_form(form, own)
    parameters, indices = fit.parameters, fit.indices
    alpha, level, beta, phi, slope, gamma = parameters[0]
    shape = {"error": kind, "initialization_method": "known", "initial_level": level}
    values = [alpha]
    if form.trend:
        shape |= {"trend": "add", "damped_trend": form.trend == "damped", "initial_trend": slope}
        values += [beta * alpha]
    if form.seasonal:
        shape |= {"seasonal": kind, "seasonal_periods": season, "initial_seasonal": indices[0]}
        values += [gamma * (1 - alpha)]
    model = ETSModel(y, **shape)
    theirs = model.smooth(np.array([*values, phi] if form.trend == "damped" else values))
    forecasts = ets.one_step_forecasts(form, own, parameters[:, None], indices)
    squares = np.square(ets.likelihood_residuals(form, own.values, own.observed, forecasts)[0]).sum()
    likelihood = -len(y) / 2 * (np.log(2 * np.pi * squares / len(y)) + 1)
    assert likelihood == pytest.approx(theirs.llf, abs=0.01)
    if form.slow:
        model = ETSModel(y, **shape, bounds={"smoothing_level": (1e-4, 0.5 / season)})
    assert likelihood > model.fit(disp=False).llf - 0.1
    ours = fit.predict(np.arange(2), own, np.tile(np.arange(1, 10), (2, 1)))
    np.testing.assert_allclose(ours.mean[0], theirs.forecast(9), rtol=1e-4)
    shocks = np.random.default_rng(0).normal(0, np.std(theirs.resid), (9, 4000))
    variance = theirs.simulate(9, "end", repetitions=4000, random_errors=shocks).var(axis=1)
    sizes = ours.mean[0] ** 2 if form.multiplicative else np.ones(9)
    np.testing.assert_allclose(formula_growth(ours, 0) * sizes / sizes[0], variance / variance[0], rtol=0.15)


def test_errors_further_ahead_are_those_of_forecasts_from_each_earlier_step():
    y, form = simulated(40, 4), ets.Form(False, "damped", True)
    fit = ets.FormFit(form, np.array([[0.4, 100, 0.3, 0.9, 0.5, 0.5]]), np.array([[10.0, -5, -10, 5]]))
    *_, errors = fit.predict(np.array([0]), windows([y], 4), np.array([[6]])).errors.ahead(6)
    earlier = fit.predict(np.zeros(34, int), windows([y[:n] for n in range(1, 35)], 4), np.full((34, 1), 6))
    np.testing.assert_allclose(errors[0, 1:], y[6:] - earlier.mean[:, 0])


def ets_forecasts(series, season, steps):
    own, ahead = windows(series, season), np.tile(np.arange(1, steps + 1), (len(series), 1))
    return ets.fit_ets(own).forecast(np.arange(len(series)), own, ahead, np.empty((0, 1)))[0]


def test_ets_finds_a_season_that_grows_with_the_level_and_one_that_does_not():
    steps, noise = np.arange(144), np.random.default_rng(0).normal(size=144)
    level, wave = 50 + 2.0 * steps, np.sin(steps * np.pi / 6)
    truth = np.array([level * (1 + 0.3 * wave), level + 30 * wave, np.full(144, 50)])
    series = truth + noise * [0.01 * level, np.ones(144), np.ones(144)]
    np.testing.assert_allclose(ets_forecasts(series[:, :120], 12, 24), truth[:, 120:], rtol=0.01)


def test_ets_does_not_carry_the_noise_of_a_quiet_hour_to_the_peak():
    rng = np.random.default_rng(0)
    usual = np.exp(4 - 2 * np.cos(np.arange(504) * np.pi / 12))
    noise = lfilter([1], [1, -0.8], rng.normal(0, 0.2, (20, 504)))  # it lasts some hours, so the likelihood follows it
    series = usual * np.exp(noise)
    ours, last_ratio = ets_forecasts(series[:, :480], 24, 24), usual[480:] * np.exp(noise[:, 479:480])
    error, if_known, if_carried = (np.abs(made - series[:, 480:]).mean() for made in (ours, usual[480:], last_ratio))
    assert error < 1.2 * if_known < if_carried


@pytest.mark.parametrize("season", [1, 4, 12])
def test_arima_has_the_likelihood_and_forecasts_of_statsmodels(season):
    series = [simulated(n, season, n) for n in (60, 90)]
    own = windows(series, season)
    fit = fit_arima(own)
    ours = fit.predict(np.arange(2), own, np.tile(np.arange(1, 16), (2, 1)))
    orders = {"order": (0, 1, 1), "seasonal_order": (0, 1, 1, season)} if season > 1 else {"order": (1, 1, 1)}
    for row, y in enumerate(series):
        model = ARIMA(y, **orders, concentrate_scale=True)
        theirs, variance = model.filter(fit.coefficients[row]), formula_growth(ours, row)
        ahead = theirs.get_forecast(15)
        assert theirs.llf > model.fit().llf - 0.05
        np.testing.assert_allclose(ours.mean[row], ahead.predicted_mean, rtol=1e-4)
        np.testing.assert_allclose(variance / variance[0], ahead.var_pred_mean / ahead.var_pred_mean[0], rtol=0.05)
