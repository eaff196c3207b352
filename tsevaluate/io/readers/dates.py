"""Columns to times. A table's time columns are read together, since one may settle how another is written."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from tsevaluate.data.calendar import FISCAL_LETTERS, HELD_AS, Period
from tsevaluate.errors import InputError
from tsevaluate.io.readers.date_parts import FIRST_SHORT_YEAR, ORDERS, compose, utc_offsets, year_and_week
from tsevaluate.io.readers.date_weeks import epiweek, numbered_weeks
from tsevaluate.io.readers.numbered_dates import dated_integers, decimal_periods, without_fractions
from tsevaluate.io.readers.options import ReadOptions
from tsevaluate.io.readers.spellings import QUARTER_WORD, SPLIT_YEAR, WEEK_WORD, Spelling, range_pattern, spelling_of
from tsevaluate.io.readers.table import Table, sample, tidy_column
from tsevaluate.parallel.threads import in_threads

# As polars writes an offset. A fiscal label is held as one day.
LENGTHS = {"week": "w", "epiweek": "w", "month": "mo", "quarter": "q", "year": "y"} | dict.fromkeys(FISCAL_LETTERS, "d")
LENGTHS |= {"fiscal quarter": "q", "fiscal year": "y"}
_HOUR_AND_MINUTE = "([0-9]{1,2})(?::([0-9]{2}))?"
_CLOCK_RANGE = f"[ t]{_HOUR_AND_MINUTE}-{_HOUR_AND_MINUTE}$"
_ORDER_WORDS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_GLANCE = 3  # cells that are enough to tell whether a spelling is worth trying
_MISTYPED_MONTHS = 3  # more numbers past 12 than this, and they count weeks
_WIDER_IF_YEAR_LEADS = 20  # times the span of the other readings, beyond which reading the year first makes no sense
_YEARS_LIKE_DAYS = (2001, 2031)  # Mar-24 may be March 2024 or 24 March
_DAYS_A_QUARTER = 92
_FEWEST_YEARS_LIKE_DAYS = 5  # one month's name with this many numbers is likelier to list days than years


@dataclass(frozen=True)
class _Read:
    """One column's times: those of its distinct cells, and each row's place among them."""

    name: str
    readings: dict[str, pl.Series]  # by the order of day and month; one reading, under "", where that is not open
    period: Period | None = None
    codes: pl.Series | None = None  # None where the readings have a value for each row
    offsets: pl.Series | None = None  # minutes ahead of UTC
    week_numbers: tuple[np.ndarray, np.ndarray] | None = None  # years and weeks, where they were taken for ISO weeks

    def rows(self, values: pl.Series) -> pl.Series:
        return (values if self.codes is None else values.gather(self.codes)).alias(self.name)


def read_times(
    table: Table, names: Sequence[str], within: Sequence[str] = (), origin: str | None = None
) -> tuple[list[pl.Series], Period | None]:
    """The columns as integers, dates or timestamps, and the period that the first one's labels stand for.

    `within` names the other columns that set rows of one time apart, for the hour that repeats when clocks go back.
    An `origin` such as 2024-02, beside times that are no months, stands for the last day of that month.
    """
    written = sum(len(table) for name in names if table.columns[name].dtype == pl.String)
    reads = _with_dated_integers(table, in_threads(lambda name: _read(table, name), names, written // 4))
    if any(read.period == "epiweek" for read in reads):
        reads = [_as_epiweeks(table, read) for read in reads]
    if any(read.period == "fiscal year" for read in reads):
        reads = [_as_split_years(table, read.name, fewest=1) or read for read in reads]
    _refuse_fiscal_beside_dates(table, reads)
    shared = set(ORDERS).intersection(*(read.readings for read in reads if "" not in read.readings))
    clocks = [_settle(table, read, shared) for read in reads]
    # Daily data keeps its local dates: in UTC, its midnights would move with the seasons.
    daily = any(read.offsets is not None for read in reads) and _one_clock_time(clocks[0])
    times = []
    for read, clock in zip(reads, clocks, strict=True):
        if read.offsets is not None and not daily:
            clock = (clock - read.offsets.cast(pl.Duration("ms")) * 60_000).dt.replace_time_zone("UTC")
        if read.name == origin and read.period and not same_kind(read.period, reads[0].period):
            clock = clock.dt.offset_by(f"1{LENGTHS[read.period]}").dt.offset_by("-1d")
        times.append(read.rows(clock))
    keys = [table.columns[name] for name in within]
    others = [_localise(table, column, keys) for column in times[1:]]
    origins = next((column for column in others if column.name == origin), None)
    return [_localise(table, times[0], [*keys, *others], origins), *others], reads[0].period


def read_time(text: str, name: str, like: Period | None = None) -> tuple[pl.Series, Period | None]:
    """One time that a user typed, such as a date in a policy. Bare numbers count the periods of `like`."""
    table = Table(name, {name: pl.Series(name, [text])}, ReadOptions())
    if like in FISCAL_LETTERS and (found := re.fullmatch(r"(?i)(\d{4})(?:-?w|-)?(\d\d)", text)):
        table.columns[name] = pl.Series(name, [f"FY{found[1]} {FISCAL_LETTERS[like]}{found[2]}"])
    if like == "epiweek" and (found := re.fullmatch(r"(?i)(\d{4})(?:[- ]?w(\d\d?)|(\d\d))", text)):
        table.columns[name] = pl.Series(name, [f"{found[1]} EW{found[2] or found[3]}"])
    if like == "year" and (split := _as_split_years(table, name, fewest=1)):
        return split.rows(split.readings[""]), like
    times, period = read_times(table, [name])
    return times[0], HELD_AS.get(period, period)


def same_kind(one: Period | None, other: Period | None) -> bool:
    """Whether labels of these two periods can be matched. A fiscal quarter may be written without its "FY"."""
    return HELD_AS.get(one, one) == HELD_AS.get(other, other)


def _as_split_years(table: Table, name: str, fewest: int) -> _Read | None:
    """2011/12 and 2012/13 are years, since each ends in the year after. One such label alone may be a month."""
    if table.columns[name].dtype != pl.String and table.columns[name].dtype != pl.Categorical:
        return None
    distinct, codes = table.coded(name)
    if not all(re.match(SPLIT_YEAR.pattern, cell) for cell in sample(distinct)[:_GLANCE]):
        return None
    cells = tidy_column(distinct)
    first, following = cells.drop_nulls().str.extract_groups(SPLIT_YEAR.pattern).struct.unnest().cast(pl.Int64)
    if first.n_unique() < fewest or not ((following - first) % 100 == 1).all(ignore_nulls=False):
        return None
    return _by_spelling(table, _Read(name, {}, codes=codes), cells, SPLIT_YEAR)


def _as_epiweeks(table: Table, read: _Read) -> _Read:
    if read.week_numbers is None:
        return read
    starts = pl.Series(epiweek(*read.week_numbers))
    _refuse_strays(table, read, starts.is_null() & read.readings[""].is_not_null(), "an epidemiological week")
    return replace(read, readings={"": starts}, period="epiweek")


def _refuse_fiscal_beside_dates(table: Table, reads: list[_Read]) -> None:
    fiscal = next((read for read in reads if read.period in (*FISCAL_LETTERS, *HELD_AS)), None)
    if fiscal and (other := next((read for read in reads if not same_kind(read.period, fiscal.period)), None)):
        raise InputError(
            f'{table.name}: column "{fiscal.name}" holds {fiscal.period}s, and "{other.name}" does not. Nothing says '
            "when the fiscal year starts: write both in the same way, or give steps ahead with --column horizon=NAME."
        )


def _with_dated_integers(table: Table, reads: list[_Read]) -> list[_Read]:
    whole = {read.name: times for read in reads for times in read.readings.values() if times.dtype.is_integer()}
    dated, period = dated_integers(table, whole)
    return [_Read(read.name, {"": dated[read.name]}, period) if read.name in dated else read for read in reads]


def _one_clock_time(times: pl.Series) -> bool:
    return times.dtype == pl.Datetime and times.drop_nulls().dt.time().n_unique() == 1


def _read(table: Table, name: str) -> _Read:
    column, form = table.columns[name], table.options.date_format
    if column.dtype in (pl.Date, pl.Datetime):
        return _Read(name, {"": column}, table.periods.get(name))
    if column.dtype.is_numeric() and not form:
        return _by_number(table, name, column)
    distinct, codes = table.coded(name)
    read = _Read(name, {}, codes=codes)
    if form:
        return _by_format(table, read, distinct, form)
    if split_years := _as_split_years(table, name, fewest=2):
        return split_years
    cells = tidy_column(distinct)
    if table.kind(name) != "time" and (numbers := cells.cast(pl.Float64, strict=False)).is_not_null().any():
        _refuse_strays(table, read, numbers.is_null() & cells.is_not_null(), "a whole number, as the other times are")
        return _by_number(table, name, read.rows(numbers))
    if pattern := next(filter(None, map(range_pattern, sample(distinct)[:_GLANCE])), None):
        return _by_range(table, read, cells, pattern)
    cells = _without_end_of_hour(cells)
    found = Counter(filter(None, map(spelling_of, sample(distinct))))
    if not found:
        problem = "which is not a time that can be read. Write it as 2024-03-31, or give its format with --dates."
        raise table.fault(name, read.rows(cells).is_not_null().arg_max() or 0, problem)
    spelling = _part_of_year(found.most_common(1)[0][0], name, cells)
    if spelling.period in ("quarter", "year") and cells.str.contains("fy", literal=True).any():
        spelling = replace(spelling, period="fiscal quarter" if spelling.period == "quarter" else "fiscal year")
    return _by_spelling(table, read, cells, spelling)


def _by_number(table: Table, name: str, numbers: pl.Series) -> _Read:
    if found := decimal_periods(table, name, numbers):
        return _Read(name, {"": found[0]}, found[1])
    return _Read(name, {"": without_fractions(table, name, numbers)})


def _by_range(table: Table, read: _Read, cells: pl.Series, pattern: str) -> _Read:
    """A range stands for its start. One of seven whole days is a week's label."""
    ends = cells.str.extract_groups(pattern).struct.unnest()
    starts = ends["start"].fill_null(cells)
    spelling = next(filter(None, map(spelling_of, sample(starts))))
    read = _by_spelling(table, read, starts, spelling)
    last_parts = ends["end"].str.extract_groups(spelling.pattern).struct.unnest()
    for order, first in read.readings.items():
        last = compose(last_parts, order)
        if first.dtype == last.dtype == pl.Date and (last - first).drop_nulls().unique().to_list() == [timedelta(6)]:
            weekly = first.drop_nulls().dt.weekday().n_unique() == 1
            return replace(read, readings={order: first}, period="week" if weekly else None)
    return read


def _by_format(table: Table, read: _Read, distinct: pl.Series, form: str) -> _Read:
    def parse(cell: str | None) -> tuple[datetime | None, int | None]:
        try:
            time = datetime.strptime(cell or "", form)
        except (ValueError, re.error):
            return None, None
        if "%y" in form and time.year >= FIRST_SHORT_YEAR + 100:  # Python's century turns later than ours
            time = time.replace(year=time.year - 100)
        offset = time.utcoffset()
        return time.replace(tzinfo=None), None if offset is None else offset // timedelta(minutes=1)

    schema: dict[str, pl.DataType] = {"time": pl.Datetime("us"), "offset": pl.Int64()}
    times, offsets = pl.DataFrame(list(map(parse, distinct)), schema, orient="row")
    _refuse_strays(table, read, times.is_null() & tidy_column(distinct).is_not_null(), f"a time in the format {form}")
    monthly = re.search("%[mbB]", form) and not re.search("%[dj]", form)
    period: Period | None = "month" if monthly else None
    return _Read(read.name, {"": times}, period, read.codes, offsets if "%z" in form else None)


def _without_end_of_hour(cells: pl.Series) -> pl.Series:
    """In "2024-03-01 08:00-09:00" the last part is no UTC offset, if it keeps one distance from a changing clock."""
    if not re.search(_CLOCK_RANGE, str(cells.drop_nulls().first())):
        return cells
    parts = cells.drop_nulls().str.extract_groups(_CLOCK_RANGE).struct.unnest().cast(pl.Int64).fill_null(0)
    start, end = 60 * parts["1"] + parts["2"], 60 * parts["3"] + parts["4"]
    is_range = start.n_unique() > 1 and ((end - start) % (24 * 60)).n_unique() == 1
    return cells.str.replace("-[0-9:]+$", "") if is_range else cells


def _part_of_year(spelling: Spelling, name: str, cells: pl.Series) -> Spelling:
    """2024-03 is a month, unless the column's name or the other cells show that it is a week or a quarter."""
    if spelling.period != "month" or "<m>" not in spelling.pattern:
        return spelling
    numbers = cells.str.extract_groups(spelling.pattern).struct.field("m").cast(pl.Int64)
    if re.search(WEEK_WORD, name) or numbers.filter(numbers > 12).n_unique() > _MISTYPED_MONTHS:
        return Spelling(spelling.pattern.replace("<m>", "<w>"), "week")
    with_colon = numbers.n_unique() == 4 < len(cells) and cells.str.contains(":", literal=True).all()  # 1968:4
    if numbers.is_between(1, 4).all() and (with_colon or re.search(QUARTER_WORD, name)):
        return Spelling(spelling.pattern.replace("<m>", "<q>"), "quarter")
    return spelling


def _by_spelling(table: Table, read: _Read, cells: pl.Series, spelling: Spelling) -> _Read:
    parts = cells.str.extract_groups(spelling.pattern).struct.unnest()
    short = parts["y"].str.len_bytes() == 2
    if "a" not in parts.columns:
        orders = [""]
    elif table.options.dates in ORDERS:
        orders = [str(table.options.dates)]
    else:
        orders = [order for order in ORDERS if order != "ymd" or short.all()]
    readings = {order: compose(parts, order) for order in orders}
    if "w" in parts.columns and spelling.period:
        numbers = year_and_week(parts)
        starts, period = numbered_weeks(*numbers, "epiweek" if spelling.period == "epiweek" else read.name)
        readings, spelling = {"": pl.Series(starts)}, replace(spelling, period=period)
        read = replace(read, week_numbers=numbers if period == "week" else None)
    fewest = min(times.null_count() for times in readings.values())
    readings = {order: times for order, times in readings.items() if times.null_count() == fewest}
    best = next(iter(readings.values()))
    if best.has_nulls():
        like = cells.filter(best.is_not_null())
        what = f'a time written like "{like[0]}"' if len(like) else "a date that exists"
        _refuse_strays(table, read, best.is_null() & cells.is_not_null(), what)
    if short.any():
        _refuse_unclear_years(table, read, parts, best, spelling)
    if "ymd" in readings and len(readings) > 1 and not _year_may_lead(readings, parts["gap"].drop_nulls()[0]):
        del readings["ymd"]
    if {"dmy", "mdy"} <= readings.keys() and (parts["gap"] == ".").all():
        del readings["mdy"]  # no country writes the month first with dots
    if (offsets := utc_offsets(parts)) is not None:
        _refuse_strays(table, read, offsets.is_null() & best.is_not_null(), "a time with a UTC offset, as others are")
    return replace(read, readings=readings, period=spelling.period, offsets=offsets)


def _year_may_lead(readings: dict[str, pl.Series], gap: str) -> bool:
    """31/01/24 could nearly always be in 2031. That counts only where it would make as sensible a column."""

    def turns(times: pl.Series) -> int:
        steps = np.diff(times.drop_nulls().to_physical().to_numpy())
        return int(min((steps < 0).sum(), (steps > 0).sum()))

    own, others = readings["ymd"], [times for order, times in readings.items() if order != "ymd"]
    closest = min(map(_span, others))
    if own.drop_nulls().cast(pl.Date).n_unique() == 1:
        return gap != "."
    return _span(own) <= closest or (
        turns(own) <= min(map(turns, others)) and _span(own) <= _WIDER_IF_YEAR_LEADS * closest
    )


def _span(times: pl.Series) -> int:
    return int(np.ptp(times.drop_nulls().to_physical().to_numpy()))


def _settle(table: Table, read: _Read, shared: set[str]) -> pl.Series:
    """The one reading that is left, given the orders that suit every column."""
    readings = {order: times for order, times in read.readings.items() if order in shared} or read.readings
    (order, times), *rivals = readings.items()
    for rival, other in rivals:
        if not times.equals(other):
            row = read.rows(times != other).arg_true()[0]
            one, two = (f"{read.rows(values)[row]:%Y-%m-%d}" for values in (times, other))
            raise table.fault(
                read.name,
                row,
                f"which may be {one} or {two}, and no other cell settles it. Add --dates {order} for "
                f"{_ORDER_WORDS[order]}, or --dates {rival} for {_ORDER_WORDS[rival]}.",
            )
    return times


def _refuse_unclear_years(table: Table, read: _Read, parts: pl.DataFrame, times: pl.Series, spelling: Spelling) -> None:
    years = times.drop_nulls().dt.year().unique()
    if FIRST_SHORT_YEAR in years and FIRST_SHORT_YEAR + 99 in years:
        raise InputError(f'{table.name}: the years in column "{read.name}" have no century. Write them in full.')
    if spelling.period == "month" and len(years) > 1 and years.is_between(*_YEARS_LIKE_DAYS).all():
        quarters = _span(times) / _DAYS_A_QUARTER
        if quarters > len(times) and (parts["word"].n_unique() > 1 or len(years) >= _FEWEST_YEARS_LIKE_DAYS):
            raise table.fault(
                read.name,
                0,
                "which may be a month or a day with no year. Write the years in full, or give the format, "
                "such as --dates %b-%y.",
            )


def _refuse_strays(table: Table, read: _Read, stray: pl.Series, what: str) -> None:
    if stray.any():
        rows = read.rows(stray).arg_true()
        raise table.fault(read.name, rows[0], f"which is not {what} ({len(rows):,} in all). Correct it.")


def _localise(table: Table, times: pl.Series, keys: Sequence[pl.Series], origins: pl.Series | None = None) -> pl.Series:
    """The times in the user's zone. `keys` set rows of one time apart. `origins` are in that zone already."""
    zone = table.options.timezone
    if zone is None or not isinstance(times.dtype, pl.Datetime):
        return times
    if times.dtype.time_zone:
        return times.dt.convert_time_zone(zone)
    early = times.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    if early.null_count() > times.null_count():
        row = (early.is_null() & times.is_not_null()).arg_true()[0]
        raise table.fault(times.name, row, f"which the clocks skipped in {zone}. Check the time zone.")
    late = times.dt.replace_time_zone(zone, ambiguous="latest", non_existent="null")
    if not (repeated := early != late).any():
        return early
    second = _is_second_occurrence(times, keys, repeated)
    if origins is not None and origins.dtype == pl.Datetime:  # or only the later hour gives a horizon that others have
        short, long = (own.dt.epoch() - origins.dt.epoch() for own in (early, late))
        usual = short.filter(~repeated).drop_nulls().unique().to_list()
        second |= (long.is_in(usual) & ~short.is_in(usual)).fill_null(False)
    return late.zip_with(second, early)


def _is_second_occurrence(times: pl.Series, keys: Sequence[pl.Series], repeated: pl.Series) -> pl.Series:
    """The rows that fall in the second pass of an hour that repeats when the clocks go back.

    They are those beyond the number that any other time has: one for a target, and one a horizon for an origin.
    """
    rows = pl.DataFrame({str(at): column for at, column in enumerate([times, *keys])})
    filled = times.drop_nulls()
    turn = rows.select(pl.col("0").cum_count(reverse=filled[0] > filled[-1]).over(rows.columns)).to_series()
    return turn > (turn.filter(~repeated).max() or 1)
