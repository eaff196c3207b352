import numpy as np
import pytest

from tsevaluate.stats.reference import MovingAverage


@pytest.mark.parametrize(("n", "overlap", "dof"), [(2, 28, 1), (5, 1.05, 4), (12, 4, 3), (30, 365, 3)])
def test_many_tail_chances_at_once_are_those_of_each_alone(n, overlap, dof):
    reference, statistics = MovingAverage(n, overlap, dof), np.r_[0, np.nan, np.inf, -np.logspace(-3, 8, 300)]
    alone = [float(reference.tail(statistic)) for statistic in statistics]
    np.testing.assert_allclose(reference.tail(statistics), alone, rtol=1e-7)
