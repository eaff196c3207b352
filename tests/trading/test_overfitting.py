import itertools
import math

import numpy as np
import polars as pl
import pytest
from scipy import stats

import tsevaluate as tse


def test_the_published_deflated_sharpe_ratio_comes_out():
    found = tse.deflated_sharpe_ratio(2.5, 100, 0.5, n=1250, skew=-3, kurtosis=10, periods_per_year=250)
    assert found == pytest.approx(0.9004, abs=5e-5)


@pytest.mark.parametrize(("rho", "factor"), [(-0.2, 4.17), (0, 3.46), (0.2, 2.88)])
def test_los_published_factors_come_out(rho, factor):
    assert tse.lo_factor(rho ** np.arange(1, 30), 12) == pytest.approx(factor, abs=0.005)


@pytest.mark.parametrize(("funds", "percent"), [("mutual", 6.3), ("hedge", 14.7)])
def test_ledoit_and_wolfs_published_p_values_come_out(data, funds, percent):
    table = pl.read_csv(data / "ledoit_wolf_2008.csv")
    found = tse.sharpe_diff_hac(table[f"{funds}_1"], table[f"{funds}_2"], variance="quadratic-spectral")
    assert 100 * found.pvalue == pytest.approx(percent, abs=0.05)


def test_returns_give_the_same_as_their_moments():
    r = 0.013 - np.random.default_rng(0).exponential(0.01, 300)
    moments = {"skew": stats.skew(r), "kurtosis": stats.kurtosis(r, fisher=False)}
    sharpe = r.mean() / r.std(ddof=1)
    assert tse.probabilistic_sharpe_ratio(r, 0.1) == pytest.approx(
        tse.probabilistic_sharpe_ratio(sharpe, 0.1, n=300, **moments)
    )
    needed = tse.minimum_track_record(r, 0.1)
    sure = [
        tse.probabilistic_sharpe_ratio(sharpe, 0.1, n=n, **moments) for n in (math.floor(needed), math.ceil(needed))
    ]
    assert sure[0] < 0.95 < sure[1]
    assert tse.minimum_track_record(-r) == math.inf


def test_constant_returns_have_no_test():
    constant = [0.1] * 9
    found = (
        tse.probabilistic_sharpe_ratio(constant),
        tse.deflated_sharpe_ratio(constant, 5),
        tse.minimum_track_record(constant),
    )
    assert np.isnan(found).all()


def test_deflation_removes_the_luck_of_the_best_of_many():
    trials = np.random.default_rng(1).normal(size=(500, 200))
    assert tse.probabilistic_sharpe_ratio(trials).max() > 0.98
    assert tse.deflated_sharpe_ratio(trials).max() < 0.9


def test_overfitting_matches_a_plain_loop():
    trials, logits = np.random.default_rng(2).normal(size=(60, 7)), []
    runs = np.arange(60).reshape(6, 10)
    for half in itertools.combinations(range(6), 3):
        inside, outside = trials[runs[list(half)].ravel()], np.delete(trials, runs[list(half)].ravel(), axis=0)
        rank = stats.rankdata(outside.mean(0) / outside.std(0))[np.argmax(inside.mean(0) / inside.std(0))]
        logits.append(math.log(rank / (8 - rank)))
    found = tse.probability_of_backtest_overfitting(trials, groups=6)
    np.testing.assert_allclose(found.logits, logits, atol=1e-12)
    assert found.probability == pytest.approx(np.mean(np.less(logits, 0)) + np.mean(np.equal(logits, 0)) / 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tse.probabilistic_sharpe_ratio(1.0), "Give n"),
        (lambda: tse.probabilistic_sharpe_ratio(1.0, n=50, kurtosis=0), "kurtosis 3"),
        (lambda: tse.deflated_sharpe_ratio(np.arange(9.0)), "trials="),
        (lambda: tse.probability_of_backtest_overfitting(np.eye(99), groups=40), "from 2 to 20"),
    ],
)
def test_what_is_missing_is_asked_for(call, message):
    with pytest.raises(tse.InputError, match=message):
        call()
