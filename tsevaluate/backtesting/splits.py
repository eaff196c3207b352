"""Where the origins of a backtest lie."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl

from tsevaluate.backtesting.timeline import Timeline, groups_request
from tsevaluate.data.calendar import Calendar
from tsevaluate.errors import InputError
from tsevaluate.flags import Flag, Topic
from tsevaluate.io.named_times import first_and_last
from tsevaluate.stats.inputs import check_choice, check_count

USUAL_ORIGINS = 12
ROW_NUMBERS = Calendar("integer", 1, 0, pl.Int64())
StepPeriod = Literal["day", "week", "month", "quarter", "year"]
_PERIODS = {"day": "1d", "week": "1w", "month": "1mo", "quarter": "1q", "year": "1y"}
_MOST = 10**8


@dataclass(frozen=True)
class RollingOrigin:
    """Forecast `h` steps from each of several origins, `step` apart and counted back from the end (Tashman, 2000).

    Lengths count steps of the history's calendar. It is also a scikit-learn `cv`.

    Parameters
    ----------
    h : int
        Steps to forecast.
    step : int or {"day", "week", "month", "quarter", "year"}, optional
        Steps between origins, or a period whose last step is an origin. The default is `h`.
    n_origins : int, optional
        The default is up to 12 in the later half of the history, or all that fit given `window` or `min_history`.
    window : int, optional
        Steps of history that a model sees. The default is all.
    gap : int, default 0
        Steps between an origin and its first target.
    min_history : int, optional
        Steps that a series needs up to an origin. The default is `window`, or 1.
    origins : sequence of dates, optional
        In place of `step` and `n_origins`.
    refit : int, default 1
        Fit at every this-many origins.
    align : {"panel", "series"}, default "panel"
        Whether all series share their origins, or each counts back from its own end.
    purge : int, default 0
        The steps that a row's label looks ahead, which are kept out of training.
    embargo : int, default 0
        Further steps to keep out of training.
    dates : str or array, optional
        As a `cv`: each row's time, or the name of its column.

    Examples
    --------
    >>> for train, test in RollingOrigin(h=2, step=2, min_history=4).split(range(10)):
    ...     print(train, test)
    [0 1 2 3] [4 5]
    [0 1 2 3 4 5] [6 7]
    [0 1 2 3 4 5 6 7] [8 9]
    """

    h: Annotated[
        int, Flag(Topic.ORIGINS, "How many steps to forecast from each origin.", name="--horizon", required=True)
    ]
    step: Annotated[
        int | StepPeriod | None,
        Flag(
            Topic.ORIGINS,
            "Steps between origins, or a period such as month. The horizon by default.",
            "S",
            takes=int | str,
        ),
    ] = None
    n_origins: Annotated[
        int | None, Flag(Topic.ORIGINS, "How many origins. Up to 12 by default.", "N", name="--origins")
    ] = None
    window: Annotated[int | None, Flag(Topic.ORIGINS, "Show models only this much history.", "STEPS")] = None
    gap: Annotated[int, Flag(Topic.ORIGINS, "Steps between an origin and its first target.", "STEPS")] = 0
    _: KW_ONLY
    min_history: Annotated[int | None, Flag(Topic.ORIGINS, "The least history to forecast from.", "STEPS")] = None
    origins: Annotated[
        Sequence[Any] | None,
        Flag(Topic.ORIGINS, "A date to forecast from.", "DATE", name="--origin", takes=Sequence[str]),
    ] = None
    refit: Annotated[int, Flag(Topic.ORIGINS, "Fit at every K-th origin.", "K")] = 1
    align: Annotated[
        Literal["panel", "series"], Flag(Topic.ORIGINS, "Count back from the last date, or from each series' own.")
    ] = "panel"
    purge: int = 0
    embargo: int = 0
    dates: Any = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        for name, least in {"h": 1, "gap": 0, "refit": 1, "purge": 0, "embargo": 0}.items():
            object.__setattr__(self, name, check_count(name, getattr(self, name), least, _MOST))
        for name in ("n_origins", "window", "min_history", "step"):
            is_period = name == "step" and isinstance(self.step, str)
            if getattr(self, name) is not None and not is_period:
                object.__setattr__(self, name, check_count(name, getattr(self, name), 1, _MOST))
        if isinstance(self.step, str):
            check_choice("period to step by", self.step, _PERIODS)
        check_choice("alignment", self.align, ("panel", "series"))
        if self.origins is not None:
            dates = tuple(self.origins) if np.ndim(self.origins) else (self.origins,)
            object.__setattr__(self, "origins", dates)
            if not dates or self.step is not None or self.n_origins is not None:
                raise InputError("Give one or more origins by date, or a step and a number of origins, but not both.")
        if self.align == "series" and (self.origins is not None or isinstance(self.step, str)):
            raise InputError('align="series" counts back from each series\' own end: give the step as a number.')

    @property
    def reach(self) -> int:
        """Steps from an origin to its last target."""
        return self.gap + self.h

    @property
    def least_history(self) -> int:
        return self.min_history or self.window or 1

    def for_history(self) -> "RollingOrigin":
        """These splits as a backtest runs them. An origin is the last step seen, so what is kept out widens the gap."""
        if self.dates is not None:
            raise InputError("dates is for use as a cv. A history has its own: name them with --column time=NAME.")
        return replace(self, gap=self.gap + self.purge + self.embargo, purge=0, embargo=0)

    def steps(self, first: int, last: int, calendar: Calendar, data_name: str) -> np.ndarray:
        """The origins, oldest first, for data that runs from step `first` to step `last`."""
        earliest, latest = first + self.least_history - 1, last - self.reach
        if self.origins is not None:
            return self._stated(earliest, last - self.gap - 1, calendar, data_name)
        if isinstance(self.step, str):
            fitting = _period_ends(earliest, latest, calendar, self.step)
        else:
            every = range(latest, earliest - 1, -(self.step or self.h))[: self.n_origins]
            fitting = np.arange(every.start, every.stop, every.step)[::-1]
        if len(fitting) < (self.n_origins or 1):
            raise InputError(
                f"{data_name} is too short. Its {last - first + 1:,} steps leave room for {len(fitting):,} of "
                f"{self.n_origins or 1:,} origins, with {self.least_history:,} to learn from and {self.reach:,} to "
                "forecast. Ask for fewer origins, a shorter horizon or a shorter step, or give more history."
            )
        if self.n_origins:
            return fitting[-self.n_origins :]
        if self.min_history or self.window:
            return fitting
        return fitting[fitting >= min(first + (last - first) // 2, fitting[-1])][-USUAL_ORIGINS:]

    def _stated(self, earliest: int, latest: int, calendar: Calendar, data_name: str) -> np.ndarray:
        steps = np.unique(
            [calendar.steps(first_and_last(date, calendar, "An origin")[0]) for date in self.origins or ()]
        )
        if len(outside := steps[(steps < earliest) | (steps > latest)]):
            raise InputError(
                f"{data_name} is too short for origin {calendar.label(outside[0])}. An origin needs history before it "
                f"and an actual after it: choose from {calendar.label(earliest)} to {calendar.label(latest)}."
            )
        return steps

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The training and test rows at each origin. `Timeline.of` says where the rows' times come from."""
        timeline, stops = self._rows(X, y, groups)
        for stop in stops:
            first = stop + self.purge + self.embargo + self.gap
            yield (
                timeline.within((stop - min(self.window or stop, stop), stop)),
                timeline.within((first, first + self.h)),
            )

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        if X is None and groups is None and self.n_origins:
            return self.n_origins
        return len(self._rows(X, y, groups)[1])

    def get_metadata_routing(self) -> Any:
        return groups_request(self)

    def _rows(self, X: Any, y: Any, groups: Any) -> tuple[Timeline, list[int]]:
        """The rows in time, and how many steps come before the end of each split's training."""
        if isinstance(self.step, str) or self.origins is not None:
            raise InputError("As a cv, RollingOrigin counts rows: give it no origins, and a step that is a number.")
        if self.refit != 1 or self.align != "panel":
            raise InputError(
                "As a cv, RollingOrigin cannot use refit or align, which are for backtest. Leave them out."
            )
        timeline = Timeline.of(X, y, groups, self.dates)
        return timeline, self.steps(1, len(timeline) - self.purge - self.embargo, ROW_NUMBERS, "The data").tolist()

    def plot(self, history: Any) -> Any:
        """Draw the windows over a history, or over that many steps. Returns a matplotlib figure."""
        return _draw(self.for_history(), history)


def _period_ends(earliest: int, latest: int, calendar: Calendar, period: str) -> np.ndarray:
    if not calendar.is_dated:
        raise InputError(f'A step of "{period}" needs dates, not whole numbers or fiscal labels. Give a number.')
    steps = np.arange(earliest, max(earliest, latest + 1) + 1)
    local = pl.Series(calendar.ticks(steps)).cast(pl.Datetime("us")) if calendar.zone else calendar.times(steps)
    periods = local.dt.truncate(_PERIODS[period]).to_physical().to_numpy()
    return steps[:-1][periods[1:] != periods[:-1]]


def _draw(splits: RollingOrigin, history: Any) -> Any:
    """A bar for each origin: what the forecaster sees, and what it is scored on."""
    from matplotlib.figure import Figure

    from tsevaluate.io.joining.assemble import assemble_history
    from tsevaluate.io.sources import read_history

    if isinstance(history, int | np.integer):
        calendar, first, last = ROW_NUMBERS, 1, int(history)
    else:
        table = assemble_history(read_history(history), newest=True)
        calendar, first, last = table.calendar, int(table.history.time.min()), int(table.history.time.max())
    origins = splits.steps(first, last, calendar, "The history")
    starts = np.maximum(origins - splits.window + 1, first) if splits.window else first
    figure = Figure(figsize=(8, min(1.6 + 0.25 * len(origins), 8)), layout="constrained")
    axes, rows = figure.subplots(), np.arange(len(origins))
    axes.barh(rows, origins - starts + 1, left=starts - 0.5, color="#9db4cc", label="seen")
    axes.barh(rows, splits.h, left=origins + splits.gap + 0.5, color="#d9730d", label="forecast")
    ticks, named = np.unique(np.linspace(first, last, 6).round().astype(int)), rows[:: len(rows) // 25 + 1]
    axes.set_xticks(ticks, calendar.labels(ticks))
    axes.set_yticks(named, calendar.labels(origins[named]))
    axes.set(ylabel="origin", ylim=(len(rows) - 0.4, -0.6))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    return figure
