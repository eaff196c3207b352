import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score

import tsevaluate as tse


def test_six_groups_with_two_held_out_give_15_splits_and_5_paths():
    cv, rows = tse.CombinatorialPurgedCV(6, 2, purge=2), np.arange(60.0)
    tests = [test for _, test in cv.split(rows)]
    assert (len(tests), cv.get_n_splits(), cv.n_paths) == (15, 15, 5)
    np.testing.assert_array_equal(cv.paths([rows[test] for test in tests], rows), np.tile(rows[:, None], 5))


@given(st.integers(60, 90), st.integers(5, 7), st.integers(1, 2), st.integers(0, 3), st.integers(0, 3))
def test_exactly_the_rows_whose_labels_touch_a_test_are_kept_out(n, groups, held, purge, embargo):
    dates = np.random.default_rng(n).permutation(np.repeat(np.arange(n), 2))
    for train, test in tse.CombinatorialPurgedCV(groups, held, purge=purge, embargo=embargo).split(dates, groups=dates):
        gaps = dates[:, None] - dates[test]
        np.testing.assert_array_equal(train, np.flatnonzero(((gaps < -purge) | (gaps > purge + embargo)).all(axis=1)))


def test_scikit_learn_takes_it_as_a_cv():
    x = np.random.default_rng(0).normal(size=(60, 1))
    scores = cross_val_score(LinearRegression(), x, 2 * x[:, 0], cv=tse.CombinatorialPurgedCV(purge=1))
    assert scores.tolist() == pytest.approx([1] * 15)


def test_too_many_splits_are_refused_at_once():
    with pytest.raises(tse.InputError, match="fewer groups"):
        tse.CombinatorialPurgedCV(60, 30, purge=0)
