"""`tsevaluate score`."""

from typing import Annotated

import typer

from tsevaluate.cli.options import Cluster, Files, Json, Loading, Scoring, grouped
from tsevaluate.cli.output import say


@grouped
def score(
    *,
    files: Files,
    metrics: Annotated[
        list[str] | None, typer.Option("--metric", metavar="NAME", help="A metric, such as mae or wape. Repeatable.")
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="series, horizon, origin, a segment, abc or xyz. Repeatable."),
    ] = None,
    models: Annotated[
        list[str] | None, typer.Option("--model", metavar="NAME", help="A model or a baseline. Repeatable.")
    ] = None,
    output: Annotated[
        str | None, typer.Option(metavar="FILE", help="Also write the table as .csv, .xlsx, .parquet or .json.")
    ] = None,
    as_json: Json = False,
    scoring: Scoring,
    loading: Loading,
    cluster: Cluster = None,
) -> None:
    """Score each model, overall or by group."""
    from tsevaluate.api.scoring import score_with_notes
    from tsevaluate.report.terminal import show_scores

    _, frame, notes = score_with_notes(files, metrics, by, models, scoring | loading, cluster, output)
    if not as_json:
        return show_scores(frame, notes)
    typer.echo(frame.write_json().encode())
    say(*notes, err=True)
