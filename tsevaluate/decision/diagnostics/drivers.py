"""What each series adds to the difference between two models, and the values to draw for a few of them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from tsevaluate.data.codes import dense, least
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.estimates.inference import ROUNDING
from tsevaluate.decision.results.record import Driver
from tsevaluate.decision.results.series import ForecastRange, SeriesValues
from tsevaluate.errors import unknown
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.parts import Parts
from tsevaluate.scoring.sums import Sums

MOST_DRIVERS = 4
MOST_PERIODS, EARLIER_PERIODS = 104, 52  # drawn with their forecasts, and drawn before those
_USUAL_RANGE = (0.05, 0.95)
_NUDGE = 1e-6  # of a sum, to find the objective's slope where two models tie


def worth_of_term(estimator: Estimator, candidate: str, reference: str) -> float:
    """The improvement that one unit of the objective's first term brings. NaN where other terms differ too."""
    subset, metric = estimator.subset([candidate, reference]), estimator.plan.objective
    if subset is None:
        return np.nan
    own, other = (subset.of(model, metric).sum(axis=(1, 2)) for model in (candidate, reference))
    if not np.allclose(own[2:], other[2:]):
        return np.nan
    if abs(other[1] - own[1]) <= ROUNDING * abs(own[1]):
        other[1] = own[1] + _NUDGE * (abs(own[1]) or 1)
    gain = metric.as_loss(metric.value(other)) - metric.as_loss(metric.value(own))
    return float(gain / (other[1] - own[1]))


def term_saved(sums: Sums, codes: np.ndarray, metric: str, pair: tuple[str, str]) -> np.ndarray:
    """For each code, the reference's sum of the objective's first term less the candidate's."""
    own, other = (np.bincount(codes, sums.arrays[model, metric][1]) for model in pair)
    return np.where(np.abs(other - own) > ROUNDING * (np.abs(own) + np.abs(other)), other - own, 0.0)


def lowest(values: np.ndarray, names: pl.Series, count: int) -> np.ndarray:
    """The positions of the lowest values, lowest first. Those that differ only by rounding go by name."""
    rounded = np.nan_to_num(values, nan=np.inf).astype(np.float32)
    few = least(rounded, count)
    return few[np.lexsort([names[few].rank("ordinal").fill_null(0).to_numpy(), rounded[few]])[:count]]


@dataclass(frozen=True)
class Contributions:
    """What each scored series of one part adds to the candidate's improvement."""

    positions: np.ndarray  # among the part's series
    names: pl.Series
    values: np.ndarray

    @classmethod
    def of(cls, table: Forecasts, by_series: Sums, metric: str, pair: tuple[str, str], worth: float) -> "Contributions":
        codes = by_series.keys["segment"].to_numpy()
        scored = np.flatnonzero(np.bincount(codes, by_series.arrays[pair[0], metric][0]))
        return cls(scored, table.series_names[scored], worth * term_saved(by_series, codes, metric, pair)[scored])


def worst_drivers(parts: Parts, by_part: Sequence[Contributions], pair: tuple[str, str]) -> list[Driver]:
    """The series that lose most. If none loses, the ones that gain least. Only their parts are read again."""
    names = pl.concat([own.names for own in by_part])
    values = np.concatenate([own.values for own in by_part])
    chosen = lowest(values, names, MOST_DRIVERS)
    if (losing := values[chosen] < 0).any():
        chosen = chosen[losing]
    holders = np.searchsorted(np.cumsum([len(own.values) for own in by_part]), chosen, "right")
    positions = np.concatenate([own.positions for own in by_part])
    wanted = list(zip(positions[chosen].tolist(), names[chosen], values[chosen].tolist(), strict=True))
    in_parts = parts.map(partial(_drivers_in_part, wanted=wanted, pair=pair), only=np.unique(holders).tolist())
    drivers = [driver for own in in_parts for driver in own]
    return sorted(drivers, key=lambda own: (np.float32(own.contribution or 0), own.series))


def _drivers_in_part(
    context: ScoringContext, wanted: Sequence[tuple[int, object, float]], pair: tuple[str, str]
) -> list[Driver]:
    """`wanted` has some series of any part: the position in that part, the name and the contribution."""
    forecasts = {model: context.column("forecast", model) for model in pair}
    names, drivers = context.table.series_names, []
    for position, name, contribution in wanted:
        if position >= len(names) or names[position] != name:
            continue
        values = series_values(context.table, position, forecasts, worst_for=pair if contribution < 0 else None)
        driver = Driver(
            series=values.series,
            contribution=contribution,
            times=values.times,
            actual=values.actual,
            candidate=values.forecasts[pair[0]],
            reference=values.forecasts[pair[1]],
            ranges=values.ranges,
            periods_left_out=values.periods_left_out,
        )
        drivers.append(driver)
    return drivers


def chosen_series(parts: Parts, names: Sequence[str], models: Sequence[str]) -> list[SeriesValues]:
    """The series that the user named, in that order."""
    in_parts = parts.map(partial(_chosen_in_part, names=names, models=models))
    found = {values.series: values for part in in_parts for values in part}
    if absent := [name for name in names if name not in found]:
        raise unknown("series", absent[0], [name for part in parts.map(_series_names) for name in part])
    return [found[name] for name in dict.fromkeys(names)]


def _series_names(context: ScoringContext) -> list[str]:
    return context.table.series_names.cast(pl.String).to_list()


def _chosen_in_part(context: ScoringContext, names: Sequence[str], models: Sequence[str]) -> list[SeriesValues]:
    return [
        series_values(context.table, position, {model: context.column("forecast", model) for model in models})
        for position, name in enumerate(_series_names(context))
        if name in names
    ]


def series_values(
    table: Forecasts,
    position: int,
    forecasts: Mapping[str, np.ndarray],
    *,
    worst_for: tuple[str, str] | None = None,
    periods: int = MOST_PERIODS,
    horizon: int | None = None,
) -> SeriesValues:
    """One series, with the actuals that came before its forecasts. `forecasts` has a value for each row of the table.

    A long series is cut to its latest `periods`, or to those in which the first of `worst_for` loses most to the other.
    """
    all_rows = table.runs.rows_of(np.flatnonzero(table.heads[0] == position))
    steps, step_of_row = dense(table.time[all_rows])
    rows = _last_forecasts(table, all_rows, step_of_row, forecasts, horizon)
    left_out = first = max(0, len(rows) - periods)
    if worst_for and left_out:
        own, other = (np.abs(forecasts[model][rows] - table.actual[rows]) for model in worst_for)
        first = int(np.convolve(np.nan_to_num(own - other), np.ones(periods), "valid").astype(np.float32).argmax())
    rows = rows[first : first + periods]

    actuals = _actuals(table, position, all_rows, steps, step_of_row)
    shown = table.time[rows].tolist()
    earlier = sorted(step for step in actuals if not shown or step < shown[0])[-EARLIER_PERIODS:]

    def drawn(values: np.ndarray) -> list[float | None]:
        return [*[None] * len(earlier), *(None if math.isnan(value) else value for value in values[rows].tolist())]

    ranges = {}
    for model in forecasts:
        if len(quantiles := table.quantiles.get(model, {})) > 1:
            low, high = _range_levels(sorted(quantiles))
            ranges[model] = ForecastRange(levels=(low, high), low=drawn(quantiles[low]), high=drawn(quantiles[high]))
    return SeriesValues(
        series=str(table.series_names[position]),
        times=table.calendar.labels(np.array([*earlier, *shown], dtype=np.int64)),
        actual=[actuals.get(step) for step in (*earlier, *shown)],
        forecasts={model: drawn(values) for model, values in forecasts.items()},
        ranges=ranges,
        periods_left_out=left_out,
    )


def _last_forecasts(
    table: Forecasts,
    rows: np.ndarray,
    step_of_row: np.ndarray,
    forecasts: Mapping[str, np.ndarray],
    horizon: int | None,
) -> np.ndarray:
    """For each step in order, the row from the latest origin, among those where the fewest models are blank."""
    origins = table.origin[rows]
    given = sum((~np.isnan(values[rows]) for values in forecasts.values()), np.zeros(len(rows), np.int64))
    if horizon is not None:
        given *= table.time[rows] - origins == horizon
    if not given.any():
        return rows[:0]
    merit = given * (np.ptp(origins) + 1) + (origins - origins.min())
    best = np.zeros(step_of_row.max() + 1, np.int64)
    np.maximum.at(best, step_of_row, merit)
    chosen = np.flatnonzero((merit == best[step_of_row]) & (given > 0))
    return rows[chosen[np.argsort(step_of_row[chosen])]]


def _actuals(
    table: Forecasts, position: int, rows: np.ndarray, steps: np.ndarray, step_of_row: np.ndarray
) -> dict[int, float]:
    """The series' actuals by step, from the history that was given and from these rows."""
    actuals: dict[int, float] = {}
    if (past := table.past) is not None:
        tracks_each = past.n_tracks // table.n_series  # the last of a series' tracks is its latest revision
        latest = (position + 1) * tracks_each - 1
        span = slice(*np.searchsorted(past.track, [latest, latest + 1]))
        actuals |= zip(past.time[span].tolist(), past.value[span].tolist(), strict=True)
    values = np.full(len(steps), np.nan)
    known = ~np.isnan(of_rows := table.actual[rows])
    values[step_of_row[known]] = of_rows[known]
    known = ~np.isnan(values)
    return actuals | dict(zip(steps[known].tolist(), values[known].tolist(), strict=True))


def _range_levels(levels: Sequence[float]) -> tuple[float, float]:
    """The two levels that come nearest to the usual range."""
    low = min(levels[:-1], key=lambda level: abs(level - _USUAL_RANGE[0]))
    return low, min((level for level in levels if level > low), key=lambda level: abs(level - _USUAL_RANGE[1]))
