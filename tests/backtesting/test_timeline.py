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
