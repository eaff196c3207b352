"""How large could the values be that were taken off the top of a sample?"""

import numpy as np
from scipy.special import gammaincinv

MOST_TAIL_VALUES = 5000  # no more of a sample than its largest values is needed
_USUAL_TAIL_VALUES, _FEWEST_TAIL_VALUES = 30, 10  # for an estimate of how heavy the tail is
_TAIL_VALUES_FOR_EACH_HIDDEN = 10  # so that most of the tail is still there
_LARGEST_TAIL_SHARE = 0.2  # further down, a sample no longer has the shape of its tail
_MOST_RANKS = 10_000  # hidden values that are worked out; any others are smaller
_CHANCE_OF_LARGER = 0.025  # for each hidden value


def size_of_hidden_values(largest: np.ndarray, known: int, hidden: int, power: float = 1) -> float:
    """An upper bound for the mean of the `hidden` top values, from the `largest` of the `known` positive ones.

    It fits a Pareto tail by Hill's (1975) estimator, and extends it as Weissman (1978) does. With a `power` of 2, the
    mean is a root mean square. A sample too small to have a tail gives 0.

    >>> normal, heavy = np.abs(np.random.default_rng(0).standard_t([[1000], [2]], (2, 1000)))
    >>> [round(size_of_hidden_values(values, 1000, 1) / values.max()) > 3 for values in (normal, heavy)]
    [False, True]
    """
    wanted = max(_TAIL_VALUES_FOR_EACH_HIDDEN * hidden, _USUAL_TAIL_VALUES)
    count = min(wanted, int(_LARGEST_TAIL_SHARE * known), MOST_TAIL_VALUES - 1)
    if not hidden or count < _FEWEST_TAIL_VALUES:
        return 0.0
    threshold, *tail = np.sort(largest)[-count - 1 :]
    # Hill's estimator divides by 1. The tail that is left has lower ranks than its own, and so rises by less.
    usual_rise = np.log((count + hidden + 1) / (hidden + np.arange(1, count + 1))).mean()
    heaviness = np.log(np.divide(tail, threshold)).mean() / usual_rise
    # The share of a distribution above its jth largest of n draws is a gamma variable of shape j, over n.
    ranks = gammaincinv(np.arange(1, min(hidden, _MOST_RANKS) + 1), _CHANCE_OF_LARGER)
    sizes = threshold * ((count + hidden) / ranks) ** heaviness
    return float(np.mean(sizes**power) ** (1 / power))
