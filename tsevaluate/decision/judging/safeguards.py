"""Reasons not to accept a candidate yet, however good its interval: the rows behind it may not tell the whole story."""

from collections.abc import Iterator

from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.planning.plan import Plan
from tsevaluate.decision.results.record import Check, Status
from tsevaluate.decision.results.wording import percent

_FAR_WORSE = 10  # times the incumbent's error, which counts as worse whatever the interval


def missing_evidence(estimator: Estimator, candidate: str, any_reference: bool) -> Iterator[Check]:
    plan, metric = estimator.plan, estimator.plan.objective

    def lacking(name: str, finding: str) -> Check:
        return Check(name=name, kind="evidence", status="unsure", finding=finding)

    if not any_reference:
        yield lacking("something to compare with", "has neither an incumbent nor a baseline to beat: give a history")
    if skips := plan.skipped.get(candidate):
        name, finding = (
            f"skips at most {percent(skips.limit)} of {skips.of}",
            f"skips {percent(skips.share)} of {skips.of}",
        )
        yield Check(name=name, kind="evidence", status="unsure", finding=finding, doubt="skipped rows")
    if finding := _worse_where_unscored(estimator, candidate):
        yield lacking(f"no worse where {metric.title} is undefined", finding)


def look_ahead_checks(plan: Plan, candidate: str) -> list[Check]:
    """Naming a candidate says that it is real. The check then passes, and still says what was seen."""
    if candidate not in plan.look_ahead:
        return []
    status: Status = "pass" if plan.policy.candidates else "unsure"
    finding = f"{plan.look_ahead[candidate]}, which suggests look-ahead"
    if not plan.policy.candidates:
        finding += ": if it is real, name it as a candidate"
    why = "It was named as a candidate, so it is taken as real." if plan.policy.candidates else ""
    name = "is not look-ahead"
    return [Check(name=name, kind="evidence", status=status, finding=finding, derivation=why, doubt="look-ahead")]


def _worse_where_unscored(estimator: Estimator, candidate: str) -> str:
    """MAPE cannot see a zero, nor a scaled error a series that never moves, however much is forecast for it."""
    plan = estimator.plan
    if not (plan.unscored and plan.incumbent):
        return ""
    found = estimator.estimates(plan.unscored, [candidate], plan.incumbent)[candidate]
    # Those rows may all lie at a few origins, too few for an interval to show anything.
    worse = found.high < 0 or found.value > _FAR_WORSE * found.reference > 0
    if not worse:
        return ""
    return (
        f"has larger errors than {plan.incumbent} on the rows where {plan.objective.title} is undefined "
        "(a metric such as WAPE counts them all)"
    )
