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
    starts = group_starts(weights)
    n, origins = len(starts), len(weights)

    def by_group(total: Figure, parts: np.ndarray) -> np.ndarray:
        values = _by_group(parts, starts)
        if rows is None or n <= 4:  # so few groups cannot spare a fitted trend
            return values
        return _without_size_trend(values, total, _by_group(weights / weights.sum() - rows / rows.sum(), starts))

    if n < 2:
        return group_test(
            estimate, influence[:n], overlap=1, alpha=alpha, noise=noise, standing=standing, origins=origins
        )
    overlap = float(typical_overlap(weights, np.asarray(reach), n))
    return group_test(
        estimate,
        by_group(without_noise(estimate, noise), influence),
        overlap=overlap,
        alpha=alpha,
        origins=origins,
        skew=skew,
        noise=noise,
        standing=standing,
        independent=independent,
        costly=costly and (np.add.reduceat(costly[0], starts), np.add.reduceat(costly[1], starts)),
        better=(better[0], by_group(*better)) if better and _shortness(n / overlap) else None,
    )


def group_test(
    estimate: Figure,
    values: np.ndarray,
    *,
    overlap: float,
    alpha: float,
    origins: int,
    skew: bool = True,
    noise: Figure = 0.0,
    standing: bool = False,
    independent: bool = False,
    costly: tuple[np.ndarray, np.ndarray] | None = None,
    better: tuple[np.ndarray, np.ndarray] | None = None,
) -> OriginTest:
    """`origin_test`, once the `origins` are merged into groups that weigh alike, of which a window spans `overlap`.

    `values`, like the swings in `better`, are centred, and their mean over the groups has the estimate's error.
    """
    estimate, n = without_noise(estimate, noise), len(values)
    if n < 2:
        unknown = figure(np.full(estimate.shape, np.nan))
        return OriginTest(
            figure(estimate), unknown, unknown, unknown, unknown, n, 1, 0, "one origin", True, alpha, origins, standing
        )
    level = level_of_look(alpha, n / overlap, standing)
    spread = np.sqrt(np.einsum("i...,i...->...", values, values) / n)
    shortness = 0.0 if better is None or independent else _shortness(n / overlap)
    # The allowance for an unseen costly tail was fitted with the usual terms, and falls short with more.
    fewest_terms = fitted.TERMS_WITH_DRIFT if shortness and costly is None else 0
    if independent:  # their order is an accident, which the cosine variance would take for dependence
        long_run = LongRun(spread**2 * n / (n - 1), Student(n - 1), f"Student's t on {n:,} independent units")
    elif better is not None and shortness:
        long_run = _with_drift(values, *better, overlap, level, shortness, fewest_terms)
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
            skew_correction_low, _skew_correction_for_unseen_tail(costly[0], costly[1], overlap, error)
        )
        skew_correction_high = np.maximum(
            skew_correction_high, _skew_correction_for_unseen_tail(costly[1], costly[0], overlap, error)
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


def merged_groups(weights: np.ndarray) -> np.ndarray:
    """Each origin's group, when consecutive origins merge into (Σw)²/Σw² groups of about equal weight.

    Origins lie along the last axis, and each row is merged on its own.

    >>> merged_groups(np.array([[1.0, 1, 1, 1], [1, 1, 2, 4]])).tolist()
    [[0, 1, 2, 3], [0, 0, 1, 2]]
    """
    total, origins = weights.sum(axis=-1, keepdims=True), weights.shape[-1]
    if not (total > 0).all():
        return np.zeros(weights.shape, int)
    shares = weights / total
    count = np.rint(1 / np.square(shares).sum(axis=-1, keepdims=True))
    if (count == origins).all():
        return np.broadcast_to(np.arange(origins), weights.shape)
    places = np.minimum((np.cumsum(shares, axis=-1) - shares / 2) * count, count - 1).astype(int)
    is_first = (np.diff(places, prepend=-1) > 0) | (count == origins)
    return np.cumsum(is_first, axis=-1) - 1


def group_starts(weights: np.ndarray) -> np.ndarray:
    """Where each of the `merged_groups` begins."""
    return np.flatnonzero(np.diff(merged_groups(weights), prepend=-1))


def window_reach(origins: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """For each origin, how many origins from it on come before its end. Two or more lie along the last axis.

    >>> window_reach(np.array([0, 1, 2, 6]), np.array([3, 4, 5, 9])).tolist()
    [3.0, 2.0, 1.0, 3.0]
    """
    gaps, last = np.diff(origins), origins[..., -1:]
    if gaps.min() == gaps.max():
        return np.ceil((ends - origins) / gaps.max())
    # Origins to come would overlap the last ones too.
    beyond = np.maximum(0, np.ceil((ends - last) / np.median(gaps, axis=-1, keepdims=True)) - 1)
    # With each row moved past the one before it, one search serves them all.
    shifts = (np.ptp(origins) + 1) * np.arange(last.size).reshape(last.shape)
    after = np.searchsorted((origins + shifts).ravel(), np.minimum(ends, last + 1) + shifts)
    return after - np.arange(origins.size).reshape(origins.shape) + beyond


def typical_overlap(weights: np.ndarray, reach: np.ndarray, groups: int | np.ndarray) -> np.ndarray:
    """How many groups a typical window spans: itself, and the weight of the later origins that it overlaps.

    Origins lie along the last axis. For several rows of them, `groups` is a column.
    """
    count, later = weights.shape[-1], reach - 1.0
    ends = np.arange(count) + reach.astype(int)
    if np.any(groups < count):
        passed = np.cumsum(weights, axis=-1) * (groups / weights.sum(axis=-1, keepdims=True))
        within = np.take_along_axis(passed, np.minimum(ends, count) - 1, axis=-1) - passed
        later = np.where(groups < count, within + np.maximum(0, ends - count) * groups / count, later)
    # Past the first window that meets the last origin, a reach may be cut short by the end of the data.
    whole = np.arange(count) <= np.argmax(ends >= count, axis=-1, keepdims=True)
    total, longest = weights.sum(axis=-1, where=whole), later.max(axis=-1, where=whole, initial=0)
    typical = np.divide((later * weights).sum(axis=-1, where=whole), total, out=np.array(longest), where=total > 0)
    return np.reshape([round(1 + own, 2) for own in typical.ravel().tolist()], typical.shape)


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
    return centred_shares(parts if len(starts) == len(parts) else np.add.reduceat(parts, starts, axis=0))


def centred_shares(parts: np.ndarray) -> np.ndarray:
    """From each group's part in a total, centred values whose mean has that total's error."""
    values = len(parts) * parts
    values -= values.sum(axis=0) / len(values)
    return values


def _without_size_trend(values: np.ndarray, estimate: Figure, excess: np.ndarray) -> np.ndarray:
    """A steady relative gain is larger where the series are larger. That is not noise, so take it out.

    `excess` is each group's share of the weight less its share of the rows. No more is taken than a gain in
    proportion to size explains, so between equal models almost nothing is.
    """
    # einsum, because BLAS would wake its threads for each of these small products
    seen = np.einsum("i,i...->...", excess, values) / max(float(np.square(excess).sum()), np.finfo(float).tiny)
    slope = np.minimum(np.maximum(seen, np.minimum(0, estimate)), np.maximum(0, estimate))
    return values - np.multiply.outer(excess, slope, out=np.empty_like(values)) if slope.any() else values


def _skew_correction_for_unseen_tail(
    own: np.ndarray, other: np.ndarray, overlap: float, error: np.ndarray
) -> np.ndarray:
    """A sample that has missed the costly tail shows neither its cost nor its skew, and flatters the bolder model.

    What it does show is how erratic that model's costly errors are. Their spread grows with their level, so a bound
    c standard errors out must allow about (c × their relative error)² of the costly errors that the other avoids.
    """
    level = own.sum(axis=0)
    relative = ewc(centred_shares(own) / np.where(level > 0, level, 1), overlap).variance / len(own)
    exposed = np.maximum(0, level - other.sum(axis=0))
    # With many windows the allowance falls to what the skew alone asks.
    allowance = fitted.UNSEEN_TAIL_BASE + fitted.UNSEEN_TAIL_PER_WINDOW * math.sqrt(overlap / len(own))
    allowance = min(allowance, fitted.UNSEEN_TAIL_MOST)
    return allowance * exposed * relative / (2 * np.where(error > 0, error, np.inf))


def _raise_for_skew(critical: float, skew_correction: Any) -> np.ndarray:
    """The first Edgeworth term of a studentized mean (Hall, 1992), for the bound that the skew works against."""
    return critical + skew_correction * (2 * critical**2 + 1)


def _lower_for_skew(statistic: np.ndarray, skew_correction: Any) -> np.ndarray:
    """The inverse of `_raise_for_skew`."""
    excess = np.minimum(np.maximum(statistic - skew_correction, 0), 1e300)
    return np.where(np.isinf(statistic), np.inf, 2 * excess / (1 + np.sqrt(1 + 8 * skew_correction * excess)))
