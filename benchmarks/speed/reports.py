"""What follows a verdict or leads up to one: reports, `verify`, `value_added`, policies and the demo."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import tsevaluate as tse
from benchmarks.simulated import panel
from benchmarks.speed import Case, command, python
from benchmarks.speed._pipeline import pipeline

MOST_BYTES = 1_500_000
PEER = "import arch.bootstrap"


def reports(folder: Path) -> Iterator[Case]:
    record, report = folder / "record.json", folder / "report.html"
    for series, models in ((30, 2), (30_000, 3), (30, 500)):
        forecasts, history = panel(series, 12, 7, models, past=30)
        costs = {"shortage_cost": 4, "excess_cost": 1, "forecasts_are": "orders"}
        decision = tse.compare(forecasts, "m0", history=history, **costs)
        decision.save(record)
        size = decision.save(report).stat().st_size
        if size > MOST_BYTES:
            raise RuntimeError(f"The report on {series:,} series and {models} models takes {size:,} bytes.")
        yield Case(
            "HTML report from a saved record",
            f"{series:,} series, {models} models ({size / 1000:,.0f} kB)",
            python(f"import tsevaluate as tse; tse.Decision.load({str(record)!r}).save({str(report)!r})"),
            {PEER: python(PEER)},
            goals={PEER: 0.5},
        )
        for ending in "json", "md", "xlsx":
            yield Case(
                f"save as .{ending}",
                f"{series:,} series, {models} models",
                partial(decision.save, folder / f"r.{ending}"),
            )


def on_tables(folder: Path) -> Iterator[Case]:
    data, record, policy = folder / "table.parquet", folder / "record.json", folder / "policy.toml"
    for series in 3, 300, 3000:
        table = panel(series, 12, 28, 3)[0]
        table.write_parquet(data)
        size, decision = f"{len(table):,} rows", tse.compare(data, "m0")
        decision.save(record)
        for kind, frame in ("polars", table), ("pandas", table.to_pandas()):
            run = partial(tse.value_added, frame, ["naive", "m0", "m1", "m2"], "mae")
            yield Case(f"value_added, {kind}", size, run, {"polars and statsmodels": partial(pipeline, frame)})
        yield Case("verify", size, partial(tse.verify, record, data), {"compare": partial(tse.compare, data, "m0")})
        yield Case("tsevaluate verify", size, command("verify", record, data), once=True)
        policy.unlink(missing_ok=True)
        yield Case("tsevaluate policy init", size, command("policy", "init", data, "--output", policy), once=True)
    policy.write_text('incumbent = "m0"')
    yield Case("tsevaluate policy lock", "one key", command("policy", "lock", policy), once=True)


def demos(folder: Path) -> Iterator[Case]:
    yield Case("simulated_demand", "8,736 rows", tse.simulated_demand)
    for kind in "demand", "trading":
        yield Case(f"tsevaluate demo {kind}", "", command("demo", kind, "--report", folder / "demo.html"), once=True)


def cases() -> Iterator[Case]:
    with tempfile.TemporaryDirectory() as folder:
        for group in reports, on_tables, demos:
            yield from group(Path(folder))
