import tracemalloc

import numpy as np
import pandas as pd
import pytest
from arch.bootstrap import IIDBootstrap, StationaryBootstrap
from hypothesis import given
from hypothesis import strategies as st

import tsevaluate as tse
from tsevaluate.stats import annual
from tsevaluate.stats.bootstrap import resampled_groups
from tsevaluate.stats.influence import mean_difference, sharpe_ratio
from tsevaluate.stats.intervals import bootstrap_paths, bootstrap_t
from tsevaluate.stats.resampling import Draws, sum_deviation

BOTH = pytest.mark.parametrize("test", [tse.paired_bootstrap_diff_ci, tse.sharpe_diff_bootstrap_ci])
METHODS = pytest.mark.parametrize("method", ["stationary", "iid", "subsample"])


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(0.1, 1, shape)


def figures(result):
    return np.array([result.estimate, result.low, result.high, result.pvalue])


def sharpe(returns):
    return returns.mean() / returns.std(ddof=1)


@BOTH
@METHODS
@given(seed=st.integers(0, 999), shift=st.floats(-0.8, 0.8), alpha=st.sampled_from([0.05, 0.1, 0.3]))
def test_the_pvalue_is_below_alpha_exactly_when_the_interval_leaves_out_zero(test, method, seed, shift, alpha):
    a, b = noise(2, 60, seed=seed)
    result = test(a**2 - 1 + shift, b, 199, alpha, h=2, method=method)
    assert (result.pvalue < alpha) == (result.low > 0 or result.high < 0)


@BOTH
@METHODS
def test_swapping_the_inputs_mirrors_the_result(test, method):
    a, b = noise(2, 90)
    one, other = test(a, b, 499, h=3, method=method), test(b, a, 499, h=3, method=method)
    np.testing.assert_allclose(figures(one), [-other.estimate, -other.high, -other.low, other.pvalue])


@BOTH
@METHODS
def test_every_column_gets_the_result_that_it_would_alone(test, method):
    a, b = noise(80, 6), noise(80, seed=1)
    settings = {"method": method, "block_length": 4 if method == "stationary" else None}
    together = test(pd.DataFrame(a, columns=list("uvwxyz")), b, 299, **settings)
    np.testing.assert_allclose(figures(together.column("x")), figures(test(a[:, 3], b, 299, **settings)))


@BOTH
def test_the_seed_alone_decides_the_draws(test):
    a, b = noise(2, 100)
    assert test(a, b, seed=3) == test(a, b, seed=3)
    assert test(a, b, seed=3).low != test(a, b, seed=4).low


@pytest.mark.parametrize(
    ("test", "statistic"), [(tse.paired_bootstrap_diff_ci, np.mean), (tse.sharpe_diff_bootstrap_ci, sharpe)]
)
def test_the_iid_interval_matches_arch(test, statistic):
    a, b = noise(2, 200)
    expected = IIDBootstrap(a, b, seed=0).conf_int(lambda x, y: statistic(x) - statistic(y), 5000, "percentile")[:, 0]
    result = test(a, b, method="iid")
    assert result.estimate == pytest.approx(statistic(a) - statistic(b))
    np.testing.assert_allclose([result.low, result.high], expected, atol=0.015)


def test_with_many_blocks_a_users_statistic_gets_the_percentile_interval_that_arch_gives():
    a, b = noise(2, 200)
    expected = StationaryBootstrap(5, a, b, seed=0).conf_int(lambda x, y: x.std() - y.std(), 3000, "percentile")[:, 0]
    result = tse.paired_bootstrap_diff_ci(a, b, 2999, block_length=5, statistic=np.std)
    np.testing.assert_allclose([result.low, result.high], expected, atol=0.015)


def test_the_estimated_sharpe_difference_of_real_returns_equals_ledoit_and_wolfs(data, reference):
    records = [record for record in reference("sharpe_difference") if record["args"].get("block", 0) > 1]
    assert len(records) == 3
    for record in records:
        path = data / record["file"]
        frame = (pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path))[[*record["columns"].values()]]
        frame = frame.pct_change().dropna() if "transform" in record["args"] else frame
        result = tse.sharpe_diff_bootstrap_ci(*frame.to_numpy().T, n_boot=99)
        assert result.estimate == pytest.approx(record["result"]["difference"], rel=1e-10)


@BOTH
@METHODS
def test_identical_series_are_never_significant(test, method):
    result = test([1, 2, 3, 4], [1, 2, 3, 4], method=method)
    assert (result.estimate, result.pvalue) == (0, 1) and result.low <= 0 <= result.high
    assert "identical" in str(result)


@pytest.mark.parametrize("settings", [{}, {"method": "iid"}, {"method": "subsample"}, {"statistic": np.mean}])
@pytest.mark.parametrize("n", [4, 8])
def test_a_constant_gap_gets_the_answer_that_diebold_mariano_gives(n, settings):
    b = np.arange(1.0, n + 1)
    result = tse.paired_bootstrap_diff_ci(b + 0.1, b, 999, **settings)
    np.testing.assert_allclose(figures(result), figures(tse.diebold_mariano(b + 0.1, b, loss="precomputed")))
    assert result.pvalue == 2 / 2**n
    assert result.standard_error == 0 and "never varies" in result.note


def test_one_constant_offset_leaves_the_others_their_interval():
    gaps = 5 + noise(15) / 10
    gaps[::3] = 5
    result = tse.paired_bootstrap_diff_ci(gaps, np.zeros(15), 999, h=3, method="subsample")
    assert np.isnan(result.offsets[0].low)
    assert result.low > 0 and result.pvalue < 0.05


def test_consecutive_groups_are_not_taken_as_independent():
    days = np.convolve(noise(309), np.ones(10), "valid")
    rows = np.repeat(np.arange(300), 2)
    grouped = tse.paired_bootstrap_diff_ci(days[rows], np.zeros(600), 299, groups=rows)
    np.testing.assert_allclose(figures(grouped), figures(tse.paired_bootstrap_diff_ci(days, np.zeros(300), 299)))
    assert grouped.block_length > 10


def test_a_users_statistic_holds_its_level_on_a_short_overlapping_sample():
    sums = np.lib.stride_tricks.sliding_window_view(noise(200, 2, 44), 5, axis=2).sum(axis=3)
    pvalues = [tse.paired_bootstrap_diff_ci(*pair, 99, h=5, statistic=np.ndarray.mean).pvalue for pair in sums]
    assert np.mean(np.array(pvalues) < 0.05) < 0.09


def test_simultaneous_intervals_make_up_for_the_cuts_only_where_the_rows_do_overlap():
    white = noise(511, 3)
    overlapping = np.lib.stride_tricks.sliding_window_view(white, 12, axis=0).sum(axis=2)
    draws = Draws(500, 25, 99, 0, even=True)
    for values, kept in ((white[:500], 1), (overlapping, draws.share_kept(12))):
        gaps = mean_difference(values, np.zeros((500, 1)))
        found = bootstrap_t(gaps, h=12, n_boot=99, block_length=25, simultaneous=True).standard_error
        assert found == pytest.approx(sum_deviation(gaps.influence, draws) / 500 / kept**0.5, rel=0.02)


@METHODS
def test_rounding_is_not_evidence(method):
    a = noise(300) + 5
    assert tse.paired_bootstrap_diff_ci(a * (1 + 2e-16), a, method=method).pvalue == 1
    assert tse.paired_bootstrap_diff_ci(*noise(2, 50) * 1e-170, method=method).pvalue == 1
    assert tse.sharpe_diff_bootstrap_ci(3 * a, a, method=method).pvalue == 1


@METHODS
def test_constant_returns_leave_the_sharpe_test_undefined(method):
    result = tse.sharpe_diff_bootstrap_ci([0.1, 0.1, 0.1], [0.1, 0.3, -0.2], method=method)
    assert np.isnan(figures(result)).all()
    assert "never vary" in str(result)


def test_three_discordant_hits_give_a_finite_interval_and_no_verdict():
    result = tse.paired_bootstrap_diff_ci(np.isin(np.arange(200), [20, 90, 150]), np.zeros(200))
    assert -0.05 < result.low <= 0 < result.high < 0.1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        *(({"block_length": length}, f"is {length}.*from 1 to 50") for length in (0, 0.4, 80, np.nan)),
        ({"block_length": 3, "method": "iid"}, "belongs to"),
        ({"method": "stationery"}, 'Did you mean "stationary"'),
        ({"h": 17}, "minimum is 51"),
        ({"n_boot": 50, "alpha": 0.01}, "at least 100"),
        ({"seed": -1}, "seed"),
        ({"groups": [1] * 49}, "groups has 49"),
        ({"groups": [1, 2] * 25}, "2 groups"),
        ({"groups": [None, *range(49)]}, "no label at position 0"),
    ],
)
@BOTH
def test_bad_settings_are_refused_by_name(test, settings, message):
    with pytest.raises(tse.InputError, match=message):
        test(*noise(2, 50), **settings)


@pytest.mark.parametrize("settings", [{}, {"method": "iid"}, {"statistic": np.mean}, {"method": "subsample", "h": 2}])
def test_copies_of_a_row_within_its_group_add_no_evidence(settings):
    a, b = noise(2, 40)
    rows = np.tile(np.arange(40), 5)
    alone = tse.paired_bootstrap_diff_ci(a, b, 299, groups=np.arange(40), **settings)
    copied = tse.paired_bootstrap_diff_ci(a[rows], b[rows], 299, groups=[f"day {row}" for row in rows], **settings)
    np.testing.assert_allclose(figures(copied), figures(alone))


def test_groups_of_unequal_size_are_drawn_whole():
    codes, draws = np.array([0, 1, 0, 2, 2, 2, 3]), Draws(4, 1.0, 20, 0)
    for rows, drawn in zip(resampled_groups(codes, draws), np.concatenate(list(draws.indices())), strict=True):
        assert rows.tolist() == [row for group in drawn for row in np.flatnonzero(codes == group)]


def test_series_and_their_groups_pair_by_label():
    days = pd.date_range("2024-01-01", periods=60)
    a, b, weeks = (pd.Series(values, days) for values in (*noise(2, 60), np.arange(60) // 7))
    shuffled = [series.sample(frac=1, random_state=seed) for seed, series in enumerate((a, b, weeks))]
    expected = tse.paired_bootstrap_diff_ci(a, b, groups=weeks)
    assert tse.paired_bootstrap_diff_ci(*shuffled[:2], groups=shuffled[2]) == expected


def test_subsampling_shows_every_offset():
    a, b = noise(2, 100)
    result = tse.paired_bootstrap_diff_ci(a, b, 499, h=4, method="subsample")
    assert [each.estimate for each in result.offsets] == pytest.approx([(a - b)[at::4].mean() for at in range(4)])


@pytest.mark.parametrize(
    ("index", "periods"),
    [
        (pd.bdate_range("2024-01-01", periods=60).delete([10, 33]), 252),
        (pd.date_range("2024-03-01", periods=60, tz="Asia/Tokyo"), 365),
        (pd.date_range("2024-10-01", periods=24 * 40, freq="h", tz="Europe/Berlin"), 8760),
        (pd.date_range("2024-01-01", periods=60, freq="W"), 52),
        (pd.date_range("2020-01-01", periods=60, freq="BME"), 12),
        (pd.period_range("2000Q1", periods=60, freq="Q"), 4),
        (pd.Timestamp("2020") + pd.to_timedelta(np.random.default_rng(0).geometric(0.2, 60).cumsum(), "D"), None),
        (pd.RangeIndex(60), None),
    ],
)
def test_a_sharpe_ratio_is_annual_only_where_the_index_states_the_year(index, periods):
    a, b = noise(2, len(index))
    dated, bare = tse.sharpe_diff_bootstrap_ci(pd.Series(a, index), b, 199), tse.sharpe_diff_bootstrap_ci(a, b, 199)
    assert dated.periods_per_year == annual.of_index(index) == periods
    np.testing.assert_allclose(figures(dated), figures(bare) * [*[np.sqrt(periods or 1)] * 3, 1])


def test_the_sharpe_influence_is_the_slope_of_the_ratio_in_its_sums():
    """The formula is the large-sample one, which is out by about one part in n."""
    returns = noise(200, 3)
    metric = tse.Metric("sharpe", [], lambda mean, square: mean / np.sqrt((square - mean**2) * 200 / 199))
    by_slopes = metric.influence(np.stack([np.ones_like(returns), returns, returns**2]))
    np.testing.assert_allclose(200 * by_slopes, sharpe_ratio(returns).influence, rtol=0.01, atol=0.002)


def test_simultaneous_intervals_are_wider_and_agree_with_their_pvalues():
    gaps = mean_difference(noise(400, 300) + np.linspace(-0.5, 0.5, 300), noise(400, 1, seed=1))
    alone, together = (bootstrap_t(gaps, n_boot=499, simultaneous=flag) for flag in (False, True))
    assert np.mean((together.high - together.low) / (alone.high - alone.low)) > 1.4
    assert 0 < np.sum(together.pvalue < 0.05) < np.sum(alone.pvalue < 0.05)
    assert ((together.pvalue < 0.05) == ((together.low > 0) | (together.high < 0))).all()


def test_path_intervals_are_the_order_statistics_of_a_plain_loop():
    def drawdown(returns):
        wealth = returns.cumsum(axis=-1)
        return (np.maximum.accumulate(wealth, axis=-1) - wealth).max(axis=-1)

    returns = noise(100)
    result = bootstrap_paths([returns], drawdown, n_boot=399, block_length=5)
    ordered = sorted(drawdown(returns[rows]) for chunk in Draws(100, 5, 399, 0).indices() for rows in chunk)
    assert (result.estimate, result.low, result.high) == (drawdown(returns), ordered[9], ordered[-10])


def test_memory_stays_a_small_multiple_of_a_million_observations():
    a, b = noise(2, 10**6)
    tracemalloc.start()
    tse.sharpe_diff_bootstrap_ci(a, b)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150e6


def test_a_stretch_widens_a_path_interval_about_its_estimate():
    costs = np.random.default_rng(0).exponential(size=100)
    plain, wide = (bootstrap_paths([costs], lambda x: x.mean(axis=1), n_boot=199, stretch=k) for k in (1, 2))
    np.testing.assert_allclose([wide.low, wide.high], 2 * np.array([plain.low, plain.high]) - costs.mean())
