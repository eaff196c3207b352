"""Note in a record how its files were read, and the command that gives it again."""

import os
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from tsevaluate.api.settings import DATA, OF_COMPARE, OF_POLICY
from tsevaluate.decision.results.record import Record
from tsevaluate.decision.rules.policy import KEYWORD_SECTIONS, Policy, stored
from tsevaluate.decision.rules.reading import read_policy
from tsevaluate.decision.rules.selecting import texts

MARKETS = ("prices", "returns", "log_returns")


def _paths(source: Any) -> list[str] | None:
    """A source as the command line would name it, if it is nothing but paths."""
    parts = source if isinstance(source, list | tuple) else [source]
    return [_shown(os.fspath(part)) for part in parts] if all(isinstance(p, str | os.PathLike) for p in parts) else None


def note_inputs(record: Record, source: Any, loading: Mapping[str, Any], policy: Any, as_of: Any = None) -> None:
    """Frames have no place in a record or a command, so a table that came from one gets no command."""
    options = {key: value for key, value in loading.items() if key not in DATA and _is_plain(value)}
    options |= {key: paths for key in DATA if (paths := _paths(loading.get(key)))}
    record.provenance.loading = options
    if not (files := _paths(source)) or len(options) < len(loading):
        return
    written = policy if isinstance(policy, str | os.PathLike) else None
    applied, base = read_policy(record.policy), read_policy(written)
    before = _flat(base)
    changed = {key: value for key, value in _flat(applied).items() if value != before.get(key)}
    flagged = {key: value for key, value in changed.items() if _has_flag(key, value)}
    if read_policy(base, **flagged) == applied:
        given = {"policy": written and _shown(os.fspath(written))} | flagged | options
        given["series"] = [own.series for own in record.chosen_series]
        words = ["compare", *files, *as_flags(given | {"as_of": as_of})]
    else:  # only the record holds the whole policy
        words = ["verify", "RECORD.json", *files]
    record.provenance.command = shlex.join(["tsevaluate", *words])


def _flat(policy: Policy) -> dict[str, Any]:
    """A policy's keys and those of its sections, side by side as keywords are."""
    keys = stored(policy)
    for section in reversed(KEYWORD_SECTIONS):
        keys |= keys.get(section, {})
    return keys


def _has_flag(key: str, value: Any) -> bool:
    """Whether a flag can give a key this value. None can give an empty list, or a value for each model or asset."""
    if key == "h":  # [trading] shares the flag of `load`
        return not isinstance(value, dict)
    return key in OF_POLICY and value != [] and (OF_POLICY[key].takes_pairs or not isinstance(value, dict))


def _shown(path: str) -> str:
    """A report travels, so it names files below the working folder by their relative paths."""
    absolute, here = os.path.abspath(path), os.path.join(os.getcwd(), "")
    return path if path == "-" or not absolute.startswith(here) else absolute.removeprefix(here)


def _is_plain(value: Any) -> bool:
    """Whether JSON can hold it, unlike a frame or a function."""
    if isinstance(value, Mapping | list | tuple):
        return all(map(_is_plain, value.values() if isinstance(value, Mapping) else value))
    return isinstance(value, str | int | float)


def as_flags(options: Mapping[str, Any]) -> Iterator[str]:
    """Keywords as the command line spells them."""
    for key, value in options.items():
        flag = OF_COMPARE[key].name if key in OF_COMPARE else "--" + key.replace("_", "-")
        if isinstance(value, Mapping):
            for own, items in value.items():
                for item in texts(list(items) if isinstance(items, tuple) else items):
                    yield from (flag, f"{own}={item}")
        elif value is None or isinstance(value, bool):
            if value:
                yield flag
        else:
            for item in value if isinstance(value, list | tuple) else [value]:
                yield from (flag, str(item))
