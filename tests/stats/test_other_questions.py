"""Sharpe ratios, nested models, conditional ability, stability, direction and ranks."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import tsevaluate as tse

A, B, C = np.random.default_rng(0).normal(size=(3, 300))


@pytest.mark.parametrize("variance", ["ewc", "parzen"])
def test_constant_returns_have_no_sharpe_test(variance):
    result = tse.sharpe_diff_hac([0.1] * 9, A[:9], variance=variance)
    assert np.isnan([result.estimate, result.low, result.pvalue]).all()
    assert "never vary" in str(result)


@pytest.mark.parametrize("variance", ["ewc", "parzen"])
def test_leverage_is_no_difference_in_sharpe_ratio(variance):
    assert tse.sharpe_diff_hac(3 * A, A, variance=variance).pvalue == 1


def test_a_monthly_index_annualises_the_sharpe_ratio_and_leaves_p_alone():
    months = pd.period_range("2000-01", periods=300, freq="M")
    dated, plain = tse.sharpe_diff_hac(pd.Series(A, months), pd.Series(B, months)), tse.sharpe_diff_hac(A, B)
    assert (dated.low, dated.pvalue) == approx((plain.low * 12**0.5, plain.pvalue))


def test_clark_west_is_a_one_sided_test_of_the_adjusted_gap():
    actual, small, large = A, 0.1 * B, 0.1 * B + 0.2 * C
    adjusted = (actual - small) ** 2 - ((actual - large) ** 2 - (small - large) ** 2)
    expected = stats.ttest_1samp(adjusted, 0, alternative="greater").pvalue
    assert tse.clark_west(actual - small, actual - large, variance="hln").pvalue == approx(expected)


def test_giacomini_white_finds_regimes_that_cancel_on_average():
    storm = C > 0
    a, b = A * np.where(storm, 2, 1), B * np.where(storm, 1, 2)
    result = tse.giacomini_white(a, b, instruments=storm)
    assert result.pvalue < 0.001 and tse.diebold_mariano(a, b).pvalue > 0.05
    assert result.share_a == approx(np.mean(~storm))
    assert tse.giacomini_white(a, b, instruments=np.column_stack([storm, 1e6 * ~storm])).pvalue == approx(result.pvalue)


def test_giacomini_white_with_only_a_constant_is_diebold_mariano():
    assert tse.giacomini_white(A, B, 3, instruments=np.ones(300)).pvalue == approx(tse.diebold_mariano(A, B, 3).pvalue)


@pytest.mark.parametrize("test", [tse.giacomini_white, tse.fluctuation_test, tse.clark_west])
def test_identical_forecasts_give_p_of_one(test):
    assert test(A, A * 0.1 * 3 / 0.3).pvalue == 1


def test_the_classic_fluctuation_path_is_a_rolling_mean_over_the_full_sample_deviation():
    gaps = pd.Series(A**2 - B**2)
    result = tse.fluctuation_test(A, B, window=50, variance="newey-west")
    assert result.path == approx(gaps.rolling(50).mean().dropna().to_numpy() * 50**0.5 / gaps.std(ddof=0))
    assert tse.fluctuation_test(A, B, window=300, variance="newey-west").critical == approx(1.96, abs=0.06)


def test_a_lead_that_ended_is_dated():
    days = pd.date_range("2024-01-01", periods=300)
    result = tse.fluctuation_test(pd.Series(A, days), pd.Series(B * np.where(np.arange(300) < 150, 3, 1), days))
    assert result.ends[result.path < -result.critical][-1].month in (6, 7, 8)
    assert "In the latest, neither clearly leads" in str(result)
    assert (result.pvalue < 0.05) == (result.statistic > result.critical)


def test_always_calling_up_shows_no_skill_however_often_it_is_right():
    result = tse.pesaran_timmermann(np.ones(300), A + 2)
    assert result.hit_rate == result.expected > 0.9
    assert np.isnan(result.pvalue) and "undefined" in str(result)


def test_the_classic_direction_test_refuses_overlap():
    with pytest.raises(tse.InputError, match="overlap"):
        tse.pesaran_timmermann(A, B, 5, variance="independent")


def test_friedman_is_scipys_with_ties():
    losses = pd.DataFrame({"x": A, "y": B, "z": C + 1}).round()
    result = tse.friedman(losses)
    assert (result.statistic, result.pvalue) == approx(tuple(stats.friedmanchisquare(*losses.T.to_numpy())))
    assert sorted(result.leaders) == ["x", "y"]
    assert tse.friedman(np.ones((9, 3))).pvalue == 1
    with pytest.raises(tse.InputError, match="one row per series"):
        tse.friedman([[0.4, 0.6, 0.5]])


def test_a_constant_gap_is_only_as_sure_as_the_sign_test():
    a, b = np.arange(10.0) + 0.1, np.arange(10.0)
    assert tse.giacomini_white(a, b, loss="precomputed").pvalue == 2 / 2**9  # the first row is only an instrument
    path = tse.fluctuation_test(a, b, loss="precomputed", alpha=0.001)
    assert (path.pvalue, path.critical) == (2 / 2**10, np.inf)
    assert tse.plan_test(a[:3], b[:3]).origins_needed == 6


def test_giacomini_white_finds_a_gap_that_persists_more_often_than_with_the_raw_gap_as_instrument():
    from scipy.signal import lfilter

    found = np.zeros(2)
    for a, b in lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=(200, 2, 120))):
        raw = tse.giacomini_white(a[1:], b[1:], instruments=(a**2 - b**2)[:-1])
        found += [tse.giacomini_white(a, b).pvalue < 0.05, raw.pvalue < 0.05]
    assert found[0] > 1.5 * found[1] > 0
