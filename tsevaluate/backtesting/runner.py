"""Run every model over a plan, and gather one table."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from time import perf_counter

import numpy as np

from tsevaluate.backtesting.baseline import Baseline
from tsevaluate.backtesting.batch_models import BatchModel, batch_tasks
from tsevaluate.backtesting.fingerprint import fingerprint
from tsevaluate.backtesting.forecasters import Estimator, Function
from tsevaluate.backtesting.grid import STAND_INS, Grid, make_grid
from tsevaluate.backtesting.models import Given, Model
from tsevaluate.backtesting.outcomes import Failure, Outcome
from tsevaluate.backtesting.panel import PanelModel, panel_tasks
from tsevaluate.backtesting.per_series import series_tasks
from tsevaluate.backtesting.plan import Plan
from tsevaluate.backtesting.store import Store
from tsevaluate.backtesting.workers import Job, Task
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.errors import InputError
from tsevaluate.parallel.jobs import Processes
from tsevaluate.scoring.baselines import HistoryAtOrigin
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.settings import Settings
from tsevaluate.version import __version__

_SECONDS_WORTH_WORKERS = 2.0  # less work than this is done before new processes would have started


@dataclass
class _Column:
    """One model's part of the table."""

    point: np.ndarray
    quantiles: dict[float, np.ndarray]
    facts: dict[str, float]
    failures: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Runner:
    plan: Plan
    given: Given
    processes: Processes | None  # None to fit in this process
    timeout: float | None
    store: Store | None
    advance: Callable[[str, int], None]  # told the model, and how many more of its cells are done

    def run(self, models: Mapping[str, Model]) -> Forecasts:
        columns = {name: self._column(name, model) for name, model in models.items()}
        notes = [note for column in columns.values() for note in column.notes]
        on_grid = not all(isinstance(model.forecaster, Baseline | BatchModel) for model in models.values())
        if on_grid and self._grid.gaps:
            filled = STAND_INS[self.given.fill]
            notes.append(f"Models saw {filled} at each step that a series lacks ({self._grid.gaps:,} in all).")
        return replace(
            self.plan.table,
            models={name: column.point for name, column in columns.items()},
            quantiles={name: column.quantiles for name, column in columns.items() if column.quantiles},
            facts={name: column.facts for name, column in columns.items()},
            failures=tuple(failure for column in columns.values() for failure in column.failures),
            notes=(*self.plan.table.notes, *notes),
        )

    @cached_property
    def _season(self) -> int | np.ndarray:
        return ScoringContext(self.plan.source, (), Settings(season=self.given.season)).season

    @cached_property
    def _known(self) -> HistoryAtOrigin:
        table = self.plan.table
        return HistoryAtOrigin.of(table, self._season, self.plan.splits.window, table.past)

    @cached_property
    def _grid(self) -> Grid:
        return make_grid(self.plan, self.given.known, self.given.past, self.given.fill)

    @cached_property
    def _data(self) -> str | None:
        """A digest of everything but the model that a forecast depends on."""
        plan, source = self.plan, self.plan.source
        layout = (repr(plan.splits), repr(source.calendar), source.series_names.to_list(), source.pandas)
        cells = (plan.series, plan.origin, plan.observed.time, plan.seen.time)
        return fingerprint(__version__, self.given, self._season, self._grid, layout, cells)

    def _column(self, name: str, model: Model) -> _Column:
        if isinstance(model.forecaster, Baseline):
            return self._baseline(name, model.forecaster)
        with model.imported():
            return self._fitted(name, model, self._tasks(name, model.forecaster))

    def _baseline(self, name: str, baseline: Baseline) -> _Column:
        began, table, cells = perf_counter(), self.plan.table, len(self.plan.series)
        point, quantiles = baseline.forecast(self.plan, self._known, self.given.levels)
        seconds = perf_counter() - began
        column = _Column(point, quantiles, _facts([seconds / cells], [seconds / cells], seconds, 0))
        if (missing := np.isnan(point)).any():
            cause = f"the history is too short, or has gaps, for {table.describe(int(missing.argmax()))}"
            if missing.all():
                raise InputError(f'{table.name}: "{name}" gave no forecast: {cause}. Start from a later origin.')
            column.notes.append(f'"{name}" has no forecast on {missing.sum():,} of {len(table):,} rows: {cause}.')
        self.advance(name, cells)
        return column

    def _fitted(self, name: str, model: Model, tasks: Iterator[tuple[np.ndarray, Task]]) -> _Column:
        plan, notes = self.plan, []
        whole = Outcome.blank(len(self.given.levels), len(plan.series), plan.splits.h)
        key = self.store and self._data and fingerprint(self._data, model.forecaster)
        if self.store and not key:
            notes.append(
                f'"{name}" cannot be pickled, so a change to it would go unseen. Its work is not kept to resume.'
            )
        for cells, outcome in self._outcomes(name, model, tasks, key or None):
            whole.include(cells, outcome)
        failures = self._failures(name, whole.errors)
        if len(failures) == len(plan.series):
            raise InputError(f'{plan.table.name}: "{name}" gave no forecast at all. It failed last on {failures[-1]}')
        if failures:
            notes.append(f'"{name}" failed on {len(failures):,} of {len(plan.series):,} fits, first on {failures[0]}')
        point, *spread = map(plan.rows, whole.forecasts)
        quantiles = dict(zip(self.given.levels, spread, strict=True))
        facts = _facts(whole.fit_seconds, whole.predict_seconds, whole.total_seconds, len(failures))
        return _Column(point, quantiles, facts, failures, [note.rstrip(".") + "." for note in notes])

    def _tasks(
        self, name: str, model: BatchModel | PanelModel | Function | Estimator
    ) -> Iterator[tuple[np.ndarray, Task]]:
        seasons = np.broadcast_to(self._season, self.plan.source.n_series)
        if isinstance(model, BatchModel):
            return batch_tasks(model, self.plan, seasons, self.given.levels)
        if not isinstance(model, PanelModel):
            return series_tasks(model, self.plan, self._grid, seasons, self.given.levels)
        if "season" in model.forecaster.wants and np.ptp(seasons):
            raise InputError(
                f'"{name}" takes one season for all series, and theirs differ. Give a number with --season, or hand '
                "it the column with --known."
            )
        return panel_tasks(model, self.plan, self._grid, int(seasons.max()), self.given.levels)

    def _outcomes(
        self, name: str, model: Model, tasks: Iterator[tuple[np.ndarray, Task]], key: str | None
    ) -> Iterator[tuple[np.ndarray, Outcome]]:
        """Each piece's cells and outcome: those that have to be run, and then those that were kept."""
        stored = self.store.get(key) if self.store and key else {}
        kept = {number: outcome for number, outcome in stored.items() if self._was_in_time(outcome)}
        cells: list[np.ndarray] = []
        started: list[int] = []

        def remaining() -> Iterator[Task]:
            for number, (own, task) in enumerate(tasks):
                cells.append(own)
                if number not in kept:
                    started.append(number)
                    yield task

        done = sum(outcome.forecasts.shape[1] for outcome in kept.values())
        self.advance(name, done)
        for position, outcome in self._finished(name, model, remaining(), len(self.plan.series) - done):
            number = started[position]
            may_work_next_time = outcome.was_cut_short or len(outcome.errors) == len(cells[number])
            if self.store and key and not may_work_next_time:
                self.store.put(key, number, outcome)
            self.advance(name, len(cells[number]))
            yield cells[number], outcome
        yield from ((cells[number], outcome) for number, outcome in kept.items())

    def _finished(self, name: str, model: Model, tasks: Iterator[Task], cells: int) -> Iterator[tuple[int, Outcome]]:
        """Each task's position and outcome. Our own models start here, and move to workers if much is left to do."""
        if self.processes is None:
            yield from enumerate(task.run() for task in tasks)
            return
        timeout = None if isinstance(model.forecaster, BatchModel) else self.timeout  # a batch is many fits
        ran_here, cells_here, seconds = 0, 0, 0.0
        if model.is_ours and timeout is None:
            for task in tasks:
                outcome = task.run()
                yield ran_here, outcome
                ran_here, cells_here = ran_here + 1, cells_here + sum(task.cells_by_fit)
                seconds += outcome.total_seconds
                if seconds / cells_here * (cells - cells_here) > _SECONDS_WORTH_WORKERS:
                    break
        blank = partial(Outcome.blank, len(self.given.levels), h=self.plan.splits.h)
        jobs = (Job.of(name, task, model.file, blank, timeout) for task in tasks)
        yield from ((ran_here + position, outcome) for position, outcome in self.processes.as_completed(jobs))

    def _was_in_time(self, outcome: Outcome) -> bool:
        return self.timeout is None or max([0.0, *outcome.fit_seconds, *outcome.predict_seconds]) <= self.timeout

    def _failures(self, name: str, errors: Mapping[int, str]) -> list[Failure]:
        plan, cells = self.plan, np.array(sorted(errors), np.int64)
        named = plan.source.keys.width
        series = plan.source.series_names.gather(plan.series[cells]).to_list() if named else [None] * len(cells)
        origins = plan.source.calendar.labels(plan.origin[cells])
        return [Failure(name, series[at], origins[at], errors[cell]) for at, cell in enumerate(cells.tolist())]


def _facts(fit: list[float], predict: list[float], total: float, failed: int) -> dict[str, float]:
    return {
        "fit_seconds": float(np.mean(fit)),
        "predict_seconds": float(np.mean(predict)),
        "max_fit_seconds": max(fit),
        "max_predict_seconds": max(predict),
        "total_seconds": total,
        "failed_fits": failed,
    }
