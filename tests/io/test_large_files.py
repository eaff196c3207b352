import polars as pl
import pytest

import tsevaluate as tse
from benchmarks.simulated import panel
from tsevaluate.io.readers import columnar


@pytest.fixture(scope="module")
def table():
    rows = panel(200, 4, 28, 2, past=1)[0]
    return rows.with_columns(m1=pl.when(pl.col("y") > 5).then("m1"), size=pl.format("class {}", pl.col("y") // 20))


def test_parquet_read_a_column_at_a_time_is_the_same_table(table, tmp_path, monkeypatch):
    monkeypatch.setattr(columnar, "_LONG", 100)
    table.write_parquet(tmp_path / "rows.parquet", row_group_size=5000)
    assert tse.load(tmp_path / "rows.parquet").to_frame().equals(tse.load(table).to_frame())


def test_files_of_one_origin_each_stack_into_the_same_table(table, tmp_path):
    for at, rows in enumerate(table.partition_by("cutoff")):
        rows.write_parquet(tmp_path / f"part-{at}.parquet")
    loaded = tse.load(tmp_path)
    assert (loaded.series[1:] >= loaded.series[:-1]).all()
    assert loaded.to_frame().equals(tse.load(table).to_frame())

    table.tail(5000).write_parquet(tmp_path / "part-9.parquet")
    with pytest.raises(tse.InputError, match=r"part-9\.parquet, row 1: .* duplicate"):
        tse.load(tmp_path)
