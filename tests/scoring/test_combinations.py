"""`combine`, against plain loops."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tsevaluate as tse
from tests.panels import panel


def loaded(seed=0, **keywords):
    return tse.load(panel(origins=10, series=4, h=3, step=2, seed=seed, v1=4, v2=2, v3=3, **keywords))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 99),
    cut=st.integers(0, 9),
    method=st.sampled_from(["weighted", "best"]),
    by=st.sampled_from([None, "series", "horizon", "region"]),
    metric=st.sampled_from([None, "mae", "mase", "wape"]),
    change=st.sampled_from([1000.0, np.nan]),
)
def test_no_later_actual_changes_an_earlier_combination(seed, cut, method, by, metric, change):
    table = loaded(seed)
    origin = table.origins[cut]
    changed = replace(table, actual=np.where(table.time > origin, table.actual + change, table.actual))
    first, second = (tse.combine(own, None, method, by, metric=metric).models["combined"] for own in (table, changed))
    np.testing.assert_array_equal(first[table.origin <= origin], second[table.origin <= origin])


@pytest.mark.parametrize("by", [None, "series", "horizon"])
@pytest.mark.parametrize("method", ["weighted", "best"])
def test_weights_are_those_of_a_plain_loop(method, by):
    table = loaded()
    forecasts, expected = np.array(list(table.models.values())), []
    segment = np.zeros(len(table)) if by is None else getattr(table, by)
    for row in range(len(table)):
        known = (table.time <= table.origin[row]) & (segment == segment[row])
        weights = np.full(3, 1 / 3)
        if known.any():
            mse = np.square(forecasts - table.actual)[:, known].mean(axis=1)
            origins = len({min(table.origins[table.origins >= time]) for time in table.time[known]})
            shrunk = (origins * (1 / mse) / (1 / mse).sum() + 2 / 3) / (origins + 2)
            weights = shrunk if method == "weighted" else mse == mse.min()
        expected.append(weights @ forecasts[:, row])
    np.testing.assert_allclose(tse.combine(table, method=method, by=by).models["combined"], expected)


@pytest.mark.parametrize(("method", "oracle"), [("mean", np.nanmean), ("median", np.nanmedian)])
def test_a_blank_leaves_the_other_models_to_be_combined(method, oracle):
    table = loaded()
    table = replace(table, models={**table.models, "v1": np.where(table.series == 0, np.nan, table.models["v1"])})
    combined = tse.combine(table, method=method)
    np.testing.assert_allclose(combined.models["combined"], oracle(list(table.models.values()), axis=0))
    assert "30 rows" in combined.notes[-1]


def test_quantiles_are_combined_level_by_level_and_do_not_cross():
    levels = {f"{m}-q{q}": pl.col(m) + w * (q - 0.5) for m, w in (("v1", 20), ("v2", 6)) for q in (0.1, 0.5, 0.9)}
    combined = tse.combine(panel().with_columns(**levels), ["v1", "v2"], "weighted")
    low, middle, high = combined.quantiles["combined"].values()
    assert (low < middle).all()
    assert (middle < high).all()
    assert (high - low)[0] == pytest.approx(0.8 * 13)
    assert combined.weights["combined"]["v2"][0] > 0.7


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"models": ["v1"]}, "two or more"),
        ({"models": ["v1", "v9"]}, "v9"),
        ({"name": "v1"}, "already has"),
        ({"method": "mode"}, "mode"),
        ({"by": "series"}, "learns nothing"),
        ({"method": "best", "metric": "bias"}, "is none"),
    ],
)
def test_what_cannot_be_combined_is_refused(keywords, words):
    with pytest.raises(tse.InputError, match=words):
        tse.combine(loaded(), **keywords)
