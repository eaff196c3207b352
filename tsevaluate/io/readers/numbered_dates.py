"""Times that come as numbers. They count steps, unless they spell dates: 20240331, 202403, serial or Unix times."""

import re

import numpy as np
import polars as pl

from tsevaluate.data.calendar import Period
from tsevaluate.io.readers.date_parts import calendar_date, fiscal_label
from tsevaluate.io.readers.date_weeks import numbered_weeks
from tsevaluate.io.readers.spellings import FISCAL_WORD, QUARTER_WORD, WEEK_WORD
from tsevaluate.io.readers.table import Table, without_nan

_SERIAL_OF_1970 = 25_569  # spreadsheets count days from the end of 1899
_SERIALS = (18_000, 73_000)  # 1949 to 2099
_LAST_SERIAL = 2_958_465  # the end of 9999
_MICROSECONDS = {10: 1_000_000, 13: 1_000, 16: 1}  # in a unit of Unix time, by the digits that it has this century
_WEEK_NAMES = {"week": "ISO weeks", "epiweek": "epidemiological weeks", "fiscal week": "fiscal weeks"}
_ROUNDING = 0.001  # of a year, as in 1999.083 for February
_YEARS = (1800, 2200)  # numbers outside these are no years
_GLANCE = 100  # rows that rule out most columns at no cost
_DAYS_A_MONTH, _MONTH_SLACK = 30.44, 0.1  # gaps within a tenth of whole months are monthly
_UNIX_TIMES = (1e14, 4e15)  # microseconds: 1973 to 2096
_MINUTE = 60e6  # microseconds; large numbers that lie closer together are counts, not Unix times


def decimal_periods(table: Table, name: str, column: pl.Series) -> tuple[pl.Series, Period | None] | None:
    """Quarters or half years written as 1999.2, and quarters or months as fractions of a year: 1999.25, 1999.083."""
    if not column.dtype.is_float() or table.options.dates == "excel" or re.search(WEEK_WORD, name):
        return None
    if not column.head(_GLANCE).fill_nan(None).is_between(*_YEARS).all():
        return None
    column = without_nan(column)
    values = column.unique().drop_nulls()
    years, fraction = np.divmod(values.to_numpy().astype(float), 1)
    if not fraction.any() or years.min() < _YEARS[0] or years.max() > _YEARS[1]:
        return None

    def counts(per_year: int) -> np.ndarray | None:
        whole = np.round(fraction * per_year).astype(np.int64)
        return whole if np.abs(fraction - whole / per_year).max() < _ROUNDING else None

    period: Period | None = "quarter"
    tenths, named = counts(10), re.search(QUARTER_WORD, name)
    may_be_october = tenths is not None and tenths.max() == 1 and not named
    if tenths is not None and set(tenths.tolist()) == {1, 2} and np.ptp(years) and not named:
        month, period = 6 * tenths - 5, None
    elif tenths is not None and tenths.min() >= 1 and tenths.max() <= 4 and not may_be_october:
        month = 3 * tenths - 2
    elif (quarters := counts(4)) is not None and (quarters % 2).any():
        month = 3 * quarters + 1
    elif (twelfths := counts(12)) is not None and (twelfths % 3).any():
        month, period = twelfths + 1, "month"
    else:
        return None
    return column.replace_strict(values, pl.Series(calendar_date(years.astype(np.int64), month, 1))), period


def without_fractions(table: Table, name: str, column: pl.Series) -> pl.Series:
    """Whole numbers. A fraction is a month or a week, as in 2021.01, or a spreadsheet's time of day."""
    if column.dtype == pl.Int64:
        return column
    column = without_nan(column)
    whole = column.cast(pl.Int64, strict=False)
    if not (broken := whole.ne_missing(column)).any():
        return whole
    if table.options.dates == "excel":
        seconds = ((column.cast(pl.Float64) - _SERIAL_OF_1970) * 86_400).round().cast(pl.Int64, strict=False)
        return (seconds.clip(-(10**10), 10**11) * 1_000_000).cast(pl.Datetime("us"))
    joined = (column * 100).round().cast(pl.Int64, strict=False)
    fits = joined.is_between(1900_01, 2200_53) & ((column * 100 - joined).abs() < 1e-6)
    if (fits & (joined % 100).is_between(1, 53 if re.search(WEEK_WORD, name) else 12)).sum() == column.count():
        return joined
    year_last = (column % 1 * 10_000).round().cast(pl.Int64, strict=False)  # 48.2023 or 009.2023, as SAP writes them
    fits = year_last.is_between(1900, 2200) & whole.is_between(1, 53)
    if fits.all() and (re.search(WEEK_WORD, name) or re.search(FISCAL_WORD, name)):
        return 100 * year_last + whole
    problem = "which is not a date or a whole number. For spreadsheet times add --dates excel."
    raise table.fault(name, broken.arg_true()[0], problem)


def dated_integers(table: Table, columns: dict[str, pl.Series]) -> tuple[dict[str, pl.Series], Period | None]:
    """The dates that these columns spell, or nothing if they count steps. As steps, 202412 and 202501 lie 89 apart."""
    said = table.options.dates
    first = next((column[0] for column in columns.values() if len(column)), 0)
    if not columns or said == "steps" or (said != "excel" and first is not None and first < _SERIALS[0]):
        return {}, None
    values = pl.concat(columns.values()).drop_nulls().unique().sort()
    if not len(values) or not (found := _reading(values.to_numpy(), " ".join(columns).lower(), said == "excel")):
        return {}, None
    times, period, words = found
    table.notes.append(f"Times such as {values[0]} were read as {words}. If they count steps, add --dates steps.")
    return {name: column.replace_strict(values, pl.Series(times)) for name, column in columns.items()}, period


def _reading(values: np.ndarray, names: str, serial: bool) -> tuple[np.ndarray, Period | None, str] | None:
    """The dates that these rising integers stand for, if any, with their period and that reading in words."""
    low, high, gaps = int(values[0]), int(values[-1]), np.diff(values)

    def exist(times: np.ndarray) -> bool:
        return not np.isnat(times).any()

    def days(digits: np.ndarray) -> np.ndarray:
        return calendar_date(digits // 10_000, digits // 100 % 100, digits % 100)

    if re.search(QUARTER_WORD, names) and low >= 1800_1 and high <= 2200_4 and np.isin(values % 10, (1, 2, 3, 4)).all():
        return calendar_date(values // 10, 3 * (values % 10) - 2, 1), "quarter", "years and quarters"
    months_apart = gaps / _DAYS_A_MONTH
    monthly = len(gaps) > 1 and gaps.min() >= 28 and (np.abs(months_apart - months_apart.round()) < _MONTH_SLACK).all()
    named = re.search("date|datum|day|week|month", names)
    if serial or (_SERIALS[0] <= low and high <= _SERIALS[1] and (named or monthly)):
        dates = (values - _SERIAL_OF_1970).astype("M8[D]")
        dates[(values < 1) | (values > _LAST_SERIAL)] = np.datetime64("NaT", "D")
        return dates, None, "spreadsheet dates"
    if low >= 1800_01 and high <= 2200_53:
        year, part = np.divmod(values, 100)
        if not re.search(WEEK_WORD, names):
            thirteen_a_year = part.max() == 13 and (np.diff(part) == -12).any()
            if (thirteen_a_year or re.search(FISCAL_WORD, names)) and exist(labels := fiscal_label(year, part)):
                return labels, "fiscal period", "years and fiscal periods"
            if exist(months := calendar_date(year, part, 1)):
                return months, "month", "years and months"
        weeks, period = numbered_weeks(year, part, names)
        if exist(weeks):
            return weeks, period, f"years and {_WEEK_NAMES[period]}"
    if low >= 1900_001 and high <= 2200_013 and "period" in names:
        year, part = np.divmod(values, 1000)
        if exist(labels := fiscal_label(year, part)):
            return labels, "fiscal period", "years and fiscal periods"
    if low >= 1800_01_01 and high <= 2200_12_31 and exist(dates := days(values)):
        return dates, None, "dates"
    if low >= 1900_01_01_00 and high <= 2200_12_31_24:
        day, hour = np.divmod(values, 100)
        if hour.max() <= 24 and exist(dates := days(day)):
            return dates.astype("M8[us]") + hour.astype("m8[h]"), None, "dates and hours"
    unit = _MICROSECONDS.get(len(str(high)))
    if unit and _UNIX_TIMES[0] < low * unit <= high * unit < _UNIX_TIMES[1] and (gaps * unit >= _MINUTE).all():
        return (values * unit).astype("M8[us]"), None, "Unix times"
    return None
