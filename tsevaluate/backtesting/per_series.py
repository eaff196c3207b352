"""Run a forecaster of single series over its cells, in pieces that can go to any worker."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from itertools import pairwise
from time import perf_counter
from typing import Any

import numpy as np

from tsevaluate.backtesting.forecasters import Estimator, Function
from tsevaluate.backtesting.garch import Garch, ready_for_garch
from tsevaluate.backtesting.grid import Grid
from tsevaluate.backtesting.outcomes import Outcome, describe
from tsevaluate.backtesting.plan import Plan
from tsevaluate.errors import InputError

# Pieces are small enough to balance workers and to lose little to an interrupt, and large enough to hide their cost.
_PIECES, _MOST_CELLS = 128, 2000


@dataclass
class _LastFit:
    model: Any = None
    start: int = 0  # of the values that it saw
    end: int = 0
    origin: int = 0


@dataclass(frozen=True, eq=False)
class SeriesTask:
    """Consecutive cells, with the stretch of the grid that they need."""

    forecaster: Function | Estimator
    values: np.ndarray
    covariates: Mapping[str, np.ndarray]
    known: tuple[str, ...]
    cells: np.ndarray  # rows of start, end, origin, whether to refit, and season
    names: list[Any]
    h: int
    reach: int
    longest: int  # the most steps that one fit is asked for
    levels: tuple[float, ...]

    @property
    def cells_by_fit(self) -> list[int]:
        return [1] * len(self.cells)

    def run(self) -> Outcome:
        with self._ready():
            return self._run(0, len(self.cells), _LastFit())

    def fit_by_fit(self, first: int) -> Iterator[Outcome | None]:
        with self._ready():
            yield None
            last = _LastFit()
            for cell in range(first, len(self.cells)):
                yield self._run(cell, cell + 1, last)

    def _ready(self) -> AbstractContextManager[object]:
        is_garch = isinstance(self.forecaster, Estimator) and isinstance(self.forecaster.template, Garch)
        return ready_for_garch() if is_garch else nullcontext()

    def _run(self, first: int, stop: int, last: _LastFit) -> Outcome:
        forecaster, outcome = self.forecaster, Outcome.blank(len(self.levels), stop - first, self.h)
        wants, points, h = forecaster.wants, outcome.forecasts[0], self.h
        for row, (start, end, origin, refit, season) in enumerate(self.cells[first:stop].tolist()):
            cell = first + row
            y = self.values[start:end].copy()  # a view would reach the future through `.base`, and could alter it
            steps = self.reach
            try:
                if isinstance(forecaster, Function):
                    context = self._context(wants, cell, start, end, steps, season) if wants else {}
                    began = perf_counter()
                    made = forecaster.function(y, steps, **context)
                    outcome.predict_seconds.append(perf_counter() - began)
                else:
                    if refit or last.model is None:
                        last.model, last.start, last.end, last.origin = None, start, end, origin
                        context = self._context(forecaster.fit_wants, cell, start, end, steps, season)
                        began = perf_counter()
                        last.model = forecaster.fit(y, context)
                        outcome.fit_seconds.append(perf_counter() - began)
                    if "y" not in wants:  # it takes no new values, and so forecasts further from its fit
                        start, end, steps = last.start, last.end, steps + origin - last.origin
                    context = self._context(forecaster.predict_wants, cell, start, end, steps, season)
                    began = perf_counter()
                    made = forecaster.predict(last.model, steps, context)
                    outcome.predict_seconds.append(perf_counter() - began)
                if isinstance(made, dict):
                    self._record(made, steps, outcome.forecasts[:, row])
                else:
                    points[row] = _values(made, steps, h)
            except (Exception, SystemExit) as error:
                outcome.errors[row] = describe(error)
        outcome.total_seconds = sum(outcome.fit_seconds) + sum(outcome.predict_seconds)
        if isinstance(forecaster, Function):  # one call does both, so it bounds each
            outcome.fit_seconds = outcome.predict_seconds
        return outcome.checked()

    def _context(
        self, wants: tuple[str, ...], cell: int, start: int, end: int, steps: int, season: int
    ) -> dict[str, Any]:
        offered = {"season": season, "quantiles": self.levels, "series": self.names[cell], "reach": self.reach}
        offered["longest"] = self.longest
        if "y" in wants:
            offered["y"] = self.values[start:end].copy()
        if "past" in wants:
            offered["past"] = {name: values[start:end].copy() for name, values in self.covariates.items()}
        if "future" in wants:
            offered["future"] = {name: self.covariates[name][end : end + steps].copy() for name in self.known}
        return {name: offered[name] for name in wants}

    def _record(self, made: dict[Any, Any], steps: int, into: np.ndarray) -> None:
        made = {key if isinstance(key, str) else round(float(key), 9): values for key, values in made.items()}
        if "mean" not in made and 0.5 not in made:
            raise InputError('a forecast that is a dict needs the key "mean" or 0.5')
        for kind, key in enumerate(("mean" if "mean" in made else 0.5, *self.levels)):
            if key in made:
                into[kind] = _values(made[key], steps, self.h)


def _values(made: Any, steps: int, h: int) -> np.ndarray:
    """The last `h` of a forecast of `steps`."""
    if made is None:
        raise InputError("the model returned nothing")
    values = np.asarray(made, float)
    if values.shape != (steps,):
        if values.size != steps or values.squeeze().ndim > 1:
            found = values.size if values.ndim < 2 else f"an array of shape {values.shape}"
            raise InputError(f"the forecast has the wrong length: {found}, where h is {steps}")
        values = values.ravel()
    return values if steps == h else values[-h:]


def series_tasks(
    forecaster: Function | Estimator, plan: Plan, grid: Grid, seasons: np.ndarray, levels: tuple[float, ...]
) -> Iterator[tuple[np.ndarray, SeriesTask]]:
    """Each piece with its cells. They do not depend on the number of workers, so any run can resume any other."""
    splits, count = plan.splits, len(plan.series)
    start, end = grid.window(plan.track, plan.origin, splits.window)
    refits = plan.refits if isinstance(forecaster, Estimator) else np.ones(count, bool)
    cells = np.column_stack([start, end, plan.origin, refits, seasons[plan.series]])
    names = plan.source.series_names.gather(plan.series).to_list() if "series" in forecaster.wants else [None] * count
    fresh = np.append(np.flatnonzero(refits), count)
    last_served = np.repeat(plan.origin[fresh[1:] - 1], np.diff(fresh))
    longest = splits.reach + int((last_served - plan.origin).max())
    numeric = {name: values for name, values in grid.covariates.items() if name not in grid.labels}
    known = tuple(name for name in grid.known if name in numeric)
    # Cut the cells evenly, then move each cut on to the next refit, so that no piece needs another's fit.
    even_cuts = np.append(np.arange(0, count, min(-(-count // _PIECES), _MOST_CELLS)), count)
    for first, stop in pairwise(np.unique(fresh[np.searchsorted(fresh, even_cuts)]).tolist()):
        low, high = start[first], end[stop - 1]
        covariates = {name: values[low : high + splits.reach] for name, values in numeric.items()}
        own = cells[first:stop] - [low, low, 0, 0, 0]
        data = (grid.values[low:high], covariates, known, own, names[first:stop])
        yield np.arange(first, stop), SeriesTask(forecaster, *data, splits.h, splits.reach, longest, levels)
