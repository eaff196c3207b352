"""A planner's column of versions: Actual is the history, and "Stat Feb-24" is a model and the date of its issue."""

from collections import Counter
from dataclasses import replace

import polars as pl

from tsevaluate.io import limits
from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.across import ACROSS, split_date
from tsevaluate.io.layouts.draft import Draft
from tsevaluate.io.layouts.roles import MADE, Roles


def split_versions(draft: Draft) -> list[Draft]:
    """A table in long form, and its rows of actuals as a history."""
    table, roles = draft.table, draft.roles
    undated = not roles.has(*MADE)
    if not (roles.has("model") and roles.has("forecast")) or (roles.has("actual") and not undated):
        return [draft]
    version = table.text(roles.one["model"])
    distinct = version.unique(maintain_order=True).drop_nulls().to_list()
    actuals = [own for own in distinct if names.plain(own) in names.ACTUAL_VERSIONS and not roles.has("actual")]
    past = []
    if actuals:
        rows = version.is_in(actuals).fill_null(False)
        past, version = [_split_off(draft, rows)], version.filter(~rows)
    if undated and (actuals or draft.layout is ACROSS):
        _date_versions(draft, version, [own for own in distinct if own not in actuals])
    return past if past and not len(table) else [draft, *past]


def _split_off(draft: Draft, rows: pl.Series) -> Draft:
    table, roles = draft.table, draft.roles
    past = replace(table, notes=[], kinds=dict(table.kinds), dropped=Counter())
    past.keep(rows)
    table.keep(~rows)
    one = {"time": roles.one["time"], "actual": roles.one["forecast"]}
    many = {role: list(columns) for role, columns in roles.many.items()}
    return Draft(past, Roles(list(roles.free), one, many), history=True, layout=draft.layout)


def _date_versions(draft: Draft, version: pl.Series, versions: list[str]) -> None:
    table, column = draft.table, draft.roles.one["model"]
    splits = {own: split for own in versions[: 10 * limits.MODELS.most] if (split := split_date(own))}
    if not splits or set(versions) & set(draft.known):
        return
    if bare := [own for own in versions if own not in splits]:
        problem = "which does not say when it was made, as the other versions do. Add its month, or remove its rows."
        raise table.fault(column, (version == bare[0]).arg_true()[0], problem)
    words, dates = zip(*splits.values(), strict=True)
    draft.add("issued", f"date of {column}", version.replace_strict(versions, dates))
    table.columns[column] = version.replace_strict(versions, [own or "forecast" for own in words])
    draft.nowcasts = True
