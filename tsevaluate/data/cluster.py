"""Where jobs on large data run, and where what they make is kept: this machine and its disk, or a Dask cluster."""

import operator
import os
import pickle
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import IO, Any, Protocol, TypeVar, cast

from tsevaluate.data.threads import in_threads
from tsevaluate.errors import InputError

T = TypeVar("T")
Kept = Any  # stands for something that a job left with the workers: a place in a file, or a future

_CONNECT_SECONDS = 10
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
            yield _Here(files)
    else:
        with connected(cluster) as client:
            yield _OnDask(client)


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
                client = distributed.Client(cluster, timeout=_CONNECT_SECONDS, set_as_default=False)
            except (OSError, TypeError, ValueError) as error:
                raise InputError(f"No Dask scheduler answers at {cluster}: {error}. Check the address.") from error
            stack.enter_context(client)
        yield client


@dataclass(frozen=True)
class _Place:
    file: IO[bytes]
    start: int
    size: int


@dataclass(frozen=True)
class _Here:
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

    def _load(self, item: Any) -> Any:
        if not isinstance(item, _Place):
            return item
        with self.lock:
            item.file.seek(item.start)
            packed = item.file.read(item.size)
        return pickle.loads(packed)

    def _save(self, file: IO[bytes], value: Any) -> _Place:
        packed = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        with self.lock:
            place = _Place(file, file.seek(0, os.SEEK_END), file.write(packed))
            file.flush()
        return place


@dataclass(frozen=True)
class _OnDask:
    """The scheduler remembers how each future was made, so it makes again what a lost worker held."""

    client: Any

    def map(self, job: Callable[..., T], inputs: Sequence[Sequence[Any]]) -> list[T]:
        return list(self.client.gather(self.client.map(partial(_run, job), list(map(list, inputs)), pure=False)))

    def keep(self, job: Callable[..., Sequence[Any]], inputs: Sequence[Sequence[Any]], count: int) -> list[list[Any]]:
        results = self.client.map(partial(_run_and_pack, job), list(map(list, inputs)), pure=False)
        kept = [self.client.map(operator.getitem, [own] * (count + 1), range(count + 1)) for own in results]
        del results  # or workers would hold everything twice
        firsts = self.client.gather([own[0] for own in kept])
        return [[first, *own[1:]] for first, own in zip(firsts, kept, strict=True)]


def _detached(result: T) -> T:
    """A copy that holds on to nothing: a few ids taken from a column of text keep all its text in memory."""
    return cast(T, pickle.loads(pickle.dumps(result, pickle.HIGHEST_PROTOCOL)))


def _run(job: Callable[..., T], items: list[Any]) -> T:
    return job(*(pickle.loads(item) if isinstance(item, bytes) else item for item in items))


def _run_and_pack(job: Callable[..., Sequence[Any]], items: list[Any]) -> list[Any]:
    """Dask knows the size of bytes, and so when to move them to disk."""
    first, *rest = _run(job, items)
    return [first, *(pickle.dumps(value, pickle.HIGHEST_PROTOCOL) for value in rest)]
