"""Cross tables: the row gives half of a value's time and the header the other half, as with years down and months
across. Taken for series, the halves would turn a horizon of months into one of years.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from tsevaluate.errors import InputError
from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.assignment import RoleAssignment
from tsevaluate.io.layouts.columns.time_parts import (
    PARTS_BY_COUNT,
    are_days,
    holds_fractions,
    holds_years,
    is_fiscal,
    is_part_of_year,
    is_year,
    periods_a_day,
)
from tsevaluate.io.layouts.roles import flag
from tsevaluate.io.layouts.tools.by_period import VERSION_COLUMNS, melt_periods
from tsevaluate.io.layouts.totals import drop_summaries
from tsevaluate.io.readers.dates import read_times
from tsevaluate.io.readers.spellings import months, tidy
from tsevaluate.io.readers.table import Table

_FEWEST_PARTS = 4  # fewer may be people: Jan, Marc and May
_LETTERS = {"week": "w|wk|kw|week", "period": "p|period", "quarter": "q|qtr|quarter"}
# Heads, once tidied: "h07" or "7"; "2024", "fy24" or "2023/24"; "08:00" or "08:00-08:30"; and "mon" or "8 am".
_NUMBERED = r"(?:(?:m|month|q|w|p|period|d|day|h|he|hr|hour|hh|sp)[ _]?)?(\d\d?)"
_YEAR = r"(?:[cf]y ?|(?=(?:19|20)\d\d))(?:19|20)?(?P<first>\d\d)(?:[-/](?:19|20)?(?P<second>\d\d))?"
_CLOCK = r"(?P<hour>\d\d?):\d\d(:00)?( ?[-–] ?\d\d?:\d\d)?"
_NAMED_PART = rf"(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?|{_CLOCK}|\d\d?(:\d\d)* ?[ap]m"
_DAYS_A_MONTH = range(28, 32)
_MOST_LABELS = 100  # of a column's distinct cells, to see whether they are parts of a year


@dataclass(frozen=True)
class _CrossTable:
    down: str  # the column with the row's half of the time
    across: list[str]  # the columns that are headed by the other half
    unit: str  # what those heads count
    role_if_apart: str = "time"  # what `down` is if the user keeps the halves apart


def stack_cross_table(assignment: RoleAssignment) -> RoleAssignment | None:
    """The same table with a row for each time, if it is a cross table."""
    table, roles = assignment.table, assignment.roles
    outcomes = [c for c in roles.find((*names.ALIASES["actual"], *names.MEASURES)) if table.kind(c) == "number"]
    if outcomes or roles.has("time", "actual", "forecast", "models"):
        return None
    heads = {column: _tidy(column) for column in roles.free if column not in assignment.known}
    cross = _years_down(assignment, heads) or _years_across(assignment, heads) or _days_down(assignment, heads)
    if cross is None:
        return None
    roles.ignore([cross.down])
    long, which = melt_periods(assignment, cross.across, subtotals=_lettered(heads, "quarter"))
    other_half = long.add("ignore", cross.unit, pl.Series([heads[column] for column in cross.across]).gather(which))
    long.roles.time_parts = [cross.down, other_half]
    long.table.notes.append(
        f'"{cross.down}" and the heads "{cross.across[0]}" to "{cross.across[-1]}" were read together as the time. '
        f"To keep them apart, add {flag(cross.role_if_apart, cross.down)}."
    )
    return long


def _years_down(assignment: RoleAssignment, heads: dict[str, str]) -> _CrossTable | None:
    unit, across = _parts_of_a_year(heads)
    if not across:
        return None
    others = [column for column in heads if column not in across]
    may_be_time = [c for c in others if names.is_row_number(c) or names.plain(c) in names.ALIASES["time"]]
    years = list(filter(is_year, others)) or [column for column in may_be_time if holds_years(assignment.table, column)]
    if len(years) != 1 or _has_other_time(assignment, set(others) - set(years)):
        return None
    if unit == "period" and not is_fiscal(years[0]):  # P1 to P12 may be products
        return None
    _refuse_year_from_midyear(assignment, [heads[column] for column in across])
    return _CrossTable(years[0], across, unit)


def _years_across(assignment: RoleAssignment, heads: dict[str, str]) -> _CrossTable | None:
    across = [column for column, head in heads.items() if _spells_a_year(head)]
    if len(across) < 2:
        return None
    others = [column for column in heads if column not in across]
    for down in others:
        if labels := _parts_in_column(assignment.table, down):
            rest = [column for column in others if column != down]
            if _tells_rows_apart(assignment, down, rest) and not _has_other_time(assignment, rest):
                _refuse_year_from_midyear(assignment, labels)
                return _CrossTable(down, across, "year", role_if_apart="series")
    return None


def _days_down(assignment: RoleAssignment, heads: dict[str, str]) -> _CrossTable | None:
    hours = {column: int(found["hour"]) for column, head in heads.items() if (found := re.fullmatch(_CLOCK, head))}
    if len(hours) < _FEWEST_PARTS or _starts_again([*hours.values()]):  # past midnight, the date is not known
        return None
    table = assignment.table
    dated = [column for column in heads if table.kind(column) == "time" and names.plain(column) not in VERSION_COLUMNS]
    if len(dated) != 1:
        return None
    drop_summaries(table, dated[0])
    return _CrossTable(dated[0], [*hours], "hour") if are_days(table, dated[0]) else None


def _tidy(label: str) -> str:
    return tidy(label).rstrip(".")


def _spells_a_year(head: str) -> bool:
    """
    >>> [_spells_a_year(head) for head in ("2024", "fy24", "2023/24", "24", "2024-03")]
    [True, True, True, False, False]
    """
    found = re.fullmatch(_YEAR, head)
    return found is not None and (not found["second"] or int(found["second"]) == (int(found["first"]) + 1) % 100)


def _parts_of_a_year(heads: dict[str, str]) -> tuple[str, list[str]]:
    """The shortest part of a year that the heads name, and its columns. Numbered parts must fill a year."""
    named = [column for column, head in heads.items() if head in months()]
    weeks, periods, quarters = (_lettered(heads, unit) for unit in ("week", "period", "quarter"))
    if PARTS_BY_COUNT.get(len(weeks)) == "week":
        return "week", weeks
    if len(named) >= _FEWEST_PARTS:
        return "month", named
    if PARTS_BY_COUNT.get(len(periods)) in ("month", "period"):
        return "period", periods
    return "quarter", quarters if PARTS_BY_COUNT.get(len(quarters)) == "quarter" else []


def _parts_in_column(table: Table, column: str) -> list[str]:
    """A column's distinct cells, if they are parts of a year. Bare numbers need a name such as Month above them."""
    if not (table.kind(column) == "text" or (table.kind(column) == "number" and is_part_of_year(column))):
        return []
    labels = [_tidy(cell) for cell in table.coded(column)[0].head(_MOST_LABELS)]
    if table.kind(column) == "number":
        return labels if len(labels) <= max(PARTS_BY_COUNT) and not holds_fractions(table, column) else []
    unit, parts = _parts_of_a_year({label: label for label in labels})
    may_be_products = unit == "period" and not is_part_of_year(column)
    return labels if parts and not may_be_products else []


def _lettered(heads: dict[str, str], unit: str) -> list[str]:
    """The columns whose heads are a unit's letter and a number, such as Q1."""
    return [column for column, head in heads.items() if re.fullmatch(rf"(?:{_LETTERS[unit]}) ?\d\d?", head)]


def _has_other_time(assignment: RoleAssignment, columns: Iterable[str]) -> bool:
    unexplained = (column for column in columns if names.plain(column) not in VERSION_COLUMNS)
    return any(assignment.table.kind(c) == "time" or is_year(c) or is_part_of_year(c) for c in unexplained)


def _tells_rows_apart(assignment: RoleAssignment, down: str, others: list[str]) -> bool:
    """Whether each series has a row for each of several values of `down`. A product's month of launch is one value."""
    table, labels = assignment.table, assignment.labels
    keys = [c for c in others if c in labels or 2 * table.columns[c].n_unique() <= len(table)]
    keys += assignment.roles.columns("series", "model")
    rows = pl.DataFrame({column: table.columns[column] for column in [*keys, down]}).fill_null(strategy="forward")
    series = rows.drop(down).n_unique() if keys else 1
    return rows.n_unique() == len(table) and 2 * series <= len(table)


def _starts_again(numbers: list[int]) -> bool:
    """Whether numbers rise through a cycle from somewhere in its middle.

    >>> _starts_again([3, 4, 1, 2]), _starts_again([1, 2, 3, 4]), _starts_again([4, 3, 2, 1])
    (True, False, False)
    """
    return len(numbers) > 2 and sum(a > b for a, b in pairwise(numbers)) == 1 and numbers[-1] <= numbers[0]


def _refuse_year_from_midyear(assignment: RoleAssignment, labels: list[str]) -> None:
    numbers = [months().get(label) or int(re.sub(r"[^0-9]", "", label) or 0) for label in labels]
    if _starts_again([number for number in numbers if number]):
        raise InputError(
            f'{assignment.table.name}: each year starts with "{labels[0]}", so it may reach into the next calendar '
            "year or the last. If it does not, put the periods in the calendar's order. If it does, write them as P1 "
            "to P12 and head the years with FY, or give a row for each period, with its date."
        )


def refuse_periods_as_columns(assignment: RoleAssignment, columns: list[str]) -> None:
    """Ask where columns that would each become a series may be the parts of a row's period, as 1 to 24 of a day."""
    table, time = assignment.table, assignment.roles.one["time"]
    if "time" in (table.options.columns or {}):
        return
    parts = [column for column in columns if re.fullmatch(_NAMED_PART, _tidy(column)) or _tidy(column) in months()]
    if len(parts) < _FEWEST_PARTS:
        numbered = {int(found[1]): column for column in columns if (found := re.fullmatch(_NUMBERED, _tidy(column)))}
        if not numbered or max(numbered) > len(numbered) or not _is_made_of(assignment, time, len(numbered)):
            return
        parts = list(numbered.values())
    stated = ",".join(assignment.roles.joined_in_time) or time
    raise InputError(
        f'{table.name}: the columns "{parts[0]}" to "{parts[-1]}" may be parts of each "{time}". If so, give a row for '
        "each time, or head the columns Jan to Dec beside years, or 00:00 to 23:00 beside dates. If each is a series, "
        f"add {flag('time', stated)}."
    )


def _is_made_of(assignment: RoleAssignment, time: str, count: int) -> bool:
    """Whether each row's period has so many parts."""
    table = assignment.table
    if count in PARTS_BY_COUNT:
        return is_year(time) or holds_years(table, time)
    if table.kind(time) != "time":
        return False
    if count in _DAYS_A_MONTH:
        return read_times(table, [time])[1] == "month"
    return periods_a_day(count) is not None and are_days(table, time)
