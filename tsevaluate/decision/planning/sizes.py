"""How much each row weighs in a score that is in the data's units. The gate weighs its origins by that."""

import numpy as np

from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.metric import Metric
from tsevaluate.stats.moments import deviation

SIZE = Metric("size", [lambda rows: rows.derived("size")], weighted_by="one")  # its sums: the rows, and their weight


def size_rows(context: ScoringContext, left_out: np.ndarray | None) -> None:
    """Make the column that `SIZE` reads, unless the subject gave one: each series' scale, times any cost."""
    made, table = context.made, context.table
    if ("size", None) in made:
        return
    if ("series_scale", None) not in made:
        made["series_scale", None] = _series_scale(context, left_out)
    made["size", None] = table.runs.spread(made["series_scale", None].take(table.heads[0]))
    if context.has("shortage_cost") and context.has("excess_cost"):
        made["size", None] *= context.shared("shortage_cost") + context.shared("excess_cost")


def _series_scale(context: ScoringContext, left_out: np.ndarray | None) -> np.ndarray:
    """The standard deviation of each series' actuals, or their level where they never vary.

    No forecast enters it, so no model can change how the origins are weighed for the others.
    """
    actual = context.table.actual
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
    return np.array([np.bincount(table.heads[0], own, table.n_series) for own in np.broadcast_arrays(totals, counts)])
