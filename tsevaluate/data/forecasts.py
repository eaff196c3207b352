"""The validated table that everything else trusts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from tsevaluate.data.calendar import Calendar
from tsevaluate.data.codes import (
    AlikeRows,
    alike_rows,
    combine,
    dense,
    distinct_of,
    factorize,
    group,
    in_order,
    missing_in,
    order_of,
)
from tsevaluate.data.history import History
from tsevaluate.errors import InputError, unknown
from tsevaluate.parallel.threads import cached_property, in_threads, side_by_side

STEPS = ("origin", "time", "horizon")  # what a table can be grouped by in steps of its calendar


@dataclass(frozen=True, eq=False, repr=False)
class Forecasts:
    """Forecasts beside their actuals: one row for each series, origin and time, in no set order.

    Get one from `load` or `backtest`. `origin` and `time` are steps on `calendar`, `series` is a row of `keys`, and
    a missing number is NaN.

    Attributes
    ----------
    models : mapping of str to array
        Each model's forecasts, one a row.
    actual : array
        The outcome of each row.
    notes : tuple of str
        What was chosen in reading the table.
    failures : tuple
        A backtest's failed fits.
    weights : mapping of str to frame
        For each model that `combine` added, its weights from now on.

    Examples
    --------
    >>> import tsevaluate as tse
    >>> list(tse.load(tse.simulated_demand()[0]).models)
    ['v1', 'v2', 'v3']
    """

    name: str
    calendar: Calendar
    keys: pl.DataFrame  # in rising order; no columns where there is one series
    series: np.ndarray
    origin: np.ndarray
    time: np.ndarray
    actual: np.ndarray
    models: Mapping[str, np.ndarray]  # a model that gave only quantiles has its median here
    quantiles: Mapping[str, Mapping[float, np.ndarray]] = field(default_factory=dict)
    extras: Mapping[str, pl.Series] = field(default_factory=dict)
    past: History | None = None  # the history that the user gave
    stated_origins: bool = True  # false where origins were taken to lie `h` steps before their times
    horizon_assumed: bool = False  # the table has no origins or horizons, and the user gave no `h`
    scale_from_first_sale: bool = False
    variances: bool = False  # the actuals are squared returns, and the models forecast their mean
    holds_totals: bool = False  # some series add up others, and were kept on request
    dropped: Mapping[str, int] = field(default_factory=dict)  # rows left out so far, by reason
    notes: tuple[str, ...] = ()
    empty_columns: tuple[str, ...] = ()  # of the sources: left out, as they have no values
    facts: Mapping[str, Mapping[str, float]] = field(default_factory=dict)  # by model, such as a backtest's fit times
    failures: tuple[Any, ...] = ()  # a backtest's failed fits
    weights: Mapping[str, Any] = field(default_factory=dict)
    files: tuple[str, ...] = ()  # that it was read from, which no output may overwrite
    pandas: bool = False  # whether frames go back as pandas

    def __len__(self) -> int:
        return len(self.time)

    def __repr__(self) -> str:
        return (
            f"Forecasts({len(self):,} rows, {self.n_series:,} series, {len(self.origins):,} origins, "
            f"step: {self.calendar.name}, models: {list(self.models)})"
        )

    @property
    def n_series(self) -> int:
        return max(1, self.keys.height)

    @property
    def horizon(self) -> np.ndarray:
        return self.time - self.origin

    @cached_property
    def origins(self) -> np.ndarray:
        """The distinct origins, in order."""
        return distinct_of(self.origin)

    @cached_property
    def runs(self) -> AlikeRows:
        """Rows of one series and origin that stand together."""
        return alike_rows([self.series, self.origin], adjacent=True)

    @cached_property
    def heads(self) -> tuple[np.ndarray, np.ndarray]:
        """The series and the origin of each of `runs`."""
        return self.runs.heads(self.series), self.runs.heads(self.origin)

    @cached_property
    def windows(self) -> tuple[np.ndarray, np.ndarray]:
        """One of `runs` for each series at each origin, in order, and the position of each of `runs` among those."""
        return (np.arange(len(self.heads[0])),) * 2 if in_order(self.heads) else group(self.heads)

    def by_window(self, values: np.ndarray) -> np.ndarray:
        """From a value for each of `windows`, one for each row."""
        return self.runs.spread(values.take(self.windows[1]))

    @cached_property
    def pending(self) -> np.ndarray | None:
        """The rows that have no actual, if there are any."""
        return missing_in(self.actual)

    @cached_property
    def censored(self) -> np.ndarray | None:
        """The rows whose actual is only a lower bound, if there are any."""
        rows = censored_rows(self.extras)
        return rows if rows is not None and rows.any() else None

    @cached_property
    def history(self) -> History:
        """All that a baseline may draw on: the history given, and the table's own actuals where that is silent."""
        past = self.past
        if past is not None and past.revisions is not None:
            return past  # the table's actuals are later revisions
        if past is None and self.censored is None:
            return self.observed
        own = self.actual if self.censored is None else np.where(self.censored, np.nan, self.actual)
        if past is None:
            return History.of(self.series, self.time, own, self.n_series)
        if self.censored is None and past.covers(self.time.min(), self.time.max()):
            return past
        found = past.find(self.series, self.time)
        new, values = (found < 0) & ~np.isnan(own), past.value
        if self.censored is not None:
            values = np.append(past.value, np.nan)  # with a place for the rows that were not found
            values[found[self.censored]] = np.nan
        elif not new.any():
            return past
        pairs = (past.track, self.series), (past.time, self.time), (values[: len(past)], own)
        track, time, value = (np.concatenate([old, more[new]]) for old, more in pairs)
        return History.of(track, time, value, self.n_series)

    @cached_property
    def observed(self) -> History:
        """The table's own actuals, censored ones too."""
        return History.of(self.series, self.time, self.actual, self.n_series)

    @property
    def text_columns(self) -> list[str]:
        """The extra columns that are segments."""
        return [name for name, column in self.extras.items() if column.dtype in (pl.String, pl.Categorical, pl.Enum)]

    def require(self, models: Iterable[str]) -> None:
        for model in models:
            if model not in self.models:
                numbers = [name for name, own in self.extras.items() if own.dtype.is_numeric() and name != model]
                raise InputError(f"{self.name}: {unknown('model', model, [*self.models, *numbers])}")

    def take(self, rows: np.ndarray) -> "Forecasts":
        """These rows (a mask or positions). What the other rows knew of the past is kept."""
        return replace(self.at(np.flatnonzero(rows) if rows.dtype == bool else rows), past=self.history)

    def in_key_order(self) -> "Forecasts":
        """The table sorted by series, origin and time."""
        key = [self.series, self.origin, self.time]
        return self if in_order(key) else self.at(order_of(combine(key)))

    def at(self, rows: np.ndarray | slice) -> "Forecasts":
        """The rows at these positions, and nothing of the others."""
        columns = [self.series, self.origin, self.time, self.actual, *self.models.values()]
        columns += [values for levels in self.quantiles.values() for values in levels.values()]
        if isinstance(rows, slice):
            taken = iter([values[rows] for values in columns])
        else:
            taken = iter(in_threads(lambda values: values.take(rows), columns, len(rows) // 8))
        return replace(
            self,
            series=next(taken),
            origin=next(taken),
            time=next(taken),
            actual=next(taken),
            models={name: next(taken) for name in self.models},
            quantiles={name: {level: next(taken) for level in levels} for name, levels in self.quantiles.items()},
            extras={name: column[rows] for name, column in self.extras.items()},
        )

    def number(self, name: str) -> np.ndarray:
        """A numeric column that is no forecast, such as a weight or a cost."""
        if name in self.models:
            return self.models[name]
        if name not in self.extras:
            raise InputError(f"{self.name}: {unknown('column', name, [*self.extras, *self.models])}")
        if not (self.extras[name].dtype.is_numeric() or self.extras[name].dtype == pl.Boolean):
            raise InputError(f'{self.name}: column "{name}" holds text. Name a column of numbers.')
        return self.extras[name].cast(pl.Float64).to_numpy()

    def segment(self, name: str) -> tuple[pl.Series, np.ndarray]:
        """The distinct values of something to group by, in order, and each row's position among them."""
        if name in STEPS:
            steps, codes = dense(getattr(self, name))
            return (pl.Series(steps) if name == "horizon" else self.shown_times(steps)).alias(name), codes
        if name == "series" or self.keys.columns == [name]:
            return self.series_names.alias(name), self.series
        if name in self.keys.columns:
            labels, codes = factorize(self.keys[name])
            return labels, codes.take(self.series)
        if name in self.extras:
            return self.coded(name)
        options = dict.fromkeys(["series", *STEPS, *self.keys.columns, *self.extras])
        raise InputError(f"{self.name}: {unknown('column to group by', name, options)}")

    def coded(self, extra: str) -> tuple[pl.Series, np.ndarray]:
        if extra not in self._coded:
            self._coded[extra] = factorize(self.extras[extra].alias(extra))
        return self._coded[extra]

    @cached_property
    def _coded(self) -> dict[str, tuple[pl.Series, np.ndarray]]:
        return {}

    @cached_property
    def series_names(self) -> pl.Series:
        return series_names(self.keys)

    def shown_times(self, steps: np.ndarray) -> pl.Series:
        """Steps as the user wrote them: period labels stay labels."""
        labelled = self.calendar.is_labelled
        if self.calendar.dtype.is_integer() and not labelled:
            return self.calendar.times(steps)
        distinct, codes = dense(steps)
        return (pl.Series(self.calendar.labels(distinct)) if labelled else self.calendar.times(distinct))[codes]

    def describe(self, row: int) -> str:
        """A row's key, for a message."""
        series = f'series "{self.series_names[int(self.series[row])]}", ' if self.keys.width else ""
        return f"{series}{self.calendar.label(self.time[row])} from origin {self.calendar.label(self.origin[row])}"

    def first(self, rows: np.ndarray) -> tuple[Any, ...]:
        """The marked row with the lowest key: that key, then its description. The least over parts is the table's."""
        at = np.flatnonzero(rows)
        for column in (self.series, self.origin, self.time):
            at = at[column[at] == column[at].min()]
        key = self.keys.row(int(self.series[at[0]])) if self.keys.width else ()
        return *key, self.origin[at[0]], self.time[at[0]], self.describe(at[0])

    def to_polars(self) -> pl.DataFrame:
        """The table in wide form, sorted by series, origin and time. `load` reads it back."""
        return self.in_key_order()._frame()

    def _frame(self) -> pl.DataFrame:
        keys = self.keys.rename({self.keys.columns[0]: "series"}) if self.keys.width == 1 else self.keys
        numbers = {"actual": self.actual, **self.models}
        numbers |= {f"{name}-q{q:g}": values for name, levels in self.quantiles.items() for q, values in levels.items()}
        jobs = {column.name: partial(column.gather, self.series) for column in keys}
        jobs |= {"origin": partial(self.shown_times, self.origin), "time": partial(self.shown_times, self.time)}
        columns = dict(zip(jobs, side_by_side(jobs.values(), len(self)), strict=True))
        columns |= {name: pl.Series(values, nan_to_null=True) for name, values in numbers.items()}
        return pl.DataFrame(columns | {name: column for name, column in self.extras.items() if name not in columns})

    def to_frame(self) -> Any:
        """The table in wide form, as pandas if it came from pandas, and otherwise as polars."""
        return self.like_input(self.to_polars())

    def like_input(self, frame: pl.DataFrame) -> Any:
        return frame.to_pandas() if self.pandas else frame


def series_names(keys: pl.DataFrame) -> pl.Series:
    """One name a series. A key of several columns is joined with slashes."""
    if keys.width > 1:
        return keys.select(pl.concat_str(pl.all(), separator=" / ").alias("series")).to_series()
    return keys.to_series() if keys.width else pl.Series("series", ["all"])


def censored_rows(extras: Mapping[str, pl.Series]) -> np.ndarray | None:
    if "censored" not in extras:
        return None
    return (extras["censored"].cast(pl.Float64).fill_nan(None).fill_null(0) != 0).to_numpy()
