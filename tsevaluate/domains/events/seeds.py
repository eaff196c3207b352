"""Several training runs of one model count as one model. They steady its threshold, and add no evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from tsevaluate.data.codes import factorize, group
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.data.history import History
from tsevaluate.errors import InputError
from tsevaluate.io.layouts.names import model_of_run

Seeds = dict[str, Sequence[str]]


def gather_seeds(
    table: Forecasts, stated: Mapping[str, Sequence[str]], named: Sequence[str]
) -> tuple[Forecasts, Seeds]:
    """The table with a column for each such model, the mean of its runs, and the columns of those runs.

    Runs are stated in the policy, named like `v2_seed1`, or told apart by a key column called `seed`.
    """
    key = next((column for column in table.keys.columns if column.lower() == "seed"), None)
    table, seeds = _spread(table, key) if key else (table, {})
    taken = {run for runs in (*seeds.values(), *stated.values()) for run in runs}
    for column in table.models:
        if (owner := model_of_run(column)) and column not in (*named, *taken) and owner not in table.models:
            seeds[owner] = [*seeds.get(owner, ()), column]
    for model, runs in stated.items():
        table.require(runs)
        if model in table.models:
            raise InputError(f'{table.name}: seeds names "{model}", which is a column already. Give it a new name.')
        seeds[model] = runs
    means = {model: np.mean([table.models[run] for run in runs], axis=0) for model, runs in seeds.items()}
    return (replace(table, models={**table.models, **means}) if seeds else table), seeds


def _spread(table: Forecasts, key: str) -> tuple[Forecasts, Seeds]:
    """From a row for each seed to a column for each."""
    (labels, seed), keys = table.segment(key), table.keys.drop(key)
    first, merged = group([factorize(column)[1] for column in keys] or [np.zeros(table.n_series, np.int64)])
    example, row = group([merged[table.series], table.origin, table.time])
    actual = np.full(len(example), np.nan)
    known = ~np.isnan(table.actual)
    actual[row[known]] = table.actual[known]
    if (clash := known & (actual[row] != table.actual)).any():
        raise InputError(
            f"{table.name}: the seeds disagree on the actual for {table.describe(int(clash.argmax()))}. "
            "Every training run must be scored on the same records."
        )
    columns, seeds = dict[str, np.ndarray](), Seeds()
    for model, values in table.models.items():
        wide = np.full((len(labels), len(example)), np.nan)
        wide[seed, row] = values
        runs = {f"{model} ({key} {at})": run for at, run in zip(labels, wide, strict=True) if not np.isnan(run).all()}
        columns |= runs
        seeds |= {model: list(runs)} if runs else {}
    past = table.past and History.of(merged[table.past.track], table.past.time, table.past.value, len(first))
    rows = table.take(example)
    series = merged[rows.series]
    keys = keys[first] if keys.width else keys
    return replace(rows, keys=keys, series=series, actual=actual, models=columns, past=past), seeds
