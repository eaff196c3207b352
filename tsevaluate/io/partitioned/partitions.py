"""Deal the rows of a source that is too large for memory into parts of whole series, and check each as a table.

Roles are worked out on a sample. A series goes to the part that its id's hash names, so every part is the whole in
miniature, however the files were cut, and duplicates meet.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import polars as pl

from tsevaluate.data.codes import distinct_of, factorize, group, split_by, text_hashes
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.io.joining.actuals import Outcomes, times_with_actuals
from tsevaluate.io.joining.assemble import join
from tsevaluate.io.joining.checks import Checker
from tsevaluate.io.joining.findings import Extent, Findings
from tsevaluate.io.joining.keys import Keyed, put_on_keys
from tsevaluate.io.joining.options import JoinOptions
from tsevaluate.io.joining.totals import CrossSection, Hierarchy, hierarchy_of, probed_times, with_blank_keys_named
from tsevaluate.io.joining.widen import Wide
from tsevaluate.io.partitioned.pieces import Inventory, Piece, Rows, stacked
from tsevaluate.io.partitioned.sampling import InferredSchema
from tsevaluate.io.partitioned.workers import Kept, Workers
from tsevaluate.io.role_table import RoleTable

T = TypeVar("T")

_FEWEST_PARTS = 4
_SHARED = ("name", "notes", "empty_columns", "facts", "scale_from_first_sale", "variances", "pandas")  # by all parts


@dataclass(frozen=True)
class Partitions:
    """A checked table, kept with the workers as parts of whole series."""

    workers: Workers
    kept: Sequence[Kept]
    blank: Forecasts  # no rows, and every column that any part has
    rows: int

    def __len__(self) -> int:
        return self.rows

    def map(self, job: Callable[[Forecasts], T]) -> list[T]:
        return self.workers.map(partial(_on_part, job, self.blank), [[part] for part in self.kept])

    def part(self, position: int) -> Forecasts:
        return replace(self, kept=[self.kept[position]]).map(lambda table: table)[0]


def partition(inventory: Inventory, understood: InferredSchema, workers: Workers, options: JoinOptions) -> Partitions:
    count = max(_FEWEST_PARTS, len(inventory.pieces))
    dealt = workers.keep(partial(_deal, understood, count), [[piece] for piece in inventory.pieces], count)
    hands = _hands(dealt, understood)
    digests = [sheet for own in workers.map(partial(_digests, understood), hands) for sheet in own]
    extent, n_series, unmatched = _survey(digests, options, understood.name)
    made = workers.keep(partial(_join, understood, options, extent), hands, 1)
    outlines, sizes, findings = zip(*(summary for summary, _ in made), strict=True)
    everywhere = [note for note in outlines[0].notes if all(note in other.notes for other in outlines)]
    notes = tuple(dict.fromkeys([*understood.notes, *everywhere, *unmatched]))
    blank = replace(_every_column(outlines, understood.models), name=understood.name, notes=notes)
    parts = Partitions(workers, [kept for _, kept in made], blank, sum(sizes))
    if span := extent.actuals or extent.history:
        first, last = probed_times(*span, n_series)
        section = CrossSection.stacked(parts.map(partial(CrossSection.of, first=first, last=last)))
        if hierarchy := hierarchy_of(section, options, understood.name):
            parts = _with_hierarchy(parts, hierarchy)
    Findings.total(findings).settle(options, understood.name)
    return parts


def _with_hierarchy(parts: Partitions, hierarchy: Hierarchy) -> Partitions:
    made = parts.workers.keep(partial(_apply, hierarchy), [[part] for part in parts.kept], 1)
    outline, total = made[0][0][0], sum(rows for (_, rows), _ in made)
    kept = [part for (_, rows), part in made if rows]
    emptied = sum((Counter(own.dropped) for (own, rows), _ in made if not rows), Counter[str]())
    if emptied:  # the first part that is left answers for their rows
        inputs = [[part, Counter() if at else emptied] for at, part in enumerate(kept)]
        kept = [part for _, part in parts.workers.keep(_add_dropped, inputs, 1)]
    blank = replace(
        parts.blank,
        extras={**parts.blank.extras, **outline.extras},
        holds_totals=outline.holds_totals,
        notes=(*parts.blank.notes, *hierarchy.notes),
    )
    return Partitions(parts.workers, kept, blank, total)


def _add_dropped(table: Forecasts, more: Counter[str]) -> list[Any]:
    return [None, replace(table, dropped=dict(Counter(table.dropped) + more))]


def _apply(hierarchy: Hierarchy, table: Forecasts) -> list[Any]:
    table = hierarchy.applied(table)
    return [(_outline(table), len(table)), table]


def _deal(understood: InferredSchema, count: int, piece: Piece) -> list[Any]:
    """The stacks that each hand has rows of, then the hands."""
    hands: list[Rows] = [{} for _ in range(count)]
    for stack, frame in piece.read(understood.into).items():
        table, hashes = understood.stacks[stack].table(frame), np.zeros(len(frame), np.int64)
        for key in understood.keys[stack]:  # a sum, as another file may have the columns in another order
            labels, codes = factorize(table.labels(key))
            hashes += (text_hashes(labels) * 40_503 >> 8)[codes]  # a checksum's bits alone follow those of the text
        for hand, rows in zip(hands, split_by(hashes % count, count), strict=True):
            if len(rows):
                hand[stack] = frame[rows]
    return [[set(hand) for hand in hands], *hands]


def _hands(dealt: Sequence[Sequence[Any]], understood: InferredSchema) -> list[list[Kept]]:
    """What makes up each part. A hand that lacks forecasts, or the actuals for them, joins its neighbour."""
    parts, waiting, kinds = list[list[Kept]](), list[Kept](), set[bool]()
    for at in range(len(dealt[0][0])):
        for stacks, *hands in dealt:
            waiting += [hands[at]] if stacks[at] else []
            kinds |= {understood.is_history[stack] for stack in stacks[at]}
        if False in kinds and (True in kinds or understood.has_actuals):
            parts.append(waiting)
            waiting, kinds = [], set()
    parts[-1] += waiting
    return parts


def _digests(understood: InferredSchema, *hands: Rows) -> list[RoleTable]:
    return understood.read(stacked(hands), lambda sheets: [_digest(sheet) for sheet in sheets])


def _digest(sheet: RoleTable) -> RoleTable:
    """Enough rows of a sheet to hold each of its series, times and origins."""
    dates = [own for own in (sheet.time, sheet.origin, sheet.vintage) if own is not None]
    keys = [[column.to_physical().cast(pl.Int64).fill_null(0).to_numpy()] for column in dates]
    if sheet.actual is not None:  # each time, with an actual if it has any
        keys[0].append(np.isnan(sheet.actual.to_numpy()).astype(np.int64))
    keys.append([factorize(column)[1] for column in sheet.keys.values()])
    rows = distinct_of(np.concatenate([group(columns)[0] for columns in keys]))

    def cut(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: cut(own) for name, own in value.items()}
        return value.gather(rows) if isinstance(value, pl.Series) else value

    return replace(sheet, **cut(vars(replace(sheet, extras={}))))


def _survey(digests: Sequence[RoleTable], options: JoinOptions, name: str) -> tuple[Extent, int, tuple[str, ...]]:
    """What no part can tell alone: the table's extent, its number of series, and which of them the history lacks."""
    sheets = sorted(map(with_blank_keys_named, digests), key=lambda sheet: sheet.is_history)
    keys, calendar, keyed = put_on_keys(sheets, options.h)
    checker = Checker(keys, calendar)
    checker.spacing(keyed, allow_strays=options.absent_actuals == "unknown")
    past, made = ([own for own in keyed if own.sheet.is_history == wanted] for wanted in (True, False))
    extent = Extent(calendar, _span(past), _span(made))
    if not past:
        return extent, keys.height, ()
    series = np.concatenate([own.series for own in made])
    return extent, keys.height, Outcomes.of(past, checker).unmatched(Wide(series, series, series), keys, name)


def _span(parts: Sequence[Keyed]) -> tuple[int, int] | None:
    pairs = [(own.time, own.sheet.actual.to_numpy()) for own in parts if own.sheet.actual is not None]
    return times_with_actuals(*map(np.concatenate, zip(*pairs, strict=True))) if pairs else None


def _join(understood: InferredSchema, options: JoinOptions, extent: Extent, *hands: Rows) -> list[Any]:
    table, findings = understood.read(stacked(hands), partial(join, options=options, whole=extent))
    return [(_outline(table), len(table), findings), table]


def _outline(table: Forecasts) -> Forecasts:
    return replace(table.at(np.empty(0, np.int64)), keys=table.keys.clear(), past=None)


def _every_column(outlines: Sequence[Forecasts], order: Sequence[str]) -> Forecasts:
    found = {model: values for own in outlines for model, values in own.models.items()}
    models = {model: found[model] for model in order if model in found} | found
    levels = sorted({(model, q) for own in outlines for model, given in own.quantiles.items() for q in given})
    quantiles: dict[str, dict[float, np.ndarray]] = {}
    for model, level in levels:
        quantiles.setdefault(model, {})[level] = np.empty(0)
    extras = {name: column for own in outlines for name, column in own.extras.items()}
    return replace(outlines[0], models=models, quantiles=quantiles, extras=extras)


def _on_part(job: Callable[[Forecasts], T], blank: Forecasts, table: Forecasts) -> T:
    """A model that forecast none of this part's series is missing on all its rows."""
    missing = np.broadcast_to(np.nan, len(table))
    models = {model: table.models.get(model, missing) for model in blank.models}
    quantiles = {m: {q: table.quantiles.get(m, {}).get(q, missing) for q in own} for m, own in blank.quantiles.items()}
    extras = {
        name: table.extras[name] if name in table.extras else column.clear(len(table))
        for name, column in blank.extras.items()
    }
    shared = {name: getattr(blank, name) for name in _SHARED}
    return job(replace(table, models=models, quantiles=quantiles, extras=extras, **shared))
