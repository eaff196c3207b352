"""Judge one dataset of a batch. Work whose inputs have not changed is read back, not done again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from tsevaluate.api.batch.datasets import Dataset
from tsevaluate.api.batch.shelf import Shelf, digest
from tsevaluate.api.comparing import compare, sort_keywords
from tsevaluate.api.loading import as_forecasts
from tsevaluate.backtesting.fingerprint import fingerprint
from tsevaluate.data.sources import files_in
from tsevaluate.decision.demand import settings_of
from tsevaluate.decision.periods import now
from tsevaluate.decision.policy import Policy
from tsevaluate.decision.policy_reading import read_policy
from tsevaluate.errors import InputError, unknown
from tsevaluate.report.index import Line
from tsevaluate.version import __version__

_OF_COMPARE = ("policy", "metric", "metrics", "as_of", "cluster")  # its keywords for neither the policy nor loading


def judge_dataset(dataset: Dataset, output: Path, formats: Sequence[str]) -> list[Line]:
    job = _Job(dataset, output, formats)
    order = {name: position for position, name in enumerate(dataset.versions)}
    try:
        return sorted(job.lines(), key=lambda line: order.get(line.version, 0))
    except Exception as error:
        return [job.failure(name, error) for name in dataset.versions or [dataset.name]]


@dataclass(frozen=True)
class _Job:
    dataset: Dataset
    output: Path
    formats: Sequence[str]
    digests: dict[str, str] = field(default_factory=dict)  # by path

    @cached_property
    def keywords(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """For the policy, and for loading."""
        options = self.dataset.options
        rest = {key: value for key, value in options.items() if key not in _OF_COMPARE}
        return sort_keywords(options.get("metric"), (), rest)[:2]

    @cached_property
    def policy(self) -> Policy:
        return read_policy(self.dataset.options.get("policy"), **self.keywords[0])

    @cached_property
    def shared_key(self) -> str | None:
        day = now() if self.policy.max_staleness is not None else ""
        options = {key: value for key, value in sorted(self.dataset.options.items()) if key != "cluster"}
        return fingerprint(__version__, day, options, [digest(path) for path in self.dataset.shared_inputs])

    def key(self, source: Any, roles: dict[str, Any] | None = None) -> str | None:
        paths = files_in(source)
        self.digests.update({path: digest(path) for path in paths if path not in self.digests})
        return self.shared_key and fingerprint(self.shared_key, paths, [self.digests[path] for path in paths], roles)

    def lines(self) -> Iterator[Line]:
        """Each version faces the champion of its day, and takes its place if it is accepted."""
        if self.dataset.fault:
            raise InputError(self.dataset.fault)
        if self.dataset.files:
            yield self.decide(self.dataset.name, list(self.dataset.files))
        champion, tried = None, 0
        for name in sorted(self.dataset.versions, key=lambda name: name != self.policy.incumbent):
            try:
                line = self.version(name, champion, tried + 1)
            except Exception as error:
                line = self.failure(name, error)
            if line is None:
                continue
            if not line.alone:
                champion, tried = (name, 0) if line.champion == name else (champion, tried + 1)
            yield line

    def version(self, name: str, champion: str | None, turn: int) -> Line | None:
        """None for one that the policy leaves out. A challenger's file is looked at alone only if it cannot compete."""
        versions, fault = self.dataset.versions, None
        several = (self.shelf(name).models(self.key(versions[name])) or 0) > 1  # as an earlier run found
        if champion and name in (self.policy.candidates or versions) and not several:
            try:
                return self.challenge(name, champion, turn)
            except InputError as error:
                fault = error
        if self.models_in(name) > 1:
            return replace(self.decide(name, [versions[name]]), alone=True)
        if fault:
            raise fault
        if champion:
            return None
        if self.policy.incumbent not in (None, name):
            missing = unknown("version", self.policy.incumbent, [n for n in versions if n != self.policy.incumbent])
            raise InputError(f"The incumbent is none of the versions that could be read. {missing}")
        self.shelf(name).clear()
        return Line(dataset=self.dataset.name, version=name, champion=name)

    def challenge(self, name: str, champion: str, turn: int) -> Line:
        """The k-th to face one champion gets 1 / (k (k + 1)) of the error rate.

        Those shares add up to one, so any number of equal versions displace a champion no more often than one would,
        and a new version changes no old verdict.
        """
        roles = {"incumbent": champion, "candidates": (), "trials": self.policy.trials or turn * (turn + 1)}
        return self.decide(name, {own: self.dataset.versions[own] for own in (champion, name)}, roles)

    def models_in(self, name: str) -> int:
        path, shelf = self.dataset.versions[name], self.shelf(name)
        if not (count := shelf.models(self.key(path))):
            count = len(as_forecasts(path, self.keywords[1], not_models=settings_of(self.policy).columns).models)
            shelf.keep_models(self.key(path), count)
        return count

    def decide(self, name: str, source: Any, roles: dict[str, Any] | None = None) -> Line:
        shelf, key = self.shelf(name), self.key(source, roles)
        kept = shelf.decision(key)
        decision = kept or compare(source, **{**self.dataset.options, **(roles or {})})
        if roles and (judged := [outcome.candidate for outcome in decision.record.outcomes]) != [name]:
            raise InputError(f"{self.dataset.versions[name]}: {unknown('model', name, judged)}")
        if not kept:
            shelf.keep_decision(key, decision)
        return Line.of(self.dataset.name, name, decision.record, shelf.link, unchanged=kept is not None)

    def failure(self, name: str, error: Exception) -> Line:
        """An earlier verdict must not stand in for one that could not be reached."""
        self.shelf(name).clear()
        crashed = not isinstance(error, InputError)
        cause = f"tsevaluate crashed: {error!r}" if crashed else str(error)
        return Line(dataset=self.dataset.name, version=name, error=cause, crashed=crashed)

    def shelf(self, name: str) -> Shelf:
        return Shelf(self.output, self.dataset.name, name, self.formats)
