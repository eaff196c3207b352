"""Run jobs on this machine's cores, for backtests and batches."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import TypeVar

import numpy as np

from tsevaluate.backtesting.fingerprint import own_files
from tsevaluate.errors import InputError

T = TypeVar("T")
R = TypeVar("R")


def check_n_jobs(n_jobs: object) -> int:
    if not isinstance(n_jobs, int | np.integer) or n_jobs == 0:
        raise InputError(f"n_jobs is a number of processes, or -1 for one a core, not {n_jobs!r}.")
    return int(n_jobs)


def in_processes(job: Callable[[T], R], items: Iterable[T], n_jobs: int, in_order: bool = True) -> Iterator[R]:
    """`job` of each item. Items are drawn only as workers come free, so that few are in memory at once."""
    if n_jobs == 1:
        return map(job, items)
    from joblib import Parallel, delayed

    _restart_workers(os.getcwd(), own_files())
    return Parallel(n_jobs, return_as="generator" if in_order else "generator_unordered")(map(delayed(job), items))


@lru_cache(maxsize=1)
def _restart_workers(folder: str, code: frozenset[tuple[str, float | None]]) -> None:
    """Runs when an argument has changed. joblib keeps its workers, in their old folder and with their old modules."""
    from joblib.externals.loky import get_reusable_executor

    get_reusable_executor(reuse=True).shutdown()
