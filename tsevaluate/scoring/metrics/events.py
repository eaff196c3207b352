"""Forecasts of events: how good the probabilities are, and what the decisions made from them catch and cost."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tsevaluate.scoring.metric import Metric, Rows, Term


def event(rows: Rows) -> np.ndarray:
    return rows.derived("event")


def no_event(rows: Rows) -> np.ndarray:
    return 1 - rows.derived("event")


def flagged(rows: Rows) -> np.ndarray:
    return rows.derived("flag")


def caught(rows: Rows) -> np.ndarray:
    return rows.derived("flag") * rows.derived("event")


def false_alarm(rows: Rows) -> np.ndarray:
    return rows.derived("flag") * no_event(rows)


def _cost(rows: Rows) -> np.ndarray:
    missed = event(rows) - caught(rows)
    return missed * rows.derived("miss_cost") + false_alarm(rows) * rows.derived("false_alarm_cost")


def _mean_of_classes(of_events: Any, of_others: Any, events: Any) -> Any:
    """The mean among events and the mean among the other records, averaged. `events` is their share."""
    return (of_events / events + of_others / (1 - events)) / 2


_event_metric = partial(Metric, of_events=True)
_rate = partial(_event_metric, unit="share", reads="flag")

BRIER = _event_metric("brier", [lambda rows: rows.derived("squared_error")], label="Brier score", unit="ratio")
LOG_LOSS = _event_metric("log_loss", [lambda rows: rows.derived("surprise")], label="log loss", unit="ratio")
COST = _event_metric("cost", [_cost], unit="money", reads="flag")
COST_PER_1000 = replace(COST, name="cost_per_1000", label="cost per 1,000 records", finish=lambda mean: 1000 * mean)
RECALL = _rate("recall", [caught, event], np.divide, higher_is_better=True)
PRECISION = _rate("precision", [caught, flagged], np.divide, higher_is_better=True)
FALSE_POSITIVE_RATE = _rate("false_positive_rate", [false_alarm, no_event], np.divide, label="false-positive rate")
REVIEW_VOLUME = _rate("review_volume", [flagged], label="review volume")
# A record's placement is the share of the other class that it is ranked rightly against.
# The delta method on these three means is the variance of DeLong, DeLong and Clarke-Pearson (1988).
AUC = _event_metric(
    "auc",
    [
        lambda rows: rows.derived("placement") * event(rows),
        lambda rows: rows.derived("placement") * no_event(rows),
        event,
    ],
    _mean_of_classes,
    higher_is_better=True,
    label="AUC",
    unit="ratio",
    ranked=True,
)

METRICS = [
    BRIER,
    LOG_LOSS,
    AUC,
    RECALL,
    PRECISION,
    FALSE_POSITIVE_RATE,
    REVIEW_VOLUME,
    COST_PER_1000,
]


def at_prevalence(metric: Metric, prevalence: float | None) -> Metric:
    """A metric as it would be if this share of the records were events.

    Each term is averaged over events and over the rest apart, so the interval owes nothing to the sample's own mix.
    """
    if prevalence is None or any(metric is own for own in (AUC, RECALL, FALSE_POSITIVE_RATE)):
        return metric
    terms = [partial(_among, kind, term) for term in metric.terms for kind in (event, no_event)]
    finish = partial(_finish_at_prevalence, metric.finish, int(metric.takes_count), prevalence)
    # The gate counts a share's trials by its last term.
    trials = metric.terms[-1] if len(metric.terms) > 1 else no_event
    return replace(metric, terms=[*terms, no_event, trials], finish=finish, of_events=True)


def _among(kind: Term, term: Term, rows: Rows) -> np.ndarray:
    return kind(rows) * term(rows)


def _finish_at_prevalence(finish: Callable[..., Any], counts: int, prevalence: float, *given: Any) -> Any:
    """`given` has any count of rows, and then the means of the terms that `at_prevalence` declares."""
    *means, share_of_others, _ = given[counts:]
    reweighted = (
        prevalence * of_events / (1 - share_of_others) + (1 - prevalence) * of_others / share_of_others
        for of_events, of_others in zip(means[::2], means[1::2], strict=True)
    )
    return finish(*given[:counts], *reweighted)
