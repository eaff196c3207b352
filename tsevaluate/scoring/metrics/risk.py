"""Risk-averse forms of a metric that is a plain mean of losses."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tsevaluate.errors import InputError
from tsevaluate.scoring.metric import Metric, Rows, Term

_FEWEST_IN_TAIL = 5  # origins, before their mean gets an interval


def with_spread(metric: Metric, multiple: float) -> Metric:
    """The mean loss plus a multiple of its standard deviation over rows."""
    _require_mean(metric, "risk_aversion")
    return replace(
        metric,
        name=f"{metric.name}_with_spread",
        label=f"{metric.title} plus {multiple:g} times its spread",
        terms=[metric.terms[0], partial(_squared, metric.terms[0])],
        finish=partial(_mean_and_spread, multiple),
    )


def in_the_tail(metric: Metric, share: float) -> Metric:
    """The mean loss over the worst `share` of origins (expected shortfall)."""
    _require_mean(metric, "tail")
    return replace(
        metric,
        name=f"{metric.name}_tail",
        label=f"{metric.title} in the worst {100 * share:g}% of origins",
        path=partial(_tail_mean, share),
        shortest_path=math.ceil(_FEWEST_IN_TAIL / share),
    )


def _require_mean(metric: Metric, key: str) -> None:
    if not metric.is_mean or metric.higher_is_better or metric.best is not None:
        raise InputError(
            f'{key} needs a metric that is a mean of losses, such as "cost" or "mae", not "{metric.name}".'
        )


def _squared(term: Term, rows: Rows) -> np.ndarray:
    return np.square(np.asarray(term(rows), float))


def _mean_and_spread(multiple: float, mean: Any, square: Any) -> Any:
    return mean + multiple * np.sqrt(np.maximum(square - mean**2, 0))


def _tail_mean(share: float, paths: np.ndarray) -> np.ndarray:
    count = max(1, round(share * paths.shape[1]))
    return np.partition(paths, -count, axis=1)[:, -count:].mean(axis=1)
