"""The columns that terms read. Those that need a whole series (baselines, scales, orders) are made once, when asked."""

from collections.abc import Callable, Container, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from tsevaluate.data.codes import any_of, combine, missing_in
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.errors import InputError, unknown
from tsevaluate.parallel.threads import cached_property
from tsevaluate.scoring.derived import OWN, RULES, SHARED
from tsevaluate.scoring.inputs import ScoringInputs
from tsevaluate.scoring.metric import Metric

T = TypeVar("T")
ColumnKey = tuple[str | float, str | None]  # a column's name, and its model; None where all models share it

_POOLED = ("placement", "window_mse", "m5_weight")  # columns in which a row depends on the others that are scored


@dataclass(frozen=True, eq=False)
class ScoringContext(ScoringInputs):
    """The inputs, with each derived column kept once it is made. A copy by `replace` starts with none kept."""

    supplied: Mapping[ColumnKey, Any] = field(default_factory=dict)  # columns that are given, and so not derived

    def column(self, name: str | float, model: str) -> Any:
        if (name, model) in self._columns:
            return self._columns[name, model]
        if not isinstance(name, str):
            self._columns.update(((level, model), own) for level, own in self._quantiles(name, model).items())
        elif name in OWN:
            self._columns[name, model] = OWN[name](self, model)
        else:
            if (name, None) not in self._columns:
                self._columns[name, None] = SHARED[name](self) if name in SHARED else self.table.number(name)
            return self._columns[name, None]
        return self._columns[name, model]

    @cached_property
    def _columns(self) -> dict[ColumnKey, Any]:
        return dict(self.supplied)

    def _quantiles(self, level: float, model: str) -> Mapping[float, np.ndarray]:
        """Every quantile of a model, made when the first is asked for. A baseline's come from its earlier errors."""
        if level not in self.levels:
            raise InputError(
                f"{self.table.name}: the metric needs quantile {level:g}, and the models share {self.levels}."
            )
        if model in self.table.quantiles:
            return {shared: self.table.quantiles[model][shared] for shared in self.levels}
        quantiles = self.raised(model, np.array(self.levels)[:, None], as_safety_stock=False)
        return dict(zip(self.levels, quantiles, strict=True))

    def memoized(self, function: Callable[..., T], *arguments: Hashable) -> T:
        """`function(self, *arguments)`, worked out once."""
        if (function, *arguments) not in self._results:
            self._results[function, *arguments] = function(self, *arguments)
        return self._results[function, *arguments]

    @cached_property
    def _results(self) -> dict[tuple[Hashable, ...], Any]:
        return {}

    def users_column(self, name: str) -> np.ndarray | None:
        """The table's own column of this name. "forecast" is always that of the model being scored."""
        if name == "forecast" or not (name in self.table.extras or name in self.table.models):
            return None
        return self.memoized(_users_column, name)

    def missing(self, model: str, kinds: Iterable[str]) -> np.ndarray | None:
        """The rows on which `model` lacks one of the kinds of forecast that metrics read, if there are any."""
        names: list[str | float] = []
        for reads in dict.fromkeys(kinds):
            names += self.levels if reads == "quantiles" else [reads]
        return self.memoized(_missing, model, *names)

    def release(self, models: Container[str | None]) -> None:
        """Free the history and these models' columns, for the next part to use. They are made again if asked for."""
        if self.whole is None:
            return
        for key in [key for key in self._columns if key[1] in models and key not in self.supplied]:
            del self._columns[key]
        for name in ("known", "at_runs", "at_origins"):
            vars(self).pop(name, None)
        for name in ("history", "observed"):
            vars(self.table).pop(name, None)

    def changed(self, stale: Container[str | float], **changes: Any) -> "ScoringContext":
        """A copy with some fields changed. It is handed the columns made so far, but for those named as `stale`."""
        return replace(
            self, supplied={key: own for key, own in self._columns.items() if key[0] not in stale}, **changes
        )

    def within(
        self, metrics: Iterable[Metric], left_out: np.ndarray | None, *columns: np.ndarray | None
    ) -> "ScoringContext":
        """Ready to score all but `left_out`. Ranks and windows stay among the scored rows that agree in `columns`."""
        if not any(map(pools_rows, metrics)):
            return self
        pools = combine([np.zeros(len(self.table), np.int64), *(c.astype(np.int64) for c in columns if c is not None)])
        return self.changed(_POOLED, pools=pools if left_out is None else np.where(left_out, -1, pools))

    def with_forecasts(self, model: str, rows: np.ndarray, values: np.ndarray) -> "ScoringContext":
        """With these values as a model's forecast on some rows, in all its training runs and at every quantile."""
        table, names = self.table, {model, *self.seeds.get(model, ())}
        models = {name: np.where(rows, values, table.models[name]) for name in names}
        quantiles = {
            name: {level: np.where(rows, values, own) for level, own in table.quantiles[name].items()}
            for name in names & table.quantiles.keys()
        }
        table = replace(table, models={**table.models, **models}, quantiles={**table.quantiles, **quantiles})
        return replace(
            self, table=table, supplied={key: own for key, own in self._columns.items() if key[1] not in names}
        )


def _users_column(context: ScoringContext, name: str) -> np.ndarray:
    return context.table.number(name)


def _missing(context: ScoringContext, model: str, *names: str | float) -> np.ndarray | None:
    return any_of(missing_in(context.column(name, model)) for name in names)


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
