"""How long a bootstrap's blocks should be."""

import math
from numbers import Real

import numpy as np

from tsevaluate.errors import InputError
from tsevaluate.stats import fitted
from tsevaluate.stats.resampling import Draws, column_batches
from tsevaluate.stats.variance import autocovariances

NORMAL_975 = 1.959963984540054
FEWEST_TO_ESTIMATE = 11
MOST_VALUES_TO_ESTIMATE = 1_000_000  # beyond this, evenly spaced columns stand for the rest
MOST_BLOCKS = 400  # more would cost time, and add under a point of power
AMPLE_BLOCKS = 30
FEWEST_OBSERVATIONS = 3
FEWEST_WINDOWS = 3  # of h observations each
_MOST_AUTOCORRELATION = 0.97  # keeps the block length finite


def politis_white(values: np.ndarray) -> np.ndarray:
    """The mean block length that best estimates the variance of each column's mean, for the stationary bootstrap.

    It is not rounded, and can be below 1. Politis and White (2004), as corrected by Patton, Politis and White (2009).

    >>> noise = np.random.default_rng(0).normal(size=1000)
    >>> overlapping = np.convolve(noise, np.ones(10), "same")
    >>> politis_white(np.column_stack([noise, overlapping])).round().tolist()
    [1.0, 20.0]
    """
    n = len(values)
    run = max(5, int(math.log10(n)))
    widest = math.ceil(math.sqrt(n)) + run
    centred = np.asfortranarray(values - values.mean(axis=0))

    # The window is twice the first lag that starts a run of negligible correlations. Most series settle early, so look
    # at a few lags first, and at all of them only if one has not.
    for reach in (min(4 * run, widest), widest):
        covariances = autocovariances(centred, reach).T
        negligible = np.abs(covariances[:, :reach]) <= NORMAL_975 * math.sqrt(math.log10(n) / n) * covariances[:, :1]
        settled = np.asarray(np.lib.stride_tricks.sliding_window_view(negligible, run, axis=1).all(axis=2))
        window = np.where(settled.any(axis=1), np.clip(2 * settled.argmax(axis=1), 2, widest), widest)
        if window.max() <= reach:
            break

    lags = np.arange(1, reach + 1)
    tapered = 2 * np.clip(2 * (1 - lags / window[:, None]), 0, 1) * covariances[:, 1:]
    bias, variance = tapered @ lags, covariances[:, 0] + tapered.sum(axis=1)
    ratio = np.divide(bias, variance, out=np.zeros_like(bias), where=variance != 0)
    return np.minimum(np.cbrt(n * ratio**2), math.ceil(min(3 * math.sqrt(n), n / 3)))


def automatic_length(values: np.ndarray, h: int, *, jointly: bool = False) -> float:
    """One block length for all the columns: the longest that any rule asks for, up to half the sample.

    Politis-White alone gives blocks under 2 on daily returns, which miss clusters of volatility, hence the cube root
    of n. Blocks of h let too many false alarms through, hence 1.5h. Columns that are each tested alone get the ninth
    decile of their estimates. A test of the best of them, `jointly`, soon loses its power as blocks get few, so it
    takes the median and a smaller margin for persistence. It also feels a low variance more, so while blocks are
    ample it lengthens them, up to double.
    """
    n = len(values)
    quantile, margin = (0.5, fitted.JOINT_BLOCK_MARGIN) if jointly else (0.9, fitted.BLOCK_MARGIN)
    if values.size > MOST_VALUES_TO_ESTIMATE:  # in order of size, so that the columns' own order cannot matter
        by_size = np.argsort(np.einsum("ij,ij->j", values, values))
        values = values[:, by_size[:: math.ceil(values.size / MOST_VALUES_TO_ESTIMATE)]]
    estimates = sorted(_estimates(values, h, margin))
    estimate = estimates[math.ceil(quantile * (len(estimates) - 1))] if estimates else 1
    needed = max(estimate, fitted.BLOCK_PER_OVERLAP * h)
    if jointly:
        needed = max(needed, min(2 * needed, n / AMPLE_BLOCKS))
    return float(max(1, min(max(needed, n ** (1 / 3), n / MOST_BLOCKS), n / 2)))


def own_lengths(values: np.ndarray, h: int) -> np.ndarray:
    """A block length for each column, which no other column bears on.

    It is `automatic_length`, rounded to steps of √2 from the shortest allowed, so that columns can share draws.
    """
    n = len(values)
    shortest = automatic_length(values[:, :0], h)
    estimates = np.maximum(shortest, _estimates(values, h, fitted.BLOCK_MARGIN))
    return np.minimum(shortest * 2 ** (np.round(2 * np.log2(estimates / shortest)) / 2), max(1, n / 2))


def _estimates(values: np.ndarray, h: int, margin: float) -> np.ndarray:
    if len(values) < FEWEST_TO_ESTIMATE or not values.size:
        return np.ones(values.shape[1])
    batches = (values[:, batch] for batch in column_batches(*values.shape))
    return np.concatenate([np.maximum(politis_white(batch), margin * _for_persistence(batch, h)) for batch in batches])


def _for_persistence(values: np.ndarray, h: int) -> np.ndarray:
    """The best length for an AR(1) in steps of h, fitted to the correlation that overlap does not explain.

    In a short sample Politis-White cannot tell slow decay from noise. A test also wants longer blocks than an estimate
    of the variance does: with AR(0.8) values and n = 40, twice this length halved the false alarms.
    """
    centred = values - values.mean(axis=0)
    lagged, squares = np.einsum("ij,ij->j", centred[h:], centred[:-h]), np.einsum("ij,ij->j", centred, centred)
    correlation = np.clip(lagged / np.where(squares > 0, squares, 1), 0, _MOST_AUTOCORRELATION)
    return h * np.cbrt((2 * correlation / (1 - correlation**2)) ** 2 * len(values) / h)


def checked_length(block_length: float, n: int) -> float:
    """A block length that the user chose."""
    if isinstance(block_length, bool) or not isinstance(block_length, Real) or not 1 <= block_length <= n:
        raise InputError(
            f"block_length is {block_length!r}, but with {n:,} observations it must be from 1 to {n:,}. "
            "Leave it out to have it chosen from the data."
        )
    return float(block_length)


def shared_block_draws(influence: np.ndarray, h: int, block_length: float | None, n_boot: int, seed: int) -> Draws:
    """Fixed-length bootstrap blocks, common to all models."""
    n = len(influence)
    length = automatic_length(influence, h, jointly=True) if block_length is None else checked_length(block_length, n)
    return Draws(n, length, n_boot, seed, even=True)
