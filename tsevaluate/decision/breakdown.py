"""Where the focus candidate gains and loses: over time, by horizon, by segment and by series."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from tsevaluate.data.codes import any_of, least, pick
from tsevaluate.decision.book import Book
from tsevaluate.decision.cost_ratios import cost_ratio, sums_by_ratio
from tsevaluate.decision.drivers import Contender, contenders, largest_drivers, worth_of_term
from tsevaluate.decision.inference import Estimate
from tsevaluate.decision.ledger import Ledger
from tsevaluate.decision.record import Breakdown, Segments, Slice, Window
from tsevaluate.decision.selecting import outside
from tsevaluate.decision.sizes import SIZE, size_rows
from tsevaluate.decision.subject import Subject
from tsevaluate.decision.tally import units, unused_rows
from tsevaluate.scoring.groups import Column, Groups
from tsevaluate.scoring.prepared import Prepared
from tsevaluate.scoring.sums import Sums, reduce
from tsevaluate.stats.multiple import benjamini_hochberg

MOST_WINDOWS, MOST_HORIZONS, MOST_SLICES, MOST_COLUMNS = 120, 200, 12, 6
_SUMS_A_TEST = 2000  # one more test takes about as long as adding this many sums to another


@dataclass(frozen=True)
class _Part:
    sums: dict[str, Sums]  # by horizon, and by each segment column
    series: tuple[pl.Series, Estimate] | Sums | None  # a part holds whole series, so it may have tested them itself
    drivers: list[Contender]
    by_ratio: dict[float, Sums]


def break_down(ledger: Ledger, subject: Subject, candidate: str, reference: str) -> Breakdown:
    plan, head = ledger.plan, subject.parts.head
    result = Breakdown(candidate=candidate, reference=reference, windows=_windows(ledger, head, candidate, reference))
    if not subject.breakdown or plan.objective.path:
        return result
    light = Ledger(replace(plan, costly_extras=()), ledger.inference, {})  # no verdict rests on the segments
    each_series = plan.survey.series <= subject.most_segments
    worth = worth_of_term(ledger, candidate, reference) * each_series
    job = partial(_part, ledger=light, pair=(candidate, reference), worth=worth, most=subject.most_segments)
    parts = subject.parts.map(job)
    for column in parts[0].sums:
        labels, found = _tested(light, Book(Sums.merge([part.sums[column] for part in parts])), candidate, reference)
        if column == "horizon":
            order = np.argsort(labels.to_numpy())
            result.horizons = _slices(labels, found, order[:: 1 + len(order) // (MOST_HORIZONS + 1)])
        elif len(labels) > 1:
            result.segments.append(_segments(column, labels, found, plan.policy.alpha))
    if plan.survey.series > 1 and plan.unit != "series" and each_series:
        tested = [part.series for part in parts if isinstance(part.series, tuple)]
        if untested := [part.series for part in parts if isinstance(part.series, Sums)]:
            tested.append(_tested(light, Book(Sums.merge(untested), apart=plan), candidate, reference))
        labels, found = pl.concat([own for own, _ in tested]), Estimate.joined([own for _, own in tested])
        result.segments.append(_segments("series", labels, found, plan.policy.alpha))
    result.drivers = largest_drivers((own for part in parts for own in part.drivers), head.table.calendar)
    for ratio in parts[0].by_ratio:
        sums = Sums.merge([part.by_ratio[ratio] for part in parts])
        result.cost_ratios.append(cost_ratio(ledger, ratio, sums, candidate, reference))
    return result


def _windows(ledger: Ledger, head: Prepared, candidate: str, reference: str) -> list[Window]:
    block, metric = ledger.block([candidate, reference]), replace(ledger.plan.objective, path=None)
    if block is None or ledger.plan.unit:
        return []
    count = len(block.units)
    edges = np.unique(np.linspace(0, count, min(count, MOST_WINDOWS) + 1).round().astype(int))
    own, other = (np.add.reduceat(block.of(m, metric)[..., 0], edges[:-1], axis=1) for m in (candidate, reference))

    def gain(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        return metric.as_loss(metric.value(theirs)) - metric.as_loss(metric.value(ours))

    with np.errstate(invalid="ignore"):
        running = gain(own.cumsum(axis=1), other.cumsum(axis=1)) * own[0].cumsum() / own[0].sum()
    labels = head.table.calendar.labels(block.units.to_numpy()[edges[1:] - 1])
    return [
        Window(label=label, origins=origins, improvement=improvement, cumulative=cumulative)
        for label, origins, improvement, cumulative in zip(
            labels, np.diff(edges), gain(own, other), running, strict=True
        )
    ]


def _part(prepared: Prepared, ledger: Ledger, pair: tuple[str, str], worth: float, most: int) -> _Part:
    plan, table, metric = ledger.plan, prepared.table, ledger.plan.objective
    size_rows(prepared, unused := unused_rows(prepared, plan)[0])
    masks = [unused, outside(prepared, plan.policy.objective)]
    masks += [prepared.missing(model, plan.reads) for model in pair if model not in plan.leading]
    left_out = any_of(masks)
    unit, wanted = units(prepared, plan), [("", SIZE), *((model, metric) for model in pair)]

    keys = table.keys.columns if table.keys.width > 1 else []
    named = [name for name in (*table.text_columns, *keys) if name != plan.unit]
    named = [name for name in named if len(table) <= most or len(table.segment(name)[0]) <= most]
    columns, each_series = ["horizon", *named[:MOST_COLUMNS]], 1 < plan.survey.series <= most
    segments: list[Column] = [("segment", table.horizon)]
    segments += [(labels.alias("segment"), codes) for labels, codes in map(table.segment, columns[1:])]
    segments.append(("segment", table.series))  # numbers are quicker to group by than names
    groupings = [Groups.of([segment, unit], len(table)).without(left_out) for segment in segments]
    *sums, by_series = reduce(prepared.within([metric], left_out), wanted, groupings)
    series = _by_series(ledger, by_series, prepared, pair) if plan.unit != "series" and each_series else None
    by_ratio = sums_by_ratio(prepared, metric, pair, unit, left_out) if metric.name == "cost" else {}
    drivers = contenders(prepared, by_series, metric.name, pair, worth, left_out) if worth else []
    prepared.release(())
    return _Part(dict(zip(columns, sums, strict=True)), series, drivers, by_ratio)


def _by_series(
    ledger: Ledger, sums: Sums, prepared: Prepared, pair: tuple[str, str]
) -> tuple[pl.Series, Estimate] | Sums:
    """Series with the same origins share a test. Where few here do, they are left to share with other parts'."""
    book, names = Book(sums, apart=ledger.plan), prepared.table.series_names
    if prepared.whole and len(book.blocks()) * _SUMS_A_TEST > 4 * sums.keys.height:
        return replace(sums, keys=sums.keys.with_columns(segment=names.gather(sums.keys["segment"])))
    numbers, found = _tested(ledger, book, *pair)
    return names.gather(numbers), found


def _tested(ledger: Ledger, book: Book, candidate: str, reference: str) -> tuple[pl.Series, Estimate]:
    alone = replace(ledger, books={"segment": book})
    return alone.by_segment(ledger.plan.objective, candidate, reference, each="segment", criterion=None, among=1)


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
    names = pick(labels, few).rank("ordinal").fill_null(0).to_numpy()
    order = few[np.lexsort([names, found.estimate[few], ~worse[few]])[:MOST_SLICES]]
    slices = _slices(labels, replace(found, pvalue=adjusted), order)
    return Segments(column=column, tested=len(labels), worse=int(worse.sum()), slices=slices)
