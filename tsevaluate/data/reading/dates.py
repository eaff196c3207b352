"""Columns to times. A table's time columns are read together, since one may settle how another is written."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np
import polars as pl

from tsevaluate.data.reading.options import ReadOptions
from tsevaluate.data.reading.spellings import ZONES, Spelling, months, spelling_of
from tsevaluate.data.reading.stamps import WEEK_WORD, calendar_date, dated_integers, iso_week, localise
from tsevaluate.data.reading.table import Table, sample, tidy_column
from tsevaluate.data.sheet import Period
from tsevaluate.errors import InputError

_ORDERS = {"dmy": ("y", "b", "a"), "mdy": ("y", "a", "b"), "ymd": ("a", "b", "y")}  # the groups for year, month, day
_ORDER_WORDS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
LENGTHS = {"week": "1w", "month": "1mo", "quarter": "1q", "year": "1y"}
_CENTURY_TURN = 50  # two-digit years run from 1950 to 2049


@dataclass(frozen=True)
class _Read:
    """One column's times: those of its distinct cells, and each row's place among them."""

    name: str
    readings: dict[str, pl.Series]  # by the order of day and month; one reading, under "", where that is not open
    period: Period | None = None
    codes: pl.Series | None = None
    offsets: pl.Series | None = None  # minutes ahead of UTC

    def rows(self, values: pl.Series) -> pl.Series:
        return (values if self.codes is None else values.gather(self.codes)).alias(self.name)


def read_times(
    table: Table, names: Sequence[str], within: Sequence[str] = (), origin: str | None = None
) -> tuple[list[pl.Series], Period | None]:
    """The columns as integers, dates or timestamps, and the period that the first one's labels stand for.

    `within` names the columns that set rows of one time apart, for the hour that repeats when clocks go back.
    An `origin` such as 2024-02, beside times that are no months, stands for the last day of that month.
    """
    reads = [_read(table, name) for name in names]
    whole = [at for at, read in enumerate(reads) if "" in read.readings and read.readings[""].dtype.is_integer()]
    dated, period = dated_integers(table, {names[at]: reads[at].readings[""] for at in whole})
    for at in whole if dated else ():
        reads[at] = replace(reads[at], readings={"": dated[names[at]]}, period=period)
    shared = set(_ORDERS).intersection(*(read.readings for read in reads if "" not in read.readings))
    clocks = [_settle(table, read, shared) for read in reads]
    # Daily data keeps its local dates: in UTC, its midnights would move with the seasons.
    daily = any(read.offsets is not None for read in reads) and _one_clock_time(clocks[0])
    times = []
    for read, clock in zip(reads, clocks, strict=True):
        if read.offsets is not None and not daily:
            clock = (clock - read.offsets.cast(pl.Duration("ms")) * 60_000).dt.replace_time_zone("UTC")
        if read.name == origin and read.period and read.period != reads[0].period:
            clock = clock.dt.offset_by(LENGTHS[read.period]).dt.offset_by("-1d")
        times.append(localise(table, read.rows(clock), within))
    return times, reads[0].period


def read_time(text: str, name: str) -> tuple[pl.Series, Period | None]:
    """One time that a user typed, such as a date in a policy."""
    times, period = read_times(Table(name, {name: pl.Series(name, [text])}, ReadOptions()), [name])
    return times[0], period


def _one_clock_time(times: pl.Series) -> bool:
    return times.dtype == pl.Datetime and times.drop_nulls().dt.time().n_unique() == 1


def _read(table: Table, name: str) -> _Read:
    column = table.columns[name]
    if column.dtype in (pl.Date, pl.Datetime):
        return _Read(name, {"": column}, table.periods.get(name))
    if column.dtype.is_numeric() and "%" not in (table.options.dates or ""):
        return _Read(name, {"": _whole(table, name, column)})
    column = table.text(name)
    distinct = column.unique(maintain_order=True).drop_nulls()
    read = _Read(name, {}, codes=column.cast(pl.Enum(distinct)).to_physical().cast(pl.UInt32))
    if "%" in (table.options.dates or ""):
        return _by_format(table, read, distinct, str(table.options.dates))
    cells = tidy_column(distinct)
    if table.kind(name) != "time" and (numbers := cells.cast(pl.Float64, strict=False)).is_not_null().any():
        _refuse_strays(table, read, numbers.is_null() & cells.is_not_null(), "a whole number, as the other times are")
        return _Read(name, {"": _whole(table, name, read.rows(numbers))})
    found = Counter(filter(None, map(spelling_of, sample(distinct))))
    if not found:
        row = read.rows(cells).is_not_null().arg_max() or 0
        raise table.fault(
            name, row, "which is not a time that can be read. Write it as 2024-03-31, or give its format with --dates."
        )
    return _by_spelling(table, read, cells, _weeks_or_months(found.most_common(1)[0][0], name, cells))


def _weeks_or_months(spelling: Spelling, name: str, cells: pl.Series) -> Spelling:
    """2024-07 is a week where the column's name says so, or where several others run past 12."""
    if spelling.period != "month" or "<m>" not in spelling.pattern:
        return spelling
    numbers = cells.str.extract_groups(spelling.pattern).struct.field("m").cast(pl.Int64)
    if re.search(WEEK_WORD, name) or numbers.filter(numbers > 12).n_unique() > 3:
        return Spelling(spelling.pattern.replace("<m>", "<w>"), "week")
    return spelling


def _whole(table: Table, name: str, column: pl.Series) -> pl.Series:
    if column.dtype == pl.Int64:
        return column
    if column.dtype.is_float():
        column = column.fill_nan(None)
    whole = column.cast(pl.Int64, strict=False)
    if (broken := whole.ne_missing(column)).any():
        if table.options.dates == "excel":
            return _spreadsheet_times(column)
        joined = (column * 100).round().cast(pl.Int64, strict=False)  # 2021.01
        fits = joined.is_between(1900_01, 2200_53) & ((column * 100 - joined).abs() < 1e-6)
        if (fits & (joined % 100).is_between(1, 53 if re.search(WEEK_WORD, name) else 12)).sum() == column.count():
            return joined
        raise table.fault(
            name,
            broken.arg_true()[0],
            "which is not a date or a whole number. For spreadsheet times add --dates excel.",
        )
    return whole


def _spreadsheet_times(days: pl.Series) -> pl.Series:
    seconds = ((days.cast(pl.Float64) - 25_569) * 86_400).round().cast(pl.Int64, strict=False)
    return (seconds.clip(-(10**10), 10**11) * 1_000_000).cast(pl.Datetime("us"))


def _by_format(table: Table, read: _Read, distinct: pl.Series, form: str) -> _Read:
    def parse(cell: str) -> datetime | None:
        try:
            time = datetime.strptime(cell, form)
            return time.astimezone(UTC) if time.tzinfo else time
        except (ValueError, OverflowError, re.error):
            return None

    times = pl.Series([parse(cell) for cell in distinct], dtype=pl.Datetime("us", "UTC" if "%z" in form else None))
    _refuse_strays(table, read, times.is_null() & tidy_column(distinct).is_not_null(), f"a time in the format {form}")
    monthly = re.search("%[mbB]", form) and not re.search("%[dj]", form)
    return replace(read, readings={"": times}, period="month" if monthly else None)


def _by_spelling(table: Table, read: _Read, cells: pl.Series, spelling: Spelling) -> _Read:
    parts = cells.str.extract_groups(spelling.pattern).struct.unnest()
    open_order, short = "a" in parts.columns, parts["y"].str.len_bytes() == 2
    orders = [order for order in _ORDERS if order != "ymd" or short.all()] if open_order else [""]
    if open_order and table.options.dates in _ORDERS:
        orders = [str(table.options.dates)]
    readings = {order: _compose(parts, order) for order in orders}
    fewest = min(times.null_count() for times in readings.values())
    readings = {order: times for order, times in readings.items() if times.null_count() == fewest}
    best = next(iter(readings.values()))
    like = cells.filter(best.is_not_null())
    what = f'a time written like "{like[0]}"' if len(like) else "a date that exists"
    _refuse_strays(table, read, best.is_null() & cells.is_not_null(), what)
    if short.any():
        _refuse_unclear_years(table, read, parts, best, spelling)
    if "ymd" in readings and len(readings) > 1 and not _year_may_lead(readings, parts["gap"].drop_nulls()[0]):
        del readings["ymd"]
    if open_order and "dmy" in readings and (parts["gap"] == ".").all():
        readings.pop("mdy", None)  # no country writes the month first with dots
    return replace(read, readings=readings, period=spelling.period, offsets=_offsets(table, read, parts, best))


def _year_may_lead(readings: dict[str, pl.Series], gap: str) -> bool:
    """31/01/24 could nearly always be in 2031. That counts only where it would make as sensible a column."""

    def turns(times: pl.Series) -> int:
        steps = np.diff(times.drop_nulls().to_physical().to_numpy())
        return int(min((steps < 0).sum(), (steps > 0).sum()))

    own, others = readings["ymd"], [times for order, times in readings.items() if order != "ymd"]
    closest = min(map(_span, others))
    if own.drop_nulls().cast(pl.Date).n_unique() == 1:
        return gap != "."
    return _span(own) <= closest or (turns(own) <= min(map(turns, others)) and _span(own) <= 20 * closest)


def _span(times: pl.Series) -> int:
    ticks = times.drop_nulls().to_physical().to_numpy()
    return int(ticks.max() - ticks.min())


def _compose(parts: pl.DataFrame, order: str) -> pl.Series:
    """The times that these parts spell, with null where there is no such time."""

    def number(group: str, default: int) -> pl.Expr:
        return pl.col(group).cast(pl.Int64).fill_null(default) if group in parts.columns else pl.lit(default, pl.Int64)

    y, m, d = _ORDERS.get(order, ("y", "m", "d"))
    year, month = pl.col(y).cast(pl.Int64), number(m, 1) + 3 * (number("q", 1) - 1) + 6 * (number("semester", 1) - 1)
    century = pl.when(year < _CENTURY_TURN).then(2000).otherwise(1900)
    year = pl.when(pl.col(y).str.len_bytes() <= 2).then(year + century).otherwise(year)
    if "word" in parts.columns:
        month = pl.col("word").replace_strict(months(), default=None, return_dtype=pl.Int64)
    date = calendar_date(year, month, number(d, 1))
    if "w" in parts.columns:
        date = iso_week(year, number("w", 1)) + pl.duration(days=number("weekday", 1) - 1)
    if "hour" not in parts.columns or parts["hour"].null_count() == parts.height:
        return parts.select(date).to_series()
    hour, minute, second = number("hour", 0), number("minute", 0), number("second", 0)
    valid = (minute < 60) & (second < 60) & (hour * 3600 + minute * 60 + second <= 86_400)
    micro = pl.lit(0)
    if "half" in parts.columns:
        valid &= pl.col("half").is_null() | (hour <= 12)
        hour = (
            pl.when(pl.col("half").is_null())
            .then(hour)
            .otherwise(hour % 12 + 12 * (pl.col("half") == "pm").cast(pl.Int64))
        )
        micro = pl.col("part").fill_null("").str.pad_end(6, "0").str.head(6).cast(pl.Int64)
    clock = pl.duration(microseconds=(hour * 3600 + minute * 60 + second) * 1_000_000 + micro.cast(pl.Int64))
    return parts.select(pl.when(valid).then(date.cast(pl.Datetime("us")) + clock)).to_series()


def _settle(table: Table, read: _Read, shared: set[str]) -> pl.Series:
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


def _offsets(table: Table, read: _Read, parts: pl.DataFrame, times: pl.Series) -> pl.Series | None:
    if "zone" not in parts.columns:
        return None
    minutes = pl.col("zone").replace_strict(ZONES, default=None, return_dtype=pl.Int64) * 60
    if "offset" in parts.columns:
        digits = pl.col("offset").str.replace(":", "").str.pad_end(5, "0").cast(pl.Int64)
        minutes = pl.coalesce(digits.sign() * (digits.abs() // 100 * 60 + digits.abs() % 100), minutes)
    offsets = parts.select(minutes).to_series()
    if offsets.null_count() == len(offsets):
        return None
    _refuse_strays(table, read, offsets.is_null() & times.is_not_null(), "a time with a UTC offset, as others are")
    return offsets


def _refuse_unclear_years(table: Table, read: _Read, parts: pl.DataFrame, times: pl.Series, spelling: Spelling) -> None:
    years = times.drop_nulls().dt.year().unique()
    if 1900 + _CENTURY_TURN in years and 1999 + _CENTURY_TURN in years:
        raise InputError(f'{table.name}: the years in column "{read.name}" have no century. Write them in full.')
    if spelling.period == "month" and len(years) > 1 and years.is_between(2001, 2031).all():
        quarters = _span(times) / 92
        if quarters > len(times) and (parts["word"].n_unique() > 1 or len(years) > 4):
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
