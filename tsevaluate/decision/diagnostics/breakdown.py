"""Where the focus candidate gains and loses: over time, by horizon, by segment and by series."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from tsevaluate.data.codes import label_texts
from tsevaluate.decision.diagnostics.drivers import Contributions, lowest, term_saved, worst_drivers, worth_of_term
from tsevaluate.decision.diagnostics.segment_columns import segment_columns
from tsevaluate.decision.estimates.each_series import SeriesSums
from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.estimates.grouped_sums import GroupedSums
from tsevaluate.decision.estimates.inference import Estimate
from tsevaluate.decision.estimates.origin_sums import rows_left_out, units
from tsevaluate.decision.judging.task import EvaluationTask
from tsevaluate.decision.results.record import Breakdown, Segments, Slice, SliceColumns, Window
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.groups import Column, Groups
from tsevaluate.scoring.sums import Sums, reduce
from tsevaluate.stats.multiple_testing import benjamini_hochberg

MOST_WINDOWS, MOST_HORIZONS, MOST_SLICES = 120, 200, 12
MOST_COLUMNS, LARGE_TABLE = 6, 1_000_000  # each column of segments is a pass over the rows, so many rows get only a few
_MANY_ORIGINS = 2000  # with more, looking for outliers in each segment takes longer than the verdict
_SAME_SCORE = 1e-9  # the relative difference that adding rows in another order can make


@dataclass(frozen=True)
class _Tested:
    """The candidate against its reference in each of some segments."""

    labels: pl.Series
    found: Estimate
    term_saved: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["_Tested"]) -> "_Tested":
        return cls(
            pl.concat([part.labels for part in parts]),
            Estimate.joined([part.found for part in parts]),
            np.concatenate([part.term_saved for part in parts]),
        )


@dataclass(frozen=True)
class _Untested:
    """The same for some series, before their tests."""

    labels: pl.Series
    sums: SeriesSums
    term_saved: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["_Untested"]) -> "_Untested":
        return cls(
            pl.concat([part.labels for part in parts]),
            SeriesSums.joined([part.sums for part in parts]),
            np.concatenate([part.term_saved for part in parts]),
        )

    def tested(self, estimator: Estimator) -> _Tested:
        return _Tested(self.labels, self.sums.estimates(estimator.inference), self.term_saved)


@dataclass(frozen=True)
class _Part:
    sums: dict[str, Sums]  # by horizon, and by each segment column
    series: _Tested | _Untested | None  # a part holds whole series, so it may have tested them itself
    contributions: Contributions | None
    columns_left_out: list[str]


def break_down(estimator: Estimator, task: EvaluationTask, candidate: str, reference: str) -> Breakdown:
    plan, pair = estimator.plan, (candidate, reference)
    result = Breakdown(candidate=candidate, reference=reference, windows=_windows(estimator, task.parts.head, *pair))
    if not task.breakdown or plan.objective.path:
        return result
    inference = replace(estimator.inference, tries_steadier_versions=len(plan.coverage.origins) <= _MANY_ORIGINS)
    quick_estimator = Estimator(replace(plan, costly_extras=()), inference, {})  # no verdict rests on the segments
    worth = worth_of_term(estimator, *pair)
    parts = task.parts.map(
        partial(_break_down_part, estimator=quick_estimator, pair=pair, worth=worth, most=task.most_segments)
    )
    by_column = {
        column: _tested(quick_estimator, GroupedSums(Sums.merge([part.sums[column] for part in parts])), pair)
        for column in parts[0].sums
        if all(column in part.sums for part in parts)  # a column of numbers may look like codes in some parts only
    }
    horizons = by_column.pop("horizon")
    order = np.argsort(horizons.labels.to_numpy())
    result.horizons = _slices(horizons, worth, order[:: 1 + len(order) // (MOST_HORIZONS + 1)])
    result.horizons_left_out = len(order) - len(result.horizons)
    series = [part.series for part in parts if isinstance(part.series, _Tested)]
    if untested := [part.series for part in parts if isinstance(part.series, _Untested)]:
        series.append(_Untested.joined(untested).tested(quick_estimator))
    if series:
        by_column["series"] = _Tested.joined(series)
    for column, same_as in _distinct_columns(by_column).items():
        result.segments.append(_segments(column, same_as, by_column[column], worth, plan.policy.alpha))
    if contributions := [part.contributions for part in parts if part.contributions]:
        result.drivers = worst_drivers(task.parts, contributions, pair)
    result.columns_left_out = parts[0].columns_left_out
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


def _break_down_part(
    context: ScoringContext, estimator: Estimator, pair: tuple[str, str], worth: float, most: int
) -> _Part:
    """One part's sums by horizon, segment and series. A column with more than `most` values is passed over."""
    plan, table, metric = estimator.plan, context.table, estimator.plan.objective
    left_out = rows_left_out(context, plan, pair)
    unit, wanted = units(context, plan), [("", plan.sizes(context)), *((model, metric) for model in pair)]

    named = [name for name in segment_columns(table, plan.policy) if name != plan.unit]
    named = [name for name in named if len(table) <= most or len(table.segment(name)[0]) <= most]
    count = MOST_COLUMNS if plan.coverage.rows.sum() > LARGE_TABLE else len(named)
    columns, each_series = ["horizon", *named[:count]], plan.coverage.series <= most
    segments: list[Column] = [("segment", table.horizon)]
    segments += [(labels.alias("segment"), codes) for labels, codes in map(table.segment, columns[1:])]
    segments.append(("segment", table.series))  # numbers are quicker to group by than names
    groupings = [Groups.of([segment, unit], len(table)).without(left_out) for segment in segments]
    *sums, by_series = reduce(context.within([metric], left_out), wanted, groupings)
    series = _by_series(estimator, by_series, context, pair) if each_series and plan.coverage.series > 1 else None
    adds_up = each_series and np.isfinite(worth)
    contributions = Contributions.of(table, by_series, metric.name, pair, worth) if adds_up else None
    context.release(())
    return _Part(dict(zip(columns, sums, strict=True)), series, contributions, named[count:])


def _by_series(estimator: Estimator, sums: Sums, context: ScoringContext, pair: tuple[str, str]) -> _Tested | _Untested:
    merged = SeriesSums.of(estimator.inference, sums, pair)
    saved = term_saved(sums, sums.keys["segment"].to_numpy(), estimator.plan.objective.name, pair)
    untested = _Untested(context.table.series_names[merged.series], merged, saved[merged.series])
    return untested if merged.few_share_a_test else untested.tested(estimator)


def _tested(estimator: Estimator, grouped: GroupedSums, pair: tuple[str, str]) -> _Tested:
    alone, metric = replace(estimator, grouped_by={"segment": grouped}), estimator.plan.objective
    labels, found = alone.by_segment(metric, *pair, each="segment", criterion=None, among=1)
    positions = np.concatenate([np.empty(0, np.int64), *(subset.segments for subset in grouped.subsets())])
    return _Tested(labels, found, term_saved(grouped.sums, grouped.segments[1], metric.name, pair)[positions])


def _distinct_columns(by_column: dict[str, _Tested]) -> dict[str, list[str]]:
    """The columns worth showing, each with the others that split the rows alike, such as a code and its name."""
    distinct: dict[str, list[str]] = {}
    found = {column: tested.found for column, tested in by_column.items()}
    # Their highest scores alone rule out nearly all pairs, of which hundreds of columns have very many.
    highest = {column: float(np.fmax.reduce(own.value, initial=-np.inf)) for column, own in found.items()}
    for column in sorted(by_column, key=lambda column: column != "series"):
        near = (other for other in distinct if math.isclose(highest[column], highest[other], rel_tol=_SAME_SCORE))
        if twin := next((other for other in near if _split_alike(found[column], found[other])), None):
            distinct[twin].append(column)
        elif len(by_column[column].labels) > 1:
            distinct[column] = []
    return {column: distinct[column] for column in by_column if column in distinct}


def _split_alike(one: Estimate, other: Estimate) -> bool:
    """Segments with the same sizes and the same scores are the same segments, unless all of them score alike."""
    if len(one.rows) != len(other.rows):
        return False
    ours, theirs = (np.sort([own.rows, own.value, own.reference]) for own in (one, other))
    scores_vary = (np.diff(ours[1:]) > 0).any()
    return bool(scores_vary and np.allclose(ours, theirs, rtol=_SAME_SCORE, atol=0, equal_nan=True))


def _fields(tested: _Tested, worth: float, positions: np.ndarray) -> dict[str, list[Any]]:
    """A list for each field of `Slice`."""
    found = tested.found
    numbers = {
        "rows": found.rows.astype(np.int64),
        "candidate": found.value,
        "reference": found.reference,
        "improvement": found.estimate,
        "low": found.low,
        "high": found.high,
        "pvalue": found.pvalue,
        "contribution": worth * tested.term_saved,
    }
    labels = label_texts(tested.labels.gather(positions)).to_list()
    return {"label": labels} | {name: values[positions].tolist() for name, values in numbers.items()}


def _slices(tested: _Tested, worth: float, positions: np.ndarray) -> list[Slice]:
    fields = _fields(tested, worth, positions)
    return [Slice(**dict(zip(fields, values, strict=True))) for values in zip(*fields.values(), strict=True)]


def _segments(column: str, same_as: list[str], tested: _Tested, worth: float, alpha: float) -> Segments:
    """Only getting worse is tested for, so that many real gains cannot lower the bar for a false alarm."""
    found, labels = tested.found, tested.labels
    adjusted = benjamini_hochberg(np.where(found.estimate < 0, found.pvalue / 2, 1 - found.pvalue / 2))
    tested = replace(tested, found=replace(found, pvalue=adjusted))
    gains = worth * tested.term_saved if np.isfinite(worth) else found.estimate * found.rows
    return Segments(
        column=column,
        tested=len(labels),
        worse=int((adjusted < alpha).sum()),
        slices=_slices(tested, worth, lowest(gains, labels, MOST_SLICES)),
        every=SliceColumns(**_fields(tested, worth, labels.arg_sort().to_numpy())),
        same_as=same_as,
    )
