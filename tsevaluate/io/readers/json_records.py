"""JSON: a list of records, or a record a line."""

import re

import numpy as np
import polars as pl

from tsevaluate.errors import InputError
from tsevaluate.io import limits
from tsevaluate.io.readers.frames import read_frame
from tsevaluate.io.readers.options import ReadOptions
from tsevaluate.io.readers.table import Table

_MOST_SHAPES = 8  # each costs a pass over the lines that are left
_LONGEST_SHAPE = 10_000  # characters; a longer record makes too large a pattern
_STRING = r'"(?:[^"\\]|\\.)*"'
_TOKEN = re.compile(rf"(?P<key>{_STRING}\s*:)|(?P<text>{_STRING})|(?P<real>-?\d+[.eE][\d.eE+-]+)|(?P<whole>-?\d+)|.")
_LIKE = {"text": f"(?:{_STRING}|null)", "real": "(?:-?[0-9][0-9.eE+-]*|null)", "whole": "(?:-?[0-9]{1,18}|null)"}


def read_json(data: bytes, name: str, options: ReadOptions, lines: bool) -> Table:
    if b"\n" not in data:  # lines that end as on old Macs
        data = data.replace(b"\r", b"\n")
    examples, others = _examples(data) if lines else (data, 0)
    _refuse_oversize(examples, lines, others, len(data), name)
    if b"NaN" in examples or b"Infinity" in examples:
        data, examples = _with_nan_quoted(data), _with_nan_quoted(examples)
    try:
        if lines:
            frame = pl.read_ndjson(data, schema=pl.scan_ndjson(examples, infer_schema_length=None).collect_schema())
        else:
            frame = pl.read_json(data, infer_schema_length=None)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        problem = str(error).partition("\n")[0]
        raise InputError(
            f"{name}{_broken_line(data) if lines else ''} is not valid JSON ({problem}). Write one record a line."
        ) from None
    table = read_frame(frame, name, options)
    table.typed_by_hand, table.format = True, "json"
    return table


def _examples(data: bytes) -> tuple[bytes, int]:
    """Lines that show every key and type in the file, and the number of lines that would show nothing more.

    Inferring the types from every line takes most of the time of reading.

    >>> _examples(b'{"a": 1}\\n{"a": null}\\n{"a": 2.5}\\n{"a": 3}\\n{"b": 4}')
    (b'{"a": 1}\\n{"a": 2.5}\\n{"b": 4}', 2)
    """
    left = lines = _text(data).str.split("\n")[0]
    examples: list[str] = []
    while len(left) and len(examples) < _MOST_SHAPES and len(left[0]) <= _LONGEST_SHAPE:
        examples.append(left[0])
        shape = _TOKEN.sub(lambda token: _LIKE.get(token.lastgroup or "") or pl.escape_regex(token[0]), left[0])
        # A frame is filtered on all cores, and a series on one.
        left = left[1:].to_frame().filter(~pl.first().str.contains(f"^{shape}$")).to_series()
    return "\n".join([*examples, *left]).encode(), len(lines) - len(examples) - len(left)


def _refuse_oversize(data: bytes, lines: bool, further_records: int, size: int, name: str) -> None:
    unescaped = re.sub(rb"\\.", b"", data)
    structure = unescaped.translate(None, bytes(set(range(256)) - set(b'[]{}"'))).replace(b'""', b"")
    signs = np.frombuffer(re.sub(rb'"[^"]*"', b"", structure), np.uint8)
    depth = np.cumsum(np.isin(signs, list(b"[{")).astype(np.int32) - np.isin(signs, list(b"]}")))
    limits.JSON_DEPTH.check(depth.max(initial=0), name)
    records = further_records + int(np.count_nonzero((depth == (1 if lines else 2)) & (signs == ord("{"))))
    if records * data.count(b":") > limits.MISSING_CELLS.most:  # every record gets a cell for every other's keys
        keys = _text(data).str.split("{")[0].str.extract_all(r'"[^"]*"\s*:').list.join("").unique()
        width = len({key for shape in keys for key in shape.split(":")})
        limits.MISSING_CELLS.check(records * width - size, name)


def _with_nan_quoted(data: bytes) -> bytes:
    """Python writes NaN and Infinity, though JSON has neither."""
    quoted: str = _text(data).str.replace_all(r'(":\s*)(NaN|-?Infinity)(\s*[,}])', '${1}"${2}"${3}')[0]
    return quoted.encode()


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
