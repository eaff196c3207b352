"""An HTML report from a saved record, in a fresh interpreter."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import tsevaluate as tse
from benchmarks.simulated import panel
from benchmarks.speed import Case, python

MOST_BYTES = 1_500_000


def cases() -> Iterator[Case]:
    with tempfile.TemporaryDirectory() as folder:
        record, report = Path(folder) / "record.json", Path(folder) / "report.html"
        for series, models in ((30_000, 3), (30, 500)):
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
            )
