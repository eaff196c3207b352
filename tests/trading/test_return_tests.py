"""`spanning_test`, `var_backtest`, `compare_risk` and their commands, against independent calculations."""

import itertools
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from typer.testing import CliRunner

import tsevaluate as tse
from tsevaluate.cli.app import app

DAYS = pd.bdate_range("2015-01-01", periods=1000, name="date")
VAR, ES = stats.norm.ppf(0.025), -stats.norm.pdf(stats.norm.ppf(0.025)) / 0.025


def book_and_strategy(seed=0):
    values = np.random.default_rng(seed).normal(0.001, 0.01, (len(DAYS), 3))
    book = pd.DataFrame(values[:, :2], DAYS, ["market", "value"])
    return book, book @ [0.5, -0.3] + values[:, 2]


def risky(seed=0):
    scale = pd.Series(np.repeat(np.tile([0.005, 0.02], 10), 50), DAYS)
    return scale * np.random.default_rng(seed).normal(size=len(DAYS)), scale


def test_alpha_and_betas_are_those_of_least_squares():
    import statsmodels.api as sm

    book, strategy = book_and_strategy()
    peer, found = sm.OLS(strategy, sm.add_constant(book)).fit(cov_type="HC3"), tse.spanning_test(strategy, book)
    assert [found.estimate, *found.betas] == pytest.approx(peer.params.tolist())
    assert found.betas.index.tolist() == ["market", "value"]
    assert found.correlation**2 == pytest.approx(peer.rsquared)
    assert found.standard_error == pytest.approx(peer.bse["const"], rel=0.3)  # 42 degrees of freedom


def test_the_blend_is_the_portfolio_with_the_best_sharpe_ratio():
    book, strategy = book_and_strategy()
    found, every = tse.spanning_test(strategy, book, periods_per_year=252), book.assign(new=strategy)
    weights = np.linalg.solve(every.cov(), every.mean())
    blend = every @ weights
    assert found.blend_sharpe == pytest.approx(np.sqrt(252) * blend.mean() / blend.std())
    assert found.blend_weight == pytest.approx(weights[2] / np.abs(weights).sum())


def test_leverage_on_the_book_adds_nothing():
    book, _ = book_and_strategy()
    found = tse.spanning_test(3 * book["market"], book["market"])
    assert (found.estimate, found.pvalue, found.sharpe_gain) == (0, 1, 0)
    assert "adds nothing" in str(found)


def test_series_pair_by_date_over_the_span_that_all_have():
    book, strategy = book_and_strategy()
    expected = tse.spanning_test(strategy[100:900].to_numpy(), book[100:900].to_numpy())
    for benchmarks in (book[:900][::-1], pl.from_pandas(book[:900].reset_index()), dict(book[:900].items())):
        found = tse.spanning_test(strategy[100:], benchmarks)
        assert (found.n, found.pvalue) == (800, pytest.approx(expected.pvalue))
        assert found.betas["value"] == pytest.approx(expected.betas[1])


def test_a_simulation_counts_above_the_risk_free_rate():
    book, strategy = book_and_strategy()
    traded = tse.simulate_trading(strategy, book["market"], risk_free_per_year=0.05)
    assert tse.spanning_test(traded, book).estimate == pytest.approx(tse.spanning_test(traded.net[1:], book).estimate)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda book: book.assign(both=book.sum(axis=1)), '"both" never varies, or is a mix'),
        (lambda book: book.assign(cash=np.linspace(1e-4, 2e-4, len(book))), '"cash" hardly moves'),
        (lambda book: (1 + book).cumprod(), "Give one-period returns"),
        (lambda book: book.drop(DAYS[500]), "market has no value at 2016-12-01"),
        (lambda book: book[:8], "the minimum is 15"),
    ],
)
def test_unusable_benchmarks_are_refused(change, words):
    book, strategy = book_and_strategy()
    with pytest.raises(tse.InputError, match=words):
        tse.spanning_test(strategy, change(book))


def breached_at(rows, n):
    returns = np.random.default_rng(0).uniform(-0.01, 0.01, n)
    returns[list(rows)] = -0.03
    return returns


def test_few_breaches_get_the_exact_binomial_test():
    found = tse.var_backtest(breached_at(range(0, 250, 40), 250), -0.02)
    assert found.breach_rate == 7 / 250
    assert found.coverage_pvalue == pytest.approx(1 - 0.9863, abs=5e-5)  # the Basel table's chance of up to 6 in 250
    assert [found.low, found.high] == pytest.approx(list(stats.binomtest(7, 250).proportion_ci()))
    none = tse.var_backtest(breached_at([], 250), -0.02)
    assert none.pvalue > 0.05 and np.isnan(none.independence_pvalue)


def test_independence_agrees_with_counting_every_placing():
    waits = [np.prod(np.diff(rows)) for rows in itertools.combinations(range(30), 3)]
    found = tse.var_backtest(breached_at([4, 6, 9], 30), -0.02, 0.1, n_boot=99_999)
    assert found.independence_pvalue == pytest.approx(np.mean(np.array(waits) <= 6), abs=0.003)


def test_each_fault_of_a_risk_model_is_found_and_named():
    returns, scale = risky()
    right = [tse.var_backtest(risky(seed)[0], VAR * scale, 0.025, ES * scale, n_boot=199) for seed in range(100)]
    assert np.mean([found.pvalue < 0.05 for found in right]) <= 0.08
    assert "too often" in str(tse.var_backtest(returns, 0.7 * VAR * scale, 0.025))
    crisis = returns / scale * np.where(DAYS.year == 2016, 0.03, 0.01)
    assert "in clusters" in str(tse.var_backtest(crisis, crisis.quantile(0.025), 0.025))
    assert "times its expected shortfall" in str(tse.var_backtest(returns, VAR * scale, 0.025, VAR * scale))


def test_the_true_forecasts_have_the_least_joint_loss():
    returns = np.random.default_rng(0).permutation(stats.norm.ppf((np.arange(4000) + 0.5) / 4000))
    losses = {
        (a, b): tse.var_backtest(returns, a * VAR, 0.025, b * ES, n_boot=19).loss
        for a, b in itertools.product((0.93, 1, 1.07), repeat=2)
    }
    assert min(losses, key=losses.get) == (1, 1)
    assert losses[1, 1] == pytest.approx(np.log(-ES), abs=1e-3)


def test_the_gate_judges_the_joint_loss_in_any_unit():
    returns, scale = risky()
    for unit in (1, 1e6):
        models = {"old": (-0.033 * unit, -0.042 * unit), "new": (VAR * scale * unit, ES * scale * unit)}
        decision = tse.compare_risk(returns * unit, models, 0.025, incumbent="old")
        old, new = (tse.var_backtest(returns * unit, var, 0.025, es).loss for var, es in models.values())
        assert decision.selected == "new" and f"{old - new:.3g} lower" in decision.reason


def test_a_narrow_model_is_not_accepted_before_it_has_been_breached():
    quiet = breached_at([], 60)
    models = {"old": (-0.05, -0.06), "narrow": (-0.011, -0.012)}
    assert tse.compare_risk(quiet, models, incumbent="old").verdict == "inconclusive"


def test_the_joint_loss_is_a_metric_of_any_table():
    returns, scale = risky()
    table = pd.DataFrame({"actual": returns, "old": -0.042, "old_q0.025": -0.033})
    table = table.assign(**{"new": ES * scale, "new_q0.025": VAR * scale}).reset_index()
    assert tse.compare(table, "old", metric="fz0_2.5").selected == "new"
    with pytest.raises(tse.InputError, match="point forecast as its expected shortfall"):
        tse.compare(table.assign(new=0.0), "old", metric="fz0_2.5")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((0.03,), "a loss is negative"),
        ((-3.0,), "one unit"),
        ((-0.03, 0.99), "give 0.01"),
        ((-0.03, 0.01, -0.02), "no higher than the value at risk"),
        ((pd.Series(-0.03, DAYS).drop(DAYS[9]),), "var has no value at 2015-01-14"),
    ],
)
def test_a_misread_risk_forecast_is_refused(arguments, words):
    with pytest.raises(tse.InputError, match=words):
        tse.var_backtest(risky()[0], *arguments)


def test_one_run_of_losses_in_a_flat_account_is_a_cluster():
    profits = np.zeros(1000)
    profits[300:310] = -5000
    found = tse.var_backtest(profits, -2000)
    assert found.coverage_pvalue > 0.9 and found.pvalue < 0.01


def test_returns_that_overlap_must_say_so():
    returns = risky()[0].rolling(10).sum()
    with pytest.raises(tse.InputError, match="several rows"):
        tse.var_backtest(returns, -0.1)
    assert tse.var_backtest(returns, -0.1, h=10).n == 991


def test_the_commands_give_the_figures_of_the_functions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    book, strategy = book_and_strategy()
    book.assign(new=strategy, limit=-0.02).to_csv("table.csv")
    (assets := book.assign(new=strategy)).to_csv("assets.csv")
    expected = {
        "spanning table.csv --candidate new --benchmark market": tse.spanning_test(strategy, book["market"]),
        "var table.csv --actual new --var limit --level 0.05": tse.var_backtest(strategy, -0.02, 0.05),
        "signal assets.csv --returns assets.csv --quantile-count 3": tse.analyze_signal(
            assets, returns=assets, quantiles=3
        ),
    }
    for command, result in expected.items():
        assert CliRunner().invoke(app, command).stdout.startswith(str(result))
        assert json.loads(CliRunner().invoke(app, f"{command} --json").stdout)["pvalue"] == pytest.approx(result.pvalue)
