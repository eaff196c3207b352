"""`compare_signals` and `compare_returns`: does the new strategy earn more than the one in use?"""

from collections.abc import Sequence
from numbers import Real
from typing import Any

from tsevaluate.api.comparing import compare
from tsevaluate.api.decision import Decision
from tsevaluate.api.loading import refuse_unknown_keywords
from tsevaluate.decision.rules.policy import Trading
from tsevaluate.decision.rules.reading import KEYWORDS
from tsevaluate.errors import InputError
from tsevaluate.scoring.catalogue import MetricLike
from tsevaluate.trading.costs import COSTS, TABLE, by_asset
from tsevaluate.trading.rules import OWN_FUNCTION

THREE_STEP = "three-step"


def compare_signals(
    signals: Any,
    *,
    prices: Any = None,
    returns: Any = None,
    log_returns: Any = None,
    incumbent: str | None = None,
    candidates: str | Sequence[str] | None = None,
    metric: MetricLike | None = None,
    policy: Any = None,
    **options: Any,
) -> Decision:
    """After costs, does a candidate signal earn more than the incumbent, and more than doing something naive?

    `signals` maps each name to a date-by-asset table of forecasts, dated by the day of the decision. `metric` is
    "sharpe" or "pnl". `options` are the settings of `simulate_trading` (`h`, `cost_bps`, `rule`, `lag`, ...) and the
    keywords of `compare`. `policy="three-step"` is the promotion gate. docs/trading.md is the guide.

    >>> import numpy as np, tsevaluate as tse
    >>> returns, noise, other = np.random.default_rng(0).normal(0, 0.01, (3, 1000))
    >>> signals = {"old": other, "new": np.roll(returns, -1) + 3 * noise}
    >>> tse.compare_signals(signals, returns=returns, cost_bps=2, incumbent="old").selected
    'new'
    """
    refuse_unknown_keywords(options, (*Trading.__struct_fields__, *KEYWORDS, "metrics", "as_of"))
    data = {"prices": prices, "returns": returns, "log_returns": log_returns}
    section = dict(options.pop("trading", None) or {})
    for key in Trading.__struct_fields__:
        value = options.pop(key, None)
        if key == "rule" and callable(value):
            section[key], data[key] = OWN_FUNCTION, value
        elif key in COSTS and by_asset(value):
            section[key] = by_asset(value)
        elif key in COSTS and not (value is None or isinstance(value, Real)):
            section[key], data[key] = TABLE, value
        elif value is not None:
            section[key] = value
    if isinstance(policy, str) and policy == THREE_STEP:
        policy, section["promotion"] = None, THREE_STEP
    return compare(signals, incumbent, candidates, metric, policy=policy, trading=section, **data, **options)


def compare_returns(returns: Any, *, h: int | None = None, levels: bool = False, **options: Any) -> Decision:
    """The same verdict for strategies whose one-period net returns you already have: a column or an entry each.

    `h` is how many periods a position is usually held. The only baseline is flat, unless `baselines` names a column.
    With `levels=True` the columns are equity curves, net asset values or prices.

    >>> import numpy as np, tsevaluate as tse
    >>> market, own = np.random.default_rng(0).normal(0, 0.01, (2, 1000))
    >>> tse.compare_returns({"old": market, "new": market + own / 2 + 0.002}, incumbent="old").verdict
    'accept'
    """
    kind = options.pop("signals_are", "levels" if levels else "returns")
    if kind == "forecasts" or (levels and kind != "levels"):
        raise InputError(f'signals_are="{kind}" contradicts this call. Leave it out, or use compare_signals.')
    return compare_signals(returns, h=h, signals_are=kind, **options)
