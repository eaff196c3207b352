"""What a batch is to judge, from a manifest or from a folder."""

import glob
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from tsevaluate.api.comparing import sort_keywords
from tsevaluate.api.reproducing import MARKETS
from tsevaluate.api.settings import DATA
from tsevaluate.batches.cache import digest
from tsevaluate.batches.contents import outcomes_of
from tsevaluate.batches.folders import (
    Folder,
    gather_dated_versions,
    gather_rival_versions,
    is_actuals,
    list_folder,
    merge_version_folders,
    version_name,
)
from tsevaluate.decision.rules.reading import read_toml
from tsevaluate.errors import InputError
from tsevaluate.io.sources import files_in
from tsevaluate.io.version_order import alphabetical
from tsevaluate.report.batch_lines import OtherEntry

_OF_COMPARE = ("policy", "metric", "metrics", "as_of", "cluster")  # its keywords for neither the policy nor loading


@dataclass(frozen=True)
class Dataset:
    """Either `versions`, one model each, or `files` that are judged together."""

    name: str
    versions: Mapping[str, Path] = field(default_factory=dict)
    files: tuple[str, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)  # `compare`'s keywords
    listed: Mapping[str, int] = field(default_factory=dict)  # by version, the place of its entry in a manifest's list
    fault: str | None = None

    @property
    def shared_inputs(self) -> list[str]:
        """The files that all of its comparisons read."""
        policy = self.options.get("policy")
        policies = [os.fspath(policy), f"{os.fspath(policy)}.lock"] if isinstance(policy, str | os.PathLike) else []
        return [*files_in([self.options.get(key) for key in DATA]), *filter(os.path.isfile, policies)]


def split_options(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Of `compare`'s keywords, those for the policy and those for loading."""
    rest = {key: value for key, value in options.items() if key not in _OF_COMPARE}
    return sort_keywords(options.get("metric"), (), rest)[:2]


def forecasts_in(version: Path) -> list[str]:
    """The paths to read for a version. A folder's own actuals are not among them."""
    if actuals := _actuals_in(version):
        return [path for path in files_in(version) if path not in files_in(actuals)] or [os.fspath(version)]
    return [os.fspath(version)]


def _actuals_in(version: Path) -> list[Path]:
    return [Path(path) for path in sorted(glob.glob(f"{glob.escape(str(version))}/*")) if is_actuals(Path(path))]


def find_datasets(source: Path, output: Path, options: Mapping[str, Any]) -> tuple[list[Dataset], list[OtherEntry]]:
    """The datasets, and the entries that are no versions. `options` hold for all, and win over a manifest's."""
    datasets, others = (_in_folder if source.is_dir() else _in_manifest)(source, output, options)
    if not datasets:
        raise InputError(
            f"{source} holds no forecasts. Give a folder of forecast files, or a manifest with [[datasets]]."
        )
    name, count = Counter(dataset.name for dataset in datasets).most_common(1)[0]
    if count > 1:
        raise InputError(f'{source}: two datasets are named "{name}". Give each a name of its own.')
    return datasets, others


def _named(paths: Sequence[Path], given: Mapping[Path, str]) -> dict[str, Path]:
    """The paths by name. Each takes the shortest of its possible names that no other has."""
    spellings = [
        (given.get(path) or version_name(path), path.name, path.parent.name, os.fspath(path)) for path in paths
    ]
    counts = [Counter(own) for own in zip(*spellings, strict=True)]
    return {
        next((name for name, count in zip(own, counts, strict=True) if count[name] == 1), own[-1]): path
        for own, path in zip(spellings, paths, strict=True)
    }


def _history(shared: Sequence[Path], versions: Sequence[Path]) -> list[str]:
    """The `shared` files of actuals, and those in the versions' own folders. Copies count once."""
    inside = {digest(own) if own.is_file() else own: own for path in versions for own in _actuals_in(path)}
    return [os.fspath(path) for path in (*shared, *inside.values())]


def _in_folder(root: Path, output: Path, options: Mapping[str, Any]) -> tuple[list[Dataset], list[OtherEntry]]:
    """Each folder that holds versions is a dataset. Actuals and a policy also serve the folders below them."""

    def outcomes(version: Path, actuals: list[Path]) -> pl.Series:
        history = _history(actuals, [version]) or None
        return outcomes_of(forecasts_in(version), {"history": history} | split_options(options)[1])

    def datasets_in(folder: Folder, actuals: list[Path], policy: Path | None) -> Iterator[Dataset]:
        actuals, policy = folder.actuals or actuals, folder.policy or policy
        if folder.versions:
            found = {"history": _history(actuals, folder.versions), "policy": policy and os.fspath(policy)}
            name = root.resolve().name if folder.path == root else folder.path.relative_to(root).as_posix()
            yield Dataset(
                name,
                _named(folder.versions, folder.names),
                options={k: v for k, v in found.items() if v} | dict(options),
            )
        for inner in folder.folders:
            yield from datasets_in(inner, actuals, policy)

    top = list_folder(root, output)
    gather_dated_versions(top)
    merge_version_folders(top, outcomes)
    gather_rival_versions(top, outcomes)
    datasets = list(datasets_in(top, [], None))
    return datasets, list(_other_entries(top, datasets))


def _other_entries(top: Folder, datasets: Sequence[Dataset]) -> Iterator[OtherEntry]:
    given = [dataset.options.get(key) for dataset in datasets for key in ("history", "policy")]
    flat = [path for own in given for path in (own if isinstance(own, list) else [own])]
    used = {Path(path) for path in flat if isinstance(path, str | os.PathLike)}
    for folder in top.walk():
        roles = dict.fromkeys(folder.actuals, "Actuals") | ({folder.policy: "A policy"} if folder.policy else {})
        reasons = {path: f"{role}." if path in used else f"{role} for no dataset." for path, role in roles.items()}
        if not (folder.versions or folder.folders or folder.gave_versions):
            reasons[folder.path] = "A folder with no forecasts."
        for path, reason in (reasons | folder.skipped).items():
            yield OtherEntry(path.relative_to(top.path).as_posix(), "used" if path in used else "skipped", reason)


def _in_manifest(manifest: Path, output: Path, options: Mapping[str, Any]) -> tuple[list[Dataset], list[OtherEntry]]:
    defaults = read_toml(manifest)
    entries = defaults.pop("datasets", [])
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise InputError(f"{manifest}: start each dataset with a line [[datasets]].")

    def paths(entry: dict[str, Any], key: str) -> list[str]:
        given = entry.pop(key, [])
        given = [given] if isinstance(given, str) else given
        if not isinstance(given, list) or not all(isinstance(path, str) for path in given):
            raise InputError(f"{manifest}: {key} must be a path, or a list of paths.")
        return [os.path.join(manifest.parent, path) for path in given]

    datasets, skipped = [], dict[Path, str]()
    for position, own in enumerate(entries, 1):
        entry = defaults | own
        name = str(entry.pop("name", f"dataset {position}"))
        files, history = paths(entry, "files"), paths(entry, "actuals") + paths(entry, "history")
        actuals = {Path(path) for given in history for path in (given, *glob.glob(given), *glob.glob(f"{given}/*"))}
        places: dict[Path, int] = {}
        for place, pattern in enumerate(paths(entry, "versions")):
            for path in _matches(pattern, output, skipped):
                if path not in actuals:
                    places.setdefault(path, place)
        versions = _named(list(places), {})
        entry |= {key: paths(entry, key)[0] for key in ("policy", *MARKETS) if isinstance(entry.get(key), str)}
        fault = None if bool(files) != bool(versions) else f'{manifest}: "{name}" needs either files or versions.'
        history = history or _history([], list(places))
        merged = entry | ({"history": history} if history else {}) | dict(options)
        listed = {version: places[path] for version, path in versions.items()}
        datasets.append(Dataset(name, versions, tuple(files), merged, listed, fault))
    return datasets, [OtherEntry(os.path.relpath(path, manifest.parent), "skipped", skipped[path]) for path in skipped]


def _matches(pattern: str, output: Path, skipped: dict[Path, str]) -> list[Path]:
    """The versions that an entry of a manifest's list stands for. What it passes over is added to `skipped`."""
    if os.path.isdir(pattern):
        folder = list_folder(Path(pattern), output)
        if folder.holds_several_versions:
            skipped |= folder.skipped | dict.fromkeys(folder.actuals, "Actuals, read only if the manifest names them.")
            return [*folder.versions, *(inner.path for inner in folder.folders)]
    found = [pattern] if os.path.lexists(pattern) else alphabetical(glob.glob(pattern, recursive=True))
    own = [Path(path) for path in found if not Path(os.path.realpath(path)).is_relative_to(output.resolve())]
    return own or [Path(pattern)]  # a pattern that matches nothing is kept, and reported as a failure
