"""One more model, made from others. Its weights at each origin rest only on the errors that were known by then."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl

from tsevaluate.data.codes import Distinct, any_of, dense, missing_in
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.data.history import History
from tsevaluate.errors import InputError
from tsevaluate.parallel.threads import cached_property, in_threads
from tsevaluate.scoring.catalogue import find_metric
from tsevaluate.scoring.context import ScoringContext, pools_rows
from tsevaluate.scoring.groups import Groups
from tsevaluate.scoring.metric import Metric
from tsevaluate.scoring.sums import reduce

Method = Literal["mean", "median", "weighted", "best"]

_PRIOR_ORIGINS = 2  # equal weights count for as much as the errors that came in at this many origins
_CHUNK = 65_536  # rows; a chunk's temporaries stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Combination:
    """How a model was made, and the weights to use from now on."""

    name: str
    method: Method
    members: tuple[str, ...]
    by: str | None = None
    segments: pl.Series | None = None
    weights: np.ndarray | None = None  # members by segments, from every error so far. A median has none.

    def frame(self) -> pl.DataFrame | None:
        """A row for each segment, and a column of weights for each member."""
        if self.weights is None:
            return None
        weights = [pl.Series(member, own) for member, own in zip(self.members, self.weights, strict=True)]
        return pl.DataFrame(weights if self.segments is None else [self.segments, *weights])


def is_plain_loss(metric: Metric) -> bool:
    """Whether zero is perfect and more is worse, and a row's part in it is known as soon as its actual is."""
    ordinary = metric.relative and metric.best is None and metric.path is None
    return ordinary and not (metric.higher_is_better or metric.logarithmic or pools_rows(metric))


@dataclass(frozen=True, eq=False)
class Combiner:
    """Combines the models of `context`, going by their losses on `metric`."""

    context: ScoringContext
    metric: Metric

    @classmethod
    def of(cls, context: ScoringContext, metric: Metric | None) -> "Combiner":
        """By default, models that share quantiles go by the pinball loss, and others by RMSE."""
        if metric is None:
            metric = find_metric("pinball" if set(_shared_levels(context)) - {0.5} else "rmse")
        if not is_plain_loss(metric):
            raise InputError(f"Weights come from an error such as mae, rmse or pinball, and {metric.title} is none.")
        return cls(context, metric)

    def add_to(self, table: Forecasts, name: str, method: Method, by: str | None) -> tuple[Forecasts, Combination]:
        """Add a combined model to `table`, which has the same rows as the context's table."""
        context, members = self.context, self.context.models
        if name in (*table.models, *table.extras, *table.keys.columns, "series", "origin", "time", "actual"):
            raise InputError(f'{table.name} already has a column "{name}". Rename it, or the combination.')
        segments, weights, column_of_row = None, np.full((len(members), 1), 1 / len(members)), None
        final = weights
        if method in ("weighted", "best"):
            segments, weights, column_of_row, final = self._learnt(method, by)

        def combined(kind: str | float) -> np.ndarray:
            columns = [context.column(kind, member) for member in members]
            return _median(columns) if method == "median" else weighted_mean(columns, weights, column_of_row)

        quantiles = {level: combined(level) for level in _shared_levels(context)}
        table = replace(
            table,
            models={**table.models, name: combined("forecast")},
            quantiles={**table.quantiles, name: quantiles} if quantiles else table.quantiles,
        )
        return table, Combination(name, method, members, by, segments, None if method == "median" else final)

    @cached_property
    def _known_from(self) -> np.ndarray:
        """For each row, the position of the first origin at which its error is known."""
        table = self.context.table
        times = Distinct.of(table.time)
        return times.spread(np.searchsorted(table.origins, times.values))

    @cached_property
    def _origin_of_run(self) -> np.ndarray:
        return dense(self.context.table.heads[1])[1]

    def _learnt(self, method: Method, by: str | None) -> tuple[pl.Series | None, np.ndarray, np.ndarray, np.ndarray]:
        """The segments, the weights as they changed, the column of those that each row uses, and the last ones."""
        context, table, metric = self.context, self.context.table, self.metric
        labels, segment = table.segment(by) if by else (None, None)
        # Members are compared on the rows that all of them forecast.
        unscored = any_of([table.pending, *(context.missing(member, [metric.reads]) for member in context.models)])
        columns = (
            [("known", self._known_from)] if segment is None else [("segment", segment), ("known", self._known_from)]
        )
        sums = reduce(
            context, [(m, metric) for m in context.models], [Groups.of(columns, len(table)).without(unscored)]
        )[0]
        filled = sums.of(context.models[0], metric)[0] > 0
        known = sums.keys["known"].to_numpy()[filled]
        track = np.zeros(len(known), np.int64) if segment is None else sums.keys["segment"].to_numpy()[filled]
        past = History(track, known, np.ones(len(known)), 1 if labels is None else len(labels))
        equal = np.full((len(context.models), 1), 1 / len(context.models))
        if not len(past):
            return labels, equal, np.zeros(len(table), np.int64), equal.repeat(past.n_tracks, axis=1)

        running = ([past.running_sum(term[filled]) for term in sums.of(m, metric)] for m in context.models)
        losses = np.array([metric.value(np.array(own)) for own in running])
        if method == "best":
            weights = _all_on_the_best(losses)
        else:
            variances = losses if metric.name in ("mse", "brier") else np.square(losses)
            weights = _inverse_and_shrunk(variances, past.running_sum(past.value))
        weights = np.hstack([weights, equal])  # the last column, at -1, is for where no error is known yet

        def newest(tracks: np.ndarray, origins: np.ndarray) -> np.ndarray:
            position = past.upto(tracks, origins)
            return np.where(position > past.bounds.take(tracks), position - 1, -1)

        tracks, count = np.arange(past.n_tracks), len(table.origins)
        if by in (None, "series"):  # the same for each run of rows
            segment_of = table.heads[0] if by else np.zeros(len(self._origin_of_run), np.int64)
            column_of_row = table.runs.spread(newest(segment_of, self._origin_of_run))
        else:
            column_of_row = newest(np.asarray(segment), table.runs.spread(self._origin_of_run))
        return labels, weights, column_of_row, weights[:, newest(tracks, np.full(len(tracks), count))]


def _shared_levels(context: ScoringContext) -> list[float]:
    given = [set(context.table.quantiles.get(m, ())) for m in context.models if m not in context.baselines]
    return sorted(set.intersection(*given)) if given else []


def _all_on_the_best(losses: np.ndarray) -> np.ndarray:
    """Weights that put everything on the best member. Members that tie share it."""
    losses = np.where(np.isnan(losses), np.inf, losses)
    best = losses == losses.min(axis=0)
    return best / best.sum(axis=0)


def _inverse_and_shrunk(variances: np.ndarray, origins: np.ndarray) -> np.ndarray:
    """The weights of Bates and Granger (1969), drawn towards equal ones while few origins have passed."""
    with np.errstate(all="ignore"):
        inverse = 1 / variances
        weights = inverse / inverse.sum(axis=0)
    if (undefined := np.isnan(weights).any(axis=0)).any():  # such as where a member has made no error yet
        weights[:, undefined] = _all_on_the_best(variances[:, undefined])
    trust = origins / (origins + _PRIOR_ORIGINS)
    return trust * weights + (1 - trust) / len(variances)


def weighted_mean(columns: Sequence[np.ndarray], weights: np.ndarray, column_of_row: np.ndarray | None) -> np.ndarray:
    """`weights` has a row for each of `columns`. Where one is blank, the others share its weight."""
    result = np.zeros(len(columns[0]))

    def fill(start: int) -> None:
        span = slice(start, start + _CHUNK)
        shares = weights if column_of_row is None else weights.take(column_of_row[span], axis=1)
        for column, share in zip(columns, shares, strict=True):
            result[span] += share * column[span]
        if (blank := missing_in(result[span])) is not None:
            values = np.array([column[span][blank] for column in columns])
            given = ~np.isnan(values)
            left = given * (shares if column_of_row is None else shares[:, blank])
            left = np.where(left.any(axis=0), left, given)
            with np.errstate(invalid="ignore"):
                result[span][blank] = (left * np.nan_to_num(values)).sum(axis=0) / left.sum(axis=0)

    in_threads(fill, range(0, len(result), _CHUNK), _CHUNK)
    return result


def _median(columns: Sequence[np.ndarray]) -> np.ndarray:
    """The median of the members that have a forecast. Sorting puts blanks last."""
    ordered = np.sort(np.column_stack(columns), axis=1)
    given, rows = np.count_nonzero(~np.isnan(ordered), axis=1), np.arange(len(ordered))
    return (ordered[rows, (given - 1) // 2] + ordered[rows, given // 2]) / 2
