from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tsevaluate as tse
from tsevaluate.scoring import past_errors


@given(
    origins=st.sampled_from([2, 6, 23, 45]),
    h=st.sampled_from([1, 3, 9]),
    step=st.integers(1, 4),
    levels=st.lists(st.sampled_from([0.02, 0.3, 0.5, 0.8, 5 / 6, 0.95, 0.999]), min_size=1, max_size=3),
    blanks=st.sampled_from(["none", "first origins", "scattered", "rows"]),
    keep_bias=st.booleans(),
)
def test_ranking_side_by_side_gives_the_margins_of_sorting_each_window(origins, h, step, levels, blanks, keep_bias):
    rng, (item, window, ahead) = np.random.default_rng(origins), np.indices((4, origins, h)).reshape(3, -1)
    time = window * step + ahead + 1
    frame = pl.DataFrame({"series": item, "origin": window * step, "time": time, "actual": (time * 7 + item) % 11})
    table = tse.load(frame.with_columns(v1=rng.poisson(6, len(item))), columns={"models": "v1"})
    blank = {"first origins": table.origin <= table.origins[0], "scattered": rng.random(len(table)) < 0.2}
    table = replace(table, models={"v1": np.where(blank.get(blanks, False), np.nan, table.models["v1"])})
    table = table.take(rng.permutation(len(table))[: len(table) * 9 // 10]) if blanks == "rows" else table
    arguments = table, table.models["v1"], np.array(levels)[:, None]
    sorted_each = past_errors.table_margins(*arguments, keep_bias=keep_bias)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(past_errors, "_FEWEST_SERIES", 1)
        assert past_errors._Grid.of(table)
        np.testing.assert_allclose(past_errors.table_margins(*arguments, keep_bias=keep_bias), sorted_each, atol=1e-9)
