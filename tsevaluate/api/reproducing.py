"""Note in a record how its files were read, and the command that gives it again."""

import os
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from tsevaluate.decision.policy import stored
from tsevaluate.decision.policy_reading import read_policy
from tsevaluate.decision.record import Record

_FLAGS = {"h": "horizon", "candidates": "candidate", "baselines": "baseline"}
# The keys of a policy that `tsevaluate compare` has a flag for.
_WITH_FLAGS = frozenset(
    "incumbent candidates baselines metric shortage_cost excess_cost forecasts_are min_improvement max_worse alpha "  # noqa: SIM905
    "season weight lead_time since until settle max_staleness independent_series".split()
)


def paths_in(source: Any) -> Iterator[str]:
    if isinstance(source, str | os.PathLike):
        yield os.fspath(source)
    elif isinstance(source, Mapping | list | tuple):
        for part in source.values() if isinstance(source, Mapping) else source:
            yield from paths_in(part)


def only_paths(source: Any) -> bool:
    parts = source if isinstance(source, list | tuple) else [source]
    return all(isinstance(part, str | os.PathLike) for part in parts)


def note_inputs(record: Record, source: Any, loading: Mapping[str, Any], policy: Any) -> None:
    """Frames have no place in a record or a command, so a table that came from one gets no command."""
    history = loading.get("history")
    options = {key: value for key, value in loading.items() if key != "history" and _is_plain(value)}
    if history is not None and only_paths(history):
        options["history"] = [_shown(path) for path in paths_in(history)]
    record.provenance.loading = options
    if not only_paths(source) or len(options) < len(loading):
        return
    keys = {**record.policy, **record.policy.get("objective", {})}
    keys.pop("objective", None)
    flags = {key: value for key, value in keys.items() if key in _WITH_FLAGS}
    files = [_shown(path) for path in paths_in(source)]
    if isinstance(policy, str | os.PathLike):
        words = ["compare", *files, "--policy", _shown(os.fspath(policy)), *_flags(_overrides(policy, flags))]
    elif len(flags) == len(keys):
        words = ["compare", *files, *_flags(flags)]
    else:  # only the record holds the whole policy
        record.provenance.command = shlex.join(["tsevaluate", "verify", "RECORD.json", *files])
        return
    record.provenance.command = shlex.join(["tsevaluate", *words, *_flags(options)])


def _overrides(path: Any, flags: Mapping[str, Any]) -> dict[str, Any]:
    written = stored(read_policy(path))
    written |= written.get("objective", {})
    return {key: value for key, value in flags.items() if written.get(key) != value}


def _shown(path: str) -> str:
    """A report travels, so it names files below the working folder by their relative paths."""
    absolute, here = os.path.abspath(path), os.path.join(os.getcwd(), "")
    return path if path == "-" or not absolute.startswith(here) else absolute.removeprefix(here)


def _is_plain(value: Any) -> bool:
    if isinstance(value, Mapping | list | tuple):
        return all(map(_is_plain, value.values() if isinstance(value, Mapping) else value))
    return isinstance(value, str | int | float)


def _flags(options: Mapping[str, Any]) -> Iterator[str]:
    for key, value in options.items():
        flag = "--" + _FLAGS.get(key, key).replace("_", "-")
        if key == "columns":
            for role, names in value.items():
                for name in [names] if isinstance(names, str) else names:
                    yield from ("--column", f"{role}={name}")
        elif isinstance(value, bool):
            yield from [flag] * value
        else:
            for item in value if isinstance(value, list | tuple) else [value]:
                yield from (flag, str(item))
