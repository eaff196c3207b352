"""Loading a simulated table, validation included, beside the fastest polars call that types the same file."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import tsevaluate as tse
from benchmarks.speed import Case

ORIGINS, HORIZON = 26, 28


def simulated_table(series: int) -> pl.DataFrame:
    rng, row = np.random.default_rng(0), np.arange(series * ORIGINS * HORIZON)
    origin = 19_000 + row // HORIZON % ORIGINS * HORIZON
    actual = rng.gamma(20, 5, len(row))
    keys = {
        "series": "item_" + pl.Series(row // (ORIGINS * HORIZON)).cast(pl.String),
        "origin": pl.Series(origin).cast(pl.Date),
        "time": pl.Series(origin + row % HORIZON + 1).cast(pl.Date),
    }
    models = {f"v{k}": (actual + rng.normal(0, 5, len(row))).round(3) for k in range(1, 5)}
    return pl.DataFrame(keys | {"actual": actual.round(2)} | models)


SCHEMA = simulated_table(1).schema
DATES_AS_TEXT = {**SCHEMA, "origin": pl.String, "time": pl.String}
EUROPEAN = {"separator": ";", "decimal_comma": True}
read_csv = partial(pl.read_csv, schema=SCHEMA)


@dataclass(frozen=True)
class Form:
    """One way to save the table. The peer is told its dialect and its types, which we have to find."""

    write: Callable[[pl.DataFrame, Path], object]
    read: Callable[[Path], pl.DataFrame]
    peer: str = "polars.read_csv"


def dated(read: Callable[..., pl.DataFrame], form: str) -> Callable[[Path], pl.DataFrame]:
    return lambda path: read(path, schema=DATES_AS_TEXT).with_columns(pl.col("origin", "time").str.to_date(form))


FORMS = {
    "clean CSV": Form(pl.DataFrame.write_csv, read_csv),
    "CSV with decimal commas and dates as 31.01.2024": Form(
        partial(pl.DataFrame.write_csv, **EUROPEAN, date_format="%d.%m.%Y"), partial(read_csv, **EUROPEAN)
    ),
    "JSON Lines": Form(pl.DataFrame.write_ndjson, dated(pl.read_ndjson, "%Y-%m-%d"), "polars.read_ndjson"),
    "Parquet": Form(pl.DataFrame.write_parquet, pl.read_parquet, "polars.read_parquet"),
}
EXCEL = Form(pl.DataFrame.write_excel, partial(pl.read_excel, schema_overrides=SCHEMA), "polars.read_excel")


def loading(name: str, form: Form, size: str, table: pl.DataFrame, path: Path) -> Case:
    form.write(table, path)
    if not form.read(path).drop("series").equals(table.drop("series")):
        raise RuntimeError(f"{form.peer} misreads {name}")
    return Case(f"load, {name}", size, partial(tse.load, path), {form.peer: partial(form.read, path)})


def cases() -> Iterator[Case]:
    with tempfile.TemporaryDirectory() as folder:
        table = simulated_table(400)
        for at, (name, form) in enumerate(FORMS.items()):
            yield loading(name, form, "290,000 rows", table, Path(folder) / f"table{at}.dat")
        yield loading("Excel", EXCEL, "29,000 rows", simulated_table(40), Path(folder) / "table.xlsx")
        table, path = simulated_table(4000), Path(folder) / "large.csv"
        yield replace(loading("clean CSV", FORMS["clean CSV"], "200 MB", table, path), goals={"polars.read_csv": 0.5})
