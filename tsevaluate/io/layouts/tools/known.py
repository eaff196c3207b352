"""Layouts that are recognised by their column names, and need no reshaping."""

from dataclasses import replace

from tsevaluate.errors import InputError
from tsevaluate.io.layouts.assignment import PLAIN, Layout
from tsevaluate.io.layouts.names import plain
from tsevaluate.io.layouts.roles import Roles
from tsevaluate.io.readers.table import Table


def _sktime_scores(table: Table, roles: Roles) -> None:
    raise InputError(
        f"{table.name} holds the scores of sktime's evaluate, and no forecasts that can be read. "
        "Pass the frame that evaluate(..., return_data=True) returns, without saving it."
    )


_PROPHET = Layout("Prophet", ("ds", "yhat"), one_origin=True, nowcasts=True, may_hold_fit=True)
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
    replace(_PROPHET, signature=("ds", "yhat", "trend"), roles={"models": "yhat"}),
    _PROPHET,
    replace(_PROPHET, signature=("yhat", "trend_lower", "trend_upper"), roles={"models": "yhat"}),
    replace(_PROPHET, signature=("yhat", "yhat_lower", "yhat_upper")),
    replace(_PROPHET, signature=("ds", "trend", "trend_lower", "trend_upper")),
    replace(_PROPHET, name="NeuralProphet", signature=("ds", "yhat1", "trend"), roles={"models": "yhat1"}),
    Layout("Nixtla", ("unique_id", "ds"), one_origin=True),
    Layout("AutoGluon", ("item_id", "timestamp", "mean"), {"series": "item_id"}, one_origin=True),
)


def apply_layout(table: Table, roles: Roles) -> Layout:
    """The layout that the table's columns mark. It fills the roles that the user left open."""
    free, present = set(map(plain, roles.free)), set(map(plain, table.columns))
    for layout in LAYOUTS:
        if (free if layout.prepare else present).issuperset(layout.signature):
            for role, name in layout.roles.items():
                stated = roles.has(role) or (role == "issued" and roles.has("origin"))
                if not stated and (found := roles.find([name])):
                    roles.give(role, found[0])
            if layout.prepare:
                layout.prepare(table, roles)
            return layout
    return PLAIN
