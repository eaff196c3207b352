"""One file to one table. The format is told from the content, so standard input and odd extensions work."""

import io
import os
import re
import zlib
from collections.abc import Callable
from dataclasses import replace
from mmap import ACCESS_READ, mmap

from tsevaluate.errors import InputError
from tsevaluate.io import limits
from tsevaluate.io.readers.columnar import read_columnar
from tsevaluate.io.readers.json_records import read_json
from tsevaluate.io.readers.options import ReadOptions
from tsevaluate.io.readers.table import Table
from tsevaluate.io.readers.text import as_utf8

_MAPPED = 2**22  # bytes; a larger file is read where it lies, with no copy
_START = 200  # bytes that tell the format
_COLUMNAR = (b"PAR1", b"ARROW1")
_UNPACKED_AT_ONCE = 2**22  # bytes
_USUAL_PACKING = 50  # tables shrink less than this many times; what shrank more is measured whole before it is kept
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
                columnar = file.read(_START).startswith(_COLUMNAR)
                file.seek(0)
                if columnar:
                    return read_columnar(file, path, options, is_label)
            large = os.fstat(file.fileno()).st_size > _MAPPED
            data = mmap(file.fileno(), 0, access=ACCESS_READ) if large else file.read()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}. Check the path.") from None
    return read_bytes(data, path, options, is_label)


def read_bytes(data: bytes | mmap, name: str, options: ReadOptions, is_label: Callable[[str], bool]) -> Table:
    if data[:_START].startswith(b"\x1f\x8b"):
        data = _unpack(bytes(data), name)
    start = data[:_START]
    if start.startswith(_COLUMNAR):
        return read_columnar(io.BytesIO(data), name, options, is_label)
    if start.startswith(b"PK\x03\x04"):
        from tsevaluate.io.readers.workbook import read_workbook

        return replace(read_workbook(bytes(data), name, options), format="workbook")
    for signature, what in _UNREAD.items():
        if start.startswith(signature):
            raise InputError(f"{name} is {what}.")
    data = as_utf8(data, name, options.encoding)
    if opening := re.search(_JSON, data[:_START]):
        return read_json(bytes(data), name, options, lines=opening[1].startswith(b"{"))
    from tsevaluate.io.readers.delimited import read_delimited

    return read_delimited(data, name, options, is_label)


def _unpack(data: bytes, name: str) -> bytes:
    """Measured before it is kept, so that a small file that unpacks to a huge one costs no memory."""
    import gzip

    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
            size, parts = 0, list[bytes]()
            while part := stream.read(_UNPACKED_AT_ONCE):
                size += len(part)
                limits.GZIP_BYTES.check(size, name)
                parts = [*parts, part] if size <= _USUAL_PACKING * len(data) else []
        return b"".join(parts) if parts else gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged gzip file ({error}). Copy or export it again.") from None
