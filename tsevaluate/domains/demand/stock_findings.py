"""What the record shows of simulated stock: the saving and its parts, and fill rate against average stock."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from tsevaluate.data.calendar import Calendar
from tsevaluate.data.codes import distinct_of
from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.estimates.origin_sums import rows_left_out
from tsevaluate.decision.judging.task import Findings, GateResult
from tsevaluate.decision.planning.plan import Plan
from tsevaluate.decision.results.stock import Saving, ServiceCurve, StockEvidence
from tsevaluate.inventory.metrics import METRICS
from tsevaluate.inventory.periods import StockContext
from tsevaluate.scoring.catalogue import find_metric
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.groups import Groups
from tsevaluate.scoring.parts import Parts
from tsevaluate.scoring.sums import Sums, reduce
from tsevaluate.stats.annual import periods_per_year

DEVIATIONS = (-2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 2.0)  # of a model's errors, added to its safety stock
MOST_CURVES = 4
_PARTS: dict[Any, str] = {
    "total": "cost",
    "holding": "holding_cost",
    "shortage": "shortage_cost",
    "ordering": "order_cost",
}
_AXES = (METRICS["average_stock"], find_metric("fill_rate"))
_STEPS_TO_TELL_A_YEAR = 400


def stock_findings(parts: Parts, estimator: Estimator, gate_result: GateResult) -> Findings:
    plan, focus, reference = estimator.plan, gate_result.focus.candidate, gate_result.reference
    if reference is None or (subset := estimator.subset([focus, reference])) is None:
        return Findings()
    shown, savings = {metric.name: metric for metric in plan.shown}, []
    for part, name in _PARTS.items():
        if metric := shown.get(name):
            found, count = estimator.estimates(metric, [focus], reference)[focus], subset.of(focus, metric)[0].sum()
            figures = {"candidate": found.value, "reference": found.reference, "saving": found.estimate}
            figures |= {"low": found.low, "high": found.high}
            savings.append(Saving(part=part, **{key: value * count for key, value in figures.items()}))

    others = [model for model in gate_result.ranking if model in plan.candidates and not estimator.partial(model)]
    models = list(dict.fromkeys([focus, reference, *others]))[:MOST_CURVES]
    times, sums = zip(*parts.map(partial(_service_curve_sums, plan=plan, models=models)), strict=True)
    curves = []
    for model in models:
        points = [Sums.merge(point) for point in zip(*(own[model] for own in sums), strict=True)]
        stock, fill = ([float(axis.value(point.of(model, axis))[0]) for point in points] for axis in _AXES)
        curves.append(ServiceCurve(model=model, average_stock=[*stock], fill_rate=[*fill]))
    periods = distinct_of(np.concatenate(times))
    evidence = StockEvidence(
        reference=reference,
        periods=len(periods),
        periods_per_year=_periods_per_year(parts.head.table.calendar, int(periods[0])),
        savings=savings,
        deviations=list(DEVIATIONS),
        curves=curves,
        stock_saved=stock_saved(curves[0], curves[1]),
    )
    return Findings(stock=evidence)


def _service_curve_sums(
    context: ScoringContext, plan: Plan, models: Sequence[str]
) -> tuple[np.ndarray, dict[str, list[Sums]]]:
    """The times that are costed, and for each model its sums at each of `DEVIATIONS`."""
    assert isinstance(context, StockContext)
    left_out, sums = rows_left_out(context, plan, models[:2]), {}
    groups = Groups.of([], len(context.table)).without(left_out)
    for model in models:
        versions = context.with_more_safety_stock(model, DEVIATIONS)
        sums[model] = [reduce(version, [(model, axis) for axis in _AXES], [groups])[0] for version in versions]
    times = context.table.time if left_out is None else context.table.time[~left_out]
    return distinct_of(times) if len(times) else times, sums


def stock_saved(candidate: ServiceCurve, reference: ServiceCurve) -> float | None:
    """The share of the reference's average stock that the candidate saves at the same fill rate.

    It is None where the candidate's curve does not reach that fill rate. The log of unmet demand falls almost in a
    straight line with stock, so the curve is interpolated on that scale.
    """
    as_run = DEVIATIONS.index(0)
    with np.errstate(divide="ignore", invalid="ignore"):
        served, wanted = (-np.log1p(-np.array(own.fill_rate, float)) for own in (candidate, reference))
    stock, held = np.array(candidate.average_stock, float), reference.average_stock[as_run]
    usable = np.isfinite(served)
    if not (held and usable.any() and served[usable].min() <= wanted[as_run] <= served[usable].max()):
        return None
    return float(1 - np.interp(wanted[as_run], served[usable], stock[usable]) / held)


def _periods_per_year(calendar: Calendar, first: int) -> float | None:
    if calendar.unit in ("retail", "fiscal"):
        return float(calendar.per_year)
    if not calendar.is_dated:
        return None
    return periods_per_year(calendar.times(first + np.arange(_STEPS_TO_TELL_A_YEAR)).to_numpy())
