"""Forecasts that are too good to be true: a copy of the actuals, or a model that saw them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import partial

import numpy as np

from tsevaluate.data.codes import sample_stride
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.decision.results.wording import percent
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.parts import Parts

# Errors this many times smaller than those of the incumbent and of every baseline are not believed. Baselines alone
# are easier to beat.
TIMES_SMALLER, TIMES_SMALLER_THAN_BASELINES = 22, 30
# Pasted actuals show as exact hits: on over this share of rows, and far more often than the nearest miss.
MOST_EXACT, FEWEST_EXACT, EXACT_FOR_EACH_NEAR_MISS = 0.2, 10, 5
# A forecast that rises and falls with the actual alone is a copy in other units, if it has this many rows, distinct
# values in each series, or outcomes of each kind on which to differ.
FEWEST_IN_ORDER, FEWEST_VALUES_A_SERIES, FEWEST_OF_EACH_OUTCOME = 30, 4, 10
SINGLE_PRECISION = 2e-7  # the relative error of a 32-bit float
_FIRST_ROWS, _SAMPLE = 50, 1000  # rows that are tried before all are


@dataclass(frozen=True)
class _Closeness:
    """How near a candidate is to the actuals. Rows where the actual is zero are not counted: those are easy to hit."""

    rows: np.ndarray  # these four are by reference
    far_closer: np.ndarray
    error: np.ndarray
    reference_error: np.ndarray
    differing: int  # rows on which it is not the actual, zero or not
    moved: int  # rows whose actual is not the last known value
    exact: int  # of those
    near_misses: int

    @classmethod
    def merge(cls, parts: Sequence["_Closeness"]) -> "_Closeness":
        return cls(**{own.name: np.sum([getattr(part, own.name) for part in parts], axis=0) for own in fields(cls)})


def _suspects(context: ScoringContext, incumbent: str | None, candidates: Sequence[str]) -> frozenset[str]:
    """The candidates that are worth a look at every row, to judge by a sample and by looser limits."""
    table = context.table
    rows = np.arange(0, len(table), sample_stride(len(table), _SAMPLE))
    rows = rows[np.abs(table.actual[rows]) > 0]
    actual = table.actual[rows]
    rival = table.models[incumbent][rows] if incumbent and incumbent in table.models else table.actual[rows - 1]
    rival_error, found = np.abs(rival - actual), set()
    for name in table.models.keys() & candidates:
        error = np.abs(table.models[name][rows] - actual)
        given = np.count_nonzero(error >= 0)
        exact, near_misses = _exact_and_near(error, actual)
        far_closer = np.count_nonzero(TIMES_SMALLER * error < rival_error)
        if 3 * far_closer >= given or (exact > MOST_EXACT / 2 * given and exact > 2 * near_misses):
            found.add(name)
    return frozenset(found)


def look_ahead(
    parts: Parts, incumbent: str | None, candidates: Sequence[str], of_events: bool = False
) -> dict[str, str]:
    """The candidates that seem to know the actuals, each with a clause on how that shows."""
    head = parts.head
    suspects = _suspects(head, incumbent, candidates)
    signs = {}
    if not (incumbent in head.table.models and _same_order_as_actuals(head.table, str(incumbent), of_events)):
        same_order = [
            name
            for name in candidates
            if name in head.table.models and _same_order_as_actuals(head.table, name, of_events)
        ]
        signs = dict.fromkeys(same_order, "follows the actuals without exception, as a copy of them would")
    if not (suspected := [name for name in candidates if name in suspects]):
        return signs
    beside_a_model = incumbent in head.table.models and incumbent not in head.baselines
    times = TIMES_SMALLER if beside_a_model else TIMES_SMALLER_THAN_BASELINES
    references = list(dict.fromkeys(filter(None, [incumbent, *head.baselines])))
    by_part = parts.map(partial(_closeness, candidates=suspected, references=references, times=times))
    for name in suspected:
        found = _Closeness.merge([part[name] for part in by_part])
        compared = found.rows > 0
        far_smaller = (2 * found.far_closer > found.rows) & (times * found.error < found.reference_error)
        most_by_chance = max(MOST_EXACT * found.moved, EXACT_FOR_EACH_NEAR_MISS * found.near_misses, FEWEST_EXACT)
        if not found.differing:
            signs[name] = "equals the actuals, so it may be a copy of them"
        elif compared.any() and far_smaller[compared].all():
            share = (found.error[compared] / found.reference_error[compared]).max()
            signs[name] = f"has only {percent(share)} of the error of the best that it is compared with"
        elif found.exact > most_by_chance and not of_events:  # a good classifier is often exactly right
            signs[name] = f"equals the actual exactly on {found.exact:,} rows"
    return signs


def _same_order_as_actuals(table: Forecasts, model: str, of_events: bool) -> bool:
    """Whether a higher actual never has a lower forecast. A sample of the rows nearly always shows an exception."""
    first = slice(_FIRST_ROWS)
    for rows in (first, slice(None, None, sample_stride(len(table), _SAMPLE)), slice(None)):
        series, actual, forecast = table.series[rows], table.actual[rows], table.models[model][rows]
        known = np.flatnonzero(~np.isnan(actual + forecast))
        order = known[np.lexsort([forecast[known], actual[known]])]
        if (not len(order) and rows is not first) or (np.diff(forecast[order]) < 0).any():
            return False
    series, actual, forecast = series[order], actual[order], forecast[order]
    if of_events:
        events = int(actual.sum())
        return min(events, len(actual) - events) >= FEWEST_OF_EACH_OUTCOME and forecast[-events] > forecast[-events - 1]
    values = np.unique([series, forecast], axis=1).shape[1]
    # Where the actuals rise steadily, any rising forecast has their order.
    rises_with_time = not (np.diff(table.time[order]) < 0).any()
    enough = len(order) >= FEWEST_IN_ORDER and values >= FEWEST_VALUES_A_SERIES * len(np.unique(series))
    # The actuals plus a constant are no accidental leak. People build that to see what a bias would cost.
    fixed_bias = np.allclose(forecast - actual, forecast[0] - actual[0])
    return enough and not (rises_with_time or fixed_bias)


def _closeness(
    context: ScoringContext, candidates: Sequence[str], references: Sequence[str], times: float
) -> dict[str, _Closeness]:
    actual = context.table.actual
    nonzero = np.abs(actual) > 0
    moved = nonzero & (context.column("forecast", "naive") != actual)
    reference_errors = [np.abs(context.column("forecast", name) - actual) for name in references]
    known = [~np.isnan(other) for other in reference_errors]
    rounding, moved_actual = SINGLE_PRECISION * np.abs(actual), actual[moved]

    def of_candidate(forecast: np.ndarray) -> _Closeness:
        error, by_reference = np.abs(forecast - actual), []
        given, magnified = ~np.isnan(error), times * error
        for other, other_given in zip(reference_errors, known, strict=True):
            both = given & other_given
            counts = np.count_nonzero(both & nonzero), np.count_nonzero(nonzero & (magnified < other))
            by_reference.append([*counts, error.sum(where=both), other.sum(where=both)])
        rows, far_closer, own_error, reference_error = np.reshape(by_reference, (-1, 4)).T
        differing, n_moved = int(np.count_nonzero(error > rounding)), int(np.count_nonzero(given & moved))
        exact, near_misses = _exact_and_near(error[moved], moved_actual)
        return _Closeness(rows, far_closer, own_error, reference_error, differing, n_moved, exact, near_misses)

    return {name: of_candidate(context.column("forecast", name)) for name in candidates}


def _exact_and_near(error: np.ndarray, actual: np.ndarray) -> tuple[int, int]:
    """Exact hits, and misses by the smallest step. Rounded figures often hit by chance, and then miss as often."""
    rounding = SINGLE_PRECISION * np.abs(actual)
    misses = error[error > rounding]
    near = np.count_nonzero(misses <= 1.5 * misses.min()) if len(misses) else 0
    return int(np.count_nonzero(error <= rounding)), int(near)
