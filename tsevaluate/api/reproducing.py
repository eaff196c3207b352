"""Note in a record how its files were read, and the command that gives it again."""

import os
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from tsevaluate.decision.results.record import Record
from tsevaluate.decision.rules.policy import Policy, stored
from tsevaluate.decision.rules.reading import HOMES, read_policy
from tsevaluate.decision.rules.selecting import texts

MARKETS = ("prices", "returns", "log_returns")
# The keywords for loading that name data, not a way to read it.
DATA = ("history", "tags", *MARKETS, "cost_bps", "spread_bps", "slippage_bps", "borrow_bps_per_year")
_FLAGS = {
    "h": "horizon",
    "candidates": "candidate",
    "baselines": "baseline",
    "cost_ratios": "cost-ratio",
    "horizons": "at-horizon",
    "columns": "column",
}
# The keys of a policy that `tsevaluate compare` has a flag for, beside those of [trading].
_WITH_FLAGS = frozenset(
    "incumbent candidates trusted baselines metric shortage_cost excess_cost forecasts_are min_improvement max_worse "  # noqa: SIM905
    "alpha trials season weight lead_time since until settle max_staleness independent_series group "
    "miss_cost false_alarm_cost threshold prevalence development_until calibration cost_ratios horizons where".split()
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
    written = policy if isinstance(policy, str | os.PathLike) else None
    applied, base = read_policy(record.policy), read_policy(written)
    before = _flat(base)
    changed = {key: value for key, value in _flat(applied).items() if value != before.get(key)}
    flagged = {key: value for key, value in changed.items() if _has_flag(key, value)}
    if read_policy(base, **flagged) == applied:
        given = {"policy": written and _shown(os.fspath(written))} | flagged | options
        words = ["compare", *files, *as_flags(given)]
    else:  # only the record holds the whole policy
        words = ["verify", "RECORD.json", *files]
    record.provenance.command = shlex.join(["tsevaluate", *words])


def _flat(policy: Policy) -> dict[str, Any]:
    keys = stored(policy)
    return keys | keys.get("objective", {}) | keys.get("events", {}) | keys.get("trading", {})


def _has_flag(key: str, value: Any) -> bool:
    """No flag gives an empty list, or a value for each model or asset."""
    return (
        (key in _WITH_FLAGS or HOMES[key] == "trading")
        and value != []
        and (key == "where" or not isinstance(value, dict))
    )


def _shown(path: str) -> str:
    """A report travels, so it names files below the working folder by their relative paths."""
    absolute, here = os.path.abspath(path), os.path.join(os.getcwd(), "")
    return path if path == "-" or not absolute.startswith(here) else absolute.removeprefix(here)


def _is_plain(value: Any) -> bool:
    if isinstance(value, Mapping | list | tuple):
        return all(map(_is_plain, value.values() if isinstance(value, Mapping) else value))
    return isinstance(value, str | int | float)


def as_flags(options: Mapping[str, Any]) -> Iterator[str]:
    """Keywords as the command line spells them."""
    for key, value in options.items():
        flag = "--" + _FLAGS.get(key, key).replace("_", "-")
        if isinstance(value, Mapping):
            for own, items in value.items():
                for item in texts(list(items) if isinstance(items, tuple) else items):
                    yield from (flag, f"{own}={item}")
        elif value is None or isinstance(value, bool):
            yield from [flag] * bool(value)
        else:
            for item in value if isinstance(value, list | tuple) else [value]:
                yield from (flag, str(item))
