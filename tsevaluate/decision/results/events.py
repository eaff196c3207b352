"""What a record holds beside the verdict when the outcomes are events. Rates are shares, from 0 to 1."""

from typing import Literal

from msgspec import Struct


class Development(Struct, kw_only=True):
    """The rows that thresholds and calibration were fitted on. None of them is scored."""

    first: str
    last: str
    rows: int
    events: int
    sentence: str


class Aim(Struct, kw_only=True):
    """A limit of the policy, and the stricter value that a threshold was fitted to."""

    metric: str
    limit: float
    aim: float
    reached: float | None  # in the development period


class Operating(Struct, kw_only=True):
    """How one model's numbers became decisions, and what those did on the scored rows."""

    model: str
    source: Literal["decisions", "fitted", "policy", "costs"]  # ready-made, or where the threshold comes from
    threshold: float | None  # flags from this value up; None for ready-made decisions, or where it flags nothing
    uncalibrated: float | None = None  # under calibration, the lowest of the model's own scores that is flagged
    aims: list[Aim]
    seeds: int  # counts are means over this many training runs
    caught: float
    missed: float
    false_alarms: float
    passed: float


class Bin(Struct, kw_only=True):
    """Records with like probabilities. `low` and `high` bound `observed`, were the records independent."""

    rows: float
    events: float
    forecast: float  # the mean probability
    observed: float
    low: float
    high: float


class Reliability(Struct, kw_only=True):
    model: str
    bins: list[Bin]


class Scenario(Struct, kw_only=True):
    model: str
    threshold: float | None
    review_volume: float | None
    recall: float | None
    cost_per_1000: float | None  # in false alarms
    within_limits: bool


class Sensitivity(Struct, kw_only=True):
    """The comparison as it would be if a miss cost as much as `ratio` false alarms."""

    ratio: float
    winner: str | None  # the cheapest model within the limits; None where there is none, or a tie
    models: list[Scenario]


class EventEvidence(Struct, kw_only=True):
    events: int  # among the scored rows
    sample_prevalence: float
    prevalence: float | None  # in use, where scores were reweighted to it
    calibration: Literal["sigmoid", "isotonic"] | None
    development: Development | None
    operating: list[Operating]  # empty where no decision was judged
    reliability: list[Reliability]  # for the models that give probabilities
    sensitivity: list[Sensitivity]
    sensitivity_on: Literal["development", "evaluation"]  # the second only where nothing is fitted
