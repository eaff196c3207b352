import numpy as np
import pandas as pd
import polars as pl
import pytest

import tsevaluate as tse

DAYS = pd.bdate_range("2023-12-26", periods=61).drop("2024-01-01")
FORECAST, OTHER, RETURNS = (pd.Series(own, DAYS) for own in np.random.default_rng(0).normal(0, 0.01, (3, 60)))


@pytest.mark.parametrize(
    "call",
    [
        lambda f, x: tse.simulate_trading(f.to_numpy(), x),
        lambda f, x: tse.simulate_trading(f, x.to_numpy()),
        lambda f, x: tse.simulate_trading(f, x, cost_bps=np.arange(60)),
        lambda f, x: tse.screen_signals(np.c_[f, -f], returns=x),
        lambda f, x: tse.screen_signals(f.to_frame(), returns=x.to_numpy()),
        lambda f, x: tse.performance(returns={"a": x, "b": f.to_numpy()}),
        lambda f, x: tse.simulate_trading(pd.DataFrame({"date": f.index, "id": "a", "f": f.values}), x.to_numpy()),
    ],
)
def test_a_bare_array_is_refused_beside_dates_that_are_out_of_order(call):
    call(FORECAST, RETURNS)
    with pytest.raises(tse.InputError, match="not in time order"):
        call(FORECAST[::-1], RETURNS[::-1])


def test_dated_tables_pair_newest_first():
    screen = [tse.screen_signals(FORECAST[::way].to_frame(), returns=RETURNS[::way], n_boot=99) for way in (1, -1)]
    pd.testing.assert_frame_equal(*screen)


@pytest.mark.parametrize("index", [DAYS, DAYS.tz_localize("Asia/Tokyo"), pd.RangeIndex(60), DAYS.to_period("D")])
@pytest.mark.parametrize(("h", "lag"), [(1, 0), (3, 1)])
def test_forecasts_from_before_the_first_return_are_held(index, h, lag):
    forecast, returns = FORECAST.set_axis(index), RETURNS.set_axis(index)
    expected = (np.sign(forecast).rolling(h).mean().shift(1 + lag))[4:]  # over the New Year holiday
    traded = tse.simulate_trading(forecast, returns[4:], h=h, lag=lag, cost_bps=np.full(56, 10))
    pd.testing.assert_series_equal(traded.positions, expected, check_names=False)
    assert traded.costs.iloc[0] == pytest.approx(abs(expected.iloc[0]) / 1000)
    assert tse.performance(traded)["total_return"] == pytest.approx((1 + traded.net).prod() - 1)


def test_an_earlier_forecast_is_held_only_as_long_as_its_tranche():
    irregular, returns = pd.Series(1.0, DAYS[[5, 10, 35]]), RETURNS[7:]
    assert tse.simulate_trading(irregular, returns, h=3).positions[:4].tolist() == pytest.approx([1 / 3, 1 / 3, 0, 0])
    assert tse.simulate_trading(irregular, returns).positions[:5].tolist() == [0, 0, 0, 0, 1]
    old = pd.concat([pd.Series(1.0, pd.to_datetime(["2020-01-01"])), FORECAST])
    assert tse.simulate_trading(old, RETURNS).positions.iloc[0] == 0


def test_prices_and_their_returns_give_one_decision():
    prices, signals = (1 + RETURNS).cumprod(), pd.DataFrame({"a": FORECAST, "b": OTHER})
    by_prices, by_returns = (
        tse.compare_signals(signals, incumbent="a", h=2, cost_bps=3, n_boot=99, **market).to_dict()
        for market in ({"prices": prices}, {"returns": prices.pct_change().dropna()})
    )
    assert by_prices["rows"] == by_returns["rows"] and by_prices["rows"]["used"] == 59
    assert by_prices["scores"]["b"] == pytest.approx(by_returns["scores"]["b"])


def test_hours_with_a_zone_are_never_matched_to_hours_without():
    hours = pd.date_range("2024-01-01", periods=60, freq="h", tz="America/New_York")
    forecast, returns = FORECAST.set_axis(hours), RETURNS.set_axis(hours).tz_convert("UTC")
    assert np.array_equal(tse.simulate_trading(forecast, returns).net, tse.simulate_trading(FORECAST, RETURNS).net)
    for call in (
        lambda: tse.simulate_trading(forecast, returns.tz_localize(None)),
        lambda: tse.compare_signals({"a": forecast.tz_localize(None)}, returns=returns),
        lambda: tse.returns_from_trades(hours[5:7], [1, 2], capital=100, dates=hours.tz_localize(None)),
    ):
        with pytest.raises(tse.InputError, match="have a time zone"):
            call()


@pytest.mark.parametrize("freq", ["ME", "MS", "BME"])
def test_a_month_stands_for_the_one_date_inside_it(freq):
    forecast, returns = (own.set_axis(pd.date_range("2020", periods=60, freq=freq)) for own in (FORECAST, RETURNS))
    expected = tse.simulate_trading(FORECAST, RETURNS, h=2).net[3:]
    for pair in ((forecast.to_period("M"), returns[3:]), (forecast, returns.to_period("M")[3:])):
        assert np.array_equal(tse.simulate_trading(*pair, h=2).net, expected)


def test_a_month_is_not_taken_for_its_first_day():
    daily = RETURNS.set_axis(pd.date_range("2024", periods=60))
    with pytest.raises(tse.InputError, match="several rows in 2024-01"):
        tse.simulate_trading(pd.Series(1.0, pd.period_range("2024-01", periods=2, freq="M")), daily)


def test_an_early_forecast_pairs_with_a_polars_market_of_dates():
    market = pl.DataFrame({"date": DAYS.date[4:].tolist(), "a": RETURNS.to_numpy()[4:]})
    assert np.array_equal(tse.simulate_trading(FORECAST, market).positions, np.sign(FORECAST)[3:-1])


def test_returns_in_percent_are_taken_when_the_caller_says_so():
    percent = 100 * RETURNS
    with pytest.raises(tse.InputError, match=r"returns.in.{1,2}percent"):
        tse.performance(returns=percent)
    total = tse.performance(returns=percent, returns_in="percent")["total_return"]
    assert total == pytest.approx((1 + RETURNS).prod() - 1)
    traded = tse.simulate_trading(FORECAST, percent, returns_in="percent")
    np.testing.assert_allclose(traded.net, tse.simulate_trading(FORECAST, RETURNS).net)


def test_a_column_of_lists_is_not_taken_for_the_assets():
    day, asset = np.indices((30, 3)).reshape(2, -1)
    keys = {"date": pl.Series(day).cast(pl.Date), "asset": np.array(["a", "b", "c"])[asset]}
    signal, returns = (pl.DataFrame(keys | {"x": own}) for own in np.random.default_rng(0).normal(0, 0.01, (2, 90)))
    with_lists = signal.select(pl.concat_list("x").alias("inputs"), pl.all())
    assert tse.simulate_trading(with_lists, returns).net.sum() == tse.simulate_trading(signal, returns).net.sum()
