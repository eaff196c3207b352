"""What the gate is asked to judge. Demand, events and trading differ only in what they put here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from tsevaluate.decision.results.record import Check, Costs, Record
from tsevaluate.scoring.catalogue import find_metric
from tsevaluate.scoring.metric import Metric
from tsevaluate.scoring.parts import Parts

if TYPE_CHECKING:
    from tsevaluate.decision.estimates.estimator import Estimator


@dataclass(frozen=True, kw_only=True)
class EvaluationTask:
    parts: Parts
    kind: Literal["forecasts", "events", "trading"] = "forecasts"
    metrics: Mapping[str, Metric] = field(default_factory=dict)  # looked up before the catalogue
    objective: str | None = None  # where the policy names none; None chooses an accuracy metric from the data
    why_objective: str = ""
    beside: Sequence[str] = ()  # metrics to show beside the objective
    costs: Costs | None = None
    costly_errors: Metric | None = None  # under an uneven cost: 1 on each row whose error is on the costly side
    costly_extras: Sequence[Metric] = ()  # for each lopsided loss that is judged: what its costly side adds
    service: Sequence[Metric] = ()  # where safety stock is added: the service that it aims for, and the shortfall
    stocked: Sequence[str] = ()  # the baselines that order with a safety stock
    bootstrap: bool = False  # bound by the stationary bootstrap, not by the cosine variance
    hold: int = 1  # consecutive origins that one decision bears on, beyond what their targets show
    skips_allowed: bool = False
    breakdown: bool = True  # by horizon, segment and series
    more_checks: Callable[["Estimator", Sequence[str]], Mapping[str, Sequence[Check]]] | None = None  # by candidate
    doubts: Callable[["Estimator", Sequence[str]], Mapping[str, Sequence[Check]]] | None = (
        None  # these void a comparison
    )
    finish: Callable[[Record, "Estimator"], None] | None = None  # adds what only this kind of record holds
    most_segments: int = 2**62  # a column with more values than this gets no breakdown
    held_back: Sequence[str] = ()  # the reasons for which rows were left out on purpose
    notes: Sequence[str] = ()
    risks: Sequence[str] = ()

    def metric(self, name: str) -> Metric:
        metric = self.metrics[name] if name in self.metrics else find_metric(name)
        return self.metrics.get(metric.name, metric)  # whichever way the policy spells it
