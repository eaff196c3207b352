"""A combination is worth its upkeep only if it beats the best single model. Those that do go on to the gate."""

from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from tsevaluate.data.codes import label_texts
from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.judging.criteria import is_relative
from tsevaluate.decision.judging.ranking import ranking
from tsevaluate.decision.judging.recent_break import recent_break
from tsevaluate.decision.judging.task import EvaluationTask
from tsevaluate.decision.results.record import Combined
from tsevaluate.decision.rules.policy import Policy
from tsevaluate.scoring.combinations import Combination


def with_candidates(policy: Policy, combinations: Sequence[Combination]) -> Policy:
    """Add the combinations to a policy that names its candidates, as it would otherwise leave them out."""
    names = tuple(own.name for own in combinations)
    return structs.replace(policy, candidates=policy.candidates + names) if policy.candidates else policy


def keep_winners(estimator: Estimator, task: EvaluationTask) -> tuple[Estimator, list[Combined]]:
    """Drop the combinations that do not beat the best single model. They still count as comparisons."""
    plan, names = estimator.plan, [own.name for own in task.combinations]
    if not names:
        return estimator, []
    singles = [model for model in plan.policy.with_incumbent(plan.candidates) if model not in names]
    best = next(model for model in ranking(estimator) if model in singles)
    found = estimator.estimates(plan.objective, [name for name in names if name in plan.candidates], best)
    lines = []
    for combination in (own for own in task.combinations if own.name in found):
        own, segments, weights = found[combination.name], combination.segments, combination.weights
        trusted = plan.look_ahead.keys().isdisjoint(combination.members)
        lines.append(
            Combined(
                name=combination.name,
                method=combination.method,
                members=list(combination.members),
                by=combination.by,
                best_single=best,
                wins=trusted and own.low > 0 and not recent_break(estimator, task, combination.name, best, own),
                improvement=own.estimate,
                low=own.low,
                high=own.high,
                base=own.reference if is_relative(plan.objective, own) else None,
                segments=[] if segments is None else label_texts(segments).to_list(),
                weights=[] if weights is None else weights.T.tolist(),
            )
        )
    losers = {line.name for line in lines if not line.wins}
    kept = tuple(model for model in plan.candidates if model not in losers)
    plan = replace(plan, candidates=kept, policy=structs.replace(plan.policy, trials=plan.n_comparisons))
    return replace(estimator, plan=plan, inference=replace(estimator.inference, plan=plan)), lines


def with_one_table(lines: Sequence[Combined], recommended: str | None) -> list[Combined]:
    """Weights by series are long, so only the recommended or else the best combination's are kept."""
    shown = max(lines, key=lambda line: (line.name == recommended, line.improvement or 0), default=None)
    return [
        structs.replace(line, shown=True) if line is shown else structs.replace(line, segments=[], weights=[])
        for line in lines
    ]
