"""Ranks, quantiles and regressions across the assets of each date. Rows are dates, and NaN is an asset left out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

FEWEST_RANKED = 3  # assets
_ROUNDING = 1e-10  # a residual this small, as a share of the date's largest value, is none


@dataclass(frozen=True, eq=False)
class Ranks:
    """Each asset's place on its date, from 0. Ties share the places from `first` to `last`."""

    first: np.ndarray
    last: np.ndarray
    present: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Ranks":
        present, width = ~np.isnan(values), values.shape[1]
        filled = np.where(present, values, np.inf)
        order = filled.argsort(axis=1) + width * np.arange(len(values))[:, None]
        ordered, places = filled.ravel()[order], np.arange(width, dtype=np.int32)
        starts = np.ones(values.shape, bool)
        starts[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
        ends = np.roll(starts, -1, axis=1)
        first, last = np.empty((2, values.size), np.int32)
        first[order] = np.maximum.accumulate(np.where(starts, places, 0), axis=1)
        last[order] = np.minimum.accumulate(np.where(ends, places, width)[:, ::-1], axis=1)[:, ::-1]
        return cls(first.reshape(values.shape), last.reshape(values.shape), present)

    def centred(self) -> np.ndarray:
        """Twice the ranks, about each date's mean. An absent asset has 0."""
        return np.where(self.present, self.first + self.last - (self.present.sum(axis=1, keepdims=True) - 1.0), 0.0)

    def quantiles(self, count: int) -> np.ndarray:
        """Each asset's quantile, from 0, as `pandas.qcut` cuts them. It is -1 if absent, or if its date has too few.

        Ties stay together. Where they would leave a quantile empty, they go by their middle rank.
        """
        assets = self.present.sum(axis=1, keepdims=True)
        counted = self.present & (assets >= count)

        def cut(twice_the_rank: np.ndarray) -> np.ndarray:
            """ceil(rank / highest rank * count) - 1, in whole numbers, so that no rounding moves an asset."""
            above = (twice_the_rank.astype(np.int64) * count - 1) // np.maximum(2 * (assets - 1), 1)
            return np.where(counted, np.maximum(above, 0), -1)

        codes = cut(2 * self.first)
        gapped = (sums_by(codes, count) == 0).any(axis=1, keepdims=True) & (assets >= count)
        return np.where(gapped, cut(self.first + self.last), codes) if gapped.any() else codes


def rank_ic(signal: Ranks, outcomes: np.ndarray) -> np.ndarray:
    """Spearman's correlation by date, given outcomes for the signal's assets. NaN for too few, or where all tie."""
    a, b = signal.centred(), Ranks.of(outcomes).centred()
    spread = np.sqrt(np.vecdot(a, a) * np.vecdot(b, b))
    return np.vecdot(a, b) / np.where((spread > 0) & (signal.present.sum(axis=1) >= FEWEST_RANKED), spread, np.nan)


def sums_by(codes: np.ndarray, count: int, values: np.ndarray | None = None) -> np.ndarray:
    """Date by code: the sum of the values, or else the number of assets. A code of -1 is left out."""
    cells = codes + 1 + (count + 1) * np.arange(len(codes))[:, None]
    sums = np.bincount(cells.ravel(), None if values is None else values.ravel(), len(codes) * (count + 1))
    return sums.reshape(len(codes), count + 1)[:, 1:]


def means_by(codes: np.ndarray, count: int, values: np.ndarray) -> np.ndarray:
    members = sums_by(codes, count)
    return sums_by(codes, count, values) / np.where(members > 0, members, np.nan)


def residuals(values: np.ndarray, groups: np.ndarray, exposures: Sequence[np.ndarray]) -> np.ndarray:
    """What a regression on the groups and exposures leaves, date by date. An asset in group -1 is left out."""
    counted = groups >= 0

    def within_groups(own: np.ndarray) -> np.ndarray:
        means = means_by(groups, int(groups.max()) + 1, own)
        return np.where(counted, own - np.take_along_axis(means, np.maximum(groups, 0), axis=1), 0.0)

    def beyond_rounding(rest: np.ndarray, whole: np.ndarray) -> np.ndarray:
        size = np.abs(np.where(counted, whole, 0)).max(axis=1, keepdims=True)
        return np.where(np.abs(rest) > _ROUNDING * size, rest, 0.0)

    directions: list[np.ndarray] = []  # the exposures, made orthonormal on each date

    def unexplained(own: np.ndarray) -> np.ndarray:
        rest = within_groups(own)
        for direction in directions:
            rest -= direction * np.vecdot(direction, rest)[:, None]
        return beyond_rounding(rest, own)

    for exposure in exposures:
        rest = unexplained(exposure)
        length = np.linalg.norm(rest, axis=1, keepdims=True)
        directions.append(rest / np.where(length > 0, length, 1))
    return np.where(counted, unexplained(values), np.nan)
