"""`tsevaluate signal`, `spanning` and `var`. They give findings and no verdict, so their exit status is 0."""

import dataclasses
from typing import Annotated, Any

import typer
from typer import Argument, Option

from tsevaluate.cli.options import Json
from tsevaluate.cli.output import say

Table = Annotated[str, Argument(metavar="FILE", help="A row for each period, and a column for each series.")]
Alpha = Annotated[float, Option(metavar="RATE", help="The chance of a false alarm. 0.05 gives 95% intervals.")]
Overlap = Annotated[int, Option("--horizon", metavar="STEPS", help="The rows that each return covers.")]


def signal(
    *,
    file: Annotated[str, Argument(metavar="FILE", help="A signal by date and asset.")],
    prices: Annotated[str | None, Option(metavar="FILE", help="The assets' prices.")] = None,
    returns: Annotated[str | None, Option(metavar="FILE", help="One-period returns, in place of prices.")] = None,
    log_returns: Annotated[str | None, Option(metavar="FILE", help="Log returns, in place of prices.")] = None,
    returns_in: Annotated[str | None, Option(metavar="shares|percent", help="The unit of the returns.")] = None,
    horizons: Annotated[
        list[int] | None, Option("--horizon", metavar="STEPS", help="By default 1, 5 and 21. Repeatable.")
    ] = None,
    quantiles: Annotated[int, Option("--quantile-count", metavar="N", help="Parts to sort the assets into.")] = 5,
    groups: Annotated[
        str | None, Option(metavar="FILE|COLUMN", help="Each asset's group: a file of two columns, or a column.")
    ] = None,
    group_neutral: Annotated[bool, Option("--group-neutral", help="Take each group's mean out.")] = False,
    exposures: Annotated[
        list[str] | None, Option("--exposure", metavar="FILE", help="By date and asset, to regress out. Repeatable.")
    ] = None,
    lag: Annotated[int, Option(metavar="STEPS", help="The periods from a signal to its trade.")] = 0,
    alpha: Alpha = 0.05,
    as_json: Json = False,
) -> None:
    """Does a signal rank assets by their later returns?"""
    from tsevaluate.api.signal_analysis import USUAL_HORIZONS, analyze_signal

    market: dict[str, Any] = {
        "prices": prices,
        "returns": returns,
        "log_returns": log_returns,
        "returns_in": returns_in,
    }
    found = analyze_signal(
        file,
        **market,
        horizons=horizons or USUAL_HORIZONS,
        quantiles=quantiles,
        groups=groups,
        group_neutral=group_neutral,
        exposures={path: path for path in exposures} if exposures else None,
        lag=lag,
        alpha=alpha,
    )
    _show(found, as_json, by_period=("ic", "spread", "lines"))
    if found.by_group is not None and not as_json:
        for row in found.by_group.iter_rows(named=True):
            say("In {group}, at horizon {horizon}: rank IC {ic:.3f} ({ic_low:.3f} to {ic_high:.3f}).".format(**row))


def spanning(
    *,
    file: Table,
    strategy: Annotated[str, Option("--candidate", metavar="COLUMN", help="The strategy's excess returns.")],
    benchmarks: Annotated[
        list[str], Option("--benchmark", metavar="COLUMN", help="The returns of your book or a factor. Repeatable.")
    ],
    h: Overlap = 1,
    periods_per_year: Annotated[
        float | None, Option(metavar="N", help="Periods in a year, if the dates do not say.")
    ] = None,
    alpha: Alpha = 0.05,
    as_json: Json = False,
) -> None:
    """Does a strategy add to the book, or to factors?"""
    from tsevaluate.api.return_tests import columns_of, spanning_test

    own, *others = columns_of(file, [strategy, *benchmarks])
    named = dict(zip(benchmarks, others, strict=True))
    found = spanning_test(own, named, h=h, periods_per_year=periods_per_year, alpha=alpha)
    _show(found, as_json)
    if not as_json:
        say(*(f"Its beta to {name} is {beta:.3g}." for name, beta in found.betas.items()))


def var(
    *,
    file: Table,
    actual: Annotated[str, Option(metavar="COLUMN", help="The returns, or profits in money.")],
    quantile: Annotated[str, Option("--var", metavar="COLUMN", help="Their forecast quantile. A loss is negative.")],
    shortfall: Annotated[str | None, Option("--es", metavar="COLUMN", help="Their expected shortfall.")] = None,
    level: Annotated[float, Option(metavar="SHARE", help="The chance of a breach.")] = 0.01,
    h: Overlap = 1,
    alpha: Alpha = 0.05,
    as_json: Json = False,
) -> None:
    """Is a value at risk breached as often as it says, and not in clusters?"""
    from tsevaluate.api.return_tests import columns_of, var_backtest

    returns, forecast, *es = columns_of(file, [actual, quantile, shortfall] if shortfall else [actual, quantile])
    _show(var_backtest(returns, forecast, level, *es, h=h, alpha=alpha), as_json, by_period=("losses",))


def _show(result: Any, as_json: bool, by_period: tuple[str, ...] = ()) -> None:
    """The sentence, or the figures as JSON, without those that have a value for each period."""
    if not as_json:
        return say(*str(result).splitlines())
    import msgspec

    names = [field.name for field in dataclasses.fields(result) if field.name not in by_period]
    figures = {name: getattr(result, name) for name in names}
    typer.echo(msgspec.json.encode(figures, enc_hook=lambda table: table.to_dicts()))
