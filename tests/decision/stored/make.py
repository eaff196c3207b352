"""Write the files in this folder from simulated data. Release 0.2.0 (commit 597ce60) ran this, in this folder.

Do not run it with a later release: the tests show that what users have stored still opens.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl

import tsevaluate as tse

POLICY = """\
incumbent = "v1"
forecasts_are = "orders"

[objective]
metric = "cost"
shortage_cost = 4
excess_cost = 1
"""


def main():
    rng = np.random.default_rng(0)
    series, origin = np.indices((2, 16)).reshape(2, -1)
    actual = rng.integers(10, 30, len(series))
    keys = pl.DataFrame({"series": series, "origin": origin, "time": origin + 1, "actual": actual})
    points = {name: actual + rng.normal(0, spread, len(series)).round(1) for name, spread in (("v1", 6), ("v2", 2))}
    keys.with_columns(**points).write_csv("demand.csv")
    levels = ((0.1, -4), (0.5, 0), (0.9, 4))
    ranges = {f"{name}-q{level}": (own + gap).round(1) for name, own in points.items() for level, gap in levels}
    keys.with_columns(**ranges).write_csv("quantiles.csv")
    chance = rng.uniform(0.1, 0.9, 80).round(2)
    events = {"time": range(80), "actual": rng.binomial(1, chance), "v1": rng.permutation(chance), "v2": chance}
    pl.DataFrame(events).write_csv("events.csv")
    days = np.busday_offset("2024-01-01", np.arange(60))
    returns = {name: rng.normal(0.001, 0.01, 60).round(4) for name in ("v1", "v2")}
    pl.DataFrame({"date": days, **returns}).write_csv("trading.csv")
    keys.drop("origin").write_csv("history.csv")
    Path("policy.toml").write_text(POLICY)

    for command in (
        "policy lock policy.toml",
        "backtest history.csv --horizon 2 --origins 4 --model naive --model mean --output backtest.parquet",
    ):
        subprocess.run([sys.executable, "-m", "tsevaluate", *command.split()], check=True)
    Path("history.csv").unlink()
    tse.compare("demand.csv", policy="policy.toml").save("demand.json")
    tse.compare("quantiles.csv", "v1", metric="pinball").save("quantiles.json")
    tse.compare("events.csv", "v1").save("events.json")
    tse.compare_returns("trading.csv", incumbent="v1", n_boot=199).save("trading.json")


if __name__ == "__main__":
    main()
