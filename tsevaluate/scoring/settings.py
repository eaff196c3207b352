"""The choices that scoring takes beside the metric."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tsevaluate.errors import InputError

Level = str | Sequence[str]  # "total", "series", or the columns to sum by


@dataclass(frozen=True)
class Settings:
    """A cost, a season or a weight is a number or the name of a column."""

    season: int | str | None = None
    shortage_cost: float | str | None = None
    excess_cost: float | str | None = None
    forecasts_are: Literal["orders", "means"] | None = None
    service_level: float | None = None  # the share of periods that safety stock is to cover, at least
    weight: str | None = None  # a column, or "volume"
    price: str | None = None  # turns volume into value
    lead_time: int | None = None
    total_by: Literal["week", "month", "quarter", "year"] | None = None
    hierarchy: Sequence[Level] | None = None
    blank_totals: bool = False  # a member that one model lacks blanks its totals, and is not left out for all
    benchmark: str | None = None  # the model or baseline that relative MAE and OWA divide by
    miss_cost: float | str | None = None
    false_alarm_cost: float | str | None = None
    threshold: float | Mapping[str, float] | None = None  # flag an event from this value up; one for all, or by model
    prevalence: float | None = None  # the share of events in use, where the table's differs

    def __post_init__(self) -> None:
        for name in ("season", "lead_time"):
            value = getattr(self, name)
            column = name == "season" and isinstance(value, str)
            if not (value is None or column or (isinstance(value, int | np.integer) and 1 <= value <= 10**9)):
                raise InputError(f"{name} must be a whole number of steps, 1 or more, not {value!r}.")
        for name in ("shortage_cost", "excess_cost", "miss_cost", "false_alarm_cost"):
            value = getattr(self, name)
            if not (value is None or isinstance(value, str) or 0 <= value < np.inf):
                raise InputError(f"{name} must be a number, 0 or more, or the name of a column, not {value!r}.")
        for one, other in (("shortage_cost", "excess_cost"), ("miss_cost", "false_alarm_cost")):
            if getattr(self, one) == 0 and getattr(self, other) == 0:
                raise InputError(f"{one} and {other} are both 0, so nothing costs anything. Give the real costs.")
        for value in self.threshold.values() if isinstance(self.threshold, Mapping) else [self.threshold]:
            if not (value is None or (isinstance(value, int | float | np.number) and not np.isnan(value))):
                raise InputError(f"threshold must be a number, or a number for each model, not {value!r}.")
        if self.prevalence is not None and not 0 < self.prevalence < 1:
            raise InputError(f"prevalence is a share between 0 and 1, such as 0.002, not {self.prevalence!r}.")
        if self.total_by not in (None, "week", "month", "quarter", "year"):
            raise InputError(f'total_by must be "week", "month", "quarter" or "year", not {self.total_by!r}.')
        if self.total_by and self.lead_time:
            raise InputError("lead_time and total_by each say what to add up. Keep one.")
        if self.forecasts_are not in (None, "orders", "means"):
            raise InputError(f'forecasts_are must be "orders" or "means", not {self.forecasts_are!r}.')
        if self.service_level is not None and not 0 < self.service_level < 1:
            raise InputError(f"service_level is a share between 0 and 1, such as 0.97, not {self.service_level!r}.")

    @property
    def columns(self) -> list[str]:
        """The columns that these settings name. They are no forecasts."""
        named = (self.season, self.shortage_cost, self.excess_cost, self.weight, self.price)
        return [name for name in (*named, self.miss_cost, self.false_alarm_cost) if isinstance(name, str)]
