"""Ids that databases store as bytes, UUIDs or decimals, written as a CSV file of the same table would have them."""

import uuid

import polars as pl

_UUID_BYTES = 16


def as_plain_type(column: pl.Series) -> pl.Series:
    """Any other column comes back as it is.

    >>> as_plain_type(pl.Series([b"A7", bytes(range(16)), b"\\x00\\xff"])).to_list()
    ['A7', '00010203-0405-0607-0809-0a0b0c0d0e0f', '00ff']
    """
    if column.dtype.base_type().__name__ == "Extension":  # a class that only newer releases of polars have
        column = column.ext.storage()
    if column.dtype == pl.Binary:
        distinct = column.unique().drop_nulls()
        texts = pl.Series([_text(cell) for cell in distinct], dtype=pl.String)
        return column.replace_strict(distinct, texts, default=None, return_dtype=pl.String)
    if column.dtype == pl.Object and all(isinstance(cell, uuid.UUID | None) for cell in column):
        return pl.Series(column.name, [cell and str(cell) for cell in column], pl.String)
    return column


def _text(cell: bytes) -> str:
    text = cell.decode(errors="replace")
    if text.isprintable() and "\ufffd" not in text and (text.isascii() or len(cell) != _UUID_BYTES):
        return text
    return str(uuid.UUID(bytes=cell)) if len(cell) == _UUID_BYTES else cell.hex()
