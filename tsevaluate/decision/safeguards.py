"""Reasons not to accept a candidate yet, however good its interval: the rows behind it may not tell the whole story."""

from collections.abc import Iterator

from tsevaluate.decision.ledger import Ledger
from tsevaluate.decision.record import Check
from tsevaluate.decision.subject import Subject
from tsevaluate.decision.wording import figure, percent, plural

FEWEST_COSTLY_ERRORS = 5


def missing_evidence(ledger: Ledger, subject: Subject, candidate: str, any_reference: bool) -> Iterator[Check]:
    plan, metric = ledger.plan, ledger.plan.objective

    def lacking(name: str, finding: str) -> Check:
        return Check(name=name, kind="evidence", status="unsure", finding=finding)

    if not any_reference:
        yield lacking("something to compare with", "has neither an incumbent nor a baseline to beat: give a history")
    if candidate in plan.skipped:
        yield lacking("skips at most 1% of the rows", f"skips {percent(plan.skipped[candidate])} of the rows")
    if subject.kind != "trading" and not plan.policy.candidates and candidate not in plan.survey.unlike:
        finding = "equals the actuals, so it may be a copy of them: if it is a forecast, name it as a candidate"
        yield lacking("is not a copy of the actuals", finding)
    if subject.costly_errors and (block := ledger.block([candidate])):
        count = round(block.of(candidate, subject.costly_errors)[1].sum())
        if count < FEWEST_COSTLY_ERRORS:
            finding = f"has {plural(count, 'error')} on the costly side, too few to show what such errors cost"
            yield lacking(f"at least {FEWEST_COSTLY_ERRORS} errors on the costly side", finding)
    if candidate in ledger.beyond:
        own, other = (metric.value(sums) for sums in ledger.beyond[candidate])
        allowed = (plan.policy.objective.max_worse or 0) * abs(metric.as_loss(other))
        if metric.as_loss(own) > metric.as_loss(other) + allowed:
            scores = f"{figure(own, metric.unit)} against {figure(other, metric.unit)}"
            finding = f"is worse once the rows that other candidates lack are counted ({metric.title} {scores})"
            yield lacking(f"no worse than {plan.incumbent} on all the rows that they share", finding)
    if not plan.policy.objective.metric and (finding := worse_where_unscored(ledger, candidate)):
        yield lacking(f"no worse where {metric.title} is undefined", finding)


def worse_where_unscored(ledger: Ledger, candidate: str) -> str:
    """A scaled error cannot see a series that never moves, however much is forecast for it."""
    plan = ledger.plan
    if not (plan.unscored and plan.incumbent):
        return ""
    found = ledger.estimates(plan.unscored, [candidate], plan.incumbent)[candidate]
    worse = found.high < 0 or found.value > 10 * found.reference > 0  # those rows may all lie at a few origins
    return f"has larger errors than {plan.incumbent} on the rows where {plan.objective.title} is undefined" * bool(
        worse
    )
