import numpy as np
import pandas as pd
import pytest
from arch.bootstrap import MCS, SPA
from hypothesis import given
from hypothesis import strategies as st

import tsevaluate as tse
from benchmarks.calibration import bootstraps as calibration


def field(means, n=500, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, 1)) + rng.normal(means, 1, (n, len(means)))


def test_spa_agrees_with_arch_on_a_long_independent_sample():
    losses = field([0, -0.05, -0.02, 0, 0.02, 0.5], n=3000)
    oracle = SPA(losses[:, 0], losses[:, 1:], 5, 3000, "circular", seed=0)
    oracle.compute()
    result = tse.superior_predictive_ability(losses[:, 0], losses[:, 1:], block_length=5)
    assert result.pvalue == pytest.approx(oracle.pvalues["consistent"], abs=0.025)


def test_the_confidence_set_agrees_with_arch_on_a_long_independent_sample():
    losses = field([0, 0.02, 0.04, 0.06, 0.08, 0.3], n=3000)
    oracle = MCS(losses, 0.05, 3000, 5, bootstrap="circular", seed=0)
    oracle.compute()
    result = tse.model_confidence_set(losses, block_length=5)
    np.testing.assert_allclose(result.pvalues, oracle.pvalues.sort_index()["Pvalue"], atol=0.025)


def test_results_name_the_columns_of_a_frame():
    losses = pd.DataFrame(field([0, -0.5, 0, -1, 1]), columns=["old", "good", "same", "best", "bad"])
    assert tse.superior_predictive_ability(losses.pop("old")[::-1], losses).better == ["good", "best"]
    result = tse.model_confidence_set(losses)
    assert (result.included, result.excluded) == (["best"], ["good", "same", "bad"])
    assert 'the best of 4 models is "best"' in str(result)


def test_hopeless_models_do_not_hide_a_good_one():
    losses = field([0, -0.15, *[3] * 300])
    alone, crowded = (tse.superior_predictive_ability(losses[:, 0], losses[:, 1:k], block_length=8) for k in (2, 302))
    assert crowded.pvalue == pytest.approx(alone.pvalue, abs=1e-3)


def test_stepping_down_frees_a_model_from_the_stronger_ones():
    losses = field([0, -0.1, *[-3] * 20])
    alone, crowded = (tse.superior_predictive_ability(losses[:, 0], losses[:, 1:k], block_length=8) for k in (2, 22))
    assert crowded.pvalues[0] == pytest.approx(alone.pvalue, abs=1e-3)


@given(st.integers(0, 999), st.sampled_from([1e-30, 1.0, 1e30]), st.permutations(range(5)))
def test_neither_units_nor_column_order_matter(seed, unit, order):
    losses = field([0, 0.1, 0.2, 0.3, 0.4], n=80, seed=seed)
    for test in (
        lambda x, unit: tse.model_confidence_set(x * unit, n_boot=199),
        lambda x, unit: tse.superior_predictive_ability(losses.mean(axis=1) * unit, x * unit, n_boot=199),
    ):
        np.testing.assert_allclose(test(losses[:, order], unit).pvalues, test(losses, 1).pvalues[order], atol=0.0051)


def test_identical_models_tie():
    same = [1.0, 2, 3, 4]
    spa, confidence_set = tse.superior_predictive_ability(same, same), tse.model_confidence_set({"a": same, "b": same})
    assert (spa.pvalue, spa.better) == (1, [])
    assert (confidence_set.included, confidence_set.pvalues.tolist()) == (["a", "b"], [1, 1])
    assert "identical" in str(spa) and "identical" in str(confidence_set)


def test_a_copy_of_a_model_changes_nothing():
    losses = field([0, 0.1, 0.15])
    alone = tse.model_confidence_set(losses, block_length=8)
    copied = tse.model_confidence_set(np.column_stack([losses, losses[:, 1] * 3 / 3]), block_length=8)
    assert copied.identical == [[1, 3]]
    assert copied.pvalues.tolist() == alone.pvalues[[0, 1, 2, 1]].tolist()


def test_a_model_that_loses_by_the_same_amount_every_period_is_dropped():
    losses = np.arange(1.0, 9)[:, None] + [0, 0.1]
    assert tse.model_confidence_set(losses).included == [0]
    result = tse.superior_predictive_ability(losses[:, 1], losses[:, 0])
    assert (result.better, result.statistics[0], result.improvements[0]) == ([0], np.inf, pytest.approx(0.1))


def test_two_classifiers_that_differ_on_one_row_do_not_shield_a_bad_one():
    errors = np.random.default_rng(0).random((400, 3)) < [0.2, 0.2, 0.5]
    errors[:, 1] = errors[:, 0] ^ (np.arange(400) == 7)
    assert tse.model_confidence_set(errors).included == [0, 1]


@pytest.mark.parametrize("averages", [[0.4, 0.6, 0.5], [[0.4, 0.6, 0.5]]])
def test_one_row_of_average_losses_is_refused(averages):
    with pytest.raises(tse.InputError, match=r"1 observation.*minimum is 3.*one row per period and one column per"):
        tse.model_confidence_set(averages)


@pytest.mark.parametrize(("kind", "n", "h"), [("normal", 120, 5), ("AR(0.8)", 120, 1), ("skewed", 120, 12)])
def test_false_alarms_stay_within_the_limit_where_the_iid_bootstrap_fails(kind, n, h):
    data = calibration.equal_models(kind, n, h, 400)
    assert max(calibration.alarms(data, h, calibration.OURS, 400).values()) <= calibration.LIMIT
    assert calibration.alarms(data, h, {"iid": calibration.ON_REQUEST["Sharpe, iid"]}, 100)["iid"] > 20


def test_power_is_near_the_t_tests_on_independent_data():
    for name, ours, its in calibration.powers(600):
        assert its - ours <= 8, name


def test_a_constant_gap_between_two_models_is_only_as_sure_as_the_sign_test():
    losses = np.arange(8.0)[:, None] + [0, 0.1]
    assert tse.model_confidence_set(losses[:4]).pvalues.tolist() == [1, 1 / 8]
    assert tse.superior_predictive_ability(losses[:4, 1], losses[:4, 0]).pvalue == 1 / 16


def test_one_model_of_many_that_is_always_right_on_six_cases_may_be_lucky():
    misses = np.random.default_rng(0).integers(2, size=(6, 20))
    misses[:, 0] = 0
    assert tse.superior_predictive_ability(np.ones(6), misses).pvalues[0] == 20 / 64


def test_a_model_whose_losses_cancel_in_every_block_does_not_make_another_look_better():
    benchmark, luck = np.zeros(100), np.random.default_rng(0).normal(size=100)
    losses = np.column_stack([np.tile([0.0, 1.0], 50), luck - luck.mean() - 0.01])
    assert tse.superior_predictive_ability(benchmark, losses, n_boot=199, block_length=4).pvalue > 0.3


def test_numbered_rows_out_of_order_are_refused_only_where_order_matters_and_nothing_settles_it():
    losses = pd.DataFrame(field([0, -0.5, 0]), columns=["old", "good", "same"])
    old, shuffled = losses.pop("old"), losses.sample(frac=1, random_state=0)
    expected = tse.superior_predictive_ability(old, losses, n_boot=199).pvalues.tolist()
    for table in (shuffled, dict(shuffled.items())):
        assert tse.superior_predictive_ability(old, table, n_boot=199).pvalues.tolist() == expected
    with pytest.raises(tse.InputError, match="which row is the earliest"):
        tse.model_confidence_set(shuffled)
    for test in (
        lambda table: tse.mcnemar(table["good"] > 0, table["same"] > 0, method="subsample"),
        lambda table: tse.pesaran_timmermann(table["good"], table["same"], variance="independent"),
    ):
        assert test(shuffled).pvalue == pytest.approx(test(losses).pvalue)
