"""Simulated tables in the shapes that people publish their forecasts in."""

import numpy as np
import pandas as pd
import pytest

import tsevaluate as tse

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

DAYS = pd.date_range("2024-01-01", periods=40)
RNG = np.random.default_rng(0)
ACTUAL = RNG.normal(100, 20, 40)
FORECAST = RNG.normal(ACTUAL, 5)
WIND = RNG.normal(80, 20, 40)
MAE = pytest.approx(np.abs(FORECAST - ACTUAL).mean())


def dated(columns):
    return pd.DataFrame({"date": DAYS} | columns)


def errors(table, **options):
    scores = tse.score(table, metrics=["mae"], **options)
    return dict(zip(scores["model"], scores["mae"], strict=True))


@pytest.mark.parametrize(
    ("actual", "forecast"),
    [
        ("actual_high", "forecast_high"),
        ("Actual Total Load [MW] - BZN|CH", "Day-ahead Total Load Forecast [MW] - BZN|CH"),
        ("inflation - actual", "inflation - forecast"),
        ("ObservedFlow", "v1"),
        ("realized_vol", "predicted_vol"),
    ],
)
def test_actuals_are_found_under_a_longer_name(actual, forecast):
    table = dated({forecast: FORECAST, actual: ACTUAL, "actual_minus_fc": ACTUAL - FORECAST})
    assert errors(table) == {forecast: MAE}


def test_a_copy_of_the_actuals_for_the_test_period_is_no_rival():
    copy = np.where(np.arange(40) < 20, np.nan, ACTUAL)
    assert errors(dated({"actual_revenue_fc": copy, "actual_revenue": ACTUAL, "arima": FORECAST})) == {"arima": MAE}


@pytest.mark.parametrize(
    "others",
    [
        {"actual_high": ACTUAL, "actual_low": ACTUAL - 9},
        {"actual_orders": ACTUAL + 3, "shipped": ACTUAL},
        {"actual_price": ACTUAL / 30},
        {"actual_lag_1": np.roll(ACTUAL, 1)},
    ],
)
def test_actuals_in_doubt_are_asked_for(others):
    with pytest.raises(tse.InputError, match="which column holds the actual values"):
        tse.load(dated({"v1": FORECAST} | others))


@pytest.mark.parametrize("share", [0.3, 0.45, 0.9])
def test_a_forecast_that_is_far_too_low_is_not_taken_for_its_own_gap(share):
    low = share * FORECAST
    table = dated({"naive_forecast": low, "actual": ACTUAL, "gap": ACTUAL - low})
    assert errors(table) == {"naive_forecast": pytest.approx(np.abs(ACTUAL - low).mean())}


def test_an_error_named_after_the_forecast_does_not_replace_it():
    low = 0.7 * FORECAST
    assert list(errors(dated({"planner": low, "actual": ACTUAL, "forecast_gap": ACTUAL - low}))) == ["planner"]


@pytest.mark.parametrize(("factor", "is_model"), [(0.5, False), (2.5, False), (1.1, True), (0.9, True)])
def test_a_forecast_in_other_units_is_no_model_but_an_adjusted_one_is(factor, is_model):
    table = dated({"Forecast": FORECAST, "Actual": ACTUAL, "other (kg)": (factor * FORECAST).round(2)})
    assert ("other (kg)" in errors(table)) == is_model


def test_a_forecast_times_each_products_price_is_no_model():
    table = pd.DataFrame({"sku": ["a", "b"] * 20, "date": DAYS[:20].repeat(2), "actual": ACTUAL, "v1": FORECAST})
    assert errors(table.assign(worth=FORECAST * np.tile([2, 3], 20))) == {"v1": MAE}


def test_a_forecast_of_another_variable_is_no_model():
    table = dated(
        {"forecasted_temp": FORECAST, "forecasted_wind": WIND + 1, "actual_temp": ACTUAL, "actual_wind": WIND}
    )
    assert errors(table, columns={"actual": "actual_temp"}) == {"forecasted_temp": MAE}
    assert errors(table, columns={"actual": "actual_wind"}) == {"forecasted_wind": pytest.approx(1)}


def test_issue_dates_are_found_under_a_longer_name():
    values = {"actual": ACTUAL, "v1": FORECAST}
    table = pd.DataFrame({"forecast_issued_at": DAYS - pd.Timedelta(days=3), "valid_for": DAYS} | values)
    assert list(tse.score(table, by="horizon")["horizon"]) == [4]
    with pytest.raises(tse.InputError, match="which column holds the time"):
        tse.load(table.assign(forecast_issued_at=DAYS + pd.Timedelta(days=3)))


def test_rows_in_time_order_need_no_times():
    table = pd.DataFrame({"Actual": ACTUAL, "Predicted": FORECAST})
    with pytest.raises(tse.InputError, match=r"no column with the time.*time.*row"):
        tse.load(table)
    assert errors(table, columns={"time": "row"}) == {"Predicted": MAE}


def test_rows_are_counted_within_each_series():
    table = pd.DataFrame({"city": ["a", "b"] * 20, "actual": ACTUAL, "v1": FORECAST})
    with pytest.raises(tse.InputError, match="may tell series apart"):
        tse.load(table, columns={"time": "row"})
    by_time = tse.score(table, metrics=["mae"], by="time", columns={"time": "row", "series": "city"})
    assert list(by_time["mae"]) == pytest.approx(np.abs(FORECAST - ACTUAL).reshape(20, 2).mean(axis=1))


def test_rows_of_two_tables_are_not_matched_by_their_order():
    with pytest.raises(tse.InputError, match="row"):
        tse.load(pd.DataFrame({"v1": FORECAST, "v2": WIND}), history=dated({"y": ACTUAL}), columns={"time": "row"})


def test_another_variable_beside_a_named_pair_never_wins_unasked():
    pair = {"inflation - forecast": FORECAST, "inflation - actual": ACTUAL}
    assert list(errors(dated(pair | {"interest": WIND}))) == ["inflation - forecast"]
    assert "planner" in errors(dated(pair | {"planner": ACTUAL + 2 * (FORECAST - ACTUAL)[::-1]}))
    closer = dated(pair | {"interest": ACTUAL + (FORECAST - ACTUAL)[::-1] / 2})
    with pytest.raises(tse.InputError, match='"interest" is not named after'):
        tse.score(closer)
    assert errors(closer, columns={"ignore": "interest"}) == {"inflation - forecast": MAE}


def test_the_other_side_winning_is_no_forecast():
    won = (ACTUAL > 100).astype(int)
    table = dated({"actual": won, "chance": FORECAST / 200, "lost": 1 - won})
    assert list(tse.score(table)["model"]) == ["chance"]
