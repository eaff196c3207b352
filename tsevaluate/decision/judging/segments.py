"""A verdict for each value of a column, by the gate's own rules, with the error rate held over all the values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from tsevaluate.data.codes import label_texts, split_by
from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.estimates.grouped_sums import GroupedSums
from tsevaluate.decision.estimates.inference import Estimate
from tsevaluate.decision.judging.blanks import Filled, with_blanks_filled
from tsevaluate.decision.judging.criteria import bar, clears, ends, is_relative
from tsevaluate.decision.judging.gate import VERDICTS
from tsevaluate.decision.judging.recent_break import recent_break
from tsevaluate.decision.judging.task import EvaluationTask, GateResult
from tsevaluate.decision.results.record import Outcome, SegmentVerdict, SegmentVerdicts, Verdict
from tsevaluate.errors import InputError
from tsevaluate.scoring.sums import Sums

_REJECT, _INCONCLUSIVE, _ACCEPT = range(3)
_NAMES: tuple[Verdict, ...] = ("reject", "inconclusive", "accept")


@dataclass(frozen=True, eq=False)
class _Judged:
    """One candidate's results by segment. Each array has an entry for every segment."""

    found: Estimate
    verdicts: np.ndarray
    obstacles: np.ndarray  # what kept a sure gain from being accepted, as a clause
    unfit: np.ndarray  # where it is rejected, has lately broken, or has no forecasts


def segment_verdicts(
    estimator: Estimator, task: EvaluationTask, gate_result: GateResult, advised: str | None
) -> SegmentVerdicts | None:
    """A segment with no accept of its own gets the model that is `advised` overall, unless that is unfit there."""
    plan, reference = estimator.plan, gate_result.reference
    if (column := plan.policy.by) is None:
        return None
    from natsort import natsorted

    if reference is None:
        raise InputError("A verdict for each segment needs something to compare with. Give --incumbent or --history.")
    labels = estimator.grouped_by[column].segments[0]
    among, outcomes = plan.n_comparisons * len(labels), gate_result.outcomes
    filled = with_blanks_filled(estimator, task, dict.fromkeys(plan.candidates, True))
    judged = [_judged(estimator, task, gate_result, own, filled[own.candidate], among) for own in outcomes]
    gains = np.nan_to_num([own.found.estimate for own in judged], nan=-np.inf)
    verdicts = np.where(gains > -np.inf, [own.verdicts for own in judged], -1)
    chosen = np.where(verdicts == verdicts.max(axis=0), gains, -np.inf).argmax(axis=0)
    estimates, lines = [own.found.columns() for own in judged], []
    usual = np.full(len(labels), advised or reference, object)
    for outcome, own in zip(outcomes, judged, strict=True):
        if outcome.candidate == advised:
            usual[own.unfit] = reference
    for at, (label, best) in enumerate(zip(label_texts(labels), chosen, strict=True)):
        found, candidate, verdict = estimates[best][at], outcomes[best].candidate, _NAMES[judged[best].verdicts[at]]
        lines.append(
            SegmentVerdict(
                label=label,
                verdict=verdict,
                recommended=candidate if verdict == "accept" else usual[at],
                candidate=candidate,
                improvement=found.estimate,
                low=found.low,
                high=found.high,
                base=found.reference if is_relative(plan.objective, found) else None,
                rows=int(np.nan_to_num(found.rows)),
                obstacle=judged[best].obstacles[at],
            )
        )

    # To be better everywhere, every segment must pass, which needs no allowance for their number.
    focus = gate_result.focus
    singly = _judged(estimator, task, gate_result, focus, filled[focus.candidate], plan.n_comparisons).verdicts
    everywhere: Verdict = "accept" if (singly == _ACCEPT).all() else "inconclusive"
    if (judged[outcomes.index(focus)].verdicts == _REJECT).any():
        everywhere = "reject"
    return SegmentVerdicts(
        column=column,
        reference=reference,
        candidate=focus.candidate,
        everywhere=everywhere,
        on_average=focus.verdict,
        segments=natsorted(lines, key=lambda line: line.label) if labels.dtype == pl.String else lines,
    )


def _estimates(estimator: Estimator, reference: str, every: pl.Series, model: str, among: int) -> Estimate:
    """The candidate's gain in `every` segment, in order, with NaN where the two share no rows."""
    plan, column = estimator.plan, str(estimator.plan.policy.by)
    labels, found = estimator.by_segment(plan.objective, model, reference, each=column, criterion=0, among=among)
    numbered = labels.to_frame("label").with_row_index("position")
    joined = every.to_frame("label").join(numbered, on="label", how="left", nulls_equal=True, maintain_order="left")
    positions = joined["position"].fill_null(len(labels)).to_numpy()
    figures = (found.estimate, found.low, found.high, found.pvalue, found.value, found.reference, found.rows)
    return Estimate(*(np.append(own, np.nan)[positions] for own in (*figures, found.standard_error)))


def _verdicts_by_bar(estimator: Estimator, found: Estimate) -> np.ndarray:
    criterion = estimator.plan.policy.objective
    (low, high), limit = ends(criterion, found), bar(criterion, estimator.plan.objective, found)
    # A policy may let a near miss through once, but not in each of many segments.
    near_miss = np.where((low < high) & (criterion.near_miss == "reject"), _REJECT, _INCONCLUSIVE)
    return np.where(clears(criterion, low, limit), _ACCEPT, np.where(high < limit, _REJECT, near_miss))


def _judged(
    estimator: Estimator,
    task: EvaluationTask,
    gate_result: GateResult,
    outcome: Outcome,
    filled: Sequence[Filled],
    among: int,
) -> _Judged:
    model, reference = outcome.candidate, str(gate_result.reference)
    every = estimator.grouped_by[estimator.plan.policy.by].segments[0]
    estimates = partial(_estimates, every=every, model=model, among=among)
    found = estimates(estimator, reference)
    verdicts = _verdicts_by_bar(estimator, found)
    obstacles = np.full(len(verdicts), "", object)

    def withhold(where: np.ndarray | bool, why: str, verdict: int = _INCONCLUSIVE) -> None:
        where = where & (verdicts == _ACCEPT)
        verdicts[where], obstacles[where] = verdict, why

    for check in outcome.checks:  # constraints and doubts about the evidence hold for the whole table
        verdict = VERDICTS[check.status]
        if verdict != "accept" and check.kind in ("constraint", "evidence") and check.doubt != "recent break":
            withhold(True, check.finding, _NAMES.index(verdict))
    if estimator.censored_rows:
        differs = verdicts != _verdicts_by_bar(estimator, estimates(estimator.uncensored(), reference))
        withhold(differs, "gets another verdict without censored rows")
        verdicts[differs & (verdicts == _REJECT) & (obstacles == "")] = _INCONCLUSIVE
    for trial in filled:
        withhold(_verdicts_by_bar(estimator, estimates(trial.estimator, reference)) != _ACCEPT, trial.doubt.finding)
    for baseline in gate_result.found:
        if baseline != reference and (verdicts == _ACCEPT).any():
            beside = estimates(estimator, baseline)
            if baseline not in estimator.plan.doubtful_baselines:
                withhold(beside.high < 0, f"is worse than {baseline}", _REJECT)
            withhold(beside.estimate <= 0, f"does not beat {baseline}")
    accepted, test = np.flatnonzero(verdicts == _ACCEPT), gate_result.found[reference][model].test
    unfit = (verdicts == _REJECT) | np.isnan(found.estimate)
    for at, alone in zip(accepted, _segment_estimators(estimator, accepted, [model, reference]), strict=True):
        if check_of_break := recent_break(alone, task, model, reference, replace(found.column(int(at)), test=test)):
            verdicts[at], obstacles[at], unfit[at] = _INCONCLUSIVE, check_of_break.finding, True
    return _Judged(found, verdicts, obstacles, unfit)


def _segment_estimators(estimator: Estimator, segments: np.ndarray, models: Sequence[str]) -> list[Estimator]:
    """For each of these segments, an estimator that has only its sums."""
    if not len(segments):
        return []
    grouped = estimator.grouped_by[estimator.plan.policy.by]
    groups, keys = split_by(grouped.segments[1], len(grouped.segments[0])), grouped.sums.keys.drop("segment")
    arrays = {name: array for name, array in grouped.sums.arrays.items() if name[0] in ("", *models)}
    each = (Sums(keys[groups[at]], {name: own[:, groups[at]] for name, own in arrays.items()}) for at in segments)
    return [replace(estimator, grouped_by={None: GroupedSums(sums, grouped.exclusions)}) for sums in each]
