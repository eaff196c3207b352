"""Where jobs on large data run, and where what they make is kept: this machine and its disk, or a Dask cluster."""

import operator
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, TypeVar

from tsevaluate.data.spilling import OnDisk
from tsevaluate.errors import InputError

T = TypeVar("T")
Kept = Any  # stands for something that a job left with the workers: a place in a file, or a future

_CONNECT_SECONDS = 10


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


def _run(job: Callable[..., T], items: list[Any]) -> T:
    return job(*(pickle.loads(item) if isinstance(item, bytes) else item for item in items))


def _run_and_pack(job: Callable[..., Sequence[Any]], items: list[Any]) -> list[Any]:
    """Dask knows the size of bytes, and so when to move them to disk."""
    first, *rest = _run(job, items)
    return [first, *(pickle.dumps(value, pickle.HIGHEST_PROTOCOL) for value in rest)]
