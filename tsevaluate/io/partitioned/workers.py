"""Where jobs on large data run, and where what they make is kept: this machine and its disk, or a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, Protocol, TypeVar

from tsevaluate.io.partitioned.spilling import OnDisk
from tsevaluate.parallel.cluster import OnDask, connected

T = TypeVar("T")
Kept = Any  # stands for something that a job left with the workers: a place in a file, or a future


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
