"""From signals, a market and a policy to the subject that the gate judges."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
from msgspec.structs import asdict

from tsevaluate.api.loading import as_forecasts
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.data.reading.options import ReadOptions
from tsevaluate.decision.policy import Policy, Trading
from tsevaluate.decision.signals import named_models, signal_subject
from tsevaluate.decision.subject import Subject
from tsevaluate.errors import InputError
from tsevaluate.scoring.metric import Metric
from tsevaluate.stats.inputs import check_choice
from tsevaluate.trading.costs import COSTS, TABLE
from tsevaluate.trading.field import BASELINES, Field, ready_field, trade_field
from tsevaluate.trading.grids import Grid
from tsevaluate.trading.market import KINDS, Market, market_of, read_market
from tsevaluate.trading.rules import OWN_FUNCTION
from tsevaluate.trading.signals import of_table, read_signals, read_streams, signals_on
from tsevaluate.trading.simulation import SETTINGS, open_desk

_FOR_READY_RETURNS = ("h", "risk_free_per_year", "periods_per_year", "returns_in")


def trading_subject(source: Any, policy: Policy, loading: Mapping[str, Any], custom: Mapping[str, Metric]) -> Subject:
    """`loading` holds what a policy cannot: the market, tables of costs, a rule's function, and how to read files."""
    trading = policy.trading or Trading()
    settings = {key: value for key, value in asdict(trading).items() if key in SETTINGS and value is not None}
    given = {key: _one(loading[key]) for key in (*KINDS, *COSTS, "rule") if key in loading}
    reading = {key: value for key, value in loading.items() if key not in given}
    markets = {kind: given.pop(kind) for kind in KINDS if kind in given}
    for key, marker in {"rule": OWN_FUNCTION, **dict.fromkeys(COSTS, TABLE)}.items():
        if settings.get(key) == marker and key not in given:
            raise InputError(f"The policy says that {key} is a {marker}, which it cannot hold. Give it as {key}=.")
        if key in given and settings.get(key) != marker:
            raise InputError(f"{key} belongs to the policy: give it to compare_signals, or under [trading].")
    if trading.signals_are == "returns":
        field = _ready(source, {**settings, **given, **markets}, reading)
    else:
        field = _traded(source, policy, markets, settings | given, reading)
    return signal_subject(field, policy, custom)


def _one(source: Any) -> Any:
    """A record lists the files that it was read from."""
    return source[0] if isinstance(source, list) and len(source) == 1 and isinstance(source[0], str) else source


def _options(reading: dict[str, Any]) -> ReadOptions:
    for key in reading.keys() - {field.name for field in fields(ReadOptions)}:
        remedy = "Give the holding period to compare_signals, or under [trading]." if key == "h" else "Leave it out."
        raise InputError(f"{key} is a way to load a table of forecasts, and these are trading signals. {remedy}")
    return ReadOptions(**reading)


def _ready(source: Any, settings: dict[str, Any], reading: dict[str, Any]) -> Field:
    for key in settings.keys() - _FOR_READY_RETURNS:
        raise InputError(f"{key} cannot apply to ready-made returns, which are taken as net of costs. Leave it out.")
    grid = read_streams(source, "returns", _options(reading))
    streams = market_of(grid, "returns", settings)
    return ready_field(streams, streams.risk_free(settings.get("risk_free_per_year", 0)))


def _traded(
    source: Any, policy: Policy, markets: dict[str, Any], settings: dict[str, Any], reading: dict[str, Any]
) -> Field:
    options = _options(reading) if markets else None
    if markets and not isinstance(source, Forecasts):
        market, signals = read_signals(source, read_market(markets, settings, options), options)
    else:
        table = _table(source, policy, reading if not markets else {})
        grids, actuals = of_table(table)
        market = read_market(markets, settings, options) if markets else _own_market(table, actuals, policy, settings)
        market, signals = signals_on(grids, market)
        settings.setdefault("h", max(1, int(table.horizon[0])))
    for name in named_models(policy):
        check_choice("signal", name, [*signals, *BASELINES])
    # A signal that is not judged must not cut the others short.
    if policy.candidates and (judged := signals.keys() & {*named_models(policy), *policy.models}):
        signals = {name: forecast for name, forecast in signals.items() if name in judged}
    return trade_field(open_desk(market, settings, options), signals)


def _table(source: Any, policy: Policy, reading: dict[str, Any]) -> Forecasts:
    try:
        return as_forecasts(source, reading, known_models=named_models(policy))
    except InputError as error:
        raise InputError(
            "Trading needs the market: give one of prices=, returns= and log_returns= (--prices, --returns, "
            f"--log-returns). Read as a table of forecasts and actuals instead: {error}"
        ) from None


def _own_market(table: Forecasts, actuals: Grid, policy: Policy, settings: Mapping[str, Any]) -> Market:
    kind = policy.trading and policy.trading.actuals_are
    if not kind:
        raise InputError(
            f'Say what the actuals of {table.name} are: compare_signals(table, actuals_are="returns") or "log_returns" '
            "(--actuals-are), each over one period. If they are anything else, give prices= (--prices) beside "
            "forecasts of returns."
        )
    if table.horizon[0] != 1 or (np.diff(table.origins) > 1).any():
        raise InputError(
            f"{table.name} does not hold a one-period return for every period, and returns that overlap or skip "
            "periods cannot be compounded. Give one-period prices= or returns= (--prices, --returns) beside it."
        )
    return market_of(actuals, kind, settings)
