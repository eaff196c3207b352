"""Whether values follow their season, and its indices, as in the M4 competition."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tsevaluate.stats.forecasting.prefixes import Prefixes
from tsevaluate.stats.forecasting.windows import Windows

_CRITICAL_Z = 1.645  # two-sided, at 10%


def is_seasonal(prefixes: Prefixes, least_seasons: int) -> np.ndarray:
    """Is the autocorrelation at one season significant at 10%?"""
    season = prefixes.windows.season
    found = ((prefixes.count >= least_seasons * season) & (season > 1)).reshape(prefixes.ends.shape)
    if (tested := found.any(axis=0)).any():
        ends = prefixes.ends[:, tested]
        acf = _autocorrelations(Prefixes(prefixes.windows, ends))
        found[:, tested] &= (
            acf[..., -1] ** 2 > _CRITICAL_Z**2 * (1 + 2 * np.vecdot(acf[..., :-1], acf[..., :-1])) / ends
        )
    return found.ravel()


def _autocorrelations(prefixes: Prefixes) -> np.ndarray:
    """By window, prefix and lag, from one step to one season."""
    windows, season, ends = prefixes.windows, prefixes.windows.season, prefixes.ends
    shifted = (windows.values - windows.values[:, :1]) * windows.inside  # a constant then leaves no rounding error
    products = np.empty((*ends.shape, season + 1))
    for at, (added, _) in enumerate(prefixes.additions(shifted, season)):
        lagged = sliding_window_view(added, added.shape[1] - season, axis=1)[:, ::-1]
        products[:, at] = np.vecdot(lagged, lagged[:, :1])
    # To centre a lag's products, take the sums of the values that lead and of those that follow.
    sums = np.pad(shifted.cumsum(axis=1), ((0, 0), (season + 1, 0)))
    leading = sliding_window_view(sums, season + 1, axis=1)[np.arange(len(ends))[:, None], ends][..., ::-1]
    total, n = leading[..., :1], ends[..., None]
    following, mean = total - sums[:, None, season : 2 * season + 1], total / n
    centred = products.cumsum(axis=1) - mean * (leading + following - mean * (n - np.arange(season + 1)))
    return centred[..., 1:] / np.where(centred[..., :1] > 0, centred[..., :1], np.inf)


@np.errstate(all="ignore")  # a ratio may fail beyond the prefixes that are positive
def seasonal_indices(prefixes: Prefixes, chosen: np.ndarray, multiplicative: bool) -> np.ndarray:
    """By classical decomposition: the mean ratio to a centred moving average, or difference from it, at each position.

    There is a row for each chosen prefix. Positions count from the start of the window.
    """
    used, row = np.unique(prefixes.row[chosen], return_inverse=True)
    windows = prefixes.windows.at(used)
    season, half, width = windows.season, windows.season // 2, windows.width
    sums = np.zeros((len(windows), width + 1))
    np.cumsum(windows.values, axis=1, out=sums[:, 1:])
    trend = (sums[:, season:] - sums[:, :-season]) / season
    if season % 2 == 0:
        trend = (trend[:, 1:] + trend[:, :-1]) / 2
    middle = slice(half, width - half)
    usable = np.zeros((len(windows), -(-width // season) * season), bool)
    usable[:, middle] = windows.observed[:, middle]
    detrended, remove = np.zeros(usable.shape), np.divide if multiplicative else np.subtract
    remove(windows.values[:, middle], trend, out=detrended[:, middle], where=usable[:, middle])
    # A prefix's moving average ends half a season before it does. Take each position's last step up to there.
    last = prefixes.length[chosen, None] - half - 1
    places = row[:, None] * usable.shape[1] + last - (last - np.arange(season)) % season
    totals, counts = (
        terms.reshape(len(windows), -1, season).cumsum(axis=1).take(places) for terms in (detrended, usable)
    )
    indices = np.where(counts > 0, totals / counts, float(multiplicative))
    return remove(indices, indices.mean(axis=1, keepdims=True))


@dataclass(frozen=True, eq=False)
class Seasonality:
    """A value is its seasonally adjusted value times `factor` plus `offset`, by prefix and position in the season."""

    found: np.ndarray
    factor: np.ndarray
    offset: np.ndarray

    @classmethod
    def of(cls, prefixes: Prefixes, least_seasons: int) -> Self:
        """Seasonal indices where `is_seasonal` holds: multiplicative if all values are positive, else additive."""
        found = is_seasonal(prefixes, least_seasons)
        if not found.any():
            return cls(found, np.ones((len(prefixes), 1)), np.zeros((len(prefixes), 1)))
        shape, positive = (len(prefixes), prefixes.windows.season), prefixes.positive
        factor, offset = np.ones(shape), np.zeros(shape)
        for indices, chosen, multiplicative in (factor, found & positive, True), (offset, found & ~positive, False):
            if chosen.any():
                indices[chosen] = seasonal_indices(prefixes, chosen, multiplicative)
        return cls(found, factor, offset)

    def adjusted(self, prefixes: Prefixes, chosen: np.ndarray) -> Windows:
        """A window of seasonally adjusted values for each of these prefixes."""
        whole, rows, length = prefixes.windows, prefixes.row[chosen], prefixes.length[chosen]
        width = length.max()
        values, observed = whole.values[rows, :width], whole.observed[rows, :width]
        if (offset := self.offset[chosen]).any():
            values -= repeated(offset, width)
        if ((factor := self.factor[chosen]) != 1).any():
            values /= repeated(factor, width)
        observed[:, length.min() :] &= np.arange(length.min(), width) < length[:, None]
        return Windows(values, observed, length, whole.season).holding(values)


def repeated(indices: np.ndarray, width: int) -> np.ndarray:
    """Seasonal indices, one for each step."""
    return np.tile(indices, -(-width // indices.shape[1]))[:, :width]
