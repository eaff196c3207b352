"""The long form: one column names the model, and another holds its forecast."""

from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.assignment import RoleAssignment
from tsevaluate.io.layouts.roles import ask, take

_MOST_VERSIONS = 200  # labels of a column that are looked at
_VAGUE = ("source", "method", "version")  # these may name the model, or mean other things


def find_long_form(assignment: RoleAssignment) -> None:
    table, roles = assignment.table, assignment.roles
    take(table, roles, "level", ("quantile_level", "quantile"), ("number",))
    levels = roles.find(["level"])
    values = [column for column in assignment.plausible if column not in levels]
    if not roles.has("model") and (
        model := _named_model_column(assignment, values) or _version_column(assignment, values)
    ):
        roles.give("model", model)
    if not roles.has("model", "level"):
        return
    take(table, roles, "forecast", names.FORECAST, ("number", "text", "empty"))
    if not roles.has("forecast"):
        if len(values) == 1:
            roles.give("forecast", values[0])
        elif not values and not assignment.quantiles and roles.has("actual"):
            roles.move("actual", "forecast")  # model=v2/ holds forecasts of y under the name y
        elif values or "" not in assignment.quantiles:
            raise ask(table, "forecast", "each model's forecast", values)
    take(table, roles, "level", ["level"], ("number",))


def _named_model_column(assignment: RoleAssignment, values: list[str]) -> str | None:
    """The column of model names. One called `source` or `version` counts only if the forecast column is clear."""
    roles = assignment.roles
    if roles.has("models"):
        return None
    certain = roles.has("forecast") or len(values) == 1 or (not values and "" in assignment.quantiles)
    generic = any(column in values for column in roles.find(names.FORECAST)) and set(values).isdisjoint(
        assignment.known
    )
    likely = certain or generic or not values
    for column in roles.find(names.ALIASES["model"]):
        if (certain if names.plain(column) in _VAGUE else likely) and assignment.table.kind(column) != "empty":
            return column
    return None


def _version_column(assignment: RoleAssignment, values: list[str]) -> str | None:
    """A column under any name whose labels include Actual, or a model that the user named and no column holds."""
    table = assignment.table
    wanted = set(assignment.known) - {*table.columns, table.label}
    lacks_actuals = not assignment.roles.has("actual")
    if len(values) != 1 or not (wanted or lacks_actuals):
        return None
    for column in assignment.labels:
        labels = [str(label) for label in table.labels(column).unique(maintain_order=True).head(_MOST_VERSIONS)]
        names_a_model = not names.is_id(column) and not wanted.isdisjoint(labels)
        if names_a_model or (lacks_actuals and not names.ACTUAL_VERSIONS.isdisjoint(map(names.plain, labels))):
            return column
    return None
