"""`tsevaluate demo`."""

from enum import StrEnum
from typing import Annotated

import typer

from tsevaluate.cli.options import Json, Reports, Verbose
from tsevaluate.cli.output import deliver


class Demo(StrEnum):
    DEMAND = "demand"
    PERISHABLE = "perishable"
    TRADING = "trading"


def demo(
    kind: Annotated[Demo, typer.Argument(help="Which example to run.")] = Demo.DEMAND,
    reports: Reports = None,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """Judge an example that needs no file or network, and write a report."""
    if kind == Demo.TRADING:
        from tsevaluate.api.trading_demo import trading_demo

        return deliver(trading_demo(), reports or ["tsevaluate-demo-trading.html"], as_json, verbose)
    from tsevaluate.api.examples import perishable_demo, stock_demo

    deliver(
        stock_demo() if kind == Demo.DEMAND else perishable_demo(),
        reports or ["tsevaluate-demo.html"],
        as_json,
        verbose,
    )
