"""Which model to use from now on. A candidate can fail the gate, and the incumbent still be the wrong one to keep."""

from dataclasses import dataclass

from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.estimates.inference import Estimate
from tsevaluate.decision.judging.constraints import Facts, constraint_checks
from tsevaluate.decision.judging.criteria import Phrases, against
from tsevaluate.decision.judging.ranking import rows_of
from tsevaluate.decision.judging.recent_break import recent_break
from tsevaluate.decision.judging.task import EvaluationTask, GateResult


@dataclass(frozen=True)
class Advice:
    model: str | None
    headline: str
    sentence: str = ""  # why, where it is to switch to a model that was not accepted


def advise(estimator: Estimator, task: EvaluationTask, gate_result: GateResult, facts: Facts) -> Advice:
    plan, focus = estimator.plan, gate_result.focus.candidate
    incumbent = plan.incumbent
    if gate_result.verdict == "accept":
        return Advice(focus, f"Replace {incumbent} with {focus}" if incumbent else f"Use {focus}")
    if incumbent is None:
        baseline = next((model for model in gate_result.ranking if model in plan.baselines), None)
        if gate_result.verdict == "inconclusive":
            return Advice(baseline, "No model is shown to beat the naive baselines")
        return Advice(baseline, f"Do not use {focus}" if len(plan.candidates) == 1 else "Use none of these models")
    better = _better_candidates(gate_result, incumbent) | _better_baselines(estimator, task, incumbent, facts)
    if not better:
        return Advice(
            incumbent, f"Keep {incumbent} for now" if gate_result.verdict == "inconclusive" else f"Keep {incumbent}"
        )
    best = min(better, key=gate_result.ranking.index)
    finding = Phrases(plan.objective, plan.policy.alpha).difference(better[best], incumbent)
    subject_of_sentence = f"The {best} baseline" if best in plan.baselines else best
    if best in task.stocked and plan.objective.reads == "order":
        subject_of_sentence += ", with a safety stock on top,"
    sentence, table = f"{subject_of_sentence} {finding}.", task.parts.head.table
    if best in plan.baselines and table.horizon_assumed:
        sentence += " That holds if each forecast was made only one period ahead."
    return Advice(best, f"Switch from {incumbent} to {best}", sentence)


def _better_candidates(gate_result: GateResult, incumbent: str) -> dict[str, Estimate]:
    """Those that clearly beat the incumbent, and that only a baseline keeps from being accepted."""
    found = gate_result.found.get(incumbent, {})
    return {
        outcome.candidate: found[outcome.candidate]
        for outcome in gate_result.outcomes
        if all(check.status in ("pass", "condition") for check in outcome.checks if check.kind != "baseline")
        and outcome.candidate in found
        and found[outcome.candidate].low > 0
    }


def _better_baselines(estimator: Estimator, task: EvaluationTask, incumbent: str, facts: Facts) -> dict[str, Estimate]:
    """Those that clear the bar and the constraints as a candidate must, allowing for the number of both."""
    plan = estimator.plan
    fair = [name for name in plan.baselines if name not in plan.doubtful_baselines]
    ahead = [name for name in fair if estimator.improvement(name, incumbent) > 0]
    ahead = [name for name in ahead if 2 * rows_of(estimator, name) >= rows_of(estimator, incumbent)]
    if not ahead:
        return {}
    among, phrases = plan.n_comparisons + len(plan.baselines), Phrases(plan.objective, plan.policy.alpha)
    found = estimator.estimates(plan.objective, ahead, incumbent, among=among)
    uncensored = estimator.uncensored().estimates(plan.objective, ahead, incumbent, among=among)
    checks = constraint_checks(estimator, ahead, facts)
    return {
        name: found[name]
        for name in ahead
        if found[name].low > 0
        and uncensored[name].low > 0
        and against(plan.policy.objective, phrases, found[name], incumbent, "objective").status == "pass"
        and all(check.status in ("pass", "condition") for check in checks[name])
        and not recent_break(estimator, task, name, incumbent, found[name])
    }
