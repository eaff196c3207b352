"""What would settle an inconclusive verdict."""

from dataclasses import replace

import numpy as np

from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.estimates.inference import Estimate
from tsevaluate.decision.judging.criteria import bar, is_relative
from tsevaluate.decision.judging.task import EvaluationTask
from tsevaluate.decision.planning.plan import Plan
from tsevaluate.decision.results.record import Outlook
from tsevaluate.decision.results.wording import gap, known, percent, plural
from tsevaluate.stats.fitted import LONG_RECORD
from tsevaluate.stats.planning import detectable_difference, more_origins_needed

_HOPELESS = 25  # times the origins in hand
_USUAL_WINDOWS = 12  # the length of backtest to suggest where too little is known to work one out
# By true gain, the share of single origins at which the better model leads: `python -m benchmarks.calibration.real`
ONE_WINDOW_PICKS_WINNER = {0.05: 0.70, 0.1: 0.82}


def outlook(estimator: Estimator, task: EvaluationTask, found: Estimate) -> Outlook | None:
    if found.test is None or not known(found.estimate):
        return None
    plan, test = estimator.plan, replace(found.test, standard_error=found.standard_error)
    unit = plan.unit or "origin"
    if test.n < 2:
        return Outlook(detectable=None, more_origins=None, sentence=_after_one_draw(plan, task, found))
    margin = found.estimate - bar(plan.policy.objective, plan.objective, found)
    if not test.standard_error > 0 or found.low > found.estimate - margin:
        return None  # something other than doubt about the gain holds it back
    # The interval may be wider than the standard error says, for skew or an unseen tail. So is what it can show.
    widening = max(1.0, np.nan_to_num((found.estimate - found.low) / detectable_difference(test, power=0.5)))
    detectable, more = widening * detectable_difference(test), more_origins_needed(test, margin / widening)
    more = more and max(1, round(more * test.origins / test.n))
    shown = _size(plan, found, detectable)
    sentence = f"{plural(test.origins, unit)} are too few to reliably confirm a gain of less than {shown}. "
    if more is None or more > _HOPELESS * test.origins:
        sentence += f"Settling the difference seen here would take over {_HOPELESS} times as much data."
    else:
        sentence += f"If the difference seen here is real, about {plural(more, 'more ' + unit)} would settle it."
    if _comes_from_a_backtest(plan, task) and test.n < LONG_RECORD * test.overlap:
        if more is not None and more <= _HOPELESS * test.origins:
            sentence += f" To get them: {_backtest_call(plan, test.origins + more)}."
        elif test.n < (usual := _USUAL_WINDOWS * test.overlap):  # too few even to size the difference
            sentence += f" A longer backtest would give a firmer figure: {_backtest_call(plan, usual)}."
    return Outlook(detectable=detectable, more_origins=more, sentence=sentence)


def _after_one_draw(plan: Plan, task: EvaluationTask, found: Estimate) -> str:
    unit = plan.unit or "origin"
    showed = "the two scored the same"
    if found.estimate:
        direction = "better" if found.estimate > 0 else "worse"
        showed = f"the candidate's {plan.objective.title} was {_size(plan, found, abs(found.estimate))} {direction}"
    sentences = [f"In this one {plan.unit or 'window'}, {showed}. One {unit} shows nothing of how results vary."]
    if _comes_from_a_backtest(plan, task):
        small, large = (percent(ONE_WINDOW_PICKS_WINNER[gain]) for gain in (0.05, 0.1))
        sentences += [
            f"On real data, a model that is 5% better in the long run wins only {small} of single windows, "
            f"and one that is 10% better wins {large}.",
            f"For a verdict, add more origins: {_backtest_call(plan, _USUAL_WINDOWS, spaced_as_now=False)}.",
        ]
    else:
        sentences.append(f"Add more {unit}s.")
    if not plan.unit and plan.coverage.series > 1:
        sentences.append("If nothing moves the series together, --independent-series counts each one as evidence.")
    return " ".join(sentences)


def _size(plan: Plan, found: Estimate, difference: float) -> str:
    return gap(difference, plan.objective.unit, found.reference if is_relative(plan.objective, found) else None)


def _comes_from_a_backtest(plan: Plan, task: EvaluationTask) -> bool:
    return task.has_series and plan.unit is None


def _backtest_call(plan: Plan, origins: int, spaced_as_now: bool = True) -> str:
    """The call that forecasts the table's horizons from this many origins."""
    nearest, furthest = plan.coverage.horizons
    skipped = 0 if plan.policy.inventory else max(0, nearest - 1)  # stock needs every step from the first
    h = step = max(1, furthest - skipped)
    if spaced_as_now:
        step = round(float(np.median(np.diff(plan.coverage.origins))))
    settings = [f"h={h}", f"n_origins={origins}"]
    if step != h:
        settings.append(f"step={step}")
    if skipped:
        settings.append(f"gap={skipped}")
    return f"tse.backtest(history, models, tse.RollingOrigin({', '.join(settings)}))"
