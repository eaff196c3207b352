"""The files that a path stands for, and what their names say about them."""

import glob
import os
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePath
from urllib.parse import unquote

from tsevaluate.data import limits
from tsevaluate.errors import InputError

_TABLE = re.compile(r"\.(csv|tsv|tab|parquet|pq|xlsx|xlsm|jsonl|ndjson|arrow|feather|ipc)(\.gz)?$", re.IGNORECASE)
_NO_TABLES = ("hub-config", "model-metadata", "auxiliary-data", "node_modules")
_PIECE = re.compile(r"((part|data|chunk|batch)[-_.]?\d.*|[\d_.-]+|[0-9a-f-]{20,}(-\d+)?)", re.IGNORECASE)
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class File:
    path: str
    partitions: dict[str, str | None]  # from folders named as `model=v2`


def files_of(path: str) -> list[File]:
    """A file, the tables anywhere in a folder, or the matches of a pattern."""
    if re.match(r"[a-zA-Z][a-zA-Z0-9+.-]+://", path):
        raise InputError(f"{path} is an address, and only local files are read. Download it first.")
    if "\0" in path:
        raise InputError(f"{path!r} is not a path.")
    found = paths_of(path)
    if not found and os.path.isdir(path):
        raise InputError(f"{path} holds no tables. Name a folder of CSV, Parquet, xlsx or JSON Lines files.")
    if not found:
        raise InputError(f"{path}: there is no such file or folder. Check the path.")
    return [File(own, _partitions(own)) for own in found]


def paths_of(path: str) -> list[str]:
    path = os.path.expanduser(path)
    if os.path.exists(path):
        return _walk(path) if os.path.isdir(path) else [path]
    matches = list(islice(glob.iglob(path, recursive=True), limits.FILES.most + 1))
    limits.FILES.check(len(matches), path)
    return [own for match in sorted(matches) if os.path.exists(match) for own in paths_of(match)]


def _walk(folder: str) -> list[str]:
    """Left to itself, `os.walk` passes over linked and unreadable folders, and their rows would go missing."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}. Check its permissions.")

    found: list[str] = []
    trees = [Path(folder).resolve()]

    def is_new(path: Path) -> bool:
        """A link into a tree that is being read, or to a folder above one, would repeat its files."""
        if not path.is_symlink():
            return True
        target = path.resolve()
        if any(target.is_relative_to(tree) or tree.is_relative_to(target) for tree in trees):
            return False
        trees.append(target)
        return True

    for root, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        wanted = sorted(name for name in folders if name[0] not in "._" and name not in _NO_TABLES)
        folders[:] = [name for name in wanted if is_new(Path(root, name))]
        found += [os.path.join(root, name) for name in sorted(names) if name[0] not in "._~" and _TABLE.search(name)]
        limits.FILES.check(len(found), folder)
    return [path for path in found if os.path.isfile(path)]


def _partitions(path: str) -> dict[str, str | None]:
    """Only the folders next to the file count: one further up is someone's name for a project."""
    pairs: dict[str, str | None] = {}
    for folder in reversed(PurePath(path).parent.parts):
        key, _, value = folder.partition("=")
        if not (key and value):
            break
        pairs = {unquote(key): None if value == _HIVE_NULL else unquote(value)} | pairs
    return pairs


def labels_of(paths: list[str]) -> list[str]:
    """What each file calls its content: its stem, or its folder's name where the stem says nothing.

    >>> labels_of(["runs/v1.csv", "v2/part-0.parquet", "model-output/team-a/2024-11-16-team-a.csv"])
    ['v1', 'v2', 'team-a']
    """
    stems = [_stem(os.path.basename(path)) for path in paths]
    folders = [[part for part in PurePath(os.path.abspath(path)).parent.parts if "=" not in part][-1] for path in paths]
    homes = Counter(stem for stem, _ in set(zip(stems, folders, strict=True)))
    labels = []
    for stem, folder in zip(stems, folders, strict=True):
        undated = re.sub(r"^\d{4}-\d\d-\d\d[-_]|[-_]\d{4}-\d\d-\d\d$", "", stem)
        by_folder = _PIECE.fullmatch(stem) or homes[stem] > 1 or folder.lower() in ("target-data", "actuals", undated)
        labels.append(folder if by_folder else stem)
    return labels


def _stem(name: str) -> str:
    return _TABLE.sub("", name) if _TABLE.search(name) else os.path.splitext(name)[0]
