"""Turn keys into small dense integers, without sorting rows. Every join and grouping works on these."""

import zlib
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

_PROBE = 2048  # rows looked at to choose a method; the result never depends on them
_CHUNK = 65_536


def as_array(column: pl.Series) -> np.ndarray:
    """A column's values. NumPy joins its chunks in huge pages, which the system hands out much faster."""
    chunks = column.get_chunks()
    return (
        np.concatenate([chunk.to_numpy() for chunk in chunks])
        if 1 < len(chunks) < len(column) // _PROBE
        else column.to_numpy()
    )


def runs(columns: Sequence[np.ndarray]) -> np.ndarray | None:
    """Where each run of equal rows starts, if runs are long enough that it pays to work on one row of each."""

    def changes(rows: slice) -> np.ndarray:
        changed = np.zeros(len(columns[0][rows]), bool)
        changed[0] = True
        for column in columns:
            changed[1:] |= column[rows][1:] != column[rows][:-1]
        return changed

    if len(columns[0]) < 2 * _PROBE or 4 * np.count_nonzero(changes(slice(_PROBE))) > _PROBE:
        return None
    starts = np.flatnonzero(changes(slice(None)))
    return starts if 3 * len(starts) < len(columns[0]) else None


def by_run(join: np.ufunc, values: np.ndarray, starts: np.ndarray | None) -> np.ndarray:
    """The sum, least or greatest of each run that `runs` found. Where it found none, each row is a run."""
    return values if starts is None else join.reduceat(values, starts)


def _spread(values: np.ndarray, starts: np.ndarray, length: int) -> np.ndarray:
    return np.repeat(values, np.diff(starts, append=length))


def dense(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct integers in rising order, and each value's position among them.

    >>> dense(np.array([30, 10, 30, 70]))
    (array([10, 30, 70]), array([1, 0, 1, 2]))
    """
    if not len(values):
        return np.empty(0, np.int64), np.empty(0, np.int64)
    if (starts := runs([values])) is not None:
        distinct, codes = dense(values[starts])
        return distinct, _spread(codes, starts, len(values))
    low, high = int(values.min()), int(values.max())
    room, stride = 8 * len(values) + 4096, 1
    if room < high - low < 2**62:  # timestamps lie far apart, but on a grid
        sample = np.concatenate([values[:_PROBE], values[:: len(values) // _PROBE + 1], [high]])
        stride = int(np.gcd.reduce(np.subtract(sample, low, dtype=np.int64)))
    if (high - low) // stride <= room and (slots := _slots(values, low, stride)) is not None:
        seen = np.zeros((high - low) // stride + 1, bool)
        seen[slots] = True
        distinct = np.flatnonzero(seen)
        return distinct * stride + low, slots if seen.all() else (np.cumsum(seen) - 1)[slots]
    distinct, codes = np.unique(values, return_inverse=True)
    return distinct.astype(np.int64), codes


def distinct_of(values: np.ndarray) -> np.ndarray:
    """The distinct integers in rising order. `np.unique` takes a hundred times as long on a million of them."""
    if (starts := runs([values])) is not None:
        values = values[starts]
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
    for rows in (slice(_PROBE), slice(None)):
        rising = np.zeros(max(0, len(columns[0][rows]) - 1), bool)
        for column in reversed(columns):
            rising &= column[rows][1:] == column[rows][:-1]
            rising |= column[rows][1:] > column[rows][:-1]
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
    if (starts := runs(columns)) is not None:
        example, codes = group([column[starts] for column in columns])
        return starts[example], _spread(codes, starts, len(columns[0]))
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
    values, starts = column, None
    if len(column) > _PROBE and len(column.head(_PROBE).rle()) < _PROBE // 3:  # rows of one key stand together
        starts = np.append(0, column.tail(-1).ne_missing(column.head(-1)).arg_true().to_numpy().astype(np.int64) + 1)
        values = column.gather(starts)
    if starts is not None and not values.has_nulls() and (values.head(-1) < values.tail(-1)).all():
        return values, _spread(np.arange(len(values)), starts, len(column))
    if starts is None and values.dtype == pl.String and len(values) > 4 * _CHUNK:
        # Shuffled rows tend to show all their ids early on.
        early = values.head(_CHUNK).drop_nulls().unique().sort()
        ranks = values.cast(pl.Enum(early), strict=False).to_physical() if 12 * len(early) < _CHUNK else None
        if ranks is not None and not ranks.has_nulls():
            return early, ranks.to_numpy().astype(np.int64)
    labels = values.unique().sort(nulls_last=True)
    known = labels.drop_nulls()
    ranks = values.cast(pl.Enum(known)).to_physical() if values.dtype == pl.String else values.rank("dense") - 1
    codes = ranks.cast(pl.Int64).fill_null(len(known)).to_numpy()
    return labels, codes if starts is None else _spread(codes, starts, len(column))


def any_of(masks: Iterable[np.ndarray | None]) -> np.ndarray | None:
    """The rows that any mask marks. None stands for a mask that marks nothing, on the way in and out."""
    present = [mask for mask in masks if mask is not None]
    return np.logical_or.reduce(present) if present else None


def split_by(codes: np.ndarray, size: int) -> list[np.ndarray]:
    """The rows that have each code below `size`, in their order."""
    small = codes.astype(np.min_scalar_type(size), copy=False)  # up to two bytes, the sort takes one pass
    order = np.argsort(small, kind="stable")
    return np.split(order, np.searchsorted(small[order], np.arange(1, size, dtype=small.dtype)))


def text_hashes(labels: pl.Series) -> np.ndarray:
    """The same on every machine, and for a number as for its text."""
    texts = labels.cast(pl.String).fill_null("").cast(pl.Binary).to_list()
    return np.fromiter(map(zlib.crc32, texts), np.int64, len(labels))


def repeats(columns: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The rows that an earlier row equals, and those earlier rows."""
    if in_order(columns) or in_order([_sorted(key := combine(columns))]):
        return np.empty(0, np.int64), np.empty(0, np.int64)
    example, codes = group([key])
    again = np.flatnonzero(example[codes] != np.arange(len(key)))
    return again, example[codes[again]]


def _sorted(key: np.ndarray) -> np.ndarray:
    return np.sort(key.astype(np.uint32) if key.max() < 2**32 else key)  # half the bytes, half the time
