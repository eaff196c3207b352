"""Combinatorial purged cross-validation: many backtest paths from one history."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from tsevaluate.backtesting.timeline import Timeline, groups_request
from tsevaluate.errors import InputError
from tsevaluate.stats.inputs import check_count

MOST_GROUPS, MOST_SPLITS = 1000, 100_000


@dataclass(frozen=True)
class CombinatorialPurgedCV:
    """Cut time into `n_groups` runs, and hold out every choice of `n_test` of them (López de Prado, 2018).

    It is a scikit-learn `cv`. It trains on the future, so use it to see how results vary, and `RollingOrigin` for a
    verdict.

    Parameters
    ----------
    n_groups : int, default 6
        The runs of consecutive times.
    n_test : int, default 2
        The runs that each split holds out.
    purge : int
        The steps that a row's label looks ahead. Rows whose labels overlap a test run's are not trained on.
    embargo : int, default 0
        Further steps after each test run to keep out of training.
    dates : str or array, optional
        Each row's time, or the name of its column.

    Examples
    --------
    >>> cv = CombinatorialPurgedCV(6, 2, purge=1)
    >>> cv.get_n_splits(), cv.n_paths
    (15, 5)
    >>> print(*list(cv.split(range(12)))[1])
    [ 7  8  9 10 11] [0 1 4 5]
    """

    n_groups: int = 6
    n_test: int = 2
    _: KW_ONLY
    purge: int
    embargo: int = 0
    dates: Any = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "n_groups", check_count("n_groups", self.n_groups, 2, MOST_GROUPS))
        for name, least, most in (("n_test", 1, self.n_groups - 1), ("purge", 0, 10**8), ("embargo", 0, 10**8)):
            object.__setattr__(self, name, check_count(name, getattr(self, name), least, most))
        if self.get_n_splits() > MOST_SPLITS:
            raise InputError(f"That makes over {MOST_SPLITS:,} splits. Ask for fewer groups, or hold out fewer.")

    @property
    def n_paths(self) -> int:
        """How often each row is tested."""
        return math.comb(self.n_groups - 1, self.n_test - 1)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return math.comb(self.n_groups, self.n_test)

    def get_metadata_routing(self) -> Any:
        return groups_request(self)

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The training and test rows of each split. `Timeline.of` says where the rows' times come from."""
        timeline = Timeline.of(X, y, groups, self.dates)
        if (count := len(timeline)) < self.n_groups:
            raise InputError(f"The data has {count:,} steps, too few for {self.n_groups:,} groups.")
        runs = itertools.pairwise(group * count // self.n_groups for group in range(self.n_groups + 1))
        for tested in itertools.combinations(runs, self.n_test):
            firsts = [0, *(stop + self.purge + self.embargo for _, stop in tested)]
            stops = [*(first - self.purge for first, _ in tested), count]
            trained = [(first, stop) for first, stop in zip(firsts, stops, strict=True) if first < stop]
            if not trained:
                raise InputError("purge and embargo leave nothing to train on. Shorten them, or give more data.")
            yield timeline.within(*trained), timeline.within(*tested)

    def paths(self, predictions: Sequence[Any], X: Any, groups: Any = None, y: Any = None) -> np.ndarray:
        """Each split's test predictions, joined into whole histories: a row for each of X's, and a column a path."""
        tests = [test for _, test in self.split(X, y, groups)]
        if [len(test) for test in tests] != [len(own) for own in predictions]:
            raise InputError(f"Give one prediction for each test row of each of the {len(tests):,} splits, in order.")
        filled = np.zeros(sum(map(len, tests)) // self.n_paths, int)
        paths = np.empty((len(filled), self.n_paths))
        for test, own in zip(tests, predictions, strict=True):
            paths[test, filled[test]] = np.asarray(own, float)
            filled[test] += 1
        return paths
