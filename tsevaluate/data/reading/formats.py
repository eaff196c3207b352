"""One file to one table. The format is told from the content, so standard input and odd extensions work."""

import io
import mmap
import os
import re
import zlib
from collections.abc import Callable
from functools import partial
from typing import BinaryIO

import numpy as np
import polars as pl

from tsevaluate.data import limits
from tsevaluate.data.codes import as_array
from tsevaluate.data.reading.delimited import read_delimited
from tsevaluate.data.reading.frames import read_frame
from tsevaluate.data.reading.options import ReadOptions
from tsevaluate.data.reading.table import Table
from tsevaluate.data.reading.text import decode, is_plain
from tsevaluate.data.threads import in_threads
from tsevaluate.errors import InputError

_FAULTS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)
_MAPPED = 2**22  # bytes; a larger file of plain text is read where it lies, with no copy
_LONG = 2_000_000  # rows; longer Parquet is read a column at a time
_JSON = rb'(?m)^\s*(\{\s*"|\[\s*[{\]])'
_UNREAD = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook. Save it as .xlsx with no password",
    b"\x28\xb5\x2f\xfd": "packed with zstd. Unpack it first",
    b"\xfd7zXZ": "packed with xz. Unpack it first",
    b"BZh9": "packed with bzip2. Unpack it first",
    b"%PDF": "a PDF. Export the table as CSV",
    b"SQLite format": "a database. Pass the result of a query",
    b"\x1f\x8b": "packed twice. Unpack it first",
    b"\x78\x01": "packed with zlib. Unpack it first",
    b"\x78\x9c": "packed with zlib. Unpack it first",
}


def read_file(path: str, options: ReadOptions, is_label: Callable[[str], bool]) -> Table:
    try:
        with open(path, "rb", buffering=0) as file:
            if file.seekable():
                columnar = file.read(6).startswith((b"PAR1", b"ARROW1"))
                file.seek(0)
                if columnar:
                    return _read_columnar(file, path, options)
                if os.fstat(file.fileno()).st_size > _MAPPED and not options.encoding:
                    mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
                    # Every other format, and every encoding that needs decoding, has a byte past ASCII or a NUL.
                    plain = np.frombuffer(mapped, np.uint8).max() < 128 and is_plain(mapped[:2])
                    if plain and not re.search(_JSON, mapped[:200]):
                        return read_delimited(mapped, path, options, is_label)
            data = file.read()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}. Check the path.") from None
    return read_bytes(data, path, options, is_label)


def read_bytes(data: bytes, name: str, options: ReadOptions, is_label: Callable[[str], bool]) -> Table:
    if data.startswith(b"\x1f\x8b"):
        data = _unpack(data, name)
    if data.startswith((b"PAR1", b"ARROW1")):
        return _read_columnar(io.BytesIO(data), name, options)
    if data.startswith(b"PK\x03\x04"):
        from tsevaluate.data.reading.workbook import read_workbook

        return read_workbook(data, name, options)
    for start, what in _UNREAD.items():
        if data.startswith(start):
            raise InputError(f"{name} is {what}.")
    if options.encoding or not is_plain(data):
        data = decode(data, name, options.encoding).encode(errors="replace")
    if opening := re.search(_JSON, data[:200]):
        return _read_json(
            data.replace(b"\r", b"\n") if b"\n" not in data else data, name, options, opening[1][:1] == b"{"
        )
    return read_delimited(data, name, options, is_label)


def _unpack(data: bytes, name: str) -> bytes:
    """Measured before it is kept, so that a small file that unpacks to a huge one costs no memory."""
    import gzip

    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
            size, parts = 0, list[bytes]()
            while part := stream.read(2**22):
                size += len(part)
                limits.GZIP_BYTES.check(size, name)
                parts = [*parts, part] if size <= 50 * len(data) else []
        return b"".join(parts) if parts else gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged gzip file ({error}). Copy or export it again.") from None


def _read_columnar(file: BinaryIO, name: str, options: ReadOptions) -> Table:
    def start() -> BinaryIO:
        file.seek(0)
        return file

    parquet = file.read(4) == b"PAR1"
    try:
        if not parquet:
            return read_frame(pl.read_ipc(start()), name, options)
        if _has_periods(start()):
            import pandas

            return read_frame(pandas.read_parquet(start()), name, options)
        scan = pl.scan_parquet(start())
        width = len(scan.collect_schema())
        limits.COLUMNS.check(width, name)
        rows = scan.select(pl.len()).collect().item()
        limits.CELLS.check(width * rows, name)
        if rows < _LONG:
            return read_frame(scan.collect(), name, options)
        return read_frame(pl.DataFrame(in_threads(partial(_read_column, scan), range(width), rows)), name, options)
    except _FAULTS as error:
        raise _damaged(name, error) from None


def _read_column(scan: pl.LazyFrame, position: int) -> pl.Series:
    """Numbers are joined into one array at once, so that the next column can be read into the same memory."""
    column = scan.select(pl.nth(position)).collect().to_series()
    return pl.Series(column.name, as_array(column)) if column.dtype == pl.Float64 and not column.has_nulls() else column


def parquet_shape(path: str) -> tuple[int, int]:
    """The rows and columns of a file that `read_parquet_rows` can read, from its footer. Zeros for any other file."""
    try:
        if not os.path.isfile(path):  # a pipe can be read only once
            return 0, 0
        with open(path, "rb", buffering=0) as file:
            if file.read(4) != b"PAR1" or file.seek(0) or _has_periods(file):
                return 0, 0
        scan = _scan(path)
        return scan.select(pl.len()).collect().item(), len(scan.collect_schema())
    except _FAULTS:
        return 0, 0  # reading it will say what is wrong


def read_parquet_rows(path: str, name: str, start: int, length: int) -> Table:
    try:
        table = read_frame(_scan(path).slice(start, length).collect(), name, ReadOptions())
    except _FAULTS as error:
        raise _damaged(name, error) from None
    table.lines = start + 1
    return table


def _scan(path: str) -> pl.LazyFrame:
    return pl.scan_parquet(os.path.abspath(path), glob=False, hive_partitioning=False)


def _has_periods(file: BinaryIO) -> bool:
    """Only pandas knows its periods."""
    return '"period[' in pl.read_parquet_metadata(file).get("pandas", "")


def _damaged(name: str, error: BaseException) -> InputError:
    problem = str(error).partition("\n")[0]
    return InputError(f"{name} is damaged or cut short ({problem}). Copy or export it again.")


def _read_json(data: bytes, name: str, options: ReadOptions, lines: bool) -> Table:
    text = pl.Series([data]).cast(pl.String)
    brackets = text.str.replace_all(r'"(?:[^"\\]|\\.)*"|[^\[\]{}"]+', "")[0].encode()
    signs = np.frombuffer(brackets, np.uint8)
    depth = np.cumsum(np.isin(signs, list(b"[{")).astype(np.int32) - np.isin(signs, list(b"]}")))
    limits.JSON_DEPTH.check(depth.max(initial=0), name)
    records = int(np.count_nonzero((depth == 2 - lines) & (signs == ord("{"))))
    if records * data.count(b":") > limits.MISSING_CELLS.most:  # every record gets a cell for every other's keys
        keys = text.str.split("{")[0].str.extract_all(r'"[^"]*"\s*:').list.join("").unique()
        width = len({key for shape in keys for key in shape.split(":")})
        limits.MISSING_CELLS.check(records * width - len(data), name)
    if b"NaN" in data or b"Infinity" in data:  # Python writes these, though JSON has neither
        data = text.str.replace_all(r'(":\s*)(NaN|-?Infinity)(\s*[,}])', '${1}"${2}"${3}')[0].encode()
    try:
        frame = (pl.read_ndjson if lines else pl.read_json)(io.BytesIO(data), infer_schema_length=None)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        problem = str(error).partition("\n")[0]
        raise InputError(
            f"{name}{_broken_line(data) if lines else ''} is not valid JSON ({problem}). Write one record a line."
        ) from None
    table = read_frame(frame, name, options)
    table.typed_by_hand = True
    return table


def _broken_line(data: bytes) -> str:
    import json

    for number, line in enumerate(data.splitlines(), 1):
        try:
            if line.strip() and not isinstance(json.loads(line), dict):
                return f", row {number}"
        except ValueError:
            return f", row {number}"
    return ""
