"""The door: from sheets to one validated `Forecasts`."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from tsevaluate.data import limits
from tsevaluate.data.actuals import Outcomes, Vintage
from tsevaluate.data.calendar import Calendar
from tsevaluate.data.checks import Checker, refuse_crossing
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.data.keys import Keyed, put_on_keys
from tsevaluate.data.sheet import Sheet
from tsevaluate.data.widen import Wide, widen
from tsevaluate.errors import InputError, listing


def assemble(
    sheets: Sequence[Sheet],
    *,
    h: int | None = None,
    vintage: Vintage = "latest",
    sort_quantiles: bool = False,
    calendar: Calendar | None = None,
) -> Forecasts:
    """Join sheets of forecasts and of outcomes by key. Parts of one large table pass their shared `calendar`."""
    _refuse_bad_options(h, vintage)
    _refuse_empty(sheets)
    if h is None and (problem := next((sheet.needs_horizon for sheet in sheets if sheet.needs_horizon), None)):
        raise InputError(problem)
    sheets = sorted(sheets, key=lambda sheet: sheet.is_history)
    if sheets[0].is_history:
        unused = f" If any of {listing(sheets[0].extras)} is one, add --column models=NAME." * bool(sheets[0].extras)
        raise InputError(
            f"{sheets[0].name} holds no forecasts.{unused} Add a column for each model, or make some with `backtest`."
        )
    whole = calendar is None
    keys, calendar, keyed = put_on_keys(sheets, h, calendar)
    checker = Checker(keys, calendar)
    parts = [part for part in keyed if not part.sheet.is_history]
    name = parts[0].sheet.name + (f" and {len(parts) - 1:,} more" if len(parts) > 1 else "")
    dropped = sum((Counter(part.sheet.dropped) for part in parts), Counter[str]())
    notes = [note for sheet in sheets for note in sheet.notes] + checker.spacing(keyed)
    if h is not None and all(p.sheet.origin is not None or p.sheet.horizon is not None for p in parts):
        notes.append(f"The table says when each forecast was made, so the horizon that was given ({h}) was not used.")
    if h is None and any(part.sheet.one_origin for part in parts):
        notes.append(
            "Each series was taken to be forecast once, from the step before its first row. "
            "If each row had its own origin, say how far back with --horizon."
        )
    kept = [_forecast_rows(part, checker, dropped) for part in parts]
    wide = widen(parts, kept, checker)
    if not len(wide.time):
        made = parts[0].sheet.origin
        remedy = "" if made is None else f' If "{made.name}" is not when they were made, add --column ignore=NAME.'
        raise InputError(f"{name} holds no forecast of a time after its origin. Check the times.{remedy}")

    past = None
    sources = [part for part in keyed if part.sheet.is_history]
    sources += [p for p, rows in zip(parts, kept, strict=True) if rows is not None and p.sheet.actual is not None]
    if sources:
        outcomes = Outcomes.of(sources, checker)
        notes += outcomes.unmatched(wide, keys, name) if whole else ()
        past = outcomes.past(wide.origin, max(1, keys.height))
        outcomes.refuse_contradiction(wide, past, checker, name)
        if wide.actual is None or any(p.sheet.actual is None for p in parts) or np.isnan(wide.actual).all():
            outcomes.fill(wide, checker, vintage, name)
            if outcomes.known is not None:
                notes.append(_vintage_note(vintage))
    if wide.actual is None:
        raise InputError(
            f"{name} holds no actuals. Name their column with --column actual=NAME, or their file with --history."
        )
    stated = any(p.sheet.origin is not None or p.sheet.horizon is not None or p.sheet.one_origin for p in parts)
    models, quantiles = _models(wide, sort_quantiles)
    limits.MODELS.check(len(models), name)
    table = Forecasts(
        *(name, calendar, keys, wide.series, wide.origin, wide.time, wide.actual, models, quantiles, wide.extras, past),
        stated_origins=stated,
        scale_from_first_sale=any(sheet.scale_from_first_sale for sheet in sheets),
        dropped=dict(dropped),
        notes=tuple(dict.fromkeys(notes)),
    )
    refuse_crossing(table)
    return table


def assemble_history(sheets: Sequence[Sheet], newest: bool = False) -> Forecasts:
    """A history alone, as a table with no models: a row for each series and time, with covariates in `extras`.

    Revised values would leak into a backtest, so they are refused unless the `newest` are asked for.
    """
    _refuse_empty(sheets)
    keys, calendar, parts = put_on_keys(sheets, None)
    checker = Checker(keys, calendar)
    notes = tuple(dict.fromkeys([*(note for sheet in sheets for note in sheet.notes), *checker.spacing(parts)]))
    rows = Outcomes.of(parts, checker)
    if rows.known is not None or len(parts) > 1:
        once = rows.newest()
        if rows.known is not None and len(once.time) < len(rows.time) and not newest:
            raise InputError(f"{rows.name} holds several vintages. Keep one value for each series and time.")
        rows = once
    return Forecasts(
        *(rows.name, calendar, keys, rows.series, rows.time - 1, rows.time, rows.value, {}, {}, rows.extras),
        scale_from_first_sale=any(sheet.scale_from_first_sale for sheet in sheets),
        notes=notes,
    )


def _refuse_bad_options(h: object, vintage: object) -> None:
    if h is not None and not (isinstance(h, int | np.integer) and not isinstance(h, bool) and 1 <= h <= 10**9):
        raise InputError(f"The horizon h must be a whole number of steps, 1 or more, not {h!r}.")
    if vintage not in ("first", "latest") and not (str(vintage).isdecimal() and len(str(vintage)) < 10):
        raise InputError(f'The vintage must be "first", "latest" or a number of periods, not {vintage!r}.')


def _refuse_empty(sheets: Sequence[Sheet]) -> None:
    if not sheets:
        raise InputError("No data was given. Name a file, or pass a frame.")
    for sheet in sheets:
        if not len(sheet):
            raise InputError(f"{sheet.name} has a header but no rows. Check the export that made it.")


def _forecast_rows(part: Keyed, checker: Checker, dropped: Counter[str]) -> np.ndarray | None:
    """The rows that hold a forecast of the future, or None if all do."""
    model, late = part.sheet.model, part.time <= part.origin
    named = model.is_not_null().to_numpy() if model is not None and model.has_nulls() else None
    if named is not None:
        late &= named
    if late.any():
        if not part.sheet.nowcasts:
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
    chosen = {"first": "the first release", "latest": "the latest release"}.get(str(vintage))
    return (
        f"Actuals were revised. Forecasts are scored against {chosen or f'the value {vintage} periods after release'} "
        "(--vintage first, latest or a number). Baselines see only what was published at each origin."
    )
