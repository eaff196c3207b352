"""The models from best to worst, where some have rows that others lack."""

import math

from tsevaluate.decision.ledger import Ledger
from tsevaluate.decision.sizes import SIZE


def rows_of(ledger: Ledger, model: str) -> int:
    block = ledger.block([model])
    return int(block.of("", SIZE)[0].sum()) if block else 0


def ranking(ledger: Ledger) -> list[str]:
    """A score on other rows says nothing of rank, so each model is placed by its gain on the best complete one.

    One that skips rows may have left out the hard ones, and one with under half the rows is hardly known: they go last.
    """
    plan = ledger.plan
    rows = {model: count for model in plan.models if (count := rows_of(ledger, model))}
    most = max(rows.values())
    anchor = min((model for model in rows if rows[model] == most), key=ledger.loss)

    def place(model: str) -> tuple[bool, float]:
        return model in plan.skipped or 2 * rows[model] < most, _shortfall(ledger, model, anchor)

    return sorted(rows, key=place)


def _shortfall(ledger: Ledger, model: str, anchor: str) -> float:
    """How much worse a model is than the anchor on the rows that they share: as a share, where that makes sense."""
    metric, own, other = ledger.plan.objective, ledger.loss(model), ledger.loss(anchor)
    as_share = metric.relative and 0 < other < math.inf
    if ledger.partial(model, anchor):
        if (block := ledger.block([model, anchor])) is None:
            return math.inf
        own, other = metric.as_loss(metric.pooled(block.beside([model, anchor], metric))).tolist()
    shortfall = (own - other) / other if as_share and other else own - other
    return math.inf if math.isnan(shortfall) else shortfall
