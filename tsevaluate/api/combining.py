"""`combine`: add a model that is made from others."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, Unpack, get_args

import numpy as np

from tsevaluate.api.hints import column_hints
from tsevaluate.api.loading import as_forecasts
from tsevaluate.api.scoring import as_list
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.errors import InputError, listing
from tsevaluate.keywords import LoadKeywords
from tsevaluate.scoring.baselines import BASELINES
from tsevaluate.scoring.catalogue import MetricLike, find_metric
from tsevaluate.scoring.combinations import Combiner, Method
from tsevaluate.scoring.settings import Settings
from tsevaluate.scoring.totals import prepare
from tsevaluate.stats.inputs import check_choice


def combine(
    forecasts: Any,
    models: Sequence[str] | None = None,
    method: Literal["mean", "median", "weighted", "best"] = "mean",
    by: str | None = None,
    name: str = "combined",
    *,
    metric: MetricLike | None = None,
    **loading: Unpack[LoadKeywords],
) -> Forecasts:
    """Add a model that combines others. It uses only errors known at each origin, so a verdict on it is out of sample.

    Quantiles are combined level by level. Where a model has no forecast, the others share its weight.

    Parameters
    ----------
    forecasts : Forecasts, or anything that `load` takes
        The models' forecasts, and the actuals.
    models : sequence of str, optional
        Two or more models or baselines. By default, every model in the table.
    method : {"mean", "median", "weighted", "best"}, default "mean"
        "weighted" gives more weight to smaller past errors, shrunk towards equal weights. "best" takes the model with
        the least error so far. Both are the mean until an error is known.
    by : str, optional
        Learn separate weights for each "series", "horizon" or value of a column.
    name : str, default "combined"
        What to call the new model.
    metric : str, Metric or function, optional
        The error that the weights go by. By default RMSE, or the pinball loss for quantiles.
    **loading
        The keywords of `load`.

    Returns
    -------
    Forecasts
        The table with one more model. Its `weights[name]` is a frame of the weights to use from now on.

    Examples
    --------
    >>> import polars as pl, tsevaluate as tse
    >>> table = pl.DataFrame({"time": [1, 2, 3], "actual": [10, 12, 11], "v1": [14, 15, 16], "v2": [9, 13, 10]})
    >>> combined = tse.combine(table, ["v1", "v2"], method="best")
    >>> combined.models["combined"].tolist(), combined.weights["combined"].rows()
    ([11.5, 13.0, 10.0], [(0.0, 1.0)])
    """
    check_choice("method", method, get_args(Method))
    if not (isinstance(name, str) and name):
        raise InputError(f"name must be the new model's name, as text, not {name!r}.")
    if by is not None and (not isinstance(by, str) or by in ("origin", "time")):
        raise InputError(f'by must be "series", "horizon" or the name of one column of segments, not {by!r}.')
    if method in ("mean", "median") and (by or metric):
        unused = "by" if by else "metric"
        raise InputError(f'The {method} learns nothing from errors. Leave out {unused}=, or use "weighted" or "best".')
    named = as_list(models)
    hints = column_hints(
        [model for model in named if model not in BASELINES], as_list(by or None), complete=False, metrics=[]
    )
    table = as_forecasts(forecasts, loading, **hints)
    members = list(table.models) if models is None else named
    table.require(model for model in members if model not in BASELINES)
    if len(members) < 2 or len(set(members)) < len(members):
        raise InputError(
            f"{table.name}: name two or more models to combine, each once, not {listing(members) or 'none'}."
        )
    context = prepare(table, members, Settings(), [model for model in members if model not in table.models])
    combiner = Combiner.of(context, None if metric is None else find_metric(metric))
    table, made = combiner.add_to(table, name, method, by)

    notes = []
    if any(model in table.quantiles for model in members) and name not in table.quantiles:
        notes.append(f'"{name}" has no quantiles, because its models share no level.')
    if lacking := [model for model in members if context.missing(model, ["forecast"]) is not None]:
        blank = np.any([np.isnan(context.column("forecast", model)) for model in lacking], axis=0)
        if count := np.count_nonzero(blank & ~np.isnan(table.models[name])):
            notes.append(f'On {count:,} rows "{name}" combines fewer models, for blanks in {listing(lacking, 4)}.')
    frame = made.frame()
    weights = table.weights if frame is None else {**table.weights, name: table.like_input(frame)}
    return replace(table, weights=weights, notes=(*table.notes, *notes))
