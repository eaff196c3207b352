"""The rows on which a large table is searched for totals and for clashing actuals."""

from dataclasses import replace

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

import tsevaluate as tse
from benchmarks.simulated import panel
from tsevaluate.io.joining import findings
from tsevaluate.io.joining.totals import CrossSection

FRAME, HISTORY = panel(6, 4, 5, 2, step=2, past=10)
TABLE = tse.load(FRAME.with_columns(region=pl.col("unique_id").str.slice(-1) + "x"), history=HISTORY)


@given(seed=st.integers(0, 1000), with_history=st.booleans(), skipped=st.integers(0, 8), times=st.integers(1, 12))
def test_a_cross_section_equals_a_plain_loop(seed, with_history, skipped, times):
    rng = np.random.default_rng(seed)
    table = TABLE.at(rng.permutation(len(TABLE))[: rng.integers(1, len(TABLE))])
    actual = np.where(rng.random(len(table)) < 0.3, np.nan, table.actual + 1)  # unlike the history's
    table = replace(table, actual=actual, past=table.past if with_history else None)
    last = int(TABLE.time.max()) - skipped
    steps, used = range(last + 1 - times, last + 1), sorted(set(table.series))

    past = TABLE.past
    cells = dict(zip(zip(past.track, past.time, strict=True), past.value, strict=True)) if with_history else {}
    for series, time, value in zip(table.series, table.time, actual, strict=True):
        if not np.isnan(value):
            cells[series, time] = value

    section = CrossSection.of(table, steps[0], last)
    np.testing.assert_array_equal(section.actuals, [[cells.get((one, t), np.nan) for t in steps] for one in used])
    assert section.segments["region"].to_list() == [f"{one}x" for one in used]


def test_a_sample_of_a_sorted_table_holds_whole_series(monkeypatch):
    monkeypatch.setattr(findings, "_CHECKED_ROWS", 3000)
    table = tse.load(panel(300, 4, 5, 1, past=1)[0])
    sample = findings.some_series(table)
    assert 1 < len(set(sample.series)) < table.n_series
    np.testing.assert_array_equal(sample.actual, table.actual[np.isin(table.series, sample.series)])


def test_a_table_that_is_only_nearly_sorted_can_be_sampled(monkeypatch):
    monkeypatch.setattr(findings, "_CHECKED_ROWS", 3000)
    table = tse.load(panel(300, 4, 5, 1, past=1)[0])
    rows = np.arange(len(table))
    rows[1::2] = np.random.default_rng(0).permutation(rows[1::2])  # only every other row is looked at
    assert len(findings.some_series(table.at(rows)))
