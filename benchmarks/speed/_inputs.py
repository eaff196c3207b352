"""Run one job on small, usual and ten-times NumPy inputs, and on the usual one through pandas and polars."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.speed import Case


@dataclass(frozen=True)
class Job:
    """`data` makes the arguments for a number of rows. A peer turns frames into bare arrays, its quickest input."""

    feature: str
    data: Callable[[int], Sequence[np.ndarray]]
    ours: Callable[..., object]
    peers: Mapping[str, Callable[..., object]] = field(default_factory=dict)
    sizes: tuple[int, int, int] = (250, 2500, 25_000)
    rows: str = "rows"


def as_pandas(values: np.ndarray) -> pd.Series | pd.DataFrame:
    kind = pd.Series if values.ndim == 1 else pd.DataFrame
    return kind(values, pd.date_range("1950-01-01", periods=len(values)))


def as_polars(values: np.ndarray) -> pl.Series | pl.DataFrame:
    return pl.Series(values) if values.ndim == 1 else pl.DataFrame(values, orient="row")


def _on_arrays(peer: Callable[..., object], given: Sequence[object]) -> object:
    return peer(*map(np.asarray, given))


def timed(jobs: Sequence[Job]) -> Iterator[Case]:
    for job in jobs:
        runs = [(n, "NumPy", np.asarray) for n in job.sizes]
        for n, kind, convert in [*runs, (job.sizes[1], "pandas", as_pandas), (job.sizes[1], "polars", as_polars)]:
            given = [convert(values) for values in job.data(n)]
            peers = {name: partial(_on_arrays, peer, given) for name, peer in job.peers.items()}
            ours = partial(job.ours, *given)
            yield Case(job.feature, f"{n:,} {job.rows}, {kind}", ours, peers, dict.fromkeys(peers, 1))
