"""The distributions that a studentized mean is held against, and the step from one to an interval."""

import dataclasses
import math
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, Protocol, TypeVar

import numpy as np
from scipy import special
from scipy.special import ndtri

from tsevaluate.stats.inputs import Alternative
from tsevaluate.stats.results import figure

R = TypeVar("R")

_NODES = 96


class Reference(Protocol):
    """A symmetric distribution."""

    @property
    def dof(self) -> float: ...

    def tail(self, statistic: Any) -> np.ndarray:
        """The chance of a value further from zero than this one."""

    def critical(self, alpha: float) -> float:
        """The value whose `tail` is alpha."""


@dataclass(frozen=True, slots=True)
class Student:
    """Student's t, which is the normal distribution at infinite degrees of freedom."""

    dof: float = math.inf

    def tail(self, statistic: Any) -> np.ndarray:
        below = -np.abs(statistic)
        return 2 * (special.ndtr(below) if math.isinf(self.dof) else special.stdtr(self.dof, below))

    def critical(self, alpha: float) -> float:
        return _student_critical(self.dof, alpha)


@lru_cache(maxsize=1024)
def _student_critical(dof: float, alpha: float) -> float:
    return -float(special.ndtri(alpha / 2) if math.isinf(dof) else special.stdtrit(dof, alpha / 2))


@dataclass(frozen=True, slots=True)
class MovingAverage:
    """The exact distribution of the cosine t statistic on n values of an equal-weight Gaussian MA(overlap - 1).

    |T| > c is the event that a quadratic form with one positive eigenvalue is positive. Craig's (1991) form of the
    normal tail makes its chance a smooth integral over a quarter circle, which keeps its digits far into the tail.
    """

    n: int
    overlap: float
    dof: int

    def tail(self, statistic: Any) -> np.ndarray:
        size = np.fmin(np.fmax(np.abs(statistic), 1e-9), 1e30)
        chance = _exact_tail(self, size) if np.size(size) <= 2 * _NODES else _interpolated_tail(self, size)
        return np.where(np.isnan(statistic), np.nan, np.where(statistic == 0, 1.0, chance * np.isfinite(statistic)))

    def critical(self, alpha: float) -> float:
        return _solve_tail(self, alpha)


@dataclass(frozen=True, slots=True)
class Inference:
    """An estimate held against a reference. Each field has one entry a column."""

    estimate: np.ndarray
    standard_error: np.ndarray
    statistic: np.ndarray
    low: np.ndarray
    high: np.ndarray
    pvalue: np.ndarray


def studentize(estimate: Any, standard_error: Any) -> np.ndarray:
    """Their ratio, where no difference is 0 and a constant gap is infinite."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where((estimate == 0) & (standard_error == 0), 0.0, np.divide(estimate, standard_error))


def sign_pvalue(n: int, sides: int = 2) -> float:
    """The least p-value of a gap that never varies: the chance that n signs agree, in any of so many directions."""
    return min(1.0, sides * 0.5**n)


def with_sign_bound(result: R, n: int, alpha: float, sides: int = 2) -> R:
    """A gap that never varies is n signs that agree, and no surer than that: two equal gaps may be luck."""
    found: Any = result
    constant = np.asarray((found.standard_error == 0) & (found.estimate != 0))
    if not constant.any():
        return result
    bound = sign_pvalue(n, sides)
    unsure = constant & (bound >= alpha)
    changes = {end: figure(np.where(unsure, np.nan, getattr(found, end))) for end in ("low", "high")}
    changes["pvalue"] = figure(np.where(constant, np.maximum(found.pvalue, bound), found.pvalue))
    if hasattr(found, "statistic"):
        changes["statistic"] = figure(np.where(constant, np.nan, found.statistic))
    return dataclasses.replace(found, **changes)


def infer(
    estimate: Any, standard_error: Any, reference: Reference, alpha: float, alternative: Alternative
) -> Inference:
    """The p-value and the interval that agrees with it. A one-sided test has a one-sided interval."""
    statistic = studentize(estimate, standard_error)
    pvalue = reference.tail(statistic)
    if alternative == "two-sided":
        margin = reference.critical(alpha) * standard_error
        return Inference(estimate, standard_error, statistic, estimate - margin, estimate + margin, pvalue)
    side = 1 if alternative == "greater" else -1
    critical = reference.critical(2 * alpha) if alpha < 0.5 else -reference.critical(2 - 2 * alpha)
    bound, open_end = estimate - side * critical * standard_error, np.full(np.shape(estimate), side * np.inf)
    pvalue = np.where(side * statistic > 0, pvalue / 2, 1 - pvalue / 2)
    pvalue = np.where((estimate == 0) & (standard_error == 0), 1.0, pvalue)
    low, high = (bound, open_end) if side > 0 else (open_end, bound)
    return Inference(estimate, standard_error, statistic, low, high, pvalue)


def cosines(n: int, count: int) -> np.ndarray:
    """The first `count` orthonormal DCT-II vectors after the constant, one a row."""
    return math.sqrt(2 / n) * np.cos(np.outer(np.arange(1, count + 1), (np.arange(n) + 0.5) * (np.pi / n)))


def _exact_tail(reference: MovingAverage, size: np.ndarray) -> np.ndarray:
    of_mean, of_terms, determinant = _quadratic_forms(reference)
    ratio = size[..., None] ** 2 / reference.dof
    eigenvalues = np.linalg.eigvalsh(of_mean - ratio[..., None] * of_terms)
    negative, positive = np.abs(eigenvalues[..., :-1]), eigenvalues[..., -1:]
    # Far out, the positive eigenvalue drowns in the others' rounding; the determinant still knows it.
    far = determinant / (np.maximum(negative, 1e-30) / ratio).prod(axis=-1, keepdims=True)
    scaled = negative / np.where(ratio > 1, far, positive)
    inverse_sines, weights = _quarter_circle()
    return (1 / np.sqrt(1 + scaled[..., None] * inverse_sines)).prod(axis=-2) @ weights


def _interpolated_tail(reference: MovingAverage, size: np.ndarray) -> np.ndarray:
    """For many values at once, to about eight digits."""
    scale, curve = _tail_curve(reference)
    return np.exp(curve(np.arctan(size / scale))) * (1 + (size / scale) ** 2) ** (-reference.dof / 2)


@lru_cache(maxsize=1024)
def _tail_curve(reference: MovingAverage) -> tuple[float, Any]:
    """The tail falls as Student's t does. What is left is a smooth function of an angle, which a polynomial follows."""
    scale = reference.critical(0.2)

    def rest(angle: np.ndarray) -> np.ndarray:
        return np.log(_exact_tail(reference, scale * np.tan(angle)) / np.cos(angle) ** reference.dof)

    return scale, np.polynomial.Chebyshev.interpolate(rest, _NODES - 1, (0, np.pi / 2)).trim(1e-10)


@lru_cache(maxsize=1024)
def _quadratic_forms(reference: MovingAverage) -> tuple[np.ndarray, np.ndarray, float]:
    """The squared mean and the sum of squared terms, in independent normals; and their covariance's determinant."""
    root = _covariance_root(reference)
    return np.outer(root[0], root[0]), root[1:].T @ root[1:], float(np.prod(np.diag(root)) ** 2)


def _covariance_root(reference: MovingAverage) -> np.ndarray:
    """The Cholesky factor of the covariance of the mean and the cosine terms, each side scaled to unit variance."""
    n = reference.n
    basis = np.vstack([np.full(n, n**-0.5), cosines(n, reference.dof)])
    lags = np.arange(2 * n)
    correlations = np.maximum(0, 1 - np.minimum(lags, 2 * n - lags) / reference.overlap)
    smoothed = np.fft.irfft(np.fft.rfft(basis, 2 * n) * np.fft.rfft(correlations), 2 * n)[:, :n]
    covariance = basis @ smoothed.T
    variances = np.diag(covariance)
    scales = np.sqrt([variances[0]] + [variances[1:].mean()] * reference.dof)
    return np.linalg.cholesky(covariance / np.outer(scales, scales))


@cache
def _quarter_circle() -> tuple[np.ndarray, np.ndarray]:
    """1/sin² at the nodes of a rule for averaging over (0, π/2), with the nodes crowded towards 0, and its weights."""
    nodes, weights = np.polynomial.legendre.leggauss(64)
    unit = (nodes + 1) / 2
    return np.sin(np.pi / 2 * unit**3) ** -2, 1.5 * unit**2 * weights


@lru_cache(maxsize=4096)
def _solve_tail(reference: MovingAverage, alpha: float) -> float:
    """The reference is nearly a stretched Student's t, so correcting the stretch converges in a few steps."""
    student = Student(reference.dof)
    target = value = student.critical(alpha)
    for _ in range(60 if alpha < 1 else 0):
        step = target / student.critical(float(reference.tail(value)))
        value *= step
        if abs(step - 1) < 1e-10:
            break
    return value


def wilson(share: Any, trials: Any, alpha: float) -> tuple[Any, Any]:
    """Wilson's (1927) interval, which has width even where nothing happened.

    >>> [round(float(end), 3) for end in wilson(0.0, 20, 0.05)]
    [0.0, 0.161]
    """
    with np.errstate(all="ignore"):
        extra = ndtri(alpha / 2) ** 2 / trials
        centre, half = share + extra / 2, np.sqrt(extra * share * (1 - share) + extra**2 / 4)
        return np.maximum((centre - half) / (1 + extra), 0), np.minimum((centre + half) / (1 + extra), 1)
