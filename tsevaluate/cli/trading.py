"""The options that make `compare` judge trading signals."""

from dataclasses import dataclass
from typing import Annotated

from typer import Option

from tsevaluate.cli.options import Flags

Cost = Annotated[str | None, Option(metavar="BPS|FILE", help="Trading: basis points, or a table of them by date.")]


@dataclass(frozen=True)
class Market(Flags):
    """The data beside the signals, which `verify` needs too."""

    title = "Trading: the market"

    prices: Annotated[str | None, Option(metavar="FILE", help="Trade FILE... as signals on these prices.")] = None
    returns: Annotated[str | None, Option(metavar="FILE", help="Or on these one-period simple returns.")] = None
    log_returns: Annotated[str | None, Option(metavar="FILE", help="Or on these one-period log returns.")] = None
    cost_bps: Cost = None
    spread_bps: Cost = None
    slippage_bps: Cost = None
    borrow_bps_per_year: Cost = None


@dataclass(frozen=True)
class Trading(Flags):
    title = "Trading: the strategy"

    rule: Annotated[str | None, Option(metavar="NAME", help="From forecast to position. sign by default.")] = None
    lag: Annotated[int | None, Option(metavar="STEPS", help="Periods from a forecast to its trade.")] = None
    band: Annotated[float | None, Option(help="For dead_band: stay flat up to this forecast.")] = None
    scale: Annotated[float | None, Option(help="For proportional: the forecast of a full position.")] = None
    volatility_per_year: Annotated[float | None, Option(help="For volatility_target, such as 0.1.")] = None
    window: Annotated[int | None, Option(help="For volatility_target: the periods that it is measured on.")] = None
    share: Annotated[float | None, Option(help="For long_short: the share of assets on each side.")] = None
    risk_free_per_year: Annotated[float | None, Option(metavar="SHARE", help="What cash earns, such as 0.04.")] = None
    periods_per_year: Annotated[float | None, Option(help="Where the dates do not say.")] = None
    returns_in: Annotated[str | None, Option(metavar="shares|percent", help="percent: a return of 2 is 2%.")] = None
    promotion: Annotated[str | None, Option(metavar="three-step", help="Also require better direction.")] = None
    signals_are: Annotated[
        str | None,
        Option(metavar="forecasts|returns|levels", help="Or FILE... holds strategies' net returns, or equity curves."),
    ] = None
    actuals_are: Annotated[
        str | None, Option(metavar="returns|log_returns", help="To trade a table of one-step forecasts and actuals.")
    ] = None
