"""Simulated tables on which a reading with only a note would give a wrong verdict."""

import numpy as np
import pandas as pd
import pytest

import tsevaluate as tse
from tests.io.layouts.test_other_columns import noise, panel

KEYS = ["series", "origin", "time"]


def long_form(model, forecast):
    return panel().melt([*KEYS, "actual"], var_name=model, value_name=forecast)


def test_a_column_that_holds_the_incumbents_name_names_the_models():
    assert tse.compare(long_form("verfahren", "pred"), "v1").selected == "v2"


def test_models_are_not_pooled_as_series():
    table = long_form("verfahren", "pred").rename(columns={"series": "sku"})
    with pytest.raises(tse.InputError, match='differ in "verfahren" have the same actuals'):
        tse.load(table)
    assert list(tse.load(table, columns={"model": "verfahren"}).models) == ["v1", "v2"]
    assert tse.load(table, columns={"series": "sku,verfahren"}).n_series == 12


def test_a_value_in_money_is_not_taken_for_the_forecast():
    table = long_form("model", "qty").assign(value=lambda t: 1.3 * t.qty)
    with pytest.raises(tse.InputError, match='either "value" or "qty" may hold the forecasts'):
        tse.compare(table, "v1")
    assert tse.compare(table, "v1", columns={"forecast": "qty"}).verdict == "accept"


def test_a_candidate_is_not_lost_in_a_file_that_is_named_as_actuals(write):
    table = panel()
    results = write(table[["series", "time", "actual", "v2"]].to_csv(index=False), "test_results.csv")
    others = write(table[[*KEYS, "v1"]].assign(v3=table.v1 + 9).to_csv(index=False), "old.csv")
    with pytest.raises(tse.InputError, match='"v2" may be a forecast'):
        tse.compare([others, results], "v1")


@pytest.mark.parametrize("name", ["value", "quantity"])
def test_a_vague_name_does_not_make_the_actuals(name):
    table = panel(v2=15).round({"actual": 0}).rename(columns={"actual": "abverkauf"})
    with pytest.raises(tse.InputError, match=f'either "{name}" or "abverkauf"'):
        tse.compare(table.assign(**{name: table.v2 + noise(table, 0, 3)}), "v1")


@pytest.mark.parametrize(("name", "error"), [("orders", 8), ("abgang", 0.8)])
def test_an_outcome_is_not_selected_as_the_only_candidate(name, error):
    table = panel().drop(columns="v2")
    with pytest.raises(tse.InputError, match=name):
        tse.compare(table.assign(**{name: table.actual + noise(table, 0, error)}), "v1")


@pytest.mark.parametrize("written", ["percent", "thousands"])
def test_the_way_that_numbers_are_written_does_not_sink_the_incumbent(write, written):
    table = panel(v2=15)
    if written == "percent":
        table[["actual", "v2"]] = table[["actual", "v2"]].map("{:.1f}%".format)
    else:
        table[["actual", "v2"]] = np.round(100 * table[["actual", "v2"]]).astype(int)
        table["v1"] = (table.v1 / 10).map("{:.3f}".format)
    with pytest.raises(tse.InputError, match='"v1" follows the actuals, but differs'):
        tse.compare(write(table.to_csv(index=False)), "v1")


@pytest.mark.parametrize(("spelled", "message"), [("s-0", "ids do not match"), ("legacy", "91% of the forecasts")])
def test_the_top_seller_is_not_lost_to_a_changed_id(spelled, message):
    table = panel()
    table.loc[table.series == "s0", ["actual", "v1", "v2"]] *= 50
    history = table[["series", "time", "actual"]].replace({"series": {"s0": spelled}})
    with pytest.raises(tse.InputError, match=message):
        tse.load(table.drop(columns="actual"), history)


def test_sales_that_each_models_file_repeats_are_the_actuals():
    table = panel().rename(columns={"actual": "sales"})
    files = {model: table[[*KEYS, "sales"]].assign(forecast=table[model]) for model in ("v1", "v2")}
    assert tse.compare(files, "v1").selected == "v2"


@pytest.mark.parametrize("label", ["h٣", "٣ days"])
def test_digits_of_other_scripts_are_no_horizon(label):
    assert list(tse.load(panel().drop(columns="origin").assign(kolumn=label)).models) == ["v1", "v2"]


def test_records_with_no_time_are_grouped_by_a_label_of_any_name():
    rng = np.random.default_rng(0)
    records = {"kunde": [f"k{i % 40}" for i in range(400)], "actual": rng.integers(0, 2, 400), "v1": rng.random(400)}
    assert tse.load(pd.DataFrame(records)).extras["group"].n_unique() == 40


def test_a_lone_high_is_a_model_and_a_low_with_a_high_is_an_interval():
    table = panel()
    assert "v2_high" in tse.load(table.assign(v2_high=table.v2 + 1)).models
    assert list(tse.load(table.assign(v2_low=table.v2 - 9, v2_high=table.v2 + 9)).models) == ["v1", "v2"]
    assert len(tse.load(table.assign(v2_low=table.v1 + 1, v2_high=table.v1 - 1)).models) == 4


def test_a_code_that_is_the_same_everywhere_is_no_candidate():
    assert "format" not in tse.compare(panel().assign(format=100), "v1").to_dict()["scores"]


@pytest.mark.parametrize("adds_up", [False, True])
def test_a_row_called_total_is_a_product_unless_it_is_as_large_as_the_rest(adds_up):
    sales = np.random.default_rng(0).integers(80, 120, (3, 6))
    sales[2] = sales[:2].sum(axis=0) if adds_up else sales[2]
    rows = pd.DataFrame(sales, columns=[f"2024-0{month}" for month in range(1, 7)])
    sheet = pd.concat(rows.assign(SKU=["Ariel", "Zest", "Total"], Version=own) for own in ("Actual", "Stat"))
    assert tse.load(sheet.reset_index(drop=True)).n_series == (2 if adds_up else 3)
    grand = sheet.groupby("Version", as_index=False).sum().assign(SKU="Grand Total")
    assert tse.load(pd.concat([sheet, grand], ignore_index=True)).n_series == (2 if adds_up else 3)


def test_parts_of_a_month_are_no_series():
    parts = [(year, month, half) for year in (2022, 2023) for month in range(1, 13) for half in (1, 2)]
    table = pd.DataFrame(parts, columns=["year", "month", "half"]).assign(actual=np.arange(48) * 10.0, v1=1.0)
    assert tse.score(table, "mae", models=["naive"])["mae"].tolist() == [10]
    assert len(tse.load(table[table.half == 1].assign(half=lambda own: 1 + own.month // 7))) == 24
    with pytest.raises(tse.InputError, match='"week" tells apart rows that have the same time'):
        tse.load(table.rename(columns={"half": "week"}))


def test_a_few_blanks_among_large_counts_need_no_answer():
    table = panel()
    large = np.exp(table.actual / 50).mul(30).round().mask(np.arange(len(table)) % 37 == 5)
    assert tse.load(table.assign(actual=large, v1=large.mean() + noise(table, 0, 20), v2=large.mean())).pending.any()


def test_last_years_sales_may_be_the_only_candidate_and_next_months_may_not():
    rng, months = np.random.default_rng(0), pd.date_range("2015-01-01", periods=96, freq="MS")
    sales = pd.Series(200 + 80 * np.sin(np.arange(96) * np.pi / 6) + rng.normal(0, 5, 96))
    table = pd.DataFrame({"date": months, "actual": sales, "Legacy": sales + rng.normal(0, 60, 96)})
    assert "Copy" in tse.compare(table.assign(Copy=sales.shift(12)).dropna(), "Legacy").to_dict()["scores"]
    with pytest.raises(tse.InputError, match="repeats the actuals"):
        tse.compare(table.assign(Copy=sales.shift(-1)).dropna(), "Legacy")


def test_a_planner_may_forecast_in_whole_units():
    table = panel().assign(actual=lambda own: own.actual.round())
    planned = (table.actual + 0.8 * (table.v2 - table.actual)).round() + noise(table, 0, 2).round()
    assert "Planner" in tse.compare(table.assign(Planner=planned), "v1").to_dict()["scores"]
    with pytest.raises(tse.InputError, match="may be a record"):
        tse.compare(table.assign(Abgang=planned), "v1")


def test_the_vintage_is_asked_for_only_where_it_reverses_the_models():
    rng, time = np.random.default_rng(0), pd.date_range("2015-01-01", periods=60, freq="MS")
    first, revision = rng.normal(100, 10, 60), rng.normal(0, 5, 60)
    history = pd.concat(
        pd.DataFrame({"time": time, "vintage": time + pd.DateOffset(months=late), "actual": values})
        for late, values in ((1, first), (9, first + revision))
    ).reset_index(drop=True)
    table = pd.DataFrame({"time": time, "v1": first + rng.normal(0, 2, 60)})
    tse.load(table.assign(v2=first + rng.normal(0, 9, 60)), history=history)
    table["v2"] = first + revision + rng.normal(0, 2, 60)
    with pytest.raises(tse.InputError, match='"v1" is closer to their first release'):
        tse.load(table, history=history)
    assert tse.load(table, history=history, vintage="latest").actual == pytest.approx(first + revision)


@pytest.mark.parametrize("path", ["{day}-{model}", "{model}_{day}", "{day}/{model}", "{model}/{day}/forecast"])
def test_a_file_for_each_round_makes_one_model(path, tmp_path):
    table = panel()
    for model in ("v1", "v2"):
        for origin, rows in table.groupby("origin"):
            file = tmp_path / f"{path.format(model=model, day=origin.date())}.csv"
            file.parent.mkdir(parents=True, exist_ok=True)
            rows[[*KEYS, "actual"]].assign(forecast=rows[model]).to_csv(file, index=False)
    assert tse.compare(tmp_path, "v1").reason == tse.compare(table, "v1").reason


def test_dated_files_of_the_same_rows_are_versions(tmp_path):
    table = panel()
    for model, day in (("v1", "2024-05-01"), ("v2", "2024-06-01")):
        table[[*KEYS, "actual"]].assign(forecast=table[model]).to_csv(tmp_path / f"ets_{day}.csv", index=False)
    assert list(tse.load(tmp_path).models) == ["ets_2024-05-01", "ets_2024-06-01"]


def test_a_minute_is_part_of_the_time():
    times = pd.date_range("2024-01-01", periods=200, freq="15min")
    table = pd.DataFrame({"date": times.date, "hour": times.hour, "minute": times.minute})
    table = table.assign(actual=np.arange(200) * 10.0, v1=1.0)
    assert tse.score(table, "mae", models=["naive"])["mae"].tolist() == [10]
