"""The replenishment rule and its costs, which every model runs under."""

import math
import numbers
import re
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from tsevaluate.errors import InputError, listing
from tsevaluate.io.readers.numbers import read_numbers
from tsevaluate.io.readers.options import ReadOptions
from tsevaluate.io.sources import read_tables

STARTING_STOCK = re.compile(r"on_hand|due_[1-9]\d{0,5}")
MOST_STEPS = 100_000  # a longer lead time or review period is a slip, and would size arrays beyond memory


@dataclass(frozen=True)
class Range:
    """The values that a setting may take."""

    words: str
    least: float = 0.0
    most: float = math.inf
    above_least: bool = False
    whole: bool = False

    def holds(self, values: Any) -> Any:
        inside = (values > self.least if self.above_least else values >= self.least) & (values < self.most)
        return inside & (values == np.floor(values)) if self.whole else inside


_AMOUNT = Range("a number, 0 or more")
RANGES = {
    "lead_time": Range("a whole number of steps, 0 or more", most=MOST_STEPS, whole=True),
    "review_period": Range("a whole number of steps, 1 or more", least=1, most=MOST_STEPS, whole=True),
    "holding_cost": _AMOUNT,
    "shortage_cost": _AMOUNT,
    "order_cost": _AMOUNT,
    "service_level": Range("a share between 0 and 1, such as 0.95", most=1, above_least=True),
    "safety_periods": Range("a number of periods, 0 or more", most=MOST_STEPS),
    "pack_size": Range("a number above 0", above_least=True),
}
_REQUIRED = ("lead_time", "holding_cost", "shortage_cost", "order_cost")


@dataclass(frozen=True)
class Inventory:
    """How forecasts become orders, and what stock costs. Any number may instead name a column, for a value by series.

    At each origin, stock on hand and on order is brought up to the forecast over the lead time and the review period,
    plus safety stock. docs/stock.md gives the rule in full.

    Parameters
    ----------
    lead_time
        Whole periods between an order and its delivery. With 0, an order serves the period after its origin.
    holding_cost
        For a unit on the shelf at the end of a period.
    shortage_cost
        For a unit of lost sales, or for a unit on backorder at the end of a period.
    service_level
        The chance of no stockout before the next delivery, which sets the safety stock. By default the costs set it.
    safety_periods
        Safety stock as this many more periods of the forecast, in place of a service level.
    unmet
        Whether demand that finds no stock is lost, or waits.
    pack_size
        Orders are rounded to the nearest multiple of this.
    order_cost
        For placing an order, whatever its size.
    start
        A file or frame of the series' key, `on_hand`, `due_1`, `due_2` and so on, at each series' first origin.
    review_period
        Periods between orders. By default an order is placed at every origin.
    in_stock
        A column that is false where the shelf was empty, so that sales may have been below demand.
    backorder_where
        A column that is true for the series whose unmet demand waits, where that of the others is lost.

    Examples
    --------
    >>> import tsevaluate as tse
    >>> tse.Inventory(lead_time="supplier_weeks", holding_cost=0.2, shortage_cost="margin").columns
    ['supplier_weeks', 'margin']
    """

    lead_time: int | str = 2
    holding_cost: float | str = 0.2
    shortage_cost: float | str = 1.0
    service_level: float | str | None = None
    safety_periods: float | str | None = None
    unmet: Literal["lost", "backorder"] = "lost"
    pack_size: float | str | None = None
    order_cost: float | str = 0.0
    start: Any = None
    review_period: int | str | None = None
    in_stock: str | None = None
    backorder_where: str | None = None

    def __post_init__(self) -> None:
        for name, allowed in RANGES.items():
            value = getattr(self, name)
            if isinstance(value, str) or (value is None and name not in _REQUIRED):
                continue
            if isinstance(value, bool) or not isinstance(value, numbers.Real) or not allowed.holds(value):
                raise InputError(f"{name} must be {allowed.words}, or the name of a column, not {value!r}.")
            if allowed.whole:  # 2.0, as a frame gives it
                object.__setattr__(self, name, math.floor(value))
        for name in ("in_stock", "backorder_where"):
            if not isinstance(value := getattr(self, name), str | None):
                raise InputError(f"{name} must be the name of a true-or-false column, not {value!r}.")
        if self.unmet not in ("lost", "backorder"):
            raise InputError(
                f'unmet must be "lost" or "backorder", not {self.unmet!r}. Where it differs by series, name a '
                "true-or-false column as backorder_where."
            )
        if self.unmet == "backorder" and self.backorder_where:
            raise InputError('unmet is "backorder" for every series, and backorder_where picks some. Keep one.')
        if self.service_level is not None and self.safety_periods is not None:
            raise InputError("service_level and safety_periods each set the safety stock. Keep one.")
        if self.holding_cost == self.shortage_cost == self.order_cost == 0:
            raise InputError("holding_cost and shortage_cost are both 0, so nothing costs anything. Give real costs.")

    @property
    def columns(self) -> list[str]:
        """The columns that the rule names. They are no forecasts."""
        named = [*(getattr(self, name) for name in RANGES), self.in_stock, self.backorder_where]
        return [name for name in named if isinstance(name, str)]


def read_start(source: Any) -> dict[str, list[Any]]:
    """The starting stock as plain columns: keys as text, and amounts as numbers."""
    tables = read_tables(source, ReadOptions())
    if len(tables) != 1:
        raise InputError(f"The starting stock must be one table, not {len(tables):,}. Name one file.")
    table = tables[0]
    if "on_hand" not in table.columns:
        raise InputError(
            f'The starting stock has no column "on_hand", only {listing(table.columns)}. Give the series\' key, '
            "on_hand, and due_1, due_2 and so on for orders on their way."
        )
    keys = [name for name in table.columns if not STARTING_STOCK.fullmatch(name)]
    if keys and table.typed_by_hand:  # read again, so that a key such as 007 keeps its zeros
        table = read_tables(source, ReadOptions(columns={"series": keys}))[0]
    return {name: (table.text(name) if name in keys else read_numbers(table, name)).to_list() for name in table.columns}
