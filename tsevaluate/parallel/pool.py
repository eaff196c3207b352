"""The worker processes of one run on one machine."""

import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import TypeVar

from tsevaluate.parallel.process import WorkerProcess

R = TypeVar("R")

_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
)


class Pool:
    """Lends a process to each job. `threads` limits the numerical libraries in each, unless the user has."""

    def __init__(self, threads: int | None = None) -> None:
        limits = dict.fromkeys(_THREAD_LIMITS, str(threads)) if threads else {}
        self._environment, self._import_path = {**limits, **os.environ}, list(sys.path)
        self._idle: list[WorkerProcess] = []
        self._busy: set[WorkerProcess] = set()
        self._changed = threading.Condition()
        self._closed = False

    def run(self, job: Callable[[WorkerProcess], R]) -> R:
        with self._changed:
            if self._closed:
                raise CancelledError
            process = self._idle.pop() if self._idle else WorkerProcess(self._import_path, self._environment)
            self._busy.add(process)
        try:
            return job(process)
        finally:
            with self._changed:
                self._busy.remove(process)
                self._idle.append(process)
                self._changed.notify_all()

    def close(self) -> None:
        """End every process, busy or not."""
        with self._changed:
            self._closed = True
            for process in self._busy:
                process.cancel()
            self._changed.wait_for(lambda: not self._busy)
            for process in self._idle:
                process.stop()
