"""Short names for a policy and for data, that change when their content does."""

import hashlib
import zlib

import msgspec
import numpy as np
import polars as pl

from tsevaluate.data.codes import factorize, text_hashes
from tsevaluate.decision.policy import Policy, stored
from tsevaluate.scoring.prepared import Prepared

_ODD = np.uint64(0x9E3779B97F4A7C15)
_CHUNK = 32_768


def policy_fingerprint(policy: Policy) -> str:
    """Comments, spacing and the order of keys do not count."""
    return hashlib.sha256(msgspec.json.encode(stored(policy), order="sorted")).hexdigest()


def data_fingerprint(prepared: Prepared) -> int:
    """A sum of row hashes, so that it is the same for any row order, file format or split into parts.

    It tells data apart by accident, not against an adversary: `verify` also recomputes every figure.
    """
    table = prepared.table
    names = text_hashes(table.series_names)
    models = sorted(model for model in prepared.models if model in table.models)
    columns = [names[table.series], table.origin, table.time, table.actual, *(table.models[m] for m in models)]
    columns += [values for model in models for values in table.quantiles.get(model, {}).values()]
    for name, column in sorted(table.extras.items()):
        if column.dtype.is_numeric() or column.dtype == pl.Boolean:
            columns.append(table.number(name))
        else:
            labels, codes = factorize(column)
            columns.append(text_hashes(labels)[codes])
    salt = zlib.crc32(repr([models, table.calendar.label(0), table.calendar.name]).encode())
    total = _row_sum(columns, salt)
    if (past := table.past) is not None:
        total += _row_sum([names[past.track // (past.n_tracks // table.n_series)], past.time, past.value], salt)
    return total % 2**64


def _row_sum(columns: list[np.ndarray], salt: int) -> int:
    total = 0
    for start in range(0, len(columns[0]), _CHUNK):
        state = np.full(len(columns[0][start : start + _CHUNK]), salt, np.uint64)
        for column in columns:
            values = column[start : start + _CHUNK]
            if values.dtype.kind == "f":
                values = np.fmin(values + 0.0, np.inf)  # one spelling for zero, and one for missing
            state ^= values.view(np.uint64)
            state ^= state >> np.uint64(32)
            state *= _ODD
        total += int((state ^ (state >> np.uint64(29))).sum())
    return total
