"""A seeded slice of the calibration benchmarks."""

from dataclasses import replace

import pytest

from benchmarks.calibration import gate, two_forecasts


@pytest.mark.parametrize(("kind", "n", "h"), [("normal", 40, 5), ("AR(0.8)", 120, 1), ("skewed", 120, 12)])
def test_diebold_mariano_holds_its_rate_where_newey_west_does_not(kind, n, h):
    tests = {"ours": two_forecasts.OURS["Diebold-Mariano"], "peer": two_forecasts.PEERS["Newey-West"]}
    rates = two_forecasts.false_alarms(kind, n, h, 4000, tests)
    assert 2 < rates["ours"] <= 7 < rates["peer"]


def test_every_default_holds_its_rate_under_overlap():
    rates = two_forecasts.false_alarms("heavy tails", 120, 5, 1000, two_forecasts.OURS)
    assert [name for name, rate in rates.items() if rate > two_forecasts.LIMITS[name]] == []


def test_diebold_mariano_keeps_its_power():
    ours, _, t_test = two_forecasts.powers(600)["Diebold-Mariano"]
    assert t_test - ours <= 8


def test_a_halved_error_is_accepted_on_twelve_overlapping_windows():
    assert gate.power(replace(gate.OVERLAPPING, series=2), gate.HALVED, 30) >= 50


def test_shared_shocks_fool_a_test_across_rows_but_not_the_gate():
    ours, across_rows, _ = gate.false_accepts(replace(gate.WEEKLY, shared=0.8), 1000)
    assert ours <= gate.LIMIT < across_rows


def test_the_benchmarks_screen_hides_no_accept():
    screened, unscreened = (gate.false_accepts(gate.SINGLE, 200, near)[0] for near in (gate.NEAR, float("inf")))
    assert screened == unscreened > 0
