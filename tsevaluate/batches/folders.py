"""Sort every entry under a batch's folder: a version, actuals, a policy, a dataset of its own, or skipped."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations
from pathlib import Path

import polars as pl

from tsevaluate.batches.contents import are_rivals, holds_forecasts
from tsevaluate.errors import InputError
from tsevaluate.io.layouts import names
from tsevaluate.io.version_order import alphabetical, is_date, is_numbered

POLICY = "policy.toml"
_TABLE = re.compile(r"(\.snappy)?\.(csv|tsv|tab|parquet|pq|xlsx|xlsm|jsonl|ndjson|arrow|feather|ipc)(\.gz)?$", re.I)
_ENDING = re.compile(r"(\.[a-z][a-z\d]{0,7})+$", re.I)
_DOCUMENT = re.compile(r".*\.(md|rst|pdf|docx?|pptx?|html?|png|jpe?g|svg|log|toml|ya?ml|lock|py|r|sh|sql|ipynb)", re.I)
_ACTUALS = re.compile(r"(?P<before>.*[-_ ])?(actuals?|history|outturns?)(?P<after>[-_ .].*)?", re.I)
_PART = re.compile(r"(part|chunk)[-_.]?\d.*|data_\d+|\d{6}_\d+|[\da-f-]{32,36}-\d+", re.I)
_SNIFFED_BYTES = 10_000  # from the start of a file, to tell whether it could be a table


@dataclass
class Folder:
    path: Path
    versions: list[Path] = field(default_factory=list)
    actuals: list[Path] = field(default_factory=list)
    folders: list["Folder"] = field(default_factory=list)
    skipped: dict[Path, str] = field(default_factory=dict)  # with the reason
    policy: Path | None = None
    names: dict[Path, str] = field(default_factory=dict)  # of the versions that lie in folders below it
    gave_versions: bool = False  # to a folder above it

    @property
    def holds_several_versions(self) -> bool:
        return not (_is_version(self) or _holds_one_table(self))

    def walk(self) -> Iterator["Folder"]:
        yield self
        for folder in self.folders:
            yield from folder.walk()


def version_name(path: Path) -> str:
    """v2, for v2.csv.gz, v2.parquet/ and model=v2/."""
    if path.is_dir():
        return _TABLE.sub("", path.name).rpartition("=")[2] or path.name
    return (_TABLE if _TABLE.search(path.name) else _ENDING).sub("", path.name) or path.name


def is_actuals(path: Path) -> bool:
    """Whether a path is named as actuals. A name such as v2_history.csv is ambiguous, so its columns decide."""
    named = _ACTUALS.fullmatch(version_name(path))
    return named is not None and not ((named["before"] or named["after"]) and holds_forecasts(os.fspath(path)))


def list_folder(path: Path, output: Path, above: Sequence[Path] = ()) -> Folder:
    """All its entries, and those below it. `merge_version_folders` then tells which folders are versions."""
    folder = Folder(path)
    try:
        entries = [path / name for name in alphabetical(os.listdir(path))]
    except OSError:
        folder.versions.append(path)  # so that reading it reports the error
        return folder
    tables = {version_name(entry) for entry in entries if _TABLE.search(entry.name)}
    above = [*above, Path(os.path.realpath(path))]
    for entry in entries:
        real = Path(os.path.realpath(entry))
        if entry.name == POLICY:
            folder.policy = entry
        elif entry.name == f"{POLICY}.lock":
            continue
        elif real.is_relative_to(output.resolve()):
            folder.skipped[entry] = "This batch's output."
        elif any(place.is_relative_to(real) for place in above):
            folder.skipped[entry] = "A link to a folder above it."
        elif reason := _why_skipped(entry, tables):
            folder.skipped[entry] = reason
        elif is_actuals(entry):
            folder.actuals.append(entry)
        elif entry.is_dir():
            folder.folders.append(list_folder(entry, output, above))
        else:
            folder.versions.append(entry)
    return folder


def _why_skipped(entry: Path, tables: set[str]) -> str | None:
    """The reason to skip an entry, or None if it could be a version, which then fails if it cannot be read."""
    name = entry.name
    if name.startswith(("._", "~$", ".~")):
        return "Another program's working file."
    if _TABLE.search(name):
        return None
    if name.startswith("."):
        return "Hidden."
    if entry.is_dir():
        return "Its name starts with an underscore." if name[0] == "_" and not is_numbered(name) else None
    if version_name(entry) in tables:
        return f"Taken to belong with the table {version_name(entry)}."
    if _DOCUMENT.fullmatch(name):
        return "A document or a script."
    return None if re.search(r"\d", name) or _could_be_table(entry) else "Not a table."


def _could_be_table(path: Path) -> bool:
    """Binary data, a list of records, or lines with as many separators as the first."""
    if not path.is_file() or not os.access(path, os.R_OK):
        return True
    with path.open("rb") as file:
        start = file.read(_SNIFFED_BYTES)
    lines = start.splitlines()[:3]
    counts = ({line.count(separator) for line in lines} for separator in b",;\t|")
    delimited = len(lines) == 3 and any(len(own) == 1 and own != {0} for own in counts)
    return delimited or b"\0" in start or start.lstrip().startswith(b"[")


def merge_version_folders(
    folder: Folder, outcomes: Callable[[Path, list[Path]], pl.Series], actuals: Sequence[Path] = ()
) -> None:
    """Move the folders that are versions among `versions`. `outcomes` reads a version, given its actuals."""
    actuals = folder.actuals or actuals
    versions = [inner for inner in folder.folders if _is_version(inner)]
    unsure = [inner for inner in folder.folders if inner not in versions and _holds_one_table(inner)]
    if unsure and (folder.versions or versions):
        versions += [inner for inner in unsure if not inner.actuals]
        unsure = [inner for inner in unsure if inner.actuals]
    versions += _with_rivals(unsure, [*folder.versions, *(inner.path for inner in versions)], outcomes, actuals)
    for inner in versions:
        folder.folders.remove(inner)
        folder.versions.append(inner.path)
        folder.skipped |= {path: reason for own in inner.walk() for path, reason in own.skipped.items()}
        if inner.policy:
            folder.skipped[inner.policy] = "A version cannot bring its own policy."
    for inner in folder.folders:
        merge_version_folders(inner, outcomes, actuals)


def _is_version(folder: Folder) -> bool:
    """Whether a folder is one version, by its name or by holding only part files. Numbered files make a dataset."""
    name = folder.path.name
    if any(_is_model_partition(inner.path) for inner in folder.folders):
        return False
    if _TABLE.search(name) or _is_model_partition(folder.path):
        return True
    if is_numbered(name):
        return sum(is_numbered(path.name) for path in folder.versions) < 2
    parts = [_PART.fullmatch(version_name(path)) for path in folder.versions]
    return bool(parts) and all(parts) and not folder.folders


def _is_model_partition(path: Path) -> bool:
    return "=" in path.name and names.plain(path.name.partition("=")[0]) in names.ALIASES["model"]


def _holds_one_table(folder: Folder) -> bool:
    """Whether a folder holds one file, or partitions. v1.csv beside its own actuals starts a dataset, though."""
    if folder.actuals and any(is_numbered(path.name) for path in folder.versions):
        return False
    if not folder.folders:
        return len(folder.versions) == 1
    return not folder.versions and all(
        "=" in inner.path.name and not _is_model_partition(inner.path) for inner in folder.folders
    )


def _with_rivals(
    unsure: list[Folder],
    versions: list[Path],
    outcomes: Callable[[Path, list[Path]], pl.Series],
    actuals: Sequence[Path],
) -> list[Folder]:
    """The `unsure` folders that forecast the same outcomes as another, and so are versions.

    arima/ and ets/ do. north/ and south/ do not, and are datasets.
    """
    if not unsure or len(unsure) + len(versions) < 2:
        return []
    paths = [*(inner.path for inner in unsure), *versions[:1]]
    try:
        seen = {path: outcomes(path, list(actuals)) for path in paths}
    except InputError:  # reported when the version is judged, which fails the run
        return [inner for inner in unsure if not inner.actuals]
    return [
        inner
        for inner in unsure
        if any(are_rivals(seen[inner.path], other) for path, other in seen.items() if path != inner.path)
    ]


def gather_dated_versions(home: Folder) -> None:
    """A date names a version and never a dataset, so what lies under 2024/03/01/ moves up."""

    def below(folder: Folder) -> Iterator[Folder]:
        for inner in folder.folders:
            if not inner.policy:
                yield from (inner, *below(inner))

    for folder in below(home):
        if folder.versions and _are_dated(folder, home):
            _move_versions(folder, home, whole=bool(folder.actuals) or _is_version(folder))
    for inner in home.folders:
        gather_dated_versions(inner)


def gather_rival_versions(top: Folder, outcomes: Callable[[Path, list[Path]], pl.Series]) -> None:
    """Folders are one dataset if they share their actuals and policy, and forecast the same outcomes.

    Those that repeat a version's name, as daily/{v1,v2} and weekly/{v1,v2} do, stay apart.
    """
    folders = {folder.path: folder for folder in top.walk()}

    def above(folder: Folder) -> list[Folder]:
        return [folders[path] for path in (folder.path, *folder.path.parents) if path in folders]

    actuals = {path: next((own.actuals for own in above(folders[path]) if own.actuals), []) for path in folders}
    policies = {path: next((own.policy for own in above(folders[path]) if own.policy), None) for path in folders}

    @cache
    def outcomes_in(version: Path, folder: Path) -> pl.Series:
        try:
            return outcomes(version, actuals[folder])
        except InputError:  # reported when the version is judged, which fails the run
            return pl.Series(dtype=pl.UInt64)

    def belong_together(one: Folder, other: Folder) -> bool:
        return (
            (actuals[one.path], policies[one.path]) == (actuals[other.path], policies[other.path])
            and _names_in(one).isdisjoint(_names_in(other))
            and are_rivals(outcomes_in(one.versions[0], one.path), outcomes_in(other.versions[0], other.path))
        )

    def next_pair() -> tuple[Folder, Folder] | None:
        pairs = combinations([folder for folder in folders.values() if folder.versions], 2)
        return next((pair for pair in pairs if belong_together(*pair)), None)

    while pair := next_pair():
        home = next(own for own in above(pair[0]) if pair[1].path.is_relative_to(own.path))
        for folder in pair:
            if folder is not home:
                _move_versions(folder, home)


def _are_dated(folder: Folder, home: Folder) -> bool:
    """Whether the path from `home` to each version is a date, as 2024/03/01/forecast.csv and 2024/03/01.csv are."""
    route = "-".join(folder.path.relative_to(home.path).parts)
    if (len(folder.versions) == 1 or _is_version(folder)) and is_date(route) and not folder.folders:
        return True
    return not folder.actuals and all(is_date(f"{route}-{version_name(path)}") for path in folder.versions)


def _names_in(folder: Folder) -> set[str]:
    """The names of a folder's versions. A lone table with no number has none, as it takes its folder's name."""
    names = {folder.names.get(path) or version_name(path) for path in folder.versions}
    return names if len(names) > 1 or is_numbered(min(names)) else set()


def _move_versions(folder: Folder, home: Folder, whole: bool = False) -> None:
    """Move a folder's versions up to `home`. With `whole`, the folder becomes one version.

    Each is named by its path from `home`, unless it is numbered.
    """
    route = "-".join(folder.path.relative_to(home.path).parts)
    if whole:  # of several parts, or with its own copy of the actuals
        home.versions.append(folder.path)
        home.names[folder.path], folder.versions, folder.actuals = route, [], []
    for path in folder.versions:
        name = folder.names.get(path) or version_name(path)
        if not is_numbered(name) or name in (home.names.get(own) or version_name(own) for own in home.versions):
            is_lone = len(folder.versions) == 1 and not is_numbered(name) and not is_date(f"{route}-{name}")
            name = route if is_lone else f"{route}-{name}"
        home.versions.append(path)
        home.names[path] = name
    folder.versions, folder.gave_versions = [], True
