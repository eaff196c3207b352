"""What a metric is: per-row terms, and the function that finishes their means."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Protocol

import numpy as np

from tsevaluate.scoring.settings import Settings


class Columns(Protocol):
    """Where `Rows` gets its whole columns from."""

    @property
    def levels(self) -> tuple[float, ...]: ...

    @property
    def settings(self) -> Settings: ...

    def column(self, name: str | float, model: str) -> Any: ...

    def users_column(self, name: str) -> np.ndarray | None: ...


class Rows:
    """Some of one model's rows, as a term sees them. `rows["price"]` gives any other numeric column."""

    def __init__(self, source: Columns, model: str, span: slice) -> None:
        self._source, self._model, self._span = source, model, span
        self._error: np.ndarray | None = None  # not cached_property, whose lock in Python 3.11 all threads share
        self._abs_error: np.ndarray | None = None

    def __getitem__(self, name: str | float) -> Any:
        values = self._source.users_column(name) if isinstance(name, str) else None
        return self.derived(name) if values is None else values[self._span]

    def derived(self, name: str | float) -> Any:
        """A column that scoring works out, such as the order or a scale, whatever the user's columns are called."""
        values = self._source.column(name, self._model)
        return values[self._span] if isinstance(values, np.ndarray) else values

    def pick(self, values: np.ndarray) -> np.ndarray:
        """These rows of a whole column."""
        return values[self._span]

    @property
    def actual(self) -> np.ndarray:
        return self.derived("actual")

    @property
    def forecast(self) -> np.ndarray:
        return self.derived("forecast")

    @property
    def error(self) -> np.ndarray:
        """Forecast minus actual."""
        if self._error is None:
            self._error = self.forecast - self.actual
        return self._error

    @property
    def abs_error(self) -> np.ndarray:
        if self._abs_error is None:
            self._abs_error = np.abs(self.error)
        return self._abs_error

    @property
    def levels(self) -> tuple[float, ...]:
        """The quantile levels that the models share. `rows[level]` is the forecast at one."""
        return self._source.levels

    @property
    def settings(self) -> Settings:
        """The settings of the call or the policy, such as `rows.settings.season`."""
        return self._source.settings


Term = Callable[[Rows], np.ndarray]


def _itself(mean: Any) -> Any:
    return mean


@dataclass(frozen=True)
class Metric:
    """A score, declared once. Leaderboards, breakdowns, intervals and the gate all follow from the declaration.

    Parameters
    ----------
    name : str
        What policies and tables of scores call it.
    terms : sequence of functions
        Each takes the rows and gives one number a row.
    finish : function, optional
        Takes the terms' means, in order, and is a smooth function of them. By default, the one term's mean.
    higher_is_better : bool, default False
        Whether it is a gain, and not a loss.
    best : float, optional
        The value to be closest to, from either side, as 0 is for a bias.
    label : str, optional
        What a report calls it.
    unit : {"data", "percent", "share", "ratio", "money"}, default "data"
        How a report shows it. docs/metrics.md has more on your own metrics.

    Examples
    --------
    >>> import numpy as np, polars as pl, tsevaluate as tse
    >>> cubic = tse.Metric("cubic", [lambda rows: rows.abs_error**3], finish=np.cbrt)
    >>> table = pl.DataFrame({"time": [1, 2], "actual": [5.0, 5.0], "v1": [7.0, 3.0]})
    >>> tse.score(table, metrics=[cubic])["cubic"].to_list()
    [2.0]
    """

    name: str
    terms: Sequence[Term]
    finish: Callable[..., Any] = _itself
    _: KW_ONLY
    higher_is_better: bool = False
    best: float | None = None  # where closer to this value is better, from either side
    label: str = ""  # as a reader would name it
    unit: Literal["data", "percent", "share", "ratio", "money"] = "data"
    reads: Literal["forecast", "order", "quantiles", "flag"] = "forecast"
    defined_where: str | None = None  # a column that is NaN on rows to leave out, for every model alike
    weighted_by: str = "weight"
    takes_count: bool = False  # `finish` gets the number of rows first
    path: Callable[[np.ndarray], np.ndarray] | None = None  # for tails and drawdowns: of the scores by origin (axis 1)
    shortest_path: int = 0  # the origins that `path` needs before it gets an interval
    relative: bool = True  # whether a difference makes sense as a share of the score
    logarithmic: bool = False  # a change of units shifts it, so a difference is itself a relative gain
    covers: Literal["range", "quantile"] | None = None  # for a coverage: what the actual is to lie in, or below
    of_events: bool = False  # needs outcomes of 0 and 1, and the whole table at once
    asymmetry: float = 0  # where one side of an error can be dearer: the loss as a multiple of the cost or pinball loss
    power: float = 1  # a row's loss grows as this power of its error
    squared: bool = False  # its value is in squared units of the actuals
    reads_shortfall: bool = False  # it takes a point forecast for an expected shortfall, which no baseline gives
    ranked: bool = False  # its terms rank each row among the others: see `ScoringContext.within`

    @property
    def is_mean(self) -> bool:
        return self.finish is _itself and self.path is None

    @property
    def title(self) -> str:
        return self.label or self.name

    def value(self, sums: np.ndarray) -> Any:
        """The score from sums: the count, then each term, on axis 0. What is undefined is NaN, never infinite."""
        with np.errstate(all="ignore"):
            value = self.finish(*[sums[0]] * self.takes_count, *(sums[1:] / sums[0]))
        return np.where(np.isfinite(value), value, np.nan)[()]

    def pooled(self, sums: np.ndarray) -> np.ndarray:
        """The score over all origins, from sums of shape (count and terms, origins, columns)."""
        return self.path(self.value(sums).T) if self.path else self.value(sums.sum(axis=1))

    def as_loss(self, value: Any) -> Any:
        """A score, turned so that lower is better."""
        if self.best is not None:
            return np.abs(value - self.best)
        return -value if self.higher_is_better else value

    def influence(self, sums: np.ndarray, as_loss: bool = False) -> np.ndarray:
        """What each origin (axis 1) adds to the error of the pooled score, by the delta method."""
        total = sums.sum(axis=1)
        with np.errstate(all="ignore"):
            spread = sums[1:] - np.expand_dims(total[1:] / total[0], 1) * sums[0]
            if self.finish is _itself:
                influence = spread[0] / total[0]
            else:
                influence = sum(
                    self._slope(total, k, np.abs(sums[k]).sum(axis=0)) * spread[k - 1] for k in range(1, len(sums))
                )
        if as_loss and self.best is not None:
            return influence * np.where(self.value(total) < self.best, -1, 1)
        return -influence if as_loss and self.higher_is_better else influence

    def _slope(self, total: np.ndarray, term: int, size: np.ndarray) -> np.ndarray:
        step = np.zeros_like(total)
        step[term] = 1e-6 * size
        return np.where(size > 0, (self.value(total + step) - self.value(total - step)) / (2 * step[term]), 0.0)
