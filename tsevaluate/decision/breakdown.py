"""Where the focus candidate gains and loses: over time, by horizon, by segment and by series."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from tsevaluate.data.calendar import Calendar
from tsevaluate.data.codes import any_of, distinct_of, group, pick
from tsevaluate.decision.book import Book
from tsevaluate.decision.criteria import Phrases, against
from tsevaluate.decision.gate import VERDICTS
from tsevaluate.decision.inference import Estimate
from tsevaluate.decision.ledger import Ledger
from tsevaluate.decision.record import Breakdown, CostRatio, Driver, Segments, Slice, Window
from tsevaluate.decision.subject import Subject
from tsevaluate.decision.tally import SIZE, outside, units, unused_rows
from tsevaluate.scoring.groups import Column, Groups
from tsevaluate.scoring.prepared import Prepared
from tsevaluate.scoring.sums import Sums, reduce
from tsevaluate.stats.multiple import benjamini_hochberg

MOST_WINDOWS, MOST_HORIZONS, MOST_SLICES, MOST_COLUMNS, MOST_DRIVERS, MOST_POINTS = 120, 200, 12, 6, 4, 150
_SUMS_A_TEST = 2000  # one more test takes about as long as adding this many sums to another
COST_RATIOS = (1, 2, 4, 9, 19)


class _Driver(NamedTuple):
    series: str
    contribution: float
    steps: np.ndarray
    actual: np.ndarray
    candidate: np.ndarray
    reference: np.ndarray


@dataclass(frozen=True)
class _Part:
    sums: dict[str, Sums]  # by horizon, and by each segment column
    series: tuple[pl.Series, Estimate] | Sums | None  # a part holds whole series, so it may have tested them itself
    drivers: list[_Driver]
    by_ratio: dict[float, Sums]


def break_down(ledger: Ledger, subject: Subject, candidate: str, reference: str) -> Breakdown:
    plan, head = ledger.plan, subject.parts.head
    result = Breakdown(candidate=candidate, reference=reference, windows=_windows(ledger, head, candidate, reference))
    if not subject.breakdown or plan.objective.path:
        return result
    light = Ledger(plan, ledger.inference, {})
    each_series = plan.survey.series <= subject.most_segments
    worth = _worth(ledger, candidate, reference) * each_series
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
            tested.append(_tested(light, Book(Sums.merge(untested), apart=True), candidate, reference))
        labels, found = pl.concat([own for own, _ in tested]), Estimate.joined([own for _, own in tested])
        result.segments.append(_segments("series", labels, found, plan.policy.alpha))
    drivers = sorted((own for part in parts for own in part.drivers), key=lambda d: (-abs(d.contribution), d.series))
    result.drivers = [_drawn(driver, head.table.calendar) for driver in drivers[:MOST_DRIVERS]]
    for ratio in parts[0].by_ratio:
        sums = Sums.merge([part.by_ratio[ratio] for part in parts])
        found = _tested(light, Book(sums), candidate, reference, plan.field)[1].column(0)
        check = against(
            plan.policy.objective, Phrases(plan.objective, plan.policy.alpha), found, reference, "objective"
        )
        figures = {"improvement": found.estimate, "low": found.low, "high": found.high}
        result.cost_ratios.append(
            CostRatio(ratio=ratio, reference_value=found.reference, verdict=VERDICTS[check.status], **figures)
        )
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


def _worth(ledger: Ledger, candidate: str, reference: str) -> float:
    """The improvement that one unit of the objective's first term brings. Zero where other terms differ too."""
    block, metric = ledger.block([candidate, reference]), ledger.plan.objective
    if block is None:
        return 0.0
    own, other = (block.of(model, metric).sum(axis=(1, 2)) for model in (candidate, reference))
    if own[1] == other[1] or not np.allclose(own[2:], other[2:]):
        return 0.0
    gain = metric.as_loss(metric.value(other)) - metric.as_loss(metric.value(own))
    return float(np.nan_to_num(gain / (other[1] - own[1])))


def _part(prepared: Prepared, ledger: Ledger, pair: tuple[str, str], worth: float, most: int) -> _Part:
    plan, table, metric = ledger.plan, prepared.table, ledger.plan.objective
    prepared.size_rows(unused := unused_rows(prepared, plan)[0])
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
    by_ratio = {
        ratio: reduce(changed, wanted, [Groups.of([unit], len(table)).without(left_out)])[0]
        for ratio, changed in (_at_other_costs(prepared, pair) if metric.name == "cost" else ())
    }
    drivers = _drivers(prepared, by_series, metric.name, pair, worth, left_out) if worth else []
    prepared.release(())
    return _Part(dict(zip(columns, sums, strict=True)), series, drivers, by_ratio)


def _by_series(
    ledger: Ledger, sums: Sums, prepared: Prepared, pair: tuple[str, str]
) -> tuple[pl.Series, Estimate] | Sums:
    """Series with the same origins share a test. Where few here do, they are left to share with other parts'."""
    book, names = Book(sums, apart=True), prepared.table.series_names
    if prepared.whole and book.count_tests() * _SUMS_A_TEST > 4 * sums.keys.height:
        return replace(sums, keys=sums.keys.with_columns(segment=names.gather(sums.keys["segment"])))
    numbers, found = _tested(ledger, book, *pair)
    return names.gather(numbers), found


def _at_other_costs(prepared: Prepared, pair: tuple[str, str]) -> Iterator[tuple[float, Prepared]]:
    """The same rows under each ratio of shortage cost to excess cost."""
    settings = prepared.settings
    shortage, excess = settings.shortage_cost, settings.excess_cost
    if (
        isinstance(shortage, str)
        or isinstance(excess, str)
        or not (shortage and excess)
        or pair[1] in prepared.baselines
    ):
        return
    kept = {key: column for key, column in prepared.made.items() if key[0] not in ("order", "shortage_cost")}
    others = {
        ratio: replace(prepared, settings=replace(settings, shortage_cost=ratio * excess), made=dict(kept), whole=None)
        for ratio in map(float, COST_RATIOS)
        if ratio != shortage / excess
    }
    stocked = [
        other for other in others.values() if other.order_level is not None and settings.forecasts_are == "means"
    ]
    for model in pair if stocked else ():
        if model not in prepared.table.quantiles:  # one look at its errors gives the safety stock at every level
            orders = prepared.raised(model, np.array([[other.order_level] for other in stocked]))
            for other, order in zip(stocked, orders, strict=True):
                other.made["order", model] = order
    yield from sorted({**others, shortage / excess: prepared}.items())


def _tested(ledger: Ledger, book: Book, candidate: str, reference: str, among: int = 1) -> tuple[pl.Series, Estimate]:
    alone = replace(ledger, books={"segment": book})
    return alone.by_segment(ledger.plan.objective, candidate, reference, each="segment", criterion=None, among=among)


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
    few = np.union1d(*(_least(np.where(some, found.estimate, np.nan), MOST_SLICES) for some in (worse, True)))
    few = few if len(few) >= MOST_SLICES else np.arange(len(labels))
    names = pick(labels, few).rank("ordinal").fill_null(0).to_numpy()
    order = few[np.lexsort([names, found.estimate[few], ~worse[few]])[:MOST_SLICES]]
    slices = _slices(labels, replace(found, pvalue=adjusted), order)
    return Segments(column=column, tested=len(labels), worse=int(worse.sum()), slices=slices)


def _least(values: np.ndarray, count: int) -> np.ndarray:
    """The positions of the lowest few values, and of any that tie with those. That is far less to sort."""
    bound = np.partition(values, count - 1)[count - 1] if len(values) > count else np.inf
    return np.flatnonzero(values <= np.fmin(bound, np.inf))


def _drivers(
    prepared: Prepared, by_series: Sums, metric: str, pair: tuple[str, str], worth: float, left_out: np.ndarray | None
) -> list[_Driver]:
    table, codes = prepared.table, by_series.keys["segment"].to_numpy()
    own, other = (by_series.arrays[model, metric][1] for model in pair)
    shares = worth * np.bincount(codes, other - own)
    few = _least(np.where(shares != 0, -np.abs(shares), np.nan), MOST_DRIVERS)
    largest = few[np.argsort(-np.abs(shares[few]), kind="stable")[:MOST_DRIVERS]]
    series, drivers = table.heads[0], []
    for position in largest.tolist():
        rows = table.runs.rows_of(np.flatnonzero(series == position))
        rows = rows if left_out is None else rows[~left_out[rows]]
        times = table.time[rows]
        rows = rows[times >= distinct_of(times)[-MOST_POINTS:][0]]
        rows = rows[group([table.time[rows], -table.origin[rows]])[0]]  # each time, from its latest origin first
        rows = rows[np.diff(table.time[rows], prepend=-(2**62)) > 0]
        lines = (values[rows] for values in (table.time, table.actual, *(prepared.column("forecast", m) for m in pair)))
        drivers.append(_Driver(str(table.series_names[position]), shares[position], *lines))
    return drivers


def _drawn(driver: _Driver, calendar: Calendar) -> Driver:
    lines = {name: getattr(driver, name).tolist() for name in ("actual", "candidate", "reference")}
    return Driver(series=driver.series, contribution=driver.contribution, times=calendar.labels(driver.steps), **lines)
