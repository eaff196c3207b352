"""Options that several commands share, and the flags that follow from the declared settings."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, get_origin

from typer import Argument, Option

from tsevaluate.api.settings import OF_BACKTEST, OF_COMPARE, OF_HISTORY, OF_LOAD, about
from tsevaluate.cli.status import FailOn
from tsevaluate.errors import InputError
from tsevaluate.flags import Setting, Topic

Files = Annotated[
    list[str], Argument(metavar="FILE...", help="Files or folders of forecasts and actuals; - reads standard input.")
]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="Score Parquet files on this Dask scheduler's workers.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Reports = Annotated[
    list[str] | None, Option("--report", metavar="FILE", help="Write .html, .md, .json, .xlsx or .csv. Repeatable.")
]
Verbose = Annotated[bool, Option("--verbose", help="Print all the evidence, and not just the first 30 lines.")]
Drawn = Annotated[list[str] | None, Option("--series", metavar="NAME", help="A series to draw. Repeatable.")]
Failing = Annotated[FailOn, Option(help="Which verdicts give a status other than 0.")]


@dataclass(frozen=True, eq=False)
class Group:
    """Marks a parameter that stands for many flags. Under `@grouped` it receives those given, as Python's keywords."""

    settings: Mapping[str, Setting]


Judging = Annotated[dict[str, Any], Group(about(Topic.RULE, OF_COMPARE))]
Scoring = Annotated[dict[str, Any], Group(about(Topic.SCORING, OF_COMPARE))]
Stocking = Annotated[dict[str, Any], Group(about(Topic.STOCK, OF_COMPARE))]
Loading = Annotated[dict[str, Any], Group(OF_LOAD)]
HistoryLoading = Annotated[dict[str, Any], Group(OF_HISTORY | {"vintage": OF_LOAD["vintage"]})]
Market = Annotated[dict[str, Any], Group(about(Topic.MARKET, OF_COMPARE))]
Strategy = Annotated[dict[str, Any], Group(about(Topic.STRATEGY, OF_COMPARE))]
Splitting = Annotated[dict[str, Any], Group(about(Topic.ORIGINS, OF_BACKTEST))]
Running = Annotated[dict[str, Any], Group(about(Topic.MODELS, OF_BACKTEST))]


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each setting of a command's groups as an option of its own."""
    groups: dict[str, Group] = {}
    flat: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        mark = getattr(parameter.annotation, "__metadata__", [None])[0]
        if isinstance(mark, Group):
            groups[name] = mark
            flat += map(_parameter, mark.settings.values())
        else:
            flat.append(parameter)

    @functools.wraps(command)
    def flattened(**given: Any) -> None:
        keywords = {name: _take_keywords(group, given) for name, group in groups.items()}
        command(**given, **keywords)

    flattened.__dict__["__signature__"] = inspect.Signature(flat)
    flattened.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return flattened


def _parameter(setting: Setting) -> inspect.Parameter:
    flag, kind = setting.flag, setting.typed_as
    option = Option(
        setting.name,
        metavar=flag.metavar or "|".join(setting.choices) or None,
        help=f"{flag.help} Repeatable." if get_origin(kind) is list else flag.help,
        rich_help_panel=flag.topic.value,
    )
    if flag.required:
        default: Any = inspect.Parameter.empty
    elif kind is bool:
        default = False
    else:
        kind, default = kind | None, None
    return inspect.Parameter(
        setting.keyword, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option]
    )


def _take_keywords(group: Group, given: dict[str, Any]) -> dict[str, Any]:
    """Move a group's values out of `given`, and leave out the flags that were not used."""
    keywords = {}
    for keyword, setting in group.settings.items():
        value = given.pop(keyword)
        if value is None or value is False or value == []:
            continue
        if setting.takes_pairs:
            value = _pairs(setting, value)
        elif isinstance(value, str):
            value = setting.from_text(value)
        keywords[keyword] = value
    if "columns" in keywords:  # a role that is given once is one column, not a list of one
        keywords["columns"] = {role: own[0] if len(own) == 1 else own for role, own in keywords["columns"].items()}
    return keywords


def _pairs(setting: Setting, given: Sequence[str]) -> dict[str, list[str]]:
    """The values of a flag that is repeated as KEY=VALUE, by key."""
    found: dict[str, list[str]] = {}
    for pair in given:
        key, _, value = pair.partition("=")
        if not value:
            raise InputError(f'{setting.name} takes {setting.flag.metavar}, not "{pair}". {setting.flag.help}')
        found.setdefault(key.strip(), []).append(value)
    return found
