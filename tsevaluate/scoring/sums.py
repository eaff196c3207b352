"""The one reduction: from rows to sums by group. Scores, tests and breakdowns all start from its result."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from tsevaluate.data.codes import factorize, missing_in
from tsevaluate.parallel.threads import in_threads
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.groups import Groups
from tsevaluate.scoring.metric import Metric, Rows

_CHUNK = 262_144  # rows; a chunk's temporaries stay in the processor's cache, and smaller ones make threads queue


@dataclass(frozen=True, eq=False)
class Sums:
    """For each model and metric, an array: the count and then each term's sum (axis 0), by group (axis 1)."""

    keys: pl.DataFrame
    arrays: Mapping[tuple[str, str], np.ndarray]

    def of(self, model: str, metric: Metric) -> np.ndarray:
        return self.arrays[model, metric.name]

    @classmethod
    def merge(cls, parts: Sequence["Sums"]) -> "Sums":
        """The sums of a whole table, from those of its parts."""
        if len(parts) == 1:
            return parts[0]
        keys = pl.concat([part.keys for part in parts], how="vertical_relaxed")
        arrays = {name: np.hstack([part.arrays[name] for part in parts]) for name in parts[0].arrays}
        groups = Groups.of([factorize(column) for column in keys], keys.height or len(parts))  # no keys: a group a part
        return cls(groups.keys, {name: add_up(array, groups.by_row, groups.size) for name, array in arrays.items()})


def add_up(array: np.ndarray, codes: np.ndarray, size: int) -> np.ndarray:
    """Sum the columns of `array` that have the same code."""
    return np.array([np.bincount(codes, row, size)[:size] for row in array])


def reduce(context: ScoringContext, wanted: Iterable[tuple[str, Metric]], groupings: Sequence[Groups]) -> list[Sums]:
    """Sum the terms of these models and metrics under each grouping, in one pass over the rows."""
    slots: dict[tuple[Any, ...], int] = {}  # metrics that share a term, and models that share a count, share a slot
    layout = {}
    for model, metric in wanted:
        weighted_by = "one" if context.shared(metric.weighted_by) is None else metric.weighted_by
        rows = (metric.defined_where, weighted_by)
        keys = [("", None, *rows), *((model, term, *rows) for term in metric.terms)]
        layout[model, metric.name] = [slots.setdefault(key, len(slots)) for key in keys]
    totals = [np.zeros((len(slots), groups.size + 1)) for groups in groupings]
    length = len(context.table)
    whole = math.lcm(*(groups.chunk_multiple for groups in groupings))
    step = max(1, _CHUNK // whole) * whole
    chunks = [slice(start, min(start + step, length)) for start in range(0, length, step)]
    adders = [[groups.adder(span) for groups in groupings] for span in chunks]
    undefined = {name: missing_in(context.shared(name)) for name in {key[2] for key in slots} if name}
    by_model: dict[str, list[tuple[Any, ...]]] = {}
    for (model, *rest), slot in slots.items():
        by_model.setdefault(model, []).append((slot, *rest))

    def add_model(model: str) -> None:
        """Each slot belongs to one model, so threads never share one, and sums do not depend on their timing."""
        with np.errstate(all="ignore"):
            for span, adds in zip(chunks, adders, strict=True):
                rows = Rows(context, model, span)
                for slot, term, defined_where, weighted_by in by_model[model]:
                    values = None if term is None else _each_row(term(rows), span)  # None counts the rows
                    if (weight := rows.derived(weighted_by)) is not None:
                        values = weight if values is None else values * weight
                    if (skipped := undefined.get(defined_where)) is not None:
                        values = np.where(skipped[span], 0.0, 1.0 if values is None else values)
                    for add, total in zip(adds, totals, strict=True):
                        add(total[slot], values)

    in_threads(add_model, sorted(by_model, reverse=True), length)
    for total in totals:
        total.flags.writeable = False  # metrics share its rows
    return [  # without the last group, which holds the rows that were left out
        Sums(groups.keys, {name: total[_as_slice(own), :-1] for name, own in layout.items()})
        for groups, total in zip(groupings, totals, strict=True)
    ]


def _as_slice(slots: list[int]) -> slice | list[int]:
    """Most metrics have a count and then one term. A slice picks two rows without copying them."""
    return slice(slots[0], slots[1] + 1, slots[1] - slots[0]) if len(slots) == 2 else slots


def _each_row(values: Any, span: slice) -> np.ndarray:
    values = np.asarray(values, float)
    return values if values.ndim else np.full(span.stop - span.start, values)
