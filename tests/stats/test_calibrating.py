import numpy as np
import pytest
from scipy.special import logit
from sklearn.calibration import _sigmoid_calibration
from sklearn.isotonic import IsotonicRegression

from tsevaluate.stats.calibrating import fit_isotonic, fit_sigmoid


@pytest.fixture(params=[1.0, 0.02])
def sample(request):
    rng = np.random.default_rng(0)
    scores = rng.uniform(0.01, 0.99, 5000).round(2)
    return scores, rng.random(5000) < request.param * scores**2, np.ones(5000)


def test_the_sigmoid_is_platts_on_the_log_odds(sample):
    scores, events, _ = sample
    slope, level = _sigmoid_calibration(logit(scores), events * 1)
    assert fit_sigmoid(*sample)(scores) == pytest.approx(1 / (1 + np.exp(slope * logit(scores) + level)), rel=2e-3)


def test_the_isotonic_curve_is_scikit_learns_kept_off_zero_and_one(sample):
    scores, events, _ = sample
    new = np.linspace(0, 1, 333)
    plain = IsotonicRegression(out_of_bounds="clip").fit(scores, events).predict(new)
    ours = fit_isotonic(*sample)(new)
    assert ours.min() > 0 and ours.max() < 1
    assert ours == pytest.approx(plain, abs=1 / min(events.sum(), (~events).sum()) / 10 + 1e-3)


@pytest.mark.parametrize("fit", [fit_sigmoid, fit_isotonic])
def test_a_constant_score_becomes_the_base_rate_and_a_blank_stays_blank(fit):
    fitted = fit(np.full(1000, 0.9), np.arange(1000) < 100, np.ones(1000))(np.array([0.9, np.nan]))
    assert fitted[0] == pytest.approx(0.1, abs=1e-3)
    assert np.isnan(fitted[1])
