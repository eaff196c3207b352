"""Where jobs on large data run, and where what they make is kept: this machine and its disk, or a Dask cluster."""

import os
import pickle
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar, cast

import numpy as np

from tsevaluate.errors import InputError
from tsevaluate.parallel.cluster import OnDask, connected
from tsevaluate.parallel.threads import in_threads

T = TypeVar("T")
Kept = Any  # stands for something that a job left with the workers: a place in a file, or a future

_LARGE = 10**6  # rows: a job here is always worth a thread


class Workers(Protocol):
    """A job gets the items of one input as its arguments. What was kept arrives as the object that it was."""

    def map(self, job: Callable[..., T], inputs: Sequence[Sequence[Any]]) -> list[T]: ...

    def keep(self, job: Callable[..., Sequence[Any]], inputs: Sequence[Sequence[Any]], count: int) -> list[list[Any]]:
        """Of a job's results, the first comes back and the next `count` are kept. They replace what was kept."""


@contextmanager
def workers_on(cluster: Any) -> Iterator[Workers]:
    if cluster is None:
        with ExitStack() as files:
            yield OnDisk(files)
    else:
        with connected(cluster) as client:
            yield OnDask(client)


@dataclass(frozen=True)
class _Place:
    """A pickle, then the NumPy arrays that it refers to. Each is compressed, as writing them takes most of the time."""

    file: Any
    start: int
    packed_sizes: np.ndarray
    sizes: np.ndarray


@dataclass(frozen=True)
class OnDisk:
    """What is kept goes to a file with no name, which the system removes even if this process is killed."""

    files: ExitStack
    lock: threading.Lock = field(default_factory=threading.Lock)

    def map(self, job: Callable[..., T], inputs: Sequence[Sequence[Any]]) -> list[T]:
        return in_threads(lambda items: _detached(job(*map(self._load, items))), inputs, _LARGE)

    def keep(self, job: Callable[..., Sequence[Any]], inputs: Sequence[Sequence[Any]], count: int) -> list[list[Any]]:
        def run(items: Sequence[Any]) -> list[Any]:
            first, *rest = job(*map(self._load, items))
            return [_detached(first), *(self._save(file, value) for value in rest)]

        with self.files.pop_all():  # the file of the inputs
            try:
                file = self.files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                return in_threads(run, inputs, _LARGE)
            except OSError as error:
                raise InputError(
                    f"The table is too large for memory, and {tempfile.gettempdir()} cannot hold its parts "
                    f"({error.strerror}). Set TMPDIR to a folder with 20 bytes free for each cell."
                ) from None

    def _save(self, file: Any, value: Any) -> _Place:
        import pyarrow

        arrays: list[pickle.PickleBuffer] = []
        chunks = [pickle.dumps(value, protocol=5, buffer_callback=arrays.append), *(array.raw() for array in arrays)]
        packed = [pyarrow.compress(chunk, "lz4") for chunk in chunks]
        with self.lock:
            start = file.seek(0, os.SEEK_END)
            for chunk in packed:
                file.write(chunk)
            file.flush()
        return _Place(file, start, np.array([len(own) for own in packed]), np.array([len(own) for own in chunks]))

    def _load(self, item: Any) -> Any:
        import pyarrow

        if not isinstance(item, _Place):
            return item
        packed = [pyarrow.allocate_buffer(size) for size in item.packed_sizes]
        with self.lock:
            item.file.seek(item.start)
            for chunk in packed:
                item.file.readinto(chunk)
        pickled, *arrays = (pyarrow.decompress(own, size, "lz4") for own, size in zip(packed, item.sizes, strict=True))
        return pickle.loads(pickled, buffers=arrays)


def _detached(result: T) -> T:
    """A copy that holds on to nothing: a few ids taken from a column of text keep all its text in memory."""
    return cast(T, pickle.loads(pickle.dumps(result, pickle.HIGHEST_PROTOCOL)))
