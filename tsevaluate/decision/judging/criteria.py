"""Hold an estimate against a bar, and say what was found."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from tsevaluate.decision.estimates.inference import Estimate
from tsevaluate.decision.results.record import Check, Status
from tsevaluate.decision.results.wording import (
    a,
    at_most_all,
    confidence,
    figure,
    gap,
    joined,
    known,
    percent,
    signed_gap,
)
from tsevaluate.decision.rules.policy import Criterion
from tsevaluate.decision.rules.selecting import texts
from tsevaluate.scoring.metric import Metric

_NEAR_MISS: dict[str, Status] = {"inconclusive": "unsure", "reject": "fail", "accept": "condition"}


def status_of(criterion: Criterion, clears: Any, falls_short: Any, measured: Any = True) -> Status:
    """A near miss is an interval on both sides of the bar. With no interval there is nothing to let through."""
    if clears:
        return "pass"
    if falls_short:
        return "fail"
    return _NEAR_MISS[criterion.near_miss] if measured else "unsure"


def ends(criterion: Criterion, found: Estimate) -> tuple[Any, Any]:
    """The ends of the interval, or the estimate for both where the policy ignores doubt."""
    return (found.low, found.high) if criterion.uncertainty == "bound" else (found.estimate, found.estimate)


def is_relative(metric: Metric, found: Estimate) -> bool:
    """Whether a difference can be given as a percentage of the reference's score."""
    plain_loss = metric.relative and not metric.higher_is_better and metric.best is None
    return plain_loss and bool(found.reference > 0)


def bar(criterion: Criterion, metric: Metric, found: Estimate) -> Any:
    """The improvement to clear, in the metric's units."""
    share = criterion.margin
    if metric.logarithmic:
        return np.zeros_like(found.estimate)[()] - np.log1p(-share)
    return share * np.abs(metric.as_loss(found.reference)) if share else np.zeros_like(found.estimate)[()]


def clears(criterion: Criterion, low: Any, limit: Any) -> Any:
    """Being no worse is enough only where the policy says so."""
    return low >= limit if criterion.max_worse is not None else low > limit


@dataclass(frozen=True)
class Phrases:
    """Words for one metric's findings."""

    metric: Metric
    alpha: float

    def interval(self, low: str, high: str) -> str:
        return f" ({confidence(self.alpha)} interval {low} to {high})"

    def score(self, found: Estimate) -> str:
        low, high, value = (figure(end, self.metric.unit) for end in (found.low, found.high, found.estimate))
        return value + (self.interval(low, high) if known(found.low, found.high) else "")

    def difference(self, found: Estimate, reference: str) -> str:
        """Such as "has 12% lower MAE than v1 (95% interval 7% to 17%)"."""
        metric, title = self.metric, self.metric.title
        if not known(found.estimate):
            return f"cannot be compared with {reference}, because its {title} is undefined"
        if found.estimate == 0 and not (found.low < 0 or found.high > 0):
            return f"has the same {title} as {reference}"
        sign = 1 if found.estimate >= 0 else -1
        base = found.reference if is_relative(metric, found) else None
        size, interval = gap(abs(found.estimate), metric.unit, base), self._interval_of_gain(found, base)
        direction = "higher" if (sign > 0) == metric.higher_is_better else "lower"
        if metric.best is not None:
            side = "nearer to" if sign > 0 else "further from"
            return f"has {a(title)} {size} {side} {figure(metric.best, metric.unit)} than {reference} has{interval}"
        if base and metric.name == "cost":
            return f"costs {size} {'less' if sign > 0 else 'more'} than {reference}{interval}"
        if base:
            return f"has {size} {direction} {title} than {reference}{interval}"
        return f"has {a(title)} {size} {direction} than {reference}{interval}"

    def _interval_of_gain(self, found: Estimate, base: float | None) -> str:
        """Better is positive, as in every table and chart. Where there is a minus sign, the words say what it means."""
        if not known(found.low, found.high):
            return ""
        figures = (found.estimate, found.low, at_most_all(found.high, base))
        if found.low >= 0:
            return self.interval(*(gap(end, self.metric.unit, base) for end in figures[1:]))
        gain, low, high = (signed_gap(value, self.metric.unit, base) for value in figures)
        return f" (improvement {gain}, {confidence(self.alpha)} interval {low} to {high})"

    def rule(self, criterion: Criterion, reference: str) -> str:
        if criterion.max_worse is not None:
            return f"{self.metric.title} at most {percent(criterion.max_worse)} worse than {reference}"
        margin = f"at least {percent(criterion.min_improvement)} " if criterion.min_improvement else ""
        return f"{self.metric.title} {margin}better than {reference}"


def population(criterion: Criterion) -> str:
    """The rows that a criterion speaks of, to follow its rule."""
    words = [f"where {column} is {' or '.join(texts(values))}" for column, values in criterion.where.items()]
    if criterion.horizons:
        words.append(f"at horizon {joined([str(horizon) for horizon in criterion.horizons])}")
    words += [f"{key} {when}" for key in ("since", "until") if (when := getattr(criterion, key)) is not None]
    return "".join(f" {clause}" for clause in words)


def derivation(criterion: Criterion, *sentences: str) -> str:
    judged = "Judged on the estimate, not its interval." if criterion.uncertainty == "estimate" else ""
    reason = criterion.reason and criterion.reason.rstrip(".") + "."
    return " ".join(filter(None, [reason, *sentences, judged]))


def against(
    criterion: Criterion,
    phrases: Phrases,
    found: Estimate,
    reference: str,
    kind: Literal["constraint", "objective", "baseline"],
) -> Check:
    """Does the improvement on a reference clear the criterion's bar?"""
    metric, (low, high) = phrases.metric, ends(criterion, found)
    limit = float(bar(criterion, metric, found))
    origin = ""
    share = percent(criterion.min_improvement or criterion.max_worse or 0)
    if limit and metric.logarithmic:
        origin = f"{metric.title} is on a log scale, where {share} is a difference of {gap(abs(limit), metric.unit)}."
    elif limit and known(limit):
        origin = (
            f"{reference} has {a(metric.title)} of {figure(found.reference, metric.unit)}, "
            f"and {share} of that is {gap(abs(limit), metric.unit)}."
        )
    return measured(
        phrases.rule(criterion, reference) + population(criterion),
        kind,
        status_of(criterion, clears(criterion, low, limit), high < limit, known(low, high) and low < high),
        phrases.difference(found, reference),
        metric,
        found,
        limit,
        derivation(criterion, origin),
    )


def measured(
    name: str, kind: Any, status: Status, finding: str, metric: Metric, found: Estimate, limit: float, origin: str = ""
) -> Check:
    figures = {"estimate": found.estimate, "low": found.low, "high": found.high, "limit": limit}
    return Check(name=name, kind=kind, status=status, finding=finding, derivation=origin, metric=metric.name, **figures)


def worst(statuses: Sequence[Status]) -> Status:
    order: list[Status] = ["fail", "unsure", "condition", "pass"]
    return min(statuses, key=order.index, default="pass")
