"""Baselines as the models of a backtest: all series and origins in one pass."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
from scipy.special import ndtri, stdtrit

from tsevaluate.backtesting.plan import Plan
from tsevaluate.backtesting.splits import RollingOrigin
from tsevaluate.data.codes import dense
from tsevaluate.errors import InputError, listing
from tsevaluate.keywords import BaselineName
from tsevaluate.scoring.baselines import (
    BASELINES,
    FLAT,
    INTERMITTENT,
    HistoryAtOrigin,
    repeats_after,
    smoothed_by_cell,
)
from tsevaluate.scoring.past_errors import baseline_margins
from tsevaluate.scoring.scales import changes, never_negative
from tsevaluate.stats.forecasting.theta import SMOOTHERS
from tsevaluate.stats.inputs import check_choice, check_count, check_share

_WITH_SEASON = ("seasonal_naive", "moving_average", *SMOOTHERS)
_WITH_SMOOTHING = (*INTERMITTENT, "ses", "theta")
_WITH_NORMAL_LIMITS = ("naive", "seasonal_naive", "drift", "mean", *SMOOTHERS)


@dataclass(frozen=True)
class Baseline:
    """A baseline with settings of its own, such as `Baseline("croston", smoothing=0.3)`. Its name alone has none.

    Parameters
    ----------
    rule : str
        The baseline's name.
    season : int, optional
        Steps in a season, in place of the backtest's. "ses" takes out a season only if it is given here.
    smoothing : float, optional
        The weight of the newest value. By default it is 0.1 for "croston", "sba" and "tsb", and fitted for "ses" and
        "theta".
    intervals : {"errors", "normal"}, optional
        Whether quantiles come from the baseline's own past errors, or from a formula for their variance. "ses", "theta"
        and "naive2" have only the second, and the others use the first by default.

    Examples
    --------
    >>> import polars as pl, tsevaluate as tse
    >>> history = pl.DataFrame({"time": range(6), "actual": [1, 2, 3, 4, 5, 6]})
    >>> tse.backtest(history, {"back3": tse.Baseline("seasonal_naive", season=3)}, tse.RollingOrigin(2, 1, 1)).models
    {'back3': array([2., 3.])}
    """

    rule: BaselineName
    _: KW_ONLY
    season: int | None = None
    smoothing: float | None = None
    intervals: Literal["errors", "normal"] | None = None

    def __post_init__(self) -> None:
        check_choice("baseline", self.rule, BASELINES)
        if self.intervals is not None:
            check_choice("kind of interval", self.intervals, ("errors", "normal"))
        if self.season is not None:
            check_count("season", self.season, 1, 10**9)
            if self.rule not in _WITH_SEASON:
                raise InputError(f'"{self.rule}" takes no season. {listing(_WITH_SEASON)} do.')
        if self.smoothing is not None:
            check_share("smoothing", self.smoothing)
            if self.rule not in _WITH_SMOOTHING:
                raise InputError(f'"{self.rule}" has no smoothing. {listing(_WITH_SMOOTHING)} do.')
        if self.intervals == "normal" and self.rule not in _WITH_NORMAL_LIMITS:
            raise InputError(f'"{self.rule}" has no normal intervals. {listing(_WITH_NORMAL_LIMITS)} do.')
        if self.intervals == "errors" and self.rule in SMOOTHERS:
            raise InputError(f'"{self.rule}" has only normal intervals. Leave out intervals="errors".')

    def forecast(
        self, plan: Plan, rows: HistoryAtOrigin, levels: tuple[float, ...]
    ) -> tuple[np.ndarray, dict[float, np.ndarray]]:
        """The forecast for each row, and its quantiles."""
        if self.season is not None:
            rows = replace(rows, season=self.season)
        cells = replace(
            rows, track=rows.history.tracks(plan.series, plan.origin), origin=plan.origin, time=plan.origin + 1
        )
        if smoother := SMOOTHERS.get(self.rule):
            smoother = smoother if self.smoothing is None else replace(smoother, smoothings=(self.smoothing,))
            smoother = smoother if self.season is None else replace(smoother, seasonal=True)
            steps = np.arange(plan.splits.gap + 1, plan.splits.reach + 1)
            steps = steps[:1] if smoother.is_flat and not levels else steps
            horizons = np.broadcast_to(steps, (len(plan.origin), len(steps)))
            made = smoothed_by_cell(smoother, cells, horizons, np.array(levels)[:, None, None])
            point, *spread = map(plan.rows, made)
            return point, dict(zip(levels, spread, strict=True))
        rule: Callable[[HistoryAtOrigin], np.ndarray] = BASELINES[self.rule]
        if self.smoothing is not None:
            rule = partial(INTERMITTENT[self.rule], smoothing=self.smoothing)
        point = plan.rows(self._by_cell(rule, cells, plan.splits))
        if not levels:
            return point, {}
        if self.intervals == "normal":
            quantiles = point + _normal_margins(rows, self.rule, np.array(levels)[:, None])
        else:
            quantiles = point + baseline_margins(rows, self.rule, np.array(levels)[:, None], rule)
            np.maximum(quantiles, 0, out=quantiles, where=never_negative(cells)[plan.cell])
        return point, dict(zip(levels, quantiles, strict=True))

    def _by_cell(
        self, rule: Callable[[HistoryAtOrigin], np.ndarray], cells: HistoryAtOrigin, splits: RollingOrigin
    ) -> np.ndarray:
        """`h` forecasts for each cell, or one if they are all the same. Those a season apart are made once."""
        if self.rule in FLAT:
            return rule(cells)[:, None]
        origin, steps = cells.origin[:, None], np.arange(splits.gap + 1, splits.reach + 1)
        if self.rule == "drift":
            return rule(replace(cells, track=cells.track[:, None], origin=origin, time=origin + steps))
        if (season := repeats_after(cells, self.rule)) is not None and np.ndim(season) == 0:
            steps = steps[: int(season)]
        track, origins = (np.repeat(values, len(steps)) for values in (cells.track, cells.origin))
        made = rule(replace(cells, track=track, origin=origins, time=(origin + steps).ravel()))
        return made.reshape(-1, len(steps)).take(np.arange(splits.h) % len(steps), axis=1)


def _normal_margins(known: HistoryAtOrigin, name: str, levels: np.ndarray) -> np.ndarray:
    """What to add to a baseline to reach each level: a row a level, and a column a target.

    The formulas are those of Hyndman and Athanasopoulos (2021, section 5.5).
    """
    history, count = known.history, known.end - known.start
    ahead = known.time - history.time[known.last]
    with np.errstate(invalid="ignore", divide="ignore"):
        if name == "mean":
            shifted = history.value - history.value[history.bounds[history.track]]  # so that squares keep their digits
            variance = np.maximum(known.mean(shifted**2) - known.mean(shifted) ** 2, 0) * count / (count - 1)
            counts, own = dense(count)
            return stdtrit(counts - 1, levels).take(own, axis=1) * np.sqrt(variance * (1 + 1 / count))
        if name != "seasonal_naive":
            known = replace(known, season=1)
        change, season, start = changes(known), known.seasons(known.track), known.start
        if known.window is not None:  # the window's first changes reach back out of it
            start = np.minimum(history.upto(known.track, known.origin - known.window + season), known.end)
        variance = known.mean(change**2, start)
        if name == "drift":
            variance = np.maximum(variance - known.mean(change, start) ** 2, 0) * (count - 1) / (count - 2)
            variance *= 1 + ahead / (count - 1)
        return ndtri(levels) * np.sqrt(variance * -(-ahead // season))
