"""Each model's result with its interval, and each candidate against each reference."""

from dataclasses import replace

from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.estimates.inference import Estimate
from tsevaluate.decision.judging.criteria import is_relative
from tsevaluate.decision.judging.task import GateResult
from tsevaluate.decision.results.record import Comparison, Standing
from tsevaluate.decision.results.wording import known


def standings(estimator: Estimator, gate_result: GateResult, recommended: str | None) -> list[Standing]:
    plan, models = estimator.plan, gate_result.ranking
    beaten = _beaten(estimator, gate_result, recommended)
    scores = estimator.estimates(plan.objective, models, among=1)
    return [
        Standing(
            model=model,
            role="incumbent" if model == plan.incumbent else "candidate" if model in plan.candidates else "baseline",
            value=scores[model].value,
            low=_floored(estimator, scores[model].low),
            high=scores[model].high,
            rows=int(scores[model].rows),
            partial=estimator.partial(model),
            in_confidence_set=known(scores[model].value) and model not in beaten,
        )
        for model in models
    ]


def _beaten(estimator: Estimator, gate_result: GateResult, recommended: str | None) -> set[str]:
    """The models outside the confidence set: significantly worse than the leader, or than a reference at the gate.

    The truly best model is excluded only if it loses a comparison by chance. To limit that, the candidates share half
    of alpha, as they do in the gate, and the other models share the rest. Unlike a bootstrap, this holds with few
    origins.
    """
    plan, (leader, *rest) = estimator.plan, gate_result.ranking
    opponents = plan.n_comparisons if leader in plan.candidates else plan.n_comparisons + len(plan.baselines)
    # Steadier versions only narrow an interval, so they are tried only for the models that the plain test leaves in.
    plain = replace(estimator, inference=replace(estimator.inference, tries_steadier_versions=False))
    behind = plain.estimates(plan.objective, rest, leader, among=opponents)
    left_in = [model for model, own in behind.items() if own.high >= 0 and not own.resampled]
    behind |= estimator.estimates(plan.objective, left_in, leader, among=opponents)
    beaten = {model for model in rest if behind[model].high < 0}
    beaten |= {model for found in gate_result.found.values() for model, own in found.items() if own.high < 0}
    if plan.incumbent and recommended in gate_result.found.get(plan.incumbent, ()):
        if gate_result.found[plan.incumbent][str(recommended)].low > 0:
            beaten.add(plan.incumbent)
    elif plan.incumbent and recommended != plan.incumbent:  # a baseline is recommended only if it clearly beats it
        beaten.add(plan.incumbent)
    return beaten - {recommended}


def _floored(estimator: Estimator, low: float) -> float:
    """Raise an interval's lower end to zero, for the built-in errors and costs, which cannot be negative."""
    metric = estimator.plan.objective
    return 0.0 if low < 0 and metric.relative and not metric.higher_is_better and metric.best is None else low


def comparisons(estimator: Estimator, gate_result: GateResult) -> list[Comparison]:
    return [
        _comparison(estimator, candidate, reference, found)
        for candidate in estimator.plan.candidates
        for reference, estimates in gate_result.found.items()
        if (found := estimates[candidate]).rows
    ]


def rivals(estimator: Estimator, gate_result: GateResult) -> list[Comparison]:
    return [
        _comparison(estimator, gate_result.focus.candidate, rival, found) for rival, found in gate_result.rivals.items()
    ]


def _comparison(estimator: Estimator, candidate: str, reference: str, found: Estimate) -> Comparison:
    metric = estimator.plan.objective
    return Comparison(
        candidate=candidate,
        reference=reference,
        metric=metric.name,
        improvement=found.estimate,
        low=found.low,
        high=found.high,
        pvalue=found.pvalue,
        reference_value=found.reference,
        relative=is_relative(metric, found),
        total=_total(estimator, candidate, reference, found.estimate),
        rows=int(found.rows),
        partial=estimator.partial(candidate, reference),
    )


def _total(estimator: Estimator, candidate: str, reference: str, improvement: float) -> float | None:
    """The money over the whole test. A period is only paid for once, however many windows forecast it."""
    metric, subset = estimator.plan.objective, estimator.subset([candidate, reference])
    objective = estimator.plan.policy.objective
    scaled = objective.hierarchy or objective.price or objective.weight == "volume"  # such sums are not money
    if subset is None or metric.unit != "money" or not metric.is_mean or scaled:
        return None
    return improvement * subset.of(candidate, metric)[0].sum() / estimator.repeats
