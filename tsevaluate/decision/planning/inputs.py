"""The table that is to be judged, and all that planning needs to know of its kind of forecast."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from tsevaluate.decision.planning.coverage import CoverageSummary
from tsevaluate.scoring.catalogue import find_metric
from tsevaluate.scoring.metric import Metric
from tsevaluate.scoring.parts import Parts


@dataclass(frozen=True, kw_only=True)
class TaskInputs:
    parts: Parts
    metrics: Mapping[str, Metric] = field(default_factory=dict)  # looked up before the catalogue
    objective: str | None = None  # the metric, where the policy names none
    why_objective: str = ""
    # In place of `objective`: a metric's name and the reason for it, chosen from a first look at the rows.
    choose_objective: Callable[[CoverageSummary], tuple[str, str]] | None = None
    beside: Sequence[str] = ()  # metrics to show beside the objective
    unshown: Sequence[Metric] = ()  # metrics that only the checks or the findings read
    costly_extras: Sequence[Metric] = ()  # for each asymmetric loss that is judged: what its costly side adds
    has_series: bool = True  # false for records of events, and for a portfolio
    unit: str | None = None  # the column of independent units, where the policy names none and there are no origins
    horizons: tuple[int, int] | None = None  # the nearest and furthest forecasts, where rows rest on several
    skips_allowed: bool = False
    # Of some candidates, those that seem to know the actuals, each with a clause on how that shows.
    look_ahead: Callable[[Sequence[str]], Mapping[str, str]] | None = None

    def metric(self, name: str) -> Metric:
        metric = self.metrics[name] if name in self.metrics else find_metric(name)
        return self.metrics.get(metric.name, metric)  # whichever way the policy spells it
