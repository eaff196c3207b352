"""From a list of closed trades to one return a period."""

from typing import Any

import numpy as np
import polars as pl

from tsevaluate.data.calendar import DAY, ticks
from tsevaluate.errors import InputError
from tsevaluate.io.sources import read_table
from tsevaluate.stats.inputs import read
from tsevaluate.stats.labels import row_labels, row_order
from tsevaluate.trading.alignment import one_zone_only
from tsevaluate.trading.costs import check_capital
from tsevaluate.trading.grids import polars_times, zone_of


def returns_from_trades(closed: Any, pnl: Any, *, capital: float, dates: Any) -> Any:
    """One return for each of `dates`, from each trade's closing time and its net profit in money.

    A date with no trade earns zero, so that time out of the market counts. Open trades are not marked to market, so
    volatility and drawdown are understated.

    Parameters
    ----------
    closed : dates or times
        When each trade closed.
    pnl : array
        Each trade's net profit, in money.
    capital : float
        The money at the start.
    dates : dates or times
        The end of every period of the record.

    Returns
    -------
    Series or frame
        A Series if `dates` is pandas, and otherwise a polars frame.

    Examples
    --------
    >>> days = ["2024-01-02", "2024-01-03", "2024-01-04"]
    >>> returns_from_trades([days[0], days[2]], [100, -55], capital=1000, dates=days)["return"].round(3).to_list()
    [0.1, 0.0, -0.05]
    """
    capital = check_capital(capital)
    labels = row_labels(closed), row_labels(pnl)
    if labels[0] is not None and labels[1] is not None and not labels[0].equals(labels[1]):
        pnl = pnl.iloc[row_order(*labels, ("closed", "pnl"))]
    times, exits = _times(dates, "dates").unique().sort(), _times(closed, "closed")
    profits = read({"pnl": np.asarray(pnl)}, max_ndim=1)[0].values
    if len(profits) != len(exits):
        raise InputError(f"closed has {len(exits):,} trades and pnl has {len(profits):,}. Give both for each trade.")
    daily = not (ticks(times, wall_clock=True) % DAY).any()
    zones = [zone_of(times), zone_of(exits)]
    if any(zones) and not all(zones) and not daily:
        raise one_zone_only(*(("dates", "closed") if zones[0] else ("closed", "dates")))
    exits = exits.dt.convert_time_zone(str(zones[0])) if all(zones) else exits
    ends, when = (ticks(own, wall_clock=daily or not all(zones)) for own in (times, exits))
    when = when // DAY * DAY if daily else when  # a trade belongs to the day on which it closed
    first_period = ends[1] - ends[0] if len(ends) > 1 else 1  # taken to be as long as the second
    if (outside := (when > ends[-1]) | (when <= ends[0] - first_period)).any():
        raise InputError(
            f"A trade closed at {exits[int(outside.argmax())]}, outside the dates, which run from {times[0]} to "
            f"{times[-1]}. Give every period of the record."
        )
    earned = np.bincount(np.searchsorted(ends, when), profits, len(ends))
    before = capital + np.cumsum(earned) - earned
    if (spent := before + earned <= 0).any():
        raise InputError(f"The trades lose all of the capital by {times[int(spent.argmax())]}. Give the real capital.")
    if not type(dates).__module__.startswith("pandas"):
        return pl.DataFrame({"time": times, "return": earned / before})
    import pandas

    return pandas.Series(earned / before, pandas.Index(times.to_pandas(), name=None), name="return")


def _times(values: Any, name: str) -> pl.Series:
    if getattr(getattr(values, "dtype", None), "kind", "") == "M":
        times = pl.Series("time", values) if values.dtype == "M8[D]" else polars_times(values)
    elif isinstance(values, pl.Series) and values.dtype in (pl.Date, pl.Datetime):
        times = values.rename("time")
    else:
        texts = pl.DataFrame({"time": [str(value) for value in values]})
        times = read_table(texts).to_series() if len(texts) else pl.Series()
        times = times if len(times) == len(texts) else times.clear()  # the reader passes over a row such as "Total"
    if not len(times) or not times.dtype.is_temporal() or times.has_nulls():
        raise InputError(f"{name} must hold dates or times, with none missing.")
    return times
