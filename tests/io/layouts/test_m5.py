"""M5's files in the forms that were released, with simulated sales of two items."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tsevaluate as tse

pytestmark = pytest.mark.filterwarnings("ignore::tsevaluate.LeftOutWarning")

SOLD = np.random.default_rng(0).poisson(3, (2, 1969))
KEYS = pl.DataFrame({"item_id": ["FOODS_1_001", "FOODS_1_002"], "store_id": "CA_1", "state_id": "CA"})
IDS = KEYS["item_id"] + "_CA_1"
ORIGINS = {"validation": 1913, "evaluation": 1941}
DAYS = {"train_validation": (1, 1913), "train_evaluation": (1, 1941)}
DAYS |= {"test_validation": (1914, 1941), "test_evaluation": (1942, 1969)}


def sales(name, with_id=False):
    first, last = DAYS[name]
    frame = KEYS.hstack(pl.DataFrame(SOLD[:, first - 1 : last], [f"d_{day}" for day in range(first, last + 1)]))
    return frame.with_columns(id=IDS + "_" + name.split("_")[1]) if with_id else frame


def submission(name, error, suffix=None):
    values = SOLD[:, ORIGINS[name] : ORIGINS[name] + 28] + error
    ids = IDS + (f"_{name}" if suffix is None else suffix)
    return pl.DataFrame(values, [f"F{step}" for step in range(1, 29)]).with_columns(id=ids)


def mae(table):
    return tse.score(table, "mae")["mae"].to_list()


BOTH = pl.concat([submission("validation", 1), submission("evaluation", 3)])


@pytest.mark.parametrize(
    ("names", "with_id", "error"),
    [
        (["train_evaluation"], True, 1),
        (["train_evaluation"], False, 1),
        (["train_validation", "test_validation"], False, 1),
        (["test_evaluation"], False, 3),
        (["train_evaluation", "test_evaluation"], True, 2),
    ],
)
def test_each_round_meets_its_own_days(names, with_id, error):
    assert mae(tse.load(BOTH, [sales(name, with_id) for name in names])) == [error]


def test_the_organisers_folder_is_read_whole(tmp_path):
    for name in DAYS:
        sales(name).write_parquet(tmp_path / f"sales_{name}.parquet")
    BOTH.write_csv(tmp_path / "entry.csv")
    weeks = 11101 + np.arange(1969) // 7
    calendar = pd.DataFrame({"date": pd.date_range("2011-01-29", periods=1969), "wm_yr_wk": weeks, "snap_CA": 0})
    calendar.to_csv(tmp_path / "calendar.csv", index=False)
    prices = KEYS.drop("state_id").join(pl.DataFrame({"wm_yr_wk": np.unique(weeks)}), how="cross")
    prices.with_columns(sell_price=pl.col("wm_yr_wk") / 2).write_csv(tmp_path / "sell_prices.csv")
    (tmp_path / "weights_evaluation.csv").write_text(
        "Level_id,Agg_Level_1,Agg_Level_2,Dollar_Sales,weight\nLevel1,Total,X,8,1\n"
        "Level12,FOODS_1_001,CA_1,2,0.25\nLevel12,FOODS_1_002,CA_1,6,0.75\n"
    )
    table = tse.load(tmp_path)
    assert (list(table.models), mae(table)) == (["entry"], [2])
    assert table.calendar.label(table.time.max()) == "2016-06-19"
    assert table.extras["sell_price"].max() == weeks[-1] / 2
    assert set(table.extras["m5_weights_evaluation"]) == {0.25, 0.75}


def test_a_round_filled_with_zeros_is_no_forecast():
    filler = submission("evaluation", 0).with_columns(pl.exclude("id") * 0)
    entry = pl.concat([submission("validation", 1), filler])
    assert mae(tse.load(entry, [sales("test_validation"), sales("test_evaluation")])) == [1]


def test_a_submission_must_say_its_round():
    entry = submission("validation", 1, suffix="")
    with pytest.raises(tse.InputError, match="_validation or _evaluation"):
        tse.load(entry, sales("train_evaluation"))
    assert mae(tse.load({"entry_validation": entry}, sales("train_evaluation"))) == [1]


def test_an_uncertainty_submission_gives_quantiles():
    parts = [submission("validation", e, f"_{q}_validation") for q, e in (("0.250", -1), ("0.500", 1), ("0.750", 2))]
    total = parts[0].head(1).with_columns(id=pl.lit("Total_X_0.250_validation"))
    table = tse.load({"entry": pl.concat([*parts, total])}, sales("test_validation"))
    assert (list(table.quantiles["entry"]), mae(table), len(table)) == ([0.25, 0.5, 0.75], [1], 56)
