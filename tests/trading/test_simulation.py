import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tsevaluate as tse

RULES = {
    "sign": {},
    "dead_band": {"band": 0.004},
    "above_cost": {},
    "proportional": {},
    "volatility_target": {"volatility_per_year": 0.1, "window": 5},
    "long_short": {"share": 0.4},
    "long_only": {},
    "positions": {},
}
EVERY_RULE = [*({"rule": rule, **settings} for rule, settings in RULES.items()), {"rule": lambda f: np.tanh(50 * f)}]
DAYS = pd.bdate_range("2024-01-01", periods=40)


def panel(seed, n=40, assets=5):
    """Forecasts with holes, and returns with one late listing and one delisting."""
    rng = np.random.default_rng(seed)
    forecast, returns = rng.normal(0, 0.01, (2, n, assets))
    forecast[rng.random((n, assets)) < 0.1] = np.nan
    returns[:7, 0] = returns[-9:, 1] = np.nan
    return forecast, returns


def sign(x):
    return int(x > 0) - int(x < 0)


def wanted_by_loop(rule, forecast, returns, t, a, h, cost, borrow):
    f = forecast[t, a]
    if math.isnan(f):
        return 0
    if callable(rule):
        return math.tanh(50 * f)
    if rule == "proportional":
        sizes = [abs(x) for x in forecast[: t + 1, a] if not math.isnan(x)]
        return max(-1, min(1, f / (2 * sum(sizes) / len(sizes))))
    if rule == "volatility_target":
        past = returns[max(0, t - 4) : t + 1, a]
        if len(past) < 5 or np.isnan(past).any():
            return 0
        return sign(f) * min(1, 0.1 / past.std(ddof=1) / 252**0.5)
    if rule == "long_short":
        priced = ~np.isnan(returns[t : t + 2]).all(axis=0)  # a first return implies a price before it
        open_ = [b for b in np.flatnonzero(priced) if not math.isnan(forecast[t, b])]
        ranked, k = sorted(open_, key=lambda b: forecast[t, b]), max(1, int(0.4 * len(open_)))
        return ((a in ranked[-k:]) - (a in ranked[:k])) / (2 * k)
    bars = {"sign": 0, "dead_band": 0.004, "above_cost": 2 * cost + (f < 0) * h * borrow}
    return f if rule == "positions" else int(f > 0) if rule == "long_only" else sign(f) * (abs(f) > bars[rule])


@pytest.mark.parametrize("settings", EVERY_RULE, ids=[*RULES, "function"])
@pytest.mark.parametrize(("h", "lag"), [(1, 0), (3, 2)])
def test_each_rule_earns_what_a_plain_loop_does(settings, h, lag):
    forecast, returns = panel(1)
    rule, cost, borrow = settings["rule"], (10 + 8 / 2 + 3) / 1e4, 0.5 / 252
    before, held, net = np.zeros(5), [], []
    for t in range(40):
        live, now = ~np.isnan(returns[t]), np.zeros(5)
        for a in np.flatnonzero(live):
            made = [t - 1 - lag - k for k in range(h) if t - 1 - lag - k >= 0]
            now[a] = sum(wanted_by_loop(rule, forecast, returns, s, a, h, cost, borrow) for s in made) / h
        if rule == "volatility_target" and t - lag >= 5:
            ended = [a for a in np.flatnonzero(~live) if a == 1]  # not yet known when the decision was made
            planned = now.copy()
            for a in ended:
                planned[a] = sum(wanted_by_loop(rule, forecast, returns, s, a, h, cost, borrow) for s in made) / h
            volatility = np.std(np.nan_to_num(returns[t - lag - 5 : t - lag]) @ planned, ddof=1) * 252**0.5
            now *= min(0.1 / volatility, 4 / np.abs(planned).sum()) if planned.any() else 0
        elif rule not in ("long_short", "positions") and not callable(rule):
            now /= np.sum(~np.isnan(returns[max(0, t - 1) : t + 1]).all(axis=0))
        earned = np.nan_to_num(returns[t])
        net.append(now @ earned - cost * np.abs(now - before).sum() + borrow * now[now < 0].sum())
        held.append(now)
        before = now * (1 + earned) / (1 + now @ earned)
    costs = {"cost_bps": 10, "spread_bps": 8, "slippage_bps": 3, "borrow_bps_per_year": 5000}
    found = tse.simulate_trading(forecast, returns, h=h, lag=lag, periods_per_year=252, **costs, **settings)
    assert np.abs(held).sum() > 0
    np.testing.assert_allclose(found.positions, held, atol=1e-12)
    np.testing.assert_allclose(found.net, net, atol=1e-12)


@given(st.integers(0, 10**6), st.sampled_from(EVERY_RULE), st.integers(1, 6), st.integers(0, 2), st.integers(1, 38))
def test_no_position_depends_on_a_later_return_or_forecast(seed, settings, h, lag, t):
    (forecast, returns), (other_forecast, other_returns) = panel(seed), panel(seed + 1)
    returns[15:17, 3] = other_returns[15:17, 3] = np.nan
    other_returns[:t], other_forecast[: max(0, t - lag)] = returns[:t], forecast[: max(0, t - lag)]
    options = {"h": h, "lag": lag, "cost_bps": 20, "periods_per_year": 252, **settings}
    first = tse.simulate_trading(forecast, returns, **options).positions
    second = tse.simulate_trading(
        other_forecast, 5 * other_returns - 4 * returns * (np.arange(40) < t)[:, None], **options
    )
    np.testing.assert_allclose(first[: t + 1], second.positions[: t + 1], atol=1e-12)


@pytest.mark.filterwarnings("ignore:.*unadjusted split")
@given(
    st.integers(0, 10**6),
    st.sampled_from(EVERY_RULE),
    st.integers(1, 4),
    st.integers(0, 2),
    st.sampled_from(["returns", "prices"]),
)
def test_cutting_off_later_rows_changes_no_position_through_gaps_and_delistings(seed, settings, h, lag, kind):
    rng, (forecast, market) = np.random.default_rng(seed), panel(seed, n=24, assets=4)
    market = np.exp(10 * market) if kind == "prices" else market
    market[3:][rng.random((21, 4)) < 0.25] = np.nan
    options = {"h": h, "lag": lag, "cost_bps": 20, "periods_per_year": 252, **settings}
    whole = tse.simulate_trading(forecast, **{kind: market}, **options)
    for end in range(3, 24):
        part = tse.simulate_trading(forecast[:end], **{kind: market[:end]}, **options)
        np.testing.assert_allclose(part.positions, whole.positions[: len(part.net)], atol=1e-12)
        np.testing.assert_allclose(part.gross, whole.gross[: len(part.net)], atol=1e-12)


def test_a_signal_never_trades_the_bar_that_made_it():
    returns = np.array([0.1, -0.1, 0.1])
    free, costly = (tse.simulate_trading(returns, returns, cost_bps=bps) for bps in (0, 10))
    assert free.positions.tolist() == [0, 1, -1]
    assert tse.performance(free)["total_return"] == pytest.approx(-0.19)
    assert tse.performance(costly)["total_return"] == pytest.approx(-0.1927, abs=5e-5)


def test_small_prices_are_prices_because_the_caller_says_so():
    traded = tse.simulate_trading([1, 1, 1], prices=[0.80, 0.84, 0.798])
    np.testing.assert_allclose(traded.net, [0.05, -0.05])
    assert tse.performance(prices=[0.80, 0.84, 0.798])["total_return"] == pytest.approx(-0.0025)
    for call in (lambda: tse.performance([0.8, 0.84]), lambda: tse.simulate_trading([1, 1], [0, 0], prices=[1, 2])):
        with pytest.raises(tse.InputError, match=r"exactly one of (--)?prices"):
            call()


def test_overlapping_returns_are_never_compounded():
    overlapping = tse.performance(returns=[0.21] * 3, spans=2)
    assert overlapping["total_return"] == pytest.approx(0.4641)
    with pytest.raises(tse.InputError, match=r"holding period is 2.*spacing of 1.*spans=2"):
        tse.performance(returns=[0.21] * 3, h=2)
    traded = tse.simulate_trading([0.21] * 5, prices=[100, 110, 121, 133.1, 146.41], h=2)
    np.testing.assert_allclose(traded.net, [0.05, 0.1, 0.1, 0.1])


def test_prices_returns_and_log_returns_agree():
    forecast, returns = np.random.default_rng(0).normal(0, 0.02, (2, 40, 3))
    by_returns = tse.simulate_trading(forecast, returns, h=3, cost_bps=5).net
    by_logs = tse.simulate_trading(forecast, log_returns=np.log1p(returns), h=3, cost_bps=5).net
    by_prices = tse.simulate_trading(forecast, prices=np.cumprod(1 + returns, axis=0), h=3, cost_bps=5).net
    np.testing.assert_allclose(by_logs, by_returns, atol=1e-14)
    np.testing.assert_allclose(by_prices, by_returns[1:], atol=1e-14)


def test_the_break_even_cost_leaves_nothing():
    forecast, returns = panel(3)
    forecast[:-1] += np.nan_to_num(returns[1:])
    even = tse.simulate_trading(forecast, returns, h=2, cost_bps=7).break_even_bps
    assert tse.simulate_trading(forecast, returns, h=2, cost_bps=even).net.sum() == pytest.approx(0, abs=1e-12)
    assert math.isnan(tse.simulate_trading([0, 0], [0.1, 0.1]).break_even_bps)


def test_a_delisted_asset_closes_at_its_last_price_and_pays():
    prices = np.array([[100, 100], [110, 100], [np.nan, 100], [np.nan, 100]])
    traded = tse.simulate_trading(np.ones((4, 2)), prices=prices, cost_bps=10)
    assert traded.positions.tolist() == [[0.5, 0.5], [0, 0.5], [0, 1]]
    np.testing.assert_allclose(traded.turnover, [1, 55 / 105 + (0.5 - 50 / 105), 0.5])
    np.testing.assert_allclose(traded.net, [0.05, 0, 0] - traded.turnover / 1000)


def test_a_halt_cannot_be_traded_out_of():
    traded = tse.simulate_trading([1, -1, -1, -1], prices=[100, np.nan, 50, 50])
    assert traded.positions.tolist() == [0, 1, -1]
    assert traded.net.tolist() == [0, -0.5, 0]


def test_a_holiday_of_one_asset_causes_no_trade():
    prices = np.full((6, 2), 100.0)
    prices[3, 0] = np.nan
    assert tse.simulate_trading(np.ones((6, 2)), prices=prices).turnover.tolist() == [1, 0, 0, 0, 0]


def test_a_price_of_zero_is_a_total_loss_and_less_is_refused():
    assert tse.simulate_trading([1] * 4, prices=[4, 2, 0, 0]).net.tolist() == [-0.5, -1, 0]
    with pytest.raises(tse.InputError, match=r"-1\.5 at position 1.*shares"):
        tse.simulate_trading([1, 1], [0.1, -1.5])
    with pytest.raises(tse.InputError, match="0 at position 1"):
        tse.simulate_trading([1] * 3, prices=[4, 0, 2])


def test_labels_pair_in_any_order_and_layout():
    forecast, returns = (pd.DataFrame(values, DAYS, list("abcde")) for values in panel(5))
    expected = tse.simulate_trading(forecast, returns, h=2, cost_bps=3)
    assert expected.net.index.equals(DAYS) and list(expected.positions) == list("abcde")
    long = forecast.rename_axis("date").reset_index().melt("date", var_name="ticker")
    wide = pl.from_pandas(forecast.rename_axis("date").reset_index())
    for layout in (
        forecast.iloc[::-1, ::-1],
        long,
        long.set_index(["date", "ticker"]),
        wide,
        forecast.tz_localize("UTC"),
    ):
        pd.testing.assert_series_equal(tse.simulate_trading(layout, returns, h=2, cost_bps=3).net, expected.net)


def test_a_day_with_no_forecast_is_flat():
    traded = tse.simulate_trading(pd.Series(1.0, DAYS[[0, 2]]), pd.Series(0.01, DAYS[:5]))
    assert traded.positions.tolist() == [0, 1, 0, 1, 0]


def test_dates_that_do_not_line_up_are_refused_not_moved():
    ends, starts = (pd.Series(0.01, pd.date_range("2024-01-01", periods=6, freq=freq)) for freq in ("ME", "MS"))
    with pytest.raises(tse.InputError, match=r"0 that match.*2024-01-31.*2024-02-01"):
        tse.simulate_trading(ends, starts)
    with pytest.raises(tse.InputError, match="16:00"):
        tse.simulate_trading(pd.Series(1.0, DAYS + pd.Timedelta(hours=16)), pd.Series(0.01, DAYS))


def test_a_cost_by_date_is_the_one_on_the_day_of_the_trade():
    returns = pd.DataFrame(0.0, DAYS[:4], ["a", "b"])
    forecast = pd.DataFrame({"a": [1, -1, 1, 1], "b": [0, 0, 1, 1]}, DAYS[:4])
    by_date = pd.DataFrame({"b": [100, 200], "a": [10, 30]}, DAYS[[0, 2]])
    np.testing.assert_allclose(1e4 * tse.simulate_trading(forecast, returns, cost_bps=by_date).costs, [0, 5, 10, 130])
    for by_asset in ({"a": 10, "b": 100}, pd.Series({"b": 100, "a": 10})):
        np.testing.assert_allclose(
            1e4 * tse.simulate_trading(forecast, returns, cost_bps=by_asset).costs, [0, 5, 10, 60]
        )
    with pytest.raises(tse.InputError, match='no cost for "a" on or before 2024-01-01'):
        tse.simulate_trading(forecast, returns, cost_bps=by_date.iloc[1:])


def test_a_position_is_funded_at_the_risk_free_rate():
    traded = tse.simulate_trading([1, -1, 0], [0, 0.1, 0.1], risk_free_per_year=0.04, periods_per_year=1)
    np.testing.assert_allclose(traded.net, [0, 0.06, -0.06])


def test_tied_forecasts_are_not_ranked_by_column_order():
    held = tse.simulate_trading([[1, 1, 1, 1], [1, 1, 0, 0], [0] * 4], np.zeros((3, 4)), rule="long_short").positions
    assert held[1:].tolist() == [[0] * 4, [0.25, 0.25, -0.25, -0.25]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rule": "sing"}, 'Did you mean "sign"'),
        ({"rule": "dead_band"}, "needs band"),
        ({"band": 0.1}, 'setting of the rule "dead_band"'),
        ({"rule": "long_short"}, "two or more"),
        ({"rule": lambda f: [1, 2]}, "finite exposure"),
        ({"h": 0}, "h must be"),
        ({"lag": -1}, "lag must be"),
        ({"cost_bps": -1}, "basis points"),
        ({"cost_bps": math.nan}, "basis points"),
        ({"borrow_bps_per_year": 50}, "periods.per.year"),
        ({"risk_free_per_year": 4}, "0.04 for 4%"),
        ({"spread": 4}, 'Did you mean "spread_bps"'),
    ],
)
def test_a_bad_setting_is_refused_with_its_remedy(options, message):
    with pytest.raises(tse.InputError, match=message):
        tse.simulate_trading([1, 1, 1], [0.1, 0.1, 0.1], **options)


def test_row_numbers_that_count_down_are_refused():
    newest_first = pd.Series([0.01, -0.02, 0.03, 0.01])[::-1]
    with pytest.raises(tse.InputError, match="reset_index"):
        tse.simulate_trading(newest_first, newest_first)
