"""What the numeric columns are: actuals, forecasts, or neither. Tables are judged together."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from tsevaluate.data.layouts import names
from tsevaluate.data.layouts.by_series import BY_SERIES, stack_if_by_series, stack_series
from tsevaluate.data.layouts.draft import Draft
from tsevaluate.data.layouts.names import plain
from tsevaluate.data.layouts.quantiles import find_quantiles
from tsevaluate.data.layouts.roles import ask, take
from tsevaluate.data.reading.numbers import read_numbers
from tsevaluate.errors import listing

_GLANCE = 500  # rows


def find_forecast_columns(draft: Draft) -> None:
    """Quantile columns, and the model and forecast columns of the long form."""
    table, roles = draft.table, draft.roles
    if draft.history:
        return
    free = [column for column in draft.numbers if column not in table.options.known_models]
    stated = [*roles.many["models"], *table.options.known_models, *filter(None, [roles.one.get("forecast")])]
    quantiles, unclear = find_quantiles([*stated, *free], draft.layout.coverage)
    for owner, levels in quantiles.items():
        wanted = not roles.many["models"] or owner in ("", *stated)
        for level, column in levels.items():
            if column in free:
                roles.give("ignore", column)
                if wanted:
                    draft.quantiles.setdefault(owner, {})[level] = column
    for column in (unclear := [column for column in unclear if column in free]):
        roles.give("ignore", column)
    if unclear:
        table.notes.append(f"Left out {listing(unclear, 4)}: an interval needs its level, as in v1-lo-80 and v1-hi-80.")
    if (
        draft.quantiles
        and draft.layout.coverage
        and not any(re.search(r"\d", c) for q in draft.quantiles.values() for c in q.values())
    ):
        table.notes.append(
            f"{draft.layout.name}'s intervals were taken to cover {draft.layout.coverage:.0%}, its default."
        )
    _find_long_form(draft)


def _find_long_form(draft: Draft) -> None:
    table, roles = draft.table, draft.roles
    take(table, roles, "level", names.ALIASES["level"][:2], ("number",))
    values = [c for c in _plausible(draft) if c not in roles.find(["level"])]
    if "model" not in roles.one and not roles.many["models"]:
        generic = [column for column in roles.find(names.FORECAST) if column in values]
        single = "forecast" in roles.one or len(values) == 1 or (not values and ("" in draft.quantiles))
        plainly = single or (generic and not any(c in table.options.known_models for c in values)) or not values
        for column in roles.find(names.ALIASES["model"]):
            # "source" and "version" can mean other things, so the rest of the table must leave no doubt.
            if (single if plain(column) in ("source", "method", "version") else plainly) and table.kind(
                column
            ) != "empty":
                roles.give("model", column)
                break
    if "model" not in roles.one and "actual" not in roles.one and len(values) == 1:
        for column in draft.labels:
            if any(plain(str(own)) in names.ACTUAL_VERSIONS for own in table.labels(column).unique().head(200)):
                roles.give("model", column)
                break
    if "model" in roles.one or "level" in roles.one:
        take(table, roles, "forecast", names.FORECAST, ("number", "text", "empty"))
        if "forecast" not in roles.one and len(values) == 1:
            roles.give("forecast", values[0])
        if "forecast" not in roles.one and not values and not draft.quantiles and "actual" in roles.one:
            roles.one["forecast"] = roles.one.pop("actual")  # model=v2/ holds forecasts of y under the name y
        if "forecast" not in roles.one and (values or "" not in draft.quantiles):
            raise ask(table, "forecast", "each model's forecast", values)
        take(table, roles, "level", ["level"], ("number",))


def _plausible(draft: Draft) -> list[str]:
    options = draft.table.options
    unwanted = {plain(name) for name in options.not_models}
    return [
        c for c in draft.numbers if c in options.known_models or not (names.is_no_forecast(c) or plain(c) in unwanted)
    ]


def sort_out(drafts: list[Draft], complete: bool) -> list[Draft]:
    """Tell the tables of actuals from those of forecasts. `complete` says that no other table will bring actuals."""
    unsaid = [draft for draft in drafts if not draft.history]
    for draft in drafts:
        draft.history = draft.history or (len(drafts) > 1 and _named_history(draft)) or _only_releases(draft)
    if len(drafts) > 1 and all(draft.history for draft in drafts) and complete:
        for draft in unsaid:  # test_v1.csv beside test_v2.csv
            draft.history = not (_named_history(draft) and "actual" in draft.roles.one and _plausible(draft))
    for draft in unsaid:
        if draft.history and "actual" in draft.roles.one and (others := _plausible(draft)):
            draft.table.notes.append(
                f"{draft.table.name} is named as a file of actuals, so no model was taken from {listing(others, 8)}."
            )
    plain_forecasts = any(not draft.history and (_is_long(draft) or _plausible(draft)) for draft in drafts)
    had_history = any(draft.history for draft in drafts)
    for draft in [d for d in drafts if not d.history and not _holds_forecasts(d)]:
        if (
            "actual" in draft.roles.one
            and (_named_forecast(draft) or (had_history and not plain_forecasts))
            and len(drafts) > 1
        ):
            draft.roles.free.append(column := draft.roles.one.pop("actual"))
            draft.roles.give("forecast", column)
        elif "actual" in draft.roles.one:
            draft.history = True
    if complete and not any(draft.history or "actual" in draft.roles.one for draft in drafts):
        _find_actuals(drafts)
    past = [draft for draft in drafts if draft.history]
    filled = {c for draft in drafts for c in draft.roles.free if len(drafts) > 1 and draft.table.kind(c) != "empty"}
    stacked = [_as_history(d, drafts) if d.history else d for d in stack_if_by_series(drafts, past)]
    measured = {plain(draft.roles.one["actual"]) for draft in past if "actual" in draft.roles.one}
    return [draft if draft.history else _as_forecasts(draft, measured, filled) for draft in stacked]


def _is_long(draft: Draft) -> bool:
    return "model" in draft.roles.one or "forecast" in draft.roles.one or bool(draft.quantiles)


def _holds_forecasts(draft: Draft) -> bool:
    return _is_long(draft) or bool(draft.roles.many["models"] or _plausible(draft))


def _label_words(draft: Draft) -> set[str]:
    return set(plain(draft.table.label or "").split("_"))


def _named_forecast(draft: Draft) -> bool:
    table = draft.table
    return (
        table.labelled or table.label in table.options.known_models or bool(_label_words(draft) & names.FORECAST_FILES)
    )


def _named_history(draft: Draft) -> bool:
    label, one, known = plain(draft.table.label or ""), draft.roles.one, draft.table.options.known_models
    named = _label_words(draft) & names.HISTORY_FILES or label in (*names.MEASURES, "target_data", "y")
    forecasts = draft.roles.find(names.FORECAST[:-2]) or draft.quantiles or any(c in known for c in draft.roles.free)
    return bool(named) and not (
        forecasts
        or _label_words(draft) & names.FORECAST_FILES
        or {"origin", "issued", "model"} & one.keys()
        or draft.table.label in known
    )


def _only_releases(draft: Draft) -> bool:
    one, values = draft.roles.one, [plain(column) for column in draft.numbers]
    return (
        "vintage" in one
        and not _is_long(draft)
        and values == ["value"]
        and "actual" not in one
        and not _named_forecast(draft)
    )


def _find_actuals(drafts: list[Draft]) -> None:
    """No column has one of the usual names for the actuals, and no file is named as holding them."""
    for draft in drafts:
        measures = [c for c in draft.roles.find([*names.MEASURES, "value"]) if c in draft.numbers]
        measures = [c for c in measures if c not in draft.table.options.known_models]
        if draft.roles.find(["close", "adj_close"]):  # a day's trading volume is not what its prices forecast
            measures = []
        if len(measures) == 1 and sum(measures[0] in other.table.columns for other in drafts) == 1:
            draft.roles.give("actual", measures[0])
            draft.history = not _holds_forecasts(draft)
            draft.table.notes.append(f'Column "{measures[0]}" was taken as the actuals (see --column actual=NAME).')
            return
    if len(drafts) == 1 and len(drafts[0].numbers) > 1:
        raise ask(
            drafts[0].table, "actual", "the actual values (or are they in a file for --history)", drafts[0].numbers
        )


def _as_history(draft: Draft, drafts: list[Draft]) -> Draft:
    roles, table = draft.roles, draft.table
    if "actual" not in roles.one and "forecast" in roles.one:  # one mapping serves both tables
        roles.one["actual"] = roles.one.pop("forecast")
    numbers = [c for c in draft.numbers if not names.is_row_number(c)] or draft.numbers
    echoed = [c for c in numbers if any(not d.history and d.numbers == [c] for d in drafts)]
    likely = [c for c in numbers if c in _plausible(draft)]
    measures = [c for c in roles.find([*names.MEASURES[:-2], "value"]) if c in numbers]
    for choice in (numbers, echoed, measures, likely):
        if "actual" not in roles.one and len(choice) == 1:
            roles.give("actual", choice[0])
    if "actual" in roles.one:
        return draft
    if len(numbers) < 2 or roles.many["series"] or draft.labels or not all(d.history for d in drafts):
        raise ask(table, "actual", "the actual values", numbers)
    table.notes.append(f"Each of {listing(numbers, 6)} was read as a series. For one alone, add --column actual=NAME.")
    return stack_series(draft)


def _as_forecasts(draft: Draft, measured: set[str], filled: set[str]) -> Draft:
    table, roles, one = draft.table, draft.roles, draft.roles.one
    if "vintage" in one and not {"origin", "issued"} & one.keys():
        one["issued"], draft.nowcasts = one["vintage"], True
    one.pop("vintage", None)
    _set_outcomes_aside(draft, measured)
    if "model" in one or "level" in one:
        models = []
    elif roles.many["models"] or "forecast" in one:
        models = [*filter(None, [one.pop("forecast", None)]), *roles.many["models"]]
        models += _likely_models(draft) if not roles.many["models"] and draft.layout is not BY_SERIES else []
    else:
        models = _likely_models(draft) or (draft.numbers if len(draft.numbers) == 1 and "actual" not in one else [])
    for column in models:
        roles.give("ignore", column)
    draft.models = {column: column for column in models}
    draft.echo = len(models) == 1 and plain(models[0]) in measured and "actual" not in one
    draft.one_origin |= "actual" not in one and (
        draft.layout.one_origin or draft.echo or not (models or "forecast" in one)
    )
    quiet = {plain(name) for name in table.options.not_models}
    others = [c for c in draft.numbers if plain(c) not in quiet and not names.is_row_number(c)]
    if others and not roles.many["models"]:
        remedy = "" if "model" in one else " To choose the models yourself, add --column models=A,B."
        table.notes.append(f"Not taken as forecasts: {listing(others, 8)}.{remedy}")
    # A model that starts late is empty in the first partitions only.
    if empty := [c for c in roles.free if table.kind(c) == "empty" and c not in models and c not in filled]:
        table.notes.append(f"{table.name}: left out as empty: {listing(empty, 8)}.")
    return draft


def _beside_chances(columns: Iterable[np.ndarray]) -> bool:
    return any(len(values) and values.min() >= 0 and values.max() <= 1 for values in columns)


def _set_outcomes_aside(draft: Draft, measured: set[str]) -> None:
    """Beside other forecasts, a column of what happened would win every comparison."""
    table, roles, options = draft.table, draft.roles, draft.table.options
    values = _plausible(draft)
    outcomes = [c for c in values if c not in options.known_models and plain(c) in (*measured, *names.OUTCOMES)]
    if len(outcomes) == len(values) and not (roles.many["models"] or "forecast" in roles.one):
        return  # the only forecast, named after what it forecasts
    same = [column for column in outcomes if plain(column) in measured and plain(column) not in names.FORECAST]
    if same and "actual" not in roles.one:
        roles.give("actual", same[0])
    outcomes = [column for column in outcomes if plain(column) not in names.FORECAST]
    table.options = replace(options, not_models=[*options.not_models, *outcomes])
    if outcomes := [column for column in outcomes if column in roles.free]:
        table.notes.append(
            f"Taken as outcomes, not forecasts: {listing(outcomes, 8)}. To compare one, name it as a candidate."
        )


def _likely_models(draft: Draft) -> list[str]:
    """The plausible columns, less the switches. One that is nowhere near the actuals stays, and is pointed out."""
    table, models = draft.table, _plausible(draft)
    if "actual" not in draft.roles.one or len(table) < 8:
        return models

    def glance(name: str) -> np.ndarray:
        column = table.columns[name].gather_every(len(table) // _GLANCE | 1)
        values = column.cast(pl.Float64, strict=False).to_numpy() if column.dtype != pl.Enum else np.empty(0)
        return values[np.isfinite(values)]

    actual = glance(draft.roles.one["actual"])
    size = float(np.abs(actual).mean()) if len(actual) and np.abs(actual).max() < 1e150 else 0
    binary, far = np.isin(actual, (0, 1)).all(), []
    for column in [column for column in models if column not in table.options.known_models]:
        values = np.clip(glance(column), -1e150, 1e150)
        switch = len(values) and values.min() == 0 and values.max() == 1 and (values == values.round()).all()
        if (switch and size > 3) or (table.columns[column].dtype == pl.Boolean and not binary):
            models.remove(column)
        elif binary and size and len(values) and np.abs(values).mean() > 5 and _beside_chances(map(glance, models)):
            models.remove(column)  # an amount or a record's number, beside the probabilities of an event
        elif size and values.any() and actual.min() >= 0 and not size / 5 < np.abs(values).mean() < size * 5:
            far.append(column)
    varies = size and actual.min() < actual.max()
    for column in [column for column in models if varies and column not in table.options.known_models]:
        if np.array_equal(glance(column), actual) and _equals_actuals(draft, column):
            rivals = [c for c in models if c != column and c not in table.options.known_models]
            if table.options.known_models and rivals:  # the others are about to become candidates by default
                models.remove(column)
            table.notes.append(f'Column "{column}" equals the actuals on every row, which no real forecast does.')
    if far:
        table.notes.append(
            f"Taken as forecasts, though far from the actuals: {listing(far, 8)}. "
            "To leave one out, add --column ignore=NAME."
        )
    return models


def _equals_actuals(draft: Draft, column: str) -> bool:
    own, actual = (read_numbers(draft.table, name).to_numpy() for name in (column, draft.roles.one["actual"]))
    return np.array_equal(own, actual, equal_nan=True)
