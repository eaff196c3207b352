"""The combinations that `compare` tries."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from tsevaluate.data.forecasts import Forecasts
from tsevaluate.decision.judging.combinations import with_candidates
from tsevaluate.decision.judging.task import EvaluationTask
from tsevaluate.decision.planning.plan import make_plan
from tsevaluate.decision.rules.policy import Policy
from tsevaluate.domains.demand.task import settings_of
from tsevaluate.errors import InputError
from tsevaluate.parallel.threads import in_threads
from tsevaluate.scoring.combinations import Combination, Combiner, Method, is_plain_loss, weighted_mean
from tsevaluate.scoring.context import ScoringContext, with_baselines

MEAN = "mean of models"


def combined_task(
    table: Forecasts, policy: Policy, task_for: Callable[[Forecasts, Policy], EvaluationTask]
) -> EvaluationTask:
    """The task with its combinations, where the policy asks for them. `task_for` makes it without."""
    task = task_for(table, policy)
    if not policy.combine:
        return task
    plan = make_plan(task, policy, None, with_fingerprint=False)
    members = [m for m in policy.with_incumbent(plan.candidates) if m not in plan.look_ahead or policy.candidates]
    _refuse_too_few(members)
    built = with_baselines(table, [model for model in members if model not in table.models])
    context = ScoringContext(table, tuple(members), settings_of(policy, len(table)), built)
    # Stock and totals are scored on other rows than the table's, and events need all their rows at once.
    objective = plan.objective
    by_row = task.kind == "forecasts" and not (policy.inventory or policy.objective.hierarchy)
    combiner = Combiner.of(context, objective if by_row and is_plain_loss(objective) else None)

    tried: dict[str, tuple[Method, str | None]] = {MEAN: ("mean", None), "weighted mean": ("weighted", None)}
    if column := policy.by or _routed_by(table, plan.coverage.horizons):
        tried[f"best by {column}"] = ("best", column)
    results = in_threads(lambda name: combiner.add_to(table, name, *tried[name]), list(tried), len(table))
    made, models, quantiles, facts = [], dict(table.models), dict(table.quantiles), dict(table.facts)
    for complexity, (with_it, combination) in enumerate(results):  # of those that tie, the simplest is chosen
        made.append(combination)
        models |= with_it.models
        quantiles |= with_it.quantiles
        facts[combination.name] = {"complexity": complexity}
    table = replace(table, models=models, quantiles=quantiles, facts=facts)
    return replace(task_for(table, with_candidates(policy, made)), combinations=made)


def _routed_by(table: Forecasts, horizons: tuple[int, int]) -> str | None:
    return "series" if table.n_series > 1 else "horizon" if horizons[0] < horizons[1] else None


def with_mean_signal(
    signals: Mapping[str, np.ndarray], policy: Policy
) -> tuple[dict[str, np.ndarray], list[Combination]]:
    """Trading signals with their mean, where the policy asks for combinations."""
    if not policy.combine:
        return dict(signals), []
    members = tuple(signals)
    _refuse_too_few(members)
    if MEAN in signals:
        raise InputError(f'There is already a signal "{MEAN}". Rename it, or leave out --combine.')
    weights = np.full((len(members), 1), 1 / len(members))
    mean = weighted_mean([own.ravel() for own in signals.values()], weights, None)
    combined = {**signals, MEAN: mean.reshape(signals[members[0]].shape)}
    return combined, [Combination(MEAN, "mean", members, weights=weights)]


def _refuse_too_few(members: list[str] | tuple[str, ...]) -> None:
    if len(members) < 2:
        raise InputError("--combine needs two or more models that can be judged. Add one, or leave it out.")
