"""What would settle an inconclusive verdict."""

from dataclasses import replace

import numpy as np

from tsevaluate.data.calendar import WEEK, Calendar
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
_WEEKS_A_YEAR = 365.25 / 7
_USUAL_WINDOWS = 12  # the length of backtest to suggest where too little is known to work one out
# By true gain, the share of single origins at which the better model leads: `python -m benchmarks.calibration.real`
ONE_WINDOW_PICKS_WINNER = {0.05: 0.70, 0.1: 0.82}


def outlook(estimator: Estimator, task: EvaluationTask, found: Estimate) -> Outlook | None:
    if found.test is None or not known(found.estimate):
        return None
    plan, test = estimator.plan, replace(found.test, standard_error=found.standard_error)
    if test.n < 2:
        return _after_one_draw(plan, task, found)
    margin = found.estimate - bar(plan.policy.objective, plan.objective, found)
    if not test.standard_error > 0 or found.low > found.estimate - margin:
        return None  # something other than doubt about the gain holds it back
    # The interval may be wider than the standard error says, for skew or an unseen tail. So is what it can show.
    widening = max(1.0, np.nan_to_num((found.estimate - found.low) / detectable_difference(test, power=0.5)))
    detectable, more = widening * detectable_difference(test), more_origins_needed(test, margin / widening)
    more = more and max(1, round(more * test.origins / test.n))
    is_within_reach = more is not None and more <= _HOPELESS * test.origins
    sentences = [_what_it_can_show(plan, found, detectable)]
    if more is not None and is_within_reach:
        claim = "If the gain seen here is real" if margin > 0 else "If the candidate really falls short"
        noun = plan.unit or task.origin_noun
        duration = "" if plan.unit else _duration(task.parts.head.table.calendar, plan.coverage.origins, more)
        sentences.append(f"{claim}, about {plural(more, 'more ' + noun)}{duration} would show it.")
    else:
        sentences.append(f"The difference seen here would take over {_HOPELESS} times as much data to settle.")
    how = ""
    if _comes_from_a_backtest(plan, task) and test.n < LONG_RECORD * test.overlap:
        if more is not None and is_within_reach:
            how = f"If the history is long enough: {_backtest_call(plan, task, test.origins + more)}."
        elif test.n < (usual := _USUAL_WINDOWS * test.overlap):  # too few even to size the difference
            sentences.append("A longer backtest would give a firmer figure.")
            how = f"For a firmer figure: {_backtest_call(plan, task, usual)}."
    return Outlook(detectable=detectable, more_origins=more, sentence=" ".join(sentences), how=how)


def _what_it_can_show(plan: Plan, found: Estimate, detectable: float) -> str:
    if not is_relative(plan.objective, found):
        size = f"{_size(plan, found, detectable)} in {plan.objective.title}"
    elif detectable < found.reference:
        size = _size(plan, found, detectable)
    else:
        return "A test this short could miss a gain of any size."
    return f"A test of this length can miss a gain of less than {size}."


def _duration(calendar: Calendar, origins: np.ndarray, more: int) -> str:
    """How long so many more origins take at the pace so far, such as " (3 years)". Empty where times are not dates."""
    if not calendar.is_dated:
        return ""
    first, last = calendar.ticks(origins[[0, -1]]).tolist()
    weeks = (last - first) / WEEK * more / max(1, len(origins) - 1)
    counts = {"year": weeks / _WEEKS_A_YEAR, "month": 12 * weeks / _WEEKS_A_YEAR, "week": weeks, "day": 7 * weeks}
    return next((f" ({plural(round(count), unit)})" for unit, count in counts.items() if count >= 2), "")


def _after_one_draw(plan: Plan, task: EvaluationTask, found: Estimate) -> Outlook:
    unit = plan.unit or "forecast date"
    showed = "the two scored the same"
    if found.estimate:
        direction = "better" if found.estimate > 0 else "worse"
        showed = f"the candidate's {plan.objective.title} was {_size(plan, found, abs(found.estimate))} {direction}"
    sentences, how = [f"For this one {unit}, {showed}. One {unit} shows nothing of how results vary."], []
    if _comes_from_a_backtest(plan, task):
        small, large = (percent(ONE_WINDOW_PICKS_WINNER[gain]) for gain in (0.05, 0.1))
        sentences += [
            f"On real data, a model that is 5% better in the long run wins only {small} of such tests, "
            f"and one that is 10% better wins {large}.",
            f"For a verdict, test about {_USUAL_WINDOWS} forecast dates.",
        ]
        how.append(f"Add more origins: {_backtest_call(plan, task, _USUAL_WINDOWS, spaced_as_now=False)}.")
    else:
        sentences.append(f"Add more {unit}s.")
    if not plan.unit and plan.coverage.series > 1:
        how.append("If nothing moves the series together, --independent-series counts each one as evidence.")
    return Outlook(detectable=None, more_origins=None, sentence=" ".join(sentences), how=" ".join(how))


def _size(plan: Plan, found: Estimate, difference: float) -> str:
    return gap(difference, plan.objective.unit, found.reference if is_relative(plan.objective, found) else None)


def _comes_from_a_backtest(plan: Plan, task: EvaluationTask) -> bool:
    return task.has_series and plan.unit is None


def _backtest_call(plan: Plan, task: EvaluationTask, origins: int, spaced_as_now: bool = True) -> str:
    """The call that forecasts the table's horizons from this many origins."""
    nearest, furthest = plan.coverage.horizons
    skipped = 0 if task.needs_every_step else max(0, nearest - 1)
    h = step = max(1, furthest - skipped)
    if spaced_as_now:
        step = round(float(np.median(np.diff(plan.coverage.origins))))
    settings = [f"h={h}", f"n_origins={origins}"]
    if step != h:
        settings.append(f"step={step}")
    if skipped:
        settings.append(f"gap={skipped}")
    return f"tse.backtest(history, models, tse.RollingOrigin({', '.join(settings)}))"
