"""Times at which a series has no actual: did nothing happen, or is it not known what did?

Sales exports leave out the days with no sale. Scoring only the days that are left favours whichever model forecasts
too much, so where the values could come from such an export, the user is asked.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from tsevaluate.data.calendar import NO_STEP
from tsevaluate.data.codes import sample_stride
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.data.history import History
from tsevaluate.errors import InputError
from tsevaluate.io import limits

_FEW_HOLES = 0.01  # of all steps
_FEW_ERRORS = 0.02  # what the models differ by on rows with no actual, as a share of their error on the others
_STRAY_ZEROS = 0.25  # for each hole: an export with no zero rows keeps some, as where a return cancelled a sale
_MANY_HOLES = 0.15  # of the steps: so many are asked about even where the source writes some zeros
_MATERIAL_SHIFT = 0.01  # in the log ratio of two models' errors; below it, their order may turn by chance
_RANKED_ROWS = 50_000  # of a larger table, evenly spread rows stand for the rest
_FEW_NEGATIVES = 0.05  # of the values: too few to show that the quantity has two signs
_MOST_RETURNS = 1 / 3  # of the values
_JUST_BELOW_ZERO = 0.1  # of a series' mean size. A temperature or a price passes through there, and returns seldom do
_SMALL_COUNT = 20  # whole numbers up to this size could not pass zero without ever being zero
_SCATTERED = 0.1  # of the steps: as many as a failing meter or feed may lose
_FAR_COUNTS = 2.5  # mean over mean change. Poisson counts pass this near a mean of 8, with one zero in 3,000
_FAR_AMOUNTS = 2.0  # likewise for values with fractions, whose mean is then 2.3 standard deviations above zero
_CLEAR_OF_ZERO = 5  # units or packs; counts that could fall to zero would sometimes fall this low
_LARGEST_COUNT = 2**53  # that a float holds exactly
_OFTEN = 0.05  # gaps for each value, past which even large steady values may be orders that come in lumps
_ONE_PACK = 0.25  # the share of a series' values that equal its smallest, past which that is the size of a pack
_MANY_COUNTS_ABSENT = 1 / 3  # of the steps; chance seldom loses so many
_MANY_AMOUNTS_ABSENT = 0.6  # likewise for values with fractions, which a meter may well record only half the time
_CLEAR_BIAS = 3  # standard errors
_FAR_LARGER = 1.25  # times the largest forecast of a series that did sell
_LONG_PAUSE = 3  # steps, between the windows of a backtest
_ODD_ONES = 2  # gaps or values; so few show no pattern, whatever share of a short table they are
_ABOUT_AS_EXPECTED = 0.5  # of the bias that absent zeros would explain
_LONG_SILENCE = 2  # times a series' longest gap
_UNLIKELY_SILENCE = 1e-6  # the chance, at a series' own rate of sales, below which it has been discontinued


@dataclass(frozen=True)
class Holes:
    """Counts that show whether absent actuals may be zeros. Those of the parts of a table add up."""

    values: float = 0
    zeros: float = 0
    negatives: float = 0
    negative_amounts: float = 0  # negatives that are no small counts
    just_below_zero: float = 0  # of those
    holes: float = 0  # steps with no value, inside a series
    holes_near_zero: float = 0  # in series whose values come near zero
    values_far_from_zero: float = 0
    gaps_between_lumps: float = 0  # runs of holes among those values, where they may be occasional large orders
    error: float = 0  # of the models, where there is an actual
    error_at_stake: float = 0  # how far the models differ where there is none, in series near zero
    reversals: float = 0  # 1 if two models would change places were the holes near zero filled with zeros
    example: str = ""

    @classmethod
    def total(cls, parts: Sequence["Holes"]) -> "Holes":
        counted = [own.name for own in fields(cls) if own.name != "example"]
        counts: dict[str, Any] = {name: sum(getattr(part, name) for part in parts) for name in counted}
        return cls(**counts, example=min((part.example for part in parts if part.example), default=""))

    @property
    def may_be_zeros(self) -> bool:
        if self._has_two_signs:
            return False
        if self.gaps_between_lumps > max(_ODD_ONES, _OFTEN * self.values_far_from_zero, _FEW_HOLES * self.values):
            return True
        steps = self.values + self.holes
        if self.zeros > _STRAY_ZEROS * self.holes:  # yet one store, or a new system, may leave its zeros out
            return bool(self.reversals) or self.holes_near_zero > max(_ODD_ONES, _MANY_HOLES * steps)
        models_differ_there = self.holes > 1 and self.error_at_stake > _FEW_ERRORS * self.error
        return self.holes_near_zero > max(1, _FEW_HOLES * steps) or models_differ_there

    @property
    def _has_two_signs(self) -> bool:
        """Whether the negatives belong to a quantity such as a temperature, and are no returns among sales."""
        too_many_for_returns = self.negatives > _MOST_RETURNS * self.values
        passes_through_zero = self.just_below_zero > _FEW_NEGATIVES * self.negatives and self.holes < self.values
        if passes_through_zero or self.holes < _SCATTERED * (self.holes + self.values):
            return self.negative_amounts > _FEW_NEGATIVES * self.values or too_many_for_returns
        return too_many_for_returns

    @property
    def finding(self) -> str:
        share = self.holes / (self.holes + self.values)
        zeros = f"{self.zeros:,.0f} with a zero" if self.zeros else "no zero"
        return f"{share:.1%} of its steps, such as {self.example}, and {zeros}"


def refuse_open_question(holes: Holes, name: str) -> None:
    if holes.may_be_zeros:
        raise InputError(
            f"{name} has no actual for {holes.finding}. If that means that there was nothing, as in a sales export, "
            "add --absent-actuals zero. If those values are not known, add --absent-actuals unknown."
        )


def refuse_dropped_zeros(holes: Holes, name: str) -> None:
    if holes.may_be_zeros:
        raise InputError(
            f"{name} has no row for {holes.finding}. If the rows whose actual was zero were dropped, their forecasts "
            "went too, so they cannot be scored as zero, and the rest favours a model that forecasts too much. Export "
            "the table again with those rows. If they are missing for another reason, add --absent-actuals unknown."
        )


def holes_in_actuals(table: Forecasts, observed: History) -> Holes:
    """Of a history. Forecasts within its dates that have no actual count too, even of series that it lacks."""
    blank = np.empty(0, np.int64)
    if table.models and table.pending is not None and len(observed):
        inside = (table.time >= observed.first_times.min()) & (table.time <= observed.time.max())
        blank = np.flatnonzero(table.pending & inside)
    missing = _steps_missing(observed, observed.time) if observed.has_gaps else np.empty(0, np.int64)
    return _count(table, observed, missing, blank)


def holes_in_blanks(table: Forecasts) -> Holes:
    """Of a table whose blank actuals may come from a left join. Those after its last actual have not come yet."""
    observed = table.observed
    due = History.of(table.series, table.time, np.zeros(len(table)), table.n_series)
    missing = _steps_missing(observed, due.upto(observed.track, observed.time))
    blank = np.flatnonzero(np.isnan(table.actual) & (table.time <= observed.time.max(initial=NO_STEP)))
    return _count(table, observed, missing, blank[observed.find(table.series[blank], table.time[blank]) < 0])


def holes_in_rows(table: Forecasts) -> Holes:
    """The gaps in a table with its own actuals, from which whole rows may have been dropped."""
    rows = table.observed
    if table.pending is not None and table.time[table.pending].min() < rows.time.max(initial=NO_STEP):
        return Holes(values=len(rows))  # rows with no actual were kept
    missing = np.empty(0, np.int64)
    if rows.has_gaps:
        missing = _steps_missing(rows, _without_pauses(rows.time))
        missing[_evenly_spaced(rows, missing)[rows.track[1:]] | _windows_are_whole(table)] = 0
        if table.past is not None and table.past.revisions is None:  # it may show that there was something
            missing[np.abs(table.past.at(rows.track[:-1], rows.time[:-1] + 1)) > 0] = 0
    return _count(table, rows, missing, np.empty(0, np.int64))


def _steps_missing(history: History, steps: np.ndarray) -> np.ndarray:
    """Between each value and the next of its series."""
    return np.where(history.track[1:] == history.track[:-1], np.diff(steps) - 1, 0)


def _without_pauses(time: np.ndarray) -> np.ndarray:
    """Steps, counted without the times that no series has, where those are long or all alike."""
    distinct, position = np.unique(time, return_inverse=True)
    pauses = np.diff(distinct) - 1
    pauses = pauses[pauses > 0]
    return position if len(pauses) and (pauses.min() > _LONG_PAUSE or pauses.min() == pauses.max()) else time


def _evenly_spaced(rows: History, missing: np.ndarray) -> np.ndarray:
    """The series that have the same gap after every value."""
    track = rows.track[1:][inside := rows.track[1:] == rows.track[:-1]]
    count, total, squares = (np.bincount(track, missing[inside] ** power, rows.n_tracks) for power in (0, 1, 2))
    return (count > _ODD_ONES) & (count * squares == total**2)


def _windows_are_whole(table: Forecasts) -> bool:
    """Whether each origin of each series has all of several horizons."""
    horizons = len(np.unique(table.horizon))
    return horizons > 1 and len(table) == horizons * len(table.windows[0])


def _count(table: Forecasts, observed: History, missing: np.ndarray, blank: np.ndarray) -> Holes:
    """`missing` counts the holes after each observed value. `blank` lists rows of the table that lack an actual."""
    zeros, holes = int(np.count_nonzero(observed.value == 0)), missing.sum() + len(blank)
    if not (holes or zeros) and (closed := _closed_without_sales(table, observed)):
        where = "working days taken for holidays"
        return Holes(values=len(observed), holes=closed, holes_near_zero=closed, example=where)
    if not (len(observed) and holes) or (zeros > holes and holes <= _FEW_HOLES * len(observed)):
        return Holes(values=len(observed), zeros=zeros, holes=holes)
    missing = missing if len(missing) else np.zeros(len(observed) - 1, np.int64)
    size, later = np.diff(observed.bounds), observed.track[1:]
    fractional = observed.value != observed.value.round()
    far = _far_from_zero(observed, fractional)
    if missing.sum() <= _OFTEN * len(observed) and not (zeros or fractional.any()):
        far |= _never_near_zero(observed)
    lumpy = far & _may_come_in_lumps(table, observed, far, fractional, missing)
    mean_size = np.bincount(observed.track, np.abs(observed.value), len(size)) / np.maximum(size, 1)
    amounts = (observed.value < 0) & (fractional | (observed.value < -_SMALL_COUNT))
    just_below = -observed.value[amounts] < _JUST_BELOW_ZERO * mean_size[observed.track[amounts]]
    series, time = table.series[blank], table.time[blank]
    before = observed.upto(series, time)
    outside = (before == observed.bounds[series]) | (before == observed.bounds[series + 1])
    if missing.any():
        example = observed.track[missing.argmax()], observed.time[missing.argmax()] + 1
    else:
        example = series[0], time[0]
    error = at_stake = 0.0
    if len(doubtful := blank[~far[series]]):
        forecasts = np.array([values[doubtful] for values in table.models.values()])
        at_stake = np.nansum(np.fmax.reduce(forecasts) - np.fmin.reduce(forecasts))
        error = min(np.nansum(np.abs(values - table.actual)) for values in table.models.values())
    holes_by_series = np.bincount(later, missing, len(size)) * ~far
    where = f' in series "{table.series_names[int(example[0])]}"' if table.keys.width else ""
    return Holes(
        values=len(observed),
        zeros=zeros,
        negatives=(observed.value < 0).sum(),
        negative_amounts=amounts.sum(),
        just_below_zero=just_below.sum(),
        holes=missing.sum() + outside.sum(),
        holes_near_zero=missing[~far[later]].sum(),
        values_far_from_zero=size[far].sum(),
        gaps_between_lumps=(missing[lumpy[later]] > 0).sum(),
        error=error,
        error_at_stake=at_stake,
        reversals=bool(zeros) and _zeros_would_reverse(table, doubtful, holes_by_series / np.maximum(size, 1)),
        example=table.calendar.label(example[1]) + where,
    )


def _zeros_would_reverse(table: Forecasts, blank: np.ndarray, holes_for_each_value: np.ndarray) -> bool:
    """Whether two models change places, by absolute or by squared error, once the holes count as zeros.

    `blank` lists the rows that forecast a hole. With none, the holes' rows are gone, and each series' other forecasts
    stand in for theirs.
    """
    if len(table.models) < 2:
        return False
    rows = np.arange(0, len(table), sample_stride(len(table), _RANKED_ROWS))
    forecasts = np.nan_to_num([values[rows] for values in table.models.values()], nan=0)
    made = np.array([~np.isnan(values[rows]) for values in table.models.values()])
    known = ~np.isnan(table.actual[rows])
    as_holes = np.isin(rows, blank) if len(blank) else known * holes_for_each_value[table.series[rows]]
    for power in (1, 2):
        errors = (np.abs(forecasts - table.actual[rows]) ** power * made)[:, known].sum(axis=1)
        with np.errstate(all="ignore"):
            left_out = np.log(errors / (made @ (known * 1.0)))
            as_zeros = np.log((errors + np.abs(forecasts) ** power @ as_holes) / (made @ (known + 1.0 * as_holes)))
            before, after = left_out[:, None] - left_out, as_zeros[:, None] - as_zeros
            if ((before * after < 0) & (np.abs(before - after) > _MATERIAL_SHIFT)).any():
                return True
    return False


def _far_from_zero(observed: History, fractional: np.ndarray) -> np.ndarray:
    """The series whose values lie so far above zero, for how much they move, that they would not reach it."""
    size, later = np.diff(observed.bounds), observed.track[1:]
    changes = np.where(later == observed.track[:-1], np.abs(np.diff(observed.value)), 0)
    mean = np.bincount(observed.track, observed.value, len(size)) / np.maximum(size, 1)
    mean_change = np.bincount(later, changes, len(size)) / np.maximum(size - 1, 1)
    is_count = np.bincount(observed.track, fractional, len(size)) == 0
    far = mean > np.where(is_count, _FAR_COUNTS, _FAR_AMOUNTS) * mean_change
    far[size < 2] = 2 * size[far].sum() > size.sum()  # a series too short to tell is taken to be like the others
    return far


def _never_near_zero(observed: History) -> np.ndarray:
    """The series of whole numbers that never come within a few units of zero, however much they move."""
    filled, clear = np.flatnonzero(np.diff(observed.bounds)), np.zeros(observed.n_tracks, bool)
    counts, starts = observed.value.clip(0, _LARGEST_COUNT).astype(np.int64), observed.bounds[filled]
    clear[filled] = np.minimum.reduceat(counts, starts) > _CLEAR_OF_ZERO * np.gcd.reduceat(counts, starts)
    return clear


def _may_come_in_lumps(
    table: Forecasts, observed: History, far: np.ndarray, fractional: np.ndarray, missing: np.ndarray
) -> np.ndarray:
    """The series that may be either large or nothing, as orders of a pack or a lorry load are."""
    size, holes = np.diff(observed.bounds), missing[far[observed.track[1:]]].sum()
    absent = holes / max(holes + size[far].sum(), 1)
    if absent > (_MANY_AMOUNTS_ABSENT if fractional.any() else _MANY_COUNTS_ABSENT):
        return far
    if absent > _OFTEN and _a_model_expects_zeros(table, far, absent):
        return far
    smallest = np.full(len(size), np.inf)
    np.minimum.at(smallest, observed.track, np.abs(observed.value))
    at_smallest = np.bincount(observed.track, np.abs(observed.value) == smallest[observed.track], len(size))
    return at_smallest > np.maximum(_ONE_PACK * size, _ODD_ONES)


def _a_model_expects_zeros(table: Forecasts, chosen: np.ndarray, absent: float) -> bool:
    """Whether a model falls short of these series' actuals by about the share of steps that are absent.

    It would be unbiased if those were zeros, so leaving them out would count against it.
    """
    rows = chosen[table.series] & ~np.isnan(table.actual)
    for forecasts in table.models.values():
        made = rows & ~np.isnan(forecasts)
        if made.sum() > 1:
            errors, expected = table.actual[made] - forecasts[made], absent * table.actual[made].mean()
            is_biased = errors.mean() > _CLEAR_BIAS * errors.std() / np.sqrt(len(errors))
            if is_biased and abs(errors.mean() - expected) < _ABOUT_AS_EXPECTED * expected:
                return True
    return False


def _closed_without_sales(table: Forecasts, observed: History) -> int:
    """A lone series' calendar takes its days with no row for holidays. Many, among small counts, may be zeros."""
    closed, values = len(table.calendar.closed), observed.value
    if table.n_series > 1 or closed <= _OFTEN * len(values) or not len(values) or (values != values.round()).any():
        return 0
    return closed if values.min() == np.gcd.reduce(values.astype(np.int64)) else 0


@dataclass(frozen=True)
class Unsold:
    """The largest mean forecast of a series that the history lacks, and of one that it has."""

    lacking: float = 0
    name: str = ""
    present: float = 0

    @classmethod
    def of(cls, table: Forecasts, lacking: np.ndarray) -> "Unsold":
        sizes = np.fmin.reduce([np.abs(values) for values in table.models.values()])
        made = ~np.isnan(sizes)
        count = np.bincount(table.series[made], minlength=table.n_series)
        mean = np.bincount(table.series[made], sizes[made], table.n_series) / np.maximum(count, 1)
        largest = int((mean * lacking).argmax())
        return cls((mean * lacking)[largest], str(table.series_names[largest]), mean[~lacking].max(initial=0))

    @classmethod
    def total(cls, parts: Sequence["Unsold"]) -> "Unsold":
        return replace(max(parts, key=lambda part: part.lacking), present=max(part.present for part in parts))

    def refuse_as_zero(self, name: str) -> None:
        if self.lacking > _FAR_LARGER * self.present:
            raise InputError(
                f'{name} has no row for "{self.name}", which was forecast well above every other series, so it will '
                "not be taken as zero. If it is a total, remove its forecasts. If it never sold, add a row with 0."
            )


def absent_steps(
    observed: History, first: int, last: int, name: str, forecast: tuple[np.ndarray, np.ndarray] | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The series and times with no value, from each series' launch to its end, in actuals from `first` to `last`.

    A series is launched by its first value, and runs to `last` unless it was discontinued. It is also on sale at the
    series and times in `forecast`.
    """
    start, end = observed.first_times.copy(), np.full(observed.n_tracks, first - 1)
    filled = np.flatnonzero(np.diff(observed.bounds))
    end[filled] = observed.time[observed.bounds[filled + 1] - 1]
    end[filled[~_discontinued(observed, filled, last)]] = last
    if forecast is not None:
        inside = (forecast[1] >= first) & (forecast[1] <= last)
        np.minimum.at(start, forecast[0][inside], forecast[1][inside])
        np.maximum.at(end, forecast[0][inside], forecast[1][inside])
    length = np.maximum(end - start + 1, 0)
    limits.CELLS.check(int(length.sum()), f"{name}, with a zero for each absent actual,")
    series = np.repeat(np.arange(len(length)), length)
    time = np.arange(len(series)) + np.repeat(start - length.cumsum() + length, length)
    absent = observed.find(series, time) < 0
    return series[absent], time[absent]


def _discontinued(observed: History, series: np.ndarray, last: int) -> np.ndarray:
    """Whether each has been silent for far longer than its own rate of sales, or any earlier gap, explains."""
    begin, stop = observed.bounds[series], observed.bounds[series + 1]
    span, silence = observed.time[stop - 1] - observed.time[begin] + 1, last - observed.time[stop - 1]
    longest = np.zeros(observed.n_tracks, np.int64)
    np.maximum.at(longest, observed.track[1:], _steps_missing(observed, observed.time))
    rate = (stop - begin - 1) / (span + 1)
    return (silence > _LONG_SILENCE * longest[series]) & (silence * np.log1p(-rate) < np.log(_UNLIKELY_SILENCE))
