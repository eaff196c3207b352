"""Columns such as `weight` or `lead`, whose names suggest a role and whose values may describe a product."""

import numpy as np

from tsevaluate.errors import InputError
from tsevaluate.io.layouts.assignment import RoleAssignment
from tsevaluate.io.layouts.columns import likeness
from tsevaluate.io.layouts.columns.excerpt import excerpt_of, is_fixed_within, row_hashes, some_rows
from tsevaluate.io.layouts.names import plain
from tsevaluate.io.layouts.roles import flag

_MOSTLY = 0.5  # a share of the variance, or a correlation
_FEWEST_ROWS = 20  # for a correlation to mean something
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
    return bool(np.isclose(sum(by_series.values()), 1, atol=1e-3))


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
