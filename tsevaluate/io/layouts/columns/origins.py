"""Which column says when each forecast was made. One that might is never passed over in silence."""

from dataclasses import replace

import numpy as np
import polars as pl

from tsevaluate.errors import InputError
from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.assignment import RoleAssignment
from tsevaluate.io.layouts.columns import likeness
from tsevaluate.io.layouts.columns.excerpt import is_fixed_within, row_hashes, some_rows
from tsevaluate.io.layouts.roles import ORIGIN_ROLES, flag
from tsevaluate.io.readers.dates import read_times

_NEARLY_ALL = 0.9  # of the rows
_LONGEST_GAP = 3  # steps from a series' only origin to its first time
_DAY = 86_400  # seconds


def find_issue_dates(assignment: RoleAssignment) -> None:
    """A column of dates that is named for the making of the forecast, and is never after the time."""
    table, roles = assignment.table, assignment.roles
    if assignment.history or roles.has(*ORIGIN_ROLES):
        return
    issued = [column for column in roles.free if names.says_issued(column) and table.kind(column) == "time"]
    if len(issued) != 1:
        return
    times = [c for c in roles.columns("time") or roles.free if c not in issued and table.kind(c) == "time"]
    if len(times) != 1:
        return
    rows, both = some_rows(assignment), [*times, *issued]
    part = replace(table, columns={name: table.columns[name].gather(rows) for name in both}, lines=1, notes=[])
    (time, made), _ = read_times(part, both)
    if not (time.dtype.is_temporal() and made.dtype.is_temporal()):
        return
    ahead = time.dt.epoch("s") - made.dt.epoch("s")
    if (ahead >= 0).all() and (ahead > 0).any():
        roles.give("issued", issued[0])


def refuse_unused_origins(assignment: RoleAssignment) -> None:
    """Without its origins, a table counts as one step ahead, and the baselines would see what the models did not."""
    table, roles = assignment.table, assignment.roles
    if assignment.history or roles.has(*ORIGIN_ROLES):
        return
    dated = [column for column in roles.free if table.kind(column) == "time" and _dates_origins(assignment, column)]
    for column in dated or [
        column for column in [*assignment.models, *assignment.numbers] if counts_origins(assignment, column)
    ]:
        raise InputError(
            f'{table.name}: column "{column}" may say when each forecast was made. If it does, add '
            f"{flag('origin', column)} (the last time seen) or {flag('issued', column)}. "
            f"If not, add {flag('ignore', column)}."
        )


def counts_origins(assignment: RoleAssignment, column: str) -> bool:
    """Whether a column of whole numbers runs a few steps behind times that are counted."""
    table, time = assignment.table, assignment.roles.one["time"]
    if table.kind(time) != "number" or column in assignment.known or names.is_row_number(column):
        return False
    if assignment.roles.has(*ORIGIN_ROLES) or names.says_forecast(column):
        return False
    rows = some_rows(assignment)
    times, counts = likeness.filled(*(_as_floats(table.columns[name].gather(rows)) for name in (time, column)))
    if len(times) < likeness.FEWEST_ROWS or (counts != counts.round()).any():
        return False
    ahead = times - counts
    if np.ptp(counts) == 0:
        return bool(counts[0] == times.min() - 1 and counts[0] > 1)
    return bool(ahead.min() >= 0 and 1 < ahead.max() <= np.ptp(times) / 2 and np.ptp(counts) >= np.ptp(times) / 2)


def _as_floats(cells: pl.Series) -> np.ndarray:
    return (cells if cells.dtype.is_numeric() else cells.cast(pl.String)).cast(pl.Float64, strict=False).to_numpy()


def _dates_origins(assignment: RoleAssignment, column: str) -> bool:
    table, rows = assignment.table, some_rows(assignment)
    rows = rows[table.columns[column].gather(rows).is_not_null().to_numpy()]
    both = [assignment.roles.one["time"], column]
    part = replace(table, columns={name: table.columns[name].gather(rows) for name in both}, lines=1, notes=[])
    try:
        (time, dates), _ = read_times(part, both)
    except InputError:
        return table.kind(both[0]) == "time"  # dates that cannot be read cannot be ruled out
    if not (time.dtype.is_temporal() and dates.dtype.is_temporal()):
        return False
    series = row_hashes(assignment, assignment.roles.many["series"], rows).to_numpy()
    return _could_be_origins(_seconds(dates), _seconds(time), series)


def _seconds(times: pl.Series) -> np.ndarray:
    local = times.dt.replace_time_zone(None) if times.dtype == pl.Datetime else times
    return local.dt.epoch("s").cast(pl.Float64).to_numpy()


def _could_be_origins(dates: np.ndarray, time: np.ndarray, series: np.ndarray) -> bool:
    known = ~np.isnan(dates + time)
    dates, time, series = dates[known], time[known], series[known]
    if not len(time) or (dates <= time).mean() < _NEARLY_ALL:
        return False
    gaps = np.diff(np.unique(time))
    ahead = time - dates
    if not len(gaps):
        return bool(np.ptp(dates) == 0 and ahead[0] > 0)
    step = 1.15 * np.median(gaps)  # months differ in length
    if ahead.max() <= step:  # as is assumed of a table with no origins
        return False
    if np.ptp(dates) == 0 or is_fixed_within(series, dates):
        return _precede_their_series(ahead, series, step)
    return not _starts_the_period(dates, time)


def _precede_their_series(ahead: np.ndarray, series: np.ndarray, step: float) -> bool:
    """A series' only origin comes just before its first time. A launch date is that time, or any date before it."""
    by_series = pl.DataFrame({"series": series, "ahead": ahead}).group_by("series").agg(pl.min("ahead"), pl.len())
    first = by_series.filter(pl.col("len") >= pl.max("len") / 2)["ahead"].to_numpy()
    return bool(((first > 0) & (first <= _LONGEST_GAP * step)).mean() >= _NEARLY_ALL)


def _starts_the_period(dates: np.ndarray, time: np.ndarray) -> bool:
    """Whether each date is the start of the day, week, month, quarter or year that its time lies in."""
    days = (time // _DAY).astype(np.int64)
    months = days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    starts = [days, *(days - (days - first) % 7 for first in (2, 3, 4))]  # days 2 to 4 of 1970: Saturday to Monday
    starts += [
        (months - months % n).astype("datetime64[M]").astype("datetime64[D]").astype(np.int64) for n in (1, 3, 12)
    ]
    return any(np.array_equal(own * _DAY, dates) for own in starts)
