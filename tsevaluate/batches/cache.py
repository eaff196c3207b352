"""Where one version's record and reports lie, and the notes that tell whether they still hold."""

import hashlib
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, get_args

import msgspec

from tsevaluate.api.decision import Decision
from tsevaluate.decision.results.record import Record, to_json
from tsevaluate.errors import InputError

Format = Literal["json", "html", "md", "xlsx", "csv"]
FORMATS: tuple[str, ...] = get_args(Format)
Changes = dict[str, bytes | None]  # by path below the output folder: its new content, or None to remove it


class _Notes(msgspec.Struct):
    model_names: dict[str, list[str]] = {}  # that the file holds, by the key of its inputs
    record: dict[str, str] = {}  # its digest, by the key of its inputs
    formats: list[str] = []  # of the reports that a batch has written here


@dataclass
class VersionCache:
    """One version's earlier results. It reads the output folder, and only collects `changes` to it.

    A key is a digest of everything that a result depends on. It is None if some input could have changed unseen.
    """

    output: Path
    dataset: str
    version: str
    changes: Changes = field(default_factory=dict)

    @cached_property
    def link(self) -> str:
        return f"{file_name(self.dataset)}/{file_name(self.version)}"

    def models(self, key: str | None) -> list[str] | None:
        return self._notes.model_names.get(key or "")

    def keep_models(self, key: str | None, models: list[str]) -> None:
        self._notes.model_names = {key: models} if key else {}
        self._keep_notes()

    def record(self, key: str | None) -> Record | None:
        """The earlier record, if its inputs and its file are unchanged."""
        path = self._path("json")
        holds = path.is_file() and self._notes.record.get(key or "") == digest(path)
        return Decision.load(path).record if holds else None

    def last_record(self) -> Record | None:
        try:
            return Decision.load(self._path("json")).record
        except InputError:
            return None

    def keep_record(self, key: str | None, record: Record) -> None:
        """A record that came to another verdict, or had another incumbent, moves to earlier/."""
        last = self.last_record()
        if last and (last.verdict, last.incumbent) != (record.verdict, record.incumbent):
            dataset, version = self.link.split("/")
            name = f"{dataset}/earlier/{version}-{digest(self._path('json'))[:8]}.json"
            self.changes[name] = self._path("json").read_bytes()
        text = to_json(record).encode()
        self.changes[f"{self.link}.json"] = text
        self._notes.record = {key: hashlib.sha256(text).hexdigest()} if key else {}
        self.remove_reports()

    def remove_reports(self) -> None:
        """A file in a format that no batch was asked for is the user's own, and stays."""
        self.changes |= {f"{self.link}.{ending}": None for ending in self.reports}
        self._notes.formats = []
        self._keep_notes()

    @property
    def reports(self) -> list[str]:
        """The formats of the reports that were written from the current record."""
        return [ending for ending in FORMATS if ending in self._notes.formats and ending != "json"]

    def request_reports(self, formats: list[str]) -> list[str]:
        """Note that reports in these formats are wanted. Returns the formats that have yet to be written."""
        wanted = [ending for ending in dict.fromkeys(formats) if ending != "json"]
        lacking = [ending for ending in wanted if ending not in self.reports or not self._path(ending).exists()]
        if lacking:
            self._notes.formats = list(dict.fromkeys([*self._notes.formats, *lacking]))
            self._keep_notes()
        return lacking

    def _path(self, ending: str) -> Path:
        return self.output / f"{self.link}.{ending}"

    @cached_property
    def _notes(self) -> _Notes:
        try:
            return msgspec.json.decode((self.output / ".cache" / self.link).read_bytes(), type=_Notes)
        except (OSError, msgspec.DecodeError):
            return _Notes()

    def _keep_notes(self) -> None:
        self.changes[f".cache/{self.link}"] = msgspec.json.encode(self._notes)


def digest(path: str | Path) -> str:
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check its permissions.") from None


def file_name(name: str) -> str:
    """A name that is safe in a path and a link. One that had to change gets a suffix, so that no two collide."""
    safe = re.sub(r"[^a-z0-9_-]+", "-", name.lower()).strip("-")[:60]
    return safe if safe == name else f"{safe}-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:6]}"
