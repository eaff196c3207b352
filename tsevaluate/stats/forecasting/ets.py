"""Exponential smoothing in state space form (Hyndman, Koehler, Ord and Snyder, 2008), with the form chosen by AICc."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from tsevaluate.stats.forecasting.least_squares import best_trial, minimise
from tsevaluate.stats.forecasting.windows import Prediction, Windows, repeated, seasonal_indices

# A fit's parameters, in order. Beta is a share of alpha, and gamma of 1 - alpha, so that fixed bounds hold them.
ALPHA, LEVEL, BETA, PHI, SLOPE, GAMMA = range(6)
_LOW = np.array([1e-4, -np.inf, 1e-4, 0.8, -np.inf, 1e-4])
_HIGH = np.array([0.9999, np.inf, 0.9999, 0.98, np.inf, 0.9999])
_UNUSED = np.array([0.0, 0.0, 0.0, 1.0, 0.0, 0.0])  # what leaves a form without a trend or a season
_FIRST_ALPHAS, _FIRST_GAMMAS, _FIRST_BETA, _FIRST_PHI = (0.05, 0.3, 0.8), (0.01, 0.4, 0.9), 0.05, 0.97
_FIRST_VALUES = 10  # a line through these gives the first guess at the initial level and slope
_LEAST_SEASONS = 2
_AICC_TOLERANCE = 0.05
_EXACT = 1e-12  # a mean squared error below this, in units of the usual change, is rounding


@dataclass(frozen=True)
class Form:
    """The errors and the season are both additive or both multiplicative. A trend is additive and damped."""

    multiplicative: bool
    trend: bool
    seasonal: bool

    @property
    def parameters(self) -> list[int]:
        return [ALPHA, LEVEL, *((BETA, PHI, SLOPE) if self.trend else ()), *((GAMMA,) if self.seasonal else ())]

    def n_estimated(self, season: int) -> int:
        return len(self.parameters) + (season - 1 if self.seasonal else 0)


FORMS = [Form(*choice) for choice in product((False, True), repeat=3)]


def one_step_forecasts(form: Form, windows: Windows, parameters: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """By window, trial and step, for `parameters` by window, trial and parameter, and initial seasonal `indices`.

    Where nothing was observed the states move on uncorrected, so the padding holds forecasts from the last value.
    """
    alpha, level, beta, phi, slope, gamma = parameters.T.copy()
    beta, gamma = beta * alpha, gamma * (1 - alpha)
    indices = np.repeat(indices.T[:, None], len(alpha), axis=1)
    values, observed = windows.values.T.copy(), windows.observed.T.astype(float, order="C")
    forecasts, complete = np.empty((windows.width, *alpha.shape)), observed.min(axis=1) == 1
    for step in range(windows.width):
        if form.trend:
            slope *= phi
            level += slope
        forecast = level
        if form.seasonal:
            index = indices[step % len(indices)]
            forecast = level * index if form.multiplicative else level + index
        forecasts[step] = forecast
        error = values[step] - forecast
        if not complete[step]:
            error *= observed[step]
        if form.seasonal and form.multiplicative:
            error /= index
            index += gamma * error * index / level
        elif form.seasonal:
            index += gamma * error
        level += alpha * error
        if form.trend:
            slope += beta * error
    return forecasts.T.copy()


def likelihood_residuals(form: Form, windows: Windows, forecasts: np.ndarray) -> np.ndarray:
    """Errors whose sum of squares is least where the likelihood is greatest, and compares across forms."""
    observed = windows.observed[:, None]
    errors = (windows.values[:, None] - forecasts) * observed
    if not form.multiplicative:
        return errors
    forecasts = np.where(observed, forecasts, 1)
    geometric_mean = np.exp(np.log(forecasts).sum(axis=2) / windows.count[:, None])
    return errors / forecasts * geometric_mean[:, :, None]


@dataclass(frozen=True, eq=False)
class EtsFit:
    """For each window: a position in `FORMS`, its parameters and initial seasonal indices, in units of `unit`."""

    form: np.ndarray
    parameters: np.ndarray
    indices: np.ndarray
    unit: np.ndarray

    @np.errstate(all="ignore")
    def predict(self, fit: np.ndarray, windows: Windows, ahead: np.ndarray) -> Prediction:
        """Forecast each window by the fit that `fit` names, at the steps in its row of `ahead`."""
        unit, season = self.unit[fit, None], self.indices.shape[1]
        scaled = windows.holding(windows.values / unit).padded(int(ahead.max()))
        mean, one_step, growth = np.empty((3, *ahead.shape))
        freedom, errors = np.empty(len(windows)), np.empty(scaled.values.shape)
        for number in np.unique(self.form[fit]).tolist():
            form, rows = FORMS[number], self.form[fit] == number
            own, parameters = scaled.at(rows), self.parameters[fit[rows]]
            forecasts = one_step_forecasts(form, own, parameters[:, None], self.indices[fit[rows]])[:, 0]
            mean[rows] = np.take_along_axis(forecasts, own.length[:, None] - 1 + ahead[rows], axis=1)
            sizes = forecasts if form.multiplicative else 1
            errors[rows] = np.where(own.observed, (own.values - forecasts) / sizes, np.nan)
            estimated = form.n_estimated(season)
            freedom[rows] = np.maximum(own.count - estimated, 1)
            variance = np.nansum(errors[rows] ** 2, axis=1) / freedom[rows] * (1 + estimated / own.count)
            one_step[rows] = variance[:, None] * (mean[rows] ** 2 if form.multiplicative else 1)
            growth[rows] = _variance_growth(parameters, season, ahead[rows])
        return Prediction.by_window(windows, mean * unit, one_step * unit**2, growth, freedom, errors)


def _variance_growth(parameters: np.ndarray, season: int, ahead: np.ndarray) -> np.ndarray:
    """The variance of errors so many steps ahead, over that at one. For relative errors it holds to first order."""
    alpha, _, beta, phi, _, gamma = parameters.T[:, :, None]
    lags = np.arange(ahead.max())
    effects = alpha + alpha * beta * (np.cumsum(phi**lags, axis=1) - 1) + gamma * (1 - alpha) * (lags % season == 0)
    effects[:, 0] = 1
    return np.take_along_axis(np.cumsum(effects**2, axis=1), ahead - 1, axis=1)


@np.errstate(all="ignore")  # a trial may overflow, and then loses
def fit_ets(windows: Windows) -> EtsFit:
    """Fit each form that a window allows by maximum likelihood, and keep the one with the least AICc."""
    unit, count = windows.usual_change(), len(windows)
    windows = windows.holding(windows.values / unit[:, None])
    best = EtsFit(np.zeros(count, int), np.tile(_UNUSED, (count, 1)), np.zeros((count, windows.season)), unit)
    least_aicc = np.full(count, np.inf)
    for number, form in enumerate(FORMS):
        k = form.n_estimated(windows.season) + 1  # with the variance
        allowed = (windows.count > k + 2) | (number == 0)
        if form.multiplicative:
            allowed &= windows.positive
        if form.seasonal:
            allowed &= (windows.count >= _LEAST_SEASONS * windows.season) & (windows.season > 1)
        if not len(rows := np.flatnonzero(allowed)):
            continue
        parameters, indices, squares = fit_form(form, windows.at(rows))
        n = windows.count[rows]
        aicc = n * np.log(np.maximum(squares / n, _EXACT)) + 2 * k * n / np.maximum(n - k - 1, 1)
        better = aicc < least_aicc[rows]
        rows = rows[better]
        least_aicc[rows], best.form[rows] = aicc[better], number
        best.parameters[rows], best.indices[rows] = parameters[better], indices[better]
    return best


def fit_form(form: Form, windows: Windows) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Parameters, initial seasonal indices (those of a classical decomposition) and the sum of squares."""
    indices, adjusted, free = np.zeros((len(windows), windows.season)), windows.values, form.parameters
    if form.seasonal:
        indices = seasonal_indices(windows, form.multiplicative)
        adjusted = (np.divide if form.multiplicative else np.subtract)(adjusted, repeated(indices, windows.width))

    def with_unused(trials: np.ndarray) -> np.ndarray:
        parameters = np.tile(_UNUSED, (*trials.shape[:-1], 1))
        parameters[..., free] = trials
        return parameters

    def residuals(rows: np.ndarray, trials: np.ndarray) -> np.ndarray:
        own = windows.at(rows)
        return likelihood_residuals(form, own, one_step_forecasts(form, own, with_unused(trials), indices[rows]))

    start = best_trial(residuals, _first_trials(form, windows.holding(adjusted))[:, :, free])
    found, squares = minimise(residuals, start, _LOW[free], _HIGH[free], _AICC_TOLERANCE / windows.count)
    return with_unused(found), indices, squares


def _first_trials(form: Form, adjusted: Windows) -> np.ndarray:
    early = Windows.of(adjusted.values[:, :_FIRST_VALUES], np.minimum(adjusted.length, _FIRST_VALUES), 1)
    pairs = list(product(_FIRST_ALPHAS, _FIRST_GAMMAS if form.seasonal else [0.0]))
    trials = np.empty((len(adjusted), len(pairs), len(_UNUSED)))
    trials[:, :, [ALPHA, GAMMA]], trials[:, :, [BETA, PHI]] = pairs, (_FIRST_BETA, _FIRST_PHI)
    level, slope = early.line()
    trials[:, :, LEVEL] = (level - slope if form.trend else early.values.sum(axis=1) / early.length)[:, None]
    trials[:, :, SLOPE] = slope[:, None]
    return trials
