"""A comparison rests on its own two models, and a worse incumbent never saves itself. All data is simulated."""

import re

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import tsevaluate as tse
from tests.panels import against, panel

seeds = st.integers(0, 10_000)
few = settings(max_examples=12)


def from_errors(**errors):
    """One-step forecasts with these errors, each origins by series."""
    origin, series = np.indices(errors["old"].shape)
    actual = np.random.default_rng(0).normal(1000, 50, origin.shape)
    columns = {"series": series, "origin": origin, "time": origin + 1, "actual": actual}
    columns |= {name: actual + own for name, own in errors.items()}
    return pl.DataFrame({name: values.ravel() for name, values in columns.items()})


def judged(old, new, **options):
    return tse.compare(from_errors(old=old, new=new), "old", baselines=[], **{"metric": "mae"} | options)


def is_sure(decision):
    found = against(decision, "old")
    return found["low"] > found["improvement"] / 2


def figures(decision, candidate):
    found = against(decision, "old", candidate)
    return pytest.approx([found[key] for key in ("improvement", "low", "high", "pvalue")], rel=1e-6)


@few
@given(seeds, st.sampled_from(["mae", "rmse", "wape"]), st.sampled_from([0.1, 30]))
def test_a_comparison_ignores_the_order_names_and_errors_of_the_other_models(seed, metric, factor):
    old, new, rival = np.random.default_rng(seed).normal(size=(3, 20, 6))
    joins_late = (pl.col("series") >= 3) & (pl.col("origin") < 13)

    def compared(**candidates):
        table = from_errors(old=old, **candidates).filter(~joins_late)
        return tse.compare(table, "old", list(candidates), metric, baselines=[])

    first = figures(compared(a=0.8 * new, b=rival), "a")
    assert figures(compared(b=rival, a=0.8 * new), "a").expected == first
    assert figures(compared(a=rival * np.repeat([1, factor], 3), z=0.8 * new), "z").expected == first


@settings(max_examples=4)
@given(seeds)
def test_a_strategys_interval_ignores_the_returns_of_the_other_strategies(seed):
    old, new, rival = np.random.default_rng(seed).normal(0.001, 0.01, (3, 300))
    persistent = rival + np.convolve(rival, np.ones(30) / 5, "same")

    def compared(**candidates):
        return tse.compare_returns({"old": old, **candidates}, incumbent="old", n_boot=999, periods_per_year=252)

    assert figures(compared(a=new, b=rival), "a").expected == figures(compared(b=persistent, a=new), "a")


@few
@given(seeds, st.integers(4, 40), st.floats(1.05, 300), st.sampled_from(["mae", "rmse", "wape"]), st.data())
def test_one_bad_origin_of_the_incumbents_never_undoes_a_sure_accept(seed, origins, factor, metric, data):
    old, new = np.random.default_rng(seed).normal(size=(2, origins, 400))
    assume(is_sure(judged(old, 0.7 * new, metric=metric)))
    old[data.draw(st.integers(0, origins - 1))] *= factor
    assert judged(old, 0.7 * new, metric=metric).verdict == "accept"


@few
@given(seeds, st.integers(3, 30), st.floats(1, 20))
def test_an_incumbent_that_is_worse_throughout_never_undoes_a_sure_accept(seed, origins, factor):
    old, new = np.random.default_rng(seed).normal(size=(2, origins, 400))
    assume(is_sure(judged(old, 0.7 * new)))
    assert judged(factor * old, 0.7 * new).verdict == "accept"


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"min_improvement": 0.1},
        {"risk_aversion": 1},
        {"review": {}},
        {"metric": "cost", "shortage_cost": 4, "excess_cost": 1, "forecasts_are": "orders"},
    ],
    ids=str,
)
def test_two_disasters_do_not_save_the_incumbent_and_do_not_save_a_candidate(options):
    old, new = np.random.default_rng(0).normal(size=(2, 12, 500))
    old[[3, 4]] *= 30
    decision = judged(old, 0.8 * new, **options)
    assert decision.verdict == "accept"
    assert "outlying gains capped" in decision.record.protocol.test
    assert judged(0.8 * new, old, **options).verdict == "reject"


@pytest.mark.parametrize("metric", ["mae", "rmse"])
def test_one_disaster_alone_does_not_promote_a_candidate_that_is_otherwise_worse(metric):
    old, new = np.random.default_rng(0).normal(size=(2, 12, 500))
    old[3] *= 30
    assert judged(old, 1.1 * new, metric=metric).verdict == "inconclusive"


@pytest.mark.parametrize("metric", ["mae", "rmse"])
@pytest.mark.parametrize(
    ("origins", "broken", "factor"),
    [(52, slice(44, 52), 30), (30, slice(15, 30), 5), (30, slice(5, 15), 3), (30, slice(26, 30), 20)],
)
def test_a_long_breakdown_does_not_save_the_model_that_broke(origins, broken, factor, metric):
    old, new = np.random.default_rng(0).normal(size=(2, origins, 50))
    old[broken] *= factor
    assert judged(old, new, metric=metric).verdict == "accept"
    assert judged(new, old, metric=metric).verdict == "reject"


def test_a_breakdown_of_each_model_settles_nothing():
    old, new = np.random.default_rng(0).normal(size=(2, 52, 50))
    old[44:] *= 30
    new[10:16] *= 30
    assert judged(old, new).verdict == "inconclusive"


def test_the_mean_is_significantly_worse_than_naive_on_random_walks():
    walks = np.random.default_rng(0).normal(size=(41, 50)).cumsum(axis=0)
    mean = walks.cumsum(axis=0) / np.arange(1, 42)[:, None]
    assert judged((mean[:-1] - walks[1:]), -np.diff(walks, axis=0)).verdict == "accept"


GROWTH = {
    "steady": np.geomspace(0.1, 3, 26),
    "decline": np.geomspace(10, 0.01, 26),
    "short": np.geomspace(0.1, 3, 6),
    "step": np.repeat([0.1, 3], [18, 8]),
    "wave": 0.1 + 3 * np.exp(-(np.linspace(-4, 4, 26) ** 2)),
}


@pytest.mark.parametrize("metric", ["mae", "rmse"])
@pytest.mark.parametrize("shape", GROWTH)
def test_a_halved_error_shows_however_the_losses_grow(shape, metric):
    size = GROWTH[shape][:, None]
    old, new = size * np.random.default_rng(0).normal(size=(2, len(size), 70))
    assert judged(old, new / 2, metric=metric).verdict == "accept"


def test_under_growth_early_gains_do_not_outweigh_late_losses():
    old, new = GROWTH["steady"][:, None] * np.random.default_rng(0).normal(size=(2, 26, 500))
    decision = judged(old, new * np.repeat([0.5, 1.5, 1], [18, 7, 1])[:, None])
    assert against(decision, "old")["improvement"] < 0
    assert decision.verdict != "accept"


@few
@given(seeds, st.integers(3, 20), st.sampled_from([1, 50]))
def test_swapping_the_two_models_mirrors_the_interval(seed, origins, growth):
    old, new = np.random.default_rng(seed).standard_t(2, (2, origins, 8)) * np.geomspace(1, growth, origins)[:, None]
    forward, backward = against(judged(old, new / 2), "old"), against(judged(new / 2, old), "old")
    assert (forward["low"], forward["high"]) == pytest.approx((-backward["high"], -backward["low"]))
    assert forward["low"] <= forward["improvement"] <= forward["high"]
    assert (forward["pvalue"] < 0.05) == (forward["low"] > 0 or forward["high"] < 0)


@pytest.mark.parametrize("spell", [10, 30, 100])
def test_one_volatile_spell_does_not_hide_a_very_high_sharpe_ratio(spell):
    rng, volatility = np.random.default_rng(1), np.full(1500, 0.01)
    volatility[700 : 700 + spell] = 0.08
    returns = {"old": volatility * rng.normal(size=1500), "new": volatility * rng.normal(1, 0.15, 1500)}
    options = {"n_boot": 999, "periods_per_year": 252}
    assert against(tse.compare_returns(returns, incumbent="old", **options), "old")["low"] > 0
    assert against(tse.compare_returns(returns, incumbent="new", **options), "new")["high"] < 0


@pytest.mark.parametrize("metric", ["sharpe", "pnl"])
def test_a_crash_of_the_incumbent_strategy_does_not_save_it(metric):
    rng = np.random.default_rng(0)
    old = rng.normal(0.0003, 0.005, 750)
    new = old + rng.normal(0.0005, 0.001, 750)
    old[300] = -0.6
    options = {"metric": metric, "n_boot": 999, "periods_per_year": 252}
    assert against(tse.compare_returns({"old": old, "new": new}, incumbent="old", **options), "old")["low"] > 0


def test_one_origin_says_what_it_showed_and_how_far_to_trust_it():
    table = panel(origins=1, series=60)
    old, new = ((table[model] - table["actual"]).abs().mean() for model in ("v1", "v2"))
    outlook = tse.compare(table, "v1").record.outlook
    assert f"MAE was {1 - new / old:.0%} better" in outlook.sentence
    assert "5% better in the long run wins only 70% of such tests" in outlook.sentence
    assert "tse.RollingOrigin(h=3, n_origins=12)" in outlook.how


def test_the_backtest_call_for_few_origins_gives_the_origins_that_are_needed():
    outlook = tse.compare(panel(origins=4, h=6, step=3, v1=3, v2=2.4), "v1").record.outlook
    settings = {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", outlook.how)}
    assert (settings["h"], settings["step"]) == (6, 3)
    assert len(list(tse.RollingOrigin(**settings).split(range(1000)))) == 4 + outlook.more_origins
