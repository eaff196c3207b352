"""What the gate is asked to judge. Demand, events and trading differ only in what they put here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, Protocol, TypeVar

from tsevaluate.decision.record import Check, Costs
from tsevaluate.scoring.catalogue import find_metric
from tsevaluate.scoring.metric import Metric
from tsevaluate.scoring.prepared import Prepared

if TYPE_CHECKING:
    from tsevaluate.decision.ledger import Ledger

T = TypeVar("T")


class Parts(Protocol):
    """A table as parts that each hold whole series, on one calendar. The gate sees only what jobs return."""

    @property
    def head(self) -> Prepared:
        """Any one part, for what all share: the calendar, the models, the columns and the settings."""

    def map(self, job: Callable[[Prepared], T]) -> list[T]: ...


@dataclass(frozen=True)
class Whole:
    head: Prepared

    def map(self, job: Callable[[Prepared], T]) -> list[T]:
        return [job(self.head)]


@dataclass(frozen=True, kw_only=True)
class Subject:
    parts: Parts
    kind: Literal["forecasts", "events", "trading"] = "forecasts"
    metrics: Mapping[str, Metric] = field(default_factory=dict)  # looked up before the catalogue
    objective: str | None = None  # where the policy names none; None chooses an accuracy metric from the data
    why_objective: str = ""
    beside: Sequence[str] = ()  # metrics to show beside the objective
    costs: Costs | None = None
    costly_errors: Metric | None = None  # under an uneven cost: 1 on each row whose error is on the costly side
    bootstrap: bool = False  # bound by the stationary bootstrap, not by the cosine variance
    hold: int = 1  # consecutive origins that one decision bears on, beyond what their targets show
    skips_allowed: bool = False
    breakdown: bool = True  # by horizon, segment and series
    more_checks: Callable[["Ledger", Sequence[str]], Mapping[str, Sequence[Check]]] | None = None  # by candidate
    notes: Sequence[str] = ()
    risks: Sequence[str] = ()

    def metric(self, name: str) -> Metric:
        return self.metrics[name] if name in self.metrics else find_metric(name)
