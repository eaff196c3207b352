"""PnL is what an account would have earned. All the prices here are simulated."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import tsevaluate as tse

DAYS = pd.bdate_range("2020-01-01", periods=400, name="date")
RNG = np.random.default_rng(0)
PRICES = pd.DataFrame(100 * np.cumprod(1 + RNG.normal(0.0005, 0.015, (400, 6)), axis=0), DAYS, list("ABCDEF"))
MOMENTUM, REVERSAL = PRICES.pct_change(20), -PRICES.pct_change(3)
ENDS = PRICES.groupby(DAYS.to_period("M")).tail(1).index
traded = partial(tse.simulate_trading, prices=PRICES)
judged = partial(tse.compare_signals, prices=PRICES, incumbent="old", n_boot=99)


def ledger(weights, prices, cost=0.0, rate=0.0, fees_from_cash=False):
    """Shares and cash, a day at a time. An order waits for a price. Fees come out of all holdings, or of cash."""
    shares, cash, last = np.zeros(prices.shape[1]), 1.0, np.ones(prices.shape[1])
    orders, net, turnover = {}, [], []
    for day, today, tomorrow in zip(prices.index, prices.to_numpy(), prices.ffill().to_numpy()[1:], strict=False):
        last = np.where(np.isnan(today), last, today)
        equity, amount = cash + shares @ last, 0
        if day in weights.index:
            orders = dict(enumerate(weights.loc[day].fillna(0)))
        for asset in [asset for asset in orders if not np.isnan(today[asset])]:
            bought = orders.pop(asset) * equity - shares[asset] * last[asset]
            shares[asset] += bought / last[asset]
            cash, amount = cash - bought, amount + abs(bought)
        cash *= 1 + rate
        worth, fee = cash + shares @ tomorrow, cost * amount
        shares, cash = (
            (shares, cash - fee) if fees_from_cash else (shares * (1 - fee / worth), cash * (1 - fee / worth))
        )
        net.append((worth - fee) / equity - 1)
        turnover.append(amount / equity)
    return np.array(net), np.array(turnover)


@given(st.integers(0, 10**6), st.sampled_from([0.05, 0.3, 1]), st.sampled_from([0, 0.1]), st.sampled_from([0, 0.05]))
def test_weights_earn_what_a_ledger_of_shares_and_cash_does(seed, traded_share, closed_share, rate):
    rng, prices = np.random.default_rng(seed), PRICES[:60].copy()
    prices.iloc[1:-1] = prices.iloc[1:-1].mask(rng.random((58, 6)) < closed_share)
    dates = DAYS[:60][np.append(True, rng.random(59) < traded_share)]
    weights = pd.DataFrame(rng.normal(0.1, 0.3, (len(dates), 6)), dates, prices.columns)
    found = traded(weights, prices=prices, rule="positions", cost_bps=20, risk_free_per_year=rate)
    net, turnover = ledger(weights, prices, 0.002, (1 + rate) ** (1 / 252) - 1)
    np.testing.assert_allclose(found.net + found.interest, net, atol=1e-12)
    np.testing.assert_allclose(found.turnover, turnover, atol=1e-12)


def test_paying_fees_from_cash_would_change_next_to_nothing():
    weights = pd.DataFrame(1 / 6, ENDS, PRICES.columns)
    net, turnover = ledger(weights, PRICES, 0.001, fees_from_cash=True)
    found = traded(weights, rule="positions", cost_bps=10)
    assert (1 + found.net).prod() == pytest.approx((1 + net).prod(), rel=2e-4)
    assert found.turnover.sum() == pytest.approx(turnover.sum(), rel=1e-3)


SETTINGS = [
    {"rule": "positions"},
    {"rule": "long_short"},
    {"rule": "proportional", "h": 10},
    {"rule": "volatility_target", "volatility_per_year": 0.1, "window": 5},
    {"rule": "above_cost", "volume": 1e5, "capital": 1e6},
]


@given(
    st.integers(0, 10**6),
    st.sampled_from(SETTINGS),
    st.sampled_from([None, 3, "week"]),
    st.sampled_from([1, 5]),
    st.integers(0, 2),
    st.integers(12, 55),
)
def test_no_later_price_changes_an_earlier_position(seed, settings, rebalance, every, lag, cut):
    rng, prices = np.random.default_rng(seed), PRICES[:60].copy()
    prices.iloc[1:] = prices.iloc[1:].mask(rng.random((59, 6)) < 0.1)
    other = prices.copy()
    other.iloc[cut:] = (PRICES[cut:60] * rng.uniform(0.9, 1.1, (60 - cut, 6))).mask(rng.random((60 - cut, 6)) < 0.3)
    other.iloc[cut:, 0] = np.nan
    signal = pd.DataFrame(rng.normal(0, 0.2, (60, 6)), DAYS[:60], prices.columns)[::every]
    options = {"rebalance": rebalance, "lag": lag, "cost_bps": 10, "risk_free_per_year": 0.03, **settings}
    first, second = (traded(signal, prices=own, **options).positions[: cut - 1] for own in (prices, other))
    np.testing.assert_allclose(first, second, atol=1e-12)
    assert first.any(axis=None) or cut < 20


def test_every_way_to_ask_for_monthly_trading_agrees():
    monthly = MOMENTUM.loc[ENDS]
    expected = traded(np.sign(monthly) / 6, rule="positions", cost_bps=5)
    for found in (
        traded(monthly, cost_bps=5),
        traded(monthly, cost_bps=5, h=21),
        traded(monthly.reindex(DAYS), cost_bps=5),
        traded(MOMENTUM, cost_bps=5, rebalance="month"),
        traded(np.sign(monthly).reindex(DAYS) / 6, rule="positions", cost_bps=5),
    ):
        np.testing.assert_allclose(found.net, expected.net, atol=1e-14)
        assert tse.performance(found)["hit_rate"] == tse.performance(expected)["hit_rate"]
    assert np.count_nonzero(expected.turnover) == len(ENDS) - 1


def test_a_monthly_signal_for_a_quarter_is_held_in_three_tranches():
    weights = np.sign(MOMENTUM.loc[ENDS]).rolling(3, min_periods=1).sum() / 18
    np.testing.assert_allclose(traded(MOMENTUM.loc[ENDS], h=63).net, traded(weights, rule="positions").net, atol=1e-14)


def test_a_missed_date_closes_a_signal_and_a_blank_row_closes_weights():
    ones = pd.DataFrame(1.0, ENDS, PRICES.columns)
    gross = traded(ones.drop(ENDS[5])).positions.sum(axis=1)
    assert gross[ENDS[5]] == pytest.approx(1) and gross[ENDS[6]] == 0 and gross[ENDS[7]] == pytest.approx(1)
    ones.iloc[5] = np.nan
    assert not traded(ones / 6, rule="positions").positions[ENDS[5] : ENDS[6]][1:].any(axis=None)


def test_one_assets_last_day_does_not_hide_a_monthly_schedule():
    prices, signal = PRICES.copy(), MOMENTUM.loc[ENDS].copy()
    for asset, day in zip("ABC", DAYS[[100, 200, 300]], strict=True):
        prices.loc[prices.index > day, asset] = signal.loc[signal.index > day, asset] = np.nan
    last_days = pd.DataFrame(np.where(np.eye(3), 1, np.nan), DAYS[[100, 200, 300]], list("ABC"))
    found = traded(pd.concat([signal, last_days]), prices=prices)
    np.testing.assert_allclose(found.net, traded(signal, prices=prices).net)


def test_a_decision_on_a_closed_day_is_traded_at_the_next_close():
    sundays = MOMENTUM.resample("W").last().dropna()[:-1]
    mondays = sundays.set_axis(sundays.index + pd.Timedelta(days=1))
    pd.testing.assert_series_equal(traded(sundays, cost_bps=5).net, traded(mondays, cost_bps=5).net)


@pytest.mark.parametrize("signal_days", ["all", "with a price", "weekdays"])
def test_assets_on_different_calendars_keep_their_capital(signal_days):
    prices = PRICES[["A", "B", "C"]].asfreq("D")
    prices["C"] = prices.C.interpolate()
    signal = {"all": prices.notna() | True, "with a price": 0 * prices + 1, "weekdays": 0 * prices.dropna() + 1}
    found = traded(1.0 * signal[signal_days], prices=prices)
    assert found.positions.C.between(0.3, 0.36).all() and found.turnover[1:].max() < 0.1


def test_ruin_loses_everything_once():
    found = traded(pd.Series(-1.0, DAYS[:5]), prices=pd.Series([10, 25, 10, 5, 2.0], DAYS[:5]), cost_bps=10)
    np.testing.assert_allclose(found.net, [-1, 0, 0, 0])
    assert found.positions.tolist() == [-1, 0, 0, 0] and tse.performance(found)["total_return"] == -1


def test_a_users_rule_keeps_its_weights():
    found = traded(MOMENTUM, rule=lambda forecast: np.where(forecast > 0, 0.5, -0.1))
    np.testing.assert_allclose(found.positions[20:], np.where(MOMENTUM[20:-1] > 0, 0.5, -0.1))


@pytest.mark.parametrize("h", [1, 10])
def test_the_volatility_target_is_the_portfolios(h):
    found = traded(REVERSAL, rule="volatility_target", volatility_per_year=0.08, h=h)
    assert found.net[80:].std() * 252**0.5 == pytest.approx(0.08, rel=0.12)
    capped = traded(REVERSAL, rule="volatility_target", volatility_per_year=0.5, max_leverage=1.5)
    assert capped.positions.abs().sum(axis=1).max() == pytest.approx(1.5)


def test_the_hit_rate_is_of_the_positions_taken():
    monthly = MOMENTUM.loc[ENDS]
    outcome = PRICES.loc[ENDS].pct_change().shift(-1)[:-1].to_numpy()
    expected = np.mean(outcome[monthly[:-1] > 0] > 0)
    assert tse.performance(traded(monthly, rule="long_only"))["hit_rate"] == pytest.approx(expected)


def test_impact_follows_the_square_root_law_and_capacity_takes_the_profit():
    volume = 1e5 + 0 * PRICES
    signal = PRICES.pct_change().shift(-1) + RNG.normal(0, 0.1, PRICES.shape)
    found = traded(signal, volume=volume, capital=1e5, cost_bps=1)
    returns, held = PRICES.pct_change(), found.positions
    trade = (held.iloc[200] - held.iloc[199] * (1 + returns.iloc[200]) / (1 + found.gross.iloc[199])).abs()
    volatility, money = (returns[138:201] ** 2).mean() ** 0.5, (volume * PRICES)[180:201].mean()
    assert found.impact.iloc[200] == pytest.approx((trade * volatility * (trade * 1e5 / money) ** 0.5).sum())
    at_capacity = traded(signal, volume=volume * PRICES, volume_in="money", capital=found.capacity, cost_bps=1)
    assert at_capacity.net.sum() == pytest.approx(0, abs=1e-10) and found.net.sum() > 0
    decision = judged({"old": MOMENTUM, "new": signal}, volume=volume, capital=1e5)
    assert "Market impact takes all" in decision.record.trading.cost_sentences[-1]
    with pytest.raises(tse.InputError, match="capital"):
        traded(signal, volume=volume)


@pytest.mark.parametrize("kind", [int, float, str])
def test_long_tables_may_have_numbered_assets_and_labels(kind):
    def long(frame):
        rows = frame.set_axis(range(8, 14), axis=1).reset_index().melt("date", var_name="permno")
        sector = rows.permno.astype(int) % 2
        return rows.assign(permno=rows.permno.astype(kind), sector=sector.map({0: "oil", 1: "gas"}), sic=2000 + sector)

    expected = traded(REVERSAL, cost_bps=3).net.to_numpy()
    for layout in (long, lambda own: pl.from_pandas(long(own)), lambda own: long(own).set_index("date")):
        np.testing.assert_allclose(traded(layout(REVERSAL), prices=layout(PRICES), cost_bps=3).net, expected)


def test_ranks_are_not_taken_for_the_assets():
    ranks = REVERSAL.dropna().rank(axis=1).astype(int).set_axis(range(11, 17), axis=1)
    rows = ranks.reset_index().melt("date", var_name="permno", value_name="score").astype({"permno": int})
    prices = PRICES.set_axis(ranks.columns, axis=1)
    with pytest.raises(tse.InputError, match="series"):
        traded(rows, prices=prices)
    found = traded(rows.set_index(["date", "permno"]), prices=prices, rule="long_short")
    np.testing.assert_allclose(found.net, traded(REVERSAL, rule="long_short").net)


@pytest.mark.parametrize("rate", [0.0, 0.04, pd.Series(np.linspace(0, 0.08, 400), DAYS)], ids=["none", "flat", "dated"])
@pytest.mark.parametrize("signal", [REVERSAL[:300], MOMENTUM.loc[ENDS]], ids=["daily", "monthly"])
def test_a_name_means_one_figure_however_it_is_reached(rate, signal):
    options = {"cost_bps": 5, "risk_free_per_year": rate}
    simulation = traded(signal, **options)
    expected = tse.performance(simulation)
    own_rows = (simulation.net + simulation.interest)[simulation.turnover.cumsum() > 0][
        : 298 if len(signal) == 300 else None
    ]
    from_returns = tse.performance(returns=own_rows, risk_free_per_year=rate)
    routes = [
        judged({"old": signal, "new": -signal}, **options).record.scores["old"],
        tse.compare_returns({"old": simulation, "new": simulation}, incumbent="old", n_boot=99).record.scores["old"],
        tse.screen_signals({"old": signal}, prices=PRICES, n_boot=99, **options).iloc[0].to_dict(),
        {name: from_returns[name] for name in from_returns.values},
    ]
    for figures in routes:
        shared = figures.keys() & expected.values.keys() - {"sharpe_lo"}
        assert {"sharpe", "pnl"} <= shared
        assert {name: figures[name] for name in shared} == pytest.approx({name: expected[name] for name in shared})


def test_a_rate_by_date_is_the_one_known_when_the_period_begins():
    rate = pd.Series([0.0, 0.1], DAYS[[0, 10]])
    assert traded(REVERSAL, risk_free_per_year=rate).interest.ne(0).idxmax() == DAYS[11]
    with pytest.raises(tse.InputError, match=r"0.04 for 4%"):
        traded(REVERSAL, risk_free_per_year=50 * rate)


def test_profits_in_money_are_returns_on_the_equity():
    returns = PRICES.pct_change()[["A", "B"]].dropna().set_axis(["old", "new"], axis=1)
    equity = 1e6 * (1 + returns).cumprod()
    profits = equity - equity.shift(fill_value=1e6)
    np.testing.assert_allclose(
        tse.performance(pnl=profits, capital=1e6)["sharpe"], tse.performance(returns=returns)["sharpe"]
    )
    ready = partial(tse.compare_returns, incumbent="old", n_boot=99)
    assert ready(profits, capital=1e6).record.scores["new"] == pytest.approx(ready(returns).record.scores["new"])
    with pytest.raises(tse.InputError, match="capital"):
        ready(returns, capital=1e6)


def test_each_signal_may_have_its_own_horizon_and_rule():
    settings = {"h": {"old": 10, "new": 2}, "rule": {"old": "long_short", "new": np.tanh}, "share": 0.5}
    signals = {"old": MOMENTUM, "new": REVERSAL[20:]}
    decision = judged(signals, cost_bps=2, **settings)
    alone = {
        "old": traded(MOMENTUM, h=10, rule="long_short", share=0.5, cost_bps=2),
        "new": traded(REVERSAL[20:], h=2, rule=np.tanh, cost_bps=2),
    }
    for name, simulation in alone.items():
        assert decision.record.scores[name]["sharpe"] == pytest.approx(tse.performance(simulation)["sharpe"])
    assert tse.verify(decision, signals, prices=PRICES, rule=settings["rule"]) == []
    for h, message in (({"old": 2}, '"new" has none'), ({"old": 2, "new": 2, "nwe": 1}, "nwe")):
        with pytest.raises(tse.InputError, match=message):
            judged(signals, h=h)


def test_a_backtest_of_several_horizons_is_traded_on_their_sum():
    returns = PRICES.pct_change().dropna()
    rows = pd.DataFrame(
        [
            (
                asset,
                returns.index[at],
                returns.index[at + ahead],
                returns[asset].iloc[at + ahead],
                *RNG.normal(0, 0.01, 2),
            )
            for asset in "AB"
            for at in range(0, 200, 5)
            for ahead in range(1, 6)
        ],
        columns=["series", "origin", "time", "actual", "old", "new"],
    )
    sums = {name: rows.pivot_table(name, "origin", "series", "sum") for name in ("old", "new")}
    expected = judged(sums, prices=PRICES[:202], h=5).record.scores["new"]
    for source, market in ((rows, {}), (tse.load(rows), {}), (rows, {"prices": None, "actuals_are": "returns"})):
        assert judged(source, **{"prices": PRICES[:202], **market}).record.scores["new"] == pytest.approx(expected)


@pytest.mark.parametrize("ratio", [1 / 2, 1 / 7, 2 / 3, 10])
def test_an_unadjusted_split_is_flagged(ratio):
    prices = PRICES.copy()
    prices.loc[DAYS[200] :, "C"] *= ratio
    with pytest.warns(UserWarning, match=f"C moves by .* at {DAYS[200]:%Y-%m-%d}.*split"):
        traded(MOMENTUM, prices=prices)
    assert "split" in " ".join(judged({"old": MOMENTUM, "new": REVERSAL}, prices=prices).record.risks)


def test_a_crash_of_another_size_is_no_split():
    with warnings.catch_warnings(action="error"):
        traded(MOMENTUM, prices=PRICES.mul(np.where(DAYS[200] <= DAYS, 0.42, 1), axis=0))


def test_the_table_by_year_compounds_each_year():
    table = tse.performance(prices=PRICES).by_year().pivot(index="year", columns="model", values="total_return")
    np.testing.assert_allclose(table, (1 + PRICES.pct_change()).groupby(DAYS.year).prod() - 1)
    simulation = traded(MOMENTUM)
    assert (1 + tse.performance(simulation).by_year()["total_return"]).prod() == pytest.approx(
        (1 + simulation.net).prod()
    )


def test_alpha_and_beta_are_those_of_a_regression():
    index, cash = PRICES.mean(axis=1), 1.03 ** (1 / 252) - 1
    own, market = PRICES.A.pct_change()[50:], index.pct_change()[50:]
    line = stats.linregress(market - cash, own - cash)
    for benchmark in (index, market):
        found = tse.performance(returns=own, benchmark=benchmark, risk_free_per_year=0.03)
        assert (found["alpha"], found["beta"]) == pytest.approx((252 * line.intercept, line.slope))
        assert found["tracking_error"] == pytest.approx((own - market).std() * 252**0.5)
        assert found["information_ratio"] == pytest.approx((own - market).mean() / (own - market).std() * 252**0.5)
    assert tse.performance(prices=PRICES, benchmark="B")["beta"][1] == pytest.approx(1)


def test_intervals_on_alpha_and_beta_cover_the_truth():
    rng = np.random.default_rng(1)
    market = rng.normal(0.0005, 0.01, 500)
    returns = 0.0002 + 0.8 * market[:, None] + 0.005 * rng.standard_t(5, (500, 1500))
    found = tse.performance(returns=returns, benchmark=market, metrics=["alpha", "beta"])
    for name, truth in {"alpha": 0.0002, "beta": 0.8}.items():
        low, high = found.interval(name)
        assert np.mean((low < truth) & (truth < high)) == pytest.approx(0.95, abs=0.025)


def test_a_screen_gives_its_net_returns():
    signals = {"slow": MOMENTUM, "fast": REVERSAL[20:]}
    _, net = tse.screen_signals(signals, prices=PRICES, cost_bps=2, n_boot=99, with_returns=True)
    pd.testing.assert_series_equal(net["slow"], traded(MOMENTUM, cost_bps=2).net[20:], check_names=False)


def test_rank_ic_can_be_the_objective():
    noise = pd.DataFrame(np.random.default_rng(2).normal(0, 0.015, PRICES.shape), DAYS, PRICES.columns)
    signals = {"old": noise.shift(7), "new": 0.2 * PRICES.pct_change().shift(-1) + noise}
    decision = judged(signals, metric="rank_ic")
    expected = signals["new"][7:-1].corrwith(PRICES.pct_change().shift(-1), axis=1, method="spearman").mean()
    assert decision.verdict == "accept" and decision.record.scores["new"]["rank_ic"] == pytest.approx(expected)
    assert judged({"old": noise, "new": noise.shift(3)}, metric="rank_ic").verdict != "accept"


def test_a_missing_return_is_left_out_of_the_table_as_of_the_verdict():
    returns = PRICES.pct_change()[1:]
    holed = returns.A.mask(np.arange(399) % 10 == 3)
    scores = tse.compare_returns({"old": returns.B, "new": holed}, incumbent="old", n_boot=99).record.scores
    assert tse.performance(returns=holed)["sharpe"] == pytest.approx(scores["new"]["sharpe"])


def test_two_month_ends_are_a_schedule():
    assert traded(MOMENTUM.loc[ENDS[2:4]]).positions[ENDS[2] : ENDS[4]][1:-2].all(axis=None)


def test_a_monthly_benchmark_is_refused_beside_daily_returns():
    for benchmark in (PRICES.A[ENDS], PRICES.A[ENDS].pct_change()):
        with pytest.raises(tse.InputError, match="for each period"):
            tse.performance(traded(MOMENTUM), benchmark=benchmark)


def test_weights_in_percent_are_refused_and_leverage_is_not():
    returns = np.random.default_rng(0).normal(0, 0.001, (40, 4))
    with pytest.raises(tse.InputError, match="100 times the capital"):
        tse.simulate_trading(np.full((40, 4), 25.0), returns=returns, rule="positions")
    levered = tse.simulate_trading(np.full((40, 4), 2.5), returns=returns, rule="positions")
    assert np.asarray(levered.gross)[-1] == pytest.approx(2.5 * returns[-1].sum())
