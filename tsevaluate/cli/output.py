"""What the commands print."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import typer

from tsevaluate.report.text import printable

if TYPE_CHECKING:
    from tsevaluate.api.decision import Decision


def say(*lines: str, err: bool = False) -> None:
    """Lines that may hold users' text."""
    for line in lines:
        typer.echo(printable(line), err=err)


def deliver(decision: "Decision", reports: Sequence[str], as_json: bool, verbose: bool = False) -> None:
    """Write the reports first, so that no verdict is printed by a run that then fails."""
    from tsevaluate.report.terminal import show_decision

    for path in reports:
        decision.save(path)
    if as_json:
        typer.echo(decision.to_json().encode(), nl=False)
    else:
        show_decision(decision.record, verbose, lines_after=len(reports))
    say(*(f"Wrote {path}" for path in reports), err=as_json)
