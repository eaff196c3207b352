"""`tsevaluate plot`."""

from pathlib import Path
from typing import Annotated

import typer

from tsevaluate.cli.options import Drawn, Files, Loading, grouped
from tsevaluate.cli.output import say
from tsevaluate.errors import InputError, unknown

_PICTURES = (".png", ".svg", ".pdf")


@grouped
def plot(
    *,
    files: Files,
    series: Drawn = None,
    models: Annotated[
        list[str] | None, typer.Option("--model", metavar="NAME", help="A model to draw. Repeatable.")
    ] = None,
    horizon: Annotated[int | None, typer.Option(metavar="STEPS", help="Draw the forecasts made so far ahead.")] = None,
    periods: Annotated[int | None, typer.Option(metavar="N", help="How many of the latest periods to draw.")] = None,
    output: Annotated[str, typer.Option(metavar="FILE", help="Write .png, .svg or .pdf.")] = "tsevaluate-plot.png",
    loading: Loading,
) -> None:
    """Draw some series, with their history, forecasts and ranges."""
    from tsevaluate.api import plotting
    from tsevaluate.api.loading import as_forecasts
    from tsevaluate.decision.diagnostics.drivers import MOST_PERIODS
    from tsevaluate.io.writing import write_whole

    if (ending := Path(output).suffix.lower()) not in _PICTURES:
        raise InputError(f"{output}: {unknown('format of picture', ending, _PICTURES)}")
    table, periods = as_forecasts(files, loading), MOST_PERIODS if periods is None else periods
    figure = plotting.plot(table, series or (), models=models or (), horizon=horizon, periods=periods)
    write_whole(output, figure.savefig, table.files)
    say(*table.notes, f"Wrote {output}")
