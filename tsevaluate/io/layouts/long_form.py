"""Forecasts that are not a column a model: quantile columns, and the model and forecast columns of the long form."""

from tsevaluate.errors import InputError, listing
from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.draft import Draft
from tsevaluate.io.layouts.quantiles import find_quantiles, lacks_level
from tsevaluate.io.layouts.roles import ask, take

_VAGUE = ("source", "method", "version")  # these may name the model, or mean other things


def find_quantile_columns(draft: Draft) -> None:
    table, roles, coverage = draft.table, draft.roles, draft.table.options.interval_width
    free = dict.fromkeys(column for column in draft.numbers if column not in draft.known)
    stated = [*roles.many["models"], *draft.known, *roles.columns("forecast")]
    quantiles, unclear = find_quantiles([*stated, *free], coverage)
    for owner, levels in quantiles.items():
        levels = {level: column for level, column in levels.items() if column in free}
        roles.ignore(levels.values())
        if levels and (not roles.has("models") or owner in ("", *stated)):
            draft.quantiles[owner] = levels
    if unclear := [column for column in unclear if column in free]:
        roles.ignore(unclear)
        unclear = [column for column in unclear if column.startswith(tuple(stated))] or unclear
        table.notes.append(
            f"Left out {listing(unclear, 4)}: an interval needs its level, as with --interval-width 0.8."
        )


def refuse_unused_width(drafts: list[Draft]) -> None:
    if not drafts or drafts[0].table.options.interval_width is None:
        return
    if not any(lacks_level(column) for draft in drafts for column in draft.quantile_columns):
        raise InputError(
            f"Nothing in {listing((draft.table.name for draft in drafts), 3)} has a use for --interval-width, which is "
            "for columns such as yhat_lower and yhat_upper. Leave it out."
        )


def find_long_form(draft: Draft) -> None:
    table, roles = draft.table, draft.roles
    take(table, roles, "level", ("quantile_level", "quantile"), ("number",))
    levels = roles.find(["level"])
    values = [column for column in draft.plausible if column not in levels]
    if not roles.has("model") and (model := _named_model_column(draft, values) or _version_column(draft, values)):
        roles.give("model", model)
    if not roles.has("model", "level"):
        return
    take(table, roles, "forecast", names.FORECAST, ("number", "text", "empty"))
    if not roles.has("forecast"):
        if len(values) == 1:
            roles.give("forecast", values[0])
        elif not values and not draft.quantiles and roles.has("actual"):
            roles.move("actual", "forecast")  # model=v2/ holds forecasts of y under the name y
        elif values or "" not in draft.quantiles:
            raise ask(table, "forecast", "each model's forecast", values)
    take(table, roles, "level", ["level"], ("number",))


def _named_model_column(draft: Draft, values: list[str]) -> str | None:
    """`values` are the columns that may hold forecasts. The vaguer a name, the less doubt they must leave."""
    roles = draft.roles
    if roles.has("models"):
        return None
    certain = roles.has("forecast") or len(values) == 1 or (not values and "" in draft.quantiles)
    generic = any(column in values for column in roles.find(names.FORECAST)) and set(values).isdisjoint(draft.known)
    likely = certain or generic or not values
    for column in roles.find(names.ALIASES["model"]):
        if (certain if names.plain(column) in _VAGUE else likely) and draft.table.kind(column) != "empty":
            return column
    return None


def _version_column(draft: Draft, values: list[str]) -> str | None:
    """A column under any name that has Actual among its labels."""
    if draft.roles.has("actual") or len(values) != 1:
        return None
    for column in draft.labels:
        labels = draft.table.labels(column).unique(maintain_order=True).head(200)
        if any(names.plain(str(label)) in names.ACTUAL_VERSIONS for label in labels):
            return column
    return None
