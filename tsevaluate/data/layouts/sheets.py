"""From tables to sheets: the order in which their roles are worked out."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from tsevaluate.data import limits
from tsevaluate.data.layouts import names
from tsevaluate.data.layouts.across import split_versions, unpivot
from tsevaluate.data.layouts.competitions import unpivot_competitions
from tsevaluate.data.layouts.declared import PLAIN, apply_layout
from tsevaluate.data.layouts.draft import Draft
from tsevaluate.data.layouts.naming import name_models
from tsevaluate.data.layouts.records import number_records
from tsevaluate.data.layouts.roles import match, recognise, requested, stated_roles
from tsevaluate.data.layouts.series import find_series
from tsevaluate.data.layouts.values import find_forecast_columns, sort_out
from tsevaluate.data.layouts.when import find_time, whole_steps
from tsevaluate.data.reading.dates import read_times
from tsevaluate.data.reading.numbers import read_numbers
from tsevaluate.data.reading.table import Table, tidy_column
from tsevaluate.data.sheet import Sheet
from tsevaluate.errors import InputError, listing, unknown


def to_sheets(forecasts: Sequence[Table], histories: Sequence[Table], complete: bool) -> list[Sheet]:
    """`complete` says that these are all the tables there are, so what they lack is an error."""
    tables = [*forecasts, *histories]
    refuse_empty(tables)
    if tables and (complete or forecasts):
        _refuse_unknown_columns(tables)
    drafts = [Draft(table, stated_roles(table), history=at >= len(forecasts)) for at, table in enumerate(tables)]
    drafts = [part for draft in unpivot_competitions(drafts) for part in _alone(draft)]
    drafts = sort_out(drafts, complete)
    find_series(drafts)
    number_records(drafts)
    name_models(drafts)
    return [sheet for draft in drafts for sheet in _sheets(draft)]


def refuse_empty(tables: Sequence[Table]) -> None:
    for table in tables:
        if len(table.columns) == 1 and table.typed_by_hand:
            raise InputError(f"{table.name} has only one column. If it should have more, give their --separator.")
        if not len(table):
            raise InputError(f"{table.name} has a header but no rows. Check the export that made it.")


def _refuse_unknown_columns(tables: Sequence[Table]) -> None:
    columns = list(dict.fromkeys(column for table in tables for column in table.columns))
    for _, name in requested(tables[0].options, columns):
        if not any(match(name, table.columns) for table in tables):
            raise InputError(f"{tables[0].name}: {unknown('column', name, columns)}")


def _alone(draft: Draft) -> list[Draft]:
    """All that can be told without looking at the other tables."""
    if draft.layout is PLAIN:
        draft.layout = apply_layout(draft.table, draft.roles)
        draft = unpivot(draft)
    recognise(draft.table, draft.roles)
    find_time(draft)
    find_forecast_columns(draft)
    return split_versions(draft)


def _sheets(draft: Draft) -> list[Sheet]:
    table, roles, one = draft.table, draft.roles, draft.roles.one
    made = "vintage" if draft.history else "issued" if "issued" in one else "origin"
    dated = [one[role] for role in ("time", made) if role in one]
    within = [*roles.many["series"], *(one[role] for role in ("model", "level") if role in one)]
    times, period = read_times(table, dated, within, one.get("origin"))
    second = times[1] if len(times) > 1 else None
    limits.MODELS.check(len(draft.models.keys() | draft.quantiles.keys()), table.name)

    def number(role: str) -> pl.Series | None:
        return read_numbers(table, one[role]) if role in one else None

    sheet = Sheet(
        table.name,
        times[0],
        {key: table.labels(key) for key in roles.many["series"]},
        period,
        actual=number("actual"),
        extras=_extras(draft),
        scale_from_first_sale=draft.scale_from_first_sale,
        season=draft.season,
        lines=table.lines,
        layout=draft.layout.name,
        roles=_roles(draft),
    )
    if draft.history:
        return [_finished(replace(sheet, vintage=second), draft)]
    horizon = one.get("horizon")
    backcasts = (
        made == "issued" and horizon and table.kind(horizon) == "number" and (read_numbers(table, horizon) < 0).any()
    )
    sheet = replace(
        sheet,
        origin=second,
        horizon=whole_steps(table, horizon) if horizon and second is None else None,
        one_origin=draft.one_origin and second is None and not horizon,
        issued=made == "issued",
        nowcasts=draft.nowcasts or draft.layout.nowcasts or bool(backcasts),
    )
    quantiles = {model: {q: read_numbers(table, c) for q, c in own.items()} for model, own in draft.quantiles.items()}
    if "model" not in one:
        models = {model: read_numbers(table, column) for model, column in draft.models.items()}
        return [_finished(replace(sheet, models=models, quantiles=quantiles), draft)]
    forecast = number("forecast")
    sheet = replace(sheet, model=_model_names(table, one["model"], forecast))
    parts = [] if forecast is None else [replace(sheet, forecast=forecast, level=_levels(table, one.get("level")))]
    for level, column in (pair for levels in quantiles.values() for pair in levels.items()):
        parts.append(replace(sheet, forecast=column, level=pl.repeat(level, len(table), dtype=pl.Float64, eager=True)))
    return [_finished(parts[0], draft), *parts[1:]]


def _roles(draft: Draft) -> dict[str, list[str]]:
    one, many = draft.roles.one, draft.roles.many
    roles = {"series": many["series"]} | {role: [one[role]] for role in names.SINGLE_ROLES if role in one}
    roles["models"] = list(draft.models.values())
    roles["quantiles"] = [column for levels in draft.quantiles.values() for column in levels.values()]
    roles |= {"segments": [*draft.labels, *many["segment"]], "other numbers": _other_numbers(draft)}
    used = {column for columns in roles.values() for column in columns}
    return roles | {"not used": [column for column in draft.table.columns if column not in used]}


def _other_numbers(draft: Draft) -> list[str]:
    return [column for column in draft.numbers if not names.is_row_number(column)]


def _finished(sheet: Sheet, draft: Draft) -> Sheet:
    """Reading columns can add notes, so these come last."""
    table, notes = draft.table, list(draft.table.notes)
    unused = [column for column in draft.roles.free if table.kind(column) == "time"]
    if unused and not (draft.history or sheet.origin is not None or sheet.horizon is not None):
        notes.append(
            f"The dates in {listing(unused, 4)} were not used. If they say when each forecast was made, "
            "add --column origin=NAME (the last time seen) or --column issued=NAME."
        )
    return replace(sheet, dropped=dict(table.dropped), notes=tuple(dict.fromkeys(notes)))


def _extras(draft: Draft) -> dict[str, pl.Series]:
    table, roles = draft.table, draft.roles
    extras = {column: table.labels(column) for column in [*draft.labels, *roles.many["segment"]]}
    for column in _other_numbers(draft):
        extras[column] = read_numbers(table, column)
    for role in names.EXTRA_ROLES:
        if role in roles.one:
            extras[role] = table.labels(roles.one[role]) if role == "group" else read_numbers(table, roles.one[role])
    return extras


def _model_names(table: Table, name: str, forecast: pl.Series | None) -> pl.Series:
    """With null on the rows that hold only an actual."""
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
        levels, distinct = levels / 100, distinct / 100
    if (outside := ~levels.is_between(0, 1, closed="none")).any():
        raise table.fault(name, outside.arg_true()[0], "which is not a quantile level. Levels lie between 0 and 1.")
    limits.LEVELS.check(distinct.round(9).n_unique(), f'{table.name}: column "{name}"')
    return levels
