"""Could we have told, at the time, which of two forecasts would do better?"""

import math
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from scipy import special

from tsevaluate.errors import InputError
from tsevaluate.stats.diebold_mariano import Loss, loss_differences
from tsevaluate.stats.inputs import check_alpha, check_choice, check_h, read, without_noise
from tsevaluate.stats.reference import sign_pvalue
from tsevaluate.stats.results import Sentence, p_text
from tsevaluate.stats.variance import ADJUSTED_EWC, cosine_reference, cosine_terms, overlap_share

MOST_INSTRUMENTS = 50
_SKEW_TERM = 7 / 3  # skewness g raises a two-sided 5% critical t² by this many times g²/n of itself (Hall, 1992)

ConditionalVariance = Literal["ewc", "newey-west"]


@dataclass(frozen=True, slots=True)
class ConditionalTest(Sentence):
    """Whether the loss difference can be predicted."""

    statistic: float
    pvalue: float
    estimate: float  # a's mean loss minus b's
    share_a: float  # the share of periods in which the instruments predict a to have the lower loss
    method: str
    n: int
    h: int
    alpha: float

    def __str__(self) -> str:
        finding = "Nothing that was tested predicts which forecast will do better"
        if self.pvalue < self.alpha:
            finding = f"Which forecast will do better is predictable, and it is a in {self.share_a:.0%} of periods"
        return f"{finding} ({p_text(self.pvalue)}). Method: {self.method}; {self.n:,} observations."


def giacomini_white(
    err_a: Any,
    err_b: Any,
    h: int = 1,
    *,
    instruments: Any = None,
    loss: Loss = "squared",
    variance: ConditionalVariance = "ewc",
    alpha: float = 0.05,
) -> ConditionalTest:
    """Does anything known at the origin predict the loss difference? Giacomini and White (2006).

    Parameters
    ----------
    err_a, err_b : array-like
        The errors of two forecasts of the same targets, one a period, in time order.
    h : int, default 1
        The forecast horizon. Rows fewer than `h` apart overlap, and the test allows for that.
    instruments : array-like, optional
        What might predict it, beside a constant. Each row must have been known when that row's forecasts were made. By
        default, the loss difference `h` rows earlier, softened to within one standard deviation.
    loss : {"squared", "absolute", "precomputed"} or function, default "squared"
        A function gets an array of errors. With "precomputed", the inputs are losses already.
    variance : {"ewc", "newey-west"}, default "ewc"
        "newey-west" is the paper's chi-squared form, which does not soften the earlier difference.
    alpha : float, default 0.05
        The error rate.

    Returns
    -------
    ConditionalTest
        The `pvalue`, and in `share_a` the share of periods in which a is predicted to have the lower loss.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> storm = rng.random(400) < 0.5
    >>> a, b = rng.normal(size=400) * np.where(storm, 2, 1), rng.normal(size=400) * np.where(storm, 1, 2)
    >>> giacomini_white(a, b, instruments=storm).pvalue < 0.001
    True
    """
    a, b, *own = read({"err_a": err_a, "err_b": err_b} | ({} if instruments is None else {"instruments": instruments}))
    if a.values.ndim > 1 or b.values.ndim > 1:
        raise InputError("giacomini_white tests one pair of forecasts. Give err_a and err_b one value per period.")
    sample, noise = loss_differences(a, b, loss)
    gaps = without_noise(sample.values, noise)
    h, alpha = check_h(h, len(gaps), least=8, windows=3), check_alpha(alpha)
    classic = check_choice("variance", variance, get_args(ConditionalVariance)) == "newey-west"
    if own:
        known = own[0].values
    else:  # a product of two raw gaps has such heavy tails that it hides half of what the last gap does predict
        known, gaps = gaps[:-h] if classic else np.tanh(gaps[:-h] / (gaps.std() or 1)), gaps[h:]
    if known.size > MOST_INSTRUMENTS * len(gaps):
        raise InputError(f"instruments has {known.shape[1]:,} columns, and the limit is {MOST_INSTRUMENTS}.")

    predictors = _independent(np.column_stack([np.ones(len(gaps)), known]))
    moments = _independent(predictors * gaps[:, None])
    if moments.size:
        statistic, pvalue, method = _chi_squared(moments, h) if classic else _hotelling(moments, h)
    else:
        statistic, pvalue, method = 0.0, 1.0, "none needed, as the two are identical"
    if gaps.std() <= noise:
        pvalue = max(pvalue, sign_pvalue(len(gaps)))
    share = float(np.mean(predictors @ (predictors.T @ gaps) < 0))
    return ConditionalTest(statistic, pvalue, float(gaps.mean()), share, method, len(gaps), h, alpha)


def _independent(columns: np.ndarray) -> np.ndarray:
    """An orthonormal basis of the columns. The tests ignore the choice of basis, and redundant columns drop out."""
    columns = np.asfortranarray(columns)  # work on a few long columns is much quicker so
    largest = np.abs(columns).max(axis=0)
    basis, sizes, _ = np.linalg.svd(columns / np.where(largest > 0, largest, 1), full_matrices=False)
    return np.asfortranarray(basis[:, sizes > 1e-10 * sizes[0]])


def _wald(moments: np.ndarray, covariance: np.ndarray) -> float:
    mean = moments.mean(axis=0)
    floor = 1e-14 / len(moments) * np.eye(len(mean))  # a constant gap has no variance
    return len(moments) * float(mean @ np.linalg.solve(covariance + floor, mean))


def _skewness(moments: np.ndarray) -> float:
    """That of all the columns together (Móri, Rohatgi and Székely, 1994). One direction alone understates it."""
    scores = _independent(moments - moments.mean(axis=0)) * math.sqrt(len(moments))
    return float(np.linalg.norm(np.square(scores).sum(axis=1) @ scores)) / len(moments)


def _chi_squared(moments: np.ndarray, h: int) -> tuple[float, float, str]:
    n, count = moments.shape
    half = sum((1 - lag / h if lag else 0.5) * moments[lag:].T @ moments[: n - lag] for lag in range(h))
    statistic = _wald(moments, (half + np.transpose(half)) / n)
    return statistic, float(special.chdtrc(count, statistic)), f"Newey-West, lag {h - 1}, chi-squared({count})"


def _hotelling(moments: np.ndarray, h: int) -> tuple[float, float, str]:
    """With a cosine variance the Wald statistic is Hotelling's T²."""
    n, count = moments.shape
    terms = max(int(cosine_reference(n, h).dof), count + 2)
    spare = terms - count + 1
    if terms * h > n - 1:
        raise InputError(
            f"{n:,} usable observations cannot support {count} instruments, with the constant, at h={h}: "
            f"that takes at least {math.ceil(terms * h) + 1:,}. Give more periods or fewer instruments."
        )
    projected = cosine_terms(moments - moments.mean(axis=0), terms)
    statistic = _wald(moments, projected.T @ projected / (terms * overlap_share(n, h, terms))) * spare / (count * terms)
    if count > 1:  # products of gaps are far more skewed than the gaps, whose test alone is Diebold-Mariano
        statistic /= 1 + _SKEW_TERM * _skewness(moments) ** 2 * h / n
    return statistic, float(special.fdtrc(count, spare, statistic)), f"{ADJUSTED_EWC}, F({count}, {spare})"
