"""A backtest's origins see ever longer starts of one window, so a sum over one can carry on from the one before."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tsevaluate.stats.forecasting.windows import Windows


@dataclass(frozen=True, eq=False)
class Prefixes:
    """The first so many steps of windows. Each ends with an observed value, and nothing later counts for it.

    They are numbered as `ends.ravel()`, and so is what is found for them.
    """

    windows: Windows
    ends: np.ndarray  # their lengths, with a row for each window, in which they never fall

    @classmethod
    def whole(cls, windows: Windows) -> Self:
        return cls(windows, windows.length[:, None])

    def __len__(self) -> int:
        return self.ends.size

    @property
    def length(self) -> np.ndarray:
        return self.ends.ravel()

    @cached_property
    def row(self) -> np.ndarray:
        """Each one's window."""
        return np.repeat(np.arange(len(self.ends)), self.ends.shape[1])

    @cached_property
    def count(self) -> np.ndarray:
        """How many values each has, without its gaps."""
        if not self.windows.has_gaps:
            return self.length
        return self.windows.observed.cumsum(axis=1)[self.row, self.length - 1]

    @property
    def positive(self) -> np.ndarray:
        return self._is_without(self.windows.values <= 0)

    @property
    def floor(self) -> np.ndarray:
        """The least that may be forecast: zero, after values that were never negative."""
        return np.where(self._is_without(self.windows.values < 0), 0.0, -np.inf)

    def _is_without(self, marked: np.ndarray) -> np.ndarray:
        return (self.ends <= np.where(marked.any(axis=1), marked.argmax(axis=1), self.windows.width)[:, None]).ravel()

    def additions(self, values: np.ndarray, earlier: int = 0) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each column of `ends`: the values that it adds to the one before, by window and step, and their count.

        `earlier` values stand in front of each addition, and zeros after it.
        """
        if earlier:
            values = np.pad(values, ((0, 0), (earlier, 0)))
        row_starts, start = np.arange(0, values.size, values.shape[1]), np.zeros(len(values), np.int64)
        for at, end in enumerate(self.ends.T):
            size = end - start
            steps = np.arange(earlier + max(size.max(), 1))
            added = values.take((row_starts + start)[:, None] + steps, mode="clip") if at else values[:, : len(steps)]
            yield added * (steps < earlier + size[:, None]) if earlier + size.min() < len(steps) else added, size
            start = end

    def line(self) -> tuple[np.ndarray, np.ndarray]:
        """The least-squares line through each: its value at the first step, and its slope."""
        steps, (sums, moments) = np.arange(float(self.windows.width)), np.empty((2, *self.ends.shape))
        for at, (added, _) in enumerate(self.additions(self.windows.values)):
            sums[:, at], moments[:, at] = added.sum(axis=1), added @ steps[: added.shape[1]]
        moments[:, 1:] += self.ends[:, :-1] * sums[:, 1:]
        n = self.length.astype(float)
        mean, middle = sums.cumsum(axis=1).ravel() / n, (n - 1) / 2
        slope = (moments.cumsum(axis=1).ravel() - n * middle * mean) / np.maximum(n * (n * n - 1) / 12, 0.5)
        return mean - slope * middle, slope
