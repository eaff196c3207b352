"""Hard constraints: declared facts, limits on a measured score, and guardrails against a reference."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace
from scipy.special import ndtri

from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.estimates.inference import Estimate
from tsevaluate.decision.judging.criteria import (
    Phrases,
    against,
    bar,
    derivation,
    ends,
    measured,
    population,
    status_of,
)
from tsevaluate.decision.results.record import Check
from tsevaluate.decision.results.wording import a, figure, known, number, percent
from tsevaluate.decision.rules.policy import Constraint
from tsevaluate.errors import InputError
from tsevaluate.scoring.metric import Metric

Facts = Mapping[str, Mapping[str, Any]]  # by model, then by the name of the fact
_TINY = 1e-300  # keeps a divisor above zero


def constraint_checks(estimator: Estimator, models: Sequence[str], facts: Facts) -> dict[str, list[Check]]:
    """For each model, a check for each constraint, in the policy's order."""
    checks: dict[str, list[Check]] = {model: [] for model in models}
    position = 0
    for constraint in estimator.plan.policy.constraints:
        if constraint.fact:
            found = {model: _declared(constraint, model, facts) for model in models}
        else:
            position += 1
            found = _measured(estimator, constraint, position, models)
        for model, check in found.items():
            checks[model].append(replace(check, name=constraint.name) if constraint.name else check)
    return checks


def _limits(constraint: Constraint, metric: Metric | None = None) -> tuple[float, float, str]:
    """The lowest and highest value allowed, and how they were derived."""
    if constraint.service_level and constraint.safety_stock and metric:
        z = float(ndtri(constraint.service_level))
        allowed = constraint.safety_stock / z * (math.sqrt(2 / math.pi) if metric.name == "mae" else 1)
        why = (
            f"A service level of {percent(constraint.service_level)} takes {z:.2f} standard deviations of normal, "
            f"unbiased error, so a safety stock of {number(constraint.safety_stock)} allows {a(metric.title)} of "
            f"{number(allowed)}."
        )
        return -math.inf, allowed, why
    least, most = constraint.min, constraint.max
    return -math.inf if least is None else least, math.inf if most is None else most, ""


def _range(least: float, most: float, unit: str) -> str:
    sides = [f"at {side} {figure(limit, unit)}" for side, limit in (("least", least), ("most", most)) if known(limit)]
    return " and ".join(sides)


def _declared(constraint: Constraint, model: str, facts: Facts) -> Check:
    fact, (least, most, _) = str(constraint.fact), _limits(constraint)
    value = facts.get(model, {}).get(fact)
    wanted = _range(least, most, "data") or f"is {_shown(constraint.equals)}"
    check = Check(
        name=f"{fact} {wanted}",
        kind="constraint",
        status="unsure",
        finding=f"has no declared {fact}, and a missing fact is not a pass",
        derivation=derivation(constraint, f"Declared under [models.{model}], not measured from the table."),
    )
    if value is None:
        return check
    if _kind(value) != (_kind(constraint.equals) if constraint.equals is not None else "a number"):
        raise InputError(
            f"The policy asks that {fact} {wanted}, but models.{model}.{fact} is {_kind(value)}: {value!r}."
        )
    holds = value == constraint.equals if constraint.equals is not None else least <= value <= most
    return replace(check, status="pass" if holds else "fail", finding=f"has {fact} = {_shown(value)}")


def _kind(value: object) -> str:
    return "true or false" if isinstance(value, bool) else "text" if isinstance(value, str) else "a number"


def _shown(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else value if isinstance(value, str) else number(value, 6)


def _measured(estimator: Estimator, constraint: Constraint, position: int, models: Sequence[str]) -> dict[str, Check]:
    plan = estimator.plan
    phrases = Phrases(plan.criteria[position][1], plan.policy.alpha)
    relative = constraint.min_improvement is not None or constraint.max_worse is not None
    reference = (constraint.relative_to or plan.incumbent) if relative else None
    models = [model for model in models if model != reference]
    bar_share = 0.0 if phrases.metric.logarithmic else constraint.margin
    estimator = dataclasses.replace(estimator, inference=dataclasses.replace(estimator.inference, bar_share=bar_share))
    if constraint.each:
        return {model: _in_each(estimator, constraint, position, phrases, model, reference) for model in models}
    found = estimator.estimates(phrases.metric, models, reference, criterion=position)
    return {model: _check_estimate(constraint, phrases, found[model], reference) for model in models}


def _check_estimate(constraint: Constraint, phrases: Phrases, found: Estimate, reference: str | None) -> Check:
    if reference:
        return against(constraint, phrases, found, reference, "constraint")
    metric, (low, high) = phrases.metric, ends(constraint, found)
    least, most, why = _limits(constraint, metric)
    return measured(
        f"{metric.title} {_range(least, most, metric.unit)}{population(constraint)}",
        "constraint",
        status_of(constraint, least <= low and high <= most, high < least or low > most, known(low, high)),
        f"has {a(metric.title)} of {phrases.score(found)}",
        metric,
        found,
        most if known(most) else least,
        derivation(constraint, why),
    )


def _in_each(
    estimator: Estimator, constraint: Constraint, position: int, phrases: Phrases, model: str, reference: str | None
) -> Check:
    """All segments must pass, which needs no correction. Any one can fail, so failing allows for their number."""
    metric, each, n_comparisons = phrases.metric, str(constraint.each), estimator.plan.n_comparisons

    def margins(among: int) -> tuple[Any, Estimate, np.ndarray, np.ndarray]:
        """How far each segment's less and more favourable ends lie inside the limit."""
        labels, found = estimator.by_segment(metric, model, reference, each=each, criterion=position, among=among)
        low, high = ends(constraint, found)
        if reference:
            return labels, found, low - bar(constraint, metric, found), high - bar(constraint, metric, found)
        least, most, _ = _limits(constraint, metric)
        return labels, found, np.minimum(low - least, most - high), np.minimum(high - least, most - low)

    labels, found, at_worst, _ = margins(n_comparisons)
    if not len(labels):
        return _check_estimate(constraint, phrases, Estimate.unknown(), reference)
    size = np.abs(found.reference) + _TINY if reference else 1
    at_worst = np.nan_to_num(at_worst / size, nan=-np.inf)  # a segment that cannot be measured has not passed
    binding = int(at_worst.argmin())
    check = _check_estimate(constraint, phrases, found.column(binding), reference)
    if check.status != "pass":
        _, wide, _, at_best = margins(n_comparisons * len(labels))
        binding = int(np.nanargmin(at_best / size)) if (at_best < 0).any() else binding
        check = _check_estimate(constraint, phrases, wide.column(binding), reference)
    value = "(blank)" if labels[binding] is None else labels[binding]
    others = f", the worst of {len(labels):,}" if len(labels) > 1 else ""
    return replace(check, name=f"{check.name} in every {each}", finding=f"{check.finding} in {each} {value}{others}")
