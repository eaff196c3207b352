import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from statsmodels.tsa.stattools import acf

import tsevaluate as tse

MONTH_ENDS = pd.date_range("2023-01-31", periods=12, freq="ME")


def test_the_risk_free_rate_is_by_the_year_and_needs_one():
    returns = [0.02, -0.01, 0.03, 0]
    found = tse.performance(returns=pd.Series(returns, MONTH_ENDS[:4]), risk_free_per_year=0.06)
    assert found["sharpe"] == pytest.approx(0.974, abs=5e-4)
    with pytest.raises(tse.InputError, match=r"periods.per.year"):
        tse.performance(returns=returns, risk_free_per_year=0.06)
    unknown = tse.performance(returns=returns)
    assert unknown["sharpe"] == pytest.approx(0.01 / np.std(returns, ddof=1))
    assert unknown.to_frame()["per"].to_list() == ["period"] and "per period" in str(unknown)


def test_twelve_months_make_a_year():
    assert tse.performance(returns=pd.Series(0.01, MONTH_ENDS))["growth"] == pytest.approx(0.1268, abs=5e-5)


@pytest.mark.parametrize("constant", [[0.1] * 3, [0.1] * 5000, [0.0] * 30, [-0.003] * 77])
def test_constant_returns_have_no_sharpe_ratio(constant):
    found = tse.performance(returns=constant, periods_per_year=12)
    assert np.isnan([found["sharpe"], found["sharpe_lo"], *found.interval("sharpe")]).all()
    assert found["volatility"] == 0 and "undefined" in str(found)


def test_figures_match_their_definitions():
    r = np.random.default_rng(0).standard_t(5, 120) * 0.02 + 0.004
    found, capital = tse.performance(returns=r, periods_per_year=12), np.cumprod([1, *(1 + r)])
    deepest = max(1 - capital[t] / capital[: t + 1].max() for t in range(121))
    sharpe, rho = r.mean() / r.std(ddof=1), acf(r, nlags=11)
    expected = {
        "total_return": capital[-1] - 1,
        "growth": capital[-1] ** 0.1 - 1,
        "pnl": 12 * r.mean(),
        "volatility": r.std(ddof=1) * 12**0.5,
        "sharpe": sharpe * 12**0.5,
        "sharpe_lo": sharpe * 12 / math.sqrt(12 + 2 * sum((12 - k) * rho[k] for k in range(1, 12))),
        "sortino": r.mean() / np.sqrt(np.mean(np.minimum(r, 0) ** 2)) * 12**0.5,
        "max_drawdown": deepest,
        "calmar": (capital[-1] ** 0.1 - 1) / deepest,
    }
    assert {name: found[name] for name in found.values} == pytest.approx(expected)


def test_drawdown_counts_from_the_starting_capital_and_ruin_is_final():
    assert tse.performance(returns=[-0.2, 0.1])["max_drawdown"] == pytest.approx(0.2)
    ruined = tse.performance(tse.simulate_trading([-1] * 4, [0, 1.5, 1.5, -0.5]))
    assert (ruined["total_return"], ruined["growth"], ruined["max_drawdown"]) == (-1, -1, 1)


def test_each_stream_is_measured_over_its_own_life():
    table = pd.DataFrame(np.random.default_rng(1).normal(0, 0.01, (300, 3)), pd.bdate_range("2020", periods=300))
    table.iloc[:100, 1] = table.iloc[250:, 2] = np.nan
    together = tse.performance(returns=table).to_frame().drop(columns="model")
    alone = pd.concat(tse.performance(returns=table[column].dropna()).to_frame() for column in table)
    pd.testing.assert_frame_equal(together, alone.drop(columns="model").reset_index(drop=True))


def test_intervals_cover_the_truth_under_autocorrelation():
    noise = np.random.default_rng(2).normal(0, 0.01, (1004, 1500))
    returns = 0.0005 + sum(noise[k : 1000 + k] for k in range(5)) / 5**0.5
    found = tse.performance(returns=returns, h=5, spans=1, metrics=["sharpe", "pnl", "volatility"])
    for name, truth in {"sharpe": 0.05, "pnl": 0.0005, "volatility": 0.01}.items():
        low, high = found.interval(name)
        assert np.mean((low < truth) & (truth < high)) == pytest.approx(0.95, abs=0.02)


def test_accuracy_is_measured_against_the_compounded_outcome():
    rng = np.random.default_rng(3)
    returns = rng.normal(0, 0.02, (200, 6))
    outcome = np.array([np.prod(1 + returns[t + 2 : t + 5], axis=0) - 1 for t in range(196)])
    forecast = (0.3 * np.vstack([outcome, np.zeros((4, 6))]) + rng.normal(0, 0.01, (200, 6))).round(2)
    traded = tse.simulate_trading(forecast, returns, h=3, lag=1, periods_per_year=252)
    found, f = tse.performance(traded), forecast[:196]
    assert found["hit_rate"] == pytest.approx(np.mean((f * outcome > 0)[f != 0]))
    assert found["information_coefficient"] == pytest.approx(np.corrcoef(f.ravel(), outcome.ravel())[0, 1])
    assert found["rank_ic"] == pytest.approx(
        np.mean([stats.spearmanr(a, b)[0] for a, b in zip(f, outcome, strict=True)])
    )
    assert found["r_squared"] == pytest.approx(1 - np.sum((outcome - f) ** 2) / np.sum(outcome**2))
    assert found["turnover"] == pytest.approx(252 * traded.turnover[2:].mean())
    assert found.interval("hit_rate")[0] > 0.5 and np.isnan(found.interval("max_drawdown")).all()


def test_trades_become_returns_that_add_up_to_their_profit():
    days = pd.bdate_range("2024-01-01", periods=10)
    closed = pd.to_datetime(["2024-01-02 15:30", "2024-01-02 09:00", "2024-01-06 10:00"])
    returns = tse.returns_from_trades(closed, [60, 40, -220], capital=1000, dates=days)
    assert returns[returns != 0].to_dict() == pytest.approx({days[1]: 0.1, days[5]: -0.2})
    assert tse.performance(returns=returns)["total_return"] == pytest.approx(-0.12)
    with pytest.raises(tse.InputError, match="outside the dates"):
        tse.returns_from_trades(["2023-12-29"], [1], capital=1000, dates=days)


def test_trades_pair_with_their_profits_by_label():
    days = pd.bdate_range("2024-01-01", periods=3)
    closed, pnl = pd.Series(days[[0, 2]], ["first", "second"]), pd.Series({"second": -55, "first": 100})
    assert tse.returns_from_trades(closed, pnl, capital=1000, dates=days).tolist() == pytest.approx([0.1, 0, -0.05])


@pytest.mark.parametrize("zone", [None, "America/New_York"])
def test_a_late_trade_belongs_to_its_own_local_day(zone):
    days = pd.date_range("2024-03-08", periods=4, tz=zone)  # the clocks change on the third day
    closed = pd.DatetimeIndex(["2024-03-08 23:30", "2024-03-11 00:30"], tz=zone)
    for given in (closed, pl.Series(closed)):
        returns = tse.returns_from_trades(given, [100, -55], capital=1000, dates=days)
        assert returns.to_dict() == pytest.approx(dict(zip(days, [0.1, 0, 0, -0.05], strict=True)))
    with pytest.raises(tse.InputError, match="none missing"):
        tse.returns_from_trades(closed.insert(0, pd.NaT), [1, 2, 3], capital=1000, dates=days)


def test_a_screen_gives_each_signal_its_own_simulation():
    rng = np.random.default_rng(4)
    returns = pd.Series(rng.normal(0, 0.01, 600), pd.bdate_range("2020", periods=600))
    signals = pd.DataFrame(rng.normal(size=(600, 12)), returns.index).add_prefix("s")
    signals["s3"] += 100 * returns.shift(-1).fillna(0)
    table = tse.screen_signals(signals, returns=returns, h=2, cost_bps=1, n_boot=499).set_index("model")
    for name in signals:
        alone = tse.performance(tse.simulate_trading(signals[name], returns, h=2, cost_bps=1))
        assert table.loc[name, "sharpe"] == pytest.approx(alone["sharpe"])
        assert table.loc[name, ["sharpe_low", "sharpe_high"]].tolist() == pytest.approx(
            alone.interval("sharpe"), abs=0.5
        )
    assert table["deflated_sharpe"].idxmax() == "s3"


@pytest.mark.parametrize("n", [5, 8, 333])
def test_many_streams_have_the_drawdown_of_a_plain_running_peak(n):
    returns = np.maximum(np.random.default_rng(n).standard_t(2, (n, 2000)) / 10, -1)
    found, capital = tse.performance(returns=returns), np.cumprod(np.vstack([np.ones(2000), 1 + returns]), axis=0)
    np.testing.assert_allclose(found["max_drawdown"], np.max(1 - capital / np.maximum.accumulate(capital), axis=0))
    np.testing.assert_allclose(found["total_return"], capital[-1] - 1)
