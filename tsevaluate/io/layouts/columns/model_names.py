"""What each model is called, where its column does not say: after its file, its folder, or its key in a dict."""

import re
from pathlib import PurePath

import polars as pl

from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.assignment import RoleAssignment
from tsevaluate.io.layouts.names import plain
from tsevaluate.io.readers.table import without_nan

_KIND_WORDS = names.FORECAST_FILES | {"quantile", "quantiles", "interval", "intervals", "point", "mean", "samples"}
_DATE = r"[-_ .]*(?<!\d)(19|20)\d\d([-_]?\d\d[-_]?\d\d|[-_]?W?\d\d)(?!\d)"  # in a name: 2024-03-31, 202403, 2024-W13


def join_rounds(assignments: list[RoleAssignment]) -> None:
    """Make one model of files such as ets_2024-01.csv and ets_2024-02.csv, or 2024-01/ets.csv and 2024-02/ets.csv.

    Files that forecast the same rows stay apart, as dated versions, and so do any that the user named as models.
    """
    by_file = [own for own in assignments if not (own.history or own.table.labelled or own.roles.has("model"))]
    dated = [own for own in by_file if re.search(_DATE, own.table.label or "")]
    if len({own.table.label for own in dated}) < 2 or any(own.table.label in own.known for own in dated):
        return
    paths = [PurePath(own.table.name) for own in dated]
    for place in zip(
        *([PurePath(path.name.removesuffix(".gz")).stem, *path.parent.parts[::-1]] for path in paths), strict=False
    ):
        groups: dict[str, list[RoleAssignment]] = {}
        for assignment, name in zip(dated, place, strict=True):
            groups.setdefault(re.sub(_DATE, "", name).strip("-_ "), []).append(assignment)
        if "" not in groups and not any(map(_share_rows, groups.values())):
            for label, group in groups.items() if len(groups) < len(dated) else ():
                for assignment in group:
                    assignment.table.label = label
            return


def name_models(assignments: list[RoleAssignment]) -> None:
    assignments = [
        assignment for assignment in assignments if not assignment.history and not assignment.roles.has("model")
    ]
    for assignment in assignments:
        _adopt_bare_quantiles(assignment)
    labels = {assignment.table.label for assignment in assignments}
    if any(assignment.empty_here for assignment in assignments):
        # Tables with the same rows are no pieces of one table: they share a header, and each fills its own columns.
        for assignment in _forecasting_same_rows(assignments):
            _forget_empty(assignment)
    rivals = _forecasting_same_rows(assignments) if len(labels) > 1 else set()
    pointed = {_stem(assignment): assignment.table.label for assignment in assignments if _has_point(assignment)}
    for assignment in assignments:
        table, own = assignment.table, _models_of(assignment)
        label = table.label if _has_point(assignment) or table.labelled else pointed.get(_stem(assignment), table.label)
        if assignment.roles.has("level"):
            assignment.add("model", "model", pl.repeat(label or "forecast", len(table), eager=True))
        elif len(own) == 1 and _goes_by_label(assignment, own[0], len(labels) > 1, assignment in rivals):
            _rename(assignment, {own[0]: label or "forecast"})
        elif label and (assignment in rivals or (table.labelled and len(labels) > 1)):
            _rename(assignment, {model: f"{label} {model}".strip() for model in own})
        else:
            _rename(assignment, {"": "forecast"})


def _forget_empty(assignment: RoleAssignment) -> None:
    assignment.models = {
        model: column for model, column in assignment.models.items() if column not in assignment.empty_here
    }
    assignment.quantiles = {
        model: own for model, own in assignment.quantiles.items() if set(own.values()) - assignment.empty_here
    }


def _models_of(assignment: RoleAssignment) -> list[str]:
    return list(dict.fromkeys([*assignment.models, *assignment.quantiles]))


def _has_point(assignment: RoleAssignment) -> bool:
    levels = (without_nan(assignment.table.columns[column]) for column in assignment.roles.columns("level"))
    return bool(assignment.models) or any(own.has_nulls() for own in levels)


def _stem(assignment: RoleAssignment) -> tuple[str, ...]:
    """The words of a file's name that name its model: the same for pred_drift.csv and quantiles_drift.csv."""
    return tuple(word for word in plain(assignment.table.label or "").split("_") if word not in _KIND_WORDS)


def _adopt_bare_quantiles(assignment: RoleAssignment) -> None:
    generic = [model for model in assignment.models if plain(model) in names.FORECAST]
    if "" in assignment.quantiles and len(owners := generic or list(assignment.models)) == 1:
        assignment.quantiles[owners[0]] = assignment.quantiles.pop("") | assignment.quantiles.get(owners[0], {})


def _goes_by_label(assignment: RoleAssignment, model: str, several: bool, has_rival: bool) -> bool:
    table = assignment.table
    if table.labelled or has_rival or not model:
        return True
    if model in assignment.known:
        return False
    unnamed = assignment.layout.unnamed_model or assignment.named_as_actuals
    return table.label in assignment.known or unnamed or (several and plain(model) in names.FORECAST)


def _forecasting_same_rows(assignments: list[RoleAssignment]) -> set[RoleAssignment]:
    """The tables that share model columns and rows with another. They hold different models under one name."""
    groups: dict[tuple[str, ...], list[RoleAssignment]] = {}
    for assignment in assignments:
        groups.setdefault(tuple(_models_of(assignment)), []).append(assignment)
    return {assignment for group in groups.values() if _overlap(group) for assignment in group}


def _overlap(group: list[RoleAssignment]) -> bool:
    return len({assignment.table.label for assignment in group}) > 1 and _share_rows(group)


def _share_rows(group: list[RoleAssignment]) -> bool:
    rows = [_row_keys(assignment).unique() for assignment in group]
    return pl.concat(rows).n_unique() < sum(map(len, rows))


def _row_keys(assignment: RoleAssignment) -> pl.Series:
    keys = (
        assignment.table.columns[key]
        for key in assignment.roles.columns("series", "origin", "issued", "horizon", "time")
    )
    alike = (column if column.dtype.is_temporal() else column.cast(pl.String) for column in keys)
    return pl.DataFrame({str(at): column for at, column in enumerate(alike)}).hash_rows()


def _rename(assignment: RoleAssignment, new: dict[str, str]) -> None:
    assignment.models = {new.get(model, model): column for model, column in assignment.models.items()}
    assignment.quantiles = {new.get(model, model): levels for model, levels in assignment.quantiles.items()}
