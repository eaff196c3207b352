"""What the scored rows show beside the verdict: each model's hits and misses, and its reliability."""

from collections.abc import Mapping

import numpy as np
from msgspec.structs import replace

from tsevaluate.decision.ledger import Ledger
from tsevaluate.decision.operating import Setting
from tsevaluate.decision.record_events import Bin, EventEvidence, Operating, Reliability
from tsevaluate.decision.tally import outside, unused_rows
from tsevaluate.scoring.event_columns import are_probabilities, gives_decisions, runs
from tsevaluate.scoring.prepared import Prepared
from tsevaluate.stats.shares import wilson

_BINS, _FEWEST_EVENTS_A_BIN = 10, 5


def scored_rows(prepared: Prepared, ledger: Ledger, model: str | None = None) -> np.ndarray:
    masks = [unused_rows(prepared, ledger.plan)[0], outside(prepared, ledger.plan.policy.objective)]
    masks += [prepared.missing(model, ["forecast"]) if model else None, np.zeros(len(prepared.table), bool)]
    return ~np.logical_or.reduce([mask for mask in masks if mask is not None])


def event_evidence(
    prepared: Prepared, settings: Mapping[str, Setting], fitted: EventEvidence, ledger: Ledger
) -> EventEvidence:
    """`fitted` holds what was settled before any row was scored."""
    actual, alpha = prepared.table.actual, ledger.plan.policy.alpha
    rows = {model: scored_rows(prepared, ledger, model) for model in prepared.models}
    outcomes = actual[scored_rows(prepared, ledger)]
    chances = [
        model
        for model in prepared.models
        if rows[model].any()
        and not gives_decisions(prepared, model)
        and all(map(are_probabilities, runs(prepared, model)))
    ]
    return replace(
        fitted,
        events=int(outcomes.sum()),
        sample_prevalence=float(outcomes.mean()),
        operating=[_operating(prepared, model, setting, rows[model]) for model, setting in settings.items()],
        reliability=[
            Reliability(model=model, bins=_bins(prepared, model, rows[model], fitted.prevalence, alpha))
            for model in chances
        ],
    )


def _operating(prepared: Prepared, model: str, setting: Setting, rows: np.ndarray) -> Operating:
    flag, event = prepared.column("flag", model)[rows], prepared.table.actual[rows]
    caught, alarms, events = float(flag @ event), float(flag @ (1 - event)), float(event.sum())
    return Operating(
        model=model,
        source=setting.source,
        threshold=setting.threshold,
        uncalibrated=setting.uncalibrated,
        aims=setting.aims,
        seeds=len(prepared.seeds.get(model, [model])),
        caught=caught,
        missed=events - caught,
        false_alarms=alarms,
        passed=len(event) - events - alarms,
    )


def _bins(prepared: Prepared, model: str, rows: np.ndarray, prevalence: float | None, alpha: float) -> list[Bin]:
    """Bins that each expect as many events. Tenths of the scale, or of the rows, would put most rare events in one."""
    own = runs(prepared, model)
    chance, event = np.concatenate([run[rows] for run in own]), np.tile(prepared.table.actual[rows], len(own))
    sample = float(event.mean())
    count = int(np.clip(min(sample, 1 - sample) * rows.sum() / _FEWEST_EVENTS_A_BIN, 3, _BINS))
    levels, codes, sizes = np.unique(chance, return_inverse=True, return_counts=True)
    # Half by expected events and half by rows, so that a model that is always near zero still gets several bins.
    mass = sizes * levels / max(float(sizes @ levels), 1e-300) + sizes / sizes.sum()
    place = np.minimum((mass.cumsum() - mass / 2) / mass.sum() * count, count - 1).astype(int)[codes]
    size, events = (np.bincount(place, values, count) / len(own) for values in (None, event))
    odds = 1.0 if prevalence is None or not 0 < sample < 1 else prevalence / sample * (1 - sample) / (1 - prevalence)
    weight = np.where(event == 1, odds, 1.0)
    bins = []
    for at in np.flatnonzero(size):
        share = events[at] / size[at]
        observed, low, high = (odds * p / (odds * p + 1 - p) for p in (share, *wilson(share, size[at], alpha)))
        forecast = float(np.average(chance[place == at], weights=weight[place == at]))
        bins.append(Bin(rows=size[at], events=events[at], forecast=forecast, observed=observed, low=low, high=high))
    return bins
