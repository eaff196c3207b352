"""Status 1 means a bug, so a closed pipe, a full disk and an empty file never give it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.panels import panel
from tsevaluate.cli.app import run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses ulimit and /dev/full")
COMPARE = "compare in/f.csv --incumbent v1"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    panel(v1=2, v2=6).write_csv("in/f.csv")
    panel().select("series", "time", "actual").write_csv("history.csv")


def shell(command, before="", **streams):
    line = f"{before} '{sys.executable}' -B -m tsevaluate {command}"
    return subprocess.run(line, shell=True, text=True, check=False, **{"stderr": subprocess.PIPE, **streams})


@pytest.mark.parametrize(("command", "status"), [(COMPARE, 3), ("score in/f.csv", 0), ("--help", 0), ("inspect x", 2)])
def test_a_closed_pipe_keeps_the_status(command, status):
    reader, writer = os.pipe()
    os.close(reader)
    assert shell(command, stdout=writer, stderr=writer).returncode == status
    os.close(writer)


@pytest.mark.parametrize(
    "command",
    [
        f"{COMPARE} > /dev/full",
        f"{COMPARE} --report r.xlsx",
        f"{COMPARE} --report in/f.csv/r.md",
        "backtest history.csv --horizon 7 --output b.parquet",
        "batch in --output out",
    ],
)
def test_an_output_that_cannot_be_written_is_bad_input(command):
    done = shell(command, before="ulimit -f 2;")
    assert done.returncode == 2
    assert "could not be written" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("text", ["", "\n", "# to do\n"])
@pytest.mark.parametrize("command", [f"{COMPARE} --policy in/policy.toml", "policy lock in/policy.toml", "batch in"])
def test_an_empty_policy_is_refused(command, text, capsys):
    Path("in/policy.toml").write_text(text)
    with pytest.raises(SystemExit) as ended:
        run(command.split())
    assert ended.value.code == 2
    assert "policy.toml" in "".join(capsys.readouterr())
