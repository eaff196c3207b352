"""`tsevaluate verify`."""

from typing import Annotated

import typer

from tsevaluate.cli.options import Files, grouped
from tsevaluate.cli.output import say
from tsevaluate.cli.reading import Loading
from tsevaluate.cli.status import REJECT
from tsevaluate.cli.trading import Market
from tsevaluate.version import __version__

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
    from tsevaluate.api.decision import Decision

    saved = Decision.load(record)
    made = saved.record.provenance
    if differences := verifying.verify(saved, files, **loading.keywords(), **market.keywords()):
        say(f"NOT VERIFIED: the record differs from what these data give, in {len(differences):,} places.")
        say(*(f"  {difference}" for difference in differences[:_MOST_SHOWN]))
        if made.version != __version__:
            say(f"Release {made.version} made the record, and this is {__version__}. Try that release.")
        raise typer.Exit(REJECT)
    say("Verified: these data and the recorded policy give the same verdict and the same figures.")
    if made.lock:
        say(f"Not checked: that the policy was locked on {made.lock.date}. The lock file's history can show that.")
