"""How much each row weighs in a score that is in the data's units. The gate weighs its origins by that."""

import numpy as np

from tsevaluate.scoring.metric import Metric
from tsevaluate.scoring.prepared import Prepared

SIZE = Metric("size", [lambda rows: rows["size"]], weighted_by="one")  # its sums: the rows, and their weight


def size_rows(prepared: Prepared, left_out: np.ndarray | None) -> None:
    """Make the column that `SIZE` reads, unless the subject gave one: each series' usual error, times any cost."""
    made, table = prepared.made, prepared.table
    if ("size", None) in made:
        return
    if ("usual_error", None) not in made:
        # Two models, because weights taken from the incumbent's errors alone would lean a test against it.
        total, rows = np.sum([series_errors(prepared, model, left_out) for model in prepared.models[:2]], axis=0)
        made["usual_error", None] = total / np.maximum(rows, 1)
    made["size", None] = table.runs.spread(made["usual_error", None].take(table.heads[0]))
    if prepared.has("shortage_cost") and prepared.has("excess_cost"):
        made["size", None] *= prepared.shared("shortage_cost") + prepared.shared("excess_cost")


def series_errors(prepared: Prepared, model: str, left_out: np.ndarray | None) -> np.ndarray:
    """For each series, a model's total absolute error (row 0), and the number of errors in it (row 1)."""
    if left_out is None and ("series_errors", model) in prepared.made:
        return prepared.made["series_errors", model]
    table, runs = prepared.table, prepared.table.runs
    errors = prepared.column("forecast", model) - table.actual
    np.abs(errors, out=errors)
    if left_out is not None:
        errors[left_out] = np.nan
    totals, counts = runs.join(np.add, errors), runs.lengths
    if np.isnan(totals.max()):
        counts = runs.join(np.add, ~np.isnan(errors))
        totals = runs.join(np.add, np.fmax(errors, 0, out=errors))
    found = np.array([np.bincount(table.heads[0], own, table.n_series) for own in np.broadcast_arrays(totals, counts)])
    if left_out is None:
        prepared.made["series_errors", model] = found
    return found
