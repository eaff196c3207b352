"""Simple exponential smoothing (SES), Theta and Naive2. A season is taken out and put back as in the M4 competition."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tsevaluate.stats.forecasting.prediction import PastErrors, levels_at
from tsevaluate.stats.forecasting.prefixes import Prefixes
from tsevaluate.stats.forecasting.seasonality import Seasonality
from tsevaluate.stats.forecasting.smoothing import SMOOTHINGS, fit_ses
from tsevaluate.stats.forecasting.windows import Windows

VALUES_A_BATCH = 100_000  # few enough for the processor's cache
_LEAST_SEASONS = 3


@dataclass(frozen=True)
class Smoother:
    """SES with a drift, which is a share of the least-squares slope. Half is Theta (Hyndman and Billah, 2003)."""

    slope_share: float = 0.0
    smoothings: tuple[float, ...] = SMOOTHINGS
    seasonal: bool = True  # whether a season is taken out before smoothing, and put back after

    @property
    def is_flat(self) -> bool:
        """Whether its forecast is the same at every horizon."""
        return not (self.slope_share or self.seasonal)

    def forecast(self, prefixes: Prefixes, ahead: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """Forecasts so many steps `ahead`, which has a row for each prefix. Then the same for each level.

        `levels` has a matrix like `ahead` for each level, or one of a single number.
        """
        seasonality, season = Seasonality.of(prefixes, _LEAST_SEASONS), prefixes.windows.season
        smoothing, level, drift = self._fit_adjusted(prefixes, seasonality)
        made = np.full((1 + len(levels), *ahead.shape), level[:, None])
        if self.slope_share:
            made += drift[:, None] * (_lag(smoothing, prefixes.length)[:, None] + ahead)
        if len(levels):
            estimated = 1 + (len(self.smoothings) > 1) + seasonality.found * (season - 1)
            for own in _batches(np.arange(len(prefixes)), np.maximum(prefixes.length, ahead.max())):
                adjusted, reach = seasonality.adjusted(prefixes, own), ahead[own].max()
                errors = _past_errors(adjusted, smoothing[own], drift[own], estimated[own], reach)
                made[1:, own] += errors.margins(ahead[own], levels_at(levels, own))
        if seasonality.found.any():
            places = (prefixes.length[:, None] - 1 + ahead) % season + season * np.arange(len(prefixes))[:, None]
            made *= seasonality.factor.take(places)
            made += seasonality.offset.take(places)
        return np.maximum(made, prefixes.floor[:, None], out=made)

    def _fit_adjusted(self, prefixes: Prefixes, seasonality: Seasonality) -> np.ndarray:
        """Prefixes with no season share one pass. Seasonal indices change with every value, so the others cannot."""
        if not seasonality.found.any():
            return self._fit(prefixes)
        fitted = np.empty((3, len(prefixes)))
        rows = ~np.asarray(seasonality.found.reshape(prefixes.ends.shape).all(axis=1))
        if rows.any():
            fitted[:, rows[prefixes.row]] = self._fit(Prefixes(prefixes.windows.at(rows), prefixes.ends[rows]))
        for own in _batches(np.flatnonzero(seasonality.found), prefixes.length):
            fitted[:, own] = self._fit(Prefixes.whole(seasonality.adjusted(prefixes, own)))
        return fitted

    def _fit(self, prefixes: Prefixes) -> np.ndarray:
        """Rows of the smoothing, the last level and the drift."""
        drift = self.slope_share * prefixes.line()[1] if self.slope_share else np.zeros(len(prefixes))
        return np.array([*fit_ses(prefixes, self.smoothings), drift])


def _lag(smoothing: np.ndarray, length: np.ndarray) -> np.ndarray:
    """The steps by which the last level trails a straight line, when the initial level is fitted.

    Hyndman and Billah's formula is for a level that starts on the line, and lacks the last divisor. A fitted level
    that hardly moves is the mean of the values, and trails only half as far.
    """
    left = (1 - smoothing) ** length
    return (1 - smoothing - left) / smoothing / (1 + left)


def _batches(chosen: np.ndarray, widths: np.ndarray) -> Iterator[np.ndarray]:
    """The chosen prefixes, from the widest down, so that those in a batch need little padding."""
    left = chosen[np.argsort(-widths[chosen], kind="stable")]
    while len(left):
        own, left = np.split(left, [max(VALUES_A_BATCH // widths[left[0]], 1)])
        yield own


def _past_errors(
    windows: Windows, smoothing: np.ndarray, drift: np.ndarray, estimated: np.ndarray, reach: int
) -> PastErrors:
    decay = 1 - smoothing
    errors = (windows.changes() - drift[:, None]).T.copy()
    for step in range(1, windows.width):
        errors[step] += decay * errors[step - 1]
    initial = decay[:, None] ** np.arange(windows.width) * windows.inside  # the effect of the initial level
    errors = errors.T * windows.inside
    errors -= initial * (np.vecdot(errors, initial) / np.vecdot(initial, initial))[:, None]
    effects = np.where(np.arange(reach) > 0, smoothing[:, None], 1)
    return PastErrors(windows, errors, windows.observed, effects, estimated)


SMOOTHERS = {"ses": Smoother(seasonal=False), "theta": Smoother(slope_share=0.5), "naive2": Smoother(smoothings=(1.0,))}
