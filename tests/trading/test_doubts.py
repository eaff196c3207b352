from functools import partial

import numpy as np
import pandas as pd
import pytest

import tsevaluate as tse

RNG = np.random.default_rng(0)
RETURNS = pd.DataFrame(RNG.normal(0, 0.01, (600, 6)), pd.bdate_range("2020-01-01", periods=600), list("abcdef"))
PRICES, NEXT = 100 * (1 + RETURNS).cumprod(), RETURNS.shift(-1)
OLD, NOISE = (0 * RETURNS + RNG.normal(0, 0.01, RETURNS.shape) for _ in range(2))
PAIR = pd.DataFrame({"old": RETURNS.a, "new": RETURNS.a + RETURNS.b / 2 + 0.001})
traded = partial(tse.compare_signals, prices=PRICES, incumbent="old", candidates="new", n_boot=199)
ready = partial(tse.compare_returns, incumbent="old", n_boot=199)
LEAKS = {
    "next": NEXT,
    "next month": PRICES.pct_change(21).shift(-21),
    "sign of next month": np.sign(PRICES.pct_change(21).shift(-21)),
    "centred returns": RETURNS.rolling(21, center=True).mean(),
    "centred prices": PRICES.rolling(21, center=True).mean() / PRICES - 1,
    "noisy": NEXT + 1.5 * NOISE,
    "one asset": NOISE.assign(c=NEXT.c),
    "early part": pd.concat([NEXT[:150], NOISE[150:]]),
}


@pytest.mark.parametrize("leak", LEAKS)
def test_a_leak_is_called_out_unless_it_is_trusted(leak):
    decision = traded({"old": OLD, "new": LEAKS[leak]})
    assert decision.verdict != "accept" and "look-ahead" in decision.reason
    assert "look-ahead" not in traded({"old": OLD, "new": LEAKS[leak]}, trusted="new").reason


def test_a_strong_signal_and_a_leak_that_the_lag_skips_are_not_called_out():
    assert traded({"old": OLD, "new": 0.25 * NEXT.fillna(0) + NOISE}).verdict == "accept"
    assert "look-ahead" not in traded({"old": OLD, "new": NEXT}, lag=1).reason


def test_a_leaking_incumbent_and_impossible_returns_are_called_out():
    assert "old, which shows signs of look-ahead" in traded({"old": NEXT, "new": OLD}).reason
    decision = ready(PAIR.assign(new=RETURNS.a.abs()))
    assert decision.verdict == "inconclusive" and "look-ahead" in decision.reason


def test_blanks_make_no_accept_and_one_blank_stops_no_clear_one():
    blanked = RETURNS.b.mask(RETURNS.b < -0.012)
    assert ready({"old": RETURNS.a, "new": blanked}).verdict != "accept"
    assert traded({"old": OLD, "new": NOISE[:-1].mask((np.sign(NOISE) * NEXT).sum(axis=1) < -0.02)}).verdict != "accept"
    assert ready(PAIR.assign(new=PAIR.new.mask(PAIR.index == PAIR.index[300]))).verdict == "accept"


def test_other_columns_change_nothing_once_the_candidates_are_named():
    wider = PAIR.assign(volume=1e6, regime="calm", average=PAIR.old.rolling(50).mean())
    assert ready(wider, candidates="new").to_dict() == ready(PAIR, candidates="new").to_dict()
    assert ready(PAIR.assign(rate=0.0001)).reason == ready(PAIR).reason


@pytest.mark.parametrize("table", [(1 + PAIR).cumprod(), 1 + PAIR, PAIR.cumsum(), PRICES / 1000])
def test_levels_are_not_read_as_returns(table):
    for call in (
        tse.compare_returns,
        lambda own: tse.performance(returns=own),
        tse.deflated_sharpe_ratio,
        tse.probability_of_backtest_overfitting,
        lambda own: tse.sharpe_diff_hac(own.iloc[:, 0], own.iloc[:, 1]),
        lambda own: tse.sharpe_diff_bootstrap_ci(own.iloc[:, 0], own.iloc[:, 1]),
    ):
        with pytest.raises(tse.InputError, match="one-period returns"):
            call(table)


def test_levels_on_request_score_as_their_returns_do():
    found = ready((1 + PAIR).cumprod(), levels=True).record.scores["new"]
    assert found == pytest.approx(ready(PAIR[1:]).record.scores["new"])


def test_numbered_rows_are_sorted_by_a_named_index_and_otherwise_refused():
    errors = pd.Series(RETURNS.a.to_numpy()).rolling(3, min_periods=1).mean()
    shuffled = errors.sample(frac=1, random_state=0)
    with pytest.raises(tse.InputError, match="sort_index"):
        tse.diebold_mariano(shuffled, 0 * shuffled + 0.005, 3)
    named = shuffled.rename_axis("week")
    assert tse.diebold_mariano(named, 0 * named, 3).statistic == tse.diebold_mariano(errors, 0 * errors, 3).statistic


@pytest.mark.parametrize("options", [{}, {"h": 5}, {"rule": "long_only"}])
def test_a_faint_leak_in_many_assets_is_called_out_and_a_broad_weak_signal_is_not(options):
    def verdict(assets, correlation):
        returns, noise, old = np.random.default_rng(1).normal(0, 0.02, (3, 750, assets))
        signals = {"old": old, "new": correlation * np.roll(returns, -1, axis=0) + noise}
        return traded(signals, prices=None, returns=returns, periods_per_year=252, **options)

    assert "look-ahead" in verdict(10, 0.25).reason
    assert verdict(200, 0.05).verdict == "accept"


def test_a_result_that_rests_on_unadjusted_splits_is_inconclusive():
    rng = np.random.default_rng(1)
    real = pd.DataFrame(rng.normal(0, 0.01, (1000, 20)), pd.bdate_range("2020-01-01", periods=1000))
    splitting = (rng.random(real.shape) < 0.01) & (real.columns < 10)
    unadjusted = (1 + real) / np.where(splitting, 2, 1) - 1
    signals = {"old": 0 * real + rng.normal(size=real.shape), "new": 0 * real + np.where(real.columns < 10, -1, 1)}

    def judged(**market):
        return tse.compare_signals(signals, incumbent="old", cost_bps=0, n_boot=199, **market)

    assert judged(prices=100 * (1 + real).cumprod()).verdict != "accept"
    assert judged(returns=unadjusted).verdict == "accept"  # the way to say that the moves are real
    decision = judged(prices=100 * (1 + unadjusted).cumprod())
    assert decision.verdict == "inconclusive" and "share splits" in decision.reason


def test_a_split_that_changes_nothing_does_not_hold_back_a_winner():
    prices = PRICES.assign(a=PRICES.a / np.where(np.arange(600) < 300, 1, 2))
    signals = {"old": OLD.assign(a=0), "new": (NEXT + 5 * NOISE).assign(a=0)}
    assert traded(signals, prices=prices, cost_bps=1).verdict == "accept"


def test_a_lead_that_needs_free_trading_is_accepted_only_if_that_is_stated():
    signals, quiet = {"old": OLD, "new": NEXT + 5 * NOISE}, 100 * (1 + RETURNS / 20).cumprod()
    assert traded(signals).verdict == traded(signals, prices=quiet, cost_bps=0).verdict == "accept"
    assert traded(signals, prices=quiet, cost_bps=2).verdict != "accept"
    decision = traded(signals, prices=quiet)
    assert decision.verdict == "inconclusive" and "no cost was given" in decision.reason
