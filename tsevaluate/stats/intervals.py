"""Bootstrap intervals and p-values from replicates, and the check of the settings that every bootstrap takes."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from tsevaluate.errors import InputError
from tsevaluate.stats import inputs
from tsevaluate.stats.block_length import FEWEST_OBSERVATIONS, FEWEST_WINDOWS, automatic_length
from tsevaluate.stats.influence import Linearised
from tsevaluate.stats.inputs import without_noise
from tsevaluate.stats.reference import Student, studentize, with_sign_bound
from tsevaluate.stats.resampling import Draws, column_batches, studentized, sum_deviation
from tsevaluate.stats.results import Difference
from tsevaluate.stats.variance import autocovariances

# Discrete data gives replicates that tie with the sample. They count against it, however the rounding fell.
TIES = 1 + 1e-9


def bootstrap_t(
    linearised: Linearised,
    *,
    h: int = 1,
    alpha: float = 0.05,
    n_boot: int = 9999,
    seed: int = 0,
    block_length: float | None = None,
    simultaneous: bool = False,
    dtype: type = np.float64,
) -> Difference:
    """The studentized stationary bootstrap of every column, on the same draws. The figures are arrays.

    Each bound is the further out of the symmetric and the equal-tailed one: the first holds its level better under
    heavy tails, and the second on the side that skew works against. With `simultaneous`, all the intervals hold
    together (max-t, on even blocks). The p-value is below alpha exactly when the interval leaves out zero.
    A `dtype` of float32 is quicker on many columns, and suits data whose replicates cannot tie with the sample.
    """
    influence, estimate, varying = linearised.influence, linearised.denoised(), linearised.varying()
    n, columns = influence.shape
    allowed = allowed_exceedances(alpha, n_boot)
    if len(varying) < columns:
        influence = influence[:, varying]
    simultaneous = simultaneous and columns > 1
    length = block_length or automatic_length(influence, h, jointly=simultaneous)
    draws = Draws(n, length, n_boot, seed, even=simultaneous)

    error, below, above = np.zeros((3, columns))
    deviation = sum_deviation(influence, draws)
    error[varying] = deviation / n / (math.sqrt(draws.share_kept(_overlap_seen(influence, h))) if simultaneous else 1)
    statistic = studentize(estimate, error)
    exceedances = np.select([np.isnan(estimate), estimate == 0], [np.nan, n_boot], 0.0)
    for batch, highest, lowest in _extremes(influence, deviation, draws, simultaneous, dtype):
        at = varying[batch]
        rises, falls = highest * TIES, lowest * -TIES
        either = np.maximum(rises, falls)
        symmetric = _largest(either, allowed)
        below[at] = np.maximum(symmetric, _largest(rises, allowed // 2))
        above[at] = np.maximum(symmetric, _largest(falls, allowed // 2))
        size = np.abs(statistic[at])
        same_side = np.where(statistic[at] > 0, _reaching(rises, size), _reaching(falls, size))
        exceedances[at] = np.maximum(_reaching(either, size), 2 * same_side)

    together = f", simultaneous over {columns:,} comparisons" if simultaneous else ""
    result = Difference(
        estimate=estimate,
        low=estimate - below * error,
        high=estimate + above * error,
        pvalue=np.minimum(1, (exceedances + 1) / (n_boot + 1)),
        statistic=statistic,
        standard_error=np.where(np.isnan(estimate), np.nan, error),
        method=f"studentized {draws}{together}",
        alpha=alpha,
        h=h,
        **draws.reported(),
    )
    return with_sign_bound(result, n, alpha, 2 * columns if simultaneous else 2)


def _overlap_seen(influence: np.ndarray, h: int) -> int:
    """The terms, up to h, of the moving average that is as correlated from row to row as the usual column."""
    if h == 1 or not influence.size:
        return 1
    variance, neighbours = autocovariances(influence, 1)
    return round(1 / max(1 - float(np.median(neighbours / variance)), 1 / h)) or 1


def bootstrap_paths(
    samples: Sequence[np.ndarray],
    statistic: Callable[..., np.ndarray],
    *,
    h: int = 1,
    alpha: float = 0.05,
    n_boot: int = 9999,
    seed: int = 0,
    block_length: float | None = None,
    stretch: float = 1.0,
) -> Difference:
    """The percentile stationary bootstrap of a statistic that needs the whole path, such as a drawdown.

    `samples` share their rows. `statistic` gets one array for each, (replicates, n), with time on axis 1, and returns
    (replicates,) or (replicates, figures). Samples of shape (n, columns) arrive as (replicates, n, columns).
    `stretch` moves every replicate that many times as far from the estimate.

    >>> costs = np.random.default_rng(0).exponential(size=500)
    >>> tail = bootstrap_paths([costs], lambda paths: np.quantile(paths, 0.9, axis=1), n_boot=999)
    >>> tail.low < math.log(10) < tail.high
    True
    """
    n = len(samples[0])
    table = np.column_stack(samples)
    draws = Draws(n, block_length or automatic_length(table, h), n_boot, seed)
    estimate = statistic(*(sample[None] for sample in samples))[0]
    replicates = [statistic(*(each.take(rows, axis=0) for each in samples)) for rows in draws.indices(table.shape[1])]
    drawn = np.concatenate(replicates).reshape(n_boot, -1)
    result = percentile(np.reshape(estimate, -1), drawn, draws, h, alpha, stretch=stretch)
    return result if np.ndim(estimate) else result.column(0)


def percentile(
    estimate: np.ndarray,
    replicates: np.ndarray,
    draws: Draws,
    h: int,
    alpha: float,
    noise: Any = 0.0,
    stretch: float = 1.0,
) -> Difference:
    """The percentile interval of each column of `replicates`, moved `stretch` times as far from the estimate.

    A replicate whose statistic is undefined counts against both bounds, so too many of them leave the interval open.
    """
    allowed = allowed_exceedances(alpha, draws.n_boot) // 2
    estimate = without_noise(estimate, noise)
    moves = without_noise(replicates - estimate, noise)
    replicates = without_noise(estimate + stretch * moves, noise).T
    rises, falls = (np.where(np.isnan(replicates), np.inf, side * replicates) for side in (1, -1))
    exceedances = 2 * np.minimum(_reaching(rises, np.zeros(1)), _reaching(falls, np.zeros(1)))
    defined = np.where(np.isnan(estimate), np.nan, 1.0)
    with np.errstate(invalid="ignore"):
        error = stretch * moves.std(axis=0)
    result = Difference(
        estimate=estimate,
        low=defined * -_largest(falls, allowed),
        high=defined * _largest(rises, allowed),
        pvalue=defined * np.minimum(1, (exceedances + 1) / (draws.n_boot + 1)),
        standard_error=defined * error,
        method=f"percentile {draws}",
        alpha=alpha,
        h=h,
        **draws.reported(),
    )
    return with_sign_bound(result, draws.n, alpha)


def stretch_for_few_blocks(draws: Draws, h: int, alpha: float) -> float:
    """A percentile interval takes its spread as known, and that spread runs low where blocks are few and cut often."""
    blocks = max(2, draws.n / draws.block_length)
    wider = Student(blocks - 1).critical(alpha) / Student().critical(alpha)
    return wider / math.sqrt(draws.share_kept(h) * (1 - 1 / blocks))


def allowed_exceedances(alpha: float, n_boot: int) -> int:
    """The most replicates that may reach the sample's statistic while (count + 1) / (n_boot + 1) is below alpha."""
    count = math.ceil(alpha * (n_boot + 1))
    while count >= 0 and (count + 1) / (n_boot + 1) >= alpha:
        count -= 1
    if count < 0:
        raise InputError(
            f"{n_boot:,} replicates cannot give a p-value below {alpha:.3g}. "
            f"Raise n_boot to at least {math.ceil(1 / alpha):,}; ten times that is better."
        )
    return count


def _extremes(
    influence: np.ndarray, deviation: np.ndarray, draws: Draws, simultaneous: bool, dtype: type
) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """Columns, with the highest and lowest replicate statistics that they are held against, (columns or 1, n_boot)."""
    highest, lowest = np.full((1, draws.n_boot), -np.inf), np.full((1, draws.n_boot), np.inf)
    for batch in column_batches(max(draws.n, draws.n_boot), influence.shape[1]):
        replicates = studentized(influence[:, batch] / deviation[batch], draws, dtype)
        if simultaneous:
            highest, lowest = np.maximum(highest, replicates.max(axis=1)), np.minimum(lowest, replicates.min(axis=1))
        else:
            replicates = np.ascontiguousarray(replicates.T)
            yield batch, replicates, replicates
    if simultaneous:
        yield slice(None), highest, lowest


def _largest(rows: np.ndarray, skipped: int) -> np.ndarray:
    """Each row's largest value once `skipped` larger ones are set aside."""
    return np.partition(rows, -1 - skipped, axis=1)[:, -1 - skipped]


def _reaching(rows: np.ndarray, levels: np.ndarray) -> np.ndarray:
    return np.count_nonzero(rows >= levels[:, None], axis=1)


def checked_settings(n: int, h: Any, alpha: Any, n_boot: Any, seed: Any) -> tuple[int, float, int, int]:
    """`h`, `alpha`, `n_boot` and `seed`, for n observations."""
    h = inputs.check_h(h, n, least=FEWEST_OBSERVATIONS, windows=FEWEST_WINDOWS)
    alpha, n_boot = inputs.check_alpha(alpha), inputs.check_n_boot(n_boot)
    allowed_exceedances(alpha, n_boot)
    return h, alpha, n_boot, inputs.check_count("seed", seed, 0)
