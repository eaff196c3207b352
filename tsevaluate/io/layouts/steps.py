"""From tables to `RoleTable`s: the steps that work out the columns' roles, in order."""

from collections.abc import Sequence

from tsevaluate.errors import InputError, unknown
from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.assignment import PLAIN, RoleAssignment
from tsevaluate.io.layouts.columns.actuals import check_actuals, find_actuals_and_models
from tsevaluate.io.layouts.columns.ambiguous_names import (
    check_attributes,
    check_censored,
    check_forecast_column,
    check_number_formats,
    check_series_keys,
    check_weight,
)
from tsevaluate.io.layouts.columns.cross_tables import stack_cross_table
from tsevaluate.io.layouts.columns.long_form import find_long_form
from tsevaluate.io.layouts.columns.model_names import join_rounds, name_models
from tsevaluate.io.layouts.columns.origins import find_issue_dates, read_stated_origins, refuse_unused_origins
from tsevaluate.io.layouts.columns.quantiles import find_quantile_columns, refuse_unused_width
from tsevaluate.io.layouts.columns.records import number_records
from tsevaluate.io.layouts.columns.screening import screen_models
from tsevaluate.io.layouts.columns.series import find_series
from tsevaluate.io.layouts.columns.time import ROW, count_rows, find_time, is_timed_by_row
from tsevaluate.io.layouts.columns.time_parts import refuse_half_a_time
from tsevaluate.io.layouts.conversion import role_tables_of
from tsevaluate.io.layouts.roles import match, recognise, requested, stated_roles
from tsevaluate.io.layouts.samples import summarise_samples
from tsevaluate.io.layouts.tools.by_origin import stack_origins
from tsevaluate.io.layouts.tools.by_period import split_versions, stack_periods
from tsevaluate.io.layouts.tools.hubs import read_hubs, refuse_weeks_beside_days
from tsevaluate.io.layouts.tools.known import apply_layout
from tsevaluate.io.layouts.tools.m4 import read_competitions
from tsevaluate.io.layouts.tools.prophet import flag_fitted_values
from tsevaluate.io.readers.table import Table
from tsevaluate.io.role_table import RoleTable


def to_role_tables(forecasts: Sequence[Table], histories: Sequence[Table], complete: bool) -> list[RoleTable]:
    """`complete` says that these are all the tables there are, so a mapped name that they lack is an error."""
    tables = [*forecasts, *histories]
    refuse_empty(tables)
    by_row = complete and len(tables) == 1 and is_timed_by_row(tables[0])
    if tables and complete:
        _refuse_unknown_columns(tables, [ROW] if by_row else [])
    assignments = [
        RoleAssignment(own, stated_roles(own), own.is_history or at >= len(forecasts)) for at, own in enumerate(tables)
    ]
    if by_row:
        count_rows(assignments[0])
    _fill_in_kinds([assignment for assignment in assignments if not assignment.history])
    reshaped = read_competitions(read_hubs(assignments))
    assignments = [part for assignment in reshaped for part in _assign_within_table(assignment)]
    refuse_unused_width(assignments if complete else [])

    # The remaining roles depend on all the tables at once.
    assignments = find_actuals_and_models(assignments)
    refuse_empty([assignment.table for assignment in assignments])  # reshaping leaves out empty cells
    find_series(assignments)
    join_rounds(assignments)
    _check_against_values(assignments)
    screen_models(assignments)
    number_records(assignments)
    name_models(assignments)

    made = [(assignment, table) for assignment in assignments for table in role_tables_of(assignment)]
    pasts = [table for _, table in made if table.is_history]
    role_tables = [flag_fitted_values(assignment, table, pasts) for assignment, table in made]
    refuse_weeks_beside_days(role_tables)
    return role_tables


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


def _fill_in_kinds(assignments: Sequence[RoleAssignment]) -> None:
    """Count an empty column as numeric if another file with the same header has numbers in it."""
    pieces: dict[frozenset[str], list[RoleAssignment]] = {}
    for assignment in assignments:
        pieces.setdefault(frozenset(assignment.table.columns), []).append(assignment)
    for columns, alike in pieces.items():
        if len(alike) < 2:
            continue
        for column in columns:
            kinds = [assignment.table.kind(column) for assignment in alike]
            if "number" not in kinds or names.is_id(column):
                continue
            for assignment, kind in zip(alike, kinds, strict=True):
                if kind == "empty":
                    assignment.table.kinds[column] = "number"
                    assignment.empty_here.add(column)


def _assign_within_table(assignment: RoleAssignment) -> list[RoleAssignment]:
    """Give the roles that do not depend on the other tables. Rows of actuals may become a table of their own."""
    if assignment.layout is PLAIN:
        assignment.layout = apply_layout(assignment.table, assignment.roles)
        if not assignment.history:
            summarise_samples(assignment.table, assignment.roles)
        if not assignment.roles.time_parts:
            assignment = stack_cross_table(assignment) or stack_periods(stack_origins(assignment))
    recognise(assignment.table, assignment.roles)
    find_issue_dates(assignment)
    find_time(assignment)
    if assignment.history:
        return [assignment]
    read_stated_origins(assignment)
    find_quantile_columns(assignment)
    find_long_form(assignment)
    return split_versions(assignment)


def _check_against_values(assignments: list[RoleAssignment]) -> None:
    """Ask where the values leave a guessed role in doubt. Files with the same columns and roles are checked once."""
    alike: dict[tuple[object, ...], list[RoleAssignment]] = {}
    for assignment in assignments:
        if not assignment.table.options.models_settled:
            shape = (assignment.history, *assignment.table.columns, *assignment.roles.one.items())
            alike.setdefault(shape, []).append(assignment)
    for pieces in alike.values():
        longest = max(pieces, key=lambda piece: len(piece.table))
        check_actuals(longest)
        check_weight(pieces)
        check_censored(longest)
        check_attributes(longest)
        refuse_unused_origins(longest)
        refuse_half_a_time(longest)
        check_series_keys(longest)
        check_forecast_column(longest, [assignment for assignment in assignments if assignment.history])
        check_number_formats(longest)
