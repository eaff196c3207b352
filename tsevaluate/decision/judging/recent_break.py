"""Catch a model that has lately got much worse, which its good earlier record would hide."""

import numpy as np
from scipy.special import stdtr

from tsevaluate.decision.estimates.estimator import Estimator
from tsevaluate.decision.estimates.gains import Gains
from tsevaluate.decision.estimates.inference import Estimate
from tsevaluate.decision.judging.criteria import bar
from tsevaluate.decision.judging.task import EvaluationTask
from tsevaluate.decision.results.record import Check
from tsevaluate.stats.shifts import shift_statistics

_FEWEST_RECENT, _FEWEST_EARLIER = 3, 4  # origins
# On a long record, a few origins can hold one storm. So the recent stretch is at least this share of it.
_LEAST_SHARE = 0.02
_EXTREME = 6  # standard deviations
_MAD_TO_DEVIATION = 1.4826  # from the median absolute deviation to the standard deviation of normal values


def recent_break(
    estimator: Estimator, task: EvaluationTask, model: str, reference: str, found: Estimate
) -> Check | None:
    """An "unsure" check if the last origins, up to a third of all, lose more than the earlier ones explain."""
    plan = estimator.plan
    if plan.unit or found.test is None or not (gains := Gains.of(estimator, model, reference)):
        return None
    n, overlap = len(gains.parts), found.test.overlap
    fewest = max(_FEWEST_RECENT, round(_LEAST_SHARE * n))
    recent = np.arange(1, min(max(fewest, n // 3), n - _FEWEST_EARLIER) + 1)
    allowed = min(0.0, float(bar(plan.policy.objective, plan.objective, found)))
    losing = gains.parts[::-1].cumsum()[recent - 1] < allowed * gains.shares[::-1].cumsum()[recent - 1]
    if not losing.any():
        return None
    deviations = _deviations(gains)
    tested = recent[losing & (recent >= fewest)]
    broken = fewest == _FEWEST_RECENT and _two_sharp_losses(gains, deviations, allowed)
    if len(tested):
        falls, looks = shift_statistics(deviations, tested, overlap), max(1, (len(recent) - fewest + 1) / overlap)
        chances = stdtr(np.maximum(2, (n - tested) / overlap - 1), falls)
        broken = broken or chances.min() * looks < plan.policy.alpha / 2
    if not broken:
        return None
    # The break is dated by least squares: where a step down explains most of the spread.
    steps = deviations[::-1].cumsum()[recent - 1] / np.sqrt(recent * (n - recent))
    count = int(recent[np.where(losing, steps, np.inf).argmin()])
    since = task.parts.head.table.calendar.label(gains.units[n - count])
    return Check(
        name="has not lately broken",
        kind="evidence",
        status="unsure",
        doubt="recent break",
        finding=f"has been worse than {reference} since {since} (the last {count:,} of {n:,} forecast dates), "
        "by more than its earlier record can explain",
    )


def _deviations(gains: Gains) -> np.ndarray:
    """Each origin's gain less the usual one. Extreme gains are capped, or an old one would hide a break."""
    deviations = gains.parts - gains.shares * np.median(gains.parts / np.maximum(gains.shares, 1e-300))
    if (spread := _MAD_TO_DEVIATION * np.median(np.abs(deviations))) > 0:
        deviations = np.minimum(deviations, _EXTREME * spread)
    return deviations - deviations.mean()


def _two_sharp_losses(gains: Gains, deviations: np.ndarray, allowed: float) -> bool:
    """Two origins are too few for a test, unless each is a loss far beyond anything before."""
    earlier, last = deviations[:-2], deviations[-2:]
    losses = gains.parts[-2:] < allowed * gains.shares[-2:]
    far = last < min(earlier.mean() - _EXTREME * earlier.std(), earlier.min())
    return len(earlier) >= 2 * _FEWEST_EARLIER and bool((losses & far).all())
