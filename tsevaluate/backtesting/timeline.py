"""The rows of a scikit-learn `X`, in time."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from tsevaluate.data.codes import order_of
from tsevaluate.errors import InputError, listing, unknown

_TIMES = ("datetime64", "datetime", "date", "period")
_YEAR_FIRST = r"\d{4}([-/]\d\d?[-/]\d\d?([T ]\d\d:.*)?|-(0[1-9]|1[0-2])|-?Q[1-4]|-?W\d\d)"
_YEAR_LAST = r"(\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]|[A-Za-z]{3,9} \d\d?,? )(\d\d|\d{4})( \d\d?:.*)?"
_DATE_NUMBER = r"(19|20)\d\d(0[1-9]|1[0-2])((0[1-9]|[12]\d|3[01])(\d\d){0,3})?"  # 202403, 20240331, 2024033112
_COUNTER_NAME = (
    r"(?i)(date|time|timepoints|datetime|timestamp|ds|period|(time_?)?step)(_?(id|idx|index|key|no|num|block_num))?"
)
# Such a column may count on, or be a calendar feature. Up to this value it is taken for a feature.
_CALENDAR_PARTS = {"hour": 24, "day": 31, "week": 53, "month": 12, "quarter": 4, "year": 0}
_PARTS_OF_A_DATE = ("year", "month", "day")
_SAMPLE = 100  # values that are looked at, to tell whether a column holds dates


@dataclass(frozen=True)
class Timeline:
    """Rows with the same time make one step. Steps count from 0."""

    rows: np.ndarray  # oldest first
    starts: np.ndarray | range  # of each step among those, and then their number
    shuffled: bool

    @classmethod
    def of(cls, X: Any, y: Any, groups: Any, dates: Any = None) -> "Timeline":
        """Times come from `dates` or `groups`, else from an index or a column of times, or the rows' order."""
        X = X.collect() if isinstance(X, pl.LazyFrame) else X
        stated = {"dates": _column(X, dates) if isinstance(dates, str) else _aligned(dates, X), "groups": groups}
        sources = {name: times for name, times in stated.items() if times is not None} or _times_in(X) or _index_of(y)
        if X is None and not sources:
            raise InputError("As a cv, a splitter counts rows: give it the data, or its dates.")
        counted = next(iter(sources.values())) if X is None else X
        count = counted.shape[0] if hasattr(counted, "shape") else len(counted)
        if not sources:
            return cls(np.arange(count), range(count + 1), shuffled=False)
        steps, *others = (_steps(name, times, count) for name, times in sources.items())
        if not all(np.array_equal(steps, other) for other in others):
            raise InputError(
                f"{' and '.join(sources)} put the rows in different orders. Give only the one to split by, as "
                "dates=NAME or as groups."
            )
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


def groups_request(splitter: object) -> Any:
    """Tells scikit-learn's metadata routing to pass `groups` to `split`."""
    from sklearn.utils.metadata_routing import MetadataRequest

    request = MetadataRequest(owner=type(splitter).__name__)
    request.split.add_request(param="groups", alias=True)
    return request


def _aligned(dates: Any, X: Any) -> Any:
    """Dates that were given up front follow their rows, if `X` has since been sorted or cut and both have an index."""
    if not (hasattr(dates, "loc") and hasattr(X, "loc")) or np.array_equal(X.index, np.arange(len(X))):
        return dates  # an index that was reset says nothing
    return dates.loc[X.index] if dates.index.is_unique and X.index.isin(dates.index).all() else dates


def _steps(source: str, times: Any, count: int) -> np.ndarray:
    import pandas as pd

    if np.ndim(times) != 1 or len(times) != count:
        raise InputError(f"{source} must hold one time for each of the {count:,} rows. Give dates or groups that do.")
    steps, distinct = pd.factorize(_as_index(times), sort=True)
    if (steps < 0).any():
        row = int(steps.argmin())
        raise InputError(f"{source} has no time for row {row}. Drop such rows, or give other dates or groups.")
    if distinct.inferred_type != "string":
        return steps
    if distinct.str.match(r"\d{4}[-/]\d\d?[-/]\d").all():  # offsets and unpadded months do not sort as text
        moments: Any = pd.to_datetime(distinct, format="ISO8601", utc=True, errors="coerce")
        if not moments.hasnans:
            return pd.factorize(moments, sort=True)[0][steps]
    elif distinct.str.match(r"\d{4}(-?Q\d|-?W?\d\d)").all():
        return steps
    raise InputError(
        f'{source} holds text such as "{distinct[0]}", which need not sort as time does. Convert it to dates, or give '
        "dates or numbers as groups."
    )


def _as_index(times: Any) -> Any:
    import pandas as pd

    index: Any = pd.Index(times if hasattr(times, "array") else np.asarray(times))
    # Dates that are stored as categories go by their values.
    return pd.Index(np.asarray(index)) if index.dtype == "category" and not index.ordered else index


def _columns(X: Any) -> dict[Any, Any]:
    if isinstance(X, pl.DataFrame):
        return X.to_dict()
    if hasattr(X, "column_names"):  # an Arrow table
        return dict(zip(X.column_names, X.columns, strict=True))
    if isinstance(X, np.ndarray) and X.dtype.names:
        return {name: X[name] for name in X.dtype.names}
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype == object:  # the values of a frame that had dates
        return dict(enumerate(X.T))
    return dict(X.items()) if hasattr(X, "columns") else {}


def _levels(X: Any) -> list[Any]:
    index: Any = getattr(X, "index", None)
    return [index.get_level_values(level) for level in range(getattr(index, "nlevels", 0))]


def _column(X: Any, name: str) -> Any:
    columns = {level.name: level for level in _levels(X) if level.name} | _columns(X)
    if not columns:
        raise InputError(
            f'dates is "{name}", but the data came with no named columns. Give dates the values themselves.'
        )
    if name not in columns:
        raise unknown("column of dates", name, columns)
    return columns[name]


def _index_of(data: Any) -> dict[str, Any]:
    """The index, or the level of it, that holds dates."""
    dated = [level for level in _levels(data) if _holds_dates(level)]
    if len(dated) > 1:
        raise InputError(
            f"The index has several levels of dates: {listing(level.name for level in dated)}. Give the one to "
            "split by as dates=NAME or as groups."
        )
    return {"The index": dated[0]} if dated else {}


def _times_in(X: Any) -> dict[str, Any]:
    """So that rows which are unsorted, or sorted by series, never train on the future."""
    if index := _index_of(X):
        return index
    if len(getattr(X, "shape", ())) == 1 and not _columns(X):
        return {"The data": X} if _holds_dates(X) else {}
    dates = {f'Column "{name}"': column for name, column in _columns(X).items() if _holds_dates(column)}
    if dates:
        return dates
    named = {level.name: level for level in _levels(X) if level.name} | _columns(X)
    counters = {f'Column "{name}"': column for name, column in named.items() if _numbers_the_times(str(name), column)}
    if not counters:
        _refuse_unsorted_parts({str(name).lower(): column for name, column in named.items()})
        _refuse_unsorted_level(_levels(X))
    return counters


def _refuse_unsorted_level(levels: list[Any]) -> None:
    """In a panel's index the last level is by custom the time, as in sktime. Here it may start again in each series."""
    counts = len(levels) > 1 and levels[-1].dtype.kind in "iu" and levels[0].dtype.kind not in "iuf"
    if counts and not levels[-1].is_monotonic_increasing:
        raise InputError(
            "The last level of the index may count the times, and the rows are not in its order. Give the rows' "
            "times, or their positions, as dates or groups."
        )


def _refuse_unsorted_parts(columns: dict[str, Any]) -> None:
    """Columns such as year, month and day show whether the rows are in time order, though not what a step is."""
    parts = [name for name in _PARTS_OF_A_DATE if name in columns and np.asarray(columns[name]).dtype.kind in "iuf"]
    if parts[:2] == ["year", "month"]:
        order = np.lexsort([np.asarray(columns[name]) for name in reversed(parts)])
        if (np.diff(order) < 0).any():
            raise InputError(
                f"The rows are not in the order of {listing(parts)}. Give the rows' times, or their positions, as "
                "dates or groups."
            )


def _numbers_the_times(name: str, column: Any) -> bool:
    """Whether whole numbers are dates such as 20240331, or count the steps. Refuses those that may be either."""
    head = np.asarray(column[:_SAMPLE] if not hasattr(column, "iloc") else column.iloc[:_SAMPLE])
    if head.ndim != 1 or head.dtype.kind not in "iuf" or not len(head) or (head != head.round()).any():
        return False
    is_counter, part = re.fullmatch(_COUNTER_NAME, name), name.lower()
    if not (is_counter or part in _CALENDAR_PARTS or re.fullmatch(_DATE_NUMBER, f"{head[0]:.0f}")):
        return False
    values = np.asarray(column, float)
    distinct = np.unique(values)
    if len(distinct) < 2:
        return False
    if all(re.fullmatch(_DATE_NUMBER, f"{value:.0f}") for value in distinct):
        return True
    falls = np.count_nonzero(np.diff(values) < 0)
    if is_counter and (falls < len(values) / 4 or falls > len(values) / 2 + np.sqrt(len(values))):
        return True  # sorted one way or the other, within each series at least
    if falls and (is_counter or distinct[-1] > _CALENDAR_PARTS.get(part, np.inf)):
        raise InputError(
            f'Column "{name}" may hold the times, and the rows are not in its order. If it does, give dates="{name}". '
            "If not, give the rows' times, or their positions, as dates or groups."
        )
    return False


def _holds_dates(values: Any) -> bool:
    if getattr(getattr(values, "dtype", None), "kind", "O") in "biufc":
        return False
    if isinstance(values, pl.Series) and (values.dtype.is_numeric() or values.dtype.is_nested()):
        return False
    sample = _as_index(values).dropna()[:_SAMPLE]
    if sample.inferred_type == "string" and len(sample):
        return bool(sample.str.fullmatch(f"{_YEAR_FIRST}|{_YEAR_LAST}").all())
    return sample.inferred_type in _TIMES
