"""Faults in a table's rows that would make any score wrong."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from tsevaluate.data.calendar import DAY, Calendar
from tsevaluate.data.codes import as_array, distinct_of, repeats, sample_stride
from tsevaluate.data.forecasts import Forecasts, series_names
from tsevaluate.data.history import History
from tsevaluate.errors import InputError
from tsevaluate.io import limits
from tsevaluate.io.joining.keys import Keyed
from tsevaluate.io.role_table import RoleTable

_MOST_OF_A_YEAR = 300 * DAY
_COMPARED_ROWS = 10_000  # of a larger table, evenly spread rows stand for the rest
SAME_VALUE = 1e-6  # a relative difference: one tool may have saved a number in single precision
_LARGEST = 1e150  # its square is still finite
_WIDE_GAP = 5  # steps between one time and the next
_STRAY_GAP = 10  # times all the other gaps together: a gap this wide suggests a mistyped year
_FEW_TIMES = 5  # with no more than this, uneven spacing shows nothing


def numbers(role_table: RoleTable, column: pl.Series) -> np.ndarray:
    """A column's values, with NaN for the missing ones."""
    values = as_array(column)
    with np.errstate(over="ignore", invalid="ignore"):
        plain = np.einsum("i,i->", values, values) < _LARGEST**2
    if not plain and (huge := np.abs(values) >= _LARGEST).any():
        row = int(huge.argmax())
        kind = "an infinite value" if np.isinf(values[row]) else "a value too large to score"
        raise InputError(
            f'{role_table.place(row)}: column "{column.name}" holds {kind} ({values[row]:g}). '
            "Replace it with a number, or leave the cell empty."
        )
    return values


@dataclass(frozen=True)
class Checker:
    """Checks on the rows of one source. It holds the keys and the calendar, to name series and times in messages."""

    keys: pl.DataFrame
    calendar: Calendar

    def place(self, part: Keyed, row: int) -> str:
        """The start of a message about one row: its file, its line and its series."""
        name = f'series "{series_names(self.keys)[int(part.series[row])]}"' if self.keys.width else "the table"
        return f"{part.role_table.place(row)}: {name}"

    def refuse_repeats(self, part: Keyed, key: Sequence[np.ndarray], rows: np.ndarray | None = None) -> None:
        """Refuse rows that have the same key. `key` belongs to `rows` of the table, or to all of them."""
        again, first = repeats(key)
        if not len(again):
            return
        row, earlier = int(again[0]), int(first[0])
        if rows is not None:
            row, earlier = int(rows[row]), int(rows[earlier])
        role_table, time = part.role_table, self.calendar.label(part.time[row])
        what = f"two values for {time}" if role_table.is_history else f"two forecasts for {time}"
        remedy = "Keep one, or name the column that tells them apart with --column series=NAME"
        if not role_table.is_history:
            what += f" from origin {self.calendar.label(part.origin[row])}"
            remedy += ", origin=NAME, horizon=NAME or model=NAME"
        if role_table.origin is not None and role_table.origin[row] != role_table.origin[earlier]:
            one, another = role_table.origin[earlier], role_table.origin[row]
            remedy = f"Origins {one} and {another} fall in one {self.calendar.name}: keep one"
        elif not self.calendar.wall_clock and not getattr(self.calendar.dtype, "time_zone", None):
            remedy += ". If the clocks went back, write times with their UTC offsets, or add --timezone"
        count = "1 duplicate row" if len(again) == 1 else f"{len(again):,} duplicate rows"
        other = role_table.place(earlier).rpartition(", ")[2]
        raise InputError(f"{self.place(part, row)} has {what} (also {other}; {count} in all). {remedy}.")

    def refuse_repeated_history(self, part: Keyed) -> None:
        vintage = [] if part.role_table.vintage is None else [part.role_table.vintage.to_physical().to_numpy()]
        self.refuse_repeats(part, [part.series, part.time, *vintage])

    def spacing(self, parts: Sequence[Keyed], allow_strays: bool) -> list[str]:
        """Refuse times that lie absurdly far apart, and a stray date most of a year or more from all the others."""
        steps = distinct_of(self.calendar.steps(pl.concat([part.distinct for part in parts])))
        if len(steps) < 2:
            return []
        gaps, name = np.diff(steps), parts[0].role_table.name
        widest = int(gaps.argmax())
        if gaps[widest] < _WIDE_GAP and len(steps) < limits.SPAN_STEPS.most // _WIDE_GAP:
            return []
        first, before, after, last = self.calendar.labels(steps[[0, widest, widest + 1, -1]])
        limits.GAP_STEPS.check(gaps[widest], f"{name}: the gap from {before} to {after}")
        limits.SPAN_STEPS.check(steps[-1] - steps[0], f"{name}: the span from {first} to {last}")
        if len(steps) > _FEW_TIMES and gaps[widest] > _STRAY_GAP * (gaps.sum() - gaps[widest]):
            finding = f"Nothing lies between {before} and {after}. Check both for a mistyped year."
            apart = np.diff(self.calendar.ticks(steps[widest : widest + 2]))[0]
            stray = widest in (0, len(gaps) - 1) and not self.calendar.dtype.is_integer() and apart > _MOST_OF_A_YEAR
            if stray and not allow_strays:
                raise InputError(f"{name}: {finding} If both are right, add --absent-actuals unknown.")
            return [finding]
        if len(steps) > _FEW_TIMES and np.median(gaps) >= _WIDE_GAP:
            return [
                f"The calendar counts by {self.calendar.name}, though times mostly lie {np.median(gaps):g} steps "
                "apart. If they should be evenly spaced, look for a mistyped one."
            ]
        return []

    def refuse_hindsight(self, part: Keyed, late: np.ndarray) -> None:
        row = int(late.argmax())
        remedy = (
            f"Remove such rows, or if these are no issue dates, add --column ignore={_origin_name(part.role_table)}."
            if part.role_table.issued
            else "The origin is the last time that the forecaster saw, so horizons count from 1. If forecasts are "
            f"dated by the first period that they cover, say so with --column issued={_origin_name(part.role_table)}."
        )
        raise InputError(
            f"{self.place(part, row)} has a target, {self.calendar.label(part.time[row])}, at or before its origin, "
            f"{self.calendar.label(part.origin[row])} ({late.sum():,} in all). {remedy}"
        )


def _origin_name(role_table: RoleTable) -> str:
    return "NAME" if role_table.origin is None else role_table.origin.name


def refuse_two_actuals(table: Forecasts) -> None:
    """Forecasts of one time from different origins must meet the same actual."""
    observed = table.observed
    if len(observed) == len(table):
        return
    first = observed.at(table.series, table.time)
    rows = np.flatnonzero(np.abs(table.actual - first) > SAME_VALUE * np.abs(first))
    if len(rows):
        raise InputError(
            f"{table.name} has two actuals for {table.describe(rows[0])}: {table.actual[rows[0]]:.10g}, and "
            f"{first[rows[0]]:.10g} from another origin. Correct one, or name the column that tells them apart with "
            "--column series=NAME. If actuals were revised, give them with their dates of release in --history FILE."
        )


def refuse_period_totals(table: Forecasts, times: pl.Series, history: Callable[[], History], history_name: str) -> None:
    """Forecasts that lie several steps apart, and are about that many times the history's values, are totals.

    `times` are the distinct times that were forecast. `history` is called only if they lie apart.
    """
    gaps = np.diff(distinct_of(table.calendar.steps(times)))
    if not len(gaps) or (apart := int(np.median(gaps))) < 2:
        return
    past, rows = history(), slice(None, None, sample_stride(len(table), _COMPARED_ROWS))
    series = table.series[rows]
    stop = past.upto(series, table.time[rows])
    start = np.maximum(stop - apart, past.bounds[series])
    known = np.flatnonzero(stop > start)
    if not len(known) or np.median(past.time[stop[known] - 1] - past.time[start[known]]) >= apart * (apart - 1):
        return  # the history's own values lie as far apart
    running = np.append(0, np.abs(past.value).cumsum())
    recent = (running[stop] - running[start])[known] / (stop - start)[known]
    ratios = []
    for values in table.models.values():
        forecasts = np.abs(values[rows][known])
        if usual := recent[~np.isnan(forecasts)].sum():
            ratios.append(np.nansum(forecasts) / usual)
    if ratios and min(ratios) > np.sqrt(apart):  # nearer to `apart` than to 1, as a factor
        raise InputError(
            f"The forecasts in {table.name} lie {apart} steps apart and are {min(ratios):.1f} times the values in its "
            f"history ({history_name}), which counts by {table.calendar.name}. They look like totals for longer "
            "periods: add the history up to the same periods, dated in the same way."
        )


def refuse_crossing(table: Forecasts) -> None:
    """Sorting crossed quantiles would flatter the model, so that is left to the user."""
    for model, levels in table.quantiles.items():
        for (low, lower), (high, upper) in zip(levels.items(), [*levels.items()][1:], strict=False):
            rows = np.flatnonzero(lower > upper)
            rows = rows[~np.isclose(lower[rows], upper[rows], rtol=SAME_VALUE, atol=0)]
            if len(rows):
                raise InputError(
                    f'{table.name}: the quantiles of "{model}" cross for {table.describe(rows[0])}: level {low:g} is '
                    f"{lower[rows[0]]:g} and level {high:g} is {upper[rows[0]]:g} ({len(rows):,} in all). "
                    "Fix the model, or have them sorted with --sort-quantiles."
                )
