"""Scores by group, with every model on the same rows."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from tsevaluate.errors import InputError, listing
from tsevaluate.scoring.metric import Metric
from tsevaluate.scoring.prepared import WHY_UNDEFINED, Prepared
from tsevaluate.scoring.sums import Groups, reduce

_ROWS = Metric("rows", [], weighted_by="one")


def scores_by(prepared: Prepared, metrics: Sequence[Metric], by: Sequence[str]) -> tuple[pl.DataFrame, list[str]]:
    """A row for each group and model, and sentences on what was left out."""
    table = prepared.table
    groups = Groups.by(table, by)
    left_out, notes = shared_rows(prepared, metrics, groups)
    models = list(dict.fromkeys([*prepared.models, *prepared.baselines]))
    wanted = [(model, metric) for model in models for metric in metrics]
    sums = reduce(prepared, [*wanted, ("", _ROWS)], [groups.without(left_out)])[0]
    scored = np.arange(groups.size)
    if groups.codes is not None:  # a series may be in the history only, or have no actuals yet.
        scored = np.flatnonzero(sums.of("", _ROWS)[0])
    columns = {column.name: column.gather(np.repeat(scored, len(models))) for column in groups.keys}
    columns["model"] = pl.Series(models).gather(np.tile(np.arange(len(models)), len(scored)))
    for metric in metrics:
        values = np.array([metric.value(sums.of(model, metric))[scored] for model in models])
        columns[metric.name] = pl.Series(values.T.ravel())
        if note := undefined_note(metric, *undefined_rows(prepared, metric, left_out)):
            notes.append(note)
        elif np.isnan(values).all(axis=0).any():
            notes.append(f"{metric.title} is undefined where it would divide by zero.")
    return pl.DataFrame(columns), notes


def shared_rows(prepared: Prepared, metrics: Sequence[Metric], groups: Groups) -> tuple[np.ndarray | None, list[str]]:
    """The rows to leave out. A model with nothing in a group gets no score there, and costs the others no rows."""
    table, notes = prepared.table, []
    pending = np.isnan(table.actual)
    if pending.all():
        raise InputError(f"{table.name}: no row has an actual yet. Add the outcomes, or name their column.")
    left_out = pending.copy()
    for model in dict.fromkeys([*prepared.models, *prepared.baselines]):
        missing = prepared.missing(model, [metric.reads for metric in metrics])
        if missing is None or not (missing := missing & ~pending).any():
            continue
        codes = np.zeros(len(table), np.int64) if groups.codes is None else groups.codes
        present = (np.bincount(codes, ~missing & ~pending) > 0)[codes]
        left_out |= missing & present
        outcome = (
            "All models are scored on the rows that they share"
            if (missing & present).any()
            else "It has no score there"
        )
        notes.append(
            f'"{model}" has no forecast on {missing.sum():,} of {(~pending).sum():,} rows, such as '
            f"{table.describe(int(missing.argmax()))}. {outcome}."
        )
    if left_out.all():
        raise InputError(
            f"{table.name}: {listing(prepared.models)} have no shared rows. Name models that forecast the same targets."
        )
    return left_out if left_out.any() else None, notes


def undefined_rows(prepared: Prepared, metric: Metric, left_out: np.ndarray | None) -> tuple[int, int, str]:
    """On how many of how many scored rows the metric is undefined, and the first of them."""
    if metric.defined_where is None:
        return 0, 0, ""
    used = np.ones(len(prepared.table), bool) if left_out is None else ~left_out
    undefined = np.isnan(prepared.shared(metric.defined_where)) & used
    first = prepared.table.describe(int(undefined.argmax())) if undefined.any() else ""
    return np.count_nonzero(undefined), np.count_nonzero(used), first


def undefined_note(metric: Metric, undefined: int, rows: int, first: str) -> str | None:
    if not undefined:
        return None
    why = WHY_UNDEFINED.get(metric.defined_where or "", f'column "{metric.defined_where}" is blank')
    return (
        f"{metric.title} covers {rows - undefined:,} of {rows:,} rows, for every model alike. "
        f"It is undefined for rows such as {first}, because {why}."
    )
