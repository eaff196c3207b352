"""`compare`: should a candidate replace the incumbent?"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from tsevaluate.api.decision import Decision
from tsevaluate.api.loading import as_forecasts, refuse_unknown_keywords
from tsevaluate.api.reproducing import DATA, MARKETS
from tsevaluate.decision.demand import forecast_subject, prepare_part, settings_of
from tsevaluate.decision.events import are_events, event_columns, event_subject
from tsevaluate.decision.evidence import decide
from tsevaluate.decision.lock import Locked, check_lock
from tsevaluate.decision.periods import today
from tsevaluate.decision.policy import Policy, When
from tsevaluate.decision.policy_reading import KEYWORDS, read_policy
from tsevaluate.decision.record import Record
from tsevaluate.decision.subject import Subject, Whole
from tsevaluate.scoring.catalogue import OF_TRADING, MetricLike, find_metric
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
    **options: Any,
) -> Decision:
    """Should a candidate replace the incumbent? Accept, reject or inconclusive, with the evidence.

    `forecasts` is a `Forecasts`, or anything that `load` takes. `policy` is a TOML file or a mapping. `options` are
    `load`'s keywords, and any key of a policy or its objective, such as `shortage_cost` or `min_improvement`.
    `metrics` holds your own metrics, for a policy to name. `as_of` stands in for today in `max_staleness`.

    >>> import numpy as np, polars as pl, tsevaluate as tse
    >>> actual, old, new = np.random.default_rng(0).normal(size=(3, 200)) * [[9], [2], [1]]
    >>> table = pl.DataFrame({"time": range(200), "actual": actual, "v1": actual + old, "v2": actual + new})
    >>> decision = tse.compare(table, incumbent="v1")
    >>> decision.verdict, decision.selected
    ('accept', 'v2')
    """
    keywords, loading, custom = sort_keywords(metric, metrics, options)
    applied, locked = applied_policy(policy, incumbent=incumbent, candidates=candidates, **keywords)
    record = judge(forecasts, applied, loading, custom, locked, today() if as_of is None else as_of)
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
) -> Record:
    with subject_of(source, policy, loading, custom) as subject:
        return decide(subject, policy, locked, as_of)


@contextmanager
def subject_of(
    source: Any, policy: Policy, loading: Mapping[str, Any], custom: Mapping[str, Metric]
) -> Iterator[Subject]:
    if policy.trading or policy.objective.metric in set(OF_TRADING) - custom.keys() or loading.keys() & set(MARKETS):
        from tsevaluate.api.trading_subject import trading_subject

        yield trading_subject(source, policy, loading, custom)
        return
    named = [*filter(None, [policy.incumbent]), *policy.candidates]
    others = [*settings_of(policy).columns, *filter(None, [policy.group])]
    others += [column for criterion in policy.criteria for column in criterion.where]
    others += [constraint.each for constraint in policy.constraints if constraint.each]
    runs, costs = event_columns(policy)
    table = as_forecasts(source, loading, known_models=[*named, *runs], not_models=[*others, *costs])
    if are_events(table, policy, custom):
        yield event_subject(table, policy, custom)
        return
    parts = split(prepare_part(table, policy, settings_of(policy, len(table))))
    yield forecast_subject(parts, policy, custom)
