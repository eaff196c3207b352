"""Which group each row is summed into."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from tsevaluate.data.codes import dense, group, pick
from tsevaluate.data.forecasts import STEPS, Forecasts
from tsevaluate.data.run_length import Apart, Fold, Runs, fold_of
from tsevaluate.parallel.threads import cached_property

# A column's distinct values and each row's position among them; or its name, and integers that are its values.
Column = tuple[pl.Series | str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Groups:
    """A row of `keys` for each group, and the group of each head of `fold`. Rows to leave out are in one more."""

    keys: pl.DataFrame
    codes: np.ndarray
    size: int
    fold: Fold

    @classmethod
    def of(cls, columns: Sequence[Column], rows: int, marks: Mapping[str, np.ndarray | None] | None = None) -> "Groups":
        """By these columns and these masks, which become true-or-false keys. None marks no row."""
        marks = marks or {}
        masks = {name: mask for name, mask in marks.items() if mask is not None}
        if not columns:
            return cls(pl.DataFrame(), np.zeros(1, np.int64), 1, Runs(rows, np.zeros(1, np.int64)))
        fold = fold_of([*(values for _, values in columns), *masks.values()])
        coded = [_coded(labels, fold.heads(values)) for labels, values in columns]
        shape = [len(labels) for labels, _ in coded]
        if len(coded) == 1 and not marks:
            return cls(coded[0][0].to_frame(), coded[0][1], shape[0], fold)
        codes = coded[0][1]
        if not marks and math.prod(shape) <= len(codes):  # few enough to list every combination, with rows or without
            for labels, own in coded[1:]:
                codes = codes * len(labels)
                codes += own
            positions = np.indices(shape).reshape(len(shape), -1)
            return cls(_keys(coded, [*positions]), codes, positions.shape[1], fold)
        marked = {name: fold.heads(mask) for name, mask in masks.items()}
        example, codes = group([*(own for _, own in coded), *_packed([*marked.values()])])
        flags = {name: marked[name][example] if name in marked else np.zeros(len(example), bool) for name in marks}
        keys = _keys(coded, [own[example] for _, own in coded])
        return cls(keys.hstack([pl.Series(*flag) for flag in flags.items()]), codes, len(example), fold)

    @classmethod
    def by(cls, table: Forecasts, names: Sequence[str]) -> "Groups":
        """By columns of a table, with times as the user wrote them."""
        groups = cls.of([(n, getattr(table, n)) if n in STEPS else table.segment(n) for n in names], len(table))
        dated = [table.shown_times(groups.keys[n].to_numpy()).alias(n) for n in ("origin", "time") if n in names]
        return replace(groups, keys=groups.keys.with_columns(dated)) if dated else groups

    @cached_property
    def by_row(self) -> np.ndarray:
        return self.fold.spread(self.codes)

    def without(self, rows: np.ndarray | None) -> "Groups":
        if rows is None:
            return self
        if isinstance(self.fold, Apart) or (self.fold.spread(self.fold.heads(rows)) == rows).all():
            return replace(self, codes=np.where(self.fold.heads(rows), self.size, self.codes))
        fold = fold_of([self.by_row, rows])
        return replace(self, codes=fold.heads(self.by_row), fold=fold).without(rows)


def _coded(labels: pl.Series | str, values: np.ndarray) -> tuple[pl.Series, np.ndarray]:
    if isinstance(labels, pl.Series):
        return labels, values
    distinct, codes = dense(values)
    return pl.Series(labels, distinct), codes


def _keys(coded: Sequence[tuple[pl.Series, np.ndarray]], positions: Sequence[np.ndarray]) -> pl.DataFrame:
    return pl.DataFrame([pick(labels, own) for (labels, _), own in zip(coded, positions, strict=True)])


def _packed(marks: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Eight marks to a byte, which makes grouping by many of them about as quick as by one."""
    packed = []
    for first in range(0, len(marks), 8):
        byte = np.zeros(len(marks[0]), np.uint8)
        for mark in marks[first : first + 8]:
            byte += byte
            byte += mark
        packed.append(byte)
    return packed
