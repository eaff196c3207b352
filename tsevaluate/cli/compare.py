"""`tsevaluate compare`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import typer

from tsevaluate.cli.options import Cluster, Failing, Files, Json, Judging, Loading, Reports, Scoring, grouped
from tsevaluate.cli.status import FailOn
from tsevaluate.cli.trading import Market, Trading

if TYPE_CHECKING:
    from tsevaluate.api.decision import Decision


@grouped
def compare(
    *,
    files: Files,
    judging: Judging,
    reports: Reports = None,
    as_json: Json = False,
    fail_on: Failing = FailOn.NOT_ACCEPT,
    scoring: Scoring,
    loading: Loading,
    cluster: Cluster = None,
    market: Market,
    trading: Trading,
) -> None:
    """Say whether a candidate should replace the incumbent."""
    keywords = {**judging.keywords(), **scoring.keywords(), **loading.keywords()}
    if traded := market.keywords() | trading.keywords():
        from tsevaluate.api.trading_gate import compare_signals

        decision = compare_signals(files, **keywords, **traded)
    else:
        from tsevaluate.api import comparing

        decision = comparing.compare(files, cluster=cluster, **keywords)
    deliver(decision, reports or (), as_json)
    raise typer.Exit(fail_on.status(decision.verdict))


def deliver(decision: "Decision", reports: Sequence[str], as_json: bool) -> None:
    """Write the reports first, so that no verdict is printed by a run that then fails."""
    from tsevaluate.report.terminal import show_decision
    from tsevaluate.report.text import printable

    for path in reports:
        decision.save(path)
    if as_json:
        typer.echo(decision.to_json().encode(), nl=False)
    else:
        show_decision(decision.record)
    for path in reports:
        typer.echo(f"Wrote {printable(path)}", err=as_json)
