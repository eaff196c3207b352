"""Note in a record how its files were read, and the command that gives it again."""

import os
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from tsevaluate.decision.policy import stored
from tsevaluate.decision.policy_reading import read_policy
from tsevaluate.decision.record import Record

MARKETS = ("prices", "returns", "log_returns")
# The keywords for loading that name data, not a way to read it.
DATA = ("history", *MARKETS, "cost_bps", "spread_bps", "slippage_bps", "borrow_bps_per_year")
_FLAGS = {"h": "horizon", "candidates": "candidate", "baselines": "baseline", "cost_ratios": "cost-ratio"}
# The keys of a policy that `tsevaluate compare` has a flag for.
_WITH_FLAGS = frozenset(
    "incumbent candidates baselines metric shortage_cost excess_cost forecasts_are min_improvement max_worse alpha "  # noqa: SIM905
    "trials season weight lead_time since until settle max_staleness independent_series group "
    "miss_cost false_alarm_cost threshold prevalence development_until calibration cost_ratios".split()
)


def _paths(source: Any) -> list[str] | None:
    """A source as the command line would name it, if it is nothing but paths."""
    parts = source if isinstance(source, list | tuple) else [source]
    return [_shown(os.fspath(part)) for part in parts] if all(isinstance(p, str | os.PathLike) for p in parts) else None


def note_inputs(record: Record, source: Any, loading: Mapping[str, Any], policy: Any) -> None:
    """Frames have no place in a record or a command, so a table that came from one gets no command."""
    options = {key: value for key, value in loading.items() if key not in DATA and _is_plain(value)}
    options |= {key: paths for key in DATA if (paths := _paths(loading.get(key)))}
    record.provenance.loading = options
    if not (files := _paths(source)) or len(options) < len(loading):
        return
    keys = {**record.policy, **record.policy.get("objective", {})}
    keys.pop("objective", None)
    keys |= keys.pop("events") if keys.get("events") else {}
    flags = {key: value for key, value in keys.items() if key in _WITH_FLAGS and not isinstance(value, dict)}
    trading = {key: value for key, value in keys.pop("trading", {}).items() if key not in options}
    keys, flags = keys | trading, flags | {key: value for key, value in trading.items() if not isinstance(value, dict)}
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
    written |= written.get("objective", {}) | written.get("events", {}) | written.get("trading", {})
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
