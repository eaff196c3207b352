"""What an event model has to beat: the base rate, or flagging nothing or everything."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from tsevaluate.decision.rules.policy import Constraint, Policy
from tsevaluate.domains.events.development import on_rows
from tsevaluate.domains.events.operating import DecisionRule
from tsevaluate.domains.events.thresholds import Feasibility, ThresholdCurve, limits_of
from tsevaluate.scoring.context import ScoringContext, with_baselines
from tsevaluate.scoring.derived import RULES
from tsevaluate.scoring.event_columns import has_costs
from tsevaluate.scoring.metric import Metric


def with_references(
    scored: ScoringContext,
    policy: Policy,
    decision_rules: Mapping[str, DecisionRule],
    objective: Metric,
    constraints: Sequence[tuple[Constraint, Metric]],
) -> ScoringContext:
    """Add the models' thresholds to the context, and the baselines that suit the objective."""
    table, rules = scored.table, policy.baselines
    if rules is None:
        rules = _trivial_rules(scored, policy, objective, constraints) if objective.reads == "flag" else None
    baselines = with_baselines(table, ["coin_toss" if objective.ranked else "base_rate"] if rules is None else rules)
    baselines |= {model: model for model in scored.models if model not in table.models}
    thresholds = {} if has_costs(scored) else dict.fromkeys([*RULES, *baselines], 0.5)
    thresholds |= {model: own.threshold for model, own in decision_rules.items() if own.threshold is not None}
    scored = replace(scored, baselines=baselines, settings=replace(scored.settings, threshold=thresholds))
    rate = scored.settings.prevalence or (None if knows_a_rate(scored) else np.nanmean(table.actual))
    if rate is None:
        return scored
    fixed = [name for name, rule in baselines.items() if rule == "base_rate"]
    return replace(scored, supplied={("forecast", name): np.full(len(table), rate) for name in fixed})


def knows_a_rate(context: ScoringContext) -> bool:
    """Whether the base rate can be taken from earlier outcomes. True also where there is no outcome at all."""
    history = context.table.history
    return not len(history) or bool(history.time.min() <= context.table.origin.max())


def _trivial_rules(
    scored: ScoringContext, policy: Policy, objective: Metric, constraints: Sequence[tuple[Constraint, Metric]]
) -> tuple[str, ...]:
    """Flag nothing, and flag everything. One that breaks a limit is no alternative, so it need not be beaten."""
    if objective.name == "precision":
        return ("flag_everything",)  # the base rate; flagging nothing has no precision
    known = ~np.isnan(scored.table.actual)
    rows = on_rows(scored, known) if known.any() else None
    allowed = ["flag_nothing", "flag_everything"]
    if rows is not None:
        same = replace(rows, table=replace(rows.table, models={"": np.ones(len(rows.table))}), seeds={})
        feasibility = Feasibility.of(ThresholdCurve(same, ""), list(limits_of(same, constraints)))
        allowed = [rule for position, rule in enumerate(allowed) if feasibility.allows(position)]
    if policy.incumbent is None:
        return tuple(allowed or ["flag_nothing"])
    idle = not np.nan_to_num(scored.column("forecast", policy.incumbent)).any()
    return tuple(rule for rule in allowed if not (idle and rule == "flag_nothing"))
