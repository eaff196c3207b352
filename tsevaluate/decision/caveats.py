"""What a verdict leaves open: the residual risks, and what would settle an inconclusive one."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tsevaluate.decision.constraints import Facts, constraint_checks
from tsevaluate.decision.criteria import bar, is_relative
from tsevaluate.decision.development import DEVELOPMENT
from tsevaluate.decision.gate import Ruling
from tsevaluate.decision.inference import Estimate
from tsevaluate.decision.ledger import Ledger
from tsevaluate.decision.record import Breakdown, Outlook, RowCounts
from tsevaluate.decision.safeguards import worse_where_unscored
from tsevaluate.decision.wording import gap, joined, known, percent, plural
from tsevaluate.stats.planning import detectable_difference, more_origins_needed

_HOPELESS = 25  # times the origins in hand
_HARMLESS = ("no actual yet", "outside the policy's dates", "too recent for the actual to have settled", DEVELOPMENT)


def outlook(ledger: Ledger, found: Estimate) -> Outlook | None:
    if found.test is None or not known(found.estimate):
        return None
    plan, test = ledger.plan, replace(found.test, standard_error=found.standard_error)
    unit = plan.unit or "origin"
    if test.n < 2:
        remedy = "" if plan.unit else " If the series share no shocks, --independent-series makes each one a draw."
        remedy *= plan.survey.series > 1
        sentence = f"One {unit} is one draw, and shows nothing of how results vary. Add more {unit}s.{remedy}"
        return Outlook(detectable=None, more_origins=None, sentence=sentence)
    margin = found.estimate - bar(plan.policy.objective, plan.objective, found)
    if not test.standard_error > 0 or found.low > found.estimate - margin:
        return None  # something other than doubt about the gain holds it back
    # The interval may be wider than the standard error says, for skew or an unseen tail. So is what it can show.
    widening = max(1.0, np.nan_to_num((found.estimate - found.low) / detectable_difference(test, power=0.5)))
    detectable, more = widening * detectable_difference(test), more_origins_needed(test, margin / widening)
    more = more and max(1, round(more * test.origins / test.n))
    shown = gap(detectable, plan.objective.unit, found.reference if is_relative(plan.objective, found) else None)
    sentence = f"With {plural(test.origins, unit)}, a true difference of {shown} would show four times in five. "
    if more is None or more > _HOPELESS * test.origins:
        sentence += f"Settling the difference seen would take over {_HOPELESS} times as much data."
    else:
        sentence += f"If the difference seen is real, about {plural(more, 'more ' + unit)} would settle it."
    return Outlook(detectable=detectable, more_origins=more, sentence=sentence)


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
