"""What a file of a batch holds, where its name and place do not tell."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from tsevaluate.api.loading import as_forecasts
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.errors import InputError
from tsevaluate.io.layouts import names
from tsevaluate.io.readers.options import ReadOptions
from tsevaluate.io.sources import read_tables

_SINGLE_PRECISION = 2e-7
_SAME_OUTCOMES = 0.5  # the share of the shorter table's outcomes that the other must forecast too


def holds_forecasts(path: str) -> bool:
    """Actuals have no origin and no column of forecasts."""
    try:
        columns = {names.plain(column) for table in read_tables(path, ReadOptions()) for column in table.columns}
    except InputError:  # it fails by name when it is read as actuals
        return False
    return not columns.isdisjoint([*names.PLAINLY_FORECAST, *names.ALIASES["origin"]])


def own_model(version: str, models: Sequence[str]) -> str | None:
    """Of a file's models, the one that is the version: the only one, its namesake, or the one called "forecast"."""
    namesakes = [model for model in models if names.plain(model) == names.plain(version)]
    unnamed = [model for model in models if names.plain(model) in names.PLAINLY_FORECAST]
    return next((found[0] for found in (models, namesakes, unnamed) if len(found) == 1), None)


def repeats_actuals(table: Forecasts, model: str) -> bool:
    """As a file of actuals does when it is read as a version."""
    both = ~(np.isnan(table.actual) | np.isnan(table.models[model]))
    return bool(both.any()) and np.allclose(table.models[model][both], table.actual[both], _SINGLE_PRECISION, 0)


def outcomes_of(source: Any, loading: Mapping[str, Any]) -> pl.Series:
    """A hash of each series, time and actual that a source forecasts."""
    table = as_forecasts(source, loading)
    series = table.keys.cast(pl.String).hash_rows().gather(table.series) if table.keys.width else 0
    return pl.DataFrame({"time": table.time, "actual": table.actual, "series": series}).hash_rows().unique()


def are_rivals(one: pl.Series, other: pl.Series) -> bool:
    """Whether two results of `outcomes_of` are largely the same."""
    return one.is_in(other.implode()).sum() > _SAME_OUTCOMES * min(len(one), len(other))
