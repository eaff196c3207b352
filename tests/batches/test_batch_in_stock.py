import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from tsevaluate.cli.app import app

RULE = "--lead-time 0 --holding-cost 0.2 --shortage-cost margin --in-stock stocked --start start.csv"


@pytest.fixture
def versions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, (item, time) = np.random.default_rng(0), np.indices((3, 30)).reshape(2, -1)
    level = rng.uniform(10, 40, len(item))
    table = pl.DataFrame({"series": [f"s{i}" for i in item], "time": time + 1, "actual": rng.poisson(level)})
    (folder := tmp_path / "versions").mkdir()
    for name, error in (("v1", 6), ("v2", 3)):
        forecast = level + rng.normal(0, error, len(item))
        table.with_columns(forecast=forecast, margin=item + 1.5, stocked=time != 9).write_csv(folder / f"{name}.csv")
    write_start(20)
    return folder


def write_start(on_hand):
    pl.DataFrame({"series": ["s0", "s1", "s2"], "on_hand": on_hand}).write_csv("start.csv")


def run():
    return CliRunner().invoke(app, f"batch versions --jobs 1 --format json {RULE}").output


def test_a_changed_starting_stock_is_judged_again(versions):
    assert "0 failed" in run() and "1 unchanged" in run()
    write_start(900)
    assert "0 failed, 0 unchanged" in run()


def test_a_challenger_cannot_say_which_sales_were_censored(versions):
    pl.read_csv(versions / "v1.csv").drop("stocked").write_csv(versions / "v1.csv")
    assert 'Not judged: column "stocked"' in run()
