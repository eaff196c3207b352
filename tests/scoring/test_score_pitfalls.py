"""Faults that users of other tools have met, each cut down to a tiny input."""

import numpy as np
import polars as pl
import pytest

import tsevaluate as tse


def table(**columns):
    return pl.DataFrame({"time": range(1, len(columns["actual"]) + 1)} | columns, strict=False)


def quantiles(actual, levels):
    rows = [(t, y, "v1", level, value) for t, y in enumerate(actual, 1) for level, value in levels.items()]
    return pl.DataFrame(rows, ["time", "actual", "model", "quantile", "forecast"], orient="row")


def test_a_model_cannot_win_by_skipping_the_hard_rows():
    frame = table(actual=[10, 20, 30, 40], A=[11, 22, 33, 48], B=[12, 23, None, None])
    with pytest.warns(tse.LeftOutWarning, match='"B" has no forecast on 2 of 4 rows'):
        assert tse.score(frame, "mae").rows() == [("A", 1.5), ("B", 2.5)]


def test_a_constant_history_is_left_out_of_mase_and_named():
    history = pl.DataFrame({"series": [*"aaabbb"], "time": [1, 2, 3] * 2, "actual": [5, 5, 5, 2, 4, 6]})
    frame = pl.DataFrame({"series": [*"ab"], "time": [4, 4], "actual": [5, 8], "v1": [6, 9]})
    with pytest.warns(tse.LeftOutWarning, match='series "a"'):
        assert tse.score(frame, "mase", history=history)["mase"].to_list() == [0.5]
        np.testing.assert_equal(tse.score(frame, "mase", "series", history=history)["mase"].to_list(), [np.nan, 0.5])


def test_the_scale_stops_at_the_origin():
    frame = pl.DataFrame({"origin": [3], "time": [4], "actual": [30], "v1": [26]})
    assert tse.score(frame, "mase", history=table(actual=[10, 12, 14, 30, 50]))["mase"][0] == 2


def test_a_gap_shifts_neither_the_scale_nor_the_season():
    history = pl.DataFrame({"time": [1, 2, 3, 5, 6], "actual": [10, 12, 14, 30, 32]})
    frame = pl.DataFrame({"origin": [6], "time": [7], "actual": [20], "v1": [23]})
    assert tse.score(frame, "mase", history=history)["mase"][0] == 1.5
    assert tse.score(frame, "bias", history=history, models="seasonal_naive", season=4)["bias"][0] == 14 - 20


def test_zero_actuals_are_counted_out_of_mape_and_kept_in_wape():
    with pytest.warns(tse.LeftOutWarning, match="1 of 3 rows"):
        scores = tse.score(table(actual=[0, 0, 50], v1=[5, 9, 40]), ["mape", "wape"])
    assert scores.row(0)[1:] == pytest.approx((20, 48))


def test_large_values_keep_their_last_digit():
    assert tse.score(table(actual=[20000001.0, 20000003.0], v1=[20000000.0, 20000004.0]), "mae")["mae"][0] == 1


def test_crossed_quantiles_are_refused_and_sorted_only_on_request():
    frame = quantiles([10], {0.1: 12, 0.5: 10, 0.9: 9})
    with pytest.raises(tse.InputError, match=r'"v1" cross .* 0\.1 .* 0\.5'):
        tse.score(frame, "pinball")
    assert tse.score(frame, "pinball", sort_quantiles=True)["pinball"][0] == pytest.approx(0.1)


def test_levels_that_are_off_by_rounding_are_found():
    frame = quantiles([5, 9], {0.30000000000000004: 4, 0.7000000000000001: 8})
    assert tse.score(frame, "coverage_40")["coverage_40"][0] == 0.5


def test_a_term_may_be_one_number_for_all_rows():
    half = tse.Metric("half", [lambda rows: rows.abs_error, lambda rows: 2.0], np.divide)
    assert tse.score({"time": [1, 2], "actual": [5, 5], "v1": [7, 9]}, half)["half"].to_list() == [1.5]


def test_a_model_with_no_values_is_not_left_out_in_silence():
    with pytest.warns(tse.LeftOutWarning, match='"v2"'):
        tse.score({"time": [1, 2], "actual": [5, 5], "v1": [7, 9], "v2": [np.nan, np.nan]})


def test_models_that_lack_the_same_rows_share_one_warning():
    late = [None, 2.5, 3.5, 4.5]
    table = pl.DataFrame({"time": range(4), "actual": [1.0, 2, 3, 4], "A": late, "B": late, "C": [*late[1:], None]})
    with pytest.warns(tse.LeftOutWarning) as caught:
        tse.score(table, "mae")
    said = " ".join(str(warning.message) for warning in caught)
    assert '"A", "B" each have no forecast on 1 of 4 rows' in said and '"C" has no forecast on 1 of 4 rows' in said
