"""Exponential smoothing in state space form (Hyndman, Koehler, Ord and Snyder, 2008), as a weighted mean of its forms.

Each form is fitted by maximum likelihood, and gets an Akaike weight (Kolassa, 2011). The likelihood sees only one step
ahead, and so favours a level that follows every value. Times a strong season, such a level turns the noise of a quiet
hour into a large error at the peak. The weights therefore look as far ahead as the forecast does, up to one season.
"""

from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np

from tsevaluate.stats.forecasting.least_squares import best_trial, minimise
from tsevaluate.stats.forecasting.prediction import PastErrors, Prediction
from tsevaluate.stats.forecasting.prefixes import Prefixes
from tsevaluate.stats.forecasting.seasonality import repeated, seasonal_indices
from tsevaluate.stats.forecasting.windows import Windows

# A fit's parameters, in order. Beta is a share of alpha, and gamma of 1 - alpha, so that fixed bounds hold them.
ALPHA, LEVEL, BETA, PHI, SLOPE, GAMMA = range(6)
_LOW = np.array([1e-4, -np.inf, 1e-4, 0.8, -np.inf, 1e-4])
_HIGH = np.array([0.9999, np.inf, 0.9999, 0.98, np.inf, 0.9999])
_UNUSED = np.array([0.0, 0.0, 0.0, 1.0, 0.0, 0.0])  # what leaves a form without a trend or a season
_FIRST_ALPHAS, _FIRST_GAMMAS, _FIRST_BETA, _FIRST_PHI = (0.05, 0.3, 0.8), (0.01, 0.4, 0.9), 0.05, 0.97
_FIRST_VALUES = 10  # a line through these gives the first guess at the initial level and slope
_LEAST_SEASONS = 2
_SLOW_ALPHA = 0.5  # over the season's length: the level is then a mean of about the last two seasons
_MOST_OVER_PEAK = 2  # times the largest value: a multiplicative season that forecasts more leaves it to other forms
_AICC_TOLERANCE = 0.05
_EXACT = 1e-12  # a mean squared error below this, in units of the usual change, is rounding


@dataclass(frozen=True)
class Form:
    """The errors and the season are both additive or both multiplicative. A trend is additive."""

    multiplicative: bool
    trend: Literal["damped", "linear"] | None
    seasonal: bool
    slow: bool = False  # the level moves too slowly to follow what happens within a season

    @property
    def parameters(self) -> list[int]:
        trend = {None: (), "damped": (BETA, PHI, SLOPE), "linear": (BETA, SLOPE)}[self.trend]
        return [ALPHA, LEVEL, *trend, *((GAMMA,) if self.seasonal else ())]

    def n_estimated(self, season: int) -> int:
        return len(self.parameters) + (season - 1 if self.seasonal else 0)

    def suits(self, windows: Windows) -> np.ndarray:
        """Which windows it can be fitted to. The simplest form takes any."""
        suited = (windows.count > self.n_estimated(windows.season) + 3) | (self == FORMS[0])
        if self.multiplicative:
            suited &= Prefixes.whole(windows).positive
        if self.seasonal:
            suited &= (windows.count >= _LEAST_SEASONS * windows.season) & (windows.season > 1)
        return suited


FORMS = [
    *(Form(*choice) for choice in product((False, True), (None, "damped", "linear"), (False, True))),
    *(Form(multiplicative, None, seasonal=True, slow=True) for multiplicative in (False, True)),
]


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


def likelihood_residuals(form: Form, values: np.ndarray, observed: np.ndarray, forecasts: np.ndarray) -> np.ndarray:
    """Errors whose sum of squares is least where the likelihood is greatest, and compares across forms."""
    observed = observed[:, None]
    errors = (values[:, None] - forecasts) * observed
    if not form.multiplicative:
        return errors
    forecasts = np.where(observed, forecasts, 1)
    geometric_mean = np.exp(np.log(forecasts).sum(axis=2) / np.count_nonzero(observed, axis=2))
    return errors / forecasts * geometric_mean[:, :, None]


@dataclass(frozen=True, eq=False)
class FormFit:
    """For each window: the parameters of one form, and its initial seasonal indices."""

    form: Form
    parameters: np.ndarray
    indices: np.ndarray

    def predict(self, fit: np.ndarray, windows: Windows, ahead: np.ndarray) -> Prediction:
        """Forecast each window by the fit that `fit` names, at the steps in its row of `ahead`."""
        form, parameters, season, reach = self.form, self.parameters[fit], self.indices.shape[1], int(ahead.max())
        forecasts = one_step_forecasts(form, windows.padded(reach), parameters[:, None], self.indices[fit])[:, 0]
        mean = np.take_along_axis(forecasts, windows.length[:, None] - 1 + ahead, axis=1)
        forecasts = forecasts[:, : windows.width]
        errors = np.log(windows.values / forecasts) if form.multiplicative else windows.values - forecasts
        estimated, effects = np.full(len(fit), form.n_estimated(season)), _effects(parameters, season, reach)
        past = PastErrors(windows, np.where(windows.observed, errors, 0), windows.observed, effects, estimated)
        return Prediction(ahead, mean, past, relative=form.multiplicative)


def _effects(parameters: np.ndarray, season: int, reach: int) -> np.ndarray:
    """The share of an error that stays in the forecast 0, 1, 2 and more steps on. For log errors it is approximate."""
    alpha, _, beta, phi, _, gamma = parameters.T[:, :, None]
    lags = np.arange(reach)
    effects = alpha + alpha * beta * (np.cumsum(phi**lags, axis=1) - 1) + gamma * (1 - alpha) * (lags % season == 0)
    effects[:, 0] = 1
    return effects


@dataclass(frozen=True, eq=False)
class EtsFit:
    """The fit of each form that suits some window, in units of `unit`, with the numbers of those windows."""

    forms: list[tuple[np.ndarray, FormFit]]
    unit: np.ndarray

    @np.errstate(all="ignore")
    def forecast(self, fit: np.ndarray, windows: Windows, ahead: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """Forecasts and then quantiles, by window and step. Each window uses the fit that `fit` names."""
        unit = self.unit[fit, None]
        windows = windows.holding(windows.values / unit)
        made = np.zeros((len(self.forms), 1 + len(levels), *ahead.shape))
        aicc = np.full((len(self.forms), 1, *ahead.shape), np.inf)
        for number, (fitted, own) in enumerate(self.forms):
            if len(rows := np.flatnonzero(np.isin(fit, fitted) & own.form.suits(windows))):
                prediction = own.predict(np.searchsorted(fitted, fit[rows]), windows.at(rows), ahead[rows])
                made[number][:, rows] = prediction.with_quantiles(levels)
                found = _aicc_ahead(own.form, prediction.errors, ahead[rows])
                aicc[number, 0, rows] = np.where(_is_plausible(own.form, prediction), found, np.inf)
        weights = np.exp((aicc.min(axis=0) - aicc) / 2)
        mean = np.sum(weights * made, axis=0, where=weights > 0) / weights.sum(axis=0)
        return np.maximum(mean * unit, Prefixes.whole(windows).floor[:, None])


def _is_plausible(form: Form, prediction: Prediction) -> np.ndarray | bool:
    """A multiplicative form has no meaning below zero, where a falling trend may take it.

    And where its level and its season both take up one spike, their product counts that spike twice over.
    """
    if not form.multiplicative:
        return True
    most = _MOST_OVER_PEAK * prediction.errors.windows.values.max(axis=1, keepdims=True) if form.seasonal else np.inf
    return (prediction.mean > 0) & (prediction.mean < most)


def _aicc_ahead(form: Form, errors: PastErrors, ahead: np.ndarray) -> np.ndarray:
    """AICc, from the errors up to so many steps ahead. Errors k steps ahead overlap, and so count a k-th each."""
    windows, n = errors.windows, errors.count[:, None]
    steps = np.minimum(ahead, np.where(n >= _LEAST_SEASONS * windows.season, windows.season, 1))
    squares = np.empty((len(windows), steps.max()))
    for lag, own in enumerate(errors.ahead(squares.shape[1])):
        values, observed = windows.values[:, lag:], windows.observed[:, lag:]
        forecasts = values / np.exp(own) if form.multiplicative else values - own
        residuals = likelihood_residuals(form, values, observed, forecasts[:, None])[:, 0]
        squares[:, lag] = np.vecdot(residuals, residuals) / np.count_nonzero(observed, axis=1)
    mean_log = np.take_along_axis(np.log(np.maximum(squares, _EXACT)).cumsum(axis=1), steps - 1, axis=1) / steps
    k = errors.estimated[:, None] + 1  # with the variance
    aicc = n / steps * (mean_log + 2 * k / np.maximum(n - k - 1, 1))
    return np.where(np.isnan(aicc), np.inf, aicc)


@np.errstate(all="ignore")  # a trial may overflow, and then loses
def fit_ets(windows: Windows) -> EtsFit:
    unit = windows.usual_change()
    windows = windows.holding(windows.values / unit[:, None])
    suited = {form: np.flatnonzero(form.suits(windows)) for form in FORMS}
    return EtsFit([(rows, fit_form(form, windows.at(rows))) for form, rows in suited.items() if len(rows)], unit)


def fit_form(form: Form, windows: Windows) -> FormFit:
    """By maximum likelihood, but for the initial seasonal indices, which are those of a classical decomposition."""
    indices, adjusted, free = np.zeros((len(windows), windows.season)), windows.values, form.parameters
    if form.seasonal:
        indices = seasonal_indices(Prefixes.whole(windows), np.arange(len(windows)), form.multiplicative)
        adjusted = (np.divide if form.multiplicative else np.subtract)(adjusted, repeated(indices, windows.width))
    high = _HIGH.copy()
    if form.slow:
        high[ALPHA] = _SLOW_ALPHA / windows.season

    def with_unused(trials: np.ndarray) -> np.ndarray:
        parameters = np.tile(_UNUSED, (*trials.shape[:-1], 1))
        parameters[..., free] = trials
        return parameters

    def residuals(rows: np.ndarray, trials: np.ndarray) -> np.ndarray:
        own = windows.at(rows)
        forecasts = one_step_forecasts(form, own, with_unused(trials), indices[rows])
        return likelihood_residuals(form, own.values, own.observed, forecasts)

    start = best_trial(residuals, np.minimum(_first_trials(form, windows.holding(adjusted)), high)[:, :, free])
    found, _ = minimise(residuals, start, _LOW[free], high[free], _AICC_TOLERANCE / windows.count)
    return FormFit(form, with_unused(found), indices)


def _first_trials(form: Form, adjusted: Windows) -> np.ndarray:
    early = np.minimum(adjusted.length, _FIRST_VALUES)
    pairs = list(product(_FIRST_ALPHAS, _FIRST_GAMMAS if form.seasonal else [0.0]))
    trials = np.empty((len(adjusted), len(pairs), len(_UNUSED)))
    trials[:, :, [ALPHA, GAMMA]], trials[:, :, [BETA, PHI]] = pairs, (_FIRST_BETA, _FIRST_PHI)
    level, slope = Prefixes(adjusted, early[:, None]).line()
    trials[:, :, LEVEL] = (level - slope if form.trend else level + slope * (early - 1) / 2)[:, None]
    trials[:, :, SLOPE] = slope[:, None]
    if form.trend != "linear":
        return trials
    steady = trials.copy()  # the likelihood often has a second peak, where the slope never changes
    steady[:, :, BETA], steady[:, :, SLOPE] = _LOW[BETA], Prefixes.whole(adjusted).line()[1][:, None]
    return np.hstack([trials, steady])
