"""From many columns of numbers to one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from tsevaluate.errors import InputError
from tsevaluate.io import limits
from tsevaluate.io.readers.numbers import read_numbers
from tsevaluate.io.readers.table import Table


def melt(table: Table, kept: Sequence[str], stacked: Sequence[str]) -> tuple[Table, pl.Series, pl.Series]:
    """A row for each filled cell of the `stacked` columns: the `kept` columns, the cell's column, and its value."""
    limits.CELLS.check(len(table) * len(stacked) * (len(kept) + 2), table.name)
    grid = as_grid(table, stacked)
    filled = ~np.isnan(grid)
    rows = pl.Series(np.repeat(np.arange(len(table), dtype=np.uint32), filled.sum(axis=1)))
    which = np.broadcast_to(np.arange(len(stacked), dtype=np.uint32), grid.shape)[filled]
    long = {name: _compact(table, name).gather(rows) for name in kept}
    kinds = {name: table.kind(name) for name in kept}
    melted = replace(table, columns=long, lines=table.line_numbers().gather(rows), kinds=kinds)
    return melted, pl.Series(which), pl.Series(grid[filled])


def as_grid(table: Table, columns: Sequence[str]) -> np.ndarray:
    """The numbers in these columns, side by side."""
    written = _read_together(table, [name for name in columns if table.columns[name].dtype == pl.String])
    grid = np.empty((len(table), len(columns)))
    for at, name in enumerate(columns):
        grid[:, at] = written[name] if name in written else read_numbers(table, name).to_numpy()
    return grid


def _read_together(table: Table, columns: list[str]) -> dict[str, np.ndarray]:
    """Columns of text, read as one: that is faster, and the decimal mark is decided from all their cells."""
    if not columns:
        return {}
    lines = pl.concat([table.line_numbers()] * len(columns), rechunk=True)
    joined = pl.concat([table.columns[name] for name in columns], rechunk=True)
    try:
        numbers = read_numbers(replace(table, columns={"value": joined}, lines=lines, kinds={}), "value")
    except InputError:
        for name in columns:  # to name the column
            read_numbers(table, name)
        raise
    return dict(zip(columns, np.split(numbers.to_numpy(), len(columns)), strict=True))


def _compact(table: Table, name: str) -> pl.Series:
    if table.columns[name].dtype != pl.String or table.kind(name) != "text":
        return table.columns[name]
    text = table.text(name)
    return text.cast(pl.Enum(text.unique(maintain_order=True).drop_nulls()))
