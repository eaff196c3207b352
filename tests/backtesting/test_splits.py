from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import TimeSeriesSplit, cross_val_score

import tsevaluate as tse

pytestmark = pytest.mark.filterwarnings("ignore::tsevaluate.LeftOutWarning")


def made(times, splits):
    return tse.backtest(pl.DataFrame({"time": times, "actual": np.arange(len(times))}), "naive", splits).to_frame()


def origins(times, splits):
    return made(times, splits)["origin"].unique().sort().to_list()


def days(count, first=date(2024, 1, 1)):
    return [first + timedelta(n) for n in range(count)]


def panel(**spans):
    rows = [(name, t, float(t)) for name, span in spans.items() for t in span]
    return pl.DataFrame(rows, ["series", "time", "actual"], orient="row")


@pytest.mark.parametrize(
    "times",
    [
        list(range(1, 11)),
        days(10),
        list(pd.date_range("2024-01-31", periods=10, freq="ME").date),
        list(pd.bdate_range("2024-01-04", periods=10).date),
        [f"2024-{month:02}" for month in range(1, 11)],
    ],
)
def test_ten_points_give_three_folds_on_any_calendar(times):
    frame = made(times, tse.RollingOrigin(h=2, step=2, min_history=4))
    folds = [(4, 5), (4, 6), (6, 7), (6, 8), (8, 9), (8, 10)]
    assert frame.select("origin", "time").rows() == [(times[origin - 1], times[time - 1]) for origin, time in folds]


def test_a_gap_lies_between_the_origin_and_its_first_target():
    assert made(range(1, 11), tse.RollingOrigin(2, n_origins=1, gap=3)).rows() == [(5, 9, 8, 4), (5, 10, 9, 4)]


def test_the_default_is_up_to_twelve_windows_in_the_later_half():
    assert origins(range(1, 101), tse.RollingOrigin(2)) == list(range(76, 99, 2))
    assert origins(range(1, 21), tse.RollingOrigin(4)) == [12, 16]
    assert origins(range(1, 7), tse.RollingOrigin(4)) == [2]


def test_daily_data_can_be_forecast_from_each_month_end():
    expected = [date(2024, 2, 29), date(2024, 3, 31), date(2024, 4, 30)]
    assert origins(days(130), tse.RollingOrigin(7, "month", 3)) == expected


@pytest.mark.parametrize("write", [str, pd.Timestamp, np.datetime64, lambda day: day])
def test_origins_can_be_given_by_date(write):
    chosen = [date(2024, 1, 20), date(2024, 1, 9)]
    assert origins(days(30), tse.RollingOrigin(3, origins=[write(day) for day in chosen])) == sorted(chosen)


def test_an_origin_with_no_zone_is_in_the_historys():
    hours = pl.from_pandas(pd.date_range("2024-03-30", periods=72, freq="h", tz="Europe/Berlin"))
    assert (
        origins(hours, tse.RollingOrigin(3, origins=["2024-03-31 12:00"]))[0].isoformat() == "2024-03-31T12:00:00+02:00"
    )


def test_all_series_share_origins_and_those_that_end_early_are_listed():
    history = panel(whole=range(20), ended=range(15), new=range(15, 20), newest=[19])
    with pytest.warns(tse.LeftOutWarning) as caught:
        frame = tse.backtest(history, "naive", tse.RollingOrigin(3, n_origins=3)).to_frame()
    scored = dict(frame.group_by("series").agg(pl.col("origin").unique().sort()).rows())
    assert scored == {"whole": [10, 13, 16], "ended": [10, 13], "new": [16]}
    for warning, words in zip(
        caught, [("discontinued", '"ended"'), ("left out", '"newest"'), ("later", '"new"')], strict=True
    ):
        assert all(word in str(warning.message) for word in words)


def test_competitions_count_back_from_each_series_own_end():
    splits = tse.RollingOrigin(2, n_origins=2, align="series")
    frame = tse.backtest(panel(a=range(20), b=range(9), c=range(3)), "naive", splits).to_frame()
    expected = [("a", 15), ("a", 17), ("b", 4), ("b", 6), ("c", 0)]
    assert frame.select("series", "origin").unique(maintain_order=True).rows() == expected


def test_too_short_a_history_names_the_series():
    with pytest.raises(tse.InputError, match=r'series "b" is too short.*2 of 12 origins'):
        tse.backtest(panel(a=range(3), b=range(8)), "naive", tse.RollingOrigin(3, n_origins=12))
    with pytest.raises(tse.InputError, match=r'"seasonal_naive" gave no forecast.*series "b"'):
        tse.backtest(panel(b=range(8)), "seasonal_naive", tse.RollingOrigin(1, n_origins=2), season=12)
    with pytest.raises(tse.InputError, match="choose from 0 to 6"):
        tse.backtest(panel(b=range(8)), "naive", tse.RollingOrigin(1, origins=[7]))


@pytest.mark.parametrize(
    "settings",
    [
        {"h": 0},
        {"h": 1.5},
        {"step": 0},
        {"step": "fortnight"},
        {"gap": -1},
        {"align": "end"},
        {"origins": [3], "step": 1},
    ],
)
def test_senseless_settings_are_refused(settings):
    with pytest.raises(tse.InputError):
        tse.RollingOrigin(**{"h": 2} | settings)


@given(st.integers(20, 60), st.integers(1, 5), st.integers(2, 4), st.integers(0, 3), st.sampled_from([None, 3]))
def test_as_a_cv_it_splits_as_scikit_learn_does(n, h, count, purge, window):
    assume(n - count * h - purge >= 3)
    ours = tse.RollingOrigin(h, n_origins=count, window=window, purge=purge)
    theirs = TimeSeriesSplit(count, test_size=h, gap=purge, max_train_size=window)
    np.testing.assert_equal(list(ours.split(np.zeros(n))), list(theirs.split(np.zeros(n))))


def test_rows_of_one_date_stay_together_and_labels_never_reach_the_test():
    dates = np.random.default_rng(0).permutation(np.repeat(np.arange(30), 3))
    frame = pd.DataFrame({"x": dates}, index=pd.to_datetime(dates, unit="D"))
    splits = tse.RollingOrigin(4, n_origins=3, purge=5, embargo=2)
    for folds in splits.split(frame), splits.split(dates, groups=dates):
        assert [(dates[train].max(), dates[test].min(), len(test)) for train, test in folds] == [
            (10, 18, 12),
            (14, 22, 12),
            (18, 26, 12),
        ]
    assert cross_val_score(LinearRegression(), frame, dates, cv=splits) == pytest.approx([1, 1, 1])


def test_the_drawing_shows_each_window():
    axes = tse.RollingOrigin(2, n_origins=2, window=3, gap=1).plot(10).axes[0]
    bars = [(bar.get_x() + 0.5, bar.get_width()) for bar in axes.patches]
    assert bars == [(3, 3), (5, 3), (7, 2), (9, 2)]
    dated = tse.RollingOrigin(2, n_origins=2).plot(pl.DataFrame({"time": days(10), "actual": range(10)}))
    assert [label.get_text() for label in dated.axes[0].get_yticklabels()] == ["2024-01-06", "2024-01-08"]


def test_a_panel_indexed_by_series_and_date_never_trains_on_the_future():
    X = pd.DataFrame({"x": 0}, pd.MultiIndex.from_product([["a", "b"], pd.date_range("2024-01-01", periods=10)]))
    ((train, test),) = tse.RollingOrigin(2, n_origins=1).split(X)
    assert (train.tolist(), test.tolist()) == ([*range(8), *range(10, 18)], [8, 9, 18, 19])


@pytest.mark.parametrize(
    "groups", [["9/1/2024", "10/1/2024", "11/1/2024"], pd.to_datetime(["2024-01-01", None, "2024-01-03"]), [1, 2]]
)
def test_groups_that_cannot_put_every_row_in_order_are_refused(groups):
    with pytest.raises(tse.InputError, match="groups"):
        list(tse.RollingOrigin(1, n_origins=1).split(range(3), groups=groups))


def test_changing_one_folds_rows_leaves_the_later_folds_alone():
    splits, rows = tse.RollingOrigin(h=2, step=2, n_origins=4, window=6), np.zeros((40, 1))
    for (train, test), start in zip(splits.split(rows), range(32, 40, 2), strict=True):
        assert [*train, *test] == list(range(start - 6, start + 2))
        train[:] = test[:] = 0


def test_month_ends_are_local_where_midnights_are_stored_in_utc():
    midnights = pl.from_pandas(pd.date_range("2024-01-01", periods=130, tz="Europe/Berlin").tz_convert("UTC"))
    chosen = pl.Series(origins(midnights, tse.RollingOrigin(7, "month", 3))).dt.convert_time_zone("Europe/Berlin")
    assert chosen.dt.day().to_list() == [29, 31, 30]
