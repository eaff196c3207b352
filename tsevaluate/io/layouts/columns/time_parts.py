"""A time that is spread over columns: a year and a part of it, or the start and the end of a range."""

import re

import polars as pl

from tsevaluate.errors import InputError
from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.assignment import RoleAssignment
from tsevaluate.io.readers.dates import read_times
from tsevaluate.io.readers.spellings import FISCAL_WORD, months
from tsevaluate.io.readers.table import Table, sample, tidy_column

_CALENDAR = "(?:(?:fiscal|fisc|financial|fin|fy|retail|accounting|posting|epi|mmwr|iso|calendar)_?)?"
_NUMBER = "(?:_?(?:no|nr|num|number|of_year))?"
_YEAR = f"{_CALENDAR}(?:year|yr)|fy"
_PARTS = {"month": "month", "period": "period", "quarter": "(?:quarter|qtr)", "week": "(?:week|wk)"}
_JOINED = f"{_CALENDAR}(?:year_?)?(?:{'|'.join(_PARTS.values())})"  # one column of numbers such as 202403
_LETTER = "^(?:f?[pqw]|ew|wk|week|period|qtr|quarter) ?"
_MOST_PERIODS, _MOST_WEEKS = 13, 53
_RANGE_WORDS = {"from": "to", "start": "end", "begin": "end", "starting": "ending", "von": "bis", "debut": "fin"}
_USUALLY = 0.9  # of ranges; those that hold a clock change may look odd


def is_year(column: str) -> bool:
    return bool(re.fullmatch(_YEAR, names.plain(column)))


def is_part_of_year(column: str) -> bool:
    return any(re.fullmatch(_CALENDAR + word + _NUMBER, names.plain(column)) for word in _PARTS.values())


def joined_periods(assignment: RoleAssignment) -> list[str]:
    """The plain names of the free columns that are called as a year and its part in one, such as epiweek."""
    return [name for name in map(names.plain, assignment.roles.free) if re.fullmatch(_JOINED, name)]


def time_from_parts(assignment: RoleAssignment) -> None:
    """A year in one column, and a month, a period, a quarter or a week in another."""
    table, roles = assignment.table, assignment.roles
    years = sorted(filter(is_year, roles.free), key=lambda column: names.plain(column) != "year")
    if not years:
        return
    parts = {
        column: part
        for part, word in _PARTS.items()
        for column in roles.free
        if re.fullmatch(_CALENDAR + word + _NUMBER, names.plain(column)) and _is_within_year(table, years, column, part)
    }
    if not parts:
        return
    days, month = roles.find(["day"]), next(iter(parts))
    if days and parts[month] == "month" and not _is_fiscal(_year_for(month, years)):
        used = [_year_for(month, years), month, days[0]]
        label = table.text(used[0]) + "-" + table.text(month) + "-" + table.text(days[0])
    else:
        pairs = [[_year_for(column, years), column] for column in parts]
        used = max(pairs, key=lambda pair: _distinct(table, pair).height) if len(pairs) > 1 else pairs[0]
        label = _label(table, used[0], used[1], parts[used[1]])
    roles.ignore(used)
    assignment.add("time", " and ".join(used), label)


def _is_fiscal(column: str) -> bool:
    return bool(re.search(FISCAL_WORD, names.plain(column)))


def _year_for(part: str, years: list[str]) -> str:
    """Of several year columns, the one of the same calendar: iso_year for iso_week."""
    return next((year for year in years if names.plain(year)[:3] == names.plain(part)[:3]), years[0])


def _distinct(table: Table, columns: list[str]) -> pl.DataFrame:
    return pl.DataFrame([table.columns[column] for column in columns]).unique(maintain_order=True)


def _tidied(table: Table, column: str, pattern: str) -> pl.Series:
    """Each cell, tidied and without what the pattern matches."""
    distinct, codes = table.coded(column)
    return tidy_column(distinct).str.replace(pattern, "").gather(codes)


def _is_within_year(table: Table, years: list[str], column: str, part: str) -> bool:
    """A column of dates is not, and nor are periods whose numbers run on from one year to the next."""
    if table.kind(column) not in ("number", "text"):
        return False
    numbers = _tidied(table, column, _LETTER).cast(pl.Int64, strict=False)
    if part != "period":
        return not (numbers > _MOST_WEEKS).all(ignore_nulls=True) or numbers.null_count() == len(numbers)
    year = _year_for(column, years)
    rows = pl.DataFrame({"year": table.text(year), "number": numbers}).drop_nulls().unique().sort("year", "number")
    if rows.is_empty() or not rows["number"].is_between(1, _MOST_WEEKS).all():
        return False
    if rows["year"].n_unique() == 1:
        return _is_fiscal(year) or bool((rows["number"] <= _MOST_PERIODS).all())
    return bool((rows["number"].diff() <= 0).any())


def _label(table: Table, year: str, column: str, part: str) -> pl.Series:
    """The two as one cell, in a spelling that the reader of dates knows."""
    years, within = _tidied(table, year, "^fy ?"), _tidied(table, column, _LETTER)
    if part == "quarter":
        return years.str.replace(r"^(\d{4})[-/]\d+$", "$1") + "-Q" + within
    written_as_fiscal = any(re.match(r"fy|\d{4}[-/]", cell) for cell in sample(table.text(year)))
    if not (part == "period" or written_as_fiscal or _is_fiscal(year) or _is_fiscal(column)):
        return years + ("-W" if part == "week" else "-") + within
    if part == "month":
        _refuse_calendar_months(table, year, column, years, within)
    return "FY" + years + (" W" if part == "week" else " P") + within


def _refuse_calendar_months(table: Table, year: str, column: str, years: pl.Series, within: pl.Series) -> None:
    """July may be the first month of a fiscal year or the last."""
    rows = pl.DataFrame({"year": years, "month": within}).unique(maintain_order=True)
    number = pl.col("month").cast(pl.Int64, strict=False)
    wraps = (number.diff().abs() == 11) & (pl.col("year") == pl.col("year").shift())
    in_time_order = (number.diff().abs().is_in([1, 11])).all()
    if rows.select((wraps.any() & in_time_order) | pl.col("month").is_in(list(months())).any()).item():
        raise InputError(
            f'{table.name}: "{column}" holds calendar months, and nothing says in which of them a year of "{year}" '
            "starts. Number the periods from 1, or add a column of dates and name it with --column time=NAME."
        )


def time_from_range(assignment: RoleAssignment) -> None:
    """Columns such as "from" and "to" that bound each period. The start is the time, unless the end already is."""
    table, roles = assignment.table, assignment.roles
    time = roles.one.get("time")
    dated = {names.plain(c): c for c in [*roles.columns("time"), *roles.free] if table.kind(c) == "time"}
    if time is None and len(dated) != 2:
        return
    for name, start in dated.items():
        end = dated.get("_".join(_RANGE_WORDS.get(word, word) for word in name.split("_")), start)
        if end != start and time in (None, start, end) and _never_overlap(table, start, end):
            roles.give("time", time or start)
            roles.ignore([start if time == end else end])
            return


def _never_overlap(table: Table, start: str, end: str) -> bool:
    times, _ = read_times(table, [start, end])
    ranges = pl.DataFrame({"start": times[0].dt.epoch(), "end": times[1].dt.epoch()}).unique().sort("start", "end")
    apart = pl.col("end").is_between(pl.col("start"), pl.col("start").shift(-1).fill_null(pl.col("end")))
    return bool(ranges.select(apart.mean() >= _USUALLY).item())
