"""Model files in worker processes, runs that are stopped, and files that cannot be written."""

import resource
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import polars as pl
import psutil
import pytest

START = "backtest history.csv --horizon 1 --origins 2"
# The model's own child, and a loop in compiled code, which no thread or signal handler can interrupt.
STUCK = """
import os, subprocess, sys
def f(y, h):
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
    for pid in child.pid, os.getpid():
        open(f"{os.path.dirname(__file__)}/{pid}.pid", "w").close()
    return sum(range(5 * 10**9))
"""


@pytest.fixture(autouse=True)
def history(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame({"time": range(10), "actual": range(10)}).write_csv("history.csv")


def words(line):
    return [sys.executable, "-B", "-m", "tsevaluate", *line.split()]


def run(line, **options):
    return subprocess.run(words(line), capture_output=True, text=True, **options)


def within(seconds, condition):
    end = time.monotonic() + seconds
    while not condition() and time.monotonic() < end:
        time.sleep(0.05)
    return condition()


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize(("name", "flags"), [("model", ""), ("model", "--jobs 2"), ("random", "--timeout 60")])
def test_two_checkouts_keep_their_own_modules_in_workers_and_on_resume(tmp_path, name, flags):
    code = """
import os, early
def f(y, h):
    import late
    if early.VALUE == 200 and len(y) == 9 and os.path.exists("stop"):
        raise KeyboardInterrupt
    open(f"ran{early.VALUE}", "w").close()
    return [early.VALUE + late.VALUE]
"""
    for folder, value in ("a", 1), ("b", 2):
        (tmp_path / folder).mkdir()
        for file, text in {name: code, "early": f"VALUE = {100 * value}", "late": f"VALUE = {value}"}.items():
            (tmp_path / folder / f"{file}.py").write_text(text)
    line = f"{START} --model old=a/{name}.py:f --model new=b/{name}.py:f --output out.csv {flags}"
    (tmp_path / "stop").touch()
    assert run(line).returncode == 130
    for file in "stop", "ran100":
        (tmp_path / file).unlink()
    (tmp_path / "b" / "late.py").write_text("VALUE = 7")
    assert run(line).returncode == 0
    assert pl.read_csv("out.csv").select("old", "new").rows() == [(101, 207)] * 2
    assert not (tmp_path / "ran100").exists()


@contextmanager
def local_cluster():
    from distributed import LocalCluster

    quiet = {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None, **quiet) as cluster:
        yield cluster.scheduler_address


def assert_stops_whole(tmp_path, flags, stop):
    (tmp_path / "stuck.py").write_text(STUCK)
    with subprocess.Popen(words(f"{START} --model stuck.py:f --output out.csv {flags}")) as parent:
        try:
            assert within(60, lambda: len(list(tmp_path.glob("*.pid"))) == 4)
            started = [psutil.Process(int(file.stem)) for file in tmp_path.glob("*.pid")]
            started += psutil.Process(parent.pid).children(recursive=True)
            parent.send_signal(stop)
            parent.wait(10)
        finally:
            parent.kill()
    assert within(10, lambda: not any(map(is_running, started)))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_stopping_a_run_leaves_no_process_behind(tmp_path, stop):
    assert_stops_whole(tmp_path, "--jobs 2", stop)


def test_killing_a_run_ends_its_fits_on_a_cluster(tmp_path):
    with local_cluster() as address:
        assert_stops_whole(tmp_path, f"--cluster {address}", signal.SIGKILL)


@pytest.mark.parametrize(
    "flags",
    ["--output out.parquet", "--output out.csv", "--output out.csv --model m:f", "--output m.py/out.csv --model m:f"],
)
def test_an_output_or_resume_file_that_cannot_be_written_is_bad_input(tmp_path, flags):
    (tmp_path / "m.py").write_text("def f(y, h): return y[-h:]")
    before = set(tmp_path.iterdir())
    done = run(f"{START} {flags}", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20)))
    assert (done.returncode, "could not be written" in done.stderr) == (2, True), done.stderr
    assert set(tmp_path.iterdir()) == before
