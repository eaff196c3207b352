"""The files of the M5 competition, as Kaggle and as its organisers released them."""

from dataclasses import replace

import polars as pl

from tsevaluate.errors import InputError
from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.assignment import Layout, RoleAssignment
from tsevaluate.io.layouts.roles import Roles
from tsevaluate.io.layouts.tools.numbered import id_column, stack_numbered
from tsevaluate.io.readers.dates import read_times
from tsevaluate.io.readers.numbers import read_numbers
from tsevaluate.io.readers.table import Table

M5 = Layout("M5", unnamed_model=True, read_whole=True)
ROUND = "_(validation|evaluation)$"
_QUANTILE = r"_(0\.\d+)$"
_STEPS, _VALIDATION_ORIGIN = 28, 1913  # in the competition itself; smaller copies have their own
_PRICES = ("store_id", "item_id", "wm_yr_wk", "sell_price")
_WEIGHTS = ("level_id", "agg_level_1", "agg_level_2", "weight")
Numbered = dict[RoleAssignment, list[str]]  # tables, each with its numbered columns in order


def read_m5(assignments: list[RoleAssignment], sales: Numbered, submissions: Numbered) -> list[RoleAssignment]:
    """The calendar gives dates, and prices and weights become columns of the sales."""
    rest = [assignment for assignment in assignments if assignment not in sales and assignment not in submissions]
    prices, weights = ([d for d in rest if len(d.roles.find(marks)) == len(marks)] for marks in (_PRICES, _WEIGHTS))
    calendars = [d for d in rest if _is_calendar(d) and d not in prices]
    if prices and not any(calendar.roles.find(["wm_yr_wk"]) for calendar in calendars):
        raise InputError(f"{prices[0].table.name} has prices by week number. Add the calendar, or leave it out.")
    done = {assignment: _sales(assignment, columns, weights) for assignment, columns in sales.items()}
    for long in done.values() if prices else ():
        _add_prices(long, prices, calendars[0])
    sold = pl.concat([_ids(assignment).str.replace(ROUND, "") for assignment in sales])
    done |= {assignment: _submission(assignment, columns, sales, sold) for assignment, columns in submissions.items()}
    for long in done.values() if calendars else ():
        _date(long, calendars[0])
    return [
        done.get(assignment, assignment)
        for assignment in assignments
        if assignment not in (*calendars, *prices, *weights)
    ]


def _is_calendar(assignment: RoleAssignment) -> bool:
    return bool(assignment.roles.find(["date"]) and assignment.roles.find(["d", "wm_yr_wk"]))


def _ids(assignment: RoleAssignment) -> pl.Series:
    """The organisers' files have no id. Kaggle's is the item and the store."""
    if not assignment.roles.find(["id"]) and len(parts := assignment.roles.find(["item_id", "store_id"])) == 2:
        return assignment.table.text(parts[0]) + "_" + assignment.table.text(parts[1])
    return assignment.table.text(id_column(assignment))


def _rounds(assignment: RoleAssignment) -> pl.Series:
    """Each row's round, from its id or else from the file's name. Null where neither says."""
    named = names.words(assignment.table.label) & {"validation", "evaluation"}
    rounds = _ids(assignment).str.extract(ROUND)
    return rounds.fill_null(named.pop()) if len(named) == 1 else rounds


def _keyed(assignment: RoleAssignment, ids: pl.Series) -> RoleAssignment:
    key = "id" if len(assignment.roles.find(["item_id", "store_id"])) == 2 else id_column(assignment)
    key = next(iter(assignment.roles.find(["id"])), key)
    table = replace(assignment.table, columns=assignment.table.columns | {key: ids.alias(key)})
    keyed = RoleAssignment(table, Roles([key]))
    keyed.roles.give("series", key)
    return keyed


def _day(column: str) -> int:
    return int(column.removeprefix("d_").removeprefix("D_"))


def _sales(assignment: RoleAssignment, columns: list[str], weights: list[RoleAssignment]) -> RoleAssignment:
    ids = _ids(assignment).str.replace(ROUND, "")
    keyed = _keyed(assignment, ids)
    for own in weights:
        _, item, store, weight = own.roles.find(_WEIGHTS)
        rows = pl.DataFrame({"id": own.table.text(item) + "_" + own.table.text(store), "weight": own.values(weight)})
        rows = rows.drop_nulls().unique("id")
        name = f"m5_{own.table.label or 'weights'}"
        keyed.add(None, name, ids.replace_strict(rows["id"], rows["weight"], default=None, return_dtype=pl.Float64))
        keyed.table.notes.append(f'{own.table.name} became the column "{name}". Only a weight that you name counts.')
    long, which = stack_numbered(keyed, columns, M5, "actual")
    long.add("time", "d", pl.Series([_day(column) for column in columns]).gather(which))
    long.scale_from_first_sale = True
    return long


def _add_prices(sales: RoleAssignment, prices: list[RoleAssignment], calendar: RoleAssignment) -> None:
    def rows(assignment: RoleAssignment) -> pl.DataFrame:
        store, item, week, price = assignment.roles.find(_PRICES)
        ids = assignment.table.text(item) + "_" + assignment.table.text(store)
        return pl.DataFrame({"id": ids, "week": assignment.values(week), "price": assignment.values(price)})

    ids, days = (sales.table.columns[name] for name in sales.roles.columns("series", "time"))
    weeks = calendar.values(calendar.roles.find(["wm_yr_wk"])[0])
    sold = pl.DataFrame({"id": ids, "week": days.replace_strict(_day_numbers(calendar), weeks, default=None)})
    listed = pl.concat(map(rows, prices)).cast({"id": ids.dtype}, strict=False).unique(["id", "week"])
    sales.add(None, "sell_price", sold.join(listed, ["id", "week"], "left", maintain_order="left")["price"])


def _validation_origin(sales: Numbered, steps: int) -> int:
    """A file of test days covers one round. Training days run up to their own round's origin."""
    last = max(_day(columns[-1]) for columns in sales.values())
    if steps == _STEPS and last >= _VALIDATION_ORIGIN:
        return _VALIDATION_ORIGIN
    assignment = next(assignment for assignment, columns in sales.items() if _day(columns[-1]) == last)
    is_test = len(sales[assignment]) == steps and _day(sales[assignment][0]) > 1
    return last - steps * (int(is_test) + int(not (_rounds(assignment) == "validation").any()))


def _submission(assignment: RoleAssignment, columns: list[str], sales: Numbered, sold: pl.Series) -> RoleAssignment:
    rounds, ids = _rounds(assignment), _ids(assignment).str.replace(ROUND, "")
    if rounds.has_nulls():
        raise assignment.table.fault(
            id_column(assignment),
            rounds.is_null().arg_true()[0],
            "which does not say what was forecast. End the ids, or the file's name, in _validation or _evaluation.",
        )
    levels = ids.str.extract(_QUANTILE).cast(pl.Float64)
    uncertainty = not levels.has_nulls()
    ids = ids.str.replace(_QUANTILE, "") if uncertainty else ids
    keyed, steps = _keyed(assignment, ids), len(columns)
    table, second = keyed.table, rounds == "evaluation"
    table.columns["origin"] = (_validation_origin(sales, steps) + steps * second.cast(pl.Int64)).alias("origin")
    kept = ~_filler(table, columns, second)
    table.keep(kept, "its round of the submission is all zeros")
    if uncertainty:
        table.columns["quantile_level"] = levels.filter(kept).alias("quantile_level")
        if (single := ids.filter(kept).is_in(sold.implode())).any():
            table.keep(single, "it is for a total of other series")
    long, which = stack_numbered(keyed, columns, M5, "forecast")
    long.roles.give("origin", "origin")
    long.add("time", "d", long.table.columns["origin"] + which + 1)
    return long


def _filler(table: Table, columns: list[str], second: pl.Series) -> pl.Series:
    """Kaggle wanted both rounds in every file, so entrants filled the one that they had not forecast with zeros."""
    zero = pl.select(pl.all_horizontal(read_numbers(table, column) == 0 for column in columns)).to_series()
    for rows in (second, ~second):
        if rows.any() and zero.filter(rows).all() and not zero.all():
            return rows
    return pl.repeat(False, len(table), eager=True)


def _day_numbers(calendar: RoleAssignment) -> pl.Series:
    """The organisers' calendar leaves them out: its first row is d_1."""
    for day in calendar.roles.find(["d"]):
        numbers = calendar.table.text(day).str.extract(r"(\d+)$").cast(pl.Int64, strict=False)
        if numbers.has_nulls() or numbers.is_duplicated().any():
            raise InputError(f'{calendar.table.name}: "{day}" must count the days one by one. Check it.')
        return numbers
    return pl.int_range(1, len(calendar.table) + 1, eager=True)


def _date(assignment: RoleAssignment, calendar: RoleAssignment) -> None:
    (date,) = calendar.roles.find(["date"])
    (dates,), _ = read_times(calendar.table, [date])
    starts = (dates.cast(pl.Date, strict=False).to_physical() - _day_numbers(calendar)).unique()
    if len(starts) != 1 or starts.has_nulls() or not dates.dtype.is_temporal():
        raise InputError(f'{calendar.table.name} must count the days in "{date}" one by one. Check that column.')
    for name in assignment.roles.columns("time", "origin"):
        assignment.table.columns[name] = (assignment.table.columns[name] + starts[0]).cast(pl.Date)
        assignment.table.kinds[name] = "time"
