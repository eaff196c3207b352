"""The test that the others reduce to: is the mean of an autocorrelated series zero?"""

import math
from dataclasses import replace
from typing import Any, Literal, get_args

import numpy as np

from tsevaluate.errors import InputError
from tsevaluate.stats.inputs import ALTERNATIVES, Alternative, check_alpha, check_choice, check_h, without_noise
from tsevaluate.stats.reference import infer, with_sign_bound
from tsevaluate.stats.results import Difference, figure
from tsevaluate.stats.subsampling import subsample
from tsevaluate.stats.variance import ESTIMATORS, LongRun, ewc

Variance = Literal["ewc", "newey-west", "hln", "hln-bartlett", "quadratic-spectral", "parzen", "subsample"]
CONSTANT_GAP = "The gap never varies, so its variance is zero."
IDENTICAL = "The two are identical."


def mean_test(
    values: np.ndarray,
    noise: Any,
    h: int,
    *,
    variance: Variance = "ewc",
    alternative: Alternative = "two-sided",
    alpha: float,
    autocorrelation_margin: float = 0.0,
) -> Difference:
    """Test each column's mean, after checking the user's options. A mean or spread within `noise` is rounding.

    `values` is overwritten: with many columns, a fresh array would cost more than the test.
    `autocorrelation_margin` goes to `ewc`.
    """
    n = len(values)
    h, alpha = check_h(h, n), check_alpha(alpha)
    check_choice("alternative", alternative, ALTERNATIVES)
    if check_choice("variance", variance, get_args(Variance)) == "subsample":
        return subsample(
            lambda rows, level: mean_test(values[rows], noise, 1, alternative=alternative, alpha=level), n, h, alpha
        )
    mean = values.mean(axis=0)
    centred = np.subtract(values, mean, out=values)
    constant = np.abs(centred[0]) <= math.sqrt(n) * noise  # the first row nearly always saves a pass over the rest
    if constant.any():
        constant = np.sqrt(np.einsum("i...,i...->...", centred, centred) / n) <= noise
    long_run = (
        ewc(centred, h, autocorrelation_margin=autocorrelation_margin)
        if variance == "ewc"
        else ESTIMATORS[variance](centred, h)
    )
    if constant.any():
        long_run = replace(long_run, variance=np.where(constant, 0.0, long_run.variance))
    result = conclude(without_noise(mean, noise), long_run, n, h, alpha, alternative)
    if negative := np.count_nonzero((long_run.variance <= 0) & ~constant):
        remedy = 'Use variance="ewc" or "hln-bartlett", which stay positive.'
        if values.ndim == 1:
            sign = "negative" if long_run.variance else "zero"
            raise InputError(f'The "{variance}" long-run variance is {sign} at horizon h={h}. {remedy}')
        note = f'The "{variance}" variance is negative at h={h} in {negative:,} columns, which have no test. {remedy}'
        return replace(result, note=note)
    return replace(result, note=_constant_note(constant, result.estimate)) if constant.any() else result


def conclude(estimate: Any, long_run: LongRun, n: int, h: int, alpha: float, alternative: Alternative) -> Difference:
    """The result for an estimate whose error has this long-run variance."""
    error = np.sqrt(np.where(long_run.variance < 0, np.nan, long_run.variance) / n)
    found = infer(estimate, error, long_run.reference, alpha, alternative)
    result = Difference(
        estimate=figure(estimate),
        low=figure(found.low),
        high=figure(found.high),
        pvalue=figure(found.pvalue),
        statistic=figure(found.statistic),
        standard_error=figure(error),
        method=long_run.method,
        n=n,
        alpha=alpha,
        h=h,
        alternative=alternative,
        dof=long_run.reference.dof,
        bandwidth=None if long_run.bandwidth is None else figure(long_run.bandwidth),
    )
    return with_sign_bound(result, n, alpha, 2 if alternative == "two-sided" else 1)


def _constant_note(constant: np.ndarray, estimate: Any) -> str:
    if constant.ndim:
        return f"In {constant.sum():,} columns the gap never varies, so its variance is zero."
    return CONSTANT_GAP if estimate else IDENTICAL
