"""Several processes, a real local Dask cluster, and runs that resume."""

import importlib
import os
import signal
import socket
import sqlite3
import sys
import threading
import time
from contextlib import closing
from functools import partial
from types import ModuleType

import numpy as np
import polars as pl
import psutil
import pytest
from polars.testing import assert_frame_equal
from sklearn.linear_model import Ridge

import tsevaluate as tse
from tsevaluate.backtesting import per_series

pytestmark = pytest.mark.filterwarnings("ignore::tsevaluate.LeftOutWarning")
SPLITS = tse.RollingOrigin(3, 2, 4)
HISTORY = pl.DataFrame(
    {
        "series": np.repeat([*"abcdef"], 30),
        "time": [*range(30)] * 6,
        "actual": np.random.default_rng(0).gamma(4, size=180),
    }
)


def some_models():
    """Made in a function, so that they reach workers by value."""

    def fragile(y, h, series):
        return np.full(h, y.mean() / (1 if series != "c" else int("x")))

    def pooled(frame, h, future):
        return future.with_columns(forecast=frame["actual"].median())

    return {"fragile": fragile, "pooled": tse.Panel(pooled), "naive": "naive"}


def assert_same(ours, serial):
    assert_frame_equal(ours.to_frame(), serial.to_frame(), check_exact=True)
    assert (ours.failures, ours.notes) == (serial.failures, serial.notes)


def test_two_processes_give_the_serial_result():
    serial = tse.backtest(HISTORY, some_models(), SPLITS)
    assert len(serial.failures) == 4
    assert_same(tse.backtest(HISTORY, some_models(), SPLITS, n_jobs=2), serial)


@pytest.fixture(scope="module")
def client():
    from distributed import Client, LocalCluster

    # With no dashboard the scheduler still serves HTTP, on a fixed port unless it is told otherwise.
    local = {"host": "127.0.0.1", "dashboard_address": None}
    quiet = {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local, **quiet) as cluster, Client(cluster) as client:
        yield client


def test_a_cluster_gives_the_serial_result_by_client_or_by_address(client):
    serial = tse.backtest(HISTORY, some_models(), SPLITS)
    for cluster in client, client.scheduler.address:
        assert_same(tse.backtest(HISTORY, some_models(), SPLITS, cluster=cluster), serial)


def test_a_connection_that_dask_drops_at_its_greeting_is_made_again(client, monkeypatch):
    connect, tries = type(client)._ensure_connected, []

    async def failing_once(self, *args, **kwargs):
        await connect(self, *args, **kwargs)
        tries.append(self)
        assert len(tries) > 1

    monkeypatch.setattr(type(client), "_ensure_connected", failing_once)
    made = tse.backtest(HISTORY, some_models(), SPLITS, cluster=client.scheduler.address)
    assert_same(made, tse.backtest(HISTORY, some_models(), SPLITS))
    assert len(tries) == 2
    tries[0].close()


@pytest.mark.parametrize("victim", [os.getpid, os.getppid], ids=["the fit's process", "the Dask worker"])
def test_a_worker_killed_midway_changes_nothing(client, tmp_path, victim):
    killed, here = tmp_path / "killed", os.getpid()

    def model(y, h, series):
        if (series, len(y)) == ("d", 25) and os.getpid() != here and not killed.exists():
            killed.touch()
            os.kill(victim(), signal.SIGKILL)
        return np.full(h, y.mean())

    assert_same(tse.backtest(HISTORY, model, SPLITS, cluster=client), tse.backtest(HISTORY, model, SPLITS))
    assert killed.exists()


def test_a_model_that_cannot_reach_the_workers_is_bad_input(client, monkeypatch):
    module, lock = ModuleType("only_here"), threading.Lock()
    exec("def model(y, h): return y[-h:]", vars(module))
    monkeypatch.setitem(sys.modules, "only_here", module)
    with pytest.raises(tse.InputError, match="No module named 'only_here'"):
        tse.backtest(HISTORY, module.model, SPLITS, cluster=client)
    for workers in {"cluster": client}, {"n_jobs": 2}:
        with pytest.raises(tse.InputError, match="cannot be sent"):
            tse.backtest(HISTORY, lambda y, h: lock and y[-h:], SPLITS, **workers)


def test_a_scheduler_that_does_not_answer_is_bad_input(monkeypatch):
    monkeypatch.setattr("tsevaluate.parallel.cluster._CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(tse.InputError, match="No Dask scheduler answers"):
            tse.backtest(HISTORY, some_models(), SPLITS, cluster=f"tcp://127.0.0.1:{ours.getsockname()[1]}")


@pytest.fixture
def fits(monkeypatch):
    """Counts the cells that are really run, and interrupts at `stop`."""
    state, run = {"count": 0, "stop": None}, per_series.SeriesTask.run

    def counted(task):
        if state["count"] == state["stop"]:
            raise KeyboardInterrupt
        state["count"] += len(task.cells)
        return run(task)

    monkeypatch.setattr(per_series.SeriesTask, "run", counted)
    return state


def test_an_interrupted_run_resumes_with_finished_work_kept(fits, tmp_path):
    run = partial(tse.backtest, HISTORY, {"ridge": Ridge()}, SPLITS)
    fits["stop"] = 10
    with pytest.raises(KeyboardInterrupt):
        run(resume=tmp_path / "run")
    fits.update(count=0, stop=None)
    resumed = run(resume=tmp_path / "run")
    assert fits["count"] == 24 - 10
    assert_same(resumed, run())


SOURCE = """
import functools
import numpy as np
SCALE = {"by": 1}
@functools.cache
def helper(): return 2
class Parts:
    @property
    def shift(self): return 3
def make(extra):
    def model(y, h, power=5): return np.full(h, y[-1] * SCALE["by"] + helper() + Parts().shift + extra + power + 6)
    return model
model = make(4)
"""


def model_from(source):
    names = {"__name__": "mine"}
    exec(source, names)
    return {"m": names["model"]}


@pytest.mark.parametrize("digit", "123456")
def test_a_change_anywhere_in_a_model_never_reuses_its_results(fits, tmp_path, digit):
    edited = SOURCE.replace(digit, "9") if digit != "1" else SOURCE.replace('"by": 1', '"by": 9')
    for source, count in (SOURCE, 24), (SOURCE, 24), (edited, 48):
        tse.backtest(HISTORY, model_from(source), SPLITS, resume=tmp_path / "run")
        assert fits["count"] == count


@pytest.mark.parametrize(
    "change",
    [
        {"history": HISTORY.with_columns(HISTORY["actual"].clone().scatter(3, 1.0))},
        {"splits": tse.RollingOrigin(3, 2, 4, window=15)},
        {"models": {"m": Ridge(alpha=2)}},
        {"season": 5},
    ],
)
def test_changed_data_or_settings_never_reuse_results(fits, tmp_path, change):
    first = {"history": HISTORY, "models": {"m": Ridge()}, "splits": SPLITS, "resume": tmp_path / "run"}
    tse.backtest(**first)
    tse.backtest(**first | change)
    assert fits["count"] == 48


def test_a_model_that_cannot_be_fingerprinted_is_run_afresh(fits, tmp_path):
    lock = threading.Lock()
    for _ in range(2):
        table = tse.backtest(HISTORY, lambda y, h: lock and y[-h:], SPLITS, resume=tmp_path / "run")
    assert fits["count"] == 48
    assert "not kept" in table.notes[-1]


def test_someone_elses_file_is_never_used_to_resume(tmp_path):
    (tmp_path / "text").write_text("keep me " * 30)
    with closing(sqlite3.connect(tmp_path / "database")) as database:
        database.execute("CREATE TABLE theirs (x)")
    for path in tmp_path / "text", tmp_path / "database":
        before = path.read_bytes()
        with pytest.raises(tse.InputError, match="Name a new file"):
            tse.backtest(HISTORY, some_models(), SPLITS, resume=path)
        assert path.read_bytes() == before


def test_progress_goes_to_standard_error_and_only_when_asked(capsys):
    tse.backtest(HISTORY, {"[bold]m": "naive"}, SPLITS)
    assert capsys.readouterr() == ("", "")
    tse.backtest(HISTORY, {"[bold]m": lambda y, h: y[-h:]}, SPLITS, progress=True)
    shown = capsys.readouterr()
    assert (shown.out, "[bold]m" in shown.err, "24/24" in shown.err) == ("", True, True)


def test_workers_run_a_model_as_it_is_now_and_in_this_folder(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    code = "def model(y, h):\n    return [{} * float(open('level').read())] * h"
    for folder, factor, level in (("a", 1, 2), ("a", 10, 2), ("b", 10, 3)):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "level").write_text(str(level))
        monkeypatch.chdir(tmp_path / folder)
        if folder == "a":
            (tmp_path / "edited.py").write_text(code.format(factor))
            edited = importlib.reload(importlib.import_module("edited"))
        assert set(tse.backtest(HISTORY, edited.model, SPLITS, n_jobs=2).models["model"]) == {factor * level}


def troubled_models():
    class Troubled:
        def fit(self, y, series):
            print("this must not be taken for a result")
            if (series, len(y)) == ("b", 21):
                os._exit(3)
            self.level = y.mean()

        def predict(self, h, y, series):
            if (series, len(y)) == ("e", 27):
                os.kill(os.getpid(), signal.SIGKILL)
            return np.full(h, self.level)

    class Pooled:
        def fit(self, frame):
            pass

        def predict(self, h, frame, future):
            return os._exit(0) if frame["time"].max() == 22 else future.with_columns(forecast=1.0)

    return {"m": Troubled(), "pooled": tse.Panel(Pooled())}


@pytest.mark.parametrize("where", ["processes", "cluster"])
def test_a_fit_that_ends_its_process_fails_alone(where, request):
    workers = {"n_jobs": 2} if where == "processes" else {"cluster": request.getfixturevalue("client")}
    table = tse.backtest(HISTORY, troubled_models(), tse.RollingOrigin(3, 2, 4, refit=4), **workers)
    assert [(one.series, one.origin) for one in table.failures] == [
        ("b", "20"),
        ("e", "26"),
        *zip("abcdef", ["22"] * 6, strict=True),
    ]
    assert table.failures[0].error == "its process exited with status 3"
    y = HISTORY["actual"].to_numpy().reshape(6, 30)
    expected = np.repeat(y[:, :21].mean(axis=1), 4).reshape(6, 4)
    expected[1], expected[1, 0], expected[4, 3] = y[1, :23].mean(), np.nan, np.nan  # "b" is fitted at the next origin
    np.testing.assert_allclose(table.models["m"], np.repeat(expected, 3))


@pytest.mark.parametrize("where", ["here", "cluster"])
def test_a_fit_past_the_time_limit_fails_alone_and_is_tried_again_on_resume(where, request, tmp_path):
    def model(y, h, series):
        if (series, len(y)) == ("c", 23) and not (tmp_path / "mended").exists():
            time.sleep(600)
        return y[-h:]

    cluster = request.getfixturevalue("client") if where == "cluster" else None
    run = partial(tse.backtest, HISTORY, model, SPLITS, cluster=cluster, resume=tmp_path / "run", timeout=1)
    assert list(map(str, run().failures)) == ['series "c", origin 22: it ran past the time limit of 1 s']
    (tmp_path / "mended").touch()
    assert_same(run(), tse.backtest(HISTORY, model, SPLITS))


def test_a_run_ends_its_own_processes_and_leaves_joblibs_alone():
    from joblib.externals.loky import get_reusable_executor

    theirs = get_reusable_executor(1)
    worker, before = theirs.submit(os.getpid).result(), set(psutil.Process().children())
    tse.backtest(HISTORY, some_models(), SPLITS, n_jobs=2)
    assert set(psutil.Process().children()) <= before
    assert theirs.submit(os.getpid).result() == worker


@pytest.mark.parametrize(
    "line",
    ["import late.outer; m = late.outer", "from late import outer as m", "m = importlib.import_module('late.outer')"],
)
def test_a_change_to_a_module_that_is_imported_late_never_reuses_results(fits, tmp_path, monkeypatch, line):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "late").mkdir()
    (tmp_path / "late" / "outer.py").write_text("def level():\n    import inner\n    return inner.LEVEL")
    source = f"import importlib\ndef model(y, h):\n    {line}\n    return [m.level()] * h"
    for level, count in (1, 24), (1, 24), (2, 48):
        (tmp_path / "inner.py").write_text(f"LEVEL = {level}")
        importlib.invalidate_caches()
        table = tse.backtest(HISTORY, model_from(source), SPLITS, resume=tmp_path / "run")
        assert (set(table.models["m"]), fits["count"]) == ({level}, count)
        for name in "late", "late.outer", "inner":
            sys.modules.pop(name, None)
