"""The rule that a team agrees on before it sees results. docs/policy.md describes each key."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field, json

Share = Annotated[float, Meta(ge=0, lt=1)]
Proper = Annotated[float, Meta(gt=0, lt=1)]
Amount = Annotated[float, Meta(ge=0, le=1e100)]
Number = Annotated[float, Meta(ge=-1e100, le=1e100)]
Steps = Annotated[int, Meta(ge=1, le=10**9)]
When = str | int  # a date, a period such as 2024Q3, or a time on an integer calendar
Fact = bool | Number | str
TradingCost = Amount | dict[str, Amount] | Literal["table"] | None

MOST_CRITERIA = 200


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """Defaults stay out of the stored form, so that a new key never changes an old policy's fingerprint."""


class Criterion(Section, frozen=True, kw_only=True):
    """A metric, the rows that it is measured on, its bar, and how doubt counts."""

    metric: str | None = None
    where: dict[str, str | int | bool | list[str | int | bool]] = {}
    horizons: tuple[Steps, ...] = ()
    since: When | None = None
    until: When | None = None
    min_improvement: Amount | None = None  # a share of the reference's value
    max_worse: Amount | None = None
    uncertainty: Literal["bound", "estimate"] = "bound"
    near_miss: Literal["inconclusive", "reject", "accept"] = "inconclusive"
    reason: str = ""

    @property
    def margin(self) -> float:
        """The improvement to clear, as a share of the reference's value."""
        return (self.min_improvement or 0) - (self.max_worse or 0)


class Objective(Criterion, frozen=True, kw_only=True):
    shortage_cost: Amount | str | None = None
    excess_cost: Amount | str | None = None
    weight: str | None = None
    price: str | None = None
    lead_time: Steps | None = None
    hierarchy: tuple[str | tuple[str, ...], ...] | None = None
    benchmark: str | None = None
    risk_aversion: Amount | None = None  # add this many standard deviations of the loss to its mean
    tail: Proper | None = None  # judge the mean loss in this share of origins, the worst ones
    source: str = ""
    owner: str = ""


class Constraint(Criterion, frozen=True, kw_only=True):
    name: str = ""
    fact: str | None = None
    max: Number | None = None
    min: Number | None = None
    equals: Fact | None = None
    relative_to: str | None = None  # a model or a baseline; the incumbent by default
    each: str | None = None  # hold in every value of this column
    service_level: Proper | None = None
    safety_stock: Amount | None = None


class TieBreaker(Section, frozen=True, kw_only=True):
    metric: str | None = None
    fact: str | None = None
    prefer: Literal["lower", "higher"] | None = None


class Review(Section, frozen=True, kw_only=True):
    start: When | None = None  # the first time that counts; the table's first by default


class Events(Section, frozen=True, kw_only=True):
    miss_cost: Amount | str | None = None  # a number, or a column
    false_alarm_cost: Amount | str | None = None
    prevalence: Proper | None = None  # the share of events in use, where the table's differs
    development_until: When | None = None  # the last time whose outcomes may be fitted on
    threshold: Number | dict[str, Number] | None = None  # fixed, for every model or for some; the rest are fitted
    calibration: Literal["sigmoid", "isotonic"] | None = None
    cost_ratios: Annotated[tuple[Amount, ...], Meta(max_length=MOST_CRITERIA)] | None = None
    seeds: dict[str, Annotated[tuple[str, ...], Meta(min_length=1)]] = {}  # by model, the columns of its training runs
    source: str = ""
    owner: str = ""


class Trading(Section, frozen=True, kw_only=True):
    """docs/trading.md describes each key. A cost is one number, one for each asset, or "table" where it is data."""

    rule: str | None = None
    h: Steps | None = None
    lag: Annotated[int, Meta(ge=0)] | None = None
    band: Amount | None = None
    scale: Amount | None = None
    volatility_per_year: Amount | None = None
    window: Steps | None = None
    share: Proper | None = None
    cost_bps: TradingCost = None
    spread_bps: TradingCost = None
    slippage_bps: TradingCost = None
    borrow_bps_per_year: TradingCost = None
    risk_free_per_year: Number | None = None
    periods_per_year: Amount | None = None
    returns_in: Literal["shares", "percent"] | None = None
    promotion: Literal["three-step"] | None = None
    signals_are: Literal["forecasts", "returns", "levels"] = "forecasts"
    actuals_are: Literal["returns", "log_returns"] | None = None


class Policy(Section, frozen=True, kw_only=True):
    """A policy as it stands in its file."""

    format: Literal[1] = 1
    name: str = ""
    incumbent: str | None = None
    candidates: tuple[str, ...] = ()
    trusted: tuple[str, ...] = ()  # models that the user says are real, though they look like look-ahead
    baselines: tuple[str, ...] | None = None
    forecasts_are: Literal["orders", "means"] | None = None
    absent_actuals: Literal["zero", "unknown"] | None = None
    season: Steps | str | None = None
    alpha: Annotated[float, Meta(ge=1e-6, le=0.5)] = 0.05
    trials: Steps | None = None  # comparisons to allow for, where more were tried than are in the table
    n_boot: Annotated[int, Meta(ge=99, le=1_000_000)] = 9999
    seed: Annotated[int, Meta(ge=0)] = 0
    independent_series: bool = False
    group: str | None = None  # the column whose values, not origins, are the independent units
    since: When | None = None
    until: When | None = None
    settle: Annotated[int, Meta(ge=0, le=10**9)] = 0
    max_staleness: Annotated[int, Meta(ge=0, le=10**9)] | None = None
    objective: Objective = field(default_factory=Objective)
    constraints: Annotated[tuple[Constraint, ...], Meta(max_length=MOST_CRITERIA)] = ()
    tie_breakers: Annotated[tuple[TieBreaker, ...], Meta(max_length=MOST_CRITERIA)] = ()
    models: dict[str, dict[str, Fact]] = {}
    review: Review | None = None
    events: Events | None = None
    trading: Trading | None = None

    def with_incumbent(self, models: Iterable[str]) -> tuple[str, ...]:
        """The incumbent, if there is one, then these models, each once."""
        return tuple(dict.fromkeys([*filter(None, [self.incumbent]), *models]))

    @property
    def start(self) -> When | None:
        """The first target time that counts."""
        return self.review.start if self.review and self.review.start is not None else self.since

    @property
    def criteria(self) -> list[Criterion]:
        """What is measured from the table: the objective first."""
        return [self.objective, *(constraint for constraint in self.constraints if constraint.metric)]


def stored(policy: Policy) -> dict[str, Any]:
    """A policy as plain data."""
    return {key: value for key, value in json.decode(json.encode(policy)).items() if value != {} or key != "objective"}
