"""`compare_signals` and `compare_returns`: does the new strategy earn more than the one in use?"""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, Unpack

import numpy as np

from tsevaluate.api.comparing import compare
from tsevaluate.api.decision import Decision
from tsevaluate.api.loading import refuse_unknown_keywords
from tsevaluate.api.settings import MAY_BE_TABLES
from tsevaluate.decision.rules.policy import Trading
from tsevaluate.decision.rules.reading import KEYWORDS
from tsevaluate.errors import InputError
from tsevaluate.keywords import GateKeywords, TradingKeywords
from tsevaluate.scoring.catalogue import MetricLike
from tsevaluate.trading.costs import COSTS, TABLE, by_asset
from tsevaluate.trading.rules import OWN_FUNCTION
from tsevaluate.trading.simulation import Simulation

THREE_STEP = "three-step"


class SignalKeywords(GateKeywords, TradingKeywords, total=False):
    """The keywords of `compare`, and the keys of [trading]."""


def compare_signals(
    signals: Any,
    *,
    prices: Any = None,
    returns: Any = None,
    log_returns: Any = None,
    volume: Any = None,
    incumbent: str | None = None,
    candidates: str | Sequence[str] | None = None,
    metric: MetricLike | None = None,
    h: int | Mapping[str, int] | None = None,
    policy: Any = None,
    series: str | Sequence[str] = (),
    **options: Unpack[SignalKeywords],
) -> Decision:
    """After costs, does a candidate signal earn more than the incumbent, and more than doing something naive?

    Parameters
    ----------
    signals : mapping, frame, paths or Forecasts
        A date-by-asset table of forecasts under each name, dated by the day of the decision; or a backtest.
    prices, returns, log_returns : frame, array or path
        The market. Give exactly one.
    volume : frame or path, optional
        What is traded in each asset and period. With `capital`, it adds market impact.
    incumbent : str, optional
        The signal in use, or a baseline.
    candidates : str or sequence of str, optional
        By default, every other signal.
    metric : {"sharpe", "pnl", "growth", "rank_ic"} or Metric, optional
        By default the Sharpe ratio after costs.
    h : int or mapping, optional
        The periods that a forecast covers: for all signals, or by signal.
    policy : path, mapping or "three-step", optional
        The rule that was agreed beforehand, or the promotion gate.
    series : str or sequence of str
        Assets to draw in the report, with the positions held in them and what those earned; or signals.
    **options
        The settings of `simulate_trading`, such as `cost_bps`, `lag` and `rule` (which may be a mapping by signal),
        and the keywords of `compare`. docs/trading.md is the guide.

    Returns
    -------
    Decision

    Examples
    --------
    >>> import numpy as np, tsevaluate as tse
    >>> returns, noise, other = np.random.default_rng(0).normal(0, 0.01, (3, 1000))
    >>> signals = {"old": other, "new": np.roll(returns, -1) + 3 * noise}
    >>> tse.compare_signals(signals, returns=returns, cost_bps=2, incumbent="old").selected
    'new'
    """
    refuse_unknown_keywords(options, (*Trading.__struct_fields__, *KEYWORDS, "metrics", "as_of"))
    market = {"prices": prices, "returns": returns, "log_returns": log_returns, "volume": volume}
    keywords = as_keywords_of_compare({**options, **market, "h": h})
    if isinstance(policy, str) and policy == THREE_STEP:
        policy, keywords["trading"]["promotion"] = None, THREE_STEP
    return compare(signals, incumbent, candidates, metric, policy=policy, series=series, **keywords)


def as_keywords_of_compare(options: Mapping[str, Any]) -> dict[str, Any]:
    """Trading settings move under "trading". A function or a table stays outside, and leaves a marker there."""
    rest, data = dict(options), dict[str, Any]()
    section = dict(rest.pop("trading", None) or {})
    # The settings go to the policy's [trading]. It cannot hold a function or a table, so those go beside it as data.
    for key in Trading.__struct_fields__:
        value = rest.pop(key, None)
        if key == "rule" and callable(value):
            section[key], data[key] = OWN_FUNCTION, value
        elif key == "rule" and isinstance(value, Mapping) and any(map(callable, value.values())):
            section[key] = {name: OWN_FUNCTION if callable(own) else own for name, own in value.items()}
            data[key] = value
        elif key in COSTS and by_asset(value):
            section[key] = by_asset(value)
        elif key in MAY_BE_TABLES and not (value is None or isinstance(value, Real)):
            section[key], data[key] = TABLE, value
        elif value is not None:
            section[key] = value
    return {"trading": section, **data, **rest}


def compare_returns(
    returns: Any,
    *,
    incumbent: str | None = None,
    candidates: str | Sequence[str] | None = None,
    metric: MetricLike | None = None,
    h: int | None = None,
    levels: bool = False,
    policy: Any = None,
    series: str | Sequence[str] = (),
    **options: Unpack[SignalKeywords],
) -> Decision:
    """The same verdict for strategies whose one-period net returns you already have.

    Parameters
    ----------
    returns : frame, mapping or paths
        A column or an entry for each strategy. An entry may be a `Simulation`, which brings its own holding period,
        year and risk-free rate. With `capital`, the values are profits in money.
    incumbent : str, optional
        The strategy in use. The only baseline is flat, unless `baselines` names a column.
    candidates : str or sequence of str, optional
        By default, every other strategy.
    metric : {"sharpe", "pnl", "growth"} or Metric, optional
        By default the Sharpe ratio.
    h : int, optional
        How many periods a position is usually held.
    levels : bool
        Whether the columns are equity curves, net asset values or prices. With `capital`, cumulative profits.
    policy : path or mapping, optional
        The rule that was agreed beforehand.
    series : str or sequence of str
        Strategies whose growth to draw in the report, beside the leading ones.
    **options
        `capital`, `risk_free_per_year`, `periods_per_year`, `returns_in`, and the keywords of `compare`.

    Returns
    -------
    Decision

    Examples
    --------
    >>> import numpy as np, tsevaluate as tse
    >>> market, own = np.random.default_rng(0).normal(0, 0.01, (2, 1000))
    >>> tse.compare_returns({"old": market, "new": market + own / 2 + 0.002}, incumbent="old").verdict
    'accept'
    """
    rest: dict[str, Any] = {**options, "h": h, "series": series}
    kind = rest.pop("signals_are", "levels" if levels else "returns")
    if kind == "forecasts" or (levels and kind != "levels"):
        raise InputError(f'signals_are="{kind}" contradicts this call. Leave it out, or use compare_signals.')
    parts = returns.values() if isinstance(returns, Mapping) else [returns]
    if simulations := [part for part in parts if isinstance(part, Simulation)]:
        rest = _with_settings_of(simulations, rest)
    return compare_signals(
        returns, incumbent=incumbent, candidates=candidates, metric=metric, policy=policy, signals_are=kind, **rest
    )


def _with_settings_of(simulations: Sequence[Simulation], given: Mapping[str, Any]) -> dict[str, Any]:
    """What the simulations were run with stands in for what was not given."""
    first = simulations[0]
    if given.get("capital") is not None or given.get("returns_in") == "percent":
        raise InputError("A simulation holds returns as shares. Give the others so too, without capital or returns_in.")
    rate, *other_rates = (np.asarray(own.risk_free_per_year) for own in simulations)
    if given.get("risk_free_per_year") is None and not all(np.array_equal(rate, other) for other in other_rates):
        raise InputError("The simulations have different risk-free rates. Run them all with the same one.")
    own = {
        "h": max(simulation.holding_period for simulation in simulations),
        "periods_per_year": first.periods_per_year,
        "risk_free_per_year": first.risk_free_per_year,
    }
    return own | {key: value for key, value in given.items() if value is not None}
