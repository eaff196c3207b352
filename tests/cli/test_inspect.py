import json

import polars as pl
import pytest

import tsevaluate as tse
from tsevaluate.backtesting import saved
from tsevaluate.cli.app import run

TEXT = """sku;ds;cutoff;y;ets;ets-lo-80;ets-hi-80;price
01;2;1;5,5;4;3;6;9
01;3;1;6,5;4;3;6;9
01;5;3;7;6;5;7;9
01;6;3;;6;5;7;9
"""


@pytest.fixture
def inspect(tmp_path, capsys):
    def call(text, *flags):
        (tmp_path / "a.csv").write_text(text)
        with pytest.raises(SystemExit) as stop:
            run(["inspect", str(tmp_path / "a.csv"), *flags])
        return stop.value.code, *capsys.readouterr()

    return call


def test_inspect_shows_roles_models_origins_horizons_and_gaps(inspect):
    status, out, _ = inspect(TEXT, "--json")
    seen = json.loads(out)
    assert status == 0
    assert seen["sources"][0]["roles"]["other numbers"] == ["price"]
    assert seen["table"]["models"] == [{"name": "ets", "rows": 4, "quantiles": [0.1, 0.9]}]
    expected = {"origins": 2, "horizons": [1, 3], "gaps": 1, "first_gap": '4 in series "01"', "rows_without_actual": 1}
    assert {key: seen["table"][key] for key in expected} == expected


def test_inspect_shows_the_roles_of_a_table_that_it_must_refuse(inspect):
    status, out, err = inspect(TEXT + "01;6;3;;6;5;7;9\n")
    assert (status, 'origin        "cutoff"' in out, "two forecasts" in err) == (2, True, True)


def test_inspect_takes_a_history_alone(inspect):
    status, out, _ = inspect("month,y\nJan 2024,1\nFeb 2024,2\n")
    assert (status, "2024-01 to 2024-02 by month" in out) == (0, True)


def test_names_cannot_move_the_cursor(inspect):
    assert "\x1b" not in inspect("t,y,v\x1b[2J\n1,2,3\n")[1]


def test_a_backtests_file_is_shown_as_it_is_loaded(tmp_path):
    history = pl.DataFrame({"t": [1, 2, *range(4, 21)], "y": [float(n) for n in range(19)]})
    table = tse.backtest(history, {"price": "naive"}, tse.RollingOrigin(h=2, n_origins=3))
    saved.save(table, str(tmp_path / "run.parquet"))
    seen = tse.inspect(tmp_path / "run.parquet")
    assert [source.holds for source in seen.sources] == ["forecasts", "actuals"]
    assert ([model.name for model in seen.table.models], seen.table.first_gap) == (["price"], "3")
