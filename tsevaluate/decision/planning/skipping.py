"""How much a candidate skips: by rows, by volume and by the incumbent's error."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from tsevaluate.data.codes import any_of
from tsevaluate.decision.planning.coverage import CoverageSummary, missing_forecasts
from tsevaluate.decision.planning.inputs import TaskInputs
from tsevaluate.decision.rules.periods import Span
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.metric import Metric

# Volume and error get twice the limit, so that a few rows which are missing at random seldom pass it.
_LIMITS = {"the rows": 0.01, "the volume": 0.02, "the incumbent's error": 0.02}
_ROUNDING = 1e-12  # so that a share which is exactly at its limit is allowed


@dataclass(frozen=True)
class Skipped:
    share: float
    of: str
    limit: float


def skipped(
    task: TaskInputs, found: CoverageSummary, span: Span, incumbent: str | None, metrics: Sequence[Metric]
) -> dict[str, Skipped]:
    """The candidates that skip too much after their first origin. Starting late is fine; stopping may hide a spell."""
    shares, first_origins = dict[str, list[float]](), {}
    for candidate, rows in found.forecast.items():
        first = np.flatnonzero(rows)[0]
        if share := float(1 - rows[first:].sum() / found.rows[first:].sum()):
            shares[candidate], first_origins[candidate] = [share], int(found.origins[first])
    if first_origins:
        job = partial(_sums, first_origins=first_origins, span=span, incumbent=incumbent, metrics=metrics)
        for candidate, (left_out, whole) in zip(shares, np.sum(task.parts.map(job), axis=0), strict=True):
            shares[candidate] += (left_out / np.where(whole > 0, whole, 1)).tolist()
    too_much = {}
    for candidate, own in shares.items():
        measures = (Skipped(share, of, limit) for share, (of, limit) in zip(own, _LIMITS.items(), strict=True))
        if measure := next((one for one in measures if one.share > one.limit + _ROUNDING), None):
            too_much[candidate] = measure
    return too_much


def _sums(
    context: ScoringContext, first_origins: dict[str, int], span: Span, incumbent: str | None, metrics: Sequence[Metric]
) -> np.ndarray:
    """By candidate: the volume and the incumbent's error on the rows that it skips, and on all that were due."""
    table = context.table
    lacking = missing_forecasts(context, incumbent, metrics) if incumbent else None
    closed = any_of([table.pending, span.outside(table.time), lacking])
    error = context.column("forecast", incumbent) - table.actual if incumbent else np.zeros(len(table))
    sizes = np.nan_to_num(np.abs([table.actual, error]))
    if closed is not None:
        sizes[:, closed] = 0
    sums = []
    for candidate, first in first_origins.items():
        due, blank = table.origin >= first, missing_forecasts(context, candidate, metrics)
        sums.append([np.zeros(2) if blank is None else sizes[:, due & blank].sum(axis=1), sizes.sum(axis=1, where=due)])
    return np.array(sums)
