import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import tsevaluate as tse
from tests.histories import load_history

GDP = "GDP in billions of current dollars"


@pytest.mark.parametrize(
    ("name", "columns", "rows", "step", "first"),
    [
        ("french_factors_monthly.csv", {"actual": "Mkt-RF"}, 1136, "month", ("1926-07", 2.96)),
        ("fred_DGS10.csv", {}, 1500, "business day", ("1962-01-02", 4.06)),
        ("yfinance_SPY.csv", {"actual": "Close"}, 1000, "business day", ("2000-01-03", 91.36753845214844)),
        (
            "smard_load_forecast_hourly.csv",
            {"time": "Datum von", "actual": "Gesamt (Netzlast) [MWh] Berechnete Auflösungen"},
            *(2399, "hour", ("2024-01-01 00:00", 39523.75)),
        ),
        ("bea_gdp_levels.xlsx", {"time": "Annual", "actual": GDP}, 89, "step", ("1929", 104.6)),
        ("bea_gdp_levels.xlsx", {"time": "Quarterly", "actual": GDP}, 286, "quarter", ("1947Q1", 243.2)),
        ("philadelphia_fed_gdp_releases.xlsx", {"actual": "First"}, 234, "quarter", ("1965Q3", 5.2206)),
    ],
)
def test_files_as_downloaded_load_as_histories(data, name, columns, rows, step, first):
    table = load_history(data / "messy" / name, columns)
    assert (len(table), table.calendar.name) == (rows, step)
    assert (table.calendar.label(table.time[0]), table.actual[0]) == first


@pytest.mark.parametrize("vintage", ["first", "latest"])
def test_the_banks_forecasts_meet_the_same_outturns_as_a_pandas_merge_gives(data, vintage):
    files = [data / "boe_fer_forecasts.parquet", data / "boe_fer_outturns.parquet"]
    forecasts, outturns = map(pd.read_parquet, files)
    releases = outturns.sort_values("vintage").groupby(["variable", "target"]).value
    actuals = (releases.first() if vintage == "first" else releases.last()).rename("actual").reset_index()
    rows = forecasts.query("horizon >= 0 and source == 'mpr'").merge(actuals)
    table = tse.load(files, columns={"issued": "origin"}, vintage=vintage)
    errors = np.abs(table.models["mpr"] - table.actual)
    assert (np.isfinite(errors).sum(), np.nanmean(errors)) == pytest.approx(
        (len(rows), (rows.value - rows.actual).abs().mean())
    )


def test_the_covid_hubs_horizons_are_the_ones_that_it_states(data):
    frame = pd.read_parquet(data / "covid_hub_quantiles.parquet")
    medians = frame.query("quantile_level == 0.5 and model == 'EuroCOVIDhub-ensemble'")
    table = tse.load(data / "covid_hub_quantiles.parquet")
    errors = pd.Series(np.abs(table.models["EuroCOVIDhub-ensemble"] - table.actual)).groupby(table.horizon).mean()
    assert list(errors) == pytest.approx(
        list((medians.predicted - medians.observed).abs().groupby(medians.horizon).mean())
    )


@pytest.mark.parametrize(
    "arguments",
    [
        "covid_hub_quantiles.parquet --incumbent EuroCOVIDhub-baseline",
        "boe_fer_forecasts.parquet boe_fer_outturns.parquet --column issued=origin --incumbent mpr --vintage first",
    ],
)
def test_real_forecasts_get_a_verdict_from_the_command_line(data, arguments):
    done = subprocess.run(
        [sys.executable, "-m", "tsevaluate", "compare", *arguments.split(), "--json"], cwd=data, capture_output=True
    )
    assert done.returncode == {"accept": 0, "reject": 3, "inconclusive": 4}[json.loads(done.stdout)["verdict"]]
