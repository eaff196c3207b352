"""The test behind a verdict. Its unit of evidence is the forecast origin, never the row or the series."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsevaluate.stats import fitted
from tsevaluate.stats.inputs import without_noise
from tsevaluate.stats.multiple_testing import anytime_pvalue, level_of_look
from tsevaluate.stats.reference import Student, studentize, with_sign_bound
from tsevaluate.stats.results import Figure, figure
from tsevaluate.stats.variance import USUAL_LEVEL, LongRun, can_fit_persistence, ewc, has_few_origins


@dataclass(frozen=True, slots=True)
class OriginTest:
    """An estimate with its interval. The p-value is below alpha exactly when the interval leaves out zero."""

    estimate: Figure
    low: Figure
    high: Figure
    pvalue: Figure
    standard_error: Figure
    n: int  # origins, or groups of them where they were uneven
    overlap: int  # how many consecutive ones share targets
    dof: int
    method: str
    few_origins: bool  # the interval assumes that windows which do not overlap are independent
    alpha: float
    origins: int  # before merging
    standing: bool
    fewest_terms: int = 0  # of the cosine variance, which more origins would have too


def origin_test(
    estimate: Figure,
    influence: np.ndarray,
    *,
    weights: np.ndarray,
    reach: np.ndarray,
    alpha: float,
    skew: bool = True,
    noise: Figure = 0.0,
    standing: bool = False,
    independent: bool = False,
    rows: np.ndarray | None = None,
    costly: tuple[np.ndarray, np.ndarray] | None = None,
    better: tuple[np.ndarray, np.ndarray] | None = None,
) -> OriginTest:
    """How sure can we be of an estimate built from these origins, given in time order?

    `influence` is each origin's additive share of the estimate's error, and `weights` its size. `reach` counts the
    consecutive origins, from this one on, whose targets overlap its own; it may run past the last origin. A difference
    or spread within `noise` is rounding. With `standing`, the error rate holds over every look since the first origin.
    Given one column of `influence` for each estimate, it tests them all and the figures are arrays.

    Where `weights` are rows times scale, give the `rows` too. Under an uneven cost, `costly` holds each origin's part
    in the mean extra cost of errors on the costly side: for the model that a positive estimate favours, then the other.
    For a gain between two models, `better` holds the better one's loss and its influence, from which a short record
    gets an allowance for drift.

    >>> d = np.array([1.0, 3, -1, 2, 0])
    >>> test = origin_test(1.0, (d - 1) / 5, weights=np.ones(5), reach=np.ones(5), alpha=0.05)
    >>> test.n, test.low < 0 < test.high
    (5, True)
    """
    weights = np.asarray(weights, dtype=float)
    estimate = without_noise(estimate, noise)
    starts = group_starts(weights)
    n, origins = len(starts), len(weights)
    if n < 2:
        unknown = figure(np.full(estimate.shape, np.nan))
        return OriginTest(
            figure(estimate), unknown, unknown, unknown, unknown, n, 1, 0, "one origin", True, alpha, origins, standing
        )
    overlap = _overlap(weights, np.asarray(reach), n)
    level = level_of_look(alpha, n / overlap, standing)

    def by_group(total: np.ndarray, parts: np.ndarray) -> np.ndarray:
        values = _by_group(parts, starts)
        if rows is None or n <= 4:  # so few groups cannot spare a fitted trend
            return values
        return _without_size_trend(values, total, _by_group(weights / weights.sum() - rows / rows.sum(), starts))

    values = by_group(estimate, influence)
    spread = np.sqrt(np.einsum("i...,i...->...", values, values) / n)
    shortness = 0.0 if better is None or independent else _shortness(n / overlap)
    # The allowance for an unseen costly tail was fitted with the usual terms, and falls short with more.
    fewest_terms = fitted.TERMS_WITH_DRIFT if shortness and costly is None else 0
    if independent:  # their order is an accident, which the cosine variance would take for dependence
        long_run = LongRun(spread**2 * n / (n - 1), Student(n - 1), f"Student's t on {n:,} independent units")
    elif better is not None and shortness:
        long_run = _with_drift(values, better[0], by_group(*better), overlap, level, shortness, fewest_terms)
    else:
        long_run = ewc(values, overlap, level)
    error = np.where(spread <= noise, 0.0, np.sqrt(long_run.variance / n))
    critical = long_run.reference.critical(level)
    scaled = values / np.where(spread > 0, spread, 1)
    skew = skew and not (shortness and n < fitted.FEWEST_FOR_SKEW and costly is None)
    skew_correction = np.einsum("i...,i...,i...->...", scaled, scaled, scaled) / (6 * n**1.5) if skew else 0.0
    # The Edgeworth expansion does not hold far past the normal critical value.
    skew_correction *= min(1, (Student().critical(level) + 1) / critical)
    skew_correction_low, skew_correction_high = np.maximum(0, -skew_correction), np.maximum(0, skew_correction)
    if costly is not None:
        skew_correction_low = np.maximum(
            skew_correction_low, _skew_correction_for_unseen_tail(costly[0], costly[1], starts, overlap, error)
        )
        skew_correction_high = np.maximum(
            skew_correction_high, _skew_correction_for_unseen_tail(costly[1], costly[0], starts, overlap, error)
        )

    statistic = studentize(estimate, error)
    pvalue = long_run.reference.tail(
        _lower_for_skew(np.abs(statistic), np.where(estimate > 0, skew_correction_low, skew_correction_high))
    )
    method = long_run.method + (f"; {origins:,} uneven origins merged into {n:,} groups" if n < origins else "")
    result = OriginTest(
        estimate=figure(estimate),
        low=figure(estimate - error * _raise_for_skew(critical, skew_correction_low)),
        high=figure(estimate + error * _raise_for_skew(critical, skew_correction_high)),
        pvalue=figure(anytime_pvalue(pvalue, n / overlap) if standing else pvalue),
        standard_error=figure(error),
        n=n,
        overlap=math.ceil(overlap),
        dof=int(long_run.reference.dof),
        method=method + ("; valid over every look" if standing else ""),
        few_origins=has_few_origins(n, overlap),
        alpha=alpha,
        origins=origins,
        standing=standing,
        fewest_terms=fewest_terms,
    )
    return with_sign_bound(result, n, alpha)


def group_starts(weights: np.ndarray) -> np.ndarray:
    """Where each group begins, when consecutive origins merge into (Σw)²/Σw² groups of about equal weight."""
    total = weights.sum()
    if not total > 0:
        return np.arange(min(1, len(weights)))
    shares = weights / total
    count = round(1 / float(np.square(shares).sum()))
    if count == len(weights):
        return np.arange(count)
    groups = np.minimum((np.cumsum(shares) - shares / 2) * count, count - 1).astype(int)
    return np.flatnonzero(np.diff(groups, prepend=-1))


def _overlap(weights: np.ndarray, reach: np.ndarray, groups: int) -> float:
    """How many groups a typical window spans: itself, and the weight of the later origins that it overlaps."""
    count = len(weights)
    if reach.max() <= 1:
        return 1.0
    ends = np.arange(count) + reach.astype(int)
    # Past the first window that meets the last origin, a reach may be cut short by the end of the data.
    whole = slice(int(np.argmax(ends >= count)) + 1)
    if groups == count:
        later = reach[whole] - 1.0
    else:
        passed = np.cumsum(weights) * (groups / weights.sum())
        later = (passed[np.minimum(ends, count) - 1] - passed + np.maximum(0, ends - count) * groups / count)[whole]
    total = weights[whole].sum()
    typical = (later * weights[whole]).sum() / total if total else later.max()
    return round(1 + float(typical), 2)


def _shortness(windows: float) -> float:
    """1 for a record too short to show how its gain persists, falling to 0 for one that is long enough."""
    return min(1.0, max(0.0, (fitted.LONG_RECORD - windows) / (fitted.LONG_RECORD - fitted.SHORT_RECORD)))


def _with_drift(
    values: np.ndarray,
    loss: np.ndarray,
    swings: np.ndarray,
    overlap: float,
    level: float,
    shortness: float,
    fewest_terms: int,
) -> LongRun:
    """On real data a gain holds for a spell and then changes, the more so where the better model's loss swings."""
    swing = np.sqrt(np.mean(swings**2, axis=0))
    unsteady = np.divide(swing, fitted.UNSTEADY_SWING * loss, out=np.ones(np.shape(swing)), where=loss > 0)
    fit_weight = 1 - shortness * np.maximum(0, 1 - unsteady**2)
    margin = fitted.PERSISTENCE_MARGIN_OF_GAINS if fewest_terms and can_fit_persistence(len(values), overlap) else 0.0
    long_run = ewc(
        values, overlap, level, autocorrelation_margin=margin, fewest_terms=fewest_terms, fit_weight=fit_weight
    )
    # The allowance is not estimated from the gains, so it owes nothing for their few degrees of freedom. Dividing by
    # the usual critical value gives it the same width in a 95% interval, however many there are.
    drift = overlap**fitted.DRIFT_PER_OVERLAP * (
        (fitted.DRIFT_OF_LOSS * loss) ** 2 + (fitted.DRIFT_OF_SPREAD * swing) ** 2
    )
    drift /= long_run.reference.critical(USUAL_LEVEL) ** 2
    added = shortness * np.minimum(drift, (fitted.MOST_DRIFT_WIDENING**2 - 1) * long_run.variance)
    return LongRun(long_run.variance + added, long_run.reference, f"{long_run.method}, with an allowance for drift")


def _by_group(parts: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """From each origin's part in a total, centred values whose mean has that total's error."""
    values = len(starts) * (parts if len(starts) == len(parts) else np.add.reduceat(parts, starts, axis=0))
    values -= values.sum(axis=0) / len(values)
    return values


def _without_size_trend(values: np.ndarray, estimate: np.ndarray, excess: np.ndarray) -> np.ndarray:
    """A steady relative gain is larger where the series are larger. That is not noise, so take it out.

    `excess` is each group's share of the weight less its share of the rows. No more is taken than a gain in
    proportion to size explains, so between equal models almost nothing is.
    """
    # einsum, because BLAS would wake its threads for each of these small products
    seen = np.einsum("i,i...->...", excess, values) / max(float(np.square(excess).sum()), np.finfo(float).tiny)
    slope = np.minimum(np.maximum(seen, np.minimum(0, estimate)), np.maximum(0, estimate))
    return values - np.multiply.outer(excess, slope, out=np.empty_like(values)) if slope.any() else values


def _skew_correction_for_unseen_tail(
    own: np.ndarray, other: np.ndarray, starts: np.ndarray, overlap: float, error: np.ndarray
) -> np.ndarray:
    """A sample that has missed the costly tail shows neither its cost nor its skew, and flatters the bolder model.

    What it does show is how erratic that model's costly errors are. Their spread grows with their level, so a bound
    c standard errors out must allow about (c × their relative error)² of the costly errors that the other avoids.
    """
    level = own.sum(axis=0)
    relative = ewc(_by_group(own, starts) / np.where(level > 0, level, 1), overlap).variance / len(starts)
    exposed = np.maximum(0, level - other.sum(axis=0))
    # With many windows the allowance falls to what the skew alone asks.
    allowance = fitted.UNSEEN_TAIL_BASE + fitted.UNSEEN_TAIL_PER_WINDOW * math.sqrt(overlap / len(starts))
    allowance = min(allowance, fitted.UNSEEN_TAIL_MOST)
    return allowance * exposed * relative / (2 * np.where(error > 0, error, np.inf))


def _raise_for_skew(critical: float, skew_correction: Any) -> np.ndarray:
    """The first Edgeworth term of a studentized mean (Hall, 1992), for the bound that the skew works against."""
    return critical + skew_correction * (2 * critical**2 + 1)


def _lower_for_skew(statistic: np.ndarray, skew_correction: Any) -> np.ndarray:
    """The inverse of `_raise_for_skew`."""
    excess = np.minimum(np.maximum(statistic - skew_correction, 0), 1e300)
    return np.where(np.isinf(statistic), np.inf, 2 * excess / (1 + np.sqrt(1 + 8 * skew_correction * excess)))
