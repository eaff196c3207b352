"""Could the forecasts that are blank have changed a comparison? Fill them in against its result, and test again."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from tsevaluate.data.codes import any_of, dense
from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.estimates.grouped_sums import GroupedSums
from tsevaluate.decision.estimates.origin_sums import units
from tsevaluate.decision.judging.criteria import Phrases, against
from tsevaluate.decision.judging.task import EvaluationTask, Guesses
from tsevaluate.decision.planning.coverage import last_targets, missing_forecasts
from tsevaluate.decision.planning.plan import Plan
from tsevaluate.decision.results.record import Check, Status
from tsevaluate.decision.results.wording import plural
from tsevaluate.decision.rules.selecting import outside
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.groups import Groups
from tsevaluate.scoring.sums import Sums, reduce

_BAD_GUESS = 2.0  # a blank that is filled against a model counts as this many times the worst error in its series
_GOOD_GUESS = 0.5  # one that is filled in its favour, as this many times the mean error


@dataclass(frozen=True)
class _Trial:
    """One way to fill in the blanks of a candidate and the incumbent."""

    candidate: str
    leads: bool  # the blanks are filled against the candidate; otherwise against the incumbent
    side: int  # 1 above the actual, -1 below it


@dataclass(frozen=True)
class _Filled:
    sums: Sums
    blanks: np.ndarray  # how many of the candidate's were filled, and of the incumbent's


def blank_checks(estimator: Estimator, task: EvaluationTask, statuses: Mapping[str, Status]) -> dict[str, Check]:
    """`statuses` are the candidates' results against the incumbent. A check is made for each that blanks could undo.

    A candidate's own blanks never excuse it: only the incumbent's can put a failure in doubt.
    """
    plan, coverage = estimator.plan, estimator.plan.coverage
    if plan.incumbent is None or task.guess_blanks is None:
        return {}
    in_incumbent = coverage.incumbent_has_blanks and plan.incumbent not in task.parts.head.baselines
    trials = []
    for candidate, status in statuses.items():
        leads, rows = status in ("pass", "condition"), coverage.forecast[candidate]
        in_candidate = (rows < coverage.rows)[np.flatnonzero(rows)[0] :].any()
        if (leads and (in_incumbent or in_candidate) and candidate not in plan.skipped) or (
            status == "fail" and in_incumbent
        ):
            trials += [_Trial(candidate, leads, side) for side in ((1,) if plan.objective.logarithmic else (1, -1))]
    if not trials:
        return {}
    parts = task.parts.map(partial(_fill_and_sum, plan=plan, trials=trials, guess=task.guess_blanks))
    plan = _with_origins(plan, np.hstack([windows for windows, _ in parts]))
    inference, phrases = dataclasses.replace(estimator.inference, plan=plan), Phrases(plan.objective, plan.policy.alpha)
    checks, incumbent = {}, str(plan.incumbent)
    for trial, filled in zip(trials, zip(*(own for _, own in parts), strict=True), strict=True):
        blanks = np.sum([part.blanks for part in filled], axis=0)
        if not blanks.any():
            continue
        again = Estimator(plan, inference, {None: GroupedSums(Sums.merge([part.sums for part in filled]))})
        found = again.estimates(plan.objective, [trial.candidate], incumbent)[trial.candidate]
        status = against(plan.policy.objective, phrases, found, incumbent, "objective").status
        if status not in (("pass", "condition") if trial.leads else ("fail",)):
            checks[trial.candidate] = _check(trial, incumbent, *blanks)
    return checks


def _check(trial: _Trial, incumbent: str, own: int, incumbents: int) -> Check:
    counts = {trial.candidate: own, incumbent: incumbents}
    blanks = " and ".join(f"{plural(count, 'blank forecast')} of {model}" for model, count in counts.items() if count)
    return Check(
        name="the same result whatever the blank forecasts were",
        kind="evidence",
        status="unsure",
        doubt="blanks",
        finding=f"could owe that to {blanks}: fill them in, or say which rows count",
        derivation="The blanks were filled in against the result, and the test was run again.",
    )


def _with_origins(plan: Plan, windows: np.ndarray) -> Plan:
    """The plan with every origin in `windows`, which include those at which the incumbent is blank throughout."""
    origins, codes = dense(windows[0])
    last_target = last_targets(origins, codes, windows[1])
    return dataclasses.replace(
        plan, coverage=dataclasses.replace(plan.coverage, origins=origins, last_target=last_target)
    )


def _fill_and_sum(
    context: ScoringContext, plan: Plan, trials: Sequence[_Trial], guess: Guesses
) -> tuple[np.ndarray, list[_Filled]]:
    """Each origin with its last target, and the sums of each trial."""
    table, incumbent, metric = context.table, str(plan.incumbent), plan.objective
    excluded = any_of([np.isnan(table.actual), plan.period.outside(table.time), plan.settled.outside(table.time)])
    assert excluded is not None
    origins, codes = dense(table.origin)
    last_target = last_targets(origins, codes[~excluded], table.time[~excluded])
    excluded = any_of([excluded, outside(context, plan.policy.objective)])
    results = []
    for trial in trials:
        pair = trial.candidate, incumbent
        first = plan.coverage.origins[np.flatnonzero(plan.coverage.forecast[trial.candidate])[0]]
        due = ~(excluded | (table.origin < first))
        own, other = (_blank(context, model, plan) for model in pair)
        to_fill = [due & own & ~other & trial.leads, due & other & ~own & (incumbent not in context.baselines)]
        filled = context
        for model, rival, rows, badly in zip(pair, pair[::-1], to_fill, (True, not trial.leads), strict=True):
            if rows.any():
                guesses = guess(context, model, rival, badly, trial.side)
                filled = filled.with_forecasts(model, rows, guesses)
        left_out = any_of([~due, *(filled.missing(model, plan.reads) for model in pair)])
        summed = [metric, *filter(None, [plan.costly_extra(metric)])]
        wanted = [("", plan.sizes(context)), *((model, one) for model in pair for one in summed)]
        groups = Groups.of([units(filled, plan)], len(table)).without(left_out)
        sums = reduce(filled.within([metric], left_out), wanted, [groups])[0]
        results.append(_Filled(sums, np.count_nonzero(to_fill, axis=1)))
    return np.array([origins, last_target]), results


def _blank(context: ScoringContext, model: str, plan: Plan) -> np.ndarray:
    rows = missing_forecasts(context, model, plan.judged)
    return np.zeros(len(context.table), bool) if rows is None else rows


def guess_quantities(context: ScoringContext, model: str, rival: str, badly: bool, side: int) -> np.ndarray:
    """What the model might have forecast on each row. In a series that it lacks, the rival's error sets the scale."""
    table = context.table
    error, rivals = (np.abs(context.column("forecast", name) - table.actual) for name in (model, rival))
    known = ~np.isnan(error)
    series, counts = table.series[known], np.bincount(table.series[known], minlength=table.n_series)
    if badly:
        worst = np.zeros(table.n_series)
        np.maximum.at(worst, series, error[known])
        return table.actual + side * _BAD_GUESS * np.fmax(worst[table.series], rivals)
    mean = np.bincount(series, error[known], table.n_series) / np.maximum(counts, 1)
    return table.actual + side * _GOOD_GUESS * np.where(counts[table.series] > 0, mean[table.series], rivals)
