"""The checks on a signal beside its objective: ruin, and the steps of promotion."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from tsevaluate.data.calendar import Calendar
from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.judging.criteria import Phrases, against
from tsevaluate.decision.results.record import Check, Status
from tsevaluate.decision.results.wording import joined
from tsevaluate.decision.rules.periods import Span
from tsevaluate.decision.rules.policy import Criterion
from tsevaluate.stats.mcnemar import mcnemar
from tsevaluate.stats.mean import mean_test
from tsevaluate.stats.results import p_text
from tsevaluate.trading.metrics import trading_metrics
from tsevaluate.trading.strategies import StrategySet

_FEWEST_DATES, _FEWEST_HOLDING_PERIODS = 8, 3  # McNemar's test needs both


def judged_rows(estimator: Estimator, steps: np.ndarray) -> np.ndarray:
    """The market's rows that the objective is measured on."""
    subset = estimator.subset([])
    assert subset is not None
    return np.searchsorted(steps, subset.units.to_numpy() + 1)


def rows_in_dates(strategies: StrategySet, calendar: Calendar, steps: np.ndarray, estimator: Estimator) -> np.ndarray:
    """The market's rows within the policy's dates, whether or not a model has a value on them."""
    plan, rows = estimator.plan, np.arange(len(steps))[strategies.window.rows]
    for span in (
        plan.period,
        plan.settled,
        Span.of(plan.policy.objective.since, plan.policy.objective.until, calendar),
    ):
        if (outside := span.outside(steps[rows])) is not None:
            rows = rows[~outside]
    return rows


def signal_checks(
    strategies: StrategySet, calendar: Calendar, steps: np.ndarray, estimator: Estimator, candidates: Sequence[str]
) -> dict[str, list[Check]]:
    plan, rows = estimator.plan, rows_in_dates(strategies, calendar, steps, estimator)
    checks: dict[str, list[Check]] = {candidate: [] for candidate in candidates}
    for candidate, own in checks.items():
        if len(ruined := rows[strategies.pnls[candidate].total[rows] <= -1]):
            finding = f"loses all of it at {strategies.market.grid.label(ruined[0])}"
            own.append(Check(name="keeps some of its capital", kind="constraint", status="fail", finding=finding))
    if plan.policy.trading and plan.policy.trading.promotion and plan.incumbent:
        metric = trading_metrics(strategies.market.periods_per_year)["hit_rate"]
        for candidate, found in estimator.estimates(metric, candidates, plan.incumbent).items():
            first = against(Criterion(), Phrases(metric, plan.policy.alpha), found, plan.incumbent, "constraint")
            second = _mcnemar(strategies, rows, candidate, plan.incumbent, plan.policy.alpha, plan.n_comparisons)
            checks[candidate] += [_as_step(first, 1), _as_step(second, 2)]
    return checks


def _as_step(check: Check, step: int) -> Check:
    return replace(check, name=f"step {step}: {check.name}", step=step)


def with_third_step(checks: list[Check]) -> list[Check]:
    """The objective is the third step of the promotion gate."""
    return [_as_step(check, 3) if check.kind == "objective" else check for check in checks]


def promotion_remark(checks: Sequence[Check]) -> str:
    missed = sorted(str(check.step) for check in checks if check.step and check.status in ("fail", "unsure"))
    if not missed:
        return "it passes all three steps of the promotion gate"
    return f"it does not pass {'steps' if len(missed) > 1 else 'step'} {joined(missed)} of the promotion gate"


def _mcnemar(
    strategies: StrategySet, rows: np.ndarray, candidate: str, incumbent: str, alpha: float, among: int
) -> Check:
    """Where both took a position, is the candidate right more often? A date's assets count as one observation."""
    pair = strategies.signals[candidate], strategies.signals[incumbent]
    h = max(signal.holding_period // signal.step for signal in pair)  # in decisions
    (called, right), (also_called, also_right) = ((signal.called[rows], signal.right[rows]) for signal in pair)
    both = called & also_called
    ours, theirs = (np.sum(hits & both, axis=1, dtype=float)[both.any(axis=1)] for hits in (right, also_right))
    wins, losses = int(np.sum(both & right & ~also_right)), int(np.sum(both & also_right & ~right))
    status: Status = "unsure"
    finding = f"and {incumbent} both call the direction on {len(ours):,} dates, too few to test"
    if len(ours) >= max(_FEWEST_DATES, _FEWEST_HOLDING_PERIODS * h):
        test = mcnemar(ours, theirs, h) if both.shape[1] == 1 else mean_test(ours - theirs, 0.0, h, alpha=alpha)
        pvalue = min(1.0, test.pvalue * among)
        if pvalue < alpha:
            status = "pass" if wins > losses else "fail"
        finding = f"alone is right {wins:,} times, and {incumbent} alone {losses:,} times ({p_text(pvalue)})"
    return Check(
        name=f"McNemar's p under {alpha:g}",
        kind="constraint",
        status=status,
        finding=finding,
        derivation="The variance allows for overlapping outcomes and for assets that move together.",
    )
