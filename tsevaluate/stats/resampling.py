"""The resampling engine: the stationary and circular bootstraps of Politis and Romano, without resampled copies.

A replicate is a row of blocks, each a start and a length on the circle of observations. A block's sum is the difference
of two prefix sums, so a replicate costs n / block_length steps. Everything here works on chunks that fit in the
processor's cache, and the draws depend only on `Draws`, so any number of columns can be run on the same replicates.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

CHUNK_BLOCKS = 2**14
CHUNK_BYTES = 2**18
BATCH_BYTES = 2**25
WIDEST_BATCH = 256

# Cutting n into geometric lengths costs more than the rest of a replicate, so one cut serves several, each with starts
# of its own. Every replicate is still an exact draw, and the simulation error of a p-value barely moves.
REPLICATES_A_CUT = 16

# A replicate whose variance is below this share of the sample's has none: what is left is rounding.
NO_VARIANCE = 1e-5
# Tests of many models work in single precision, since only the replicates' ranks matter. Ties count against the sample.
SINGLE_PRECISION_TIES = 1 - 1e-5


@dataclass(frozen=True, slots=True)
class Draws:
    """The replicates of one bootstrap. A block length of 1 resamples single observations.

    Lengths are geometric, or with `even` as equal as n allows (the circular bootstrap). Tests of the best of many
    need even ones: geometric lengths leave some replicates with one long block and almost no variance, those decide
    the maximum, and the test then finds next to nothing.
    """

    n: int
    block_length: float
    n_boot: int
    seed: int
    even: bool = False

    def __str__(self) -> str:
        blocks = f"{'circular' if self.even else 'stationary'} bootstrap, mean block length {self.block_length:,.1f}"
        return f"{'iid bootstrap' if self.block_length == 1 else blocks}, {self.n_boot:,} replicates"

    def reported(self) -> dict[str, Any]:
        """The fields that a result repeats."""
        return {"n": self.n, "block_length": self.block_length, "n_boot": self.n_boot, "seed": self.seed}

    def kernel(self) -> np.ndarray:
        """For each lag, the share of a replicate's rows whose block runs on for that many more."""
        lags = np.arange(self.n)
        if self.even or self.block_length == 1:
            lengths, counts = np.unique(self.even_lengths(), return_counts=True)
            return counts @ np.maximum(0, lengths[:, None] - lags) / self.n
        return (1 - lags / self.n) * np.exp(lags * math.log1p(-1 / self.block_length))

    def share_kept(self, h: int) -> float:
        """The share of a sum's variance that survives the cuts between blocks, in a moving average of h terms."""
        correlations = 1 - np.arange(h) / h
        return float((2 * self.kernel()[:h] @ correlations - 1) / h) if h > 1 else 1.0

    def blocks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Starts and lengths, [replicates, blocks], a chunk at a time. Empty blocks pad a row to the chunk's width."""
        generator = np.random.default_rng(self.seed)
        rows = max(1, min(int(CHUNK_BLOCKS * self.block_length / self.n), math.ceil(self.n_boot / 4)))
        for chunk, done in enumerate(range(0, self.n_boot, rows)):
            if not chunk or (chunk % REPLICATES_A_CUT == 0 and not self.even and self.block_length > 1):
                cuts = self._cut(generator, rows)
            lengths = cuts[: self.n_boot - done]
            yield generator.integers(self.n, size=lengths.shape), lengths

    def indices(self, columns: int = 1) -> Iterator[np.ndarray]:
        """The rows that each replicate takes, [replicates, n], for statistics that need the whole sample."""
        rows = max(1, CHUNK_BYTES // (8 * self.n * columns))
        places = np.tile(np.arange(self.n), (rows, 1))
        circle = np.tile(np.arange(self.n), 2)
        for starts, lengths in self.blocks():
            shifts = (starts - (lengths.cumsum(axis=1) - lengths)) % self.n
            for part in slices(len(starts), rows):
                taken = np.repeat(shifts[part].ravel(), lengths[part].ravel()).reshape(-1, self.n)
                taken += places[: len(taken)]
                yield circle.take(taken)

    def even_lengths(self) -> np.ndarray:
        count = max(2, round(self.n / self.block_length))
        return self.n // count + (np.arange(count) < self.n % count)

    def _cut(self, generator: np.random.Generator, rows: int) -> np.ndarray:
        """Rows of lengths that add up to n. The last geometric length is cut short."""
        if self.even or self.block_length == 1:
            return np.tile(self.even_lengths(), (rows, 1))
        expected = self.n / self.block_length
        width = math.ceil(expected + 4 * math.sqrt(expected) + 2)
        scale = -1 / math.log1p(-1 / self.block_length)
        ends = np.zeros((rows, 1), dtype=np.int64)
        while ends[:, -1].min() < self.n:
            more = (generator.standard_exponential((rows, width)) * scale).astype(np.int64) + 1
            ends = np.hstack([ends, ends[:, -1:] + more.cumsum(axis=1)])
        needed = np.searchsorted(ends.min(axis=0), self.n) + 1
        return np.diff(np.minimum(ends[:, :needed], self.n), axis=1)


def slices(size: int, step: int) -> Iterator[slice]:
    return (slice(start, min(start + step, size)) for start in range(0, size, step))


def column_batches(n: int, columns: int) -> Iterator[slice]:
    """Runs of columns, of about equal width, narrow enough that working copies of them stay small."""
    widest = min(WIDEST_BATCH, max(1, BATCH_BYTES // (8 * n)))
    return slices(columns, math.ceil(columns / math.ceil(columns / widest)) if columns else 1)


def sum_deviation(centred: np.ndarray, draws: Draws) -> np.ndarray:
    """The standard deviation of each column's sum over all possible replicates."""
    squares = [np.vecdot(root.T, root.T) for _, root in _covariance_roots(centred, draws)]
    variance, plain = np.concatenate([np.empty(0), *squares]), np.einsum("ij,ij->j", centred, centred)
    # A repeating pattern can cancel in every even block. That is an accident, not a series that never varies.
    return np.sqrt(np.where(variance > 1e-12 * plain, variance, plain))


def sum_covariance(centred: np.ndarray, draws: Draws) -> np.ndarray:
    """The covariance matrix of the columns' sums over all possible replicates."""
    roots = np.empty((len(centred) // 2 * 2 + 2, centred.shape[1]), order="F")
    for batch, root in _covariance_roots(centred, draws):
        roots[:, batch] = root
    return roots.T @ roots


def _covariance_roots(centred: np.ndarray, draws: Draws) -> Iterator[tuple[slice, np.ndarray]]:
    """Columns whose dot products are the covariances: Lemma 1 of Politis and Romano, in the frequency domain."""
    n = len(centred)
    weights = np.maximum(0, 2 * np.fft.rfft(draws.kernel()).real - 1) / n
    weights[1 : (n + 1) // 2] *= 2
    weights[0] = 0
    for batch in column_batches(*centred.shape):
        spectrum = np.fft.rfft(np.ascontiguousarray(centred[:, batch].T))
        spectrum *= np.sqrt(weights)
        yield batch, spectrum.view(float).T


def prefix_sums(centred: np.ndarray, dtype: DTypeLike, order: Any = np.s_[:]) -> np.ndarray:
    """Running sums from zero. Centred data comes back to zero after n rows, so they repeat round the circle."""
    carried = np.zeros(centred.shape[1])
    prefix = np.zeros((len(centred), len(carried[order])), dtype)
    for rows in slices(len(centred) - 1, max(1, CHUNK_BYTES // centred[0].nbytes)):
        running = centred[rows].cumsum(axis=0) + carried
        prefix[1:][rows], carried = running[:, order], running[-1]
    return prefix


def block_sums(prefix: np.ndarray, draws: Draws, room: float) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each block's sums, [replicates, blocks, columns], and its length, [replicates, blocks], in `room` bytes."""
    n = len(prefix)
    if draws.even:  # only two lengths occur, so every block that can be drawn is summed beforehand
        shorter = draws.even_lengths().min()
        summed = prefix.take(np.arange(n) + shorter + np.array([[0], [1]]), axis=0, mode="wrap")
        summed -= prefix
    for starts, lengths in draws.blocks():
        places = starts + (n * (lengths - shorter) if draws.even else lengths)
        weights = lengths.astype(prefix.dtype)
        for part in slices(len(starts), max(1, int(room) // (starts.shape[1] * prefix[0].nbytes))):
            if draws.even:
                sums = summed.reshape(2 * n, -1).take(places[part], axis=0)
            else:
                sums = prefix.take(places[part], axis=0, mode="wrap")
                sums -= prefix.take(starts[part], axis=0, mode="wrap")
            yield sums, weights[part]


def studentized(scaled: np.ndarray, draws: Draws, dtype: DTypeLike = np.float64) -> np.ndarray:
    """Each replicate's sum over its own standard error, [n_boot, columns].

    `scaled` is centred and divided by `sum_deviation`. A replicate's variance is the sum of its squared block sums,
    each taken about the replicate's own mean (Götze and Künsch, 1996).
    """
    n, columns = scaled.shape
    total, moment, squares = np.empty((3, draws.n_boot, columns), dtype)
    length_squares = np.empty((draws.n_boot, 1), dtype)
    done, all_ones = 0, np.ones(n, dtype)
    for sums, lengths in block_sums(prefix_sums(scaled, dtype), draws, 2 * CHUNK_BYTES):
        rows, ones = slice(done, done := done + len(sums)), all_ones[: lengths.shape[1]]
        np.vecdot(lengths, lengths, out=length_squares[rows, 0])
        if columns == 1:  # dot products of rows: twice as fast as a stack of one-column matrices
            flat = sums[:, :, 0]
            np.vecdot(flat, ones, out=total[rows, 0])
            np.vecdot(flat, lengths, out=moment[rows, 0])
            np.vecdot(flat, flat, out=squares[rows, 0])
        else:
            np.matmul(ones, sums, out=total[rows])
            np.matmul(lengths[:, None], sums, out=moment[rows, None])
            np.matmul(ones, np.square(sums, out=sums), out=squares[rows])
    for rows in slices(draws.n_boot, max(1, CHUNK_BYTES // total[0].nbytes)):
        mean = total[rows] / n
        variance = squares[rows] + mean * (mean * length_squares[rows] - 2 * moment[rows])
        # In sparse data a replicate can miss every event. It borrows the sample's variance, which is 1.
        variance[variance < NO_VARIANCE] = 1
        total[rows] /= np.sqrt(variance)
    return total


def resampled_sums(terms: np.ndarray, draws: Draws) -> np.ndarray:
    """Each replicate's column sums, [n_boot, columns], when single rows are resampled.

    Drawing how often each row is taken costs far more than adding the rows up. So one draw serves several replicates,
    laid each time one place further round a shuffled circle of the rows. Each of them is still an exact draw.
    """
    n, generator = len(terms), np.random.default_rng(draws.seed)
    turns = min(REPLICATES_A_CUT, math.ceil(n / 8))
    circle = terms[np.resize(generator.permutation(n), n + turns)]
    sums = np.empty((math.ceil(draws.n_boot / turns), turns, terms.shape[1]))
    for part in slices(len(sums), max(1, terms.shape[1] * CHUNK_BYTES // (8 * n))):
        drawn = generator.integers(n, size=(part.stop - part.start, n))
        drawn += np.arange(0, drawn.size, n)[:, None]
        counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(-1, n).astype(float)
        for turn in range(turns):
            sums[part, turn] = counts @ circle[turn : turn + n]
    return sums.reshape(-1, terms.shape[1])[: draws.n_boot]
