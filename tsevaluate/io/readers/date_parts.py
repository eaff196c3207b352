"""Times from their parts: a year, a month or a week, a day, a clock time. Parts that make no time give NaT or null."""

import numpy as np
import polars as pl

from tsevaluate.io.readers.spellings import ZONES, months

ORDERS = {"dmy": ("y", "b", "a"), "mdy": ("y", "a", "b"), "ymd": ("a", "b", "y")}  # the groups for year, month, day
FIRST_SHORT_YEAR = 1950  # two-digit years run from here to 2049
_NO_DATE = np.datetime64("NaT", "D")


def calendar_date(year: np.ndarray, month: np.ndarray | int, day: np.ndarray | int) -> np.ndarray:
    """The dates, with NaT for a day that its month lacks.

    >>> calendar_date(np.array([2024, 2023]), 2, 29).tolist()
    [datetime.date(2024, 2, 29), None]
    """
    start = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    date = start.astype("M8[D]") + np.asarray(day - 1, "m8[D]")
    exists = (year >= 1) & (month >= 1) & (month <= 12) & (date.astype("M8[M]") == start)
    return np.where(exists, date, _NO_DATE)


def iso_week(year: np.ndarray, week: np.ndarray, weekday: np.ndarray | int = 1) -> np.ndarray:
    """A week belongs to the year that holds its Thursday."""
    new_year = calendar_date(year, 1, 1)
    thursday = np.busday_offset(new_year, week - 1, roll="forward", weekmask="Thu")
    exists = thursday.astype("M8[Y]") == new_year.astype("M8[Y]")
    return np.where(exists, thursday + np.asarray(weekday - 4, "m8[D]"), _NO_DATE)


def fiscal_label(year: np.ndarray, number: np.ndarray) -> np.ndarray:
    """What stands for a fiscal period or week, which has no date: the day of the year that has its number."""
    days = calendar_date(year, 1, 1) + np.asarray(number - 1, "m8[D]")
    return np.where((number >= 1) & (number <= 53), days, _NO_DATE)


def year_and_week(parts: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    return _year(parts, "y"), _number(parts, "w", 1)


def full_year(short: np.ndarray) -> np.ndarray:
    return FIRST_SHORT_YEAR + (short - FIRST_SHORT_YEAR) % 100


def compose(parts: pl.DataFrame, order: str) -> pl.Series:
    """The times that the groups of a `Spelling` spell. `order` is a key of `ORDERS`, or "" where none is open."""
    dates = _dates(parts, *ORDERS.get(order, ("y", "m", "d")))
    if "hour" not in parts.columns or parts["hour"].null_count() == parts.height:
        return pl.Series(dates)
    return pl.Series(dates.astype("M8[us]") + _clock(parts))


def utc_offsets(parts: pl.DataFrame) -> pl.Series | None:
    """Minutes ahead of UTC, or None if no cell states them."""
    if "zone" not in parts.columns or parts["zone"].null_count() + parts["offset"].null_count() == 2 * parts.height:
        return None
    named = pl.col("zone").replace_strict(ZONES, default=None, return_dtype=pl.Int64) * 60
    digits = pl.col("offset").str.replace(":", "").str.pad_end(5, "0").cast(pl.Int64)
    written = digits.sign() * (digits.abs() // 100 * 60 + digits.abs() % 100)
    return parts.select(pl.coalesce(written, named)).to_series()


def _number(parts: pl.DataFrame, group: str, default: int) -> np.ndarray:
    if group not in parts.columns:
        return np.array(default)
    numbers = parts[group].cast(pl.Int64)
    return (numbers.fill_null(default) if numbers.has_nulls() else numbers).to_numpy()


def _year(parts: pl.DataFrame, group: str) -> np.ndarray:
    year = _number(parts, group, 0)
    return np.where(parts[group].str.len_bytes().to_numpy() <= 2, full_year(year), year)


def _dates(parts: pl.DataFrame, y: str, m: str, d: str) -> np.ndarray:
    year = _year(parts, y)
    if "n" in parts.columns:
        return fiscal_label(year, _number(parts, "n", 1))
    if "w" in parts.columns:
        return iso_week(year, _number(parts, "w", 1), _number(parts, "weekday", 1))
    if "word" in parts.columns:
        month = parts["word"].replace_strict(months(), default=0, return_dtype=pl.Int64).to_numpy()
    else:
        month = _number(parts, m, 1) + 3 * (_number(parts, "q", 1) - 1) + 6 * (_number(parts, "semester", 1) - 1)
    return calendar_date(year, month, _number(parts, d, 1))


def _clock(parts: pl.DataFrame) -> np.ndarray:
    hour, minute, second = (_number(parts, group, 0) for group in ("hour", "minute", "second"))
    twelve_hour, afternoon = parts["half"].is_not_null().to_numpy(), parts["half"].eq_missing("pm").to_numpy()
    exists = (minute < 60) & (second < 60) & ~(twelve_hour & (hour > 12))
    seconds = np.where(twelve_hour, hour % 12 + 12 * afternoon, hour) * 3600 + minute * 60 + second
    micro = parts["part"].str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0).to_numpy()
    clock = (seconds * 1_000_000 + micro).astype("m8[us]")
    return np.where(exists & (seconds <= 86_400), clock, np.timedelta64("NaT", "us"))
