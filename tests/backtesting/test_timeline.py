"""Splitters follow times that are held as whole numbers."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tsevaluate as tse

STEP = np.tile(np.arange(60), 3)  # three series, one after the other
DAYS = pd.date_range("2024-01-01", periods=60)
SPLITTER = tse.RollingOrigin(h=5, n_origins=3)
COLUMNS = {
    "snapshot": DAYS.strftime("%Y%m%d").astype(int).to_numpy()[STEP],
    "ym": pd.period_range("2020-01", periods=60, freq="M").strftime("%Y%m").astype(int).to_numpy()[STEP],
    "time": STEP,
    "date_id": STEP + 1.0,
    "timestamp": 1_700_000_000 + 3600 * STEP,
}


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("name", COLUMNS)
def test_training_rows_come_before_test_rows(name, kind):
    for train, test in SPLITTER.split(kind({"x": np.linspace(0, 1, 180), name: COLUMNS[name]})):
        assert STEP[train].max() < STEP[test].min()
        assert len(test) == 15


@pytest.mark.parametrize("column", [{"day": STEP}, {"time": np.random.default_rng(0).permutation(STEP)}])
def test_a_column_that_may_be_the_time_is_asked_about(column):
    with pytest.raises(tse.InputError, match="may hold the times"):
        list(SPLITTER.split(pd.DataFrame(column)))


def test_calendar_features_leave_the_rows_in_their_order():
    days = pd.date_range("2023-11-01", periods=180)
    features = pd.DataFrame({"day": days.day, "month": days.month, "year": days.year})
    assert list(SPLITTER.split(features))[-1][1].tolist() == [175, 176, 177, 178, 179]


ROWS = pd.DataFrame({"x": np.linspace(0, 1, 180), "date": DAYS[STEP]})
SHUFFLED = ROWS.sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    ("X", "y", "dates"),
    [
        (ROWS.to_records(index=False), None, None),
        (ROWS.to_numpy(), None, None),
        (pl.from_pandas(ROWS).lazy(), None, None),
        (ROWS[["x"]].to_numpy(), ROWS.set_index("date").x, None),
        (SHUFFLED[["x"]], None, ROWS.date),
    ],
    ids=["records", "objects", "lazy", "the labels' index", "dates from before a shuffle"],
)
def test_dates_are_found_wherever_they_are_held(X, y, dates):
    steps = STEP if dates is None else STEP[SHUFFLED.index]
    for train, test in tse.RollingOrigin(h=5, n_origins=3, dates=dates).split(X, y):
        assert steps[train].max() < steps[test].min()


def test_rows_that_are_plainly_out_of_order_are_refused():
    parts = pd.DataFrame({"year": 2024, "month": DAYS.month[STEP], "day": DAYS.day[STEP]})
    levels = ROWS[["x"]].set_index([np.repeat(list("abc"), 60), STEP])
    for X in (parts, levels):
        with pytest.raises(tse.InputError, match="order"):
            list(SPLITTER.split(X))
    assert len(list(SPLITTER.split(parts[:60]))) == 3
