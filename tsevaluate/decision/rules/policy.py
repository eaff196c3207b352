"""The rule that a team agrees on before it sees results. docs/policy.md describes each key.

Each field is a key of the policy file and a keyword of `compare`. With a `Flag` it is also a flag, and a part of the
command that reproduces a report. With `FOR_METRICS` it is also a keyword of `score`, and a metric's terms find it in
`rows.settings`. After a change here, run `python scripts/write_keywords.py`.
"""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, get_type_hints

from msgspec import Meta, Struct, field, json

from tsevaluate.flags import Flag, Topic

StrictShare = Annotated[float, Meta(gt=0, lt=1)]  # neither 0 nor 1
Amount = Annotated[float, Meta(ge=0, le=1e100)]
Number = Annotated[float, Meta(ge=-1e100, le=1e100)]
Steps = Annotated[int, Meta(ge=1, le=10**9)]
When = str | int  # a date, a period such as 2024Q3, or a time on an integer calendar
Fact = bool | Number | str
TradingCost = Amount | dict[str, Amount] | Literal["table"] | None  # in basis points: one number, by asset or by date

MOST_CRITERIA = 200
FOR_METRICS = "metrics read this"  # marks a field, whose default is None


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """Defaults stay out of the stored form, so that a new key never changes an old policy's fingerprint."""


class Criterion(Section, frozen=True, kw_only=True):
    """A metric, the rows that it is measured on, its bar, and how doubt counts."""

    metric: Annotated[
        str | None,
        Flag(
            Topic.RULE, "What to judge on. By default cost if costs are given, or an error that suits the data.", "NAME"
        ),
    ] = None
    where: Annotated[
        dict[str, str | int | bool | list[str | int | bool]],
        Flag(Topic.SCORING, "Score only rows with this value.", "COLUMN=VALUE"),
    ] = {}
    horizons: Annotated[
        tuple[Steps, ...], Flag(Topic.SCORING, "Score only this horizon.", "STEPS", name="--at-horizon")
    ] = ()
    since: When | None = None
    until: When | None = None
    min_improvement: Annotated[
        Amount | None, Flag(Topic.RULE, "The least gain worth a change, such as 0.02.", "SHARE")
    ] = None
    max_worse: Annotated[
        Amount | None, Flag(Topic.RULE, "Accept what is surely no more than this much worse.", "SHARE")
    ] = None
    uncertainty: Literal["bound", "estimate"] = "bound"
    near_miss: Literal["inconclusive", "reject", "accept"] = "inconclusive"
    reason: str = ""

    @property
    def margin(self) -> float:
        """The improvement to clear, as a share of the reference's value."""
        return (self.min_improvement or 0) - (self.max_worse or 0)


class Objective(Criterion, frozen=True, kw_only=True):
    shortage_cost: Annotated[
        Amount | str | None, Flag(Topic.SCORING, "The cost of a unit short: a number or a column.", "X"), FOR_METRICS
    ] = None
    excess_cost: Annotated[
        Amount | str | None, Flag(Topic.SCORING, "The cost of a unit over: a number or a column.", "Y"), FOR_METRICS
    ] = None
    weight: Annotated[
        str | None, Flag(Topic.SCORING, "Weigh rows by a column, or by recent volume.", "COLUMN"), FOR_METRICS
    ] = None
    price: Annotated[str | None, FOR_METRICS] = None
    lead_time: Annotated[
        Steps | None,
        Flag(Topic.SCORING, "Score totals over this many steps. For stock, the lead time.", "STEPS", takes=int | str),
        FOR_METRICS,
    ] = None
    total_by: Annotated[
        Literal["week", "month", "quarter", "year"] | None,
        Flag(Topic.SCORING, "Score totals by calendar period."),
        FOR_METRICS,
    ] = None
    hierarchy: Annotated[tuple[str | tuple[str, ...], ...] | None, FOR_METRICS] = None
    benchmark: Annotated[str | None, FOR_METRICS] = None
    risk_aversion: Amount | None = None  # add this many standard deviations of the loss to its mean
    tail: StrictShare | None = None  # judge the mean loss in this share of origins, the worst ones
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
    service_level: StrictShare | None = None
    safety_stock: Amount | None = None


class TieBreaker(Section, frozen=True, kw_only=True):
    metric: str | None = None
    fact: str | None = None
    prefer: Literal["lower", "higher"] | None = None


class Review(Section, frozen=True, kw_only=True):
    start: When | None = None  # the first time that counts; the table's first by default


class Events(Section, frozen=True, kw_only=True):
    miss_cost: Annotated[
        Amount | str | None, Flag(Topic.SCORING, "The cost of a missed event: a number or a column.", "X"), FOR_METRICS
    ] = None
    false_alarm_cost: Annotated[
        Amount | str | None, Flag(Topic.SCORING, "The cost of a false alarm: a number or a column.", "Y"), FOR_METRICS
    ] = None
    prevalence: Annotated[
        StrictShare | None, Flag(Topic.SCORING, "The share of events in use, if not the table's.", "SHARE"), FOR_METRICS
    ] = None
    development_until: Annotated[
        When | None, Flag(Topic.RULE, "Fit thresholds and calibration on events up to this time.", "DATE", takes=str)
    ] = None
    threshold: Annotated[
        Number | dict[str, Number] | None, Flag(Topic.SCORING, "Flag an event from this probability up."), FOR_METRICS
    ] = None
    calibration: Annotated[
        Literal["sigmoid", "isotonic"] | None, Flag(Topic.RULE, "Turn scores for events into probabilities.")
    ] = None
    cost_ratios: Annotated[
        Annotated[tuple[Amount, ...], Meta(max_length=MOST_CRITERIA)] | None,
        Flag(Topic.RULE, "Show who would win if a miss cost this many false alarms.", "X", name="--cost-ratio"),
    ] = None
    seeds: dict[str, Annotated[tuple[str, ...], Meta(min_length=1)]] = {}  # by model, the columns of its training runs
    source: str = ""
    owner: str = ""


class Stock(Section, frozen=True, kw_only=True):
    """The keys of `Inventory`, which checks their values. --lead-time and --shortage-cost are the objective's flags."""

    lead_time: int | str | None = None
    holding_cost: Annotated[
        float | str | None, Flag(Topic.STOCK, "Judge by simulated stock, at this cost for a unit held a period.", "X")
    ] = None
    shortage_cost: float | str | None = None
    service_level: Annotated[
        float | str | None, Flag(Topic.STOCK, "The chance of no stockout. By default the costs set it.", "SHARE")
    ] = None
    safety_periods: Annotated[
        float | str | None, Flag(Topic.STOCK, "Hold this many periods of the forecast as safety stock.", "X")
    ] = None
    unmet: Annotated[
        Literal["lost", "backorder"], Flag(Topic.STOCK, "Whether demand that finds no stock is lost, or waits.")
    ] = "lost"
    pack_size: Annotated[float | str | None, Flag(Topic.STOCK, "Round orders to a multiple of this.", "X")] = None
    order_cost: Annotated[float | str, Flag(Topic.STOCK, "The cost of placing an order.", "X")] = 0.0
    start: Annotated[
        str | dict[str, list[str | float | None]] | None,
        Flag(Topic.STOCK, "The series' key, on_hand, due_1, due_2... at the first origin.", "FILE", takes=str),
    ] = None
    review_period: Annotated[
        int | str | None, Flag(Topic.STOCK, "Steps between orders, if not those between origins.", "STEPS")
    ] = None
    in_stock: Annotated[str | None, Flag(Topic.STOCK, "False where a stockout cut sales short.", "COLUMN")] = None
    backorder_where: Annotated[str | None, Flag(Topic.STOCK, "True for series whose demand waits.", "COLUMN")] = None


class Trading(Section, frozen=True, kw_only=True):
    """docs/trading.md describes each key. A cost is one number, one for each asset, or "table" where it is data."""

    rule: Annotated[
        str | dict[str, str] | None, Flag(Topic.STRATEGY, "From forecast to position. sign by default.", "NAME")
    ] = None
    h: Steps | dict[str, Steps] | None = None
    lag: Annotated[
        Annotated[int, Meta(ge=0)] | None, Flag(Topic.STRATEGY, "Periods from a forecast to its trade.", "STEPS")
    ] = None
    band: Annotated[Amount | None, Flag(Topic.STRATEGY, "For dead_band: stay flat up to this forecast.")] = None
    scale: Annotated[Amount | None, Flag(Topic.STRATEGY, "For proportional: the forecast of a full position.")] = None
    volatility_per_year: Annotated[Amount | None, Flag(Topic.STRATEGY, "For volatility_target, such as 0.1.")] = None
    window: Annotated[
        Steps | None, Flag(Topic.STRATEGY, "For volatility_target: the periods that it is measured on.")
    ] = None
    share: Annotated[StrictShare | None, Flag(Topic.STRATEGY, "For long_short: the share of assets on each side.")] = (
        None
    )
    cost_bps: Annotated[
        TradingCost, Flag(Topic.MARKET, "The cost of each trade in basis points, or a table of it by date.", "BPS|FILE")
    ] = None
    spread_bps: Annotated[
        TradingCost, Flag(Topic.MARKET, "The quoted spread, of which a trade pays half.", "BPS|FILE")
    ] = None
    slippage_bps: Annotated[TradingCost, Flag(Topic.MARKET, "A further cost of each trade.", "BPS|FILE")] = None
    borrow_bps_per_year: Annotated[
        TradingCost, Flag(Topic.MARKET, "The yearly cost of a short position.", "BPS|FILE")
    ] = None
    risk_free_per_year: Annotated[
        Number | Literal["table"] | None,
        Flag(Topic.MARKET, "What cash earns, such as 0.04, or a table of that by date.", "SHARE|FILE"),
    ] = None
    periods_per_year: Annotated[
        Amount | None, Flag(Topic.STRATEGY, "The periods in a year, where the dates do not say.")
    ] = None
    returns_in: Annotated[
        Literal["shares", "percent"] | None, Flag(Topic.STRATEGY, "Whether 2% is written 0.02 (shares) or 2 (percent).")
    ] = None
    promotion: Annotated[Literal["three-step"] | None, Flag(Topic.STRATEGY, "Also require a higher hit rate.")] = None
    signals_are: Annotated[
        Literal["forecasts", "returns", "levels", "pnl"],
        Flag(Topic.STRATEGY, "What the input holds: forecasts, strategies' net returns, equity curves, or profits."),
    ] = "forecasts"
    actuals_are: Annotated[
        Literal["returns", "log_returns"] | None,
        Flag(Topic.STRATEGY, "To trade a table of one-step forecasts and actuals."),
    ] = None
    rebalance: Annotated[
        Steps | Literal["week", "month", "quarter"] | None,
        Flag(Topic.STRATEGY, "Trade only this often.", "STEPS|week|month|quarter"),
    ] = None
    max_leverage: Annotated[
        Amount | None, Flag(Topic.STRATEGY, "For volatility_target: the most gross exposure. 4 by default.")
    ] = None
    capital: Annotated[
        Amount | None, Flag(Topic.STRATEGY, "The money at the start: for market impact, or for profits in money.")
    ] = None
    impact: Annotated[
        Amount | None,
        Flag(Topic.STRATEGY, "Trading one period's volume moves the price by this many volatilities. 1 by default."),
    ] = None
    volume_in: Annotated[Literal["shares", "money"] | None, Flag(Topic.STRATEGY, "What the volume counts.")] = None


class Policy(Section, frozen=True, kw_only=True):
    """A policy as it stands in its file."""

    format: Literal[1] = 1
    name: str = ""
    incumbent: Annotated[str | None, Flag(Topic.RULE, "The model in use.", "MODEL")] = None
    candidates: Annotated[
        tuple[str, ...],
        Flag(Topic.RULE, "A model to judge. By default, every other model.", "MODEL", name="--candidate"),
    ] = ()
    trusted: Annotated[
        tuple[str, ...], Flag(Topic.RULE, "A model not to suspect of having seen the actuals.", "MODEL")
    ] = ()
    baselines: Annotated[
        tuple[str, ...] | None, Flag(Topic.RULE, "A baseline, in place of the usual ones.", "NAME", name="--baseline")
    ] = None
    forecasts_are: Annotated[
        Literal["orders", "means"] | None,
        Flag(Topic.SCORING, "Orders are costed as given. Means first get a safety stock."),
        FOR_METRICS,
    ] = None
    absent_actuals: Literal["zero", "unknown"] | None = None
    season: Annotated[
        Steps | str | None, Flag(Topic.SCORING, "The length of a season, if not the calendar's.", "STEPS"), FOR_METRICS
    ] = None
    alpha: Annotated[float, Meta(ge=1e-6, le=0.5), Flag(Topic.RULE, "0.05, the default, gives 95% intervals.")] = 0.05
    trials: Annotated[Steps | None, Flag(Topic.RULE, "How many candidates were tried, if more than are here.")] = None
    by: Annotated[
        str | None, Flag(Topic.RULE, "Also give a verdict for each horizon, series or value of a column.", "COLUMN")
    ] = None
    combine: Annotated[bool, Flag(Topic.RULE, "Also try the models' mean, a weighted mean and the best so far.")] = (
        False
    )
    n_boot: Annotated[int, Meta(ge=99, le=1_000_000)] = 9999
    seed: Annotated[int, Meta(ge=0)] = 0
    independent_series: Annotated[bool, Flag(Topic.RULE, "Count each series as independent evidence.")] = False
    group: Annotated[
        str | None, Flag(Topic.RULE, "Count each value of this column as independent evidence.", "COLUMN")
    ] = None
    since: Annotated[When | None, Flag(Topic.SCORING, "The first target time to score.", "DATE", takes=str)] = None
    until: Annotated[When | None, Flag(Topic.SCORING, "The last target time to score.", "DATE", takes=str)] = None
    settle: Annotated[
        int, Meta(ge=0, le=10**9), Flag(Topic.SCORING, "Ignore this many of the newest periods.", "STEPS")
    ] = 0
    max_staleness: Annotated[
        Annotated[int, Meta(ge=0, le=10**9)] | None,
        Flag(Topic.RULE, "Refuse data whose newest actual is more steps old than this.", "STEPS"),
    ] = None
    objective: Objective = field(default_factory=Objective)
    constraints: Annotated[tuple[Constraint, ...], Meta(max_length=MOST_CRITERIA)] = ()
    tie_breakers: Annotated[tuple[TieBreaker, ...], Meta(max_length=MOST_CRITERIA)] = ()
    models: dict[str, dict[str, Fact]] = {}
    review: Review | None = None
    events: Events | None = None
    trading: Trading | None = None
    inventory: Stock | None = None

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


# The sections whose keys are keywords too, by name. "" is the top. Where several have a key, the last one takes it.
KEYWORD_SECTIONS: dict[str, type[Section]] = {
    "inventory": Stock,
    "trading": Trading,
    "events": Events,
    "objective": Objective,
    "": Policy,
}


# For each setting that metrics read, the section that declares it.
METRIC_SETTINGS = {
    key: home
    for home, section in reversed(KEYWORD_SECTIONS.items())
    for key, annotation in get_type_hints(section, include_extras=True).items()
    if FOR_METRICS in getattr(annotation, "__metadata__", ())
}


def metric_settings(policy: Policy) -> dict[str, Any]:
    """The values of `METRIC_SETTINGS`. Those of a section that the policy lacks are left out."""
    sections = {key: getattr(policy, home) if home else policy for key, home in METRIC_SETTINGS.items()}
    return {key: getattr(section, key) for key, section in sections.items() if section is not None}


def stored(policy: Policy) -> dict[str, Any]:
    """A policy as plain data."""
    return {key: value for key, value in json.decode(json.encode(policy)).items() if value != {} or key != "objective"}
