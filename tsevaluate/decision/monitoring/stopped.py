"""Series whose forecasts or actuals have stopped, for longer than the table's ordinary gaps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from tsevaluate.data.codes import dense, distinct_of, in_order
from tsevaluate.decision.monitoring.sums import Watched
from tsevaluate.decision.planning.coverage import missing_forecasts
from tsevaluate.scoring.context import ScoringContext

_FEWEST_MISSED = 2  # origins: one late delivery is no stop
_RETIRED_AFTER = 13  # further origins, after which a series is taken as discontinued
_ORDINARY_GAPS = 0.99  # a stop is over twice as long as this share of the gaps that ended


@dataclass(frozen=True, eq=False)
class Timing:
    """When forecasts were made and actuals came in."""

    origins: np.ndarray  # of all the rows, with a forecast or not
    last_target: int
    newest_actual: int


def timing(context: ScoringContext) -> Timing:
    table = context.table
    newest = table.time.max() if table.pending is None else table.time.max(where=~table.pending, initial=-(2**62))
    if table.past is not None and len(table.past):
        newest = max(newest, table.past.time.max())
    return Timing(table.origins, int(table.time.max()), int(newest))


def due_origins(parts: Sequence[Timing], watched: Watched, stated_origins: bool) -> tuple[np.ndarray, int]:
    """The origins at which a forecast was due, and at how many of them an actual is due by now."""
    origins = distinct_of(np.concatenate([part.origins for part in parts]))
    newest, last_target = max(part.newest_actual for part in parts), max(part.last_target for part in parts)
    beyond = np.arange(1, min(max(0, newest - last_target) // watched.step, _RETIRED_AFTER) + 1)
    # Rows that were laid out in advance have origins that are yet to come.
    reached = max(newest, int(origins[-1])) if stated_origins else newest
    origins = np.append(origins[origins <= reached], origins[-1] + watched.step * beyond)
    first_targets = origins[: len(origins) - len(beyond)] + watched.plan.coverage.horizons[0]
    return origins, int(np.count_nonzero(first_targets <= reached))


@dataclass(frozen=True, eq=False)
class Presence:
    series: pl.DataFrame  # label, volume, last (the position of its last origin) and longest_gap
    gaps: np.ndarray  # the length of each gap that ended


def presence(context: ScoringContext, watched: Watched, origins: np.ndarray) -> tuple[Presence, Presence]:
    """At which origins each series has a forecast, and at which it has an actual."""
    table, runs = context.table, context.table.runs
    series, origin = table.heads
    distinct, codes = dense(origin)
    position = np.searchsorted(origins, distinct).take(codes)

    def any_in_run(blank: np.ndarray | None) -> np.ndarray:
        return np.ones(len(series), bool) if blank is None else runs.join(np.logical_or, ~blank)

    has_forecast, has_actual = (
        any_in_run(missing_forecasts(context, watched.model, [watched.loss])),
        any_in_run(table.pending),
    )
    totals = np.bincount(series, runs.join(np.add, np.abs(np.nan_to_num(table.actual))), table.n_series)
    volume = totals / np.maximum(1, np.bincount(series, has_actual, table.n_series))

    def of(present: np.ndarray) -> Presence:
        own, at = series[present], position[present]
        if not in_order([own, at]):
            own, at = np.divmod(distinct_of(own * (len(origins) + 1) + at), len(origins) + 1)
        last, longest, gaps = np.full(table.n_series, -1), np.zeros(table.n_series, np.int64), np.diff(at) - 1
        ended = np.flatnonzero((gaps > 0) & (own[1:] == own[:-1]))
        np.maximum.at(longest, own[ended], gaps[ended])
        np.maximum.at(last, own, at)
        labels = table.series_names.cast(pl.String)
        return Presence(
            pl.DataFrame({"label": labels, "volume": volume, "last": last, "longest_gap": longest}), gaps[ended]
        )

    return of(has_forecast), of(has_actual)


def stopped(parts: Sequence[Presence], due: int | np.ndarray) -> tuple[pl.DataFrame, float]:
    """The series that have stopped, the largest first, and their share of the volume. `due` counts origins."""
    series, gaps = pl.concat([part.series for part in parts]), np.concatenate([part.gaps for part in parts])
    ordinary = np.quantile(gaps, _ORDINARY_GAPS, method="higher") if len(gaps) else 0
    last = series["last"].to_numpy()
    fewest = np.maximum(_FEWEST_MISSED, 2 * np.maximum(series["longest_gap"].to_numpy(), ordinary) + 1)
    missed = due - 1 - last
    found = series.filter((last >= 0) & (missed >= fewest) & (missed <= fewest + _RETIRED_AFTER))
    total = float(series["volume"].sum())
    share = float(found["volume"].sum()) / total if total else len(found) / len(series)
    return found.sort("volume", "label", descending=[True, False]), share
