"""A pipeline never passes a version that was not judged, and never loses a record."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import polars as pl
import pytest
from filelock import FileLock
from hypothesis import given
from hypothesis import strategies as st

import tsevaluate as tse
from tests.panels import day, panel
from tsevaluate.batches import updating
from tsevaluate.cli.app import run

GATE = "batch in --output out --format json --fail-on worse"
TABLE = panel(origins=20, series=3, best=1, better=3, good=8, bad=30)
MANUAL = (Path(__file__).parents[2] / "docs" / "batch.md").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def status(command=GATE):
    with pytest.raises(SystemExit) as ended:
        run(shlex.split(command))
    return ended.value.code


def write(path, rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    (rows.write_parquet if str(path).endswith(".parquet") else rows.write_csv)(path)


def rows_of(quality, table=TABLE):
    return table.select("series", "origin", "time", forecast=quality)


def versions(folder="in/d", table=TABLE, **qualities):
    write(f"{folder}/actuals.csv", table.select("series", "time", "actual"))
    for name, quality in qualities.items():
        write(f"{folder}/{name}.csv", rows_of(quality, table))


def index():
    return json.loads(Path("out/index.json").read_text())


def by_version(field):
    return {line["version"]: line[field] for line in index()["versions"]}


def snapshot():
    return {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file() and path.name != ".lock"}


LAYOUTS = ["{}.csv", "{}.parquet", "{}.txt", "{}.csv.bak", "{}.parquet/part-0.parquet", "{}/part-0.parquet"]
LAYOUTS += ["model={}/part-0.parquet", "run={}/part-0.parquet", "{}/forecast.csv", "{}/year=2024/part-0.parquet"]
NAMES = ["v2", "V3", "v10", "v1.0.1", "v1-rc1", "v1_final", "v0", "_v2", "aaa", "9f8e7d6", "2024-03-01", "march"]
NAMES += ["v2_history", "actuals_model", "part-2", "data"]
EXTRAS = {
    "none": [],
    "feature": [pl.lit(2.1).alias("cpi")],
    "interval": [pl.lit(50.0).alias("yhat_lower"), pl.lit(150.0).alias("yhat_upper")],
    "a better model": [TABLE["best"].alias("other")],
    "the champion": [TABLE["good"].alias("v1")],
    "text": [pl.lit("x").alias("note")],
}


@given(*map(st.sampled_from, (NAMES, LAYOUTS, LAYOUTS[:2] + LAYOUTS[4:], list(EXTRAS))), st.booleans())
def test_no_name_layout_or_column_lets_a_worse_version_pass(name, layout, champions_layout, extra, seen_before):
    """With no earlier run, v0 and v1-rc1 are older than v1 by the stated rule, and it is v1 that is judged."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        versions()
        write("in/d/" + champions_layout.format("v1"), rows_of("good"))
        if seen_before or name in ("v0", "v1-rc1"):
            assert status() == 0
        write("in/d/" + layout.format(name), rows_of("bad").with_columns(EXTRAS[extra]))
        assert status() in (2, 3)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_better_version_wins_in_any_layout(layout):
    versions()
    for name, quality in (("v1", "good"), ("v2", "better")):
        write("in/d/" + layout.format(name), rows_of(quality).with_columns(cpi=2.1))
    assert (status(), index()["champions"]) == (0, {"d": "v2"})


@pytest.mark.parametrize("own_actuals", [False, True])
def test_folders_are_versions_if_they_forecast_the_same_outcomes(own_actuals):
    for name, quality in (("arima", "good"), ("ets", "bad")):
        versions(f"in/d/{name}" if own_actuals else "in/d")
        write(f"in/d/{name}/forecast.csv", rows_of(quality))
    assert (status(), status(f"{GATE} --incumbent arima")) == (2, 3)


def test_folders_are_datasets_if_they_do_not():
    versions("in/north", plan="good")
    versions("in/south", panel(seed=1), plan="v1")
    assert (status(), index()["champions"]) == (0, {"north": "plan", "south": "plan"})


@pytest.mark.parametrize("rows", [pl.col("time") > day(30), pl.col("series") == "s0"], ids=["late", "one series"])
def test_a_worse_version_on_some_of_the_rows_does_not_pass(rows):
    table = panel(good=8, bad=30)
    versions(table=table, v1="good")
    write("in/d/v2.csv", rows_of("bad", table).filter(rows))
    assert status() in (2, 3)


def test_a_version_on_other_rows_or_with_no_forecast_fails():
    versions(v1="good")
    write("in/d/v2.csv", rows_of("best").with_columns(series=pl.col("series") + "x"))
    write("in/d/v3.csv", TABLE.select("series", "time", "actual"))
    write("in/d/v3b.parquet", rows_of("actual").cast({"forecast": pl.Float32}))
    write("in/d/v4.csv", TABLE.select("series", "origin", "time", v4="best", v5="bad"))
    assert (status(), index()["champions"]) == (2, {"d": "v1"})
    assert [name for name, error in by_version("error").items() if error] == ["v2", "v3", "v3b", "v4"]


def test_a_version_does_not_pass_by_skipping_rows():
    versions(v1="good")
    write("in/d/v2.csv", rows_of("better").filter(pl.col("time") < day(40)))
    assert status() == 2
    assert "skips" in by_version("error")["v2"]


def test_a_champion_whose_file_is_cut_short_does_not_hand_its_place_back():
    versions(v1="good", v2="better")
    status()
    write("in/d/v2.csv", rows_of("better").filter(pl.col("time") < day(40)))
    assert (status(), index()["champions"], by_version("verdict")["v2"]) == (2, {"d": None}, "accept")


def test_every_entry_is_in_the_index():
    versions(v1="good", v2="better")
    for name in ("README.md", "notes.txt", "v2.json", ".DS_Store", "_old/v0.csv", "empty/_SUCCESS"):
        Path("in/d", name).parent.mkdir(exist_ok=True)
        Path("in/d", name).write_text("Something else.")
    assert status() == 0
    listed = {f"in/{entry['path']}" for entry in index()["other_entries"]} | set(by_version("path").values())
    assert listed >= {path.as_posix() for path in Path("in/d").iterdir()}


def test_each_new_version_counts_until_another_comes():
    versions(v1="good")
    assert status() == 0
    versions(v2="bad", v3="better")
    assert (status(), status()) == (3, 3)
    versions(v4="best")
    assert status() == 0


def test_versions_older_than_a_named_incumbent_do_not_count():
    versions(v1="good", v2="bad", v3="better", v4="best")
    assert status(f"{GATE} --incumbent v3") == 0


@pytest.mark.parametrize("names", [("aaa", "bbb"), ("bbb", "aaa")])
def test_versions_in_no_order_face_the_same_champion(names):
    versions(prod="good", **dict(zip(names, ("best", "better"), strict=True)))
    assert (status(), status(f"{GATE} --incumbent prod"), status()) == (2, 0, 0)
    assert set(by_version("incumbent").values()) == {None, "prod"}
    assert index()["champions"] == {"d": names[0]}


def test_a_manifest_sets_the_order():
    versions(v1="bad", v2="good")
    Path("m.toml").write_text('[[datasets]]\nversions = ["in/d/v2.csv", "in/d/v1.csv"]\nactuals = "in/d/actuals.csv"')
    assert status(GATE.replace(" in ", " m.toml ")) == 3


def test_a_version_that_the_policy_leaves_out_fails_the_run():
    versions(v1="good", v2="better", v3="best")
    Path("in/d/policy.toml").write_text('candidates = ["v2"]')
    assert status() == 2
    assert "Not judged" in by_version("error")["v3"]


@pytest.mark.parametrize("spoil", [Path.unlink, lambda path: path.write_text("broken\n")])
@pytest.mark.parametrize(("qualities", "champion"), [(("better", "bad"), "v1"), (("good", "better"), "v2")])
def test_without_its_champion_a_dataset_has_none_until_it_is_mended(spoil, qualities, champion):
    versions(v1=qualities[0], v2=qualities[1])
    status(f"{GATE} --format html")
    record, path = Path("out/d/v2.json").read_bytes(), Path(f"in/d/{champion}.csv")
    good = path.read_bytes()
    spoil(path)
    versions(v3="best")
    for _ in range(2):
        assert (status(), index()["champions"]) == (2, {"d": None})
    assert Path("out/d/v2.json").read_bytes() == record
    assert "Out of date" in Path("out/d/v2.html").read_text()
    path.write_bytes(good)
    assert (status(), index()["champions"]) == (0, {"d": "v3"})
    assert "Out of date" not in Path("out/d/v2.html").read_text()


def test_a_misspelt_incumbent_fails_the_run_and_keeps_the_history():
    versions(v1="good", v2="better")
    assert (status(), status(f"{GATE} --incumbent v9"), index()["champions"]) == (0, 2, {"d": None})
    Path("in/d/v2.csv").unlink()
    assert (status(), index()["champions"]) == (2, {"d": None})


def test_a_former_champion_may_be_removed():
    versions(v1="good", v2="better")
    status()
    Path("in/d/v1.csv").unlink()
    assert (status(), index()["champions"]) == (0, {"d": "v2"})
    versions(v3="bad")
    assert (status(), by_version("incumbent")["v3"]) == (3, "v2")


def test_a_first_file_that_never_could_be_read_may_be_removed():
    versions(v2="good", v3="better")
    Path("in/d/v1.csv").write_text("broken\n")
    assert (status(), index()["champions"]) == (2, {"d": None})
    Path("in/d/v1.csv").unlink()
    assert (status(), index()["champions"]) == (0, {"d": "v3"})


def test_a_verdict_that_is_overturned_stays_on_record():
    versions(v1="good", v2="better")
    status()
    record = Path("out/d/v2.json").read_bytes()
    versions(v2="bad")
    assert status() == 3
    assert [path.read_bytes() for path in Path("out/d/earlier").iterdir()] == [record]


@pytest.mark.parametrize("names", [("v1", "v2"), ("2024-01-01", "2024-02-01")])
def test_a_report_says_where_it_belongs_and_how_to_reproduce_it(names, capsys):
    versions("in/north", **dict(zip(names, ("good", "better"), strict=True)))
    status(f"{GATE} --format html --format md --metric rmse")
    link = by_version("link")[names[1]]
    record = tse.Decision.load(f"out/{link}.json").record
    for ending in ("html", "md"):
        text = Path(f"out/{link}.{ending}").read_text()
        assert all(part in text for part in ("north", "../index.html", record.provenance.command))
    shutil.rmtree("out")
    capsys.readouterr()
    status(record.provenance.command.removeprefix("tsevaluate ") + " --json")
    assert record.reason in capsys.readouterr().out


def test_each_failure_links_to_its_cause():
    versions()
    Path("in/d/v1.csv").symlink_to("gone.csv")
    assert (status(), index()["champions"]) == (2, {"d": None})
    page = Path("out/index.html").read_text()
    anchor = re.search(r'href="#([^"]+)">d/v1<', page)[1]
    assert "v1.csv" in page.split(f'id="{anchor}"')[1]


def test_a_failure_at_any_write_leaves_the_earlier_output_whole(monkeypatch):
    versions(v1="good", v2="better")
    status(f"{GATE} --format csv")
    versions(v3="best")
    before, left = snapshot(), [0]

    def failing(write):
        def once_too_often(*arguments, **keywords):
            left[0] -= 1
            if left[0] == -1:
                raise OSError(28, "No space left on device")
            return write(*arguments, **keywords)

        return once_too_often

    for owner, name in [
        (Path, "write_bytes"),
        (Path, "write_text"),
        (Path, "unlink"),
        (shutil, "copy2"),
        (os, "replace"),
    ]:
        monkeypatch.setattr(owner, name, failing(getattr(owner, name)))
    for writes in range(100):
        left[0] = writes
        if (ended := status(f"{GATE} --format md --metric rmse")) == 0:
            break
        assert (ended, snapshot()) == (2, before)
    assert writes > 20
    assert left == [0]


def test_a_run_that_is_killed_while_it_moves_its_files_is_undone():
    versions(v1="good", v2="better")
    status()
    before = snapshot()
    program = (
        "import os, tsevaluate as tse\n"
        "replace = os.replace\n"
        "os.replace = lambda old, new: os._exit(9) if new.name == 'index.json' else replace(old, new)\n"
        "tse.batch('in', 'out', metric='rmse', formats=['md'])"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 9
    with updating.updating(Path("out")):
        pass
    assert snapshot() == before


def test_a_second_run_does_not_write_beside_the_first(monkeypatch, capsys):
    versions(v1="good", v2="better")
    monkeypatch.setattr(updating, "_LONGEST_WAIT", 0)
    with FileLock("out/.lock"):
        assert (status(), snapshot()) == (2, {})
    assert "Another run" in capsys.readouterr().err


def test_a_folder_written_by_release_0_2_0_is_carried_on():
    shutil.copytree(Path(__file__).parents[1] / "api" / "batch_0_2_0", ".", dirs_exist_ok=True)
    old = {path: text for path, text in snapshot().items() if path.parent.name == "sales" and path.suffix == ".json"}
    Path("in/sales/v3.csv").rename("v3.csv")
    Path("in/sales/v1.csv").rename("v1.csv")
    assert (status(), index()["champions"]) == (2, {"sales": None})
    assert {path: path.read_bytes() for path in old} == old
    assert "out of date" in Path("out/sales/v3.md").read_text()
    for name in ("v1.csv", "v3.csv"):
        shutil.move(name, "in/sales")
    assert (status(), index()["champions"]) == (0, {"sales": "v3"})
    assert by_version("verdict") == {"v1": None, "v2": "reject", "v3": "accept"}
    shutil.copy("in/sales/v2.csv", "in/sales/v0.csv")
    assert (status(), by_version("incumbent")["v0"]) == (3, "v3")


def recipe(start):
    return re.search(rf"tsevaluate ({start}.*)", MANUAL.split("## A nightly job")[1])[1]


@pytest.mark.parametrize(("quality", "statuses", "champion"), [("bad", [0, 3, 3], "v2"), ("best", [0, 0, 0], "v3")])
def test_the_manuals_recipes_over_three_nights(quality, statuses, champion):
    table, nightly, pull_request = panel(origins=42, best=1, better=4, good=10, bad=30), [], []
    for night in range(3):
        today, newcomer = day(120 + 3 * night), {"v3": quality} if night else {}
        known = table.filter(pl.col("time") <= today)
        versions("versions/north", known, v1="good", v2="better", **newcomer)
        if not night:
            assert status(recipe("policy init")) == status(recipe("policy lock")) == 0
        nightly.append(status(recipe("batch").replace("/srv/forecasts/", "") + f" --as-of {today}"))

        write(
            "forecasts.parquet",
            known.select("series", "origin", "time", "actual", v1="good", v2="better", **newcomer).drop(
                "v2" if night else []
            ),
        )
        Path("verdict.md").unlink(missing_ok=True)
        shutil.copy("versions/north/policy.toml", "policy.toml")
        pull_request.append(status(recipe("compare forecasts.parquet") + f" --as-of {today}"))
        assert Path("verdict.md").exists()
    assert nightly == pull_request == statuses
    assert json.loads(Path("reports/index.json").read_text())["champions"] == {"north": champion}
    assert status(recipe("compare versions/north")) == 0
    assert status(recipe("batch").replace("/srv/forecasts/", "") + f" --as-of {day(200)}") == 2
