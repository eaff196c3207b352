"""Each model's result with its interval, and each candidate against each reference."""

from tsevaluate.decision.criteria import is_relative
from tsevaluate.decision.gate import Ruling
from tsevaluate.decision.inference import Estimate
from tsevaluate.decision.ledger import Ledger
from tsevaluate.decision.record import Comparison, Standing
from tsevaluate.decision.wording import known


def standings(ledger: Ledger, ruling: Ruling, recommended: str | None) -> list[Standing]:
    plan, models = ledger.plan, ruling.ranking
    beaten = _beaten(ledger, ruling, recommended)
    scores = ledger.estimates(plan.objective, models, among=1)
    return [
        Standing(
            model=model,
            role="incumbent" if model == plan.incumbent else "candidate" if model in plan.candidates else "baseline",
            value=scores[model].value,
            low=_floored(ledger, scores[model].low),
            high=scores[model].high,
            rows=int(scores[model].rows),
            partial=ledger.partial(model),
            in_confidence_set=known(scores[model].value) and model not in beaten,
        )
        for model in models
    ]


def _beaten(ledger: Ledger, ruling: Ruling, recommended: str | None) -> set[str]:
    """The models that cannot be the best: those worse beyond doubt than the leader, or than a reference at the gate.

    The true best can leave only by losing a comparison. The candidates share half of alpha as its opponents, just as
    they do in the gate, and the other models share the rest. Unlike a bootstrap, that holds with few origins.
    """
    plan, (leader, *rest) = ledger.plan, ruling.ranking
    opponents = plan.field if leader in plan.candidates else plan.field + len(plan.baselines)
    behind = ledger.estimates(plan.objective, rest, leader, among=opponents)
    beaten = {model for model in rest if behind[model].high < 0}
    beaten |= {model for found in ruling.found.values() for model, own in found.items() if own.high < 0}
    if plan.incumbent and recommended in ruling.found.get(plan.incumbent, ()):
        if ruling.found[plan.incumbent][str(recommended)].low > 0:
            beaten.add(plan.incumbent)
    elif plan.incumbent and recommended != plan.incumbent:  # a baseline is recommended only if it clearly beats it
        beaten.add(plan.incumbent)
    return beaten - {recommended}


def _floored(ledger: Ledger, low: float) -> float:
    """The errors and costs that ship cannot be negative, however wide an interval is."""
    metric = ledger.plan.objective
    return 0.0 if low < 0 and metric.relative and not metric.higher_is_better and metric.best is None else low


def comparisons(ledger: Ledger, ruling: Ruling) -> list[Comparison]:
    return [
        _comparison(ledger, candidate, reference, found)
        for candidate in ledger.plan.candidates
        for reference, estimates in ruling.found.items()
        if (found := estimates[candidate]).rows
    ]


def rivals(ledger: Ledger, ruling: Ruling) -> list[Comparison]:
    return [_comparison(ledger, ruling.focus.candidate, rival, found) for rival, found in ruling.rivals.items()]


def _comparison(ledger: Ledger, candidate: str, reference: str, found: Estimate) -> Comparison:
    metric = ledger.plan.objective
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
        total=_total(ledger, candidate, reference, found.estimate),
        rows=int(found.rows),
        partial=ledger.partial(candidate, reference),
    )


def _total(ledger: Ledger, candidate: str, reference: str, improvement: float) -> float | None:
    """The money over the whole test. A period is only paid for once, however many windows forecast it."""
    metric, block = ledger.plan.objective, ledger.block([candidate, reference])
    objective = ledger.plan.policy.objective
    scaled = objective.hierarchy or objective.price or objective.weight == "volume"  # such sums are not money
    if block is None or metric.unit != "money" or not metric.is_mean or scaled:
        return None
    return improvement * block.of(candidate, metric)[0].sum() / ledger.repeats
