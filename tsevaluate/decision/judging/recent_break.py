"""A model that has lately broken is not judged on its old record."""

import numpy as np
from scipy.special import stdtr

from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.estimates.gains import Gains
from tsevaluate.decision.estimates.inference import Estimate
from tsevaluate.decision.judging.criteria import bar
from tsevaluate.decision.judging.task import EvaluationTask
from tsevaluate.decision.results.record import Check
from tsevaluate.decision.results.wording import plural

_FEWEST_RECENT, _FEWEST_EARLIER = 3, 4  # origins
# On a long record, a few origins can hold one storm. So the recent stretch is at least this share of it.
_LEAST_SHARE = 0.02
_ENOUGH_FOR_A_SPREAD = 20  # recent origins, from which their own spread counts where it is the larger


def recent_break(
    estimator: Estimator, task: EvaluationTask, model: str, reference: str, found: Estimate
) -> Check | None:
    """The last origins, up to a third of all, average a loss that the earlier ones cannot explain."""
    plan = estimator.plan
    if plan.unit or found.test is None or not (gains := Gains.of(estimator, model, reference)):
        return None
    n, overlap = len(gains.parts), found.test.overlap
    fewest = max(_FEWEST_RECENT, round(_LEAST_SHARE * n))
    recent = np.arange(fewest, min(max(fewest, n // 3), n - _FEWEST_EARLIER) + 1)
    allowed = min(0.0, float(bar(plan.policy.objective, plan.objective, found)))
    losing = gains.parts[::-1].cumsum()[recent - 1] < allowed * gains.shares[::-1].cumsum()[recent - 1]
    if not losing.any():
        return None
    deviations = gains.parts - gains.shares * gains.parts.sum()
    statistics = np.where(losing, _falls(deviations, recent, overlap), 0)
    # The break is dated by least squares: where a step down explains most of the spread.
    steps = deviations[::-1].cumsum()[recent - 1] / np.sqrt(recent * (n - recent))
    count = int(recent[np.where(losing, steps, np.inf).argmin()])
    freedom, looks = max(2, (n - count) / overlap - 1), max(1, len(recent) / overlap)
    if not stdtr(freedom, statistics.min()) * looks < plan.policy.alpha / 2:
        return None
    since = task.parts.head.table.calendar.label(gains.units[n - count])
    return Check(
        name="has not lately broken",
        kind="evidence",
        status="unsure",
        doubt="recent break",
        finding=f"has been worse than {reference} since origin {since} (the last {plural(count, 'origin')}), by more "
        "than its earlier record can explain",
    )


def _falls(deviations: np.ndarray, recent: np.ndarray, overlap: int) -> np.ndarray:
    """For each number of recent origins, the t statistic of their mean against that of the earlier ones."""
    earlier = len(deviations) - recent
    sums, squares = deviations.cumsum(), np.square(deviations).cumsum()
    before, after = sums[earlier - 1] / earlier, (sums[-1] - sums[earlier - 1]) / recent
    variance = (squares[earlier - 1] - earlier * before**2) / (earlier - 1)
    own = (squares[-1] - squares[earlier - 1] - recent * after**2) / (recent - 1)
    own = np.where(recent >= _ENOUGH_FOR_A_SPREAD, np.maximum(own, variance), variance)
    error = np.sqrt(np.maximum(own * np.minimum(overlap, recent) / recent + variance * overlap / earlier, 1e-300))
    return (after - before) / error
