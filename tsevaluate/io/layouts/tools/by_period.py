"""Planners' sheets: a column for each period, and versions such as "Actual" and "Stat Feb-24"."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from tsevaluate.io import limits
from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.assignment import Layout, RoleAssignment
from tsevaluate.io.layouts.melting import melt
from tsevaluate.io.layouts.roles import ORIGIN_ROLES
from tsevaluate.io.layouts.totals import drop_totals
from tsevaluate.io.readers.dates import read_times
from tsevaluate.io.readers.spellings import TOTAL, kind_of, spelling_of, tidy
from tsevaluate.io.readers.table import Table

BY_PERIOD = Layout("a column for each period", unnamed_model=True)
# Names of columns that say which forecast a row is. Dates in them are not the time that a value is for.
VERSION_COLUMNS = [name for role in ("origin", "issued", "vintage", "model") for name in names.ALIASES[role]]
_NUMBERED_PERIOD = r"(19|20)\d\d([0-5]\d([0-3]\d)?)?|[2-6]\d{4}"  # 2024, 202403, 20240331, or a spreadsheet's 45382
_LONGEST_LABEL = 100  # characters; a longer one is a remark, and slow to search for dates
_MOST_VERSIONS = 10 * limits.MODELS.most  # each model may have been issued many times


def split_date(label: str) -> tuple[str, str] | None:
    """The words and the date in a label that has a date at one end.

    >>> split_date("Stat Feb-24"), split_date("2024-03 consensus"), split_date("ARIMA 211")
    (('Stat', 'Feb-24'), ('consensus', '2024-03'), None)
    """
    if not re.search(r"\d\d", label) or len(label) > _LONGEST_LABEL:
        return None
    if kind_of(label) == "time":
        return "", label
    cuts = list(re.finditer(r"[ _]+(?:- )?", label))
    pairs = [(label[: cut.start()], label[cut.end() :]) for cut in cuts]
    pairs += [(date, words) for words, date in reversed(pairs)]
    dated = [(words, date.strip("()")) for words, date in pairs if kind_of(date.strip("()")) == "time"]
    # A word before a full date passes for a weekday.
    return next(((words, date) for words, date in dated if not re.match(r"[^\W\d]+ \d+\W\d+\W\d", date)), None)


def stack_periods(assignment: RoleAssignment) -> RoleAssignment:
    """The same table with a row for each period, if its columns are periods."""
    table, roles = assignment.table, assignment.roles
    if roles.has("time") or any(table.kind(c) in ("time", "number") for c in roles.find(names.ALIASES["time"])):
        return assignment
    headed = {column: split for column in roles.free if (split := split_date(column))}
    headed = headed or {column: ("", column) for column in roles.free if re.fullmatch(_NUMBERED_PERIOD, column)}
    periods = _without_subtotals(headed)
    free = [column for column in roles.free if column not in headed]
    made = roles.find(VERSION_COLUMNS)
    if len(periods) < 2 or any(table.kind(column) == "time" and column not in made for column in free):
        return assignment
    versions, dates = zip(*periods.values(), strict=True)
    heads = Table(f"{table.name}, header", {"period": pl.Series(dates)}, table.options, notes=table.notes)
    (times,), period = read_times(heads, ["period"])

    long, which = melt_periods(assignment, list(periods), headed)
    time = long.add("time", "period", times.gather(which))
    if period:
        long.table.periods = {time: period}
    if any(versions):
        long.add("model", "version", pl.Series(versions).gather(which))
    return long


def melt_periods(
    assignment: RoleAssignment, periods: list[str], subtotals: Iterable[str] = ()
) -> tuple[RoleAssignment, pl.Series]:
    """A row for each filled cell of the `periods`, with no totals, and each row's position among those columns."""
    table, roles, headed = assignment.table, assignment.roles, {*periods, *subtotals}
    free = [column for column in roles.free if column not in headed]
    kept = [column for column in table.columns if column not in headed]
    labels = [column for column in kept if table.columns[column].dtype == pl.String and table.kind(column) == "text"]
    drop_totals(table, labels, periods)
    _repeat_labels(table, labels)
    sums = [column for column in free if re.search(TOTAL, column) or names.plain(column) in ("ytd", "fy")]
    melted, which, values = melt(table, [column for column in kept if column not in sums], periods)

    long = RoleAssignment(
        melted, replace(roles, free=[c for c in free if c not in sums]), assignment.history, BY_PERIOD
    )
    with_role = roles.find((*names.EXTRA_ROLES, *names.ALIASES["horizon"], *VERSION_COLUMNS))
    long.rule_out(c for c in long.numbers if c not in with_role)  # figures that belong to a whole row, such as a price
    long.add(None, "value", values)
    return long, which


def _without_subtotals(headed: dict[str, tuple[str, str]]) -> dict[str, tuple[str, str]]:
    """Beside weeks or months, a quarter or a year adds them up."""
    lengths = {column: getattr(spelling_of(tidy(date)), "period", None) for column, (_, date) in headed.items()}
    if set(lengths.values()) <= {"quarter", "year", None}:
        return headed
    return {column: split for column, split in headed.items() if lengths[column] not in ("quarter", "year")}


def _repeat_labels(table: Table, labels: list[str]) -> None:
    """Pivot tables write an outer label on its first row only."""
    if len(labels) < 2 or not len(table) or table.text(labels[-1]).has_nulls():
        return
    for column in labels[:-1]:
        cells = table.text(column)
        sparse = cells.has_nulls() and (column == labels[0] or 2 * cells.null_count() >= len(cells))
        if sparse and cells[0] is not None and cells.drop_nulls().is_unique().all():
            table.columns[column] = cells.forward_fill()


def split_versions(assignment: RoleAssignment) -> list[RoleAssignment]:
    """A table in long form, and its rows of actuals as a history."""
    table, roles = assignment.table, assignment.roles
    undated = not roles.has(*ORIGIN_ROLES)
    if not (roles.has("model") and roles.has("forecast")) or (roles.has("actual") and not undated):
        return [assignment]
    version = table.text(roles.one["model"])
    distinct = version.unique(maintain_order=True).drop_nulls().to_list()
    actuals = [own for own in distinct if names.plain(own) in names.ACTUAL_VERSIONS and not roles.has("actual")]
    past = []
    if actuals:
        rows = version.is_in(actuals).fill_null(False)
        past, version = [_split_off(assignment, rows)], version.filter(~rows)
    if undated and (actuals or assignment.layout is BY_PERIOD):
        _date_versions(assignment, version, [own for own in distinct if own not in actuals])
    return past if past and not len(table) else [assignment, *past]


def _split_off(assignment: RoleAssignment, rows: pl.Series) -> RoleAssignment:
    table, roles = assignment.table, assignment.roles
    past = replace(table, notes=[], kinds=dict(table.kinds), dropped=Counter())
    past.keep(rows)
    table.keep(~rows)
    one = {"time": roles.one["time"], "actual": roles.one["forecast"]}
    many = {role: list(columns) for role, columns in roles.many.items()}
    own = replace(roles, free=list(roles.free), one=one, many=many)
    return RoleAssignment(past, own, history=True, layout=assignment.layout)


def _date_versions(assignment: RoleAssignment, version: pl.Series, versions: list[str]) -> None:
    table, column = assignment.table, assignment.roles.one["model"]
    splits = {own: split for own in versions[:_MOST_VERSIONS] if (split := split_date(own))}
    if not splits or set(versions) & set(assignment.known):
        return
    if bare := [own for own in versions if own not in splits]:
        problem = "which does not say when it was made, as the other versions do. Add its month, or remove its rows."
        raise table.fault(column, (version == bare[0]).arg_true()[0], problem)
    words, dates = zip(*splits.values(), strict=True)
    assignment.add("issued", f"date of {column}", version.replace_strict(versions, dates))
    table.columns[column] = version.replace_strict(versions, [own or "forecast" for own in words])
    assignment.nowcasts = True
