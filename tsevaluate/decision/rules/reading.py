"""From a file, a mapping and keywords to one checked `Policy`."""

import datetime
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any, get_args

import msgspec
import numpy as np

from tsevaluate.decision.rules.policy import KEYWORD_SECTIONS, Constraint, Policy, Section, Stock, stored
from tsevaluate.errors import InputError, unknown
from tsevaluate.flags import alternatives
from tsevaluate.inventory.rule import Inventory, read_start
from tsevaluate.io.readers.text import read_text
from tsevaluate.scoring.catalogue import METRICS

MOST_BYTES, MOST_NESTING = 1_000_000, 8
# For each keyword, the section of the policy that it belongs in. "" is the top.
HOMES = {key: home for home, section in KEYWORD_SECTIONS.items() for key in section.__struct_fields__}
# `h` and `absent_actuals` are keywords of `load`. A rule or a cost may be data, so `compare_signals` handles those.
KEYWORDS = tuple(key for key in HOMES if key not in ("h", "rule", "absent_actuals") and "_bps" not in key)
_TYPE_WORDS = {"str": "text", "int": "a whole number", "float": "a number", "bool": "true or false", "array": "a list"}


def read_policy(source: Any = None, /, **keywords: Any) -> Policy:
    """The policy in a TOML file or a mapping. Keywords are shorthand for its keys and its sections', and win."""
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else "The policy"
    data = _plain(_contents(source), name, 0)
    if not isinstance(data, dict):
        raise InputError(f"A policy is a TOML file's path or a mapping, not {type(source).__name__}.")
    keywords = _plain(keywords, name, 0)
    stocked = "inventory" in {*data, *keywords, *map(HOMES.get, keywords)}
    for key, value in sorted(keywords.items(), key=lambda item: item[0] != "inventory"):  # single keys win
        home = "inventory" if stocked and key in Stock.__struct_fields__ else HOMES.get(key)
        section = data.setdefault(home, {}) if home else data
        if isinstance(section, dict):
            merged = isinstance(value, dict) and isinstance(section.get(key), dict)
            section[key] = section[key] | value if merged else value
    for key in ("candidates", "trusted", "baselines"):
        if isinstance(data.get(key), str):
            data[key] = [data[key]]
    if type(data.get("incumbent")) is int:  # versions that are numbered
        data["incumbent"] = str(data["incumbent"])
    if isinstance(data.get("candidates"), list):
        data["candidates"] = [str(model) if type(model) is int else model for model in data["candidates"]]
    try:
        policy = msgspec.convert(data, Policy)
    except msgspec.ValidationError as error:
        fault = next(_unknown_keys(data, Policy, ""), None) or _reworded(str(error))
        raise _refusal(fault, name, keywords) from None
    for fault in _contradictions(policy):
        raise _refusal(fault, name, keywords)
    return policy


def _refusal(fault: str, name: str, keywords: Mapping[str, Any]) -> InputError:
    """The error for a `fault`, which starts with its key. It names the policy unless a keyword set that key."""
    for key, home in HOMES.items():
        if keywords.get(key) is not None and re.match(rf"({home}\.)?{key}\b(?!\.)", fault):
            return InputError(fault.removeprefix(f"{home}."))
    return InputError(f"{name}: {fault}")


def _contents(source: Any) -> Any:
    if isinstance(source, Policy):
        return stored(source)
    if not isinstance(source, str | os.PathLike):
        return {} if source is None else source
    if not (written := read_toml(source)):
        raise InputError(f"{source} sets nothing. Restore it, or write one with `tsevaluate policy init`.")
    return written


def read_toml(source: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(source, most=MOST_BYTES))
    except InputError:
        raise
    except RecursionError:
        raise InputError(f"{source} nests more than {MOST_NESTING} deep, which no policy needs.") from None
    except ValueError as error:
        raise InputError(
            f'{source} is not valid TOML: {error}. Text goes in straight quotes ("v1"), and numbers take a decimal '
            "point and no percent sign (0.02)."
        ) from None


def _plain(value: Any, name: str, depth: int) -> Any:
    """A copy in the types of JSON, without keys that are None."""
    if depth > MOST_NESTING:
        raise InputError(f"{name} nests more than {MOST_NESTING} deep, which no policy needs.")
    if isinstance(value, Inventory):
        start = value.start
        if start is not None:  # a frame has no name to be found by again, so the policy holds its contents
            start = os.fspath(start) if isinstance(start, str | os.PathLike) else read_start(start)
        value = {**vars(value), "start": start}
    if isinstance(value, Mapping):
        return {str(key): _plain(item, name, depth + 1) for key, item in value.items() if item is not None}
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, np.datetime64) or type(value).__name__ == "Period":
        return str(value)
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str) or not hasattr(value, "__iter__"):
        return value
    items = sorted(value, key=str) if isinstance(value, set | frozenset) else value  # or each run has its own order
    return [_plain(item, name, depth + 1) for item in items]


def _unknown_keys(data: Any, section: type[Section], path: str) -> Iterator[str]:
    fields = _types(section)
    for key, value in data.items() if isinstance(data, dict) else ():
        if key in fields:
            for inner, item in product(_sections(fields[key]), value if isinstance(value, list) else [value]):
                yield from _unknown_keys(item, inner, f"{path}.{key}".lstrip("."))
        elif HOMES.get(key) == "":
            yield f'the key "{key}" is under [{path}]. It belongs at the top, above every [section].'
        elif key in HOMES and path in HOMES.values():
            yield f'the key "{key}" belongs under [{HOMES[key]}].'
        else:
            yield str(unknown(f"key in [{path}] named" if path else "key", key, fields))


def _types(section: type[Section]) -> dict[str, Any]:
    return {field.name: field.type for field in msgspec.structs.fields(section)}


def _sections(annotation: Any) -> Iterator[type[Section]]:
    if isinstance(annotation, type) and issubclass(annotation, Section):
        yield annotation
    for argument in get_args(annotation):
        yield from _sections(argument)


def _reworded(message: str) -> str:
    """msgspec's message, in the policy's words."""
    fault, _, path = message.partition(" - at `$.")
    path = path.rstrip("`")
    if choice := re.match(r"Invalid (?:enum )?value (.*)", fault):
        value = choice[1].strip("'")
        return f"{path}: {unknown('such value as', value, _choices(path))}"
    words = re.sub(
        r"`([^`]*)`",
        lambda found: " or ".join(_TYPE_WORDS.get(t, "a table") for t in found[1].split(" | ") if t != "null"),
        fault,
    )
    hint = " Write a share as a number, such as 0.02 for 2%." if "a number" in words and "got text" in words else ""
    return f"{path}: {words[0].lower()}{words[1:]}.{hint}"


def _choices(path: str) -> list[Any]:
    annotation: Any = Policy
    for key in re.sub(r"\[.*?\]", "", path).split("."):
        annotation = _types(next(_sections(annotation)))[key]
    options = [option for kind in alternatives(annotation) for option in get_args(kind)]
    return [option for option in options if isinstance(option, str | int)]


def _contradictions(policy: Policy) -> Iterator[str]:
    objective = policy.objective
    if policy.incumbent in policy.candidates:
        yield f'"{policy.incumbent}" is both the incumbent and one of the candidates. Take it out of one.'
    if objective.max_worse is not None and not policy.incumbent:
        yield "max_worse is how much worse than the incumbent a candidate may be, but there is no incumbent. Name one."
    if objective.risk_aversion is not None and objective.tail is not None:
        yield "objective has both risk_aversion and tail. Keep one."
    if policy.review and policy.review.start is not None and policy.since is not None:
        yield "since and review.start both set the first date, and a standing review's must never move. Remove since."
    for own, same in (("miss_cost", "shortage_cost"), ("false_alarm_cost", "excess_cost")):
        if getattr(policy.events, own, None) is not None and getattr(objective, same) is not None:
            yield f"events.{own} and objective.{same} are the same cost. Keep one."
    if policy.events and policy.events.prevalence and (objective.risk_aversion or objective.tail):
        yield "events.prevalence reweights a mean, so it cannot go with risk_aversion or tail. Keep one."
    if policy.inventory:
        yield from _stock_faults(policy.inventory, policy)
    if objective.lead_time and objective.total_by:
        yield "lead_time and total_by each say what to add up. Keep one."
    if policy.events and policy.trading:
        yield "[events] and [trading] describe different kinds of forecast. Keep one."
    if policy.by is not None and policy.by in ("", "origin", "time", policy.group):
        yield f'by is "{policy.by}", but each verdict needs many origins. Name horizon, series or a column of segments.'
    if policy.group and policy.independent_series:
        yield "group and independent_series each name the unit of evidence. Keep one."
    for key, criterion in [("objective", objective), *(("constraints", c) for c in policy.constraints)]:
        if (criterion.max_worse or 0) >= 1 or (criterion.margin >= 1 and not policy.trading):
            name, share = "max_worse" if criterion.max_worse else "min_improvement", abs(criterion.margin)
            yield f"{key}.{name} is a share, and {share:g} would be {share:.0%}. For {share:g}%, write {share / 100:g}."
        if criterion.min_improvement is not None and criterion.max_worse is not None:
            yield f"{key} has both min_improvement (must be better) and max_worse (may be worse). Keep one."
    for position, constraint in enumerate(policy.constraints):
        yield from (f"constraints[{position}] {fault}" for fault in _constraint_faults(constraint, policy))
    for position, breaker in enumerate(policy.tie_breakers):
        if (breaker.metric is None) == (breaker.fact is None):
            yield f"tie_breakers[{position}] needs either a metric or a fact."


def _stock_faults(stock: Stock, policy: Policy) -> Iterator[str]:
    for key in ("lead_time", "holding_cost", "shortage_cost"):
        if getattr(stock, key) is None:
            yield f"Simulating stock needs a lead time and both costs. Add --{key.replace('_', '-')}."
    if policy.events or policy.trading:
        yield "[inventory] is for demand, so it cannot go with [events] or [trading]. Keep one."
    for key in ("shortage_cost", "excess_cost", "lead_time", "total_by", "hierarchy", "price"):
        if getattr(policy.objective, key) is not None:
            yield f"objective.{key} has no part where stock is simulated, as [inventory] sets the costs. Remove it."
    if policy.objective.weight == "volume":
        yield "The cost of stock grows with volume already. Remove weight."
    if policy.forecasts_are == "orders":
        yield 'Where stock is simulated, orders follow from the forecasts. Remove forecasts_are = "orders".'


def _constraint_faults(constraint: Constraint, policy: Policy) -> Iterator[str]:
    absolute = constraint.max is not None or constraint.min is not None
    relative = constraint.min_improvement is not None or constraint.max_worse is not None
    service = constraint.service_level is not None or constraint.safety_stock is not None
    if (constraint.metric is None) == (constraint.fact is None):
        yield "needs either a metric, measured from the table, or a fact, declared under [models.NAME]."
    if absolute + relative + service + (constraint.equals is not None) != 1:
        yield "needs one kind of limit: max and min; min_improvement or max_worse; service_level; or equals."
    if constraint.fact and (relative or service or constraint.each or constraint.where or constraint.horizons):
        yield "is a declared fact, so it takes only max, min or equals."
    known = METRICS.get(str(constraint.metric))
    if known and known.unit == "share" and (limit := max(constraint.max or 0, constraint.min or 0)) > 1:
        yield f"limits {constraint.metric}, a share from 0 to 1. For {limit:g}%, write {limit / 100:g}."
    if constraint.metric and constraint.equals is not None:
        yield "is measured, so it cannot use equals. Use max and min."
    if constraint.relative_to and not relative:
        yield "has relative_to, so it needs min_improvement or max_worse."
    if relative and not (constraint.relative_to or policy.incumbent):
        yield "is relative, but there is no incumbent. Name one, or set relative_to."
    if service and not (constraint.safety_stock and (constraint.service_level or 0) > 0.5):
        yield "needs both service_level, above 0.5, and safety_stock, in units, to work out the error allowed."
    if service and constraint.metric not in ("rmse", "mae"):
        yield 'derives a limit on the error, so its metric must be "rmse" or "mae".'
    same = ("metric", "fact", "where", "horizons", "since", "until")
    for other in policy.constraints:
        alike = all(getattr(other, key) == getattr(constraint, key) for key in same)
        if alike and constraint.min is not None and other.max is not None and constraint.min > other.max:
            yield f"has min = {constraint.min:g}, above max = {other.max:g}, so nothing can meet it. Correct one."
