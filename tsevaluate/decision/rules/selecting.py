"""The rows that `where`, `horizons`, `since` and `until` choose."""

from collections.abc import Iterable, Mapping

import numpy as np
import polars as pl

from tsevaluate.data.codes import any_of
from tsevaluate.decision.rules.periods import Span
from tsevaluate.decision.rules.policy import Criterion
from tsevaluate.errors import InputError, unknown
from tsevaluate.scoring.context import ScoringContext

Offered = dict[str, set[str]]  # by column, the values that the rows have


def outside(context: ScoringContext, criterion: Criterion) -> np.ndarray | None:
    """The rows that a criterion does not apply to."""
    table = context.table
    masks = [Span.of(criterion.since, criterion.until, table.calendar).outside(table.time)]
    if criterion.horizons:
        masks.append(np.isin(table.horizon, criterion.horizons, invert=True))
    for column, wanted in criterion.where.items():
        labels, codes = table.segment(column)
        masks.append(~_as_text(labels).is_in(texts(wanted)).fill_null(False).to_numpy()[codes])
    return any_of(masks)


def texts(wanted: str | int | list[str | int]) -> list[str]:
    values = wanted if isinstance(wanted, list) else [wanted]
    return [str(int(value) if isinstance(value, bool) else value) for value in values]


def _as_text(labels: pl.Series) -> pl.Series:
    """Whole numbers are written without a decimal point, however they were stored."""
    numbers = labels.dtype.is_float() or labels.dtype == pl.Boolean
    return labels.cast(pl.Float64).cast(pl.String).str.strip_suffix(".0") if numbers else labels.cast(pl.String)


def offered(context: ScoringContext, criteria: Iterable[Criterion]) -> Offered:
    """The values of each column that these criteria choose by."""
    columns = {column for criterion in criteria for column in _choices(criterion)}
    return {column: set(_as_text(context.table.segment(column)[0]).drop_nulls()) for column in columns}


def merged(parts: Iterable[Offered]) -> Offered:
    parts = list(parts)
    return {column: set().union(*(part[column] for part in parts)) for column in parts[0]}


def refuse_unknown_values(criteria: Iterable[Criterion], values: Offered, name: str) -> None:
    for criterion in criteria:
        for column, wanted in _choices(criterion).items():
            for value in set(texts(wanted)) - values[column]:
                raise InputError(f"{name}: {unknown(column, value, sorted(values[column], key=lambda v: (len(v), v)))}")


def _choices(criterion: Criterion) -> Mapping[str, str | int | list[str | int]]:
    return {**criterion.where, "horizon": list(criterion.horizons)} if criterion.horizons else criterion.where
