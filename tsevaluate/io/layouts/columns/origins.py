"""Which column says when each forecast was made. One that might is never passed over in silence."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from tsevaluate.errors import InputError
from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.assignment import RoleAssignment
from tsevaluate.io.layouts.columns import likeness
from tsevaluate.io.layouts.columns.excerpt import is_fixed_within, row_hashes, some_rows
from tsevaluate.io.layouts.columns.time_parts import is_part_of_year
from tsevaluate.io.layouts.roles import ORIGIN_ROLES, flag
from tsevaluate.io.layouts.tools.by_period import split_date
from tsevaluate.io.readers.dates import read_times
from tsevaluate.io.readers.table import Table

_NEARLY_ALL = 0.9  # of the rows
_LONGEST_GAP = 3  # steps from a series' only origin to its first time
_DAY = 86_400  # seconds
_A_YEAR_BEFORE = (364, 371)  # days: 52 to 53 weeks
_LONGEST_LEAD = 2 * 366 * _DAY  # from an origin that is written as a number to the first time
_SMALLEST_DATE = 18_000  # as a spreadsheet's serial number
_FIRST_WEEKDAYS = (2, 3, 4)  # Saturday to Monday, as days of 1970
_CYCLES = (1 / 24, 1, 30.4, 91.3, 365.2)  # in days: an hour, a day, a month, a quarter and a year
_UNEVEN_CYCLES = 0.05  # a day may have 23 hours, but four weeks are no month
_UNEVEN_STEPS = 1.15  # a month may be this many times the usual one
_OVERLAPPING = 0.7  # of a window's length: windows that start closer than this overlap, even with days off between
_SEASONS = (4, 5, 7, 12, 24, 48, 52)  # steps
_LONGEST_LAG = 1000
_FEWEST_LAG_ROWS = 30  # to tell a lag from chance by its values alone
_IN_WHOLE_WINDOWS = 0.75  # of the rows; the rest are cut off by the ends of the table or the excerpt
_DATE_IN_LABEL = r"(?<!\d)((?:19|20)\d\d)[-_./]?([01]\d)(?:[-_./]?([0-3]\d))?(?!\d)"
_SAVED_DURATION = "^([0-9]{1,5}) days?(?:,? ([0-9]{1,2}):([0-9]{2}):00)?$"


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
    rows = some_rows(assignment)
    time, made = _times_of(table, {name: table.columns[name].gather(rows) for name in [*times, *issued]})
    if not (time.dtype.is_temporal() and made.dtype.is_temporal()):
        return
    ahead = time.dt.epoch("s") - made.dt.epoch("s")
    if (ahead >= 0).all() and (ahead > 0).any():
        roles.give("issued", issued[0])


def read_stated_origins(assignment: RoleAssignment) -> None:
    """Read origins that are written as labels, such as run_2024-03-01, and horizons that are lengths of time."""
    table, roles = assignment.table, assignment.roles
    for made in roles.columns("origin", "issued"):
        if table.kind(made) == "text" and (dates := _dates_in_labels(table.text(made))) is not None:
            table.columns[made], table.kinds[made] = dates, "time"
    column, time = roles.one.get("horizon"), roles.one["time"]
    if column and roles.has("origin", "issued") and _is_a_lead_time(assignment, column):
        roles.free.append(roles.one.pop("horizon"))
    if column is None or roles.has("origin", "issued") or table.kind(column) == "number":
        return
    if (lengths := _lengths_of_time(table.columns[column])) is not None:
        (times,), period = read_times(table, [time])
        if times.dtype.is_temporal() and not period:
            del roles.one["horizon"]
            whole_days = (lengths.dt.total_seconds() % _DAY == 0).all()
            assignment.add("origin", "origin", (times if whole_days else _as_timestamps(times)) - lengths)
    elif table.kind(column) == "text" and not (steps := _number_in_labels(table.text(column))).has_nulls():
        table.columns[column], table.kinds[column] = steps, "number"


def _is_a_lead_time(assignment: RoleAssignment, column: str) -> bool:
    """Whether a setting names a column such as `lead`, which then is a supplier's lead time and no horizon."""
    options = assignment.table.options
    return column != "horizon" and column in options.not_models and "horizon" not in (options.columns or {})


def _as_timestamps(times: pl.Series) -> pl.Series:
    return times.cast(pl.Datetime("us")) if times.dtype == pl.Date else times


def _dates_in_labels(labels: pl.Series) -> pl.Series | None:
    """The date in each label, as text. None unless every label has one."""
    dates = {}
    for label in labels.unique().drop_nulls():
        if found := re.search(_DATE_IN_LABEL, label):
            dates[label] = "-".join(filter(None, found.groups()))
        elif split := split_date(label):
            dates[label] = split[1]
        else:
            return None
    return labels.replace(dates) if dates else None


def _number_in_labels(labels: pl.Series) -> pl.Series:
    """The 3 of "h3", "M+3" or "3 weeks". Null where a label has no number, or several."""
    return labels.str.extract(r"^[^\d-]*([0-9]{1,6})\D*$").cast(pl.Int64)


def _lengths_of_time(cells: pl.Series) -> pl.Series | None:
    """Durations, also as pandas saves them: "3 days" or "0 days 06:00:00"."""
    if cells.dtype == pl.Duration:
        return cells
    if cells.dtype != pl.String or not cells.head(1).str.contains(_SAVED_DURATION).any():
        return None
    parts = cells.str.extract_groups(_SAVED_DURATION).struct.unnest().cast(pl.Int64)
    days, hours, minutes = pl.col("1"), pl.col("2").fill_null(0), pl.col("3").fill_null(0)
    return parts.select(pl.duration(days=days, hours=hours, minutes=minutes)).to_series()


def refuse_unused_origins(assignment: RoleAssignment) -> None:
    """Ask about a column that may give the origins. Without them, baselines would see what the models did not."""
    table, roles = assignment.table, assignment.roles
    if assignment.history or roles.has(*ORIGIN_ROLES):
        return
    keys = [key for key in roles.many["series"] if not names.is_id(key)]
    models = [
        column for column in assignment.models if not (assignment.is_named(column) or names.says_forecast(column))
    ]
    columns = [c for c in [*roles.free, *keys, *models] if table.kind(c) != "empty" and not assignment.is_stated(c)]
    rows = some_rows(assignment) if columns else np.arange(0)
    for column in columns:
        other_keys = [key for key in roles.many["series"] if key != column]
        if column in keys and _has_its_own_actuals(assignment, column, other_keys, rows):
            continue
        series = row_hashes(assignment, other_keys, rows).to_numpy()
        is_number = table.kind(column) == "number"
        if _dates_origins(assignment, column, rows, series) or (is_number and counts_origins(assignment, column)):
            problem = (
                f"may say when each forecast was made. If it does, add {flag('origin', column)} (the last time seen) "
                f"or {flag('issued', column)}."
            )
        elif _counts_steps_ahead(assignment, column, rows, series):
            problem = (
                f"may say how far ahead each forecast is. If it holds lengths of time, or steps counted from 1, add "
                f"{flag('horizon', column)}."
            )
        else:
            continue
        otherwise = flag("series" if column in keys else "ignore", column)
        raise InputError(f'{table.name}: column "{column}" {problem} If not, add {otherwise}.')


def _has_its_own_actuals(assignment: RoleAssignment, key: str, other_keys: list[str], rows: np.ndarray) -> bool:
    """Whether the values of a key are series. Forecasts of one series from several origins share their actuals."""
    roles = assignment.roles
    if not roles.has("actual"):
        cells = assignment.table.columns[key].gather(rows)
        return not names.says_ahead(key) and _disguised_dates(cells.drop_nulls()) is None
    cell = [*other_keys, roles.one["time"]]
    n_cells, n_rows = (row_hashes(assignment, own, rows).n_unique() for own in (cell, [*cell, key]))
    return n_cells == n_rows or n_cells < row_hashes(assignment, [*cell, roles.one["actual"]], rows).n_unique()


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


def _times_of(table: Table, columns: dict[str, pl.Series]) -> list[pl.Series]:
    """These cells of a table, read as times without adding to its notes."""
    return read_times(replace(table, columns=columns, lines=1, notes=[], kinds={}), list(columns))[0]


def _dates_origins(assignment: RoleAssignment, column: str, rows: np.ndarray, series: np.ndarray) -> bool:
    """Whether a column holds dates that could be origins: as such, as numbers, or inside labels."""
    table, time_column = assignment.table, assignment.roles.one["time"]
    cells, is_dated = table.columns[column].gather(rows), table.kind(column) == "time"
    filled = cells.is_not_null()
    dates = cells.filter(filled) if is_dated else _disguised_dates(cells.filter(filled))
    if dates is None:
        return False
    # Spreadsheets' serial numbers are read as dates only under a name that says so.
    name = column if is_dated else f"{column} as a date"
    try:
        time, dates = _times_of(
            table, {time_column: table.columns[time_column].gather(rows).filter(filled), name: dates}
        )
    except InputError:
        return is_dated and table.kind(time_column) == "time"  # dates that cannot be read cannot be ruled out
    if not (time.dtype.is_temporal() and dates.dtype.is_temporal()):
        return False
    made, due, series = likeness.filled(_seconds(dates), _seconds(time), series[filled.to_numpy()] % 2**52)
    if not len(due) or _is_calendar_date(column, made, due):
        return False
    if table.kind(column) == "number" and made.min() < due.min() - max(np.ptp(due), _LONGEST_LEAD):
        return False  # amounts that spell dates by chance
    return _could_be_origins(made, due, series)


def _disguised_dates(cells: pl.Series) -> pl.Series | None:
    """Whole numbers that are large enough to spell dates, or the dates in labels."""
    if not len(cells) or not (cells.dtype.is_numeric() or cells.dtype in (pl.String, pl.Categorical, pl.Enum)):
        return None
    numbers = _as_floats(cells)
    if np.isnan(numbers).any():
        return None if cells.dtype.is_numeric() else _dates_in_labels(cells.cast(pl.String))
    spell_dates = (numbers == numbers.round()).all() and numbers.min() >= _SMALLEST_DATE and numbers.max() < 2**62
    return pl.Series(numbers.astype(np.int64)) if spell_dates else None


def _is_calendar_date(column: str, dates: np.ndarray, time: np.ndarray) -> bool:
    """Whether the dates follow from the time, as the start of its period or the same day a year before does."""
    days_back = (time - dates) / _DAY
    if _A_YEAR_BEFORE[0] <= days_back.min() and days_back.max() <= _A_YEAR_BEFORE[1]:
        gaps = np.diff(np.unique(time))  # months and years are often forecast a year ahead
        is_frequent = len(gaps) > 0 and np.median(gaps) <= 7 * _DAY
        return bool(is_frequent or names.words(column) & {"year", "ly", "py"}) and not names.says_issued(column)
    if names.says_period_start(column):
        return days_back.min() == 0 or _starts_the_period(dates, time)
    return bool(np.ptp(dates)) and _starts_the_period(dates, time)


def _seconds(times: pl.Series) -> np.ndarray:
    local = times.dt.replace_time_zone(None) if times.dtype == pl.Datetime else times
    return local.dt.epoch("s").cast(pl.Float64).to_numpy()


def _could_be_origins(dates: np.ndarray, time: np.ndarray, series: np.ndarray) -> bool:
    """Whether the dates run more than a step behind the time. A run's timestamp may come after its first times."""
    gaps, ahead = np.diff(np.unique(time)), time - dates
    if not len(gaps):
        return bool(np.ptp(dates) == 0 and ahead[0] > 0)
    step = _UNEVEN_STEPS * np.median(gaps)
    if (ahead >= 0).mean() < 0.5 or (ahead >= -_LONGEST_GAP * step).mean() < _NEARLY_ALL:
        return False
    if ahead.max() - min(ahead.min(), 0) <= step:  # as is assumed of a table with no origins
        return False
    if np.ptp(dates) == 0 or is_fixed_within(series, dates):
        return _precede_their_series(ahead, series, step)
    return True


def _precede_their_series(ahead: np.ndarray, series: np.ndarray, step: float) -> bool:
    """A series' only origin comes just before its first time. A launch date is that time, or any date before it."""
    by_series = pl.DataFrame({"series": series, "ahead": ahead}).group_by("series").agg(pl.min("ahead"), pl.len())
    first = by_series.filter(pl.col("len") >= pl.max("len") / 2)["ahead"].to_numpy()
    return bool(((first != 0) & (first > -step / 2) & (first <= _LONGEST_GAP * step)).mean() >= _NEARLY_ALL)


def _starts_the_period(dates: np.ndarray, time: np.ndarray) -> bool:
    """Whether each date is the start of the day, week, month, quarter or year that its time lies in."""
    days = (time // _DAY).astype(np.int64)
    months = days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    starts = [days, *(days - (days - first) % 7 for first in _FIRST_WEEKDAYS)]
    starts += [
        (months - months % n).astype("datetime64[M]").astype("datetime64[D]").astype(np.int64) for n in (1, 3, 12)
    ]
    return any(np.array_equal(own * _DAY, dates) for own in starts)


def _counts_steps_ahead(assignment: RoleAssignment, column: str, rows: np.ndarray, series: np.ndarray) -> bool:
    """Whether a column rises by a step with the time, and starts again at regular origins."""
    table, time_column = assignment.table, assignment.roles.one["time"]
    lags = _as_lags(table.columns[column].gather(rows))
    if lags is None or table.kind(column) == "time" or is_part_of_year(column):
        return False
    is_named = names.says_ahead(column)
    distinct = np.unique(lags)
    if len(distinct) == 1:
        return is_named and distinct[0] > 1
    if not is_named and (names.is_no_forecast(column) or distinct[-1] < 2 or len(lags) < _FEWEST_LAG_ROWS):
        return False
    try:
        (time,) = _times_of(table, {time_column: table.columns[time_column].gather(rows)})
    except InputError:
        return False  # refused with its row when the table is read
    clock = _seconds(time) if time.dtype.is_temporal() else _as_floats(time)
    times, steps = np.unique(clock, return_inverse=True)
    # A lag may count periods, or days that make months of unequal length.
    for origin in (steps - np.searchsorted(distinct, lags), clock - lags * _DAY):
        windows = pl.DataFrame({"series": series, "origin": origin, "lag": lags, "clock": clock})
        windows = windows.group_by("series", "origin").agg(pl.len(), n_lags=pl.n_unique("lag"), start=pl.min("clock"))
        longest = int(windows["n_lags"].to_numpy().max())
        whole = windows.filter(pl.col("n_lags") == longest)
        if longest > 1 and whole["len"].sum() >= _IN_WHOLE_WINDOWS * len(lags):
            starts = np.unique(whole["start"].to_numpy())
            return is_named or not _is_calendar_cycle(starts, times, longest, time.dtype.is_temporal())
    return False


def _as_lags(cells: pl.Series) -> np.ndarray | None:
    """Small whole numbers, the numbers in labels such as "h3", or lengths of time in days."""
    if (lengths := _lengths_of_time(cells)) is not None:
        lags = lengths.dt.total_seconds().cast(pl.Float64).to_numpy() / _DAY
        return lags if (lags >= 0).all() else None
    if cells.dtype in (pl.String, pl.Categorical, pl.Enum):
        cells = _number_in_labels(cells.cast(pl.String))
    if not cells.dtype.is_numeric():
        return None
    lags = _as_floats(cells)
    return lags if ((lags == lags.round()) & (lags >= 0) & (lags <= _LONGEST_LAG)).all() else None


def _is_calendar_cycle(starts: np.ndarray, times: np.ndarray, length: int, is_dated: bool) -> bool:
    """Whether counts that begin at these times are a trend, or a place in the day, week, month, quarter or year."""
    if len(starts) < 2:
        return True
    cycle, step = np.median(np.diff(starts)), np.median(np.diff(times))
    if cycle < _OVERLAPPING * length * step:
        return False
    if not is_dated:
        return length in _SEASONS
    if cycle == 7 * _DAY:
        return bool(np.isin(starts // _DAY % 7, _FIRST_WEEKDAYS).all())
    return bool(np.isclose(cycle / _DAY, _CYCLES, rtol=_UNEVEN_CYCLES).any())
