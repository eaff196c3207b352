"""Simulated tables of forecasts, in the shapes that the speed benchmarks share."""

import datetime

import numpy as np
import polars as pl

FIRST_DAY = datetime.date(2020, 1, 6)


def panel(
    series: int, origins: int, h: int, models: int, *, step: int = 7, past: int = 100, prefix: str = "sku_"
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Daily forecasts sorted by series, origin and time, and their whole history, under Nixtla's column names."""
    rng = np.random.default_rng(0)
    days = past + step * (origins - 1) + h
    sales = rng.gamma(9, rng.uniform(1, 5, (series, 1)), (series, days))
    ids = pl.Series([f"{prefix}{number:06d}" for number in range(series)])
    dates = (pl.Series(np.arange(days)) + (FIRST_DAY - datetime.date(1970, 1, 1)).days).cast(pl.Date).cast(pl.Datetime)
    item, window, ahead = np.indices((series, origins, h)).reshape(3, -1)
    origin = past - 1 + step * window
    actual = sales[item, origin + ahead + 1]
    table = {"unique_id": ids[item], "ds": dates[origin + ahead + 1], "cutoff": dates[origin], "y": pl.Series(actual)}
    table |= {f"m{k}": pl.Series(actual + rng.normal(0, 5 / 1.01**k, len(actual))) for k in range(models)}
    every_item, every_day = np.indices(sales.shape).reshape(2, -1)
    return pl.DataFrame(table), pl.DataFrame({"unique_id": ids[every_item], "ds": dates[every_day], "y": sales.ravel()})
