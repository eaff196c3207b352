"""What the gate asks of a signal beyond its objective: that it survives, and the first two steps of promotion."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from tsevaluate.data.calendar import Calendar
from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.judging.criteria import Phrases, against
from tsevaluate.decision.results.record import Check, Status
from tsevaluate.decision.rules.periods import Span
from tsevaluate.decision.rules.policy import Criterion
from tsevaluate.domains.trading.doubts import blank_checks, look_ahead_checks
from tsevaluate.stats.mcnemar import mcnemar
from tsevaluate.stats.mean import mean_test
from tsevaluate.stats.results import p_text
from tsevaluate.trading.accuracy import calls
from tsevaluate.trading.field import Field
from tsevaluate.trading.metrics import trading_metrics

STEP = "step {}: "


def judged_rows(estimator: Estimator, steps: np.ndarray) -> np.ndarray:
    """The market's rows that the objective is measured on."""
    subset = estimator.subset([])
    assert subset is not None
    return np.searchsorted(steps, subset.units.to_numpy() + 1)


def _rows_in_dates(field: Field, calendar: Calendar, steps: np.ndarray, estimator: Estimator) -> np.ndarray:
    """The market's rows within the policy's dates, whether or not a model has a value on them."""
    plan, rows = estimator.plan, np.arange(len(steps))[field.window.rows]
    for span in (
        plan.period,
        plan.settled,
        Span.of(plan.policy.objective.since, plan.policy.objective.until, calendar),
    ):
        if (outside := span.outside(steps[rows])) is not None:
            rows = rows[~outside]
    return rows


def signal_doubts(
    field: Field, calendar: Calendar, steps: np.ndarray, estimator: Estimator, candidates: Sequence[str]
) -> dict[str, list[Check]]:
    rows = _rows_in_dates(field, calendar, steps, estimator)
    doubts = [find(field, estimator, candidates, rows) for find in (look_ahead_checks, blank_checks)]
    return {candidate: [found[candidate] for found in doubts if candidate in found] for candidate in candidates}


def signal_checks(
    field: Field, calendar: Calendar, steps: np.ndarray, estimator: Estimator, candidates: Sequence[str]
) -> dict[str, list[Check]]:
    plan, rows = estimator.plan, _rows_in_dates(field, calendar, steps, estimator)
    checks: dict[str, list[Check]] = {candidate: [] for candidate in candidates}
    for candidate, own in checks.items():
        if len(ruined := rows[field.books[candidate].net[rows] <= -1]):
            finding = f"loses all of it at {field.market.grid.label(ruined[0])}"
            own.append(Check(name="keeps some of its capital", kind="constraint", status="fail", finding=finding))
    if plan.policy.trading and plan.policy.trading.promotion and plan.incumbent:
        metric = trading_metrics(field.market.periods_per_year)["hit_rate"]
        for candidate, found in estimator.estimates(metric, candidates, plan.incumbent).items():
            first = against(Criterion(), Phrases(metric, plan.policy.alpha), found, plan.incumbent, "constraint")
            second = _mcnemar(field, rows, candidate, plan.incumbent, plan.policy.alpha, plan.n_comparisons)
            checks[candidate] += [replace(first, name=STEP.format(1) + first.name), second]
    return checks


def _mcnemar(field: Field, rows: np.ndarray, candidate: str, incumbent: str, alpha: float, among: int) -> Check:
    """On the cases that both called. A date's assets move together, so each date is one cluster of cases."""
    assert field.desk is not None
    h = field.desk.rule.h
    (called, right), (also_called, also_right) = (
        calls(*(values[rows] for values in field.against_outcomes(name))) for name in (candidate, incumbent)
    )
    both = called & also_called
    ours, theirs = (np.sum(hits & both, axis=1, dtype=float)[both.any(axis=1)] for hits in (right, also_right))
    wins, losses = int(np.sum(both & right & ~also_right)), int(np.sum(both & also_right & ~right))
    status: Status = "unsure"
    finding = f"and {incumbent} both call the direction on {len(ours):,} dates, too few to test"
    if len(ours) >= max(8, 3 * h):
        test = mcnemar(ours, theirs, h) if both.shape[1] == 1 else mean_test(ours - theirs, 0.0, h, alpha=alpha)
        pvalue = min(1.0, test.pvalue * among)
        status = "unsure" if not pvalue < alpha else "pass" if wins > losses else "fail"
        finding = f"alone is right {wins:,} times, and {incumbent} alone {losses:,} times ({p_text(pvalue)})"
    return Check(
        name=f"{STEP.format(2)}McNemar's p under {alpha:g}",
        kind="constraint",
        status=status,
        finding=finding,
        derivation="The variance allows for overlapping outcomes and for assets that move together.",
    )
