"""The one reduction: from rows to sums by group. Scores, tests and breakdowns all start from its result."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from tsevaluate.data.codes import factorize, group, in_order, runs
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.data.threads import in_threads
from tsevaluate.scoring.metric import Metric, Rows
from tsevaluate.scoring.prepared import Prepared

_CHUNK = 131_072  # rows; a chunk's temporaries stay in the processor's cache
_ONES = np.ones(_CHUNK)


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
        shape = [len(labels) for labels, _ in columns]
        if 16 * math.prod(shape) <= len(columns[0][1]):  # few enough to list every combination, with rows or without
            codes = columns[0][1]
            for labels, own in columns[1:]:
                codes = codes * len(labels)
                codes += own
            grid = np.indices(shape).reshape(len(shape), -1)
            keys = [labels.gather(own) for (labels, _), own in zip(columns, grid, strict=True)]
            return cls(pl.DataFrame(keys), codes, grid.shape[1])
        example, codes = group([codes for _, codes in columns])
        return cls(pl.DataFrame([labels.gather(own[example]) for labels, own in columns]), codes, len(example))

    @classmethod
    def by(cls, table: Forecasts, names: Sequence[str]) -> "Groups":
        """By columns of a table. Those that hold for a whole series at an origin are worked out once for each."""
        if "origin" not in names or not set(names) <= {"series", "origin", *table.keys.columns}:
            return cls.of([table.segment(name) for name in names])
        rows, cells = table.cells
        groups = cls.of([table.segment(name, rows) for name in names])
        assert groups.codes is not None
        return cls(groups.keys, cells if in_order([groups.codes]) else groups.codes[cells], groups.size)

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
        weighted_by = "one" if prepared.shared(metric.weighted_by) is None else metric.weighted_by
        rows = (metric.defined_where, weighted_by)
        keys = [("", None, *rows), *((model, term, *rows) for term in metric.terms)]
        layout[model, metric.name] = [slots.setdefault(key, len(slots)) for key in keys]
    totals = [np.zeros((len(slots), groups.size + 1)) for groups in groupings]
    length = len(prepared.table)
    chunks = [slice(start, min(start + _CHUNK, length)) for start in range(0, length, _CHUNK)]
    adders = [[_adder(groups.codes, span) for groups in groupings] for span in chunks]
    undefined = {name: np.isnan(prepared.shared(name)) for name in {key[2] for key in slots} if name}
    undefined = {name: rows for name, rows in undefined.items() if rows.any()}
    by_model: dict[str, list[tuple[Any, ...]]] = {}
    for (model, *rest), slot in slots.items():
        by_model.setdefault(model, []).append((slot, *rest))

    def add_model(model: str) -> None:
        """Each slot belongs to one model, so threads never share one, and sums do not depend on their timing."""
        with np.errstate(all="ignore"):
            for span, adds in zip(chunks, adders, strict=True):
                rows = Rows(prepared, model, span)
                for slot, term, defined_where, weighted_by in by_model[model]:
                    values = _ONES[: span.stop - span.start] if term is None else np.asarray(term(rows), float)
                    if (weight := rows[weighted_by]) is not None:
                        values = values * weight
                    if defined_where in undefined:
                        values = np.where(undefined[defined_where][span], 0, values)
                    for add, total in zip(adds, totals, strict=True):
                        add(total[slot], values)

    in_threads(add_model, sorted(by_model, reverse=True), length)
    return [
        Sums(groups.keys, {name: _rows(total, own) for name, own in layout.items()})
        for groups, total in zip(groupings, totals, strict=True)
    ]


def _rows(total: np.ndarray, slots: list[int]) -> np.ndarray:
    """The slots of one metric, without the group of rows left out. A count and one term need no copy."""
    if len(slots) == 2 and slots[0] < slots[1]:
        return total[slots[0] : slots[1] + 1 : slots[1] - slots[0], :-1]
    return total[slots, :-1]


def _adder(all_codes: np.ndarray | None, span: slice) -> Callable[[np.ndarray, np.ndarray], None]:
    """How to add a chunk's values to their groups. Runs of one group are summed first, which is much faster."""
    if all_codes is None:
        return lambda total, values: np.add.at(total, 0, values.sum())
    codes = all_codes[span]
    if (starts := runs([codes])) is None:
        return lambda total, values: np.add.at(total, codes, values)
    heads, lengths = codes[starts], np.diff(starts)
    if len(starts) < 4 or (lengths[1:] != lengths[1]).any() or not (np.diff(heads) == 1).all():
        return lambda total, values: np.add.at(total, heads, np.add.reduceat(values, starts))

    def add_even_runs(total: np.ndarray, values: np.ndarray) -> None:
        """Windows of one length, in order, are the rows of a matrix. The chunk may cut the first and the last."""
        total[heads[0]] += values[: starts[1]].sum()
        total[heads[1] : heads[-1]] += np.einsum("ij->i", values[starts[1] : starts[-1]].reshape(-1, lengths[1]))
        total[heads[-1]] += values[starts[-1] :].sum()

    return add_even_runs
