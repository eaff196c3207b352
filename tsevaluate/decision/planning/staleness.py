"""Refuse data whose feed has stopped, for all series or for most of them."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from tsevaluate.data.codes import any_of
from tsevaluate.decision.planning.coverage import missing_forecasts
from tsevaluate.decision.planning.inputs import TaskInputs
from tsevaluate.decision.rules.periods import Span, last_step
from tsevaluate.decision.rules.policy import Policy, When
from tsevaluate.errors import InputError
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.metric import Metric

_FEWEST_FRESH = 0.5  # of the most series, or the most volume, that ever ran at once


def refuse_stale(
    task: TaskInputs, policy: Policy, as_of: When, span: Span, candidates: Sequence[str], metrics: Sequence[Metric]
) -> None:
    """Raise an `InputError` if a candidate's newest outcome is too old, or if most of its series have stopped.

    Old series may end as new ones begin, so the fresh ones are compared with the most that ever ran at once.
    """
    table = task.parts.head.table
    calendar, allowed = table.calendar, policy.max_staleness or 0
    now = last_step(as_of, calendar, "as_of (the present, for max_staleness)") - policy.settle
    job = partial(_series_spans, span=span, incumbent=policy.incumbent, candidates=candidates, metrics=metrics)
    parts = task.parts.map(job)
    for candidate in candidates:
        first, last, volume = (np.concatenate(own) for own in zip(*(part[candidate] for part in parts), strict=True))
        if (age := now - int(last.max())) > allowed:
            raise InputError(
                f'{table.name}: the data is stale. The newest outcome that "{candidate}" is scored on is for '
                f"{calendar.label(last.max())}. On {as_of} that leaves the data {age:,} steps ({calendar.name}) "
                f"behind, and max_staleness allows {allowed}. Check the feeds of actuals and forecasts."
            )
        fresh = last >= now - allowed
        measures = {"series": np.ones(len(last)), "volume": volume}
        for measure, sizes in measures.items() if task.has_series else ():
            if (current := sizes[fresh].sum()) < _FEWEST_FRESH * (peak := _peak(first, last, sizes)):
                raise InputError(
                    f'{table.name}: the data is stale. On {as_of}, "{candidate}" has outcomes within max_staleness '
                    f"({allowed}) for only {current / peak:.0%} of the {measure} that it once had. "
                    f"{np.count_nonzero(~fresh):,} series have stopped, the latest at "
                    f"{calendar.label(last[~fresh].max())}. Check the feeds of actuals and forecasts, or remove the "
                    "series that have ended."
                )


def _series_spans(
    context: ScoringContext, span: Span, incumbent: str | None, candidates: Sequence[str], metrics: Sequence[Metric]
) -> dict[str, tuple[np.ndarray, ...]]:
    """By candidate: the first and last time at which each series is scored, and its mean volume."""
    table, found = context.table, dict[str, tuple[np.ndarray, ...]]()
    closed = [
        table.pending,
        span.outside(table.time),
        missing_forecasts(context, incumbent, metrics) if incumbent else None,
    ]
    for candidate in candidates:
        left_out = any_of([*closed, missing_forecasts(context, candidate, metrics)])
        rows = slice(None) if left_out is None else ~left_out
        series, time = table.series[rows], table.time[rows]
        first, last = np.full(table.n_series, table.time.max()), np.full(table.n_series, table.time.min())
        np.minimum.at(first, series, time)
        np.maximum.at(last, series, time)
        counts = np.bincount(series, minlength=table.n_series)
        volume, seen = np.bincount(series, np.abs(table.actual[rows]), table.n_series), counts > 0
        found[candidate] = first[seen], last[seen], volume[seen] / counts[seen]
    return found


def _peak(first: np.ndarray, last: np.ndarray, sizes: np.ndarray) -> float:
    """The largest total size of the series that ran at one time."""
    order = np.argsort(np.concatenate([last + 1, first]), kind="stable")  # at one time, ends come before starts
    return float(np.concatenate([-sizes, sizes])[order].cumsum().max())
