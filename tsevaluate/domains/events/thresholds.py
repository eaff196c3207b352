"""Each model's cheapest threshold on the development period, far enough inside the limits to pass them later."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from msgspec import structs

from tsevaluate.data.codes import dense
from tsevaluate.decision.results.events import Aim
from tsevaluate.decision.rules.policy import Constraint, Policy
from tsevaluate.decision.rules.selecting import outside
from tsevaluate.domains.demand.task import MARGIN_IN_STANDARD_ERRORS, inside_limit
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.event_columns import runs
from tsevaluate.scoring.metric import Metric, Rows
from tsevaluate.scoring.sums import add_up
from tsevaluate.stats.multiple_testing import level_of_look
from tsevaluate.stats.variance import cosine_reference

_CLOSEST = 0.1  # of a limit: what is left for drift, however many rows there are
_TIME_BLOCKS = 24  # of the development period, whose spread shows how far records share shocks
_BEYOND_THE_BOUND = 1.5  # standard errors, so that the bound then passes the limit most of the time
_MOST_SEGMENTS = 50  # a limit on each of more segments than this is fitted on all rows together


@dataclass(frozen=True, eq=False)
class Limit:
    """One side of a constraint on decisions, and the rows that it does not apply to."""

    metric: Metric
    value: float
    upper: bool
    on_estimate: bool
    outside: np.ndarray | None

    def excess(self, found: np.ndarray, bar: float) -> np.ndarray:
        """How far a score lies on the wrong side of a bar. An undefined score meets none."""
        return np.nan_to_num((found - bar) * (1 if self.upper else -1), nan=np.inf)


def limits_of(context: ScoringContext, constraints: Sequence[tuple[Constraint, Metric]]) -> Iterator[Limit]:
    for constraint, metric in constraints:
        sides = [
            (value, upper) for value, upper in ((constraint.max, True), (constraint.min, False)) if value is not None
        ]
        if metric.reads != "flag" or not sides:
            continue
        masks = [outside(context, structs.replace(constraint, since=None, until=None))]
        if constraint.each and len((segment := context.table.segment(constraint.each))[0]) <= _MOST_SEGMENTS:
            others = False if masks[0] is None else masks[0]
            masks = [others | (segment[1] != code) for code in range(len(segment[0]))]
        for mask in masks:
            if mask is None or not mask.all():
                yield from (Limit(metric, *side, constraint.uncertainty == "estimate", mask) for side in sides)


@dataclass(frozen=True, eq=False)
class ThresholdCurve:
    """A model at every threshold at once. Position k flags its k highest distinct scores, in all its training runs."""

    context: ScoringContext
    model: str

    @cached_property
    def _ranks(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct scores, highest first, and each row's position among them, by run."""
        scores = np.array(runs(self.context, self.model))
        levels, codes = np.unique(-scores.ravel(), return_inverse=True)
        return -levels, codes.reshape(scores.shape)

    def position(self, threshold: float) -> int:
        return int(np.searchsorted(-self._ranks[0], -threshold, "right"))

    def threshold(self, position: int) -> float:
        """Midway between the last score that is flagged and the first that is not."""
        levels = self._ranks[0]
        if position in (0, len(levels)):
            return np.inf if position == 0 else min(0.0, float(levels[-1]))
        middle = float(levels[position - 1] / 2 + levels[position] / 2)
        return middle if middle > levels[position] else float(levels[position - 1])

    def _terms(self, metric: Metric, flag: float, left_out: np.ndarray | None) -> list[np.ndarray]:
        """The count and the terms of each row, were they all flagged, or none."""
        size = len(self.context.table)
        rows = Rows(replace(self.context, supplied={("flag", ""): np.full(size, flag)}), "", slice(None))
        terms = [np.ones(size), *(np.asarray(term(rows), float) for term in metric.terms)]
        for factor in (rows.derived(metric.weighted_by), None if left_out is None else ~left_out):
            terms = terms if factor is None else [term * factor for term in terms]
        return terms

    def values(self, metric: Metric, left_out: np.ndarray | None = None) -> np.ndarray:
        """The metric at each position."""
        levels, codes = self._ranks
        unflagged, flagged = (self._terms(metric, flag, left_out) for flag in (0.0, 1.0))
        sums = np.zeros((len(flagged), len(levels) + 1))
        for running, off, on in zip(sums, unflagged, flagged, strict=True):
            if (change := on - off).any():
                np.cumsum(sum(np.bincount(run, change, len(levels)) for run in codes) / len(codes), out=running[1:])
            running += off.sum()
        return metric.value(sums)

    def effective_records(self, limit: Limit, position: int) -> float:
        """The effective sample size of a limit's rate at this position: below the count, if records share shocks."""
        metric, origins = limit.metric, dense(self.context.table.origin)[1]
        off, on = (np.array(self._terms(metric, flag, limit.outside)) for flag in (0.0, 1.0))
        terms = off + (on - off) * (self._ranks[1] < position).mean(axis=0)
        rate = float(metric.value(terms.sum(axis=1)))
        sizes = [float(np.count_nonzero(terms[-1 if len(terms) > 2 else 0]))]
        for codes in (np.arange(len(origins)), origins * _TIME_BLOCKS // (origins.max() + 1)):
            units = int(codes.max()) + 1
            variance = float(np.sum(metric.influence(add_up(terms, codes, units)[..., None]) ** 2))
            sizes += [rate * (1 - rate) / variance] if variance > 1e-18 and 0 < rate < 1 else []
        return min(sizes)


@dataclass(frozen=True, eq=False)
class Feasibility:
    """Which of a model's thresholds meet the limits, and the stricter aims that fitting uses."""

    limits: Sequence[Limit]
    values: Sequence[np.ndarray]  # of each limit's metric, by position
    aims: Sequence[float]

    @classmethod
    def of(cls, curve: ThresholdCurve, limits: Sequence[Limit]) -> "Feasibility":
        values = [curve.values(limit.metric, limit.outside) for limit in limits]
        defined = [at for at, found in enumerate(values) if not np.isnan(found).all()]
        limits = [limits[at] for at in defined]
        return cls(limits, [values[at] for at in defined], [limit.value for limit in limits])

    def with_margins(self, curve: ThresholdCurve, loss: np.ndarray, weight: float) -> "Feasibility":
        """Move each aim inside its limit, for the sampling error of both periods. See `record_weight`."""
        start = self.best(loss)
        return replace(self, aims=[_aim(limit, curve.effective_records(limit, start), weight) for limit in self.limits])

    def best(self, loss: np.ndarray) -> int:
        """The lowest loss among the positions that reach every aim or, if none does, that come nearest to it."""
        short = np.zeros(len(loss))
        for limit, found, aim in zip(self.limits, self.values, self.aims, strict=True):
            short = np.maximum(short, limit.excess(found, aim) / (abs(limit.value - aim) or abs(aim) or 1))
        loss = np.where(short <= short.min(), np.nan_to_num(loss, nan=np.finfo(float).max), np.inf)
        return int(np.argmax(loss <= loss.min() + 1e-12 * min(abs(loss.min()), 1e300)))

    def allows(self, position: int) -> bool:
        pairs = zip(self.limits, self.values, strict=True)
        return all(limit.excess(found[position], limit.value) <= 0 for limit, found in pairs)

    def report(self, position: int) -> list[Aim]:
        return [
            Aim(metric=limit.metric.name, limit=limit.value, aim=aim, reached=float(found[position]))
            for limit, found, aim in zip(self.limits, self.values, self.aims, strict=True)
        ]


def record_weight(early: ScoringContext, late: ScoringContext, policy: Policy) -> float:
    """The factor that turns a count of development records into the `trials` that `inside_limit` takes.

    That function assumes one sample, and a bound two standard errors wide. Here both periods have sampling error, and
    few origins or many candidates widen the bound. A standing review sees more rows at each look, and its thresholds
    must not move with them, so it is planned as if both periods were alike.
    """
    table = early.table if policy.review else late.table
    units = len(table) if policy.group or policy.independent_series else len(table.origins)
    units = max(units, 2)
    alpha = policy.alpha / max(1, len(late.models) - bool(policy.incumbent), policy.trials or 0)
    critical = cosine_reference(units, 1).critical(level_of_look(alpha, units, policy.review is not None))
    needed_margin = float(critical) + _BEYOND_THE_BOUND
    return len(table) / (len(table) + len(early.table)) * (MARGIN_IN_STANDARD_ERRORS / needed_margin) ** 2


def _aim(limit: Limit, trials: float, weight: float) -> float:
    if limit.metric.unit != "share" or not 0 < limit.value < 1:
        return limit.value - _CLOSEST * abs(limit.value) * (1 if limit.upper else -1)
    weight *= 4 if limit.on_estimate else 1  # with no bound to clear, half the margin will do
    allowed = limit.value if limit.upper else 1 - limit.value
    aim = inside_limit(allowed, int(trials * weight), closest=_CLOSEST * min(1, (1 - allowed) / allowed))
    aim = max(0, aim - 1 / (trials + 1))  # a threshold fitted to k errors in n goes on to make k + 1 in n + 1
    return aim if limit.upper else 1 - aim
