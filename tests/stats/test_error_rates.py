"""A seeded slice of the calibration benchmarks."""

from dataclasses import replace

import pytest

from benchmarks.calibration import bootstraps, gate, real, two_forecasts
from tsevaluate.decision.diagnostics.outlook import ONE_WINDOW_PICKS_WINNER


@pytest.mark.parametrize(("kind", "n", "h"), [("normal", 40, 5), ("AR(0.8)", 120, 1), ("skewed", 120, 12)])
def test_diebold_mariano_holds_its_rate_where_newey_west_does_not(kind, n, h):
    tests = {"ours": two_forecasts.OURS["Diebold-Mariano"], "peer": two_forecasts.PEERS["Newey-West"]}
    rates = two_forecasts.false_alarms(kind, n, h, 4000, tests)
    assert 2 < rates["ours"] <= 7 < rates["peer"]


def test_every_default_holds_its_rate_under_overlap():
    rates = two_forecasts.false_alarms("heavy tails", 120, 5, 1000, two_forecasts.OURS)
    assert [name for name, rate in rates.items() if rate > two_forecasts.LIMITS[name]] == []


def test_sharpe_and_hit_rate_tests_hold_their_rate_on_forty_persistent_rows():
    tests = {name: two_forecasts.OURS[name] for name in ("Sharpe HAC", "McNemar")}
    rates = two_forecasts.false_alarms("AR(0.8)", 40, 1, 3000, tests)
    data = bootstraps.equal_models("AR(0.8)", 40, 1, 1500)
    rates |= bootstraps.alarms(data, 1, {"Sharpe": bootstraps.OURS["Sharpe"]}, 1500)
    assert all(2 < rate <= 8 for rate in rates.values()), rates


def test_spa_holds_its_rate_on_skewed_overlapping_losses():
    data = bootstraps.equal_models("skewed", 500, 12, 600)
    assert 2 < bootstraps.alarms(data, 12, {"SPA": bootstraps.OURS["SPA"]}, 600)["SPA"] <= bootstraps.LIMIT


def test_diebold_mariano_keeps_its_power():
    ours, _, t_test = two_forecasts.powers(600)["Diebold-Mariano"]
    assert t_test - ours <= 8


def test_a_halved_error_is_accepted_on_twelve_overlapping_windows():
    assert gate.power(replace(gate.OVERLAPPING, series=2), gate.HALVED, 30) >= 50


def test_shared_shocks_fool_a_test_across_rows_but_not_the_gate():
    ours, across_rows, _ = gate.false_accepts(replace(gate.WEEKLY, shared=0.8), 1000)
    assert ours <= gate.LIMIT < across_rows


@pytest.mark.parametrize(
    "uneven", [{"level": 0.95}, {"level": 0.05}, {"ratio": 19, "risk_aversion": 1}], ids=["high", "low", "averse"]
)
def test_a_sample_that_misses_the_costly_tail_does_not_promote_the_bolder_model(uneven):
    panel = replace(gate.SINGLE, series=10, origins=12, shared=0.9, **uneven)
    assert gate.false_accepts(panel, 200)[0] <= gate.LIMIT


def test_the_benchmarks_screen_hides_no_accept():
    screened, unscreened = (gate.false_accepts(gate.SINGLE, 200, near)[0] for near in (gate.NEAR, float("inf")))
    assert screened == unscreened > 0


def test_on_real_panels_the_gate_accepts_fewer_equal_models_than_a_t_test_across_origins(data):
    panel = next(panel for panel in real.panels() if panel.name == "electricity, FR")
    ours, t_test = real.rates(panel, 12, 0.0, 150)
    assert ours < t_test


def test_the_real_benchmarks_screen_hides_no_accept(data):
    panel = next(panel for panel in real.panels() if panel.name == "electricity, BE")
    screened, unscreened = (real.rates(panel, 6, 0.1, 40, near)[0] for near in (real.NEAR, float("inf")))
    assert screened == unscreened > 0


def test_a_real_panels_table_has_the_true_gain_that_was_asked_for(data):
    panel = next(panel for panel in real.panels() if panel.name == "orange juice")
    table = real.forecast_table(panel, (*next(panel.pairs()), 0), len(panel.actual), 0.1)
    old, new = ((table[model] - table["actual"]).abs().mean() for model in ("old", "new"))
    assert 1 - new / old == pytest.approx(0.1)


def test_the_outlook_quotes_what_one_window_does_on_the_real_panels(data):
    measured = {gain: round(real.one_window_picks_winner(gain), 2) for gain in ONE_WINDOW_PICKS_WINNER}
    assert measured == ONE_WINDOW_PICKS_WINNER
