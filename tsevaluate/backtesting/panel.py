"""Run a forecaster of the whole panel, such as a global model, once at each origin."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from time import perf_counter
from typing import Any

import numpy as np
import polars as pl

from tsevaluate.backtesting.grid import Grid
from tsevaluate.backtesting.outcomes import Outcome, describe
from tsevaluate.backtesting.plan import Plan, ranges
from tsevaluate.data.calendar import Calendar
from tsevaluate.data.codes import dense
from tsevaluate.errors import InputError, listing

PANEL_OFFERED = ("future", "quantiles", "season")


@dataclass(frozen=True)
class Panel:
    """A function `(frame, h)` that forecasts all series at once, from a frame that ends at the origin.

    The frame has `series`, `time`, `actual` and any covariates, or `unique_id`, `ds` and `y` with `nixtla=True`. The
    function returns a frame with the first two and a column of forecasts; `column` picks one of several.

    >>> import polars as pl, tsevaluate as tse
    >>> def shared_mean(frame, h, future):
    ...     return future.with_columns(forecast=frame["actual"].mean())
    >>> history = pl.DataFrame({"series": [*"aaabbb"], "time": [1, 2, 3] * 2, "actual": [1, 1, 9, 3, 3, 9]})
    >>> tse.backtest(history, {"pooled": tse.Panel(shared_mean)}, tse.RollingOrigin(h=1, n_origins=1)).models
    {'pooled': array([2., 2.])}
    """

    function: Callable[..., Any]
    _: KW_ONLY
    nixtla: bool = False
    column: str | None = None

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputError(f"Panel takes a function (frame, h), not a {type(self.function).__name__}.")

    @property
    def names(self) -> tuple[str, str, str]:
        return ("unique_id", "ds", "y") if self.nixtla else ("series", "time", "actual")


@dataclass(frozen=True, eq=False)
class PanelTask:
    """One origin. It holds nothing from after that origin but the covariates that are known in advance."""

    panel: Panel
    frame: pl.DataFrame
    keywords: dict[str, Any]
    pandas: bool
    calendar: Calendar
    series: pl.Series  # of the cells
    needed: np.ndarray  # the cells' steps that have an actual
    origin: int
    reach: int
    levels: tuple[float, ...]

    @property
    def n_fits(self) -> int:
        return 1

    def fit_by_fit(self, first: int) -> Iterator[Outcome | None]:
        if self.pandas:
            self._given(self.frame.head(1))  # loads pandas before a time limit starts
        yield None
        yield self.run()

    def blank_fit(self) -> Outcome:
        return Outcome.blank(len(self.levels), *self.needed.shape)

    def run(self) -> Outcome:
        outcome = self.blank_fit()
        frame, keywords = self._given(self.frame), {name: self._given(value) for name, value in self.keywords.items()}
        try:
            began = perf_counter()
            made = self.panel.function(frame, self.reach, **keywords)
            outcome.total_seconds = perf_counter() - began
            outcome.fit_seconds = outcome.predict_seconds = [outcome.total_seconds]
            self._record(made, outcome.forecasts)
        except (Exception, SystemExit) as error:
            outcome.errors = dict.fromkeys(range(len(self.series)), describe(error))
        return outcome.checked(self.needed)

    def _given(self, value: Any) -> Any:
        return value.to_pandas() if self.pandas and isinstance(value, pl.DataFrame) else value

    def _record(self, made: Any, into: np.ndarray) -> None:
        key, time, _ = self.panel.names
        if hasattr(made, "reset_index"):
            made = pl.from_pandas(made.reset_index(drop=made.index.names == [None]))
        if not isinstance(made, pl.DataFrame) or not {key, time} <= set(made.columns):
            raise InputError(f'a panel forecaster must return a frame with columns "{key}", "{time}" and the forecast')
        point = self._point_column(made)
        ids, cells = self.series.cast(pl.String), range(len(self.series))
        cell = made[key].cast(pl.String).replace_strict(ids, cells, default=-1, return_dtype=pl.Int64).to_numpy()
        h = into.shape[2]
        step = self.calendar.steps(made[time]) - self.origin - (self.reach - h) - 1
        rows = np.flatnonzero((cell >= 0) & (step >= 0) & (step < h))
        if len(dense(cell[rows] * h + step[rows])[0]) < len(rows):
            raise InputError("the returned frame has two forecasts for one series and time")
        for kind, names in enumerate([[point], *(_quantile_names(point, level) for level in self.levels)]):
            if name := next((name for name in names if name in made.columns), None):
                into[kind, cell[rows], step[rows]] = made[name].cast(pl.Float64).to_numpy()[rows]

    def _point_column(self, made: pl.DataFrame) -> str:
        given = {*self.panel.names[:2], *self.frame.columns[3:]}
        free = [name for name in made.columns if name not in given]
        points = [name for name in free if not any(name.startswith(f"{other}-") for other in free)]
        if self.panel.column in free or (self.panel.column is None and len(points) == 1):
            return self.panel.column or points[0]
        raise InputError(f"say which column holds the forecast, with Panel(column=...): there are {listing(free)}")


def _quantile_names(point: str, level: float) -> list[str]:
    """Ours, and Nixtla's for the end of a central interval."""
    return [f"{point}-q{level:g}", f"{point}-{'lo' if level < 0.5 else 'hi'}-{abs(200 * level - 100):g}"]


def panel_tasks(
    panel: Panel, wants: tuple[str, ...], plan: Plan, grid: Grid, season: int, levels: tuple[float, ...]
) -> Iterator[tuple[np.ndarray, PanelTask]]:
    source, splits, observed = plan.source, plan.splits, plan.observed
    key, time, actual = panel.names

    def keyed(series: np.ndarray, steps: np.ndarray, columns: dict[str, np.ndarray]) -> pl.DataFrame:
        distinct, codes = dense(steps)
        times = source.calendar.times(distinct).gather(codes)
        return pl.DataFrame({key: source.series_names.gather(series), time: times, **columns})

    for origin in np.unique(plan.origin).tolist():
        # Every series with a value so far, whether or not it has a future: that is not yet known.
        end = observed.upto(np.arange(source.n_series), np.full(source.n_series, origin))
        series = np.flatnonzero(end > observed.bounds[:-1])
        start = grid.window(series, np.full(len(series), origin), splits.window)[0]
        count = np.maximum(grid.shift[series] + observed.time[end[series] - 1] + 1 - start, 0)
        owner, position = ranges(series, start, count)
        columns = {name: values[position] for name, values in {actual: grid.values, **grid.covariates}.items()}
        frame = keyed(owner, position - grid.shift[owner], columns)
        keywords: dict[str, Any] = {"quantiles": levels, "season": season}
        if "future" in wants:
            ahead = np.repeat(series[count > 0], splits.reach)
            steps = origin + 1 + np.arange(len(ahead)) % splits.reach
            keywords["future"] = keyed(ahead, steps, {name: grid.ahead(name, ahead, steps) for name in grid.known})
        cells = np.flatnonzero(plan.origin == origin)
        given = (frame, {name: keywords[name] for name in wants}, source.pandas, source.calendar)
        names = source.series_names.gather(plan.series[cells])
        yield cells, PanelTask(panel, *given, names, plan.scored[cells], origin, splits.reach, levels)
