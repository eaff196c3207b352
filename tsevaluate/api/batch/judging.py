"""Judge one dataset of a batch. Work whose inputs have not changed is read back, not done again."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from tsevaluate.api.batch.datasets import Dataset
from tsevaluate.api.comparing import compare, sort_keywords
from tsevaluate.api.decision import Decision
from tsevaluate.api.loading import load
from tsevaluate.data.sources import ReadOptions, files_in, read_sheets
from tsevaluate.data.writing import write_whole
from tsevaluate.decision.periods import now
from tsevaluate.decision.policy import Policy
from tsevaluate.decision.policy_reading import read_policy
from tsevaluate.errors import InputError, unknown
from tsevaluate.report.index import Line
from tsevaluate.version import __version__

FORMATS = ("json", "html", "md", "xlsx", "csv")
_NOT_FOR_LOADING = ("policy", "metric", "as_of")


def file_name(name: str) -> str:
    """A name that is safe in a path and a link. One that had to change gets a suffix, so that no two collide."""
    safe = re.sub(r"[^a-z0-9_-]+", "-", name.lower()).strip("-")[:60]
    return safe if safe == name else f"{safe}-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:6]}"


def judge_dataset(dataset: Dataset, output: Path) -> list[Line]:
    job = _Job(dataset, output)
    try:
        if dataset.fault:
            raise InputError(dataset.fault)
        order = {name: position for position, name in enumerate(dataset.versions)}
        return sorted(job.lines(), key=lambda line: order.get(line.version, 0))
    except InputError as error:
        return [job.failure(name, error) for name in dataset.versions or [dataset.name]]


@dataclass(frozen=True)
class _Job:
    dataset: Dataset
    output: Path

    @cached_property
    def keywords(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """For the policy, and for loading."""
        options = self.dataset.options
        rest = {key: value for key, value in options.items() if key not in _NOT_FOR_LOADING}
        return sort_keywords(options.get("metric"), (), rest)[:2]

    @cached_property
    def policy(self) -> Policy:
        return read_policy(self.dataset.options.get("policy"), **self.keywords[0])

    @cached_property
    def shared_key(self) -> str:
        day = now() if self.policy.max_staleness is not None else ""
        return _key([__version__, day, repr(sorted(self.dataset.options.items()))], self.dataset.shared_inputs)

    def lines(self) -> Iterator[Line]:
        if self.dataset.files:
            yield self.decide(self.dataset.name, list(self.dataset.files), {})
            return
        single: dict[str, str] = {}
        for name, path in self.dataset.versions.items():
            try:
                if self.models_in(name, path, thorough=not single or name == self.policy.incumbent) == 1:
                    single[name] = path
                    continue
                yield replace(self.decide(name, [path], {}), alone=True)
            except Exception as error:
                yield self.failure(name, error)
        if single:
            yield from self.in_turn(single)

    def models_in(self, name: str, path: str, thorough: bool) -> int:
        """A file that may be the first champion is loaded in full, so that a bad one fails alone."""
        key, loading = _key([self.shared_key, str(thorough)], files_in(path)), self.keywords[1]
        if known := self.recall(name, "models", key):
            return known
        if not thorough and _plainly_one_model(path, loading):
            return self.remember(name, "models", key, 1)
        return self.remember(name, "models", key, len(load(path, **loading).models))

    def in_turn(self, versions: dict[str, str]) -> Iterator[Line]:
        """Each version faces the champion of its day, and takes its place if it is accepted.

        The k-th to face one champion gets 1 / (k (k + 1)) of the error rate. Those shares add up to one, so any number
        of equal versions displace a champion no more often than one would, and a new version changes no old verdict.
        """
        champion = self.policy.incumbent or next(iter(versions))
        if champion not in versions:
            raise InputError(
                f"The incumbent is none of the versions that could be read. {unknown('version', champion, versions)}"
            )
        yield Line(dataset=self.dataset.name, version=champion, champion=champion)
        tried = 0
        for name in [n for n in versions if n != champion and n in (self.policy.candidates or versions)]:
            tried += 1
            roles = {"incumbent": champion, "candidates": [name], "trials": self.policy.trials or tried * (tried + 1)}
            line = self.decide(name, {champion: versions[champion], name: versions[name]}, roles)
            if line.champion == name:
                champion, tried = name, 0
            yield line

    def decide(self, name: str, source: Any, roles: dict[str, Any]) -> Line:
        record = self.stem(name).with_suffix(".json")
        try:
            key = _key([self.shared_key, repr(source), repr(roles)], files_in(source))
            kept = record.is_file() and self.recall(name, "record", key) == _key([], [record])
            if not kept:
                self.forget(name)
                compare(source, **{**self.dataset.options, **roles}).save(record)
                self.remember(name, "record", key, _key([], [record]))
            link = self.stem(name).relative_to(self.output).as_posix()
            return Line.of(self.dataset.name, name, Decision.load(record).record, link, kept)
        except Exception as error:
            return self.failure(name, error)

    def failure(self, name: str, error: Exception) -> Line:
        """An earlier verdict must not stand in for one that could not be reached."""
        self.forget(name)
        crashed = not isinstance(error, InputError)
        cause = f"tsevaluate crashed: {error!r}" if crashed else str(error)
        return Line(dataset=self.dataset.name, version=name, error=cause, crashed=crashed)

    def stem(self, name: str) -> Path:
        return self.output / file_name(self.dataset.name) / file_name(name)

    def forget(self, name: str) -> None:
        for ending in FORMATS:
            self.stem(name).with_suffix(f".{ending}").unlink(missing_ok=True)

    def memo(self, name: str, what: str) -> Path:
        return self.output / ".cache" / file_name(self.dataset.name) / f"{file_name(name)}.{what}"

    def recall(self, name: str, what: str, key: str) -> Any:
        try:
            return json.loads(self.memo(name, what).read_bytes()).get(key)
        except (OSError, ValueError):
            return None

    def remember(self, name: str, what: str, key: str, value: Any) -> Any:
        write_whole(self.memo(name, what), json.dumps({key: value}))
        return value


def _plainly_one_model(path: str, loading: dict[str, Any]) -> bool:
    """Told from the file alone, which is far quicker than joining it to its actuals."""
    reading = {key: value for key, value in loading.items() if key in ReadOptions.__match_args__}
    try:
        sheets = read_sheets(path, ReadOptions(**reading))
    except InputError:
        return False
    return len(sheets) == 1 and len(sheets[0].models) == 1 and sheets[0].model is None and not sheets[0].quantiles


def _key(texts: Sequence[str], files: Sequence[str | Path]) -> str:
    digest = hashlib.sha256(json.dumps(list(texts)).encode())
    for path in files:
        with open(path, "rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
