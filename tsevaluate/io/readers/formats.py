"""One file to one table. The format is told from the content, so standard input and odd extensions work."""

import io
import mmap
import os
import re
import zlib
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tsevaluate.errors import InputError
from tsevaluate.io import limits
from tsevaluate.io.readers.columnar import read_columnar
from tsevaluate.io.readers.delimited import read_delimited
from tsevaluate.io.readers.json_records import read_json
from tsevaluate.io.readers.options import ReadOptions
from tsevaluate.io.readers.table import Table
from tsevaluate.io.readers.text import decode, is_plain

_MAPPED = 2**22  # bytes; a larger file of plain text is read where it lies, with no copy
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
                    return read_columnar(file, path, options, is_label)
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
        return read_columnar(io.BytesIO(data), name, options, is_label)
    if data.startswith(b"PK\x03\x04"):
        from tsevaluate.io.readers.workbook import read_workbook

        return replace(read_workbook(data, name, options), format="workbook")
    for start, what in _UNREAD.items():
        if data.startswith(start):
            raise InputError(f"{name} is {what}.")
    if options.encoding or not is_plain(data):
        data = decode(data, name, options.encoding).encode(errors="replace")
    if opening := re.search(_JSON, data[:200]):
        return read_json(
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
