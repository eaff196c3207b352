"""`Decision`: a verdict with its evidence, ready to print or save."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tsevaluate.api.reproducing import note_inputs, paths_in
from tsevaluate.data.reading.text import read_text
from tsevaluate.data.writing import PathLike, write_whole
from tsevaluate.decision.record import Record, Verdict, from_json, to_json
from tsevaluate.errors import unknown

_MOST_BYTES = 200_000_000


@dataclass(frozen=True, repr=False)
class Decision:
    """What `compare` found. `record` holds all of it: see docs/record.md."""

    record: Record
    inputs: tuple[str, ...] = ()  # files that `save` must not overwrite

    @classmethod
    def of(cls, record: Record, source: Any, loading: Mapping[str, Any], policy: Any) -> "Decision":
        """The record passes through JSON here, so that a decision is the same before and after it is saved."""
        note_inputs(record, source, loading, policy)
        inputs = paths_in([source, *loading.values(), policy])
        return cls(from_json(to_json(record)), tuple(os.path.abspath(path) for path in inputs))

    @classmethod
    def load(cls, path: PathLike) -> "Decision":
        """A decision that was saved as JSON."""
        return cls(from_json(read_text(path, most=_MOST_BYTES), os.fspath(path)))

    @property
    def verdict(self) -> Verdict:
        return self.record.verdict

    @property
    def selected(self) -> str | None:
        """The accepted model's name, or None."""
        return self.record.selected

    @property
    def reason(self) -> str:
        return self.record.reason

    def to_json(self) -> str:
        return to_json(self.record)

    def to_dict(self) -> dict[str, Any]:
        return json.loads(self.to_json())

    def save(self, path: PathLike) -> Path:
        """Write the decision in the format that the file's ending names."""
        if Path(path).suffix.lower() != ".json":
            raise unknown("report format", Path(path).suffix, [".json"])
        return write_whole(path, self.to_json(), self.inputs)

    def __repr__(self) -> str:
        return f"{self.verdict.upper()}: {self.reason}"
