"""The sums that are watched. Each row belongs to the last origin from which its target was forecast.

So every origin has the same mix of horizons, the newest too.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tsevaluate.data.codes import any_of, dense, label_texts
from tsevaluate.decision.estimates.origin_sums import unused_rows
from tsevaluate.decision.planning.plan import Plan
from tsevaluate.decision.planning.sizes import series_errors
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.groups import Column, Groups
from tsevaluate.scoring.metric import Metric, Rows
from tsevaluate.scoring.sums import Sums, add_up, reduce


def _volume(rows: Rows) -> np.ndarray:
    return np.abs(rows.actual)


def _error(rows: Rows) -> np.ndarray:
    return rows.error


def _absolute(rows: Rows) -> np.ndarray:
    return rows.abs_error


def _unshared(
    square: np.ndarray,
    with_one: np.ndarray,
    with_size: np.ndarray,
    ones: np.ndarray,
    sizes: np.ndarray,
    both: np.ndarray,
) -> np.ndarray:
    """From the means of squares and products, what least squares on a constant and on size leaves of the errors."""
    sizes_left, with_size_left = sizes - both**2 / ones, with_size - with_one * both / ones
    by_size = np.where(sizes_left > 1e-9 * sizes, with_size_left**2 / sizes_left, 0)
    return np.sqrt(np.maximum(square - with_one**2 / ones - by_size, 0))


VOLUME = Metric("volume", [_volume], weighted_by="one")
BIAS_SHARE = Metric("signed_share_of_error", [_error, _absolute], np.divide)  # from -1, always too low, to 1
# The error without the shocks that all series share, in units of each series' usual error. It varies far less from
# one origin to the next than a pooled error does, so a break shows sooner. `_unshared_error` gives it its terms.
UNSHARED = Metric("unshared_error", [], _unshared)


def _unshared_error(context: ScoringContext, model: str, left_out: np.ndarray | None) -> Metric:
    table = context.table
    errors, counts = series_errors(context, model, left_out)
    volumes = table.runs.join(np.add, np.abs(table.actual if left_out is None else np.where(left_out, 0, table.actual)))
    weight = np.square(np.divide(counts, errors, out=np.zeros(len(errors)), where=errors > 0))
    size = np.bincount(table.heads[0], volumes, table.n_series) / np.maximum(counts, 1)
    ones, both, sizes = (table.runs.spread((weight * size**power).take(table.heads[0])) for power in range(3))
    terms = [
        lambda rows: np.square(rows.error) * rows.pick(ones),
        lambda rows: rows.error * rows.pick(ones),
        lambda rows: rows.error * rows.pick(both),
        lambda rows: rows.pick(ones),
        lambda rows: rows.pick(sizes),
        lambda rows: rows.pick(both),
    ]
    return replace(UNSHARED, terms=terms)


@dataclass(frozen=True, eq=False)
class Watched:
    """One model, and what is measured of it."""

    plan: Plan
    model: str
    loss: Metric
    point_loss: Metric  # what the baselines are scored by: `loss`, unless that needs quantiles or orders
    coverage: Metric | None
    by: str | None  # a column whose segments are each watched too

    @property
    def origins(self) -> np.ndarray:
        return self.plan.coverage.origins

    @property
    def step(self) -> int:
        """The usual number of periods between origins."""
        return int(np.median(np.diff(self.origins))) if len(self.origins) > 1 else 1

    @property
    def metrics(self) -> list[Metric]:
        return [self.loss, self.point_loss, VOLUME, BIAS_SHARE, *filter(None, [self.coverage])]

    def slots(self, context: ScoringContext) -> tuple[np.ndarray, np.ndarray | None]:
        """Each row's slot, and the rows that are not used.

        Slot 2k holds the forecasts made at origin k that are the newest of their targets. Slot 2k + 1 holds the earlier
        forecasts of the same targets.
        """
        table, edges = context.table, np.append(self.origins, self.origins[-1] + self.step)
        times, codes = dense(table.time)
        position = np.maximum(np.searchsorted(edges, times - self.plan.coverage.horizons[0], "right") - 1, 0)
        slots = (2 * position).take(codes)
        slots += edges.take(position).take(codes) != table.origin
        reads = [metric.reads for metric in self.metrics]
        return slots, any_of([unused_rows(context, self.plan)[0], context.missing(self.model, reads), table.censored])


def sum_watched(context: ScoringContext, watched: Watched) -> list[Sums]:
    """By slot: the model's sums, and then for each baseline the sums of both on the rows that they share."""
    slots, left_out = watched.slots(context)
    columns: list[Column] = [("slot", slots)]
    if watched.by:
        labels, codes = context.table.segment(watched.by)
        columns.append((label_texts(labels).alias("segment"), codes))
    groups, unshared = Groups.of(columns, len(slots)), _unshared_error(context, watched.model, left_out)
    shared = [watched.point_loss, unshared]
    own = reduce(context, [(watched.model, m) for m in (*watched.metrics, unshared)], [groups.without(left_out)])[0]
    found = [own]
    for baseline in watched.plan.baselines:
        lacking = context.missing(baseline, ["forecast"])
        models = [baseline] if lacking is None else [baseline, watched.model]
        wanted = [(model, metric) for model in models for metric in shared]
        sums = reduce(context, wanted, [groups.without(any_of([left_out, lacking]))])[0]
        same_rows = {(watched.model, metric.name): own.of(watched.model, metric) for metric in shared}
        found.append(Sums(sums.keys, {**same_rows, **sums.arrays}))
    return found


def of_segment(sums: Sums, segment: str) -> Sums:
    own = (sums.keys["segment"] == segment).to_numpy()
    return Sums(sums.keys.filter(own), {name: array[:, own] for name, array in sums.arrays.items()})


def at_slots(sums: Sums, model: str, metric: Metric, slots: Sequence[int] | np.ndarray) -> np.ndarray:
    """A column of sums for each of these slots."""
    own = sums.keys["slot"].to_numpy()
    return add_up(sums.of(model, metric), own, max(own.max(), np.max(slots, initial=0)) + 1)[:, slots]
