"""What a file of a batch holds, where its name and place do not tell."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from tsevaluate.api.loading import as_forecasts
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.domains.look_ahead import SINGLE_PRECISION
from tsevaluate.errors import InputError
from tsevaluate.io.layouts import names
from tsevaluate.io.readers.options import ReadOptions
from tsevaluate.io.sources import read_tables

_SAME_OUTCOMES = 0.5  # the share of the shorter table's outcomes that the other must forecast too


def columns_of(path: str, options: ReadOptions) -> set[str]:
    try:
        return {column for table in read_tables(path, options) for column in table.columns}
    except InputError:  # the error is reported later, when the file is loaded
        return set()


def holds_forecasts(path: str) -> bool:
    """Whether a file has a column named like an origin or a forecast, as a file of actuals does not."""
    columns = set(map(names.plain, columns_of(path, ReadOptions())))
    return not columns.isdisjoint([*names.PLAINLY_FORECAST, *names.ALIASES["origin"]])


def own_model(version: str, models: Sequence[str]) -> str | None:
    """Of a file's models, the one that is the version: the only one, its namesake, or the one called "forecast"."""
    namesakes = [model for model in models if names.plain(model) == names.plain(version)]
    unnamed = [model for model in models if names.plain(model) in names.PLAINLY_FORECAST]
    return next((found[0] for found in (models, namesakes, unnamed) if len(found) == 1), None)


def repeats_actuals(table: Forecasts, model: str) -> bool:
    """Whether a model's forecasts equal the actuals, as when a file of actuals is read as a version."""
    both = ~(np.isnan(table.actual) | np.isnan(table.models[model]))
    return bool(both.any()) and np.allclose(table.models[model][both], table.actual[both], SINGLE_PRECISION, 0)


def outcomes_of(source: Any, loading: Mapping[str, Any]) -> pl.Series:
    """A hash of each series, time and actual that a source forecasts."""
    table = as_forecasts(source, loading)
    return (
        pl.DataFrame({"time": table.time, "actual": table.actual, "series": _series_hashes(table)}).hash_rows().unique()
    )


def are_rivals(one: pl.Series, other: pl.Series) -> bool:
    """Whether two results of `outcomes_of` are largely the same."""
    return one.is_in(other.implode()).sum() > _SAME_OUTCOMES * min(len(one), len(other))


def differing_column(version: Forecasts, champion: Forecasts, columns: Sequence[str]) -> str | None:
    """The first of a version's extra columns that says something other than the champion's does."""

    def rows(table: Forecasts, column: str) -> pl.DataFrame:
        value = table.extras[column]
        value = (
            value.cast(pl.Float64).fill_nan(None)
            if value.dtype.is_numeric() or value.dtype == pl.Boolean
            else value.cast(pl.String)
        )
        return pl.DataFrame({"origin": table.origin, "time": table.time, "series": _series_hashes(table), "own": value})

    for column in columns:
        own = rows(version, column).drop_nulls()
        if column in champion.extras:
            both = own.join(rows(champion, column).rename({"own": "other"}), ["series", "origin", "time"])
            if both["own"].dtype == both["other"].dtype == pl.Float64:
                agrees = np.allclose(both["own"].to_numpy(), both["other"].to_numpy(), SINGLE_PRECISION, 0)
            else:
                agrees = both["own"].equals(both["other"])
        elif column == "censored":
            agrees = version.censored is None
        else:  # equal weights change nothing
            agrees = (
                column == "weight" and len(own) == len(version) and own["own"].n_unique() == 1 and own["own"][0] > 0
            )
        if not agrees:
            return column
    return None


def _series_hashes(table: Forecasts) -> pl.Series | int:
    return table.keys.cast(pl.String).hash_rows().gather(table.series) if table.keys.width else 0
