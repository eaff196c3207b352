"""Which numeric columns of a table of forecasts are models: by their names, and then by a glance at their values."""

import numpy as np
import polars as pl

from tsevaluate.data.layouts import names
from tsevaluate.data.layouts.by_series import BY_SERIES
from tsevaluate.data.layouts.draft import Draft
from tsevaluate.data.layouts.names import plain
from tsevaluate.data.sheet import LEFT_EMPTY
from tsevaluate.errors import listing

_GLANCE = 500  # rows
_FEWEST_ROWS = 8  # to judge a column by its values
_HUGE = 1e150  # sums of smaller values are finite


def choose_models(draft: Draft, measured: set[str], filled: set[str]) -> None:
    """`measured` holds the histories' names for their actuals, and `filled` the columns that some table fills."""
    roles = draft.roles
    if roles.has("vintage") and not roles.has("origin", "issued"):
        roles.move("vintage", "issued")
        draft.nowcasts = True
    roles.one.pop("vintage", None)
    _set_outcomes_aside(draft, measured)
    models = [] if roles.has("model", "level") else _model_columns(draft)
    roles.ignore(models)
    draft.models = {column: column for column in models}
    if not roles.has("actual"):
        draft.echo = len(models) == 1 and plain(models[0]) in measured
        draft.one_origin |= draft.layout.one_origin or draft.echo or not (models or roles.has("forecast"))
    _note_the_rest(draft, filled)


def _set_outcomes_aside(draft: Draft, measured: set[str]) -> None:
    """Beside other forecasts, a column of what happened would win every comparison."""
    roles, values, telling = draft.roles, draft.plausible, {*measured, *names.OUTCOMES}
    outcomes = [column for column in values if plain(column) in telling and column not in draft.known]
    if not outcomes or (len(outcomes) == len(values) and not roles.has("models", "forecast")):
        return  # the only forecast may be named after what it forecasts
    outcomes = [column for column in outcomes if plain(column) not in names.FORECAST]
    if not roles.has("actual") and (same := [column for column in outcomes if plain(column) in measured]):
        roles.give("actual", same[0])
    draft.rule_out(outcomes)
    if outcomes := [column for column in outcomes if column in roles.free]:
        draft.table.notes.append(
            f"Taken as outcomes, not forecasts: {listing(outcomes, 8)}. To compare one, name it as a candidate."
        )


def _model_columns(draft: Draft) -> list[str]:
    roles = draft.roles
    stated = [roles.one.pop("forecast")] if roles.has("forecast") else []
    if roles.has("models") or (stated and draft.layout is BY_SERIES):
        return [*stated, *roles.many["models"]]
    if models := [*stated, *_likely_models(draft)]:
        return models
    return draft.numbers if len(draft.numbers) == 1 and not roles.has("actual") else []


def _likely_models(draft: Draft) -> list[str]:
    """The plausible columns, less the switches. One that is nowhere near the actuals stays, and is pointed out."""
    table, models = draft.table, draft.plausible
    unnamed = [column for column in models if column not in draft.known]
    if not unnamed or not draft.roles.has("actual") or len(table) < _FEWEST_ROWS:
        return models
    actual, *glances = (_glance(draft.values(column)) for column in [draft.roles.one["actual"], *models])
    seen = dict(zip(models, glances, strict=True))
    size, binary = _size(actual), bool(((actual == 0) | (actual == 1)).all())
    chances = binary and size > 0 and any(len(own) and own.min() >= 0 and own.max() <= 1 for own in glances)
    others, far, copies = set(), [], []
    for column in unnamed:
        values, own_size = seen[column], _size(seen[column])
        switch = (size > 3 and _is_switch(values)) or (table.columns[column].dtype == pl.Boolean and not binary)
        if switch or (chances and own_size > 5):  # beside the chances of an event: an amount, or a record's number
            others.add(column)
        elif size and own_size and actual.min() >= 0 and not size / 5 < own_size < size * 5:
            far.append(column)
        elif size and own_size == size and actual.min() < actual.max() and _equals_actuals(draft, column):
            copies.append(column)
    if draft.known and set(unnamed).difference(others, copies):  # the others are about to become candidates by default
        others.update(copies)
    for column in copies:
        remedy = " To compare it, name it as a candidate." if column in others else ""
        table.notes.append(f'Column "{column}" equals the actuals on every row, which no real forecast does.{remedy}')
    if far:
        table.notes.append(
            f"Taken as forecasts, though far from the actuals: {listing(far, 8)}. "
            "To leave one out, add --column ignore=NAME."
        )
    return [column for column in models if column not in others]


def _glance(column: pl.Series) -> np.ndarray:
    """The finite values on some rows from all along a column. A long one is not copied for them."""
    step = len(column) // _GLANCE | 1
    values = column.to_numpy()[::step] if len(column) < 40 * _GLANCE else column.gather_every(step).to_numpy()
    return values[np.abs(values) < _HUGE]


def _size(values: np.ndarray) -> float:
    return float(np.abs(values).sum()) / max(1, len(values))


def _is_switch(values: np.ndarray) -> bool:
    return bool(len(values) and values.max() == 1 and values.min() == 0 and (values == values.round()).all())


def _equals_actuals(draft: Draft, column: str) -> bool:
    own, actual = (draft.values(name).to_numpy() for name in (column, draft.roles.one["actual"]))
    return np.array_equal(own, actual, equal_nan=True)


def _note_the_rest(draft: Draft, filled: set[str]) -> None:
    table, roles = draft.table, draft.roles
    expected = set(map(plain, table.options.not_models))
    others = [column for column in draft.numbers if plain(column) not in expected and not names.is_row_number(column)]
    if others and not roles.has("models"):
        remedy = "" if roles.has("model") else " To choose the models yourself, add --column models=A,B."
        table.notes.append(f"Not taken as forecasts: {listing(others, 8)}.{remedy}")
    if empty := [column for column in roles.free if table.kind(column) == "empty" and column not in filled]:
        table.notes.append(f"{table.name}: {LEFT_EMPTY}: {listing(empty, 8)}.")
