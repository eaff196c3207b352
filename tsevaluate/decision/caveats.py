"""What a verdict leaves open: the residual risks."""

from collections.abc import Iterator

import numpy as np

from tsevaluate.decision.constraints import Facts, constraint_checks
from tsevaluate.decision.development import DEVELOPMENT
from tsevaluate.decision.gate import Ruling
from tsevaluate.decision.inference import Estimate
from tsevaluate.decision.ledger import Ledger
from tsevaluate.decision.record import Breakdown, RowCounts
from tsevaluate.decision.safeguards import worse_where_unscored
from tsevaluate.decision.wording import joined, percent, plural

_HARMLESS = ("no actual yet", "outside the policy's dates", "too recent for the actual to have settled", DEVELOPMENT)


def risks(
    ledger: Ledger, ruling: Ruling, lead: Estimate, rows: RowCounts, breakdown: Breakdown | None, facts: Facts
) -> Iterator[str]:
    plan, test, focus = ledger.plan, lead.test, ruling.focus.candidate
    for check in ruling.focus.checks:
        if check.status == "condition":
            yield f'Accepted on condition that "{check.name}" is confirmed: {focus} {check.finding}.'
    if plan.unit:
        yield f"Each {plan.unit} counts as independent evidence. Shared shocks would make the interval too narrow."
    elif test and test.n > 1 and test.few_origins:
        yield (
            f"There are few origins ({test.origins:,}), so the interval assumes that windows which do not overlap are "
            "independent."
        )
    if rows.censored:
        yield (
            f"{plural(rows.censored, 'actual')} were cut short by a stockout, so shortages are understated. They are "
            "kept out of baselines and scales, and the verdict was checked without them."
        )
    lost = sum(count for reason, count in rows.dropped.items() if reason not in _HARMLESS)
    if lost > 0.01 * (lost + rows.used):
        share = percent(lost / (lost + rows.used))
        yield f"{share} of the rows that should have been scored were left out, and may differ from the rest."
    made, due = plan.survey.rows[1 + plan.candidates.index(focus)], plan.survey.rows[0]
    holes = int((due - made)[np.flatnonzero(made)[0] :].sum())
    if holes and focus not in plan.skipped:
        yield f"{focus} has no forecast on {plural(holes, 'row')}. That is few, but they may be the ones that matter."
    if plan.policy.objective.metric and (finding := worse_where_unscored(ledger, focus)):
        yield f"{focus} {finding}. The verdict does not count those rows."
    if plan.incumbent:
        for check in constraint_checks(ledger, [plan.incumbent], facts)[plan.incumbent]:
            if check.status == "fail":
                yield f'The incumbent, {plan.incumbent}, itself breaks "{check.name}": it {check.finding}.'
        better = [baseline for baseline in plan.baselines if ledger.improvement(plan.incumbent, baseline) < 0]
        if better and ruling.verdict != "accept":
            yield f"The incumbent, {plan.incumbent}, scores worse than {joined(better)}."
    if breakdown:
        yield from _weak_spots(breakdown)


def _weak_spots(breakdown: Breakdown) -> Iterator[str]:
    for segments in breakdown.segments:
        if segments.worse:
            yield (
                f"By {segments.column}, {breakdown.candidate} is significantly worse than {breakdown.reference} in "
                f"{segments.worse:,} of {segments.tested:,}{', most of all in' if segments.worse > 1 else ':'} "
                f"{segments.slices[0].label}."
            )
    windows = breakdown.windows
    if len(windows) >= 6:
        earlier, overall = windows[-1 - len(windows) // 3], windows[-1].cumulative or 0
        if 0 < overall <= (earlier.cumulative or 0):
            yield f"The advantage may be fading: {breakdown.candidate} has gained nothing since origin {earlier.label}."
