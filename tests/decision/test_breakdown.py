import numpy as np
import polars as pl
import pytest

import tsevaluate as tse

COSTS = {"shortage_cost": 19, "excess_cost": 1, "forecasts_are": "orders"}


def ragged():
    """Each series is listed and delisted on days of its own, so its first and last windows are cut short."""
    rng = np.random.default_rng(0)
    series, week, day = np.indices((10, 14, 14)).reshape(3, -1)
    time = 7 * week + day + 1
    actual = rng.gamma(9, 2, (10, time.max() + 1))[series, time]
    models = {"v1": actual + rng.normal(0, 3, len(time)), "v2": actual + rng.normal(0, 2, len(time))}
    table = pl.DataFrame({"series": series, "origin": 7 * week, "time": time, "actual": actual, **models})
    return table.filter(pl.col("time").is_between(17 + pl.col("series"), 70 + pl.col("series")))


def bold_orders():
    """v2 orders less, and only now and then pays for it."""
    actual = np.random.default_rng(1).gamma(9, 2, 120)
    return pl.DataFrame({"time": range(120), "actual": actual, "v1": 36.0, "v2": 27.0, "depot": "one"})


def interval(line):
    return pytest.approx((line.low, line.high))


def test_a_series_has_the_same_interval_whichever_others_are_in_the_table():
    def by_series(table):
        return {line.label: line for line in tse.compare(table, "v1").record.breakdown.segments[-1].slices}

    table = ragged()
    every = by_series(table)
    for number in range(9):
        with_one_other = by_series(table.filter(pl.col("series").is_in([number, 9])))[str(number)]
        assert (every[str(number)].low, every[str(number)].high) == interval(with_one_other)


def test_every_interval_for_an_uneven_cost_allows_for_the_unseen_tail_as_the_headline_does():
    guardrail = {"metric": "cost", "max_worse": 0.0, "each": "depot"}
    record = tse.compare(bold_orders(), "v1", policy={"constraints": [guardrail]}, **COSTS).record
    headline = interval(record.comparisons[0])
    as_given = next(line for line in record.breakdown.cost_ratios if line.ratio == 19)
    in_depot = record.outcomes[0].checks[0]
    step = tse.value_added(bold_orders(), ["v1", "v2"], **COSTS).row(1, named=True)
    assert [(as_given.low, as_given.high), (in_depot.low, in_depot.high), (step["low"], step["high"])] == [headline] * 3
