"""Split the rows of a source that is too large for memory into parts of whole series, and check each as a table.

Roles are worked out on a sample. A hash of its id picks each series' bucket, so all its rows meet there, however the
files were cut. One bucket or a few make a part.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, TypeVar

import numpy as np
import polars as pl

from tsevaluate.data.codes import distinct_of, factorize, group, split_by, text_hashes
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.io.joining.actuals import Outcomes, times_with_actuals
from tsevaluate.io.joining.assemble import join_part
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
_HASH_MULTIPLIER = 40_503  # with a shift, it mixes a checksum's bits, which alone follow those of the text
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

    def some(self, positions: Sequence[int]) -> "Partitions":
        return replace(self, kept=[self.kept[at] for at in positions])

    def part(self, position: int) -> Forecasts:
        return self.some([position]).map(lambda table: table)[0]


def partition(inventory: Inventory, schema: InferredSchema, workers: Workers, options: JoinOptions) -> Partitions:
    count = max(_FEWEST_PARTS, len(inventory.pieces))
    split = workers.keep(partial(_hash_partition, schema, count), [[piece] for piece in inventory.pieces], count)
    from_every_piece = ([kept[at] for has_rows, *kept in split if has_rows[at]] for at in range(count))
    buckets = [bucket for bucket in from_every_piece if bucket]
    key_rows = workers.map(partial(_key_rows_of_each, schema), buckets)
    extent, n_series, unmatched = _whole_extent([*chain.from_iterable(key_rows)], options, schema.name)
    made = workers.keep(partial(_join, schema, options, extent), _group_buckets(buckets, key_rows), 1)
    outlines, sizes, findings = zip(*(summary for summary, _ in made), strict=True)
    everywhere = [note for note in outlines[0].notes if all(note in other.notes for other in outlines)]
    notes = tuple(dict.fromkeys([*schema.notes, *everywhere, *unmatched]))
    blank = replace(_every_column(outlines, schema.models), name=schema.name, notes=notes)
    parts = Partitions(workers, [kept for _, kept in made], blank, sum(sizes))
    if span := extent.actuals or extent.history:
        first, last = probed_times(*span, n_series)
        section = CrossSection.stacked(parts.map(partial(CrossSection.of, first=first, last=last)))
        if hierarchy := hierarchy_of(section, options, schema.name):
            parts = _with_hierarchy(parts, hierarchy)
    Findings.total(findings).settle(options, schema.name)
    return parts


def _with_hierarchy(parts: Partitions, hierarchy: Hierarchy) -> Partitions:
    made = parts.workers.keep(partial(_apply, hierarchy), [[part] for part in parts.kept], 1)
    outline, total = made[0][0][0], sum(rows for (_, rows), _ in made)
    kept = [part for (_, rows), part in made if rows]
    emptied = sum((Counter(own.dropped) for (own, rows), _ in made if not rows), Counter[str]())
    if emptied:  # their dropped rows are counted in the first part that is left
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


def _hash_partition(schema: InferredSchema, count: int, piece: Piece) -> list[Any]:
    """Split rows into buckets by a hash of their series.

    The first result says which buckets have rows. The buckets follow.
    """
    buckets: list[Rows] = [{} for _ in range(count)]
    for stack, frame in piece.read(schema.into).items():
        table, hashes = schema.stacks[stack].table(frame), np.zeros(len(frame), np.int64)
        for key in schema.keys[stack]:  # a sum, as another file may have the columns in another order
            labels, codes = factorize(table.labels(key))
            hashes += (text_hashes(labels) * _HASH_MULTIPLIER >> 8)[codes]
        for bucket, rows in zip(buckets, split_by(hashes % count, count), strict=True):
            if len(rows):
                bucket[stack] = frame[rows]
    return [[bool(bucket) for bucket in buckets], *buckets]


def _group_buckets(buckets: Sequence[list[Kept]], key_rows: Sequence[list[RoleTable]]) -> list[list[Kept]]:
    """The rows of each part. A bucket that lacks forecasts, or the actuals for them, joins its neighbour."""
    parts, waiting, held = list[list[Kept]](), list[Kept](), list[RoleTable]()
    for bucket, role_tables in zip(buckets, key_rows, strict=True):
        waiting += bucket
        held += role_tables
        forecasts = [own for own in held if not own.is_history]
        has_actuals = any(own.is_history for own in held) or all(own.actual is not None for own in forecasts)
        if forecasts and has_actuals:
            parts.append(waiting)
            waiting, held = [], []
    return [*parts[:-1], parts[-1] + waiting] if parts else [waiting]


def _key_rows_of_each(schema: InferredSchema, *buckets: Rows) -> list[RoleTable]:
    return schema.read(stacked(buckets), lambda role_tables: [_key_rows(role_table) for role_table in role_tables])


def _key_rows(role_table: RoleTable) -> RoleTable:
    """Enough rows of a table to hold each of its series, times and origins."""
    dates = [own for own in (role_table.time, role_table.origin, role_table.vintage) if own is not None]
    keys = [[column.to_physical().cast(pl.Int64).fill_null(0).to_numpy()] for column in dates]
    if role_table.actual is not None:  # each time, with an actual if it has any
        keys[0].append(np.isnan(role_table.actual.to_numpy()).astype(np.int64))
    keys.append([factorize(column)[1] for column in role_table.keys.values()])
    rows = distinct_of(np.concatenate([group(columns)[0] for columns in keys]))
    return replace(role_table, extras={}).take(rows)


def _whole_extent(
    key_rows: Sequence[RoleTable], options: JoinOptions, name: str
) -> tuple[Extent, int, tuple[str, ...]]:
    """What no part can tell alone: the table's extent, its number of series, and which of them the history lacks."""
    role_tables = sorted(map(with_blank_keys_named, key_rows), key=lambda role_table: role_table.is_history)
    keys, calendar, keyed = put_on_keys(role_tables, options.h)
    checker = Checker(keys, calendar)
    checker.spacing(keyed, allow_strays=options.absent_actuals == "unknown")
    past, made = ([own for own in keyed if own.role_table.is_history == wanted] for wanted in (True, False))
    extent = Extent(calendar, _span(past), _span(made))
    if not past:
        return extent, keys.height, ()
    series = np.concatenate([own.series for own in made])
    return extent, keys.height, Outcomes.of(past, checker).unmatched(Wide(series, series, series), keys, name)


def _span(parts: Sequence[Keyed]) -> tuple[int, int] | None:
    pairs = [(own.time, own.role_table.actual.to_numpy()) for own in parts if own.role_table.actual is not None]
    return times_with_actuals(*map(np.concatenate, zip(*pairs, strict=True))) if pairs else None


def _join(schema: InferredSchema, options: JoinOptions, extent: Extent, *buckets: Rows) -> list[Any]:
    table, findings = schema.read(stacked(buckets), partial(join_part, options=options, whole=extent))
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
