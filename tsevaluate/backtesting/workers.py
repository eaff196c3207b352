"""Run a piece of a backtest in a worker process, so that a fit that crashes or hangs fails alone."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import Protocol

from tsevaluate.backtesting.model_files import ModelFile
from tsevaluate.backtesting.outcomes import Outcome
from tsevaluate.errors import InputError
from tsevaluate.parallel.process import ProcessEnded, WorkerProcess


class Task(Protocol):
    @property
    def cells_by_fit(self) -> list[int]:
        """How many cells each fit forecasts."""

    def run(self) -> Outcome: ...

    def fit_by_fit(self, first: int) -> Iterator[Outcome | None]:
        """None once its libraries are loaded, and then the outcome of each fit from the `first` on."""


@dataclass(frozen=True)
class Job:
    """A task, packed so that only the worker process loads the model."""

    packed: bytes
    file: ModelFile | None
    cells_by_fit: list[int]
    blank: Callable[[int], Outcome]  # the outcome of so many cells, with no forecasts
    timeout: float | None

    @classmethod
    def of(
        cls, name: str, task: Task, file: ModelFile | None, blank: Callable[[int], Outcome], timeout: float | None
    ) -> "Job":
        import cloudpickle

        try:
            return cls(cloudpickle.dumps(task), file, task.cells_by_fit, blank, timeout)
        except Exception as error:  # pickling runs the objects' own code, which may raise anything
            raise InputError(
                f'Model "{name}" cannot be sent to other processes: {error}. '
                "Run it in this one, without --jobs, --cluster and --timeout."
            ) from error

    def __call__(self, process: WorkerProcess) -> Outcome:
        if self.timeout is None:
            with suppress(ProcessEnded):  # run it again, fit by fit, to find the one at fault
                return process.call(_run_whole, self.packed, self.file)
        done: list[Outcome] = []
        while len(done) < len(self.cells_by_fit):
            outcomes = process.stream(_run_fit_by_fit, self.packed, self.file, len(done), timeout=self.timeout)
            try:
                next(outcomes)
            except ProcessEnded as ending:
                raise InputError(f"A worker cannot load a model: {ending}. Try it without workers.") from None
            try:
                for outcome in filter(None, outcomes):
                    done.append(outcome)
            except ProcessEnded as ending:
                if len(done) < len(self.cells_by_fit):
                    done.append(self.blank(self.cells_by_fit[len(done)]).cut_short(str(ending)))
        return Outcome.joined(done)


@contextmanager
def _unpacked(packed: bytes, file: ModelFile | None) -> Iterator[Task]:
    with file.imported() if file else nullcontext():
        try:
            task = pickle.loads(packed)
        except Exception as error:
            raise InputError(
                f"A worker cannot load a model: {error}. Install its code where each worker runs."
            ) from None
        yield task


def _run_whole(packed: bytes, file: ModelFile | None) -> Outcome:
    with _unpacked(packed, file) as task:
        return task.run()


def _run_fit_by_fit(packed: bytes, file: ModelFile | None, first: int) -> Iterator[Outcome | None]:
    with _unpacked(packed, file) as task:
        yield from task.fit_by_fit(first)
