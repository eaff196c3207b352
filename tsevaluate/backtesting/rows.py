"""The rows of a scikit-learn `X`, in time."""

from typing import Any

import numpy as np

from tsevaluate.errors import InputError

_TIMES = ("datetime64", "datetime", "date", "period")


def row_steps(X: Any, groups: Any) -> np.ndarray:
    """Each row's place in time, from 0: by `groups`, or else by an index of dates, or else by its position."""
    count = None if X is None else X.shape[0] if hasattr(X, "shape") else len(X)
    times = _index_times(X) if groups is None else groups
    if times is None:
        return np.arange(count or 0)
    import pandas as pd

    steps, distinct = pd.factorize(pd.Index(times if hasattr(times, "array") else np.asarray(times)), sort=True)
    if count not in (None, len(steps)) or (steps < 0).any():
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
