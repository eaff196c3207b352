"""The performance table: every figure, with an interval where one is valid. A stream is one series of returns."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from tsevaluate.errors import InputError, unknown
from tsevaluate.scoring.metric import Metric, Rows, Term
from tsevaluate.scoring.settings import Settings
from tsevaluate.stats.origins import origin_test
from tsevaluate.stats.resampling import slices
from tsevaluate.stats.results import Figure, Sentence
from tsevaluate.stats.variance import autocovariances
from tsevaluate.trading.metrics import SHARPE_RATIOS, benchmark_metrics, trading_metrics
from tsevaluate.trading.overfitting import lo_factor
from tsevaluate.trading.paths import path_figures

OF_RETURNS = ("total_return", "growth", "pnl", "volatility", "sharpe", "sharpe_lo", "sortino", "max_drawdown", "calmar")
OF_TRADES = ("gross_return", "gross_sharpe", "turnover", "hit_rate", "information_coefficient", "rank_ic", "r_squared")
FEWEST_FOR_INTERVAL = 12  # periods
_FEWEST_HOLDING_PERIODS = 3  # likewise
OF_BENCHMARK = ("alpha", "beta", "tracking_error", "information_ratio")
_OF_PATH = {"total_return", "growth", "max_drawdown", "calmar"}
_LABELS = {"total_return": "total return", "sharpe_lo": "Sharpe ratio with Lo's correction"}
_RANGES = {  # what each figure can be, to which its interval is cut
    "growth": (-1, np.inf),
    "volatility": (0, np.inf),
    "tracking_error": (0, np.inf),
    "turnover": (0, np.inf),
    "hit_rate": (0, 1),
    "information_coefficient": (-1, 1),
    "rank_ic": (-1, 1),
    "r_squared": (-np.inf, 1),
}
_BATCH = 2**16  # values; a batch's temporaries stay in the processor's cache


def _figures(periods_per_year: float | None) -> dict[str, Metric]:
    return trading_metrics(periods_per_year) | benchmark_metrics(periods_per_year)


@dataclass(frozen=True, eq=False)
class _Batch:
    """Some streams over the periods that they share. Columns are (streams, periods)."""

    columns: Mapping[str, np.ndarray]
    levels: tuple[float, ...] = ()
    settings: Settings = field(default_factory=Settings)
    totals: dict[Term, np.ndarray] = field(default_factory=dict)  # metrics share terms

    def column(self, name: str | float, model: str) -> np.ndarray:
        return self.columns[str(name)]

    def users_column(self, name: str) -> None:
        """Streams have no columns but their own."""

    def term(self, term: Term) -> np.ndarray:
        return term(Rows(self, "", slice(None)))

    def value(self, metric: Metric) -> np.ndarray:
        streams, n = self.columns["forecast"].shape
        sums = np.full((1 + len(metric.terms), streams), float(n))
        for row, term in enumerate(metric.terms, 1):
            if term not in self.totals:
                self.totals[term] = self.term(term).sum(axis=1)
            sums[row] = self.totals[term]
        value = metric.value(sums)
        if metric.name in SHARPE_RATIOS:  # returns of zero have none, though the gate counts the baseline flat's as 0
            value[sums[-1] == 0] = np.nan
        return value


@dataclass(frozen=True, eq=False)
class Streams:
    """Returns under "forecast", those in excess of cash under "excess", and whatever else the metrics read.

    Each is (streams, periods).
    """

    columns: Mapping[str, np.ndarray]
    periods_per_year: float | None
    live: np.ndarray | None = None  # where streams start or end on different dates
    h: int = 1
    times: pl.Series | None = None

    def __len__(self) -> int:
        return len(self.columns["forecast"])

    def batches(self) -> Iterator[tuple[Any, _Batch]]:
        """Which streams, and their columns on the periods that they share."""
        groups: list[tuple[Any, Any]] = [(slice(None), np.arange(len(self)))]
        if self.live is not None:
            alike: dict[bytes, list[int]] = {}
            for stream, live in enumerate(self.live):
                alike.setdefault(live.tobytes(), []).append(stream)
            groups = [(self.live[members[0]], members) for members in alike.values()]
        for periods, members in groups:
            count = len(self.columns["forecast"][0, periods])
            for part in slices(len(members), max(1, _BATCH // count)) if count else ():
                rows = part if self.live is None else members[part]  # a slice needs no copy
                copies: dict[int, np.ndarray] = {}  # with no interest, two names hold one array
                for values in self.columns.values():
                    if id(values) not in copies:
                        copies[id(values)] = np.ascontiguousarray(values[rows][:, periods])
                yield rows, _Batch({name: copies[id(values)] for name, values in self.columns.items()})

    def during(self, periods: np.ndarray) -> "Streams":
        columns = {name: values[:, periods] for name, values in self.columns.items()}
        return Streams(columns, self.periods_per_year, None if self.live is None else self.live[:, periods], self.h)

    def values(self, names: Sequence[str]) -> dict[str, np.ndarray]:
        metrics = _figures(self.periods_per_year)
        table, needs_path = np.full((len(names), len(self)), np.nan), not _OF_PATH.isdisjoint(names)
        for members, batch in self.batches():
            of_path = path_figures(batch.columns["forecast"], self.periods_per_year or 1) if needs_path else {}
            for row, name in enumerate(names):
                if name in of_path:
                    table[row, members] = of_path[name]
                elif name == "sharpe_lo":
                    table[row, members] = self._corrected_sharpe(batch)
                else:
                    table[row, members] = batch.value(metrics[name])
        table[np.isinf(table)] = np.nan
        return dict(zip(names, table, strict=True))

    def _corrected_sharpe(self, batch: _Batch) -> np.ndarray:
        """The annual Sharpe ratio by Lo's factor. Far lags are mostly noise, so those past √n count as zero."""
        returns, metric = batch.columns["excess"], trading_metrics(None)["sharpe"]
        n, periods = returns.shape[1], round(self.periods_per_year or 0)
        if not periods or n < FEWEST_FOR_INTERVAL:
            return np.full(len(returns), np.nan)
        lags = min(periods - 1, n - 1, max(self.h, math.ceil(math.sqrt(n))))
        covariances = autocovariances((returns - returns.mean(axis=1, keepdims=True)).T, lags)
        with np.errstate(all="ignore"):
            return batch.value(metric) * lo_factor(covariances[1:] / covariances[0], periods)

    def bounds(self, name: str, values: np.ndarray, alpha: float) -> np.ndarray:
        """Low and high, by the delta method with the cosine variance. A drawdown and its like have none."""
        metric, ends = _figures(self.periods_per_year).get(name), np.full((2, len(self)), np.nan)
        if metric is None or metric.path:
            return ends
        for members, batch in self.batches():
            n = batch.columns["forecast"].shape[1]
            if n < max(FEWEST_FOR_INTERVAL, _FEWEST_HOLDING_PERIODS * self.h):
                continue
            terms = [batch.term(term) for term in metric.terms]
            influence = metric.influence(np.array([np.ones_like(terms[0]), *terms]).transpose(0, 2, 1))
            usable = np.isfinite(influence).all(axis=0)
            test = origin_test(
                values[members],
                np.where(usable, influence, 0),
                weights=np.ones(n),
                reach=np.full(n, self.h),
                alpha=alpha,
            )
            ends[:, members] = np.where(usable, [test.low, test.high], np.nan)
        return np.clip(ends, *_RANGES.get(name, (-np.inf, np.inf)))


@dataclass(frozen=True, eq=False, repr=False)
class Performance(Sentence):
    """`result["sharpe"]` is a number for one series of returns, and an array for several. Undefined figures are NaN."""

    streams: Streams
    models: tuple[str, ...]
    values: Mapping[str, np.ndarray]
    alpha: float
    single: bool
    pandas: bool

    @property
    def periods_per_year(self) -> float | None:
        """None where the figures are per period."""
        return self.streams.periods_per_year

    def __getitem__(self, name: str) -> Figure:
        if name not in self.values:
            raise unknown("figure", name, self.values)
        return float(self.values[name][0]) if self.single else self.values[name]

    def interval(self, name: str) -> tuple[Figure, Figure]:
        """A figure's low and high bounds. They allow for autocorrelation and fat tails, but not for trying many."""
        low, high = self.streams.bounds(name, np.atleast_1d(self[name]), self.alpha)
        return (float(low[0]), float(high[0])) if self.single else (low, high)

    def to_frame(self, intervals: bool = True) -> Any:
        """A row for each stream, in the kind of frame that was given. `per` says "year" or "period"."""
        columns = {}
        for name, values in self.values.items():
            columns[name] = values
            if intervals and not np.isnan(ends := self.streams.bounds(name, values, self.alpha)).all():
                columns[f"{name}_low"], columns[f"{name}_high"] = ends
        return frame_of(list(self.models), self.periods_per_year, columns, self.pandas)

    def by_year(self) -> Any:
        """The figures within each calendar year, with a row for each stream and year.

        `total_return` is that year's return. `periods` shows a year that is not complete.
        """
        times = self.streams.times
        if times is None or not times.dtype.is_temporal():
            raise InputError("A table by year needs dates. Give the returns or prices with their dates.")
        years, tables = times.dt.year().to_numpy(), []
        for year in np.unique(years).tolist():
            own = self.streams.during(years == year)
            periods = np.full(len(own), np.sum(years == year)) if own.live is None else own.live.sum(axis=1)
            labels = {"model": list(self.models), "year": [year] * len(own), "periods": periods}
            tables.append(pl.DataFrame(labels | own.values(list(self.values))))
        order = pl.col("model").cast(pl.Enum(list(self.models)))
        table = pl.concat(tables).filter(pl.col("periods") > 0).sort(order, "year")
        return table.to_pandas() if self.pandas else table

    def __repr__(self) -> str:
        if len(self.models) > 1:
            return str(self.to_frame(intervals=False))
        metrics, lines = _figures(self.periods_per_year), []
        for name, values in self.values.items():
            share = name == "total_return" or (name in metrics and metrics[name].unit == "share")
            figures = values[0], *self.streams.bounds(name, values, self.alpha)[:, 0]
            style = ".2%" if share else ".3g"
            value, low, high = ("undefined" if np.isnan(figure) else format(figure, style) for figure in figures)
            interval = "" if np.isnan(figures[1]) else f"  ({100 * (1 - self.alpha):g}% interval {low} to {high})"
            lines.append(f"{_LABELS.get(name) or metrics[name].title:<34}{value:>10}{interval}")
        if any(np.isnan(values[0]) for values in self.values.values()):
            lines.append("A figure is undefined where it would divide by zero, or needs more periods or a known year.")
        return "\n".join(lines)


def frame_of(models: list[str], periods: float | None, figures: Mapping[str, np.ndarray], as_pandas: bool) -> Any:
    labels = {"model": models, "per": ["year" if periods else "period"] * len(models)}
    if not as_pandas:
        return pl.DataFrame({**labels, **figures})
    import pandas

    # Given arrays and an index, pandas has less to work out, which is a good part of the time for one stream.
    texts = {name: np.array(values, object) for name, values in labels.items()}
    return pandas.DataFrame({**texts, **figures}, pandas.RangeIndex(len(models)))
