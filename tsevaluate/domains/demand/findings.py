"""What the gate asks, and what the record shows, where forecasts are judged as orders or by one quantile."""

from collections.abc import Iterator, Sequence

from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.judging.task import Findings, GateResult
from tsevaluate.decision.results.record import Check
from tsevaluate.decision.results.wording import known, percent, plural
from tsevaluate.domains.demand.cost_ratios import cost_ratios
from tsevaluate.scoring.metric import Metric
from tsevaluate.scoring.metrics.demand import SERVICE_SHORTFALL, SERVICE_TARGET
from tsevaluate.scoring.parts import Parts

FEWEST_COSTLY_ERRORS = 5
_COVERAGE_SLACK = 0.25  # a range may miss its coverage by this much of the lesser of that and one minus that
_SERVICE_SLACK = 0.01  # a smaller shortfall in the share of periods covered is not worth a word


def costly_error_checks(
    costly_errors: Metric, estimator: Estimator, candidates: Sequence[str]
) -> dict[str, list[Check]]:
    """A candidate that has hardly erred on the costly side has not shown what such errors cost."""
    checks = {}
    for candidate in candidates:
        subset = estimator.subset([candidate])
        if subset and (count := round(subset.of(candidate, costly_errors)[1].sum())) < FEWEST_COSTLY_ERRORS:
            name = f"at least {FEWEST_COSTLY_ERRORS} errors on the costly side"
            finding = f"has {plural(count, 'error')} on the costly side, too few to show what such errors cost"
            checks[candidate] = [Check(name=name, kind="evidence", status="unsure", finding=finding)]
    return checks


def demand_findings(parts: Parts, estimator: Estimator, gate_result: GateResult) -> Findings:
    plan, focus, reference = estimator.plan, gate_result.focus.candidate, gate_result.reference
    risks, ratios = list[str](), []
    if SERVICE_SHORTFALL in plan.also:
        risks += _missed_service(estimator, plan.policy.with_incumbent([focus]))
    risks += _missed_coverage(estimator, focus)
    if plan.objective.name == "cost" and reference and known(gate_result.lead.estimate):
        ratios = cost_ratios(parts, estimator, focus, reference)
    return Findings(risks=risks, cost_ratios=ratios)


def _missed_service(estimator: Estimator, models: Sequence[str]) -> Iterator[str]:
    for model, found in estimator.estimates(SERVICE_SHORTFALL, models, among=1).items():
        if found.estimate > _SERVICE_SLACK and not found.low <= 0:
            aim = estimator.score(model, SERVICE_TARGET)
            yield (
                f"{model} misses its service target: its orders covered demand in {percent(aim - found.estimate)} of "
                f"periods, and its safety stock aimed for {percent(aim)}."
            )


def _missed_coverage(estimator: Estimator, model: str) -> Iterator[str]:
    """The range or quantile that is furthest from what it claims, if that is clearly far."""
    claims = {metric.name: (metric, metric.best) for metric in estimator.plan.shown if metric.covers and metric.best}
    misses = {name: abs(estimator.score(model, metric) - claim) for name, (metric, claim) in claims.items()}
    if not (misses and known(*misses.values())):
        return
    metric, claim = claims[max(misses, key=misses.__getitem__)]
    found = estimator.estimates(metric, [model], among=len(claims))[model]
    if misses[metric.name] > _COVERAGE_SLACK * min(claim, 1 - claim) and (found.high < claim or found.low > claim):
        held = "held" if metric.covers == "range" else "lay at or above"
        yield (
            f"The {percent(claim)} {metric.covers} of {model} cannot be taken at its word: it {held} "
            f"{percent(found.estimate)} of the actuals."
        )
