"""A time that is spread over columns: a year and its part, a date and a time of day, or the ends of a range."""

import re
from dataclasses import replace
from itertools import permutations

import numpy as np
import polars as pl

from tsevaluate.errors import InputError, listing
from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.assignment import RoleAssignment
from tsevaluate.io.layouts.roles import flag
from tsevaluate.io.readers.dates import read_times
from tsevaluate.io.readers.spellings import FISCAL_WORD, months
from tsevaluate.io.readers.table import Table, sample, tidy_column

_CALENDAR = "(?:(?:fiscal|fisc|financial|fin|fy|retail|accounting|posting|epi|mmwr|iso|calendar)_?)?"
_NUMBER = "(?:_?(?:no|nr|num|number|of_year))?"
_YEAR = f"{_CALENDAR}(?:year|yr)|fy|(?:g|geschäfts|kalender)?jahr|año|ano|anno|ann[eé]e|jaar"
_PARTS = {
    "month": "(?:month|mo|monat|mes|mese|mois|maand)",
    "period": "(?:period[eo]?|fp|fiscper|poper)",
    "quarter": "(?:quarter|qtr|fq|quartal|trimestre)",
    "week": "(?:week|wk|fw|kw|(?:kalender)?woche|semaine|semana)",
    "half": "(?:half|half_?year|semester|halbjahr)",
}
_JOINED = f"{_CALENDAR}(?:year_?)?(?:{'|'.join(_PARTS.values())})"  # one column of numbers such as 202403
_LETTER = "^(?:f?[pqw]|h|kw|ew|wk|week|period|qtr|quarter) ?"
_SHORTER_PARTS = ("dekad", "pentad", "fortnight", "day", "weekday", "dow", "doy", "minute")
_MOST_PERIODS, _MOST_WEEKS, _MOST_DAYS = 13, 53, 366
_RANGE_WORDS = {"from": "to", "start": "end", "begin": "end", "starting": "ending", "beginning": "ending"}
_RANGE_WORDS |= {"von": "bis", "debut": "fin", "début": "fin", "desde": "hasta", "inicio": "fin"}
_RANGE_END = r" ?[-–] ?\d\d?(:\d\d)?$"  # of an hour written as 08:00 - 09:00
_FIRST_YEAR, _LAST_YEAR = 1900, 2100
PARTS_BY_COUNT = {4: "quarter", 12: "month", 13: "period", 52: "week", 53: "week"}
_PERIODS_A_DAY = (24, 48, 96, 144, 288)
_HOURS_A_DAY, _MINUTES_AN_HOUR, _MINUTES_A_DAY = 24, 60, 1440
_FIRST_ROWS = 200  # enough to turn most columns away without reading them whole
_MOST_COLUMNS = 12  # that are tried in pairs
_USUALLY = 0.9  # of ranges; those that hold a clock change may look odd


def is_year(column: str) -> bool:
    return bool(re.fullmatch(_YEAR, names.plain(column)))


def is_part_of_year(column: str) -> bool:
    return any(re.fullmatch(_CALENDAR + word + _NUMBER, names.plain(column)) for word in _PARTS.values())


def periods_a_day(count: int) -> int | None:
    """The usual number of periods in a day, if the longest day has `count`. It may have 25 hours."""
    return next((usual for usual in _PERIODS_A_DAY if count in (usual, usual + usual // _HOURS_A_DAY)), None)


def _add_joined_time(assignment: RoleAssignment, columns: list[str], values: pl.Series) -> None:
    assignment.roles.joined_in_time += columns
    assignment.add("time", " and ".join(columns), values)


def holds_fractions(table: Table, column: str) -> bool:
    """A column of fractions counts no periods: `kW` may be a week in German, or a load."""
    if table.kind(column) != "number":
        return False
    head = table.columns[column].head(_FIRST_ROWS).cast(pl.String).cast(pl.Float64, strict=False)
    return bool((head.fill_nan(None) % 1 != 0).any())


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
    if days and parts[month] == "month" and not is_fiscal(_year_for(month, years)):
        used = [_year_for(month, years), month, days[0]]
        label = table.text(used[0]) + "-" + table.text(month) + "-" + table.text(days[0])
    elif halves := _halves_of_months(table, parts):
        used = [_year_for(halves[0], years), *halves]
        first_day = _tidied(table, halves[1], _LETTER).replace({"2": "16"})
        label = table.text(used[0]) + "-" + table.text(halves[0]) + "-" + first_day
    else:
        pairs = [[_year_for(column, years), column] for column in parts]
        used = max(pairs, key=lambda pair: _distinct(table, pair).height) if len(pairs) > 1 else pairs[0]
        label = _label(table, used[0], used[1], parts[used[1]])
    roles.ignore(used)
    _add_joined_time(assignment, used, label)


def _halves_of_months(table: Table, parts: dict[str, str]) -> list[str]:
    """The columns of the month and its half, unless each month lies in one half, which is then that of the year."""
    by_part = {part: column for column, part in parts.items()}
    columns = [by_part[part] for part in ("month", "half") if part in by_part]
    return columns if len(columns) == 2 and _distinct(table, columns)[columns[0]].is_duplicated().any() else []


def is_fiscal(column: str) -> bool:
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
    if table.kind(column) not in ("number", "text") or holds_fractions(table, column):
        return False
    numbers = _tidied(table, column, _LETTER).cast(pl.Int64, strict=False)
    if part == "half":
        return bool(numbers.is_in([1, 2]).all()) and numbers.null_count() < len(numbers)
    if part != "period":
        return not (numbers > _MOST_WEEKS).all(ignore_nulls=True) or numbers.null_count() == len(numbers)
    year = _year_for(column, years)
    rows = pl.DataFrame({"year": table.text(year), "number": numbers}).drop_nulls().unique().sort("year", "number")
    if rows.is_empty() or not rows["number"].is_between(1, _MOST_WEEKS).all():
        return False
    if rows["year"].n_unique() == 1:
        return is_fiscal(year) or bool((rows["number"] <= _MOST_PERIODS).all())
    return bool((rows["number"].diff() <= 0).any())


def _label(table: Table, year: str, column: str, part: str) -> pl.Series:
    """The two as one cell, in a spelling that the reader of dates knows."""
    years, within = _tidied(table, year, "^fy ?"), _tidied(table, column, _LETTER)
    if part in ("quarter", "half"):
        return years.str.replace(r"^(\d{4})[-/]\d+$", "$1") + f"-{part[0]}".upper() + within
    written_as_fiscal = any(re.match(r"fy|\d{4}[-/]", cell) for cell in sample(table.text(year)))
    if not (part == "period" or written_as_fiscal or is_fiscal(year) or is_fiscal(column)):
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


def time_from_listed_columns(assignment: RoleAssignment) -> None:
    """Join the columns that the user listed as the time. Their values say which is which."""
    table, parts = assignment.table, assignment.roles.time_parts
    years = [column for column in parts if is_year(column) or holds_years(table, column)]
    dates = [column for column in parts if column not in years and table.kind(column) == "time"]
    rest = [column for column in parts if column not in (*years, *dates)]
    if len(years) == 1 and len(rest) == len(parts) - 1 == 1:
        label = _label(table, years[0], rest[0], _part_of_year(table, rest[0]))
        _add_joined_time(assignment, parts, label)
    elif len(years) == 1 and len(rest) == len(parts) - 1 == 2:
        month, day = rest[::-1] if parts[-1] == years[0] else rest
        label = table.text(years[0]) + "-" + table.text(month) + "-" + table.text(day)
        _add_joined_time(assignment, parts, label)
    elif len(dates) == 1 and len(rest) == len(parts) - 1 == 1:
        join_period_of_day(assignment, dates[0], rest[0])
        if not assignment.roles.has("time"):
            join_clock(assignment, dates[0], rest[0])
    if not assignment.roles.has("time"):
        raise InputError(
            f"{table.name}: {listing(parts)} do not make a time. List a year with a quarter, month or week; a year, "
            "month and day; or a date with an hour, a time of day or a period of the day."
        )


def _whole_numbers(table: Table, column: str, most: int, least: int = 0) -> np.ndarray:
    """A column's distinct values in order, if all are whole numbers from `least` to `most`. Otherwise none."""
    if table.kind(column) not in ("number", "text"):
        return np.arange(0)
    for cells in (table.columns[column].head(_FIRST_ROWS), table.columns[column]):
        values = cells.unique().drop_nulls().cast(pl.String).str.strip_chars().cast(pl.Float64, strict=False).to_numpy()
        if not ((values == values.round()) & (values >= least) & (values <= most)).all():
            return np.arange(0)
    return np.unique(values).astype(np.int64)


def holds_years(table: Table, column: str) -> bool:
    years = _whole_numbers(table, column, _LAST_YEAR, _FIRST_YEAR)
    return len(years) > 0 and bool((np.diff(years) == 1).all())


def _part_by_values(table: Table, column: str) -> str | None:
    """The part of a year that a column holds, if it has month names or every number of one year."""
    cells = sample(table.columns[column]) if table.kind(column) == "text" else []
    if len(set(cells)) > 1 and all(cell in months() for cell in cells):
        return "month"
    numbers = _whole_numbers(table, column, _MOST_WEEKS)
    return PARTS_BY_COUNT.get(len(numbers)) if len(numbers) and numbers[-1] == len(numbers) and numbers[0] else None


def _part_of_year(table: Table, column: str) -> str:
    """By its name, or else by its highest number, which must be the last of a year unless only weeks run so high."""
    for part, word in _PARTS.items():
        if re.fullmatch(_CALENDAR + word + _NUMBER, names.plain(column)):
            return part
    highest = int(_whole_numbers(table, column, _MOST_WEEKS).max(initial=0))
    found = _part_by_values(table, column) or ("week" if highest > _MOST_PERIODS else PARTS_BY_COUNT.get(highest))
    if found is None:
        raise InputError(
            f'{table.name}: column "{column}" never reaches the end of a year, so it may count quarters, months or '
            "weeks. Call it quarter, month or week."
        )
    return found


def refuse_half_a_time(assignment: RoleAssignment) -> None:
    """Ask where a column that would become a series key may be part of the time, as a month beside a year."""
    table, roles = assignment.table, assignment.roles
    time, keys = roles.one.get("time"), roles.many["series"]
    unused_years = [c for c in [*roles.free, *assignment.models] if time and _turns_the_year(assignment, c, time)]
    others = [
        c for c in ([*keys, *unused_years] if time else roles.free) if not (names.is_id(c) or assignment.is_stated(c))
    ]
    if time and "series" not in (table.options.columns or {}):
        _refuse_periods_as_series(assignment)
    pairs = [pair for other in others for pair in ((time, other), (other, time))] if time else None
    for first, second in pairs if pairs is not None else permutations(others[:_MOST_COLUMNS], 2):
        if table.kind(first) == "time":
            numbers = _whole_numbers(table, second, max(_PERIODS_A_DAY))
            fits = len(numbers) in _PERIODS_A_DAY and numbers[-1] <= len(numbers) and are_days(table, first)
        else:
            fits = first in unused_years or (holds_years(table, first) and _part_by_values(table, second) is not None)
        if fits:
            alone, other = (second, first) if time == second else (first, second)
            raise InputError(
                f'{table.name}: columns "{first}" and "{second}" may together be the time. If so, add '
                f"{flag('time', f'{first},{second}')}. If not, add {flag('time', alone)} {flag('series', other)}."
            )


def _refuse_periods_as_series(assignment: RoleAssignment) -> None:
    """Such as the week of the month: as a key, it would make a series of all the first weeks."""
    table, keys = assignment.table, assignment.roles.many["series"]
    for key in keys:
        part = re.sub(r"_(of|in)_(the_)?(week|month|quarter|period|year)$", "", names.plain(key))
        if (is_part_of_year(part) or part in _SHORTER_PARTS) and len(_whole_numbers(table, key, _MOST_DAYS)):
            raise InputError(
                f'{table.name}: column "{key}" tells apart rows that have the same time. '
                "If it is part of the time, add a column of dates and name it with --column time=NAME. If not, add "
                f"{flag('series', ','.join(keys))}."
            )


def _turns_the_year(assignment: RoleAssignment, years: str, time: str) -> bool:
    """Whether times such as the weeks 51, 52, 1, 2 start again where a column of years moves on."""
    table = assignment.table
    if not (is_part_of_year(time) and table.kind(time) == "number" and holds_years(table, years)):
        return False
    pairs = _distinct(table, [time, years]).cast(pl.Float64, strict=False).sort(time)
    return bool(pairs[time].is_unique().all() and (pairs[years].diff() < 0).sum() == 1)


def are_days(table: Table, column: str) -> bool:
    """Whether a column holds dates with no time of day, some of them neighbours."""
    (times,), period = read_times(replace(table, columns={column: table.columns[column].unique()}, notes=[]), [column])
    if period or not times.dtype.is_temporal():
        return False
    days = times.drop_nulls().dt.epoch("s").sort().to_numpy() / (60 * _MINUTES_A_DAY)
    return bool(len(days) == 1 or np.diff(days).min(initial=2) == 1)


def join_clock(assignment: RoleAssignment, date: str, clock: str) -> None:
    """Make the time from a date and an hour or a time of day, if the columns hold those."""
    table = assignment.table
    dates = table.columns[date]
    if dates.dtype == pl.Datetime and (dates.dt.time().to_physical() == 0).all():
        dates = dates.dt.date()
    hours = table.columns[clock].cast(pl.String) if table.columns[clock].dtype == pl.Time else table.text(clock)
    if any(re.search(_RANGE_END, cell) for cell in sample(hours)):
        hours = hours.str.replace(_RANGE_END, "")
    minutes = assignment.roles.find(["minute"]) if names.plain(clock) == "hour" else []
    if (
        minutes
        and len(_whole_numbers(table, clock, _HOURS_A_DAY))
        and len(_whole_numbers(table, minutes[0], _MINUTES_AN_HOUR))
    ):
        hours = hours + ":" + table.text(minutes[0]).str.zfill(2)
        assignment.roles.ignore(minutes)
    bare_hours = "" if names.plain(clock) == "time" and not assignment.roles.time_parts else r"|\d\d?"
    pattern, days = r"\d\d?(:\d\d){1,2}( ?[ap]m)?" + bare_hours, dates.cast(pl.String)
    if all(re.fullmatch(pattern, cell) for cell in sample(hours)) and not any(":" in cell for cell in sample(days)):
        assignment.roles.ignore([clock])
        _add_joined_time(assignment, [date, clock], days + " " + hours)


def join_period_of_day(assignment: RoleAssignment, date: str, period: str) -> None:
    """Make the time from a date and a settlement period, if the periods fill a day. Each is labelled by its start."""
    table, zone = assignment.table, assignment.table.options.timezone
    numbers = _whole_numbers(table, period, 2 * max(_PERIODS_A_DAY))
    count = int(numbers[-1] - numbers[0] + 1) if len(numbers) and numbers[0] <= 1 else 0
    per_day = periods_a_day(count)
    is_hour = per_day == 24 and assignment.roles.time_parts and "period" not in names.words(period)
    if per_day is None or is_hour or not are_days(table, date):
        return
    if count > per_day and zone is None:
        raise InputError(
            f'{table.name}: column "{period}" counts {count} periods on a day when the clocks went back. '
            "Add their zone, as with --timezone Europe/London."
        )
    (days,), _ = read_times(table, [date])
    midnights = days.dt.date().cast(pl.Datetime("us")).dt.replace_time_zone(zone)
    minutes = (assignment.values(period).cast(pl.Int64, strict=False) - numbers[0]) * (_MINUTES_A_DAY // per_day)
    assignment.roles.ignore([period])
    _add_joined_time(assignment, [date, period], midnights + (minutes * 60_000_000).cast(pl.Duration("us")))
    table.notes.append(f'"{period}" was read as periods of {_MINUTES_A_DAY // per_day} minutes from midnight.')
