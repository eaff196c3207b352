"""Whether a table holds event forecasts, and which metrics suit it."""

from collections.abc import Iterable

import numpy as np

from tsevaluate.data.forecasts import Forecasts
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.event_columns import are_probabilities, gives_decisions, has_costs, is_binary, runs
from tsevaluate.scoring.metric import Metric
from tsevaluate.scoring.metrics import events
from tsevaluate.scoring.settings import Settings

_GLANCE = 1000  # rows; enough to turn nearly every other table away at no cost


def holds_events(table: Forecasts, models: Iterable[str] = ()) -> bool:
    """Outcomes of 0 and 1, with both there, and forecasts (of these models, or all) that lie between them."""
    if table.quantiles or not is_binary(table.actual[:_GLANCE]):
        return False
    outcomes = [table.actual] if table.past is None else [table.actual, table.past.value]
    both = bool(np.any(table.actual == 0) and np.any(table.actual == 1))
    forecasts = [table.models[model] for model in models if model in table.models] or table.models.values()
    return both and all(map(is_binary, outcomes)) and all(map(are_probabilities, forecasts))


def speaks_of_events(settings: Settings) -> bool:
    given = settings.miss_cost, settings.false_alarm_cost, settings.threshold, settings.prevalence
    return any(value is not None for value in given)


def of_decisions(context: ScoringContext) -> list[Metric]:
    rates = [events.RECALL, events.PRECISION, events.FALSE_POSITIVE_RATE, events.REVIEW_VOLUME]
    return [events.COST_PER_1000] * has_costs(context) + rates


def of_probabilities(context: ScoringContext) -> list[Metric]:
    """Log loss is left out beside ready-made decisions, where it would only count their errors times 36."""
    ready = [gives_decisions(context, model) for model in context.models]
    if all(ready):
        return []
    if not all(are_probabilities(values) for model in context.models for values in runs(context, model)):
        return [events.AUC]
    return [events.BRIER, *[events.LOG_LOSS] * (not any(ready)), events.AUC]


def event_defaults(context: ScoringContext) -> list[Metric]:
    """What to score a table of events by. Nothing, for any other table."""
    settings = context.settings
    if not (
        speaks_of_events(settings) or (settings.forecasts_are is None and holds_events(context.table, context.models))
    ):
        return []
    chances = of_probabilities(context)
    decided = not chances or has_costs(context) or settings.threshold is not None
    return of_decisions(context) * decided + chances


def for_events(metric: Metric, settings: Settings) -> Metric:
    """Given the cost of a miss, "cost" is that of decisions. Given a prevalence, every metric is reweighted to it."""
    if metric.name == "cost" and metric.reads == "order" and speaks_of_events(settings):
        metric = events.COST
    return events.at_prevalence(metric, settings.prevalence)
