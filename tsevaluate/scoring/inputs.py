"""A table with its settings, and what follows from those two: seasons, histories, costs, weights and order levels."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from tsevaluate.data.codes import group
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.errors import InputError, listing
from tsevaluate.parallel.threads import cached_property
from tsevaluate.scoring import scales
from tsevaluate.scoring.baselines import HistoryAtOrigin
from tsevaluate.scoring.past_errors import baseline_margins, table_margins
from tsevaluate.scoring.settings import Settings


class Overall(Protocol):
    """All that scoring a series needs to know of the other series."""

    @property
    def uneven_cost(self) -> bool: ...

    @property
    def longest_horizon(self) -> int: ...


@dataclass(frozen=True, eq=False)
class ScoringInputs(ABC):
    """A table, the models and baselines to score on it, and the settings to score them with."""

    table: Forecasts
    models: tuple[str, ...]
    settings: Settings = field(default_factory=Settings)
    baselines: Mapping[str, str] = field(default_factory=dict)  # the rule behind each baseline's name
    whole: Overall | None = None  # where the table is one part of a larger one
    seeds: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the columns of a model's training runs
    pools: np.ndarray | None = None  # rows are ranked among those with the same number; -1 is left out

    @abstractmethod
    def column(self, name: str | float, model: str) -> Any:
        """A whole column as `model` sees it, or one number that holds for all rows. A number names a quantile."""

    def shared(self, name: str) -> Any:
        """A column that is the same for every model."""
        return self.column(name, "")

    @cached_property
    def levels(self) -> tuple[float, ...]:
        given = {
            model: set(self.table.quantiles.get(model, ())) for model in self.models if model not in self.baselines
        }
        shared = set.intersection(*given.values()) if given else set()
        if not shared:
            lacking = [model for model, levels in given.items() if not levels]
            cause = f"{listing(lacking)} gave no quantiles" if lacking else "the models share no quantile level"
            raise InputError(
                f"{self.table.name}: {cause}. Name the models that have them, or use a metric such as mae. "
                "If an interval states no level, add --interval-width."
            )
        return tuple(sorted(shared))

    @cached_property
    def season(self) -> int | np.ndarray:
        season, table = self.settings.season, self.table
        if not isinstance(season, str):
            return season or table.calendar.season
        by_row, by_series = self._not_negative(season), np.ones(table.n_series, np.int64)
        by_series[table.series] = np.maximum(np.nan_to_num(by_row), 1)
        return by_series

    @cached_property
    def known(self) -> HistoryAtOrigin:
        return HistoryAtOrigin.of(self.table, self.season)

    @cached_property
    def at_runs(self) -> HistoryAtOrigin:
        """The first step from each of the table's runs."""
        series, origin = self.table.heads
        return replace(self.known, track=self.table.history.tracks(series, origin), origin=origin, time=origin + 1)

    @cached_property
    def at_origins(self) -> HistoryAtOrigin:
        """One target for each of the table's windows, for what does not depend on the horizon."""
        return self.at_runs.at(self.table.windows[0])

    @cached_property
    def since_first_sale(self) -> HistoryAtOrigin:
        return replace(self.at_origins, history=self.table.history.from_first_sale(), season=1)

    @cached_property
    def windows(self) -> np.ndarray:
        """A code for each row's series and origin. Rows in different `pools` get different codes."""
        windows = self.table.runs.spread(self.table.windows[1])
        return windows if self.pools is None else group([windows, self.pools])[1]

    @property
    def weighting(self) -> str:
        """A sentence, if a column weighs the rows just because of its name."""
        named = "weight" in self.table.extras and not (self.settings.weight or self.settings.hierarchy)
        return 'Rows are weighted by the column "weight". To stop that, give --column ignore=weight.' if named else ""

    def has(self, name: str) -> bool:
        """Whether a cost or a weight was given, as a setting or as a column of that name."""
        return getattr(self.settings, name) is not None or name in self.table.extras

    @cached_property
    def longest_horizon(self) -> int:
        return self.whole.longest_horizon if self.whole else int(self.table.horizon.max())

    @cached_property
    def uneven_cost(self) -> bool:
        if self.whole:
            return self.whole.uneven_cost
        costed = self.has("shortage_cost") or self.has("excess_cost")
        return costed and bool(np.any(np.abs(self.shared("shortage_cost") - self.shared("excess_cost")) > 0))

    @cached_property
    def order_level(self) -> Any:
        """The quantile of demand that it is cheapest to order, raised to any service level. None without either."""
        if not self.uneven_cost:
            return self.settings.service_level
        shortage, excess = self.shared("shortage_cost"), self.shared("excess_cost")
        with np.errstate(invalid="ignore"):
            level = np.nan_to_num(np.divide(shortage, shortage + excess), nan=0.5)
        return np.clip(level, self.settings.service_level or 0.001, max(0.999, self.settings.service_level or 0))

    def margins(self, model: str, levels: np.ndarray, as_safety_stock: bool) -> np.ndarray:
        """Baselines learn from the whole history, unless they stand beside models that have only their own rows.

        Safety stock on a mean covers the spread of its errors. It leaves the bias, which is the model's to answer for.
        """
        means = self.settings.forecasts_are == "means"
        if model in self.baselines and not (means or self.settings.lead_time or self.settings.total_by):
            return baseline_margins(self.known, self.baselines[model], levels)
        cautious, forecast = bool(self.settings.service_level), self.column("forecast", model)
        return table_margins(self.table, forecast, levels, cautious=cautious, keep_bias=means and as_safety_stock)

    def raised(self, model: str, levels: np.ndarray, as_safety_stock: bool = True) -> np.ndarray:
        """A forecast moved to quantile levels. One for a series that has never been negative stops at zero."""
        values, never_negative = self.margins(model, levels, as_safety_stock), self.shared("never_negative")
        values += self.column("forecast", model)
        return np.maximum(values, 0 if never_negative.all() else np.where(never_negative, 0, -np.inf), out=values)

    def _not_negative(self, name: str) -> np.ndarray:
        values = self.table.number(name)
        bad = ~((values >= 0) & (values < np.inf)) & ~np.isnan(self.table.actual)
        if bad.any():
            row = int(bad.argmax())
            found = "blank" if np.isnan(values[row]) else f"{values[row]:g}"
            raise InputError(
                f'{self.table.name}: column "{name}" is {found} for {self.table.describe(row)} ({bad.sum():,} in all). '
                "Give each row a number, 0 or more."
            )
        return values

    def cost(self, name: str) -> Any:
        if not self.has(name):
            raise InputError(
                "Scoring in money needs both costs: give --shortage-cost and --excess-cost, "
                f"each a number or a column. {name} is missing."
            )
        value = getattr(self.settings, name)
        return self._not_negative(value or name) if value is None or isinstance(value, str) else float(value)

    def weight(self, by: str | None) -> np.ndarray | None:
        if by in self.models:
            raise InputError(
                f'"{by}" is one of the models being scored, so it cannot also be the weight. Name another.'
            )
        if by == "volume" and by not in self.table.extras:
            volume = self.table.by_window(scales.volume(self.at_origins, self.longest_horizon))
            return volume * self._not_negative(self.settings.price) if self.settings.price else volume
        return self._not_negative(by or "weight") if by or "weight" in self.table.extras else None
