"""The real series of the M3, M4 and VN2 competitions, from ../shared/data, with Nixtla's names for the columns."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

import tsevaluate as tse

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@dataclass(frozen=True)
class Competition:
    name: str
    season: int
    h: int
    step: int  # between origins
    metric: str = "smape"

    @cached_property
    def frame(self) -> pl.DataFrame:
        """Training and test values together."""
        if self.name == "VN2":
            sales = pl.read_parquet(DATA / "vn2_sales.parquet")
            whole = sales.select(
                series=pl.format("{}-{}", "store", "product"), t=pl.col("week").rank("dense"), y="sales"
            )
        else:
            contest, period = self.name.split()
            stem = {"M3": "m3", "M4": "m4_hourly_weekly"}[contest]
            test = pl.read_parquet(DATA / f"{stem}_forecasts.parquet").filter(period=period.upper())
            train = pl.read_parquet(DATA / f"{stem}_history.parquet").join(test, on="series", how="semi")
            whole = pl.concat([train, test.select("series", "t", y="actual")], how="vertical_relaxed")
        named = whole.select(unique_id="series", ds=pl.col("t").cast(pl.Int64), y=pl.col("y").cast(pl.Float64))
        return named.sort("unique_id", "ds")

    @property
    def ids(self) -> pl.Series:
        return self.frame["unique_id"].unique().sort()

    def of_series(self, ids: pl.Series) -> pl.DataFrame:
        return self.frame.filter(pl.col("unique_id").is_in(ids.implode()))

    def backtest(self, frame: pl.DataFrame, models: object, n_origins: int, **options: object) -> tse.Forecasts:
        """The last origin is the competition's own."""
        splits = tse.RollingOrigin(self.h, self.step, n_origins, align="series")
        return tse.backtest(frame, models, splits, season=self.season, totals="keep", **options)


YEARLY = Competition("M3 yearly", season=1, h=6, step=1)
QUARTERLY = Competition("M3 quarterly", season=4, h=8, step=1)
MONTHLY = Competition("M3 monthly", season=12, h=18, step=1)
WEEKLY = Competition("M4 weekly", season=1, h=13, step=1)
HOURLY = Competition("M4 hourly", season=24, h=48, step=7)  # so that origins fall at all hours of the day
VN2 = Competition("VN2", season=52, h=4, step=1, metric="mae")  # sMAPE is 200% wherever nothing sold
