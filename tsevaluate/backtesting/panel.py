"""Run a forecaster of the whole panel, such as a global model, from each origin."""

import copy
from collections.abc import Collection, Iterator
from dataclasses import KW_ONLY, dataclass
from time import perf_counter
from typing import Any

import numpy as np
import polars as pl

from tsevaluate.backtesting.forecasters import Estimator, Function, has_fit_and_predict, wanted
from tsevaluate.backtesting.grid import Grid
from tsevaluate.backtesting.libraries import panel_from_library
from tsevaluate.backtesting.outcomes import Outcome, describe
from tsevaluate.backtesting.plan import Plan, has_values, ranges
from tsevaluate.data.calendar import Calendar
from tsevaluate.data.codes import dense, factorize
from tsevaluate.errors import InputError, listing

_OFFERED = ("future", "quantiles", "season")
_NEW_FRAME = ("frame", "new_df")  # how `predict` asks for the latest values: our name, and mlforecast's


@dataclass(frozen=True)
class Panel:
    """A model that forecasts all series at once, from a frame that ends at the origin.

    The frame has `series`, `time`, `actual` and any covariates. The model returns a frame with the first two and a
    column of forecasts.

    Parameters
    ----------
    function : callable or object
        A function `(frame, h)`, or an object with `fit(frame)` and `predict(h)`. Between refits, a `predict` with a
        parameter `frame` or `new_df` gets the latest values. Any other model forecasts further from its last fit.
    nixtla : bool, default False
        Name the columns `unique_id`, `ds` and `y`.
    column : str, optional
        The returned column that holds the forecast, where there are several.

    Examples
    --------
    >>> import polars as pl, tsevaluate as tse
    >>> def shared_mean(frame, h, future):
    ...     return future.with_columns(forecast=frame["actual"].mean())
    >>> history = pl.DataFrame({"series": [*"aaabbb"], "time": [1, 2, 3] * 2, "actual": [1, 1, 9, 3, 3, 9]})
    >>> tse.backtest(history, {"pooled": tse.Panel(shared_mean)}, tse.RollingOrigin(h=1, n_origins=1)).models
    {'pooled': array([2., 2.])}
    """

    function: Any
    _: KW_ONLY
    nixtla: bool = False
    column: str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.function, type) or not (callable(self.function) or has_fit_and_predict(self.function)):
            raise InputError(
                f"Panel takes a function (frame, h), or an object with fit and predict, not {self.function!r}."
            )


@dataclass(frozen=True)
class PanelModel:
    """A `Panel`, with how to call it."""

    forecaster: Function | Estimator
    names: tuple[str, str, str]  # of the series, the time and the actual
    column: str | None

    @classmethod
    def of(cls, name: str, panel: Panel, stated: Collection[str]) -> "PanelModel":
        model, stated = panel_from_library(panel.function), [keyword for keyword in _OFFERED if keyword in stated]
        forecaster: Function | Estimator
        if has_fit_and_predict(model):
            fit = wanted(f'fit of "{name}"', model.fit, ("frame",), _OFFERED, stated)
            offered, given = (*_OFFERED, *_NEW_FRAME), (*stated, *_NEW_FRAME)
            forecaster = Estimator(
                model, fit, wanted(f'predict of "{name}"', model.predict, ("h",), offered, given), False
            )
        else:
            forecaster = Function(model, wanted(f'Model "{name}"', model, ("frame", "h"), _OFFERED, stated))
        return cls(forecaster, ("unique_id", "ds", "y") if panel.nixtla else ("series", "time", "actual"), panel.column)

    @property
    def takes_new_values(self) -> bool:
        return any(name in self.forecaster.wants for name in _NEW_FRAME)


@dataclass(frozen=True, eq=False)
class _Call:
    """One forecast of the panel. It holds nothing from after its origin but the covariates known in advance."""

    frame: Any  # in the user's kind of frame
    keywords: dict[str, Any]
    origin: int
    steps: int
    names: dict[str, int]  # the series that it serves, as text, numbered from 0
    series: np.ndarray  # each cell's number in `names`
    skipped: np.ndarray  # the steps before each cell's first target
    needed: np.ndarray  # the cells' targets that have an actual


@dataclass(frozen=True, eq=False)
class PanelTask:
    """One fit, at the first of its calls."""

    model: PanelModel
    calls: list[_Call]
    covariates: tuple[str, ...]
    calendar: Calendar
    levels: tuple[float, ...]

    @property
    def cells_by_fit(self) -> list[int]:
        return [len(call.series) for call in self.calls]

    def run(self) -> Outcome:
        return Outcome.joined(list(self._outcomes(0)))

    def fit_by_fit(self, first: int) -> Iterator[Outcome | None]:
        yield None
        yield from self._outcomes(first)

    def _outcomes(self, first: int) -> Iterator[Outcome]:
        forecaster, fitted = self.model.forecaster, None
        for call in self.calls[first:]:
            outcome = Outcome.blank(len(self.levels), *call.needed.shape)
            try:
                if isinstance(forecaster, Estimator) and fitted is None:
                    frame = copy.copy(call.frame)  # `predict` may get it too
                    began = perf_counter()
                    fitted = forecaster.fit(frame, call.keywords)
                    outcome.fit_seconds = [perf_counter() - began]
                began = perf_counter()
                if isinstance(forecaster, Estimator):
                    made = forecaster.predict(fitted, call.steps, call.keywords | dict.fromkeys(_NEW_FRAME, call.frame))
                else:
                    made = forecaster.function(call.frame, call.steps, **call.keywords)
                outcome.predict_seconds = [perf_counter() - began]
                outcome.total_seconds = sum(outcome.fit_seconds + outcome.predict_seconds)
                if isinstance(forecaster, Function):  # one call does both, so it bounds each
                    outcome.fit_seconds = outcome.predict_seconds
                outcome.forecasts = self._read(made, call)
            except (Exception, SystemExit) as error:
                outcome.errors = dict.fromkeys(range(len(call.series)), describe(error))
            yield outcome.checked(call.needed)

    def _read(self, made: Any, call: _Call) -> np.ndarray:
        """From the frame that the model returned, its forecasts by kind, cell and step."""
        key, time, _ = self.model.names
        is_pandas = hasattr(made, "reset_index")
        if is_pandas and made.index.names != [None]:
            made = made.reset_index()
        if not (is_pandas or isinstance(made, pl.DataFrame)) or not {key, time} <= set(getattr(made, "columns", ())):
            raise InputError(f'a panel forecaster must return a frame with columns "{key}", "{time}" and the forecast')
        codes, ids = made[key].factorize() if is_pandas else factorize(made[key])[::-1]
        numbers = [call.names.get(str(name), -1) for name in ids.to_list()]
        series = np.array([*numbers, -1])[codes]  # pandas gives a blank the code -1

        labels = {str(label): label for label in made.columns}

        def column(name: str) -> pl.Series:
            return pl.from_pandas(made[labels[name]]) if is_pandas else made[name]

        point = self._point_column(labels)
        step = self.calendar.steps(column(time)) - call.origin - 1
        rows = np.flatnonzero((series >= 0) & (step >= 0) & (step < call.steps))
        places = series[rows] * call.steps + step[rows]
        if np.bincount(places).max(initial=0) > 1:
            raise InputError("the returned frame has two forecasts for one series and time")
        forecasts = np.full((1 + len(self.levels), len(call.names) * call.steps), np.nan)
        for kind, names in enumerate([[point], *(_quantile_names(point, level) for level in self.levels)]):
            if name := next((name for name in names if name in labels), None):
                forecasts[kind, places] = column(name).cast(pl.Float64).to_numpy()[rows]
        return forecasts[:, (call.series * call.steps + call.skipped)[:, None] + np.arange(call.needed.shape[1])]

    def _point_column(self, columns: Collection[str]) -> str:
        given = {*self.model.names[:2], *self.covariates}
        free = [name for name in columns if name not in given]
        points = [name for name in free if not any(name.startswith(f"{other}-") for other in free)]
        if self.model.column in free or (self.model.column is None and len(points) == 1):
            return self.model.column or points[0]
        raise InputError(f"say which column holds the forecast, with Panel(column=...): there are {listing(free)}")


def _quantile_names(point: str, level: float) -> list[str]:
    """Ours, and Nixtla's for the end of a central interval."""
    return [f"{point}-q{level:g}", f"{point}-{'lo' if level < 0.5 else 'hi'}-{abs(200 * level - 100):g}"]


def panel_tasks(
    model: PanelModel, plan: Plan, grid: Grid, season: int, levels: tuple[float, ...]
) -> Iterator[tuple[np.ndarray, PanelTask]]:
    """A task for each fit, with its cells."""
    frames, fit_origin = _Frames(model.names, plan, grid), _fit_origins(plan, model.takes_new_values)
    texts = [str(name) for name in plan.source.series_names]
    call_origin = plan.origin if model.takes_new_values else fit_origin

    def call(origin: int, cells: np.ndarray) -> _Call:
        later = plan.origin[cells] - origin
        steps, (distinct, series) = int(later.max()) + plan.splits.reach, dense(plan.series[cells])
        offered: dict[str, Any] = {"quantiles": levels, "season": season}
        if "future" in model.forecaster.wants:
            offered["future"] = frames.future(origin, steps)
        keywords = {name: value for name, value in offered.items() if name in model.forecaster.wants}
        names = {texts[code]: number for number, code in enumerate(distinct.tolist())}
        skipped = later + plan.splits.gap
        return _Call(frames.up_to(origin), keywords, origin, steps, names, series, skipped, plan.scored[cells])

    for fitted_at in np.unique(fit_origin).tolist():
        served = np.flatnonzero(fit_origin == fitted_at)
        cells = {origin: served[call_origin[served] == origin] for origin in np.unique(call_origin[served]).tolist()}
        calls = [call(origin, own) for origin, own in cells.items()]
        task = PanelTask(model, calls, tuple(grid.covariates), plan.source.calendar, levels)
        yield np.concatenate(list(cells.values())), task


def _fit_origins(plan: Plan, takes_new_values: bool) -> np.ndarray:
    """The origin of each cell's fit. A series that began after the last refit needs a fit that has seen it."""
    own = plan.origin[plan.fit_cell]
    if plan.splits.align == "series":
        return own
    block = plan.fold // plan.splits.refit
    first = np.full(block.max() + 1, own.max())
    np.minimum.at(first, block, own)
    shared = first[block]
    was_seen = has_values(plan.seen, plan.seen.tracks(plan.series, shared), shared, plan.splits.window)
    return np.where(was_seen | takes_new_values, shared, own)


class _Frames:
    """What a panel forecaster gets. The grid's columns are converted once, and each origin gets a copy of its rows."""

    def __init__(self, names: tuple[str, str, str], plan: Plan, grid: Grid) -> None:
        self._names, self._plan, self._grid = names, plan, grid
        track, step = ranges(np.arange(len(grid.first)), grid.first, grid.lengths)
        covariates = [grid.column(name, slice(None)) for name in grid.covariates]
        self._whole = self._columns(track, step, [pl.Series(names[2], grid.values), *covariates])

    def up_to(self, origin: int) -> Any:
        """Each series up to its last value, whether or not it has a future: that is not yet known."""
        track, seen = self._tracks(origin), self._plan.seen
        start, _ = self._grid.window(track, np.full(len(track), origin), self._plan.splits.window)
        end = self._grid.shift[track] + seen.time[seen.upto(track, np.full(len(track), origin)) - 1] + 1
        edges = np.concatenate([[0], np.column_stack([start, end]).ravel(), [len(self._grid.values)]])
        shown = np.repeat(np.arange(len(edges) - 1) % 2 == 1, np.diff(edges))
        if not self._plan.source.pandas:
            return self._frame(self._whole).filter(shown)
        # Column by column, as a frame's own selection takes several times as long.
        return self._frame({name: column[shown] for name, column in self._whole.items()})

    def future(self, origin: int, steps: int) -> Any:
        tracks = self._tracks(origin)
        track, step = ranges(tracks, np.full(len(tracks), origin + 1), np.full(len(tracks), steps))
        positions = self._grid.positions(track, step)
        return self._frame(
            self._columns(track, step, [self._grid.column(name, positions) for name in self._grid.known])
        )

    def _tracks(self, origin: int) -> np.ndarray:
        """Those with a value in the window."""
        series, seen = np.arange(self._plan.source.n_series), self._plan.seen
        origins = np.full(len(series), origin)
        track = seen.tracks(series, origins)
        return track[has_values(seen, track, origins, self._plan.splits.window)]

    def _columns(self, track: np.ndarray, step: np.ndarray, others: list[pl.Series]) -> dict[str, Any]:
        """The keys, the times and the others, as arrays for the user's kind of frame."""
        source, (distinct, codes) = self._plan.source, dense(step)
        series = track // (self._plan.seen.n_tracks // source.n_series)
        convert = _for_pandas if source.pandas else pl.Series
        key, time, _ = self._names
        return {  # each name and time is converted once, not once a row
            key: convert(source.series_names)[series],
            time: convert(source.calendar.times(distinct))[codes],
            **{column.name: convert(column) for column in others},
        }

    def _frame(self, columns: dict[str, Any]) -> Any:
        if not self._plan.source.pandas:
            return pl.DataFrame(columns)
        import pandas as pd

        return pd.DataFrame(columns, copy=False)


def _for_pandas(column: pl.Series) -> Any:
    """The array that a pandas column would hold."""
    converted = column.to_pandas()
    return converted.to_numpy(copy=True) if isinstance(converted.dtype, np.dtype) else converted.array
