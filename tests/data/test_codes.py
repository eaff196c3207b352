import numpy as np
import polars as pl
import pytest

from tsevaluate.data.codes import factorize


@pytest.mark.parametrize("last", ["id7", "late", None])
def test_many_shuffled_ids_are_coded_in_order_even_if_one_turns_up_last(last):
    ids = pl.Series([*(f"id{n}" for n in np.random.default_rng(0).integers(50, size=300_000)), last])
    labels, codes = factorize(ids)
    assert labels.equals(ids.unique().sort(nulls_last=True))
    assert labels.gather(codes).equals(ids)
