"""`compare`: should a candidate replace the incumbent?"""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from tsevaluate.api.decision import Decision
from tsevaluate.api.hints import column_hints
from tsevaluate.api.loading import refuse_unknown_keywords
from tsevaluate.api.parts import context_parts, opened
from tsevaluate.api.reproducing import DATA, MARKETS
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.decision.decide import decide
from tsevaluate.decision.planning.task import EvaluationTask
from tsevaluate.decision.results.record import Record
from tsevaluate.decision.rules.lock import Locked, check_lock
from tsevaluate.decision.rules.periods import now
from tsevaluate.decision.rules.policy import Policy, When
from tsevaluate.decision.rules.reading import KEYWORDS, read_policy
from tsevaluate.domains.demand.task import demand_task, prepare_part, settings_of
from tsevaluate.domains.events.task import are_events, event_columns, event_task, names_events
from tsevaluate.scoring.catalogue import OF_TRADING, MetricLike, find_metric
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.metric import Metric
from tsevaluate.scoring.parts import split


def compare(
    forecasts: Any,
    incumbent: str | None = None,
    candidates: str | Sequence[str] | None = None,
    metric: MetricLike | None = None,
    *,
    policy: Any = None,
    metrics: Sequence[Metric] = (),
    as_of: When | None = None,
    cluster: Any = None,
    **options: Any,
) -> Decision:
    """Should a candidate replace the incumbent? Accept, reject or inconclusive, with the evidence.

    `forecasts` is a `Forecasts`, or anything that `load` takes. `policy` is a TOML file or a mapping. `options` are
    `load`'s keywords, and any key of a policy or its objective, such as `shortage_cost` or `min_improvement`.
    `metrics` holds your own metrics, for a policy to name. `as_of` stands in for today in `max_staleness`.
    Large Parquet is reduced a part at a time: here, or on `cluster`, a Dask client or a scheduler's address.

    >>> import numpy as np, polars as pl, tsevaluate as tse
    >>> actual, old, new = np.random.default_rng(0).normal(size=(3, 200)) * [[9], [2], [1]]
    >>> table = pl.DataFrame({"time": range(200), "actual": actual, "v1": actual + old, "v2": actual + new})
    >>> decision = tse.compare(table, incumbent="v1")
    >>> decision.verdict, decision.selected
    ('accept', 'v2')
    """
    keywords, loading, custom = sort_keywords(metric, metrics, options)
    applied, locked = applied_policy(policy, incumbent=incumbent, candidates=candidates, **keywords)
    record = judge(forecasts, applied, loading, custom, locked, now() if as_of is None else as_of, cluster)
    return Decision.of(record, forecasts, loading, policy)


def sort_keywords(
    metric: MetricLike | None, metrics: Sequence[Metric], options: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any], dict[str, Metric]]:
    """The keywords for the policy, those for loading, and the user's own metrics by name."""
    refuse_unknown_keywords(options, (*KEYWORDS, *DATA, "rule"))
    custom = {own.name: own for own in metrics}
    if metric is not None and not isinstance(metric, str):
        own = find_metric(metric)
        custom[own.name], metric = own, own.name
    keywords = {key: value for key, value in options.items() if key in KEYWORDS}
    loading = {key: value for key, value in options.items() if key not in KEYWORDS and value is not None}
    return {"metric": metric, **keywords}, loading, custom


def applied_policy(source: Any, /, **keywords: Any) -> tuple[Policy, Locked | None]:
    policy = read_policy(source, **keywords)
    return policy, check_lock(source, policy) if isinstance(source, str | os.PathLike) else None


def judge(
    source: Any,
    policy: Policy,
    loading: Mapping[str, Any],
    custom: Mapping[str, Metric],
    locked: Locked | None,
    as_of: When | None,
    cluster: Any = None,
) -> Record:
    with task_of(source, policy, loading, custom, cluster) as task:
        return decide(task, policy, locked, as_of)


@contextmanager
def task_of(
    source: Any,
    policy: Policy,
    loading: Mapping[str, Any],
    custom: Mapping[str, Metric],
    cluster: Any = None,
    completed: Callable[[Forecasts], Forecasts] | None = None,
) -> Iterator[EvaluationTask]:
    """`completed` may fill in a table, or each part of it, before it is scored."""
    if policy.trading or policy.objective.metric in set(OF_TRADING) - custom.keys() or loading.keys() & set(MARKETS):
        from tsevaluate.api.trading_subject import trading_subject

        yield trading_subject(source, policy, loading, custom)
        return
    if policy.absent_actuals and not isinstance(source, Forecasts):
        loading = {"absent_actuals": policy.absent_actuals, **loading}
    references = [policy.objective.benchmark, *(constraint.relative_to for constraint in policy.constraints)]
    named = policy.with_incumbent([*policy.candidates, *policy.trusted, *filter(None, references)])
    others = [*settings_of(policy).columns, *filter(None, [policy.group])]
    others += [column for criterion in policy.criteria for column in criterion.where]
    others += [constraint.each for constraint in policy.constraints if constraint.each]
    runs, costs = event_columns(policy)

    def needs_all_rows(some: Forecasts | None) -> str | None:
        if are_events(some, policy, custom) if some is not None else names_events(policy, custom):
            return "Judging events (AUC, fitted thresholds, the base rate)"
        return "A hierarchy" if policy.objective.hierarchy else None

    metrics = [str(criterion.metric).lower() for criterion in policy.criteria]
    hints = column_hints([*named, *runs], [*others, *costs], complete=bool(policy.candidates), metrics=metrics)
    with opened(source, loading, cluster, needs_all_rows, **hints) as table:
        ready = partial(prepare_part, policy=policy, settings=settings_of(policy, len(table)))
        if not isinstance(table, Forecasts):
            each = partial(_completed_and_ready, completed, ready) if completed else ready
            yield demand_task(context_parts(table, each), policy, custom)
            return
        table = completed(table) if completed else table
        if are_events(table, policy, custom):
            yield event_task(table, policy, custom)
        else:
            yield demand_task(split(ready(table)), policy, custom)


def _completed_and_ready(
    completed: Callable[[Forecasts], Forecasts], ready: Callable[[Forecasts], ScoringContext], table: Forecasts
) -> ScoringContext:
    return ready(completed(table))
