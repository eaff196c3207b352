"""Join the forecasts of one or more tables, wide or long, into one row for each series, origin and time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from tsevaluate.data.codes import alike_rows, factorize, group, order_of, repeats, split_by, stack
from tsevaluate.errors import InputError
from tsevaluate.io import limits
from tsevaluate.io.joining.checks import SAME_VALUE, Checker, numbers
from tsevaluate.io.joining.keys import Keyed
from tsevaluate.io.role_table import RoleTable
from tsevaluate.parallel.threads import in_threads, side_by_side

_LEVEL_DIGITS = 9  # quantile levels that agree so far are one level
_LIGHT_WORK = 8  # rows that count as one when threads are weighed, as copying them is so quick
_KEYS = ("series", "origin", "time")

Column = tuple[str, float | None]  # a model, and a quantile level or None for its point forecast


@dataclass
class Wide:
    series: np.ndarray
    origin: np.ndarray
    time: np.ndarray
    actual: np.ndarray | None = None
    columns: dict[Column, np.ndarray] = field(default_factory=dict)
    extras: dict[str, pl.Series] = field(default_factory=dict)


def widen(parts: Sequence[Keyed], kept: Sequence[np.ndarray | None], checker: Checker) -> Wide:
    """One table with a column a model. `kept` lists each part's rows of forecasts, with None for all of them."""
    first = parts[0].role_table
    alike = (
        first.forecast is None and all(own is None for own in kept) and all(_alike(first, p.role_table) for p in parts)
    )
    if alike and (wide := _end_to_end(parts)):
        return wide
    rows = [np.arange(len(part.time)) if own is None else own for part, own in zip(parts, kept, strict=True)]
    series, origin, time = (
        stack([getattr(part, role)[slice(None) if own is None else own] for part, own in zip(parts, kept, strict=True)])
        for role in _KEYS
    )
    example, slots = group([series, origin, time - origin])
    wide = Wide(series[example], origin[example], time[example])
    if len(example) * limits.MODELS.most > limits.EMPTY_CELLS.most:
        _refuse_mostly_empty(parts, len(example))
    for part, own, slot in zip(parts, rows, np.split(slots, np.cumsum([len(r) for r in rows])[:-1]), strict=True):
        _add_forecasts(wide, part, own, slot, checker)
        _add_actuals(wide, part, own, slot, checker)
        _add_extras(wide, part, own, slot)
    return wide


def _wide_columns(role_table: RoleTable) -> dict[Column, pl.Series]:
    points: dict[Column, pl.Series] = {(model, None): column for model, column in role_table.models.items()}
    return points | {
        (m, round(q, _LEVEL_DIGITS)): column
        for m, levels in role_table.quantiles.items()
        for q, column in levels.items()
    }


def _alike(one: RoleTable, other: RoleTable) -> bool:
    """Whether two tables have the same columns."""

    def columns(role_table: RoleTable) -> tuple[object, ...]:
        levels = [(model, *own) for model, own in role_table.quantiles.items()]
        extras = {name: column.dtype for name, column in role_table.extras.items()}
        return role_table.forecast is None, role_table.actual is None, list(role_table.models), levels, extras

    return columns(one) == columns(other)


def _end_to_end(parts: Sequence[Keyed]) -> Wide | None:
    """Wide tables with the same columns need no join, unless a key repeats."""
    role_tables, places = [part.role_table for part in parts], _places_by_series(parts)
    rows = sum(map(len, role_tables))

    def stacked(pieces: Sequence[np.ndarray]) -> np.ndarray:
        if places is None:
            return stack(pieces)
        whole = np.empty(rows, pieces[0].dtype)
        for place, piece in zip(places, pieces, strict=True):
            whole[place] = piece
        return whole

    def values(columns: Sequence[pl.Series | None]) -> Any:
        pairs = zip(role_tables, columns, strict=True)
        pieces = [numbers(role_table, column) for role_table, column in pairs if column is not None]
        return stacked(pieces) if pieces else None

    rows_to_copy = rows if len(parts) > 1 else 0
    keys = in_threads(lambda role: stacked([getattr(p, role) for p in parts]), _KEYS, rows_to_copy)
    columns = [{None: role_table.actual} | _wide_columns(role_table) for role_table in role_tables]
    jobs: list[Callable[[], Any]] = [partial(repeats, keys)]
    jobs += [partial(values, [own[name] for own in columns]) for name in columns[0]]
    (again, _), actual, *forecasts = side_by_side(jobs, rows // _LIGHT_WORK)
    if len(again):
        return None
    extras = {
        name: pl.concat([role_table.extras[name] for role_table in role_tables]) for name in role_tables[0].extras
    }
    if places is not None and extras:
        order = stacked(np.split(np.arange(rows), np.cumsum([len(role_table) for role_table in role_tables])[:-1]))
        extras = {name: column.gather(order) for name, column in extras.items()}
    series, origin, time = keys
    return Wide(series, origin, time, actual, dict(zip(_wide_columns(role_tables[0]), forecasts, strict=True)), extras)


def _places_by_series(parts: Sequence[Keyed]) -> list[np.ndarray] | None:
    """Where to put each part's rows so that every series stands together, or None to leave them end to end.

    Files of one origin each are copied anyway, so the sorting costs little.
    """
    runs = [alike_rows([part.series], adjacent=True) for part in parts] if len(parts) > 1 else []
    if not runs or any(len(own.lengths) == own.rows for own in runs):
        return None
    series = np.concatenate([own.heads(part.series) for own, part in zip(runs, parts, strict=True)])
    if (series[1:] >= series[:-1]).all():
        return None
    order, lengths = order_of(series), np.hstack([own.lengths for own in runs])
    starts = np.empty_like(lengths)
    starts[order] = lengths[order].cumsum() - lengths[order]
    pieces = np.split(starts, np.cumsum([len(own.firsts) for own in runs])[:-1])
    return [own.spread(start - own.firsts) + np.arange(own.rows) for own, start in zip(runs, pieces, strict=True)]


def _refuse_mostly_empty(parts: Sequence[Keyed], rows: int) -> None:
    """Models that share no rows make a wide table that grows with the square of the input."""
    models: set[object] = set()
    filled = 0
    for role_table in (part.role_table for part in parts):
        models.update(
            role_table.models, role_table.quantiles, () if role_table.model is None else factorize(role_table.model)[0]
        )
        filled += len(role_table) * max(1, len(role_table.models))
    limits.EMPTY_CELLS.check(rows * len(models) - filled, f"{parts[0].role_table.name}, with a column for each model,")


def _columns(part: Keyed, rows: np.ndarray | slice) -> Iterator[tuple[Column, np.ndarray | slice, np.ndarray]]:
    """Each forecast column of a table: its name, which of `rows` it covers, and its values there."""
    role_table = part.role_table
    for name, column in _wide_columns(role_table).items():
        yield name, slice(None), numbers(role_table, column)[rows]
    if role_table.forecast is None or role_table.model is None:
        return
    values = numbers(role_table, role_table.forecast)[rows]
    names, model_codes = factorize(role_table.model)
    levels_seen, level_codes = pl.Series([None]), np.zeros(len(role_table), np.int64)
    if role_table.level is not None:
        levels_seen, level_codes = factorize(role_table.level.fill_nan(None).round(_LEVEL_DIGITS))
    codes = (model_codes * len(levels_seen) + level_codes)[rows]
    members = [(own, code) for code, own in enumerate(split_by(codes, len(names) * len(levels_seen))) if len(own)]
    for own, code in sorted(members, key=lambda member: member[0][0]):
        yield (str(names[code // len(levels_seen)]), levels_seen[code % len(levels_seen)]), own, values[own]


def _add_forecasts(wide: Wide, part: Keyed, rows: np.ndarray, slots: np.ndarray, checker: Checker) -> None:
    for column, own, values in _columns(part, rows):
        slot = slots[own]
        checker.refuse_repeats(part, [slot], rows[own])
        if column not in wide.columns:
            wide.columns[column] = np.full(len(wide.time), np.nan)
        elif (taken := ~np.isnan(wide.columns[column][slot])).any():
            row = int(rows[own][taken.argmax()])
            raise InputError(
                f'{checker.place(part, row)} has a duplicate forecast of "{column[0]}" for '
                f"{checker.calendar.label(part.time[row])}: an earlier file has one from the same origin. "
                "Keep one, or give the models different names."
            )
        wide.columns[column][slot] = values


def _add_actuals(wide: Wide, part: Keyed, rows: np.ndarray, slots: np.ndarray, checker: Checker) -> None:
    if part.role_table.actual is None:
        return
    values = numbers(part.role_table, part.role_table.actual)[rows]
    if wide.actual is None:
        wide.actual = np.full(len(wide.time), np.nan)
    new = ~np.isnan(values) & np.isnan(wide.actual)[slots]
    wide.actual[slots[new]] = values[new]
    unequal = np.flatnonzero(wide.actual[slots] != values)
    clash = unequal[np.abs(wide.actual[slots[unequal]] - values[unequal]) > SAME_VALUE * np.abs(values[unequal])]
    if len(clash):
        row = int(rows[clash[0]])
        raise InputError(
            f"{checker.place(part, row)} has two actuals for {checker.calendar.label(part.time[row])}: "
            f"{values[clash[0]]:.10g} here and {wide.actual[slots[clash[0]]]:.10g} elsewhere. "
            "Models must be scored against the same outcomes: correct one, or give the actuals in a file of their own."
        )


def _add_extras(wide: Wide, part: Keyed, rows: np.ndarray, slots: np.ndarray) -> None:
    if not part.role_table.extras:
        return
    source = np.full(len(wide.time), -1)
    source[slots] = rows
    for name, column in part.role_table.extras.items():
        values = gather(column, source)
        earlier = wide.extras.get(name)
        if earlier is not None and earlier.dtype != values.dtype:
            earlier, values = earlier.cast(pl.String), values.cast(pl.String)
        wide.extras[name] = values if earlier is None else earlier.fill_null(values)


def gather(column: pl.Series, rows: np.ndarray) -> pl.Series:
    """The column at these rows, with null for -1."""
    index = pl.Series(rows)
    return column.gather(index.set(index < 0, None))
