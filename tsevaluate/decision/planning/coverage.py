"""A first look at the rows: who forecast what, and what the actuals are like. It decides nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tsevaluate.data.codes import any_of, dense
from tsevaluate.decision.planning.fingerprint import data_fingerprint
from tsevaluate.decision.planning.sizes import series_errors
from tsevaluate.decision.rules.periods import Span
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.metric import Metric
from tsevaluate.scoring.sums import add_up

_FAR_STEP = 2**62  # later than any time, and its negative earlier than any
_PROBE = 1000  # rows that are tried first, as they mostly settle the question


@dataclass(frozen=True)
class CoverageSummary:
    """Counts of the scorable rows: those in the policy's period that have an actual and the incumbent's forecast."""

    origins: np.ndarray
    last_target: np.ndarray  # by origin
    rows: np.ndarray  # by origin
    forecast: dict[str, np.ndarray]  # by candidate and origin: the scorable rows that it forecast
    incumbent_has_blanks: bool
    has_unobserved_series: bool
    zeros: int
    not_counts: int  # the parts with an actual that is no count
    series: int
    windows: int  # series, counted once for each of their origins up to two
    largest_error: float  # of any one series' total absolute error
    total_error: float
    horizons: tuple[int, int]
    fingerprint: int

    @classmethod
    def merge(cls, parts: Sequence["CoverageSummary"]) -> "CoverageSummary":
        origins, codes = dense(np.concatenate([part.origins for part in parts]))
        last_target = last_targets(origins, codes, np.concatenate([part.last_target for part in parts]))
        counts = np.hstack([[part.rows, *part.forecast.values()] for part in parts])
        rows, *forecast = add_up(counts, codes, len(origins))
        seen = [part.horizons for part in parts if part.series] or [(0, 0)]
        return cls(
            origins=origins,
            last_target=last_target,
            rows=rows,
            forecast=dict(zip(parts[0].forecast, forecast, strict=True)),
            incumbent_has_blanks=any(part.incumbent_has_blanks for part in parts),
            has_unobserved_series=any(part.has_unobserved_series for part in parts),
            zeros=sum(part.zeros for part in parts),
            not_counts=sum(part.not_counts for part in parts),
            series=sum(part.series for part in parts),
            windows=sum(part.windows for part in parts),
            largest_error=max(part.largest_error for part in parts),
            total_error=sum(part.total_error for part in parts),
            horizons=(min(low for low, _ in seen), max(high for _, high in seen)),
            fingerprint=sum(part.fingerprint for part in parts) % 2**64,
        )


def last_targets(origins: np.ndarray, codes: np.ndarray, times: np.ndarray) -> np.ndarray:
    """For each origin, the latest of its target `times`. `codes` gives each time's position in `origins`."""
    latest = origins.copy()
    np.maximum.at(latest, codes, times)
    return latest


def missing_forecasts(context: ScoringContext, model: str, metrics: Sequence[Metric]) -> np.ndarray | None:
    """The rows that a model did not forecast. A row that lacks only a safety stock does not count as missing."""
    return context.missing(model, ["quantiles" if metric.reads == "quantiles" else "forecast" for metric in metrics])


def unobserved_rows(context: ScoringContext, span: Span, last: int) -> np.ndarray:
    """The rows with no actual, in the series that lack most of theirs up to the time `last`."""
    table, outside = context.table, span.outside(context.table.time)
    due = table.time <= last if outside is None else (table.time <= last) & ~outside
    blank = due & np.isnan(table.actual)
    if not blank.any():
        return blank
    n_blank, n_due = (np.bincount(table.series[rows], minlength=table.n_series) for rows in (blank, due))
    return blank & (2 * n_blank > n_due)[table.series]


def summarize_coverage(
    context: ScoringContext,
    span: Span,
    incumbent: str | None,
    candidates: Sequence[str],
    metrics: Sequence[Metric],
    with_fingerprint: bool = True,
) -> CoverageSummary:
    table = context.table
    lacking = missing_forecasts(context, incumbent, metrics) if incumbent else None
    excluded, runs = any_of([table.pending, span.outside(table.time), lacking]), table.runs

    def scorable_rows(*others: np.ndarray | None) -> np.ndarray:
        left_out = any_of([excluded, *others])
        return runs.lengths if left_out is None else runs.join(np.add, ~left_out)

    # One entry for each run of rows will do from here on.
    lengths = scorable_rows()
    keep = slice(None) if excluded is None else np.flatnonzero(lengths)
    series, origin = (column[keep] for column in table.heads)
    actual = table.actual if excluded is None else table.actual[~excluded]
    latest, earliest = (
        runs.join(how, table.time if excluded is None else np.where(excluded, never, table.time))[keep]
        for how, never in ((np.maximum, -_FAR_STEP), (np.minimum, _FAR_STEP))
    )
    origins, codes = dense(origin)
    last_target = last_targets(origins, codes, latest)
    counts = [np.bincount(codes, lengths[keep], len(origins))]
    for missing in (missing_forecasts(context, candidate, metrics) for candidate in candidates):
        counts.append(counts[0] if missing is None else np.bincount(codes, scorable_rows(missing)[keep], len(origins)))

    one_origin = np.full(table.n_series, -1)
    one_origin[series] = codes
    several = np.zeros(table.n_series, bool)
    several[series[one_origin[series] != codes]] = True
    errors = series_errors(context, incumbent or "naive", excluded)[0]
    last_scored = last_target.max() if len(origins) else _FAR_STEP
    return CoverageSummary(
        origins=origins,
        last_target=last_target,
        rows=counts[0],
        forecast=dict(zip(candidates, counts[1:], strict=True)),
        incumbent_has_blanks=lacking is not None,
        has_unobserved_series=table.pending is not None and bool(unobserved_rows(context, span, last_scored).any()),
        zeros=int(np.count_nonzero(actual == 0)),
        not_counts=any((some != np.abs(np.rint(some))).any() for some in (actual[:_PROBE], actual)),
        series=int(np.count_nonzero(one_origin >= 0)),
        windows=int(np.count_nonzero(one_origin >= 0) + several.sum()),
        largest_error=float(errors.max()),
        total_error=float(errors.sum()),
        horizons=(int((earliest - origin).min()), int((latest - origin).max())) if len(origin) else (0, 0),
        fingerprint=data_fingerprint(context) if with_fingerprint else 0,
    )


def newest_actual(context: ScoringContext) -> int:
    return int(context.table.time.max(where=~np.isnan(context.table.actual), initial=-_FAR_STEP))
