"""Columns such as `weight` or `lead`, whose names suggest a role and whose values may describe a product."""

import numpy as np

from tsevaluate.errors import InputError
from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.assignment import RoleAssignment
from tsevaluate.io.layouts.columns import likeness
from tsevaluate.io.layouts.columns.excerpt import excerpt_of, is_fixed_within, row_hashes, some_rows
from tsevaluate.io.layouts.names import plain
from tsevaluate.io.layouts.roles import flag

_MOSTLY = 0.5  # a share of the variance, or a correlation
_FEWEST_ROWS = 20  # for a correlation to mean something
_ROUNDED_SHARES = 1e-3  # how far their sum may be from 1
_PERCENT_OR_THOUSANDS = (2, 3)  # powers of ten
_FIRST_ROWS = 500  # that show how a column's numbers are written
_SAME_DIGITS = 0.1  # in powers of ten: a forecast's own bias is seldom over a quarter
_MOSTLY_SHARED = 1.5  # values of a key for each time, on average
_FEWEST_ACTUALS = 4  # distinct ones; series of zeros and ones may agree by chance
# Names that products and suppliers have as well as forecasts, with what the role would make of the column.
_ALSO_ATTRIBUTES = {
    "horizon": (("lead", "step"), "how many steps ahead each forecast is"),
    "level": (("level",), "each forecast's quantile level"),
    "issued": (("vintage", "release_date", "created_at", "creation_date"), "when each forecast was made"),
}


def _ask_role_or_ignore(assignment: RoleAssignment, role: str, column: str, doubt: str) -> InputError:
    return InputError(
        f'{assignment.table.name}: column "{column}" {doubt} If it does, add {flag(role, column)}. '
        f"If not, add {flag('ignore', column)}."
    )


def check_weight(pieces: list[RoleAssignment]) -> None:
    """Ask about a weight that follows the series, as a product's does, or the actuals, as a shipment's does."""
    if not (column := pieces[0].guessed("weight")):
        return
    excerpt = excerpt_of(pieces, [column])
    weight, series, actual = excerpt.values[column], excerpt.series, excerpt.actual
    is_fixed = is_fixed_within(series, weight)
    if is_fixed and _are_shares(pieces, column):
        return
    is_event = np.isin(actual[~np.isnan(actual)], (0, 1)).all()  # sampled events are weighted by their outcome
    if is_fixed or likeness.share_between_groups(weight, series) > _MOSTLY:
        doubt = "depends mostly on the series, like the weight of a product."
    elif likeness.is_multiple(weight, actual, series) or (not is_event and _rises_with(weight, actual)):
        doubt = "rises with the actuals, like the weight of what was sold."
    else:
        return
    raise _ask_role_or_ignore(pieces[0], "weight", column, f"{doubt} It may still say how much each row counts.")


def _rises_with(weight: np.ndarray, actual: np.ndarray) -> bool:
    weight, actual = likeness.filled(weight, actual)
    return len(weight) >= _FEWEST_ROWS and likeness.correlation(weight, actual) > _MOSTLY


def _are_shares(pieces: list[RoleAssignment], column: str) -> bool:
    by_series: dict[int, float] = {}
    for piece in pieces:
        series = row_hashes(piece, piece.roles.many["series"], np.arange(len(piece.table)))
        firsts = series.arg_unique()
        by_series.update(zip(series.gather(firsts), piece.values(column).gather(firsts).fill_null(0), strict=True))
    return bool(np.isclose(sum(by_series.values()), 1, atol=_ROUNDED_SHARES))


def check_series_keys(assignment: RoleAssignment) -> None:
    """Ask about a key whose values all have the same actuals. Pooled as series, models or draws would blur."""
    roles = assignment.roles
    if assignment.history or not roles.has("actual"):
        return
    keys = [key for key in roles.many["series"] if not (names.is_id(key) or assignment.is_stated(key))]
    for key in (key for key in keys if plain(key) != "seed"):
        rows, cell = some_rows(assignment), [own for own in roles.columns("series", "time") if own != key]
        n_cells, with_key, with_actual = (
            row_hashes(assignment, [*cell, *more], rows).n_unique() for more in ([], [key], [roles.one["actual"]])
        )
        n_actuals = row_hashes(assignment, [roles.one["actual"]], rows).n_unique()
        if with_actual == n_cells <= with_key / _MOSTLY_SHARED and n_actuals >= _FEWEST_ACTUALS:
            raise InputError(
                f'{assignment.table.name}: rows that differ in "{key}" have the same actuals, so it may not tell '
                f"series apart. If it names the model, add {flag('model', key)}, and if it numbers the draws of a "
                f"forecast, {flag('sample', key)}. If not, add {flag('series', ','.join(roles.many['series']))}."
            )


def check_forecast_column(assignment: RoleAssignment, histories: list[RoleAssignment]) -> None:
    """In the long form, `value` may be money, beside the forecast in units."""
    column, rivals = assignment.guessed("forecast"), assignment.numbers
    if not (column and rivals and plain(column) == "value" and assignment.roles.has("model")):
        return
    excerpt = excerpt_of([assignment], [column, *rivals], histories)
    cells = excerpt.series_and_time
    for rival in rivals:
        values = excerpt.values[rival]
        if likeness.is_closer(values, excerpt.values[column], excerpt.actual) and not is_fixed_within(cells, values):
            raise InputError(
                f'{assignment.table.name}: either "{column}" or "{rival}" may hold the forecasts. '
                f"Add {flag('forecast', rival)} or {flag('forecast', column)}."
            )


def check_number_formats(assignment: RoleAssignment) -> None:
    """Refuse a forecast that only a percent sign, or a mark for thousands, may have set apart from the actuals."""
    table, roles = assignment.table, assignment.roles
    if not (table.typed_by_hand and roles.has("actual")) or roles.has("models"):
        return
    actuals = assignment.values(roles.one["actual"]).head(_FIRST_ROWS).to_numpy()
    for column in assignment.models.values():
        if not (assignment.is_named(column) or names.says_forecast(column)):
            continue
        values, actual = likeness.filled(assignment.values(column).head(_FIRST_ROWS).to_numpy(), actuals)
        if len(values) < _FEWEST_ROWS or np.isin(actual, (0, 1)).all():
            continue
        with np.errstate(all="ignore"):
            digits = abs(np.log10(np.median(np.abs(values)) / np.median(np.abs(actual))))
            is_shifted = np.isclose(digits, _PERCENT_OR_THOUSANDS, rtol=0, atol=_SAME_DIGITS).any() and _rises_with(
                values, actual
            )
        if is_shifted:
            raise InputError(
                f'{table.name}: column "{column}" follows the actuals, but differs from them by a factor of about '
                f"{10 ** round(digits):,}. Write both in the same units, with the same percent signs and decimal marks "
                "(see --decimal). If it is right as it stands, name the models with --column models=A,B."
            )


def check_censored(assignment: RoleAssignment) -> None:
    if column := assignment.guessed("censored"):
        values = assignment.values(column).gather(some_rows(assignment)).drop_nulls().drop_nans()
        if not values.is_in([0.0, 1.0]).all() and (values != 0).all():
            raise _ask_role_or_ignore(
                assignment,
                "censored",
                column,
                "holds amounts, none of them zero. It may still mark every actual as cut short.",
            )


def check_attributes(assignment: RoleAssignment) -> None:
    """Ask about a horizon, level or issue date that is fixed for each series, as a supplier's lead time is."""
    if assignment.history:
        return
    for role, (spellings, meaning) in _ALSO_ATTRIBUTES.items():
        column = assignment.guessed(role)
        if (
            not column
            or plain(column) not in spellings
            or (role == "horizon" and assignment.roles.has("origin", "issued"))
        ):
            continue
        rows = some_rows(assignment)
        series, cells = (
            row_hashes(assignment, own, rows).rank("dense") for own in (assignment.roles.many["series"], [column])
        )
        if is_fixed_within(series.to_numpy(), cells.to_numpy()):
            raise _ask_role_or_ignore(
                assignment, role, column, f"never changes within a series. It may still say {meaning}."
            )
