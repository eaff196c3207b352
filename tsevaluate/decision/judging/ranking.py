"""The models from best to worst, where some have rows that others lack."""

import math

from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.planning.sizes import SIZE


def rows_of(estimator: Estimator, model: str) -> int:
    subset = estimator.subset([model])
    return int(subset.of("", SIZE)[0].sum()) if subset else 0


def ranking(estimator: Estimator) -> list[str]:
    """Order the models by their gain on the best model that has the most rows, each on the rows that the two share.

    A model that skips rows may have left out the hard ones, and one with under half the rows is hardly known. Both go
    last.
    """
    plan = estimator.plan
    rows = {model: count for model in plan.models if (count := rows_of(estimator, model))}
    most = max(rows.values())
    anchor = min((model for model in rows if rows[model] == most), key=estimator.loss)

    def place(model: str) -> tuple[bool, float]:
        return model in plan.skipped or 2 * rows[model] < most, _shortfall(estimator, model, anchor)

    return sorted(rows, key=place)


def _shortfall(estimator: Estimator, model: str, anchor: str) -> float:
    """How much worse a model is than the anchor on the rows that they share: as a share, where that makes sense."""
    metric, own, other = estimator.plan.objective, estimator.loss(model), estimator.loss(anchor)
    as_share = metric.relative and 0 < other < math.inf
    if estimator.partial(model, anchor):
        if (subset := estimator.subset([model, anchor])) is None:
            return math.inf
        own, other = metric.as_loss(metric.pooled(subset.beside([model, anchor], metric))).tolist()
    shortfall = (own - other) / other if as_share and other else own - other
    return math.inf if math.isnan(shortfall) else shortfall
