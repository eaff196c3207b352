"""The files of the M4 and M5 competitions, which number their steps and keep their dates elsewhere."""

import re
from dataclasses import replace

import polars as pl

from tsevaluate.data.layouts import names
from tsevaluate.data.layouts.declared import Layout
from tsevaluate.data.layouts.draft import Draft
from tsevaluate.data.layouts.melting import melt
from tsevaluate.data.layouts.roles import Roles
from tsevaluate.data.reading.dates import read_times
from tsevaluate.data.reading.table import Table
from tsevaluate.errors import InputError

M4, M5 = Layout("M4"), Layout("M5")
_M4_SEASONS = {"Y": 1, "Q": 4, "M": 12, "W": 1, "D": 1, "H": 24}
_M5_ROUND = "_(validation|evaluation)$"


def unpivot_competitions(drafts: list[Draft]) -> list[Draft]:
    """The same tables with a row for each step, where they are in one of these layouts."""
    submissions, values, sales = ({d: c for d in drafts if (c := _numbered(d, p))} for p in ("f", "v", "d_"))
    calendars = [d for d in drafts if sales and len(d.roles.find(["d", "date"])) == 2 and d not in sales]
    done: dict[Draft, Draft] = {}
    if sales:
        done |= {draft: _m5_sales(draft, columns) for draft, columns in sales.items()}
        last = max(int(columns[-1][2:]) for columns in sales.values())
        first_round = all(_ids(draft).str.ends_with("_validation").any() for draft in sales)
        done |= {draft: _m5_submission(draft, columns, last, first_round) for draft, columns in submissions.items()}
        for draft in done.values() if calendars else ():
            _date(draft, calendars[0])
    else:
        done |= {draft: _m4_submission(draft, columns) for draft, columns in submissions.items()}
        steps = max((d.table.columns[d.roles.one["time"]].to_numpy().max(initial=0) for d in done.values()), default=0)
        done |= {draft: _m4_values(draft, columns, steps, len(drafts) > 1) for draft, columns in values.items()}
    return [done.get(draft, draft) for draft in drafts if draft not in calendars]


def _numbered(draft: Draft, prefix: str) -> list[str]:
    """The columns F1, F2 and so on, in order. With a time or an actual beside them, they would be models."""
    table = draft.table
    if draft.roles.has("time") or draft.roles.find(names.ALIASES["time"]):
        return []
    found = {int(c[len(prefix) :]): c for c in draft.roles.free if re.fullmatch(rf"(?i){prefix}\d{{1,6}}", c)}
    if len(found) < 2:
        return []
    numbered = set(found.values())
    others = [column for column in table.columns if column not in numbered]
    if prefix == "v":
        fits = not others and 1 in found and table.kind(found[1]) == "text"
    else:
        fits = bool(others) and all(table.kind(column) == "text" or names.is_id(column) for column in others)
    whole = prefix == "d_" or sorted(found) == list(range(1, len(found) + 1))
    return [found[number] for number in sorted(found)] if fits and whole else []


def _id_column(draft: Draft) -> str:
    columns = [column for column in draft.table.columns if not re.fullmatch(r"(?i)(f|d_)\d+", column)]
    texts = [column for column in columns[:40] if draft.table.kind(column) == "text"]
    named = [*draft.roles.many["series"], *draft.roles.find(["id"]), *texts, *columns]
    return next(column for column in named if column in columns)


def _ids(draft: Draft) -> pl.Series:
    return draft.table.text(_id_column(draft))


def _long(draft: Draft, columns: list[str], layout: Layout, role: str) -> tuple[Draft, pl.Series]:
    """The melted table, and each row's position among `columns`."""
    stacked, key = set(columns), _id_column(draft)
    kept = [column for column in draft.table.columns if column not in stacked]
    table, which, values = melt(draft.table, kept, columns)
    long = Draft(table, Roles(kept), history=role == "actual", layout=layout)
    long.roles.give("series", key)
    long.add(role, role, values)
    return long, which.cast(pl.Int64)


def _m4_submission(draft: Draft, columns: list[str]) -> Draft:
    ids = _ids(draft)
    if ids.str.contains(_M5_ROUND).any():
        raise InputError(f"{draft.table.name} is an M5 submission. Add the sales file, and the calendar for dates.")
    seasons = ids.str.extract(r"^([YQMWDH])\d+$").replace_strict(_M4_SEASONS, default=None, return_dtype=pl.Int64)
    if seasons.n_unique() > 1 and not seasons.has_nulls():
        draft.table.columns |= {"frequency": ids.str.head(1), "season": seasons}
        draft.table.notes.append("The series differ in frequency. For M4's own MASE, add --season season.")
    long, which = _long(draft, columns, M4, "forecast")
    if "season" in long.table.columns:
        long.roles.give("segment", "season")
    long.add("time", "step", which + 1)
    long.add("horizon", "horizon", which + 1)
    long.season = seasons[0] if seasons.n_unique() == 1 else None
    return long


def _m4_values(draft: Draft, columns: list[str], steps: int, with_others: bool) -> Draft:
    """Time is counted from each series' last training value, so that all series share one origin."""
    words = names.words(draft.table.label)
    test = "test" in words or ("train" not in words and len(columns) - 1 <= steps)
    draft.roles.give("series", columns[0])
    long, which = _long(draft, columns[1:], M4, "actual")
    if not test and with_others:
        rows = pl.DataFrame({"id": long.table.columns[columns[0]], "at": which})
        which = rows.select(pl.col("at") - pl.col("at").max().over("id") - 1).to_series()
    long.add("time", "step", which + 1)
    return long


def _m5_sales(draft: Draft, columns: list[str]) -> Draft:
    key = _id_column(draft)
    ids = _ids(draft).str.replace(_M5_ROUND, "")
    if not draft.roles.find(["id"]) and len(parts := draft.roles.find(["item_id", "store_id"])) == 2:
        key, ids = "id", draft.table.text(parts[0]) + "_" + draft.table.text(parts[1])
    copy = Draft(_with(draft, key, ids), Roles([key]))
    copy.roles.give("series", key)
    long, which = _long(copy, columns, M5, "actual")
    long.add("time", "d", pl.Series([int(column[2:]) for column in columns]).gather(which))
    long.scale_from_first_sale = True
    return long


def _m5_submission(draft: Draft, columns: list[str], last: int, first_round: bool) -> Draft:
    """The sales of the evaluation round run to the end of the validation round's forecasts."""
    ids, steps = _ids(draft), len(columns)
    origin = last - (0 if first_round else steps) + steps * ids.str.ends_with("_evaluation").cast(pl.Int64)
    copy = Draft(_with(draft, _id_column(draft), ids.str.replace(_M5_ROUND, "")), draft.roles)
    copy.table.columns["origin"] = origin.alias("origin")
    long, which = _long(copy, columns, M5, "forecast")
    long.roles.give("origin", "origin")
    long.add("time", "d", long.table.columns["origin"] + which + 1)
    return long


def _with(draft: Draft, name: str, column: pl.Series) -> Table:
    return replace(draft.table, columns=draft.table.columns | {name: column.alias(name)})


def _date(draft: Draft, calendar: Draft) -> None:
    day, date = calendar.roles.find(["d", "date"])
    numbers = calendar.table.text(day).str.extract(r"(\d+)$").cast(pl.Int32, strict=False)
    (dates,), _ = read_times(calendar.table, [date])
    starts = (dates.cast(pl.Date, strict=False).to_physical() - numbers).unique()
    if len(starts) != 1 or starts.has_nulls() or not dates.dtype.is_temporal():
        raise InputError(f'{calendar.table.name}: "{day}" must count the days in "{date}" one by one. Check both.')
    for name in draft.roles.columns("time", "origin"):
        draft.table.columns[name] = (draft.table.columns[name] + starts[0]).cast(pl.Date)
        draft.table.kinds[name] = "time"
