"""Fit simple exponential smoothing (SES) by least squares, for many windows and every prefix of each.

Every smoothing is tried, each with its best initial level. Two numbers for each then carry on from one prefix to the
next: the sum of squared one-step errors, and the *gap*, which is the last value less the last level. An error is the
gap plus the next change in the series, and `decay` = 1 - smoothing times that error is the next gap. Raising the
initial level by one lowers error t by decay ** t, so the best one is a regression on that.
"""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tsevaluate.stats.forecasting.prefixes import Prefixes

SMOOTHINGS = tuple(np.linspace(0.01, 1, 64) ** 2)  # the values tried, which lie closer where a change matters more
_MOST_SINGLE_STEPS = 4  # more values than this are quicker to add at once
_NEGLIGIBLE = 1e-30  # smaller weights become zero, as arithmetic near the smallest floats is slow


def fit_ses(prefixes: Prefixes, smoothings: tuple[float, ...] = SMOOTHINGS) -> tuple[np.ndarray, np.ndarray]:
    """For each prefix, the smoothing with the least sum of squared one-step errors, and its last level."""
    values, ends = prefixes.windows.values, prefixes.ends
    fits, rows = _Fits(len(values), smoothings, values.shape[1]), np.arange(len(values))
    best, gap = np.empty(ends.shape, np.int64), np.empty(ends.shape)
    for at, (changes, count) in enumerate(prefixes.additions(prefixes.windows.changes())):
        if changes.shape[1] > _MOST_SINGLE_STEPS:
            fits.add_many(changes, count)
        else:
            for step, change in enumerate(changes.T):
                fits.add_one(change, step < count)
        best[:, at] = fits.squares.argmin(axis=1)
        gap[:, at] = fits.gap[rows, best[:, at]]
    return np.take(smoothings, best.ravel()), (values[rows[:, None], ends - 1] - gap).ravel()


class _Fits:
    """SES on the values added so far, with a row for each window and a column for each smoothing."""

    def __init__(self, windows: int, smoothings: tuple[float, ...], width: int) -> None:
        self.smoothings, self.longest = smoothings, 2 << width.bit_length()
        self.squares, self.gap = np.zeros((2, windows, len(smoothings)))
        self.length = np.zeros(windows, np.int64)

    def add_one(self, change: np.ndarray, is_new: np.ndarray) -> None:
        """A step of recursive least squares. Rows with nothing new have a change of zero, and stay as they are."""
        counted, carried = _shares_of_an_error(self.smoothings, self.longest)
        place = np.where(is_new, self.length, -1)
        self.gap += change[:, None]  # now the error
        added = counted.take(place, axis=0)
        added *= self.gap
        added *= self.gap
        self.squares += added
        self.gap *= carried.take(place, axis=0)
        self.length += is_new

    def add_many(self, changes: np.ndarray, count: np.ndarray) -> None:
        """The same for each row's first `count` changes, by matrix products in place of a loop over time.

        Were the series to stay flat for ever after, the squared errors would add up to the changes' products at all
        lags, weighted by decay ** |lag| / (1 - decay ** 2). The errors after the end are then taken off.
        """
        powers = _powers(self.smoothings, self.longest)
        forward, backward, products = _decayed_sums(changes, count, self.smoothings, powers)
        left_before, left = powers.take(self.length, axis=0), powers.take(count, axis=0)  # of a change in the level
        gap = self.gap * left + backward
        covariance = self.gap + forward - left * gap
        shift = covariance * left_before**2 / (1 - (left_before * left) ** 2)  # of the level before these values
        added = products + self.gap * (self.gap + 2 * forward) - gap**2 - covariance * shift
        self.squares += added / (1 - powers[1] ** 2)
        self.gap = gap - left * shift
        self.length += count


def _decayed_sums(
    changes: np.ndarray, count: np.ndarray, smoothings: tuple[float, ...], powers: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By row and smoothing: the changes from the first on, those from the last back, and their products by lag."""
    from scipy import fft

    width = changes.shape[1]
    size = fft.next_fast_len(width, real=True)
    last_aligned = changes
    if count.min() < width:
        padded = np.hstack([np.zeros((len(changes), width - count.min())), changes])
        last_aligned = sliding_window_view(padded, width, axis=1)[np.arange(len(changes)), count - count.min()]
    forward, backward = changes @ powers[:width], last_aligned @ powers[width:0:-1].copy()
    periodogram = np.square(fft.rfft(changes, size).view(float))
    products = (periodogram[:, ::2] + periodogram[:, 1::2]) @ _by_frequency(smoothings, size)
    # A periodogram takes the changes to repeat every `size` steps. Take off their products with the repeats.
    repeats = 2 * powers[size - width : size - count.min() + 1] / (1 - powers[size])
    products -= repeats.take(width - count, axis=0) * forward * backward
    return forward, backward, products


@lru_cache(maxsize=16)
def _powers(smoothings: tuple[float, ...], count: int) -> np.ndarray:
    """decay ** k, with a row for each k."""
    powers = (1 - np.array(smoothings)) ** np.arange(count)[:, None]
    return np.where(powers < _NEGLIGIBLE, 0, powers)


@lru_cache(maxsize=16)
def _shares_of_an_error(smoothings: tuple[float, ...], count: int) -> tuple[np.ndarray, np.ndarray]:
    """With a row for each length: the share of the next error that a new initial level leaves, and that in the gap.

    The last row is for windows with nothing new.
    """
    powers = _powers(smoothings, count)
    counted = (1 - powers[:-1] ** 2) / (1 - powers[1:] ** 2)
    return np.vstack([counted, np.zeros(len(smoothings))]), np.vstack([counted * powers[1], np.ones(len(smoothings))])


@lru_cache(maxsize=64)
def _by_frequency(smoothings: tuple[float, ...], size: int) -> np.ndarray:
    """What weights a periodogram of `size` values as decay ** |lag| weights their products."""
    smoothing, angle = np.array(smoothings), np.pi * np.fft.rfftfreq(size)[:, None]
    weights = smoothing * (2 - smoothing) / (smoothing**2 + 4 * (1 - smoothing) * np.sin(angle) ** 2) / size
    weights[1 : (size + 1) // 2] *= 2  # these frequencies stand for their negatives too
    return weights
