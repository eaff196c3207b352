"""Read each column as its role requires, and build the `RoleTable`."""

from dataclasses import replace

import polars as pl

from tsevaluate.io import limits
from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.assignment import RoleAssignment
from tsevaluate.io.layouts.columns.quantiles import exact_level
from tsevaluate.io.layouts.columns.time import whole_steps
from tsevaluate.io.readers.dates import read_times
from tsevaluate.io.readers.numbers import read_numbers
from tsevaluate.io.readers.table import Table, tidy_column
from tsevaluate.io.role_table import RoleTable


def role_tables_of(assignment: RoleAssignment) -> list[RoleTable]:
    role_table = _keyed(assignment)
    first, *rest = [role_table] if assignment.history else _with_forecasts(role_table, assignment)
    table = assignment.table
    # Reading columns can add notes, so these come last.
    return [replace(first, dropped=dict(table.dropped), notes=tuple(dict.fromkeys(table.notes))), *rest]


def _keyed(assignment: RoleAssignment) -> RoleTable:
    """The keys, times, actuals and extra columns, without the forecasts."""
    table, roles = assignment.table, assignment.roles
    dated = roles.columns("time", "vintage") if assignment.history else roles.columns("time", "origin", "issued")
    (time, *made), period = read_times(table, dated, roles.columns("series", "model", "level"), roles.one.get("origin"))
    limits.MODELS.check(len(assignment.models.keys() | assignment.quantiles.keys()), table.name)
    second = made[0] if made else None
    return RoleTable(
        table.name,
        time,
        {key: table.labels(key) for key in roles.many["series"]},
        period,
        origin=None if assignment.history else second,
        vintage=second if assignment.history else None,
        actual=assignment.values(roles.one["actual"]) if roles.has("actual") else None,
        extras=_extras(assignment),
        scale_from_first_sale=assignment.scale_from_first_sale,
        season=assignment.season,
        empty_columns=tuple(assignment.empty_columns),
        lines=table.lines,
        read_whole=assignment.layout.read_whole,
        layout=assignment.layout.name,
        roles=_roles(assignment),
    )


def _with_forecasts(role_table: RoleTable, assignment: RoleAssignment) -> list[RoleTable]:
    """One table, and in the long form one more for each column of quantiles."""
    table, one = assignment.table, assignment.roles.one
    horizon, issued = one.get("horizon"), "issued" in one
    backcasts = issued and horizon and table.kind(horizon) == "number" and (assignment.values(horizon) < 0).any()
    role_table = replace(
        role_table,
        horizon=whole_steps(table, horizon) if horizon and role_table.origin is None else None,
        one_origin=assignment.one_origin and role_table.origin is None and not horizon,
        issued=issued,
        nowcasts=assignment.nowcasts or assignment.layout.nowcasts or bool(backcasts),
    )
    quantiles = {
        model: {q: assignment.values(c) for q, c in own.items()} for model, own in assignment.quantiles.items()
    }
    if "model" not in one:
        models = {model: assignment.values(column) for model, column in assignment.models.items()}
        return [replace(role_table, models=models, quantiles=quantiles)]
    forecast = assignment.values(one["forecast"]) if "forecast" in one else None
    role_table = replace(role_table, model=_model_names(table, one["model"], forecast))
    parts = [] if forecast is None else [replace(role_table, forecast=forecast, level=_levels(table, one.get("level")))]
    for level, column in (pair for levels in quantiles.values() for pair in levels.items()):
        parts.append(
            replace(role_table, forecast=column, level=pl.repeat(level, len(table), dtype=pl.Float64, eager=True))
        )
    return parts


def _roles(assignment: RoleAssignment) -> dict[str, list[str]]:
    one, many = assignment.roles.one, assignment.roles.many
    roles = {"series": many["series"]} | {role: [one[role]] for role in names.SINGLE_ROLES if role in one}
    roles["models"] = list(assignment.models.values())
    roles["quantiles"] = assignment.quantile_columns
    roles |= {"segments": [*assignment.labels, *many["segment"]], "other numbers": _other_numbers(assignment)}
    used = {column for columns in [*roles.values(), assignment.roles.joined_in_time] for column in columns}
    return roles | {"not used": [column for column in assignment.table.columns if column not in used]}


def _other_numbers(assignment: RoleAssignment) -> list[str]:
    return [column for column in assignment.numbers if not names.is_row_number(column)]


def _extras(assignment: RoleAssignment) -> dict[str, pl.Series]:
    table, roles = assignment.table, assignment.roles
    extras = {column: table.labels(column) for column in [*assignment.labels, *roles.many["segment"]]}
    for column in _other_numbers(assignment):
        extras[column] = assignment.values(column)
    for role in names.EXTRA_ROLES:
        if role in roles.one:
            extras[role] = table.labels(roles.one[role]) if role == "group" else assignment.values(roles.one[role])
    return extras


def _model_names(table: Table, name: str, forecast: pl.Series | None) -> pl.Series:
    """Each row's model, or null where the row holds only an actual."""
    column = table.labels(name)
    distinct = column.unique()
    limits.MODELS.check(len(distinct) - distinct.has_nulls(), f'{table.name}: column "{name}"')
    absent = distinct.filter(distinct.cast(pl.String).is_in(["NA", "", "NaN", "nan", "NULL", "null", "#N/A"]))
    if len(absent):
        column = column.cast(pl.String).replace(absent.cast(pl.String), None)
    if forecast is not None and column.has_nulls() and (lost := column.is_null() & forecast.is_not_nan()).any():
        raise table.fault(name, lost.arg_true()[0], "but the row has a forecast. Name its model, or remove the row.")
    return column


def _levels(table: Table, name: str | None) -> pl.Series | None:
    if name is None:
        return None
    if table.columns[name].dtype == pl.String:
        cells = tidy_column(table.columns[name])
        table.columns[name] = table.columns[name].set(cells.is_in(["mean", "point"]).fill_null(False), None)
    levels = read_numbers(table, name).fill_nan(None)
    distinct = levels.unique().drop_nulls()
    if len(distinct) and distinct.is_between(1, 100, closed="left").all():
        levels = levels / 100
        distinct = levels.unique().drop_nulls()
    if (outside := ~levels.is_between(0, 1, closed="none")).any():
        raise table.fault(name, outside.arg_true()[0], "which is not a quantile level. Levels lie between 0 and 1.")
    limits.LEVELS.check(distinct.round(6).n_unique(), f'{table.name}: column "{name}"')
    exact = pl.Series([exact_level(level) for level in distinct], dtype=pl.Float64)
    return levels if exact.equals(distinct) else levels.replace(distinct, exact)
