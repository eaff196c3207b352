"""What each model is called, where its column does not say: after its file, its folder, or its key in a dict."""

import polars as pl

from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.draft import Draft
from tsevaluate.io.layouts.names import plain
from tsevaluate.io.readers.table import without_nan

_KIND_WORDS = names.FORECAST_FILES | {"quantile", "quantiles", "interval", "intervals", "point", "mean", "samples"}


def name_models(drafts: list[Draft]) -> None:
    drafts = [draft for draft in drafts if not draft.history and not draft.roles.has("model")]
    for draft in drafts:
        _adopt_bare_quantiles(draft)
    labels = {draft.table.label for draft in drafts}
    if any(draft.empty for draft in drafts):
        for draft in _rivals(drafts):  # these are no pieces: they share a header, and each fills its own columns
            _forget_empty(draft)
    rivals = _rivals(drafts) if len(labels) > 1 else set()
    pointed = {_stem(draft): draft.table.label for draft in drafts if _has_point(draft)}
    for draft in drafts:
        table, own = draft.table, _own(draft)
        label = table.label if _has_point(draft) or table.labelled else pointed.get(_stem(draft), table.label)
        if draft.roles.has("level"):
            draft.add("model", "model", pl.repeat(label or "forecast", len(table), eager=True))
        elif len(own) == 1 and _goes_by_label(draft, own[0], len(labels) > 1, draft in rivals):
            _rename(draft, {own[0]: label or "forecast"})
        elif label and (draft in rivals or (table.labelled and len(labels) > 1)):
            _rename(draft, {model: f"{label} {model}".strip() for model in own})
        else:
            _rename(draft, {"": "forecast"})


def _forget_empty(draft: Draft) -> None:
    draft.models = {model: column for model, column in draft.models.items() if column not in draft.empty}
    draft.quantiles = {model: own for model, own in draft.quantiles.items() if set(own.values()) - draft.empty}


def _own(draft: Draft) -> list[str]:
    return list(dict.fromkeys([*draft.models, *draft.quantiles]))


def _has_point(draft: Draft) -> bool:
    levels = (without_nan(draft.table.columns[column]) for column in draft.roles.columns("level"))
    return bool(draft.models) or any(own.has_nulls() for own in levels)


def _stem(draft: Draft) -> tuple[str, ...]:
    """pred_drift.csv and quantiles_drift.csv belong to one model."""
    return tuple(word for word in plain(draft.table.label or "").split("_") if word not in _KIND_WORDS)


def _adopt_bare_quantiles(draft: Draft) -> None:
    generic = [model for model in draft.models if plain(model) in names.FORECAST]
    if "" in draft.quantiles and len(owners := generic or list(draft.models)) == 1:
        draft.quantiles[owners[0]] = draft.quantiles.pop("") | draft.quantiles.get(owners[0], {})


def _goes_by_label(draft: Draft, model: str, several: bool, has_rival: bool) -> bool:
    table = draft.table
    if table.labelled or has_rival or not model:
        return True
    if model in draft.known:
        return False
    made_up = draft.layout.name in ("M4", "M5", "hubverse") or draft.layout.name.startswith("a column")
    return table.label in draft.known or draft.echo or made_up or (several and plain(model) in names.FORECAST)


def _rivals(drafts: list[Draft]) -> set[Draft]:
    """Tables with the same model columns are pieces of one table, unless they forecast the same rows."""
    groups: dict[tuple[str, ...], list[Draft]] = {}
    for draft in drafts:
        groups.setdefault(tuple(_own(draft)), []).append(draft)
    return {draft for group in groups.values() if _overlap(group) for draft in group}


def _overlap(group: list[Draft]) -> bool:
    if len({draft.table.label for draft in group}) < 2:
        return False
    rows = [_row_keys(draft).unique() for draft in group]
    return pl.concat(rows).n_unique() < sum(map(len, rows))


def _row_keys(draft: Draft) -> pl.Series:
    keys = (draft.table.columns[key] for key in draft.roles.columns("series", "origin", "issued", "horizon", "time"))
    alike = (column if column.dtype.is_temporal() else column.cast(pl.String) for column in keys)
    return pl.DataFrame({str(at): column for at, column in enumerate(alike)}).hash_rows()


def _rename(draft: Draft, new: dict[str, str]) -> None:
    draft.models = {new.get(model, model): column for model, column in draft.models.items()}
    draft.quantiles = {new.get(model, model): levels for model, levels in draft.quantiles.items()}
