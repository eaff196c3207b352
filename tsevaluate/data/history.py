"""What was known about each series, and when."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tsevaluate.data.codes import group, in_order, missing_in
from tsevaluate.parallel.threads import cached_property


@dataclass(frozen=True, eq=False)
class History:
    """Observed values, sorted by track and time, with none missing or repeated.

    A track is a series. Where values were revised, it is a series as it stood at one of the origins in `revisions`.
    """

    track: np.ndarray
    time: np.ndarray
    value: np.ndarray
    n_tracks: int
    revisions: np.ndarray | None = None

    @classmethod
    def of(cls, track: np.ndarray, time: np.ndarray, value: np.ndarray, n_tracks: int) -> "History":
        """From rows in any order. Missing values are left out, and the first of several values for a time is kept."""
        if (missing := missing_in(value)) is not None:
            track, time, value = track[~missing], time[~missing], value[~missing]
        if in_order([track, time]):
            return cls(track, time, value, n_tracks)
        first = int(time.min())
        span = int(time.max()) - first + 1
        if n_tracks * span > 2 * len(value):
            rows, _ = group([track, time])
            return cls(track[rows], time[rows], value[rows], n_tracks)
        slots = track * span
        slots += time
        slots -= first
        grid = np.full(n_tracks * span, np.nan)
        grid[slots[::-1]] = value[::-1]
        axes = np.arange(n_tracks)[:, None], np.arange(first, first + span)
        track, time = (axis.copy().ravel() for axis in np.broadcast_arrays(*axes))
        return cls.of(track, time, grid, n_tracks) if np.isnan(grid.max()) else cls(track, time, grid, n_tracks)

    def __len__(self) -> int:
        return len(self.value)

    def tracks(self, series: np.ndarray, origin: np.ndarray) -> np.ndarray:
        """The track that a forecaster of each series saw at each origin."""
        if self.revisions is None:
            return series
        return series * len(self.revisions) + np.maximum(np.searchsorted(self.revisions, origin, "right") - 1, 0)

    @cached_property
    def bounds(self) -> np.ndarray:
        """Track k holds positions `bounds[k]` up to `bounds[k + 1]`."""
        return np.searchsorted(self.track, np.arange(self.n_tracks + 1))

    @cached_property
    def first_times(self) -> np.ndarray:
        """The time of each track's first value. A track with none starts after everything."""
        starts, times = self.bounds[:-1], np.full(self.n_tracks, 2**62)
        filled = starts < self.bounds[1:]
        times[filled] = self.time[starts[filled]]
        return times

    def upto(self, track: np.ndarray, step: np.ndarray) -> np.ndarray:
        """The position just past each track's last value at or before `step`."""
        shift, edges, slots = self._grid
        slot = step + shift.take(track)
        np.maximum(slot, edges.take(track), out=slot)
        np.minimum(slot, edges[1:].take(track), out=slot)
        if slots is None:
            return slot
        return slots.take(slot) if len(slots) > len(self) else np.searchsorted(slots, slot)

    def find(self, track: np.ndarray, step: np.ndarray) -> np.ndarray:
        """The position of each track's value at exactly `step`, or -1."""
        shift, edges, slots = self._grid
        if slots is None:  # no gaps
            position = (shift - 1).take(track)
            position += step
            position[(position < edges.take(track)) | (position >= edges[1:].take(track))] = -1
            return position
        last = self.upto(track, step) - 1
        if len(self):
            last[(self.time.take(last) != step) | (self.track.take(last) != track)] = -1
        return last

    def at(self, track: np.ndarray, step: np.ndarray) -> np.ndarray:
        """Each track's value at exactly `step`, or NaN."""
        return self.values_at(self.find(track, step))

    def covers(self, first: int, last: int) -> bool:
        """Whether every track has a value at every step from `first` to `last`."""
        start, end = self.bounds[:-1], self.bounds[1:]
        if self.has_gaps or (start == end).any():
            return False
        return bool(self.time[start].max() <= first and self.time[end - 1].min() >= last)

    @property
    def has_gaps(self) -> bool:
        return self._grid[2] is not None

    def lagged(self, steps: int) -> np.ndarray:
        """For each position, its track's value `steps` earlier, or NaN."""
        if self.has_gaps or steps >= len(self):
            return self.at(self.track, self.time - steps)
        values = np.concatenate([np.full(steps, np.nan), self.value[:-steps]])
        values[steps:][self.track[steps:] != self.track[:-steps]] = np.nan
        return values

    def values_at(self, positions: np.ndarray) -> np.ndarray:
        """The value at each position, or NaN where that is negative."""
        values = self.value.take(positions, mode="clip") if len(self) else np.empty(positions.shape)
        values[positions < 0] = np.nan
        return values

    def running_sum(self, values: np.ndarray) -> np.ndarray:
        """Sums from the start of each track. They restart, so that a large series cannot round away a small one."""
        sizes = np.diff(self.bounds)
        if sizes.min() == sizes.max():
            return values.reshape(len(sizes), sizes[0]).cumsum(axis=1).ravel()
        frame = pl.DataFrame({"track": pl.Series(self.track).set_sorted(), "value": values})
        return frame.select(pl.col("value").cum_sum().over("track")).to_series().to_numpy()

    def from_first_sale(self) -> "History":
        """Without the zeros that come before each track's first other value."""
        keep = self.running_sum(np.abs(self.value)) > 0
        return History(self.track[keep], self.time[keep], self.value[keep], self.n_tracks, self.revisions)

    @cached_property
    def _grid(self) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Lay the tracks' spans end to end, a slot a step, so that a look-up is arithmetic.

        With gaps, a table gives the values before each slot. Where that table would be huge (one mistyped year), the
        values' slots are searched instead.
        """
        times, start, end = self.time if len(self) else np.zeros(1, np.int64), self.bounds[:-1], self.bounds[1:]
        start = np.minimum(start, len(times) - 1)
        edges = np.append(0, np.cumsum(np.where(np.diff(self.bounds), times[end - 1] - times[start] + 1, 0)))
        shift = edges[:-1] - times[start] + 1
        if edges[-1] == len(self):
            return shift, edges, None
        slots = self.time + shift[self.track] - 1
        if edges[-1] > 4 * len(self):
            return shift, edges, slots
        return shift, edges, np.bincount(slots + 1, minlength=edges[-1] + 1).cumsum()
