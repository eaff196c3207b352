"""The metric to judge on where the user names none. It follows the data, and never a candidate's errors."""

from functools import partial

import numpy as np

from tsevaluate.decision.subject import Subject
from tsevaluate.decision.survey import Survey
from tsevaluate.scoring.prepared import Prepared


def default_metric(subject: Subject, found: Survey) -> tuple[str, str]:
    """A metric's name, and a sentence on why."""
    zeros = found.zeros / found.rows[0].sum()
    largest = found.largest_error / found.total_error if found.total_error else 0
    reasons = [f"{zeros:.0%} of the actuals are zero, where MAE would favour forecasting nothing"] * bool(zeros > 0.5)
    plain, scaled = ("rmse", "rmsse") if reasons else ("mae", "mase")
    why = f"RMSE is used because {reasons[0]}." if reasons else "MAE is the default."
    # With two or three like series, one holds about half by arithmetic alone.
    if found.series == 1 or largest <= max(0.5, min(0.8, 2 / found.series)):
        return plain, why
    reasons.append(f"one series would hold {largest:.1%} of the pooled error")
    for metric in map(subject.metric, (scaled, f"{scaled}_1")):  # with under a season of history, scale by one step
        defined, rows = np.sum(subject.parts.map(partial(_defined, column=str(metric.defined_where))), axis=0)
        if 2 * defined >= rows:
            return metric.name, f"{metric.title}, a scaled error, is used because {', and '.join(reasons)}."
    return plain, f"{why} One series holds {largest:.1%} of the error, but there is too little history to scale by."


def _defined(prepared: Prepared, column: str) -> tuple[int, int]:
    known = ~np.isnan(prepared.table.actual)
    return int(np.count_nonzero(known & ~np.isnan(prepared.shared(column)))), int(np.count_nonzero(known))
