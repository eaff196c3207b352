"""Bytes to text."""

import os
import re
import unicodedata
from mmap import mmap

import numpy as np

from tsevaluate.errors import InputError

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


def decode(data: bytes, name: str, encoding: str | None = None) -> str:
    """Text from UTF-8, UTF-16 or Windows-1252, or from the encoding named.

    >>> decode("Größe".encode("cp1252"), "sizes.csv")
    'Größe'
    """
    import chardet

    if not data:
        return ""
    encoding = encoding or chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data))["encoding"]
    if encoding is None:
        raise InputError(f"{name} is not text. Save it again as UTF-8, or name its encoding with --encoding.")
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{name} cannot be read as {encoding} ({error}). Name its encoding with --encoding.") from None


def as_utf8(data: bytes | mmap, name: str, encoding: str | None) -> bytes | mmap:
    """ASCII is UTF-8 already. Passing it through `decode` would double the time from a large file to its verdict."""
    is_ascii = np.frombuffer(data, np.uint8).max(initial=0) < 0x80 and b"\0" not in data[:2]  # UTF-16 has NULs
    return data if is_ascii and not encoding else decode(bytes(data), name, encoding).encode(errors="replace")


def read_text(path: str | os.PathLike[str], most: int) -> str:
    """A small text file, such as a policy, however it was saved. One of more than `most` bytes is refused."""
    try:
        with open(path, "rb") as file:
            data = file.read(most + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    if len(data) > most:
        raise InputError(f"{path} is past the limit of {most:,} bytes. Check that it is the right file.")
    text = re.sub(r"\r\n?", "\n", decode(data, os.fspath(path))).replace("\xa0", " ")
    return unicodedata.normalize("NFC", text)  # as the names in a table are
