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


@pytest.mark.parametrize("weeks", [10, 30, 80])
@pytest.mark.parametrize("column", [pl.col("floor"), pl.col("time") % 3 == 0, 500 + pl.col("time") % 7])
def test_one_code_switch_or_feature_beside_sales_is_no_model(sales, weeks, column, write):
    table = sales.filter(pl.col("time") < weeks).select("series", "time", "actual", kolumn=column)
    for source in (table, write(table.write_csv())):
        with pytest.raises(tse.InputError, match="holds no forecasts"):
            tse.load(source)


def test_a_lone_flat_forecast_that_follows_the_levels_of_the_series_is_a_model(sales):
    table = sales.filter(pl.col("time") < 12).select("series", "time", "actual")
    level = 10 * pl.col("series")
    assert list(tse.load(table.with_columns(pl.col("actual") + level, kolumn=level + 3)).models) == ["kolumn"]
