"""Change an output folder all at once or not at all, and one run at a time."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tsevaluate.errors import InputError

_LONGEST_WAIT = 60  # seconds, for another run to end
_WORK, _JOURNAL = ".unfinished", "journal.json"


@contextmanager
def updating(output: Path) -> Iterator[Path]:
    """Lock the output folder, and give an empty folder for the new files, which `publish` moves into place.

    Whatever this run or a killed one leaves half done is undone.
    """
    from filelock import FileLock, Timeout

    try:
        output.mkdir(parents=True, exist_ok=True)
        with FileLock(output / ".lock", timeout=_LONGEST_WAIT):
            _undo(output)
            try:
                (output / _WORK).mkdir(exist_ok=True)
                yield Path(tempfile.mkdtemp(dir=output / _WORK))  # a name that a killed run's workers do not know
            finally:
                _undo(output)
    except Timeout:
        raise InputError(f"Another run is writing to {output}. Wait for it to end, or name another --output.") from None
    except OSError as error:
        raise InputError(
            f"{output} could not be written: {error.strerror or error}. Any earlier output is unchanged."
        ) from None


def publish(drafts: Path, output: Path, removed: Sequence[str]) -> None:
    """Old files are copied aside and listed in a journal first. Until the journal is deleted, `_undo` restores them."""
    written = [path.relative_to(drafts).as_posix() for path in drafts.rglob("*") if path.is_file()]
    names = sorted({*written, *removed}, key=lambda name: (name.startswith("index."), name))
    work, existed = output / _WORK, {name: (output / name).exists() for name in names}
    for number, name in enumerate(names):
        if existed[name]:
            shutil.copy2(output / name, work / str(number))
    (work / "draft.json").write_text(json.dumps(existed), encoding="utf-8")
    os.replace(work / "draft.json", work / _JOURNAL)
    for name in names:
        if not (drafts / name).exists():
            (output / name).unlink(missing_ok=True)
            continue
        (output / name).parent.mkdir(parents=True, exist_ok=True)
        if existed[name]:
            shutil.copymode(output / name, drafts / name)
        os.replace(drafts / name, output / name)
    (work / _JOURNAL).unlink()


def _undo(output: Path) -> None:
    work = output / _WORK
    if (work / _JOURNAL).exists():
        for number, (name, existed) in enumerate(json.loads((work / _JOURNAL).read_bytes()).items()):
            if (work / str(number)).exists():
                os.replace(work / str(number), output / name)
            elif not existed and (output / name).is_file():
                (output / name).unlink()
        (work / _JOURNAL).unlink()
    shutil.rmtree(work, ignore_errors=True)
