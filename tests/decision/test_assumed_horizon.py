"""Tables with no origins, on simulated random walks."""

import numpy as np
import polars as pl
import pytest

import tsevaluate as tse


def walks(h, rolling):
    """v2 knows a third of the move to come, so it beats the naive forecast from its own origin."""
    walk = 500 + np.random.default_rng(0).normal(0, 5, (6, 150)).cumsum(axis=1)
    series, time = np.indices((6, 140)).reshape(2, -1) + np.array([[0], [h]])
    origin = time - h if rolling else time // h * h - 1
    actual, last = walk[series, time], walk[series, origin]
    table = {"series": series, "origin": origin, "time": time, "actual": actual}
    return pl.DataFrame(table | {"v1": last + 9, "v2": last + (actual - last) / 3})


@pytest.mark.parametrize("rolling", [True, False])
def test_a_baseline_that_may_have_seen_more_rejects_nothing_and_is_not_recommended(rolling):
    table = walks(7, rolling)
    assert tse.compare(table, "v1").verdict == "accept"
    decision = tse.compare(table.drop("origin"), "v1")
    assert (decision.verdict, decision.recommended) == ("inconclusive", "v2")
    assert "one step ahead" in decision.reason
    assert tse.compare(table.drop("origin"), "v1", h=1).verdict == "reject"


def test_errors_that_do_not_persist_leave_no_doubt():
    table = walks(1, rolling=True).drop("origin")
    noise = np.random.default_rng(1).normal(0, 10, (2, len(table)))
    assert (
        tse.compare(
            table.with_columns(v1=pl.col("actual") + 2 * noise[0], v2=pl.col("actual") + noise[1]), "v1"
        ).verdict
        == "reject"
    )
