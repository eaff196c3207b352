"""Share array work among the cores. NumPy and polars release the GIL while they compute."""

import functools
import operator
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

import polars as pl

T = TypeVar("T")
R = TypeVar("R")

_FEWEST_ROWS = 30_000  # below this, handing work over takes longer than the work
_MOST_THREADS = 4  # beyond this, threads wait for the GIL and for memory
_state = threading.local()


class cached_property(functools.cached_property[R]):
    """Without the lock of Python 3.11, which all instances share, so that threads on different parts would queue."""

    def __init__(self, func: Callable[[Any], R]) -> None:
        super().__init__(func)
        self.lock = nullcontext()


def in_threads(job: Callable[[T], R], items: Iterable[T], rows: int = _FEWEST_ROWS) -> list[R]:
    """`job` of each item, in order. `rows` is the size of one job. POLARS_MAX_THREADS limits these threads too."""
    items = list(items)
    threads = min(len(items), pl.thread_pool_size(), _MOST_THREADS)
    if threads < 2 or rows < _FEWEST_ROWS or getattr(_state, "busy", False):
        return [job(item) for item in items]
    pool = ThreadPoolExecutor(threads, initializer=setattr, initargs=(_state, "busy", True))
    with single_threaded_algebra(), pool:
        return list(pool.map(job, items))


def single_threaded_algebra() -> AbstractContextManager[object]:
    """Hold matrix products to one thread. Theirs spin while they wait, which starves other work on the same cores."""
    return _linear_algebra().limit(limits=1)


@functools.cache
def _linear_algebra() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def side_by_side(jobs: Iterable[Callable[[], Any]], rows: int) -> list[Any]:
    """The results of different jobs, in order."""
    return in_threads(operator.call, jobs, rows)
