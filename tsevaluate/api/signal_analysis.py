"""`analyze_signal`: is there a signal? docs/research.md is the guide."""

import os
import sys
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Literal

import numpy as np
import polars as pl

from tsevaluate.errors import InputError, listing, unknown
from tsevaluate.io.readers.delimited import read_labels
from tsevaluate.io.sources import read_table
from tsevaluate.stats.inputs import check_alpha, check_count
from tsevaluate.stats.labels import row_labels
from tsevaluate.trading.alignment import on_assets, on_open_dates
from tsevaluate.trading.grids import Grid, only_grid, read_grid, read_grids
from tsevaluate.trading.market import read_market
from tsevaluate.trading.plausibility import suspected_splits
from tsevaluate.trading.signal_analysis import Groups, SignalAnalysis, analyze
from tsevaluate.trading.signals import signals_on

USUAL_HORIZONS = (1, 5, 21)
_CODE = "group position"  # a column that numbers the groups, so that they can be read and aligned like a signal


def analyze_signal(
    signal: Any,
    *,
    prices: Any = None,
    returns: Any = None,
    log_returns: Any = None,
    horizons: int | Sequence[int] = USUAL_HORIZONS,
    quantiles: int = 5,
    groups: Any = None,
    group_neutral: bool = False,
    exposures: Any = None,
    lag: int = 0,
    returns_in: Literal["shares", "percent"] | None = None,
    alpha: float = 0.05,
) -> SignalAnalysis:
    """Does a signal rank assets by their later returns? Rank IC, returns by quantile and turnover, before costs.

    Parameters
    ----------
    signal : frame, array or path
        Date by asset, or a row for each date and asset. It is dated by the day on which it was known.
    prices, returns, log_returns : frame, array or path
        The market. Give exactly one.
    horizons : int or sequence of int
        The market's periods over which returns are measured.
    quantiles : int
        How many equal parts each date's assets are sorted into.
    groups : mapping, series, table or str, optional
        Each asset's sector or other group, or a CSV file of those, or the name of that column in a long `signal`.
    group_neutral : bool
        Whether to take each group's mean out of the signal and the returns, date by date.
    exposures : frame or mapping, optional
        What to regress out of both, such as size or beta: a table by date and asset, or a number for each asset.
        For several, a mapping of those by name.
    lag : int
        The periods from a signal to its trade.
    returns_in : {"shares", "percent"}, optional
        The unit of `returns`.
    alpha : float
        The two-sided error rate of the intervals.

    Returns
    -------
    SignalAnalysis
        With the tables `summary`, `ic`, `spread`, `quantile_returns` and `by_group`, and one `pvalue` for all horizons.

    Examples
    --------
    >>> returns, noise = np.random.default_rng(0).normal(0, 0.01, (2, 500, 30))
    >>> found = analyze_signal(np.roll(returns, -1, axis=0) + 10 * noise, returns=returns, horizons=1)
    >>> found.pvalue < 0.05, found.quantile_returns.shape
    (True, (5, 2))
    """
    steps = [check_count("A horizon", h, 1) for h in np.atleast_1d(np.asarray(horizons, object))]
    if not steps:
        raise InputError("horizons is empty. Give one or more, such as horizons=[1, 5].")
    if group_neutral and groups is None:
        raise InputError("group_neutral needs each asset's group. Give groups as well.")
    group_column = groups if isinstance(groups, str) and not os.path.isfile(groups) else None
    grids = read_grids(signal, "signal", signal=True)
    grid = only_grid({name: own for name, own in grids.items() if name != group_column} or grids, "signal")
    market = read_market({"prices": prices, "returns": returns, "log_returns": log_returns}, {"returns_in": returns_in})
    market, placed = signals_on({"signal": grid}, market)
    values, on = placed["signal"], market.grid
    if splits := suspected_splits(on, market.returns):
        warnings.warn(splits, stacklevel=2)
    grouping = None
    if groups is not None:
        grouping = _groups_in(signal, group_column, on) if group_column else _groups_from(groups, on)
        if (lacking := ~np.isnan(values) & (grouping.codes < 0)).any():
            raise replace(on, name=grid.name, values=values).fault(lacking, "That asset has no group. Give it one.")
    found = analyze(
        values,
        market,
        horizons=list(dict.fromkeys(steps)),
        quantiles=check_count("quantiles", quantiles, 2),
        lag=check_count("lag", lag, 0),
        groups=grouping,
        group_neutral=group_neutral,
        exposures=[] if exposures is None else _exposures(exposures, "exposures", on),
        alpha=check_alpha(alpha),
    )
    return _labelled(found, on, as_pandas=row_labels(signal) is not None)


def _by_asset(source: Any, name: str, on: Grid) -> list[Any]:
    """One value for each of the market's assets, or None, from a mapping, a series, two columns or a list in order."""
    if isinstance(source, Mapping) or (row_labels(source) is not None and source.ndim == 1):
        pairs = [(str(asset), value) for asset, value in source.items()]
    elif np.ndim(source) == 1:
        if len(source) != on.values.shape[1]:
            raise InputError(f"{name} has {len(source):,} values for {on.values.shape[1]:,} assets. Give a mapping.")
        return list(source)
    else:
        table = read_labels(os.fspath(source)) if isinstance(source, str | os.PathLike) else read_table(source)
        if table.width != 2:
            raise InputError(f"{name} has the columns {listing(table.columns)}. Give two: the asset, then its value.")
        pairs = [(str(asset), value) for asset, value in table.unique(maintain_order=True).iter_rows()]
    if len(found := dict(pairs)) < len(pairs):
        raise InputError(f"{name} lists an asset twice. Groups that change go in a column of a long signal.")
    return [found.get(asset) for asset in on.columns or map(str, range(on.values.shape[1]))]


def _groups_from(source: Any, on: Grid) -> Groups:
    import pandas as pd

    if isinstance(source, pd.Series) and source.index.nlevels > 1:  # by date and asset
        return _groups_in(source.to_frame("group"), "group", on)
    codes, names = pd.factorize(pd.Series(_by_asset(source, "groups", on)), sort=True)
    return Groups(np.broadcast_to(codes, on.values.shape), names.tolist())


def _groups_in(signal: Any, column: str, on: Grid) -> Groups:
    """From a column of a long signal, where an asset's group may change."""
    table = read_table(signal)
    if column not in table.columns:
        raise unknown("file of groups, or column of the signal,", column, table.columns)
    coded = table.with_columns(pl.col(column).rank("dense").cast(pl.Float64).alias(_CODE)).drop(column)
    codes = _placed(read_grid(coded, "signal", signal=True, keep=[_CODE]), on)
    return Groups(np.nan_to_num(codes).astype(int) - 1, table[column].drop_nulls().unique().sort().to_list())


def _placed(grid: Grid, on: Grid) -> np.ndarray:
    return on_assets(grid, on_open_dates(grid, on), on)


def _exposures(source: Any, name: str, on: Grid) -> list[np.ndarray]:
    if isinstance(source, Mapping) and not (source and all(isinstance(own, Real) for own in source.values())):
        return [own for key, part in source.items() for own in _exposures(part, f'exposure "{key}"', on)]
    is_long = getattr(row_labels(source), "nlevels", 1) > 1
    if isinstance(source, Mapping) or (np.ndim(source) == 1 and not is_long):
        try:
            tables = [np.broadcast_to(np.array(_by_asset(source, name, on), float), on.values.shape)]
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} must hold a number for each asset ({error}). Give labels as groups.") from None
    else:
        tables = [_placed(grid, on) for grid in read_grids(source, name, signal=True).values()]
    if any(np.isnan(table).all() or np.isinf(table).any() for table in tables):
        raise InputError(
            f"{name} has no value for the signal's assets, or an infinite one. Check its names and values."
        )
    return tables


def _labelled(found: SignalAnalysis, on: Grid, as_pandas: bool) -> SignalAnalysis:
    """The tables with dates in place of the market's rows, and in the caller's kind of frame."""
    rows = found.ic["time"].to_numpy()
    times = pl.Series("time", rows) if on.times is None else on.times.gather(rows).alias("time")
    if not as_pandas:
        return replace(found, ic=found.ic.with_columns(times), spread=found.spread.with_columns(times))
    has_labels = on.index is not None and rows[0] >= on.rows_added
    index = on.index[rows - on.rows_added] if has_labels else sys.modules["pandas"].Index(times.to_pandas())

    def by_horizon(table: pl.DataFrame, key: str) -> Any:
        return table.to_pandas().set_index(key).rename(columns=int).rename_axis(columns="horizon")

    return replace(
        found,
        summary=found.summary.to_pandas().set_index("horizon"),
        ic=by_horizon(found.ic, "time").set_axis(index),
        spread=by_horizon(found.spread, "time").set_axis(index),
        quantile_returns=by_horizon(found.quantile_returns, "quantile"),
        by_group=None if found.by_group is None else found.by_group.to_pandas().set_index(["group", "horizon"]),
    )
