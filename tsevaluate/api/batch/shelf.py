"""Where one version's record and reports lie, and the notes that tell whether they still hold."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec

from tsevaluate.api.decision import Decision
from tsevaluate.data.writing import write_whole

FORMATS = ("json", "html", "md", "xlsx", "csv")


class _Notes(msgspec.Struct):
    models: dict[str, int] = {}  # how many the file holds, by the key of its inputs
    record: dict[str, str] = {}  # its digest, by the key of its inputs
    formats: list[str] = []  # of the reports that a batch has written here


@dataclass(frozen=True)
class Shelf:
    """A key stands for everything that a result depends on. None stands for what could have changed unseen."""

    output: Path
    dataset: str
    version: str
    formats: Sequence[str]  # that this run writes

    @cached_property
    def link(self) -> str:
        return f"{_file_name(self.dataset)}/{_file_name(self.version)}"

    def models(self, key: str | None) -> int | None:
        return self._notes.models.get(key or "")

    def keep_models(self, key: str | None, count: int) -> None:
        self._notes.models = {key: count} if key else {}
        self._write_notes()

    def decision(self, key: str | None) -> Decision | None:
        """The earlier one, if it still holds."""
        record = self._path("json")
        if not (record.is_file() and self._notes.record.get(key or "") == digest(record)):
            return None
        if further := [ending for ending in self.formats if ending not in self._notes.formats]:
            self._remove(set(further) - {"json"})
            self._notes.formats += further
            self._write_notes()
        return Decision.load(record)

    def keep_decision(self, key: str | None, decision: Decision) -> None:
        self.clear()
        record = decision.save(self._path("json"))
        self._notes.record, self._notes.formats = {key: digest(record)} if key else {}, list(self.formats)
        self._write_notes()

    def clear(self) -> None:
        """A file in a format that no batch was asked for is the user's own, and stays."""
        self._remove({"json", *self.formats, *self._notes.formats})

    def _remove(self, endings: Iterable[str]) -> None:
        for ending in set(endings) & set(FORMATS):
            self._path(ending).unlink(missing_ok=True)

    def _path(self, ending: str) -> Path:
        return self.output / f"{self.link}.{ending}"

    @cached_property
    def _notes(self) -> _Notes:
        try:
            return msgspec.json.decode((self.output / ".cache" / self.link).read_bytes(), type=_Notes)
        except (OSError, msgspec.DecodeError):
            return _Notes()

    def _write_notes(self) -> None:
        write_whole(self.output / ".cache" / self.link, msgspec.json.encode(self._notes).decode())


def digest(path: str | Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _file_name(name: str) -> str:
    """A name that is safe in a path and a link. One that had to change gets a suffix, so that no two collide."""
    safe = re.sub(r"[^a-z0-9_-]+", "-", name.lower()).strip("-")[:60]
    return safe if safe == name else f"{safe}-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:6]}"
