import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from sklearn.model_selection import KFold, RepeatedKFold

import tsevaluate as tse

A, B = np.random.default_rng(0).normal(size=(2, 10))
ROWS = np.zeros(100)


def test_the_plain_test_is_scipys_and_the_default_is_wider():
    plain = stats.ttest_rel(A, B)
    assert tse.paired_fold_test(A, B, method="paired-t").pvalue == approx(plain.pvalue)
    assert tse.paired_fold_test(A, B).statistic == approx(plain.statistic * np.sqrt(0.1 / (0.1 + 1 / 9)))


def test_the_ratio_comes_from_the_folds():
    folds = RepeatedKFold(n_splits=5, n_repeats=2, random_state=0).split(ROWS)
    assert tse.paired_fold_test(A, B, folds_a=folds).test_ratio == 0.25


def test_folds_that_differ_are_refused():
    with pytest.raises(tse.InputError, match="Fold 0 holds different rows"):
        tse.paired_fold_test(
            A, B, folds_a=KFold(10).split(ROWS), folds_b=KFold(10, shuffle=True, random_state=0).split(ROWS)
        )
    with pytest.raises(tse.InputError, match="different labels"):
        tse.paired_fold_test(pd.Series(A), pd.Series(B, range(1, 11)))
    with pytest.raises(tse.InputError, match="has 5 folds"):
        tse.paired_fold_test(A, B, folds_a=KFold(5).split(ROWS))


def test_seeds_are_reported_apart_and_add_no_evidence():
    seeded, single = tse.paired_fold_test(A[:, None] + [-0.1, 0, 0.1], B), tse.paired_fold_test(A, B)
    assert (seeded.n, seeded.pvalue, seeded.seed_spread_a) == approx((10, single.pvalue, 0.1))
    assert seeded.seed_spread_b is None
    assert "between seeds is 0.1 for a" in str(seeded)


def test_repeats_of_k_fold_are_not_taken_for_more_folds():
    a, b = np.tile(A, 5), np.tile(B, 5)
    assert tse.paired_fold_test(a, b).test_ratio == 1 / 9
    assert tse.paired_fold_test(*(pd.Series(x, np.arange(50) % 5) for x in (a, b))).test_ratio == 1 / 4


def test_a_constant_gap_over_three_folds_may_be_luck():
    assert tse.paired_fold_test(A[:3] + 0.1, A[:3]).pvalue == 1 / 4
