"""Forecasts, and their quantiles from the errors that the model made within its window."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri, stdtrit

from tsevaluate.stats.forecasting.windows import Windows

# These were chosen on half of the M3, M4 and VN2 series, before their test periods. `benchmarks.calibration.ranges`
# checks them on the other half.
_HALF_LIFE = 6  # steps, of the weight that a variance gives to recent errors
_ERRORS_FOR_HALF_GROWTH = 1  # with this many errors that do not overlap, their own growth counts as much as the model's
_ERRORS_FOR_HALF_SHAPE = 20  # with this many errors, their own shape counts half in a quantile


@dataclass(frozen=True, eq=False)
class PastErrors:
    """A model's one-step errors, with a row for each window."""

    windows: Windows
    values: np.ndarray  # by step, and zero where there is none. A gap holds what the model took its error to be
    observed: np.ndarray  # false there, and in gaps
    effects: np.ndarray  # the share of an error that stays in the series 0, 1, 2 and more steps later
    estimated: np.ndarray  # how many parameters were fitted

    @cached_property
    def count(self) -> np.ndarray:
        return np.maximum(np.count_nonzero(self.observed, axis=1), 1)

    def ahead(self, steps: int) -> Iterator[np.ndarray]:
        """The errors of forecasts 1 to `steps` ahead, as far as the windows reach. Each lacks one more first column."""
        errors = self.values
        yield errors
        for lag in range(1, min(steps, self.windows.width)):
            errors = errors[:, 1:] + self.effects[:, lag, None] * self.values[:, :-lag]
            yield errors

    def recent_variance(self) -> tuple[np.ndarray, np.ndarray]:
        """The variance of the next error, and its degrees of freedom.

        Errors grow and shrink with a series, so later ones count for more. Half of the weight goes to the last few,
        and half is spread over the window, by the square of the time.
        """
        windows = self.windows
        steps = np.arange(1, windows.width + 1)
        decay = 0.5 ** (np.arange(windows.width) / _HALF_LIFE)
        recent = decay[np.maximum(windows.length[:, None] - steps, 0)]
        weights = sum(part / (part * windows.inside).sum(axis=1, keepdims=True) for part in (recent, steps**2))
        counted = weights * self.observed
        total = np.where(self.observed.any(axis=1), counted.sum(axis=1), 1)
        free_share = np.maximum(self.count - self.estimated, 1) / self.count
        with np.errstate(divide="ignore"):
            freedom = np.maximum(free_share * total**2 / np.vecdot(counted, counted), 1)  # Kish's effective count
        return np.vecdot(weights, self.values**2) / total / free_share, freedom

    def growth(self) -> np.ndarray:
        """The variance 1, 2 and more steps ahead, over that of the next error.

        The model's formula holds for errors that are independent, and real ones seldom are. So it is averaged with the
        errors that the model made so many steps ahead, which count for more the more of them there are.
        """
        count, steps = self.count[:, None], np.arange(1, self.effects.shape[1] + 1)
        one_step = np.vecdot(self.values, self.values)[:, None] / count
        one_step[one_step == 0] = 1
        bias_share = np.minimum((self.values.sum(axis=1) / self.windows.length)[:, None] ** 2 / one_step, 1)
        formula = (1 - bias_share) * np.cumsum(self.effects**2, axis=1) + bias_share * self.effects.cumsum(axis=1) ** 2

        squares, found = np.zeros((2, *self.effects.shape))
        for lag, errors in enumerate(self.ahead(len(steps))):
            ends_observed = self.observed[:, lag + 1 :] & self.windows.observed[:, : -lag - 1]
            squares[:, lag] = np.vecdot(errors[:, 1:] * ends_observed, errors[:, 1:])
            found[:, lag] = np.count_nonzero(ends_observed, axis=1)
        trust = found / (found + _ERRORS_FOR_HALF_GROWTH * steps)
        growth = ((1 - trust) * np.sqrt(formula) + trust * np.sqrt(squares / np.maximum(found, 1) / one_step)) ** 2
        # The window also gave the parameters, and shows the series' drift only roughly. Both add to the variance.
        return growth * (1 + (steps - 1) / count) + self.estimated[:, None] / count

    def margins(self, ahead: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """What to add to forecasts to reach each level. One value alone shows no spread, and gets NaN.

        `ahead` has a row for each window. `levels` has such a matrix for each level, or one of a single number.
        Quantiles are Student's, moved towards the shape of the one-step errors, which may be skewed or heavy-tailed.
        That shape counts for less where it rests on few errors, and at horizons that add up many errors, whose sum is
        nearer normal.
        """
        (variance, freedom), growth = self.recent_variance(), np.take_along_axis(self.growth(), ahead - 1, axis=1)
        student = stdtrit(np.where(self.windows.count > 1, freedom, np.nan)[:, None], levels)
        departure = _departure_from_normal(np.where(self.observed, self.values, np.nan), levels)
        return (student + departure / np.maximum(growth, 1)) * np.sqrt(variance[:, None] * growth)


@dataclass(frozen=True, eq=False)
class Prediction:
    """Forecasts with a row for each window, each so many steps `ahead` of its last value."""

    ahead: np.ndarray
    mean: np.ndarray
    errors: PastErrors
    relative: bool = False  # whether the errors are shares of the forecast

    def with_quantiles(self, levels: np.ndarray) -> np.ndarray:
        """The forecasts, and then the quantiles at each of a column of levels."""
        if not len(levels):
            return self.mean[None]
        margins = self.errors.margins(self.ahead, levels[..., None])
        return np.vstack([self.mean[None], self.mean + (margins * self.mean if self.relative else margins)])


def levels_at(levels: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """The quantile levels of some forecasts. Levels that all forecasts share stay as they are."""
    return levels[:, positions] if levels.shape[1] > 1 else levels


def _departure_from_normal(errors: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Quantiles of each row's standardised errors less the normal ones, shrunk towards zero in small samples."""
    count = np.count_nonzero(~np.isnan(errors), axis=1)
    centred = errors - (np.nansum(errors, axis=1) / np.maximum(count, 1))[:, None]
    deviation = np.sqrt(np.nansum(centred**2, axis=1) / np.maximum(count, 1))
    ordered = np.nan_to_num(np.sort(centred / np.where(deviation > 0, deviation, 1)[:, None], axis=1))
    rows, n, normal = np.arange(len(errors))[:, None], count[:, None], ndtri(levels)
    position = levels * (n + 1) - 1
    inside = np.clip(position, 0, np.maximum(n - 1, 0))
    below, above = ordered[rows, np.floor(inside).astype(int)], ordered[rows, np.ceil(inside).astype(int)]
    departure = below + (above - below) * (inside % 1) - normal
    departure[departure * (position - inside) < 0] = 0  # a sample cannot show that a tail beyond it is light
    return departure * n**2 / (n**2 + _ERRORS_FOR_HALF_SHAPE**2)
