"""Run ETS and ARIMA, which are fitted to a batch of series and origins at once."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from time import perf_counter

import numpy as np

from tsevaluate.backtesting.outcomes import Outcome
from tsevaluate.backtesting.plan import Plan
from tsevaluate.scoring.baselines import HistoryAtOrigin
from tsevaluate.stats.forecasting.arima import ArimaFit, fit_arima
from tsevaluate.stats.forecasting.ets import EtsFit, fit_ets
from tsevaluate.stats.forecasting.windows import Windows

_CELLS_A_BATCH = 256
# A fit sees this many steps or seasons, whichever is more. On M4's series, 5,000 steps changed the weekly errors by
# under 0.5%, and 500 raised the hourly errors by 1 to 3%.
_LONGEST_FIT, _MOST_SEASONS = 1000, 10


@dataclass(frozen=True)
class BatchModel:
    fit: Callable[[Windows], EtsFit | ArimaFit]


BATCH_MODELS = {"ets": BatchModel(fit_ets), "arima": BatchModel(fit_arima)}


@dataclass(frozen=True, eq=False)
class BatchTask:
    """Between refits, a cell's window is that of its fit, with the values that have come since."""

    model: BatchModel
    training: Windows
    fit: np.ndarray  # each cell's row of `training`
    windows: Windows
    ahead: np.ndarray  # each cell's targets, in steps after its last value
    levels: tuple[float, ...]

    @property
    def cells_by_fit(self) -> list[int]:
        return [len(self.fit)]

    def fit_by_fit(self, first: int) -> Iterator[Outcome | None]:
        yield None
        yield self.run()

    def run(self) -> Outcome:
        began = perf_counter()
        fitted = self.model.fit(self.training)
        between = perf_counter()
        made = fitted.forecast(self.fit, self.windows, self.ahead, np.array(self.levels)[:, None])
        ended, fits, cells = perf_counter(), len(self.training), len(self.fit)
        seconds = [(between - began) / fits] * fits, [(ended - between) / cells] * cells, ended - began
        alone = np.flatnonzero(self.windows.count == 1).tolist() if self.levels else []
        errors = dict.fromkeys(alone, "the history is too short: quantiles need 2 values")
        return Outcome(made, *seconds, errors).checked()


def batch_tasks(
    model: BatchModel, plan: Plan, seasons: np.ndarray, levels: tuple[float, ...]
) -> Iterator[tuple[np.ndarray, BatchTask]]:
    """Each batch with its cells. Those of one batch share a season, and have windows of similar length."""
    splits, seen, fit_cell, seasons = plan.splits, plan.seen, plan.fit_cell, seasons[plan.series]
    known = HistoryAtOrigin(seen, plan.source.calendar, plan.track, plan.origin, plan.origin + 1, 1, splits.window)
    fit_start, end = known.latest(np.maximum(_LONGEST_FIT, _MOST_SEASONS * seasons)), known.end
    start = seen.upto(plan.track, seen.time[fit_start[fit_cell]] - 1)
    order = np.lexsort([fit_cell, (end - fit_start)[fit_cell], seasons])
    for season in np.unique(seasons).tolist():
        alike = order[seasons[order] == season]
        for cells in np.array_split(alike, -(-len(alike) // _CELLS_A_BATCH)):
            fits, fit = np.unique(fit_cell[cells], return_inverse=True)
            targets = plan.origin[cells, None] + np.arange(splits.gap + 1, splits.reach + 1)
            training = known.windows(fit_start[fits], end[fits], season)
            windows = known.windows(start[cells], end[cells], season)
            ahead = known.steps_after(end[cells, None] - 1, targets, season)
            yield cells, BatchTask(model, training, fit, windows, ahead, levels)
