"""`tsevaluate verify`."""

from typing import Annotated

import typer

from tsevaluate.cli.options import Files, Loading, grouped
from tsevaluate.cli.status import REJECT
from tsevaluate.cli.trading import Market
from tsevaluate.report.text import printable

_MOST_SHOWN = 25


@grouped
def verify(
    *,
    record: Annotated[str, typer.Argument(metavar="RECORD", help="A decision saved as JSON.")],
    files: Files,
    loading: Loading,
    market: Market,
) -> None:
    """Work a saved decision out again from its data, and name any difference (exit status 3)."""
    from tsevaluate.api import verifying

    differences = verifying.verify(record, files, **loading.keywords(), **market.keywords())
    if not differences:
        typer.echo("Verified: these data and the recorded policy give the same verdict and the same figures.")
        return typer.echo("The date of any lock is taken from the record: check it against the lock file's history.")
    typer.echo(f"NOT VERIFIED: the record differs from what these data give, in {len(differences):,} places.")
    for difference in differences[:_MOST_SHOWN]:
        typer.echo(f"  {printable(difference)}")
    raise typer.Exit(REJECT)
