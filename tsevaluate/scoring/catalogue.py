"""Find a metric by its name."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np

from tsevaluate.errors import InputError, unknown
from tsevaluate.scoring.metric import Metric, Rows
from tsevaluate.scoring.metrics import accuracy, demand, events, quantiles

MetricLike = str | Metric | Callable[[np.ndarray, np.ndarray], np.ndarray]

METRICS = {metric.name: metric for kind in (accuracy, demand, quantiles, events) for metric in kind.METRICS}
OF_TRADING = ("sharpe", "pnl")


def find_metric(metric: MetricLike) -> Metric:
    """A metric from its name, its declaration, or a function `loss(actual, forecast)` that gives a loss a row."""
    if isinstance(metric, Metric):
        return metric
    if callable(metric):
        return Metric(getattr(metric, "__name__", "loss").strip("<>"), [partial(_row_losses, metric)])
    if found := built_in(metric):
        return found
    if (name := str(metric).strip().lower()) in OF_TRADING:
        raise InputError(
            f'"{name}" scores trades, so it needs one-period prices or returns, and forecasts dated by the day of the '
            "decision. Use compare_signals or performance(simulate_trading(...)), or `compare FILE... --prices FILE`."
        )
    raise unknown("metric", metric, [*METRICS, "coverage_80"])


def built_in(metric: object) -> Metric | None:
    """The catalogue's metric of this name, if there is one. Some names hold a level, as coverage_80 does."""
    name = str(metric).strip().lower()
    if name in METRICS:
        return METRICS[name]
    if match := re.fullmatch(r"coverage_(\d\d?(\.\d+)?)", name):
        return quantiles.coverage(float(match[1]))
    if match := re.fullmatch(r"coverage_below_(\d\d?(\.\d+)?)", name):
        return quantiles.coverage_below(float(match[1]))
    if match := re.fullmatch(r"fz0_([1-4]?\d(\.\d+)?)", name):
        return quantiles.var_and_shortfall(float(match[1]))
    return None


def _row_losses(loss: Callable[[np.ndarray, np.ndarray], np.ndarray], rows: Rows) -> np.ndarray:
    values = np.asarray(loss(rows.actual.copy(), rows.forecast.copy()), float)
    if values.shape != rows.actual.shape:
        raise InputError(
            f"A metric function must return one loss for each row, not shape {values.shape}. "
            "Leave out the averaging, or declare a tse.Metric with terms and a finish."
        )
    return values
