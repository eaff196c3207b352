"""Overlapping horizons without a long-run variance: test every h-th row, from each of the h starting rows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tsevaluate.stats.inputs import check_h
from tsevaluate.stats.results import Difference, figure


def subsample(
    test: Callable[[slice, float], Difference], n: int, h: int, alpha: float, *, least: int = 3
) -> Difference:
    """Run `test(rows, alpha)` on each offset, and report what a majority of the offsets agree on.

    If k of h tests must reject, each at level alpha·k/h, the whole holds level alpha however the offsets depend on
    each other (Rüger, 1978). A majority, unlike the best offset, always leaves an interval that is not empty.
    Each offset needs `least` rows.
    """
    check_h(h, n, windows=least)
    majority = h // 2 + 1
    offsets = tuple(test(slice(start, None, h), alpha * majority / h) for start in range(h))

    def each(field: str) -> np.ndarray:
        return np.array([getattr(offset, field) for offset in offsets])

    estimates, pvalues = each("estimate"), each("pvalue")

    def agreed(values: np.ndarray) -> np.ndarray:
        """A missing bound sorts last, as an open one would. A missing test leaves the whole undefined."""
        return np.where(np.isnan(pvalues).any(axis=0), np.nan, np.sort(values, axis=0)[majority - 1])

    if offsets[0].alternative == "two-sided":  # offsets that point opposite ways do not support each other
        pvalue = np.minimum(*(agreed(np.where(side * estimates < 0, 1.0, pvalues)) for side in (1, -1)))
    else:
        pvalue = agreed(pvalues)
    return replace(
        offsets[0],
        estimate=figure(np.average(estimates, axis=0, weights=each("n"))),
        low=figure(-agreed(-each("low"))),
        high=figure(agreed(each("high"))),
        pvalue=figure(np.minimum(1.0, pvalue * h / majority)),
        statistic=figure(np.sort(each("statistic"), axis=0)[h // 2]),
        standard_error=figure(each("standard_error").mean(axis=0)),
        method=f"subsampling at step {h}, {majority} of {h} offsets agreeing; each by {offsets[0].method}",
        n=n,
        alpha=alpha,
        h=h,
        offsets=offsets,
        note=next((offset.note for offset in offsets if offset.note), ""),
    )
