"""The few series that account for most of the difference between two models, with their latest values to draw."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tsevaluate.data.calendar import Calendar
from tsevaluate.data.codes import distinct_of, group, least
from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.results.record import Driver
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.sums import Sums

MOST_DRIVERS, MOST_POINTS = 4, 150


class Contender(NamedTuple):
    series: str
    contribution: float
    steps: np.ndarray
    actual: np.ndarray
    candidate: np.ndarray
    reference: np.ndarray


def worth_of_term(estimator: Estimator, candidate: str, reference: str) -> float:
    """The improvement that one unit of the objective's first term brings. Zero where other terms differ too."""
    subset, metric = estimator.subset([candidate, reference]), estimator.plan.objective
    if subset is None:
        return 0.0
    own, other = (subset.of(model, metric).sum(axis=(1, 2)) for model in (candidate, reference))
    if own[1] == other[1] or not np.allclose(own[2:], other[2:]):
        return 0.0
    gain = metric.as_loss(metric.value(other)) - metric.as_loss(metric.value(own))
    return float(np.nan_to_num(gain / (other[1] - own[1])))


def contenders(
    context: ScoringContext,
    by_series: Sums,
    metric: str,
    pair: tuple[str, str],
    worth: float,
    left_out: np.ndarray | None,
) -> list[Contender]:
    table, codes = context.table, by_series.keys["segment"].to_numpy()
    own, other = (by_series.arrays[model, metric][1] for model in pair)
    shares = worth * np.bincount(codes, other - own)
    few = least(np.where(shares != 0, -np.abs(shares), np.nan), MOST_DRIVERS)
    largest = few[np.argsort(-np.abs(shares[few]), kind="stable")[:MOST_DRIVERS]]
    series, drivers = table.heads[0], []
    for position in largest.tolist():
        rows = table.runs.rows_of(np.flatnonzero(series == position))
        rows = rows if left_out is None else rows[~left_out[rows]]
        times = table.time[rows]
        rows = rows[times >= distinct_of(times)[-MOST_POINTS:][0]]
        rows = rows[group([table.time[rows], -table.origin[rows]])[0]]  # each time, from its latest origin first
        rows = rows[np.diff(table.time[rows], prepend=-(2**62)) > 0]
        lines = (values[rows] for values in (table.time, table.actual, *(context.column("forecast", m) for m in pair)))
        drivers.append(Contender(str(table.series_names[position]), shares[position], *lines))
    return drivers


def largest_drivers(found: Iterable[Contender], calendar: Calendar) -> list[Driver]:
    """Of those that the parts found."""
    return [
        Driver(
            series=own.series,
            contribution=own.contribution,
            times=calendar.labels(own.steps),
            actual=own.actual.tolist(),
            candidate=own.candidate.tolist(),
            reference=own.reference.tolist(),
        )
        for own in sorted(found, key=lambda own: (-abs(own.contribution), own.series))[:MOST_DRIVERS]
    ]
