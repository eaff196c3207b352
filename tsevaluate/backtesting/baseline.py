"""Baselines as the models of a backtest: all series and origins in one pass."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from tsevaluate.backtesting.plan import Plan
from tsevaluate.backtesting.splits import RollingOrigin
from tsevaluate.errors import InputError, listing
from tsevaluate.scoring.baselines import BASELINES, FLAT, SMOOTHED, HistoryAtOrigin, repeats_after
from tsevaluate.scoring.normal_limits import NORMAL_RULES, normal_margins
from tsevaluate.scoring.past_errors import baseline_margins
from tsevaluate.scoring.scales import never_negative
from tsevaluate.stats.inputs import check_choice, check_count, check_share

_WITH_SEASON = ("seasonal_naive", "moving_average")


@dataclass(frozen=True)
class Baseline:
    """A baseline with settings of its own, such as `Baseline("croston", smoothing=0.3)`. Its name alone has none.

    Quantiles come from its own past errors, or with `intervals="normal"` from the textbook formulas (Hyndman and
    Athanasopoulos, 2021).

    >>> import polars as pl, tsevaluate as tse
    >>> history = pl.DataFrame({"time": range(6), "actual": [1, 2, 3, 4, 5, 6]})
    >>> tse.backtest(history, {"back3": tse.Baseline("seasonal_naive", season=3)}, tse.RollingOrigin(2, 1, 1)).models
    {'back3': array([2., 3.])}
    """

    rule: str
    _: KW_ONLY
    season: int | None = None
    smoothing: float | None = None
    intervals: Literal["errors", "normal"] = "errors"

    def __post_init__(self) -> None:
        check_choice("baseline", self.rule, BASELINES)
        check_choice("kind of interval", self.intervals, ("errors", "normal"))
        if self.season is not None:
            check_count("season", self.season, 1, 10**9)
            if self.rule not in _WITH_SEASON:
                raise InputError(f'"{self.rule}" takes no season. {listing(_WITH_SEASON)} do.')
        if self.smoothing is not None:
            check_share("smoothing", self.smoothing)
            if self.rule not in SMOOTHED:
                raise InputError(f'"{self.rule}" has no smoothing. {listing(SMOOTHED)} do.')
        if self.intervals == "normal" and self.rule not in NORMAL_RULES:
            raise InputError(f'"{self.rule}" has no normal intervals. {listing(NORMAL_RULES)} do.')

    def forecast(
        self, plan: Plan, rows: HistoryAtOrigin, levels: tuple[float, ...]
    ) -> tuple[np.ndarray, dict[float, np.ndarray]]:
        """The forecast for each row, and its quantiles."""
        rule: Callable[[HistoryAtOrigin], np.ndarray] = BASELINES[self.rule]
        if self.smoothing is not None:
            rule = partial(SMOOTHED[self.rule], smoothing=self.smoothing)
        if self.season is not None:
            rows = replace(rows, season=self.season)
        cells = replace(rows, track=plan.series, origin=plan.origin, time=plan.origin + 1)
        point = plan.rows(self._by_cell(rule, cells, plan.splits))
        if not levels:
            return point, {}
        if self.intervals == "normal":
            quantiles = point + normal_margins(rows, self.rule, np.array(levels)[:, None])
        else:
            quantiles = point + baseline_margins(rows, self.rule, np.array(levels)[:, None], rule)
            np.maximum(quantiles, 0, out=quantiles, where=never_negative(cells)[plan.cell])
        return point, dict(zip(levels, quantiles, strict=True))

    def _by_cell(
        self, rule: Callable[[HistoryAtOrigin], np.ndarray], cells: HistoryAtOrigin, splits: RollingOrigin
    ) -> np.ndarray:
        """`h` forecasts for each cell. What is the same for all horizons, or for those a season apart, is made once."""
        if self.rule in FLAT:
            return np.broadcast_to(rule(cells)[:, None], (len(cells.time), splits.h))
        origin, steps = cells.origin[:, None], np.arange(splits.gap + 1, splits.reach + 1)
        if self.rule == "drift":
            return rule(replace(cells, track=cells.track[:, None], origin=origin, time=origin + steps))
        if (season := repeats_after(cells, self.rule)) is not None and np.ndim(season) == 0:
            steps = steps[: int(season)]
        track, origins = (np.repeat(values, len(steps)) for values in (cells.track, cells.origin))
        made = rule(replace(cells, track=track, origin=origins, time=(origin + steps).ravel()))
        return made.reshape(-1, len(steps)).take(np.arange(splits.h) % len(steps), axis=1)
