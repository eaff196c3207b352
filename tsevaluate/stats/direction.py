"""Does a forecast call the direction better than chance?"""

import math
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from scipy import special

from tsevaluate.errors import InputError
from tsevaluate.stats.inputs import check_alpha, check_choice, check_h, pair
from tsevaluate.stats.mean import mean_test
from tsevaluate.stats.results import Sentence, p_text

DirectionVariance = Literal["ewc", "subsample", "independent"]


@dataclass(frozen=True, slots=True)
class DirectionTest(Sentence):
    """How often the sign was right, against how often it would be by chance. The p-value is one-sided."""

    hit_rate: float
    expected: float  # the hit rate of the same calls, made at random times
    statistic: float
    pvalue: float
    method: str
    n: int
    h: int
    alpha: float

    def __str__(self) -> str:
        lead = f"The direction was right in {self.hit_rate:.1%} of {self.n:,} periods"
        if math.isnan(self.pvalue):
            return f"{lead}. The test is undefined, because the forecast or the outcome never changes sign."
        reading = "shows skill" if self.pvalue < self.alpha else "shows no skill"
        return f"{lead}, against {self.expected:.1%} by chance: that {reading} ({p_text(self.pvalue)}; {self.method})."


def pesaran_timmermann(
    forecast: Any, actual: Any, h: int = 1, *, variance: DirectionVariance = "ewc", alpha: float = 0.05
) -> DirectionTest:
    """Does the sign of a forecast change predict the sign of the actual change? Pesaran and Timmermann (1992).

    Parameters
    ----------
    forecast, actual : array-like
        Changes, not levels, in time order. A zero on either side is a miss.
    h : int, default 1
        The forecast horizon. Rows fewer than `h` apart overlap, and the test allows for that.
    variance : {"ewc", "independent", "subsample"}, default "ewc"
        "ewc" allows for overlap and for signs that come in runs. "independent" is the paper's, for h=1. "subsample"
        tests every h-th row.
    alpha : float, default 0.05
        The error rate.

    Returns
    -------
    DirectionTest
        The `hit_rate`, the rate `expected` of the same calls at random times, and a one-sided `pvalue`.

    Examples
    --------
    >>> signal, noise = np.random.default_rng(0).normal(size=(2, 200))
    >>> pesaran_timmermann(signal, signal + noise).pvalue < 0.001
    True
    """
    samples = pair(forecast, actual, ("forecast", "actual"), max_ndim=1, any_order=variance == "independent")
    calls, moves = (sample.values for sample in samples)
    n = len(calls)
    h, alpha = check_h(h, n, least=4), check_alpha(alpha)
    classic = check_choice("variance", variance, get_args(DirectionVariance)) == "independent"
    if classic and h > 1:
        raise InputError(f'variance="independent" does not hold when h={h} windows overlap. Use variance="ewc".')
    sides = [(calls > 0, moves > 0), (calls < 0, moves < 0)]
    shares = [(_share(called), _share(moved)) for called, moved in sides]
    hit_rate = sum(_share(called & moved) for called, moved in sides)
    expected = sum(called * moved for called, moved in shares)
    if not any(0 < called < 1 and 0 < moved < 1 for called, moved in (shares[:1] if classic else shares)):
        return DirectionTest(hit_rate, expected, math.nan, math.nan, "undefined", n, h, alpha)
    if variance == "independent":
        called_up, moved_up = shares[0]
        expected = called_up * moved_up + (1 - called_up) * (1 - moved_up)
        spread = 4 * called_up * (1 - called_up) * moved_up * (1 - moved_up) / n * (1 - 1 / n)
        statistic = (hit_rate - expected) / math.sqrt(spread)
        return DirectionTest(hit_rate, expected, statistic, float(special.ndtr(-statistic)), "independent", n, h, alpha)
    up, down = ((called - _share(called)) * (moved - _share(moved)) for called, moved in sides)
    excess = up + down  # each period's part in the hit rate above chance
    test = mean_test(excess, 1e-14, h, variance=variance, alternative="greater", alpha=alpha)
    return DirectionTest(hit_rate, expected, test.statistic, test.pvalue, test.method, n, h, alpha)


def _share(marks: np.ndarray) -> float:
    return int(np.count_nonzero(marks)) / len(marks)
