"""Is one forecaster right more often than another on the same cases?"""

import math
from dataclasses import replace
from typing import Any, Literal, get_args

import numpy as np
from scipy import special

from tsevaluate.errors import InputError
from tsevaluate.stats import fitted
from tsevaluate.stats.inputs import ALTERNATIVES, Alternative, check_alpha, check_choice, check_count, check_h, pair
from tsevaluate.stats.mean import IDENTICAL, mean_test
from tsevaluate.stats.results import Difference
from tsevaluate.stats.subsampling import subsample

MOST_CASES = 10**30
_ENOUGH_DISPUTES = 50
_SUBJECT = "hit rate"
_EXPANSION_FROM = 10**7  # the incomplete beta function loses digits as counts grow, and the expansion gains them

McNemarMethod = Literal["robust", "subsample"]


def mcnemar_exact_p(b01: int, b10: int, *, alternative: Alternative = "two-sided") -> float:
    """The exact p-value from the two counts of cases on which only one forecaster was right. McNemar (1947).

    The cases must be independent; for a time series use `mcnemar`.

    Parameters
    ----------
    b01, b10 : int
        The cases that only the one got right, and those that only the other did.
    alternative : {"two-sided", "less", "greater"}, default "two-sided"
        "less" asks whether `b01` is the rarer.

    Returns
    -------
    float
        The p-value.

    Examples
    --------
    >>> round(mcnemar_exact_p(1, 9), 6)
    0.021484
    """
    first, second = check_count("b01", b01, 0, MOST_CASES), check_count("b10", b10, 0, MOST_CASES)
    if check_choice("alternative", alternative, ALTERNATIVES) == "two-sided":
        return 1.0 if abs(first - second) <= 1 else 2 * _at_most(min(first, second), first + second)
    return _at_most(first if alternative == "less" else second, first + second)


def mcnemar(
    hits_a: Any, hits_b: Any, h: int = 1, *, method: McNemarMethod = "robust", alpha: float = 0.05
) -> Difference:
    """Do two series of hits (1 or True) and misses differ in hit rate? The estimate is a's rate minus b's.

    Parameters
    ----------
    hits_a, hits_b : array-like
        1 or True for a hit, and 0 or False for a miss, in time order.
    h : int, default 1
        The forecast horizon. Rows fewer than `h` apart overlap, and the test allows for that.
    method : {"robust", "subsample"}, default "robust"
        "robust" uses the EWC variance, which holds when hits come in runs; with under 50 disagreements it is never
        bolder than McNemar's exact test. "subsample" is the exact test on every h-th row, from each offset: at h=1, the
        classic.
    alpha : float, default 0.05
        The error rate. An interval covers 1 - `alpha`.

    Returns
    -------
    Difference
        In `estimate`, a's hit rate minus b's, with its interval (`low`, `high`) and `pvalue`.

    Examples
    --------
    >>> a, b = [1, 1, 1, 0] * 10, [1, 0, 0, 0] * 10
    >>> result = mcnemar(a, b)
    >>> result.estimate, result.low > 0
    (0.5, True)
    """
    samples = pair(hits_a, hits_b, ("hits_a", "hits_b"), max_ndim=1, any_order=method == "subsample" and h == 1)
    a, b = (sample.values for sample in samples)
    for name, hits in (("hits_a", a), ("hits_b", b)):
        if len(other := np.flatnonzero((hits != 0) & (hits != 1))):
            raise InputError(f"{name} has {hits[other[0]]:g} at position {other[0]}. Give 1 for a hit, 0 for a miss.")
    gaps = a - b
    h, alpha = check_h(h, len(gaps)), check_alpha(alpha)
    if check_choice("method", method, get_args(McNemarMethod)) == "subsample":
        if h == 1:
            return _exact(gaps, alpha)
        return subsample(lambda rows, level: _exact(gaps[rows], level), len(gaps), h, alpha)
    serial = mean_test(gaps.copy(), 0.0, h, alpha=alpha, autocorrelation_margin=fitted.PERSISTENCE_MARGIN_OF_HITS)
    if np.count_nonzero(gaps != 0) >= _ENOUGH_DISPUTES:
        return replace(serial, low=max(-1.0, serial.low), high=min(1.0, serial.high), subject=_SUBJECT)
    exact = _exact(gaps, alpha)
    cautious = exact if exact.pvalue >= serial.pvalue else serial
    return replace(
        cautious,
        low=max(-1.0, min(exact.low, serial.low)),
        high=min(1.0, max(exact.high, serial.high)),
        method=f"the more cautious of McNemar's exact test and {serial.method}",
        h=h,
        subject=_SUBJECT,
        note=exact.note,
    )


def _at_most(count: int, tosses: int) -> float:
    """The chance of at most this many heads from a fair coin."""
    if count >= tosses:
        return 1.0
    if tosses < _EXPANSION_FROM:
        return float(special.betainc(tosses - count, count + 1, 0.5))
    # The saddlepoint form of the normal score, with its continuity correction, as a series in the excess of heads.
    excess = 2 * count + 1 - tosses
    share = (excess / tosses) ** 2
    return float(special.ndtr(excess * math.sqrt((1 + share / 6 + share**2 / 15) / (tosses + 1 / 6))))


def _exact(gaps: np.ndarray, alpha: float) -> Difference:
    n, wins, losses = len(gaps), int(np.count_nonzero(gaps > 0)), int(np.count_nonzero(gaps < 0))
    return Difference(
        estimate=(wins - losses) / n,
        low=_lower_bound(wins, losses, n, alpha),
        high=0.0 - _lower_bound(losses, wins, n, alpha),
        pvalue=mcnemar_exact_p(wins, losses),
        statistic=(wins - losses) / math.sqrt(max(1, wins + losses)),
        standard_error=math.sqrt(n * (wins + losses) - (wins - losses) ** 2) / n**1.5,
        method="McNemar's exact test",
        n=n,
        alpha=alpha,
        subject=_SUBJECT,
        note="" if wins + losses else IDENTICAL,
    )


def _lower_bound(wins: int, losses: int, n: int, alpha: float) -> float:
    """The difference is (share of cases in dispute) × (a's margin in them). Join an exact bound on each factor.

    The bound is above zero exactly when the margin's is, which is when the exact test rejects.
    """

    def least_share(count: int, out_of: int) -> float:
        return float(special.betaincinv(count, out_of - count + 1, alpha / 2)) if count else 0.0

    if not (disputes := wins + losses):
        return 0.0
    share, margin, least_margin = disputes / n, (wins - losses) / disputes, 2 * least_share(wins, disputes) - 1
    worst_share = least_share(disputes, n) if margin > 0 else 1 - least_share(n - disputes, n)
    from_share = max(0.0, margin * least_margin) * (share - worst_share) ** 2
    return max(-1.0, share * margin - math.sqrt((share * (margin - least_margin)) ** 2 + from_share))
