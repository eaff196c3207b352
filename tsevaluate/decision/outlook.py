"""What would settle an inconclusive verdict."""

from dataclasses import replace

import numpy as np

from tsevaluate.decision.criteria import bar, is_relative
from tsevaluate.decision.inference import Estimate
from tsevaluate.decision.ledger import Ledger
from tsevaluate.decision.record import Outlook
from tsevaluate.decision.subject import Subject
from tsevaluate.decision.wording import gap, known, plural
from tsevaluate.stats.planning import detectable_difference, more_origins_needed

_HOPELESS = 25  # times the origins in hand


def outlook(ledger: Ledger, subject: Subject, found: Estimate) -> Outlook | None:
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
