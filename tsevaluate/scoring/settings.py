"""The choices that scoring takes beside the metric."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tsevaluate.errors import InputError
from tsevaluate.keywords import MetricSettings

Level = str | Sequence[str]  # "total", "series", or the columns to sum by


@dataclass(frozen=True)
class Settings(MetricSettings):
    """The keys of a policy that metrics read, and two more. A cost, a season or a weight is a number or a column."""

    service_level: float | None = None  # the share of periods that safety stock is to cover, at least
    blank_totals: bool = False  # a member that one model lacks blanks its totals, and is not left out for all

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
