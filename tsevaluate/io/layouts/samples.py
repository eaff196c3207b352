"""Forecasts given as draws, a row for each. They become a mean and quantiles."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from tsevaluate.errors import InputError
from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.melting import melt
from tsevaluate.io.layouts.roles import Roles, ask
from tsevaluate.io.readers.numbers import read_numbers
from tsevaluate.io.readers.options import ReadOptions
from tsevaluate.io.readers.table import Table

# Every percentile, for the CRPS, and the ends of the 95% interval. These include the 23 levels that hubs ask for.
LEVELS = tuple(sorted([0.025, 0.975, *(percent / 100 for percent in range(1, 100))]))
_HUGE = 1e150  # sums of smaller values are finite
_DRAW = tuple(
    word + suffix for word in ("sample", "draw") for suffix in ("_id", "", "_no", "_nr", "_number", "_idx", "_index")
)
_OF_A_CHAIN = ("chain", "iteration")  # with which samplers tell their draws apart
_NUMBERED_DRAW = r"(?i)(?:(?P<model>.+?)[\W_]+)?(?:sample|draw)[\W_]*(?P<draw>\d+)"
_FEWEST_DRAWS = 10  # fewer may be models that were fitted on different samples


def quantiles_of(samples: np.ndarray) -> np.ndarray:
    """A row for each level, from a row of draws for each forecast. They are those of the draws' own distribution."""
    return np.quantile(samples, LEVELS, axis=1, method="averaged_inverted_cdf")


def may_hold_samples(columns: Iterable[str], options: ReadOptions | None = None) -> bool:
    """Whether a column may number draws. Such a table must be read whole, not from a few of its rows."""
    stated = options is not None and "sample" in (options.columns or {})
    return stated or any(names.plain(column) in _DRAW or re.fullmatch(_NUMBERED_DRAW, column) for column in columns)


def forecast_numbers(table: Table, keys: Sequence[str]) -> np.ndarray:
    """For each row, the position of the first row that has the same keys."""
    frame = pl.DataFrame({str(at): table.columns[key] for at, key in enumerate(keys)})
    first = pl.col("row").first().over(frame.columns)
    return frame.with_row_index("row").select(first).to_series().to_numpy()


def summarise_samples(table: Table, roles: Roles) -> None:
    """scoringutils' form, where the rows of one forecast differ only in their draw's number and value."""
    _stack_draws(table, roles)
    stated = [roles.one.pop("sample")] if roles.has("sample") else []
    draws, values = stated or roles.find(_DRAW), roles.columns("forecast") or roles.find(names.FORECAST)
    if draws and not values and _has_time(table, roles):
        values = _stack_models(table, roles, draws[0])
    if stated and not values:
        raise ask(table, "forecast", "the samples' values", [c for c in roles.free if table.kind(c) == "number"])
    if not (draws and values and (stated or _has_time(table, roles))):
        return
    draw, value = draws[0], values[0]
    for part in roles.find(_OF_A_CHAIN):
        table.columns[draw] = (table.text(draw) + "/" + table.text(part)).alias(draw)
        roles.ignore([part])
    apart = {draw, value, *roles.many["ignore"]}.difference(roles.time_parts)
    keys = [column for column in table.columns if column not in apart and not names.is_row_number(column)]
    forecast, drawn = forecast_numbers(table, keys), table.text(draw).is_not_null().to_numpy()
    sizes = np.unique(forecast[drawn], return_counts=True)[1]
    if not len(sizes) or np.median(sizes) < 2:
        if stated or (names.plain(draw) == "sample_id" and table.text(draw).drop_nulls().n_unique() > 1):
            raise InputError(
                f'{table.name}: rows that differ in "{draw}" differ in other columns too, so they are no draws of one '
                f"forecast. Leave such columns out with --column ignore=NAME, or add --column series={draw}."
            )
        return
    levels = reduce_draws(table, forecast, drawn, draw, value)
    del table.columns[draw]
    roles.free = [column for column in roles.free if column != draw]
    name = "level of the samples"
    table.columns[name] = levels.alias(name)
    roles.give("level", name)
    roles.give("forecast", value)


def _stack_draws(table: Table, roles: Roles) -> None:
    """Turn the columns sample_0, sample_1 and so on into rows. Otherwise each would be a model."""
    found = {c: match for c in roles.free if (match := re.fullmatch(_NUMBERED_DRAW, c))}
    if len({match["draw"] for match in found.values()}) < _FEWEST_DRAWS or roles.has("models", "forecast", "sample"):
        return
    labels = {"sample": [match["draw"] for match in found.values()]}
    if any(match["model"] for match in found.values()):
        labels["model"] = [match["model"] or "forecast" for match in found.values()]
    _stack(table, roles, list(found), labels)


def _stack_models(table: Table, roles: Roles, draw: str) -> list[str]:
    """Where each model has a column and each draw a row: the one column that then holds all their values."""
    numbers = [c for c in roles.free if c != draw and table.kind(c) == "number"]
    with_role = roles.find(name for aliases in names.ALIASES.values() for name in aliases)
    models = roles.many["models"] or [c for c in numbers if c not in with_role and not names.is_id(c)]
    models = [column for column in models if column in roles.many["models"] or not names.is_no_forecast(column)]
    keys = [c for c in table.columns if c not in (draw, *models) and not names.is_row_number(c)]
    if not (models and keys) or roles.find(names.ALIASES["model"]) or roles.has("model"):
        return []
    forecast = forecast_numbers(table, keys)
    has_actuals = roles.has("actual") or roles.find(names.ALIASES["actual"])
    if not has_actuals or np.median(np.unique(forecast, return_counts=True)[1]) < _FEWEST_DRAWS:
        return []  # without one actual for many rows, the samples may be things that were measured
    roles.many["models"] = []
    return [_stack(table, roles, models, {"model": models})]


def _stack(table: Table, roles: Roles, columns: list[str], labels: dict[str, list[str]]) -> str:
    """Stack the columns into one, which is returned. `labels` says for some roles what each column stands for."""
    long, which, values = melt(table, [column for column in table.columns if column not in columns], columns)
    table.columns, table.lines, table.kinds = long.columns, long.lines, long.kinds
    roles.free = [column for column in roles.free if column not in columns]
    for role, own in (
        {role: pl.Series(own).gather(which) for role, own in labels.items()} | {"forecast": values}
    ).items():
        name = f"{role} of the draws"
        table.columns[name] = own.alias(name)
        roles.free.append(name)
        roles.give(role, name)
    return roles.one["forecast"]


def _has_time(table: Table, roles: Roles) -> bool:
    named = roles.find(name for name in names.ALIASES["time"] if name != "target")
    dated = any(table.kind(column) == "time" for column in roles.free)
    return bool(roles.has("time", "origin") or roles.time_parts or named or dated)


def reduce_draws(table: Table, forecast: np.ndarray, drawn: np.ndarray, draw: str, value: str) -> pl.Series:
    """Put each forecast's mean and quantiles in place of its draws, after the other rows. Gives every row's level."""
    values = read_numbers(table, value).to_numpy()
    rows, others = np.flatnonzero(drawn), np.flatnonzero(~drawn)
    pairs = pl.DataFrame({"forecast": forecast[rows], "draw": table.columns[draw].gather(rows)})
    if (again := pairs.is_duplicated()).any():
        problem = "as another draw of the same forecast does. Remove one, or add the column that tells them apart."
        raise table.fault(draw, int(rows[again.arg_true()[-1]]), problem)
    rows = rows[np.argsort(forecast[rows], kind="stable")]
    _, starts, sizes = np.unique(forecast[rows], return_index=True, return_counts=True)
    broken = ~(np.abs(values[rows]) < _HUGE)
    blank = np.repeat(np.logical_and.reduceat(np.isnan(values[rows]), starts), sizes)
    if (broken & ~blank).any():
        raise table.fault(
            value, int(rows[(broken & ~blank).argmax()]), "which is no draw. Correct it, or remove the row."
        )
    summary = np.empty((len(starts), 1 + len(LEVELS)))
    for size in np.unique(sizes):
        samples = values[rows[starts[sizes == size, None] + np.arange(size)]]
        summary[sizes == size] = np.column_stack([samples.mean(axis=1), quantiles_of(samples).T])
    table.gather(pl.Series(np.concatenate([others, np.repeat(rows[starts], summary.shape[1])])))
    table.columns[value] = pl.Series(value, np.concatenate([values[others], summary.ravel()]))
    table.notes.append(f"Samples were summarised by their mean and {len(LEVELS)} quantiles.")
    levels = np.concatenate([np.full(len(others), np.nan), np.tile([np.nan, *LEVELS], len(starts))])
    return pl.Series(levels, nan_to_null=True)
