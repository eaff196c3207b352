"""A table that is read in parts has the calendar, and so the scores, of the whole."""

import numpy as np
import pandas as pd
import pytest

import tsevaluate as tse
from tsevaluate.api import parts

DAYS = pd.bdate_range("2024-01-01", periods=60, freq="C", weekmask="1111110", holidays=["2024-02-05"])
WHEN = {
    "Monday to Saturday": {"time": DAYS},
    "retail months": {"time": pd.Timestamp("2020-02-02") + pd.to_timedelta(7 * np.cumsum([4, 5, 4] * 20), "D")},
    "months in UTC": {"time": pd.date_range("2020-01-01", periods=60, freq="MS", tz="Europe/Berlin").tz_convert("UTC")},
    "fiscal periods": {"fiscal_year": 2020 + np.arange(60) // 13, "period": np.arange(60) % 13 + 1},
    "epidemiological weeks": {"year": 2025 + np.arange(60) // 53, "week": np.arange(60) % 53 + 1},
    "two runs a day": {
        "issued": pd.date_range("2024-01-01 06:00", periods=60, freq="12h"),
        "time": pd.date_range("2024-01-02", periods=30).repeat(2),
    },
}


@pytest.mark.filterwarnings("ignore:.*has no forecast")
@pytest.mark.parametrize("when", WHEN.values(), ids=WHEN)
def test_scores_are_those_of_the_whole_table(when, tmp_path, monkeypatch):
    rng, one = np.random.default_rng(0), pd.DataFrame(when)
    for series in range(12):
        actual = rng.normal(100, 10, 60)[one.groupby([c for c in when if c != "issued"]).ngroup()]
        rows = one.assign(series=f"s{series}", actual=actual, m=actual + rng.normal(size=60))
        rows[: 60 - 2 * series].to_parquet(tmp_path / f"part-{series}.parquet")
    whole = tse.score(tmp_path, "mase", models=["m", "seasonal_naive"])
    monkeypatch.setattr(parts, "MEMORY_CELLS", 0)
    monkeypatch.setattr(parts, "PART_CELLS", 500)
    monkeypatch.delattr(parts, "as_forecasts")
    assert list(tse.score(tmp_path, "mase", models=["m", "seasonal_naive"])["mase"]) == pytest.approx(
        list(whole["mase"])
    )
