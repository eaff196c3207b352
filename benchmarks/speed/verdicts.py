"""`compare` on simulated tables of many shapes, at the usual size and ten times it, beside `_pipeline`."""

import math
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

import tsevaluate as tse
from benchmarks.simulated import panel
from benchmarks.speed import Case, command, python
from benchmarks.speed._pipeline import pipeline, with_evidence

PEER, FULL_PEER = "pipeline", "pipeline with evidence"
NUMBER = pl.col("unique_id").str.slice(-6).cast(pl.Int64)
COSTS = {"shortage_cost": 4, "excess_cost": 1}


def usual(size: int, **keywords: Any) -> pl.DataFrame:
    """100,000 rows for each unit of size."""
    return panel(300 * size, 12, 28, 3, past=1, **keywords)[0]


def ragged(size: int) -> pl.DataFrame:
    """Each series has a first and a last day of its own."""
    day = (pl.col("ds") - pl.col("ds").min()).dt.total_days()
    return usual(size).filter(day >= NUMBER * 7 % 31, day < 105 - NUMBER * 11 % 43)


def long_form(size: int) -> pl.DataFrame:
    keys = ["unique_id", "cutoff", "ds", "y"]
    return usual(size).unpivot(index=keys, variable_name="model", value_name="forecast")


def quantiles(size: int) -> pl.DataFrame:
    levels = {f"{m}-q{k / 100}": pl.col(m) + (k - 50) / 5 for m in ("m0", "m1") for k in range(1, 100)}
    return panel(15 * size, 12, 28, 2, past=1)[0].with_columns(**levels)


SHAPES: dict[str, tuple[Callable[[int], pl.DataFrame], dict[str, Any]]] = {
    "one long series": (lambda size: panel(1, 4000 * size, 24, 3, step=1, past=1)[0], {}),
    "short series of 5": (lambda size: panel(20_000 * size, 5, 1, 3, step=1, past=1)[0], {}),
    "ragged calendars": (ragged, {}),
    "shuffled": (lambda size: usual(size).sample(fraction=1, shuffle=True, seed=0), {}),
    "in order of date": (lambda size: usual(size).sort("ds", "cutoff", "unique_id"), {}),
    "one step ahead": (lambda size: panel(100 * size, 1000, 1, 3, step=1, past=1)[0], {}),
    "80-letter ids": (partial(usual, prefix="warehouse/" * 7 + "sku_"), {}),
    "long form": (long_form, {}),
    "500 models": (lambda size: panel(10 * size, 12, 28, 500, past=1)[0], {}),
    "a segment for every 100": (lambda size: segments(size), {}),
    "99 quantiles, WIS": (quantiles, {"metric": "wis"}),
    "uneven costs, orders": (usual, {**COSTS, "forecasts_are": "orders"}),
    "uneven costs, means": (usual, {**COSTS, "forecasts_are": "means"}),
}


def segments(size: int) -> pl.DataFrame:
    table = panel(2000 * size, 7, 7, 3, past=1)[0]
    return table.with_columns(segment=pl.format("aisle {}", NUMBER // 2))


def ten_criteria() -> dict[str, Any]:
    """The objective and nine constraints."""
    against = {"relative_to": "m0", "max_worse": 0.05}
    return {
        "constraints": [
            {"metric": "rmse", **against},
            {"metric": "wape", "max": 25},
            {"metric": "smape", **against},
            {"metric": "bias", "min": -1, "max": 1},
            {"metric": "mae", "horizons": [1, 2, 3], **against},
            {"metric": "mae", "horizons": [26, 27, 28], **against},
            {"metric": "mae", "where": {"segment": "region 1"}, **against},
            {"metric": "mae", "since": "2020-03-01", **against},
            {"metric": "mae", "each": "segment", **against},
        ]
    }


def beside_peer(feature: str, data: str, source: Any, goal: float | None = None, **keywords: Any) -> Case:
    """The peer's scores are checked against ours, so that both are known to do the job."""
    ours, theirs = partial(tse.compare, source, "m0", **keywords), partial(pipeline, source, **keywords)
    scores = theirs()[0]
    for model, own in ours().record.scores.items():
        for metric, value in own.items():
            assert math.isclose(value, scores[model][metric], rel_tol=1e-6), (data, model, metric)
    peers = {PEER: theirs, FULL_PEER: partial(with_evidence, source, **keywords)}
    return Case(feature, data, ours, peers, {FULL_PEER: 1} | ({PEER: goal} if goal else {}))


def cases() -> Iterator[Case]:
    for table in (panel(10, 10, 10, 2)[0], usual(1), usual(10)):
        yield beside_peer("compare, polars", f"{len(table):,} rows", table)
        yield beside_peer("compare, pandas", f"{len(table):,} rows", table.to_pandas())
        with tempfile.TemporaryDirectory() as folder:
            table.write_parquet(path := str(Path(folder) / "forecasts.parquet"))
            script = python(f"from benchmarks.speed._pipeline import pipeline, with_evidence; pipeline({path!r})")
            ours = command("compare", path, "--incumbent", "m0")
            yield Case("tsevaluate compare", f"{len(table):,} rows of Parquet", ours, {PEER: script})

    for size in (1, 10):
        rows, history = panel(300 * size, 12, 28, 3, past=365)
        yield beside_peer("compare, polars", f"{len(rows):,} rows, a year of history", rows, history=history)

    table = table.with_columns(segment=pl.format("region {}", NUMBER % 8))
    plain = {"compare with one": partial(tse.compare, table, "m0")}
    strict = partial(tse.compare, table, "m0", policy=ten_criteria())
    yield Case("compare, ten criteria", f"{len(table):,} rows", strict, plain, dict.fromkeys(plain, 0.5))

    for shape, (make, keywords) in SHAPES.items():
        for size in (1, 10):
            table = make(size)
            data = f"{len(table):,} rows, {shape}"
            if keywords:  # the peer has no quantiles or safety stock
                yield Case("compare, polars", data, partial(tse.compare, table, "m0", **keywords))
            else:
                yield beside_peer("compare, polars", data, table)
