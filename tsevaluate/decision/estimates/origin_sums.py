"""Reduce one part's rows to sums by unit of evidence and by the exclusions that each row falls under."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tsevaluate.data.codes import any_of, group
from tsevaluate.decision.estimates.exclusions import Censored, Exclusion, Lacks, Outside
from tsevaluate.decision.planning.coverage import missing_forecasts
from tsevaluate.decision.planning.plan import Plan
from tsevaluate.decision.rules.selecting import Offered, merged, offered, outside
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.groups import Column, Groups
from tsevaluate.scoring.metric import Metric
from tsevaluate.scoring.scores import Gap, undefined_rows
from tsevaluate.scoring.sums import Sums, reduce

NOT_YET = "no actual yet"
OUTSIDE_DATES = "outside the policy's dates"
UNSETTLED = "too recent for the actual to have settled"


@dataclass(frozen=True)
class OriginSums:
    """The keys of the sums are `unit`, `segment` for a guardrail, and then a true-or-false column an exclusion."""

    exclusions: tuple[Exclusion, ...]
    sums: dict[str | None, Sums]  # by the column of a guardrail or of `by`, and None for the rest
    read: int
    dropped: dict[str, int]
    undefined: dict[str, Gap]  # by metric
    values: Offered  # of the columns that criteria choose rows by
    after_lock: int
    periods: float  # the rows used, had no two of them forecast the same period; counted only for money

    @classmethod
    def merge(cls, parts: Sequence["OriginSums"]) -> "OriginSums":
        reasons = dict.fromkeys(reason for part in parts for reason in part.dropped)
        return cls(
            parts[0].exclusions,
            {column: Sums.merge([part.sums[column] for part in parts]) for column in parts[0].sums},
            sum(part.read for part in parts),
            {reason: sum(part.dropped.get(reason, 0) for part in parts) for reason in reasons},
            {name: Gap.merge([part.undefined[name] for part in parts]) for name in parts[0].undefined},
            merged(part.values for part in parts),
            sum(part.after_lock for part in parts),
            sum(part.periods for part in parts),
        )


def sum_by_origin(context: ScoringContext, plan: Plan, lock_step: int | None) -> OriginSums:
    table = context.table
    left_out, dropped = unused_rows(context, plan)
    unit, size = units(context, plan), plan.sizes(context)
    masks = _exclusion_masks(context, plan, left_out)
    key_columns = {f"exclusion {position}": mask for position, mask in enumerate(masks.values())}
    guarded = dict.fromkeys(filter(None, [*(c.each for c in plan.policy.constraints), plan.policy.by]))

    def groups(*columns: Column) -> Groups:
        return Groups.of(columns, len(table), key_columns).without(left_out)

    ranked = context.within(plan.shown, left_out, masks[Outside(0)])
    sums: dict[str | None, Sums] = {None: _summed(ranked, plan, size, groups(unit))}
    for column in guarded:
        metrics = [metric for criterion, metric in plan.criteria if getattr(criterion, "each", None) == column]
        metrics += [plan.objective] if column == plan.policy.by else []
        labels, codes = table.segment(column)
        summed = [*metrics, *filter(None, map(plan.costly_extra, metrics))]
        wanted = [("", size), *((model, metric) for model in plan.models for metric in summed)]
        ranked = context.within(metrics, left_out, masks[Outside(0)], codes)
        sums[column] = reduce(ranked, wanted, [groups(unit, (labels.alias("segment"), codes))])[0]

    later = table.time > (lock_step or 0) if lock_step is not None else np.zeros(1, bool)
    counted = OriginSums(
        tuple(masks),
        sums,
        len(table) + sum(table.dropped.values()),
        {reason: count for reason, count in {**table.dropped, **dropped}.items() if count},
        {metric.name: undefined_rows(context, metric, left_out) for metric in plan.shown if metric.defined_where},
        offered(context, plan.policy.criteria),
        int(np.count_nonzero(later if left_out is None else later & ~left_out)),
        _periods(context, left_out) if plan.objective.unit == "money" else 0,
    )
    context.release(plan.baselines if plan.incumbent else ())  # the breakdown is against the incumbent
    return counted


def _exclusion_masks(
    context: ScoringContext, plan: Plan, left_out: np.ndarray | None
) -> dict[Exclusion, np.ndarray | None]:
    masks: dict[Exclusion, np.ndarray | None] = {}
    for model in plan.models:
        if model not in plan.leading:
            masks[Lacks(model)] = _lacking(context, plan, model, left_out)
    for position, (criterion, _) in enumerate(plan.criteria):
        masks[Outside(position)] = outside(context, criterion)
    masks[Censored()] = context.table.censored
    return masks


def _lacking(context: ScoringContext, plan: Plan, model: str, left_out: np.ndarray | None) -> np.ndarray | None:
    """The rows in use that a model has no forecast on, if there are any."""
    rows = context.missing(model, plan.reads)
    return rows if rows is None or left_out is None or (rows & ~left_out).any() else None


def _summed(context: ScoringContext, plan: Plan, size: Metric, groups: Groups) -> Sums:
    """Baselines get quantiles only where those are judged, since making them takes longer than all the rest."""
    wanted = [(model, metric) for model in plan.models for metric in (*plan.shown, *plan.also)]
    spared = [
        (model, metric)
        for model, metric in wanted
        if metric.reads == "quantiles" and "quantiles" not in plan.reads and model in context.baselines
    ]
    sums = reduce(context, [("", size), *(pair for pair in wanted if pair not in spared)], [groups])[0]
    blank = {(model, metric.name): np.full((1 + len(metric.terms), groups.size), np.nan) for model, metric in spared}
    return replace(sums, arrays={**sums.arrays, **blank})


def _periods(context: ScoringContext, left_out: np.ndarray | None) -> float:
    """How many rows would cover the periods in use, if no two forecast the same one. See `OriginSums.periods`."""
    table, length = context.table, context.settings.lead_time or 1
    used = slice(None) if left_out is None else ~left_out
    series, time = table.series[used], table.time[used]
    first, _ = group([series, time])
    new_series = np.diff(series[first], prepend=-1) != 0
    return float(np.where(new_series, length, np.minimum(np.diff(time[first], prepend=0), length)).sum() / length)


def units(context: ScoringContext, plan: Plan) -> Column:
    """Each row's unit of evidence: its origin, or its value in the plan's column of independent units."""
    if plan.unit:
        labels, codes = context.table.segment(plan.unit)
        return labels.alias("unit"), codes
    origin = context.table.origin
    return "unit", np.full(len(origin), plan.coverage.origins[-1]) if plan.one_draw else origin


def unused_rows(context: ScoringContext, plan: Plan) -> tuple[np.ndarray | None, dict[str, int]]:
    """The rows that no model is scored on, and how many for each reason. A row counts under its first reason."""
    left_out, dropped = None, Counter[str]()
    for reason, rows in _reasons(context, plan):
        if rows is not None and (count := int(np.count_nonzero(rows if left_out is None else rows & ~left_out))):
            dropped[reason] += count
            left_out = any_of([left_out, rows])
    return left_out, dict(dropped)


def rows_left_out(context: ScoringContext, plan: Plan, models: Iterable[str]) -> np.ndarray | None:
    """All but the rows on which these models are compared by the objective."""
    lacking = [context.missing(model, plan.reads) for model in models if model not in plan.leading]
    return any_of([unused_rows(context, plan)[0], outside(context, plan.policy.objective), *lacking])


def _reasons(context: ScoringContext, plan: Plan) -> Iterator[tuple[str, np.ndarray | None]]:
    table = context.table
    if (pending := table.pending) is not None:
        yield NOT_YET, pending & (table.time > plan.coverage.last_target.max())
    yield OUTSIDE_DATES, plan.period.outside(table.time)
    yield UNSETTLED, plan.settled.outside(table.time)
    yield "no actual, though later ones are in", pending
    for model in plan.leading:
        yield f'no forecast from "{model}"', missing_forecasts(context, model, plan.judged)
    if len(plan.candidates) > 1:
        yield (
            "no forecast from any candidate",
            _all_of(missing_forecasts(context, own, plan.judged) for own in plan.candidates),
        )
    for models in ([plan.incumbent] if plan.incumbent else [], plan.candidates):
        lacking = _all_of(context.missing(model, plan.reads) for model in models)
        yield "too few earlier errors to set a safety stock", lacking


def _all_of(masks: Iterable[np.ndarray | None]) -> np.ndarray | None:
    """The rows that every mask marks. None marks nothing."""
    shared = None
    for mask in masks:
        if mask is None:
            return None
        shared = mask if shared is None else shared & mask
    return shared
