"""How much each row weighs in a score that is in the data's units. The gate weighs its origins by that."""

from dataclasses import replace

import numpy as np

from tsevaluate.decision.rules.periods import Span
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.metric import Metric, Rows
from tsevaluate.stats.influence import deviation

SIZE = Metric("size", [], weighted_by="one")  # names the sums of `sizes`: the rows, and their weight


def sizes(context: ScoringContext, span: Span, by_series: bool) -> Metric:
    """A metric whose one term is each row's size: its series' scale, times any cost. Records are all of one size."""
    table = context.table
    if not by_series:
        return replace(SIZE, terms=[lambda rows: np.ones_like(rows.actual)])
    scale = context.memoized(_series_scale, span)
    has_costs = context.has("shortage_cost") and context.has("excess_cost")

    def size(rows: Rows) -> np.ndarray:
        values = scale.take(rows.pick(table.series))
        return values * (rows.derived("shortage_cost") + rows.derived("excess_cost")) if has_costs else values

    return replace(SIZE, terms=[size])


def _series_scale(context: ScoringContext, span: Span) -> np.ndarray:
    """The standard deviation of each series' actuals, or their level where they never vary.

    No forecast enters it, so no model can change how the origins are weighed for the others.
    """
    actual, left_out = context.table.actual, span.outside(context.table.time)
    total, rows = _series_sums(context, actual, left_out)
    squares = _series_sums(context, np.square(actual), left_out)[0]
    rows = np.maximum(rows, 1)
    spread = deviation(np.maximum(rows, 2), total / rows, squares / rows)
    return np.where(spread > 0, spread, np.abs(total / rows))


def series_errors(context: ScoringContext, model: str, left_out: np.ndarray | None) -> np.ndarray:
    """For each series, a model's total absolute error (row 0), and the number of errors in it (row 1)."""
    errors = context.column("forecast", model) - context.table.actual
    return _series_sums(context, np.abs(errors, out=errors), left_out)


def _series_sums(context: ScoringContext, values: np.ndarray, left_out: np.ndarray | None) -> np.ndarray:
    """For each series, the sum of the values that are known and not left out (row 0), and their number (row 1)."""
    table, runs = context.table, context.table.runs
    if left_out is not None:
        values = np.where(left_out, np.nan, values)
    totals, counts = runs.join(np.add, values), runs.lengths
    if np.isnan(totals.max()):
        unknown = np.isnan(values)
        totals, counts = runs.join(np.add, np.where(unknown, 0, values)), runs.join(np.add, ~unknown)
    return np.array([np.bincount(table.heads[0], own, table.n_series) for own in (totals, counts)])
