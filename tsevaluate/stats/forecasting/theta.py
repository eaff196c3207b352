"""Simple exponential smoothing (SES), Theta and Naive2, on seasonally adjusted values as in the M4 competition."""

from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tsevaluate.stats.forecasting.windows import Prediction, Seasonality, Windows

SMOOTHINGS = tuple(np.linspace(0.01, 1, 64) ** 2)  # the values tried, which lie closer where a change matters more
_LEAST_SEASONS = 3
_NEGLIGIBLE = 1e-30  # smaller weights become zero, as arithmetic near the smallest floats is slow


@dataclass(frozen=True, eq=False)
class SesFit:
    """For each window: the smoothing with the least sum of squared one-step errors, that sum, and the last level."""

    smoothing: np.ndarray
    squares: np.ndarray
    level: np.ndarray


def fit_ses(windows: Windows, smoothings: tuple[float, ...] = SMOOTHINGS) -> SesFit:
    """Try every smoothing, each with its best initial level, by matrix products in place of a loop over time.

    Starting from the first value, each error is the change in the series plus `decay` = 1 - smoothing times the error
    before. Were the series to stay flat for ever after, the squared errors would add up to the changes'
    autocovariances at all lags, weighted by decay ** |lag| / (1 - decay ** 2). The errors after the end are then taken
    off. Raising the initial level by one lowers error t by decay ** t, so the best one is a regression on that.
    """
    from scipy import fft

    n, width, rows = windows.length, windows.width, np.arange(len(windows))
    decay = 1 - np.array(smoothings)
    weights, series_sum = _powers(smoothings, 1 << width.bit_length()), 1 / (1 - decay**2)
    padded = np.zeros((len(windows), 2 * width))
    changes = padded[:, width:]
    np.subtract(windows.values[:, 1:], windows.values[:, :-1], out=changes[:, 1:], where=windows.inside[:, 1:])
    newest_first = sliding_window_view(padded, width, axis=1)[rows, n][:, ::-1]
    last_error = np.ascontiguousarray(newest_first) @ weights[:width]

    size = fft.next_fast_len(2 * width, real=True)
    spectrum = fft.rfft(changes, size)
    autocovariances = fft.irfft(spectrum * spectrum.conj(), size)[:, :width]
    squares = (
        2 * (autocovariances @ weights[:width]) - autocovariances[:, :1] - (decay * last_error) ** 2
    ) * series_sum

    covariance = (changes @ weights[:width] - decay * weights[n] * last_error) * series_sum
    shift = covariance / ((1 - weights[n] ** 2) * series_sum)
    squares -= shift * covariance
    level = windows.last[:, None] - decay * last_error + shift * weights[n]
    best = squares.argmin(axis=1)
    return SesFit(1 - decay[best], np.maximum(squares[rows, best], 0), level[rows, best])


@lru_cache(maxsize=16)
def _powers(smoothings: tuple[float, ...], count: int) -> np.ndarray:
    """(1 - smoothing) ** k, with a row for each k."""
    powers = (1 - np.array(smoothings)) ** np.arange(count)[:, None]
    return np.where(powers < _NEGLIGIBLE, 0, powers)


@dataclass(frozen=True)
class Smoother:
    """SES with a drift, which is a share of the least-squares slope. Half is Theta (Hyndman and Billah, 2003)."""

    slope_share: float = 0.0
    smoothings: tuple[float, ...] = SMOOTHINGS

    def predict(self, windows: Windows, row: np.ndarray, ahead: np.ndarray) -> Prediction:
        """For each of `row`, the forecast `ahead` steps after that window's last value."""
        seasonality = Seasonality.of(windows, _LEAST_SEASONS)
        adjusted = seasonality.removed_from(windows)
        fit, (_, slope) = fit_ses(adjusted, self.smoothings), adjusted.line()
        n, count, smoothing = windows.length, windows.count, fit.smoothing
        lag = (1 - (1 - smoothing) ** n) / smoothing - 1  # the steps by which the level trails a trend
        mean = fit.level[row] + self.slope_share * slope[row] * (lag[row] + ahead)

        estimated = 1 + (len(self.smoothings) > 1) + seasonality.found * (windows.season - 1)
        freedom = np.maximum(count - estimated, 1)
        one_step = fit.squares / freedom * (1 + estimated / count)
        unfollowed_trend = (1 - self.slope_share) * slope[row] * (ahead - 1)
        growth = 1 + (ahead - 1) * smoothing[row] ** 2
        growth += unfollowed_trend**2 / np.where(one_step > 0, one_step, np.inf)[row]

        position = row, (n[row] - 1 + ahead) % windows.season
        factor, errors = seasonality.factor[position], partial(_one_step_errors, adjusted, smoothing)
        mean = mean * factor + seasonality.offset[position]
        return Prediction(windows, row, mean, one_step[row] * factor**2, growth, freedom, errors)


def _one_step_errors(windows: Windows, smoothing: np.ndarray) -> np.ndarray:
    errors, decay = np.diff(windows.values, prepend=windows.values[:, :1]).T.copy(), 1 - smoothing
    for step in range(1, windows.width):
        errors[step] += decay * errors[step - 1]
    return np.where(windows.observed, errors.T, np.nan)


SMOOTHERS = {"ses": Smoother(), "theta": Smoother(slope_share=0.5), "naive2": Smoother(smoothings=(1.0,))}
