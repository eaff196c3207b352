"""`tsevaluate compare`."""

import typer

from tsevaluate.cli.options import (
    Cluster,
    Drawn,
    Failing,
    Files,
    Json,
    Judging,
    Loading,
    Market,
    Reports,
    Scoring,
    Stocking,
    Strategy,
    Verbose,
    grouped,
)
from tsevaluate.cli.output import deliver
from tsevaluate.cli.status import FailOn
from tsevaluate.errors import InputError


@grouped
def compare(
    *,
    files: Files,
    judging: Judging,
    reports: Reports = None,
    series: Drawn = None,
    verbose: Verbose = False,
    as_json: Json = False,
    fail_on: Failing = FailOn.NOT_ACCEPT,
    scoring: Scoring,
    stocking: Stocking,
    loading: Loading,
    cluster: Cluster = None,
    market: Market,
    strategy: Strategy,
) -> None:
    """Say whether a candidate should replace the incumbent."""
    keywords = {**judging, **scoring, **stocking, **loading}
    if traded := market | strategy:
        from tsevaluate.api.trading_gate import compare_signals

        if cluster:
            raise InputError("--cluster is for tables of forecasts, and trading runs on one machine. Leave it out.")
        decision = compare_signals(files, series=series or (), **keywords, **traded)
    else:
        from tsevaluate.api import comparing

        decision = comparing.compare(files, series=series or (), cluster=cluster, **keywords)
    deliver(decision, reports or (), as_json, verbose)
    undecided = [outcome for outcome in decision.record.outcomes if outcome.verdict == "inconclusive"]
    in_doubt = any(check.doubt for outcome in undecided for check in outcome.checks)
    raise typer.Exit(fail_on.status(decision.verdict, in_doubt))
