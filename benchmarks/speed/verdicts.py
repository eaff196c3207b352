"""`compare` on simulated tables of several shapes, beside `_pipeline`."""

import math
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import tsevaluate as tse
from benchmarks.simulated import panel
from benchmarks.speed import Case, command, python
from benchmarks.speed._pipeline import pipeline, with_evidence

PEER, FULL_PEER = "pipeline", "pipeline with evidence"
NUMBER = pl.col("unique_id").str.slice(-6).cast(pl.Int64)


def usual(size: int) -> pl.DataFrame:
    """100,000 rows for each unit of size."""
    return panel(300 * size, 12, 28, 3, past=1)[0]


def ragged(size: int) -> pl.DataFrame:
    """Each series has a first and a last day of its own."""
    day = (pl.col("ds") - pl.col("ds").min()).dt.total_days()
    return usual(size).filter(day >= NUMBER * 7 % 31, day < 105 - NUMBER * 11 % 43)


def skipping(size: int) -> pl.DataFrame:
    """Each series misses a tenth of 52 origins at random. No two are in a row, as the peers need every actual."""
    table = panel(400 * size, 52, 4, 3, step=1, past=1)[0]
    windows = np.arange(len(table) // 4)
    kept = (windows % 2 == 0) | (np.random.default_rng(0).random(len(windows)) > 0.2)
    return table.filter(kept.repeat(4))


SHAPES: dict[str, Callable[[int], pl.DataFrame]] = {
    "one long series": lambda size: panel(1, 4000 * size, 24, 3, step=1, past=1)[0],
    "short series of 5": lambda size: panel(20_000 * size, 5, 1, 3, step=1, past=1)[0],
    "ragged calendars": ragged,
    "skipped origins": skipping,
    "shuffled": lambda size: usual(size).sample(fraction=1, shuffle=True, seed=0),
    "500 models": lambda size: panel(10 * size, 12, 28, 500, past=1)[0],
}


def beside_peer(feature: str, data: str, source: Any, goal: float | None = None) -> Case:
    """The peer's scores are checked against ours, so that both are known to do the job."""
    ours, theirs = partial(tse.compare, source, "m0"), partial(pipeline, source)
    scores = theirs()[0]
    for model, own in ours().record.scores.items():
        for metric, value in own.items():
            assert math.isclose(value, scores[model][metric], rel_tol=1e-6), (data, model, metric)
    peers = {PEER: theirs, FULL_PEER: partial(with_evidence, source)}
    return Case(feature, data, ours, peers, {FULL_PEER: 1} | ({PEER: goal} if goal else {}))


def cases() -> Iterator[Case]:
    table = usual(10)
    yield beside_peer("compare, polars", f"{len(table):,} rows", table)
    yield beside_peer("compare, pandas", f"{len(table):,} rows", table.to_pandas())
    for shape, make in SHAPES.items():
        table = make(10)
        yield beside_peer("compare, polars", f"{len(table):,} rows, {shape}", table)
    with tempfile.TemporaryDirectory() as folder:
        panel(10, 10, 10, 2)[0].write_parquet(path := str(Path(folder) / "forecasts.parquet"))
        script = python(f"from benchmarks.speed._pipeline import pipeline; pipeline({path!r})")
        ours = command("compare", path, "--incumbent", "m0", "--report", Path(folder) / "report.html")
        yield Case("tsevaluate compare, with a report", "1,000 rows, start-up included", ours, {PEER: script})
