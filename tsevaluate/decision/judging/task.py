"""What the gate is asked to judge. Demand, events and trading differ only in what they put here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.estimates.inference import Estimate
from tsevaluate.decision.planning.inputs import TaskInputs
from tsevaluate.decision.results.events import EventEvidence
from tsevaluate.decision.results.record import Check, CostRatio, Costs, Outcome, Verdict
from tsevaluate.decision.results.series import SeriesValues
from tsevaluate.decision.results.stock import StockEvidence
from tsevaluate.decision.results.trading import TradingEvidence
from tsevaluate.scoring.combinations import Combination
from tsevaluate.scoring.context import ScoringContext

ChecksByCandidate = Callable[[Estimator, Sequence[str]], Mapping[str, Sequence[Check]]]


@dataclass(frozen=True)
class Guess:
    """How to fill in one model's blank forecasts."""

    model: str
    rival: str  # what it is compared with
    badly: bool
    side: int = 1  # 1 above the actual, -1 below it
    ratio: float = 0.0  # a bad guess is off by at least this many times the rival's mean error in the series


Guesses = Callable[[ScoringContext, Guess], np.ndarray]  # what the model might have forecast on each row


@dataclass(frozen=True)
class GateResult:
    verdict: Verdict
    focus: Outcome  # of the candidate that the verdict is about
    outcomes: list[Outcome]
    found: dict[str, dict[str, Estimate]]  # by reference, then by candidate
    choice: str  # a clause on how the focus was chosen among equals, if it had any, and on what it owes to a constraint
    rivals: dict[str, Estimate]  # the focus's improvement on each other candidate, the best first
    ranking: list[str]  # every model that has rows, the best first
    reference: str | None  # what the focus is set against: the incumbent, or else the hardest baseline

    @property
    def lead(self) -> Estimate:
        """The focus's improvement on the reference."""
        return self.found[self.reference][self.focus.candidate] if self.reference else Estimate.unknown()


@dataclass(frozen=True, kw_only=True)
class Findings:
    """What one kind of forecast adds to the record."""

    risks: Sequence[str] = ()
    cost_ratios: Sequence[CostRatio] = ()
    events: EventEvidence | None = None
    trading: TradingEvidence | None = None
    stock: StockEvidence | None = None


@dataclass(frozen=True, kw_only=True)
class EvaluationTask(TaskInputs):
    """A table, and what its kind of forecast adds to the gate. Its functions return values and change nothing."""

    kind: Literal["forecasts", "events", "trading"] = "forecasts"  # for the record; the gate never looks at it
    bootstrap: bool = False  # bound by the stationary bootstrap, not by the cosine variance
    hold: int = 1  # consecutive origins that one decision bears on, beyond what their targets show
    origin_noun: str = "forecast date"  # what a reader calls one origin
    needs_every_step: bool = False  # a backtest for this task cannot skip the nearest horizons
    stocked: Sequence[str] = ()  # the baselines that order with a safety stock

    more_checks: ChecksByCandidate | None = None
    more_evidence: ChecksByCandidate | None = None  # listed after the comparisons
    doubts: ChecksByCandidate | None = None  # reasons not to trust a comparison, whichever way it went
    guess_blanks: Guesses | None = None  # without it, blank forecasts are not filled in and tested
    forecasts_can_be_actuals: bool = False  # so they can stand in for missing ones, which a probability cannot
    revise_checks: Callable[[list[Check]], list[Check]] | None = None  # one candidate's checks, as they are to be shown
    remark: Callable[[Sequence[Check]], str] | None = None  # a clause on one candidate's checks, for its reason

    findings: Callable[[Estimator, GateResult], Findings] | None = None
    draw_series: Callable[..., list[SeriesValues]] | None = None  # from names and models, if not the table's own series
    fingerprint: str | None = None  # of the data, where the table that is scored is not what the user gave
    combinations: Sequence[Combination] = ()  # the candidates that were made from the others
    costs: Costs | None = None
    breakdown: bool = True  # by horizon, segment and series
    most_segments: int = 2**62  # a column with more values than this gets no breakdown
    held_back: Sequence[str] = ()  # the reasons for which rows were left out on purpose
    notes: Sequence[str] = ()
    risks: Sequence[str] = ()
