from typing import get_args

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import fft, linalg, signal, stats

import tsevaluate as tse
from tsevaluate.stats.mean import Variance
from tsevaluate.stats.variance import kernel_variance

VARIANCES = get_args(Variance)
seeds = st.integers(0, 10_000)


def of_gaps(gaps, h=1, **options):
    return tse.diebold_mariano(gaps, np.zeros(len(gaps)), h, loss="precomputed", **options)


@pytest.mark.parametrize(("n", "h", "dof"), [(10, 1, 4), (120, 1, 11), (120, 10, 6), (3000, 2, 85)])
@pytest.mark.parametrize("memory", [-0.5, 0.9])
def test_the_default_is_a_t_test_on_the_first_cosine_terms_scaled_for_dependence(n, h, dof, memory):
    gaps = signal.lfilter([1], [1, -memory], np.random.default_rng(n).normal(size=n))
    basis, lags = fft.idct(np.eye(dof + 1, n), norm="ortho"), np.arange(n)
    lag = max(h, -(-n // (4 * dof)))
    seen = sm.tsa.acf(gaps, nlags=lag)[lag]
    rho = min(max(0, seen + (1 + 3 * max(0, seen)) * lag / n) ** (1 / lag), 1 - 1 / n)
    variances = [np.diag(basis @ linalg.toeplitz(acf) @ basis.T) for acf in (np.maximum(0, 1 - lags / h), rho**lags)]
    of_overlap, of_memory = (each[1:].mean() / each[0] for each in variances)
    error = np.sqrt(np.mean((basis[1:] @ gaps) ** 2) / min(of_overlap, max(0.5, of_memory)) / n)
    result = of_gaps(gaps, h)
    assert result.dof == dof
    assert result.pvalue == approx(2 * stats.t.sf(abs(gaps.mean()) / error, dof))
    assert (result.low, result.high) == approx(stats.t.interval(0.95, dof, gaps.mean(), error))


@pytest.mark.parametrize("h", [1, 4, 50])
def test_newey_west_is_that_of_statsmodels(h):
    a, b = np.random.default_rng(h).normal(size=(2, 200))
    fit = sm.OLS(a**2 - b**2, np.ones(200)).fit(cov_type="HAC", cov_kwds={"maxlags": h - 1, "use_correction": False})
    result = tse.diebold_mariano(a, b, h, variance="newey-west")
    assert (result.statistic, result.pvalue) == approx((fit.tvalues[0], fit.pvalues[0]))


def test_an_alternating_gap_has_a_negative_classic_variance_and_says_so():
    gaps = np.array([3.0, -1] * 3)
    assert kernel_variance(gaps - 1, "truncated", 2) == approx(-8 / 3)
    with pytest.raises(tse.InputError, match="negative at horizon h=2"):
        of_gaps(gaps, 2, variance="hln")
    assert of_gaps(gaps, 2, variance="newey-west").statistic == approx(3)
    bartlett = of_gaps(gaps, 2, variance="hln-bartlett")
    assert (bartlett.statistic, bartlett.pvalue) == approx((2.236, 0.076), abs=5e-4)
    many = of_gaps(np.column_stack([gaps, np.arange(6)]), 2, variance="hln")
    assert np.isnan(many.pvalue).tolist() == [True, False]
    assert "negative" in str(many)


@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
@pytest.mark.parametrize("variance", VARIANCES)
def test_identical_forecasts_are_never_significant(variance, alternative):
    errors = np.arange(1.0, 21)
    result = tse.diebold_mariano(errors, errors * 0.1 * 3 / 0.3, 2, variance=variance, alternative=alternative)
    assert (result.estimate, result.pvalue) == (0, 1)
    assert "identical" in str(result)


def test_a_constant_gap_has_zero_variance():
    result = tse.diebold_mariano([1, 2, 3, 4], [1.1, 2.1, 3.1, 4.1], loss="absolute")
    assert (result.estimate, result.pvalue) == approx((-0.1, 1 / 8))  # four signs that agree
    assert np.isnan([result.statistic, result.low, result.high]).all()
    assert result.standard_error == 0
    assert "never varies" in result.note


def test_a_pattern_that_the_cosine_terms_miss_is_not_a_constant_gap():
    assert of_gaps(1 + np.cos(np.pi * 5 * (np.arange(6) + 0.5) / 6)).standard_error > 0.1


@pytest.mark.parametrize("loss", ["precomputed", "squared", lambda error: error])
def test_the_callers_arrays_are_left_alone(loss):
    errors = np.random.default_rng(0).normal(size=(2, 30))
    before = errors.copy()
    tse.diebold_mariano(*errors, loss=loss)
    assert np.array_equal(errors, before)


def test_five_origins_are_five_observations():
    for variance in ("hln", "ewc"):
        result = of_gaps(np.array([1, 3, -1, 2, 0]), variance=variance)
        assert (result.statistic, result.pvalue) == approx((1.414, 0.230), abs=5e-4)


@given(seeds, st.sampled_from(VARIANCES), st.integers(1, 9), st.sampled_from(["two-sided", "less", "greater"]))
def test_many_columns_equal_one_at_a_time_and_intervals_agree_with_p(seed, variance, h, alternative):
    a, b = np.random.default_rng(seed).normal(size=(2, 40, 6)) * [[[1]], [[1.2]]]
    options = {"variance": variance, "alternative": alternative, "alpha": 0.2}
    many = tse.diebold_mariano(a, b, h, **options)
    assert np.array_equal(many.pvalue < 0.2, (many.low > 0) | (many.high < 0))
    for at in np.flatnonzero(~np.isnan(many.pvalue)):
        one = tse.diebold_mariano(a[:, at], b[:, at], h, **options)
        assert (one.low, one.high, one.pvalue) == approx((many.low[at], many.high[at], many.pvalue[at]))


@given(seeds, st.sampled_from([1e-30, 1e-3, 1e30]), st.integers(1, 12))
def test_units_and_order_do_not_change_the_p_value(seed, unit, h):
    a, b = np.random.default_rng(seed).normal(size=(2, 40))
    assert tse.diebold_mariano(b * unit, a * unit, h).pvalue == approx(tse.diebold_mariano(a, b, h).pvalue)


def test_subsampling_shows_every_offset_and_reports_the_majority():
    gaps = np.random.default_rng(0).normal(1, size=61)
    result = of_gaps(gaps, 3, variance="subsample")
    alone = [of_gaps(gaps[start::3]).pvalue for start in range(3)]
    assert [offset.pvalue for offset in result.offsets] == approx(alone)
    assert (result.estimate, result.pvalue) == approx((gaps.mean(), 1.5 * np.median(alone)))
    assert "Across offsets" in str(result)


def test_offsets_that_point_opposite_ways_show_nothing():
    gaps = np.tile([5.0, -5], 30) + np.random.default_rng(0).normal(size=60)
    assert of_gaps(gaps, 2, variance="subsample").pvalue == 1
