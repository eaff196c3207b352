"""What stock costs. Here a row's "order" is the stock available in its period, so the metrics of demand apply too."""

import numpy as np

from tsevaluate.scoring.metric import Metric, Rows
from tsevaluate.scoring.metrics.demand import cost_of_error, over


def _holding(rows: Rows) -> np.ndarray:
    return over(rows) * rows.derived("excess_cost")


def _ordering(rows: Rows) -> np.ndarray:
    return rows.derived("ordering_cost")


def _total(rows: Rows) -> np.ndarray:
    return cost_of_error(rows) + _ordering(rows)


METRICS = {
    metric.name: metric
    for metric in (
        Metric("cost", [_total], unit="money", reads="order", asymmetry=1),
        Metric("holding_cost", [_holding], label="holding cost", unit="money", reads="order"),
        Metric("order_cost", [_ordering], label="ordering cost", unit="money", reads="order"),
        Metric("average_stock", [over], label="average stock", reads="order"),
    )
}
