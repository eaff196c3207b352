"""Share array work among the cores. NumPy and polars release the GIL while they compute."""

import functools
import operator
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, nullcontext, suppress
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
    waiting = deque(enumerate(items))
    results: dict[int, R] = {}
    errors: dict[int, BaseException] = {}

    def work() -> None:
        _state.busy = True
        with suppress(IndexError):  # nothing is left
            while not errors:
                position, item = waiting.popleft()
                try:
                    results[position] = job(item)
                except BaseException as error:
                    errors[position] = error

    # The calling thread works too. Starting or waking one more would take as long as many of these jobs do.
    with single_threaded_algebra():
        helpers = [_pool(os.getpid()).submit(work) for _ in range(threads - 1)]
        try:
            work()
        finally:
            _state.busy = False
            waiting.clear()
            wait([helper for helper in helpers if not helper.cancel()])
    if errors:
        raise errors[min(errors)]  # the one that a plain loop would raise
    return [results[position] for position in range(len(items))]


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, as a forked one does not inherit the threads."""
    return ThreadPoolExecutor(_MOST_THREADS - 1, "tsevaluate")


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
