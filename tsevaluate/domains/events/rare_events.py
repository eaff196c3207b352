"""Many records with a handful of events are a handful of observations, and may not show what a model misses."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import gammaincinv, ndtri

from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.judging.criteria import bar, clears
from tsevaluate.decision.results.record import Check
from tsevaluate.decision.results.wording import number, plural
from tsevaluate.domains.events.evidence import scored_rows
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.stats.multiple_testing import level_of_look

FEWEST_OUTCOMES = 5  # of each kind
_ENOUGH_LOSSES = 10  # from here on, the interval's own allowance for skew does the job


def rare_event_checks(
    context: ScoringContext, estimator: Estimator, candidates: Sequence[str]
) -> dict[str, list[Check]]:
    plan, actual = estimator.plan, context.table.actual[scored_rows(context, estimator)]
    count, kind = min((int(actual.sum()), "event"), (int((1 - actual).sum()), "non-event"))
    if count < FEWEST_OUTCOMES:
        finding = f"is scored on {plural(count, kind)}, too few to show how it does on them"
        check = Check(name=f"at least {FEWEST_OUTCOMES} {kind}s", kind="evidence", status="unsure", finding=finding)
        return {candidate: [check] for candidate in candidates}
    costed = plan.objective.unit == "money" and plan.objective.reads == "flag"
    if not costed or plan.policy.objective.uncertainty == "estimate":
        return {}
    references = [plan.incumbent] if plan.incumbent else plan.baselines
    return {
        candidate: [check for reference in references for check in _unseen(context, estimator, candidate, reference)]
        for candidate in candidates
    }


def _unseen(context: ScoringContext, estimator: Estimator, candidate: str, reference: str) -> Iterator[Check]:
    """Check that a candidate's lead survives the costly errors that the sample may have missed by chance.

    A model that saves many cheap errors and risks a few costly ones looks safe until those few turn up. Their count is
    therefore raised to its Poisson upper bound.
    """
    plan = estimator.plan
    rows = scored_rows(context, estimator, candidate, reference)
    event = context.table.actual[rows] == 1
    own, other = (context.column("flag", model)[rows] for model in (candidate, reference))
    if event.all() or not event.any() or np.array_equal(own, other):
        return
    share = context.settings.prevalence or event.mean()
    sides = []
    for name, among, weight in (("miss_cost", event, share), ("false_alarm_cost", ~event, 1 - share)):
        sides.append(np.broadcast_to(context.shared(name), len(rows))[rows][among].mean() * weight / among.sum())
    misses = sides[0] >= sides[1]
    right, theirs = (flag[event] if misses else 1 - flag[~event] for flag in (own, other))
    losses = float(np.maximum(theirs - right, 0).sum())
    if losses >= _ENOUGH_LOSSES or not theirs.any():
        return
    found = estimator.estimates(plan.objective, [candidate], reference)[candidate]
    if not (test := found.test):
        return
    tail = level_of_look(test.alpha, test.n / test.overlap, test.standing) / 2
    hidden = float(gammaincinv(losses + 1, 1 - tail)) - losses
    error_cost = max(sides) * (1000 if plan.objective.name == "cost_per_1000" else 1)
    more = error_cost**2 * max(0, hidden**2 - ndtri(tail) ** 2 * losses)  # beyond what the interval allows already
    low = found.estimate - math.sqrt((found.estimate - found.low) ** 2 + more)
    objective, limit = plan.policy.objective, bar(plan.policy.objective, plan.objective, found)
    if clears(objective, found.low, limit) and not clears(objective, low, limit):
        errors = "misses" if misses else "false alarms"
        finding = (
            f"has too few {errors} that {reference} avoids ({number(losses)}) to show their cost: "
            f"{math.ceil(hidden)} more could be chance, and would put its lead in doubt"
        )
        yield Check(name=f"a lead that survives unseen {errors}", kind="evidence", status="unsure", finding=finding)
