"""Scores by group, with every model on the same rows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from tsevaluate.data.codes import any_of, missing_in
from tsevaluate.errors import InputError, listing
from tsevaluate.parallel.threads import side_by_side
from tsevaluate.scoring.context import ScoringContext, pools_rows
from tsevaluate.scoring.derived import WHY_UNDEFINED
from tsevaluate.scoring.groups import Groups
from tsevaluate.scoring.metric import Metric
from tsevaluate.scoring.parts import Parts
from tsevaluate.scoring.sums import Sums, reduce

Unwanted = Callable[[ScoringContext], np.ndarray | None]  # the rows that the user did not choose

_ROWS = Metric("rows", [], weighted_by="one")


@dataclass(frozen=True)
class Gap:
    """On how many of how many rows something is lacking, and the first of them (see `Forecasts.first`)."""

    lacking: int = 0
    rows: int = 0
    first: tuple[Any, ...] = ()

    @classmethod
    def merge(cls, parts: Sequence["Gap"]) -> "Gap":
        first = min((part.first for part in parts if part.first), default=())
        return cls(sum(part.lacking for part in parts), sum(part.rows for part in parts), first)


@dataclass(frozen=True)
class _Scored:
    sums: Sums
    missing: dict[str, Gap]  # by model
    undefined: dict[str, Gap]  # by metric
    costly: set[str]  # the models whose missing rows were left out for all
    absent: set[str]  # those with nothing in some group
    censored: int


def scores_by(
    parts: Parts, metrics: Sequence[Metric], by: Sequence[str], unwanted: Unwanted | None = None
) -> tuple[pl.DataFrame, list[str]]:
    """A row for each group and model, and sentences on what was left out."""
    job = partial(_score, metrics=metrics, by=by, unwanted=unwanted)
    found, models = parts.map(job), _models(parts.head)
    absent = sorted(set().union(*(part.absent for part in found)))
    if absent and len(found) > 1 and "series" not in by:  # what one part lacks in a group, another may have
        seen = parts.map(partial(_groups_forecast, models=absent, metrics=metrics, by=by, unwanted=unwanted))
        found = parts.map(partial(job, forecast={model: pl.concat(own[model] for own in seen) for model in absent}))
    sums = Sums.merge([part.sums for part in found])
    missing = {model: Gap.merge([part.missing[model] for part in found]) for model in models}
    scored, name = np.flatnonzero(sums.of("", _ROWS)[0]), parts.head.table.name
    if not missing[models[0]].rows and unwanted:
        raise InputError(f"{name}: no row with an actual is within where, horizons and the dates given. Widen them.")
    if not missing[models[0]].rows:
        raise InputError(f"{name}: no row has an actual yet. Add the outcomes, or name their column.")
    if not len(scored):
        raise InputError(
            f"{name}: {listing(parts.head.models)} have no shared rows. Name models that forecast the same targets."
        )
    derived = any(metric.reads in ("order", "quantiles") for metric in metrics)
    notes = list(_missing_notes(missing, {model for part in found for model in part.costly}, derived))
    if empty := parts.head.table.empty_columns:
        notes.append(f"{name}: left out as empty: {listing(empty, 8)}.")
    notes += filter(None, [parts.head.weighting])
    if censored := sum(part.censored for part in found):
        notes.append(f"Actuals that a stockout cut short ({censored:,}) are scored as demand. Group by censored.")
    labels = partial(_labels, sums.keys, scored, models)
    scores = [partial(_values, sums, scored, models, metric) for metric in metrics]
    columns, *by_metric = side_by_side([labels, *scores], len(scored) * len(models))
    for metric, values in zip(metrics, by_metric, strict=True):
        columns[metric.name] = pl.Series(values.ravel())
        if note := undefined_note(metric, Gap.merge([part.undefined[metric.name] for part in found])):
            notes.append(note)
        elif np.isnan(values.max()) and np.isnan(values).all(axis=1).any():
            notes.append(f"{metric.title} is undefined where it would divide by zero.")
    return pl.DataFrame(columns), notes


def _labels(keys: pl.DataFrame, groups: np.ndarray, models: Sequence[str]) -> dict[str, pl.Series]:
    """The columns that name the group and the model, with a row for each model in each of these groups."""
    columns = keys[np.repeat(groups.astype(np.uint32), len(models))].to_dict() if keys.width else {}
    return columns | {"model": pl.Series(models)[np.tile(np.arange(len(models), dtype=np.uint32), len(groups))]}


def _values(sums: Sums, groups: np.ndarray, models: Sequence[str], metric: Metric) -> np.ndarray:
    return np.stack([metric.value(sums.of(model, metric)).take(groups) for model in models], axis=1)


def _models(context: ScoringContext) -> list[str]:
    return list(dict.fromkeys([*context.models, *context.baselines]))


def _score(
    context: ScoringContext,
    metrics: Sequence[Metric],
    by: Sequence[str],
    unwanted: Unwanted | None,
    forecast: Mapping[str, pl.DataFrame] | None = None,
) -> _Scored:
    """A model with nothing in a group gets no score there, and costs the others no rows.

    `forecast` holds, by model, the groups in which any part of the table has its forecasts.
    """
    table, groups = context.table, _groups_and_columns(context, metrics, by)
    pending = _not_scored(context, unwanted)
    left_out, rows = pending.copy(), len(table) - int(np.count_nonzero(pending))
    missing, costly, absent = dict.fromkeys(_models(context), Gap(rows=rows)), set(), set()
    for model in missing:
        lacks = context.missing(model, [metric.reads for metric in metrics])
        if lacks is None or not (lacks := lacks & ~pending).any():
            continue
        if forecast and model in forecast:
            positions = (
                _keys(groups).with_row_index("").join(forecast[model], _keys(groups).columns, "semi", nulls_equal=True)
            )
            present = np.isin(np.arange(groups.size), positions[""].to_numpy())
        else:
            present = groups.holding(~lacks & ~pending)
        shared = lacks & groups.spread(present)
        left_out |= shared
        missing[model] = Gap(int(np.count_nonzero(lacks)), rows, table.first(lacks))
        costly |= {model} if shared.any() else set()
        absent |= {model} if (lacks != shared).any() else set()
    unused = left_out if left_out.any() else None
    context = context.within(metrics, unused, groups.by_row) if any(map(pools_rows, metrics)) else context
    wanted = [(model, metric) for model in missing for metric in metrics]
    sums = reduce(context, [*wanted, ("", _ROWS)], [groups.without(unused)])[0]
    undefined = {metric.name: undefined_rows(context, metric, unused) for metric in metrics}
    censored = 0 if table.censored is None or "censored" in by else np.count_nonzero(table.censored & ~left_out)
    return _Scored(sums, missing, undefined, costly, absent, int(censored))


def _not_scored(context: ScoringContext, unwanted: Unwanted | None) -> np.ndarray:
    rows = any_of([context.table.pending, unwanted(context) if unwanted else None])
    return np.zeros(len(context.table), bool) if rows is None else rows


def _groups_and_columns(context: ScoringContext, metrics: Sequence[Metric], by: Sequence[str]) -> Groups:
    """The groups, while other threads make the first scale that a metric will read, and look for blank cells."""
    table = context.table
    scales = [partial(context.shared, metric.defined_where) for metric in metrics if metric.defined_where]
    blanks = [partial(context.missing, model, ["forecast"]) for model in context.models if model in table.models]
    return side_by_side([partial(Groups.by, table, by), *scales[:1], *blanks, lambda: table.pending], len(table) // 8)[
        0
    ]


def _groups_forecast(
    context: ScoringContext,
    models: Sequence[str],
    metrics: Sequence[Metric],
    by: Sequence[str],
    unwanted: Unwanted | None,
) -> dict[str, pl.DataFrame]:
    groups, known, found = Groups.by(context.table, by), ~_not_scored(context, unwanted), {}
    for model in models:
        lacks = context.missing(model, [metric.reads for metric in metrics])
        found[model] = _keys(groups).filter(groups.holding(known if lacks is None else known & ~lacks))
    return found


def _keys(groups: Groups) -> pl.DataFrame:
    return groups.keys if groups.keys.width else pl.DataFrame({"all": [True]})


def _missing_notes(missing: Mapping[str, Gap], costly: set[str], derived: bool) -> Iterator[str]:
    """One for each set of models whose gaps are alike."""
    alike: dict[tuple[Gap, bool], list[str]] = {}
    for model, gap in missing.items():
        if gap.lacking:
            alike.setdefault((gap, model in costly), []).append(model)
    lacks = "no forecast, or too few earlier errors for safety stock or quantiles," if derived else "no forecast"
    for (gap, is_costly), models in alike.items():
        has, unscored = ("has", "It has") if len(models) == 1 else ("each have", "They have")
        outcome = "All models are scored on the rows that they share" if is_costly else f"{unscored} no score there"
        rows = f"{gap.lacking:,} of {gap.rows:,} rows, such as {gap.first[-1]}"
        yield f"{listing(models, len(models))} {has} {lacks} on {rows}. {outcome}."


def undefined_rows(context: ScoringContext, metric: Metric, left_out: np.ndarray | None) -> Gap:
    """The scored rows on which the metric is undefined."""
    if metric.defined_where is None:
        return Gap()
    undefined, rows = missing_in(context.shared(metric.defined_where)), len(context.table)
    if left_out is not None:
        undefined, rows = None if undefined is None else undefined & ~left_out, rows - int(np.count_nonzero(left_out))
    if undefined is None or not undefined.any():
        return Gap(rows=rows)
    return Gap(int(np.count_nonzero(undefined)), rows, context.table.first(undefined))


def undefined_note(metric: Metric, gap: Gap) -> str | None:
    if not gap.lacking:
        return None
    why = WHY_UNDEFINED.get(metric.defined_where or "", f'column "{metric.defined_where}" is blank')
    return (
        f"{metric.title} covers {gap.rows - gap.lacking:,} of {gap.rows:,} rows, for every model alike. "
        f"It is undefined for rows such as {gap.first[-1]}, because {why}."
    )
