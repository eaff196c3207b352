"""The options that say how files are read."""

from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

from tsevaluate.cli.options import Flags
from tsevaluate.errors import InputError


@dataclass(frozen=True)
class Reading(Flags):
    title = "Reading files"

    column: Annotated[
        list[str] | None, Option(metavar="ROLE=NAME", help="A column's role, such as actual=Sales. Repeatable.")
    ] = None
    sheet: Annotated[str | None, Option(help="The sheet of a workbook, or several: A,B.")] = None
    separator: Annotated[str | None, Option(help="What stands between the fields of a line.")] = None
    decimal: Annotated[str | None, Option(help="The decimal mark: . or ,")] = None
    dates: Annotated[str | None, Option(help="dmy, mdy, ymd, excel, steps, or a format such as %d/%m/%Y.")] = None
    timezone: Annotated[str | None, Option(help="The zone of times that state none.")] = None
    encoding: Annotated[str | None, Option(help="The text encoding.")] = None
    interval_width: Annotated[
        float | None, Option(help="What intervals cover where their columns do not say, such as 0.8.")
    ] = None
    absent_actuals: Annotated[
        str | None, Option(metavar="zero|unknown", help="What a time with no actual means, as in a sales export.")
    ] = None
    totals: Annotated[
        str | None, Option(metavar="drop|keep|only", help="What to do with series that add up other series.")
    ] = None
    tags: Annotated[str | None, Option(metavar="FILE", help="JSON: the series at each level of a hierarchy.")] = None

    def keywords(self) -> dict[str, Any]:
        given, roles = super().keywords(), dict[str, list[str]]()
        for pair in given.pop("column", ()):
            role, _, name = pair.partition("=")
            if not name:
                raise InputError(f'--column takes ROLE=NAME, such as --column actual=Sales, not "{pair}".')
            roles.setdefault(role.strip(), []).append(name)
        columns = {role: names[0] if len(names) == 1 else names for role, names in roles.items()}
        return given | ({"columns": columns} if columns else {})


@dataclass(frozen=True)
class Loading(Reading):
    history: Annotated[list[str] | None, Option(metavar="FILE", help="Earlier actuals, for baselines and scales.")] = (
        None
    )
    h: Annotated[int | None, Option("--horizon", help="How many steps ahead a table with no origins was forecast.")] = (
        None
    )
    vintage: Annotated[str | None, Option(help="For revised actuals: first, latest, or periods after release.")] = None
    sort_quantiles: Annotated[bool, Option("--sort-quantiles", help="Sort quantiles that cross.")] = False
