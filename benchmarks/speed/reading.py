"""Loading a simulated table, validation included, beside the fastest polars call that types the same file."""

import gzip
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl

import tsevaluate as tse
from benchmarks.speed import Case

SERIES = {"29,000 rows": 40, "290,000 rows": 400}  # 2 MB and 20 MB as CSV
LARGE = 4000  # series in 200 MB of CSV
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
    goal: float | None = None  # at 200 MB, against polars reading the clean file


def dated(read: Callable[..., pl.DataFrame], form: str) -> Callable[[Path], pl.DataFrame]:
    return lambda path: read(path, schema=DATES_AS_TEXT).with_columns(pl.col("origin", "time").str.to_date(form))


def accented(encoding: str) -> Callable[[pl.DataFrame, Path], object]:
    names = pl.col("series").str.replace("item", "Käse")
    return lambda table, path: path.write_bytes(table.with_columns(names).write_csv().encode(encoding))


FORMS = {
    "clean CSV": Form(pl.DataFrame.write_csv, read_csv, goal=0.5),
    "semicolons and decimal commas": Form(
        partial(pl.DataFrame.write_csv, **EUROPEAN), partial(read_csv, **EUROPEAN), goal=0.25
    ),
    "the same with dates as 31.01.2024": Form(
        partial(pl.DataFrame.write_csv, **EUROPEAN, date_format="%d.%m.%Y"), partial(read_csv, **EUROPEAN)
    ),
    "dates as 01/31/2024": Form(partial(pl.DataFrame.write_csv, date_format="%m/%d/%Y"), dated(read_csv, "%m/%d/%Y")),
    "accents in UTF-8": Form(accented("utf-8"), read_csv),
    "accents in Windows-1252": Form(accented("cp1252"), partial(read_csv, encoding="cp1252")),
    "gzipped CSV": Form(lambda table, path: path.write_bytes(gzip.compress(table.write_csv().encode(), 1)), read_csv),
    "JSON Lines": Form(pl.DataFrame.write_ndjson, dated(pl.read_ndjson, "%Y-%m-%d"), "polars.read_ndjson"),
    "JSON records": Form(pl.DataFrame.write_json, partial(pl.read_json, schema=SCHEMA), "polars.read_json"),
    "Parquet": Form(pl.DataFrame.write_parquet, pl.read_parquet, "polars.read_parquet"),
    "Arrow": Form(pl.DataFrame.write_ipc, pl.read_ipc, "polars.read_ipc"),
}
EXCEL = Form(pl.DataFrame.write_excel, partial(pl.read_excel, schema_overrides=SCHEMA), "polars.read_excel")


def loading(name: str, form: Form, size: str, table: pl.DataFrame, path: Path) -> Case:
    form.write(table, path)
    if not form.read(path).drop("series").equals(table.drop("series")):
        raise RuntimeError(f"{form.peer} misreads {name}")
    return Case(f"load, {name}", size, partial(tse.load, path), {form.peer: partial(form.read, path)})


def cases() -> Iterator[Case]:
    with tempfile.TemporaryDirectory() as folder:
        paths = (Path(folder) / f"table{at}.dat" for at in count())
        tables = {size: simulated_table(series) for size, series in SERIES.items()}
        for name, form in FORMS.items():
            for size, table in tables.items():
                yield loading(name, form, size, table, next(paths))
        for size, series in {"2,900 rows": 4, "29,000 rows": 40}.items():
            yield loading("Excel", EXCEL, size, simulated_table(series), next(paths).with_suffix(".xlsx"))
        for size, table in tables.items():
            table.write_csv(path := next(paths))
            peers = {"polars.read_csv and describe": lambda path=path: read_csv(path).describe(percentiles=None)}
            yield Case("inspect, clean CSV", size, partial(tse.inspect, path), peers)
        for rows in (1_000, 10_000):
            yield Case("load, polars frame", f"{rows:,} rows", partial(tse.load, simulated_table(14).head(rows)))

        table, clean, path = simulated_table(LARGE), next(paths), next(paths)
        table.write_csv(clean)
        named = "polars.read_csv of the clean file"
        for name, form in list(FORMS.items())[:3]:
            case = loading(name, form, "200 MB", table, path)
            peers = case.peers | {named: partial(pl.read_csv, clean, try_parse_dates=True)}
            yield replace(case, peers=peers, goals={named: form.goal} if form.goal else {})
