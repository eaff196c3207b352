"""Names that give a role among other words, such as `actual_high` or `forecast_issued_at`. The values must agree."""

from dataclasses import replace

from tsevaluate.errors import listing
from tsevaluate.io.layouts import likeness, names
from tsevaluate.io.layouts.draft import Draft
from tsevaluate.io.layouts.excerpt import excerpt_of, some_rows
from tsevaluate.io.layouts.roles import MADE
from tsevaluate.io.readers.dates import read_times

_FAR = 5  # times the size of the actuals, or that part of it


def find_issue_dates(draft: Draft) -> None:
    """A column of dates that is named for the making of the forecast, and is never after the time."""
    table, roles = draft.table, draft.roles
    if draft.history or roles.has(*MADE):
        return
    issued = [column for column in roles.free if names.says_issued(column) and table.kind(column) == "time"]
    if len(issued) != 1:
        return
    times = [c for c in roles.columns("time") or roles.free if c not in issued and table.kind(c) == "time"]
    if len(times) != 1:
        return
    rows, both = some_rows(draft), [*times, *issued]
    part = replace(table, columns={name: table.columns[name].gather(rows) for name in both}, lines=1, notes=[])
    (time, made), _ = read_times(part, both)
    if not (time.dtype.is_temporal() and made.dtype.is_temporal()):
        return
    ahead = time.dt.epoch("s") - made.dt.epoch("s")
    if (ahead >= 0).all() and (ahead > 0).any():
        roles.give("issued", issued[0])


def named_actuals(draft: Draft) -> str | None:
    """The column named as the actuals, if no other outcome differs from it and the forecasts are near it."""
    unnamed = [column for column in draft.numbers if column not in draft.known]
    outcomes = [column for column in unnamed if names.says_actual(column) or names.says_outcome(column)]
    outcomes = [column for column in outcomes if not (names.says_derived(column) or names.says_error(column))]
    said = [column for column in outcomes if names.says_actual(column)]
    plain = [c for c in draft.plausible if c not in outcomes and (c in draft.known or names.says_forecast(c))]
    forecasts = [*draft.roles.columns("forecast", "models"), *plain]
    if not (said and forecasts):
        return None
    values = excerpt_of([draft], [*outcomes, *forecasts]).values
    fullest = max(said, key=lambda column: len(likeness.filled(values[column])[0]))
    if not all(likeness.is_part_of(values[column], values[fullest]) for column in outcomes):
        return None
    if any(likeness.is_off_level(values[column], values[fullest], _FAR) for column in forecasts):
        return None
    return fullest if names.says_outcome(fullest) or not names.says_forecast(fullest) else None


def set_other_variables_aside(draft: Draft) -> None:
    """Beside `actual_temp` and `actual_wind`, `forecast_wind` is no forecast of the temperature."""
    actual = draft.roles.one.get("actual")
    if actual is None:
        return
    others = {names.variable_of(column) for column in draft.numbers if names.says_actual(column)}
    others -= {names.variable_of(actual), frozenset()}
    unnamed = [column for column in draft.plausible if column not in draft.known]
    aside = [column for column in unnamed if names.says_forecast(column) and names.variable_of(column) in others]
    if aside and len(aside) < len(draft.plausible):
        draft.rule_out(aside)
        draft.table.notes.append(
            f'Taken as forecasts of something other than "{actual}": {listing(aside, 8)}. '
            "To score one, name its actuals with --column actual=NAME."
        )
