"""Which columns tell one series from another, where no name says so."""

import polars as pl

from tsevaluate.errors import listing
from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.draft import Draft
from tsevaluate.io.layouts.names import plain

ROW_ROLES = ("time", "origin", "issued", "horizon", "model", "level", "vintage")


def find_series(drafts: list[Draft]) -> None:
    """The fewest columns that make rows unique. What one table needs, every table that has it uses."""
    open_drafts = [draft for draft in drafts if not draft.roles.has("series")]
    pieces: dict[object, list[Draft]] = {}
    for draft in open_drafts:  # a folder of partitions is one table
        pieces.setdefault((draft.table.label, draft.history, *label_candidates(draft)), []).append(draft)
    needed = {plain(column): column for group in pieces.values() for column in _needed(group)}
    stated = [plain(column) for draft in drafts for column in draft.roles.many["series"]]
    for draft in open_drafts:
        for column in draft.roles.find(dict.fromkeys([*stated, *needed])):
            draft.roles.give("series", column)
    if len({len(draft.roles.many["series"]) for draft in drafts}) > 1:
        _drop_constant_keys(drafts)
    keys = open_drafts[0].roles.many["series"] if open_drafts else []
    if len(keys) > 1 or (keys and not names.is_id(keys[0])):
        open_drafts[0].table.notes.append(f"Series are told apart by {listing(keys)} (see --column series=NAME).")


def label_candidates(draft: Draft) -> list[str]:
    seeds = [column for column in draft.roles.find(["seed"]) if column in draft.numbers]  # runs of one experiment
    return [column for column in draft.labels if plain(column) not in names.REMARKS] + seeds


def _needed(group: list[Draft]) -> list[str]:
    columns = label_candidates(group[0])
    if not columns:
        return []
    head = group[0].table.columns[columns[0]].head(5000)
    if len(columns) == 1 and names.is_id(columns[0]) and head.n_unique() < len(head):
        return columns

    def hashed(draft: Draft) -> pl.DataFrame:
        base = [draft.table.columns[column] for column in draft.roles.columns(*ROW_ROLES)]
        rows = pl.DataFrame({str(at): own for at, own in enumerate(base) if own.dtype != pl.Object}).hash_rows()
        labels = [draft.table.labels(column) for column in columns]
        return pl.DataFrame({"": rows} | {c: _hash(own, len(group)) for c, own in zip(columns, labels, strict=True)})

    frame = pl.concat(map(hashed, group))
    counts = {column.name: column.n_unique() for column in frame}
    # A column that is different on every row numbers the rows. As a key, it would hide every duplicate.
    columns = [c for c in columns if counts[c] > 1 and (counts[c] < frame.height or counts[""] == 1)]
    ids = [column for column in columns if names.is_id(column)]
    if counts[""] == frame.height:
        return ids[:1]

    def distinct(keys: list[str]) -> int:
        return pl.DataFrame([frame[key] for key in ["", *keys]]).hash_rows().n_unique()

    most = distinct(columns)
    for column in [*(c for c in columns[::-1] if c not in ids), *ids[::-1]]:
        fewer = [key for key in columns if key != column]
        if (distinct(fewer) if fewer else counts[""]) == most:
            columns = fewer
    return columns


def _hash(labels: pl.Series, pieces: int) -> pl.Series:
    return (labels.cast(pl.String) if pieces > 1 else labels).hash()


def _drop_constant_keys(drafts: list[Draft]) -> None:
    """A table of one series may name it where another table does not."""
    shared = set.intersection(*({plain(key) for key in draft.roles.many["series"]} for draft in drafts))
    values: dict[str, set[object]] = {}
    for draft in drafts:
        for key in draft.roles.many["series"]:
            if plain(key) not in shared:
                values.setdefault(plain(key), set()).update(draft.table.text(key).unique().head(2))
    constant = {key for key, own in values.items() if len(own) < 2}
    for draft in drafts:
        draft.roles.many["series"] = [key for key in draft.roles.many["series"] if plain(key) not in constant]
