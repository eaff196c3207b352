"""What stands far down a file, past the rows that its layout is told from, is read as it would be at the top."""

import csv
import io
import json

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tsevaluate as tse
from tsevaluate.io.readers import delimited
from tsevaluate.io.readers.formats import read_bytes
from tsevaluate.io.readers.numbers import read_numbers
from tsevaluate.io.readers.options import ReadOptions

CLEAN = "sku,actual,v1,note\n" + "".join(f"a,{n}.5,{n},ok\n" for n in range(200))
ODD_LINES = [
    "b,1,2,x",
    "b,3.25",
    "b,4,5",
    "b,6,7,y,,",
    'b,8,9,12" pipe',
    'b,1,2,"two\nlines, here"',
    '"b\r\nc",3',
    "b,NA,2,",
]


def read(text):
    return read_bytes(text.encode(), "table", ReadOptions(), lambda name: name == "sku")


@given(st.lists(st.sampled_from(ODD_LINES), max_size=40), st.sampled_from([256, 2**22]))
def test_uneven_rows_keep_their_cells_and_places_as_in_pythons_csv(lines, block):
    text = CLEAN + "\n".join(lines)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_BLOCK", block)  # small blocks are read on threads
        table = read(text)
    rows = list(csv.DictReader(io.StringIO(text, newline="")))
    for name in ("sku", "note"):
        assert table.columns[name].to_list() == [row[name] or None for row in rows]
    for name in ("actual", "v1"):
        expected = [None if row[name] in (None, "NA") else float(row[name]) for row in rows]
        assert read_numbers(table, name).to_list() == expected


@pytest.mark.parametrize("block", [256, 2**22])
@pytest.mark.parametrize(
    ("line", "problem"),
    [("b,1,000,2,x", "row 204 has 5 fields"), ('"b,1,2,x', "row 204: a quot"), ('b,1,2,"x', "row 204: a quot")],
)
def test_a_broken_row_is_named(line, problem, block, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", block)
    with pytest.raises(tse.InputError, match=problem):
        read(CLEAN + 'b,1\nb,1,2,"two\nlines"\n' + line + "\n" + "c,1,2,x\n" * 200)


def test_a_point_among_decimal_commas_separates_thousands():
    table = read(CLEAN.replace(",", ";").replace(".", ",") + "b;1.250;2;x\nb;2,5\n")
    assert read_numbers(table, "actual")[-3:].to_list() == [199.5, 1250, 2.5]


VALUES = st.sampled_from([1, -7, 2.5, 1e-9, None, "x", 'a "b": {', "3"])


@given(st.lists(st.dictionaries(st.sampled_from(["v1", "v2", "v3", "a.b"]), VALUES, min_size=1), max_size=15))
def test_json_lines_lose_no_late_key_or_type(late):
    text = "".join(json.dumps(record) + "\n" for record in [{"v1": 1, "v2": 0.5}] * 200 + late)
    expected = pl.read_ndjson(text.encode(), infer_schema_length=None)
    found = pl.DataFrame(read(text).columns)
    assert found.schema == expected.schema
    assert found.equals(expected)
