import shlex

import polars as pl
import pytest
from typer.testing import CliRunner

import tsevaluate as tse
from tests.panels import day, panel
from tsevaluate.cli.app import app

TABLE = panel().with_columns(promo=(pl.col("actual") > 100).cast(int))


@pytest.mark.parametrize(
    ("keywords", "rows"),
    [
        ({"horizons": [1, 3]}, (pl.col("time") - pl.col("origin")).dt.total_days() != 2),
        ({"where": {"promo": 1, "region": ["north"]}}, (pl.col("promo") == 1) & (pl.col("region") == "north")),
        ({"where": {"promo": False}}, pl.col("promo") == 0),
        ({"since": "2024-02", "until": day(80)}, pl.col("time").is_between(day(31), day(80))),
        ({"settle": 10}, pl.col("time") <= day(110)),
    ],
    ids=str,
)
def test_score_compare_and_value_added_choose_the_same_rows(keywords, rows):
    expected = pytest.approx(TABLE.filter(rows).select((pl.col("v2") - pl.col("actual")).abs().mean()).item())
    assert tse.score(TABLE, "mae", **keywords).filter(model="v2")["mae"].item() == expected
    assert tse.compare(TABLE, "v1", **keywords).record.scores["v2"]["mae"] == expected
    assert tse.value_added(TABLE, ["v1", "v2"], "mae", **keywords)["mae"][1] == expected


@pytest.mark.parametrize("keywords", [{"where": {"region": "nrth"}}, {"horizons": [1, 9]}, {"since": "2031"}], ids=str)
def test_a_choice_that_matches_nothing_is_refused(keywords):
    for call in (tse.score, tse.compare):
        with pytest.raises(tse.InputError, match=r"nrth|9|date"):
            call(TABLE, **keywords)


def test_the_command_in_a_record_chooses_the_same_rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.write_csv("f.csv")
    decision = tse.compare("f.csv", "v1", where={"region": ["north"]}, horizons=[2])
    words = shlex.split(decision.record.provenance.command)[1:]
    assert words[0] == "compare" and CliRunner().invoke(app, [*words, "--json"]).stdout == decision.to_json()


@pytest.mark.parametrize("column", ["size", "order", "variance", "benchmark", "flag"])
def test_a_users_metric_reads_the_users_column_and_ours_do_not(column):
    table = panel().with_columns(pl.lit(10.0).alias(column))
    weighed = tse.Metric("weighed", [lambda rows: rows.abs_error * rows[column]])
    scores = tse.compare(table, "v1", ["v2"], weighed).record.scores["v2"]
    assert scores["weighed"] == pytest.approx(10 * scores["mae"])
    cost = tse.score(table, "cost", models=["v2"], shortage_cost=1, excess_cost=1)["cost"].item()
    assert cost == pytest.approx(scores["mae"])
