from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import tsevaluate as tse


def hourly(start, zone):
    times = pl.datetime_range(start, start + timedelta(4), "1h", time_zone=zone, eager=True)
    actual, errors = np.random.default_rng(0).normal(size=(2, len(times)))
    return pl.DataFrame({"time": times, "actual": actual, "v1": actual + errors})


def test_a_time_with_an_offset_is_that_instant():
    table, noon = hourly(datetime(2024, 3, 1), "UTC"), "2024-03-04T21:00+09:00"
    assert tse.compare(table, since=noon).record.rows.used == 13
    made = tse.backtest(table.drop("v1"), "naive", tse.RollingOrigin(1, origins=[noon])).to_frame()
    assert made["origin"].dt.hour().to_list() == [12]


def test_staleness_does_not_depend_on_where_the_job_runs():
    table = hourly(datetime(2024, 3, 1), "UTC")
    tse.compare(table, max_staleness=2, as_of="2024-03-05T10:00+09:00")
    with pytest.raises(tse.InputError, match="max_staleness"):
        tse.compare(table, max_staleness=2, as_of="2024-03-04T22:00-08:00")


@pytest.mark.parametrize(("date", "hours"), [("2018-11-03", 24), ("2018-11-04", 23)])
def test_a_day_counts_whole_where_the_clocks_skip_midnight(date, hours):
    table = hourly(datetime(2018, 11, 2), "America/Sao_Paulo")
    assert tse.compare(table, since=date, until=date).record.rows.used == hours
