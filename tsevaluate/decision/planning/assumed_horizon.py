"""A table with no origins counts as forecast one step ahead. If it was further, baselines saw more than its models."""

from collections.abc import Sequence

import numpy as np

from tsevaluate.data.history import History
from tsevaluate.scoring.baselines import BASELINES
from tsevaluate.scoring.context import ScoringContext

_SERIES, _ROWS = 200, 20_000  # that are looked at
# The autocorrelation of errors. It is 0 for a sound forecast one step ahead, and 0.5 for a random walk's two ahead.
_PERSISTENT = 0.2
_HARDLY_HELPED = ("mean", "zero")  # by seeing the latest actuals


def doubtful_baselines(head: ScoringContext, candidates: Sequence[str]) -> tuple[str, ...]:
    """The baselines that may owe a win to the assumed horizon, and so may reject nothing."""
    table = head.table
    if not table.horizon_assumed:
        return ()
    rows = np.flatnonzero(table.series < table.series.min() + _SERIES)[:_ROWS]
    errors = (table.models[model][rows] - table.actual[rows] for model in candidates if model in table.models)
    if any(_persist(History.of(table.series[rows], table.time[rows], own, table.n_series)) for own in errors):
        rules = [rule for rule in BASELINES if rule not in _HARDLY_HELPED]
    else:  # hourly forecasts are seldom made an hour ahead, and the last value is hard to beat only if they were
        rules = ["naive"] if table.calendar.weekly_season else []
    return tuple(name for name, rule in head.baselines.items() if rule in rules)


def _persist(errors: History) -> bool:
    """Whether a series' errors carry over to its next step, as they do where the last actual was not yet known."""
    bias = np.bincount(errors.track, errors.value) / np.maximum(np.bincount(errors.track), 1)
    unbiased = errors.value - bias[errors.track]
    follows = (np.diff(errors.track) == 0) & (np.diff(errors.time) == 1)
    earlier, later = unbiased[:-1][follows], unbiased[1:][follows]
    return bool(earlier @ later > _PERSISTENT * np.linalg.norm(earlier) * np.linalg.norm(later))
