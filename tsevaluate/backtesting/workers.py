"""Run tasks here, on this machine's cores, or on a Dask cluster. Each way yields results as they finish."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice
from typing import Any, Protocol

from tsevaluate.backtesting.outcomes import Outcome
from tsevaluate.data.cluster import connected


class Task(Protocol):
    def run(self) -> Outcome: ...


@dataclass(frozen=True)
class Job:
    number: int
    task: Task

    def __call__(self) -> tuple[int, Outcome]:
        return self.number, self.task.run()


def run_jobs(jobs: Iterable[Job], n_jobs: int, cluster: Any) -> Iterator[tuple[int, Outcome]]:
    """Jobs are drawn only as workers come free, so that few are in memory at once."""
    if cluster is not None:
        yield from _on_dask(iter(jobs), cluster)
    elif n_jobs == 1:
        yield from (job() for job in jobs)
    else:
        from joblib import Parallel, delayed

        # Arrays are sent whole: mapping each to a file costs more than these small ones do.
        parallel = Parallel(n_jobs, return_as="generator_unordered", max_nbytes=None)
        yield from parallel(delayed(job)() for job in jobs)


def _on_dask(jobs: Iterator[Job], cluster: Any) -> Iterator[tuple[int, Outcome]]:
    """The scheduler keeps each job until its result is fetched, so it can rerun those of a worker that dies."""
    with connected(cluster) as client, ExitStack() as stack:
        import distributed

        running, pending = distributed.as_completed(loop=client.loop), set[Any]()
        stack.callback(lambda: client.cancel(list(pending)))
        while True:
            room = 4 * max(sum(client.nthreads().values()), 2) - len(pending)
            for job in islice(jobs, max(room, 0)):
                future = client.submit(job.__call__, pure=False)
                pending.add(future)
                running.add(future)
            if not pending:
                return
            for future in running.next_batch():
                yield future.result()
                pending.remove(future)
