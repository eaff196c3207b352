"""Turn keys into small dense integers, without sorting rows. Every join and grouping works on these."""

import functools
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np
import polars as pl

from tsevaluate.data.run_length import PROBE, Runs, Unencoded, encode, runs_of, runs_of_labels
from tsevaluate.parallel.threads import in_threads

_CHUNK = 131_072  # rows; a chunk's temporaries stay in the processor's cache


class AlikeRows(Protocol):
    """Sets of rows that share a key. The first row of a set is its head, and stands for the others.

    Work that depends only on the key is done on the `heads`, and then `spread` to every row.
    """

    @property
    def rows(self) -> int:
        """How many rows there are in all."""

    @property
    def firsts(self) -> np.ndarray:
        """The row number of each head."""

    @property
    def lengths(self) -> np.ndarray:
        """How many rows each set has."""

    @property
    def width(self) -> int:
        """The spans given to `within` must start and stop at multiples of this."""

    def heads(self, values: np.ndarray) -> np.ndarray:
        """From a value for each row, that of each head."""

    def spread(self, heads: np.ndarray) -> np.ndarray:
        """From a value for each head, one for each row."""

    def rows_of(self, heads: np.ndarray) -> np.ndarray:
        """The row numbers of the sets at these positions, set by set."""

    def join(self, how: np.ufunc, values: np.ndarray) -> np.ndarray:
        """The sum, least or greatest of each set's values."""

    def within(self, span: slice) -> tuple["AlikeRows", slice]:
        """The sets of a span of rows, and their positions among all the sets."""


def alike_rows(columns: Sequence[np.ndarray], *, adjacent: bool = False) -> AlikeRows:
    """Rows that agree in these columns, as far as that is quick to see. A key may have many sets, even one a row.

    With `adjacent`, the rows of a set stand together.
    """
    return runs_of(columns) if adjacent else encode(columns)


def every_run(columns: Sequence[np.ndarray]) -> AlikeRows:
    """One set for each whole run of rows that agree in these columns. For sorted columns, that is one for each key.

    >>> runs = every_run([np.array([7, 7, 8, 7])])
    >>> runs.firsts, runs.join(np.add, np.array([1, 2, 3, 4]))
    (array([0, 2, 3]), array([3, 3, 4]))
    """
    runs = Runs.of(columns)
    return runs if len(runs.firsts) < runs.rows else Unencoded(runs.rows)


def one_run(rows: int) -> AlikeRows:
    """All rows in one set."""
    return Runs(rows, np.zeros(1, np.int64))


def as_array(column: pl.Series) -> np.ndarray:
    """A column's values. Joining its chunks in NumPy, not in polars, saves a fifth of scoring a large Parquet file."""
    if not 1 < column.n_chunks() < len(column) // PROBE:
        return column.to_numpy()
    chunks = [chunk.to_numpy() for chunk in column.get_chunks()]
    whole, half = np.empty(len(column), np.result_type(*{chunk.dtype for chunk in chunks})), len(chunks) // 2
    halves = zip((chunks[:half], chunks[half:]), np.split(whole, [sum(map(len, chunks[:half]))]), strict=True)
    in_threads(lambda pair: np.concatenate(pair[0], out=pair[1]), halves, len(column) // 64)
    return whole


def stack(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """The arrays end to end. A lone array is not copied."""
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def dense(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct integers in rising order, and each value's position among them.

    >>> dense(np.array([30, 10, 30, 70]))
    (array([10, 30, 70]), array([1, 0, 1, 2]))
    """
    if not len(values):
        return np.empty(0, np.int64), np.empty(0, np.int64)
    if not isinstance(encoding := encode([values]), Unencoded):
        distinct, codes = dense(encoding.heads(values))
        return distinct, encoding.spread(codes)
    low, high = int(values.min()), int(values.max())
    room, stride = 8 * len(values) + 4096, 1
    if room < high - low < 2**62:  # timestamps lie far apart, but on a grid; it saves 40% of shuffled scoring
        sample = np.concatenate([values[:PROBE], values[:: len(values) // PROBE + 1], [high]])
        stride = int(np.gcd.reduce(np.subtract(sample, low, dtype=np.int64)))
    if (high - low) // stride <= room and (slots := _slots(values, low, stride)) is not None:
        seen = np.zeros((high - low) // stride + 1, bool)
        seen[slots] = True
        (distinct,) = seen.nonzero()
        if len(distinct) < len(seen):
            positions = np.empty(len(seen), np.int64)
            positions[distinct] = np.arange(len(distinct))
            slots = positions.take(slots)
        return distinct * stride + low, slots
    order = order_of(values)
    ordered, codes = values.take(order), np.empty(len(values), np.int64)
    new = np.append(True, ordered[1:] != ordered[:-1])
    codes[order] = np.arange(len(values)) if new.all() else new.cumsum() - 1
    return ordered[new].astype(np.int64), codes


@dataclass(frozen=True)
class Distinct:
    """The distinct integers of a column, for work that need be done only once for each."""

    values: np.ndarray  # in rising order
    codes: np.ndarray  # the position among them of each head of `alike`
    alike: AlikeRows

    @classmethod
    def of(cls, column: np.ndarray) -> "Distinct":
        alike = alike_rows([column])
        return cls(*dense(alike.heads(column)), alike)

    def spread(self, results: np.ndarray) -> np.ndarray:
        """From a result for each of `values`, one for each row."""
        return self.alike.spread(results.take(self.codes))


def order_of(values: np.ndarray) -> np.ndarray:
    """A stable argsort of integers. With each row's number in the low bits, the much quicker plain sort does that."""
    low, bits = int(values.min()), len(values).bit_length()
    if (int(values.max()) - low).bit_length() + bits > 62:
        return np.argsort(values, kind="stable")
    packed = np.subtract(values, low, dtype=np.int64)
    packed <<= bits
    packed |= np.arange(len(values))
    packed.sort()
    packed &= 2**bits - 1
    return packed


def least(values: np.ndarray, count: int) -> np.ndarray:
    """The positions of the lowest few values, and of any that tie with those. That is far less to sort."""
    bound = np.partition(values, count - 1)[count - 1] if len(values) > count else np.inf
    return np.flatnonzero(values <= np.fmin(bound, np.inf))


def distinct_of(values: np.ndarray) -> np.ndarray:
    """The distinct integers in rising order. `np.unique` takes a hundred times as long on a million of them."""
    values = encode([values]).heads(values)
    return values if in_order([values]) else dense(values)[0]


def _slots(values: np.ndarray, low: int, stride: int) -> np.ndarray | None:
    """How many strides each value lies above `low`, or None if one is off that grid."""
    if stride == 1:
        return np.subtract(values, low, dtype=np.int64)
    slots = np.empty(len(values), np.int64)
    for start in range(0, len(values), _CHUNK):
        offsets = np.subtract(values[start : start + _CHUNK], low, dtype=np.int64).view(np.uint64)
        whole = np.floor_divide(offsets, np.uint64(stride), out=slots[start : start + _CHUNK].view(np.uint64))
        if (whole * np.uint64(stride) != offsets).any():
            return None
    return slots


def in_order(columns: Sequence[np.ndarray]) -> bool:
    """Whether each row sorts after the one before it, which also shows that none repeats."""
    rows = len(columns[0])
    for start, stop in pairwise([0, *range(PROBE, rows - 1, _CHUNK), rows]):
        *others, last = (column[start : stop + 1] for column in columns)
        rising = last[1:] > last[:-1]
        for column in reversed(others):
            rising &= column[1:] == column[:-1]
            rising |= column[1:] > column[:-1]
        if not rising.all():
            return False
    return True


def combine(columns: Sequence[np.ndarray]) -> np.ndarray:
    """One integer a row that sorts, and repeats, as the rows of these integer columns do."""
    key, size = np.zeros(len(columns[0]), np.int64), 1
    for column in columns if len(key) else ():
        low = int(column.min())
        width = int(column.max()) - low + 1
        if size * width >= 2**62:
            (left, key), (right, column) = dense(key), dense(column)
            size, width, low = len(left), len(right), 0
        if width > 1:
            key *= width
            key += column
            key -= low
            size *= width
    return key


def group(columns: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """One row from each distinct combination, in rising order, and each row's group."""
    if not isinstance(encoding := encode(columns), Unencoded):
        example, codes = group([encoding.heads(column) for column in columns])
        return encoding.firsts[example], encoding.spread(codes)
    distinct, codes = dense(combine(columns))
    example = np.empty(len(distinct), np.int64)
    example[codes[::-1]] = np.arange(len(codes) - 1, -1, -1)
    return example, codes


def factorize(column: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """The distinct values of a column in rising order (null last), and each row's position among them."""
    if isinstance(column.dtype, pl.Categorical | pl.Enum):
        physical = column.to_physical()
        numbers = as_array(physical.cast(pl.Int64).fill_null(-1) if column.has_nulls() else physical)
        encoding = encode([numbers])
        example, codes = group([encoding.heads(numbers)])
        labels, order = factorize(column.gather(encoding.firsts[example]).cast(pl.String))
        return labels, encoding.spread(order.take(codes))
    if (column.dtype.is_signed_integer() or column.dtype == pl.Boolean) and not column.has_nulls():
        distinct, codes = dense(as_array(column))
        return pl.Series(column.name, distinct).cast(column.dtype), codes
    values, encoding = runs_of_labels(column)
    if isinstance(encoding, Runs) and not values.has_nulls() and (values.head(-1) < values.tail(-1)).all():
        return values, encoding.spread(np.arange(len(values)))
    if values.dtype == pl.String and len(values) > 2 * _CHUNK:
        # Shuffled rows tend to show all their ids early on. Using that saves 20 to 30% of a verdict on them.
        early = values.head(_CHUNK // 2).drop_nulls().unique().sort()
        ranks = values.cast(pl.Enum(early), strict=False).to_physical() if 24 * len(early) < _CHUNK else None
        if ranks is not None and not ranks.has_nulls():
            return early, encoding.spread(ranks.to_numpy().astype(np.int64))
    labels = values.unique().sort(nulls_last=True)
    known = labels.drop_nulls()
    ranks = values.cast(pl.Enum(known)).to_physical() if values.dtype == pl.String else values.rank("dense") - 1
    codes = ranks.cast(pl.Int64).fill_null(len(known)).to_numpy()
    return labels, encoding.spread(codes)


def label_texts(labels: pl.Series) -> pl.Series:
    """The values of a column that groups rows, as they are shown.

    >>> label_texts(pl.Series([3.0, 2.5, None])).to_list()
    ['3', '2.5', '(blank)']
    """
    if labels.dtype.is_float():
        labels = labels.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return labels.cast(pl.String).fill_null("(blank)")


def sample_stride(length: int, wanted: int) -> int:
    """The step that takes about `wanted` of `length` rows. It is odd, so that rows which alternate are all met."""
    return length // wanted | 1


def missing_in(values: np.ndarray) -> np.ndarray | None:
    """The rows that are NaN, if any are."""
    return np.isnan(values) if np.isnan(values.max(initial=0)) else None


def any_of(masks: Iterable[np.ndarray | None]) -> np.ndarray | None:
    """The rows that any mask marks: a lone mask itself, not a copy. None marks nothing, on the way in and out."""
    present = [mask for mask in masks if mask is not None]
    return functools.reduce(np.logical_or, present) if present else None


def split_by(codes: np.ndarray, size: int) -> list[np.ndarray]:
    """The rows that have each code below `size`, in their order."""
    order = order_of(codes) if len(codes) else np.empty(0, np.int64)
    return np.split(order, np.bincount(codes, minlength=size).cumsum()[: size - 1])


def consecutive(start: np.ndarray, count: np.ndarray) -> np.ndarray:
    """Runs of consecutive integers, laid end to end."""
    integers = np.repeat(start - np.cumsum(count) + count, count)
    integers += np.arange(len(integers))
    return integers


def expand_ranges(start: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For runs of consecutive integers laid end to end: the number of each one's run, and the integers."""
    return np.repeat(np.arange(len(start)), count), consecutive(start, count)


def text_hashes(labels: pl.Series) -> np.ndarray:
    """A hash of each label, which is the same on every machine, and for a number as for its text."""
    texts = labels.cast(pl.String).fill_null("").cast(pl.Binary).to_list()
    return np.fromiter(map(zlib.crc32, texts), np.int64, len(texts))


def repeats(columns: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The rows that an earlier row equals, and those earlier rows."""
    if in_order(columns) or in_order([np.sort(key := combine(columns))]):
        return np.empty(0, np.int64), np.empty(0, np.int64)
    example, codes = group([key])
    again = np.flatnonzero(example[codes] != np.arange(len(key)))
    return again, example[codes[again]]
