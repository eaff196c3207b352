"""Has the level of a series lately shifted? Its last values are set against the earlier ones, at every split."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from tsevaluate.stats.multiple_testing import anytime_pvalue

FEWEST_EARLIER, FEWEST_RECENT = 8, 2
_ENOUGH_FOR_A_SPREAD = 20  # recent values, from which their own spread counts where it is the larger
_HALF_SPENT = 52  # half of the error rate goes to shifts that start within this many values of the first that can
_MOST_AUTOCORRELATION = 0.95


def shift_statistics(
    values: np.ndarray, recent: np.ndarray, overlap: int | np.ndarray, least_variance: float = 0.0
) -> np.ndarray:
    """For each number of recent values, the t statistic of their mean against that of the earlier ones."""
    earlier = len(values) - recent
    sums, squares = values.cumsum(), np.square(values).cumsum()
    before, after = sums[earlier - 1] / earlier, (sums[-1] - sums[earlier - 1]) / recent
    variance = np.maximum((squares[earlier - 1] - earlier * before**2) / (earlier - 1), least_variance)
    own = (squares[-1] - squares[earlier - 1] - recent * after**2) / (recent - 1)
    own = np.where(recent >= _ENOUGH_FOR_A_SPREAD, np.maximum(own, variance), variance)
    error = np.sqrt(np.maximum(own * np.minimum(overlap, recent) / recent + variance * overlap / earlier, 1e-300))
    return (after - before) / error


@dataclass(frozen=True, eq=False)
class Rises:
    """One entry for each number of recent values, from `FEWEST_RECENT` up."""

    recent: np.ndarray
    size: np.ndarray  # their mean less that of the earlier values
    pvalue: np.ndarray  # one-sided, and valid over every split and every later look together
    fit: np.ndarray  # largest at the split where a step explains most of the spread
    overlap: np.ndarray  # how many values in a row count as one


def rises(values: np.ndarray, least_variance: float = 0.0) -> Rises:
    """Each split starts a confidence sequence, and has a share of the error rate. The shares add up to one.

    One extreme value is no shift, and neither is one that has passed.

    >>> found = rises(np.array([1.0, 1.2, 0.9, 1.1] * 6 + [3.0, 3.1, 2.9]))
    >>> int(found.recent[found.fit.argmax()]), bool(found.pvalue.min() < 0.01)
    (3, True)
    """
    values, n = values - values.mean(), len(values)
    recent = np.arange(FEWEST_RECENT, n - FEWEST_EARLIER + 1)
    earlier, backwards = n - recent, values[::-1]
    before, totals = values.cumsum()[earlier - 1] / earlier, backwards.cumsum()
    size = totals[recent - 1] / recent - before
    overlap = _overlap(values, earlier, before)

    largest = np.maximum.accumulate(backwards)
    second = np.maximum.accumulate(np.minimum(backwards[1:], largest[:-1]))
    tempered = size - (largest[recent - 1] - second[recent - 2]) / recent  # the largest counts as the second largest
    latest = np.maximum(FEWEST_RECENT, recent // 4)
    lasting = (tempered > 0) & (totals[latest - 1] / latest - before > size / 2)
    statistic = shift_statistics(values, recent, overlap, least_variance) * tempered / np.where(size > 0, size, np.inf)

    two_sided = 2 * stdtr(np.maximum(2, (earlier - 1) / overlap), -np.abs(statistic))
    windows = np.maximum(1, recent / overlap)
    start = earlier - FEWEST_EARLIER + _HALF_SPENT
    share = _HALF_SPENT / (start * (start + 1.0))
    # The first few looks at a split do better with a share each, 2 / (k (k + 1)). Either way gets half the error rate.
    over_looks = np.minimum(anytime_pvalue(two_sided, windows), two_sided * recent * (recent + 1) / 2)
    pvalue = np.minimum(1, over_looks / share)
    return Rises(recent, size, np.where(lasting, pvalue, 1.0), size * np.sqrt(recent * earlier / n), overlap)


def _overlap(values: np.ndarray, earlier: np.ndarray, means: np.ndarray) -> np.ndarray:
    """By how much the first autocorrelation of the earlier values raises the variance of a mean."""
    squares = np.square(values).cumsum()[earlier - 1] - earlier * means**2
    changes = np.square(np.diff(values)).cumsum()[earlier - 2]
    correlation = np.where(squares > 1e-12, 1 - changes / np.maximum(2 * squares, 1e-300), 0)  # von Neumann's ratio
    correlation = np.clip(correlation, 0, _MOST_AUTOCORRELATION)
    return (1 + correlation) / (1 - correlation)
