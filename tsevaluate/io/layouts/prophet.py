"""Prophet's `predict` returns its fit to the training data and its forecasts in one table, with no mark between."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from tsevaluate.io.layouts.declared import PROPHET
from tsevaluate.io.layouts.draft import Draft
from tsevaluate.io.layouts.roles import MADE
from tsevaluate.io.role_table import RoleTable

_FEWEST_FITTED = 15  # times; nobody fits Prophet to two weeks of days


def doubt_fitted_values(draft: Draft, sheet: RoleTable, pasts: Sequence[RoleTable]) -> RoleTable:
    """A table with no cutoff is taken for a forecast only if the data that it was trained on can lie before it."""
    if draft.layout.name != PROPHET.name or draft.history or draft.roles.has(*MADE):
        return sheet
    if sheet.actual is not None and not {"trend", "yhat_lower"} & set(draft.table.columns):
        return sheet  # any tool's forecasts may be called yhat
    timed = [own.time for own in (*pasts, sheet) if own.actual is not None]
    if not timed or not all(time.dtype.is_temporal() for time in (*timed, sheet.time)):
        return sheet
    observed, times = pl.concat([time.dt.epoch() for time in timed]).unique(), sheet.time.dt.epoch()
    doubtful = times.filter(_has_certain_trend(draft) & times.is_in(observed.implode())).n_unique()
    if doubtful < _FEWEST_FITTED or doubtful <= (observed < times.min()).sum():
        return sheet
    problem = (
        f"{sheet.name} may hold Prophet's fit to its training data, which is no forecast: it covers {doubtful:,} "
        'observed times, and fewer come before it. Add a column "cutoff" with the last date of training, or give the '
        "training data with --history. If each row was forecast from its own origin, add --horizon."
    )
    return replace(sheet, needs_horizon=problem)


def _has_certain_trend(draft: Draft) -> pl.Series:
    """The trend's interval has no width on the training data, and opens soon after it."""
    if {"trend_lower", "trend_upper"} <= set(draft.table.columns):
        return (draft.values("trend_lower") == draft.values("trend_upper")).fill_null(True)
    return pl.repeat(True, len(draft.table), eager=True)
