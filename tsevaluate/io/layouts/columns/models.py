"""Which numeric columns may be models, by their names. `screening` then judges them by their values."""

import numpy as np
import polars as pl

from tsevaluate.data.codes import sample_stride
from tsevaluate.errors import InputError, listing
from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.assignment import RoleAssignment
from tsevaluate.io.layouts.columns.likeness import FEWEST_ROWS
from tsevaluate.io.layouts.names import plain
from tsevaluate.io.layouts.tools.by_series import BY_SERIES

_SAMPLED_ROWS = 500
_FAR_ABOVE_A_SWITCH = 3  # where the actuals are larger than this, a column of 0 and 1 is a flag and no forecast
_FAR_ABOVE_A_CHANCE = 5  # beside the chances of an event, a larger column is an amount or a record's number
_HUGE = 1e150  # sums of smaller values are finite


def choose_models(assignment: RoleAssignment, measured: set[str], filled: set[str]) -> None:
    """`measured` holds the histories' names for their actuals, and `filled` the columns that some table fills."""
    roles = assignment.roles
    if roles.has("vintage") and not roles.has("origin", "issued"):
        roles.move("vintage", "issued")
        assignment.nowcasts = True
    roles.one.pop("vintage", None)
    _set_outcomes_aside(assignment, measured)
    set_other_variables_aside(assignment)
    models = [] if roles.has("model", "level") else _model_columns(assignment)
    if assignment.table.options.only_known_models and models:
        models = _keep_named(assignment, models)
    roles.ignore(models)
    assignment.models = {column: column for column in models}
    if assignment.table.options.only_known_models or roles.has("models"):
        _ignore_unreadable(assignment)
    if not roles.has("actual"):
        assignment.named_as_actuals = len(models) == 1 and plain(models[0]) in measured
        assignment.one_origin |= (
            assignment.layout.one_origin or assignment.named_as_actuals or not (models or roles.has("forecast"))
        )
    _note_the_rest(assignment, filled)


def _set_outcomes_aside(assignment: RoleAssignment, measured: set[str]) -> None:
    """Beside other forecasts, a column of what happened would win every comparison."""
    roles, values, telling = assignment.roles, assignment.plausible, {*measured, *names.OUTCOMES}
    outcomes = [column for column in values if plain(column) in telling and column not in assignment.known]
    if not outcomes or (len(outcomes) == len(values) and not roles.has("models", "forecast")):
        return  # the only forecast may be named after what it forecasts
    outcomes = [column for column in outcomes if plain(column) not in names.FORECAST]
    if not roles.has("actual") and (same := [column for column in outcomes if plain(column) in measured]):
        roles.give("actual", same[0])
    asked_for = set(map(plain, assignment.table.options.not_models))
    assignment.outcomes = [c for c in outcomes if c in roles.free and plain(c) not in (*measured, *asked_for)]
    assignment.rule_out(outcomes)
    if outcomes := [column for column in outcomes if column in roles.free]:
        assignment.table.notes.append(
            f"Taken as outcomes, not forecasts: {listing(outcomes, 8)}. To compare one, name it as a candidate."
        )


def _model_columns(assignment: RoleAssignment) -> list[str]:
    roles = assignment.roles
    stated = [roles.one.pop("forecast")] if roles.has("forecast") else []
    if roles.has("models") or (stated and assignment.layout is BY_SERIES):
        return [*stated, *roles.many["models"]]
    if models := [*stated, *_likely_models(assignment)]:
        return models
    return assignment.numbers if len(assignment.numbers) == 1 and not roles.has("actual") else []


def _keep_named(assignment: RoleAssignment, models: list[str]) -> list[str]:
    """Once the user has named all the models, no other column is one. A table with none of them stays as it is."""
    named = [column for column in models if assignment.is_named(column)]
    owners = [owner for owner in assignment.quantiles if assignment.is_named(owner)]
    if not (named or owners):
        return models
    assignment.quantiles = {owner: own for owner, own in assignment.quantiles.items() if not owner or owner in owners}
    return named


def _ignore_unreadable(assignment: RoleAssignment) -> None:
    """A stray word in a column that nothing asks for is no reason to refuse the table."""
    wanted = set(map(plain, assignment.table.options.not_models))
    for column in assignment.numbers:
        if plain(column) not in wanted and assignment.table.columns[column].dtype == pl.String:
            try:
                assignment.values(column)
            except InputError:
                assignment.roles.ignore([column])
                assignment.table.notes.append(f'Column "{column}" mixes numbers and words, and was not used.')


def _likely_models(assignment: RoleAssignment) -> list[str]:
    """The plausible columns, less the switches. `screen_models` looks closer, once the series are known."""
    table, models = assignment.table, assignment.plausible
    unnamed = [column for column in models if column not in assignment.known]
    settled = table.options.models_settled or (table.options.only_known_models and len(unnamed) < len(models))
    if settled or not unnamed or not assignment.roles.has("actual") or len(table) < FEWEST_ROWS:
        return models
    actual, *samples = (_sample(assignment.values(column)) for column in [assignment.roles.one["actual"], *models])
    seen = dict(zip(models, samples, strict=True))
    size, binary = _size(actual), bool(((actual == 0) | (actual == 1)).all())
    chances = binary and size > 0 and any(len(own) and own.min() >= 0 and own.max() <= 1 for own in samples)
    others = set()
    for column in unnamed:
        values = seen[column]
        switch = (size > _FAR_ABOVE_A_SWITCH and _is_switch(values)) or (
            not binary and _is_true_or_false(table.columns[column])
        )
        if switch or (chances and _size(values) > _FAR_ABOVE_A_CHANCE):
            others.add(column)
    return [column for column in models if column not in others]


def _sample(column: pl.Series) -> np.ndarray:
    """The finite values on some rows from all along a column. A long one is not copied for them."""
    values = column[np.arange(0, len(column), sample_stride(len(column), _SAMPLED_ROWS))].to_numpy()
    return values[np.abs(values) < _HUGE]


def _size(values: np.ndarray) -> float:
    return float(np.abs(values).sum()) / max(1, len(values))


def _is_switch(values: np.ndarray) -> bool:
    return bool(len(values) and values.max() == 1 and values.min() == 0 and (values == values.round()).all())


def _is_true_or_false(column: pl.Series) -> bool:
    if column.dtype.is_numeric():
        return False
    first = column.head(_SAMPLED_ROWS).drop_nulls()[:1].to_list()
    return bool(first) and str(first[0]).lower() in ("true", "false")


def _note_the_rest(assignment: RoleAssignment, filled: set[str]) -> None:
    table, roles = assignment.table, assignment.roles
    expected = set(map(plain, table.options.not_models))
    others = [
        column for column in assignment.numbers if plain(column) not in expected and not names.is_row_number(column)
    ]
    if others and not (roles.has("models") or table.options.only_known_models):
        remedy = "" if roles.has("model") else " To choose the models yourself, add --column models=A,B."
        table.notes.append(f"Not taken as forecasts: {listing(others, 8)}.{remedy}")
    if empty := [column for column in roles.free if table.kind(column) == "empty" and column not in filled]:
        assignment.empty_columns = empty
        table.notes.append(f"{table.name}: left out as empty: {listing(empty, 8)}.")


def set_other_variables_aside(assignment: RoleAssignment) -> None:
    """Beside `actual_temp` and `actual_wind`, `forecast_wind` is no forecast of the temperature."""
    actual = assignment.roles.one.get("actual")
    if actual is None:
        return
    others = {names.variable_of(column) for column in assignment.numbers if names.says_actual(column)}
    others -= {names.variable_of(actual), frozenset()}
    unnamed = [column for column in assignment.plausible if column not in assignment.known]
    aside = [column for column in unnamed if names.says_forecast(column) and names.variable_of(column) in others]
    if aside and len(aside) < len(assignment.plausible):
        assignment.rule_out(aside)
        assignment.table.notes.append(
            f'Taken as forecasts of something other than "{actual}": {listing(aside, 8)}. '
            "To score one, name its actuals with --column actual=NAME."
        )
