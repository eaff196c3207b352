"""Could blank forecasts, or series without actuals, have changed a result? Fill them in against it, and judge again."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from msgspec.structs import replace

from tsevaluate.data.codes import any_of, dense
from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.estimates.origin_sums import OriginSums, sum_by_origin
from tsevaluate.decision.judging.task import EvaluationTask, Guess, Guesses
from tsevaluate.decision.planning.coverage import last_targets, missing_forecasts, unobserved_rows
from tsevaluate.decision.planning.plan import Plan
from tsevaluate.decision.results.record import Check
from tsevaluate.decision.results.wording import plural
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.stats.tails import MOST_TAIL_VALUES, size_of_hidden_values


@dataclass(frozen=True)
class Filled:
    """The comparison of one candidate, with the blanks filled in one way."""

    estimator: Estimator
    doubt: Check  # what to say if the result is then another


@dataclass(frozen=True)
class _Trial:
    candidate: str
    guesses: tuple[Guess, ...] = ()  # for each model whose blanks are filled
    proved_right: str | None = None  # or the model whose forecasts stand in for the actuals of unobserved series


def with_blanks_filled(
    estimator: Estimator, task: EvaluationTask, passed: Mapping[str, bool]
) -> dict[str, list[Filled]]:
    """`passed` says of some candidates whether they passed or failed. The blanks are filled in against that result.

    A candidate's own blanks never excuse it: only the incumbent's can put a failure in doubt.
    """
    plan, found = estimator.plan, {candidate: list[Filled]() for candidate in passed}
    if task.guess_blanks is None:
        return found
    if not (trials := [*_trials(plan, task, passed), *_trials_of_actuals(plan, task, passed)]):
        return found
    parts = task.parts.map(partial(_fill_and_sum, plan=plan, trials=trials, guess_blanks=task.guess_blanks))
    plan = _with_origins(plan, np.hstack([windows for windows, _ in parts]))
    for trial, results in zip(trials, zip(*(own for _, own in parts), strict=True), strict=True):
        sums, counts = zip(*results, strict=True)
        if (filled := np.sum(counts, axis=0)).any():
            alone = _alone(plan, trial.candidate)
            again = Estimator.of(alone, OriginSums.merge(sums), dataclasses.replace(estimator.inference, plan=alone))
            found[trial.candidate].append(Filled(again, _doubt(trial, filled)))
    return found


def _trials(plan: Plan, task: EvaluationTask, passed: Mapping[str, bool]) -> list[_Trial]:
    """A bad guess may lie above the actual or below it, so each candidate is tried both ways."""
    coverage, incumbent = plan.coverage, plan.incumbent
    in_incumbent = incumbent and coverage.incumbent_has_blanks and incumbent not in task.parts.head.baselines
    guesses: dict[str, list[Guess]] = {}
    for candidate, passes in passed.items():
        rows, own = coverage.forecast[candidate], []
        if passes and (rows < coverage.rows)[np.flatnonzero(rows)[0] :].any():
            own.append(Guess(candidate, rival=incumbent or "naive", badly=True))
        if incumbent and in_incumbent:
            own.append(Guess(incumbent, rival=candidate, badly=not passes))
        if own and not (passes and candidate in plan.skipped):
            guesses[candidate] = own
    if not guesses:
        return []
    ratios = _hidden_ratios(plan, task, guesses)
    return [
        _Trial(candidate, tuple(dataclasses.replace(one, side=side, ratio=ratios.get(one, 0.0)) for one in own))
        for candidate, own in guesses.items()
        for side in ((1,) if plan.objective.logarithmic else (1, -1))
    ]


def _trials_of_actuals(plan: Plan, task: EvaluationTask, passed: Mapping[str, bool]) -> list[_Trial]:
    """Where a series has hardly any actuals, the loser of the comparison may have been right throughout.

    That counts for as much as the two forecasts differ there: little for a small item, and much for a top seller.
    Scattered blank actuals are left alone, as the rest of their series speaks for them.
    """
    has_stand_ins = task.forecasts_can_be_actuals and plan.incumbent in task.parts.head.table.models
    if not (plan.coverage.has_unobserved_series and has_stand_ins):
        return []
    return [_Trial(model, proved_right=plan.incumbent if passes else model) for model, passes in passed.items()]


def _hidden_ratios(plan: Plan, task: EvaluationTask, guesses: Mapping[str, Sequence[Guess]]) -> dict[Guess, float]:
    """For each bad guess, how large the blank errors would be if they were the model's largest. See `Guess.ratio`."""
    bad = [(candidate, guess) for candidate, own in guesses.items() for guess in own if guess.badly]
    parts = task.parts.map(partial(_largest_ratios, plan=plan, bad=bad)) if bad else []
    power = max(metric.power for metric in plan.judged)
    ratios = {}
    for (_, guess), results in zip(bad, zip(*parts, strict=True), strict=True):
        largest, known, blank = zip(*results, strict=True)
        ratios[guess] = size_of_hidden_values(np.concatenate(largest), sum(known), sum(blank), power)
    return ratios


def _largest_ratios(
    context: ScoringContext, plan: Plan, bad: Sequence[tuple[str, Guess]]
) -> list[tuple[np.ndarray, int, int]]:
    """For each guess: the model's largest errors over its rival's mean error, how many it has, and its blanks."""
    results = []
    for candidate, guess in bad:
        scale = series_mean(context, absolute_errors(context, guess.rival))
        ratios = absolute_errors(context, guess.model)[scale > 0] / scale[scale > 0]
        ratios = np.sort(ratios[ratios > 0])
        blanks = np.count_nonzero(_rows_to_fill(context, plan, candidate, guess))
        results.append((ratios[-MOST_TAIL_VALUES:], len(ratios), int(blanks)))
    return results


def _doubt(trial: _Trial, counts: np.ndarray) -> Check:
    if trial.proved_right:
        return Check(
            name="the same result whatever the missing actuals were",
            kind="evidence",
            status="unsure",
            doubt="blanks",
            finding=f"could owe that to {plural(counts[0], 'missing actual')} of series that have few or none: "
            "give those, or say which rows count",
            derivation=f"The test was run again, with the forecasts of {trial.proved_right} as those actuals.",
        )
    filled = {guess.model: count for guess, count in zip(trial.guesses, counts, strict=True)}
    blanks = " and ".join(f"{plural(count, 'blank forecast')} of {model}" for model, count in filled.items() if count)
    return Check(
        name="the same result whatever the blank forecasts were",
        kind="evidence",
        status="unsure",
        doubt="blanks",
        finding=f"could owe that to {blanks}: fill them in, or say which rows count",
        derivation="The blanks were filled in against the result, and the test was run again.",
    )


def _alone(plan: Plan, candidate: str) -> Plan:
    """The plan for one candidate and the metrics that are judged, still allowing for all the candidates."""
    policy, judged = replace(plan.policy, trials=plan.n_comparisons), {metric.name: metric for metric in plan.judged}
    return dataclasses.replace(plan, policy=policy, candidates=(candidate,), shown=tuple(judged.values()))


def _with_origins(plan: Plan, windows: np.ndarray) -> Plan:
    """The plan with every origin in `windows`, which include those at which the incumbent is blank throughout."""
    origins, codes = dense(windows[0])
    last_target = last_targets(origins, codes, windows[1])
    return dataclasses.replace(
        plan, coverage=dataclasses.replace(plan.coverage, origins=origins, last_target=last_target)
    )


def _fill_and_sum(
    context: ScoringContext, plan: Plan, trials: Sequence[_Trial], guess_blanks: Guesses
) -> tuple[np.ndarray, list[tuple[OriginSums, list[int]]]]:
    """Each origin with its last target; and for each trial its sums, and how many blanks each guess filled."""
    table, due = context.table, _due(context, plan)
    origins, codes = dense(table.origin)
    windows = np.array([origins, last_targets(origins, codes[due], table.time[due])])
    results = []
    for trial in trials:
        filled, counts = context, []
        if trial.proved_right:
            filled, count = _with_actuals_of(context, plan, trial.proved_right)
            counts.append(count)
        for guess in trial.guesses:
            rows = _rows_to_fill(context, plan, trial.candidate, guess)
            counts.append(int(np.count_nonzero(rows)))
            if rows.any():
                filled = filled.with_forecasts(guess.model, rows, guess_blanks(context, guess))
        results.append((sum_by_origin(filled, _alone(plan, trial.candidate), lock_step=None), counts))
    return windows, results


def _with_actuals_of(context: ScoringContext, plan: Plan, model: str) -> tuple[ScoringContext, int]:
    """The context with a model's forecasts as the actuals of unobserved series, and how many those are."""
    table, forecast = context.table, context.column("forecast", model)
    rows = unobserved_rows(context, plan.period, plan.coverage.last_target.max()) & ~np.isnan(forecast)
    if not plan.coverage.zeros:  # the metric may be one that divides by the actual
        rows &= forecast != 0
    table = dataclasses.replace(table, actual=np.where(rows, forecast, table.actual))
    return dataclasses.replace(context, table=table, supplied={}), int(np.count_nonzero(rows))


def _due(context: ScoringContext, plan: Plan) -> np.ndarray:
    """The rows that have an actual, and lie within the policy's dates."""
    table = context.table
    excluded = any_of([table.pending, plan.period.outside(table.time), plan.settled.outside(table.time)])
    return np.ones(len(table), bool) if excluded is None else ~excluded


def _rows_to_fill(context: ScoringContext, plan: Plan, candidate: str, guess: Guess) -> np.ndarray:
    """Those that the model lacks and the other of the pair has, from the candidate's first origin on."""
    first = plan.coverage.origins[np.flatnonzero(plan.coverage.forecast[candidate])[0]]
    rows = _due(context, plan) & (context.table.origin >= first) & _blank(context, guess.model, plan)
    return rows & ~_blank(context, guess.rival, plan) if plan.incumbent else rows


def _blank(context: ScoringContext, model: str, plan: Plan) -> np.ndarray:
    rows = missing_forecasts(context, model, plan.judged)
    return np.zeros(len(context.table), bool) if rows is None else rows


def absolute_errors(context: ScoringContext, model: str) -> np.ndarray:
    return np.abs(context.column("forecast", model) - context.table.actual)


def series_mean(context: ScoringContext, errors: np.ndarray) -> np.ndarray:
    """On each row, the mean of the errors that are known in its series. NaN where none is."""
    table, known = context.table, ~np.isnan(errors)
    counts = np.bincount(table.series[known], minlength=table.n_series)
    totals = np.bincount(table.series[known], errors[known], table.n_series)
    return (totals / np.where(counts > 0, counts, np.nan))[table.series]
