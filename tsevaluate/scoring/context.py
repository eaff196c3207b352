"""The columns that terms read. Those that need a whole series (baselines, scales, orders) are made once, when asked."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from tsevaluate.data.codes import any_of, combine, group, missing_in
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.errors import InputError, listing, unknown
from tsevaluate.parallel.threads import cached_property
from tsevaluate.scoring import scales
from tsevaluate.scoring.baselines import HistoryAtOrigin
from tsevaluate.scoring.derived import OWN, RULES, SHARED
from tsevaluate.scoring.metric import Metric
from tsevaluate.scoring.past_errors import baseline_margins, table_margins
from tsevaluate.scoring.settings import Settings

_POOLED = ("placement", "window_mse", "m5_weight")  # columns in which a row depends on the others that are scored


class Overall(Protocol):
    """All that scoring a series needs to know of the other series."""

    @property
    def uneven_cost(self) -> bool: ...

    @property
    def longest_horizon(self) -> int: ...


@dataclass(frozen=True, eq=False)
class ScoringContext:
    """A table, the models and baselines to score on it, and the settings to score them with."""

    table: Forecasts
    models: tuple[str, ...]
    settings: Settings = field(default_factory=Settings)
    baselines: Mapping[str, str] = field(default_factory=dict)  # the rule behind each baseline's name
    made: dict[tuple[str | float, str | None], Any] = field(default_factory=dict)  # by column, and model or None
    whole: Overall | None = None  # where the table is one part of a larger one
    seeds: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the columns of a model's training runs
    pools: np.ndarray | None = None  # rows are ranked among those with the same number; -1 is left out

    def column(self, name: str | float, model: str) -> Any:
        """A whole column as `model` sees it, or one number that holds for all rows."""
        key = (name, model if not isinstance(name, str) or name in OWN or (name, model) in self.made else None)
        if key not in self.made:
            if not isinstance(name, str):
                self.made[key] = self._quantile(name, model)
            elif name in OWN:
                self.made[key] = OWN[name](self, model)
            else:
                self.made[key] = SHARED[name](self) if name in SHARED else self.table.number(name)
        return self.made[key]

    def users_column(self, name: str) -> np.ndarray | None:
        """The table's own column of this name. "forecast" is always that of the model being scored."""
        if name == "forecast" or not (name in self.table.extras or name in self.table.models):
            return None
        if name not in self._users_columns:
            self._users_columns[name] = self.table.number(name)
        return self._users_columns[name]

    @cached_property
    def _users_columns(self) -> dict[str, np.ndarray]:
        return {}

    def release(self, models: Container[str | None]) -> None:
        """Free the history and these models' columns, for the next part to use. They are made again if asked for."""
        if self.whole is None:
            return
        for key in [key for key in self.made if key[1] in models or key[0] == "size"]:
            del self.made[key]
        for holder, name in ((self, "known"), (self, "at_runs"), (self, "at_origins"), (self.table, "history")):
            vars(holder).pop(name, None)

    def shared(self, name: str) -> Any:
        return self.column(name, "")

    def within(
        self, metrics: Iterable[Metric], left_out: np.ndarray | None, *columns: np.ndarray | None
    ) -> "ScoringContext":
        """Ready to score all but `left_out`. Ranks and windows stay among the scored rows that agree in `columns`."""
        if not any(map(pools_rows, metrics)):
            return self
        pools = combine([np.zeros(len(self.table), np.int64), *(c.astype(np.int64) for c in columns if c is not None)])
        made = {key: column for key, column in self.made.items() if key[0] not in _POOLED}
        return replace(self, made=made, pools=pools if left_out is None else np.where(left_out, -1, pools))

    def with_forecasts(self, model: str, rows: np.ndarray, values: np.ndarray) -> "ScoringContext":
        """With these values as a model's forecast on some rows, in all its training runs and at every quantile."""
        table, names = self.table, {model, *self.seeds.get(model, ())}
        models = {name: np.where(rows, values, table.models[name]) for name in names}
        quantiles = {
            name: {level: np.where(rows, values, own) for level, own in table.quantiles[name].items()}
            for name in names & table.quantiles.keys()
        }
        table = replace(table, models={**table.models, **models}, quantiles={**table.quantiles, **quantiles})
        return replace(self, table=table, made={key: own for key, own in self.made.items() if key[1] not in names})

    def missing(self, model: str, kinds: Iterable[str]) -> np.ndarray | None:
        """The rows on which `model` lacks one of the kinds of forecast that metrics read, if there are any."""
        names: list[str | float] = []
        for reads in dict.fromkeys(kinds):
            names += self.levels if reads == "quantiles" else [reads]
        if (key := (model, *names)) not in self._missing:
            self._missing[key] = any_of(missing_in(self.column(name, model)) for name in names)
        return self._missing[key]

    @cached_property
    def _missing(self) -> dict[tuple[str | float, ...], np.ndarray | None]:
        return {}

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
        """Each row's window, cut by `pools`."""
        windows = self.table.runs.spread(self.table.windows[1])
        return windows if self.pools is None else group([windows, self.pools])[1]

    @property
    def weighting(self) -> str:
        """A sentence, if a column weighs the rows just because of its name."""
        named = "weight" in self.table.extras and not (self.settings.weight or self.settings.hierarchy)
        return 'Rows are weighted by the column "weight". To stop that, give --column ignore=weight.' * named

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
        if model in self.baselines and not means and not self.settings.lead_time:
            return baseline_margins(self.known, self.baselines[model], levels)
        cautious, forecast = bool(self.settings.service_level), self.column("forecast", model)
        return table_margins(self.table, forecast, levels, cautious=cautious, keep_bias=means and as_safety_stock)

    def raised(self, model: str, levels: np.ndarray, as_safety_stock: bool = True) -> np.ndarray:
        """A forecast moved to quantile levels. One for a series that has never been negative stops at zero."""
        values = self.column("forecast", model) + self.margins(model, levels, as_safety_stock)
        return np.maximum(values, np.where(self.shared("never_negative"), 0, -np.inf), out=values)

    def _quantile(self, level: float, model: str) -> np.ndarray:
        if level not in self.levels:
            raise InputError(
                f"{self.table.name}: the metric needs quantile {level:g}, and the models share {self.levels}."
            )
        if model in self.table.quantiles:
            return self.table.quantiles[model][level]
        quantiles = self.raised(model, np.array(self.levels)[:, None], as_safety_stock=False)
        self.made.update({(other, model): values for other, values in zip(self.levels, quantiles, strict=True)})
        return self.made[level, model]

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
                "Scoring in money needs both costs: give --shortage-cost and --excess-cost "
                f"(shortage_cost= and excess_cost= in Python), each a number or a column. {name} is missing."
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


def pools_rows(metric: Metric) -> bool:
    """Whether a row's terms depend on which other rows are scored with it."""
    return metric.ranked or metric.weighted_by == "m5_weight"


def with_baselines(table: Forecasts, names: Iterable[str]) -> dict[str, str]:
    """Name each baseline's rule. A user's column is never taken for a baseline, whatever it is called."""
    named = {}
    for rule in names:
        if rule not in RULES:
            raise unknown("baseline", rule, RULES)
        named[f"{rule} baseline" if rule in table.models else rule] = rule
    return named
