"""The trading demo: two simple signals on the real index data that the arch package ships."""

from importlib.util import find_spec
from pathlib import Path

import polars as pl

from tsevaluate.api.decision import Decision
from tsevaluate.api.trading_gate import compare_signals


def index_prices() -> pl.DataFrame:
    """Daily closes of the S&P 500 and the NASDAQ Composite, 1999 to 2018, as packaged in arch by Kevin Sheppard.

    Returns
    -------
    polars.DataFrame
        A row for each trading day.

    Examples
    --------
    >>> index_prices().columns
    ['date', 'sp500', 'nasdaq']
    """
    spec = find_spec("arch")  # importing arch takes seconds, and only its files are needed
    assert spec is not None and spec.origin is not None
    folder = Path(spec.origin).parent / "data"
    sp500, nasdaq = (
        pl.read_csv(folder / name / f"{name}.csv.gz").select(
            pl.col("Date").str.to_date("%m/%d/%Y").alias("date"), pl.col("Adj Close").alias(name)
        )
        for name in ("sp500", "nasdaq")
    )
    return sp500.join(nasdaq, on="date").sort("date")


def trading_demo() -> Decision:
    prices, closes = index_prices(), pl.exclude("date")
    signals = {
        "momentum": prices.with_columns(closes.pct_change(252)),
        "reversal": prices.with_columns(-closes.pct_change(5)),
    }
    name = "Demo: one-week reversal against one-year momentum, on the S&P 500 and NASDAQ"
    decision = compare_signals(
        signals, prices=prices, h=5, cost_bps=2, incumbent="momentum", name=name, source="An example figure"
    )
    decision.record.notes.append(
        "The prices are real daily closes from 1999 to 2018, packaged in arch by Kevin Sheppard. They omit dividends."
    )
    decision.record.provenance.command = "tsevaluate demo trading"
    return decision
