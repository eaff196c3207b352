"""From tables to sheets: the order in which their roles are worked out."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from tsevaluate.errors import InputError, unknown
from tsevaluate.io import limits
from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.across import unpivot
from tsevaluate.io.layouts.by_origin import stack_origins
from tsevaluate.io.layouts.competitions import unpivot_competitions
from tsevaluate.io.layouts.declared import PLAIN, apply_layout
from tsevaluate.io.layouts.doubts import settle_doubts
from tsevaluate.io.layouts.draft import Draft
from tsevaluate.io.layouts.hubs import read_hubs, refuse_weeks_beside_days
from tsevaluate.io.layouts.long_form import find_long_form, find_quantile_columns, refuse_unused_width
from tsevaluate.io.layouts.long_names import find_issue_dates
from tsevaluate.io.layouts.naming import name_models
from tsevaluate.io.layouts.prophet import doubt_fitted_values
from tsevaluate.io.layouts.quantiles import exact_level
from tsevaluate.io.layouts.records import number_records
from tsevaluate.io.layouts.roles import match, recognise, requested, stated_roles
from tsevaluate.io.layouts.row_order import ROW, count_rows, is_timed_by_row
from tsevaluate.io.layouts.samples import summarise_samples
from tsevaluate.io.layouts.series import find_series
from tsevaluate.io.layouts.sorting import sort_out
from tsevaluate.io.layouts.versions import split_versions
from tsevaluate.io.layouts.when import find_time, whole_steps
from tsevaluate.io.readers.dates import read_times
from tsevaluate.io.readers.numbers import read_numbers
from tsevaluate.io.readers.table import Table, tidy_column
from tsevaluate.io.role_table import RoleTable


def to_sheets(forecasts: Sequence[Table], histories: Sequence[Table], complete: bool) -> list[RoleTable]:
    """`complete` says that these are all the tables there are, so a mapped name that they lack is an error."""
    tables = [*forecasts, *histories]
    refuse_empty(tables)
    by_row = complete and len(tables) == 1 and is_timed_by_row(tables[0])
    if tables and complete:
        _refuse_unknown_columns(tables, [ROW] if by_row else [])
    drafts = [Draft(own, stated_roles(own), own.is_history or at >= len(forecasts)) for at, own in enumerate(tables)]
    if by_row:
        count_rows(drafts[0])
    _fill_in_kinds([draft for draft in drafts if not draft.history])
    drafts = [part for draft in unpivot_competitions(read_hubs(drafts)) for part in _alone(draft)]
    refuse_unused_width(drafts if complete else [])
    drafts = sort_out(drafts)
    refuse_empty([draft.table for draft in drafts])  # stacking its columns leaves out a table's empty cells
    find_series(drafts)
    settle_doubts(drafts)
    number_records(drafts)
    name_models(drafts)
    made = [(draft, sheet) for draft in drafts for sheet in _sheets(draft)]
    pasts = [sheet for _, sheet in made if sheet.is_history]
    sheets = [doubt_fitted_values(draft, sheet, pasts) for draft, sheet in made]
    refuse_weeks_beside_days(sheets)
    return sheets


def refuse_empty(tables: Sequence[Table]) -> None:
    for table in tables:
        if len(table.columns) == 1 and table.typed_by_hand:
            raise InputError(f"{table.name} has only one column. If it should have more, give their --separator.")
        if not len(table):
            raise InputError(f"{table.name} has a header but no rows. Check the export that made it.")


def _refuse_unknown_columns(tables: Sequence[Table], added: Sequence[str]) -> None:
    columns = list(dict.fromkeys(column for table in tables for column in table.columns))
    for _, name in requested(tables[0].options, columns):
        if name not in added and not any(match(name, table.columns) for table in tables):
            raise InputError(f"{tables[0].name}: {unknown('column', name, columns)}")


def _fill_in_kinds(drafts: Sequence[Draft]) -> None:
    """A model that starts late, or stops early, is empty in some pieces of a table. It skips their rows."""
    pieces: dict[frozenset[str], list[Draft]] = {}
    for draft in drafts:
        pieces.setdefault(frozenset(draft.table.columns), []).append(draft)
    for columns, alike in pieces.items():
        if len(alike) < 2:
            continue
        for column in columns:
            kinds = [draft.table.kind(column) for draft in alike]
            if "number" not in kinds or names.is_id(column):
                continue
            for draft, kind in zip(alike, kinds, strict=True):
                if kind == "empty":
                    draft.table.kinds[column] = "number"
                    draft.empty.add(column)


def _alone(draft: Draft) -> list[Draft]:
    """All that can be told without looking at the other tables."""
    if draft.layout is PLAIN:
        draft.layout = apply_layout(draft.table, draft.roles)
        if not draft.history:
            summarise_samples(draft.table, draft.roles)
        draft = unpivot(stack_origins(draft))
    recognise(draft.table, draft.roles)
    find_issue_dates(draft)
    find_time(draft)
    if draft.history:
        return [draft]
    find_quantile_columns(draft)
    find_long_form(draft)
    return split_versions(draft)


def _sheets(draft: Draft) -> list[RoleTable]:
    sheet = _keyed(draft)
    first, *rest = [sheet] if draft.history else _with_forecasts(sheet, draft)
    table = draft.table
    # Reading columns can add notes, so these come last.
    return [replace(first, dropped=dict(table.dropped), notes=tuple(dict.fromkeys(table.notes))), *rest]


def _keyed(draft: Draft) -> RoleTable:
    """All but the forecasts."""
    table, roles = draft.table, draft.roles
    dated = roles.columns("time", "vintage") if draft.history else roles.columns("time", "origin", "issued")
    (time, *made), period = read_times(table, dated, roles.columns("series", "model", "level"), roles.one.get("origin"))
    limits.MODELS.check(len(draft.models.keys() | draft.quantiles.keys()), table.name)
    second = made[0] if made else None
    return RoleTable(
        table.name,
        time,
        {key: table.labels(key) for key in roles.many["series"]},
        period,
        origin=None if draft.history else second,
        vintage=second if draft.history else None,
        actual=draft.values(roles.one["actual"]) if roles.has("actual") else None,
        extras=_extras(draft),
        scale_from_first_sale=draft.scale_from_first_sale,
        season=draft.season,
        lines=table.lines,
        layout=draft.layout.name,
        roles=_roles(draft),
    )


def _with_forecasts(sheet: RoleTable, draft: Draft) -> list[RoleTable]:
    """One sheet, and in the long form one more for each column of quantiles."""
    table, one = draft.table, draft.roles.one
    horizon, issued = one.get("horizon"), "issued" in one
    backcasts = issued and horizon and table.kind(horizon) == "number" and (draft.values(horizon) < 0).any()
    sheet = replace(
        sheet,
        horizon=whole_steps(table, horizon) if horizon and sheet.origin is None else None,
        one_origin=draft.one_origin and sheet.origin is None and not horizon,
        issued=issued,
        nowcasts=draft.nowcasts or draft.layout.nowcasts or bool(backcasts),
    )
    quantiles = {model: {q: draft.values(c) for q, c in own.items()} for model, own in draft.quantiles.items()}
    if "model" not in one:
        models = {model: draft.values(column) for model, column in draft.models.items()}
        return [replace(sheet, models=models, quantiles=quantiles)]
    forecast = draft.values(one["forecast"]) if "forecast" in one else None
    sheet = replace(sheet, model=_model_names(table, one["model"], forecast))
    parts = [] if forecast is None else [replace(sheet, forecast=forecast, level=_levels(table, one.get("level")))]
    for level, column in (pair for levels in quantiles.values() for pair in levels.items()):
        parts.append(replace(sheet, forecast=column, level=pl.repeat(level, len(table), dtype=pl.Float64, eager=True)))
    return parts


def _roles(draft: Draft) -> dict[str, list[str]]:
    one, many = draft.roles.one, draft.roles.many
    roles = {"series": many["series"]} | {role: [one[role]] for role in names.SINGLE_ROLES if role in one}
    roles["models"] = list(draft.models.values())
    roles["quantiles"] = draft.quantile_columns
    roles |= {"segments": [*draft.labels, *many["segment"]], "other numbers": _other_numbers(draft)}
    used = {column for columns in roles.values() for column in columns}
    return roles | {"not used": [column for column in draft.table.columns if column not in used]}


def _other_numbers(draft: Draft) -> list[str]:
    return [column for column in draft.numbers if not names.is_row_number(column)]


def _extras(draft: Draft) -> dict[str, pl.Series]:
    table, roles = draft.table, draft.roles
    extras = {column: table.labels(column) for column in [*draft.labels, *roles.many["segment"]]}
    for column in _other_numbers(draft):
        extras[column] = draft.values(column)
    for role in names.EXTRA_ROLES:
        if role in roles.one:
            extras[role] = table.labels(roles.one[role]) if role == "group" else draft.values(roles.one[role])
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
        levels = levels / 100
        distinct = levels.unique().drop_nulls()
    if (outside := ~levels.is_between(0, 1, closed="none")).any():
        raise table.fault(name, outside.arg_true()[0], "which is not a quantile level. Levels lie between 0 and 1.")
    limits.LEVELS.check(distinct.round(6).n_unique(), f'{table.name}: column "{name}"')
    exact = pl.Series([exact_level(level) for level in distinct], dtype=pl.Float64)
    return levels if exact.equals(distinct) else levels.replace(distinct, exact)
