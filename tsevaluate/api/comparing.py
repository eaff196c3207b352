"""`compare`: should a candidate replace the incumbent?"""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from functools import partial
from numbers import Real
from typing import Any, Literal, Unpack

from tsevaluate.api.decision import Decision
from tsevaluate.api.hints import column_hints
from tsevaluate.api.loading import ColumnRoles, refuse_unknown_keywords
from tsevaluate.api.parts import context_parts, opened
from tsevaluate.api.reproducing import MARKETS
from tsevaluate.api.settings import DATA, MAY_BE_TABLES
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.decision.decide import decide
from tsevaluate.decision.diagnostics.drivers import chosen_series
from tsevaluate.decision.judging.task import EvaluationTask
from tsevaluate.decision.results.record import Record
from tsevaluate.decision.rules.lock import Locked, check_lock
from tsevaluate.decision.rules.periods import now
from tsevaluate.decision.rules.policy import Policy, When
from tsevaluate.decision.rules.reading import KEYWORDS, read_policy
from tsevaluate.domains.combining import combined_task
from tsevaluate.domains.demand.stock import rule_of, stock_task
from tsevaluate.domains.demand.task import demand_task, prepare_part, settings_of
from tsevaluate.domains.events.task import are_events, event_columns, event_task, names_events
from tsevaluate.inventory.rule import Inventory
from tsevaluate.io.partitioned.partitions import Partitions
from tsevaluate.keywords import CompareKeywords
from tsevaluate.scoring.catalogue import OF_TRADING, MetricLike, find_metric
from tsevaluate.scoring.classes import classes_among, with_classes
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.metric import Metric
from tsevaluate.scoring.parts import split


def compare(
    forecasts: Any,
    incumbent: str | None = None,
    candidates: str | Sequence[str] | None = None,
    metric: MetricLike | None = None,
    *,
    policy: str | os.PathLike[str] | Mapping[str, Any] | Policy | None = None,
    history: Any = None,
    columns: ColumnRoles | None = None,
    h: int | None = None,
    shortage_cost: float | str | None = None,
    excess_cost: float | str | None = None,
    forecasts_are: Literal["orders", "means"] | None = None,
    min_improvement: float | None = None,
    inventory: Inventory | Mapping[str, Any] | None = None,
    metrics: Sequence[Metric] = (),
    series: str | Sequence[str] = (),
    as_of: When | date | None = None,
    cluster: Any = None,
    **options: Unpack[CompareKeywords],
) -> Decision:
    """Should a candidate replace the incumbent? Accept, reject or inconclusive, with the evidence.

    Parameters
    ----------
    forecasts : Forecasts, or anything that `load` takes
        The models' forecasts, and the actuals.
    incumbent : str, optional
        The model in use, or a baseline. Without one, candidates are judged against the baselines.
    candidates : str or sequence of str, optional
        By default, every other model.
    metric : str, Metric or function, optional
        What to judge on. By default cost if costs are given, or an error that suits the data.
    policy : path or mapping, optional
        The rule that was agreed beforehand, as in docs/policy.md. Keywords override its keys.
    history : path, frame or list of them, optional
        Earlier actuals, for baselines and scales.
    columns : mapping, optional
        A column's name by its role, such as ``{"actual": "Sales"}``. Other roles are worked out.
    h : int, optional
        How many steps ahead a table with no origins was forecast.
    shortage_cost, excess_cost : float or str, optional
        The cost of a unit short and of a unit over: a number, or a column's name.
    forecasts_are : {"orders", "means"}, optional
        Orders are costed as given, and means get a safety stock. It is needed where the two costs differ.
    min_improvement : float, optional
        The least gain worth a change, as a share of the incumbent's loss: 0.02 is 2%.
    inventory : Inventory, optional
        Judge by the stock that each model would have held under this rule, as in docs/stock.md.
    metrics : sequence of Metric
        Your own metrics, for a policy to name.
    series : str or sequence of str
        Series to draw in the report, beside the worst ones. The verdict still rests on all of them.
    as_of : date, str or int, optional
        Stands in for today in `max_staleness`.
    cluster : Dask client or str, optional
        Where to score Parquet files, a part at a time. By default, on this machine.
    **options
        The other keywords of `load`, and any key of a policy or of its [objective], [events] or [trading], such as
        `alpha`, `baselines`, `since` or `constraints`.

    Returns
    -------
    Decision
        Its `verdict` is "accept", "reject" or "inconclusive". Print it, or `save` it as a report.

    Examples
    --------
    >>> import numpy as np, polars as pl, tsevaluate as tse
    >>> actual, old, new = np.random.default_rng(0).normal(size=(3, 200)) * [[9], [2], [1]]
    >>> table = pl.DataFrame({"time": range(200), "actual": actual, "v1": actual + old, "v2": actual + new})
    >>> decision = tse.compare(table, incumbent="v1")
    >>> decision.verdict, decision.selected
    ('accept', 'v2')
    """
    named = {
        "history": history,
        "columns": columns,
        "h": h,
        "shortage_cost": shortage_cost,
        "excess_cost": excess_cost,
        "forecasts_are": forecasts_are,
        "min_improvement": min_improvement,
        "inventory": inventory,
    }
    keywords, loading, custom = sort_keywords(metric, metrics, {**named, **options})
    applied, locked = applied_policy(policy, incumbent=incumbent, candidates=candidates, **keywords)
    as_of = now() if as_of is None else as_of
    record = judge(forecasts, applied, loading, custom, locked, as_of, cluster, names_of_series(series))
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
    tables = [key for key in MAY_BE_TABLES if not isinstance(options.get(key), Real | None)]
    keywords = {key: value for key, value in options.items() if key in KEYWORDS and key not in tables}
    loading = {key: value for key, value in options.items() if key not in keywords and value is not None}
    return {"metric": metric, **keywords}, loading, custom


def names_of_series(series: Any) -> list[str]:
    """One name or many, as text. Ids that are numbers may be given as numbers."""
    many = hasattr(series, "__iter__") and not isinstance(series, str)
    return [] if series is None else [str(name) for name in (series if many else [series])]


def applied_policy(source: Any, /, **keywords: Any) -> tuple[Policy, Locked | None]:
    """The policy with these keywords overriding it, and how it stands against its lock file, if it has one."""
    policy = read_policy(source, **keywords)
    return policy, check_lock(source, policy) if isinstance(source, str | os.PathLike) else None


def judge(
    source: Any,
    policy: Policy,
    loading: Mapping[str, Any],
    custom: Mapping[str, Metric],
    locked: Locked | None,
    as_of: Any,
    cluster: Any = None,
    series: Sequence[str] = (),
) -> Record:
    with task_of(source, policy, loading, custom, cluster) as task:
        record = decide(task, policy, locked, as_of)
        if series:
            models = [record.focus, *([record.breakdown.reference] if record.breakdown else [])]
            record.chosen_series = (task.draw_series or partial(chosen_series, task.parts))(series, models)
        return record


@contextmanager
def task_of(
    source: Any,
    policy: Policy,
    loading: Mapping[str, Any],
    custom: Mapping[str, Metric],
    cluster: Any = None,
    completed: Callable[[Forecasts], Forecasts] | None = None,
    by: Sequence[str] = (),
) -> Iterator[EvaluationTask]:
    """Open the source as the task that it and the policy call for: trading, stock, events or demand.

    `completed` may fill in a table, or each part of it, before it is scored. `by` names the columns that the caller
    will group it by.
    """
    if policy.trading or policy.objective.metric in set(OF_TRADING) - custom.keys() or loading.keys() & set(MARKETS):
        from tsevaluate.api.trading_task import trading_task

        yield trading_task(source, policy, loading, custom)
        return
    if policy.absent_actuals and not isinstance(source, Forecasts):
        loading = {"absent_actuals": policy.absent_actuals, **loading}
    references = [policy.objective.benchmark, *(constraint.relative_to for constraint in policy.constraints)]
    named = policy.with_incumbent([*policy.candidates, *policy.trusted, *filter(None, references)])
    stock = rule_of(policy)
    others = [  # the columns that the policy uses for something else, and so are no models
        *settings_of(policy).columns,
        *filter(None, [policy.group, policy.by]),
        *(stock.columns if stock else ()),
        *by,
    ]
    others += [column for criterion in policy.criteria for column in criterion.where]
    others += [constraint.each for constraint in policy.constraints if constraint.each]
    runs, costs = event_columns(policy)

    def needs_all_rows(some: Forecasts | None) -> str | None:
        """Any work that cannot be done in parts, judging by some of the rows, or by the policy alone."""
        if not stock and (are_events(some, policy, custom) if some is not None else names_events(policy, custom)):
            return "Judging events (AUC, fitted thresholds, the base rate)"
        if policy.combine:
            return "Combining models"
        if some is not None and classes_among(some, others):
            return "Classing series"
        return "A hierarchy" if policy.objective.hierarchy else None

    metrics = [str(criterion.metric).lower() for criterion in policy.criteria]
    hints = column_hints([*named, *runs], [*others, *costs], complete=bool(policy.candidates), metrics=metrics)

    def task_for(table: Forecasts | Partitions, policy: Policy) -> EvaluationTask:
        ready = partial(prepare_part, policy=policy, settings=settings_of(policy, len(table)))
        if isinstance(table, Forecasts):
            if not stock and are_events(table, policy, custom):
                return event_task(table, policy, custom)
            parts = split(ready(table))
        else:
            parts = context_parts(table, partial(_completed_and_ready, completed, ready) if completed else ready)
        return stock_task(parts, stock, policy, custom) if stock else demand_task(parts, policy, custom)

    with opened(source, loading, cluster, needs_all_rows, **hints) as table:
        if isinstance(table, Forecasts):
            table = with_classes(completed(table) if completed else table, others, policy.objective.price)
            yield combined_task(table, policy, task_for)
        else:
            yield task_for(table, policy)


def _completed_and_ready(
    completed: Callable[[Forecasts], Forecasts], ready: Callable[[Forecasts], ScoringContext], table: Forecasts
) -> ScoringContext:
    return ready(completed(table))
