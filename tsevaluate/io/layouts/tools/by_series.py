"""Tables with a column for each series, as darts writes them."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from tsevaluate.io.layouts.assignment import Layout, RoleAssignment
from tsevaluate.io.layouts.melting import melt
from tsevaluate.io.layouts.roles import Roles
from tsevaluate.io.layouts.samples import LEVELS, quantiles_of
from tsevaluate.io.layouts.tools.by_origin import BY_ORIGIN
from tsevaluate.io.readers.numbers import read_numbers

BY_SERIES = Layout("a column for each series", unnamed_model=True)
_HUGE = 1e200  # still refused as too large, but safe to average


def _components(assignment: RoleAssignment) -> dict[str, list[str]]:
    """Columns by the series that they belong to, with samples (north_s0, north_s1) under their series."""
    found: dict[str, list[str]] = {owner: [] for owner in assignment.quantiles}
    for column in assignment.numbers:
        found.setdefault(re.sub(r"_s\d+$", "", column), []).append(column)
    return found


def stack_if_by_series(assignments: list[RoleAssignment], past: list[RoleAssignment]) -> list[RoleAssignment]:
    """Columns are series, not models, where the forecasts and the actuals have the same ones."""
    named = {
        c
        for assignment in past
        if not assignment.roles.has("actual") and not assignment.labels
        for c in assignment.numbers
    }
    if not named:
        return assignments
    across = [
        assignment
        for assignment in assignments
        if not (assignment.history or assignment.roles.has("series", "actual", "model", "forecast"))
        and (own := _components(assignment)).keys() <= named
        and (len(own) > 1 or any(len(columns) > 1 for columns in own.values()))
    ]
    stacked = [
        own.table.text(key) for own in assignments if own.layout is BY_ORIGIN for key in own.roles.many["series"]
    ]
    if not across and not any(set(series.unique()) <= named for series in stacked):
        return assignments
    return [
        stack_series(assignment)
        if assignment in across or (assignment.history and not assignment.roles.has("actual"))
        else assignment
        for assignment in assignments
    ]


def stack_series(assignment: RoleAssignment) -> RoleAssignment:
    table = replace(assignment.table, columns=dict(assignment.table.columns))
    parts: list[tuple[str, float | None, str]] = [
        (o, q, c) for o, qs in assignment.quantiles.items() for q, c in qs.items()
    ]
    by_series = {c: [c] for c in assignment.numbers} if assignment.history else _components(assignment)
    for series, columns in by_series.items():
        if len(columns) > 1:
            samples = np.column_stack([read_numbers(table, column).to_numpy() for column in columns])
            samples = np.clip(samples, -_HUGE, _HUGE)
            for level, values in zip(LEVELS, quantiles_of(samples), strict=True):
                name = f"{series} at {level}"
                table.columns[name] = pl.Series(name, values)
                parts.append((series, level, name))
            table.columns[columns[0]] = pl.Series(columns[0], samples.mean(axis=1))
        parts += [(series, None, column) for column in columns[:1]]
    if not parts:
        return assignment
    kept = list(assignment.roles.one.values())
    melted, which, values = melt(table, kept, [column for _, _, column in parts])
    roles = Roles([], dict(assignment.roles.one), joined_in_time=assignment.roles.joined_in_time)
    long = RoleAssignment(melted, roles, assignment.history, BY_SERIES, one_origin=True)
    series_names, levels, _ = zip(*parts, strict=True)
    long.add("series", "series", pl.Series(series_names).gather(which))
    long.add("actual" if assignment.history else "forecast", "value", values)
    if any(levels):
        long.add("level", "level", pl.Series(levels, dtype=pl.Float64).gather(which))
    return long
