"""Hand jobs to worker processes, here or on a cluster, and collect the results."""

import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from numbers import Integral
from operator import methodcaller
from typing import Any, TypeVar

from tsevaluate.errors import InputError
from tsevaluate.parallel.cluster import connected, run_beside_worker
from tsevaluate.parallel.pool import Pool
from tsevaluate.parallel.process import WorkerProcess

T = TypeVar("T")
R = TypeVar("R")

_JOBS_A_WORKER = 4  # handed over at once: enough that no worker waits, and few enough to hold in memory
_WAKE_SECONDS = 0.2  # once polars is loaded, Ctrl-C does not interrupt a wait that has no limit


@dataclass(frozen=True)
class Processes:
    """A job is a function of a `WorkerProcess`, in which it runs whatever might crash or hang."""

    submit: Callable[[Callable[[WorkerProcess], Any]], Future[Any]]
    count: Callable[[], int]  # a cluster may grow

    def as_completed(self, jobs: Iterable[Callable[[WorkerProcess], R]]) -> Iterator[tuple[int, R]]:
        """Each job's position and result. Jobs are drawn only as workers come free."""
        numbered, running = enumerate(jobs), dict[Future[Any], int]()
        while True:
            room = max(_JOBS_A_WORKER * self.count() - len(running), 0)
            running |= {self.submit(job): position for position, job in islice(numbered, room)}
            if not running:
                return
            for future in wait(running, _WAKE_SECONDS, FIRST_COMPLETED).done:
                yield running.pop(future), future.result()


def check_n_jobs(n_jobs: object) -> int:
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"n_jobs is a number of processes, or -1 for one a core, not {n_jobs!r}.")
    return int(n_jobs)


@contextmanager
def open_processes(n_jobs: int, cluster: Any = None) -> Iterator[Processes]:
    """Processes that belong to this run alone, and end with it. `n_jobs` counts as in joblib."""
    with ExitStack() as stack:
        if cluster is not None:
            client = stack.enter_context(connected(cluster))
            tasks = client.get_executor(pure=False)
            stack.callback(tasks.shutdown, wait=False)
            submit = partial(tasks.submit, run_beside_worker, uuid.uuid4().hex)
            yield Processes(submit, lambda: max(sum(client.nthreads().values()), 1))
        else:
            from joblib import cpu_count

            count = n_jobs if n_jobs > 0 else max(cpu_count() + 1 + n_jobs, 1)
            pool, threads = Pool(max(cpu_count() // count, 1)), stack.enter_context(ThreadPoolExecutor(count))
            stack.callback(pool.close)
            yield Processes(lambda job: threads.submit(pool.run, job), lambda: count)


def in_processes(function: Callable[[T], R], items: Iterable[T], n_jobs: int) -> Iterator[R]:
    """`function` of each item, in order. With one job, it runs in this process."""
    if n_jobs == 1:
        yield from map(function, items)
        return
    with open_processes(n_jobs) as processes:
        early, due = dict[int, R](), 0
        for position, result in processes.as_completed(methodcaller("call", function, item) for item in items):
            early[position] = result
            while due in early:
                yield early.pop(due)
                due += 1
