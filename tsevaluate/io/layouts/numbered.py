"""Tables with a row for each series and a numbered column for each step: F1, V2 or d_3."""

import re

import polars as pl

from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.declared import Layout
from tsevaluate.io.layouts.draft import Draft
from tsevaluate.io.layouts.melting import melt
from tsevaluate.io.layouts.roles import Roles


def numbered_columns(draft: Draft, prefix: str) -> list[str]:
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


def id_column(draft: Draft) -> str:
    columns = [column for column in draft.table.columns if not re.fullmatch(r"(?i)(f|d_)\d+", column)]
    texts = [column for column in columns[:40] if draft.table.kind(column) == "text"]
    named = [*draft.roles.many["series"], *draft.roles.find(["id"]), *texts, *columns]
    return next(column for column in named if column in columns)


def stack_numbered(draft: Draft, columns: list[str], layout: Layout, role: str) -> tuple[Draft, pl.Series]:
    """The melted table, and each row's position among `columns`."""
    stacked, key = set(columns), id_column(draft)
    kept = [column for column in draft.table.columns if column not in stacked]
    table, which, values = melt(draft.table, kept, columns)
    long = Draft(table, Roles(kept), history=role == "actual", layout=layout)
    long.roles.give("series", key)
    long.add(role, role, values)
    return long, which.cast(pl.Int64)
