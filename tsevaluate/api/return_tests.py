"""Tests on series of returns: alpha against a book, and risk forecasts. docs/research.md is the guide."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Unpack

import numpy as np
import polars as pl

from tsevaluate.api.comparing import compare
from tsevaluate.api.decision import Decision
from tsevaluate.errors import InputError, listing, unknown
from tsevaluate.keywords import InferenceKeywords, PolicyKeywords
from tsevaluate.stats import annual
from tsevaluate.stats.inputs import check_alpha, check_count, check_h, check_n_boot, check_share
from tsevaluate.stats.labels import row_labels
from tsevaluate.stats.returns import SMOOTH, is_cash_rate, why_not_returns
from tsevaluate.stats.spanning import Spanning, regress_on_benchmarks
from tsevaluate.stats.value_at_risk import VarBacktest, backtest_breaches
from tsevaluate.trading.alignment import on_dates
from tsevaluate.trading.grids import Grid, read_grid
from tsevaluate.trading.signals import read_streams
from tsevaluate.trading.simulation import Simulation

_OTHER_UNIT = 60  # a value at risk this many times too wide or too narrow is in another unit, such as percent


class RiskKeywords(PolicyKeywords, InferenceKeywords, total=False):
    """The keywords of `compare` that `compare_risk` hands on."""


def spanning_test(
    returns: Any, benchmarks: Any, *, h: int = 1, periods_per_year: float | None = None, alpha: float = 0.05
) -> Spanning:
    """Does a strategy add to the book? Its alpha against benchmarks, its correlation, and the gain from a blend.

    Parameters
    ----------
    returns : series, array, path or Simulation
        The strategy's net returns, above the risk-free rate. Those of a long-short strategy already are.
    benchmarks : series, frame, array, mapping, path or Simulation
        Likewise, for the book or for each factor. The test covers the span that all have.
    h : int
        The rows that each return covers, where they overlap.
    periods_per_year : float, optional
        For the Sharpe ratios, where the dates do not say.
    alpha : float
        The two-sided error rate.

    Returns
    -------
    Spanning
        With alpha a period as `estimate`, its `low`, `high` and `pvalue`, and `betas`, `correlation` and `sharpe_gain`.

    Examples
    --------
    >>> book, own = np.random.default_rng(0).normal(0.001, 0.01, (2, 2000))
    >>> result = spanning_test(book / 2 + own, book)
    >>> result.low > 0, result.betas.round(1).tolist()
    (True, [0.5])
    """
    h, strategy = check_count("h", h, 1), _one_series(returns, "returns")
    parts = benchmarks if isinstance(benchmarks, Mapping) else None
    if row_labels(benchmarks) is not None and benchmarks.ndim == 1 and benchmarks.name is not None:
        parts = {benchmarks.name: benchmarks}
    tables = [_one_series(part, str(name)) for name, part in parts.items()] if parts else [_table(benchmarks)]
    others = [own for table in tables for own in _columns(table)]
    rows, values = _side_by_side([strategy, *others])
    for grid, own in zip([strategy, *others], values, strict=True):
        _check_returns(grid.name, own, h)
        if grid is not strategy and (is_cash_rate(own) or is_cash_rate(own / 100)) and h == 1:  # in shares or percent
            raise InputError(
                f'The benchmark "{grid.name}" hardly moves or loses, like the return on cash, and would take up the '
                "alpha. Leave it out, and subtract it from any returns that include it."
            )
    times = None if strategy.times is None or not strategy.times.dtype.is_temporal() else strategy.times.gather(rows)
    periods = annual.resolve(periods_per_year, None)
    if not periods and times is not None:
        periods = annual.periods_per_year(times.to_numpy())
    names = [grid.name for grid in others]
    result = regress_on_benchmarks(values[0], values[1:].T, names, h, alpha, periods / h if periods else None)
    if any(grid.index is not None for grid in others):
        return replace(result, betas=sys.modules["pandas"].Series(result.betas, names, name="beta"))
    if parts or tables[0].columns:
        return replace(result, betas=dict(zip(names, result.betas.tolist(), strict=True)))
    return result


def var_backtest(
    returns: Any,
    var: Any,
    level: float = 0.01,
    es: Any = None,
    *,
    h: int = 1,
    alpha: float = 0.05,
    n_boot: int = 1999,
    seed: int = 0,
) -> VarBacktest:
    """Is a value at risk breached as often as it says, and not in clusters?

    The tests are exact, so they hold with few breaches.

    Parameters
    ----------
    returns : series, array or path
        Returns, or profits in money.
    var : series, array, path or float
        The forecast quantile of the return in the same row, so a loss is negative. It was made before that period.
    level : float
        The chance of a breach: 0.01 for a 99% value at risk.
    es : series, array, path or float, optional
        The expected shortfall: the forecast mean of a return that is below `var`.
    h : int
        The rows that each return covers, where they overlap.
    alpha : float
        The error rate.
    n_boot, seed : int
        How many times the test of independence places the breaches at random, and the seed for that.

    Returns
    -------
    VarBacktest
        With `breach_rate` and its interval, a p-value for each test, one `pvalue` for them all, and the `loss`.

    Examples
    --------
    >>> returns = np.random.default_rng(0).normal(0, 0.01, 1000)
    >>> var_backtest(returns, -0.0233).pvalue < 0.05, var_backtest(returns, -0.015).pvalue < 0.05
    (False, True)
    """
    level, h, actual = _check_level(level), check_count("h", h, 1), _one_series(returns, "returns")
    given = [_forecast(source, name, actual) for name, source in (("var", var), ("es", es)) if source is not None]
    rows, values = _side_by_side([actual, *given])
    if var is None:
        raise InputError("var is missing. Give the forecast quantile of each return.")
    _check_returns(actual.name, values[0], check_h(h, len(rows)))
    shortfall = None if es is None else values[2]
    _check_risk(actual, rows, given, values, level)
    settings = check_alpha(alpha), check_n_boot(n_boot), check_count("seed", seed, 0)
    result = backtest_breaches(values[0], values[1], shortfall, level, h, *settings)
    if actual.index is None:
        return result
    return replace(result, losses=sys.modules["pandas"].Series(result.losses, actual.index[rows], name="loss"))


def compare_risk(
    returns: Any,
    forecasts: Mapping[str, Sequence[Any]],
    level: float = 0.01,
    *,
    incumbent: str,
    h: int = 1,
    min_improvement: float | None = None,
    **options: Unpack[RiskKeywords],
) -> Decision:
    """Should a risk model replace the incumbent? The gate, on the joint loss of value at risk and expected shortfall.

    Parameters
    ----------
    returns : series, array or path
        Returns, or profits in money.
    forecasts : mapping
        For each model, the pair `(var, es)` as `var_backtest` takes them. The span that all have is judged.
    level : float
        The chance of a breach.
    incumbent : str
        The model in use.
    h : int
        The rows that each return covers, where they overlap.
    min_improvement : float, optional
        The gain in the loss that a change has to bring.
    **options
        The keys of a policy, as `compare` takes them.

    Returns
    -------
    Decision

    Examples
    --------
    >>> scale = np.tile([0.005, 0.02], 1000)
    >>> returns = np.random.default_rng(0).normal(0, scale)
    >>> models = {"old": (-0.027, -0.037), "new": (-1.645 * scale, -2.063 * scale)}
    >>> compare_risk(returns, models, 0.05, incumbent="old").verdict
    'accept'
    """
    level, h, actual = _check_level(level), check_count("h", h, 1), _one_series(returns, "returns")
    if not isinstance(forecasts, Mapping) or not all(
        isinstance(pair, tuple | list) and len(pair) == 2 for pair in forecasts.values()
    ):
        raise InputError('Give two forecasts for each risk model: {"old": (var, es), "new": (var, es)}.')
    given = [
        _forecast(source, f'{kind} of "{model}"', actual)
        for model, pair in forecasts.items()
        for kind, source in zip(("var", "es"), pair, strict=True)
    ]
    rows, values = _side_by_side([actual, *given])
    _check_returns(actual.name, values[0], check_h(h, len(rows)))
    times = pl.Series(rows) if actual.times is None else actual.times.gather(rows)
    table = {"time": times, "actual": values[0]}
    for at, model in enumerate(forecasts):
        var, es = values[2 * at + 1 : 2 * at + 3]
        _check_risk(actual, rows, given[2 * at : 2 * at + 2], np.array([values[0], var, es]), level)
        table |= {str(model): es, f"{model}_q{level:g}": var}
    metric = f"fz0_{100 * level:g}"
    return compare(pl.DataFrame(table), incumbent, metric=metric, h=h, min_improvement=min_improvement, **options)


def columns_of(path: str | os.PathLike[str], names: Sequence[str]) -> list[Grid]:
    """Named series from one file, which the functions above take as they are."""
    table = read_streams(path, "returns", keep=names)
    if lacking := [name for name in names if name not in table.positions]:
        raise unknown(f"column of numbers in {table.name}", lacking[0], read_streams(path, "returns").positions)
    return [replace(table.take([table.positions[name]]), name=name) for name in names]


def _table(source: Any, name: str = "benchmarks") -> Grid:
    if isinstance(source, Simulation):  # its `net` is above the risk-free rate
        return replace(source.as_grid(name), values=source.pnl.net[source.active, None])
    return source if isinstance(source, Grid) else read_grid(source, name)


def _columns(table: Grid) -> list[Grid]:
    if table.values.shape[1] == 1 and not (table.columns and table.name == "benchmarks"):
        return [table]
    names = table.columns or map(str, range(table.values.shape[1]))
    return [replace(table.take([at]), name=name) for at, name in enumerate(names)]


def _one_series(source: Any, name: str) -> Grid:
    if (grid := _table(source, name)).values.shape[1] > 1:
        raise InputError(f"{grid.name} has the columns {listing(grid.columns or range(len(grid.values.T)))}. Give one.")
    return replace(grid, columns=None, single=True)


def _forecast(source: Any, name: str, actual: Grid) -> Grid:
    """One series of forecasts. A single number stands for every period."""
    if isinstance(source, Real):
        source = replace(actual, name=name, values=np.full(actual.values.shape, float(source)))
    return _one_series(source, name)


def _side_by_side(series: Sequence[Grid]) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the first series on which all have a value, and those values. A gap in only some is refused."""
    first = series[0]
    values = np.array([on_dates(own, first)[:, 0] for own in series])
    missing = ~np.isfinite(values)
    if not len(rows := np.flatnonzero(~missing.any(axis=0))):
        raise InputError(f"{listing(own.name for own in series)} have no date with a value in all. Check the dates.")
    partial = missing.any(axis=0) & ~missing.all(axis=0)
    if len(gaps := rows[0] + np.flatnonzero(partial[rows[0] : rows[-1]])):
        raise InputError(
            f"{series[missing[:, gaps[0]].argmax()].name} has no value at {first.label(gaps[0])}, where another series "
            f"has one ({len(gaps):,} such dates in all). Give all for the same periods, or drop those dates from each."
        )
    return rows, values[:, rows]


def _check_returns(name: str, values: np.ndarray, h: int) -> None:
    is_often_flat = 2 * np.count_nonzero(np.diff(values)) < len(values)  # then a run of losses alone makes it smooth
    if why := why_not_returns(values, 0 if is_often_flat else SMOOTH / h**2):
        raise InputError(
            f"{name} {why}. Give one-period returns, such as prices.pct_change(). If each return covers several rows, "
            "say how many: --horizon N."
        )


def _check_level(level: Any) -> float:
    if check_share("level", level) >= 0.5:
        raise InputError(
            f"level is the chance of a breach, so for a {100 * level:g}% value at risk give {1 - level:.6g}. For the "
            "risk of a short position, negate the returns and their forecasts."
        )
    return float(level)


def _check_risk(actual: Grid, rows: np.ndarray, given: Sequence[Grid], values: np.ndarray, level: float) -> None:
    """`values` holds the returns, the value at risk and perhaps the expected shortfall, on the `rows` of `actual`."""
    returns, var = values[:2]
    if np.median(var) > max(0, np.median(returns)):
        raise InputError(
            f"{given[0].name} is typically {np.median(var):.3g}, above most returns. Give the quantile of returns, "
            "where a loss is negative: negate a value at risk that is stated as a loss."
        )
    seen, typical = -np.quantile(returns, level), -np.median(var)
    if min(seen, typical) > 0 and max(seen / typical, typical / seen) > _OTHER_UNIT:
        raise InputError(
            f"{given[0].name} is typically {-typical:.3g}, and that quantile of {actual.name} is {-seen:.3g}. Give "
            "both in one unit: shares, percent or money."
        )
    if len(given) > 1 and (bad := (values[2] > var) | (values[2] >= 0)).any():
        raise InputError(
            f"{given[1].name} is {values[2, bad.argmax()]:g} at {actual.label(rows[bad.argmax()])}. An expected "
            "shortfall is a return below zero, and no higher than the value at risk. Check its sign, and their order."
        )
