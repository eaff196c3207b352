"""A simulation as a table to score: a row for each series and period, under the origin whose order serves it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tsevaluate.errors import InputError
from tsevaluate.inventory.rule import Inventory
from tsevaluate.inventory.schedule import with_censoring
from tsevaluate.inventory.simulation import Simulation, Stock
from tsevaluate.scoring.context import ScoringContext

SETS_AN_ORDER = "a forecast that is not for the periods that its order serves"
WARM_UP = "in the warm-up, before a safety stock could be set"
LACKS_A_STEP = "its origin lacks a step of the lead time or the review period"
NOT_COSTED = (SETS_AN_ORDER, WARM_UP)  # rows left out by design, and not for a fault in the table


@dataclass(frozen=True, eq=False, kw_only=True)
class StockContext(ScoringContext):
    """A model's "order" is the stock that it has available. A baseline is simulated only once it is asked for."""

    simulation: Simulation
    costed: np.ndarray | slice  # which of the simulation's periods are scored
    runs: dict[str, Stock]

    def column(self, name: str | float, model: str) -> Any:
        if (name, model) in self.supplied or name not in ("order", "ordering_cost", "forecast"):
            return super().column(name, model)
        if name == "forecast":
            return self.table.models[model] if model in self.table.models else self.memoized(_forecast, model)
        return self.memoized(_available if name == "order" else _ordering_cost, model)

    def has(self, name: str) -> bool:
        return name in ("shortage_cost", "excess_cost") or super().has(name)

    def cost(self, name: str) -> Any:
        values = self.simulation.setting("holding_cost" if name == "excess_cost" else name)
        return values if isinstance(values, float) else values[self.costed]

    def stock(self, model: str) -> Stock:
        if model not in self.runs:
            self.runs[model] = self.simulation.run(model)
        return self.runs[model]

    def with_more_safety_stock(self, model: str, deviations: Sequence[float]) -> Iterator["StockContext"]:
        for available in self.simulation.with_more_safety_stock(model, self.stock(model), deviations):
            yield replace(self, supplied={**self._columns, ("order", model): available[self.costed]})


def _forecast(context: StockContext, model: str) -> np.ndarray:
    """The forecast for each costed period. It is blank in all the periods of an order that lacked any of its steps."""
    simulation, blank = context.simulation, context.stock(model).blank
    values = simulation.context.column("forecast", model).take(simulation.rows)
    return (values if blank is None else np.where(blank, np.nan, values))[context.costed]


def _available(context: StockContext, model: str) -> np.ndarray:
    """The stock in each costed period. A value that the gate tries in place of a blank forecast is the stock."""
    stock, costed = context.stock(model), context.costed
    if stock.blank is None:
        return stock.available[costed]
    return np.where(stock.blank[costed], context.column("forecast", model), stock.available[costed])


def _ordering_cost(context: StockContext, model: str) -> np.ndarray | float:
    """The cost of placing orders. Those before the first costed period are charged to it, except in a warm-up."""
    if not context.simulation.rule.order_cost:
        return 0.0
    orders = (context.stock(model).ordered > 0) & ~context.simulation.in_warm_up
    placed = np.diff(np.cumsum(orders)[context.costed], prepend=0)
    return placed * context.cost("order_cost")


def periods_of(context: ScoringContext, rule: Inventory) -> StockContext:
    """Simulate each model's stock, keep the periods that are costed, and count the other rows by reason."""
    if rule.in_stock:
        context = replace(context, table=with_censoring(context.table, rule))
    simulation, table = Simulation(context, rule), context.table
    costed: np.ndarray | slice = slice(None)
    if rule.start is not None:  # the simulation then also lists the first periods, which say nothing about a model
        costed = np.flatnonzero(~(simulation.before_delivery | simulation.in_warm_up))
    rows = simulation.rows[costed]
    if not len(rows):
        raise InputError(f"{table.name}: no period is left after the warm-up. Give earlier sales with --history FILE.")
    dropped = {WARM_UP: 0, LACKS_A_STEP: 0}
    for targets in simulation.targets:
        schedule = targets.schedule
        served = np.count_nonzero(schedule.rows[schedule.lead : schedule.cover] >= 0, axis=0)
        dropped[LACKS_A_STEP] += int(served[~schedule.complete].sum())
        dropped[WARM_UP] += int(served[schedule.complete & simulation.warming_up(targets)].sum())
    dropped[SETS_AN_ORDER] = len(table) - len(rows) - sum(dropped.values())
    periods = replace(table.at(rows), past=table.history, dropped={**table.dropped, **dropped})
    shared: dict[str, Any] = {name: getattr(context, name) for name in ("models", "settings", "baselines", "whole")}
    result = StockContext(periods, **shared, simulation=simulation, costed=costed, runs={})
    blanks = {name: _forecast(result, name) for name in context.models if result.stock(name).blank is not None}
    return replace(result, table=replace(periods, models={**periods.models, **blanks}))
