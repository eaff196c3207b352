"""Which tables hold actuals and which hold forecasts. They are judged together."""

from tsevaluate.errors import listing
from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.by_series import stack_if_by_series, stack_series
from tsevaluate.io.layouts.draft import Draft
from tsevaluate.io.layouts.long_names import named_actuals
from tsevaluate.io.layouts.models import choose_models
from tsevaluate.io.layouts.names import plain
from tsevaluate.io.layouts.number_keys import find_number_keys
from tsevaluate.io.layouts.roles import ask


def sort_out(drafts: list[Draft]) -> list[Draft]:
    """The same tables, with each history's actuals and each other table's models chosen."""
    find_number_keys(drafts)
    _sort_by_name(drafts)
    _sort_by_columns(drafts)
    if not any(draft.history or draft.roles.has("actual") for draft in drafts):
        _find_actuals(drafts)
    past = [draft for draft in drafts if draft.history]
    filled = {column for draft in drafts for column in draft.table.columns if draft.table.kind(column) != "empty"}
    stacked = [_as_history(draft, drafts) if draft.history else draft for draft in stack_if_by_series(drafts, past)]
    measured = {plain(column) for draft in past for column in draft.roles.columns("actual")}
    for draft in stacked:
        if not draft.history:
            choose_models(draft, measured, filled)
    return stacked


def _sort_by_name(drafts: list[Draft]) -> None:
    unsaid, several = [draft for draft in drafts if not draft.history], len(drafts) > 1
    for draft in unsaid:
        draft.history = (several and _named_history(draft)) or _only_releases(draft)
    all_history = several and all(draft.history for draft in drafts)
    for draft in unsaid:
        if draft.history and draft.roles.has("actual") and (others := draft.plausible):
            if all_history:  # test_v1.csv beside test_v2.csv
                draft.history = False
            else:
                name, unused = draft.table.name, listing(others, 8)
                draft.table.notes.append(f"{name} is named as a file of actuals, so no model was taken from {unused}.")


def _sort_by_columns(drafts: list[Draft]) -> None:
    """A table whose only numbers are named as actuals holds actuals, or forecasts under the name of their target."""
    unsorted = [draft for draft in drafts if not draft.history]
    bare = [draft for draft in unsorted if draft.roles.has("actual") and not _holds_forecasts(draft)]
    if not bare:
        return
    forecasts_lacking = len(unsorted) < len(drafts) and not any(map(_holds_forecasts, unsorted))
    for draft in bare:
        if len(drafts) > 1 and (_named_forecast(draft) or forecasts_lacking):
            draft.roles.move("actual", "forecast")
        else:
            draft.history = True


def _is_long(draft: Draft) -> bool:
    return draft.roles.has("model", "forecast") or bool(draft.quantiles)


def _holds_forecasts(draft: Draft) -> bool:
    return _is_long(draft) or draft.roles.has("models") or bool(draft.plausible)


def _named_forecast(draft: Draft) -> bool:
    table = draft.table
    return table.labelled or table.label in draft.known or bool(names.words(table.label) & names.FORECAST_FILES)


def _named_history(draft: Draft) -> bool:
    label, roles = draft.table.label, draft.roles
    words = names.words(label)
    if not (words & names.HISTORY_FILES or plain(label or "") in (*names.MEASURES, "target_data", "y")):
        return False
    by_name = words & names.FORECAST_FILES or label in draft.known
    by_columns = roles.find(names.PLAINLY_FORECAST) or draft.quantiles or set(roles.free) & set(draft.known)
    return not (by_name or by_columns or roles.has("origin", "issued", "model"))


def _only_releases(draft: Draft) -> bool:
    if not draft.roles.has("vintage") or draft.roles.has("actual") or _is_long(draft) or _named_forecast(draft):
        return False
    return [plain(column) for column in draft.numbers] == ["value"]


def _find_actuals(drafts: list[Draft]) -> None:
    """No column has one of the usual names for the actuals, and no file is named as holding them."""
    for draft in drafts:
        if draft.roles.find(["close", "adj_close"]):  # a day's trading volume is not what its prices forecast
            continue
        numbers = set(draft.numbers) - set(draft.known)
        measures = [column for column in draft.roles.find([*names.MEASURES, "value"]) if column in numbers]
        if len(measures) == 1 and sum(measures[0] in other.table.columns for other in drafts) == 1:
            _take_as_actuals(draft, measures[0])
            draft.history = not _holds_forecasts(draft)
            return
    if all(named := [named_actuals(draft) for draft in drafts]) and len(set(named)) == 1:
        for draft in drafts:
            _take_as_actuals(draft, str(named[0]))
    elif len(drafts) == 1 and len(choices := drafts[0].numbers) > 1:
        raise ask(drafts[0].table, "actual", "the actual values (or are they in a file for --history)", choices)


def _take_as_actuals(draft: Draft, column: str) -> None:
    draft.roles.give("actual", column)
    draft.table.notes.append(f'Column "{column}" was taken as the actuals (see --column actual=NAME).')


def _as_history(draft: Draft, drafts: list[Draft]) -> Draft:
    roles, table = draft.roles, draft.table
    if not roles.has("actual") and roles.has("forecast"):  # one mapping serves both tables
        roles.move("forecast", "actual")
    if roles.has("actual"):
        return draft
    numbers = [column for column in draft.numbers if not names.is_row_number(column)] or draft.numbers
    echoed = {own[0] for other in drafts if not other.history and len(own := other.numbers) == 1}
    for clue in (numbers, echoed, roles.find([*names.SALES, "value"]), draft.plausible):
        if len(choice := set(clue) & set(numbers)) == 1:
            roles.give("actual", choice.pop())
            return draft
    if len(numbers) < 2 or roles.has("series") or draft.labels or not all(other.history for other in drafts):
        raise ask(table, "actual", "the actual values", numbers)
    table.notes.append(f"Each of {listing(numbers, 6)} was read as a series. For one alone, add --column actual=NAME.")
    return stack_series(draft)
