import numpy as np
import polars as pl
import pytest

import tsevaluate as tse


@pytest.mark.parametrize("shuffled", [False, True])
def test_the_data_fingerprint_is_the_one_that_saved_records_hold(shuffled):
    """The value is that of release 0.1.0. If it moved, `verify` would refuse every older record."""
    series, week, day = np.indices((60, 12, 7)).reshape(3, -1)
    time = 7 * week + day + 1
    actual = (series + time) % 9 * 1.0
    keys = {"series": series, "origin": 7 * week, "time": time, "region": np.array(["north", "süd"])[series % 2]}
    table = pl.DataFrame({**keys, "actual": actual, "v1": actual + series % 3, "v2": np.where(time == 5, np.nan, -0.0)})
    past = {"series": np.repeat(np.arange(60), 90), "time": np.tile(np.arange(-89, 1), 60), "actual": 4.0}
    decision = tse.compare(table.sample(fraction=1, shuffle=shuffled, seed=0), "v1", history=pl.DataFrame(past))
    assert decision.record.provenance.data_fingerprint == "f8abf70142d63bab"
