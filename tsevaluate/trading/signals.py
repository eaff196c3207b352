"""Many signals, from however the user holds them, on the market's dates and assets."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tsevaluate.data.forecasts import Forecasts
from tsevaluate.errors import InputError, listing
from tsevaluate.io.readers.options import ReadOptions
from tsevaluate.trading.alignment import covering_dates, on_assets, on_dates, on_open_dates
from tsevaluate.trading.grids import PANEL, Grid, read_grid, read_grids, read_prices
from tsevaluate.trading.market import Market
from tsevaluate.trading.schedule import blank_rows_as_flat
from tsevaluate.trading.simulation import Simulation

_LEAST_PROFIT = 1e-4  # a share of the capital that some period of any real account exceeds
AreWeights = Callable[[str], bool] | None  # whether the signal of this name holds weights


def read_signals(
    source: Any,
    market: Market,
    options: ReadOptions | None = None,
    keep: Collection[str] = (),
    are_weights: AreWeights = None,
) -> tuple[Market, dict[str, np.ndarray]]:
    """The market in the assets that the signals name, and each signal's forecasts on it.

    A mapping names its signals. A file of one signal is named by its stem. A long table, and a wide one beside a
    market of one asset, hold a signal in each column of numbers. Where signals are named in `keep`, no others count.
    """
    if isinstance(source, Mapping):
        named = [
            (name, read_grid(part, f'signal "{name}"', options, signal=True))
            for name, part in _chosen([(str(name), part) for name, part in source.items()], keep)
        ]
        return signals_on(_distinct(named), market, are_weights)
    parts = source if isinstance(source, list | tuple) else [source]
    tables = [(_stem(part), read_grids(part, "signals", options, signal=True, keep=keep)) for part in parts]
    # A file that has a wanted signal as a column is not named by its stem. Files with no wanted signal are dropped.
    tables = [("" if _holds(grids, keep) else stem, grids) for stem, grids in tables]
    tables = [(stem, grids) for stem, grids in tables if stem in keep or _holds(grids, keep)] or tables
    market = market.reaching_back_to([grid for _, grids in tables for grid in grids.values()])
    only_asset = market.grid if market.grid.values.shape[1] == 1 else None
    named = []
    for stem, grids in tables:
        named += _with_names(grids, stem, only_asset, weights=are_weights is not None)
    return _placed(_distinct(_chosen(named, keep)), market, are_weights)


def _chosen(named: list[tuple[str, Any]], keep: Collection[str]) -> list[tuple[str, Any]]:
    """Those named in `keep`, or all of them if none is."""
    return [(name, part) for name, part in named if name in keep] or named


def _holds(grids: Mapping[str, Grid], keep: Collection[str]) -> bool:
    """Whether a table has one of these signals as a column."""
    return any(name in keep for name in (grids[""].positions if "" in grids else grids))


def signals_on(
    grids: Mapping[str, Grid], market: Market, are_weights: AreWeights = None
) -> tuple[Market, dict[str, np.ndarray]]:
    return _placed(grids, market.reaching_back_to(list(grids.values())), are_weights)


def _placed(grids: Mapping[str, Grid], market: Market, are_weights: AreWeights) -> tuple[Market, dict[str, np.ndarray]]:
    market = market.of_assets(list(grids.values()))
    on, placed = market.grid, {}
    for name, grid in grids.items():
        own = blank_rows_as_flat(grid, on) if are_weights and are_weights(name) else grid
        placed[name] = np.ascontiguousarray(on_assets(own, on_open_dates(own, on), on))
    return market, placed


def weights_among(rule: Any) -> AreWeights:
    """Which signals hold weights, by the setting `rule`. That may be a mapping by signal."""
    if isinstance(rule, Mapping):
        return lambda signal: rule.get(signal) == "positions"
    return (lambda _: True) if isinstance(rule, str) and rule == "positions" else None


def read_streams(
    source: Any, name: str, options: ReadOptions | None = None, keep: Collection[str] = (), *, levels: bool = False
) -> Grid:
    """Series of returns or `levels` as one table, a column each. Where some are named in `keep`, no others count."""
    read = read_prices if levels else read_grid
    source = {"strategy": source} if isinstance(source, Simulation) else source
    several = isinstance(source, Mapping) or (isinstance(source, list | tuple) and _all_paths(source))
    if not several:
        grid = read(source, name, options, keep=keep)
        grid = grid if grid.columns else replace(grid, columns=tuple(map(str, range(grid.values.shape[1]))))
        kept = [at for column, at in grid.positions.items() if column in keep]
        return grid.take(kept) if kept else grid
    if isinstance(source, Mapping):
        parts = _chosen([(str(key), part) for key, part in source.items()], keep)
        if levels and any(isinstance(part, Simulation) for _, part in parts):
            raise InputError("A simulation holds returns, and these are read as levels. Give returns for all.")
        named = [
            (key, part.as_grid(key) if isinstance(part, Simulation) else read(part, f'{name} "{key}"', options))
            for key, part in parts
        ]
    else:
        tables = [(_stem(part), read(part, name, options, keep=keep)) for part in source]
        named = [pair for stem, grid in tables for pair in _columns(grid, "" if _holds({"": grid}, keep) else stem)]
        named = _chosen(named, keep)
    grids = _distinct(named)
    if wide := next((grid for grid in grids.values() if grid.values.shape[1] > 1), None):
        raise InputError(f"{wide.name} has {wide.values.shape[1]:,} columns. Give one series under each name.")
    longest = max(grids.values(), key=lambda grid: (grid.times is not None, len(grid.values)))
    longest = covering_dates(longest, grids.values())
    values = np.hstack([on_dates(grid, longest) for grid in grids.values()])
    return replace(longest, name=name, values=values, columns=tuple(grids), single=False)


def without_empty_rows(grid: Grid) -> Grid:
    """Drop the dates on which no column has a value. They came from a column that was not kept."""
    filled = ~np.isnan(grid.values).all(axis=1)
    if filled.all() or not filled.any():
        return grid
    times = pl.Series("time", np.arange(len(filled))) if grid.times is None else grid.times
    index = None if grid.index is None else grid.index[filled]
    return replace(grid, values=grid.values[filled], times=times.filter(filled), index=index)


def of_table(table: Forecasts, h: Mapping[str, int | None]) -> tuple[dict[str, Grid], Grid]:
    """The models named in `h`, dated by origin, and the table's actuals, dated by target."""
    if not table.stated_origins:
        raise InputError(
            f"{table.name} does not say whether its dates are origins or targets, and taking one for the other trades "
            "on the future. Add an origin column, or give forecasts dated by the day of the decision beside prices "
            "(--prices FILE)."
        )
    PANEL.check(len(table.origins) * table.n_series * len(table.models), table.name)
    assets = tuple(table.series_names.cast(pl.String))

    dates, origins = np.union1d(table.origins, table.time), np.searchsorted(table.origins, table.origin)
    actuals, signals = np.full((len(dates), table.n_series), np.nan), {}
    known = ~np.isnan(table.actual)
    actuals[np.searchsorted(dates, table.time[known]), table.series[known]] = table.actual[known]
    for model, own in h.items():
        rows = np.isin(table.horizon, _horizons_for(table, own)) & ~np.isnan(table.models[model])
        sums, counts = np.zeros((2, len(table.origins), table.n_series))
        np.add.at(sums, (origins[rows], table.series[rows]), table.models[model][rows])
        np.add.at(counts, (origins[rows], table.series[rows]), 1)
        signals[model] = Grid(
            table.name, np.where(counts > 0, sums, np.nan), table.calendar.times(table.origins), assets
        )
    return signals, Grid(table.name, actuals, table.calendar.times(dates), assets)


def _horizons_for(table: Forecasts, h: int | None) -> np.ndarray:
    """Forecasts of each of the next periods' returns add up to one for `h` periods. Any others stand alone."""
    horizons = np.unique(table.horizon)
    if len(horizons) == 1:
        return horizons
    in_a_row = not (np.diff(horizons) > 1).any()
    if h is None and in_a_row:
        return horizons
    if h not in horizons:
        raise InputError(
            f"{table.name} has the horizons {listing(horizons.tolist())}. Say which of them to trade on, such as "
            f"--horizon {horizons[-1]}."
        )
    return np.asarray(horizons[horizons <= h] if in_a_row else horizons[horizons == h])


def profits_as_returns(grid: Grid, capital: float, cumulative: bool = False) -> Grid:
    """Profits in money, as returns on the equity before them. Cumulative profits become that equity."""
    if cumulative:
        return replace(grid, values=capital + grid.values)
    if np.nanmax(np.abs(grid.values), initial=0) < min(1, capital * _LEAST_PROFIT):
        raise InputError(f"With capital, {grid.name} is read as money, but it looks like returns. Leave capital out.")
    equity = capital + np.nancumsum(grid.values, axis=0)
    before = np.vstack([np.full_like(equity[:1], capital), equity[:-1]])
    before[np.logical_or.accumulate(before <= 0, axis=0)] = np.inf  # a ruined account earns no more
    return replace(grid, values=np.maximum(grid.values / before, -1))


def _distinct(named: list[tuple[str, Grid]]) -> dict[str, Grid]:
    grids = dict(named)
    if len(grids) < len(named) or not grids or not all(name.strip() for name in grids):
        raise InputError('Give one or more signals, each with a name of its own: {"old": ..., "new": ...}.')
    return grids


def _with_names(
    grids: dict[str, Grid], stem: str, only_asset: Grid | None, weights: bool
) -> Iterable[tuple[str, Grid]]:
    """The signals of a table that came without a name, each named by its column or by the file's stem."""
    grid = next(iter(grids.values()))
    if "" not in grids:
        return [(stem, grid)] if stem and len(grids) == 1 else grids.items()
    if only_asset and weights:  # a blank row of weights is a decision, unlike a date with no row
        return _columns(grid, stem)
    if only_asset:  # the dates are matched once for all the columns
        values = np.asfortranarray(on_open_dates(grid, only_asset))
        return _columns(Grid(grid.name, values, only_asset.times, grid.columns), stem)
    if not stem:
        raise InputError('Name each date-by-asset table of forecasts: {"old": old, "new": new}.')
    return [(stem, grid)]


def _columns(grid: Grid, stem: str) -> Iterator[tuple[str, Grid]]:
    """Each column as a grid of its own, with its name. A file's only column is named after the file."""
    width = grid.values.shape[1]
    names = [stem] if stem and width == 1 else grid.columns or map(str, range(width))
    for at, name in enumerate(names):
        yield name, Grid(grid.name, grid.values[:, at : at + 1], grid.times, reordered=grid.reordered)


def _stem(part: Any) -> str:
    return Path(os.fspath(part).removesuffix(".gz")).stem if isinstance(part, str | os.PathLike) else ""


def _all_paths(parts: Sequence[Any]) -> bool:
    return all(isinstance(part, str | os.PathLike) for part in parts)
