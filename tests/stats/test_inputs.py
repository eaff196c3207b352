import dataclasses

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


def shuffled(series, seed=1):
    return series.sample(frac=1, random_state=seed)


@pytest.mark.parametrize("index", [range(30), DATES.strftime("%Y-%m-%d"), DATES.strftime("%Y-%m-%d %H:%M+01:00")])
def test_it_does_not_matter_which_input_was_shuffled(index):
    a, b = pd.Series(A, index), pd.Series(B, index)
    for inputs in ((shuffled(a), b), (a, shuffled(b)), (shuffled(a), shuffled(b, 2))):
        assert tse.diebold_mariano(*inputs, h=3) == tse.diebold_mariano(A, B, h=3)


def test_row_numbers_left_over_from_sorting_a_frame_do_not_undo_the_sort():
    labels = shuffled(pd.Series(A)).index
    a, b, days = pd.Series(A, labels), pd.Series(B, labels), pd.Series(np.arange(30) // 2, labels)
    with pytest.raises(tse.InputError, match="reset_index"):
        tse.diebold_mariano(a, b)
    expected = tse.paired_bootstrap_diff_ci(A, B, 99, groups=days.to_numpy())
    assert tse.paired_bootstrap_diff_ci(a, b, 99, groups=days.sort_index()) == expected


@pytest.mark.parametrize(
    ("index", "periods"),
    [
        (pd.bdate_range("2024", periods=30).strftime("%Y-%m-%d"), 252),
        (pd.date_range("2024", periods=30, freq="SME"), 24),
        (pd.date_range("2024", periods=30, freq="2W"), 26),
        (pd.date_range("2024", periods=30, freq="4W"), 13),
        (pd.MultiIndex.from_product([["fund"], pd.date_range("2024", periods=30, freq="BME")]), 12),
        ([f"2024-{week:02}" for week in range(1, 31)], None),
    ],
)
def test_the_labels_say_how_long_a_year_is(index, periods):
    assert tse.sharpe_diff_bootstrap_ci(pd.Series(A, index), pd.Series(B, index), 99).periods_per_year == periods


STACKED = [DATES[:10].repeat(3), *(pd.MultiIndex.from_product([list("xyz"), own]) for own in (DATES[:10], range(10)))]


@pytest.mark.parametrize("index", STACKED)
@pytest.mark.parametrize(
    "test",
    [
        tse.diebold_mariano,
        tse.paired_bootstrap_diff_ci,
        tse.sharpe_diff_bootstrap_ci,
        tse.superior_predictive_ability,
        lambda a, b: tse.model_confidence_set({"a": a, "b": b}),
    ],
)
def test_rows_of_one_period_are_not_counted_as_separate_evidence(test, index):
    with pytest.raises(tse.InputError, match=r"30 rows have 10 labels.*within each date.*groups=.*tse\.compare"):
        test(pd.Series(A, index), pd.Series(B, index))


def test_labels_may_repeat_where_the_method_allows_for_it():
    a, b = pd.Series(A, STACKED[0]), pd.Series(B, STACKED[0])
    for options in ({"groups": a.index}, {"method": "iid"}):
        labelled, bare = (tse.paired_bootstrap_diff_ci(*pair, 99, **options) for pair in ((a, b), (A, B)))
        np.testing.assert_equal(dataclasses.asdict(labelled), dataclasses.asdict(bare))  # NaN equals NaN here
    assert tse.paired_fold_test(a, b, test_ratio=0.1) == tse.paired_fold_test(A, B, test_ratio=0.1)


@pytest.mark.parametrize("loss", [lambda error: max(error, 0), lambda error, forecast: error])
def test_a_loss_that_cannot_take_an_array_is_refused(loss):
    with pytest.raises(tse.InputError, match="one array of errors"):
        tse.diebold_mariano(A, B, loss=loss)


def test_a_result_given_in_place_of_its_numbers_is_refused():
    with pytest.raises(tse.InputError, match="only numbers"):
        tse.probabilistic_sharpe_ratio(tse.simulate_trading([1, -1, 1, 1], [0.1, 0.2, -0.1, 0.1]))
