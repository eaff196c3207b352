"""The resampling engine: the stationary bootstrap of Politis and Romano (1994), without resampled copies.

A replicate is a row of blocks, each a start and a length on the circle of observations. A block's sum is the difference
of two prefix sums, so a replicate costs n / block_length steps. Everything here works on chunks that fit in the
processor's cache, and the draws depend only on `Draws`, so any number of columns can be run on the same replicates.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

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


@dataclass(frozen=True, slots=True)
class Draws:
    """The replicates of one bootstrap. A block length of 1 resamples single observations."""

    n: int
    block_length: float
    n_boot: int
    seed: int

    def __str__(self) -> str:
        blocks = f"stationary bootstrap, mean block length {self.block_length:,.1f}"
        return f"{'iid bootstrap' if self.block_length == 1 else blocks}, {self.n_boot:,} replicates"

    def blocks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Starts and lengths, [replicates, blocks], a chunk at a time. Empty blocks pad a row to the chunk's width."""
        generator = np.random.default_rng(self.seed)
        rows = max(1, min(int(CHUNK_BLOCKS * self.block_length / self.n), math.ceil(self.n_boot / 4)))
        for chunk, done in enumerate(range(0, self.n_boot, rows)):
            if chunk % REPLICATES_A_CUT == 0:
                cuts = self._cut(generator, rows)
            lengths = cuts[: self.n_boot - done]
            yield generator.integers(self.n, size=lengths.shape), lengths

    def indices(self, columns: int = 1) -> Iterator[np.ndarray]:
        """The rows that each replicate takes, [replicates, n], for statistics that need the whole sample."""
        rows = max(1, CHUNK_BYTES // (8 * self.n * columns))
        places = np.tile(np.arange(self.n), (rows, 1))
        circle = np.tile(np.arange(self.n), 2)
        for starts, lengths in self.blocks():
            if self.block_length == 1:
                yield from (starts[part] for part in slices(len(starts), rows))
                continue
            shifts = (starts - (lengths.cumsum(axis=1) - lengths)) % self.n
            for part in slices(len(starts), rows):
                taken = np.repeat(shifts[part].ravel(), lengths[part].ravel()).reshape(-1, self.n)
                taken += places[: len(taken)]
                yield circle.take(taken)

    def _cut(self, generator: np.random.Generator, rows: int) -> np.ndarray:
        """Geometric lengths, with the last of each row cut short so that the row adds up to n."""
        if self.block_length == 1:
            return np.ones((rows, self.n), dtype=np.int64)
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


def sum_deviation(centred: np.ndarray, block_length: float) -> np.ndarray:
    """The standard deviation of each column's sum over all possible replicates."""
    squares = [np.vecdot(root.T, root.T) for _, root in _covariance_roots(centred, block_length)]
    return np.sqrt(np.concatenate([np.empty(0), *squares]))


def sum_covariance(centred: np.ndarray, block_length: float) -> np.ndarray:
    """The covariance matrix of the columns' sums over all possible replicates."""
    roots = np.empty((len(centred) // 2 * 2 + 2, centred.shape[1]), order="F")
    for batch, root in _covariance_roots(centred, block_length):
        roots[:, batch] = root
    return roots.T @ roots


def _covariance_roots(centred: np.ndarray, block_length: float) -> Iterator[tuple[slice, np.ndarray]]:
    """Columns whose dot products are the covariances: Lemma 1 of Politis and Romano, in the frequency domain."""
    n = len(centred)
    lags = np.arange(n)
    kernel = (1 - lags / n) * np.exp(lags * math.log1p(-1 / block_length)) if block_length > 1 else 1.0 * (lags == 0)
    weights = np.maximum(0, 2 * np.fft.rfft(kernel).real - 1) / n
    weights[1 : (n + 1) // 2] *= 2
    weights[0] = 0
    for batch in column_batches(*centred.shape):
        spectrum = np.fft.rfft(np.ascontiguousarray(centred[:, batch].T))
        spectrum *= np.sqrt(weights)
        yield batch, spectrum.view(float).T


def prefix_sums(centred: np.ndarray, dtype: DTypeLike = np.float64) -> np.ndarray:
    """Running sums from zero. Centred data comes back to zero after n rows, so they repeat round the circle."""
    prefix = np.zeros(centred.shape, dtype)
    for batch in column_batches(*centred.shape):
        prefix[1:, batch] = centred[:-1, batch].cumsum(axis=0)
    return prefix


def block_sums(prefix: np.ndarray, draws: Draws) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each block's sums, [replicates, blocks, columns], and its length, [replicates, blocks]."""
    for starts, lengths in draws.blocks():
        ends = starts + lengths
        weights = lengths.astype(prefix.dtype)
        for part in slices(len(starts), max(1, CHUNK_BYTES // (starts.shape[1] * prefix[0].nbytes))):
            sums = prefix.take(ends[part], axis=0, mode="wrap")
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
    done = 0
    for sums, lengths in block_sums(prefix_sums(scaled, dtype), draws):
        rows = slice(done, done := done + len(sums))
        ones = np.ones(lengths.shape[1], dtype)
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
    """Each replicate's column sums, [n_boot, columns], when single rows are resampled."""
    n, columns = terms.shape
    if columns <= 4:
        terms, ones = np.ascontiguousarray(terms), np.ones(n)
        return np.concatenate([ones @ terms.take(rows, axis=0) for rows in draws.indices()])
    counts = (np.bincount(rows, minlength=n) for chunk in draws.indices() for rows in chunk)
    parts = slices(draws.n_boot, max(1, min(256, BATCH_BYTES // (8 * n))))
    return np.concatenate([np.fromiter(counts, np.dtype((float, n)), part.stop - part.start) @ terms for part in parts])
