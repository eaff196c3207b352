"""Tables of records with a yes-or-no outcome, such as payments. They often have no time, or many rows for one."""

import polars as pl

from tsevaluate.data.layouts import names
from tsevaluate.data.layouts.draft import Draft
from tsevaluate.data.reading.numbers import read_numbers

_FEWEST_GROUPS = 30  # an id with fewer values, such as a branch, is a segment
_GLANCE = 200  # rows; enough to turn nearly every other table away at no cost
_MOSTLY = 0.6  # of the rows: more repeats than a file that was pasted in twice would have


def _are_records(draft: Draft) -> bool:
    table, actual = draft.table, draft.roles.one.get("actual")
    if draft.history or {"origin", "issued", "horizon", "vintage"} & draft.roles.one.keys():
        return False
    columns = [column for column in ([actual] if actual else draft.numbers) if table.kind(column) == "number"]
    glances = {column: table.columns[column].head(_GLANCE).cast(pl.String) for column in columns}
    columns = [c for c, cells in glances.items() if not (cells.cast(pl.Float64, strict=False).fill_nan(0) > 1).any()]
    outcomes = (read_numbers(table, column).fill_nan(None).drop_nulls() for column in columns)
    return any(own.max() == 1 and own.min() == 0 and own.n_unique() == 2 for own in outcomes)


def _ids(draft: Draft) -> dict[str, int]:
    """The columns of ids, with how many values each has."""
    columns = [*draft.roles.many["series"], *filter(names.is_id, draft.labels)]
    return {column: draft.table.columns[column].n_unique() for column in columns if names.plain(column) != "seed"}


def keep_ids_from_time(draft: Draft) -> None:
    """Ids such as T1001 look like numbered steps, but their order says nothing of when a record was made."""
    table = draft.table
    for column in [c for c in draft.roles.free if names.is_id(c) and table.kind(c) == "time"]:
        dated = set(names.plain(column).split("_")) & set(names.ALIASES["time"])
        if table.columns[column].dtype == pl.String and not dated and _are_records(draft):
            table.kinds[column] = "text"


def without_time(draft: Draft) -> None:
    """The order of such rows means nothing, so all get one time, and each record or repeated id is a group."""
    if not _are_records(draft):
        return
    table, ids = draft.table, _ids(draft)
    draft.add("time", "time", pl.repeat(1, len(table), dtype=pl.Int64, eager=True))
    if "group" in draft.roles.one:
        return
    column = min((c for c in ids if ids[c] >= _FEWEST_GROUPS), key=ids.__getitem__, default=None)
    draft.add("group", "group", table.columns[column] if column else pl.int_range(len(table), eager=True))
    unit = f'each value of "{column}"' if column and ids[column] < len(table) else "each row"
    table.notes.append(
        f"The table has no time column, so {unit} counts as an independent group. If records share shocks, add their "
        "dates, or name what they share with --group."
    )


def number_records(drafts: list[Draft]) -> None:
    """Tell apart the records that share a time: by their id, or by a number where repeats are plainly the rule."""
    for draft in drafts:
        table, one = draft.table, draft.roles.one
        if "model" in one or "actual" not in one or not _are_records(draft):
            continue
        keys = pl.DataFrame(
            [table.columns[column] for column in dict.fromkeys([one["time"], *draft.roles.many["series"]])]
        )
        distinct = keys.n_unique()
        if distinct == len(table):
            continue
        if unique := [column for column, count in _ids(draft).items() if count == len(table)]:
            draft.roles.give("series", unique[0])
        elif len(drafts) == 1 and (distinct < (1 - _MOSTLY) * len(table) or keys.to_series().n_unique() == 1):
            draft.add("series", "record", pl.int_range(1, len(table) + 1, eager=True))
