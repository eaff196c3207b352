"""Check the roles that names gave against the values, once the series are known. Where two readings fit, ask."""

import numpy as np

from tsevaluate.errors import InputError
from tsevaluate.io.layouts import likeness, names
from tsevaluate.io.layouts.draft import Draft
from tsevaluate.io.layouts.excerpt import excerpt_of, is_fixed_within, row_hashes, some_rows
from tsevaluate.io.layouts.names import plain
from tsevaluate.io.layouts.roles import flag, requested
from tsevaluate.io.layouts.screening import screen_models
from tsevaluate.io.layouts.unused_times import refuse_unused_origins

_FAR = 3  # times the size of the actuals, or that part of it
# Names that products and suppliers have as well as forecasts, with what the role would make of the column.
_ALSO_ATTRIBUTES = {
    "horizon": (("lead", "step"), "how many steps ahead each forecast is"),
    "level": (("level",), "each forecast's quantile level"),
    "issued": (("vintage", "release_date", "created_at", "creation_date"), "when each forecast was made"),
}


def settle_doubts(drafts: list[Draft]) -> None:
    alike: dict[tuple[object, ...], list[Draft]] = {}
    for draft in drafts:
        if not draft.table.options.models_settled:
            alike.setdefault((draft.history, *draft.table.columns, *draft.roles.one.items()), []).append(draft)
    for pieces in alike.values():
        longest = max(pieces, key=lambda piece: len(piece.table))
        _check_actuals(longest)
        _check_weight(pieces)
        _check_censored(longest)
        _check_attributes(longest)
        refuse_unused_origins(longest)
    screen_models(drafts)


def _guessed(draft: Draft, role: str) -> str | None:
    """The column that has this role by its name alone."""
    column, options = draft.roles.one.get(role), draft.table.options
    said = [*options.not_models, *(name for _, name in requested(options, draft.table.columns))]
    return None if column is None or plain(column) in map(plain, said) else column


def _either(draft: Draft, role: str, column: str, doubt: str) -> InputError:
    return InputError(
        f'{draft.table.name}: column "{column}" {doubt} If it does, add {flag(role, column)}. '
        f"If not, add {flag('ignore', column)}."
    )


def _check_actuals(draft: Draft) -> None:
    """A target may be a goal, `y` a coordinate, and `actual_sales` money where the forecasts are units."""
    column = _guessed(draft, "actual")
    if column is None or plain(column) in ("actual", "actuals"):
        return
    unnamed = [own for own in [*draft.numbers, *draft.models] if not draft.is_named(own)]
    rivals = [own for own in unnamed if names.says_outcome(own) and not names.says_derived(own)]
    if not rivals:
        return
    forecasts = [own for own in [*draft.models, *draft.roles.columns("forecast")] if own not in rivals]
    forecasts = sorted(forecasts, key=lambda own: (own not in draft.known, not names.says_forecast(own)))[:1]
    excerpt = excerpt_of([draft], [*rivals, *forecasts])
    for rival in rivals:
        values = excerpt.values[rival]
        if np.array_equal(values, excerpt.actual, equal_nan=True):
            continue
        taken_fits, rival_fits = (
            not any(likeness.is_off_level(excerpt.values[own], actual, _FAR) for own in forecasts)
            for actual in (excerpt.actual, values)
        )
        if rival_fits and (plain(column) == "target" or not taken_fits):
            raise InputError(
                f'{draft.table.name}: either "{column}" or "{rival}" may hold the actual values. '
                f"Add {flag('actual', rival)} or {flag('actual', column)}."
            )


def _check_weight(pieces: list[Draft]) -> None:
    """A product's weight is fixed, and a shipment's is that times the units. Shares that add up to 1 are neither."""
    if not (column := _guessed(pieces[0], "weight")):
        return
    excerpt = excerpt_of(pieces, [column])
    weight, series = excerpt.values[column], excerpt.series
    if is_fixed_within(series, weight):
        if _are_shares(pieces, column):
            return
        doubt = "never changes within a series, like the weight of a product."
    elif likeness.is_multiple(weight, excerpt.actual, series):
        doubt = "is a multiple of the actuals, like the weight of what was sold."
    else:
        return
    raise _either(pieces[0], "weight", column, f"{doubt} It may still say how much each row counts.")


def _are_shares(pieces: list[Draft], column: str) -> bool:
    by_series: dict[int, float] = {}
    for piece in pieces:
        series = row_hashes(piece, piece.roles.many["series"], np.arange(len(piece.table)))
        firsts = series.arg_unique()
        by_series.update(zip(series.gather(firsts), piece.values(column).gather(firsts).fill_null(0), strict=True))
    return bool(np.isclose(sum(by_series.values()), 1, atol=1e-3))


def _check_censored(draft: Draft) -> None:
    if column := _guessed(draft, "censored"):
        values = draft.values(column).gather(some_rows(draft)).drop_nulls().drop_nans()
        if not values.is_in([0.0, 1.0]).all() and (values != 0).all():
            raise _either(
                draft,
                "censored",
                column,
                "holds amounts, none of them zero. It may still mark every actual as cut short.",
            )


def _check_attributes(draft: Draft) -> None:
    """A supplier's lead time, a level of a hierarchy and a release date are fixed for each series."""
    if draft.history:
        return
    for role, (spellings, meaning) in _ALSO_ATTRIBUTES.items():
        column = _guessed(draft, role)
        if not column or plain(column) not in spellings or (role == "horizon" and draft.roles.has("origin", "issued")):
            continue
        rows = some_rows(draft)
        series, cells = (row_hashes(draft, own, rows).rank("dense") for own in (draft.roles.many["series"], [column]))
        if is_fixed_within(series.to_numpy(), cells.to_numpy()):
            raise _either(draft, role, column, f"never changes within a series. It may still say {meaning}.")
