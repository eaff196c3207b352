"""Lay a table of forecasts out by origin and by period, for series that share a lead time and a review period."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from tsevaluate.data.codes import group, split_by
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.errors import InputError, listing
from tsevaluate.inventory.rule import RANGES, STARTING_STOCK, Inventory, read_start
from tsevaluate.io.readers.numbers import TRUTH
from tsevaluate.parallel.threads import cached_property

_NEVER = 2**62  # stands for infinity in arrays of whole steps


@dataclass(frozen=True, eq=False)
class Schedule:
    """Series that are simulated side by side, each from its own first origin. They are every array's last axis.

    Period 0 follows the first origin. Order k is placed before period `k * review`, and is delivered `lead` later.
    """

    table: Forecasts
    series: np.ndarray
    lead: int
    review: int
    first_origin: np.ndarray
    n_orders: np.ndarray
    rows: np.ndarray  # by step ahead, order and series: the row of the table, or -1
    settings: dict[str, np.ndarray]  # the rule's numbers, by series, where it has them
    start: dict[int, np.ndarray] | None  # the stock on hand (0), and what is due in 1, 2, ... periods

    @property
    def cover(self) -> int:
        """The periods that an order has to provide for."""
        return self.lead + self.review

    @cached_property
    def origins(self) -> np.ndarray:
        """By order and series."""
        return self.first_origin + self.review * np.arange(self.rows.shape[1])[:, None]

    @cached_property
    def _absent(self) -> np.ndarray | None:
        return self.rows < 0 if self.rows.min() < 0 else None

    def by_step(self, column: np.ndarray) -> np.ndarray:
        """A column of the table by step ahead, order and series. NaN where there is no row."""
        values = column.take(self.rows)
        if self._absent is not None:
            values[self._absent] = np.nan
        return values

    @cached_property
    def complete(self) -> np.ndarray:
        """By order and series: whether the table has a row for every period that the order provides for."""
        return self.rows[: self.cover].min(axis=0) >= 0

    @cached_property
    def order_of_period(self) -> np.ndarray:
        """For each period, the last order to have been delivered. The first lead time counts under the first order."""
        return np.maximum(np.arange(self.lead + self.review * self.rows.shape[1]) - self.lead, 0) // self.review

    @cached_property
    def period_rows(self) -> np.ndarray:
        """By period and series: the row in which that order's origin forecast the period, or -1."""
        orders = self.order_of_period
        return self.rows[np.arange(len(orders)) - orders * self.review, orders]

    @cached_property
    def demand(self) -> np.ndarray:
        """By period and series. Where it is unknown the last known demand stands in, and the period is not costed."""
        demand = self.table.actual.take(self.period_rows)
        period, series = np.nonzero(self.period_rows < 0)
        if len(period):
            history, time = self.table.history, self.first_origin[series] + period + 1
            demand[period, series] = history.at(history.tracks(self.series[series], time), time)
        return np.nan_to_num(filled_forward(demand), copy=False)

    @cached_property
    def demand_to_cover(self) -> np.ndarray:
        """By order and series: demand over the periods that it provides for. NaN where any is unknown or censored."""
        table = self.table
        actual = table.actual if table.censored is None else np.where(table.censored, np.nan, table.actual)
        return self.by_step(actual)[: self.cover].sum(axis=0)


def filled_forward(values: np.ndarray) -> np.ndarray:
    """Each NaN replaced by the last number above it, if there is one."""
    if not (unknown := np.isnan(values)).any():
        return values
    last_known_row = np.maximum.accumulate(np.where(unknown, 0, np.arange(len(values))[:, None]))
    return np.take_along_axis(values, last_known_row, axis=0)


def with_censoring(table: Forecasts, rule: Inventory) -> Forecasts:
    """Mark the rows on which the shelf was empty as censored."""
    if not rule.in_stock:
        return table
    empty = _true_or_false(table, rule.in_stock) == 0
    empty = empty if table.censored is None else empty | table.censored
    return replace(table, extras={**table.extras, "censored": pl.Series("censored", empty)})


def schedules(table: Forecasts, rule: Inventory) -> list[Schedule]:
    """One schedule for each group of series that share a lead time and a review period, and are of like length."""
    settings = _settings_by_series(table, rule)
    series, origin = (column.take(table.windows[0]) for column in table.heads)
    first, last = np.full(table.n_series, _NEVER), np.full(table.n_series, -_NEVER)
    np.minimum.at(first, series, origin)
    np.maximum.at(last, series, origin)
    present = np.flatnonzero(first <= last)
    review = settings["review_period"] if rule.review_period else _origin_spacing(table, series, origin)
    lead, review = settings["lead_time"].astype(np.int64), review.astype(np.int64)
    n_orders = np.where(first <= last, (last - first) // review + 1, 1)
    start = None if rule.start is None else _starting_stock(table, rule, present, settings["backorder"])

    horizon = table.horizon
    longest = int(horizon.max())
    if len(too_short := present[(lead + review)[present] > longest]):
        raise _short_horizon_error(table, too_short, lead, review)
    steps = np.minimum(lead + review + np.ceil(settings.get("safety_periods", 0)).astype(np.int64), longest)
    # A long series is kept apart from short ones, which would all be padded to its length.
    example, codes = group([lead[present], review[present], np.log2(n_orders[present]).astype(np.int64)])
    members = [present[own] for own in split_by(codes, len(example))][: len(example)]
    shapes = [(int(steps[own].max()), int(n_orders[own].max()), len(own)) for own in members]
    result = []
    for own, rows in zip(members, _row_grids(table, horizon, members, shapes, first, review), strict=True):
        numbers = {name: values[own] for name, values in settings.items()}
        stock = None if start is None else {due: values[own] for due, values in start.items()}
        timing = int(lead[own[0]]), int(review[own[0]]), first[own], n_orders[own]
        result.append(Schedule(table, own, *timing, rows, numbers, stock))
    # A series with no complete order is left out if its data simply end too soon. Otherwise its horizon is at fault.
    incomplete = np.sort(np.concatenate([own.series[~own.complete.any(axis=0)] for own in result]))
    if len(incomplete):
        cut_short = _cut_short(table, first + lead + review, int(last.max()))[incomplete]
        if not cut_short.all():
            raise _short_horizon_error(table, incomplete[~cut_short], lead, review)
        if len(incomplete) == len(present):
            raise _short_horizon_error(table, incomplete, lead, review)
    return result


def _settings_by_series(table: Forecasts, rule: Inventory) -> dict[str, np.ndarray]:
    """Each number that the rule sets, and under "backorder" whether unmet demand waits."""
    settings = {name: _by_series(table, name, value) for name in RANGES if (value := getattr(rule, name)) is not None}
    settings["backorder"] = np.full(table.n_series, rule.unmet == "backorder")
    if rule.backorder_where:
        marks = _true_or_false(table, rule.backorder_where)
        settings["backorder"] = _one_value_each(table, rule.backorder_where, marks) == 1
    return settings


def _cut_short(table: Forecasts, needed: np.ndarray, last_origin: int) -> np.ndarray:
    """By series: whether the table ends before the time that its first order needs, or it is discontinued by then."""
    ends = np.full(table.n_series, -_NEVER)
    np.maximum.at(ends, table.series, table.time)
    return (needed > ends.max()) | ((needed > ends) & (ends <= last_origin))


def _row_grids(
    table: Forecasts,
    horizon: np.ndarray,
    members: list[np.ndarray],
    shapes: list[tuple[int, int, int]],
    first: np.ndarray,
    review: np.ndarray,
) -> list[np.ndarray]:
    """For each group of series, the table's rows by step ahead, order and series.

    The grids lie end to end in one flat array, so that one pass fills them all. A series' first cell there is its
    `corner`, and `per_step` and `per_order` are its strides. Rows that no order uses go to a spare cell at the end.
    """
    edges = np.cumsum([0, *map(np.prod, shapes)])
    corner, steps, per_step, per_order = np.zeros((4, table.n_series), np.int64)
    for own, (n_steps, n_orders, n_series), edge in zip(members, shapes, edges, strict=False):
        corner[own], steps[own] = edge + np.arange(n_series), n_steps
        per_step[own], per_order[own] = n_orders * n_series, n_series
    series, origin = table.heads
    order, off_review = np.divmod(origin - first[series], review[series])
    cells = table.runs.spread(per_step[series]) * (horizon - 1)
    cells += table.runs.spread(corner[series] + order * per_order[series])
    cells[(horizon < 1) | (horizon > table.runs.spread(np.where(off_review, 0, steps[series])))] = edges[-1]
    rows = np.full(edges[-1] + 1, -1)
    rows[cells] = np.arange(len(table))
    return [own.reshape(shape) for own, shape in zip(np.split(rows, edges[1:]), shapes, strict=False)]


def _origin_spacing(table: Forecasts, series: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """The steps between each series' origins. One with a single origin takes the others' shortest."""
    follows = np.flatnonzero(series[1:] == series[:-1])
    gaps, own = origin[follows + 1] - origin[follows], series[follows]
    spacing = np.full(table.n_series, _NEVER)
    np.minimum.at(spacing, own, gaps)
    if len(uneven := np.flatnonzero(gaps != spacing[own])):
        at, label = uneven[0], table.calendar.label
        raise InputError(
            f"{table.name}: the origins of {_named(table, np.unique(own[uneven]))} are irregular: "
            f"{label(origin[follows[at] + 1])} is {gaps[at]:,} steps after {label(origin[follows[at]])}, and others "
            f"are {spacing[own[at]]:,} apart. Give evenly spaced origins, or say how often orders are placed with "
            f"--review-period {spacing[own[at]]}."
        )
    return np.where(spacing == _NEVER, gaps.min() if len(gaps) else 1, spacing)


def _short_horizon_error(table: Forecasts, series: np.ndarray, lead: np.ndarray, review: np.ndarray) -> InputError:
    at = series[0]
    horizons, cover = table.horizon[table.series == at], lead[at] + review[at]
    return InputError(
        f"{table.name}: the horizon of {_named(table, series)} is too short. An order provides for a lead time of "
        f"{lead[at]} plus a review period of {review[at]}, and no origin forecasts every step from 1 to {cover} (its "
        f"steps run from {horizons.min()} to {horizons.max()}). Forecast {cover} steps from each origin, or shorten "
        "--lead-time or --review-period."
    )


def refuse_short_model(laid_out: list[Schedule], model: str) -> None:
    """Refuse a model that has forecasts, but from no origin as far ahead as an order needs."""
    known = [~np.isnan(own.by_step(own.table.models[model])[: own.cover]) for own in laid_out]
    if any(steps.all(axis=0).any() for steps in known):
        return
    for own, steps in zip(laid_out, known, strict=True):
        if len(series := own.series[steps.any(axis=(0, 1))]):
            raise InputError(
                f'{own.table.name}: the horizon of "{model}" is too short for {_named(own.table, series)}. From no '
                f"origin does it forecast every step from 1 to {own.cover}, the lead time plus the review period. "
                "Forecast further ahead, or leave that model out."
            )


def _named(table: Forecasts, series: np.ndarray) -> str:
    if not table.keys.width:
        return "the series"
    others = f" (and {len(series) - 1:,} more)" if len(series) > 1 else ""
    return f'series "{table.series_names[int(series[0])]}"{others}'


def _by_series(table: Forecasts, setting: str, value: float | str) -> np.ndarray:
    if not isinstance(value, str):
        return np.full(table.n_series, float(value))
    values = _one_value_each(table, value, table.number(value))
    present = np.bincount(table.heads[0], minlength=table.n_series) > 0
    if len(bad := np.flatnonzero(present & ~RANGES[setting].holds(values))):
        raise InputError(
            f'{table.name}: column "{value}" is {_shown(values[bad[0]])} for {_named(table, bad)}. As {setting}, give '
            f"each series {RANGES[setting].words}."
        )
    return np.where(present, values, 1)


def _shown(value: float) -> str:
    return "blank" if np.isnan(value) else f"{value:g}"


def _one_value_each(table: Forecasts, column: str, values: np.ndarray) -> np.ndarray:
    """Each series' value. Some of its rows may be blank."""
    lowest, highest = np.full((2, table.n_series), np.nan)
    np.fmin.at(lowest, table.heads[0], table.runs.join(np.fmin, values))
    np.fmax.at(highest, table.heads[0], table.runs.join(np.fmax, values))
    if len(varying := np.flatnonzero(lowest < highest)):
        raise InputError(
            f'{table.name}: column "{column}" runs from {lowest[varying[0]]:g} to {highest[varying[0]]:g} within '
            f"{_named(table, varying)}. Give each series one value."
        )
    return lowest


def _true_or_false(table: Forecasts, column: str) -> np.ndarray:
    if column in table.extras and table.extras[column].dtype in (pl.String, pl.Categorical, pl.Enum):
        return _yes_or_no(table, column)
    values = table.number(column)
    if (bad := (values != 0) & (values != 1) & ~np.isnan(values)).any():
        row = int(bad.argmax())
        raise InputError(
            f'{table.name}: column "{column}" is {values[row]:g} for {table.describe(row)}. Give true or false.'
        )
    return values


def _yes_or_no(table: Forecasts, column: str) -> np.ndarray:
    words = table.extras[column].cast(pl.String).str.strip_chars().str.to_lowercase().replace("", None)
    marks = words.replace(TRUTH)
    if len(bad := (~marks.is_in(["0", "1"])).arg_true()):
        raise InputError(
            f'{table.name}: column "{column}" is "{table.extras[column][bad[0]]}" for {table.describe(bad[0])}. Give '
            "true or false."
        )
    return marks.cast(pl.Float64).to_numpy()


def _starting_stock(table: Forecasts, rule: Inventory, present: np.ndarray, waits: np.ndarray) -> dict[int, np.ndarray]:
    """Each series' stock on hand (under the key 0), and what is due in 1, 2, ... periods."""
    given = read_start(rule.start)
    keys = [name for name in given if not STARTING_STOCK.fullmatch(name)]
    amounts = pl.DataFrame({name: given[name] for name in given if name not in keys}).cast(pl.Float64)
    spelled = {name.casefold(): name for name in keys}
    if spelled.keys() == {name.casefold() for name in table.keys.columns}:
        keys = [spelled[name.casefold()] for name in table.keys.columns]
    elif len(keys) != 1 or not table.keys.width:
        raise InputError(
            f"Beside on_hand and due_1, due_2 and so on, the starting stock has {listing(keys) or 'no column'}. It "
            f"must have just the series' key: {listing(table.keys.columns) or 'none, as there is one series'}."
        )
    names = [" / ".join(map(str, key)) for key in zip(*(given[name] for name in keys), strict=True)]
    listed = pl.Series(names if keys else ["all"] * amounts.height, dtype=pl.String)
    if len(twice := listed.filter(listed.is_duplicated())):
        raise InputError(f'The starting stock has several rows for series "{twice[0]}". Keep one.')
    rows = table.series_names.cast(pl.String).replace_strict(listed, np.arange(len(listed)), default=-1).to_numpy()
    if len(lacking := present[rows[present] < 0]):
        raise InputError(f"The starting stock has no row for {_named(table, lacking)}. Add one, with 0 for no stock.")
    stock = {}
    for column in amounts:
        due = 0 if column.name == "on_hand" else int(column.name.removeprefix("due_"))
        stock[due] = values = (column.fill_null(0) if due else column).to_numpy()[rows]
        least = 0 if due else np.where(waits, -np.inf, 0)  # only demand that waits can be owed
        if len(bad := present[~(np.isfinite(values) & (values >= least))[present]]):
            raise InputError(
                f'The starting stock\'s "{column.name}" is {_shown(values[bad[0]])} for {_named(table, bad)}. Give a '
                "number, 0 or more."
            )
    return stock
