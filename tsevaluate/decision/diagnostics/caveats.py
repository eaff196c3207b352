"""What a verdict leaves open: the residual risks."""

from collections.abc import Iterator

import numpy as np

from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.estimates.origin_sums import NOT_YET, OUTSIDE_DATES, UNSETTLED
from tsevaluate.decision.judging.advice import Advice
from tsevaluate.decision.judging.constraints import Facts, constraint_checks
from tsevaluate.decision.judging.task import EvaluationTask, GateResult
from tsevaluate.decision.results.record import Breakdown, RowCounts
from tsevaluate.decision.results.wording import joined, percent, plural
from tsevaluate.io.joining.totals import IS_A_TOTAL, IS_NO_TOTAL

_HARMLESS = (NOT_YET, OUTSIDE_DATES, UNSETTLED, IS_A_TOTAL, IS_NO_TOTAL)  # reasons for leaving rows out
_NOTABLE_SHARE_LOST = 0.01  # of the rows that should have been scored
_FEWEST_WINDOWS_TO_FADE = 6  # so that their last third holds at least two


def risks(
    estimator: Estimator,
    task: EvaluationTask,
    gate_result: GateResult,
    advice: Advice,
    rows: RowCounts,
    breakdown: Breakdown | None,
    facts: Facts,
) -> Iterator[str]:
    plan, test, focus = estimator.plan, gate_result.lead.test, gate_result.focus.candidate
    for check in gate_result.focus.checks:
        if check.status == "condition":
            yield f'Accepted on condition that "{check.name}" is confirmed: {focus} {check.finding}.'
    if plan.unit:
        yield (
            f"Each {plan.unit} counts as independent evidence. If something moves many of them at once, the result is "
            "less sure than it looks."
        )
    elif test and test.n > 1 and test.few_origins:
        yield (
            f"The test has only {test.origins:,} forecast dates, so a passing spell could look like a lasting "
            "difference."
        )
    if rows.censored:
        yield (
            f"Stockouts cut {plural(rows.censored, 'actual')} short, so shortages are understated. The verdict was "
            "also checked without them."
        )
    lost = sum(count for reason, count in rows.dropped.items() if reason not in (*_HARMLESS, *task.held_back))
    if lost > _NOTABLE_SHARE_LOST * (lost + rows.used):
        share = percent(lost / (lost + rows.used))
        yield f"{share} of the rows that should have been scored were left out, and may differ from the rest."
    made, due = plan.coverage.forecast[focus], plan.coverage.rows
    holes = int((due - made)[np.flatnonzero(made)[0] :].sum())
    if holes and focus not in plan.skipped:
        yield f"{focus} has no forecast on {plural(holes, 'row')}. Find out why before it is relied on for them."
    if focus in plan.look_ahead and plan.policy.candidates:
        yield f"{focus} {plan.look_ahead[focus]}, which suggests look-ahead. It was named, so it was taken as real."
    if plan.incumbent:
        for check in constraint_checks(estimator, [plan.incumbent], facts)[plan.incumbent]:
            if check.status == "fail":
                yield f'The incumbent, {plan.incumbent}, itself breaks "{check.name}": it {check.finding}.'
        better = [baseline for baseline in plan.baselines if estimator.improvement(plan.incumbent, baseline) < 0]
        if better and advice.model == plan.incumbent:
            yield f"The incumbent, {plan.incumbent}, scores worse than {joined(better)}."
    if breakdown:
        yield from _weak_spots(breakdown)


def _weak_spots(breakdown: Breakdown) -> Iterator[str]:
    for segments in breakdown.segments:
        if segments.worse:
            yield (
                f"By {segments.column}, {breakdown.candidate} is clearly worse than {breakdown.reference} in "
                f"{segments.worse:,} of {segments.tested:,}. Of all {segments.tested:,}, it loses most on "
                f"{segments.slices[0].label}."
            )
    windows = breakdown.windows
    if len(windows) >= _FEWEST_WINDOWS_TO_FADE:
        earlier, overall = windows[-1 - len(windows) // 3], windows[-1].cumulative or 0
        if 0 < overall <= (earlier.cumulative or 0):
            yield f"The advantage may be fading: {breakdown.candidate} has gained nothing since {earlier.label}."
