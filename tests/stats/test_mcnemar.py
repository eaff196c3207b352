from math import comb, isqrt

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import tsevaluate as tse


@given(st.integers(0, 400), st.integers(0, 400))
def test_exact_p_is_the_binomial_sum(b01, b10):
    tail = sum(comb(b01 + b10, k) for k in range(min(b01, b10) + 1)) / 2 ** (b01 + b10)
    assert tse.mcnemar_exact_p(b01, b10) == approx(min(1, 2 * tail), rel=1e-11, abs=0)


@pytest.mark.parametrize("n", [10**6, 10**7 - 1, 10**7, 10**9 - 1, 10**9, 10**12, 10**20])
@pytest.mark.parametrize("score", [1, 35])
def test_exact_p_keeps_its_digits_at_any_count(n, score):
    k = (n - score * isqrt(n)) // 2
    with mpmath.workdps(45):
        ends = [0.5 - step / mpmath.sqrt(n) for step in (8, 2, 0.5, 0.1, 0)]
        area = mpmath.quad(lambda x: (2 * x) ** (n - k - 1) * (2 - 2 * x) ** k, ends)
        expected = float(4 * area / mpmath.mpf(2) ** n / mpmath.beta(n - k, k + 1))
    assert tse.mcnemar_exact_p(k, n - k) == approx(expected, rel=2e-9, abs=0)


@pytest.mark.parametrize("count", [-1, 2.5, np.nan, np.inf, "3", None])
def test_a_count_must_be_a_count(count):
    with pytest.raises(tse.InputError, match="b01 must be a whole number"):
        tse.mcnemar_exact_p(count, 3)


@given(st.integers(0, 10_000), st.integers(1, 4), st.sampled_from(["robust", "subsample"]))
def test_the_interval_agrees_with_the_p_value(seed, h, method):
    a, b = np.random.default_rng(seed).random((2, 60)) < [[0.75], [0.5]]
    result = tse.mcnemar(a, b, h, method=method)
    assert (result.pvalue < 0.05) == (result.low > 0 or result.high < 0)
    assert result.estimate == approx(a.mean() - b.mean())


def test_the_exact_interval_covers_a_one_sided_difference():
    hits = np.random.default_rng(0).random((400, 100)) < 0.4
    results = [tse.mcnemar(row, np.zeros(100), method="subsample") for row in hits]
    assert np.mean([result.low <= 0.4 <= result.high for result in results]) >= 0.95


def test_one_long_run_of_hits_is_not_many_pieces_of_evidence():
    a, b = np.arange(60) < 20, np.zeros(60)
    assert tse.mcnemar(a, b, method="subsample").pvalue == tse.mcnemar_exact_p(20, 0)
    assert tse.mcnemar(a, b).pvalue > 0.05


def test_hits_must_be_zero_or_one():
    with pytest.raises(tse.InputError, match=r"hits_b has 0\.7 at position 1"):
        tse.mcnemar([1, 0, 1], [1, 0.7, 0])
