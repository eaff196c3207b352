"""Options that several commands share, declared once."""

import functools
import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Annotated, Any, ClassVar

from typer import Argument, Option

from tsevaluate.cli.status import FailOn
from tsevaluate.errors import InputError

Files = Annotated[
    list[str], Argument(metavar="FILE...", help="Files or folders of forecasts and actuals; - reads standard input.")
]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler to reduce Parquet files on.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Reports = Annotated[
    list[str] | None, Option("--report", metavar="FILE", help="Write .html, .md, .json, .xlsx or .csv. Repeatable.")
]
Failing = Annotated[FailOn, Option(help="Which verdicts give a status other than 0.")]


@dataclass(frozen=True)
class Flags:
    """A group of options. A command takes one as a parameter, under `@grouped`."""

    title: ClassVar[str]  # in the help

    def keywords(self) -> dict[str, Any]:
        """The options that were given, as the Python functions name them."""
        given = {key: value for key, value in vars(self).items() if value not in (None, []) and value is not False}
        return {key: _number_if_one(key, value) for key, value in given.items()}


def _number_if_one(key: str, value: Any) -> Any:
    """Some options take a number or else a name: of a column, a file or a period."""
    with suppress(ValueError):
        if key in ("season", "step"):
            return int(value)
        if key.endswith("_cost") or "_bps" in key:
            return float(value)
    return value


@dataclass(frozen=True)
class Scoring(Flags):
    title = "Costs, scoring and rows"

    shortage_cost: Annotated[
        str | None, Option(metavar="X", help="The cost of a unit short: a number or a column.")
    ] = None
    excess_cost: Annotated[str | None, Option(metavar="Y", help="The cost of a unit over: a number or a column.")] = (
        None
    )
    forecasts_are: Annotated[
        str | None, Option(metavar="orders|means", help="Means get a safety stock; orders do not.")
    ] = None
    season: Annotated[str | None, Option(metavar="STEPS", help="The length of a season, if not the calendar's.")] = None
    weight: Annotated[str | None, Option(metavar="COLUMN", help="Weigh rows by a column, or by recent volume.")] = None
    lead_time: Annotated[int | None, Option(metavar="STEPS", help="Score totals over this many steps.")] = None
    miss_cost: Annotated[str | None, Option(metavar="X", help="Of a missed event: a number or a column.")] = None
    false_alarm_cost: Annotated[str | None, Option(metavar="Y", help="Of a false alarm: a number or a column.")] = None
    threshold: Annotated[float | None, Option(help="Flag an event from this probability up.")] = None
    prevalence: Annotated[float | None, Option(metavar="SHARE", help="Of events in use, if not the table's.")] = None
    since: Annotated[str | None, Option(metavar="DATE", help="The first target time to score.")] = None
    until: Annotated[str | None, Option(metavar="DATE", help="The last target time to score.")] = None
    settle: Annotated[int | None, Option(metavar="STEPS", help="Ignore this many of the newest periods.")] = None
    where: Annotated[
        list[str] | None, Option(metavar="COLUMN=VALUE", help="Score only rows with this value. Repeatable.")
    ] = None
    horizons: Annotated[
        list[int] | None, Option("--at-horizon", metavar="STEPS", help="Score only this horizon. Repeatable.")
    ] = None

    def keywords(self) -> dict[str, Any]:
        given = super().keywords()
        return given | ({"where": pairs("--where", "COLUMN=VALUE", self.where)} if self.where else {})


def pairs(flag: str, form: str, given: Sequence[str]) -> dict[str, list[str]]:
    """The values of a flag that is repeated as KEY=VALUE, by key."""
    found: dict[str, list[str]] = {}
    for pair in given:
        key, _, value = pair.partition("=")
        if not value:
            raise InputError(f'{flag} takes {form}, not "{pair}".')
        found.setdefault(key.strip(), []).append(value)
    return found


@dataclass(frozen=True)
class Judging(Flags):
    title = "The rule"

    incumbent: Annotated[str | None, Option(metavar="MODEL", help="The model in use.")] = None
    candidates: Annotated[
        list[str] | None, Option("--candidate", metavar="MODEL", help="Repeatable. By default, every other model.")
    ] = None
    trusted: Annotated[
        list[str] | None, Option(metavar="MODEL", help="It is real, though it looks like look-ahead. Repeatable.")
    ] = None
    metric: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="What to judge on. By default cost if costs are given, or an error that suits the data.",
        ),
    ] = None
    policy: Annotated[str | None, Option(metavar="FILE", help="A policy in TOML. Flags override it.")] = None
    min_improvement: Annotated[
        float | None, Option(metavar="SHARE", help="The least gain worth a change, such as 0.02.")
    ] = None
    max_worse: Annotated[
        float | None, Option(metavar="SHARE", help="Accept what is surely no more than this much worse.")
    ] = None
    baselines: Annotated[
        list[str] | None, Option("--baseline", metavar="NAME", help="In place of the usual ones. Repeatable.")
    ] = None
    alpha: Annotated[float | None, Option(help="The two-sided error rate. 0.05 by default.")] = None
    trials: Annotated[int | None, Option(help="How many candidates were tried, if more than are here.")] = None
    max_staleness: Annotated[int | None, Option(metavar="STEPS", help="Refuse data whose newest outcome is older.")] = (
        None
    )
    as_of: Annotated[str | None, Option(metavar="DATE", help="Today's date, for --max-staleness.")] = None
    independent_series: Annotated[
        bool, Option("--independent-series", help="Count each series as a separate draw.")
    ] = False
    group: Annotated[str | None, Option(metavar="COLUMN", help="Count each of its values as a separate draw.")] = None
    development_until: Annotated[
        str | None, Option(metavar="DATE", help="Fit thresholds and calibration on events up to this time.")
    ] = None
    calibration: Annotated[str | None, Option(metavar="sigmoid|isotonic", help="Calibrate event forecasts.")] = None
    cost_ratios: Annotated[
        list[float] | None, Option("--cost-ratio", metavar="X", help="For the sensitivity table. Repeatable.")
    ] = None


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each field of a command's `Flags` parameters as an option of its own."""
    groups: dict[str, type[Flags]] = {}
    flat: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if isinstance(parameter.annotation, type) and issubclass(parameter.annotation, Flags):
            groups[name] = parameter.annotation
            for flag in inspect.signature(groups[name]).parameters.values():
                flag.annotation.__metadata__[0].rich_help_panel = groups[name].title
                flat.append(flag)
        else:
            flat.append(parameter)

    @functools.wraps(command)
    def flattened(**given: Any) -> None:
        made = {name: kind(*(given.pop(field.name) for field in fields(kind))) for name, kind in groups.items()}
        command(**given, **made)

    signature = inspect.Signature([parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in flat])
    flattened.__dict__["__signature__"] = signature
    flattened.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return flattened
