"""The gate: feasibility first, then the incumbent's bar, then the baselines, and last the choice among those left."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.estimates.inference import Estimate
from tsevaluate.decision.judging.blanks import with_blanks_filled
from tsevaluate.decision.judging.constraints import Facts, constraint_checks
from tsevaluate.decision.judging.criteria import Phrases, against, measured, worst
from tsevaluate.decision.judging.ranking import ranking
from tsevaluate.decision.judging.recent_break import recent_break
from tsevaluate.decision.judging.safeguards import look_ahead_checks, missing_evidence
from tsevaluate.decision.judging.task import EvaluationTask, GateResult
from tsevaluate.decision.planning.plan import Plan
from tsevaluate.decision.results.record import Check, Outcome, Status, Verdict
from tsevaluate.decision.results.wording import joined, known
from tsevaluate.decision.rules.policy import TieBreaker

VERDICTS: dict[Status, Verdict] = {"pass": "accept", "condition": "accept", "unsure": "inconclusive", "fail": "reject"}


def apply_gate(estimator: Estimator, task: EvaluationTask, facts: Facts) -> GateResult:
    """Give each candidate a verdict, and pick the focus: the candidate whose verdict is that of the whole."""
    plan = estimator.plan
    found, checks = _checks(estimator, task, facts)
    if estimator.censored_rows:
        _, others = _checks(estimator.uncensored(), task, facts)
        checks = {model: _with_censoring_check(own, others[model]) for model, own in checks.items()}
    checks = _with_doubts(estimator, task, _with_blank_checks(estimator, task, facts, checks))
    built = [baseline for baseline in plan.baselines if baseline in found]
    baselines = (
        "every naive baseline" if len(built) == len(plan.baselines) else "every naive baseline that could be built"
    )
    outcomes = [_outcome(task, model, checks[model], plan.incumbent, baselines) for model in plan.candidates]
    ranked = ranking(estimator)
    place = {model: at for at, model in enumerate(ranked)}
    in_order = sorted(outcomes, key=lambda outcome: place.get(outcome.candidate, len(place)))
    if accepted := [outcome.candidate for outcome in in_order if outcome.verdict == "accept"]:
        focus, choice = _choose(estimator, task, accepted, facts)
    else:
        focus, choice = _best_unaccepted(estimator, in_order), ""
    rest = [outcome.candidate for outcome in in_order if outcome.candidate != focus]
    behind = estimator.estimates(plan.objective, rest, focus, among=max(1, len(rest)))
    ahead = {model: own.reversed() for model, own in behind.items() if own.rows}
    choice = "; ".join(filter(None, [choice, _eliminated(estimator, outcomes, focus, ahead)]))
    chosen = outcomes[plan.candidates.index(focus)]
    reference = plan.incumbent or min(found, key=lambda name: found[name][focus].estimate, default=None)
    return GateResult(chosen.verdict, chosen, outcomes, found, choice, ahead, ranked, reference)


def breaks_a_constraint(outcome: Outcome) -> bool:
    return any(check.kind == "constraint" and check.status == "fail" for check in outcome.checks)


def _best_unaccepted(estimator: Estimator, in_order: Sequence[Outcome]) -> str:
    """The best within the constraints. If that is rejected, an inconclusive one that looks better comes first."""
    allowed = [outcome for outcome in in_order if not breaks_a_constraint(outcome)] or in_order
    best = allowed[0]
    for outcome in allowed if best.verdict == "reject" else ():
        if outcome.verdict == "inconclusive" and not estimator.improvement(outcome.candidate, best.candidate) <= 0:
            return outcome.candidate
    return best.candidate


def _eliminated(estimator: Estimator, outcomes: Sequence[Outcome], focus: str, ahead: dict[str, Estimate]) -> str:
    """A clause on the best rival that a constraint put out of the running, if the focus is still in it."""
    broken = {
        outcome.candidate: check.name
        for outcome in outcomes
        for check in reversed(outcome.checks)
        if check.kind == "constraint" and check.status == "fail"
    }
    rival = next((model for model in ahead if model in broken), None)
    if rival is None or focus in broken:
        return ""
    found, title = ahead[rival], estimator.plan.objective.title
    if found.low <= 0 <= found.high:
        return f'{rival} cannot be told apart from it on {title}, but breaks "{broken[rival]}"'
    if found.estimate < 0:
        return f'{rival} is better on {title}, but breaks "{broken[rival]}"'
    return f'{rival} breaks "{broken[rival]}"'


def _checks(
    estimator: Estimator, task: EvaluationTask, facts: Facts
) -> tuple[dict[str, dict[str, Estimate]], dict[str, list[Check]]]:
    """The improvements, by reference and then by candidate, and each candidate's checks."""
    plan, found = estimator.plan, _improvements(estimator)
    checks = constraint_checks(estimator, plan.candidates, facts)
    more = task.more_checks(estimator, plan.candidates) if task.more_checks else {}
    further = task.more_evidence(estimator, plan.candidates) if task.more_evidence else {}
    for candidate, own in checks.items():
        own += [*more.get(candidate, ()), *_comparison_checks(plan, task, found, candidate)]
        own += [*missing_evidence(estimator, candidate, bool(found)), *further.get(candidate, ())]
        own += look_ahead_checks(plan, candidate)
        for reference, estimates in found.items():
            if plan.incumbent in (reference, None) and not estimates[candidate].high < 0:
                own[:0] = filter(None, [recent_break(estimator, task, candidate, reference, estimates[candidate])])
    return found, checks


def _improvements(estimator: Estimator) -> dict[str, dict[str, Estimate]]:
    plan = estimator.plan
    references = [name for name in (plan.incumbent, *plan.baselines) if name and estimator.subset([name])]
    return dict(zip(references, estimator.against_each(plan.objective, plan.candidates, references), strict=True))


def _comparison_checks(
    plan: Plan, task: EvaluationTask, found: dict[str, dict[str, Estimate]], candidate: str
) -> Iterator[Check]:
    """The candidate against the incumbent and against each baseline."""
    phrases = Phrases(plan.objective, plan.policy.alpha)
    for reference, estimates in found.items():
        own = estimates[candidate]
        if reference == plan.incumbent:
            yield against(plan.policy.objective, phrases, own, reference, "objective")
        elif own.rows or not plan.incumbent:
            if plan.incumbent:
                check = _beats_baseline(phrases, own, reference, reference in task.stocked)
            else:
                check = against(plan.policy.objective, phrases, own, reference, "baseline")
            yield _if_made_a_step_ahead(check) if reference in plan.doubtful_baselines and own.rows else check


def _with_blank_checks(
    estimator: Estimator, task: EvaluationTask, facts: Facts, checks: dict[str, list[Check]]
) -> dict[str, list[Check]]:
    """An accept, or a failure against the incumbent, has to stand with the blanks filled in against it."""
    passed = {model: True for model, own in checks.items() if _accepts(own)}
    passed |= {model: False for model, own in checks.items() if _fails_objective(own)}
    result = dict(checks)
    for model, trials in with_blanks_filled(estimator, task, passed).items():
        for trial in trials:
            again = constraint_checks(trial.estimator, [model], facts)[model]
            again += _comparison_checks(trial.estimator.plan, task, _improvements(trial.estimator), model)
            if not (_accepts(again) if passed[model] else _fails_objective(again)):
                result[model] = [trial.doubt, *_failures_in_doubt(checks[model], ["objective"])]
    return result


def _accepts(checks: Sequence[Check]) -> bool:
    return all(VERDICTS[check.status] == "accept" for check in checks)


def _fails_objective(checks: Sequence[Check]) -> bool:
    return any(check.kind == "objective" and check.status == "fail" for check in checks)


def _with_doubts(estimator: Estimator, task: EvaluationTask, checks: dict[str, list[Check]]) -> dict[str, list[Check]]:
    """Where a comparison itself cannot be trusted, that comes first, and no rejection rests on the comparison."""
    result = dict(checks)
    for model, doubts in task.doubts(estimator, list(checks)).items() if task.doubts else ():
        if doubts:
            result[model] = [*doubts, *_failures_in_doubt(checks[model], ["objective", "baseline"])]
    return result


def _failures_in_doubt(checks: list[Check], kinds: Sequence[str]) -> list[Check]:
    return [replace(own, status="unsure") if own.kind in kinds and own.status == "fail" else own for own in checks]


def _beats_baseline(phrases: Phrases, found: Estimate, baseline: str, stocked: bool) -> Check:
    status: Status = "pass" if found.estimate > 0 else "fail" if found.high < 0 else "unsure"
    name = f"{phrases.metric.title} better than {baseline}"
    with_stock = stocked and phrases.metric.reads == "order"
    finding = phrases.difference(found, f"{baseline} plus safety stock" if with_stock else baseline)
    why = "The estimate must beat each naive baseline. Being significantly worse than one rejects."
    return measured(name, "baseline", status, finding, phrases.metric, found, 0.0, why)


def _if_made_a_step_ahead(check: Check) -> Check:
    """Where the horizon was only assumed, losing to the naive baseline is a doubt and no rejection."""
    if check.status == "pass":
        return check
    finding = f"{check.finding}, if the forecasts were made one step ahead: say how far ahead with --horizon"
    return replace(check, status="unsure", finding=finding)


def _with_censoring_check(checks: list[Check], uncensored: list[Check]) -> list[Check]:
    """Sales cut short by a stockout flatter a low forecast, so a verdict has to stand without them too."""
    first, second = (worst([check.status for check in own]) for own in (checks, uncensored))
    name = "the same verdict without censored rows"
    if VERDICTS[first] == VERDICTS[second]:
        return [*checks, Check(name=name, kind="evidence", status="pass", finding="gets the same verdict without them")]
    shown = next(
        (check for check in uncensored if check.status == second != "pass"),
        next((check for check in uncensored if check.kind in ("objective", "baseline")), uncensored[0]),
    )
    finding = f"gets another verdict on the rows that no stockout cut short, where it {shown.finding}"
    if not any(check.kind in ("objective", "baseline") for check in uncensored):
        finding = "has no row that a stockout did not cut short"
    if first == "fail":  # a rejection that rests on censored rows is not safe either
        checks = _failures_in_doubt(checks, ["objective", "baseline", "constraint"])
    doubt = Check(name=name, kind="evidence", status="unsure", finding=finding)
    return [*checks, doubt] if first == "unsure" else [doubt, *checks]  # the first doubt is the one in the reason


def _outcome(
    task: EvaluationTask, candidate: str, checks: list[Check], incumbent: str | None, baselines: str
) -> Outcome:
    """A candidate's verdict is that of its worst check. Its reason starts with the hardest comparison."""
    checks = task.revise_checks(checks) if task.revise_checks else checks
    status = worst([check.status for check in checks])
    binding = next((check for check in checks if check.status == status != "pass"), None)
    bars = [check for check in checks if check.kind == ("objective" if incumbent else "baseline")]
    hardest = min(bars, key=_gain, default=None)
    lead = binding if binding in bars else hardest
    clauses = [lead.finding] if lead else []
    if binding is None:
        kinds = {check.kind for check in checks}
        merits = {
            "meets every constraint": "constraint" in kinds,
            "stays within the loss that the policy allows": lead is not None and (lead.limit or 0) < 0,
            f"beats {baselines}": "baseline" in kinds,
        }
        extras = [merit for merit, holds in merits.items() if holds]
        reason = joined([*clauses, *extras])
    elif binding is lead:
        reason = binding.finding + _shortfall(binding)
    elif lead is None:
        reason = _obstacle(binding) if binding.kind == "constraint" else binding.finding
    else:
        gains = lead is not None and (lead.estimate or 0) > 0
        reason = (", but " if gains else ", and ").join([*clauses, _obstacle(binding)])
    accepted = VERDICTS[status] == "accept"
    return Outcome(
        candidate=candidate,
        verdict=VERDICTS[status],
        reason=f"{candidate} {reason}; {task.remark(checks)}." if task.remark else f"{candidate} {reason}.",
        binding=None if accepted or binding is None else binding.name,
        checks=checks,
    )


def _gain(check: Check) -> float:
    """The check's estimate, as a key that sorts an undefined one first."""
    return -math.inf if math.isnan(gain := check.estimate or 0) else gain


def _shortfall(check: Check) -> str:
    """A clause to follow a comparison's finding, on why it did not simply pass."""
    if not known(check.estimate) or check.low == check.high == check.limit == 0:
        return ""
    if not known(check.low, check.high):
        return ", but the evidence is too thin for an interval"
    if check.status == "condition":
        return f', and is accepted on condition that "{check.name}" is confirmed'
    if check.status == "fail":
        return f', and so fails "{check.name}"' if check.limit or (check.high or 0) >= 0 else ""
    return f', which leaves "{check.name}" in doubt' if check.limit else ", which could be chance"


def _obstacle(check: Check) -> str:
    if check.kind != "constraint":
        return f"it {check.finding}"
    if check.status == "condition":
        return f'is accepted on condition that "{check.name}" is confirmed: it {check.finding}'
    return f'{"breaks" if check.status == "fail" else "is not shown to meet"} "{check.name}": it {check.finding}'


def _choose(estimator: Estimator, task: EvaluationTask, accepted: Sequence[str], facts: Facts) -> tuple[str, str]:
    """The best of the accepted, unless a secondary criterion prefers one that cannot be told apart from it."""
    plan, best = estimator.plan, accepted[0]
    behind = estimator.estimates(plan.objective, accepted[1:], best, among=max(1, len(accepted) - 1))
    tied = [best, *(model for model, found in behind.items() if not found.high < 0)]
    breakers = plan.policy.tie_breakers or [TieBreaker(fact="complexity")]
    ranks = {model: [_tie_break_key(estimator, task, breaker, model, facts) for breaker in breakers] for model in tied}
    chosen, *rest = sorted(tied, key=ranks.__getitem__)
    rival = rest[0] if chosen == best and rest else best
    for breaker, ours, theirs in zip(breakers, ranks[chosen], ranks[rival], strict=True):
        if ours != theirs:
            return chosen, f"it cannot be told apart from {rival}, and is preferred on {breaker.metric or breaker.fact}"
    return chosen, ""


def _tie_break_key(estimator: Estimator, task: EvaluationTask, breaker: TieBreaker, model: str, facts: Facts) -> float:
    """Lower is preferred. A model that lacks the fact comes last."""
    value: Any
    if breaker.metric:
        metric = task.metric(breaker.metric)
        value = estimator.score(model, metric)
        value = value if breaker.prefer else metric.as_loss(value)
    else:
        value = facts.get(model, {}).get(str(breaker.fact))
    if value is None or isinstance(value, str) or not known(value):
        return math.inf
    higher = breaker.prefer == "higher" or (breaker.prefer is None and isinstance(value, bool))
    return -float(value) if higher else float(value)
