"""A sales history whose other numbers are codes, such as a department's, holds no forecasts."""

import numpy as np
import polars as pl
import pytest

import tsevaluate as tse


@pytest.fixture
def sales():
    item, week = np.indices((6, 80)).reshape(2, -1)
    units = np.random.default_rng(0).poisson(3, len(item))
    return pl.DataFrame({"series": item, "time": week, "actual": units, "aisle": 40 + item // 2, "floor": 2 + item % 3})


def test_codes_beside_a_history_are_not_judged_as_models(sales):
    with pytest.raises(tse.InputError, match="forecast"):
        tse.compare(sales)


def test_flat_forecasts_are_judged_once_they_are_named(sales):
    assert tse.compare(sales, incumbent="floor", candidates=["aisle"]).verdict == "reject"
