import json
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tsevaluate as tse

pytestmark = pytest.mark.filterwarnings("ignore::tsevaluate.LeftOutWarning")
COSTS = "--shortage-cost 4 --excess-cost 1 --forecasts-are means"
MODELS = """
import os
import numpy as np
import helper

def median(y, h):
    with open("calls", "a") as calls:
        calls.write(".")
    if os.path.exists("stop") and os.path.getsize("calls") == 5:
        raise KeyboardInterrupt
    return np.full(h, np.median(y) * helper.factor())

def short(y, h):
    return y[-1:]
"""


@pytest.fixture
def run(tmp_path):
    rng = np.random.default_rng(0)
    days = pd.date_range("2024-01-01", periods=80)
    rows = [(shop, item, day, rng.poisson(9)) for shop in ("N", "S") for item in ("01", "1") for day in days]
    pd.DataFrame(rows, columns=["shop", "item", "day", "sold"]).to_csv(tmp_path / "sales.csv", index=False)
    (tmp_path / "mine.py").write_text(MODELS)
    (tmp_path / "helper.py").write_text("def factor(): return 1")

    def command(line):
        words = [sys.executable, "-B", "-P", "-m", "tsevaluate", *shlex.split(line)]
        return subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)

    return command


def assert_same_verdict(done, decision):
    shown, expected = json.loads(done.stdout), decision.to_dict()
    assert [shown[key] for key in ("verdict", "reason")] == [expected[key] for key in ("verdict", "reason")]
    assert shown["scores"].keys() == expected["scores"].keys()
    for model, scores in expected["scores"].items():
        assert shown["scores"][model] == pytest.approx(scores)


def test_car_parts_go_from_history_to_a_verdict_in_money_in_two_commands(run, data):
    path = data / "carparts.parquet"
    assert run(f"backtest {path} --horizon 1 --model naive --model sba --output out.parquet").returncode == 0
    done = run(f"compare out.parquet --incumbent naive {COSTS} --json")
    table = tse.backtest(path, ["naive", "sba"], tse.RollingOrigin(1))
    decision = tse.compare(table, incumbent="naive", shortage_cost=4, excess_cost=1, forecasts_are="means")
    assert_same_verdict(done, decision)


@pytest.mark.parametrize("output", ["out.parquet", "out.csv"])
def test_the_printed_next_command_gives_the_in_memory_verdict(run, tmp_path, output):
    roles = "--column actual=sold --column series=shop --column series=item"
    made = run(f"backtest sales.csv --horizon 7 --step 3 --model cost=drift --model mean --output {output} {roles}")
    done = run(made.stdout.splitlines()[-1].replace("tsevaluate", "") + " --metric mase --json")
    columns = {"actual": "sold", "series": ["shop", "item"]}
    table = tse.backtest(
        tmp_path / "sales.csv", {"cost": "drift", "mean": "mean"}, tse.RollingOrigin(7, 3), columns=columns
    )
    assert_same_verdict(done, tse.compare(table, incumbent="cost", metric="mase"))


def test_the_file_is_a_plain_table_whose_fit_times_a_policy_can_limit(run, tmp_path):
    made = run("backtest sales.csv --horizon 2 --model naive --model mine:median --jobs 2 --output new/out.parquet")
    path = tmp_path / "new" / "out.parquet"
    assert list(path.parent.iterdir()) == [path], made.stderr
    assert list(pd.read_parquet(path)) == ["shop", "item", "origin", "time", "actual", "naive", "median"]
    (tmp_path / "policy.toml").write_text('incumbent = "naive"\n[[constraints]]\nfact = "fit_seconds"\nmax = 1e-12')
    decision = tse.compare(path, policy=tmp_path / "policy.toml")
    assert (decision.verdict, "fit_seconds" in decision.to_dict()["reason"]) == ("reject", True)


@pytest.mark.parametrize(("factor", "calls"), [(1, 5 + 8), (2, 5 + 12)])
def test_the_same_command_resumes_unless_the_models_code_changed(run, tmp_path, factor, calls):
    line = "backtest sales.csv --horizon 2 --origins 3 --model mine.py:median --output out.csv"
    (tmp_path / "stop").touch()
    assert run(line).returncode == 130
    assert not (tmp_path / "out.csv").exists()
    (tmp_path / "helper.py").write_text(f"def factor(): return {factor}")
    assert run(line).returncode == 0
    assert (tmp_path / "calls").stat().st_size == calls
    assert pl.read_csv(tmp_path / "out.csv")["median"].min() > 7 * factor


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--output sales.csv", "is one of the inputs"),
        ("--output out.txt", ".parquet or a .csv"),
        ("--output out.csv --origins 99", 'series "N / 01" is too short'),
        ("--output out.csv --model mine:short", 'series "S / 1", origin 2024-03-18: the forecast has the wrong length'),
        ("--output out.csv --model mine:absent", "could not be loaded"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(run, tmp_path, flags, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = run(f"backtest sales.csv --horizon 2 {flags}")
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_backtest_of_baselines_loads_no_heavy_library(run, tmp_path):
    code = "import sys, tsevaluate as t; t.backtest('sales.csv', 'sba', t.RollingOrigin(2)); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert not {"joblib", "statsmodels", "arch", "matplotlib", "pandas", "distributed"} & set(loaded.stdout.split())


def test_a_backtest_keeps_its_history_and_roles_when_its_folder_is_named(run, tmp_path):
    pl.read_csv(tmp_path / "sales.csv", infer_schema=False).with_columns(stock=pl.int_range(pl.len()) % 9).write_csv(
        tmp_path / "sales.csv"
    )
    roles = "--column actual=sold --keep stock"
    assert run(f"backtest sales.csv --horizon 7 --model drift {roles} --output runs/out.parquet").returncode == 0
    by_file, by_folder = (tse.compare(tmp_path / own, metric="mase") for own in ("runs/out.parquet", "runs"))
    assert by_folder.record.scores == by_file.record.scores


def test_a_saved_backtest_of_variances_is_known_as_one(run, tmp_path):
    returns = np.random.default_rng(0).normal(size=200)
    pl.DataFrame({"time": range(200), "actual": returns}).write_csv(tmp_path / "r.csv")
    line = "backtest r.csv --horizon 1 --target variance --model naive --model mean --output"
    done = run(run(f"{line} out.csv").stdout.splitlines()[-1].replace("tsevaluate", "") + " --json")
    assert json.loads(done.stdout)["metric"] == "qlike"
    run(f"{line} out.parquet")
    assert tse.load(tmp_path / "out.parquet").variances
    details = json.loads(pl.read_parquet_metadata(tmp_path / "out.parquet")["tsevaluate.backtest"])
    del details["variances"]  # as release 0.2.0 wrote it
    metadata = {"tsevaluate.backtest": json.dumps(details)}
    pl.read_parquet(tmp_path / "out.parquet").write_parquet(tmp_path / "old.parquet", metadata=metadata)
    assert tse.load(tmp_path / "old.parquet").variances


@pytest.mark.parametrize("output", ["out.parquet", "out.csv"])
def test_keys_that_are_whole_numbers_are_read_back_as_keys(run, tmp_path, output):
    store, flavour, week = np.indices((2, 3, 30)).reshape(3, -1)
    sold = np.random.default_rng(0).poisson(5, 180)
    pl.DataFrame({"store": store, "flavour": flavour, "time": week, "actual": sold}).write_csv(tmp_path / "w.csv")
    keys = "--column series=store --column series=flavour"
    made = run(f"backtest w.csv --horizon 2 --model naive --model mean {keys} --output {output}")
    done = run(made.stdout.splitlines()[-1].replace("tsevaluate", "") + " --json")
    table = tse.backtest(
        tmp_path / "w.csv", ["naive", "mean"], tse.RollingOrigin(2), columns={"series": ["store", "flavour"]}
    )
    assert_same_verdict(done, tse.compare(table, "naive"))


@pytest.mark.parametrize("output", ["out.parquet", "out.csv"])
@pytest.mark.parametrize("absent", ["zero", "unknown"])
def test_what_absent_rows_mean_reaches_the_models_and_the_verdict(run, tmp_path, absent, output):
    item, day = np.indices((8, 90)).reshape(2, -1)
    sold = np.where(day % 89 == 0, 1.0, np.random.default_rng(0).poisson(1.0, 720))
    whole = pl.DataFrame({"series": [f"item {one}" for one in item], "time": day, "actual": sold})
    whole.filter(pl.col("actual") > 0).write_csv(tmp_path / "export.csv")
    line = f"backtest export.csv --horizon 3 --model naive --model mine:median --output {output}"
    made = run(f"{line} --absent-actuals {absent}")
    done = run(made.stdout.splitlines()[-1].replace("tsevaluate", "") + " --metric mase --json")
    history = whole if absent == "zero" else whole.filter(pl.col("actual") > 0)
    models = {"naive": "naive", "median": lambda y, h: np.full(h, np.median(y))}
    table = tse.backtest(history, models, tse.RollingOrigin(3), absent_actuals="unknown")
    assert_same_verdict(done, tse.compare(table, "naive", metric="mase"))
