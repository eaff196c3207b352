"""Standard streams whose failure is never taken for a crash."""

import io
import os
import sys
from typing import Any, TextIO

from tsevaluate.errors import InputError


class _Output(io.FileIO):
    """After a write fails, the rest is dropped. A reader that stops early, as `head` does, is no failure."""

    failed = False
    reports_failure = True

    def write(self, data: Any) -> int:
        try:
            return len(data) if self.failed else super().write(data)
        except OSError as error:
            self.failed = True
            if isinstance(error, BrokenPipeError) or not self.reports_failure:
                return len(data)
            raise InputError(f"Standard output could not be written: {error.strerror}.") from None


def _guarded(stream: TextIO | None, reports_failure: bool) -> TextIO:
    if stream is not None and stream.isatty():
        return stream
    raw = _Output(os.devnull, "w") if stream is None else _Output(stream.fileno(), "w", closefd=False)
    raw.reports_failure = reports_failure
    encoding = stream.encoding if stream else "utf-8"
    return io.TextIOWrapper(io.BufferedWriter(raw), encoding, "backslashreplace", line_buffering=True)


def guard_streams() -> None:
    sys.stdout = _guarded(sys.stdout, reports_failure=True)
    sys.stderr = _guarded(sys.stderr, reports_failure=False)  # there is nowhere left to report it
