"""Other tools' layouts, as far as they differ from what the usual names and rules already give."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from tsevaluate.errors import InputError
from tsevaluate.io.layouts.names import plain
from tsevaluate.io.layouts.roles import Roles
from tsevaluate.io.readers.table import Table


@dataclass(frozen=True)
class Layout:
    name: str
    marks: tuple[str, ...] = ()  # a table that has all these columns is in this layout
    roles: Mapping[str, str] = field(default_factory=dict)
    one_origin: bool = False  # with no origins and no actuals, the table is one forecast of each series
    nowcasts: bool = False  # rows for periods that were already over are part of the format
    prepare: Callable[[Table, Roles], None] | None = None


def _sktime_scores(table: Table, roles: Roles) -> None:
    raise InputError(
        f"{table.name} holds the scores of sktime's evaluate, and no forecasts that can be read. "
        "Pass the frame that evaluate(..., return_data=True) returns, without saving it."
    )


PROPHET = Layout("Prophet", ("ds", "yhat"), one_origin=True, nowcasts=True)
LAYOUTS = (
    Layout("sktime scores", ("len_train_window", "cutoff", "fit_time"), prepare=_sktime_scores),
    Layout("scoringutils", ("observed", "predicted", "model"), nowcasts=True),
    Layout("scoringutils", ("true_value", "prediction", "model"), nowcasts=True),
    Layout(
        "Bank of England",
        ("vintage_date", "source", "value", "forecast_horizon"),
        {"issued": "vintage_date", "model": "source", "forecast": "value"},
        nowcasts=True,
    ),
    Layout(PROPHET.name, ("ds", "yhat", "trend"), {"models": "yhat"}, one_origin=True, nowcasts=True),
    PROPHET,
    Layout("Nixtla", ("unique_id", "ds"), one_origin=True),
    Layout("AutoGluon", ("item_id", "timestamp", "mean"), {"series": "item_id"}, one_origin=True),
)
PLAIN = Layout("a row for each time")


def apply_layout(table: Table, roles: Roles) -> Layout:
    """The layout that the table's columns mark. It fills the roles that the user left open."""
    free, present = set(map(plain, roles.free)), set(map(plain, table.columns))
    for layout in LAYOUTS:
        if (free if layout.prepare else present).issuperset(layout.marks):
            for role, name in layout.roles.items():
                stated = roles.has(role) or (role == "issued" and roles.has("origin"))
                if not stated and (found := roles.find([name])):
                    roles.give(role, found[0])
            if layout.prepare:
                layout.prepare(table, roles)
            return layout
    return PLAIN
