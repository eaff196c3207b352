"""One batch beside as many separate commands."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from benchmarks.simulated import panel
from benchmarks.speed import Case, command

VERSIONS = 50


def cases() -> Iterator[Case]:
    with tempfile.TemporaryDirectory() as name:
        folder, output = Path(name) / "versions", Path(name) / "out"
        folder.mkdir()
        table, history = panel(10, 10, 10, 1)
        history.write_csv(folder / "actuals.csv")
        for version in range(VERSIONS + 1):
            forecast = pl.col("y") + (pl.col("m0") - pl.col("y")).shuffle(version)
            table.select("unique_id", "cutoff", "ds", forecast=forecast).write_csv(folder / f"v{version}.csv")
        batch = command("batch", folder, "--output", output, "--format", "json")

        def afresh() -> None:
            shutil.rmtree(output, ignore_errors=True)
            batch()

        def one_by_one() -> None:
            for version in range(1, VERSIONS + 1):
                files = folder / "v0.csv", folder / f"v{version}.csv", folder / "actuals.csv"
                command("compare", *files, "--incumbent", "v0", "--report", Path(name) / "record.json")()

        data, peer = f"{VERSIONS} versions of 1,000 rows", f"{VERSIONS} compare commands"
        yield Case("tsevaluate batch, JSON records", data, afresh, {peer: one_by_one}, {peer: 10}, once=True)
        yield Case("tsevaluate batch, nothing changed", data, batch)
