"""What the models take: a matrix of training windows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Windows:
    """A row for each training window, oldest value first. A row begins and ends with an observed value.

    Gaps hold a straight line between their neighbours, and rows are padded with zeros to one width.
    """

    values: np.ndarray
    observed: np.ndarray  # false in gaps and in the padding
    length: np.ndarray
    season: int

    @classmethod
    def of(cls, values: np.ndarray, length: np.ndarray, season: int) -> Self:
        """From rows with NaN in their gaps. What lies past a row's length is ignored."""
        inside = np.arange(values.shape[1]) < length[:, None]
        season = season if season < values.shape[1] else 1
        return cls(values, inside & ~np.isnan(values), length, season).holding(values)

    def __len__(self) -> int:
        return len(self.length)

    def at(self, rows: np.ndarray) -> Self:
        return replace(self, values=self.values[rows], observed=self.observed[rows], length=self.length[rows])

    def padded(self, steps: int) -> Self:
        values, observed = (np.pad(matrix, ((0, 0), (0, steps))) for matrix in (self.values, self.observed))
        return replace(self, values=values, observed=observed)

    def holding(self, values: np.ndarray) -> Self:
        """The same windows with other observed values."""
        values = np.where(self.observed, values, 0.0)
        if self.has_gaps:
            gaps, known = np.flatnonzero(self.inside & ~self.observed), np.flatnonzero(self.observed)
            values.put(gaps, np.interp(gaps, known, values.take(known)))
        return replace(self, values=values)

    @property
    def width(self) -> int:
        return self.values.shape[1]

    @cached_property
    def inside(self) -> np.ndarray:
        """False in the padding."""
        return np.arange(self.width) < self.length[:, None]

    @cached_property
    def count(self) -> np.ndarray:
        """How many values each window has, without its gaps."""
        return np.count_nonzero(self.observed, axis=1)

    @property
    def has_gaps(self) -> bool:
        return bool(np.count_nonzero(self.observed) < self.length.sum())

    @property
    def last(self) -> np.ndarray:
        return self.values[np.arange(len(self)), self.length - 1]

    def changes(self) -> np.ndarray:
        """Each value less the one before it, and zero for the first."""
        changes, values = np.empty(self.values.shape), self.values.ravel()
        np.subtract(values[1:], values[:-1], out=changes.ravel()[1:])
        changes[:, 0] = 0
        return changes

    def usual_change(self) -> np.ndarray:
        """The mean absolute change from step to step, or 1 where there is none. It serves as a window's unit."""
        change = np.vecdot(np.abs(np.diff(self.values)), self.inside[:, 1:]) / self.length
        return np.where(change > 0, change, 1)
