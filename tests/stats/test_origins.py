import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

import tsevaluate as tse
from tsevaluate.stats.multiple_testing import benjamini_hochberg
from tsevaluate.stats.origins import group_starts, merged_groups, origin_test, typical_overlap, window_reach
from tsevaluate.stats.planning import detectable_difference, more_origins_needed
from tsevaluate.stats.reference import MovingAverage


def of_gains(gains, overlap=1, **options):
    n, mean = len(gains), gains.mean(axis=0)
    defaults = {"weights": np.ones(n), "reach": np.full(n, overlap), "alpha": 0.05}
    return origin_test(mean, (gains - mean) / n, **defaults | options)


def overlapping(n, overlap, simulations, seed=0):
    shocks = np.random.default_rng(seed).normal(size=(n + overlap - 1, simulations))
    return sum(shocks[lag : lag + n] for lag in range(overlap)) / overlap**0.5


@pytest.mark.parametrize("statistic", [0.01, 0.5, 3, 1e3, 1e9])
def test_without_overlap_the_exact_reference_is_students_t(statistic):
    assert MovingAverage(9, 1, 3).tail(statistic) == approx(2 * stats.t.sf(statistic, 3), rel=1e-7, abs=0)


@pytest.mark.parametrize(("n", "overlap"), [(2, 4), (3, 4), (6, 4), (12, 4), (20, 30)])
def test_with_few_origins_p_values_are_uniform_under_overlap(n, overlap):
    test = of_gains(overlapping(n, overlap, 5000), overlap, skew=False)
    assert test.few_origins
    assert stats.kstest(test.pvalue, "uniform").pvalue > 0.001


@pytest.mark.parametrize("alpha", [0.9, 0.05, 1e-6, 1e-30])
def test_the_critical_value_inverts_the_tail(alpha):
    reference = MovingAverage(6, 4, 3)
    assert reference.tail(reference.critical(alpha)) == approx(alpha, rel=1e-7, abs=0)


@given(st.integers(0, 9999), st.integers(2, 40), st.integers(1, 6), st.booleans(), st.sampled_from([0.3, 0.05, 1e-3]))
def test_the_interval_and_the_p_value_never_disagree(seed, n, overlap, standing, alpha):
    rng = np.random.default_rng(seed)
    own, other = rng.exponential(size=(2, n, 60)) / n
    gains = n * (other - own) + np.sinh(np.linspace(-5, 5, 60))
    test = of_gains(gains, overlap, weights=rng.uniform(1, 3, n), alpha=alpha, standing=standing, costly=(own, other))
    assert np.array_equal(test.pvalue < alpha, (test.low > 0) | (test.high < 0))


def test_columns_are_tested_as_they_would_be_alone():
    gains = np.random.default_rng(0).exponential(size=(30, 4)) - 0.8
    options = {"weights": np.arange(1, 31) ** 2, "rows": np.ones(30)}
    many, one = of_gains(gains, 2, **options), of_gains(gains[:, 2], 2, **options)
    assert (one.low, one.high, one.pvalue) == approx((many.low[2], many.high[2], many.pvalue[2]))


def test_five_origins_give_the_plain_t_test():
    test = of_gains(np.array([1.0, 3, -1, 2, 0]))
    assert (test.n, test.pvalue) == approx((5, 0.230), abs=5e-4)


def test_rounding_is_not_evidence():
    dust = 1e-16 * np.arange(1, 9)
    same, apart = of_gains(dust, noise=1e-14), of_gains(0.1 + dust, noise=1e-14)
    assert (same.estimate, same.low, same.high, same.pvalue) == (0, 0, 0, 1)
    assert (apart.low, apart.high, apart.standard_error) == (apart.estimate, apart.estimate, 0)


def test_tiny_origins_beside_one_large_one_are_one_draw():
    test = of_gains(np.arange(21.0), weights=np.array([1] * 20 + [1000]))
    assert test.n == 1
    assert np.isnan([test.low, test.high, test.pvalue, detectable_difference(test)]).all()


def test_uneven_origins_merge_into_groups_of_like_weight():
    weights = np.array([1.0] * 20 + [20] * 5)
    assert np.add.reduceat(weights, group_starts(weights)).tolist() == approx([20] * 6, abs=3)


def test_a_reach_cut_short_by_the_end_of_the_data_gives_the_same_overlap():
    gains = overlapping(12, 4, 1)[:, 0]
    assert of_gains(gains, reach=np.minimum(4, np.arange(12, 0, -1))) == of_gains(gains, 4)


def test_skew_widens_only_the_bound_that_it_works_against():
    gains = 1 - np.random.default_rng(0).exponential(size=30)
    plain, skewed = of_gains(gains, skew=False), of_gains(gains)
    critical = stats.t.ppf(0.975, plain.dof)
    extra = -stats.skew(gains) * (2 * critical**2 + 1) / (6 * 30**0.5)
    assert (skewed.low, skewed.high) == approx((plain.low - extra * plain.standard_error, plain.high))


def test_a_sample_that_misses_the_costly_tail_does_not_flatter_the_bolder_model():
    shortage = np.random.default_rng(0).normal(size=(12, 4000)).clip(0.5) - 0.5
    shortage /= shortage.mean()
    gains, costly = 1 - shortage, (shortage / 12, np.zeros((12, 1)))
    assert np.mean(of_gains(gains).low > 0) > 0.07
    assert np.mean(of_gains(gains, costly=costly).low > 0) < 0.04


def test_a_steady_relative_gain_on_a_growing_series_is_not_noise():
    size = 30 ** np.linspace(0, 1, 26)
    gains = size * np.random.default_rng(0).normal(1, 0.2, 26)
    assert of_gains(gains, weights=size).low < 0 < of_gains(gains, weights=size, rows=np.ones(26)).low


def test_a_standing_review_holds_its_rate_over_every_look():
    gains = overlapping(100, 1, 2000)
    ever = {
        standing: np.any([of_gains(gains[:n], standing=standing).low > 0 for n in range(2, 101)], axis=0).mean()
        for standing in (True, False)
    }
    assert ever[True] <= 0.025 and ever[False] > 0.15
    assert np.mean(of_gains(gains + 0.6, standing=True).low > 0) > 0.8


def test_a_clear_gain_in_every_origin_survives_a_large_field():
    gains = 1 + overlapping(30, 1, 1000) * 0.5
    assert np.mean(of_gains(gains[:, gains.min(axis=0) > 0], alpha=0.05 / 40).low > 0) > 0.95
    assert np.mean(of_gains(gains - 1, alpha=0.05 / 40).low > 0) < 0.005


def test_a_gain_that_swells_and_shrinks_with_the_seasons_is_still_a_gain():
    assert of_gains(1 + 0.5 * np.cos(np.linspace(0, np.pi, 26))).low > 0


def test_benjamini_hochberg_is_scipys():
    pvalues = np.random.default_rng(0).random(50) ** 3
    assert benjamini_hochberg(pvalues) == approx(stats.false_discovery_control(pvalues))


@pytest.mark.parametrize(("n", "h"), [(30, 1), (200, 1), (12, 4), (200, 5)])
def test_a_detectable_difference_is_found_about_as_often_as_planned(n, h):
    gains = overlapping(n, h, 3000)
    planned = np.sqrt(np.mean(detectable_difference(of_gains(gains, h)) ** 2))
    assert np.mean(of_gains(gains + planned, h, skew=False).low > 0) == approx(0.8, abs=0.05)


def test_origins_needed_approach_the_textbook_sample_size():
    gains = overlapping(1000, 1, 1)[:, 0]
    gains /= of_gains(gains).standard_error * 1000**0.5
    plan = tse.plan_test(gains, np.zeros(len(gains)), difference=0.01)
    assert plan.origins_needed == approx((stats.norm.ppf(0.975) + stats.norm.ppf(0.8)) ** 2 / 0.01**2, rel=0.02)
    assert more_origins_needed(of_gains(gains), 0.01) == approx(plan.origins_needed - len(gains), abs=1)
    assert tse.plan_test(gains, gains).origins_needed is None


@given(st.integers(0, 10**6), st.integers(2, 12))
@settings(max_examples=40, derandomize=True, deadline=None)
def test_rows_of_origins_are_each_merged_as_they_would_be_alone(seed, count):
    rng = np.random.default_rng(seed)
    weights, origins = 0.5 ** rng.integers(0, 3, (5, count)), rng.integers(1, 4, (5, count)).cumsum(axis=1)
    ends = origins + rng.integers(1, 9, origins.shape)
    groups, reach = merged_groups(weights), window_reach(origins, ends)
    overlaps = typical_overlap(weights, reach, groups[:, -1:] + 1)
    for row, own in enumerate(origins):
        to_come = own[-1] + np.median(np.diff(own)) * np.arange(1, 9)
        assert reach[row].tolist() == [(np.append(own[at:], to_come) < end).sum() for at, end in enumerate(ends[row])]
        assert groups[row].tolist() == merged_groups(weights[row]).tolist()
        assert overlaps[row] == typical_overlap(weights[row], reach[row], groups[row, -1] + 1)
