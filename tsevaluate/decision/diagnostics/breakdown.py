"""Where the focus candidate gains and loses: over time, by horizon, by segment and by series."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from tsevaluate.data.codes import least
from tsevaluate.decision.diagnostics.drivers import Contender, contenders, largest_drivers, worth_of_term
from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.estimates.grouped_sums import GroupedSums
from tsevaluate.decision.estimates.inference import Estimate
from tsevaluate.decision.estimates.origin_sums import rows_left_out, units
from tsevaluate.decision.judging.task import EvaluationTask
from tsevaluate.decision.results.record import Breakdown, Segments, Slice, Window
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.groups import Column, Groups
from tsevaluate.scoring.sums import Sums, reduce
from tsevaluate.stats.multiple_testing import benjamini_hochberg

MOST_WINDOWS, MOST_HORIZONS, MOST_SLICES, MOST_COLUMNS = 120, 200, 12, 6
_SUMS_A_TEST = 2000  # one more test takes about as long as adding this many sums to another


@dataclass(frozen=True)
class _Part:
    sums: dict[str, Sums]  # by horizon, and by each segment column
    series: tuple[pl.Series, Estimate] | Sums | None  # a part holds whole series, so it may have tested them itself
    drivers: list[Contender]


def break_down(estimator: Estimator, task: EvaluationTask, candidate: str, reference: str) -> Breakdown:
    plan, head = estimator.plan, task.parts.head
    result = Breakdown(
        candidate=candidate, reference=reference, windows=_windows(estimator, head, candidate, reference)
    )
    if not task.breakdown or plan.objective.path:
        return result
    light = Estimator(replace(plan, costly_extras=()), estimator.inference, {})  # no verdict rests on the segments
    each_series = plan.coverage.series <= task.most_segments
    worth = worth_of_term(estimator, candidate, reference) if each_series else 0.0
    job = partial(_part, estimator=light, pair=(candidate, reference), worth=worth, most=task.most_segments)
    parts = task.parts.map(job)
    for column in parts[0].sums:
        labels, found = _tested(
            light, GroupedSums(Sums.merge([part.sums[column] for part in parts])), candidate, reference
        )
        if column == "horizon":
            order = np.argsort(labels.to_numpy())
            result.horizons = _slices(labels, found, order[:: 1 + len(order) // (MOST_HORIZONS + 1)])
        elif len(labels) > 1:
            result.segments.append(_segments(column, labels, found, plan.policy.alpha))
    if plan.coverage.series > 1 and plan.unit != "series" and each_series:
        tested = [part.series for part in parts if isinstance(part.series, tuple)]
        if untested := [part.series for part in parts if isinstance(part.series, Sums)]:
            tested.append(_tested(light, GroupedSums(Sums.merge(untested), apart=plan), candidate, reference))
        labels, found = pl.concat([own for own, _ in tested]), Estimate.joined([own for _, own in tested])
        result.segments.append(_segments("series", labels, found, plan.policy.alpha))
    result.drivers = largest_drivers((own for part in parts for own in part.drivers), head.table.calendar)
    return result


def _windows(estimator: Estimator, head: ScoringContext, candidate: str, reference: str) -> list[Window]:
    subset, metric = estimator.subset([candidate, reference]), replace(estimator.plan.objective, path=None)
    if subset is None or estimator.plan.unit:
        return []
    count = len(subset.units)
    edges = np.unique(np.linspace(0, count, min(count, MOST_WINDOWS) + 1).round().astype(int))
    own, other = (np.add.reduceat(subset.of(m, metric)[..., 0], edges[:-1], axis=1) for m in (candidate, reference))

    def gain(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        return metric.as_loss(metric.value(theirs)) - metric.as_loss(metric.value(ours))

    with np.errstate(invalid="ignore"):
        running = gain(own.cumsum(axis=1), other.cumsum(axis=1)) * own[0].cumsum() / own[0].sum()
    labels = head.table.calendar.labels(subset.units.to_numpy()[edges[1:] - 1])
    return [
        Window(label=label, origins=origins, improvement=improvement, cumulative=cumulative)
        for label, origins, improvement, cumulative in zip(
            labels, np.diff(edges), gain(own, other), running, strict=True
        )
    ]


def _part(context: ScoringContext, estimator: Estimator, pair: tuple[str, str], worth: float, most: int) -> _Part:
    plan, table, metric = estimator.plan, context.table, estimator.plan.objective
    left_out = rows_left_out(context, plan, pair)
    unit, wanted = units(context, plan), [("", plan.sizes(context)), *((model, metric) for model in pair)]

    keys = table.keys.columns if table.keys.width > 1 else []
    named = [name for name in (*table.text_columns, *keys) if name != plan.unit]
    named = [name for name in named if len(table) <= most or len(table.segment(name)[0]) <= most]
    columns, each_series = ["horizon", *named[:MOST_COLUMNS]], 1 < plan.coverage.series <= most
    segments: list[Column] = [("segment", table.horizon)]
    segments += [(labels.alias("segment"), codes) for labels, codes in map(table.segment, columns[1:])]
    segments.append(("segment", table.series))  # numbers are quicker to group by than names
    groupings = [Groups.of([segment, unit], len(table)).without(left_out) for segment in segments]
    *sums, by_series = reduce(context.within([metric], left_out), wanted, groupings)
    series = _by_series(estimator, by_series, context, pair) if plan.unit != "series" and each_series else None
    drivers = contenders(context, by_series, metric.name, pair, worth, left_out) if worth else []
    context.release(())
    return _Part(dict(zip(columns, sums, strict=True)), series, drivers)


def _by_series(
    estimator: Estimator, sums: Sums, context: ScoringContext, pair: tuple[str, str]
) -> tuple[pl.Series, Estimate] | Sums:
    """Series with the same origins share a test. Where few here do, they are left to share with other parts'."""
    grouped, names = GroupedSums(sums, apart=estimator.plan), context.table.series_names
    if context.whole and len(grouped.subsets()) * _SUMS_A_TEST > 4 * sums.keys.height:
        return replace(sums, keys=sums.keys.with_columns(segment=names.gather(sums.keys["segment"])))
    numbers, found = _tested(estimator, grouped, *pair)
    return names.gather(numbers), found


def _tested(estimator: Estimator, grouped: GroupedSums, candidate: str, reference: str) -> tuple[pl.Series, Estimate]:
    alone = replace(estimator, grouped_by={"segment": grouped})
    return alone.by_segment(estimator.plan.objective, candidate, reference, each="segment", criterion=None, among=1)


def _slices(labels: pl.Series, found: Estimate, positions: Sequence[int] | np.ndarray) -> list[Slice]:
    return [
        Slice(
            label="(blank)" if labels[int(at)] is None else str(labels[int(at)]),
            rows=int(found.rows[at]),
            candidate=found.value[at],
            reference=found.reference[at],
            improvement=found.estimate[at],
            low=found.low[at],
            high=found.high[at],
            pvalue=found.pvalue[at],
        )
        for at in positions
    ]


def _segments(column: str, labels: pl.Series, found: Estimate, alpha: float) -> Segments:
    """Only getting worse is tested for, so that many real gains cannot lower the bar for a false alarm."""
    one_sided = np.where(found.estimate < 0, found.pvalue / 2, 1 - found.pvalue / 2)
    adjusted = benjamini_hochberg(one_sided)
    worse = adjusted < alpha
    few = np.union1d(*(least(np.where(some, found.estimate, np.nan), MOST_SLICES) for some in (worse, True)))
    few = few if len(few) >= MOST_SLICES else np.arange(len(labels))
    names = labels.gather(few).rank("ordinal").fill_null(0).to_numpy()
    order = few[np.lexsort([names, found.estimate[few], ~worse[few]])[:MOST_SLICES]]
    slices = _slices(labels, replace(found, pvalue=adjusted), order)
    return Segments(column=column, tested=len(labels), worse=int(worse.sum()), slices=slices)
