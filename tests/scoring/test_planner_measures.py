import datetime

import numpy as np
import polars as pl
import pytest

import tsevaluate as tse

pytestmark = pytest.mark.filterwarnings("ignore::tsevaluate.LeftOutWarning")


def test_accuracy_bias_and_revision_match_a_sum_by_hand():
    table = pl.DataFrame({"origin": [0, 0, 1, 1], "time": [1, 2, 2, 3], "actual": [10, 20, 20, 50]})
    table = table.with_columns(v1=pl.Series([12, 16, 20, 45]))[::-1]
    found = tse.score(table, ["forecast_accuracy", "bias_percent", "revision"])
    assert found.row(0)[1:] == pytest.approx((89, -7, 25))


@pytest.mark.parametrize(("h", "step"), [(1, 1), (7, 7), (14, 7), (70, 30)])
def test_months_are_totalled_as_polars_totals_them(h, step):
    rng, (item, window, ahead) = np.random.default_rng(0), np.indices((2, 100 // step, h)).reshape(3, -1)
    days, origin = pl.Series(np.datetime64("2024-01-10") + np.arange(200).astype("m8[D]")), window * step
    sales = rng.poisson(30, (2, 200))[item, origin + ahead + 1]
    table = pl.DataFrame({"series": item, "origin": days[origin], "time": days[origin + ahead + 1], "actual": sales})
    table = table.with_columns(v1=sales + rng.normal(0, 5, len(item)))
    rows, keys = (table, ["origin"]) if h > 31 else (table.sort("origin").unique(["series", "time"], keep="last"), [])
    months = rows.group_by("series", *keys, pl.col("time").dt.month_end()).agg(pl.sum("actual", "v1"), pl.len())
    whole = months.filter(pl.col("len") == pl.col("time").dt.day())
    found = tse.score(table.sample(fraction=1, shuffle=True, seed=0), "mae", total_by="month")
    assert found["mae"].item() == pytest.approx((whole["v1"] - whole["actual"]).abs().mean())


def test_a_week_counts_in_the_month_of_its_date():
    weeks = pl.date_range(datetime.date(2024, 1, 1), datetime.date(2024, 3, 11), "1w", eager=True)
    table = pl.DataFrame({"time": weeks, "actual": range(10, 21), "v1": range(11, 22)})
    assert tse.score(table, "bias", by="time", total_by="month")["bias"].to_list() == [5, 4]
    with pytest.raises(tse.InputError, match="no shorter than a week"):
        tse.score(table, total_by="week")


def test_classes_come_from_the_history_before_the_first_origin():
    past = {
        "steady": [200, 210, 190, 200],
        "jumpy": [5, 110, 5, 30],
        "rare": [0, 15, 0, 15],
        "lumps": [0, 1, 0, 19],
        "dead": [0, 0, 0, 0],
    }
    history = pl.DataFrame(
        [(k, t, y) for k in past for t, y in enumerate(past[k])], ["series", "time", "y"], orient="row"
    )
    rows = [(k, t - 1, t, 900.0 + t, 903.0 - t) for k in (*past, "launch") for t in (4, 5, 6)]
    table = pl.DataFrame(rows, ["series", "origin", "time", "actual", "v1"], orient="row")
    found = tse.score(table, "mae", by=["series", "abc", "xyz", "intermittency"], history=history)
    assert {row[0]: row[1:4] for row in found.rows()} == {
        "steady": ("A", "X", "smooth"),
        "jumpy": ("B", "Z", "erratic"),
        "rare": ("C", "Y", "intermittent"),
        "lumps": ("C", "Z", "lumpy"),
        "dead": ("C", "Z", "no sales"),
        "launch": ("new", "new", "new"),
    }
    assert tse.score(table.with_columns(abc=pl.lit("mine")), "mae", by="abc")["abc"].to_list() == ["mine"]
    with pytest.raises(tse.InputError, match="history"):
        tse.score(table, by="xyz")


def test_value_added_in_a_group_is_that_of_the_group_alone():
    forecasts, chain = tse.simulated_demand()[0], ["naive", "v1", "v2"]
    grouped = tse.value_added(forecasts, chain, "mae", by="region")
    alone = tse.value_added(forecasts.filter(region="west"), chain, "mae")
    assert grouped.columns == ["region", *alone.columns] and grouped.height == 12
    west = grouped.filter(region="west")
    np.testing.assert_allclose(west.select("mae", "value_added"), alone.select("mae", "value_added"))
    np.testing.assert_allclose(west.select("low", "high"), alone.select("low", "high"))


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "json"])
def test_score_writes_its_table(tmp_path, suffix):
    path = tmp_path / f"scores.{suffix}"
    found = tse.score(tse.simulated_demand()[0], "mae", by="origin", output=path)
    written = {"csv": pl.read_csv, "xlsx": pl.read_excel, "parquet": pl.read_parquet, "json": pl.read_json}[suffix](
        path
    )
    assert written.columns == found.columns and written["mae"].to_list() == pytest.approx(found["mae"].to_list())


def test_score_never_writes_over_its_input(tmp_path):
    (path := tmp_path / "f.csv").write_text("time,actual,v1\n1,2,3\n2,4,3\n")
    with pytest.raises(tse.InputError, match="one of the inputs"):
        tse.score(path, output=path)
