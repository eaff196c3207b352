# Written by scripts/write_keywords.py from the declared settings. Do not edit.
"""The keywords of the public functions, for editors and type checkers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal, TypedDict

BaselineName = Literal[
    "naive",
    "seasonal_naive",
    "weekly_seasonal_naive",
    "mean",
    "zero",
    "order_nothing",
    "drift",
    "moving_average",
    "croston",
    "sba",
    "tsb",
    "ses",
    "theta",
    "naive2",
]
RuleName = Literal[
    "sign", "dead_band", "above_cost", "proportional", "volatility_target", "long_short", "long_only", "positions"
]


@dataclass(frozen=True)
class MetricSettings:
    """The keys of a policy that metrics read."""

    forecasts_are: Literal["orders", "means"] | None = None
    season: int | str | None = None
    shortage_cost: float | str | None = None
    excess_cost: float | str | None = None
    weight: str | None = None
    price: str | None = None
    lead_time: int | None = None
    total_by: Literal["week", "month", "quarter", "year"] | None = None
    hierarchy: Sequence[str | Sequence[str]] | None = None
    benchmark: str | None = None
    miss_cost: float | str | None = None
    false_alarm_cost: float | str | None = None
    prevalence: float | None = None
    threshold: float | Mapping[str, float] | None = None


class HistoryKeywords(TypedDict, total=False):
    """How a history is read: see docs/input.md."""

    sheet: str | None
    """The sheet of a workbook: its name, its number from 1, or several: A,B."""
    separator: str | None
    """What stands between the fields of a line."""
    decimal: Literal[".", ","] | None
    """The decimal mark: . or ,"""
    dates: str | None
    """dmy, mdy, ymd, excel, steps, or a format such as %d/%m/%Y."""
    timezone: str | None
    """The zone of times that state none."""
    encoding: str | None
    """The text encoding."""
    interval_width: float | None
    """What intervals cover where their columns do not say, such as 0.8."""
    absent_actuals: Literal["zero", "unknown"] | None
    """What a time with no actual means, as in a sales export."""
    totals: Literal["drop", "keep", "only"] | None
    """What to do with series that add up other series. They are dropped by default."""
    tags: Any
    """The series at each level of a hierarchy, as JSON."""


class ReadingKeywords(HistoryKeywords, total=False):
    """How forecasts are read, beside `history`, `columns` and `h`: see docs/input.md."""

    vintage: Literal["first", "latest"] | int | None
    """For revised actuals: first, latest, or periods after release."""
    sort_quantiles: bool | None
    """Sort quantiles that cross."""


class LoadKeywords(ReadingKeywords, total=False):
    """All the keywords of `load`."""

    history: Any
    """Earlier actuals, for baselines and scales."""
    columns: Mapping[str, str | Sequence[str]] | None
    """A column's role, such as actual=Sales."""
    h: int | None
    """How many steps ahead a table with no origins was forecast."""


class ScoringKeywords(TypedDict, total=False):
    """How rows are chosen and scored: see docs/metrics.md."""

    forecasts_are: Literal["orders", "means"] | None
    """Orders are costed as given. Means first get a safety stock."""
    season: int | str | None
    """The length of a season, if not the calendar's."""
    shortage_cost: float | str | None
    """The cost of a unit short: a number or a column."""
    excess_cost: float | str | None
    """The cost of a unit over: a number or a column."""
    weight: str | None
    """Weigh rows by a column, or by recent volume."""
    price: str | None
    lead_time: int | None
    """Score totals over this many steps. For stock, the lead time."""
    total_by: Literal["week", "month", "quarter", "year"] | None
    """Score totals by calendar period."""
    hierarchy: Sequence[str | Sequence[str]] | None
    benchmark: str | None
    miss_cost: float | str | None
    """The cost of a missed event: a number or a column."""
    false_alarm_cost: float | str | None
    """The cost of a false alarm: a number or a column."""
    prevalence: float | None
    """The share of events in use, if not the table's."""
    threshold: float | Mapping[str, float] | None
    """Flag an event from this probability up."""
    service_level: float | str | None
    """The chance of no stockout. By default the costs set it."""
    where: Mapping[str, Any] | None
    """Score only rows with this value."""
    horizons: Sequence[int] | None
    """Score only this horizon."""
    since: str | int | date | None
    """The first target time to score."""
    until: str | int | date | None
    """The last target time to score."""
    settle: int | None
    """Ignore this many of the newest periods."""


class ScoreKeywords(ReadingKeywords, ScoringKeywords, total=False):
    """The keywords of `score`."""


class PolicyKeywords(TypedDict, total=False):
    """The keys of a policy, its [objective] and its [events] that no function names: see docs/policy.md."""

    lead_time: int | None
    """Score totals over this many steps. For stock, the lead time."""
    holding_cost: float | str | None
    """Judge by simulated stock, at this cost for a unit held a period."""
    service_level: float | str | None
    """The chance of no stockout. By default the costs set it."""
    safety_periods: float | str | None
    """Hold this many periods of the forecast as safety stock."""
    unmet: Literal["lost", "backorder"] | None
    """Whether demand that finds no stock is lost, or waits."""
    pack_size: float | str | None
    """Round orders to a multiple of this."""
    order_cost: float | str | None
    """The cost of placing an order."""
    start: str | Mapping[str, Sequence[str | float]] | None
    """The series' key, on_hand, due_1, due_2... at the first origin."""
    review_period: int | str | None
    """Steps between orders, if not those between origins."""
    in_stock: str | None
    """False where a stockout cut sales short."""
    backorder_where: str | None
    """True for series whose demand waits."""
    miss_cost: float | str | None
    """The cost of a missed event: a number or a column."""
    false_alarm_cost: float | str | None
    """The cost of a false alarm: a number or a column."""
    prevalence: float | None
    """The share of events in use, if not the table's."""
    development_until: str | int | date | None
    """Fit thresholds and calibration on events up to this time."""
    threshold: float | Mapping[str, float] | None
    """Flag an event from this probability up."""
    calibration: Literal["sigmoid", "isotonic"] | None
    """Turn scores for events into probabilities."""
    cost_ratios: Sequence[float] | None
    """Show who would win if a miss cost this many false alarms."""
    seeds: Mapping[str, Sequence[str]] | None
    owner: str | None
    where: Mapping[str, Any] | None
    """Score only rows with this value."""
    horizons: Sequence[int] | None
    """Score only this horizon."""
    since: str | int | date | None
    """The first target time to score."""
    until: str | int | date | None
    """The last target time to score."""
    max_worse: float | None
    """Accept what is surely no more than this much worse."""
    uncertainty: Literal["bound", "estimate"] | None
    near_miss: Literal["inconclusive", "reject", "accept"] | None
    reason: str | None
    weight: str | None
    """Weigh rows by a column, or by recent volume."""
    price: str | None
    total_by: Literal["week", "month", "quarter", "year"] | None
    """Score totals by calendar period."""
    hierarchy: Sequence[str | Sequence[str]] | None
    risk_aversion: float | None
    tail: float | None
    format: Literal[1] | None
    name: str | None
    trusted: str | Sequence[str] | None
    """A model not to suspect of having seen the actuals."""
    baselines: str | Sequence[str] | None
    """A baseline, in place of the usual ones."""
    season: int | str | None
    """The length of a season, if not the calendar's."""
    trials: int | None
    """How many candidates were tried, if more than are here."""
    independent_series: bool | None
    """Count each series as independent evidence."""
    group: str | None
    """Count each value of this column as independent evidence."""
    settle: int | None
    """Ignore this many of the newest periods."""
    max_staleness: int | None
    """Refuse data whose newest actual is more steps old than this."""
    objective: Mapping[str, Any] | None
    constraints: Sequence[Mapping[str, Any]] | None
    tie_breakers: Sequence[Mapping[str, Any]] | None
    review: Mapping[str, Any] | None
    events: Mapping[str, Any] | None


class ManyModelKeywords(PolicyKeywords, total=False):
    """How a table is scored for a test of many models."""

    shortage_cost: float | str | None
    """The cost of a unit short: a number or a column."""
    excess_cost: float | str | None
    """The cost of a unit over: a number or a column."""
    forecasts_are: Literal["orders", "means"] | None
    """Orders are costed as given. Means first get a safety stock."""
    min_improvement: float | None
    """The least gain worth a change, such as 0.02."""
    inventory: Any | None


class InferenceKeywords(TypedDict, total=False):
    """The error rate, and the bootstrap's draws."""

    alpha: float | None
    """0.05, the default, gives 95% intervals."""
    n_boot: int | None
    seed: int | None


class TradingKeywords(TypedDict, total=False):
    """The keys of [trading], beside `h`: see docs/trading.md."""

    rule: RuleName | Callable[..., Any] | Mapping[str, RuleName | Callable[..., Any]] | None
    """From forecast to position. sign by default."""
    lag: int | None
    """Periods from a forecast to its trade."""
    band: float | None
    """For dead_band: stay flat up to this forecast."""
    scale: float | None
    """For proportional: the forecast of a full position."""
    volatility_per_year: float | None
    """For volatility_target, such as 0.1."""
    window: int | None
    """For volatility_target: the periods that it is measured on."""
    share: float | None
    """For long_short: the share of assets on each side."""
    cost_bps: Any
    """The cost of each trade in basis points, or a table of it by date."""
    spread_bps: Any
    """The quoted spread, of which a trade pays half."""
    slippage_bps: Any
    """A further cost of each trade."""
    borrow_bps_per_year: Any
    """The yearly cost of a short position."""
    risk_free_per_year: Any
    """What cash earns, such as 0.04, or a table of that by date."""
    periods_per_year: float | None
    """The periods in a year, where the dates do not say."""
    returns_in: Literal["shares", "percent"] | None
    """Whether 2% is written 0.02 (shares) or 2 (percent)."""
    promotion: Literal["three-step"] | None
    """Also require a higher hit rate."""
    signals_are: Literal["forecasts", "returns", "levels", "pnl"] | None
    """What the input holds: forecasts, strategies' net returns, equity curves, or profits."""
    actuals_are: Literal["returns", "log_returns"] | None
    """To trade a table of one-step forecasts and actuals."""
    rebalance: int | Literal["week", "month", "quarter"] | None
    """Trade only this often."""
    max_leverage: float | None
    """For volatility_target: the most gross exposure. 4 by default."""
    capital: float | None
    """The money at the start: for market impact, or for profits in money."""
    impact: float | None
    """Trading one period's volume moves the price by this many volatilities. 1 by default."""
    volume_in: Literal["shares", "money"] | None
    """What the volume counts."""


class SimulationKeywords(TypedDict, total=False):
    """The settings of docs/trading.md that `simulate_trading` does not name."""

    band: float | None
    """For dead_band: stay flat up to this forecast."""
    scale: float | None
    """For proportional: the forecast of a full position."""
    volatility_per_year: float | None
    """For volatility_target, such as 0.1."""
    window: int | None
    """For volatility_target: the periods that it is measured on."""
    share: float | None
    """For long_short: the share of assets on each side."""
    max_leverage: float | None
    """For volatility_target: the most gross exposure. 4 by default."""
    spread_bps: Any
    """The quoted spread, of which a trade pays half."""
    slippage_bps: Any
    """A further cost of each trade."""
    borrow_bps_per_year: Any
    """The yearly cost of a short position."""
    volume: Any
    """The volume traded in each asset, for market impact."""
    volume_in: Literal["shares", "money"] | None
    """What the volume counts."""
    capital: float | None
    """The money at the start: for market impact, or for profits in money."""
    impact: float | None
    """Trading one period's volume moves the price by this many volatilities. 1 by default."""
    risk_free_per_year: Any
    """What cash earns, such as 0.04, or a table of that by date."""
    returns_in: Literal["shares", "percent"] | None
    """Whether 2% is written 0.02 (shares) or 2 (percent)."""


class ScreeningKeywords(SimulationKeywords, total=False):
    """The keywords of `screen_signals`."""

    h: int | Mapping[str, int]
    cost_bps: Any
    """The cost of each trade in basis points, or a table of it by date."""
    lag: int | None
    """Periods from a forecast to its trade."""
    rule: RuleName | Callable[..., Any] | Mapping[str, RuleName | Callable[..., Any]] | None
    """From forecast to position. sign by default."""
    rebalance: int | Literal["week", "month", "quarter"] | None
    """Trade only this often."""
    periods_per_year: float | None
    """The periods in a year, where the dates do not say."""


class MarketKeywords(TypedDict, total=False):
    """The tables beside trading signals."""

    prices: Any
    """Trade the input as signals on these prices."""
    returns: Any
    """Trade on these one-period returns, in place of prices."""
    log_returns: Any
    """Trade on these log returns, in place of prices."""
    volume: Any
    """The volume traded in each asset, for market impact."""


class CompareKeywords(ReadingKeywords, PolicyKeywords, InferenceKeywords, TradingKeywords, MarketKeywords, total=False):
    """The keywords of `compare`."""

    benchmark: str | None
    models: Mapping[str, Mapping[str, bool | float | str]] | None
    source: str | None
    by: str | None
    """Also give a verdict for each horizon, series or value of a column."""
    combine: bool | None
    """Also try the models' mean, a weighted mean and the best so far."""
    trading: Mapping[str, Any] | None


class GateKeywords(ReadingKeywords, ManyModelKeywords, InferenceKeywords, total=False):
    """The keywords of `compare` that `compare_signals` and `compare_returns` hand on."""

    benchmark: str | None
    models: Mapping[str, Mapping[str, bool | float | str]] | None
    source: str | None
    by: str | None
    """Also give a verdict for each horizon, series or value of a column."""
    combine: bool | None
    """Also try the models' mean, a weighted mean and the best so far."""
    columns: Mapping[str, str | Sequence[str]] | None
    """A column's role, such as actual=Sales."""
    trading: Mapping[str, Any] | None
    metrics: Sequence[Any] | None
    as_of: str | int | date | None
    """Today's date, for the limit on staleness."""


class ChainKeywords(LoadKeywords, ManyModelKeywords, InferenceKeywords, total=False):
    """The keywords of `value_added`."""

    benchmark: str | None
    models: Mapping[str, Mapping[str, bool | float | str]] | None


class VerifyKeywords(LoadKeywords, MarketKeywords, total=False):
    """The keywords of `verify`."""

    cost_bps: Any
    """The cost of each trade in basis points, or a table of it by date."""
    spread_bps: Any
    """The quoted spread, of which a trade pays half."""
    slippage_bps: Any
    """A further cost of each trade."""
    borrow_bps_per_year: Any
    """The yearly cost of a short position."""
    risk_free_per_year: Any
    """What cash earns, such as 0.04, or a table of that by date."""


class BatchKeywords(ChainKeywords, TradingKeywords, MarketKeywords, total=False):
    """The keywords of `compare` that `batch` hands on, beside `incumbent` and `policy`."""

    candidates: str | Sequence[str] | None
    """A model to judge. By default, every other model."""
    metric: Any
    """What to judge on. By default cost if costs are given, or an error that suits the data."""
    metrics: Sequence[Any] | None
    as_of: str | int | date | None
    """Today's date, for the limit on staleness."""
    trading: Mapping[str, Any] | None
    by: str | None
    """Also give a verdict for each horizon, series or value of a column."""
    combine: bool | None
    """Also try the models' mean, a weighted mean and the best so far."""
