"""Do a larger model's extra inputs help, when it contains the smaller model as a special case?"""

from dataclasses import replace
from typing import Any

from tsevaluate.stats.inputs import pair, rounding_noise
from tsevaluate.stats.mean import mean_test
from tsevaluate.stats.results import Difference


def clark_west(err_small: Any, err_large: Any, h: int = 1, *, variance: str = "ewc", alpha: float = 0.05) -> Difference:
    """One-sided test that the larger of two nested models has information that the smaller lacks.

    Fitting useless parameters adds noise to the larger model, and Clark and West (2007) take that noise out of its
    squared error. So a small p-value says that the extra inputs matter, not that the larger model as fitted forecasts
    better: for that, use `diebold_mariano`. `variance` is as there.

    >>> import numpy as np
    >>> signal, noise = np.random.default_rng(0).normal(size=(2, 200))
    >>> clark_west(signal + noise, noise).pvalue < 0.001
    True
    """
    small, large = pair(err_small, err_large, ("err_small", "err_large"))
    own, shared = 2 * small.values**2, 2 * small.values * large.values
    noise = rounding_noise(own, shared)
    result = mean_test(own - shared, noise, h, variance=variance, alternative="greater", alpha=alpha)
    note = f"Here a is the smaller model. {result.note}".strip()
    return replace(result, subject="adjusted mean squared error", names=small.names, note=note)
