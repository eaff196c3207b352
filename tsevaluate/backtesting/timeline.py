"""The rows of a scikit-learn `X`, in time."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tsevaluate.data.codes import order_of
from tsevaluate.errors import InputError

_TIMES = ("datetime64", "datetime", "date", "period")


@dataclass(frozen=True)
class Timeline:
    """Rows with the same time make one step. Steps count from 0."""

    rows: np.ndarray  # oldest first
    starts: np.ndarray | range  # of each step among those, and then their number
    shuffled: bool

    @classmethod
    def of(cls, X: Any, groups: Any) -> "Timeline":
        """Times come from `groups`, or else from an index of dates, or else from the rows' positions."""
        count = len(groups) if X is None else X.shape[0] if hasattr(X, "shape") else len(X)
        times = _index_times(X) if groups is None else groups
        if times is None:
            return cls(np.arange(count), range(count + 1), shuffled=False)
        steps = _steps(times, count)
        starts = np.append(0, np.bincount(steps).cumsum())
        shuffled = bool((steps[1:] < steps[:-1]).any())
        return cls(order_of(steps) if shuffled else np.arange(count), starts, shuffled)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def within(self, *spans: tuple[int, int]) -> np.ndarray:
        """The rows from each span's first step up to its second, in the order that they have in `X`."""
        runs = [self.rows[self.starts[first] : self.starts[stop]] for first, stop in spans]
        rows = np.concatenate(runs)  # a copy, as the caller may shuffle it
        return np.sort(rows) if self.shuffled else rows


def _steps(times: Any, count: int) -> np.ndarray:
    import pandas as pd

    steps, distinct = pd.factorize(pd.Index(times if hasattr(times, "array") else np.asarray(times)), sort=True)
    if count != len(steps) or (steps < 0).any():
        raise InputError("Every row needs a time, in groups or in the index. Drop the rows that have none.")
    if distinct.inferred_type == "string" and not distinct.str.match(r"\d{4}(Q\d|-?W?\d\d)").all():
        raise InputError("groups holds text, which need not sort as time does. Give dates or numbers.")
    return steps


def _index_times(X: Any) -> Any:
    """So that rows which are unsorted, or sorted by series, never train on the future."""
    index: Any = getattr(X, "index", None)
    levels = [index.get_level_values(level) for level in range(getattr(index, "nlevels", 0))]
    dated = [level for level in levels if level.inferred_type in _TIMES]
    if len(dated) > 1:
        raise InputError("The index has several levels of dates. Give the one to split by as groups.")
    return dated[0] if dated else None
