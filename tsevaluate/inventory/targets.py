"""The level that each order brings stock up to: the forecast plus safety stock, from what was known at its origin."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from tsevaluate.inventory.schedule import Schedule
from tsevaluate.parallel.threads import cached_property
from tsevaluate.scoring.baselines import HistoryAtOrigin
from tsevaluate.scoring.scales import changes

RECENT = 52  # the latest errors, or periods of history, that a spread is measured on
FEWEST_WINDOWS = 6  # that do not overlap: where an order covers many periods, more than `RECENT` errors are used
ENOUGH_ERRORS = 8  # degrees of freedom, from which a model's own errors alone set its safety stock
FEWEST_PERIODS = 4  # of history, for a spread
_EXTREME_LEVEL = 0.001  # a cost of zero would otherwise call for endless stock, or none


@dataclass(frozen=True, eq=False)
class Targets:
    """Sets any model's targets on one schedule. Forecasts come by step ahead, order and series."""

    schedule: Schedule
    known: HistoryAtOrigin  # at each order's origin, for each series in turn

    def of(self, forecast: np.ndarray, quantiles: Mapping[float, np.ndarray]) -> np.ndarray:
        """By order and series. NaN where the model has no forecast."""
        total = forecast[: self.schedule.cover].sum(axis=0)
        if "safety_periods" in self.schedule.settings:
            return total + self._safety_periods_stock(forecast, total)
        if not has_spread(quantiles):
            return total + self._z * self.spread(total)
        target = self._from_quantiles(forecast, quantiles)
        if (blank := np.isnan(target) & ~np.isnan(total)).any():
            target[blank] = (total + self._z * self.spread(total))[blank]
        return target

    @cached_property
    def _z(self) -> np.ndarray:
        """The service level in standard deviations. By default it is the newsvendor's critical ratio.

        In that ratio a spare unit is held until the next order, and a short one is lost.
        """
        settings = self.schedule.settings
        if "service_level" in settings:
            return ndtri(settings["service_level"])
        shortage, holding = settings["shortage_cost"], settings["holding_cost"] * self.schedule.review
        level = np.divide(shortage, shortage + holding, out=np.full(len(shortage), 0.5), where=shortage + holding > 0)
        return ndtri(np.clip(level, _EXTREME_LEVEL, 1 - _EXTREME_LEVEL))

    def _safety_periods_stock(self, forecast: np.ndarray, total: np.ndarray) -> np.ndarray:
        """Safety stock as the forecast for `safety_periods` more periods.

        Past a model's horizon, its mean forecast over the lead time and the review period stands in.
        """
        cover, left = self.schedule.cover, self.schedule.settings["safety_periods"]
        mean, stock = total / cover, np.zeros_like(total)
        for step in forecast[cover:]:
            share = np.minimum(left, 1)
            stock += share * np.where(np.isnan(step), mean, step)
            left = left - share
        return stock + left * mean

    def spread(self, total: np.ndarray) -> np.ndarray:
        """The standard deviation of a model's errors in these totals, as known at each origin.

        It is taken about their mean, so a biased model keeps its bias. While they are few, the history fills in.
        """
        schedule = self.schedule
        wait = math.ceil(schedule.cover / schedule.review)  # orders until an error is known
        window = max(RECENT, FEWEST_WINDOWS * wait)
        errors = schedule.demand_to_cover - total
        unknown = np.isnan(errors)
        errors[unknown] = 0
        count = _recent_sums(~unknown if unknown.any() else np.ones((len(errors), 1), bool), wait, window)
        sums, squares = _recent_sums(errors, wait, window), _recent_sums(errors * errors, wait, window)
        squares -= sums * sums / np.maximum(count, 1)
        freedom = _degrees_of_freedom(min(window, len(errors)), schedule.cover / schedule.review)[count]
        variance = np.maximum(squares, 0, out=squares) / np.where(freedom > 0, freedom, np.inf)
        # Up to the last order at which some series has too few errors, move the variance towards the history's.
        early = slice(len(np.trim_zeros((freedom < ENOUGH_ERRORS).any(axis=1), "b")))
        history_share = np.maximum(1 - freedom[early] / ENOUGH_ERRORS, 0)
        variance[early] += np.nan_to_num(history_share * (self.history_variance[early] - variance[early]), copy=False)
        return np.sqrt(variance, out=variance)

    @cached_property
    def history_variance(self) -> np.ndarray:
        """How much demand over an order's periods varies, by the recent history. NaN where that is too short.

        Half the mean squared change is a period's variance about its level. The change is from the period before, or
        from the season before where that is less.
        """
        known = self.known
        start = known.history.upto(known.track, known.origin - RECENT)
        squares = known.mean(np.square(known.history.value - known.history.lagged(1)), start)
        if np.max(known.season) > 1:
            long_enough = known.end - known.start >= known.seasons(known.track) + RECENT
            if long_enough.any():
                seasonal = known.mean(np.square(changes(known)), start)
                squares = np.where(long_enough, np.fmin(squares, seasonal), squares)
        squares[known.end - start < FEWEST_PERIODS] = np.nan
        return squares.reshape(self.schedule.origins.shape) * (self.schedule.cover / 2)

    @cached_property
    def too_early(self) -> np.ndarray:
        """By order and series: a series' first orders, where there is no history to set a safety stock from."""
        first = np.arange(len(self.history_variance))[:, None] * self.schedule.review < FEWEST_PERIODS
        return first & np.logical_and.accumulate(np.isnan(self.history_variance))

    def _from_quantiles(self, forecast: np.ndarray, quantiles: Mapping[float, np.ndarray]) -> np.ndarray:
        """Each period's margin at the service level, added up as if the periods' errors were independent."""
        cover = self.schedule.cover
        given = {level: values[:cover] for level, values in sorted({0.5: forecast, **quantiles}.items())}
        levels = np.array(list(given))
        z = ndtri(levels)
        # A straight line in z through the two nearest levels, which is exact for normal errors.
        upper = np.clip(np.searchsorted(z, self._z), 1, len(z) - 1)
        share = (self._z - z[upper - 1]) / (z[upper] - z[upper - 1])
        weights = [np.where(upper == at, share, 0) + np.where(upper == at + 1, 1 - share, 0) for at in range(len(z))]
        quantile = sum(weight * own for weight, own in zip(weights, given.values(), strict=True) if weight.any())
        centre = forecast[:cover]
        if np.allclose(levels, 1 - levels[::-1]):  # means add up, and the medians of a slow seller do not
            widths = np.diff([0, *(levels[1:] + levels[:-1]) / 2, 1])
            centre = np.tensordot(widths, np.array(list(given.values())), axes=1)
        margins = quantile - centre
        squares = (margins * np.abs(margins)).sum(
            axis=0
        )  # with their signs, as a low service level has margins below 0
        return centre.sum(axis=0) + np.sign(squares) * np.sqrt(np.abs(squares))


def has_spread(quantiles: Mapping[float, np.ndarray]) -> bool:
    """Whether a model's quantiles give a spread. A median alone is a point forecast."""
    return bool(quantiles.keys() - {0.5})


def _recent_sums(values: np.ndarray, wait: int, window: int) -> np.ndarray:
    """For each row, the sum of the `window` rows that end `wait` rows above it."""
    sums = np.zeros(values.shape, np.int64 if values.dtype == bool else float)
    for row in range(wait, len(values)):  # several times quicker than np.cumsum down the columns
        np.add(sums[row - 1], values[row - wait], out=sums[row])
    sums[window:] -= sums[:-window].copy()
    return sums


def _degrees_of_freedom(most: int, overlap: float) -> np.ndarray:
    """For 0 to `most` consecutive errors, what to divide their sum of squares by. Overlap correlates them."""
    count, lag = np.arange(1, most + 1)[:, None], np.arange(1, math.ceil(overlap))
    lost_to_overlap = 2 * (np.maximum(1 - lag / count, 0) * (1 - lag / overlap)).sum(axis=1)
    return np.append(0, count[:, 0] - 1 - lost_to_overlap)
