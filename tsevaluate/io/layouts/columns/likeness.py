"""Tests of how a column of numbers relates to another. Arrays are aligned by row, and NaN is a missing value."""

from dataclasses import dataclass, field

import numpy as np

from tsevaluate.data.codes import any_of, missing_in, sample_stride
from tsevaluate.io.layouts.columns.excerpt import Excerpt

FEWEST_ROWS = 8  # for a likeness that chance could give
FEWEST_FOR_A_FORMULA = 3
FAR = 5  # a column this many times larger or smaller than the actuals is no forecast of them
RELATED = 0.5  # a correlation above which two columns move together
_FEWEST_TURNS = 30  # rows or changes of direction, for an exact rule not to hold by chance
_FEWEST_VALUES = 5
_FORMULA_ROWS = 64
_HALF = 0.5  # of the rows
_MOST = 0.8  # of the rows
_NEARLY_ALL = 0.9  # of the rows; rounding spoils a ratio on the smallest values
_ALL_BUT_STRAYS = 0.95  # of the rows, for a formula to count as the column's own
_SAME_RATIO, _SAME_FACTOR = 0.01, 0.05  # relative differences that rounding explains, between rows and between series
_SAME_SHARE = 1e-3  # likewise, between the steps of a smoothing
_FEWEST_SHARED = 0.2  # of a lag's values, whose actuals the excerpt must hold
# The periods that a moving average or a smoothing may reach, counted from a row's own.
_EARLIER, _LATER = np.r_[-14:0, -24, -26, -28, -30], np.arange(1, 4)
_RELATIVE_NOISE = 1e-6  # single precision
_FITTED_ROWS = 400
_ROWS_FOR_EACH_TERM = 3  # with fewer, a formula fits by chance
_EXACT_FIT = 0.1  # of what is left unexplained by the past alone, or by the row's own actual alone
_ROUNDING = 0.501  # the most that rounding to a whole number changes
_OF_THE_SPREAD = 0.2  # the most that rounding changes a column of fractions, in standard deviations
_WIDE_SPREAD = 5  # actuals that vary less are often met by any rounded forecast
_LONGEST_SHIFT = 371  # 53 weeks of days
_SHIFT_ROWS = 200
# (offset, scale): a fraction or a percentage, with either sign, or what it leaves of the whole
_UNITS = np.array([(0, 1), (0, -1), (0, 100), (0, -100), (1, -1), (100, -100)], float)


def filled(*columns: np.ndarray) -> list[np.ndarray]:
    """The columns on the rows where all have a value."""
    blank = any_of(map(missing_in, columns))
    return list(columns) if blank is None else [column[~blank] for column in columns]


def mean_error(values: np.ndarray, actual: np.ndarray) -> float:
    values, actual = filled(values, actual)
    return float(np.abs(values - actual).mean()) if len(values) else np.inf


def is_closer(values: np.ndarray, rival: np.ndarray, actual: np.ndarray) -> bool:
    """Whether `values` has the smaller error on the rows that both have."""
    values, rival, actual = filled(values, rival, actual)
    return mean_error(values, actual) < mean_error(rival, actual)


def correlation(values: np.ndarray, actual: np.ndarray) -> float:
    """Zero where either is constant."""
    values, actual = filled(values, actual)
    if len(values) < 2 or not (spread := values.std() * actual.std()):
        return 0.0
    return float(((values - values.mean()) * (actual - actual.mean())).mean() / spread)


def is_off_level(values: np.ndarray, actual: np.ndarray, factor: float) -> bool:
    """Whether it is so many times larger or smaller. Neither a few wild values nor a forecast of zero is.

    A good forecast of something that changes sign, or is mostly zero, may well be much smaller than it.
    """
    values, actual = filled(values, actual)
    if len(values) < FEWEST_FOR_A_FORMULA or not (values.any() and actual.any()):
        return False
    larger = np.median(np.abs(values)) > factor * np.abs(actual).mean()
    return bool(larger or (actual.min() >= 0 and factor * np.abs(values).mean() < np.median(actual)))


def is_part_of(values: np.ndarray, whole: np.ndarray) -> bool:
    """Whether it equals `whole` wherever it has a value."""
    return bool((np.isnan(values) | np.isclose(values, whole, rtol=_RELATIVE_NOISE, atol=0)).all())


def is_opposite(values: np.ndarray, actual: np.ndarray) -> bool:
    """Whether it is 1 where the outcome is 0, and 0 where it is 1."""
    values, actual = filled(values, actual)
    return len(values) >= FEWEST_ROWS and np.array_equal(values, 1 - actual) and set(actual) == {0, 1}


def is_multiple(values: np.ndarray, other: np.ndarray, series: np.ndarray) -> bool:
    """Whether it is `other` times a number that is fixed for each series, such as a price."""
    values, other, series = filled(values, np.where(other == 0, np.nan, other), series)
    if len(values) < FEWEST_ROWS or np.array_equal(values, other):
        return False
    order = np.argsort(series, kind="stable")
    each, other, series = (values / other)[order], other[order], series[order]
    changes = (series[1:] == series[:-1]) & (other[1:] != other[:-1])
    return bool(changes.any() and np.isclose(each[1:], each[:-1], rtol=_SAME_RATIO)[changes].mean() > _NEARLY_ALL)


def factors_differ(values: np.ndarray, other: np.ndarray) -> bool:
    """Whether its ratio to `other` is not one number. A few stray rows, as a close forecast has, do not count."""
    values, other = filled(values, np.where(other == 0, np.nan, other))
    return bool(np.isclose(values / other, np.median(values / other), rtol=_SAME_FACTOR).mean() < _ALL_BUT_STRAYS)


def share_between_groups(values: np.ndarray, groups: np.ndarray) -> float:
    """The share of its variance that the groups explain, beyond what as many random groups would."""
    values, groups = filled(values, groups)
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(values) - len(sizes) < FEWEST_ROWS or not values.std():
        return 0.0
    within = ((values - (np.bincount(codes, values) / sizes)[codes]) ** 2).sum() / (len(values) - len(sizes))
    return float(1 - within / values.var(ddof=1))


def is_function_of(values: np.ndarray, actual: np.ndarray) -> bool:
    """Whether it rises with the actuals without exception, as a multiple or a rounding of them does.

    Any forecast of a steady trend would too, so the actuals must often change direction.
    """
    values, actual = filled(values, actual)
    for rows in (slice(_FORMULA_ROWS), slice(None)):  # the first few nearly always show an exception
        if (np.diff(values[np.lexsort((-values[rows], actual[rows]))]) < 0).any():
            return False
    turns = np.count_nonzero(np.diff(np.sign(np.diff(actual))))
    return bool(turns >= _FEWEST_TURNS and len(np.unique(values)) >= _FEWEST_VALUES)


def is_best_in_hindsight(values: np.ndarray, rivals: list[np.ndarray], actual: np.ndarray) -> bool:
    """Whether on each row it is whichever of the rivals came closest, and that is not always the same one."""
    values, actual, *rivals = filled(values, actual, *rivals)
    if len(rivals) < 2 or len(values) < _FEWEST_TURNS or any(np.array_equal(values, rival) for rival in rivals):
        return False
    return np.array_equal(np.abs(values - actual), np.abs(np.array(rivals) - actual).min(axis=0))


def is_smoothed_actual(values: np.ndarray, actual: np.ndarray) -> bool:
    """Whether most rows move one fixed share of the way from the row before to their own actual."""
    moved, gap = filled(np.diff(values), actual[1:] - values[:-1])
    shares = moved[gap != 0] / gap[gap != 0]
    if len(shares) < _FEWEST_TURNS or not 0 < (usual := np.median(shares)) < 1:
        return False
    return bool(np.isclose(shares, usual, rtol=_SAME_SHARE).mean() >= _MOST)


@dataclass(frozen=True)
class NearbyActuals:
    """Some rows, and the actuals of the periods around each: an array for each distance."""

    rows: np.ndarray
    earlier: np.ndarray
    later: np.ndarray  # from the row's own period on

    @classmethod
    def of(cls, excerpt: Excerpt) -> "NearbyActuals":
        # A period that several origins forecast is one piece of evidence, however many rows it has.
        rows = np.unique(excerpt.series_and_time, return_index=True)[1]
        rows = rows[:: sample_stride(len(rows), _FITTED_ROWS)]
        later = np.vstack([excerpt.actual[rows], _shifted(excerpt, rows, _LATER)])
        return cls(rows, _shifted(excerpt, rows, _EARLIER), later)


def is_formula_of_actuals(values: np.ndarray, rivals: list[np.ndarray], nearby: NearbyActuals) -> bool:
    """Whether a fixed weighted sum gives it, and only if the sum may use actuals that no forecaster had yet.

    That finds a moving average that includes its own period, and a blend of a forecast with the actuals.
    """
    inputs = (*nearby.earlier, *(rival[nearby.rows] for rival in rivals))
    known = [own for own in inputs if np.count_nonzero(np.isfinite(own)) > _HALF * len(own)]
    values, *terms = filled(values[nearby.rows], *known, *nearby.later)
    if len(values) < _ROWS_FOR_EACH_TERM * len(terms):
        return False
    design = np.column_stack([np.ones(len(values)), *terms])
    from_the_past, with_hindsight = (
        np.abs(values - own @ np.linalg.lstsq(own, values)[0]).mean() for own in (design[:, : 1 + len(known)], design)
    )
    # An accurate forecast is nearly the actual itself. A formula must also explain how it differs from that.
    errors = values - terms[len(known)]
    unexplained = min(from_the_past, np.abs(errors - errors.mean()).mean())
    return bool(with_hindsight + _RELATIVE_NOISE * np.abs(values).mean() < _EXACT_FIT * unexplained)


def are_whole(values: np.ndarray) -> bool:
    return bool((np.isnan(values) | (values == values.round())).all())


def is_counter(values: np.ndarray) -> bool:
    steps = np.diff(values[~np.isnan(values)])
    return len(steps) >= FEWEST_ROWS and bool((steps == 1).mean() >= _MOST)


def error_measures(forecast: np.ndarray, actual: np.ndarray) -> np.ndarray:
    """The usual ways to state a forecast's error on a row, one in each row of the result."""
    error = forecast - actual
    with np.errstate(all="ignore"):
        larger, middle = np.maximum(forecast, actual), (np.abs(forecast) + np.abs(actual)) / 2
        signed = [error, error / actual, error / forecast, error / larger, error / middle]
        measures = np.array([*signed, *np.abs(signed), error**2, np.maximum(error, 0), np.maximum(-error, 0)])
        stated = (_UNITS[:, :1, None] + _UNITS[:, 1:, None] * measures).reshape(-1, len(error))
    accuracies = stated[-2 * len(measures) :]
    return np.vstack([stated, np.maximum(accuracies, 0)])


@dataclass(frozen=True)
class ErrorsOf:
    """One forecast's `error_measures`, to hold other columns against. Those with the same blanks share the work.

    >>> ErrorsOf(np.array([1100.0, 1900, 1020]), np.array([1000.0, 2000, 1000])).include(np.array([90.0, 95, 98]))
    True
    """

    forecast: np.ndarray
    actual: np.ndarray
    _by_blanks: dict[bytes, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)  # for the last column

    def include(self, values: np.ndarray) -> bool:
        """Whether the column is one of them, give or take rounding."""
        blank = np.isnan(values)
        if (key := blank.tobytes()) not in self._by_blanks:
            self._by_blanks.clear()
            self._by_blanks[key] = self._on_some_rows(~blank)
        rows, measures = self._by_blanks[key]
        if len(rows) < FEWEST_FOR_A_FORMULA or not (spread := (values := values[rows]).std()):
            return False
        shares = (np.abs(measures - values) <= min(_ROUNDING, _OF_THE_SPREAD * spread)).mean(axis=1)
        return bool(shares[2:].max() >= _ALL_BUT_STRAYS and shares[:2].max() < _HALF)

    def _on_some_rows(self, given: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Some of the given rows, and on them the forecast, the actual and then each measure."""
        # Where either is zero, the error is the other one.
        rows = np.flatnonzero(given & (np.abs(self.forecast) > 0) & (np.abs(self.actual) > 0))
        rows = rows[:: len(rows) // _FORMULA_ROWS + 1]
        forecast, actual = self.forecast[rows], self.actual[rows]
        return rows, np.vstack([forecast, actual, error_measures(forecast, actual)]) if len(rows) else forecast


def share_equal(values: np.ndarray, actual: np.ndarray) -> float:
    """The share of the rows with an actual other than zero on which it is that actual, or that actual rounded."""
    values, actual = filled(values, np.where(actual == 0, np.nan, actual))
    if len(values) < FEWEST_ROWS:
        return 0.0
    rounded = are_whole(values) and actual.std() > _WIDE_SPREAD
    return float(np.isclose(values, actual, rtol=_RELATIVE_NOISE, atol=_ROUNDING if rounded else 0).mean())


def shift_of_actual(values: np.ndarray, excerpt: Excerpt) -> int:
    """By how many periods it runs ahead of the same series' actuals: below 0 for a lag, and 0 if it is no such copy."""
    rows = np.flatnonzero(~np.isnan(values) & (values != 0))
    if len(rows) < FEWEST_ROWS or np.isin(values[rows], excerpt.actual).mean() < _FEWEST_SHARED:
        return 0
    rows = rows[:: len(rows) // _SHIFT_ROWS + 1]
    shifts = np.r_[-_LONGEST_SHIFT:0, 1 : _LONGEST_SHIFT + 1]
    shifted = _shifted(excerpt, rows, shifts)
    n_present, n_equal = np.isfinite(shifted).sum(axis=1), (shifted == values[rows]).sum(axis=1)
    enough = n_present >= max(FEWEST_ROWS, _FEWEST_SHARED * len(rows))
    fitting = shifts[enough & (n_equal >= _MOST * n_present)]
    return int(fitting[-1]) if len(fitting) and values[rows].std() else 0


def _shifted(excerpt: Excerpt, rows: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """For each shift, the actuals so many periods after these rows' own. NaN where the excerpt has none."""
    key = excerpt.series * (excerpt.time.max() + 2 * _LONGEST_SHIFT) + excerpt.time
    order = np.argsort(key)
    wanted = key[rows] + shifts[:, None]
    found = order[np.searchsorted(key[order], wanted).clip(max=len(key) - 1)]
    return np.where(key[found] == wanted, excerpt.actual[found], np.nan)
