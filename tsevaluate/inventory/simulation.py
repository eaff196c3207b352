"""Order up to each model's targets, period by period, for all series at once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tsevaluate.data.codes import order_of, stack
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.inventory.rule import Inventory
from tsevaluate.inventory.schedule import Schedule, filled_forward, refuse_short_model, schedules
from tsevaluate.inventory.targets import Targets, has_spread
from tsevaluate.parallel.threads import cached_property
from tsevaluate.scoring.context import ScoringContext

_ROUNDING = 1e-9  # of an amount: less than this is neither an order nor a shortage


@dataclass(frozen=True)
class Stock:
    """One model's run, with a value for each of a simulation's periods."""

    available: np.ndarray  # on the shelf after the period's delivery, less any backorders
    ordered: np.ndarray  # just before the period
    blank: np.ndarray | None  # the periods whose order had no forecast behind it, if there are any
    levels: list[np.ndarray]  # for each schedule, the targets by order and series


@dataclass(frozen=True, eq=False)
class Simulation:
    """Runs any model or baseline under a rule. Its arrays have a value for each period that counts, by series and time.

    A period counts if the order that serves it has a row for every step that it needs, and was placed.
    """

    context: ScoringContext
    rule: Inventory

    @property
    def table(self) -> Forecasts:
        return self.context.table

    @cached_property
    def targets(self) -> list[Targets]:
        """One for each schedule."""
        known, result = self.context.known, []
        for schedule in schedules(self.table, self.rule):
            origin = schedule.origins.ravel()
            track = known.history.tracks(np.tile(schedule.series, len(schedule.origins)), origin)
            result.append(Targets(schedule, replace(known, track=track, origin=origin, time=origin + 1)))
        return result

    @property
    def uses_errors(self) -> bool:
        """Whether some model's safety stock comes from its errors."""
        models = (model for model in self.context.models if model not in self.context.baselines)
        from_quantiles = all(has_spread(self.table.quantiles.get(model, {})) for model in models)
        return self.rule.safety_periods is None and not from_quantiles

    def warming_up(self, targets: Targets) -> np.ndarray:
        """By order and series: whether it is too early to set a safety stock. A verdict never rests on such orders."""
        return targets.too_early if self.uses_errors else np.zeros(targets.schedule.origins.shape, bool)

    def _not_placed(self, targets: Targets) -> np.ndarray:
        """The orders of the warm-up, which are skipped unless a starting stock fixes when the run begins."""
        return self.warming_up(targets) & (self.rule.start is None)

    @cached_property
    def _cells(self) -> list[np.ndarray]:
        """For each schedule, where the periods that count lie in an array by period and series."""
        cells = []
        for targets in self.targets:
            schedule = targets.schedule
            counts = (schedule.complete & ~self._not_placed(targets))[schedule.order_of_period]
            counts[: schedule.lead] &= self.rule.start is not None
            series, period = np.nonzero(counts.T)
            cells.append(period * len(schedule.series) + series)
        return cells

    def _in_periods(self, grids: Iterable[np.ndarray]) -> np.ndarray:
        """From an array by period and series for each schedule, a value for each period that counts."""
        values = stack([grid.take(cells) for grid, cells in zip(grids, self._cells, strict=True)])
        return values if self._series_order is None else values.take(self._series_order)

    @cached_property
    def _series_order(self) -> np.ndarray | None:
        """What sorts the periods of several schedules back into the table's order of series."""
        members = [targets.schedule.series for targets in self.targets]
        series = stack([own[cells % len(own)] for own, cells in zip(members, self._cells, strict=True)])
        return order_of(series) if len(members) > 1 and len(series) else None

    @cached_property
    def rows(self) -> np.ndarray:
        """For each period, the row of the table that forecast it for the order that serves it."""
        return self._in_periods(targets.schedule.period_rows for targets in self.targets)

    @cached_property
    def before_delivery(self) -> np.ndarray:
        """The periods that only the starting stock serves, which no forecast can change."""
        laid_out = [targets.schedule for targets in self.targets]
        return self._in_periods(np.indices(own.period_rows.shape)[0] < own.lead for own in laid_out)

    @cached_property
    def in_warm_up(self) -> np.ndarray:
        """The periods up to the first delivery of an order that had a safety stock, where earlier orders had none."""
        return self._in_periods(self.warming_up(own)[own.schedule.order_of_period] for own in self.targets)

    def setting(self, name: str) -> np.ndarray | float:
        """One of the rule's numbers: for all periods, or for each."""
        if not isinstance(value := getattr(self.rule, name), str):
            return float(value)
        by_series = np.zeros(self.table.n_series)
        for targets in self.targets:
            by_series[targets.schedule.series] = targets.schedule.settings[name]
        return by_series.take(self.table.series.take(self.rows))

    def run(self, model: str) -> Stock:
        levels = [self._levels(targets, model) for targets in self.targets]
        if model in self.table.models and all(np.isnan(own).all() for own in levels):
            refuse_short_model([targets.schedule for targets in self.targets], model)
        runs = [order_up_to(targets.schedule, own) for targets, own in zip(self.targets, levels, strict=True)]
        available, ordered = (self._in_periods(grids) for grids in zip(*runs, strict=True))
        blank = None
        if any(np.isnan(own.max()) for own in levels):
            orders = (targets.schedule.order_of_period for targets in self.targets)
            blank = self._in_periods(np.isnan(own)[order] for own, order in zip(levels, orders, strict=True))
        return Stock(available, ordered, blank if blank is not None and blank.any() else None, levels)

    def with_more_safety_stock(self, model: str, as_run: Stock, deviations: Sequence[float]) -> Iterable[np.ndarray]:
        """The stock available, had the model's targets been higher by each of these many deviations of its errors."""
        forecast, levels = self.context.column("forecast", model), []
        for targets, own in zip(self.targets, as_run.levels, strict=True):
            total = targets.schedule.by_step(forecast)[: targets.schedule.cover].sum(axis=0)
            levels.append((targets.schedule, own, targets.spread(total)))
        for more in deviations:
            reruns = (order_up_to(schedule, own + more * spread)[0] for schedule, own, spread in levels)
            yield self._in_periods(reruns) if more else as_run.available

    def _levels(self, targets: Targets, model: str) -> np.ndarray:
        schedule = targets.schedule
        quantiles = self.table.quantiles.get(model, {}) if self.rule.safety_periods is None else {}
        forecast = schedule.by_step(self.context.column("forecast", model))
        levels = targets.of(forecast, {level: schedule.by_step(own) for level, own in quantiles.items()})
        if self.context.baselines.get(model) == "order_nothing":
            levels *= 0
        levels[self._not_placed(targets)] = np.nan
        return levels


def order_up_to(schedule: Schedule, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The stock available in each period and the order placed before it, from targets by order and series.

    Where a target is NaN, the one before it stands.
    """
    demand, lead, review = schedule.demand, schedule.lead, schedule.review
    targets = np.maximum(filled_forward(targets), 0)
    no_target_yet = np.isnan(targets)
    first_order = no_target_yet.sum(axis=0)
    targets[no_target_yet] = -np.inf  # which orders nothing
    targets[np.arange(len(targets))[:, None] >= schedule.n_orders] = -np.inf

    deliveries, stock, position = _starting_state(schedule, first_order)
    pack = schedule.settings.get("pack_size")
    backorder_limit = np.where(schedule.settings["backorder"], np.inf, 0)
    available, ordered = np.empty_like(demand), np.zeros_like(demand)
    for period, wanted in enumerate(demand):
        if period % review == 0 and period // review < len(targets):
            target = targets[period // review]
            order = np.maximum(target - position, 0)
            if pack is None:
                order *= order > _ROUNDING * target
            else:
                order = np.round(order / pack) * pack
            ordered[period] = order
            deliveries[period + lead] += order
            position += order
        stock += deliveries[period]
        np.copyto(stock, wanted, where=np.abs(stock - wanted) < _ROUNDING * wanted)
        available[period] = stock
        taken = np.minimum(wanted, stock + backorder_limit)
        stock -= taken
        position -= taken
    return available, ordered


def _starting_state(schedule: Schedule, first_order: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The deliveries that no order made, the stock on hand, and their sum, which is the inventory position.

    Without a starting stock, deliveries match demand until a series' first order arrives. That leaves the shelf as the
    same rule would have left it, had it been in use all along. With one, a series whose first forecasts are blank keeps
    that stock, and is sent only what it then lacks.
    """
    demand = schedule.demand
    deliveries, first_delivery = np.zeros_like(demand), schedule.lead + schedule.review * first_order
    span = slice(first_delivery.max())
    waiting = np.arange(len(demand))[span, None] < first_delivery
    if schedule.start is None:
        deliveries[span] = np.where(waiting, demand[span], 0)
        return deliveries, np.zeros(len(first_delivery)), deliveries[span].sum(axis=0)
    for due, amount in schedule.start.items():
        if 1 <= due <= len(demand):
            deliveries[due - 1] += amount
    stock = schedule.start[0].copy()
    lacking = np.cumsum(demand[span] - deliveries[span], axis=0) - stock
    sent = np.maximum.accumulate(np.where(waiting & (first_order > 0), np.maximum(lacking, 0), 0), axis=0)
    deliveries[span] += np.diff(sent, axis=0, prepend=0)
    return deliveries, stock, sum(schedule.start.values()) + sent.max(axis=0, initial=0)
