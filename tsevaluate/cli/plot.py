"""`tsevaluate plot`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from tsevaluate.api.settings import DATA
from tsevaluate.cli.options import Drawn, Files, Loading, Market, Strategy, grouped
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
    horizon: Annotated[
        int | None, typer.Option("--at-horizon", metavar="STEPS", help="Draw only the forecasts made so far ahead.")
    ] = None,
    periods: Annotated[int | None, typer.Option(metavar="N", help="How many of the latest periods to draw.")] = None,
    output: Annotated[str, typer.Option(metavar="FILE", help="Write .png, .svg or .pdf.")] = "tsevaluate-plot.png",
    loading: Loading,
    market: Market,
    strategy: Strategy,
) -> None:
    """Draw some series, with their history, forecasts and ranges, or the positions that signals held in them."""
    from tsevaluate.api import plotting
    from tsevaluate.api.loading import as_forecasts
    from tsevaluate.io.sources import files_in
    from tsevaluate.io.writing import write_whole

    if (ending := Path(output).suffix.lower()) not in _PICTURES:
        raise InputError(f"{output}: {unknown('format of picture', ending, _PICTURES)}")
    draw = partial(plotting.plot, series=series or (), models=models or (), horizon=horizon, periods=periods)
    if traded := market | strategy:
        figure, notes = draw(files, **loading, **traded), []
        inputs = files_in([files, *map(traded.get, DATA)])
    else:
        table = as_forecasts(files, loading)
        figure, notes, inputs = draw(table), list(table.notes), list(table.files)
    write_whole(output, figure.savefig, inputs)
    say(*notes, f"Wrote {output}")
