import json
from pathlib import Path

import jsonschema
import polars as pl
import pytest

import tsevaluate as tse
from tests.panels import panel
from tsevaluate.decision.results.record import schema
from tsevaluate.io.writing import write_whole

PUBLISHED = Path(__file__).parents[2] / "docs" / "record.schema.json"


@pytest.fixture
def saved(tmp_path):
    panel().write_csv(tmp_path / "sales.csv")
    tse.compare(tmp_path / "sales.csv", "v1", min_improvement=0.1).save(tmp_path / "record.json")
    return tmp_path / "record.json", tmp_path / "sales.csv"


def test_the_published_schema_has_every_field():
    def fields(definitions):  # the rest of a schema's layout varies with msgspec's release
        return {name: (list(one["properties"]), one["required"]) for name, one in definitions["$defs"].items()}

    assert fields(json.loads(PUBLISHED.read_text())) == fields(schema())


@pytest.mark.parametrize("table", [panel(), panel(origins=1), panel().with_columns(actual=0.0)])
def test_a_record_is_strict_json_that_fits_the_schema_and_loads_again(tmp_path, table):
    decision = tse.compare(table, "v1", metric="wape")
    json.dumps(decision.to_dict(), allow_nan=False)
    jsonschema.validate(decision.to_dict(), json.loads(PUBLISHED.read_text()))
    assert tse.Decision.load(decision.save(tmp_path / "r.json")).record == decision.record
    assert tse.compare(table, "v1", metric="wape").to_json() == decision.to_json()


def test_a_record_verifies_against_its_data_in_any_format(saved):
    record, data = saved
    assert tse.verify(record, data) == []
    assert tse.verify(record, panel().reverse().to_pandas()) == []


def test_verify_names_changed_data_and_edited_figures(saved):
    record, data = saved
    changed = panel().with_columns(v2=pl.col("v2") + (pl.int_range(pl.len()) == 7))
    differences = tse.verify(record, changed)
    assert "data_fingerprint" in differences[0]
    assert any(line.startswith("scores.v2.mae") for line in differences)
    record.write_text(json.dumps({**json.loads(record.read_text()), "verdict": "reject"}))
    assert tse.verify(record, data) == ['verdict: the record has "reject", and the data give "accept"']


@pytest.mark.parametrize(
    ("text", "words"), [('{"format": 2}', "Upgrade"), ("[1", "not a decision record"), ("{}", "not a")]
)
def test_what_is_no_record_is_refused(tmp_path, text, words):
    (tmp_path / "r.json").write_text(text)
    with pytest.raises(tse.InputError, match=words):
        tse.Decision.load(tmp_path / "r.json")


def test_a_report_never_overwrites_an_input(saved):
    _, data = saved
    before = data.read_bytes()
    with pytest.raises(tse.InputError, match="one of the inputs"):
        tse.compare(data, "v1").save(data)
    with pytest.raises(tse.InputError, match="one of the inputs"):
        tse.compare(tse.load(data), "v1").save(data)
    assert data.read_bytes() == before


def test_a_failed_write_leaves_the_old_file_whole(tmp_path):
    def fill_the_disk(draft):
        draft.write_text("half")
        raise OSError(28, "No space left on device")

    path = write_whole(tmp_path / "r.json", "old")
    with pytest.raises(tse.InputError, match="No space left"):
        write_whole(path, fill_the_disk)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("r.json", "old")]
