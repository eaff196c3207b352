"""Tables with a column for each series, as darts writes them."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from tsevaluate.io.layouts.by_origin import BY_ORIGIN
from tsevaluate.io.layouts.declared import Layout
from tsevaluate.io.layouts.draft import Draft
from tsevaluate.io.layouts.melting import melt
from tsevaluate.io.layouts.roles import Roles
from tsevaluate.io.layouts.samples import LEVELS, quantiles_of
from tsevaluate.io.readers.numbers import read_numbers

BY_SERIES = Layout("a column for each series")


def _components(draft: Draft) -> dict[str, list[str]]:
    """Columns by the series that they belong to, with samples (north_s0, north_s1) under their series."""
    found: dict[str, list[str]] = {owner: [] for owner in draft.quantiles}
    for column in draft.numbers:
        found.setdefault(re.sub(r"_s\d+$", "", column), []).append(column)
    return found


def stack_if_by_series(drafts: list[Draft], past: list[Draft]) -> list[Draft]:
    """Columns are series, not models, where the forecasts and the actuals have the same ones."""
    named = {c for draft in past if not draft.roles.has("actual") and not draft.labels for c in draft.numbers}
    if not named:
        return drafts
    across = [
        draft
        for draft in drafts
        if not (draft.history or draft.roles.has("series", "actual", "model", "forecast"))
        and (own := _components(draft)).keys() <= named
        and (len(own) > 1 or any(len(columns) > 1 for columns in own.values()))
    ]
    stacked = [own.table.text(key) for own in drafts if own.layout is BY_ORIGIN for key in own.roles.many["series"]]
    if not across and not any(set(series.unique()) <= named for series in stacked):
        return drafts
    return [
        stack_series(draft) if draft in across or (draft.history and not draft.roles.has("actual")) else draft
        for draft in drafts
    ]


def stack_series(draft: Draft) -> Draft:
    table = replace(draft.table, columns=dict(draft.table.columns))
    parts: list[tuple[str, float | None, str]] = [(o, q, c) for o, qs in draft.quantiles.items() for q, c in qs.items()]
    for series, columns in ({c: [c] for c in draft.numbers} if draft.history else _components(draft)).items():
        if len(columns) > 1:
            samples = np.column_stack([read_numbers(table, column).to_numpy() for column in columns])
            samples = np.clip(samples, -1e200, 1e200)  # still refused as too large, but safe to average
            for level, values in zip(LEVELS, quantiles_of(samples), strict=True):
                name = f"{series} at {level}"
                table.columns[name] = pl.Series(name, values)
                parts.append((series, level, name))
            table.columns[columns[0]] = pl.Series(columns[0], samples.mean(axis=1))
        parts += [(series, None, column) for column in columns[:1]]
    if not parts:
        return draft
    kept = list(draft.roles.one.values())
    melted, which, values = melt(table, kept, [column for _, _, column in parts])
    long = Draft(melted, Roles([], dict(draft.roles.one)), draft.history, BY_SERIES, one_origin=True)
    series_names, levels, _ = zip(*parts, strict=True)
    long.add("series", "series", pl.Series(series_names).gather(which))
    long.add("actual" if draft.history else "forecast", "value", values)
    if any(levels):
        long.add("level", "level", pl.Series(levels, dtype=pl.Float64).gather(which))
    return long
