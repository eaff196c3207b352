import numpy as np
import pytest

from tsevaluate.stats.tails import size_of_hidden_values

DRAWS = {
    "normal": lambda rng, n: np.abs(rng.standard_normal(n)),
    "exponential": lambda rng, n: rng.exponential(size=n),
    "lognormal": lambda rng, n: rng.lognormal(size=n),
    "Pareto": lambda rng, n: 1 + rng.pareto(2.5, n),
}


@pytest.mark.parametrize("hidden", [1, 5, 40])
@pytest.mark.parametrize("kind", DRAWS)
def test_the_bound_is_above_the_values_that_were_taken_off_and_not_far_above(kind, hidden):
    rng = np.random.default_rng(0)
    samples = [np.sort(DRAWS[kind](rng, 4000)) for _ in range(200)]
    bounds = np.array([size_of_hidden_values(values[:-hidden], 4000 - hidden, hidden) for values in samples])
    truths = np.array([values[-hidden:].mean() for values in samples])
    assert np.mean(bounds > truths) >= 0.85
    assert np.median(bounds) < 3 * np.quantile(truths, 0.975)  # a Pareto fit overstates a lighter tail


def test_a_sample_with_no_tail_to_fit_gives_nothing():
    assert size_of_hidden_values(np.arange(1.0, 20), 19, 3) == 0
