"""`tsevaluate verify`."""

from typing import Annotated

import typer

from tsevaluate.cli.options import Files, Loading, Market, grouped
from tsevaluate.cli.output import say
from tsevaluate.cli.status import REJECT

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
    if differences := verifying.verify(saved, files, **loading, **market):
        say("NOT VERIFIED: the record differs from what these data give.")
        say(*(f"  {difference}" for difference in differences[:_MOST_SHOWN]))
        if len(differences) > _MOST_SHOWN:
            say(f"  There are {len(differences) - _MOST_SHOWN:,} more differences.")
        raise typer.Exit(REJECT)
    say("Verified: these data and the recorded policy give the same verdict and the same figures.")
    if made.lock:
        say(f"Not checked: that the policy was locked on {made.lock.date}. The lock file's history can show that.")
