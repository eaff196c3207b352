"""Small simulated tables for tests of the gate."""

import datetime

import numpy as np
import polars as pl

START = datetime.date(2024, 1, 1)


def panel(origins=40, series=6, h=3, step=3, seed=0, level=100.0, **spreads):
    """Daily actuals that no naive forecast can follow, and a model with errors of each given spread."""
    rng = np.random.default_rng(seed)
    item, window, ahead = np.indices((series, origins, h)).reshape(3, -1)
    origin, time = window * step, window * step + ahead + 1
    actual = rng.normal(level, 20, (series, time.max() + 1))[item, time]
    days = pl.date_range(START, START + datetime.timedelta(int(time.max())), eager=True)
    keys = {"series": [f"s{n}" for n in item], "region": np.where(item % 2, "south", "north")}
    errors = {
        name: actual + rng.normal(0, spread, len(actual)) for name, spread in (spreads or {"v1": 4, "v2": 2}).items()
    }
    return pl.DataFrame({**keys, "origin": days[origin], "time": days[time], "actual": actual, **errors})


def day(number):
    return START + datetime.timedelta(number)


def against(decision, reference, candidate=None):
    """One entry of the JSON's comparisons."""
    record = decision.to_dict()
    wanted = (candidate or record["focus"], reference)
    return next(c for c in record["comparisons"] if (c["candidate"], c["reference"]) == wanted)


def outcome(decision, candidate):
    return next(o for o in decision.record.outcomes if o.candidate == candidate)


def from_errors(**errors):
    """One-step forecasts with these errors, each origins by series. No baseline can follow the actuals."""
    shape = next(iter(errors.values())).shape
    origin, series = np.indices(shape)
    actual = np.random.default_rng(1).normal(500, 15, shape)
    columns = {"series": series, "origin": origin, "time": origin + 1, "actual": actual}
    columns |= {name: actual + own for name, own in errors.items()}
    return pl.DataFrame({name: values.ravel() for name, values in columns.items()})
