"""What the scored rows show beside the verdict: each model's hits and misses, and its reliability."""

from collections.abc import Mapping

import numpy as np
from msgspec.structs import replace

from tsevaluate.data.codes import every_run
from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.estimates.origin_sums import rows_left_out
from tsevaluate.decision.results.events import Bin, EventEvidence, Operating, Reliability
from tsevaluate.domains.events.operating import DecisionRule
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.event_columns import are_probabilities, gives_decisions, runs
from tsevaluate.stats.reference import wilson

_BINS, _FEWEST_EVENTS_A_BIN = 10, 5


def scored_rows(context: ScoringContext, estimator: Estimator, *models: str) -> np.ndarray:
    """The rows that the objective is measured on, and that these models all forecast."""
    left_out = rows_left_out(context, estimator.plan, models)
    return np.ones(len(context.table), bool) if left_out is None else ~left_out


def event_evidence(
    context: ScoringContext, decision_rules: Mapping[str, DecisionRule], fitted: EventEvidence, estimator: Estimator
) -> EventEvidence:
    """What the record shows of events. `fitted` holds what was settled before any row was scored."""
    actual, alpha = context.table.actual, estimator.plan.policy.alpha
    rows = {model: scored_rows(context, estimator, model) for model in context.models}
    outcomes = actual[scored_rows(context, estimator)]
    chances = [
        model
        for model in context.models
        if rows[model].any()
        and not gives_decisions(context, model)
        and all(map(are_probabilities, runs(context, model)))
    ]
    return replace(
        fitted,
        events=int(outcomes.sum()),
        sample_prevalence=float(outcomes.mean()),
        operating=[_operating(context, model, rule, rows[model]) for model, rule in decision_rules.items()],
        reliability=[
            Reliability(model=model, bins=_bins(context, model, rows[model], fitted.prevalence, alpha))
            for model in chances
        ],
    )


def _operating(context: ScoringContext, model: str, rule: DecisionRule, rows: np.ndarray) -> Operating:
    flag, event = context.column("flag", model)[rows], context.table.actual[rows]
    caught, events = float(flag[event == 1].sum()), float(event.sum())
    alarms = float(flag.sum()) - caught
    return Operating(
        model=model,
        source=rule.source,
        threshold=rule.threshold,
        uncalibrated=rule.uncalibrated,
        aims=rule.aims,
        seeds=len(context.seeds.get(model, [model])),
        caught=caught,
        missed=events - caught,
        false_alarms=alarms,
        passed=len(event) - events - alarms,
    )


def _bins(context: ScoringContext, model: str, rows: np.ndarray, prevalence: float | None, alpha: float) -> list[Bin]:
    """Reliability bins that each expect as many events. Equal widths or counts would put most rare events in one."""
    event, own = context.table.actual[rows] == 1, np.array([run[rows] for run in runs(context, model)])
    sample = float(event.mean())
    count = int(np.clip(min(sample, 1 - sample) * len(event) / _FEWEST_EVENTS_A_BIN, 3, _BINS))
    odds = 1.0 if prevalence is None or not 0 < sample < 1 else prevalence / sample * (1 - sample) / (1 - prevalence)
    chances, of_events = np.sort(own, axis=None), np.sort(own[:, event], axis=None)
    floors = _floors(chances, count)[1:]
    bins = []
    for every, with_event in zip(*(np.split(x, np.searchsorted(x, floors)) for x in (chances, of_events)), strict=True):
        size, events = len(every) / len(own), len(with_event) / len(own)
        share = events / size
        observed, low, high = (odds * p / (odds * p + 1 - p) for p in (share, *wilson(share, size, alpha)))
        forecast = float(every.sum() + (odds - 1) * with_event.sum()) / (len(every) + (odds - 1) * len(with_event))
        bins.append(Bin(rows=size, events=events, forecast=forecast, observed=observed, low=low, high=high))
    return bins


def _floors(chances: np.ndarray, count: int) -> np.ndarray:
    """The lowest of these sorted probabilities in each of up to `count` bins. Equal ones share a bin."""
    equal = every_run([chances])
    levels, sizes = equal.heads(chances), equal.lengths
    # Half by expected events and half by rows, so that a model that is always near zero still gets several bins.
    mass = sizes * (levels / max(float(chances.sum()), 1e-300) + 1 / len(chances))
    middles = mass.cumsum() - mass / 2
    starts = np.unique(np.searchsorted(middles, mass.sum() * np.arange(count) / count))
    return levels[starts[starts < len(levels)]]
