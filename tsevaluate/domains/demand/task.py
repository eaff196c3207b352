"""Point and quantile forecasts as a task for the gate, judged on accuracy or on what ordering to them costs."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
from msgspec import structs

from tsevaluate.data.forecasts import Forecasts
from tsevaluate.decision.judging.task import EvaluationTask
from tsevaluate.decision.results.record import Costs
from tsevaluate.decision.results.wording import percent
from tsevaluate.decision.rules.policy import Policy, metric_settings
from tsevaluate.domains.demand.blanks import guess_quantities
from tsevaluate.domains.demand.default_metric import default_metric
from tsevaluate.domains.demand.findings import costly_error_checks, demand_findings
from tsevaluate.domains.look_ahead import look_ahead
from tsevaluate.errors import InputError, listing
from tsevaluate.scoring.baselines import BASELINES
from tsevaluate.scoring.catalogue import built_in
from tsevaluate.scoring.context import ScoringContext
from tsevaluate.scoring.metric import Metric
from tsevaluate.scoring.metrics.demand import COSTLY_ERRORS, COSTLY_EXTRA, SERVICE_SHORTFALL, SERVICE_TARGET
from tsevaluate.scoring.metrics.quantiles import beyond_quantile, pinball_extra
from tsevaluate.scoring.metrics.risk import with_spread
from tsevaluate.scoring.parts import Parts
from tsevaluate.scoring.settings import Settings
from tsevaluate.scoring.totals import PART_OF_A_PERIOD, prepare

_BASELINES = ("naive", "seasonal_naive", "weekly_seasonal_naive", "mean", "zero", "order_nothing")
_ACCURACY = ("mae", "rmse", "bias")
_MONEY = ("shortage_cost", "excess_cost", "stockout_rate", "bias", "mae")
_WIS_PARTS = ("dispersion", "overprediction", "underprediction")
_MOST_COVERAGES = 12
MARGIN_IN_STANDARD_ERRORS = 3.5  # see `inside_limit`
_LOWEST_AIM = 1e-4  # an aim of zero would need an endless safety stock


def settings_of(policy: Policy, rows: int = 1) -> Settings:
    """What the metrics need to know of a policy. `rows` sets how far inside a stockout limit orders aim."""
    allowed = _stockouts_allowed(policy)
    return Settings(
        blank_totals=True,
        service_level=None if allowed is None else 1 - inside_limit(allowed, rows // (policy.objective.lead_time or 1)),
        **metric_settings(structs.replace(policy, events=None)),
    )


def inside_limit(limit: float, trials: int, closest: float = 1 / 3) -> float:
    """The rate to aim for, so that a measured rate's upper bound then passes `limit` most of the time.

    The bound takes about two standard errors, and passing nine times in ten takes 1.3 more. Rows share shocks, so
    the aim is never closer than the share `closest` of the limit.
    """
    reach = MARGIN_IN_STANDARD_ERRORS**2 / max(trials, 1)
    return max(min(limit + reach / 2 - math.sqrt(reach * limit + reach**2 / 4), limit * (1 - closest)), _LOWEST_AIM)


def _stockouts_allowed(policy: Policy) -> float | None:
    limits = [c.max for c in policy.constraints if c.metric == "stockout_rate" and c.max is not None]
    limits += [1 - c.min for c in policy.constraints if c.metric == "fill_rate" and c.min is not None]
    return min(limits, default=None)


def prepare_part(table: Forecasts, policy: Policy, settings: Settings) -> ScoringContext:
    """One part, with every baseline that the gate might choose. Those that it does not are never computed."""
    references = [policy.incumbent, *policy.candidates, *(constraint.relative_to for constraint in policy.constraints)]
    named = [name for name in dict.fromkeys(references) if name]
    built = [name for name in named if name in BASELINES and name not in table.models]
    table.require(name for name in named if name not in built)
    named_by_rule = structs.astuple(policy.inventory) if policy.inventory else ()  # a column of lead times is no model
    given = [name for name in table.models if name not in named_by_rule]
    models = policy.with_incumbent([*(policy.candidates or given), *(n for n in named if n not in built)])
    plain = ScoringContext(table, models, settings)
    rules = policy.baselines
    if (objective := built_in(policy.objective.metric)) and objective.reads_shortfall:
        if rules:
            raise InputError("The naive baselines forecast no expected shortfall. Leave --baseline out.")
        rules = ()
    if rules is None:
        # A safety stock lifts the zero baseline, and an all-zero order must still have something to tie with.
        if policy.inventory:
            nothing = policy.inventory.safety_periods is None
        else:
            nothing = plain.uneven_cost and settings.service_level is None
        seasonal = bool(np.max(plain.season) > 1) or isinstance(settings.season, str)
        weekly = table.calendar.weekly_season not in (None, settings.season, table.calendar.season)
        suits = {"seasonal_naive": seasonal, "weekly_seasonal_naive": weekly, "order_nothing": nothing}
        rules = tuple(rule for rule in _BASELINES if suits.get(rule, True))
    return prepare(table, models, settings, dict.fromkeys([*rules, *built]))


def demand_task(parts: Parts, policy: Policy, custom: Mapping[str, Metric]) -> EvaluationTask:
    head = parts.head
    costed = head.has("shortage_cost") or head.has("excess_cost")
    levels = _shared_levels(head)
    default, why = _suited_metric(head, costed, levels)
    task = EvaluationTask(parts=parts, metrics=custom, objective=default, why_objective=why)
    named = policy.objective.metric or task.objective
    objective = task.metric(named) if named else None
    metrics = [objective, *(task.metric(str(criterion.metric)) for criterion in policy.criteria[1:])]
    ordered = any(metric and metric.reads == "order" for metric in metrics)
    if ordered and head.order_level is not None and policy.forecasts_are is None:
        raise InputError(
            "Under an uneven cost or a service level, say what the forecasts are: --forecasts-are orders judges them "
            "as given, and --forecasts-are means adds the same kind of safety stock to each."
        )
    beside = list(_MONEY if costed and ordered else _ACCURACY)
    stocked = ordered and policy.forecasts_are == "means" and head.order_level is not None
    if stocked:
        beside.append("safety_stock")
    if objective and objective.reads_shortfall:
        beside = [*_coverages(head.levels), "pinball"]
    elif objective and objective.reads == "quantiles":
        beside = [*_coverages(head.levels), *(_WIS_PARTS if _in_pairs(head.levels) else ()), "mae", "bias"]
    else:
        beside += _coverages(levels)
    extras = {extra.name: extra for metric in metrics if metric and (extra := _costly_extra(head, metric))}
    if objective and policy.objective.risk_aversion and (own := _costly_extra(head, objective)):
        extras[own.name] = with_spread(own, policy.objective.risk_aversion)  # the objective will need the squares too
    costly_errors = next(filter(None, (_costly_errors(head, metric) for metric in metrics if metric)), None)
    service = (SERVICE_TARGET, SERVICE_SHORTFALL) if stocked else ()
    return replace(
        task,
        beside=beside,
        choose_objective=partial(default_metric, task, policy.incumbent),
        unshown=[*filter(None, [costly_errors]), *service],
        look_ahead=partial(look_ahead, parts, policy.incumbent),
        guess_blanks=guess_quantities,
        forecasts_can_be_actuals=True,
        held_back=[PART_OF_A_PERIOD],
        more_evidence=partial(costly_error_checks, costly_errors) if costly_errors else None,
        findings=partial(demand_findings, parts),
        stocked=[n for n, rule in head.baselines.items() if rule != "order_nothing" and head.order_level is not None],
        costs=_costs(head, policy) if costed and ordered else None,
        costly_extras=tuple(extras.values()),
        notes=_notes(head, policy, objective),
    )


def _costly_extra(head: ScoringContext, metric: Metric) -> Metric | None:
    """Where one side of an error is dearer in this metric: what such errors add to it."""
    if not metric.asymmetry:
        return None
    if metric.reads == "order":
        return COSTLY_EXTRA if head.uneven_cost else None
    terms = [partial(pinball_extra, multiple=metric.asymmetry)]
    return Metric(f"pinball_extra_{metric.asymmetry}", terms, reads="quantiles", asymmetry=metric.asymmetry)


def _costly_errors(head: ScoringContext, metric: Metric) -> Metric | None:
    """What counts the errors on the dearer side, where this metric has only one such side."""
    if metric.unit == "money" and head.uneven_cost:
        return COSTLY_ERRORS
    is_uneven = metric.asymmetry or metric.reads_shortfall
    if is_uneven and metric.reads == "quantiles" and (min(head.levels) > 0.5 or max(head.levels) < 0.5):
        return replace(COSTLY_ERRORS, terms=[beyond_quantile], reads="quantiles")
    return None


def _shared_levels(head: ScoringContext) -> tuple[float, ...]:
    """The quantile levels that every model gives. A median alone is a point forecast."""
    given = [set(head.table.quantiles.get(model, ())) for model in head.models if model not in head.baselines]
    levels = tuple(sorted(set.intersection(*given))) if given else ()
    return () if levels == (0.5,) else levels


def _suited_metric(head: ScoringContext, costed: bool, levels: tuple[float, ...]) -> tuple[str | None, str]:
    """The metric that the kind of forecast calls for, and why. None leaves the choice to the actuals."""
    if costed:
        return "cost", "Costs were given."
    if levels:
        return "wis" if _in_pairs(levels) else "pinball", "Every model gives quantiles."
    if head.table.variances:
        return "qlike", "The forecasts are variances."
    return None, ""


def _in_pairs(levels: tuple[float, ...]) -> bool:
    return all(round(1 - level, 9) in levels for level in levels)


def _coverages(levels: tuple[float, ...]) -> list[str]:
    """For each central range, or for each quantile where they form none."""
    lower_ends = [level for level in levels[::-1] if level < 0.5 and round(1 - level, 9) in levels]
    names = [f"coverage_{100 - 200 * level:g}" for level in lower_ends]
    names = names or [f"coverage_below_{100 * level:g}" for level in levels]
    return names[:: 1 + len(names) // (_MOST_COVERAGES + 1)]


def _costs(head: ScoringContext, policy: Policy) -> Costs:
    rates = {name: getattr(head.settings, name) for name in ("shortage_cost", "excess_cost")}
    basis = "Forecasts are costed as orders, as given."
    if head.order_level is not None:
        level = f"the {percent(head.order_level)}" if np.ndim(head.order_level) == 0 else "each row's cheapest"
        stock = f"a safety stock, at {level} quantile of their own errors known at the origin."
        if policy.forecasts_are == "means":
            stock += " It covers the spread of those errors, and leaves any bias."
        basis = (
            f"Models and baselines all get {stock}"
            if policy.forecasts_are == "means"
            else f"{basis} Baselines get {stock}"
        )
    return Costs(
        rates={name: name if rate is None else rate for name, rate in rates.items()},
        source=policy.objective.source,
        owner=policy.objective.owner,
        basis=basis,
    )


def _notes(head: ScoringContext, policy: Policy, objective: Metric | None) -> list[str]:
    table, notes = head.table, []
    if head.weighting:
        notes.append(head.weighting)
    if not table.stated_origins and len(table) and table.time[0] - table.origin[0] == 1:
        step = "one step" if table.calendar.name == "step" else f"one step ({table.calendar.name})"
        notes.append(
            f"The table has no origins, so each forecast counts as made {step} ahead. "
            "If they were made earlier, say so with --horizon."
        )
    if (allowed := _stockouts_allowed(policy)) is not None and head.settings.service_level:
        notes.append(
            f"To keep stockouts within {percent(allowed)} with room for doubt, safety stock aims to cover at least "
            f"{percent(head.settings.service_level)} of periods."
        )
    with_quantiles = [model for model in head.models if model in table.quantiles]
    if with_quantiles and not (objective or _shared_levels(head)):
        notes.append(
            f"The quantiles of {listing(with_quantiles, 4)} are not judged, because the models share none. To judge "
            "them, name only models that have the same levels."
        )
    return notes
