import json
import shlex
import subprocess
import sys

import polars as pl
import pytest

import tsevaluate as tse
from tests.panels import panel
from tsevaluate.cli.app import run


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    panel(v1=4, better=2, worse=8).with_columns(same="v1").write_csv("sales.csv")

    def call(line):
        with pytest.raises(SystemExit) as stop:
            run(shlex.split(line))
        return stop.value.code, *capsys.readouterr()

    return call


@pytest.mark.parametrize(
    ("candidate", "statuses"), [("better", [0, 0, 0]), ("worse", [3, 3, 0]), ("same", [4, 0, 0]), ("absent", [2, 2, 2])]
)
def test_the_exit_status_is_the_verdict_unless_fail_on_lifts_it(cli, candidate, statuses):
    line = f"compare sales.csv --incumbent v1 --candidate {candidate}"
    assert [cli(f"{line} {flag}")[0] for flag in ("", "--fail-on worse", "--fail-on never")] == statuses


def test_json_is_all_that_goes_to_standard_output(cli, tmp_path):
    _, out, _ = cli("compare sales.csv --incumbent v1 --json --report out/r.html")
    assert json.loads(out) == tse.compare("sales.csv", "v1").to_dict()
    assert (tmp_path / "out/r.html").exists()


def test_bad_input_is_one_message_and_no_verdict(cli):
    status, out, err = cli("compare sales.csv --incumbent v11")
    assert (status, out) == (2, "")
    assert err.startswith('Error: sales.csv: There is no model "v11". Did you mean "v1"?')


def test_the_recorded_command_gives_the_same_record(cli, tmp_path):
    pl.read_csv("sales.csv").rename({"actual": "Units sold"}).write_csv("my sales.csv")
    (tmp_path / "p.toml").write_text('incumbent = "v1"\n[[constraints]]\nmetric = "mae"\nmax = 9\n')
    costs = "--shortage-cost 4 --excess-cost 1 --forecasts-are orders --since 2024-02-01"
    for rule in ("--incumbent v1", "--policy p.toml"):
        first = json.loads(cli(f"compare 'my sales.csv' --column 'actual=Units sold' {rule} {costs} --json")[1])
        assert json.loads(cli(first["provenance"]["command"].removeprefix("tsevaluate") + " --json")[1]) == first


def test_score_prints_rows_by_group(cli):
    status, out, _ = cli("score sales.csv --metric mae --by region --by horizon --model v1 --json")
    assert status == 0
    assert json.loads(out) == tse.score("sales.csv", "mae", by=["region", "horizon"], models="v1").to_dicts()


def test_a_policy_is_written_locked_applied_and_verified(cli):
    assert cli("policy init sales.csv")[0] == cli("policy lock policy.toml")[0] == 0
    status, out, _ = cli("compare sales.csv --policy policy.toml --report r.json")
    assert status == 0
    assert "has not changed" in " ".join(out.split())
    status, out, _ = cli("verify r.json sales.csv")
    assert (status, "Not checked: that the policy was locked on" in out) == (0, True)
    pl.read_csv("sales.csv").head(-1).write_csv("sales.csv")
    status, out, _ = cli("verify r.json sales.csv")
    assert status == 3
    assert "rows.read" in out


def test_a_batch_shows_a_bad_file_in_its_status(cli, tmp_path):
    (tmp_path / "units").mkdir()
    panel(v1=2, v2=4).write_csv("units/north.csv")
    assert cli("batch units --incumbent v1 --format json")[0] == 0
    assert cli("batch units --incumbent v1 --format json --fail-on worse")[0] == 3
    (tmp_path / "units/south.csv").write_text("time,actual,v1,v2\n1,2,3,inf\n")
    status, out, _ = cli("batch units --incumbent v1 --format json --fail-on never")
    assert status == 2
    assert "south.csv, row 2" in out


def test_the_demo_writes_a_report(cli, tmp_path):
    status, out, _ = cli("demo")
    assert status == 0
    assert "ACCEPT" in out.splitlines()[0].upper()
    assert "<svg" in (tmp_path / "tsevaluate-demo.html").read_text(encoding="utf-8")


def test_a_verdict_imports_none_of_the_slow_libraries(cli):
    line = [sys.executable, "-X", "importtime", "-m", "tsevaluate", "compare", "sales.csv", "--incumbent", "v1"]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    imported = {row.rpartition("|")[2].strip() for row in done.stderr.splitlines()}
    assert "polars" in imported
    assert not imported & {"pandas", "scipy.stats", "matplotlib", "statsmodels", "arch", "joblib", "jinja2"}


@pytest.mark.parametrize("keywords", [{"baselines": []}, {"policy": "p.toml", "near_miss": "reject"}])
def test_a_rule_that_no_flag_gives_is_reproduced_from_the_record(cli, tmp_path, keywords):
    (tmp_path / "p.toml").write_text("alpha = 0.1")
    decision = tse.compare("sales.csv", "v1", **keywords)
    decision.save("RECORD.json")
    assert decision.record.provenance.command == "tsevaluate verify RECORD.json sales.csv"
    assert cli("verify RECORD.json sales.csv")[0] == 0


def test_python_takes_the_trading_keys_that_the_command_line_does(cli):
    table = panel(origins=200, series=1, h=1, step=1, level=0).drop("series", "region")
    table.with_columns(pl.col(pl.Float64) / 2000).write_csv("returns.csv")
    _, out, _ = cli("compare returns.csv --incumbent v1 --actuals-are returns --lag 1 --json")
    assert json.loads(out) == tse.compare("returns.csv", "v1", actuals_are="returns", lag=1).to_dict()
