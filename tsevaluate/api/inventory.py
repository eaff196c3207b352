"""`simulate_inventory`: the stock that each model would have held."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
import polars as pl

from tsevaluate.api.hints import column_hints
from tsevaluate.api.loading import ColumnRoles, as_forecasts
from tsevaluate.errors import InputError
from tsevaluate.inventory.rule import Inventory
from tsevaluate.inventory.schedule import with_censoring
from tsevaluate.inventory.simulation import Simulation
from tsevaluate.keywords import ReadingKeywords
from tsevaluate.scoring.baselines import BASELINES
from tsevaluate.scoring.metrics.demand import above
from tsevaluate.scoring.settings import Settings
from tsevaluate.scoring.totals import prepare


def simulate_inventory(
    forecasts: Any,
    inventory: Inventory,
    history: Any = None,
    *,
    models: str | Sequence[str] | None = None,
    columns: ColumnRoles | None = None,
    h: int | None = None,
    **reading: Unpack[ReadingKeywords],
) -> Any:
    """Order to each model's forecasts, carry the stock from period to period, and cost it.

    Parameters
    ----------
    forecasts
        A `Forecasts`, or anything that `load` takes.
    inventory
        The replenishment rule and its costs.
    history
        Earlier actuals. The first safety stocks rest on them, until a model has errors of its own.
    models
        The models and baselines to run. By default, every model in the table.
    columns, h, **reading
        How the table is read, as for `load`.

    Returns
    -------
    DataFrame
        A row for each model, series and time. `ordered` is the order placed just before the period, and `on_hand` the
        stock at its end. `short` is the sales lost in it, or the backorders at its end. `cost` adds up holding,
        shortage and ordering. Periods with no actual have no row, nor has the warm-up without `start`.

    Examples
    --------
    >>> import polars as pl, tsevaluate as tse
    >>> table = pl.DataFrame({"time": [1, 2, 3], "actual": [8, 13, 9], "v1": [10, 10, 10]})
    >>> stock = tse.Inventory(lead_time=0, holding_cost=0.5, shortage_cost=2, safety_periods=0)
    >>> tse.simulate_inventory(table, stock).select("ordered", "on_hand", "short", "cost").rows()
    [(10.0, 2.0, 0.0, 1.0), (8.0, 0.0, 3.0, 6.0), (10.0, 1.0, 0.0, 0.5)]
    """
    if not isinstance(inventory, Inventory):
        raise InputError(f"inventory must be a tse.Inventory, not {type(inventory).__name__}.")
    named = [models] if isinstance(models, str) else list(models or ())
    hints = column_hints(
        [name for name in named if name not in BASELINES], inventory.columns, complete=False, metrics=[]
    )
    loading = {"history": history, "columns": columns, "h": h, **reading}
    table = with_censoring(as_forecasts(forecasts, loading, **hints), inventory)
    table.require(name for name in named if name not in BASELINES)
    named = named or [name for name in table.models if name not in inventory.columns]
    context = prepare(table, named, Settings(), [name for name in named if name not in table.models])
    simulation = Simulation(context, inventory)
    rows = simulation.rows
    if not (known := ~np.isnan(table.actual.take(rows))).any():
        raise InputError(f"{table.name}: no period with an actual is left after the warm-up. Give --history FILE.")
    periods = pl.DataFrame(
        {"series": table.series_names.gather(table.series.take(rows)), "time": table.shown_times(table.time.take(rows))}
    )
    frames = (periods.select(pl.lit(name).alias("model"), pl.all(), **_costed(simulation, name)) for name in named)
    return table.like_input(pl.concat(frame.filter(known) for frame in frames))


def _costed(simulation: Simulation, model: str) -> dict[str, pl.Series]:
    stock, demand = simulation.run(model), simulation.table.actual.take(simulation.rows)
    on_hand, short = above(stock.available, demand), above(demand, stock.available)
    cost = on_hand * simulation.setting("holding_cost") + short * simulation.setting("shortage_cost")
    cost += (stock.ordered > 0) * simulation.setting("order_cost")
    columns = {"on_hand": on_hand, "ordered": stock.ordered, "short": short, "cost": cost}
    if stock.blank is not None:  # until its first forecast, a model holds no stock of its own
        series = pl.Series(simulation.table.series.take(simulation.rows))
        seen = pl.DataFrame({"series": series, "forecast": ~stock.blank})
        begun = seen.select(pl.col("forecast").cum_max().over("series")).to_series().to_numpy()
        columns = {name: np.where(begun, values, np.nan) for name, values in columns.items()}
    return {name: pl.Series(values, nan_to_null=True) for name, values in columns.items()}
