"""Simple exponential smoothing (SES), Theta and Naive2, on seasonally adjusted values as in the M4 competition."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tsevaluate.stats.forecasting.prediction import PastErrors
from tsevaluate.stats.forecasting.prefixes import Prefixes
from tsevaluate.stats.forecasting.seasonality import Seasonality
from tsevaluate.stats.forecasting.windows import Windows

SMOOTHINGS = tuple(np.linspace(0.01, 1, 64) ** 2)  # the values tried, which lie closer where a change matters more
VALUES_A_BATCH = 100_000  # few enough for the processor's cache
_LEAST_SEASONS = 3
_NEGLIGIBLE = 1e-30  # smaller weights become zero, as arithmetic near the smallest floats is slow


def fit_ses(prefixes: Prefixes, smoothings: tuple[float, ...] = SMOOTHINGS) -> tuple[np.ndarray, np.ndarray]:
    """For each prefix, the smoothing with the least sum of squared one-step errors, and its last level.

    Every smoothing is tried, each with its best initial level, by matrix products in place of a loop over time.
    Starting from the first value, each error is the change in the series plus `decay` = 1 - smoothing times the error
    before. Were the series to stay flat for ever after, the squared errors would add up to the changes'
    autocovariances at all lags, weighted by decay ** |lag| / (1 - decay ** 2). The errors after the end are then taken
    off. Raising the initial level by one lowers error t by decay ** t, so the best one is a regression on that.
    """
    values, ends, decay = prefixes.windows.values, prefixes.ends, 1 - np.array(smoothings)
    powers, rows = _powers(smoothings, 1 << values.shape[1].bit_length()), np.arange(len(values))
    changes, (smoothing, level) = np.diff(values, prepend=values[:, :1]), np.empty((2, *ends.shape))
    # Three sums over the changes, with weights that decay by the step, carry on from one prefix to the next.
    from_first, last_error, autocovariances = np.zeros((3, len(values), len(decay)))
    beyond, remaining = np.zeros(len(decay)), np.ones(len(decay))  # of the last error, and of the initial level
    for at, (added, size) in enumerate(prefixes.additions(changes)):
        forward, backward, products = _decayed_sums(added, size, smoothings, powers)
        autocovariances += products + 2 * beyond * forward
        from_first += remaining * forward
        last_error = last_error * powers[size] + backward
        beyond, remaining = decay * last_error, powers[ends[:, at]]

        covariance = from_first - remaining * beyond
        shift = covariance / (1 - remaining**2)
        best = rows, ((autocovariances - beyond**2 - shift * covariance) / (1 - decay**2)).argmin(axis=1)
        smoothing[:, at] = 1 - decay[best[1]]
        level[:, at] = values[rows, ends[:, at] - 1] - beyond[best] + shift[best] * remaining[best]
    return smoothing.ravel(), level.ravel()


def _decayed_sums(
    changes: np.ndarray, count: np.ndarray, smoothings: tuple[float, ...], powers: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By row and smoothing: the changes from the first on, those from the last back, and their products by lag."""
    from scipy import fft

    width = changes.shape[1]
    size = 2 * fft.next_fast_len(width, real=True)
    padded = np.zeros((len(changes), size))
    padded[:, -width:] = changes
    last_aligned = sliding_window_view(padded[:, -2 * width :], width, axis=1)[np.arange(len(changes)), count]
    periodogram = np.square(fft.rfft(padded).view(float))
    products = (periodogram[:, ::2] + periodogram[:, 1::2]) @ _by_frequency(smoothings, size)
    return np.dot(changes, powers[:width]), np.dot(last_aligned[:, ::-1], powers[:width]), products


@lru_cache(maxsize=16)
def _powers(smoothings: tuple[float, ...], count: int) -> np.ndarray:
    """(1 - smoothing) ** k, with a row for each k."""
    powers = (1 - np.array(smoothings)) ** np.arange(count)[:, None]
    return np.where(powers < _NEGLIGIBLE, 0, powers)


@lru_cache(maxsize=64)
def _by_frequency(smoothings: tuple[float, ...], size: int) -> np.ndarray:
    """What weights a periodogram of `size` values as (1 - smoothing) ** |lag| weights their autocovariances."""
    weights = np.fft.hfft(_powers(smoothings, 1 << size.bit_length())[: size // 2 + 1], axis=0)[: size // 2 + 1] / size
    weights[1:-1] *= 2  # these frequencies stand for their negatives too
    return weights


@dataclass(frozen=True)
class Smoother:
    """SES with a drift, which is a share of the least-squares slope. Half is Theta (Hyndman and Billah, 2003)."""

    slope_share: float = 0.0
    smoothings: tuple[float, ...] = SMOOTHINGS

    def forecast(self, prefixes: Prefixes, prefix: np.ndarray, ahead: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """A row of forecasts, each `ahead` steps after its `prefix`, which never falls. Then a row for each level.

        `levels` has a row for each level, and one column or one a forecast.
        """
        seasonality = Seasonality.of(prefixes, _LEAST_SEASONS)
        smoothing, level, drift = self._fit_adjusted(prefixes, seasonality)
        lag = (1 - (1 - smoothing) ** prefixes.length) / smoothing - 1  # the steps by which the level trails a trend
        made = np.empty((1 + len(levels), len(prefix)))
        made[:] = (level + drift * lag)[prefix] + drift[prefix] * ahead
        if len(levels):
            estimated = 1 + (len(self.smoothings) > 1) + seasonality.found * (prefixes.windows.season - 1)
            for own in _batches(np.unique(prefix), max(prefixes.windows.width, ahead.max())):
                targets = slice(*np.searchsorted(prefix, [own[0], own[-1] + 1]))
                adjusted, reach = seasonality.adjusted(prefixes, own), ahead[targets].max()
                errors = _past_errors(adjusted, smoothing[own], drift[own], estimated[own], reach)
                own_levels = levels if levels.shape[1] == 1 else levels[:, targets]
                made[1:, targets] += errors.margins(np.searchsorted(own, prefix[targets]), ahead[targets], own_levels)
        if seasonality.found.any():
            season = prefixes.windows.season
            places = prefix * season + (prefixes.length[prefix] - 1 + ahead) % season
            made = made * seasonality.factor.take(places) + seasonality.offset.take(places)
        return np.maximum(made, prefixes.floor[prefix], out=made)

    def _fit_adjusted(self, prefixes: Prefixes, seasonality: Seasonality) -> np.ndarray:
        """Prefixes with no season share one pass. Seasonal indices change with every value, so the others cannot."""
        fitted = np.empty((3, len(prefixes)))
        if len(rows := np.unique(prefixes.row[~seasonality.found])):
            shared = Prefixes(prefixes.windows.at(rows), prefixes.ends[rows])
            fitted[:, np.isin(prefixes.row, rows)] = self._fit(shared)
        for own in _batches(np.flatnonzero(seasonality.found), prefixes.windows.width):
            fitted[:, own] = self._fit(Prefixes.whole(seasonality.adjusted(prefixes, own)))
        return fitted

    def _fit(self, prefixes: Prefixes) -> np.ndarray:
        """Rows of the smoothing, the last level and the drift."""
        drift = self.slope_share * prefixes.line()[1] if self.slope_share else np.zeros(len(prefixes))
        return np.array([*fit_ses(prefixes, self.smoothings), drift])


def _batches(chosen: np.ndarray, width: int) -> Iterator[np.ndarray]:
    size = max(VALUES_A_BATCH // width, 1)
    return (chosen[first : first + size] for first in range(0, len(chosen), size))


def _past_errors(
    windows: Windows, smoothing: np.ndarray, drift: np.ndarray, estimated: np.ndarray, reach: int
) -> PastErrors:
    decay = 1 - smoothing
    errors = (np.diff(windows.values, prepend=windows.values[:, :1]) - drift[:, None]).T.copy()
    for step in range(1, windows.width):
        errors[step] += decay * errors[step - 1]
    initial = decay[:, None] ** np.arange(windows.width) * windows.inside  # the effect of the initial level
    errors = errors.T * windows.inside
    errors -= initial * (np.vecdot(errors, initial) / np.vecdot(initial, initial))[:, None]
    effects = np.where(np.arange(reach) > 0, smoothing[:, None], 1)
    return PastErrors(windows, errors, windows.observed, effects, estimated)


SMOOTHERS = {"ses": Smoother(), "theta": Smoother(slope_share=0.5), "naive2": Smoother(smoothings=(1.0,))}
