"""When a signal is traded: on every row, on its own regular dates, or as often as `rebalance` says."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tsevaluate.data.calendar import DAY, ticks
from tsevaluate.errors import InputError
from tsevaluate.trading.grids import Grid
from tsevaluate.trading.market import Market, last_row_where
from tsevaluate.trading.rules import Rule, forecast_rows

_FEWEST_DATES, _REGULAR_SHARE = 3, 2 / 3  # a schedule has this many dates, and this share of its gaps are the usual one
_FEWEST_WEEKS, _FILLED_SHARE = 3, 0.8  # the same, for a signal that is made on some days of the week only
_LEAST_LONE_GAP = 5  # rows between the only two dates of a signal, for them to be a schedule
# These two are shares of the most assets that are forecast both on some earlier date and on some later one.
_FEW_ASSETS = 0.5  # a date with no more than this is not one of the signal's main dates
_LEAST_GROUP = 0.1  # a group of assets this small never makes the others wait
_LONGEST_WAIT = 5  # rows for which some assets' forecasts wait for those of the others
_POLARS_INTERVALS = {"week": "1w", "month": "1mo", "quarter": "1q"}


@dataclass(frozen=True, eq=False)
class Schedule:
    """A signal's decisions. Each stands until the next, and a blank one closes the position."""

    rows: np.ndarray  # of the market, rising
    forecast: np.ndarray  # on all the market's rows, and NaN between decisions
    step: int = 1  # the usual number of rows between decisions
    regular: bool = True

    @cached_property
    def made(self) -> np.ndarray:
        """The rows of the decisions that are not blank."""
        blank = np.isnan(self.forecast[self.selection])
        return self.rows[~blank.all(axis=1)] if blank.any() else self.rows

    @cached_property
    def every_row(self) -> bool:
        return len(self.rows) == 0 or len(self.rows) == len(self.forecast) - self.rows[0]

    @property
    def selection(self) -> slice | np.ndarray:
        """`rows`, as a slice where that saves a copy."""
        return slice(len(self.forecast) - len(self.rows), None) if self.every_row else self.rows

    def tranches(self, h: int) -> int:
        """How many decisions are held at once, so that each lasts about `h` rows."""
        return max(1, round(h / self.step))

    def holding_period(self, h: int) -> int:
        return self.step * self.tranches(h) if self.regular else h

    def held_until(self, h: int) -> np.ndarray:
        """The row at which each decision is replaced. It is past the last row for one that never is."""
        later = self.rows[self.tranches(h) :]
        return np.append(later, np.full(len(self.rows) - len(later), len(self.forecast)))

    def end(self, row: int, h: int) -> int:
        """`held_until` for the decision on one row."""
        later = np.searchsorted(self.rows, row) + self.tranches(h)
        return int(self.rows[later]) if later < len(self.rows) else len(self.forecast)

    def in_force(self, rule: Rule) -> np.ndarray:
        """The rows in which a decision is held. Regular weights that stop are still held, but are out of date."""
        n = len(self.forecast)
        made = np.isin(self.rows, self.made)
        until = self.held_until(rule.h)
        if rule.rule == "positions" and self.regular and len(until):
            until = np.minimum(until, self.rows[-1] + self.holding_period(rule.h) + _tolerance(self.step))
        begun, ended = (np.bincount(rows[made] + 1 + rule.lag, minlength=n)[:n] for rows in (self.rows, until))
        return np.cumsum(begun - ended) > 0


def blank_rows_as_flat(grid: Grid, market: Grid) -> Grid:
    """In a table of weights, turn each row of blanks into zeros: a decision to hold nothing.

    The exception is a table that has a row for every period only to space out its weights: they are never on two rows
    running, or else they keep to a slower schedule.
    """
    blank = np.isnan(grid.values).all(axis=1)
    filled = np.flatnonzero(~blank)
    if not len(filled) or not blank[filled[0] :].any():
        return grid
    spaced_out = not (np.diff(filled) == 1).any() or (_usual_gap(filled) or 1) > 1
    if spaced_out and _as_frequent(grid, market):
        return grid
    blank[: filled[0]] = False
    return replace(grid, values=np.where(blank[:, None], 0.0, grid.values))


def _as_frequent(grid: Grid, market: Grid) -> bool:
    """Whether a table has a row for about every period of the market."""
    if grid.times is None or market.times is None or len(market.times) < 2:
        return True
    own, usual = (np.median(np.diff(ticks(times, wall_clock=True))) for times in (grid.times, market.times))
    return bool(own < 2 * usual)


def make_schedule(forecast: np.ndarray, market: Market, rule: Rule, start: int = 0) -> Schedule:
    """The decisions from row `start` on. One that was made earlier, and still stands then, is taken up at `start`."""
    if rule.rebalance is None and not np.isnan(forecast).any():  # the usual case in a large screen
        return Schedule(np.arange(start, len(forecast)), forecast)
    dated = forecast_rows(forecast)
    if not len(dated):
        return Schedule(np.arange(start, len(forecast)), forecast)
    own = _own_schedule(forecast, dated, market, rule)
    if market.closed.any():
        own = replace(own, forecast=_kept_while_closed(own.forecast, market))
    start = max(start, int(own.rows[0]))
    if rule.rebalance is not None:
        rows = _rebalance_rows(market.grid, rule.rebalance, start)
        step = round(float(np.median(np.diff(rows)))) if len(rows) > 1 else 1
        if isinstance(rule.rebalance, str):
            rows = _waiting_for_decisions(_rebalance_rows(market.grid, rule.rebalance, start - 1), own)
            rows = rows[rows >= start]
        rows = np.union1d(rows, [start]) if start > dated[0] else rows
        return Schedule(rows, _standing(own, rows), step)
    if own.every_row:
        return Schedule(own.rows[start - own.rows[0] :], own.forecast)
    rows = np.union1d(own.rows[own.rows > start], [start])
    return replace(own, rows=rows, forecast=_standing(own, rows))


def _own_schedule(forecast: np.ndarray, dated: np.ndarray, market: Market, rule: Rule) -> Schedule:
    """The schedule that the signal's own dates imply. `dated` is the rows that have a forecast."""
    n = len(forecast)
    if rule.rule == "positions":
        step = _usual_gap(dated)
        if step is None and len(dated) > 1:
            return Schedule(dated, forecast, round(float(np.median(np.diff(dated)))), regular=False)
        return Schedule(dated, forecast, step or 1, regular=step is not None)
    if dated[-1] - dated[0] >= len(dated):  # some rows in between have no forecast
        main = _main_dates(forecast, dated)
        two_far_apart = len(main) == 2 and main[1] - main[0] >= _LEAST_LONE_GAP
        step = int(main[1] - main[0]) if two_far_apart else _usual_gap(main) or 1
        if step > 1:
            gathered = forecast if len(main) == len(dated) else _gathered(forecast, dated, main)
            return Schedule(_with_missed_dates(main, step, n), gathered, step)
        if (rows := _on_its_weekdays(dated, market.grid)) is not None:
            return Schedule(rows, forecast, round((n - dated[0]) / len(rows)))
    return Schedule(np.arange(dated[0], n), forecast)


def _tolerance(step: int) -> int:
    """The rows by which a gap may differ from `step`: months differ in length, and holidays shorten weeks."""
    return max(1, step // 4)


def _usual_gap(dated: np.ndarray) -> int | None:
    """The rows between dates, or None where they keep to no schedule."""
    if len(dated) < _FEWEST_DATES:
        return None
    gaps = np.diff(dated)
    step = int(np.median(gaps))
    usual = gaps == 1 if step == 1 else (gaps > 1) & (np.abs(gaps - step) <= _tolerance(step))
    return step if usual.mean() >= _REGULAR_SHARE else None


def _with_missed_dates(dated: np.ndarray, step: int, n: int) -> np.ndarray:
    """A decision lapses once the next is overdue, so a blank one is added for each date that was missed."""
    gaps = np.diff(dated, append=n)
    on_time = gaps <= step + _tolerance(step)
    longest = gaps[:-1][on_time[:-1]].max()
    missed = [
        np.arange(row + longest, row + gap - _tolerance(step) if row + gap < n else n, step)
        for row, gap in zip(dated[~on_time], gaps[~on_time], strict=True)
    ]
    return np.unique(np.concatenate([dated, *missed]))


def _main_dates(forecast: np.ndarray, dated: np.ndarray) -> np.ndarray:
    """The dates on which most assets are forecast, at once or in groups that come a few rows apart."""
    of_groups = _dates_of_many(forecast, dated, _LEAST_GROUP)
    if len(last := _last_of_each_round(forecast, of_groups)) < len(of_groups):
        return _dates_of_many(_gathered(forecast, dated, last), last, _FEW_ASSETS)
    return _dates_of_many(forecast, dated, _FEW_ASSETS)


def _dates_of_many(forecast: np.ndarray, dated: np.ndarray, share: float) -> np.ndarray:
    """The dates that have over this share of the assets. That drops, say, the last day of one that is delisted."""
    counts = np.count_nonzero(~np.isnan(forecast[dated]), axis=1)
    on_both_sides = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    return np.asarray(dated[counts > share * on_both_sides])


def _last_of_each_round(forecast: np.ndarray, dated: np.ndarray) -> np.ndarray:
    """The last date of each round, in which groups of assets are forecast a few rows apart.

    That happens where their months end on different days. Unless rounds are brief and regular, all dates are kept.
    """
    covered = ~np.isnan(forecast[dated])
    if (covered[1:] & covered[:-1]).any(axis=1).all():
        return dated
    starts = [0]
    for at in range(1, len(dated)):
        if dated[at] - dated[starts[-1]] > _LONGEST_WAIT or (covered[starts[-1] : at] & covered[at]).any():
            starts.append(at)
    first, last = dated[starts], dated[np.array([*starts[1:], len(dated)]) - 1]
    step = _usual_gap(last) or 1
    return last if step > 1 and np.mean(last - first <= _tolerance(step)) >= _REGULAR_SHARE else dated


def _gathered(forecast: np.ndarray, dated: np.ndarray, main: np.ndarray) -> np.ndarray:
    """A forecast from between the main dates waits for the next of them."""
    gathered = np.full(forecast.shape, np.nan)
    for row in dated[dated <= main[-1]]:
        np.copyto(gathered[main[np.searchsorted(main, row)]], forecast[row], where=~np.isnan(forecast[row]))
    return gathered


def _on_its_weekdays(dated: np.ndarray, grid: Grid) -> np.ndarray | None:
    """The rows of a signal made on some days of the week only, such as weekdays in a market that never shuts."""
    if grid.times is None or not grid.times.dtype.is_temporal():
        return None
    days = ticks(grid.times, wall_clock=True) // DAY
    rows = np.flatnonzero(np.isin(days % 7, days[dated] % 7))
    rows = rows[rows >= dated[0]]
    long_enough = days[dated[-1]] - days[dated[0]] >= 7 * _FEWEST_WEEKS
    return rows if long_enough and len(dated) >= _FILLED_SHARE * np.sum(rows <= dated[-1]) else None


def _kept_while_closed(forecast: np.ndarray, market: Market) -> np.ndarray:
    """An asset's forecast is not withdrawn by a day on which its exchange is closed."""
    rows = last_row_where(~(market.closed & np.isnan(forecast)))
    return np.take_along_axis(forecast, rows, axis=0)


def _standing(own: Schedule, rows: np.ndarray) -> np.ndarray:
    """The latest decision at each of these rows, and NaN on the others."""
    standing = np.full(own.forecast.shape, np.nan)
    standing[rows] = own.forecast[own.rows[np.searchsorted(own.rows, rows, "right") - 1]]
    return standing


def _waiting_for_decisions(rows: np.ndarray, own: Schedule) -> np.ndarray:
    """The rebalancing rows, each one later where a slow signal that keeps to them decides on the next row.

    A month's decision that is dated on a weekend comes just after its last row, and would otherwise wait a month.
    """
    if own.step <= 2:  # such a signal is on every row or the next, whatever its dates
        return rows
    on_time, next_row = np.isin(rows, own.made), np.isin(rows + 1, own.made)
    keeps_to_them = (on_time | next_row)[rows <= own.made[-1]]
    if not len(keeps_to_them) or keeps_to_them.mean() < _FILLED_SHARE:
        return rows
    return np.unique(rows + (next_row & ~on_time))


def _rebalance_rows(grid: Grid, rebalance: int | str, start: int) -> np.ndarray:
    """Every so many rows from `start`, or the last row of each week, month or quarter."""
    if not isinstance(rebalance, str):
        return np.arange(start, len(grid.values), rebalance)
    if grid.times is None or not grid.times.dtype.is_temporal():
        raise InputError(
            f"{grid.name} has no dates, so it has no {rebalance}s. Give it dates, or give a number of rows, such as "
            "--rebalance 21."
        )
    periods = grid.times.dt.date().dt.truncate(_POLARS_INTERVALS[rebalance]).to_numpy()
    ends = np.flatnonzero(np.append(periods[1:] != periods[:-1], True))
    return ends[ends >= start]
