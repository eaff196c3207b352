"""Schedules with awkward dates, and figures that must not depend on the route. All prices are simulated."""

import numpy as np
import pandas as pd
import pytest

import tsevaluate as tse

DAYS = pd.bdate_range("2021-01-01", "2022-08-01", name="date")
RETURNS = pd.DataFrame(np.random.default_rng(0).normal(0, 0.01, (len(DAYS), 4)), DAYS, list("ABCD"))
PRICES = 100 * (1 + RETURNS).cumprod()
SIGNAL = pd.DataFrame(np.random.default_rng(1).normal(size=RETURNS.shape), DAYS, RETURNS.columns)


def month_ends(frame):
    return frame.groupby(frame.index.to_period("M")).tail(1)


def net(signal, **settings):
    return tse.simulate_trading(signal, prices=PRICES, cost_bps=5, **settings).net.to_numpy()


def assert_same_figures(returns):
    scores = tse.compare_returns(returns, incumbent="B", n_boot=99).to_dict()["scores"]["A"]
    together = tse.performance(returns=returns)
    for name in ("sharpe", "pnl", "volatility", "max_drawdown"):
        assert scores[name] == pytest.approx(together[name][0])
    return scores


def test_spaced_out_weights_are_held_though_the_last_two_are_on_rows_running():
    weights = month_ends(SIGNAL) / 4  # the data end on the first of a month
    assert net(weights.reindex(DAYS), rule="positions") == pytest.approx(net(weights, rule="positions"))


@pytest.mark.parametrize("every", [1, 3])
def test_groups_whose_months_end_on_different_days_are_held_for_the_month(every):
    signal = month_ends(SIGNAL)[:-1]
    early = signal[["C", "D"]].rename(index={day: day - pd.offsets.BDay() for day in signal.index[::every]})
    assert net(pd.concat([signal[["A", "B"]], early], axis=1, sort=True)) == pytest.approx(net(signal))


def test_assets_that_take_turns_are_not_made_to_wait():
    turns = SIGNAL.where(np.arange(len(DAYS))[:, None] % 6 == np.arange(4))
    assert net(turns) == pytest.approx(net(turns.fillna(0)))


def test_monthly_rebalancing_does_not_hold_a_weekend_decision_back_for_a_month():
    signal = SIGNAL.resample("ME").last()[:-1]
    assert net(signal, rebalance="month")[:-1] == pytest.approx(net(signal)[:-1])


def test_monthly_rebalancing_of_a_weekly_signal_keeps_to_month_ends():
    weekly = SIGNAL[DAYS.day_of_week == 4]
    assert net(weekly, rebalance="month") == pytest.approx(net(weekly.reindex(DAYS).ffill(), rebalance="month"))


def test_weights_that_stop_for_all_models_decide_no_verdict():
    prices = PRICES.assign(A=PRICES["A"] * np.exp(0.003 * np.maximum(np.arange(len(DAYS)) - 120, 0)))
    dates = month_ends(PRICES).index

    def decide(months):
        weights = {name: pd.DataFrame({name: 1.0}, dates[:months]) for name in "AB"}
        return tse.compare_signals(weights, prices=prices, rule="positions", incumbent="B", baselines=[], n_boot=199)

    assert decide(len(dates)).verdict == "accept"
    assert decide(4).verdict == "inconclusive"
    assert "blanks could turn" in decide(4).reason


def test_ready_made_returns_stop_at_ruin():
    returns = RETURNS[["A", "B"]].copy()
    returns.iloc[100, 0] = -1
    assert assert_same_figures(returns)["pnl"] == pytest.approx(252 * returns["A"][:101].sum() / len(DAYS))


def test_a_weekday_strategy_beside_one_that_never_closes_is_not_credited_with_weekends():
    returns = RETURNS[["A", "B"]].asfreq("D").fillna({"B": 0.001})
    assert assert_same_figures(returns)["pnl"] == pytest.approx(365 * returns["A"].sum() / len(returns))


def test_empty_weekends_change_no_figure():
    scores = assert_same_figures(RETURNS[["A", "B"]].asfreq("D"))
    assert scores["pnl"] == pytest.approx(252 * RETURNS["A"].mean())


def test_a_simulation_takes_one_of_its_assets_as_the_benchmark():
    traded = tse.simulate_trading(SIGNAL, prices=PRICES)
    beta = np.polyfit(RETURNS["A"][1:], traded.net, 1)[0]
    assert tse.performance(traded, benchmark="A")["beta"] == pytest.approx(beta)


def test_a_benchmark_that_never_closes_keeps_the_weekends():
    own, benchmark = RETURNS["A"].asfreq("D"), RETURNS["B"].asfreq("D").fillna(0.001)
    beta = np.polyfit(benchmark, own.fillna(0), 1)[0]
    assert tse.performance(returns=own, benchmark=benchmark)["beta"] == pytest.approx(beta)


def test_many_blanks_that_hide_losses_win_no_verdict():
    returns = RETURNS[["A", "B"]].assign(A=RETURNS["A"].where(RETURNS["A"] > -0.005))
    assert "blanks could turn" in tse.compare_returns(returns, incumbent="B", trusted=["A"], n_boot=99).reason
