"""What ordering to a forecast costs, and how well it serves demand. The order includes any safety stock."""

import numpy as np

from tsevaluate.scoring.metric import Metric, Rows


def above(high: np.ndarray, low: np.ndarray) -> np.ndarray:
    """By how much `high` is above `low`, or zero."""
    gap = high - low
    return np.maximum(gap, 0, out=gap)


def short(rows: Rows) -> np.ndarray:
    return above(rows.actual, rows.derived("order"))


def over(rows: Rows) -> np.ndarray:
    return above(rows.derived("order"), rows.actual)


def _shortage_cost(rows: Rows) -> np.ndarray:
    return short(rows) * rows.derived("shortage_cost")


def _excess_cost(rows: Rows) -> np.ndarray:
    return over(rows) * rows.derived("excess_cost")


def cost_of_error(rows: Rows) -> np.ndarray:
    """The cost of what is short or over. Only one of the two is above zero."""
    gap = rows.actual - rows.derived("order")
    excess = gap * -rows.derived("excess_cost")
    gap *= rows.derived("shortage_cost")
    return np.maximum(gap, excess, out=gap)


def _costly_extra(rows: Rows) -> np.ndarray:
    """What an error on the costly side costs beyond the same error on the cheap side."""
    extra = rows.actual - rows.derived("order")
    extra *= rows.derived("shortage_cost") - rows.derived("excess_cost")
    return np.maximum(extra, 0, out=extra)


# These four are not for users. The gate reads them to allow for rare costly errors, and to check the service level.
COSTLY_ERRORS = Metric("costly_errors", [lambda rows: _costly_extra(rows) > 0], reads="order", weighted_by="one")
COSTLY_EXTRA = Metric("costly_extra", [_costly_extra], reads="order", asymmetry=1)
SERVICE_TARGET = Metric("service_target", [lambda rows: rows.derived("order_level")])
SERVICE_SHORTFALL = Metric(
    "service_shortfall",
    [lambda rows: rows.derived("order_level") - (rows.actual <= rows.derived("order"))],
    reads="order",
)

METRICS = [
    Metric("cost", [cost_of_error], unit="money", reads="order", asymmetry=1),
    Metric("shortage_cost", [_shortage_cost], label="shortage cost", unit="money", reads="order"),
    Metric("excess_cost", [_excess_cost], label="excess cost", unit="money", reads="order"),
    Metric("safety_stock", [lambda rows: rows.derived("order") - rows.forecast], label="safety stock", reads="order"),
    Metric("units_short", [short], label="units short", reads="order"),
    Metric("units_over", [over], label="units over", reads="order"),
    Metric(
        "stockout_rate",
        [lambda rows: rows.actual > rows.derived("order")],
        label="stockout rate",
        unit="share",
        reads="order",
    ),
    Metric(
        "fill_rate",
        [
            lambda rows: np.maximum(np.minimum(rows.actual, rows.derived("order")), 0),
            lambda rows: np.maximum(rows.actual, 0),
        ],
        np.divide,
        higher_is_better=True,
        label="fill rate",
        unit="share",
        reads="order",
    ),
]
