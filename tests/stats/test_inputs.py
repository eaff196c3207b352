import numpy as np
import pandas as pd
import polars as pl
import pytest

import tsevaluate as tse
from tsevaluate.stats.inputs import pair, read

A, B = np.random.default_rng(0).normal(size=(2, 30))
DATES = pd.date_range("2024-01-01", periods=30)


def test_series_pair_by_label_and_dates_are_put_in_order():
    a, b = pd.Series(A, DATES).sample(frac=1, random_state=1), pd.Series(B, DATES).sample(frac=1, random_state=2)
    assert tse.diebold_mariano(a, b) == tse.diebold_mariano(A, B)


def test_a_bare_array_follows_its_labelled_partner_into_time_order():
    a, b = pair(pd.Series(A, DATES)[::-1], B[::-1])
    assert (a.values.tolist(), b.values.tolist()) == (A.tolist(), B.tolist())


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, dict])
def test_columns_pair_by_name(frame):
    a, b = pair(frame({"x": A, "y": B}), frame({"y": B, "x": A}))
    assert a.names == b.names == ("x", "y")
    assert np.array_equal(a.values, b.values)


def test_one_series_is_set_against_every_column():
    result = tse.diebold_mariano(A, pd.DataFrame({"same": A, "other": B}))
    assert result.column("same").pvalue == 1
    assert result.column("other").pvalue == pytest.approx(tse.diebold_mariano(A, B).pvalue)


def test_small_integers_do_not_wrap_round():
    assert read({"x": np.array([200, 100], np.uint8)})[0].values.dtype == np.float64


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        (A, B[1:], "err_a has 30 rows and err_b has 29"),
        (pd.Series(A), pd.Series(B, range(1, 31)), 'only err_a has "0"; only err_b has "30"'),
        (pd.Series(A[:3], [1, 1, 2]), pd.Series(B[:3], [1, 2, 2]), 'repeats the label "1"'),
        ([1, None, 3], [1, 2, 3], "err_a has a missing value at position 1"),
        ([1, 2, 3], pd.Series([1, 2, None], list("xyz"), dtype="Int64"), 'missing value at label "z"'),
        (pl.Series([1, None, 3]), [1, 2, 3], "missing value at position 1"),
        (np.ma.array([1, 2, 3], mask=[0, 1, 0]), [1, 2, 3], "missing value"),
        (pd.DataFrame({"x": [1, 2], "y": [1, np.inf]}), [1, 2], 'infinite value at label "1", column "y"'),
        ([1e200, 1], [1, 2], "beyond"),
        ([1e100, 1], [1, 2], "too large"),
        (["a", "b"], [1, 2], "only numbers"),
        (pd.Series(DATES), B, "only numbers"),
        (pl.DataFrame({"day": DATES, "x": A}), B, "only numbers"),
        ([[1, 2], [3]], [1, 2], "only numbers"),
        ([], [], "shape"),
        (np.ones((3, 2, 2)), np.ones((3, 2, 2)), "shape"),
        (np.ones((5, 2)), np.ones((5, 3)), "2 columns"),
        ({"x": A}, {"y": A}, "different columns"),
        ([1], [2], "1 observation cannot"),
    ],
)
def test_bad_arrays_are_refused_with_the_cause(a, b, message):
    with pytest.raises(tse.InputError, match=message):
        tse.diebold_mariano(a, b)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *[({"h": h}, "h must be a whole number") for h in (0, -1, 1.5, True, "2", None, np.nan)],
        *[({"alpha": alpha}, "between 0 and 1") for alpha in (0, 1, 5, np.nan, "0.05")],
        ({"h": 30}, "minimum is 31"),
        ({"h": 11, "variance": "subsample"}, "minimum is 33"),
        ({"variance": "newey_west"}, 'Did you mean "newey-west"'),
        ({"alternative": "two.sided"}, 'Did you mean "two-sided"'),
        ({"loss": "squares"}, 'Did you mean "squared"'),
        ({"loss": np.mean}, "one value for each error"),
        ({"loss": lambda error: np.where(error > 0, error, np.nan)}, "The loss of err_a has a missing value"),
    ],
)
def test_bad_options_are_refused_with_the_cause(options, message):
    with pytest.raises(tse.InputError, match=message):
        tse.diebold_mariano(A, B, **options)
