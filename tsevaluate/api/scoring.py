"""`score`: a table of metrics by model."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import fields
from functools import partial
from typing import Any, Unpack

import numpy as np
import polars as pl

from tsevaluate.api.hints import column_hints
from tsevaluate.api.loading import ColumnRoles, fields_given, input_files, refuse_unknown_keywords
from tsevaluate.api.parts import context_parts, opened
from tsevaluate.data.codes import any_of
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.decision.planning.coverage import newest_actual
from tsevaluate.decision.rules.periods import Span
from tsevaluate.decision.rules.policy import Criterion, Policy
from tsevaluate.decision.rules.reading import read_policy
from tsevaluate.decision.rules.selecting import merged, offered, outside, refuse_unknown_values
from tsevaluate.errors import InputError, LeftOutWarning, listing
from tsevaluate.keywords import ScoreKeywords
from tsevaluate.scoring.catalogue import MetricLike, find_metric
from tsevaluate.scoring.classes import classes_among, with_classes
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.derived import RULES
from tsevaluate.scoring.event_columns import EVENT_BASELINES
from tsevaluate.scoring.event_metrics import event_defaults, for_events
from tsevaluate.scoring.metric import Metric
from tsevaluate.scoring.parts import Parts, Whole
from tsevaluate.scoring.scores import Unwanted, scores_by
from tsevaluate.scoring.settings import Settings
from tsevaluate.scoring.totals import prepare

DEFAULT_METRICS = ("mae", "rmse", "bias", "wape")
CHOOSING_ROWS = ("where", "horizons", "since", "until", "settle")
SCORE_KEYWORDS = (*(own.name for own in fields(Settings) if own.name != "blank_totals"), *CHOOSING_ROWS)
COST_METRICS = ("cost", "shortage_cost", "excess_cost", "bias", "mae")


def score(
    forecasts: Any,
    metrics: MetricLike | Sequence[MetricLike] | None = None,
    by: str | Sequence[str] | None = None,
    *,
    models: str | Sequence[str] | None = None,
    history: Any = None,
    columns: ColumnRoles | None = None,
    h: int | None = None,
    output: str | os.PathLike[str] | None = None,
    cluster: Any = None,
    **options: Unpack[ScoreKeywords],
) -> Any:
    """How accurate, or how costly, is each model?

    Models are scored on the same rows, and a `LeftOutWarning` says what that left out.

    Parameters
    ----------
    forecasts : Forecasts, or anything that `load` takes
        The models' forecasts, and the actuals.
    metrics : str, Metric, function, or a sequence of them, optional
        Any of docs/metrics.md. By default, a few that suit the forecasts.
    by : str or sequence of str, optional
        "series", "horizon", "origin", "time", or any key or segment column.
    models : str or sequence of str, optional
        Models or baselines. By default, every model.
    history : path, frame or list of them, optional
        Earlier actuals, for baselines and scales.
    columns : mapping, optional
        A column's name by its role, such as ``{"actual": "Sales"}``. Other roles are worked out.
    h : int, optional
        How many steps ahead a table with no origins was forecast.
    output : path, optional
        Also write the table to this .csv, .xlsx, .parquet or .json file.
    cluster : Dask client or str, optional
        Where to score Parquet files, a part at a time. By default, on this machine.
    **options
        The other keywords of `load`, and the settings of docs/metrics.md, such as `season` and `shortage_cost`.
        `where`, `horizons`, `since`, `until` and `settle` choose rows, as they do in `compare`.

    Returns
    -------
    DataFrame
        The `by` columns, `model`, and a column for each metric. It is pandas if pandas went in, and otherwise polars.

    Examples
    --------
    >>> import polars as pl, tsevaluate as tse
    >>> table = pl.DataFrame({"time": [1, 2], "actual": [10, 20], "v1": [12, 16], "v2": [11, 21]})
    >>> tse.score(table, ["mae", "bias"]).rows()
    [('v1', 3.0, -1.0), ('v2', 1.0, 1.0)]
    """
    keywords = {"history": history, "columns": columns, "h": h, **options}
    table, frame, notes = score_with_notes(forecasts, metrics, by, models, keywords, cluster, output)
    for note in notes:
        warnings.warn(note, LeftOutWarning, stacklevel=2)
    return table.like_input(frame)


def score_with_notes(
    forecasts: Any,
    metrics: Any,
    by: Any,
    models: Any,
    options: Mapping[str, Any],
    cluster: Any = None,
    output: Any = None,
) -> tuple[Forecasts, pl.DataFrame, list[str]]:
    """The table (of a large one, some rows), its scores, and sentences on what was left out."""
    named, models = [find_metric(metric) for metric in as_list(metrics)], as_list(models)
    if len({metric.name for metric in named}) < len({id(metric) for metric in named}):
        raise InputError("Two metrics have the same name. Declare each as a tse.Metric with a name of its own.")
    refuse_unknown_keywords(options, SCORE_KEYWORDS)
    choice = read_policy(**{name: value for name, value in options.items() if name in CHOOSING_ROWS})
    settings = Settings(**fields_given(Settings, options))
    loading = {name: value for name, value in options.items() if name not in SCORE_KEYWORDS}
    ready = partial(_ready, models=models, settings=settings)
    segments = [*choice.objective.where, *as_list(by)]

    def needs_all_rows(some: Forecasts | None) -> str | None:
        if some is not None and classes_among(some, segments):
            return "Classing series"
        chosen = [for_events(metric, settings) for metric in named] if some is None else _chosen(named, ready(some))
        pooled = [m.name for m in chosen if m.of_events] + [model for model in models if model in EVENT_BASELINES]
        if pooled:
            return f"Scoring events ({listing(pooled, 4)})"
        return "A hierarchy" if settings.hierarchy else None

    own = [model for model in models if model not in RULES]
    hints = column_hints(
        [*own, *filter(None, [settings.benchmark])],
        [*settings.columns, *segments],
        complete=bool(own) and len(own) == len(models),  # a baseline's name may be a column's too
        metrics=[metric.name for metric in named],
    )
    with opened(forecasts, loading, cluster, needs_all_rows, **hints) as table:
        if isinstance(table, Forecasts):
            parts: Parts = Whole(ready(with_classes(table, segments, settings.price)))
        else:
            parts = context_parts(table, ready)
        groups = [name for name in dict.fromkeys(as_list(by)) if name != "model"]
        frame, notes = scores_by(parts, _chosen(named, parts.head), groups, _unwanted(parts, choice))
    if output is not None:
        from tsevaluate.report.spreadsheet import write_table

        write_table(frame, "scores", output, input_files(forecasts, loading.get("history")))
    return parts.head.table, frame, notes


def _unwanted(parts: Parts, choice: Policy) -> Unwanted | None:
    """What marks the rows that `where`, `since` and the like leave out. `choice` holds those keywords alone."""
    if choice == Policy():
        return None
    values = merged(parts.map(partial(offered, criteria=choice.criteria)))
    refuse_unknown_values(choice.criteria, values, parts.head.table.name)
    span = Span.of(choice.since, choice.until, parts.head.table.calendar)
    settled = Span(last=max(parts.map(newest_actual)) - choice.settle) if choice.settle else Span()
    return partial(_outside, criterion=choice.objective, spans=(span, settled))


def _outside(context: ScoringContext, criterion: Criterion, spans: Sequence[Span]) -> np.ndarray | None:
    return any_of([outside(context, criterion), *(span.outside(context.table.time) for span in spans)])


def _ready(table: Forecasts, models: Sequence[str], settings: Settings) -> ScoringContext:
    table.require(model for model in models if model not in RULES)
    return prepare(table, models or list(table.models), settings, [m for m in models if m not in table.models])


def _chosen(named: list[Metric], context: ScoringContext) -> list[Metric]:
    """The metrics that were named, or else the usual ones for this kind of table."""
    usual = COST_METRICS if context.has("shortage_cost") else DEFAULT_METRICS
    chosen = named or event_defaults(context) or [find_metric(name) for name in usual]
    return [for_events(metric, context.settings) for metric in chosen]


def as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return [value] if isinstance(value, str) or not hasattr(value, "__iter__") else list(value)
