"""`score`: a table of metrics by model."""

import warnings
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import polars as pl

from tsevaluate.api.loading import as_forecasts, refuse_unknown_keywords
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.errors import InputError, LeftOutWarning
from tsevaluate.scoring.catalogue import MetricLike, find_metric
from tsevaluate.scoring.event_metrics import event_defaults, for_events
from tsevaluate.scoring.parts import Whole
from tsevaluate.scoring.prepared import RULES, Prepared
from tsevaluate.scoring.scores import scores_by
from tsevaluate.scoring.settings import Settings
from tsevaluate.scoring.totals import prepare

DEFAULT_METRICS = ("mae", "rmse", "bias", "wape")
COST_METRICS = ("cost", "shortage_cost", "excess_cost", "bias", "mae")


def score(
    forecasts: Any,
    metrics: MetricLike | Sequence[MetricLike] | None = None,
    by: str | Sequence[str] | None = None,
    *,
    models: str | Sequence[str] | None = None,
    **options: Any,
) -> Any:
    """How accurate, or how costly, is each model? A frame of the `by` columns, `model`, and a column a metric.

    `by` takes "series", "horizon", "origin", "time" and any key or segment column. `models` may also name baselines.
    `options` are those of `load`, and the settings in docs/metrics.md, such as `season` and `shortage_cost`.
    Models are scored on the same rows, and a `LeftOutWarning` says what that left out.

    >>> import polars as pl, tsevaluate as tse
    >>> table = pl.DataFrame({"time": [1, 2], "actual": [10, 20], "v1": [12, 16], "v2": [11, 21]})
    >>> tse.score(table, ["mae", "bias"]).rows()
    [('v1', 3.0, -1.0), ('v2', 1.0, 1.0)]
    """
    table, frame, notes = score_with_notes(forecasts, metrics, by, models, options)
    for note in notes:
        warnings.warn(note, LeftOutWarning, stacklevel=2)
    return table.like_input(frame)


def score_with_notes(
    forecasts: Any, metrics: Any, by: Any, models: Any, options: dict[str, Any]
) -> tuple[Forecasts, pl.DataFrame, list[str]]:
    chosen = [find_metric(metric) for metric in as_list(metrics)]
    prepared = prepare_source(forecasts, as_list(models), options)
    chosen = (
        chosen
        or event_defaults(prepared)
        or [find_metric(name) for name in (COST_METRICS if prepared.has("shortage_cost") else DEFAULT_METRICS)]
    )
    if len({metric.name for metric in chosen}) < len({id(metric) for metric in chosen}):
        raise InputError("Two metrics have the same name. Declare each as a tse.Metric with a name of its own.")
    chosen = [for_events(metric, prepared.settings) for metric in chosen]
    groups = [name for name in dict.fromkeys(as_list(by)) if name != "model"]
    return prepared.table, *scores_by(Whole(prepared), chosen, groups)


def prepare_source(forecasts: Any, models: Sequence[str], options: dict[str, Any]) -> Prepared:
    """Load a source if need be, and get these models (or all) ready to score."""
    names = [field.name for field in fields(Settings)]
    refuse_unknown_keywords(options, names)
    settings = Settings(**{name: value for name, value in options.items() if name in names})
    loading = {name: value for name, value in options.items() if name not in names}
    columns = [model for model in models if model not in RULES]
    table = as_forecasts(forecasts, loading, known_models=columns, not_models=settings.columns)
    table.require(columns)
    return prepare(table, models or list(table.models), settings, [m for m in models if m not in table.models])


def as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return [value] if isinstance(value, str) or not hasattr(value, "__iter__") else list(value)
