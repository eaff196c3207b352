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
