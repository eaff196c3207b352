"""Is one model better than another across the folds of a cross-validation?"""

import math
from dataclasses import asdict, dataclass
from numbers import Real
from typing import Any, Literal, get_args

import numpy as np

from tsevaluate.errors import InputError
from tsevaluate.stats.inputs import (
    ALTERNATIVES,
    Alternative,
    check_alpha,
    check_choice,
    read,
    rounding_noise,
    without_noise,
)
from tsevaluate.stats.mean import conclude
from tsevaluate.stats.reference import Student
from tsevaluate.stats.results import Difference
from tsevaluate.stats.variance import LongRun

_MOST_FOLDS_A_PASS = 10

FoldMethod = Literal["nadeau-bengio", "paired-t"]


@dataclass(frozen=True, slots=True, kw_only=True)
class FoldDifference(Difference):
    """A difference in mean score. Its interval is sampling uncertainty; the spread between seeds stands apart."""

    test_ratio: float  # test rows over training rows, as used; 0 for the plain t-test
    seed_spread_a: float | None  # the standard deviation, between seeds, of the mean score; None with one seed
    seed_spread_b: float | None


def paired_fold_test(
    scores_a: Any,
    scores_b: Any,
    *,
    folds_a: Any = None,
    folds_b: Any = None,
    test_ratio: float | None = None,
    method: FoldMethod = "nadeau-bengio",
    alternative: Alternative = "two-sided",
    alpha: float = 0.05,
) -> FoldDifference:
    """Do two models differ in mean score over the same folds? One row a fold, and one column a training seed.

    Folds share training data, so their scores are correlated. Nadeau and Bengio (2003) allow for that.

    Parameters
    ----------
    scores_a, scores_b : array-like
        The two models' scores. Seeds are averaged, never counted.
    folds_a, folds_b : sequence, optional
        Each fold's `(train, test)` row numbers. Folds that differ between the models are refused.
    test_ratio : float, optional
        Test rows over training rows. It comes from the folds, if they are given, and is otherwise 1/(k-1), as in
        k-fold. There k counts distinct row labels, and is at most 10, since more rows are likely to be repeats.
    method : {"nadeau-bengio", "paired-t"}, default "nadeau-bengio"
        "paired-t" does not allow for the correlation.
    alternative : {"two-sided", "less", "greater"}, default "two-sided"
        "less" asks whether a has the lower score.
    alpha : float, default 0.05
        The error rate. An interval covers 1 - `alpha`.

    Returns
    -------
    FoldDifference
        A `Difference` of a's mean score minus b's, which also holds the `test_ratio` that was used.

    Examples
    --------
    >>> result = paired_fold_test([0.82, 0.85, 0.79, 0.84, 0.81], [0.80, 0.81, 0.79, 0.81, 0.80])
    >>> round(result.estimate, 3), round(result.pvalue, 3), result.test_ratio
    (0.02, 0.132, 0.25)
    """
    scores = read({"scores_a": scores_a, "scores_b": scores_b}, repeats=True)  # repeated k-fold numbers its folds again
    a, b = (each.values.reshape(len(each.values), -1) for each in scores)
    if (k := len(a)) < 2:
        raise InputError("One fold cannot support a test: the minimum is 2. Give one row per fold.")
    labels = k if scores[0].index is None else scores[0].index.nunique()
    ratio = _test_ratio(k, folds_a, folds_b, test_ratio) or 1 / (min(max(2, labels), _MOST_FOLDS_A_PASS) - 1)
    if check_choice("method", method, get_args(FoldMethod)) == "paired-t":
        ratio, name = 0.0, "paired t-test"
    else:
        name = f"Nadeau-Bengio corrected t-test, test to training ratio {ratio:.3g}"
    check_choice("alternative", alternative, ALTERNATIVES)

    gaps, noise = a.mean(axis=1) - b.mean(axis=1), rounding_noise(a[:, 0], b[:, 0])
    variance = np.where(gaps.std() <= noise, 0.0, gaps.var(ddof=1) * (1 + k * ratio))
    long_run = LongRun(variance, Student(k - 1), f"{name}, {k - 1} degrees of freedom")
    estimate = without_noise(gaps.mean(), noise)
    result = conclude(estimate, long_run, k, 1, check_alpha(alpha), alternative)
    spreads = [float(runs.mean(axis=0).std(ddof=1)) if runs.shape[1] > 1 else None for runs in (a, b)]
    moves = [f"{spread:.3g} for {side}" for side, spread in zip("ab", spreads, strict=True) if spread is not None]
    note = f"Apart from that, the standard deviation between seeds is {' and '.join(moves)}." if moves else ""
    shared: dict[str, Any] = asdict(result) | {"subject": "mean score", "note": note}
    return FoldDifference(**shared, test_ratio=ratio, seed_spread_a=spreads[0], seed_spread_b=spreads[1])


def _test_ratio(k: int, folds_a: Any, folds_b: Any, given: float | None) -> float | None:
    """The size of a test fold over that of a training fold, if the caller states it."""
    splits = [
        _splits(name, folds, k) for name, folds in (("folds_a", folds_a), ("folds_b", folds_b)) if folds is not None
    ]
    for number, (first, second) in enumerate(zip(*splits, strict=True) if len(splits) == 2 else ()):
        if not all(map(np.array_equal, first, second)):
            raise InputError(f"Fold {number} holds different rows for the two models. Score both on the same splits.")
    if given is not None:
        if not isinstance(given, Real) or not 0 < given < math.inf:
            raise InputError(f"test_ratio must be a positive number, test rows over training rows, not {given!r}.")
        return float(given)
    if splits:
        return sum(len(test) for _, test in splits[0]) / sum(len(train) for train, _ in splits[0])
    return None


def _splits(name: str, folds: Any, k: int) -> list[tuple[np.ndarray, np.ndarray]]:
    try:
        splits = [(_rows(train), _rows(test)) for train, test in folds]
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold one (train, test) pair of row numbers for each fold ({error}).") from error
    if len(splits) != k:
        raise InputError(
            f"{name} has {len(splits):,} folds and the scores have {k:,}. Give one row of scores per fold."
        )
    return splits


def _rows(chosen: Any) -> np.ndarray:
    rows = np.asarray(chosen)
    rows = np.flatnonzero(rows) if rows.dtype == bool else np.sort(rows)
    if not len(rows):
        raise ValueError("one of them is empty")
    return rows
