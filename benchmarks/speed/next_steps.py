"""Combining, verdicts by segment and monitoring, each beside a plain `compare` of the same simulated table."""

from collections.abc import Iterator
from functools import partial

import polars as pl

import tsevaluate as tse
from benchmarks.simulated import panel
from benchmarks.speed import Case


def cases() -> Iterator[Case]:
    table = panel(30_000, 12, 28, 3, past=1)[0]
    table = table.with_columns(region=pl.format("region {}", pl.col("unique_id").str.slice(-1)))
    plain = {"plain compare": partial(tse.compare, table, "m0")}
    jobs = {
        "combine, weighted by series": partial(tse.combine, table, method="weighted", by="series"),
        "compare, combine": partial(tse.compare, table, "m0", combine=True),
        "compare, by region": partial(tse.compare, table, "m0", by="region"),
        "monitor": partial(tse.monitor, table, "m0"),
    }
    for feature, job in jobs.items():
        yield Case(feature, f"{len(table):,} rows", job, plain, dict.fromkeys(plain, 0.5))
