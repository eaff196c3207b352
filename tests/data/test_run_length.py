import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tsevaluate as tse
from benchmarks.simulated import panel
from tsevaluate.data.run_length import Cycle, Runs, Unencoded, encode
from tsevaluate.scoring import sums

ROWS = 6000
PATTERNS = {
    Runs: [np.arange(ROWS) // 30, np.repeat(np.arange(400) % 7, [10, 20] * 200)],
    Cycle: [np.arange(ROWS) % 40, np.arange(ROWS) // 10 % 6, np.arange(ROWS) % 5],
    Unencoded: [np.random.default_rng(0).integers(0, 9, ROWS), np.append(np.arange(ROWS - 1) % 40, 7)],
}


@pytest.mark.parametrize(("kind", "keys"), [(kind, keys) for kind, found in PATTERNS.items() for keys in found])
def test_an_encoding_gives_the_sums_of_a_plain_count(kind, keys):
    encoding, values = encode([keys]), np.random.default_rng(1).normal(size=ROWS)
    assert isinstance(encoding, kind)
    assert (encoding.spread(encoding.heads(keys)) == keys).all()
    assert np.bincount(encoding.heads(keys), encoding.join(np.add, values)) == pytest.approx(np.bincount(keys, values))
    assert (np.bincount(encoding.heads(keys), encoding.lengths) == np.bincount(keys)).all()
    with_key_3 = encoding.rows_of(np.flatnonzero(encoding.heads(keys) == 3))
    assert sorted(with_key_3) == np.flatnonzero(keys == 3).tolist()


@given(st.integers(0, ROWS - 1), st.sampled_from([*PATTERNS[Runs], *PATTERNS[Cycle]]))
def test_one_odd_row_is_never_lost(row, keys):
    other = np.zeros(ROWS, bool)
    other[row] = True
    encoding = encode([keys, other])
    assert (encoding.spread(encoding.heads(other)) == other).all()
    assert (encoding.spread(encoding.heads(keys)) == keys).all()


@pytest.mark.filterwarnings("ignore::tsevaluate.LeftOutWarning")
@pytest.mark.parametrize("by", [["series"], ["origin"], ["horizon", "origin"], ["series", "origin"], ["time"]])
@pytest.mark.parametrize("gaps", ["none", "the last days", "anywhere"])
def test_sorted_rows_score_as_shuffled_ones_do(by, gaps, monkeypatch):
    monkeypatch.setattr(sums, "_CHUNK", 1000)
    table = panel(60, 9, 14, 2, past=1)[0]
    unknown = {
        "none": pl.lit(False),
        "the last days": pl.col("ds") > pl.col("ds").max() - pl.duration(days=4),
        "anywhere": (pl.col("y") * 100).cast(pl.Int64) % 11 == 0,
    }
    table = table.with_columns(y=pl.when(~unknown[gaps]).then("y"))
    ordered, shuffled = (
        tse.score(rows, ["mae", "bias"], by, models=["m0", "seasonal_naive", "mean"])
        for rows in (table, table.sample(fraction=1, shuffle=True, seed=0))
    )
    assert ordered.drop("mae", "bias").equals(shuffled.drop("mae", "bias"))
    np.testing.assert_allclose(ordered["mae", "bias"], shuffled["mae", "bias"], atol=1e-9)
