"""From Parquet to a verdict on one, ten and a hundred million simulated rows: time and peak memory.

It writes up to 4 GB of data to the temporary folder and removes it. The largest run needs 8 GB more there.
"""

import datetime
import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl

import tsevaluate as tse
from benchmarks.simulated import panel
from benchmarks.speed import Case, command, peak_megabytes, python
from benchmarks.speed._pipeline import pipeline
from benchmarks.speed.verdicts import PEER, beside_peer

SERIES = 3000  # in a million rows, at 12 origins of 28 days


def millions(count: int) -> Iterator[pl.DataFrame]:
    """A million rows at a time, each with series and a size of its own."""
    table = panel(SERIES, 12, 28, 3, past=1)[0]
    for at, size in enumerate(np.random.default_rng(0).uniform(0.8, 1.2, count)):
        yield table.with_columns(pl.col(pl.Float64) * size, unique_id=pl.format(f"{at:02d}_{{}}", "unique_id"))


def write(folder: Path, count: int, by: str) -> None:
    for at, table in enumerate(millions(count)):
        for (origin,), rows in table.group_by("cutoff") if by == "origin" else [((None,), table)]:
            day = f"cutoff={origin:%Y-%m-%d}" if isinstance(origin, datetime.datetime) else ""
            (folder / day).mkdir(exist_ok=True)
            rows.write_parquet(folder / day / f"part-{at}.parquet", compression="lz4")


def _memory(path: Path) -> float:
    return peak_megabytes(f"import tsevaluate; tsevaluate.compare({str(path)!r}, 'm0')")


def cases() -> Iterator[Case]:
    with tempfile.TemporaryDirectory() as folder:
        paths = {count: Path(folder) / f"{count}.parquet" for count in (1, 10)}
        for count, path in paths.items():
            pl.concat(millions(count)).write_parquet(path)
            case = beside_peer("compare", f"{count}M rows, one file", path, goal=2 if count == 10 else None)
            yield Case(case.feature, case.data, case.ours, case.peers, case.goals, partial(_memory, path))
        script = python(f"from benchmarks.speed._pipeline import pipeline; pipeline({str(path)!r})")
        fresh = command("compare", path, "--incumbent", "m0")
        yield Case("tsevaluate compare", "10M rows, one file, start-up included", fresh, {PEER: script})

    for count, by in ((10, "series"), (10, "origin"), (100, "origin")):
        with tempfile.TemporaryDirectory() as folder:
            write(path := Path(folder), count, by)
            data = f"{count}M rows, files by {by}"
            if count == 10:
                peers = {PEER: partial(pipeline, path / "**" / "*.parquet")}
                yield Case("compare", data, partial(tse.compare, path, "m0"), peers, memory=partial(_memory, path))
            else:
                run = cache(partial(_memory, path))  # a fresh interpreter's start is nothing beside a run this long
                yield Case("compare", data, run, memory=run, once=True)
