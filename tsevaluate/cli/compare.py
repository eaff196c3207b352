"""`tsevaluate compare`."""

import typer

from tsevaluate.cli.options import Cluster, Failing, Files, Json, Judging, Reports, Scoring, grouped
from tsevaluate.cli.output import deliver
from tsevaluate.cli.reading import Loading
from tsevaluate.cli.status import FailOn
from tsevaluate.cli.trading import Market, Trading
from tsevaluate.errors import InputError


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

        if cluster:
            raise InputError("--cluster reduces tables of forecasts, and trading runs on one machine. Leave it out.")
        decision = compare_signals(files, **keywords, **traded)
    else:
        from tsevaluate.api import comparing

        decision = comparing.compare(files, cluster=cluster, **keywords)
    deliver(decision, reports or (), as_json)
    raise typer.Exit(fail_on.status(decision.verdict))
