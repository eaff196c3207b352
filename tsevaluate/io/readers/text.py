"""Bytes to text."""

import os
import re
import unicodedata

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


def is_plain(data: bytes) -> bool:
    """ASCII has nothing to decode, so a table of it can be read where it lies."""
    return data.isascii() and b"\0" not in data[:2]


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
