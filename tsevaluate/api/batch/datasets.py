"""What a batch is to judge, from a manifest or from a folder."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tsevaluate.api.reproducing import DATA, MARKETS
from tsevaluate.data.reading.paths import labels_of, paths_of
from tsevaluate.data.sources import files_in
from tsevaluate.decision.policy_reading import read_toml
from tsevaluate.errors import InputError

_OUTCOMES = re.compile(r"(.*[-_ ])?(actuals?|history|outturns?)([-_ .].*)?", re.IGNORECASE)
_POLICY = "policy.toml"


@dataclass(frozen=True)
class Dataset:
    """Either `versions`, one model each and oldest first, or `files` that are judged together."""

    name: str
    versions: Mapping[str, str] = field(default_factory=dict)
    files: tuple[str, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)  # `compare`'s keywords
    fault: str | None = None

    @property
    def shared_inputs(self) -> list[str]:
        """The files that all of its comparisons read."""
        policy = self.options.get("policy")
        policies = [os.fspath(policy), f"{os.fspath(policy)}.lock"] if isinstance(policy, str | os.PathLike) else []
        return [*files_in([self.options.get(key) for key in DATA]), *filter(os.path.isfile, policies)]


def find_datasets(source: str, output: Path, options: Mapping[str, Any]) -> list[Dataset]:
    """`options` hold for every dataset, and win over a manifest's."""
    datasets = list((_in_folder if os.path.isdir(source) else _in_manifest)(Path(source), output, options))
    if not datasets:
        raise InputError(
            f"{source} holds no forecasts. Give a folder of forecast files, or a manifest with [[datasets]]."
        )
    name, count = Counter(dataset.name for dataset in datasets).most_common(1)[0]
    if count > 1:
        raise InputError(f'{source}: two datasets are named "{name}". Give each a name of its own.')
    return datasets


def _in_order(paths: list[str], output: Path) -> list[str]:
    """v2 comes before v10. A batch's own output is never its input."""
    own = [path for path in paths if not Path(path).resolve().is_relative_to(output.resolve())]
    return sorted(own, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), path))


def _named(paths: list[str]) -> dict[str, str]:
    names = [labels_of([path])[0] if Path(path).stem[:1].isalpha() else Path(path).stem for path in paths]
    return {name if names.count(name) == 1 else path: path for name, path in zip(names, paths, strict=True)}


def _in_folder(root: Path, output: Path, options: Mapping[str, Any]) -> Iterator[Dataset]:
    """Each folder that holds forecast files is a dataset. Actuals and a policy also serve the folders below them."""
    folders: dict[Path, list[str]] = {}
    for path in _in_order(paths_of(os.fspath(root)), output):
        folders.setdefault(Path(path).parent, []).append(path)
    outcomes = {folder: [p for p in paths if _OUTCOMES.fullmatch(Path(p).name)] for folder, paths in folders.items()}
    for folder, paths in folders.items():
        above = [place for place in (folder, *folder.parents) if place.is_relative_to(root)]
        found = {
            "history": next((outcomes[place] for place in above if outcomes.get(place)), None),
            "policy": next((os.fspath(place / _POLICY) for place in above if (place / _POLICY).is_file()), None),
        }
        if versions := _named([path for path in paths if path not in outcomes[folder]]):
            name = root.resolve().name if folder == root else folder.relative_to(root).as_posix()
            yield Dataset(name, versions, options={k: v for k, v in found.items() if v} | dict(options))


def _in_manifest(manifest: Path, output: Path, options: Mapping[str, Any]) -> Iterator[Dataset]:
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

    for position, own in enumerate(entries, 1):
        entry = defaults | own
        name = str(entry.pop("name", f"dataset {position}"))
        files, history = paths(entry, "files"), paths(entry, "actuals") + paths(entry, "history")
        # A path that matches nothing stays, to fail alone under its own name.
        versions = [one for path in paths(entry, "versions") for one in _in_order(paths_of(path), output) or [path]]
        versions = [path for path in versions if path not in history]
        entry |= {key: paths(entry, key)[0] for key in ("policy", *MARKETS) if isinstance(entry.get(key), str)}
        fault = None if bool(files) != bool(versions) else f'{manifest}: "{name}" needs either files or versions.'
        merged = entry | ({"history": history} if history else {}) | dict(options)
        yield Dataset(name, _named(versions), tuple(files), merged, fault)
