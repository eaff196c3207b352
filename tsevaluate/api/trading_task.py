"""From signals, a market and a policy to the task that the gate judges."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import asdict

from tsevaluate.api.loading import as_forecasts
from tsevaluate.api.settings import MAY_BE_TABLES
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.decision.judging.combinations import with_candidates
from tsevaluate.decision.judging.task import EvaluationTask
from tsevaluate.decision.rules.policy import Policy, Trading
from tsevaluate.domains.combining import with_mean_signal
from tsevaluate.domains.trading.task import named_models, signal_task
from tsevaluate.errors import InputError
from tsevaluate.io.readers.options import ReadOptions
from tsevaluate.scoring.combinations import Combination
from tsevaluate.scoring.metric import Metric
from tsevaluate.stats.inputs import check_choice
from tsevaluate.stats.returns import is_cash_rate
from tsevaluate.trading.costs import IMPACT_SETTINGS, TABLE, check_capital, risk_free_rate
from tsevaluate.trading.grids import Grid, SeveralHorizonsError
from tsevaluate.trading.market import KINDS, Market, market_of, read_market
from tsevaluate.trading.plausibility import refuse_unlike_equity
from tsevaluate.trading.rules import OWN_FUNCTION
from tsevaluate.trading.signals import (
    of_table,
    profits_as_returns,
    read_signals,
    read_streams,
    signals_on,
    weights_among,
    without_empty_rows,
)
from tsevaluate.trading.simulation import BY_SIGNAL, SETTINGS, for_signal, make_simulators
from tsevaluate.trading.strategies import BASELINES, StrategySet, from_returns, trade_signals

_FOR_READY_RETURNS = ("h", "risk_free_per_year", "periods_per_year", "returns_in", "capital")
_ROLES = ("actual", "origin", "time", "series")
_OTHER_UNIT = 30  # a strategy this many times as volatile as another seems to be in another unit


def trading_task(
    source: Any, policy: Policy, loading: Mapping[str, Any], custom: Mapping[str, Metric]
) -> EvaluationTask:
    """`loading` holds what a policy cannot: the market, tables of costs, a rule's function, and how to read files."""
    trading = policy.trading or Trading()
    settings = {key: value for key, value in asdict(trading).items() if key in SETTINGS and value is not None}
    given = {key: _single_path(loading[key]) for key in (*KINDS, *MAY_BE_TABLES, "volume", "rule") if key in loading}
    reading = {key: value for key, value in loading.items() if key not in given}
    markets = {kind: given.pop(kind) for kind in KINDS if kind in given}
    # A policy holds a marker in place of a function or a table. Each marker needs its data, and the data their marker.
    for key, marker in {"rule": OWN_FUNCTION, **dict.fromkeys(MAY_BE_TABLES, TABLE)}.items():
        if isinstance(settings.get(key), dict) and marker in settings[key].values():
            settings[key] = marker  # some signal's rule is a function, so all the rules come as data
        if settings.get(key) == marker and key not in given:
            raise InputError(f"The policy says that {key} is a {marker}, which it cannot hold. Give it as {key}=.")
        if key in given and settings.get(key) != marker:
            raise InputError(f"{key} belongs to the policy: give it to compare_signals, or under [trading].")
    if trading.actuals_are and (markets or trading.signals_are != "forecasts"):
        raise InputError("actuals_are is for a table that brings its own market, as its actuals. Leave it out.")
    if trading.signals_are != "forecasts":
        strategies, notes = _ready_made_strategies(source, policy, {**settings, **given, **markets}, reading)
        return signal_task(strategies, policy, custom, notes)
    if not (markets or trading.actuals_are):
        _refuse_without_market([*settings, "promotion"] if trading.promotion else list(settings))
    strategies, made = _traded_strategies(source, policy, markets, settings | given, reading)
    return replace(signal_task(strategies, with_candidates(policy, made), custom), combinations=made)


def _refuse_without_market(settings: Sequence[str]) -> None:
    if settings:
        flags = ", ".join("--horizon" if key == "h" else f"--{key.replace('_', '-')}" for key in settings)
        raise InputError(
            f"Only trading signals take {flags}, and no market was given. To judge forecasts against their actuals, "
            "leave that out. To trade them, give one of --prices, --returns and --log-returns, or say that the "
            "actuals are returns with --actuals-are."
        )


def _judged(policy: Policy) -> list[str]:
    """The only models that count, once the candidates are named. Empty where all do."""
    return named_models(policy) if policy.candidates else []


def _references(policy: Policy) -> list[str]:
    """The models that candidates are compared with."""
    return [name for name in named_models(policy) if name not in policy.candidates]


def _check_names(
    policy: Policy, found: Collection[str], every_name: Callable[[], Collection[str]], more: Sequence[str] = ()
) -> None:
    """Refuse an unknown signal. `every_name` may read the source again, so it is called only to suggest a name."""
    for name in (*named_models(policy), *policy.trusted, *more):
        if name not in found and name not in BASELINES:
            check_choice("signal", name, [*every_name(), *BASELINES])


def _single_path(source: Any) -> Any:
    """A list of one path becomes that path, as a record holds even a single file in a list."""
    return source[0] if isinstance(source, list) and len(source) == 1 and isinstance(source[0], str) else source


def _read_options(reading: dict[str, Any]) -> ReadOptions:
    for key in reading.keys() - {field.name for field in fields(ReadOptions)}:
        remedy = "Give the holding period to compare_signals, or under [trading]." if key == "h" else "Leave it out."
        raise InputError(f"{key} is a way to load a table of forecasts, and these are trading signals. {remedy}")
    options = ReadOptions(**reading)
    for role in (options.columns or {}).keys() - _ROLES:
        raise InputError(f'The role "{role}" has no meaning for trading signals. Leave it out of --column.')
    return options


def _ready_made_strategies(
    source: Any, policy: Policy, settings: dict[str, Any], reading: dict[str, Any]
) -> tuple[StrategySet, list[str]]:
    """The strategies in a table of ready-made returns, and notes on the columns that are not strategies."""
    for key in settings.keys() - _FOR_READY_RETURNS:
        raise InputError(f"{key} cannot apply to ready-made returns, which are taken as net of costs. Leave it out.")
    levels = policy.trading is not None and policy.trading.signals_are == "levels"
    name, kind = ("levels", "prices") if levels else ("returns", "returns")
    options = _read_options(reading)
    grid = read_streams(source, name, options, _judged(policy), levels=levels)
    _check_names(policy, grid.positions, lambda: read_streams(source, name, options, levels=levels).positions)
    if "capital" in settings:
        if "returns_in" in settings:
            raise InputError("With capital the values are money, which has no --returns-in. Leave one of them out.")
        grid = profits_as_returns(grid, check_capital(settings["capital"]), cumulative=levels)
    elif policy.trading and policy.trading.signals_are == "pnl":
        raise InputError("Profits in money need the money that the account began with. Give --capital.")
    streams = market_of(without_empty_rows(grid), kind, settings)
    if cash := _cash_columns(streams, policy):
        strategies = grid.take([at for column, at in grid.positions.items() if column not in cash])
        streams = market_of(without_empty_rows(strategies), kind, settings)
    if levels:
        refuse_unlike_equity(streams.grid, streams.returns, streams.periods_per_year)
    elif policy.objective.metric not in (None, "sharpe") and settings.get("returns_in") != "shares":
        _refuse_mixed_units(streams)
    notes = [f"{column} moves like the return on cash, so it is neither judged nor subtracted." for column in cash]
    risk_free = risk_free_rate(settings.get("risk_free_per_year"), streams, options)
    return from_returns(streams, risk_free, _references(policy)), notes


def _cash_columns(streams: Market, policy: Policy) -> list[str]:
    """The unnamed columns that hold a risk-free rate, unless there is no other candidate."""
    named = (*named_models(policy), *policy.trusted)
    unnamed = {column: at for column, at in streams.grid.positions.items() if column not in named}
    cash = [column for column, at in unnamed.items() if is_cash_rate(streams.returns[streams.earning[:, at], at])]
    return cash if len(cash) < len(unnamed) else []


def _refuse_mixed_units(streams: Market) -> None:
    """The Sharpe ratio has no unit, but a strategy in percent would win on any other objective."""
    own = {column: streams.returns[streams.earning[:, at], at] for column, at in streams.grid.positions.items()}
    spread = {column: returns.std() for column, returns in own.items() if (returns < 0).any() and np.ptp(returns)}
    if spread and max(spread.values()) > _OTHER_UNIT * min(spread.values()):
        least, *_, most = sorted(spread, key=spread.__getitem__)
        raise InputError(
            f'"{most}" moves {spread[most] / spread[least]:,.0f} times as much as "{least}", as if only one were in '
            "percent. Give all as shares, 0.02 for 2%, and confirm it with --returns-in shares."
        )


def _traded_strategies(
    source: Any, policy: Policy, markets: dict[str, Any], settings: dict[str, Any], reading: dict[str, Any]
) -> tuple[StrategySet, list[Combination]]:
    """Trade the source. Beside a market it is read as signals, and otherwise as a table of forecasts and actuals."""
    options = _read_options(reading) if markets else None
    every_name: Callable[[], Collection[str]]
    market, signals = None, dict[str, np.ndarray]()
    whole = read_market(markets, settings, options) if markets else None  # with the assets that no signal names
    weights = weights_among(settings.get("rule"))
    if whole and not isinstance(source, Forecasts):
        with suppress(SeveralHorizonsError):  # then it is a table of forecasts after all
            market, signals = read_signals(source, whole, options, _judged(policy), weights)
            every_name = partial(_signal_names, source, whole, options)
    if market is None:
        table = _table(source, policy, {} if isinstance(source, Forecasts) and markets else reading)
        names = [name for name in table.models if name in _judged(policy)] or list(table.models)
        every_name = partial(list, table.models)
        grids, actuals = of_table(table, {name: for_signal(settings, "h", name) for name in names})
        market, signals = signals_on(grids, whole or _own_market(table, actuals, policy, settings), weights)
        settings.setdefault("h", max(1, int(table.horizon.max())))
    by_signal = [name for key in BY_SIGNAL if isinstance(settings.get(key), Mapping) for name in settings[key]]
    _check_names(policy, signals, every_name, by_signal)
    signals, made = with_mean_signal(signals, policy)
    if settings.keys() & IMPACT_SETTINGS == {"capital"}:  # with no volume, it only starts the report's account
        check_capital(settings.pop("capital"))
    return trade_signals(make_simulators(market, settings, signals, options), signals, _references(policy)), made


def _signal_names(source: Any, market: Market, options: ReadOptions | None) -> list[str]:
    return list(read_signals(source, market, options)[1])


def _table(source: Any, policy: Policy, reading: dict[str, Any]) -> Forecasts:
    try:
        return as_forecasts(source, reading, known_models=named_models(policy))
    except InputError as error:
        raise InputError(
            "Trading needs the market: give one of --prices, --returns and --log-returns. "
            f"Read as a table of forecasts and actuals instead: {error}"
        ) from None


def _own_market(table: Forecasts, actuals: Grid, policy: Policy, settings: Mapping[str, Any]) -> Market:
    kind = policy.trading and policy.trading.actuals_are
    if not kind:
        raise InputError(
            f"Say what the actuals of {table.name} are, each over one period: --actuals-are returns, or --actuals-are "
            "log_returns. If they are anything else, give --prices beside forecasts of returns."
        )
    if table.horizon.min() != 1 or (np.diff(np.union1d(table.origins, table.time)) > 1).any():
        raise InputError(
            f"{table.name} does not hold a one-period return for every period, and returns that overlap or skip "
            "periods cannot be compounded. Give one-period --prices or --returns beside it."
        )
    return market_of(actuals, kind, settings)
