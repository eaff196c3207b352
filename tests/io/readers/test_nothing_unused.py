"""Every file and every reading option is used or refused, and keys may have any type that a database gives them."""

import datetime as dt
import decimal
import uuid

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tsevaluate as tse


@pytest.fixture
def folder(write):
    write("time,actual\n1,5\n2,5\n", "in/actuals.csv")
    return write("time,forecast\n1,4\n2,4\n", "in/v1.csv").parent


@pytest.mark.parametrize("pattern", ["", "*"])
@pytest.mark.parametrize("name", ["v2.txt", "v2.dat", "v2", "_v2.csv", "_new/v2.csv", "auxiliary-data/v2.csv"])
def test_a_table_is_read_whatever_its_name(folder, write, name, pattern):
    write("time,forecast\n1,6\n2,6\n", f"in/{name}")
    assert len(tse.load(folder / pattern).models) == 2


@pytest.mark.parametrize("pattern", ["", "*"])
def test_what_plainly_is_no_table_is_left_alone(folder, write, pattern):
    for name in ("README", "notes.md", "plot.png", ".DS_Store", "_SUCCESS", "policy.toml", "~$v1.xlsx", "fit.py"):
        write("x", f"in/{name}")
    tse.compare(tse.simulated_demand()[0], "v1").save(folder / "decision.json")
    assert list(tse.load(folder / pattern).models) == ["forecast"]


@pytest.mark.parametrize("pattern", ["", "*"])
def test_a_file_that_cannot_be_read_is_refused_by_name(folder, write, pattern):
    write(b"\xd0\xcf\x11\xe0 old workbook", "in/v2.xls")
    with pytest.raises(tse.InputError, match=r"v2\.xls"):
        tse.load(folder / pattern)
    (folder / "v2.xls").unlink()
    (folder / "v3").symlink_to(folder / "gone")
    with pytest.raises(tse.InputError, match=r"v3 is a link"):
        tse.load(folder / pattern)


@pytest.mark.parametrize(
    "option",
    [
        {"sheet": "A"},
        {"separator": ";"},
        {"encoding": "gbk"},
        {"decimal": ","},
        {"dates": "dmy"},
        {"timezone": "UTC"},
    ],
)
def test_an_option_that_no_source_can_use_is_refused(tmp_path, option):
    frame = pl.DataFrame({"time": [dt.date(2024, 1, 1), dt.date(2024, 1, 2)], "actual": 5, "v1": 4})
    frame.write_parquet(tmp_path / "f.parquet")
    with pytest.raises(tse.InputError, match=f"f.parquet.*{next(iter(option))}"):
        tse.load(tmp_path / "f.parquet", **option)


def test_one_source_with_a_use_for_an_option_is_enough(write):
    assert len(tse.load({"time": [1, 2], "v1": [4, 4]}, write("time:actual\n1:5\n2:5\n"), separator=":")) == 2


UUIDS = [uuid.UUID(int=number) for number in (1, 2)]
KEYS = {
    "uuid": (pa.array([own.bytes for own in UUIDS], pa.uuid()), list(map(str, UUIDS))),
    "bytes": (pa.array([own.bytes for own in UUIDS]), list(map(str, UUIDS))),
    "binary text": (pa.array([b"A1", "Köln".encode()]), ["A1", "Köln"]),
    "decimal": (pa.array([decimal.Decimal("7.00"), decimal.Decimal("8.00")]), ["7", "8"]),
    "dictionary": (pa.array(["a", "b"]).dictionary_encode(), ["a", "b"]),
    "dictionary of numbers": (pa.array([7, 8]).dictionary_encode(), ["7", "8"]),
}


@pytest.mark.parametrize("kind", KEYS)
@pytest.mark.parametrize("form", ["parquet", "arrow", "pandas"])
def test_stored_keys_meet_the_same_keys_in_a_csv(tmp_path, write, kind, form):
    if (kind, form) == ("uuid", "arrow") and not hasattr(pl, "Extension"):
        pytest.skip("this release of polars takes no Arrow extension types")
    ids, (one, other) = KEYS[kind]
    table = pa.table({"sku": ids.take([0, 0, 1, 1]), "time": [1, 2, 1, 2], "v1": [2, 2, 12, 12]})
    pq.write_table(table, tmp_path / "f.parquet", store_schema=False)
    source = {"parquet": tmp_path / "f.parquet", "arrow": table, "pandas": pd.DataFrame(table.to_pydict())}[form]
    actuals = write(f"sku,time,actual\n{other},1,10\n{other},2,10\n{one},1,1\n{one},2,1\n")
    assert tse.score(source, "mae", history=actuals)["mae"].to_list() == [1.5]


def test_a_damaged_partition_is_not_taken_for_an_empty_one(tmp_path):
    frame = pl.DataFrame({"time": [1, 2], "actual": 5, "v1": 4})
    frame.write_parquet(tmp_path / "part-0.parquet")
    frame.clear().write_parquet(tmp_path / "part-1.parquet")
    assert len(tse.load(tmp_path)) == 2
    (tmp_path / "part-1.parquet").write_text("junk\n")
    with pytest.raises(tse.InputError, match="part-1"):
        tse.load(tmp_path)
