"""Reduce one part's rows to sums by unit of evidence and by the marks that criteria select rows with."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from tsevaluate.data.codes import any_of, group
from tsevaluate.decision.periods import Span
from tsevaluate.decision.plan import Plan
from tsevaluate.decision.policy import Criterion
from tsevaluate.decision.sizes import SIZE, size_rows
from tsevaluate.decision.survey import given
from tsevaluate.scoring.groups import Column, Groups
from tsevaluate.scoring.prepared import Prepared
from tsevaluate.scoring.scores import Gap, undefined_rows
from tsevaluate.scoring.sums import Sums, reduce

CENSORED = "censored"
NO_ACTUAL = "no actual, though later ones are in"


@dataclass(frozen=True)
class Tally:
    """Keys of the sums are `unit`, `segment` for a guardrail, and a true-or-false column for each mark.

    A mark is true on rows that some selection leaves out: "lacks MODEL", "outside N" for criterion N, and "censored".
    """

    sums: dict[str | None, Sums]  # by the column of a guardrail, and None for the rest
    read: int
    dropped: dict[str, int]
    undefined: dict[str, Gap]  # by metric
    values: dict[str, set[str]]  # by column: those that criteria name, and the rows have
    after_lock: int
    beyond: dict[str, np.ndarray]  # see `_beyond`
    periods: float  # the rows used, had no two of them forecast the same period; counted only for money

    @classmethod
    def merge(cls, parts: Sequence["Tally"]) -> "Tally":
        reasons = dict.fromkeys(reason for part in parts for reason in part.dropped)
        return cls(
            {column: Sums.merge([part.sums[column] for part in parts]) for column in parts[0].sums},
            sum(part.read for part in parts),
            {reason: sum(part.dropped.get(reason, 0) for part in parts) for reason in reasons},
            {name: Gap.merge([part.undefined[name] for part in parts]) for name in parts[0].undefined},
            {column: set().union(*(part.values[column] for part in parts)) for column in parts[0].values},
            sum(part.after_lock for part in parts),
            {model: np.sum([part.beyond[model] for part in parts], axis=0) for model in parts[0].beyond},
            sum(part.periods for part in parts),
        )


def tally(prepared: Prepared, plan: Plan, lock_step: int | None) -> Tally:
    table = prepared.table
    left_out, dropped = unused_rows(prepared, plan)
    leading = set(plan.leading)
    marks = {f"lacks {model}": prepared.missing(model, plan.reads) for model in plan.models if model not in leading}
    marks |= {f"outside {n}": outside(prepared, criterion) for n, (criterion, _) in enumerate(plan.criteria)}
    marks[CENSORED] = table.censored
    unit = units(prepared, plan)
    guarded = {c.each: None for c in plan.policy.constraints if c.each}

    def groups(*columns: Column) -> Groups:
        return Groups.of(columns, len(table), marks).without(left_out)

    size_rows(prepared, left_out)
    wanted = [("", SIZE), *((model, metric) for model in plan.models for metric in (*plan.shown, *plan.also))]
    ranked = prepared.within(plan.shown, left_out, marks["outside 0"])
    sums: dict[str | None, Sums] = {None: reduce(ranked, wanted, [groups(unit)])[0]}
    for column in guarded:
        metrics = [metric for criterion, metric in plan.criteria if getattr(criterion, "each", None) == column]
        models = [*plan.candidates, *filter(None, [plan.incumbent]), *plan.others]
        labels, codes = table.segment(column)
        summed = [*metrics, *filter(None, map(plan.costly_extra, metrics))]
        wanted = [("", SIZE), *((model, metric) for model in models for metric in summed)]
        ranked = prepared.within(metrics, left_out, marks["outside 0"], codes)
        sums[column] = reduce(ranked, wanted, [groups(unit, (labels.alias("segment"), codes))])[0]

    values: dict[str, set[str]] = {column: set() for criterion, _ in plan.criteria for column in criterion.where}
    for column, known in values.items():
        known.update(table.segment(column)[0].cast(pl.String).drop_nulls())
    later = table.time > (lock_step or 0) if lock_step is not None else np.zeros(1, bool)
    counted = Tally(
        sums,
        len(table) + sum(table.dropped.values()),
        {reason: count for reason, count in {**table.dropped, **dropped}.items() if count},
        {metric.name: undefined_rows(prepared, metric, left_out) for metric in plan.shown if metric.defined_where},
        values,
        int(np.count_nonzero(later if left_out is None else later & ~left_out)),
        _beyond(prepared, plan),
        _periods(prepared, left_out) if plan.objective.unit == "money" else 0,
    )
    prepared.release(plan.baselines if plan.incumbent else ())  # the breakdown is against the incumbent
    return counted


def _beyond(prepared: Prepared, plan: Plan) -> dict[str, np.ndarray]:
    """Where rivals' gaps cut rows: the objective's sums for a candidate and the incumbent, on all that both have."""
    made = {
        name: rows for name, rows in zip(plan.candidates, plan.survey.rows[1:], strict=True) if name in plan.leading
    }
    gappy = {name for name, rows in made.items() if rows.sum() < plan.survey.rows[0].sum()}
    found = {}
    for candidate in made if plan.incumbent and not plan.objective.path else ():
        if gappy - {candidate}:
            pair = (candidate, str(plan.incumbent))
            masks = unused_rows(prepared, replace(plan, leading=pair))[0], outside(prepared, plan.policy.objective)
            left_out = any_of(masks)
            wanted = [(model, plan.objective) for model in pair]
            groups = Groups.of([], len(prepared.table)).without(left_out)
            sums = reduce(prepared.within([plan.objective], left_out), wanted, [groups])[0]
            found[candidate] = np.array([sums.of(*one)[:, 0] for one in wanted])
    return found


def _periods(prepared: Prepared, left_out: np.ndarray | None) -> float:
    table, length = prepared.table, prepared.settings.lead_time or 1
    used = slice(None) if left_out is None else ~left_out
    series, time = table.series[used], table.time[used]
    first, _ = group([series, time])
    new_series = np.diff(series[first], prepend=-1) != 0
    return float(np.where(new_series, length, np.minimum(np.diff(time[first], prepend=0), length)).sum() / length)


def units(prepared: Prepared, plan: Plan) -> Column:
    if plan.unit:
        labels, codes = prepared.table.segment(plan.unit)
        return labels.alias("unit"), codes
    origin = prepared.table.origin
    return "unit", np.full(len(origin), plan.survey.origins[-1]) if plan.one_draw else origin


def unused_rows(prepared: Prepared, plan: Plan) -> tuple[np.ndarray | None, dict[str, int]]:
    """The rows that no model is scored on, and how many for each reason. A row counts under its first reason."""
    left_out, dropped = None, Counter[str]()
    for reason, rows in _reasons(prepared, plan):
        if rows is not None and (count := int(np.count_nonzero(rows if left_out is None else rows & ~left_out))):
            dropped[reason] += count
            left_out = any_of([left_out, rows])
    return left_out, dict(dropped)


def _reasons(prepared: Prepared, plan: Plan) -> Iterator[tuple[str, np.ndarray | None]]:
    table = prepared.table
    if (pending := table.pending) is not None:
        yield "no actual yet", pending & (table.time > plan.survey.last_target.max())
    yield "outside the policy's dates", plan.period.outside(table.time)
    yield "too recent for the actual to have settled", plan.settled.outside(table.time)
    yield NO_ACTUAL, pending
    for model in plan.leading:
        yield f'no forecast from "{model}"', given(prepared, model, plan.judged)
    for model in plan.leading:
        yield "too few earlier errors to set a safety stock", prepared.missing(model, plan.reads)


def outside(prepared: Prepared, criterion: Criterion) -> np.ndarray | None:
    """The rows that a criterion does not speak of."""
    table = prepared.table
    masks = [Span.of(criterion.since, criterion.until, table.calendar).outside(table.time)]
    if criterion.horizons:
        masks.append(np.isin(table.horizon, criterion.horizons, invert=True))
    for column, wanted in criterion.where.items():
        labels, codes = table.segment(column)
        masks.append(~labels.cast(pl.String).is_in(texts(wanted)).fill_null(False).to_numpy()[codes])
    return any_of(masks)


def texts(wanted: str | int | list[str | int]) -> list[str]:
    return [str(value) for value in (wanted if isinstance(wanted, list) else [wanted])]
