"""A short name for a table's content, that changes when the content does."""

import zlib

import numpy as np
import polars as pl

from tsevaluate.data.codes import AlikeRows, alike_rows, text_hashes
from tsevaluate.scoring.context import ScoringContext

_ODD = np.uint64(0x9E3779B97F4A7C15)
_MINUS_ZERO = -(2**63)  # as an integer
_CHUNK = 131_072


def data_fingerprint(context: ScoringContext) -> int:
    """A sum of row hashes, so that it is the same for any row order, file format or split into parts.

    It tells data apart by accident, not against an adversary: `verify` also recomputes every figure.
    Saved records hold it, so its value must never change.
    """
    table = context.table
    names = text_hashes(table.series_names)
    models = sorted(model for model in context.models if model in table.models)
    columns = [table.time, table.actual, *(table.models[m] for m in models)]
    columns += [values for model in models for values in table.quantiles.get(model, {}).values()]
    for name, column in sorted(table.extras.items()):
        if column.dtype.is_numeric() or column.dtype == pl.Boolean:
            columns.append(table.number(name))
        else:
            labels, codes = table.coded(name)
            columns.append(text_hashes(labels).take(codes))
    salt = zlib.crc32(repr([models, table.calendar.label(0), table.calendar.name]).encode())
    total = _row_sum(salt, table.runs, [names.take(table.heads[0]), table.heads[1]], columns)
    if (past := table.past) is not None:
        runs, names = alike_rows([past.track], adjacent=True), np.repeat(names, past.n_tracks // table.n_series)
        total += _row_sum(salt, runs, [names.take(runs.heads(past.track))], [past.time, past.value])
    return total % 2**64


def _row_sum(salt: int, runs: AlikeRows, keys: list[np.ndarray], columns: list[np.ndarray]) -> int:
    """The sum of the rows' hashes. `keys` have a value for each of `runs`, and `columns` one for each row."""
    heads, total = _mixed(np.full(len(keys[0]), salt, np.uint64), keys), 0
    for start in range(0, runs.rows, _CHUNK):
        span = slice(start, min(start + _CHUNK, runs.rows))
        in_span, own = runs.within(span)
        state = _mixed(in_span.spread(heads[own]), [column[span] for column in columns])
        state ^= state >> np.uint64(29)
        total += int(state.sum())
    return total


def _mixed(state: np.ndarray, columns: list[np.ndarray]) -> np.ndarray:
    room = np.empty_like(state)
    for values in columns:
        if values.dtype.kind == "f" and (np.isnan(values.max()) or values.view(np.int64).min() == _MINUS_ZERO):
            values = np.fmin(values + 0.0, np.inf)  # one spelling for zero, and one for missing
        state ^= values.view(np.uint64)
        state ^= np.right_shift(state, np.uint64(32), out=room)
        state *= _ODD
    return state
