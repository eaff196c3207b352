"""Which tables hold actuals and which hold forecasts, and which column is the actuals."""

import numpy as np
import polars as pl

from tsevaluate.errors import InputError, listing
from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.assignment import RoleAssignment
from tsevaluate.io.layouts.columns import likeness
from tsevaluate.io.layouts.columns.cross_tables import refuse_periods_as_columns
from tsevaluate.io.layouts.columns.excerpt import Excerpt, excerpt_of, is_fixed_within
from tsevaluate.io.layouts.columns.models import choose_models
from tsevaluate.io.layouts.columns.series import find_number_keys
from tsevaluate.io.layouts.names import plain
from tsevaluate.io.layouts.roles import ask, flag
from tsevaluate.io.layouts.tools.by_series import stack_if_by_series, stack_series

_MATERIAL = 0.1  # a change in the log ratio of two forecasts' errors
_ANY_AMOUNT = ("quantity", "qty", "units", "volume", "menge")  # ordered or planned, as well as sold
_MUCH_CLOSER = 0.5  # a ratio of errors
_ROUND_NUMBER = 10
_OFF_LEVEL = 3  # a forecast this many times larger or smaller than the actuals is of something else


def find_actuals_and_models(assignments: list[RoleAssignment]) -> list[RoleAssignment]:
    """The same tables, with each history's actuals and each other table's models chosen."""
    find_number_keys(assignments)
    _sort_by_name(assignments)
    _sort_by_columns(assignments)
    if not any(assignment.history or assignment.roles.has("actual") for assignment in assignments):
        _find_actuals(assignments)
    past = [assignment for assignment in assignments if assignment.history]
    filled = {
        column
        for assignment in assignments
        for column in assignment.table.columns
        if assignment.table.kind(column) != "empty"
    }
    stacked = [
        _as_history(assignment, assignments) if assignment.history else assignment
        for assignment in stack_if_by_series(assignments, past)
    ]
    measured = {plain(column) for assignment in past for column in assignment.roles.columns("actual")}
    for assignment in stacked:
        if not assignment.history:
            choose_models(assignment, measured, filled)
    return stacked


def _sort_by_name(assignments: list[RoleAssignment]) -> None:
    """Mark as histories the tables whose file names, or dates of release, say that they hold actuals."""
    unsaid, several = [assignment for assignment in assignments if not assignment.history], len(assignments) > 1
    for assignment in unsaid:
        assignment.history = (several and _named_history(assignment)) or _only_releases(assignment)
    all_history = several and all(assignment.history for assignment in assignments)
    for assignment in unsaid:
        if assignment.history and assignment.roles.has("actual") and (others := assignment.plausible):
            if all_history:  # test_v1.csv beside test_v2.csv
                assignment.history = False
            elif assignment.known and (models := [column for column in others if names.says_forecast(column)]):
                raise InputError(
                    f"{assignment.table.name} is named as a file of actuals, yet {listing(models, 8)} may be a "
                    "forecast. Name it as a candidate, or give the file with --history."
                )
            else:
                name, unused = assignment.table.name, listing(others, 8)
                assignment.table.notes.append(
                    f"{name} is named as a file of actuals, so no model was taken from {unused}."
                )


def _sort_by_columns(assignments: list[RoleAssignment]) -> None:
    """A table whose only numbers are named as actuals holds actuals, or forecasts under the name of their target."""
    unsorted = [assignment for assignment in assignments if not assignment.history]
    bare = [
        assignment for assignment in unsorted if assignment.roles.has("actual") and not _holds_forecasts(assignment)
    ]
    if not bare:
        return
    forecasts_lacking = len(unsorted) < len(assignments) and not any(map(_holds_forecasts, unsorted))
    for assignment in bare:
        if len(assignments) > 1 and (_named_forecast(assignment) or forecasts_lacking):
            assignment.roles.move("actual", "forecast")
        else:
            assignment.history = True


def _is_long(assignment: RoleAssignment) -> bool:
    return assignment.roles.has("model", "forecast") or bool(assignment.quantiles)


def _holds_forecasts(assignment: RoleAssignment) -> bool:
    return _is_long(assignment) or assignment.roles.has("models") or bool(assignment.plausible)


def _named_forecast(assignment: RoleAssignment) -> bool:
    table = assignment.table
    return table.labelled or table.label in assignment.known or bool(names.words(table.label) & names.FORECAST_FILES)


def _named_history(assignment: RoleAssignment) -> bool:
    label, roles = assignment.table.label, assignment.roles
    words = names.words(label)
    if not (words & names.HISTORY_FILES or plain(label or "") in (*names.MEASURES, "target_data", "y")):
        return False
    by_name = words & names.FORECAST_FILES or label in assignment.known
    by_columns = roles.find(names.PLAINLY_FORECAST) or assignment.quantiles or set(roles.free) & set(assignment.known)
    return not (by_name or by_columns or roles.has("origin", "issued", "model"))


def _only_releases(assignment: RoleAssignment) -> bool:
    if (
        not assignment.roles.has("vintage")
        or assignment.roles.has("actual")
        or _is_long(assignment)
        or _named_forecast(assignment)
    ):
        return False
    return [plain(column) for column in assignment.numbers] == ["value"]


def _find_actuals(assignments: list[RoleAssignment]) -> None:
    """No column has one of the usual names for the actuals, and no file is named as holding them."""
    for assignment in assignments:
        if assignment.roles.find(["close", "adj_close"]):  # a day's trading volume is not what its prices forecast
            continue
        numbers = set(assignment.numbers) - set(assignment.known)
        measures = [column for column in assignment.roles.find([*names.MEASURES, "value"]) if column in numbers]
        if len(measures) == 1 and sum(measures[0] in other.table.columns for other in assignments) == 1:
            _take_as_actuals(assignment, measures[0])
            assignment.history = not _holds_forecasts(assignment)
            return
    named = [named_actuals(assignment) or _measure_beside_forecast(assignment) for assignment in assignments]
    if all(named) and len(set(named)) == 1:
        for assignment in assignments:
            _take_as_actuals(assignment, str(named[0]))
    elif len(assignments) == 1 and len(choices := assignments[0].numbers) > 1:
        raise ask(assignments[0].table, "actual", "the actual values (or are they in a file for --history)", choices)


def _measure_beside_forecast(assignment: RoleAssignment) -> str | None:
    """A column such as `sales` that each model's file repeats. Alone in a file, it would be the forecast."""
    measures = [column for column in assignment.roles.find(names.SALES) if column not in assignment.known]
    has_forecast = any(map(names.says_forecast, assignment.numbers))
    return measures[0] if len(measures) == 1 and has_forecast else None


def _take_as_actuals(assignment: RoleAssignment, column: str) -> None:
    assignment.roles.give("actual", column)
    assignment.table.notes.append(f'Column "{column}" was taken as the actuals (see --column actual=NAME).')


def _as_history(assignment: RoleAssignment, assignments: list[RoleAssignment]) -> RoleAssignment:
    roles, table = assignment.roles, assignment.table
    if not roles.has("actual") and roles.has("forecast"):  # one mapping serves both tables
        roles.move("forecast", "actual")
    if roles.has("actual"):
        return assignment
    numbers = [column for column in assignment.numbers if not names.is_row_number(column)] or assignment.numbers
    echoed = {own[0] for other in assignments if not other.history and len(own := other.numbers) == 1}
    for clue in (numbers, echoed, roles.find([*names.SALES, "value"]), assignment.plausible):
        if len(choice := set(clue) & set(numbers)) == 1:
            roles.give("actual", choice.pop())
            return assignment
    if len(numbers) < 2 or roles.has("series") or assignment.labels or not all(other.history for other in assignments):
        raise ask(table, "actual", "the actual values", numbers)
    refuse_periods_as_columns(assignment, numbers)
    table.notes.append(f"Each of {listing(numbers, 6)} was read as a series. For one alone, add --column actual=NAME.")
    return stack_series(assignment)


def named_actuals(assignment: RoleAssignment) -> str | None:
    """The column named as the actuals, if no other outcome differs from it and the forecasts are near it."""
    unnamed = [column for column in assignment.numbers if column not in assignment.known]
    outcomes = [column for column in unnamed if names.says_actual(column) or names.says_outcome(column)]
    outcomes = [column for column in outcomes if not (names.says_derived(column) or names.says_error(column))]
    said = [column for column in outcomes if names.says_actual(column)]
    plain = [c for c in assignment.plausible if c not in outcomes and (c in assignment.known or names.says_forecast(c))]
    forecasts = [*assignment.roles.columns("forecast", "models"), *plain]
    if not (said and forecasts):
        return None
    values = excerpt_of([assignment], [*outcomes, *forecasts]).values
    fullest = max(said, key=lambda column: len(likeness.filled(values[column])[0]))
    if not all(likeness.is_part_of(values[column], values[fullest]) for column in outcomes):
        return None
    if any(likeness.is_off_level(values[column], values[fullest], likeness.FAR) for column in forecasts):
        return None
    return fullest if names.says_outcome(fullest) or not names.says_forecast(fullest) else None


def check_actuals(assignment: RoleAssignment) -> None:
    """A target may be a goal, `y` a coordinate, and `actual_sales` money where the forecasts are units."""
    column = assignment.guessed("actual")
    if column is None or plain(column) in ("actual", "actuals"):
        return
    unnamed = [own for own in [*assignment.numbers, *assignment.models] if not assignment.is_named(own)]
    rivals = [own for own in unnamed if names.says_outcome(own) and not names.says_derived(own)]
    if plain(column) in ("target", "value", *_ANY_AMOUNT):
        _refuse_vague_name(assignment, column, [own for own in unnamed if own not in rivals])
    if not rivals:
        return
    forecasts = [own for own in [*assignment.models, *assignment.roles.columns("forecast")] if own not in rivals]
    forecasts = sorted(forecasts, key=lambda own: (own not in assignment.known, not names.says_forecast(own)))[:1]
    excerpt = excerpt_of([assignment], [*rivals, *forecasts])
    for rival in rivals:
        values = excerpt.values[rival]
        if np.array_equal(values, excerpt.actual, equal_nan=True):
            continue
        taken_fits, rival_fits = (
            not any(likeness.is_off_level(excerpt.values[own], actual, _OFF_LEVEL) for own in forecasts)
            for actual in (excerpt.actual, values)
        )
        if rival_fits and (plain(column) == "target" or not taken_fits):
            raise _ask_which_actuals(assignment, column, rival)


def _ask_which_actuals(assignment: RoleAssignment, column: str, rival: str) -> InputError:
    return InputError(
        f'{assignment.table.name}: either "{column}" or "{rival}" may hold the actual values. '
        f"Add {flag('actual', rival)} or {flag('actual', column)}."
    )


def _refuse_vague_name(assignment: RoleAssignment, taken: str, unnamed: list[str]) -> None:
    """Ask if the values of another column suggest that it is the actuals, and `target` or `value` a plan."""
    rivals = [own for own in unnamed if not (names.says_forecast(own) or names.is_no_forecast(own))]
    forecasts = [own for own in [*assignment.models, *assignment.roles.columns("forecast")] if own not in rivals]
    if not (rivals and forecasts):
        return
    excerpt = excerpt_of([assignment], [*rivals, *forecasts])
    predicted = [excerpt.values[own] for own in forecasts]
    for rival in rivals:
        values = excerpt.values[rival]
        if not _could_be_actuals(values, predicted, excerpt):
            continue
        if plain(taken) in _ANY_AMOUNT:
            in_doubt = _alone_counts_units(values, predicted) and _is_nearer_a_forecast(excerpt, values, predicted)
        else:
            in_doubt = assignment.roles.has("model") or _looks_planned(excerpt, values, predicted)
        if in_doubt:
            raise _ask_which_actuals(assignment, taken, rival)


def _could_be_actuals(values: np.ndarray, forecasts: list[np.ndarray], excerpt: Excerpt) -> bool:
    """Whether it has one value for each series and time, and a forecast follows it in size and movement."""
    values_by_cell = pl.DataFrame({"series": excerpt.series, "time": excerpt.time, "value": values}).drop_nans()
    if (
        values_by_cell.n_unique() > values_by_cell.n_unique(["series", "time"])
        or len(values_by_cell) < likeness.FEWEST_ROWS
    ):
        return False
    if likeness.is_part_of(values, excerpt.actual) or likeness.shift_of_actual(values, excerpt):
        return False
    return any(
        likeness.correlation(own, values) > likeness.RELATED and not likeness.is_off_level(own, values, _OFF_LEVEL)
        for own in forecasts
    )


def _looks_planned(excerpt: Excerpt, rival: np.ndarray, forecasts: list[np.ndarray]) -> bool:
    """Whether the target is flat, or has fractions where only the rival counts units, or would reverse a ranking."""
    target = excerpt.actual
    if is_fixed_within(excerpt.series, target):
        return True
    if _alone_counts_units(rival, [target, *forecasts]):
        return True
    by_target, by_rival = (
        np.array([likeness.mean_error(own, actual) for own in forecasts]) for actual in (target, rival)
    )
    # A plan lies near the forecast that it was made from, or is in round numbers.
    if not (
        (by_target < by_rival).any()
        or (_are_multiples(target, _ROUND_NUMBER) and not _are_multiples(rival, _ROUND_NUMBER))
    ):
        return False
    with np.errstate(all="ignore"):
        gains, other_gains = (np.log(errors[:, None] / errors) for errors in (by_target, by_rival))
        return bool(((gains * other_gains < 0) & (np.abs(gains - other_gains) > _MATERIAL)).any())


def _alone_counts_units(values: np.ndarray, others: list[np.ndarray]) -> bool:
    return likeness.are_whole(values) and not any(map(likeness.are_whole, others))


def _is_nearer_a_forecast(excerpt: Excerpt, rival: np.ndarray, forecasts: list[np.ndarray]) -> bool:
    """Whether the supposed actuals keep much closer to a forecast than the rival does, as orders would."""
    taken, other = (min(likeness.mean_error(own, actual) for own in forecasts) for actual in (excerpt.actual, rival))
    return taken < _MUCH_CLOSER * other


def _are_multiples(values: np.ndarray, unit: int) -> bool:
    return bool((values[~np.isnan(values)] % unit == 0).all())
