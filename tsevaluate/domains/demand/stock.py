"""Forecasts judged by the stock that they would have held. The gate scores a table of the periods that orders serve."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from msgspec.structs import asdict

from tsevaluate.decision.judging.task import EvaluationTask
from tsevaluate.decision.planning.fingerprint import data_fingerprint
from tsevaluate.decision.results.record import Costs
from tsevaluate.decision.results.wording import number, percent, plural
from tsevaluate.decision.rules.policy import Policy
from tsevaluate.domains.demand.blanks import guess_quantities
from tsevaluate.domains.demand.stock_findings import stock_findings
from tsevaluate.domains.look_ahead import look_ahead
from tsevaluate.errors import InputError, listing
from tsevaluate.inventory.metrics import METRICS
from tsevaluate.inventory.periods import NOT_COSTED, StockContext, periods_of
from tsevaluate.inventory.rule import RANGES, Inventory, read_start
from tsevaluate.inventory.schedule import Schedule
from tsevaluate.inventory.targets import has_spread
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.metric import Metric
from tsevaluate.scoring.metrics.demand import COSTLY_EXTRA
from tsevaluate.scoring.metrics.risk import with_spread
from tsevaluate.scoring.parts import Parts, Split, Whole

T = TypeVar("T")

# On simulated panels, carry-over raised false accepts only in long records: the gate already allows for drift in
# short ones. benchmarks/calibration/stock.py checks this on other draws.
_ORIGINS_PER_CARRIED_ORDER = 16
_BESIDE = ("cost", "holding_cost", "shortage_cost", "order_cost", "fill_rate", "stockout_rate", "average_stock", "bias")


def rule_of(policy: Policy) -> Inventory | None:
    """A starting stock's file is read here, once, so that every part and worker gets its contents."""
    if policy.inventory is None:
        return None
    keys = asdict(policy.inventory)
    if keys["start"] is not None:
        keys["start"] = read_start(keys["start"])
    return Inventory(**keys)


@dataclass(frozen=True)
class _SimulatedAsRead:
    """Parts that are too large to keep. Each is simulated again whenever it is read."""

    head: ScoringContext
    parts: Parts
    rule: Inventory

    def map(self, job: Callable[[ScoringContext], T], only: Sequence[int] | None = None) -> list[T]:
        return self.parts.map(partial(_on_periods, job, self.rule), only)


def _on_periods(job: Callable[[ScoringContext], T], rule: Inventory, context: ScoringContext) -> T:
    return job(periods_of(context, rule))


def _simulated(parts: Parts, rule: Inventory) -> Parts:
    if isinstance(parts, Whole | Split):
        periods = parts.map(partial(periods_of, rule=rule))
        return Split(periods[0], periods)
    return _SimulatedAsRead(periods_of(parts.head, rule), parts, rule)


@dataclass(frozen=True)
class _Summary:
    fingerprint: int  # of the forecasts as they were given
    hold: int  # steps that an order bears on
    horizon: int  # the furthest that an order reads
    without_history: int  # first orders that nothing could set a safety stock for


def _steps_affected(schedule: Schedule) -> int:
    """The steps that one order affects: those it provides for, and more as its leftovers reduce later orders."""
    further_orders = len(schedule.origins) // _ORIGINS_PER_CARRIED_ORDER
    return schedule.cover + min(further_orders * schedule.review, schedule.cover + schedule.review)


def _summarize(context: ScoringContext) -> _Summary:
    assert isinstance(context, StockContext)
    simulation = context.simulation
    too_early = (int((own.too_early & own.schedule.complete).sum()) for own in simulation.targets)
    return _Summary(
        fingerprint=data_fingerprint(simulation.context),
        hold=max(_steps_affected(own.schedule) for own in simulation.targets),
        horizon=max(len(own.schedule.rows) for own in simulation.targets),
        without_history=sum(too_early) if simulation.uses_errors else 0,
    )


def stock_task(given: Parts, rule: Inventory, policy: Policy, custom: Mapping[str, Metric]) -> EvaluationTask:
    parts = _simulated(given, rule)
    summaries = parts.map(_summarize)
    notes = _notes_on_start(given.head, rule, sum(own.without_history for own in summaries))
    notes += [
        f'The column "{name}" is not used, as the rule for stock does not name it.'
        for name in (*RANGES, "excess_cost", "in_stock")
        if name in given.head.table.extras and name not in rule.columns
    ]
    aversion = policy.objective.risk_aversion
    task = EvaluationTask(
        parts=parts,
        metrics={**METRICS, **custom},
        objective="cost",
        why_objective="Stock was simulated.",
        needs_every_step=True,
        beside=[name for name in _BESIDE if name != "order_cost" or rule.order_cost],
        costly_extras=[with_spread(COSTLY_EXTRA, aversion) if aversion else COSTLY_EXTRA],
        hold=max(own.hold for own in summaries),
        horizons=(1, max(own.horizon for own in summaries)),
        look_ahead=partial(look_ahead, parts, policy.incumbent),
        guess_blanks=guess_quantities,
        forecasts_can_be_actuals=True,
        findings=partial(stock_findings, parts),
        fingerprint=f"{sum(own.fingerprint for own in summaries) % 2**64:016x}",
        costs=_costs(rule, policy),
        held_back=NOT_COSTED,
        notes=[*filter(None, [given.head.weighting]), *notes],
    )
    if any(task.metric(str(own.metric)).reads == "quantiles" for own in policy.criteria if own.metric):
        raise InputError("Where stock is simulated, quantiles set the safety stock. Score them in a run of their own.")
    return task


def _costs(rule: Inventory, policy: Policy) -> Costs:
    unmet = "is lost" if rule.unmet == "lost" else "waits"
    unmet = f'waits where "{rule.backorder_where}" is true, and is otherwise lost' if rule.backorder_where else unmet
    review = f"every {_periods(rule.review_period)}" if rule.review_period else "at each origin"
    packs = f", in packs of {_setting(rule.pack_size, number)}" if rule.pack_size else ""
    rates = {"holding_cost": rule.holding_cost, "shortage_cost": rule.shortage_cost, "order_cost": rule.order_cost}
    return Costs(
        rates=rates,
        source=policy.objective.source,
        owner=policy.objective.owner,
        basis=f"Every model and baseline orders {review}{packs}, with a lead time of {_periods(rule.lead_time)}. "
        f"Safety stock {_safety_stock(rule)}. Demand that finds no stock {unmet}.",
    )


def _safety_stock(rule: Inventory) -> str:
    if rule.safety_periods is not None:
        return f"is {_periods(rule.safety_periods)} of the forecast"
    level = "that the costs call for" if rule.service_level is None else f"of {_setting(rule.service_level, percent)}"
    return f"aims at the service level {level}, and leaves any bias in the forecast"


def _setting(value: Any, shown: Callable[[float], str]) -> str:
    return f'the column "{value}"' if isinstance(value, str) else shown(value)


def _periods(value: float | str) -> str:
    return f'"{value}" periods' if isinstance(value, str) else f"{number(value)} period{'' if value == 1 else 's'}"


def _notes_on_start(head: ScoringContext, rule: Inventory, without_history: int) -> list[str]:
    """Notes on what the start of the run rests on."""
    notes = []
    if rule.start is None:
        notes.append("No starting stock was given, so deliveries match sales until each model's first order arrives.")
    notes.append("Costs count from the first delivery that a model ordered. Until then, all models fare alike.")
    if rule.safety_periods is not None:
        return notes
    models = [model for model in head.models if model not in head.baselines]
    if with_quantiles := [model for model in models if has_spread(head.table.quantiles.get(model, {}))]:
        notes.append(f"The safety stock of {listing(with_quantiles, 4)} comes from their own quantiles.")
    if len(with_quantiles) < len(models):
        notes.append(
            "A model's first safety stocks rest on how much recent sales varied, which is the same for every model. "
            "Its own errors take over as they become known."
        )
    if without_history:
        notes.append(
            f"The periods served by {plural(without_history, 'order')} at the start are not costed, as no earlier "
            "sales were known to set a safety stock from. Give them with --history FILE."
        )
    return notes
