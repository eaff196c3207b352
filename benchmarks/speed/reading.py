"""Loading a simulated CSV, validation included, beside polars reading the clean file with its dates parsed."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import tsevaluate as tse
from benchmarks.speed import Case

SERIES = {"2 MB": 40, "20 MB": 400, "200 MB": 4000}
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


def cases() -> Iterator[Case]:
    with tempfile.TemporaryDirectory() as folder:
        clean, other = Path(folder) / "clean.csv", Path(folder) / "other.csv"
        peers = {"polars.read_csv": partial(pl.read_csv, clean, try_parse_dates=True)}
        for size, series in SERIES.items():
            table = simulated_table(series)
            table.write_csv(clean)

            def case(feature: str, path: Path, most: int | None, size: str = size) -> Case:
                goals = {"polars.read_csv": 1 / most} if most and size == "200 MB" else {}
                return Case(feature, size, partial(tse.load, path), peers, goals)

            yield case("load, clean CSV", clean, 2)
            table.write_csv(other, separator=";", decimal_comma=True)
            yield case("load, semicolons and decimal commas", other, 4)
            table.write_csv(other, separator=";", decimal_comma=True, date_format="%d.%m.%Y")
            yield case("load, the same with dates as 31.01.2024", other, None)
