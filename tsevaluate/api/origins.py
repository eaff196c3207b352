"""`value_added`, and a table's losses by origin or by series, which the tests of many models take."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, Unpack

import numpy as np
import polars as pl

from tsevaluate.api.comparing import sort_keywords, task_of
from tsevaluate.api.scoring import as_list, score_with_notes
from tsevaluate.data.codes import missing_in
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.decision.decide import make_estimator
from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.estimates.grouped_sums import GroupedSums, SumsSubset
from tsevaluate.decision.estimates.origin_sums import rows_left_out, units
from tsevaluate.decision.planning.plan import Plan
from tsevaluate.decision.rules.reading import read_policy
from tsevaluate.errors import InputError, LeftOutWarning
from tsevaluate.keywords import ChainKeywords
from tsevaluate.scoring.catalogue import MetricLike, find_metric
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.groups import Groups
from tsevaluate.scoring.parts import Parts
from tsevaluate.scoring.sums import Sums, reduce

_GAINS = ("value_added", "low", "high", "pvalue")
_GROUP = "group as text"


def value_added(
    forecasts: Any,
    chain: Sequence[str],
    metric: MetricLike | None = None,
    *,
    by: str | Sequence[str] | None = None,
    **options: Unpack[ChainKeywords],
) -> Any:
    """Forecast value added: what each step of a process gains on the step before it, such as a planner's override.

    All steps are scored on the rows that they share, so the gains add up, and their intervals hold together. Where a
    step is blank, it leaves the forecast of the model before it as it was.

    Parameters
    ----------
    forecasts : Forecasts, or anything that `load` takes
        The forecasts of each step, and the actuals.
    chain : sequence of str
        Two or more models or baselines, in the order of the process.
    metric : str, Metric or function, optional
        By default, the one that `compare` would choose.
    by : str or sequence of str, optional
        Columns to group by, as in `score`. The intervals hold together within each group.
    **options
        The keywords of `load`, and a policy's keys as `compare` takes them.

    Returns
    -------
    DataFrame
        A row for each step: its score, its gain over the step before, that gain's interval and its p-value.

    Examples
    --------
    >>> import tsevaluate as tse
    >>> steps = tse.value_added(tse.simulated_demand()[0], ["naive", "v1", "v2"], "mae")
    >>> steps.columns
    ['model', 'over', 'mae', 'value_added', 'low', 'high', 'pvalue']
    """
    chain = as_list(chain)
    if len(chain) < 2 or len(set(chain)) < len(chain):
        raise InputError('A chain needs two or more different steps, such as ["naive", "statistical", "final"].')
    groups = list(dict.fromkeys(as_list(by)))
    completed = partial(_with_blanks_from_step_before, chain)
    with _shared_rows(forecasts, chain[0], chain[1:], metric, options, completed, groups) as opened:
        estimator, subset, parts = opened
        objective = estimator.plan.objective
        if groups:
            return parts.head.table.like_input(_added_by_group(estimator, parts, chain, groups))
    first_score = objective.pooled(subset.of(chain[0], objective))[0]
    rows: list[tuple[Any, ...]] = [(chain[0], None, first_score, *(None for _ in _GAINS))]
    for before, model in pairwise(chain):
        found = estimator.test(subset, objective, [model], [before], len(chain) - 1).column(0)
        rows.append((model, before, found.value, found.estimate, found.low, found.high, found.pvalue))
    return parts.head.table.like_input(pl.DataFrame(rows, ["model", "over", objective.name, *_GAINS], orient="row"))


def _added_by_group(estimator: Estimator, parts: Parts, chain: Sequence[str], by: Sequence[str]) -> pl.DataFrame:
    objective, frames = estimator.plan.objective, []
    keys, sums = zip(*parts.map(partial(_sums_by_group, plan=estimator.plan, by=by)), strict=True)
    alone = replace(estimator, grouped_by={"segment": GroupedSums(Sums.merge(sums))})
    for before, model in zip([None, *chain], chain, strict=False):
        labels, found = alone.by_segment(objective, model, before, each="segment", criterion=None, among=len(chain) - 1)
        frame = pl.DataFrame({_GROUP: labels, "model": model, "over": before, objective.name: found.value})
        gains = dict(zip(_GAINS, (found.estimate, found.low, found.high, found.pvalue), strict=True))
        frames.append(frame.with_columns(**gains) if before else frame)
    steps, groups = pl.concat(frames, how="diagonal_relaxed"), pl.concat(keys).unique().sort(by)
    return groups.join(steps, _GROUP, maintain_order="left_right").drop(_GROUP)


def _sums_by_group(context: ScoringContext, plan: Plan, by: Sequence[str]) -> tuple[pl.DataFrame, Sums]:
    """The groups' keys, each with a text that stands for it in every part, and the sums by that text and by origin."""
    groups, left_out = Groups.by(context.table, by), rows_left_out(context, plan, plan.models)
    texts = pl.Series("segment", [repr(key) for key in groups.keys.iter_rows()])
    metrics = [plan.objective, *filter(None, [plan.costly_extra(plan.objective)])]
    wanted = [("", plan.sizes(context)), *((model, metric) for model in plan.models for metric in metrics)]
    by_origin = Groups.of([(texts, groups.by_row), units(context, plan)], len(context.table)).without(left_out)
    sums = reduce(context.within(metrics, left_out, groups.by_row), wanted, [by_origin])[0]
    return groups.keys.with_columns(texts.alias(_GROUP)), sums


def _with_blanks_from_step_before(chain: Sequence[str], table: Forecasts) -> Forecasts:
    """A planner overrides a few forecasts, and the rest stand. A step that follows a baseline keeps its blanks."""
    models, quantiles = dict(table.models), dict(table.quantiles)
    for before, step in pairwise(chain):
        if before in models and step in models and (blank := missing_in(models[step])) is not None:
            models[step] = np.where(blank, models[before], models[step])
            if step in quantiles:
                earlier = quantiles.get(before, {})
                quantiles[step] = {
                    q: np.where(blank, earlier.get(q, np.nan), own) for q, own in quantiles[step].items()
                }
    return replace(table, models=models, quantiles=quantiles)


def losses_by_origin(
    table: Forecasts, benchmark: str | None, metric: MetricLike | None, models: Any, options: Mapping[str, Any]
) -> tuple[dict[str, np.ndarray], int]:
    """Each model's loss at each origin, and how many origins in a row overlap.

    For a metric that is not a plain mean, such as RMSE, these are the terms whose mean is the metric, to first order.
    """
    others = [model for model in as_list(models) if model != benchmark]
    with _shared_rows(table, benchmark, others, metric, {"trusted": list(table.models), **options}) as opened:
        estimator, subset, _ = opened
    return estimator.loss_series(subset)


def losses_by_series(
    table: Forecasts, metric: MetricLike, models: Any, options: Mapping[str, Any]
) -> dict[str, np.ndarray]:
    chosen = find_metric(metric)
    _, frame, notes = score_with_notes(table, [chosen], ["series"], models, options)
    names = frame["model"].unique(maintain_order=True).to_list()
    losses = chosen.as_loss(frame[chosen.name].to_numpy()).reshape(-1, len(names))
    complete = ~np.isnan(losses).any(axis=1)
    if not complete.all():
        notes.append(f"{(~complete).sum():,} series are not ranked, because some model has no score on them.")
    for note in notes:
        warnings.warn(note, LeftOutWarning, stacklevel=3)
    return dict(zip(names, losses[complete].T, strict=True))


@contextmanager
def _shared_rows(
    source: Any,
    first: str | None,
    others: Sequence[str],
    metric: MetricLike | None,
    options: Mapping[str, Any],
    completed: Callable[[Forecasts], Forecasts] | None = None,
    by: Sequence[str] = (),
) -> Iterator[tuple[Estimator, SumsSubset, Parts]]:
    """Open a source as `compare` would, with `first` as the incumbent, and sum the rows that all the models have."""
    keywords, loading, custom = sort_keywords(metric, (), options)
    policy = read_policy(incumbent=first, candidates=others, **{"baselines": (), **keywords})
    if policy.by or policy.combine:
        raise InputError(f"{'by' if policy.by else 'combine'}= is for the verdict of `compare`. Leave it out.")
    with task_of(source, policy, loading, custom, completed=completed, by=by) as task:
        estimator, name = make_estimator(task, policy)[0], task.parts.head.table.name
        if (subset := estimator.subset(estimator.plan.models)) is None:
            raise InputError(f"{name}: the models have no shared rows. Name models that forecast the same targets.")
        yield estimator, subset, task.parts
