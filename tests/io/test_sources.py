import datetime as dt
import gzip
import io
import os
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter

import tsevaluate as tse
from tests.histories import load_history
from tsevaluate.io.readers.text import read_text
from tsevaluate.io.writing import write_whole

CLEAN = pl.DataFrame(
    {
        "series": ["007", "007", "Käse", "Käse"],
        "time": [dt.date(2024, 1, 13), dt.date(2024, 1, 14)] * 2,
        "actual": [1.5, 2.0, 1 / 3, 1e-12],
        "v1": [1.25, None, 3.0, 4.0],
    }
)
TEXT = CLEAN.write_csv()
HEADER, BODY = TEXT.split("\n", 1)


def same(source, **options):
    return tse.load(source, **options).to_polars().cast({"time": pl.Date}).drop("origin").equals(CLEAN)


def saved(method):
    buffer = io.BytesIO()
    getattr(CLEAN, method)(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "method", ["write_csv", "write_parquet", "write_ipc", "write_ndjson", "write_json", "write_excel"]
)
def test_each_format_is_known_by_its_content_on_disk_packed_and_on_standard_input(write, monkeypatch, method):
    data = saved(method)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert same(write(data, "a [1].dat")) and same(write(gzip.compress(data, mtime=0), "a.gz")) and same("-")


@pytest.mark.parametrize(
    "text",
    [
        TEXT.replace("\n", "\r"),
        TEXT.replace(",", ", "),
        TEXT.replace("\n", ",\n") + ",,,,\n",
        "sep=;\n" + TEXT.replace(",", ";"),
        "# Exported: 2024-02-01\n# By: planning\n" + TEXT,
        "Keys,,Values,\n" + TEXT,
        f"{HEADER}\n,,units,units\n{BODY}",
        TEXT.replace("\nKäse", f"\n{HEADER}\nKäse", 1),
        TEXT.replace("2.0,\n", "2.0\n"),
        TEXT.replace("Käse", " Ka\u0308se", 1),
        TEXT + ",,3.8,8.25\n",
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_table(write, text):
    assert same(write(text.encode()))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (HEADER.encode(), "no rows"),
        (BODY.encode(), "no header"),
        (TEXT.replace("3.0", "3,000").encode(), "row 4 has 5 fields"),
        (TEXT.replace("v1", "actual").encode(), "more than one column"),
        (TEXT.replace("\nKäse", '\n"Käse', 1).encode(), "row 4: a quotation mark"),
        (f"North\n{TEXT}\nSouth\n{TEXT}".encode(), "a second table"),
        (saved("write_parquet")[:-9], "damaged"),
        (gzip.compress(TEXT.encode(), mtime=0)[:-9], "damaged"),
        (saved("write_excel")[:-99], "workbook"),
        (b'{"t": 1, "y": 2}\n{"t": 2,}\n', "row 2"),
        (b"\xd0\xcf\x11\xe0\0\0", ".xlsx"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(write, content, message):
    with pytest.raises(tse.InputError, match=message):
        tse.load(write(content))


@pytest.mark.parametrize(
    ("path", "message"), [("https://localhost/a.csv", "only local files"), ("absent.csv", "no such")]
)
def test_only_local_files_that_exist_are_read(path, message):
    with pytest.raises(tse.InputError, match=message):
        tse.load(path)


def test_another_encoding_can_be_named(write):
    path = write(TEXT.replace("Käse", "Сыр"), encoding="cp1251")
    assert tse.load(path, encoding="cp1251").series_names[1] == "Сыр"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_saved_on_windows_reads_the_same(write, encoding):
    assert read_text(write('source = "Größe, 5 €"', encoding=encoding), most=99) == 'source = "Größe, 5 €"'


def test_a_workbook_is_read_from_its_only_table_or_from_the_sheet_named(tmp_path):
    for name, sheets in (("one.xlsx", ["Data"]), ("two.xlsx", ["Data", "Old"])):
        with xlsxwriter.Workbook(tmp_path / name) as book:
            book.add_worksheet("Notes").write_column(0, 0, ["Simulated data", "See the next sheet"])
            for sheet in sheets:
                CLEAN.write_excel(book, sheet, position="B4", column_totals=True)
    assert same(tmp_path / "one.xlsx") and same(tmp_path / "two.xlsx", sheet="old")
    with pytest.raises(tse.InputError, match=r'"Data", "Old".*sheet='):
        tse.load(tmp_path / "two.xlsx")


def test_forecasts_and_actuals_may_be_on_sheets_of_one_workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "plan.xlsx") as book:
        CLEAN.drop("actual").rename({"v1": "units"}).write_excel(book, "v1")
        CLEAN.drop("v1").rename({"actual": "units"}).write_excel(book, "Actuals")
    assert same(tmp_path / "plan.xlsx", sheet="v1, Actuals", h=1)


@pytest.mark.parametrize(
    "convert",
    [
        pl.DataFrame.lazy,
        pl.DataFrame.to_pandas,
        pl.DataFrame.to_dicts,
        lambda frame: frame.to_dict(as_series=False),
        lambda frame: frame.to_arrow().to_reader(),
        lambda frame: frame.to_pandas().set_index(["series", "time"]),
        lambda frame: frame.to_pandas().convert_dtypes(),
        lambda frame: frame.to_pandas().astype(object),
        lambda frame: frame.to_pandas(use_pyarrow_extension_array=True),
        lambda frame: frame.to_pandas().astype({"series": "category", "time": "M8[s]"}),
        lambda frame: frame.cast(pl.String),
        lambda frame: io.StringIO(frame.write_csv()),
    ],
)
def test_any_frame_or_stream_gives_the_same_table(convert):
    assert same(convert(CLEAN))


def test_decimal_columns_are_numbers():
    source = pa.table({"t": [1], "y": [Decimal("20000001.25")], "v1": [Decimal("20000000.50")]})
    assert tse.score(source, metrics=["mae"])["mae"][0] == 0.75


def test_a_word_in_a_pandas_column_of_numbers_is_refused_with_its_row():
    with pytest.raises(tse.InputError, match=r'row 3: column "v1" holds "late"'):
        tse.load(pd.DataFrame({"t": [1, 2, 3], "y": 1.0, "v1": [1.5, 2, "late"]}))


def test_long_runs_of_python_strings_convert_like_any_others():
    ids = pd.Series(np.repeat(np.array(["b", "a", "c"], object), 4000), dtype=object)
    table = tse.load(pd.DataFrame({"series": ids, "t": np.tile(np.arange(4000), 3), "y": 1.0, "v1": 2.0}))
    assert table.series_names.gather(table.series).to_list() == list(ids)


def test_pandas_periods_survive_parquet(tmp_path):
    pd.DataFrame({"y": 1.0, "v1": 2.0}, pd.period_range("2024Q3", periods=3, freq="Q")).to_parquet(
        tmp_path / "a.parquet"
    )
    assert tse.load(tmp_path / "a.parquet").to_polars()["time"].to_list() == ["2024Q3", "2024Q4", "2025Q1"]


def test_folders_name_models_and_series(write, tmp_path):
    for model, value in (("v1", 4), ("v2", 6)):
        for store in ("01", "2"):
            for t in (1, 2):
                write(f"t,y,forecast\n{t},5,{value}\n", f"hive/model={model}/shop={store}/part-{t}.csv")
        write(f"t,y,forecast\n1,5,{value}\n", f"runs/{model}/forecast.csv")
    write("", "hive/_SUCCESS")
    table = tse.load(tmp_path / "hive")
    assert {model: list(values) for model, values in table.models.items()} == {"v1": [4] * 4, "v2": [6] * 4}
    assert table.series_names.to_list() == ["01", "2"]
    assert list(tse.load(tmp_path / "runs").models) == list(tse.load(tmp_path / "runs/*/*.csv").models) == ["v1", "v2"]


def test_held_out_actuals_beside_forecasts_are_never_a_model(write):
    files = [write("t,v1\n3,4\n", "a.csv"), write("t,y\n3,5\n", "b.csv")]
    table = tse.load(files, write("t,y\n1,1\n2,2\n", "c.csv"))
    assert (list(table.models), list(table.actual)) == (["v1"], [5])


def test_columns_that_a_files_name_keeps_from_being_models_are_pointed_out(write):
    table = tse.load([write("t,y,v2\n3,5,4\n", "new.csv"), write("t,y,v1\n3,5,6\n", "history.csv")])
    assert list(table.models) == ["v2"]
    assert 'no model was taken from "v1"' in table.notes[0]


def test_files_passed_as_history_stay_history_whatever_they_hold(write):
    history = load_history([write("t,y,rain\n1,5,4\n", "train.csv"), write("t,y,rain\n2,6,3\n", "test.csv")])
    assert history.extras["rain"].to_list() == [4, 3]


def test_output_never_overwrites_a_file_inside_an_input_folder(write):
    path = write(TEXT, "runs/v1.csv")
    for source in (path.parent, path.parent / "*.csv"):
        with pytest.raises(tse.InputError, match="one of the inputs"):
            write_whole(path, "new", [source])
    assert same(path)


def test_a_failed_write_leaves_the_old_file_whole(write):
    def fail(draft):
        draft.write_text("half")
        raise OSError(28, "No space left on device")

    path = write("old")
    with pytest.raises(tse.InputError, match="No space"):
        write_whole(path, fail)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


@pytest.mark.parametrize("corner", [0, 2])
def test_a_merged_cell_stands_for_each_of_its_rows(tmp_path, corner):
    with pd.ExcelWriter(tmp_path / "a.xlsx", engine="xlsxwriter") as book:
        pd.DataFrame({"about": ["Simulated"]}).to_excel(book, sheet_name="Notes")
        CLEAN.to_pandas().set_index(["series", "time"]).to_excel(book, startrow=corner, startcol=corner)
    assert same(tmp_path / "a.xlsx")


@pytest.mark.parametrize("word", ["\\t", "tab", "\t"])
def test_a_tab_can_be_named_as_a_shell_passes_it(write, word):
    assert same(write(TEXT.replace(",", "\t")), separator=word)


def test_a_column_named_like_a_pattern_is_refused(write):
    with pytest.raises(tse.InputError, match="Rename it"):
        tse.load(write(TEXT.replace("v1", "^.*$")))


@pytest.mark.parametrize("last", ["b,2,5,6", "b, 2,5,6,", "bä,2,5,6"])
def test_a_large_file_is_read_to_its_last_row(write, last):
    rows = "".join(f"{'a' * 40},{t},1.5,2.5\r\n" for t in range(100_000))
    table = tse.load(write(f"Simulated\r\nseries,t,y,v1\r\n{rows}{last}".encode("cp1252"), "a [1].csv"))
    assert (len(table), table.series_names[1], table.actual[-1]) == (100_001, last.split(",")[0], 5)


@pytest.mark.parametrize(("written", "options"), [(["1,5", "2.500"], {"decimal": ","}), (["1,5", "2500"], {})])
def test_a_workbooks_true_numbers_do_not_take_the_decimal_mark_of_its_text(tmp_path, written, options):
    pl.DataFrame({"t": [1, 2], "y": [1.234, 2.345], "v1": written}).write_excel(tmp_path / "a.xlsx")
    table = tse.load(tmp_path / "a.xlsx", **options)
    assert (list(table.actual), list(table.models["v1"])) == ([1.234, 2.345], [1.5, 2500])


def test_what_pandas_makes_of_empty_rows_and_columns_reads_as_the_file_does(write):
    path = write("t,y,v1,v2\n1,5,4,\n,,,\n2,6,7,\n")
    direct, through = tse.load(path), tse.load(pd.read_csv(path))
    assert list(through.models) == ["v1"] and through.to_polars().equals(direct.to_polars())


def test_a_linked_folder_is_read_once(write, tmp_path):
    write("t,y,forecast\n1,5,4\n", "runs/v1/part-0.csv")
    write("t,y,forecast\n1,5,6\n", "elsewhere/part-0.csv")
    for link, target in {"runs/v2": "elsewhere", "runs/latest": "runs/v1", "elsewhere/up": "."}.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    assert list(tse.load(tmp_path / "runs").models) == ["v1", "v2"]


def test_a_folder_that_cannot_be_listed_is_not_passed_over(write, tmp_path, monkeypatch):
    def scandir(path, listed=os.scandir):
        if str(path).endswith("shop=2"):
            raise PermissionError(13, "Permission denied", path)
        return listed(path)

    for shop in (1, 2):
        write("t,y,v1\n1,5,4\n", f"shop={shop}/part-0.csv")
    with monkeypatch.context() as patch, pytest.raises(tse.InputError, match="shop=2 cannot be read"):
        patch.setattr(os, "scandir", scandir)
        tse.load(tmp_path)


def test_a_hubs_horizons_count_weeks_only_beside_weekly_actuals(write):
    hub = write("origin_date,horizon,output_type,output_type_id,value\n2024-11-02,1,mean,NA,5\n", "team.csv")
    days = [f"2024-11-{day:02},{day}\n" for day in range(2, 17)]
    assert list(tse.load(hub, write("date,y\n" + "".join(days[::7]))).actual) == [9]
    with pytest.raises(tse.InputError, match="is not weekly"):
        tse.load(hub, write("date,y\n" + "".join(days)))


def test_a_piece_that_was_cut_short_in_its_first_row_is_refused_by_name(write):
    header = ",north_q0.1,north_q0.9,south_s0,south_s1\n"
    files = [write(header + "20", "v1.csv"), write(header + "202402,1,2,3,4\n202403,3,4,5,6", "v3.csv")]
    with pytest.raises(tse.InputError, match=r"v1\.csv"):
        tse.load(files, history=write(",north,south\n202401,1,2\n202402,3,4\n202403,5,6\n", "actuals.csv"))
