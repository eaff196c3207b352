"""`score` from a frame, validation included, beside utilsforecast."""

from collections.abc import Iterator
from functools import partial

import polars as pl
from utilsforecast import losses
from utilsforecast.evaluation import evaluate

import tsevaluate as tse
from benchmarks.simulated import panel
from benchmarks.speed import Case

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


def cases() -> Iterator[Case]:
    table, history = panel(3000, 12, 28, 5)
    yield from _case("1M rows, 5 models", table, None, 2)
    yield from _case("1M rows, 5 models", table, history, 10)
    yield from _case("200,000 series of 5", panel(200_000, 1, 5, 5, past=1)[0], None, None)
