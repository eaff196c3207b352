"""Trading metrics, declared once for the gate and the performance table. A row's forecast is its net return."""

import math
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np

from tsevaluate.scoring.metric import Metric, Rows

OF_FIT = ("information_coefficient", "rank_ic", "r_squared")
_NO_VARIANCE = 1e-13  # of the mean square: what is left of a constant by rounding
_RUIN = 1e-300
_BLOCK, _BLOCKS_FROM = 8, 8192


def equity(returns: np.ndarray) -> np.ndarray:
    """Capital after each period (axis 1), from 1. A loss of all of it is final."""
    grown = 1 + returns
    with np.errstate(over="ignore"):
        return np.cumprod(np.maximum(grown, 0, out=grown), axis=1, out=grown)


def drawdowns(capital: np.ndarray) -> np.ndarray:
    """The share lost since the highest point, which may be the starting capital."""
    peaks = np.maximum.accumulate(capital, axis=1)
    np.maximum(peaks, 1, out=peaks)
    with np.errstate(invalid="ignore"):
        return np.subtract(1, np.divide(capital, peaks, out=peaks), out=peaks)


def path_figures(returns: np.ndarray, periods: float) -> dict[str, np.ndarray]:
    """What needs the whole path, for streams with time on axis 1."""
    with np.errstate(all="ignore"):
        final, deepest = _final_and_deepest(returns)
        growth = final ** (periods / returns.shape[1]) - 1
        calmar = np.where(deepest > 0, growth / deepest, np.nan)
    return {"total_return": final - 1, "growth": growth, "max_drawdown": deepest, "calmar": calmar}


def _final_and_deepest(returns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A running product is slow because each step waits for the last, so many short blocks are run side by side."""
    if returns.size < _BLOCKS_FROM:
        capital = equity(returns)
        return capital[:, -1], drawdowns(capital).max(axis=1)
    grown, peak, trough, kept = np.ones((4, len(returns), -(-returns.shape[1] // _BLOCK)))
    factors = np.ones((len(returns), grown.shape[1] * _BLOCK))
    np.add(returns, 1, out=factors[:, : returns.shape[1]])
    for factor in factors.reshape(*grown.shape, _BLOCK).transpose(2, 0, 1):
        grown *= factor
        np.maximum(peak, grown, out=peak)
        np.minimum(trough, grown, out=trough)
        np.minimum(kept, grown / peak, out=kept)
    ends = np.cumprod(np.where(trough > 0, grown, 0), axis=1)
    peak[:, 1:] *= ends[:, :-1]
    across = trough[:, 1:] * ends[:, :-1] / np.maximum.accumulate(peak, axis=1)[:, :-1]
    return ends[:, -1], 1 - np.maximum(np.minimum(kept.min(axis=1), across.min(axis=1, initial=1)), 0)


def deviation(n: Any, mean: Any, square: Any) -> Any:
    """The sample standard deviation."""
    variance = square - mean**2
    return np.sqrt(np.where(variance > _NO_VARIANCE * square, variance, 0) * n / (n - 1))


def sharpe_or_flat(n: Any, mean: Any, square: Any) -> Any:
    """A period's Sharpe ratio. Holding nothing has 0, and any other constant return has none."""
    with np.errstate(all="ignore"):
        ratio = np.where(square == 0, 0.0, mean / deviation(n, mean, square))
    return np.where(np.isfinite(ratio), ratio, np.nan)


@cache
def _column(name: str) -> Callable[[Rows], np.ndarray]:
    return lambda rows: rows[name]


def _squared(name: str, rows: Rows) -> np.ndarray:
    return np.square(rows[name])


def _correlation(pairs: Any, f: Any, y: Any, ff: Any, yy: Any, fy: Any) -> Any:
    spread = deviation(2, f / pairs, ff / pairs) * deviation(2, y / pairs, yy / pairs) / 2
    return (fy / pairs - f * y / pairs**2) / spread


_NET, _GROSS = ([_column(name), partial(_squared, name)] for name in ("forecast", "gross"))


@lru_cache(maxsize=16)
def trading_metrics(periods_per_year: float | None) -> dict[str, Metric]:
    """By name. They are annual where the year is known, and otherwise per period."""
    periods = periods_per_year or 1.0
    root = math.sqrt(periods)

    def declare(name: str, label: str, terms: Any, finish: Callable[..., Any], **more: Any) -> Metric:
        annual, by_period = label.replace("{}", "annual "), label.replace("{}", "") + " per period" * ("{}" in label)
        terms = [_column(term) if isinstance(term, str) else term for term in terms]
        settings: dict[str, Any] = {"higher_is_better": True, "unit": "ratio", "relative": False, **more}
        return Metric(
            name, terms, finish, label=annual if periods_per_year else by_period, weighted_by="one", **settings
        )

    def path(name: str) -> Callable[[np.ndarray], np.ndarray]:
        return lambda returns: path_figures(returns, periods)[name]

    def sharpe(n: Any, mean: Any, square: Any) -> Any:
        return root * sharpe_or_flat(n, mean, square)

    lower: dict[str, Any] = {"higher_is_better": False, "relative": True}
    downside = [_NET[0], lambda rows: np.square(np.minimum(rows.forecast, 0))]
    log_growth = [lambda rows: np.log(np.maximum(1 + rows.forecast, _RUIN))]
    metrics = [
        declare("sharpe", "net {}Sharpe ratio", _NET, sharpe, takes_count=True),
        declare("pnl", "net {}return", ["forecast"], lambda mean: periods * mean, unit="share"),
        declare("growth", "compound {}growth", log_growth, lambda mean: np.expm1(periods * mean), unit="share"),
        declare("gross_sharpe", "gross {}Sharpe ratio", _GROSS, sharpe, takes_count=True),
        declare("gross_return", "gross {}return", ["gross"], lambda mean: periods * mean, unit="share"),
        declare(
            "volatility",
            "net {}volatility",
            _NET,
            lambda *moments: root * deviation(*moments),
            takes_count=True,
            unit="share",
            **lower,
        ),
        declare("sortino", "net {}Sortino ratio", downside, lambda mean, below: root * mean / np.sqrt(below)),
        declare(
            "max_drawdown",
            "maximum drawdown",
            ["forecast"],
            np.asarray,
            path=path("max_drawdown"),
            unit="share",
            **lower,
        ),
        declare("calmar", "Calmar ratio", ["forecast"], np.asarray, path=path("calmar")),
        declare("turnover", "total {}turnover", ["turnover"], lambda mean: periods * mean, **lower),
        declare("hit_rate", "hit rate", ["hits", "calls"], np.divide, unit="share"),
        declare(
            "information_coefficient", "correlation with outcomes", ["pairs", "f", "y", "ff", "yy", "fy"], _correlation
        ),
        declare("rank_ic", "rank correlation across assets", ["rank_correlation", "ranked"], np.divide),
        declare(
            "r_squared", "R² out of sample", ["ff", "yy", "fy"], lambda ff, yy, fy: (2 * fy - ff) / yy, unit="share"
        ),
    ]
    return {metric.name: metric for metric in metrics}
