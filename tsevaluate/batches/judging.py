"""Single comparisons within one dataset. Work whose inputs have not changed is read back, not done again."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tsevaluate.api.comparing import compare
from tsevaluate.api.loading import as_forecasts
from tsevaluate.api.reproducing import note_inputs
from tsevaluate.api.scoring import as_list
from tsevaluate.backtesting.fingerprint import fingerprint
from tsevaluate.batches.cache import VersionCache, digest
from tsevaluate.batches.contents import columns_of, differing_column, outcomes_of, own_model, repeats_actuals
from tsevaluate.batches.datasets import Dataset, forecasts_in, split_options
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.decision.results.record import Record
from tsevaluate.decision.rules.lock import check_lock
from tsevaluate.decision.rules.periods import now
from tsevaluate.decision.rules.policy import Policy
from tsevaluate.decision.rules.reading import read_policy
from tsevaluate.domains.demand.stock import rule_of
from tsevaluate.domains.demand.task import settings_of
from tsevaluate.errors import InputError, listing
from tsevaluate.io.layouts.names import EXTRA_ROLES
from tsevaluate.io.readers.options import ReadOptions
from tsevaluate.io.readers.paths import labels_of
from tsevaluate.io.readers.unused import options_for
from tsevaluate.io.sources import files_in
from tsevaluate.io.version_order import is_numbered
from tsevaluate.report.batch_lines import VersionLine
from tsevaluate.version import __version__

_FEW_ORIGINS = 0.5  # as a share of the champion's
_LARGE_LOSS = 0.1  # as a share of the champion's score


@dataclass(frozen=True)
class Judge:
    dataset: Dataset
    output: Path
    batch_command: str | None  # for the records that no `compare` command gives
    caches: dict[str, VersionCache] = field(default_factory=dict)  # by version
    digests: dict[str, str] = field(default_factory=dict)  # by path
    columns: dict[str, set[str]] = field(default_factory=dict)  # by path
    without_scoring_columns: set[str] = field(default_factory=set)  # versions with no weights, costs or censoring

    @cached_property
    def policy(self) -> Policy:
        return read_policy(self.dataset.options.get("policy"), **split_options(self.dataset.options)[0])

    @cached_property
    def _setting_columns(self) -> list[str]:
        stock = rule_of(self.policy)
        return [*settings_of(self.policy).columns, *(stock.columns if stock else ())]

    def cache(self, name: str) -> VersionCache:
        return self.caches.setdefault(name, VersionCache(self.output, self.dataset.name, name))

    def models_in(self, name: str) -> list[str]:
        source, cache = self.source(name), self.cache(name)
        if not (models := cache.models(self._key(source))):
            table = self._load(source)
            models = list(table.models)
            if (own := own_model(name, models)) and repeats_actuals(table, own) and name not in self.policy.trusted:
                raise InputError(
                    f"{self.dataset.versions[name]} only repeats the actuals. If it holds actuals, put the word "
                    '"actuals" in its name. If it is a real forecast, name it with --trusted.'
                )
            if not self._scoring_columns_in(table):
                self.without_scoring_columns.add(name)
            cache.keep_models(self._key(source), models)
        return models

    def model_of(self, name: str) -> str:
        """A version's own model. Its file may hold others, but no other version, which would go unjudged."""
        models = self.models_in(name)
        model = own_model(name, models)
        if model is None or any(is_numbered(own) for own in models if own not in (model, *self.dataset.versions)):
            raise InputError(
                f"{self.dataset.versions[name]} holds the models {listing(models)}, and a version is one. Give each a "
                "file of its own, add --column ignore=NAME for the others, or name one of them with --incumbent."
            )
        return model

    def other_models(self, name: str) -> tuple[str, ...]:
        own = self.model_of(name)
        return tuple(model for model in self.models_in(name) if model != own)

    def outcomes(self, name: str) -> pl.Series:
        return outcomes_of(self.source(name), self.loading(self.source(name)))

    def alone(self, name: str) -> VersionLine:
        """A file of several models, or a manifest's `files`, as `compare` would judge it."""
        source = list(self.dataset.files) or self.source(name)
        return self._line(name, self._key(source), lambda: compare(source, **self._options(source)).record)[0]

    def challenge(self, name: str, champion: str, trials: int, may_skip_rows: bool) -> VersionLine:
        """Compare a version with the champion. Look-ahead, weights or costs of its own, or skipped rows fail it."""
        pair, path = {own: self.source(own) for own in (champion, name)}, self.dataset.versions[name]

        def decide() -> Record:
            self._refuse_own_scoring_columns(name, champion)
            record = self._compare(pair, trials)
            self._check_lock_as_written(record)
            doubts = {check.doubt: check.finding for check in record.outcomes[0].checks}
            if "look-ahead" in doubts:
                raise InputError(
                    f"Not judged: {path} {doubts['look-ahead']}. A batch takes it for real only with --trusted NAME."
                )
            if "skipped rows" in doubts and record.verdict == "inconclusive" and not may_skip_rows:
                raise InputError(
                    f'Not judged: {path} {doubts["skipped rows"]}, beside "{champion}". Check that it '
                    "is complete, or end the test earlier with --until."
                )
            return record

        line, record = self._line(name, self._key(pair, champion, name, trials), decide)
        return replace(line, unsettled=self._too_few_origins(record, champion))

    def _refuse_own_scoring_columns(self, name: str, champion: str) -> None:
        """Weights, costs and censoring say how every model is scored, so a challenger cannot bring its own."""
        if name in self.without_scoring_columns:
            return
        own = self._load(self.source(name))
        columns = self._scoring_columns_in(own)
        if columns and (column := differing_column(own, self._load(self.source(champion)), columns)):
            raise InputError(
                f'Not judged: column "{column}" of {self.dataset.versions[name]} would change how both models '
                f'are scored, and "{champion}" lacks it or has other values. Move it to the actuals, or add '
                "--column ignore=NAME."
            )

    def _scoring_columns_in(self, table: Forecasts) -> list[str]:
        named = (*EXTRA_ROLES, *self._setting_columns, self.policy.group)
        return [column for column in table.extras if column in named]

    def _check_lock_as_written(self, record: Record) -> None:
        """Check the policy's lock against its file. A new champion is no change to the policy."""
        if (lock := record.provenance.lock) and (locked := check_lock(self.dataset.options["policy"], self.policy)):
            record.provenance.lock = locked.record(lock.outcomes_after, record.rows.used)

    def _too_few_origins(self, record: Record, champion: str) -> str | None:
        """A warning for a version that started too late to rule out a large loss. Otherwise None."""
        if record.verdict != "inconclusive" or record.rows.used >= _FEW_ORIGINS * record.rows.read:
            return None
        found = next((own for own in record.comparisons if own.reference == record.incumbent), None)
        if found and found.low is not None and found.low >= -_LARGE_LOSS * abs(found.reference_value or 0):
            return None
        table = self._load(self.source(champion))
        due = len(np.unique(table.origin[~np.isnan(table.actual)]))
        if record.protocol.origins >= _FEW_ORIGINS * due:
            return None
        return (
            f"It covers {record.protocol.origins:,} of the champion's {due:,} origins, too few to show that it is not "
            "much worse. Backtest it on the earlier origins, or wait for more."
        )

    def _compare(self, pair: dict[str, list[str]], trials: int) -> Record:
        """Models go by the names of their versions, unless a file holds several or has a column that names them."""

        def record_for(incumbent: str, candidate: str) -> Record:
            roles = {"incumbent": incumbent, "candidates": (candidate,), "trials": trials}
            if self.policy.trusted:  # other versions are not in this comparison
                roles["trusted"] = [
                    model
                    for model, name in zip((incumbent, candidate), pair, strict=True)
                    if {model, name} & set(self.policy.trusted)
                ]
            record = compare(pair, **{**self._options(pair), **roles}).record
            record.provenance.command = self.batch_command
            return record

        try:
            record = record_for(*pair)
        except InputError:
            own = {name: self.model_of(name) for name in pair}
            together = list(self._load(pair).models)
            labels = [_label(name, model, together) for name, model in own.items()]
            if labels == list(pair):
                raise
            return record_for(*labels)
        if set(labels_of(files_in(pair))) == set(pair):  # the command line names models after their files
            paths = [path for source in pair.values() for path in source]
            options = self.dataset.options
            note_inputs(record, paths, self.loading(pair), options.get("policy"), options.get("as_of"))
        return record

    def _line(self, name: str, key: str | None, decide: Callable[[], Record]) -> tuple[VersionLine, Record]:
        cache = self.cache(name)
        kept = cache.record(key)
        record = kept or decide()
        if not kept:
            cache.keep_record(key, record)
        return VersionLine.of(self.dataset.name, name, record, cache.link, unchanged=kept is not None), record

    def source(self, name: str) -> list[str]:
        if name not in self.dataset.versions:
            raise InputError(f'The file of "{name}" is gone.')
        return forecasts_in(self.dataset.versions[name])

    def _load(self, source: Any) -> Forecasts:
        return as_forecasts(source, self.loading(source), not_models=self._setting_columns)

    def _options(self, source: Any) -> dict[str, Any]:
        """Versions may differ in format and columns: --sheet and ignored columns are for those that have them."""
        history = self.dataset.options.get("history")
        everything = [*map(os.fspath, self.dataset.versions.values()), *self.dataset.files, *files_in(history)]
        unused = self.dataset.options.keys() - options_for(everything, self.dataset.options).keys()
        own = options_for(files_in([source, history]), self.dataset.options)
        if ignored := as_list((own.get("columns") or {}).get("ignore", [])):
            here, anywhere = self._columns_in([source, history]), self._columns_in(everything)
            own["columns"] = {
                **own["columns"],
                "ignore": [name for name in ignored if name in here or name not in anywhere],
            }
        return own | {key: self.dataset.options[key] for key in unused}  # which reading refuses by name

    def _columns_in(self, source: Any) -> set[str]:
        paths = files_in(source)
        for path in set(paths) - self.columns.keys():
            own = options_for([path], self.dataset.options)
            reading = {option.name: own[option.name] for option in fields(ReadOptions) if option.name in own}
            self.columns[path] = columns_of(path, ReadOptions(**reading))
        return {column for path in paths for column in self.columns[path]}

    def loading(self, source: Any) -> dict[str, Any]:
        return split_options(self._options(source))[1]

    @cached_property
    def _shared_key(self) -> str | None:
        day = now() if self.policy.max_staleness is not None else ""
        options = {key: value for key, value in sorted(self.dataset.options.items()) if key != "cluster"}
        start = self.policy.inventory and self.policy.inventory.start
        inputs = [*self.dataset.shared_inputs, *(files_in(start) if isinstance(start, str) else ())]
        return fingerprint(__version__, day, options, [digest(path) for path in inputs])

    def _key(self, source: Any, *roles: object) -> str | None:
        paths = files_in(source)
        self.digests.update({path: digest(path) for path in paths if path not in self.digests})
        return self._shared_key and fingerprint(self._shared_key, paths, [self.digests[path] for path in paths], roles)


def _label(version: str, model: str, together: Sequence[str]) -> str:
    """What a version's model is called when it is read together with another version."""
    return next((label for label in (version, f"{version} {model}", model) if label in together), version)
