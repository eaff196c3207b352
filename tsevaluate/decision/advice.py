"""Which model to use from now on. A candidate can fail the gate, and the incumbent still be the wrong one to keep."""

from dataclasses import dataclass

from tsevaluate.decision.constraints import Facts, constraint_checks
from tsevaluate.decision.criteria import Phrases, against
from tsevaluate.decision.gate import Ruling
from tsevaluate.decision.inference import Estimate
from tsevaluate.decision.ledger import Ledger
from tsevaluate.decision.ranking import rows_of
from tsevaluate.decision.recent_break import recent_break
from tsevaluate.decision.subject import Subject


@dataclass(frozen=True)
class Advice:
    model: str | None
    headline: str
    sentence: str = ""  # why, where it is to switch to a model that was not accepted


def advise(ledger: Ledger, subject: Subject, ruling: Ruling, facts: Facts) -> Advice:
    plan, focus = ledger.plan, ruling.focus.candidate
    incumbent = plan.incumbent
    if ruling.verdict == "accept":
        return Advice(focus, f"Replace {incumbent} with {focus}" if incumbent else f"Use {focus}")
    if incumbent is None:
        baseline = next((model for model in ruling.ranking if model in plan.baselines), None)
        if ruling.verdict == "inconclusive":
            return Advice(baseline, "No model is shown to beat the naive baselines")
        return Advice(baseline, f"Do not use {focus}" if len(plan.candidates) == 1 else "Use none of these models")
    better = _better_candidates(ruling, incumbent) | _better_baselines(ledger, subject, incumbent, facts)
    if not better:
        return Advice(
            incumbent, f"Keep {incumbent} for now" if ruling.verdict == "inconclusive" else f"Keep {incumbent}"
        )
    best = min(better, key=ruling.ranking.index)
    finding = Phrases(plan.objective, plan.policy.alpha).difference(better[best], incumbent)
    subject_of_sentence = f"The {best} baseline" if best in plan.baselines else best
    return Advice(best, f"Switch from {incumbent} to {best}", f"{subject_of_sentence} {finding}.")


def _better_candidates(ruling: Ruling, incumbent: str) -> dict[str, Estimate]:
    """Those that clearly beat the incumbent, and that only a baseline keeps from being accepted."""
    found = ruling.found.get(incumbent, {})
    return {
        outcome.candidate: found[outcome.candidate]
        for outcome in ruling.outcomes
        if all(check.status in ("pass", "condition") for check in outcome.checks if check.kind != "baseline")
        and outcome.candidate in found
        and found[outcome.candidate].low > 0
    }


def _better_baselines(ledger: Ledger, subject: Subject, incumbent: str, facts: Facts) -> dict[str, Estimate]:
    """Those that clear the bar and the constraints as a candidate must, allowing for the number of both."""
    plan = ledger.plan
    ahead = [name for name in plan.baselines if ledger.improvement(name, incumbent) > 0]
    ahead = [name for name in ahead if 2 * rows_of(ledger, name) >= rows_of(ledger, incumbent)]
    if not ahead:
        return {}
    among, phrases = plan.field + len(plan.baselines), Phrases(plan.objective, plan.policy.alpha)
    found = ledger.estimates(plan.objective, ahead, incumbent, among=among)
    uncensored = ledger.uncensored().estimates(plan.objective, ahead, incumbent, among=among)
    checks = constraint_checks(ledger, ahead, facts)
    return {
        name: found[name]
        for name in ahead
        if found[name].low > 0
        and uncensored[name].low > 0
        and against(plan.policy.objective, phrases, found[name], incumbent, "objective").status == "pass"
        and all(check.status in ("pass", "condition") for check in checks[name])
        and not recent_break(ledger, subject, name, incumbent, found[name])
    }
