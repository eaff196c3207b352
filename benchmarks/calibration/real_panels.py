"""Real series, with rolling forecasts from several cheap methods. Over many origins, any pair's true gain is known."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl

MOST_SERIES = 300  # a seeded sample; more would cost time, and shared shocks leave little to gain from them
MOST_ORIGINS = 48
WIDEST_GAP = 1.25  # of two methods' errors. Nobody needs a test to choose between methods that are further apart.


@dataclass(frozen=True)
class RealPanel:
    name: str
    held_out: bool  # no constant of the test was chosen on it
    actual: np.ndarray  # origins, series, steps ahead; NaN where unknown
    errors: dict[str, np.ndarray]  # by method: forecast minus actual, in the same shape
    step: int  # periods between origins

    @cached_property
    def rows(self) -> np.ndarray:
        return np.count_nonzero(~np.isnan(self.actual), axis=(1, 2))

    @cached_property
    def total_errors(self) -> dict[str, np.ndarray]:
        """By method, the total absolute error at each origin."""
        return {method: np.nansum(np.abs(errors), axis=(1, 2)) for method, errors in self.errors.items()}

    def pairs(self) -> Iterator[tuple[str, str]]:
        """Each two methods of like accuracy, both ways round."""
        for first, second in combinations(self.errors, 2):
            if 1 / WIDEST_GAP < self.rescaling(first, second, 0) < WIDEST_GAP:
                yield from ((first, second), (second, first))

    def rescaling(self, incumbent: str, candidate: str, gain: float) -> float:
        """The multiple of the candidate's errors that makes its MAE, over all origins, lower by the share `gain`."""
        return (1 - gain) * self.total_errors[incumbent].sum() / self.total_errors[candidate].sum()

    def losses(self, incumbent: str, candidate: str, gain: float) -> np.ndarray:
        """The MAE at each origin: the incumbent's, then the rescaled candidate's."""
        rescaled = self.rescaling(incumbent, candidate, gain) * self.total_errors[candidate]
        return np.array([self.total_errors[incumbent], rescaled]) / self.rows


def real_panels(folder: Path) -> list[RealPanel]:
    """The panels come in two halves that share no source. The test was tuned on the first half."""

    def read(name: str) -> pl.DataFrame:
        return pl.read_parquet(folder / f"{name}.parquet")

    m3 = read("m3_history").join(read("m3_info"), on="series")
    m4 = read("m4_hourly_weekly_history")

    def competition(history: pl.DataFrame, chosen: pl.Expr, length: int) -> np.ndarray:
        """The last values of the series that are long enough, each in units of its own mean."""
        rows = history.filter(chosen).with_columns(pl.col("t") - pl.col("t").max().over("series"))
        values = _grid(rows.filter(pl.col("t") > -length), ["series"], "t", "y")
        values = values[~np.isnan(values).any(axis=1)]
        return 100 * values / values.mean(axis=1, keepdims=True)

    parts = _grid(read("carparts"), ["part"], "month", "y")
    vn2 = _grid(read("vn2_sales"), ["store", "product"], "week", "sales")
    juice = _grid(read("orange_juice"), ["store", "brand"], "week", "ounces")
    return [
        _rolling("M3 monthly", False, competition(m3, pl.col("period") == "MONTHLY", 114), season=12, h=3),
        _rolling("M3 quarterly", False, competition(m3, pl.col("period") == "QUARTERLY", 44), season=4, h=1),
        _rolling("car parts", False, parts[~np.isnan(parts).any(axis=1)], season=12, h=1),
        *(_electricity(market, False, read(f"epf_{market}")) for market in ("NP", "BE", "FR")),
        _rolling("VN2", False, vn2, season=52, h=3),
        _rolling("VN2, overlapping", False, vn2, season=52, h=3, step=1),
        _rolling("M4 hourly", True, competition(m4, pl.col("series").str.starts_with("H"), 960), season=24, h=24),
        _rolling("M4 weekly", True, competition(m4, pl.col("series").str.starts_with("W"), 260), season=52, h=4),
        *(_electricity(market, True, read(f"epf_{market}")) for market in ("PJM", "DE")),
        _rolling("orange juice", True, juice, season=52, h=2),
        _rolling("orange juice, overlapping", True, juice, season=52, h=4, step=2),
    ]


def _grid(rows: pl.DataFrame, keys: list[str], time: str, value: str) -> np.ndarray:
    """Series by periods, with NaN where there is no row."""
    series, period = (rows.select(pl.struct(columns).rank("dense") - 1).to_series() for columns in (keys, [time]))
    values = np.full((len(series.unique()), len(period.unique())), np.nan)
    values[series.to_numpy(), period.to_numpy()] = rows[value].to_numpy()
    return values


def _rolling(name: str, held_out: bool, values: np.ndarray, season: int, h: int, step: int | None = None) -> RealPanel:
    values = values[np.sort(np.random.default_rng(0).permutation(len(values))[:MOST_SERIES])]
    known = pl.DataFrame(values.T, nan_to_null=True).fill_null(strategy="forward").fill_null(0).to_numpy().T
    step = step or h
    ends = np.arange(values.shape[1] - h, max(season, 12) - 1, -step)[:MOST_ORIGINS][::-1]
    actual = np.array([values[:, end : end + h] for end in ends])
    errors = {
        method: np.array([np.broadcast_to(forecast(known[:, :end]), actual.shape[1:]) for end in ends]) - actual
        for method, forecast in _methods(season, h).items()
    }
    return RealPanel(name, held_out, actual, errors, step)


def _methods(season: int, h: int) -> dict[str, Callable[[np.ndarray], np.ndarray]]:
    """Each takes the past, series by periods, and gives one column, or one for each step ahead."""

    def smoothed(past: np.ndarray, rate: float) -> np.ndarray:
        return np.average(past, axis=1, weights=(1 - rate) ** np.arange(past.shape[1])[::-1], keepdims=True)

    def seasonal(past: np.ndarray) -> np.ndarray:
        return past[:, -season:][:, np.arange(h) % season]

    def seasonal_mean(past: np.ndarray) -> np.ndarray:
        cycles = min(3, past.shape[1] // season)
        return np.mean([seasonal(past[:, : past.shape[1] - back * season]) for back in range(cycles)], axis=0)

    return {
        "naive": lambda past: past[:, -1:],
        "mean of 4": lambda past: past[:, -4:].mean(axis=1, keepdims=True),
        "mean of 12": lambda past: past[:, -12:].mean(axis=1, keepdims=True),
        "median of 8": lambda past: np.median(past[:, -8:], axis=1, keepdims=True),
        "slow smoothing": lambda past: smoothed(past, 0.1),
        "fast smoothing": lambda past: smoothed(past, 0.5),
        "seasonal naive": seasonal,
        "seasonal mean": seasonal_mean,
        "half seasonal": lambda past: (seasonal(past) + smoothed(past, 0.3)) / 2,
    }


def _electricity(market: str, held_out: bool, prices: pl.DataFrame) -> RealPanel:
    """Published day-ahead forecasts. An origin is a week of them, so that two years give 104."""
    actual = prices["Real price"].to_numpy().reshape(-1, 1, 168)
    methods = ("DNN 1", "DNN 4", "DNN Ensemble", "LEAR 56", "LEAR 1456", "LEAR Ensemble")
    errors = {method: prices[method].to_numpy().reshape(actual.shape) - actual for method in methods}
    return RealPanel(f"electricity, {market}", held_out, actual, errors, 168)
