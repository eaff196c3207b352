"""Which group each row is summed into."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from tsevaluate.data.codes import AlikeRows, alike_rows, dense, group, one_run
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.parallel.threads import cached_property

# A column's distinct values and each row's position among them. Or it is integers, with their name, or with a function
# that labels the distinct ones.
Labels = pl.Series | str | Callable[[np.ndarray], pl.Series]
Column = tuple[Labels, np.ndarray]


@dataclass(frozen=True, eq=False)
class Groups:
    """A row of `keys` for each group, and the group of each head of `alike`. Rows to leave out are in one more."""

    keys: pl.DataFrame
    codes: np.ndarray
    size: int
    alike: AlikeRows

    @classmethod
    def of(
        cls, columns: Sequence[Column], rows: int, given_masks: Mapping[str, np.ndarray | None] | None = None
    ) -> "Groups":
        """By these columns and these masks, which become true-or-false keys. A mask of None is all false."""
        given_masks = given_masks or {}
        masks = {name: mask for name, mask in given_masks.items() if mask is not None}
        if not columns:
            return cls(pl.DataFrame(), np.zeros(1, np.int64), 1, one_run(rows))
        alike = alike_rows([*(values for _, values in columns), *masks.values()])
        coded = [_coded(labels, alike.heads(values)) for labels, values in columns]
        shape = [len(labels) for labels, _ in coded]
        if len(coded) == 1 and not given_masks:
            return cls(coded[0][0].to_frame(), coded[0][1], shape[0], alike)
        codes = coded[0][1]
        # With so few combinations, list every one, with rows or without.
        if not given_masks and math.prod(shape) <= len(codes):
            for labels, own in coded[1:]:
                codes = codes * len(labels)
                codes += own
            positions = np.indices(shape).reshape(len(shape), -1)
            return cls(_keys(coded, [*positions]), codes, positions.shape[1], alike)
        marked = {name: alike.heads(mask) for name, mask in masks.items()}
        example, codes = group([*(own for _, own in coded), *marked.values()])
        flags = {
            name: marked[name][example] if name in marked else np.zeros(len(example), bool) for name in given_masks
        }
        keys = _keys(coded, [own[example] for _, own in coded])
        return cls(keys.hstack([pl.Series(*flag) for flag in flags.items()]), codes, len(example), alike)

    @classmethod
    def by(cls, table: Forecasts, names: Sequence[str]) -> "Groups":
        """By columns of a table, with times as the user wrote them."""

        def column(name: str) -> Column:
            if name in ("origin", "time"):
                return lambda steps: table.shown_times(steps).alias(name), getattr(table, name)
            return (name, table.horizon) if name == "horizon" else table.segment(name)

        return cls.of([column(name) for name in names], len(table))

    @cached_property
    def by_row(self) -> np.ndarray:
        return self.alike.spread(self.codes)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """From a value for each group, one for each row."""
        return self.alike.spread(values.take(self.codes))

    def holding(self, rows: np.ndarray) -> np.ndarray:
        """Which groups hold any of the marked rows."""
        return np.bincount(self.codes, self.alike.join(np.logical_or, rows), self.size) > 0

    @property
    def chunk_multiple(self) -> int:
        """The spans given to `adder` must start at multiples of this."""
        return self.alike.width

    def adder(self, span: slice) -> Callable[[np.ndarray, np.ndarray | None], None]:
        """A function that adds the values of a span of rows to their groups' totals. With None, it counts the rows."""
        alike, heads = self.alike.within(span)
        codes = self.codes[heads]

        def add(totals: np.ndarray, values: np.ndarray | None) -> None:
            np.add.at(totals, codes, alike.lengths.astype(float) if values is None else alike.join(np.add, values))

        return add

    def without(self, rows: np.ndarray | None) -> "Groups":
        if rows is None:
            return self
        if (self.alike.spread(self.alike.heads(rows)) == rows).all():
            return replace(self, codes=np.where(self.alike.heads(rows), self.size, self.codes))
        alike = alike_rows([self.by_row, rows])
        return replace(self, codes=alike.heads(self.by_row), alike=alike).without(rows)


def _coded(labels: Labels, values: np.ndarray) -> tuple[pl.Series, np.ndarray]:
    if isinstance(labels, pl.Series):
        return labels, values
    distinct, codes = dense(values)
    return pl.Series(labels, distinct) if isinstance(labels, str) else labels(distinct), codes


def _keys(coded: Sequence[tuple[pl.Series, np.ndarray]], positions: Sequence[np.ndarray]) -> pl.DataFrame:
    return pl.DataFrame([labels[own] for (labels, _), own in zip(coded, positions, strict=True)])
