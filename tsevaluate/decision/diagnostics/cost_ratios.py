"""Would the verdict stand if a shortage cost more, or less, than the policy says?"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.estimates.grouped_sums import GroupedSums
from tsevaluate.decision.judging.criteria import Phrases, against
from tsevaluate.decision.judging.gate import VERDICTS
from tsevaluate.decision.planning.sizes import SIZE
from tsevaluate.decision.results.record import CostRatio
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.groups import Column, Groups
from tsevaluate.scoring.metric import Metric
from tsevaluate.scoring.metrics.demand import COSTLY_EXTRA
from tsevaluate.scoring.sums import Sums, reduce

COST_RATIOS = (1, 2, 4, 9, 19)


def sums_by_ratio(
    context: ScoringContext, cost: Metric, pair: tuple[str, str], unit: Column, left_out: np.ndarray | None
) -> dict[float, Sums]:
    wanted = [("", SIZE), *((model, metric) for model in pair for metric in (cost, COSTLY_EXTRA))]
    groups = Groups.of([unit], len(context.table)).without(left_out)
    return {ratio: reduce(changed, wanted, [groups])[0] for ratio, changed in _at_other_costs(context, pair)}


def _at_other_costs(context: ScoringContext, pair: tuple[str, str]) -> Iterator[tuple[float, ScoringContext]]:
    """The same rows under each ratio of shortage cost to excess cost."""
    settings = context.settings
    shortage, excess = settings.shortage_cost, settings.excess_cost
    if (
        isinstance(shortage, str)
        or isinstance(excess, str)
        or not (shortage and excess)
        or pair[1] in context.baselines
    ):
        return
    kept = {key: column for key, column in context.made.items() if key[0] not in ("order", "shortage_cost")}
    others = {
        ratio: replace(context, settings=replace(settings, shortage_cost=ratio * excess), made=dict(kept), whole=None)
        for ratio in map(float, COST_RATIOS)
        if ratio != shortage / excess
    }
    stocked = [
        other for other in others.values() if other.order_level is not None and settings.forecasts_are == "means"
    ]
    for model in pair if stocked else ():
        if model not in context.table.quantiles:  # one look at its errors gives the safety stock at every level
            orders = context.raised(model, np.array([[other.order_level] for other in stocked]))
            for other, order in zip(stocked, orders, strict=True):
                other.made["order", model] = order
    yield from sorted({**others, shortage / excess: context}.items())


def cost_ratio(estimator: Estimator, ratio: float, sums: Sums, candidate: str, reference: str) -> CostRatio:
    plan = replace(estimator.plan, costly_extras=[COSTLY_EXTRA])
    alone = Estimator(plan, estimator.inference, {None: GroupedSums(sums)})
    found = alone.estimates(plan.objective, [candidate], reference)[candidate]
    check = against(plan.policy.objective, Phrases(plan.objective, plan.policy.alpha), found, reference, "objective")
    figures = {"improvement": found.estimate, "low": found.low, "high": found.high}
    return CostRatio(ratio=ratio, reference_value=found.reference, verdict=VERDICTS[check.status], **figures)
