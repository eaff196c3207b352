"""ARIMA(1,1,1), and the airline model (0,1,1)(0,1,1) for seasonal windows, by exact maximum likelihood.

Once the differences and the autoregression are applied, what is left is a moving average, whose covariance matrix is
banded (Ansley, 1979). The windows are laid end to end as one such matrix, which LAPACK factors in one call.
"""

from dataclasses import dataclass

import numpy as np

from tsevaluate.stats.forecasting.least_squares import minimise
from tsevaluate.stats.forecasting.prediction import PastErrors, Prediction
from tsevaluate.stats.forecasting.prefixes import Prefixes
from tsevaluate.stats.forecasting.seasonality import Seasonality, repeated
from tsevaluate.stats.forecasting.windows import Windows

LONGEST_SEASON = 24  # the work grows with its square
_LEAST_SEASONS = 2
_FEWEST_DIFFERENCES = 5  # with fewer, both coefficients stay at zero: a random walk
_BOUND = np.full(2, 0.99)
_START_BOUND = np.full(2, 0.9)  # the exact likelihood is flat where a moving average has a unit root
_DEVIANCE_TOLERANCE = 0.01


@dataclass(frozen=True)
class Order:
    """Its two coefficients are AR and MA, or with a `season` above 1, MA and seasonal MA."""

    season: int

    @property
    def lost(self) -> int:
        """The values that differencing uses up."""
        return 1 + self.season if self.season > 1 else 1

    def differences(self, windows: Windows) -> Windows:
        values = np.diff(windows.values)
        if self.season > 1:
            values = values[:, self.season :] - values[:, : -self.season]
        return Windows.of(values, windows.length - self.lost, 1)

    def polynomials(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row, the autoregressive coefficient, and the weights of the moving average from lag 0."""
        first, second = coefficients.T
        weights = np.zeros((len(first), self.lost + 1))
        weights[:, 0] = 1
        if self.season == 1:
            weights[:, 1] = second
            return first, weights
        weights[:, 1], weights[:, self.season], weights[:, -1] = first, second, first * second
        return np.zeros(len(first)), weights


@dataclass(frozen=True, eq=False)
class _MovingAverage:
    """Differenced windows less their autoregression, a row each."""

    values: np.ndarray
    inside: np.ndarray
    ar: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, order: Order, differences: Windows, coefficients: np.ndarray) -> "_MovingAverage":
        (ar, weights), values = order.polynomials(coefficients), differences.values.copy()
        values[:, 1:] -= ar[:, None] * values[:, :-1]
        return cls(values * differences.inside, differences.inside, ar, weights)

    def conditional_residuals(self) -> np.ndarray:
        """The errors, if those before the first were zero."""
        return self.solve(self._band(self.weights))

    def exact_residuals(self) -> np.ndarray:
        """Errors whose sum of squares is least where the likelihood is greatest."""
        factor = self.cholesky()
        log_deviations = np.log(factor[0]).reshape(self.values.shape)
        return self.solve(factor) * np.exp(log_deviations.sum(axis=1) / self.inside.sum(axis=1))[:, None]

    def autocovariances(self) -> np.ndarray:
        size = self.weights.shape[1]
        return np.column_stack([np.vecdot(self.weights[:, k:], self.weights[:, : size - k]) for k in range(size)])

    def cholesky(self) -> np.ndarray:
        from scipy.linalg import cholesky_banded

        band = self._band(self.autocovariances())
        # The first difference has no earlier one to regress on, so it keeps the variance of the whole process.
        ma = self.weights[:, 1]
        band[0, :: self.values.shape[1]] += self.ar * (self.ar * (1 + ma**2) + 2 * ma) / (1 - self.ar**2)
        return cholesky_banded(band, overwrite_ab=True, lower=True, check_finite=False)

    def _band(self, diagonals: np.ndarray) -> np.ndarray:
        """In LAPACK's lower storage, a block for each window that has these diagonals. Padding gets the identity."""
        size = diagonals.shape[1]
        inside = np.lib.stride_tricks.sliding_window_view(np.pad(self.inside, ((0, 0), (0, size - 1))), size, axis=1)
        band = diagonals[:, None] * inside
        band[:, :, 0] += ~self.inside
        return band.reshape(-1, size).T

    def solve(self, lower: np.ndarray) -> np.ndarray:
        from scipy.linalg.lapack import dtbtrs

        return dtbtrs(lower, self.values.ravel(), uplo="L")[0].reshape(self.values.shape)


@dataclass(frozen=True, eq=False)
class ArimaFit:
    """For each window: the season of its `Order`, and its two coefficients."""

    season: np.ndarray
    coefficients: np.ndarray

    def predict(self, fit: np.ndarray, windows: Windows, ahead: np.ndarray) -> Prediction:
        """Forecast each window by the fit that `fit` names, at the steps in its row of `ahead`."""
        filled, _ = _with_seasonal_gaps(windows)
        mean = np.repeat(windows.last[:, None], ahead.shape[1], axis=1)
        errors, observed = np.zeros(windows.values.shape), windows.observed.copy()
        effects = np.ones((len(windows), ahead.max()))
        for season in np.unique(self.season[fit]).tolist():
            order = Order(season)
            if not (rows := (self.season[fit] == season) & (windows.length > order.lost)).any():
                continue
            own, coefficients = filled.at(rows), self.coefficients[fit[rows]]
            path, effects[rows], residuals = _forecast(order, own, coefficients, effects.shape[1])
            mean[rows] = np.take_along_axis(path, ahead[rows] - 1, axis=1)
            errors[rows, order.lost :], observed[rows, : order.lost] = residuals, False
        past = PastErrors(windows, errors, observed, effects, np.count_nonzero(self.coefficients[fit], axis=1))
        return Prediction(ahead, mean, past)

    def forecast(self, fit: np.ndarray, windows: Windows, ahead: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """Forecasts and then quantiles, by window and step."""
        made = self.predict(fit, windows, ahead).with_quantiles(levels)
        return np.maximum(made, Prefixes.whole(windows).floor[:, None])


def _forecast(
    order: Order, windows: Windows, coefficients: np.ndarray, steps: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The forecasts, the effects of an error on later values, and the past errors, scaled to one variance."""
    from scipy.linalg import cho_solve_banded

    differences = order.differences(windows)
    process = _MovingAverage.of(order, differences, coefficients)
    factor = process.cholesky()
    solved = cho_solve_banded((factor, True), process.values.ravel()).reshape(process.values.shape)
    rows, reach = np.arange(len(windows))[:, None], order.lost
    newest = np.pad(solved, ((0, 0), (reach, 0)))[rows, differences.length[:, None] + reach - 1 - np.arange(reach)]
    covariances, expected = process.autocovariances(), np.zeros((len(windows), max(steps, reach)))
    for step in range(reach):
        expected[:, step] = np.vecdot(covariances[:, step + 1 :], newest[:, : reach - step])
    before = windows.values[rows, windows.length[:, None] + np.arange(-reach - 1, 0)]
    path = _integrated(order, process.ar, before, expected[:, :steps])
    effects = _integrated(order, process.ar, 0 * before, np.pad(process.weights, ((0, 0), (0, steps)))[:, :steps])
    return path, effects, process.solve(factor)


def _integrated(order: Order, ar: np.ndarray, before: np.ndarray, moving_average: np.ndarray) -> np.ndarray:
    """The values that follow those `before`, given the moving average: the autoregression and differences undone."""
    path = np.hstack([before, moving_average])
    lag, weight = (order.season, 1) if order.season > 1 else (1, ar)
    for step in range(before.shape[1], path.shape[1]):
        path[:, step] += path[:, step - 1] + weight * (path[:, step - lag] - path[:, step - lag - 1])
    return path[:, before.shape[1] :]


def _with_seasonal_gaps(windows: Windows) -> tuple[Windows, np.ndarray]:
    """Windows whose gaps follow the season, where a straight line would cut across it, and which are seasonal."""
    whole = Prefixes.whole(windows)
    seasonality = Seasonality.of(whole, _LEAST_SEASONS)
    offset, factor = (repeated(indices, windows.width) for indices in (seasonality.offset, seasonality.factor))
    adjusted = seasonality.adjusted(whole, np.arange(len(windows)))
    values = np.where(windows.inside & ~windows.observed, adjusted.values * factor + offset, windows.values)
    return Windows(values, windows.observed, windows.length, windows.season), seasonality.found


def fit_arima(windows: Windows) -> ArimaFit:
    filled, seasonal = _with_seasonal_gaps(windows.holding(windows.values / windows.usual_change()[:, None]))
    seasons = np.where(seasonal & (windows.season <= LONGEST_SEASON), windows.season, 1)
    coefficients = np.zeros((len(windows), 2))
    for season in np.unique(seasons).tolist():
        order = Order(season)
        if (rows := (seasons == season) & (windows.count >= order.lost + _FEWEST_DIFFERENCES)).any():
            coefficients[rows] = _coefficients(order, order.differences(filled.at(rows)))
    return ArimaFit(seasons, coefficients)


def _coefficients(order: Order, differences: Windows) -> np.ndarray:
    """By conditional least squares first, and by the exact likelihood from there."""

    def process(rows: np.ndarray, trials: np.ndarray) -> _MovingAverage:
        return _MovingAverage.of(order, differences.at(np.repeat(rows, trials.shape[1])), trials.reshape(-1, 2))

    def conditional(rows: np.ndarray, trials: np.ndarray) -> np.ndarray:
        return process(rows, trials).conditional_residuals().reshape(*trials.shape[:2], -1)

    def exact(rows: np.ndarray, trials: np.ndarray) -> np.ndarray:
        return process(rows, trials).exact_residuals().reshape(*trials.shape[:2], -1)

    zero, tolerance = np.zeros((len(differences), 2)), _DEVIANCE_TOLERANCE / differences.length
    start, _ = minimise(conditional, zero, -_START_BOUND, _START_BOUND, 10 * tolerance)
    return minimise(exact, start, -_BOUND, _BOUND, tolerance)[0]
