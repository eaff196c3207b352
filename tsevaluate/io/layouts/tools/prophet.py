"""Prophet's `predict` returns its fit to the training data and its forecasts in one table, with no mark between."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from tsevaluate.io.layouts.assignment import RoleAssignment
from tsevaluate.io.layouts.roles import ORIGIN_ROLES
from tsevaluate.io.role_table import RoleTable

_FEWEST_FITTED = 15  # times; nobody fits Prophet to two weeks of days
# Of the training data's length. Prophet expects 25 changes of trend in that time, so two within this share.
_TREND_OPENS_WITHIN = 0.08


def flag_fitted_values(assignment: RoleAssignment, role_table: RoleTable, pasts: Sequence[RoleTable]) -> RoleTable:
    """A table with no cutoff is taken for a forecast only if the data that it was trained on can lie before it."""
    if not assignment.layout.may_hold_fit or assignment.history or assignment.roles.has(*ORIGIN_ROLES):
        return role_table
    if role_table.actual is not None and not {"trend", "yhat_lower"} & set(assignment.table.columns):
        return role_table  # any tool's forecasts may be called yhat
    timed = [own.time for own in (*pasts, role_table) if own.actual is not None]
    if not timed or not all(time.dtype.is_temporal() for time in (*timed, role_table.time)):
        return role_table
    observed, times = pl.concat([time.dt.epoch() for time in timed]).unique(), role_table.time.dt.epoch()
    certain = _has_certain_trend(assignment)
    doubtful, earlier = (
        times.filter(certain & times.is_in(observed.implode())).n_unique(),
        (observed < times.min()).sum(),
    )
    if doubtful < _FEWEST_FITTED or doubtful <= int(earlier) * (1 if certain.all() else _TREND_OPENS_WITHIN):
        return role_table
    problem = (
        f"{role_table.name} may hold Prophet's fit to its training data, which is no forecast: it covers {doubtful:,} "
        'observed times, and too few come before it. Add a column "cutoff" with the last date of training, or give the '
        "training data with --history. If each row was forecast from its own origin, add --horizon."
    )
    return replace(role_table, needs_horizon=problem)


def _has_certain_trend(assignment: RoleAssignment) -> pl.Series:
    """The trend's interval has no width on the training data, and opens soon after it."""
    if {"trend_lower", "trend_upper"} <= set(assignment.table.columns):
        return (assignment.values("trend_lower") == assignment.values("trend_upper")).fill_null(True)
    return pl.repeat(True, len(assignment.table), eager=True)
