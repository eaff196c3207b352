"""Line one date-by-asset table up with another, by label."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from tsevaluate.data.calendar import DAY, ticks
from tsevaluate.data.frequency import infer_calendar
from tsevaluate.errors import InputError
from tsevaluate.trading.grids import Grid, zone_of

LONGEST_CLOSURE = 10 * DAY  # the longest that exchanges close for a holiday
_LONG_WEEKEND = 4 * DAY
_MOST_STEPS_BACK = 1000  # how far the market's calendar is carried back, to place decisions from before its start
_CLOSED_AFTER = 1.5  # usual gaps between dates: a longer gap is a weekend or a holiday


def rows_of(grid: Grid, on: Grid) -> tuple[np.ndarray, np.ndarray]:
    """For each row of `on`, the last row of `grid` that is no later (-1 if none), and whether the dates are equal."""
    if grid.times is None or on.times is None:
        if len(grid.values) != len(on.values) - on.rows_added:
            raise InputError(
                f"{grid.name} has {len(grid.values):,} rows and {on.name} has {len(on.values) - on.rows_added:,}. "
                "Give both for the same periods, or give both with dates."
            )
        if grid.reordered or on.reordered:
            dated, bare = (grid, on) if grid.reordered else (on, grid)
            raise InputError(
                f"The rows of {dated.name} are not in time order, and {bare.name} has no dates to be sorted by. "
                "Give both with dates, or put both oldest first."
            )
        rows = np.maximum(np.arange(len(on.values)) - on.rows_added, -1)
        return rows, rows >= 0
    own, wanted = _on_one_clock(grid, on)
    rows = np.searchsorted(own, wanted, "right") - 1
    return rows, own[rows] == wanted


def _on_one_clock(grid: Grid, on: Grid) -> tuple[np.ndarray, np.ndarray]:
    """Both grids' times, as numbers that can be compared."""
    assert grid.times is not None and on.times is not None
    if grid.times.dtype.is_temporal() != on.times.dtype.is_temporal():
        raise InputError(
            f"{grid.name} starts at {grid.label(0)} and {on.name} at {on.label(0)}: one has dates, and the other row "
            "numbers. Give both the same kind of index."
        )
    zones = [zone_of(grid.times), zone_of(on.times)]
    own, wanted = (ticks(times, not all(zones)) for times in (grid.times, on.times))
    if any(zones) and not all(zones) and ((own % DAY).any() or (wanted % DAY).any()):
        raise one_zone_only(*((grid.name, on.name) if zones[0] else (on.name, grid.name)))
    return own, wanted


def one_zone_only(zoned: str, plain: str) -> InputError:
    return InputError(
        f"The times of {zoned} have a time zone, and those of {plain} have none. Matching them by the clock could "
        "look hours ahead. Give both their time zone, as with .tz_localize."
    )


def _frequency(grid: Grid) -> Any:
    """That of an index of pandas periods, and None for any other."""
    return grid.index.freq if getattr(grid.index, "inferred_type", "") == "period" else None


def _by_period(grid: Grid, on: Grid) -> Grid:
    """Where one has pandas periods, a period stands for the other's one date inside it, such as a month's last day."""
    frequency = _frequency(grid) or _frequency(on)
    both_dated = all(each.times is not None and each.times.dtype.is_temporal() for each in (grid, on))
    if _frequency(grid) == _frequency(on) or not both_dated:
        return grid
    own, wanted = (_stamps(each).to_period(frequency) for each in (grid, on))
    for dated, periods in ((grid, own), (on, wanted)):
        if not periods.is_unique:
            raise InputError(
                f"{dated.name} has several rows in {periods[periods.duplicated()][0]}, which is one period of "
                f"{(on if dated is grid else grid).name}. Date each forecast by the day of the decision."
            )
    dates, at = _stamps(on), wanted.get_indexer(own)
    # A period that the other lacks is dated as the other's are: by its last day, or by its first.
    at_ends = wanted[0].end_time - dates[0] < dates[0] - wanted[0].start_time
    beyond = own.end_time.normalize() if at_ends and not own.end_time.normalize().has_duplicates else own.start_time
    times = pl.Series("time", np.where(at >= 0, dates.values[at], beyond.values).astype("M8[us]"))
    assert on.times is not None
    return replace(grid, times=_like(times, on.times), index=None)


def _stamps(grid: Grid) -> Any:
    assert grid.times is not None
    return sys.modules["pandas"].DatetimeIndex(ticks(grid.times, wall_clock=True).astype("M8[us]"))


def _like(times: pl.Series, other: pl.Series) -> pl.Series:
    """Times in the type of others that they can be matched with."""
    zone = zone_of(other)
    if zone and zone_of(times):
        times = times.dt.convert_time_zone(zone)
    elif other.dtype.is_temporal():
        clock = times.cast(pl.Datetime("us", zone_of(times)))
        times = clock.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    return times.cast(other.dtype).alias(other.name)


def with_earlier_rows(signals: Iterable[Grid], market: Grid) -> Grid:
    """The market, with an empty row for each earlier period in which a signal made a decision."""
    if market.times is None or len(market.times) < 2:
        return market
    earlier, in_step = [], False
    for grid in (_by_period(signal, market) for signal in signals if signal.times is not None):
        own, wanted = _on_one_clock(grid, market)
        count = int(np.searchsorted(own, wanted[0]))
        if count and not np.isnan(grid.values[:count]).all() and np.isin(own[count:], wanted).any():
            assert grid.times is not None
            earlier.append(_like(grid.times[:count], market.times))
            # A signal with a row for every period knows the market's earlier dates, holidays included.
            adjoins = wanted[0] - own[count - 1] <= np.diff(wanted).max() + _LONG_WEEKEND
            in_step |= bool(adjoins and np.array_equal(own[count : count + 2], wanted[:2]))
    if not earlier:
        return market
    times = pl.concat(earlier).drop_nulls().unique().sort()
    if not (in_step and market.times.dtype.is_temporal()):
        calendar = infer_calendar(market.times)
        usual = _like(calendar.times(calendar.steps(market.times[:1]) - np.arange(1, _MOST_STEPS_BACK)), market.times)
        times = pl.concat([times, usual.filter(usual > times[:1])]).unique().sort()
    times = times.filter(times < market.times[:1])
    values = np.vstack([np.full((len(times), market.values.shape[1]), np.nan), market.values])
    return replace(market, values=values, times=pl.concat([times, market.times]), rows_added=len(times))


def covering_dates(grid: Grid, others: Iterable[Grid]) -> Grid:
    """A grid to align on: it has this one's dates, and those of the others that lie beyond either of its ends."""
    if (own := grid.times) is None:
        return grid
    alike = [
        _like(other.times, own)
        for other in others
        if other.times is not None
        and _frequency(other) == _frequency(grid)
        and (other.times.dtype.is_temporal(), zone_of(other.times)) == (own.dtype.is_temporal(), zone_of(own))
    ]
    beyond = [times.filter((times < own[:1]) | (times > own[-1:])) for times in alike]
    if not any(map(len, beyond)):
        return grid
    times = pl.concat([own, *beyond]).unique().sort()
    index = None if grid.index is None else sys.modules["pandas"].Index(times.to_numpy())
    return replace(grid, values=np.full((len(times), 1), np.nan), times=times, index=index)


def on_dates(grid: Grid, on: Grid) -> np.ndarray:
    """A grid's values on another's dates. Dates beyond either end are left out, and one in between must match."""
    if grid.times is on.times and len(grid.values) == len(on.values):
        return grid.values
    grid = _by_period(grid, on)
    rows, same = rows_of(grid, on)
    if len(rows) == len(grid.values) and same.all():
        return grid.values
    stray = ~np.isnan(grid.values).all(axis=1)
    stray[rows[same]] = False
    if same.any():
        stray[: rows[0] + 1] = stray[rows[-1] + 1 :] = False
    if stray.any() or not same.any():
        first = int(stray.argmax())
        near = min(int(np.searchsorted(rows, first)), len(rows) - 1)
        raise InputError(
            f"{grid.name} has {stray.sum():,} dates that {on.name} lacks, and {same.sum():,} that match. It has "
            f"{grid.label(first)}, where {on.name} has {on.label(near)}. Date each forecast by the day of the "
            "decision, on the market's own dates."
        )
    return np.where(same[:, None], grid.values[rows], np.nan)


def on_open_dates(grid: Grid, on: Grid) -> np.ndarray:
    """`on_dates` for decisions. One made while a daily market is closed waits for its next row, unless that has one."""
    if grid.times is None or on.times is None or grid.times is on.times or len(on.times) < 2:
        return on_dates(grid, on)
    grid = _by_period(grid, on)
    own, wanted = _on_one_clock(grid, on)
    if not on.times.dtype.is_temporal() or np.array_equal(own, wanted):
        return on_dates(grid, on)
    gaps, following = np.diff(wanted), np.clip(np.searchsorted(wanted, own), 1, len(wanted) - 1)
    between = (own > wanted[following - 1]) & (own < wanted[following])
    usual = np.median(gaps)
    waiting = between & (gaps[following - 1] > _CLOSED_AFTER * usual) & (usual <= DAY)
    made = ~np.isnan(grid.values).all(axis=1)
    if not (waiting & made).any() or (between & made & ~waiting).any():
        return on_dates(grid, on)
    rows, same = rows_of(grid, on)
    values = np.where(same[:, None], grid.values[rows], np.nan)
    for row in np.flatnonzero(waiting & made)[::-1]:  # the latest decision counts
        if np.isnan(values[following[row]]).all():
            values[following[row]] = grid.values[row]
    return values


def on_assets(grid: Grid, values: np.ndarray, on: Grid) -> np.ndarray:
    """Put values that have the columns of `grid` under those of `on`. An asset that only `on` has is NaN."""
    width = on.values.shape[1]
    if grid.columns == on.columns or not (grid.columns and on.columns) or values.shape[1] == width == 1:
        if values.shape[1] != width:
            many_signals = "For many signals on one asset, use screen_signals or compare_signals."
            remedy = many_signals if width == 1 else "To trade one column, name it: --column actual=NAME."
            raise InputError(
                f"{grid.name} has {values.shape[1]:,} columns and {on.name} has {width:,}. Give one column for each "
                f"asset. {remedy}"
            )
        return values
    found = np.array([grid.positions.get(asset, -1) for asset in on.columns])
    return np.where(found >= 0, values[:, found], np.nan)
