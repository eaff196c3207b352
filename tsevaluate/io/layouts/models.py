"""Which numeric columns of a table of forecasts are models: by their names, and then by a glance at their values."""

import numpy as np
import polars as pl

from tsevaluate.errors import InputError, listing
from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.by_series import BY_SERIES
from tsevaluate.io.layouts.draft import Draft
from tsevaluate.io.layouts.long_names import set_other_variables_aside
from tsevaluate.io.layouts.names import plain
from tsevaluate.io.role_table import LEFT_EMPTY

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
    set_other_variables_aside(draft)
    models = [] if roles.has("model", "level") else _model_columns(draft)
    if draft.table.options.only_known_models and models:
        models = _keep_named(draft, models)
    roles.ignore(models)
    draft.models = {column: column for column in models}
    if draft.table.options.only_known_models or roles.has("models"):
        _ignore_unreadable(draft)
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


def _keep_named(draft: Draft, models: list[str]) -> list[str]:
    """Once the user has named all the models, no other column is one. A table with none of them stays as it is."""
    named = [column for column in models if draft.is_named(column)]
    owners = [owner for owner in draft.quantiles if draft.is_named(owner)]
    if not (named or owners):
        return models
    draft.quantiles = {owner: own for owner, own in draft.quantiles.items() if not owner or owner in owners}
    return named


def _ignore_unreadable(draft: Draft) -> None:
    """A stray word in a column that nothing asks for is no reason to refuse the table."""
    wanted = set(map(plain, draft.table.options.not_models))
    for column in draft.numbers:
        if plain(column) not in wanted and draft.table.columns[column].dtype == pl.String:
            try:
                draft.values(column)
            except InputError:
                draft.roles.ignore([column])
                draft.table.notes.append(f'Column "{column}" mixes numbers and words, and was not used.')


def _likely_models(draft: Draft) -> list[str]:
    """The plausible columns, less the switches. `screen_models` looks closer, once the series are known."""
    table, models = draft.table, draft.plausible
    unnamed = [column for column in models if column not in draft.known]
    settled = table.options.models_settled or (table.options.only_known_models and len(unnamed) < len(models))
    if settled or not unnamed or not draft.roles.has("actual") or len(table) < _FEWEST_ROWS:
        return models
    actual, *glances = (_glance(draft.values(column)) for column in [draft.roles.one["actual"], *models])
    seen = dict(zip(models, glances, strict=True))
    size, binary = _size(actual), bool(((actual == 0) | (actual == 1)).all())
    chances = binary and size > 0 and any(len(own) and own.min() >= 0 and own.max() <= 1 for own in glances)
    others = set()
    for column in unnamed:
        values = seen[column]
        switch = (size > 3 and _is_switch(values)) or (table.columns[column].dtype == pl.Boolean and not binary)
        if switch or (chances and _size(values) > 5):  # beside the chances of an event: an amount, or a record's number
            others.add(column)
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


def _note_the_rest(draft: Draft, filled: set[str]) -> None:
    table, roles = draft.table, draft.roles
    expected = set(map(plain, table.options.not_models))
    others = [column for column in draft.numbers if plain(column) not in expected and not names.is_row_number(column)]
    if others and not (roles.has("models") or table.options.only_known_models):
        remedy = "" if roles.has("model") else " To choose the models yourself, add --column models=A,B."
        table.notes.append(f"Not taken as forecasts: {listing(others, 8)}.{remedy}")
    if empty := [column for column in roles.free if table.kind(column) == "empty" and column not in filled]:
        table.notes.append(f"{table.name}: {LEFT_EMPTY}: {listing(empty, 8)}.")
