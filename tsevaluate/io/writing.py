"""Write a file whole or not at all, and never over an input."""

import io
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from tsevaluate.errors import InputError
from tsevaluate.io.readers.paths import paths_of

PathLike = str | os.PathLike[str]


def refuse_overwriting(path: PathLike, inputs: Iterable[PathLike]) -> None:
    """An input may be a folder or a pattern, which stands for every table that reading it would open."""
    for source in inputs if os.path.exists(path) else ():
        if any(os.path.samefile(path, file) for file in paths_of(os.fspath(source))):
            raise InputError(
                f"{path} is one of the inputs, and would be overwritten. Name another file for the output."
            )


def write_whole(path: PathLike, write: Callable[[Path], object] | str, inputs: Iterable[PathLike] = ()) -> Path:
    """Have `write` fill a temporary file with the same name, then move it into place. Text is written as UTF-8."""
    refuse_overwriting(path, inputs)
    target = Path(os.path.realpath(path))
    if os.path.exists(target) and not os.path.isfile(target):
        raise InputError(f"{path} is not a regular file. Name a file to write.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".tsevaluate-") as folder:
            draft = Path(folder) / target.name
            if isinstance(write, str):
                draft.write_text(write, encoding="utf-8", newline="\n")
            else:
                write(draft)
            if target.exists():
                shutil.copymode(target, draft)
            os.replace(draft, target)
    except OSError as error:
        raise InputError(
            f"{path} could not be written: {error.strerror or error}. Any old file is unchanged."
        ) from None
    return Path(path)


def through_memory(write: Callable[[io.BytesIO], object], path: Path) -> None:
    """For polars' writers. On a full disk they raise an error of their own, or cut the file short in silence."""
    content = io.BytesIO()
    write(content)
    path.write_bytes(content.getbuffer())
