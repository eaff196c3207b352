"""The one reduction: from rows to sums by group. Scores, tests and breakdowns all start from its result."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from tsevaluate.data.codes import factorize, group
from tsevaluate.scoring.metric import Metric, Rows
from tsevaluate.scoring.prepared import Prepared

_CHUNK = 32_768  # rows; a chunk's temporaries stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Groups:
    """A row of `keys` for each group, and each table row's group. Rows to leave out are in one more, at the end."""

    keys: pl.DataFrame
    codes: np.ndarray | None  # None puts all rows in one group
    size: int

    @classmethod
    def of(cls, columns: Sequence[tuple[pl.Series, np.ndarray]]) -> "Groups":
        """From columns, each as its distinct values and each row's position among them."""
        if not columns:
            return cls(pl.DataFrame(), None, 1)
        if len(columns) == 1:
            return cls(columns[0][0].to_frame(), columns[0][1], len(columns[0][0]))
        example, codes = group([codes for _, codes in columns])
        return cls(pl.DataFrame([labels.gather(own[example]) for labels, own in columns]), codes, len(example))

    def without(self, rows: np.ndarray | None) -> "Groups":
        if rows is None:
            return self
        return Groups(self.keys, np.where(rows, self.size, 0 if self.codes is None else self.codes), self.size)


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
        groups = Groups.of([factorize(column) for column in keys])
        arrays = {name: np.hstack([part.arrays[name] for part in parts]) for name in parts[0].arrays}
        return cls(groups.keys, {name: add_up(array, groups.codes, groups.size) for name, array in arrays.items()})


def add_up(array: np.ndarray, codes: np.ndarray | None, size: int) -> np.ndarray:
    """Sum the columns of `array` that have the same code."""
    if codes is None:
        return array.sum(axis=1, keepdims=True)
    return np.array([np.bincount(codes, row, size)[:size] for row in array])


def reduce(prepared: Prepared, wanted: Iterable[tuple[str, Metric]], groupings: Sequence[Groups]) -> list[Sums]:
    """Sum the terms of these models and metrics under each grouping, in one pass over the rows."""
    slots: dict[tuple[Any, ...], int] = {}  # metrics that share a term, and models that share a count, share a slot
    layout = {}
    for model, metric in wanted:
        rows = (metric.defined_where, metric.weighted_by)
        keys = [("", None, *rows), *((model, term, *rows) for term in metric.terms)]
        layout[model, metric.name] = [slots.setdefault(key, len(slots)) for key in keys]
    totals = [np.zeros((len(slots), groups.size + 1)) for groups in groupings]
    in_order = sorted(slots.items(), key=lambda slot: slot[0][0])
    with np.errstate(all="ignore"):
        for start in range(0, len(prepared.table), _CHUNK):
            span = slice(start, min(start + _CHUNK, len(prepared.table)))
            adders = [_adder(groups.codes, span) for groups in groupings]
            view, viewed = Rows(prepared, "", span), ""
            for (model, term, defined_where, weighted_by), slot in in_order:
                if model != viewed:
                    view, viewed = Rows(prepared, model, span), model
                values = np.ones(span.stop - start) if term is None else np.asarray(term(view), float)
                if (weight := view[weighted_by]) is not None:
                    values = values * weight
                if defined_where:
                    values = np.where(np.isnan(view[defined_where]), 0, values)
                for add, total in zip(adders, totals, strict=True):
                    add(total[slot], values)
    return [
        Sums(groups.keys, {name: total[own, :-1] for name, own in layout.items()})
        for groups, total in zip(groupings, totals, strict=True)
    ]


def _adder(all_codes: np.ndarray | None, span: slice) -> Callable[[np.ndarray, np.ndarray], None]:
    """How to add a chunk's values to their groups. Runs of one group are summed first, which is much faster."""
    if all_codes is None:
        return lambda total, values: np.add.at(total, 0, values.sum())
    codes = all_codes[span]
    changes = codes[1:] != codes[:-1]
    if 6 * np.count_nonzero(changes) > len(codes):
        return lambda total, values: np.add.at(total, codes, values)
    starts = np.append(0, np.flatnonzero(changes) + 1)
    heads = codes[starts]
    return lambda total, values: np.add.at(total, heads, np.add.reduceat(values, starts))
