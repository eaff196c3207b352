import numpy as np
import polars as pl
import pytest

import tsevaluate as tse
from tsevaluate.stats.origins import origin_test, window_reach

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


@pytest.mark.parametrize("share_kept", [0.15, 0.5, 0.9])
def test_series_tested_together_get_the_intervals_of_a_loop_over_them(share_kept):
    """Rows go missing at random, so nearly every series has origins and weights of its own."""
    rng = np.random.default_rng(2)
    series, week, day = np.indices((40, 16, 14)).reshape(3, -1)
    time = 7 * week + day + 1
    actual = rng.gamma(9, 2, (40, time.max() + 1))[series, time]
    models = {"v1": actual + rng.normal(0, 3, len(time)), "v2": actual + rng.normal(0, 2, len(time))}
    table = pl.DataFrame({"series": series, "origin": 7 * week, "time": time, "actual": actual, **models})
    table = table.filter(rng.random(len(table)) < share_kept)
    last_target = dict(table.group_by("origin").agg(pl.max("time")).rows())
    every = tse.compare(table, "v1", absent_actuals="unknown").record.breakdown.segments[-1].every
    errors = (pl.col("v1", "v2") - pl.col("actual")).abs().sum()

    assert len(every.label) == 40
    for label, low, high in zip(every.label, every.low, every.high, strict=True):
        own = table.filter(series=int(label)).group_by("origin").agg(pl.len(), errors).sort("origin")
        origins, rows, old, new = own.to_numpy().T
        gain, better = (old - new).sum() / rows.sum(), min(old, new, key=sum)
        loss = better.sum() / rows.sum()
        test = origin_test(
            gain,
            (old - new - gain * rows) / rows.sum(),
            weights=0.5 ** np.log2(rows.max() / rows).round(),
            reach=window_reach(origins, np.array([last_target[origin] for origin in origins])),
            alpha=0.05,
            better=(loss, (better - loss * rows) / rows.sum()),
        )
        assert (low, high) == interval(test)


def test_a_series_with_one_origin_has_no_interval_both_before_and_after_saving(tmp_path):
    decision = tse.compare(ragged().filter((pl.col("series") != 3) | (pl.col("origin") == 28)), "v1")
    every = decision.record.breakdown.segments[-1].every
    assert [label for label, low in zip(every.label, every.low, strict=True) if low is None] == ["3"]
    decision.save(tmp_path / "record.json")
    assert tse.Decision.load(tmp_path / "record.json").record == decision.record
