"""How small a difference can this much data show, and how much data does a given difference need?"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsevaluate.errors import InputError
from tsevaluate.stats.inputs import check_alpha, check_h, check_share, pair, rounding_noise
from tsevaluate.stats.multiple_testing import level_of_look
from tsevaluate.stats.origins import OriginTest
from tsevaluate.stats.reference import Student, sign_pvalue
from tsevaluate.stats.results import Sentence
from tsevaluate.stats.variance import cosine_reference, ewc

MOST_ORIGINS = 1_000_000


@dataclass(frozen=True, slots=True)
class Plan(Sentence):
    """What a test can show, if later origins vary as these did."""

    detectable: float  # the smallest true difference that the origins in hand show with chance `power`
    difference: float  # the difference planned for
    origins_needed: int | None  # in all, to show `difference`; None if a million would not do
    n: int
    alpha: float
    power: float

    def __str__(self) -> str:
        needs = f"about {self.origins_needed:,}" if self.origins_needed else f"over {MOST_ORIGINS:,}"
        return (
            f"{self.n:,} origins show a true difference of {self.detectable:.3g} or more {self.power:.0%} of the time. "
            f"A difference of {self.difference:.3g} needs {needs} origins in all."
        )


def plan_test(
    loss_a: Any, loss_b: Any, h: int = 1, *, difference: float | None = None, alpha: float = 0.05, power: float = 0.8
) -> Plan:
    """From the losses so far: the smallest difference in mean loss they can show, and the origins that one needs.

    The test planned for is the default `diebold_mariano`. A short pilot gives a rough variance, and so a rough plan.

    Parameters
    ----------
    loss_a, loss_b : array-like
        The losses of two forecasts, one an origin, in time order.
    h : int, default 1
        The forecast horizon. Rows fewer than `h` apart overlap, and the test allows for that.
    difference : float, optional
        The gain worth finding. By default, the one observed.
    alpha : float, default 0.05
        The test's two-sided error rate.
    power : float, default 0.8
        The chance that the test is to have of finding the gain.

    Returns
    -------
    Plan
        The difference that is `detectable` now, and the `origins_needed` in all to show `difference`.

    Examples
    --------
    >>> import numpy as np
    >>> a, b = np.random.default_rng(0).exponential(size=(2, 100))
    >>> plan = plan_test(a, b, difference=0.1)
    >>> plan.detectable > 0.1, plan.origins_needed > 100
    (True, True)
    """
    a, b = (sample.values for sample in pair(loss_a, loss_b, ("loss_a", "loss_b"), max_ndim=1))
    n, gaps = len(a), a - b
    h, alpha, power = check_h(h, n), check_alpha(alpha), check_share("power", power)
    if power < 0.5:
        raise InputError(f"power must be at least 0.5, not {power!r}: a plan should succeed more often than not.")
    if difference is not None and not (isinstance(difference, int | float) and math.isfinite(difference)):
        raise InputError(f"difference must be a finite number in the units of the loss, not {difference!r}.")
    variance = 0.0 if gaps.std() <= rounding_noise(a, b) else float(ewc(gaps - gaps.mean(), h).variance)
    outlook = _Outlook(math.sqrt(variance / n), n, h, alpha, power)
    wanted = abs(float(gaps.mean() if difference is None else difference))
    return Plan(outlook.detectable(n), wanted, outlook.needed(wanted), n, alpha, power)


def detectable_difference(test: OriginTest, power: float = 0.8) -> float:
    """The smallest true difference that this test shows with chance `power`. NaN with one origin."""
    return _outlook(test, power).detectable(test.n) if test.n > 1 else math.nan


def more_origins_needed(test: OriginTest, difference: float, power: float = 0.8) -> int | None:
    """How many further origins would show a true `difference`. None if unknown, or if a million would not."""
    needed = _outlook(test, power).needed(abs(difference)) if test.n > 1 else None
    return None if needed is None else max(1, needed - test.n)


@dataclass(frozen=True, slots=True)
class _Outlook:
    standard_error: float
    n: int
    overlap: int
    alpha: float
    power: float
    standing: bool = False
    fewest_terms: int = 0

    def detectable(self, n: int) -> float:
        level = level_of_look(self.alpha, n / self.overlap, self.standing)
        if not np.any(self.standard_error) and sign_pvalue(n) >= level:
            return math.inf
        reference = cosine_reference(n, self.overlap, level, self.fewest_terms)
        critical = reference.critical(level)
        # A non-central t is close to a normal whose variance grows with the critical value.
        shift = critical * (1 - 1 / (4 * reference.dof))
        margin = Student().critical(2 - 2 * self.power) * math.sqrt(1 + critical**2 / (2 * reference.dof))
        return (shift + margin) * self.standard_error * math.sqrt(self.n / n)

    def needed(self, difference: float) -> int | None:
        if not difference > 0 or not self.detectable(MOST_ORIGINS) <= difference:
            return None
        enough = 2
        while not self.detectable(enough) <= difference:  # NaN, where there are too few, is not enough
            enough *= 2
        counts = range(max(2, enough // 2), enough + 1)
        return counts[bisect_left(counts, True, key=lambda n: self.detectable(n) <= difference)]


def _outlook(test: OriginTest, power: float) -> _Outlook:
    return _Outlook(test.standard_error, test.n, test.overlap, test.alpha, power, test.standing, test.fewest_terms)
