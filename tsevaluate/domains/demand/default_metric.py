"""The metric to judge on where the user names none. It follows the data, and never a candidate's errors."""

from functools import partial

import numpy as np

from tsevaluate.data.codes import sample_stride
from tsevaluate.decision.judging.task import EvaluationTask
from tsevaluate.decision.planning.coverage import CoverageSummary
from tsevaluate.scoring.context import ScoringContext

# A squared normal return is under a twentieth of its mean 18% of the time, and fat tails raise that. Sales that are
# not counts seldom come near: an exponential amount does so 5% of the time.
_TINY = 0.05  # of the forecast: an actual below this is tiny
_FEWEST_TINY = 0.12  # the share of tiny actuals from which they are taken for squared returns
_MOST_ZEROS = 0.1  # the share of zeros from which they are not
_FEWEST_ROWS = 50
_SAMPLE = 1000  # rows


def default_metric(task: EvaluationTask, incumbent: str | None, found: CoverageSummary) -> tuple[str, str]:
    """A metric's name, and a sentence on why."""
    zeros = found.zeros / found.rows.sum()
    if found.not_counts and zeros < _MOST_ZEROS and (variance_metric := _for_squares(task, incumbent)):
        title = task.metric(variance_metric).title
        return (
            variance_metric,
            f"{title} is used because the actuals scatter like squared returns, where MAE favours low forecasts.",
        )
    largest = found.largest_error / found.total_error if found.total_error else 0
    reasons = []
    if zeros > 0.5:
        reasons.append(f"{zeros:.0%} of the actuals are zero, where MAE would favour forecasting nothing")
    plain, scaled = ("rmse", "rmsse") if reasons else ("mae", "mase")
    why = f"RMSE is used because {reasons[0]}." if reasons else "MAE is the default."
    # With two or three like series, one holds about half by arithmetic alone.
    if found.series == 1 or largest <= max(0.5, min(0.8, 2 / found.series)):
        return plain, why
    reasons.append(f"one series would hold {largest:.1%} of the pooled error")
    for metric in map(task.metric, (scaled, f"{scaled}_1")):  # with under a season of history, scale by one step
        defined, rows = np.sum(task.parts.map(partial(_defined, column=str(metric.defined_where))), axis=0)
        if 2 * defined >= rows:
            return metric.name, f"{metric.title}, a scaled error, is used because {', and '.join(reasons)}."
    return plain, f"{why} One series holds {largest:.1%} of the error, but there is too little history to scale by."


def _defined(context: ScoringContext, column: str) -> tuple[int, int]:
    known = ~np.isnan(context.table.actual)
    return int(np.count_nonzero(known & ~np.isnan(context.shared(column)))), int(np.count_nonzero(known))


def _for_squares(task: EvaluationTask, incumbent: str | None) -> str | None:
    """Where the actuals look like squared returns: QLIKE, or RMSE if some forecast is not above zero."""
    table = task.parts.head.table
    rows = slice(None, None, sample_stride(len(table), _SAMPLE))
    sample = table.actual[rows]
    usual = table.models[incumbent][rows] if incumbent and incumbent in table.models else np.roll(sample, 1)
    if (sample < 0).any() or np.mean((sample > 0) & (sample < _TINY * usual)) < _FEWEST_TINY / 4:
        return None
    reference = incumbent if incumbent in table.models else "mean"
    actuals, forecasts = np.sum(task.parts.map(partial(_totals, model=str(reference))), axis=0)
    if not (actuals > 0 and forecasts > 0):
        return None
    job = partial(_scatter, model=str(reference), limit=_TINY * actuals / forecasts)
    scored, tiny, negative, not_positive = np.sum(task.parts.map(job), axis=0)
    if negative or scored < _FEWEST_ROWS or tiny < _FEWEST_TINY * scored:
        return None
    return "rmse" if not_positive else "qlike"


def _totals(context: ScoringContext, model: str) -> tuple[float, float]:
    actual, forecast = context.table.actual, context.column("forecast", model)
    both = ~np.isnan(actual + forecast)
    return actual[both].sum(), forecast[both].sum()


def _scatter(context: ScoringContext, model: str, limit: float) -> list[int]:
    """How many actuals there are, how many are tiny, how many negative, and how many forecasts are not above zero."""
    table, forecast = context.table, context.column("forecast", model)
    tiny = (table.actual > 0) & (table.actual < limit * forecast)
    not_positive = [table.models[name] <= 0 for name in context.models if name in table.models]
    return [
        int(np.count_nonzero(rows)) for rows in (table.actual + forecast >= 0, tiny, table.actual < 0, not_positive)
    ]
