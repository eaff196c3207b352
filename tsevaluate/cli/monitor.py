"""`tsevaluate monitor`."""

from typing import Annotated, Any

import typer

from tsevaluate.api.settings import OF_COMPARE
from tsevaluate.cli.options import Files, Group, Json, Loading, Reports, Verbose, grouped
from tsevaluate.cli.output import say
from tsevaluate.cli.status import ALERT

_SETTINGS = ("metric", "alpha", "shortage_cost", "excess_cost", "forecasts_are", "weight", "season", "since", "settle")
Watching = Annotated[dict[str, Any], Group({keyword: OF_COMPARE[keyword] for keyword in _SETTINGS})]


@grouped
def monitor(
    *,
    files: Files,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="The live model, if there are several.")] = None,
    by: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Segments to list behind an alert. Repeatable.")
    ] = None,
    reports: Reports = None,
    verbose: Verbose = False,
    as_json: Json = False,
    watching: Watching,
    loading: Loading,
) -> None:
    """Say whether a live forecast has got worse, since when, and where. An alert gives exit status 3."""
    from tsevaluate.api import monitoring
    from tsevaluate.report.monitoring import show_monitoring

    found = monitoring.monitor(files, model, by=by, **watching, **loading)
    for path in reports or ():
        found.save(path)
    if as_json:
        typer.echo(found.to_json().encode(), nl=False)
    else:
        show_monitoring(found.record, verbose, lines_after=len(reports or ()))
    say(*(f"Wrote {path}" for path in reports or ()), err=as_json)
    raise typer.Exit(ALERT if found.alert else 0)
