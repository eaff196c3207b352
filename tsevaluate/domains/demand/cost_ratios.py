"""Would the verdict stand if a shortage cost more, or less, than the policy says?"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.estimates.grouped_sums import GroupedSums
from tsevaluate.decision.estimates.origin_sums import rows_left_out, units
from tsevaluate.decision.judging.criteria import Phrases, against
from tsevaluate.decision.judging.gate import VERDICTS
from tsevaluate.decision.planning.plan import Plan
from tsevaluate.decision.results.record import CostRatio
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.groups import Groups
from tsevaluate.scoring.metrics.demand import COSTLY_EXTRA
from tsevaluate.scoring.parts import Parts
from tsevaluate.scoring.sums import Sums, reduce

COST_RATIOS = (1, 2, 4, 9, 19)


def cost_ratios(parts: Parts, estimator: Estimator, candidate: str, reference: str) -> list[CostRatio]:
    """The comparison again, for each ratio. There are none where costs vary by row, or against a baseline."""
    by_part = parts.map(partial(_sums_by_ratio, plan=estimator.plan, pair=(candidate, reference)))
    return [
        _cost_ratio(estimator, ratio, Sums.merge([part[ratio] for part in by_part]), candidate, reference)
        for ratio in by_part[0]
    ]


def _sums_by_ratio(context: ScoringContext, plan: Plan, pair: tuple[str, str]) -> dict[float, Sums]:
    metrics = plan.objective, COSTLY_EXTRA
    wanted = [("", plan.sizes(context)), *((model, metric) for model in pair for metric in metrics)]
    groups = Groups.of([units(context, plan)], len(context.table)).without(rows_left_out(context, plan, pair))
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
    others = {
        ratio: context.changed(
            ("order", "shortage_cost"), settings=replace(settings, shortage_cost=ratio * excess), whole=None
        )
        for ratio in map(float, COST_RATIOS)
        if ratio != shortage / excess
    }
    stocked = [ratio for ratio, other in others.items() if other.order_level is not None]
    for model in pair if stocked and settings.forecasts_are == "means" else ():
        if model not in context.table.quantiles:  # one look at its errors gives the safety stock at every level
            orders = context.raised(model, np.array([[others[ratio].order_level] for ratio in stocked]))
            for ratio, order in zip(stocked, orders, strict=True):
                others[ratio] = replace(others[ratio], supplied={**others[ratio].supplied, ("order", model): order})
    yield from sorted({**others, shortage / excess: context}.items())


def _cost_ratio(estimator: Estimator, ratio: float, sums: Sums, candidate: str, reference: str) -> CostRatio:
    plan = replace(estimator.plan, costly_extras=[COSTLY_EXTRA])
    alone = Estimator(plan, estimator.inference, {None: GroupedSums(sums)})
    found = alone.estimates(plan.objective, [candidate], reference)[candidate]
    check = against(plan.policy.objective, Phrases(plan.objective, plan.policy.alpha), found, reference, "objective")
    figures = {"improvement": found.estimate, "low": found.low, "high": found.high}
    return CostRatio(ratio=ratio, reference_value=found.reference, verdict=VERDICTS[check.status], **figures)
