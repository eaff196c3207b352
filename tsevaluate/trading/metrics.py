"""Trading metrics, declared once for the gate and the performance table. A row's forecast is its total return."""

import math
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np

from tsevaluate.scoring.metric import Metric, Rows
from tsevaluate.stats.influence import deviation, sharpe_of_moments
from tsevaluate.trading.paths import path_figures

SHARPE_RATIOS = ("sharpe", "gross_sharpe")
OF_FIT = ("information_coefficient", "rank_ic", "r_squared")  # these compare forecasts with outcomes, not profits
_RUIN = 1e-300  # stands for an equity of zero, which has no logarithm


def sharpe_or_flat(n: Any, mean: Any, square: Any) -> Any:
    """A period's Sharpe ratio. Holding nothing has 0, and any other constant return has none."""
    return np.where(square == 0, 0.0, sharpe_of_moments(n, mean, square))


@cache
def _column(name: str) -> Callable[[Rows], np.ndarray]:
    """The term that reads a column. It is cached, so that metrics which share a term sum it once."""
    return lambda rows: rows.derived(name)


def _squared(name: str, rows: Rows) -> np.ndarray:
    return np.square(rows.derived(name))


def _correlation(pairs: Any, f: Any, y: Any, ff: Any, yy: Any, fy: Any) -> Any:
    """Pearson's, from the means of `accuracy.fit_terms`."""
    # `deviation` is that of a sample of n, here 2, and so is √2 times too large. The last 2 undoes that for both.
    spread = deviation(2, f / pairs, ff / pairs) * deviation(2, y / pairs, yy / pairs) / 2
    return (fy / pairs - f * y / pairs**2) / spread


_NET, _EXCESS, _GROSS = ([_column(name), partial(_squared, name)] for name in ("forecast", "excess", "gross_excess"))


def _declared(
    periods_per_year: float | None, name: str, label: str, terms: Any, finish: Callable[..., Any], **more: Any
) -> Metric:
    """A trading metric. Its terms may name columns, and its label has {} where "annual " goes if the year is known."""
    if "{}" in label:
        label = label.format("annual ") if periods_per_year else f"{label.format('')} per period"
    terms = [_column(term) if isinstance(term, str) else term for term in terms]
    settings: dict[str, Any] = {"higher_is_better": True, "unit": "ratio", "relative": False, **more}
    return Metric(name, terms, finish, label=label, weighted_by="one", **settings)


@lru_cache(maxsize=16)
def trading_metrics(periods_per_year: float | None) -> dict[str, Metric]:
    """By name. They are annual where the year is known, and otherwise per period."""
    periods = periods_per_year or 1.0
    root = math.sqrt(periods)

    declare = partial(_declared, periods_per_year)

    def of_path(name: str, label: str, **more: Any) -> Metric:
        return declare(name, label, ["forecast"], np.asarray, path=lambda net: path_figures(net, periods)[name], **more)

    def volatility(n: Any, mean: Any, square: Any) -> Any:
        return root * deviation(n, mean, square)

    def sharpe(n: Any, mean: Any, square: Any) -> Any:
        return root * sharpe_or_flat(n, mean, square)

    lower: dict[str, Any] = {"higher_is_better": False, "relative": True}
    downside = [_EXCESS[0], lambda rows: np.square(np.minimum(rows.derived("excess"), 0))]
    log_growth = [lambda rows: np.log(np.maximum(1 + rows.forecast, _RUIN))]
    metrics = [
        declare("sharpe", "net {}Sharpe ratio", _EXCESS, sharpe, takes_count=True),
        declare("pnl", "net {}return", ["forecast"], lambda mean: periods * mean, unit="share"),
        declare("growth", "compound {}growth", log_growth, lambda mean: np.expm1(periods * mean), unit="share"),
        declare("gross_sharpe", "gross {}Sharpe ratio", _GROSS, sharpe, takes_count=True),
        declare("gross_return", "gross {}return", ["gross"], lambda mean: periods * mean, unit="share"),
        declare("volatility", "net {}volatility", _NET, volatility, takes_count=True, unit="share", **lower),
        declare("sortino", "net {}Sortino ratio", downside, lambda mean, below: root * mean / np.sqrt(below)),
        of_path("max_drawdown", "maximum drawdown", unit="share", **lower),
        of_path("calmar", "Calmar ratio"),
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


@lru_cache(maxsize=16)
def benchmark_metrics(periods_per_year: float | None) -> dict[str, Metric]:
    """The figures against a benchmark. They read its return in excess of cash, and whether it has one in the period."""
    periods = periods_per_year or 1.0

    def product(*names: str) -> Callable[[Rows], np.ndarray]:
        """The term that multiplies these columns, and is zero where the benchmark has no return."""
        return lambda rows: np.prod([rows.derived(name) for name in ("paired", *names)], axis=0)

    def beta(paired: Any, x: Any, y: Any, xx: Any, xy: Any) -> Any:
        return (xy * paired - x * y) / (xx * paired - x * x)

    def alpha(paired: Any, x: Any, y: Any, xx: Any, xy: Any) -> Any:
        return periods * (y - beta(paired, x, y, xx, xy) * x) / paired

    def tracking_error(n: Any, paired: Any, active: Any, square: Any) -> Any:
        return math.sqrt(periods) * deviation(n * paired, active / paired, square / paired)

    def information_ratio(n: Any, paired: Any, active: Any, square: Any) -> Any:
        return math.sqrt(periods) * sharpe_of_moments(n * paired, active / paired, square / paired)

    x, y = "benchmark", "excess"  # alpha and beta are those of the regression line of y on x
    line = [product(), product(x), product(y), product(x, x), product(x, y)]
    gap = [product(), product("active"), product("active", "active")]
    declare = partial(_declared, periods_per_year)
    metrics = [
        declare("alpha", "{}alpha", line, alpha, unit="share"),
        declare("beta", "beta to the benchmark", line, beta),
        declare("tracking_error", "{}tracking error", gap, tracking_error, takes_count=True, unit="share"),
        declare("information_ratio", "{}information ratio", gap, information_ratio, takes_count=True),
    ]
    return {metric.name: metric for metric in metrics}
