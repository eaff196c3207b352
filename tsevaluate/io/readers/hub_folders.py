"""Where a hubverse hub keeps its forecasts and its actuals. The rest of its repository holds neither."""

import os
import re
from pathlib import Path, PurePath

_FORECASTS, _ACTUALS = "model-output", "target-data"
_STANDARD = re.compile(r"(time[-_]series|oracle[-_]output)(\.\w+)*")
_NO_DATA = ("hub-config", "model-metadata")


def is_hub(folder: str) -> bool:
    root = Path(folder)
    return (root / _FORECASTS).is_dir() and any((root / name).is_dir() for name in (_ACTUALS, *_NO_DATA))


def hub_parts(root: str) -> list[str]:
    """Beside the standard files of actuals, hubs keep the same data in older forms."""
    actuals = os.path.join(root, _ACTUALS)
    if not os.path.isdir(actuals):
        return [os.path.join(root, _FORECASTS)]
    standard = [os.path.join(actuals, name) for name in sorted(os.listdir(actuals)) if _STANDARD.fullmatch(name)]
    return [os.path.join(root, _FORECASTS), *(standard or [actuals])]


def unread_in_hub(root: str) -> list[str]:
    """The folders and tables that a hub has beside its parts. None, for any other path."""
    if not is_hub(root):
        return []
    read = {Path(root, _ACTUALS), *map(Path, hub_parts(root))}
    beside = [path for path in Path(root).iterdir() if path not in read]
    if len(read) > 2:
        beside += [path for path in Path(root, _ACTUALS).iterdir() if path not in read]
    data = (path for path in beside if path.is_dir() or path.suffix in (".csv", ".parquet"))
    shown = (path for path in data if path.name[0] != "." and path.name not in _NO_DATA)
    return sorted(path.relative_to(root).as_posix() for path in shown)


def hub_model(path: str) -> str | None:
    """The model of a file that is named as model-output/MODEL/ROUND-MODEL.csv."""
    file = PurePath(os.path.abspath(path))
    model = file.parent.name
    return model if file.parent.parent.name == _FORECASTS and f"-{model}.".lower() in file.name.lower() else None


def is_target_data(path: str) -> bool:
    """Whether a file lies in target-data, or in one of the standard folders below it."""
    folders = [part for part in PurePath(os.path.abspath(path)).parent.parts if "=" not in part]
    return folders[-1] == _ACTUALS or (bool(_STANDARD.fullmatch(folders[-1])) and folders[-2] == _ACTUALS)
