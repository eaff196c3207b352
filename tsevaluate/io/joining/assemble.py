"""Join `RoleTable`s into one validated `Forecasts`."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from tsevaluate.data.codes import missing_in
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.data.history import History
from tsevaluate.errors import InputError, listing
from tsevaluate.io import limits
from tsevaluate.io.joining.absent import (
    Holes,
    Unsold,
    holes_in_actuals,
    holes_in_blanks,
    holes_in_rows,
    refuse_open_question,
)
from tsevaluate.io.joining.actuals import Outcomes, times_with_actuals
from tsevaluate.io.joining.checks import Checker, refuse_crossing, refuse_period_totals, refuse_two_actuals
from tsevaluate.io.joining.findings import Extent, Findings, Strangers, some_series
from tsevaluate.io.joining.keys import Keyed, put_on_keys
from tsevaluate.io.joining.options import JoinOptions, Vintage, vintage_in_words
from tsevaluate.io.joining.totals import BlankKeyError, with_blank_keys_named, with_totals_settled
from tsevaluate.io.joining.widen import Wide, widen
from tsevaluate.io.role_table import RoleTable
from tsevaluate.parallel.threads import side_by_side

_LIGHT_WORK = 8  # rows that count as one when threads are weighed, as the checks look at only some
_AS_IT_IS = JoinOptions(absent_actuals="unknown", totals="keep")


def assemble(role_tables: Sequence[RoleTable], options: JoinOptions) -> Forecasts:
    """Join tables of forecasts and of outcomes by key, and check the table that they make."""
    table, examine = _joined(role_tables, options, None)
    findings, table = side_by_side(
        [examine, partial(_without_double_counting, table, role_tables, options)], len(table) // _LIGHT_WORK
    )
    findings.settle(options, table.name)
    return table


def join_part(role_tables: Sequence[RoleTable], options: JoinOptions, whole: Extent) -> tuple[Forecasts, Findings]:
    """Join a part of a large table, and check all that can be settled series by series."""
    table, examine = _joined(role_tables, options, whole)
    return table, examine()


def _joined(
    role_tables: Sequence[RoleTable], options: JoinOptions, whole: Extent | None
) -> tuple[Forecasts, Callable[[], Findings]]:
    """The table, and the job that examines its actuals."""
    h = options.h
    _refuse_empty(role_tables)
    if h is None and (
        problem := next((role_table.needs_horizon for role_table in role_tables if role_table.needs_horizon), None)
    ):
        raise InputError(problem)
    role_tables = sorted(map(with_blank_keys_named, role_tables), key=lambda role_table: role_table.is_history)
    if role_tables[0].is_history:
        extras = role_tables[0].extras
        unused = f" If any of {listing(extras)} is one, add --column models=NAME." if extras else ""
        raise InputError(
            f"{role_tables[0].name} holds no forecasts.{unused} Add a column for each model, or make some with "
            "`backtest`."
        )
    keys, calendar, keyed = put_on_keys(role_tables, h, whole.calendar if whole else None)
    checker = Checker(keys, calendar)
    parts = [part for part in keyed if not part.role_table.is_history]
    name = parts[0].role_table.name + (f" and {len(parts) - 1:,} more" if len(parts) > 1 else "")
    dropped = sum((Counter(part.role_table.dropped) for part in parts), Counter[str]())
    notes = [note for role_table in role_tables for note in role_table.notes]
    notes += checker.spacing(keyed, allow_strays=whole is not None or options.absent_actuals == "unknown")
    if h is None and any(part.role_table.one_origin for part in parts):
        notes.append(
            "Each series was taken to be forecast once, from the step before its first row. "
            "If each row had its own origin, say how far back with --horizon."
        )
    kept = [_forecast_rows(part, checker, dropped) for part in parts]
    wide = widen(parts, kept, checker)
    if not len(wide.time):
        made = parts[0].role_table.origin
        remedy = "" if made is None else f' If "{made.name}" is not when they were made, add --column ignore=NAME.'
        raise InputError(f"{name} holds no forecast of a time after its origin. Check the times.{remedy}")

    own_actuals = wide.actual is not None and not (np.isnan(wide.actual[0]) and np.isnan(wide.actual).all())
    joins_actuals = not own_actuals or any(part.role_table.actual is None for part in parts)
    sources = [part for part in keyed if part.role_table.is_history]
    sources += [p for p, rows in zip(parts, kept, strict=True) if rows is not None and p.role_table.actual is not None]
    as_given = Outcomes.of(sources, checker) if sources else None
    outcomes, past, strangers, errors_by_release = as_given, None, Strangers(), {}
    _refuse_unused_vintage(options.release, outcomes, joins_actuals, name)
    if outcomes is not None:
        notes += (unmatched := () if whole else outcomes.unmatched(wide, keys, name))
        if (unmatched or whole) and options.absent_actuals is None and not own_actuals:
            strangers = outcomes.strangers(wide, keys)
        is_open = options.vintage is None and not any(own.role_table.is_final for own in sources)
        if is_open and joins_actuals and outcomes.known is not None:
            errors_by_release = outcomes.errors_by_release(wide, max(1, keys.height))
        if options.absent_actuals == "zero" and keyed[-1].role_table.is_history:
            if joins_actuals and not whole:
                outcomes.refuse_no_match(outcomes.join(wide, max(1, keys.height), "first"), wide, checker, name)
            span = whole.history if whole else times_with_actuals(outcomes.time, outcomes.value)
            outcomes = outcomes.with_zeros(max(1, keys.height), span, wide)
        past = outcomes.reconciled(wide, outcomes.past(wide.origin, max(1, keys.height)), checker, name)
        if joins_actuals:
            outcomes.fill(wide, checker, options.release, name)
            notes += [] if outcomes.known is None else [_vintage_note(options.release)]
        elif past.revisions is None:
            _fill_blanks(wide, past)
    if wide.actual is None:
        raise InputError(
            f"{name} holds no actuals. Name their column with --column actual=NAME, or their file with --history."
        )
    if options.absent_actuals == "zero" and own_actuals:
        _zero_blanks(wide, max(1, keys.height), whole.actuals if whole else times_with_actuals(wide.time, wide.actual))
    with_origins = [part.role_table.origin is not None or part.role_table.horizon is not None for part in parts]
    models, quantiles = _models(wide, options.sort_quantiles)
    limits.MODELS.check(len(models), name)
    stated_origins = any(with_origins) or any(part.role_table.one_origin for part in parts)
    table = Forecasts(
        *(name, calendar, keys, wide.series, wide.origin, wide.time, wide.actual, models, quantiles, wide.extras, past),
        stated_origins=stated_origins,
        horizon_assumed=h is None and not stated_origins,
        scale_from_first_sale=any(role_table.scale_from_first_sale for role_table in role_tables),
        dropped=dict(dropped),
        notes=tuple(dict.fromkeys(notes)),
        empty_columns=tuple(dict.fromkeys(column for role_table in role_tables for column in role_table.empty_columns)),
    )
    refuse_crossing(table)
    longest = int(table.horizon.max()) if h is not None and all(with_origins) else None
    history = as_given if keyed[-1].role_table.is_history else None
    if history is not None:
        times = pl.concat([part.distinct for part in parts])
        refuse_period_totals(table, times, partial(history.observed, table), history.name)
    so_far = Findings(stated_horizon=longest, strangers=strangers, errors_by_release=errors_by_release)
    return table, partial(_examine, table, own_actuals, history, options, so_far)


def _examine(
    table: Forecasts, own_actuals: bool, history: Outcomes | None, options: JoinOptions, so_far: Findings
) -> Findings:
    """Look for two actuals of one time, and for signs that zeros were left out."""
    in_actuals, in_rows, unsold, name = Holes(), Holes(), Unsold(), table.name
    if own_actuals:
        sample = some_series(table)
        refuse_two_actuals(sample)
        if options.absent_actuals != "unknown":
            in_rows = holes_in_rows(sample)
        if options.absent_actuals is None and sample.pending is not None:
            in_actuals = holes_in_blanks(sample)
    if history is not None:
        history_name = "the history" if history.name == name else history.name
        if options.absent_actuals is None:
            in_history = holes_in_actuals(table, history.observed(table))
            if in_history.holes >= in_actuals.holes:
                in_actuals, name = in_history, history_name
        elif options.absent_actuals == "zero" and not own_actuals:
            unsold, name = Unsold.of(table, np.bincount(history.series, minlength=table.n_series) == 0), history_name
    return replace(so_far, in_actuals=in_actuals, in_rows=in_rows, unsold=unsold, actuals_name=name)


def assemble_history(
    role_tables: Sequence[RoleTable], options: JoinOptions = _AS_IT_IS, newest: bool = False
) -> Forecasts:
    """A history alone, as a table with no models: a row for each series and time, with covariates in `extras`.

    Revised values would leak into a backtest, so they are refused unless the `newest` are asked for.
    """
    _refuse_empty(role_tables)
    named = [with_blank_keys_named(role_table) for role_table in role_tables]
    keys, calendar, parts = put_on_keys(named, None)
    if options.absent_actuals == "zero" and calendar.unit == "business" and calendar.closed:
        keys, calendar, parts = put_on_keys(named, None, replace(calendar, closed=()))  # nothing sold on those days
    checker = Checker(keys, calendar)
    spacing = checker.spacing(parts, allow_strays=options.absent_actuals == "unknown")
    notes = tuple(dict.fromkeys([*(note for role_table in role_tables for note in role_table.notes), *spacing]))
    rows = Outcomes.of(parts, checker)
    if rows.known is not None or len(parts) > 1:
        once = rows.newest()
        if rows.known is not None and len(once.time) < len(rows.time) and not newest:
            raise InputError(f"{rows.name} holds several vintages. Keep one value for each series and time.")
        rows = once
    if options.absent_actuals == "zero":
        rows = rows.with_zeros(max(1, keys.height), times_with_actuals(rows.time, rows.value))
    table = Forecasts(
        *(rows.name, calendar, keys, rows.series, rows.time - 1, rows.time, rows.value, {}, {}, rows.extras),
        scale_from_first_sale=any(role_table.scale_from_first_sale for role_table in role_tables),
        notes=notes,
    )
    table = _without_double_counting(table, role_tables, options)
    if options.absent_actuals is None:
        refuse_open_question(holes_in_actuals(table, table.observed), table.name)
    return table


def _without_double_counting(table: Forecasts, role_tables: Sequence[RoleTable], options: JoinOptions) -> Forecasts:
    try:
        return with_totals_settled(table, options)
    except BlankKeyError:
        put_on_keys(role_tables, options.h)  # raises an error that names the row
        raise


def _refuse_unused_vintage(vintage: Vintage, outcomes: Outcomes | None, joins_actuals: bool, name: str) -> None:
    if vintage == "latest":
        return
    if outcomes is None or outcomes.known is None:
        raise InputError(
            f"--vintage {vintage} chooses among revised actuals, and those of {name} have no dates of release. "
            "Remove it, or name those dates in the file of actuals with --column vintage=NAME."
        )
    if not joins_actuals:
        raise InputError(
            f"{name} has actuals of its own, so --vintage {vintage} cannot choose among those in {outcomes.name}. "
            "Remove it, or remove that column."
        )


def _fill_blanks(wide: Wide, known: History) -> None:
    if wide.actual is not None and (blank := missing_in(wide.actual)) is not None:
        wide.actual = wide.actual.copy()
        wide.actual[blank] = known.at(wide.series[blank], wide.time[blank])


def _zero_blanks(wide: Wide, n_series: int, span: tuple[int, int] | None) -> None:
    """Times after the last actual of any series have not come yet."""
    if wide.actual is not None and span is not None:
        _fill_blanks(wide, History.of(wide.series, wide.time, wide.actual, n_series))
        wide.actual = np.where(np.isnan(wide.actual) & (wide.time <= span[1]), 0, wide.actual)


def _refuse_empty(role_tables: Sequence[RoleTable]) -> None:
    if not role_tables:
        raise InputError("No data was given. Name a file, or pass a frame.")
    for role_table in role_tables:
        if not len(role_table):
            raise InputError(f"{role_table.name} has a header but no rows. Check the export that made it.")


def _forecast_rows(part: Keyed, checker: Checker, dropped: Counter[str]) -> np.ndarray | None:
    """The rows that hold a forecast of the future, or None if all do."""
    model, late = part.role_table.model, part.time <= part.origin
    named = model.is_not_null().to_numpy() if model is not None and model.has_nulls() else None
    if named is not None:
        late &= named
    if late.any():
        if not part.role_table.nowcasts:
            checker.refuse_hindsight(part, late)
        dropped["the period was already over when the forecast was issued"] += int(late.sum())
    elif named is None:
        return None
    return np.flatnonzero(~late if named is None else named & ~late)


def _models(wide: Wide, sort: bool) -> tuple[dict[str, np.ndarray], dict[str, dict[float, np.ndarray]]]:
    quantiles: dict[str, dict[float, np.ndarray]] = {}
    for model, level in sorted((model, level) for model, level in wide.columns if level is not None):
        quantiles.setdefault(model, {})[level] = wide.columns[model, level]
    for model, levels in quantiles.items() if sort else ():
        quantiles[model] = dict(zip(levels, np.sort([*levels.values()], axis=0), strict=True))
    models = {}
    for model in dict.fromkeys(model for model, _ in wide.columns):
        point = wide.columns.get((model, None))
        models[model] = _median(quantiles[model]) if point is None else point
    return models, quantiles


def _median(levels: dict[float, np.ndarray]) -> np.ndarray:
    """The middle quantile, read off between its neighbours where it was not given."""
    low = max((level for level in levels if level <= 0.5), default=min(levels))
    high = min((level for level in levels if level >= 0.5), default=max(levels))
    return levels[low] if low == high else levels[low] + (levels[high] - levels[low]) * (0.5 - low) / (high - low)


def _vintage_note(vintage: Vintage) -> str:
    return (
        f"Actuals were revised. Forecasts are scored against {vintage_in_words(vintage)} "
        "(--vintage first, latest or a number). Baselines see only what was published at each origin."
    )
