"""`tsevaluate batch`."""

from dataclasses import replace
from typing import Annotated, Any

import typer

from tsevaluate.cli.options import Json, Judging, Loading, Scoring, Stocking, Verbose, grouped
from tsevaluate.cli.output import say
from tsevaluate.cli.status import ALERT, BAD_INPUT, CRASH, FailOn
from tsevaluate.errors import InputError, listing


@grouped
def batch(
    *,
    source: Annotated[
        str, typer.Argument(metavar="FOLDER|MANIFEST", help="Forecast versions, or a TOML list of them.")
    ],
    output: Annotated[str, typer.Option(metavar="FOLDER", help="Where records and reports go.")] = "reports",
    formats: Annotated[
        list[str] | None, typer.Option("--format", help="html (the default), md, xlsx, csv, or json alone. Repeatable.")
    ] = None,
    jobs: Annotated[int, typer.Option(help="Processes to use; -1 for all cores.")] = -1,
    verbose: Verbose = False,
    as_json: Json = False,
    fail_on: Annotated[FailOn, typer.Option(help="Applies to each dataset's new versions.")] = FailOn.NEVER,
    monitor: Annotated[
        bool, typer.Option("--monitor", help="Also monitor each champion. An alert gives status 3.")
    ] = False,
    judging: Judging,
    scoring: Scoring,
    stocking: Stocking,
    loading: Loading,
) -> None:
    """Judge many versions and datasets, and write an index page."""
    from tsevaluate.batches import run
    from tsevaluate.report.terminal import terminal_width
    from tsevaluate.spelling import with_flags

    options = judging | scoring | stocking | loading
    endings: Any = formats or ["html"]  # `batch` checks them
    result = run.batch(source, output, formats=endings, n_jobs=jobs, monitor=monitor, **options)
    result = replace(
        result, lines=[replace(line, error=line.error and with_flags(line.error)) for line in result.lines]
    )
    typer.echo(result.to_json().encode().rstrip() if as_json else result.to_text(terminal_width(), verbose))
    say(f"Wrote {result.index}", err=as_json)
    if result.failures:
        raise typer.Exit(CRASH if any(line.crashed for line in result.failures) else BAD_INPUT)
    if fail_on != FailOn.NEVER and (unordered := [line.dataset for line in result.lines if line.assumed]):
        raise InputError(
            f"The names of the versions in {listing(unordered)} do not say which came first, and --fail-on depends on "
            "it. Name the version in use with --incumbent, or list the versions in a manifest."
        )
    statuses = (fail_on.status(line.verdict, bool(line.doubt)) for line in result.lines if line.new and line.verdict)
    status = min(filter(None, statuses), default=0)  # a reject (3) comes before an inconclusive verdict (4)
    if not status and fail_on != FailOn.NEVER and result.unsettled:
        raise InputError(" ".join(f"{line.dataset}/{line.version}: {line.unsettled}" for line in result.unsettled))
    raise typer.Exit(ALERT if any(own.alert for own in result.monitored) else status)
