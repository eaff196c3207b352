"""What the models take and give: a matrix of training windows with its seasonality, and forecasts with their spread."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtri, stdtrit

_CRITICAL_Z = 1.645  # two-sided, at 10%
_ERRORS_FOR_HALF_WEIGHT = 20  # with this many errors, their own shape counts half in a quantile


@dataclass(frozen=True, eq=False)
class Windows:
    """A row for each training window, oldest value first. A row begins and ends with an observed value.

    Gaps hold a straight line between their neighbours, and rows are padded with zeros to one width.
    """

    values: np.ndarray
    observed: np.ndarray  # false in gaps and in the padding
    length: np.ndarray
    season: int

    @classmethod
    def of(cls, values: np.ndarray, length: np.ndarray, season: int) -> Self:
        """From rows with NaN in their gaps. What lies past a row's length is ignored."""
        inside = np.arange(values.shape[1]) < length[:, None]
        season = season if season < values.shape[1] else 1
        return cls(values, inside & ~np.isnan(values), length, season).holding(values)

    def __len__(self) -> int:
        return len(self.length)

    def at(self, rows: np.ndarray) -> Self:
        return replace(self, values=self.values[rows], observed=self.observed[rows], length=self.length[rows])

    def padded(self, steps: int) -> Self:
        values, observed = (np.pad(matrix, ((0, 0), (0, steps))) for matrix in (self.values, self.observed))
        return replace(self, values=values, observed=observed)

    def holding(self, values: np.ndarray) -> Self:
        """The same windows with other observed values."""
        values = np.where(self.observed, values, 0.0)
        if (self.count < self.length).any():
            gaps, known = np.flatnonzero(self.inside & ~self.observed), np.flatnonzero(self.observed)
            values.put(gaps, np.interp(gaps, known, values.take(known)))
        return replace(self, values=values)

    @property
    def width(self) -> int:
        return self.values.shape[1]

    @cached_property
    def inside(self) -> np.ndarray:
        """False in the padding."""
        return np.arange(self.width) < self.length[:, None]

    @cached_property
    def count(self) -> np.ndarray:
        """How many values each window has, without its gaps."""
        return np.count_nonzero(self.observed, axis=1)

    @property
    def last(self) -> np.ndarray:
        return self.values[np.arange(len(self)), self.length - 1]

    @property
    def positive(self) -> np.ndarray:
        return np.count_nonzero(self.values > 0, axis=1) == self.length

    @property
    def floor(self) -> np.ndarray:
        """The least that may be forecast: zero, for a window that was never negative."""
        return np.where(self.values.min(axis=1) < 0, -np.inf, 0.0)

    def usual_change(self) -> np.ndarray:
        """The mean absolute change from step to step, or 1 where there is none. It serves as a window's unit."""
        change = np.vecdot(np.abs(np.diff(self.values)), self.inside[:, 1:]) / self.length
        return np.where(change > 0, change, 1)

    def line(self) -> tuple[np.ndarray, np.ndarray]:
        """The least-squares line through each window: its value at the first step, and its slope."""
        n = self.length.astype(float)
        mean, middle = self.values.sum(axis=1) / n, (n - 1) / 2
        slope = (self.values @ np.arange(float(self.width)) - n * middle * mean) / np.maximum(n * (n * n - 1) / 12, 0.5)
        return mean - slope * middle, slope


def is_seasonal(windows: Windows, least_seasons: int) -> np.ndarray:
    """The M4 competition's test: is the autocorrelation at one season significant at 10%?"""
    season, n = windows.season, windows.length
    long_enough = (windows.count >= least_seasons * season) & (season > 1)
    if not long_enough.any():
        return long_enough
    shifted = windows.values - windows.values[:, :1]  # so that a constant leaves no rounding error to correlate
    shifted *= windows.inside
    centred = (shifted - (shifted.sum(axis=1) / n)[:, None]) * windows.inside
    products = np.array([np.vecdot(centred[:, lag:], centred[:, : windows.width - lag]) for lag in range(season + 1)])
    acf = products[1:] / np.where(products[0] > 0, products[0], 1)
    return long_enough & (np.abs(acf[-1]) > _CRITICAL_Z * np.sqrt((1 + 2 * np.square(acf[:-1]).sum(axis=0)) / n))


def seasonal_indices(windows: Windows, multiplicative: bool) -> np.ndarray:
    """By classical decomposition: the mean ratio to a centred moving average, or difference from it, at each position.

    Positions count from the start of the window.
    """
    season, half, width = windows.season, windows.season // 2, windows.width
    sums = np.zeros((len(windows), width + 1))
    np.cumsum(windows.values, axis=1, out=sums[:, 1:])
    trend = (sums[:, season:] - sums[:, :-season]) / season
    if season % 2 == 0:
        trend = (trend[:, 1:] + trend[:, :-1]) / 2
    middle = slice(half, width - half)
    usable = np.zeros((len(windows), -(-width // season) * season), bool)
    usable[:, middle] = windows.observed[:, middle] & windows.inside[:, 2 * half :]
    detrended, remove = np.zeros(usable.shape), np.divide if multiplicative else np.subtract
    remove(windows.values[:, middle], trend, out=detrended[:, middle], where=usable[:, middle])
    totals, counts = (
        np.einsum("ijk->ik", terms.reshape(len(windows), -1, season), dtype=float) for terms in (detrended, usable)
    )
    indices = np.divide(totals, counts, out=np.full(totals.shape, float(multiplicative)), where=counts > 0)
    return remove(indices, indices.mean(axis=1, keepdims=True))


@dataclass(frozen=True, eq=False)
class Seasonality:
    """A value is its seasonally adjusted value times `factor` plus `offset`, by window and position in the season."""

    found: np.ndarray
    factor: np.ndarray
    offset: np.ndarray

    @classmethod
    def of(cls, windows: Windows, least_seasons: int) -> Self:
        """Seasonal indices where `is_seasonal` holds: multiplicative if all values are positive, else additive."""
        found, positive = is_seasonal(windows, least_seasons), windows.positive
        factor, offset = np.ones((len(windows), windows.season)), np.zeros((len(windows), windows.season))
        for indices, rows, multiplicative in (factor, found & positive, True), (offset, found & ~positive, False):
            if rows.any():
                indices[rows] = seasonal_indices(windows.at(rows), multiplicative)
        return cls(found, factor, offset)

    def removed_from(self, windows: Windows) -> Windows:
        if not self.found.any():
            return windows
        offset, factor = (repeated(indices, windows.width) for indices in (self.offset, self.factor))
        return windows.holding((windows.values - offset) / factor)


def repeated(indices: np.ndarray, width: int) -> np.ndarray:
    """Seasonal indices, one for each step."""
    return np.tile(indices, -(-width // indices.shape[1]))[:, :width]


@dataclass(frozen=True, eq=False)
class Prediction:
    """Forecasts, each of the window that `row` names, and what is known of their errors."""

    windows: Windows
    row: np.ndarray
    mean: np.ndarray
    one_step: np.ndarray  # the variance that each forecast would have, were it one step ahead
    growth: np.ndarray  # its variance, as a multiple of `one_step`
    freedom: np.ndarray  # the degrees of freedom of each window's variance
    errors: Callable[[], np.ndarray]  # each window's one-step errors in any unit, with NaN where it has none

    @classmethod
    def by_window(
        cls,
        windows: Windows,
        mean: np.ndarray,
        one_step: np.ndarray,
        growth: np.ndarray,
        freedom: np.ndarray,
        errors: np.ndarray,
    ) -> Self:
        """From matrices with a row for each window."""
        row = np.repeat(np.arange(len(windows)), mean.shape[1])
        return cls(windows, row, mean.ravel(), one_step.ravel(), growth.ravel(), freedom, lambda: errors)

    @property
    def variance(self) -> np.ndarray:
        return self.one_step * self.growth

    def with_quantiles(self, levels: np.ndarray) -> np.ndarray:
        """A row of forecasts, and then a row for each level. One value alone shows no spread, and gets NaN.

        `levels` has a row for each level, and one column or one a forecast. Quantiles are Student's, moved towards
        the shape of the one-step errors, which may be skewed or heavy-tailed. That shape counts for less where it
        rests on few errors, and at horizons that add up many errors, whose sum is nearer normal.
        """
        made = self.mean[None]
        if len(levels):
            shared, every = levels.shape[1] == 1, np.arange(len(self.windows))
            own, spread = (every, self.row) if shared else (self.row, slice(None))
            student = stdtrit(np.where(self.windows.count > 1, self.freedom, np.nan)[own], levels)[:, spread]
            departure = _departure_from_normal(self.errors(), own, levels)[:, spread]
            made = np.vstack([made, self.mean + (student + departure / self.growth) * np.sqrt(self.variance)])
        return np.maximum(made, self.windows.floor[self.row])


def _departure_from_normal(errors: np.ndarray, rows: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Quantiles of these rows' standardised errors less the normal ones, shrunk towards zero in small samples."""
    count = np.count_nonzero(~np.isnan(errors), axis=1)
    centred = errors - (np.nansum(errors, axis=1) / np.maximum(count, 1))[:, None]
    deviation = np.sqrt(np.nansum(centred**2, axis=1) / np.maximum(count, 1))
    ordered = np.nan_to_num(np.sort(centred / np.where(deviation > 0, deviation, 1)[:, None], axis=1))
    n, normal = count[rows], ndtri(levels)
    position = levels * (n + 1) - 1
    inside = np.clip(position, 0, np.maximum(n - 1, 0))
    below, above = ordered[rows, np.floor(inside).astype(int)], ordered[rows, np.ceil(inside).astype(int)]
    departure = below + (above - below) * (inside % 1) - normal
    departure[departure * (position - inside) < 0] = 0  # a sample cannot show that a tail beyond it is light
    return departure * n**2 / (n**2 + _ERRORS_FOR_HALF_WEIGHT**2)
