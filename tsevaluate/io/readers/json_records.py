"""JSON: a list of records, or a record a line."""

import io
import re

import numpy as np
import polars as pl

from tsevaluate.errors import InputError
from tsevaluate.io import limits
from tsevaluate.io.readers.frames import read_frame
from tsevaluate.io.readers.options import ReadOptions
from tsevaluate.io.readers.table import Table


def read_json(data: bytes, name: str, options: ReadOptions, lines: bool) -> Table:
    unescaped = re.sub(rb"\\.", b"", data) if b"\\" in data else data
    structure = unescaped.translate(None, bytes(set(range(256)) - set(b'[]{}"'))).replace(b'""', b"")
    brackets = re.sub(rb'"[^"]*"', b"", structure)
    signs = np.frombuffer(brackets, np.uint8)
    depth = np.cumsum(np.isin(signs, list(b"[{")).astype(np.int32) - np.isin(signs, list(b"]}")))
    limits.JSON_DEPTH.check(depth.max(initial=0), name)
    records = int(np.count_nonzero((depth == 2 - lines) & (signs == ord("{"))))
    if records * data.count(b":") > limits.MISSING_CELLS.most:  # every record gets a cell for every other's keys
        keys = _text(data).str.split("{")[0].str.extract_all(r'"[^"]*"\s*:').list.join("").unique()
        width = len({key for shape in keys for key in shape.split(":")})
        limits.MISSING_CELLS.check(records * width - len(data), name)
    if b"NaN" in data or b"Infinity" in data:  # Python writes these, though JSON has neither
        data = _text(data).str.replace_all(r'(":\s*)(NaN|-?Infinity)(\s*[,}])', '${1}"${2}"${3}')[0].encode()
    try:
        frame = (pl.read_ndjson if lines else pl.read_json)(io.BytesIO(data), infer_schema_length=None)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        problem = str(error).partition("\n")[0]
        raise InputError(
            f"{name}{_broken_line(data) if lines else ''} is not valid JSON ({problem}). Write one record a line."
        ) from None
    table = read_frame(frame, name, options)
    table.typed_by_hand, table.format = True, "json"
    return table


def _text(data: bytes) -> pl.Series:
    return pl.Series([data]).cast(pl.String)


def _broken_line(data: bytes) -> str:
    import json

    for number, line in enumerate(data.splitlines(), 1):
        try:
            if line.strip() and not isinstance(json.loads(line), dict):
                return f", row {number}"
        except ValueError:
            return f", row {number}"
    return ""
