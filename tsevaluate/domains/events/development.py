"""The development period: the early rows that thresholds and calibration are fitted on, and that are never scored."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from tsevaluate.decision.planning.coverage import newest_actual
from tsevaluate.decision.results.events import Development
from tsevaluate.decision.results.wording import plural
from tsevaluate.decision.rules.periods import Span, first_step, last_step
from tsevaluate.decision.rules.policy import Events, Policy
from tsevaluate.errors import InputError, listing
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.event_columns import gives_decisions
from tsevaluate.stats.calibrating import fit_isotonic, fit_sigmoid

DEVELOPMENT = "in the development period"
TOO_EARLY = "forecast before the development period's outcomes were known"
FEWEST_TO_FIT = 3  # events, and records that are none


@dataclass(frozen=True)
class Split:
    early: np.ndarray  # the rows to fit on: every model forecast them, and the outcome is known
    late: np.ndarray  # the rows whose forecasts were made once those outcomes were known
    dropped: dict[str, int]
    record: Development


def on_rows(context: ScoringContext, rows: np.ndarray) -> ScoringContext:
    return context if rows.all() else replace(context, table=context.table.take(rows), supplied={})


def complete_rows(context: ScoringContext, policy: Policy) -> np.ndarray:
    """The rows within the policy's dates that have an outcome and every model's forecast."""
    table = context.table
    rows = _forecast_by_all(context) & ~np.isnan(table.actual)
    for span in (
        Span.of(policy.start, policy.until, table.calendar),
        Span(last=newest_actual(context) - policy.settle),
    ):
        if (outside := span.outside(table.time)) is not None:
            rows &= ~outside
    return rows


def _forecast_by_all(context: ScoringContext) -> np.ndarray:
    return ~np.logical_or.reduce([np.isnan(context.column("forecast", model)) for model in context.models])


def split_rows(context: ScoringContext, policy: Policy, events: Events) -> Split:
    table = context.table
    forecast = _forecast_by_all(context)
    end, why = _end(context, policy, events, forecast)
    inside, late = table.time <= end, table.origin >= end + policy.settle
    early = inside & forecast & ~np.isnan(table.actual)
    rows, count, label = int(early.sum()), int(table.actual[early].sum()), table.calendar.label(end)
    if min(count, rows - count) < FEWEST_TO_FIT:
        raise InputError(
            f"{table.name}: the development period, up to {label}, has {plural(count, 'event')} in "
            f"{plural(rows, 'row')} that {listing(context.models)} all forecast. Fitting needs {FEWEST_TO_FIT} of "
            "each outcome, and does better with 30. Set a later --development-until, or give a --threshold."
        )
    if not late.any():
        raise InputError(
            f"{table.name}: no forecast was made after the development period, which ends at {label}, so nothing is "
            "left to score. Set an earlier --development-until."
        )
    first, last = (table.calendar.label(time) for time in (table.time[early].min(), table.time[early].max()))
    sentence = (
        f"The development period runs from {first} to {last}{why}, with {plural(count, 'event')} in "
        f"{plural(rows, 'row')}. Only forecasts made once those outcomes were known are scored."
    )
    dropped = Counter(table.dropped) + Counter(
        {DEVELOPMENT: int(inside.sum()), TOO_EARLY: int((~inside & ~late).sum())}
    )
    record = Development(first=first, last=last, rows=rows, events=count, sentence=sentence)
    return Split(early, late, dict(dropped), record)


def _end(context: ScoringContext, policy: Policy, events: Events, forecast: np.ndarray) -> tuple[int, str]:
    """The last time of the development period. It follows from dates alone, never from outcomes."""
    table, calendar = context.table, context.table.calendar
    if table.time.min() == table.time.max():
        raise InputError(
            f"{table.name} has no times to tell earlier records from later ones, so nothing can be fitted. Add a time "
            "column (1 for development and 2 for evaluation will do), or give a --threshold and no calibration."
        )
    if events.development_until is not None:
        return last_step(events.development_until, calendar, "development_until"), ""
    if policy.start is not None and (scored := table.time >= first_step(policy.start, calendar, "since")).any():
        end = int(table.origin[scored].min()) - policy.settle
        if (forecast & (table.time <= end)).any():
            return end, ", which is all that was known before the policy's first date"
    if policy.review is not None:
        raise InputError(
            "A standing review needs thresholds and calibration that never move. Set development_until under [events]."
        )
    times = table.time[forecast] if forecast.any() else table.time
    if policy.until is not None:
        times = times[times <= max(times.min(), last_step(policy.until, calendar, "until"))]
    return first_third(times), ", the first third of the rows (see --development-until)"


def first_third(times: np.ndarray) -> int:
    return int(np.quantile(times, 1 / 3, method="lower"))


def calibrated(context: ScoringContext, early: np.ndarray, events: Events) -> ScoringContext:
    """With each training run's scores turned into probabilities, at the prevalence in use."""
    table, weight = context.table, context.shared("weight")
    outcome = table.actual[early] == 1
    weights = np.ones(len(outcome)) if weight is None else weight[early]
    if events.prevalence:
        sample = np.average(outcome, weights=weights)
        weights = weights * np.where(outcome, events.prevalence / sample, (1 - events.prevalence) / (1 - sample))
    fit, columns = fit_sigmoid if events.calibration == "sigmoid" else fit_isotonic, dict(table.models)
    for model in context.models:
        if model in table.models and not gives_decisions(context, model):
            own = context.seeds.get(model, [model])
            columns |= {run: fit(table.models[run][early], outcome, weights)(table.models[run]) for run in own}
            columns[model] = np.mean([columns[run] for run in own], axis=0)
    return replace(context, table=replace(table, models=columns))
