"""The files that a path stands for, and what their names say about them."""

import glob
import os
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePath
from urllib.parse import unquote

from tsevaluate.errors import InputError
from tsevaluate.io import limits
from tsevaluate.io.readers.hub_folders import hub_model, hub_parts, is_hub

_TABLE = re.compile(
    r"\.(csv|tsv|tab|txt|parquet|pq|xlsx|xlsm|json|jsonl|ndjson|arrow|feather|ipc)(\.gz)?$", re.IGNORECASE
)
# What plainly is no table. Anything else is read, so that it is used or refused by name.
_OTHER_FILE = re.compile(
    r"(\.|~\$).*"  # hidden, or Excel's lock
    r"|_(success|metadata|common_metadata|started_\d+|committed_\w+)"  # Spark's and Dask's markers
    r"|(readme|licen[cs]e|notice|changelog|requirements)([-_]\w+)?(\.txt)?|makefile|dockerfile|thumbs\.db"
    r"|.*\.(md|rst|html?|pdf|docx?|pptx?|png|jpe?g|gif|svg|webp|ico|css"
    r"|toml|ya?ml|ini|cfg|lock|log|crc|md5|sha256|py|pyc|ipynb|r|rmd|qmd|rproj|jl|js|sh|sql)",
    re.IGNORECASE,
)
_OTHER_FOLDER = re.compile(
    r"\..*|__pycache__|__MACOSX|_temporary|_delta_log|_spark_metadata|node_modules|hub-config|model-metadata"
)
_OWN_RECORD = re.compile(rb'\s*\{\s*"format":\s*\d+,\s*"(verdict|champions)":')  # a decision, or a batch's index
_PIECE = re.compile(r"((part|data|chunk|batch)[-_.]?\d.*|[\d_.-]+|[0-9a-f-]{20,}(-\d+)?)", re.IGNORECASE)
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_RECORD_START = 200  # bytes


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
    """A file that is named is always read. In a folder or a pattern, what plainly is no table is not."""
    path = os.path.expanduser(path)
    if os.path.lexists(path):
        _refuse_broken_link(path)
        return _walk(path) if os.path.isdir(path) else [path]
    matches = list(islice(glob.iglob(path, recursive=True), limits.FILES.most + 1))
    limits.FILES.check(len(matches), path)
    wanted = (match for match in sorted(matches) if not _is_other(match))
    return [own for match in wanted for own in paths_of(match)]


def _is_other(path: str) -> bool:
    name = PurePath(path).name
    if os.path.isdir(path):
        return bool(_OTHER_FOLDER.fullmatch(name))
    if _OTHER_FILE.fullmatch(name):
        return True
    _refuse_broken_link(path)
    if not os.path.isfile(path):  # a pipe or a socket, on which reading would wait
        if _TABLE.search(name):
            raise InputError(f"{path} is not a regular file. Name it by itself, or move it out of the folder.")
        return True
    return name.lower().endswith(".json") and _is_own_record(path)


def _is_own_record(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            return bool(_OWN_RECORD.match(file.read(_RECORD_START)))
    except OSError:
        return False  # reading it will say what is wrong


def _refuse_broken_link(path: str) -> None:
    if os.path.islink(path) and not os.path.exists(path):
        raise InputError(f"{path} is a link to {os.readlink(path)}, which is not there. Mend the link, or remove it.")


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
        if is_hub(root):
            found += [own for part in hub_parts(root) if not _is_other(part) for own in paths_of(part)]
            folders.clear()
            continue
        wanted = sorted(name for name in folders if not _OTHER_FOLDER.fullmatch(name))
        folders[:] = [name for name in wanted if is_new(Path(root, name))]
        found += [path for name in sorted(names) if not _is_other(path := os.path.join(root, name))]
        limits.FILES.check(len(found), folder)
    return found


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
    for path, stem, folder in zip(paths, stems, folders, strict=True):
        undated = re.sub(r"^\d{4}-\d\d-\d\d[-_]|[-_]\d{4}-\d\d-\d\d$", "", stem)
        by_folder = (
            _PIECE.fullmatch(stem) or homes[stem] > 1 or folder.lower() in ("target-data", "actuals", undated.lower())
        )
        labels.append(hub_model(path) or (folder if by_folder else stem))
    return labels


def _stem(name: str) -> str:
    return _TABLE.sub("", name) if _TABLE.search(name) else os.path.splitext(name)[0]
