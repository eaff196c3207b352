"""Tables of totals: over a lead time, by calendar period, and over the levels of a hierarchy."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from tsevaluate.data.codes import combine, every_run, factorize, group, order_of
from tsevaluate.data.forecasts import Forecasts, series_names
from tsevaluate.data.history import History
from tsevaluate.errors import InputError, listing
from tsevaluate.scoring.context import ScoringContext, with_baselines
from tsevaluate.scoring.groups import Groups
from tsevaluate.scoring.settings import Level, Settings

_PERIODS = {"week": "1w", "month": "1mo", "quarter": "1q", "year": "1y"}  # as polars spells them
PART_OF_A_PERIOD = "a total for only part of a calendar period"
_NOT_SUMMED = "no actual or no forecast to add to the totals"


def prepare(
    table: Forecasts, models: Sequence[str], settings: Settings, baselines: Iterable[str] = ()
) -> ScoringContext:
    """Get a table ready to score, summed as the settings ask. A model that is no column may be a baseline's name."""
    if settings.hierarchy or settings.lead_time or settings.total_by:
        # The totals are fingerprinted, so their last digits matter.
        table = table.in_key_order()
    context = ScoringContext(table, tuple(models), settings, with_baselines(table, baselines))
    if settings.hierarchy:
        context = _by_level(context, settings.hierarchy)
    if settings.lead_time:
        context = _over_lead_time(context, settings.lead_time)
    if settings.total_by:
        context = _by_calendar_period(context, settings.total_by)
    return context


def _forecasts(context: ScoringContext) -> dict[str, np.ndarray]:
    """All that is to be summed. That includes what relative MAE and OWA divide by, scored or not."""
    benchmarks = [name for name in context.table.models if name.lower() == "naive2"]
    names = (*context.models, *context.baselines, context.settings.benchmark or "seasonal_naive", *benchmarks)
    return {name: context.column("forecast", name) for name in names}


def _summed(table: Forecasts, columns: Mapping[str, np.ndarray], example: np.ndarray, codes: np.ndarray) -> Forecasts:
    """One row a group. Quantiles do not add up, so they are left behind. A code past the last group is left out."""

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(codes, values, len(example))[: len(example)]

    summed = table.take(example)
    extras = dict(summed.extras)
    if table.censored is not None:
        extras["censored"] = pl.Series("censored", total(table.censored) > 0)
    models = {name: total(values) for name, values in columns.items()}
    return replace(summed, actual=total(table.actual), models=models, quantiles={}, extras=extras)


def _over_lead_time(context: ScoringContext, steps: int) -> ScoringContext:
    table, cells, horizon = context.table, context.windows, context.table.horizon
    inside = horizon <= steps
    whole = np.bincount(cells, inside) == steps
    if not whole.any():
        raise InputError(
            f"{table.name}: no origin has forecasts for each of steps 1 to {steps}, so there is no total over the "
            f"lead time. The horizons run from {horizon.min()} to {horizon.max()}."
        )
    last = np.flatnonzero(whole[cells] & (horizon == steps))
    position = np.full(len(whole), len(last))
    position[cells[last]] = np.arange(len(last))
    summed = _summed(table, _forecasts(context), last, np.where(inside, position[cells], len(last)))
    dropped = {**table.dropped, "its lead time lacks a step": int(np.count_nonzero(~whole))}
    note = f"Each row is a total over a lead time of {steps} steps."
    summed = replace(summed, dropped=dropped if not whole.all() else table.dropped, notes=(*table.notes, note))
    return replace(context, table=summed)


def _by_calendar_period(context: ScoringContext, unit: str) -> ScoringContext:
    """Totals of whole periods: from each origin, or where horizons are too short, from each time's latest forecast."""
    table = context.table
    period, lengths = _calendar_periods(table, unit)
    if table.horizon.max() >= lengths.max():
        rows, columns = np.arange(len(table)), [table.series, table.origin, period]
        note = f"Each row is a {unit}'s total, as forecast from one origin."
    else:
        order = order_of(combine([table.series, table.time, table.horizon]))
        rows, columns = order[every_run([table.series[order], table.time[order]]).firsts], [table.series, period]
        note = f"Each row is a {unit}'s total of the latest forecast for each step."
    runs = every_run([column[rows] for column in columns])
    sizes = runs.lengths
    if not (whole := sizes == lengths[rows[runs.firsts]]).any():
        raise InputError(f"{table.name}: no {unit} has a forecast for each of its steps. Total by a shorter period.")
    codes = np.full(len(table), np.count_nonzero(whole))
    codes[rows] = runs.spread(np.where(whole, np.cumsum(whole) - 1, np.count_nonzero(whole)))
    first, last = rows[runs.firsts[whole]], rows[(runs.firsts + sizes - 1)[whole]]
    summed = replace(_summed(table, _forecasts(context), last, codes), origin=table.origin[first])
    dropped = {**table.dropped, PART_OF_A_PERIOD: int(np.count_nonzero(~whole))} if not whole.all() else table.dropped
    return replace(context, table=replace(summed, dropped=dropped, notes=(*table.notes, note)))


def _calendar_periods(table: Forecasts, unit: str) -> tuple[np.ndarray, np.ndarray]:
    """For each row, a number for the period that its date lies in, and how many steps that period has."""
    calendar = table.calendar
    if not calendar.is_dated:
        raise InputError(f"{table.name}: totals by {unit} need dates, and its times have none. Use --lead-time STEPS.")
    first, last = int(table.time.min()), int(table.time.max())
    margin = 1
    while True:  # until the steps reach past the periods at both ends
        starts = calendar.times(np.arange(first - margin, last + margin + 1)).dt.truncate(_PERIODS[unit])
        if starts[0] != starts[margin] and starts[-1] != starts[-1 - margin]:
            break
        margin *= 4
    period = starts.rle_id().to_numpy().astype(np.int64)
    own = period[table.time - first + margin]
    if (lengths := np.bincount(period)[own]).max() == 1:
        raise InputError(f"{table.name}: a step ({calendar.name}) is no shorter than a {unit}. Remove --total-by.")
    return own, lengths


def _by_level(context: ScoringContext, levels: Sequence[Level]) -> ScoringContext:
    """Stack the totals at each level, as series named by `level` and `node`.

    Weights add up from the bottom, so that each level weighs the same, as in M5.
    """
    table, settings = context.table, context.settings
    if table.holds_totals:
        raise InputError(f"{table.name} holds totals already, which a hierarchy would add twice. Add --totals drop.")
    if table.history.revisions is not None:
        raise InputError(f"{table.name}: totals by level cannot use revised actuals. Keep one vintage of them.")
    models = _forecasts(context)
    # Every total is over the same members, a baseline's too. A member too new for a baseline adds nothing to that.
    given = [~np.isnan(models[name]) for name in context.models if name in table.models] or [np.ones(len(table), bool)]
    shared = ~np.isnan(table.actual) & (np.any(given, axis=0) if settings.blank_totals else np.all(given, axis=0))
    present = {name: ~np.isnan(values) for name, values in models.items() if name not in table.models}
    models |= {name: np.nan_to_num(models[name]) for name in present}
    if not shared.any():
        raise InputError(f"{table.name}: no row has an actual and a forecast of every model, so there are no totals.")
    weight = context.shared("weight")
    parts, names, pasts = [], list[pl.DataFrame](), []
    for level in [levels] if isinstance(levels, str) else levels:
        columns = [] if level == "total" else [level] if isinstance(level, str) else list(level)
        groups = Groups.of([table.segment(name) for name in columns], len(table))
        node = groups.by_row
        rows = np.flatnonzero(shared)
        example, slots = group([node[rows], table.origin[rows], table.horizon[rows]])
        codes = np.full(len(table), len(example))
        codes[rows] = slots
        part = _summed(table, models, rows[example], codes)
        for name, found in present.items():
            part.models[name][np.bincount(slots, found[rows]) == 0] = np.nan
        extras = {name: part.extras[name] for name in ("censored",) if name in part.extras}
        if weight is not None:
            extras["weight"] = pl.Series("weight", np.bincount(slots, weight[rows]))
        offset = sum(map(len, names))
        parts.append(replace(part, series=node[rows[example]] + offset, extras=extras))
        label = series_names(groups.keys).cast(pl.String).fill_null("(blank)")
        names.append(pl.DataFrame({"level": " / ".join(columns) or "total", "node": label}))
        pasts.append(_summed_history(table, node, offset, columns))
    keys = pl.concat(names)
    if keys.is_duplicated().any():
        raise InputError(f"The hierarchy names a level twice: {listing(levels)}. Keep one.")
    order = np.argsort(combine([factorize(column)[1] for column in keys]))
    rank = np.argsort(order)
    track, time, value = map(np.concatenate, zip(*pasts, strict=True))
    series, origin, target, actual = (
        np.concatenate([getattr(part, role) for part in parts]) for role in ("series", "origin", "time", "actual")
    )
    stacked = replace(
        parts[0],
        keys=keys[order],
        series=rank[series],
        origin=origin,
        time=target,
        actual=actual,
        models={name: np.concatenate([part.models[name] for part in parts]) for name in models},
        extras={name: pl.concat([part.extras[name] for part in parts]) for name in parts[0].extras},
        past=History.of(rank[track], time, value, len(keys)),
        dropped=table.dropped if shared.all() else {**table.dropped, _NOT_SUMMED: int((~shared).sum())},
    )
    return replace(context, table=stacked, settings=replace(settings, weight=None, price=None))


def _summed_history(
    table: Forecasts, node: np.ndarray, offset: int, columns: Sequence[str]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    parent, history = np.full(table.n_series, -1), table.history
    parent[table.series] = node
    if (moved := parent[table.series] != node).any():
        raise InputError(
            f"{table.name}: {listing(columns)} changes within a series, at {table.describe(int(moved.argmax()))}. "
            "A level of a hierarchy needs one value for each series."
        )
    rows = np.flatnonzero(parent[history.track] >= 0)
    track, time = parent[history.track[rows]], history.time[rows]
    example, codes = group([track, time])
    return track[example] + offset, time[example], np.bincount(codes, history.value[rows])
