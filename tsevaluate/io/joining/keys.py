"""Give several tables the same series codes, and turn their times into steps on one calendar."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from tsevaluate.data.calendar import DAY, FISCAL_LETTERS, HELD_AS, MONTH_END, WEEKS, Calendar, ticks
from tsevaluate.data.codes import Distinct, as_array, factorize, group
from tsevaluate.data.frequency import infer_calendar
from tsevaluate.errors import InputError, listing
from tsevaluate.io.joining.daily_runs import split_runs
from tsevaluate.io.readers.date_weeks import epiweek
from tsevaluate.io.readers.dates import same_kind
from tsevaluate.io.readers.spellings import FISCAL_WORD
from tsevaluate.io.role_table import RoleTable
from tsevaluate.parallel.threads import side_by_side

_TICKS_A_DAY = {"ms": DAY // 1000, "us": DAY, "ns": DAY * 1000}
_LABEL_LENGTHS: dict[str | None, str] = {"month": "1mo", "quarter": "1q", "year": "1y"}
_FARTHEST_COUNT = 4e18  # two times within it differ by less than a 64-bit integer holds
_LIGHT_WORK = 16  # rows that count as one when threads are weighed, as looking up a step is so quick
_DAYS_IN_RANGE = np.array(["1000-01-01", "9000-12-31"], "M8[D]").astype(np.int64).tolist()


@dataclass(frozen=True)
class Keyed:
    """A table, with a series code and calendar steps for each row."""

    role_table: RoleTable
    series: np.ndarray
    time: np.ndarray
    origin: np.ndarray  # for a history, the first origin that knew each value
    distinct: pl.Series  # the table's times


@dataclass(frozen=True)
class _Times:
    """A column of times, held as its few distinct values so that calendar work does not grow with the rows."""

    distinct: pl.Series
    rows: Distinct

    def steps(self, calendar: Calendar, issued: bool = False) -> np.ndarray:
        return self.rows.spread(calendar.steps(self.distinct, issued))


def put_on_keys(
    role_tables: Sequence[RoleTable], h: int | None, calendar: Calendar | None = None
) -> tuple[pl.DataFrame, Calendar, list[Keyed]]:
    _refuse_fiscal_beside_dates(role_tables)
    role_tables = _in_one_kind_of_week(role_tables)
    dtype = _time_type(role_tables)
    jobs: list[Callable[[], Any]] = [partial(_series, role_tables)]
    jobs += [partial(_times, role_table, role_table.time, "time", dtype) for role_table in role_tables]
    for role_table in role_tables:
        stated = role_table.vintage if role_table.is_history else role_table.origin
        jobs.append(_nothing if stated is None else partial(_times, role_table, stated, "origin", dtype))
    (keys, series), *dated = side_by_side(jobs, max(map(len, role_tables)))
    times, origins = dated[: len(role_tables)], dated[len(role_tables) :]
    calendar = calendar or _calendar(role_tables, times, origins)
    made = [
        origin.distinct
        for role_table, origin in zip(role_tables, origins, strict=True)
        if origin and not role_table.is_history
    ]
    if calendar.wall_clock and any(map(_share_a_date, made)) and (by_run := split_runs(role_tables)):
        return put_on_keys(by_run, h, calendar)
    jobs = [partial(time.steps, calendar) for time in times]
    for role_table, origin in zip(role_tables, origins, strict=True):
        jobs.append(partial(origin.steps, calendar, role_table.issued or role_table.is_history) if origin else _nothing)
    stepped, keyed = side_by_side(jobs, max(map(len, role_tables)) // _LIGHT_WORK), []
    for role_table, codes, time, steps, start in zip(
        role_tables, series, times, stepped, stepped[len(role_tables) :], strict=False
    ):
        if start is None:
            start = steps if role_table.is_history else _implied_origins(role_table, codes, steps, h)
        keyed.append(Keyed(role_table, codes, steps, start, time.distinct))
    return keys, calendar, keyed


def _nothing() -> None:
    """The job for a table that states no origins."""


def _share_a_date(distinct: pl.Series) -> bool:
    return distinct.dtype == pl.Datetime and distinct.dt.date().n_unique() < len(distinct)


def _refuse_fiscal_beside_dates(role_tables: Sequence[RoleTable]) -> None:
    def is_fiscal(role_table: RoleTable) -> bool:
        named = role_table.period == "quarter" and re.search(FISCAL_WORD, role_table.time.name)
        return role_table.period in (*FISCAL_LETTERS, *HELD_AS) or bool(named)

    fiscal = next(filter(is_fiscal, role_tables), None)
    if fiscal and (
        other := next(
            (role_table for role_table in role_tables if not same_kind(role_table.period, fiscal.period)), None
        )
    ):
        raise InputError(
            f'{fiscal.name} is dated by fiscal labels (column "{fiscal.time.name}"), and {other.name} is not '
            f'(column "{other.time.name}"). Nothing says when the fiscal year starts: date both in the same way.'
        )


def _in_one_kind_of_week(role_tables: Sequence[RoleTable]) -> Sequence[RoleTable]:
    """Where one table's week numbers prove to be epidemiological, so are those of the others."""
    if all(role_table.period != "epiweek" for role_table in role_tables):
        return role_tables

    def renumbered(role_table: RoleTable, column: pl.Series) -> pl.Series:
        if column.dtype != pl.Date or (column.dt.weekday() != 1).any():
            return column
        mondays = column.unique().drop_nulls()
        sundays = pl.Series(epiweek(mondays.dt.iso_year().to_numpy(), mondays.dt.week().to_numpy()))
        if sundays.has_nulls():
            raise InputError(
                f'{role_table.name}: column "{column.name}" holds ISO weeks, and another table holds epidemiological '
                "weeks. Date both in the same way."
            )
        return column.replace(mondays, sundays)

    def in_epiweeks(role_table: RoleTable) -> RoleTable:
        origin = None if role_table.origin is None else renumbered(role_table, role_table.origin)
        return replace(role_table, period="epiweek", time=renumbered(role_table, role_table.time), origin=origin)

    return [in_epiweeks(role_table) if role_table.period == "week" else role_table for role_table in role_tables]


def _implied_origins(role_table: RoleTable, series: np.ndarray, time: np.ndarray, h: int | None) -> np.ndarray:
    if role_table.horizon is not None:
        _refuse_blanks(role_table, role_table.horizon, "horizon")
        return time - role_table.horizon.cast(pl.Int64).to_numpy()
    if role_table.one_origin and h is None:
        first = np.full(series.max() + 1, time.max())
        np.minimum.at(first, series, time)
        return first[series] - 1
    return time - (h or 1)


def _refuse_blanks(role_table: RoleTable, column: pl.Series, role: str) -> None:
    if column.has_nulls():
        raise InputError(
            f'{role_table.place(column.is_null().arg_true()[0])}: the {role} (column "{column.name}") is blank. '
            "Fill it in, or remove the row."
        )


def _series(role_tables: Sequence[RoleTable]) -> tuple[pl.DataFrame, list[np.ndarray]]:
    """Key columns pair by name, or by position where the names differ (unique_id and series)."""
    first = role_tables[0]
    for role_table in role_tables:
        if len(role_table.keys) != len(first.keys):
            raise InputError(
                f"{first.name} tells series apart by {listing(first.keys) or 'no column'}, and {role_table.name} by "
                f"{listing(role_table.keys) or 'no column'}. Give both the same key, with --column series=NAME."
            )
        for column in role_table.keys.values():
            _refuse_blanks(role_table, column, "series")
    if not first.keys:
        return pl.DataFrame(), [np.zeros(len(role_table), np.int64) for role_table in role_tables]
    labels, codes = {}, []
    for position, name in enumerate(first.keys):
        columns = [
            s.keys[name] if set(s.keys) == set(first.keys) else [*s.keys.values()][position] for s in role_tables
        ]
        labels[name], column_codes = _shared_codes(columns)
        codes.append(column_codes)
    if len(codes) == 1:
        return pl.DataFrame(labels), codes[0]
    stacked = [np.concatenate(column) for column in codes]
    example, series = group(stacked)
    keys = {name: labels[name].gather(column[example]) for name, column in zip(labels, stacked, strict=True)}
    return pl.DataFrame(keys), np.split(series, np.cumsum([len(role_table) for role_table in role_tables])[:-1])


def _shared_codes(columns: Sequence[pl.Series]) -> tuple[pl.Series, list[np.ndarray]]:
    parts = [factorize(column) for column in columns]
    if all(labels.dtype == parts[0][0].dtype and labels.equals(parts[0][0]) for labels, _ in parts[1:]):
        return parts[0][0], [codes for _, codes in parts]
    mixed = len({labels.dtype for labels, _ in parts}) > 1
    labels, merged = factorize(pl.concat([own.cast(pl.String) if mixed else own for own, _ in parts]))
    starts = np.cumsum([0, *(len(own) for own, _ in parts)])
    return labels, [merged[start:][codes] for start, (_, codes) in zip(starts, parts, strict=False)]


def _time_type(role_tables: Sequence[RoleTable]) -> pl.DataType:
    """The one type that all times are cast to: a date gives way to a timestamp."""
    first = role_tables[0]
    columns = [(s, c) for s in role_tables for c in (s.time, s.origin, s.vintage) if c is not None]

    def kind(column: pl.Series) -> str:
        if column.dtype.is_integer():
            return "whole numbers"
        return "times with a time zone" if getattr(column.dtype, "time_zone", None) else "dates with no time zone"

    for role_table, column in columns:
        if kind(column) != kind(first.time):
            raise InputError(
                f'{first.name}: column "{first.time.name}" holds {kind(first.time)}, but column '
                f'"{column.name}" of {role_table.name} holds {kind(column)}. Write all times in one way.'
            )
    return next((column.dtype for _, column in columns if column.dtype == pl.Datetime), first.time.dtype)


def _times(role_table: RoleTable, column: pl.Series, role: str, dtype: pl.DataType) -> _Times:
    if role_table.model is not None and column.has_nulls() and role == "origin":  # rows with only an actual need none
        column = column.zip_with(role_table.model.is_not_null(), column.drop_nulls().head(1))
    _refuse_blanks(role_table, column, role)
    rows = Distinct.of(as_array(column.to_physical()))
    times = pl.Series(rows.values).cast(column.dtype)
    _refuse_far_times(role_table, column, rows.values)
    return _Times(times.cast(pl.Int64 if dtype.is_integer() else dtype), rows)


def _refuse_far_times(role_table: RoleTable, column: pl.Series, distinct: np.ndarray) -> None:
    """Past these, arithmetic on times overflows. No real table is near them."""
    first, last = -_FARTHEST_COUNT, _FARTHEST_COUNT
    if not column.dtype.is_integer():
        a_day = _TICKS_A_DAY.get(getattr(column.dtype, "time_unit", ""), 1)
        first, last = (day * a_day for day in _DAYS_IN_RANGE)
    if far := [end for end in distinct[[0, -1]].tolist() if not first <= end <= last]:
        row = (column.to_physical() == far[0]).arg_true()[0]
        raise InputError(
            f'{role_table.place(row)}: column "{column.name}" holds a time that is out of range. '
            "Years run from 1000 to 9000: check for a mistyped one."
        )


def _calendar(role_tables: Sequence[RoleTable], times: Sequence[_Times], origins: Sequence[_Times | None]) -> Calendar:
    period = next(
        (HELD_AS.get(role_table.period, role_table.period) for role_table in role_tables if role_table.period), None
    )
    _refuse_labels_beside_shorter_steps(role_tables, times)
    _refuse_mixed_anchors(role_tables, times)
    starts = [o.distinct for s, o in zip(role_tables, origins, strict=True) if o and not (s.issued or s.is_history)]
    targets = [time.distinct for time in times]
    if period in WEEKS:
        first_day = _first_day_of_week(role_tables, times)
        targets, starts = ([_week_starts(column, first_day) for column in own] for own in (targets, starts))
    calendar = infer_calendar(pl.concat(targets), pl.concat(starts) if starts else None, period)
    calendar = replace(
        calendar, cycle=next((role_table.season for role_table in role_tables if role_table.season), None)
    )
    counted = calendar.unit == "integer" and any(s.horizon is not None or s.origin is not None for s in role_tables)
    return replace(calendar, stride=1) if counted else calendar


def _first_day_of_week(role_tables: Sequence[RoleTable], times: Sequence[_Times]) -> int:
    """The weekday on which the labelled weeks start."""
    labelled = [
        (role_table, time.distinct)
        for role_table, time in zip(role_tables, times, strict=True)
        if role_table.period in WEEKS
    ]
    names = {day: role_table.name for role_table, distinct in labelled for day in distinct.dt.weekday().unique()}
    if len(names) > 1:
        raise InputError(
            f"The weeks in {' and '.join(dict.fromkeys(names.values()))} start on different weekdays, so they cover "
            "different days. Date all in the same way."
        )
    return int(next(iter(names)))


def _week_starts(times: pl.Series, first_day: int) -> pl.Series:
    """A week's label stands for every date in that week."""
    days = times.dt.date()
    return (days.to_physical() - (days.dt.weekday() - first_day) % 7).cast(pl.Date).cast(times.dtype)


def _refuse_labels_beside_shorter_steps(role_tables: Sequence[RoleTable], times: Sequence[_Times]) -> None:
    """A label such as 2024-03 stands for a whole month, so it must not meet the first day's value alone."""
    for labelled in {
        role_table.period: role_table for role_table in role_tables if role_table.period in _LABEL_LENGTHS
    }.values():
        for role_table, time in zip(role_tables, times, strict=True):
            if time.distinct.dt.truncate(_LABEL_LENGTHS[labelled.period]).n_unique() < len(time.distinct):
                raise InputError(
                    f'{labelled.name} has a row for each {labelled.period} (column "{labelled.time.name}"), and '
                    f'{role_table.name} has several times in one (column "{role_table.time.name}"). Add those up to '
                    f"{labelled.period}s, or average them, so that both count the same periods."
                )


def _refuse_mixed_anchors(role_tables: Sequence[RoleTable], times: Sequence[_Times]) -> None:
    """February 29 may stand for February or for March, so month ends are never snapped to month starts."""
    anchors: dict[int, tuple[RoleTable, pl.Series]] = {}
    for role_table, time in zip(role_tables, times, strict=True) if len(role_tables) > 1 else ():
        own = infer_calendar(time.distinct)
        if own.unit == "month" and len(time.distinct) > 1:
            anchors.setdefault(own.day, (role_table, time.distinct))
    if 1 in anchors and MONTH_END in anchors:
        (starts, start), (ends, end) = anchors[1], anchors[MONTH_END]
        first, last = (str(ticks(column, True)[0].astype("M8[us]"))[:10] for column in (start, end))
        raise InputError(
            f"0 of {len(starts if ends.is_history else ends):,} rows matched: {starts.name} is dated by month start "
            f"({first}), and {ends.name} by month end ({last}). Date both in the same way."
        )
