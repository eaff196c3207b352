"""Turn keys into small dense integers, without sorting rows. Every join and grouping works on these."""

from collections.abc import Sequence

import numpy as np
import polars as pl

_PROBE = 2048  # rows looked at to choose a method; the result never depends on them


def dense(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct integers in rising order, and each value's position among them.

    >>> dense(np.array([30, 10, 30, 70]))
    (array([10, 30, 70]), array([1, 0, 1, 2]))
    """
    if not len(values):
        return np.empty(0, np.int64), np.empty(0, np.int64)
    low, high = int(values.min()), int(values.max())
    room, stride = 8 * len(values) + 4096, 1
    if high - low < 2**62:
        offsets = np.subtract(values, low, dtype=np.int64)
        if high - low > room:  # timestamps lie far apart, but on a grid
            stride = int(np.gcd.reduce([*offsets[:_PROBE], *offsets[:: len(values) // _PROBE + 1], high - low]))
        if (high - low) // stride <= room:
            slots = offsets if stride == 1 else offsets // stride
            if stride == 1 or np.array_equal(slots * stride, offsets):
                seen = np.zeros((high - low) // stride + 1, bool)
                seen[slots] = True
                distinct = np.flatnonzero(seen)
                return distinct * stride + low, slots if seen.all() else (np.cumsum(seen) - 1)[slots]
    distinct, codes = np.unique(values, return_inverse=True)
    return distinct.astype(np.int64), codes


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
    distinct, codes = dense(combine(columns))
    example = np.empty(len(distinct), np.int64)
    example[codes[::-1]] = np.arange(len(codes) - 1, -1, -1)
    return example, codes


def factorize(column: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """The distinct values of a column in rising order (null last), and each row's position among them."""
    if isinstance(column.dtype, pl.Categorical | pl.Enum):
        example, codes = group([column.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()])
        labels, order = factorize(column.gather(example).cast(pl.String))
        return labels, order[codes]
    if column.dtype.is_signed_integer() and not column.has_nulls():
        distinct, codes = dense(column.to_numpy())
        return pl.Series(column.name, distinct).cast(column.dtype), codes
    values, repeats = column, None
    if len(column) > _PROBE and len(column.head(_PROBE).rle()) < _PROBE // 3:  # rows of one key stand together
        starts = np.append(0, column.tail(-1).ne_missing(column.head(-1)).arg_true().to_numpy().astype(np.int64) + 1)
        values, repeats = column.gather(starts), np.diff(starts, append=len(column))
    labels = values.unique().sort(nulls_last=True)
    known = labels.drop_nulls()
    ranks = values.cast(pl.Enum(known)).to_physical() if values.dtype == pl.String else values.rank("dense") - 1
    codes = ranks.cast(pl.Int64).fill_null(len(known)).to_numpy()
    return labels, codes if repeats is None else np.repeat(codes, repeats)


def repeats(key: np.ndarray) -> np.ndarray:
    """The rows whose key an earlier row already has."""
    if (key[1:] > key[:-1]).all() or len(dense(key)[0]) == len(key):
        return np.empty(0, np.int64)
    example, codes = group([key])
    return np.flatnonzero(example[codes] != np.arange(len(key)))
