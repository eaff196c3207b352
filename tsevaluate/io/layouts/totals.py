"""Rows that add up other rows, as spreadsheets and pivot tables have them."""

import numpy as np
import polars as pl

from tsevaluate.io.layouts.melting import as_grid
from tsevaluate.io.readers.spellings import ONLY_TOTAL, TOTAL
from tsevaluate.io.readers.table import Table, without_nan

_SUMMARY = TOTAL + r"|^\W*(average|mean|avg)\W*$"
_MOST_OF_THE_SUM = 0.9  # of the other rows; a total may fall short of them by rounding, or where it nets returns
_NO_TIME = "(?i)^[^0-9]*$|total"


def drop_summaries(table: Table, time: str) -> None:
    """Rows with no time that are totals, or that hold nothing else either."""
    rows = _timeless(table.columns[time])
    if not 0 < len(rows) < len(table):
        return
    cells = {name: without_nan(own.gather(rows)) for name, own in table.columns.items() if table.kind(name) != "other"}
    named = _any([own.str.contains(_SUMMARY) for own in cells.values() if own.dtype == pl.String], len(rows))
    keys = [own for name, own in cells.items() if table.kind(name) != "number" or name == time]
    keyless = ~_any([own.is_not_null() for own in keys], len(rows))
    empty = ~_any([own.is_not_null() for own in cells.values()], len(rows))
    total = named | (keyless & (rows == len(table) - 1))
    _note(table, total & ~empty)
    table.drop(rows.filter(total | empty))


def drop_totals(table: Table, labels: list[str], amounts: list[str]) -> None:
    """Rows that the `labels` call totals. "Total Cereal" may be a product, unless a cell beside it is blank."""
    cells = [table.columns[column].str.strip_chars().replace("", None) for column in labels]
    blank, masks = _any([own.is_null() for own in cells], len(table)), []
    for own in cells:
        mask = (own.str.contains(ONLY_TOTAL) | (own.str.contains(TOTAL) & blank)).fill_null(False)
        for label in set(own.filter(mask)) - set(own.filter(blank)) if not mask.all() else ():
            if _is_a_product(table, named := own.eq_missing(label), ~mask & ~blank, cells, amounts):
                mask &= ~named
        masks += [] if mask.all() else [mask]
    total = _any(masks, len(table))
    _note(table, total)
    table.keep(~total)


def _is_a_product(
    table: Table, named: pl.Series, members: pl.Series, cells: list[pl.Series], amounts: list[str]
) -> bool:
    """Whether the `named` rows are too small to be a total of the `members` that share their labels."""
    for own in cells:
        if (shared := own.is_in(own.filter(named).implode()).fill_null(False) & members).any():
            members = shared
    sizes = np.nansum(np.abs(as_grid(table, amounts)), axis=1)
    return bool(0 < sizes[named.to_numpy()].sum() < _MOST_OF_THE_SUM * sizes[members.to_numpy()].sum())


def _timeless(column: pl.Series) -> pl.Series:
    """The positions of the cells that can be no time."""
    blank = without_nan(column)
    if column.dtype == pl.String:
        distinct = column.unique()
        if len(words := distinct.filter(distinct.str.contains(_NO_TIME))):
            return (column.is_null() | column.is_in(words.to_list())).arg_true()
    return blank.is_null().arg_true() if blank.has_nulls() else pl.Series(dtype=pl.UInt32)


def _any(masks: list[pl.Series], rows: int) -> pl.Series:
    return pl.select(pl.any_horizontal(pl.repeat(False, rows), *masks).fill_null(False)).to_series()


def _note(table: Table, total: pl.Series) -> None:
    if count := total.sum():
        table.notes.append(f"{table.name}: left out {count:,} total {'rows' if count > 1 else 'row'}.")
