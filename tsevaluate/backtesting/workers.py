"""Run tasks here, on this machine's cores, or on a Dask cluster. Each way yields results as they finish."""

import pickle
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice
from typing import Any, Protocol

from tsevaluate.backtesting.outcomes import Outcome
from tsevaluate.backtesting.processes import in_processes
from tsevaluate.data.cluster import connected
from tsevaluate.errors import InputError


class Task(Protocol):
    def run(self) -> Outcome: ...


@dataclass(frozen=True)
class Job:
    number: int
    task: Task

    def __call__(self) -> tuple[int, Outcome]:
        return self.number, self.task.run()


def run_jobs(jobs: Iterable[Job], n_jobs: int, cluster: Any) -> Iterator[tuple[int, Outcome]]:
    if cluster is not None:
        yield from _on_dask(iter(jobs), cluster)
    elif n_jobs == 1:
        yield from (job() for job in jobs)
    else:
        yield from in_processes(_run_packed, map(_packed, jobs), n_jobs, in_order=False)


def _packed(job: Job) -> bytes:
    """Packing a job ourselves lets a model that cannot travel be reported as such."""
    import cloudpickle

    try:
        return cloudpickle.dumps(job)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"A model cannot be sent to other processes: {error}. Run it in this one.") from error


def _run_packed(packed: bytes) -> tuple[int, Outcome]:
    try:
        job = pickle.loads(packed)
    except ImportError as error:
        raise InputError(f"A worker cannot load a model: {error}. Install its code where each worker runs.") from None
    return job()


def _on_dask(jobs: Iterator[Job], cluster: Any) -> Iterator[tuple[int, Outcome]]:
    """The scheduler keeps each job until its result is fetched, so it can rerun those of a worker that dies."""
    with connected(cluster) as client, ExitStack() as stack:
        import distributed

        running, pending = distributed.as_completed(loop=client.loop), set[Any]()
        stack.callback(lambda: client.cancel(list(pending)))
        while True:
            room = 4 * max(sum(client.nthreads().values()), 2) - len(pending)
            for job in islice(jobs, max(room, 0)):
                future = client.submit(_run_packed, _packed(job), pure=False)
                pending.add(future)
                running.add(future)
            if not pending:
                return
            for future in running.next_batch():
                yield future.result()
                pending.remove(future)
