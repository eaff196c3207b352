"""`score` from a frame, validation included, beside utilsforecast; and the command line beside arch's import."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from utilsforecast import losses
from utilsforecast.evaluation import evaluate

import tsevaluate as tse
from benchmarks.simulated import panel
from benchmarks.speed import Case, command, python
from benchmarks.speed.verdicts import quantiles, ragged

PLAIN = ["mae", "rmse", "smape"]


def _case(shape: str, table: pl.DataFrame, history: pl.DataFrame | None, goal: float | None) -> Iterator[Case]:
    """Both sides score each series at each origin, which is what utilsforecast does with a `cutoff` column."""
    ours, theirs = list(PLAIN), [getattr(losses, name) for name in PLAIN]
    if history is not None:
        ours, theirs = [*ours, "mase"], [*theirs, partial(losses.mase, seasonality=7)]
    by = ["series", "origin"] if "cutoff" in table.columns else ["series"]
    for kind in ("polars", "pandas"):
        frame, past = (f.to_pandas() if kind == "pandas" and f is not None else f for f in (table, history))
        yield Case(
            f"score, {kind}" + ", with MASE" * (history is not None),
            shape,
            partial(tse.score, frame, ours, by=by, history=past),
            {"utilsforecast": partial(evaluate, frame, theirs, train_df=past)},
            {"utilsforecast": goal} if goal else {},
        )


def _quantile_cases() -> Iterator[Case]:
    """The mean pinball loss of each series at each origin."""
    for size in (1, 10):
        table, levels = quantiles(size), np.arange(1, 100) / 100
        columns = {model: [f"{model}-q{level:g}" for level in levels] for model in ("m0", "m1")}
        ours = partial(tse.score, table, "pinball", by=["series", "origin"])
        peers = {"utilsforecast": partial(losses.mqloss, table, columns, levels)}
        yield Case("score, polars", f"{len(table):,} rows, 99 quantiles", ours, peers)


def cases() -> Iterator[Case]:
    table, history = panel(3000, 12, 28, 5)
    yield from _case("1M rows, 5 models", table, None, 2)
    yield from _case("1M rows, 5 models", table, history, 10)
    yield from _case("1M rows, shuffled", table.sample(fraction=1, shuffle=True, seed=0), None, 2)
    yield from _case("1M rows, one origin", panel(36_000, 1, 28, 5)[0].drop("cutoff"), None, 2)
    yield from _case("1,000 rows", panel(10, 10, 10, 2)[0], None, None)
    yield from _case("one series of 1M", panel(1, 1, 1_000_000, 5)[0].drop("cutoff"), None, None)
    yield from _case("200,000 series of 5", panel(200_000, 1, 5, 5, past=1)[0], None, None)
    yield from _case("1M rows, 80-letter ids", panel(3000, 12, 28, 5, prefix="warehouse/" * 7 + "sku_")[0], None, None)
    yield from _case("500 models, 34,000 rows", panel(100, 12, 28, 500)[0], None, None)
    yield from _case("770,000 rows, ragged calendars", ragged(10), None, None)
    yield from _quantile_cases()
    yield from _case("10M rows, 5 models", panel(30_000, 12, 28, 5, past=1)[0], None, 2)

    with tempfile.TemporaryDirectory() as folder:
        path, peer = Path(folder) / "small.csv", {"import arch.bootstrap": python("import arch.bootstrap")}
        panel(10, 10, 10, 2)[0].write_csv(path)
        verdict = command("compare", path, "--incumbent", "m0")
        yield Case("tsevaluate compare", "1,000 rows of CSV", verdict, peer, {"import arch.bootstrap": 2})
        yield Case("tsevaluate score", "1,000 rows of CSV", command("score", path), peer)
