"""Columns of whole numbers that tell series apart, whatever they are called."""

from itertools import combinations

import numpy as np
import polars as pl

from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.draft import Draft
from tsevaluate.io.layouts.excerpt import row_hashes
from tsevaluate.io.layouts.series import ROW_ROLES, label_candidates
from tsevaluate.io.layouts.unused_times import counts_origins

_GLANCE = 200  # rows
_ROWS = 100_000  # of a longer table, only the rows of a few times are looked at
_TIMES = 4
_MOST_COLUMNS, _MOST_KEYS = 8, 3
_FULL = 0.75  # of all pairs of series and time


def find_number_keys(drafts: list[Draft]) -> None:
    """Have them read as labels, in every table that has them."""
    keys: set[str] = set()
    seen = set()
    for draft in drafts:
        shape = (draft.history, *draft.table.columns)
        if shape not in seen and not draft.roles.has("series"):
            seen.add(shape)
            keys.update(map(names.plain, _keys_of(draft)))
    for draft in drafts:
        for column in draft.roles.find(keys):
            if column in draft.numbers and column not in draft.known:
                draft.table.kinds[column] = "text"


def _keys_of(draft: Draft) -> tuple[str, ...]:
    """Of the sets of columns that make rows unique, the one that makes the fewest series."""
    whole = [column for column in draft.numbers if _may_be_key(draft, column)]
    if not whole or not draft.roles.has("time"):
        return ()
    rows = _rows_of_some_times(draft)
    when, labels = (row_hashes(draft, own, rows) for own in (draft.roles.columns(*ROW_ROLES), label_candidates(draft)))
    base = _combined(when, labels)
    n_repeats = len(rows) - base.n_unique()
    if n_repeats < len(rows) / 10 or _share_their_actuals(draft, base, rows):
        return ()
    cells = {column: row_hashes(draft, [column], rows) for column in whole if not counts_origins(draft, column)}
    counts = {column: own.n_unique() for column, own in cells.items()}
    varying = sorted((c for c in cells if 1 < counts[c] <= len(rows) / 2), key=counts.__getitem__)[:_MOST_COLUMNS]
    for size in range(1, _MOST_KEYS + 1):
        found = {}
        for keys in combinations(varying, size):
            series = _combined(labels, *(cells[key] for key in keys))
            if _tells_apart(series, when, n_repeats):
                found[keys] = series.n_unique()
        if found:
            return min(found, key=found.__getitem__)
    return ()


def _may_be_key(draft: Draft, column: str) -> bool:
    cells = draft.table.columns[column]
    if column in draft.known or cells.dtype == pl.Boolean or names.says_repeat(column):
        return False
    head = cells.head(_GLANCE)
    head = head if head.dtype.is_numeric() else head.cast(pl.String).str.strip_chars()
    values = head.cast(pl.Float64, strict=False).to_numpy()
    return bool((values == values.round()).all())


def _rows_of_some_times(draft: Draft) -> np.ndarray:
    time = draft.table.columns[draft.roles.one["time"]]
    if len(time) <= _ROWS or time.dtype == pl.Object:
        return np.arange(min(len(time), _ROWS))
    distinct = time.gather_every(len(time) // _ROWS * 10 + 1).unique(maintain_order=True)
    n_times = max(_TIMES, len(distinct) * _ROWS // len(time))
    return time.is_in(distinct.head(n_times).implode()).arg_true().to_numpy()


def _combined(*hashes: pl.Series) -> pl.Series:
    return pl.DataFrame({str(at): own for at, own in enumerate(hashes)}).hash_rows()


def _share_their_actuals(draft: Draft, base: pl.Series, rows: np.ndarray) -> bool:
    """Rows with one actual are runs, lags or versions of one series."""
    actual = draft.roles.columns("actual")
    return bool(actual) and _combined(base, row_hashes(draft, actual, rows)).n_unique() == base.n_unique()


def _tells_apart(series: pl.Series, when: pl.Series, n_repeats: int) -> bool:
    """A few duplicates may remain, to be refused by their keys.

    Amounts can tell rows apart by chance, but only with many more values than there are rows at one time.
    """
    n_rows, n_series, n_times = len(series), series.n_unique(), when.n_unique()
    n_left = n_rows - _combined(series, when).n_unique()
    if n_left > n_repeats / 100 or n_series > n_rows / 2:
        return False
    pairs_by_time, pairs_by_series = (
        float((own * (own - 1) / 2).sum()) for own in (c.unique_counts().cast(pl.Float64) for c in (when, series))
    )
    left_by_chance = pairs_by_time * pairs_by_series / (n_rows * (n_rows - 1) / 2)
    return n_rows >= _FULL * n_series * n_times or left_by_chance >= 10 + 20 * n_left
