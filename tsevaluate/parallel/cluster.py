"""Run jobs on a Dask cluster."""

import operator
import pickle
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from tsevaluate.errors import InputError
from tsevaluate.parallel.pool import Pool
from tsevaluate.parallel.process import WorkerProcess

T = TypeVar("T")

_CONNECT_SECONDS = 10
_RETRIES = 3
_CHECK_SECONDS = 0.2  # between looks at whether a run still needs its processes
_IDLE_SECONDS = 2  # longer than the pause between two jobs of a run


@contextmanager
def connected(cluster: Any) -> Iterator[Any]:
    """A Dask client: the one given, or one of our own for a cluster or a scheduler's address."""
    try:
        import distributed
    except ImportError:
        raise InputError("Running on a cluster needs Dask. Install it with: pip install 'tsevaluate[dask]'") from None
    with ExitStack() as stack:
        client = cluster
        if not isinstance(cluster, distributed.Client):
            try:
                client = _new_client(cluster)
            except (OSError, TypeError, ValueError) as error:
                raise InputError(f"No Dask scheduler answers at {cluster}: {error}. Check the address.") from error
            stack.enter_context(client)
        yield client


def _new_client(cluster: Any) -> Any:
    """Dask fails an assertion if another message arrives together with the scheduler's greeting, so try again then."""
    import distributed

    connect = partial(distributed.Client, cluster, timeout=_CONNECT_SECONDS, set_as_default=False)
    for _ in range(_RETRIES):
        with suppress(AssertionError):
            return connect()
    return connect()


@dataclass(frozen=True)
class OnDask:
    """Runs jobs as Dask futures. The scheduler recomputes whatever a lost worker held."""

    client: Any

    def map(self, job: Callable[..., T], inputs: Sequence[Sequence[Any]]) -> list[T]:
        return list(self.client.gather(self.client.map(partial(_run, job), list(map(list, inputs)), pure=False)))

    def keep(self, job: Callable[..., Sequence[Any]], inputs: Sequence[Sequence[Any]], count: int) -> list[list[Any]]:
        results = self.client.map(partial(_run_and_pack, job), list(map(list, inputs)), pure=False)
        kept = [self.client.map(operator.getitem, [own] * (count + 1), range(count + 1)) for own in results]
        del results  # or workers would hold everything twice
        firsts = self.client.gather([own[0] for own in kept])
        return [[first, *own[1:]] for first, own in zip(firsts, kept, strict=True)]


def _run(job: Callable[..., T], items: list[Any]) -> T:
    return job(*(pickle.loads(item) if isinstance(item, bytes) else item for item in items))


def _run_and_pack(job: Callable[..., Sequence[Any]], items: list[Any]) -> list[Any]:
    """Run a job, and pickle all results but the first. Dask can measure bytes, and so spill them to disk."""
    first, *rest = _run(job, items)
    return [first, *(pickle.dumps(value, pickle.HIGHEST_PROTOCOL) for value in rest)]


@dataclass
class _Run:
    """What a Dask worker holds for one run."""

    pool: Pool = field(default_factory=Pool)
    tasks: set[Any] = field(default_factory=set)  # the keys of those that are running
    last_busy: float = field(default_factory=time.monotonic)


_runs: dict[tuple[str, str], _Run] = {}  # by the run's id and the worker's address
_runs_lock = threading.Lock()


def run_beside_worker(run_id: str, job: Callable[[WorkerProcess], T]) -> T:
    """A Dask task that lends `job` a process, so that a crash or a time limit never takes a Dask worker with it."""
    import distributed

    worker = distributed.get_worker()
    name, task = (run_id, worker.address), worker.get_current_task()
    with _runs_lock:
        if name not in _runs:
            _runs[name] = _Run()
            threading.Thread(target=_close_when_over, args=(name, worker), daemon=True).start()
        run = _runs[name]
        run.tasks.add(task)
    try:
        return run.pool.run(job)
    finally:
        with _runs_lock:
            run.tasks.remove(task)
            run.last_busy = time.monotonic()


def _close_when_over(name: tuple[str, str], worker: Any) -> None:
    """End a run's processes once it is idle, or its tasks are cancelled, as they are when the client is killed."""
    while True:
        time.sleep(_CHECK_SECONDS)
        with _runs_lock:
            run = _runs[name]
            states = [getattr(worker.state.tasks.get(task), "state", "cancelled") for task in run.tasks]
            cancelled = bool(states) and all(state == "cancelled" for state in states)
            if cancelled or (not states and time.monotonic() - run.last_busy > _IDLE_SECONDS):
                del _runs[name]
                break
    run.pool.close()
