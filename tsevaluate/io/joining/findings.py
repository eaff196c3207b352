"""What joining finds out, and only the whole table can settle."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tsevaluate.data.calendar import Calendar
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.errors import InputError
from tsevaluate.io.joining.absent import Holes, Unsold, refuse_dropped_zeros, refuse_open_question
from tsevaluate.io.joining.options import JoinOptions

_SAMPLED_ROWS = 2048  # to tell whether a table is sorted by series
_WIDEST_STRIDE = 256  # series are chosen by the last byte of their codes
_CHECKED_ROWS = 200_000  # of a larger table, some whole series stand for the rest


@dataclass(frozen=True)
class Extent:
    """What a part of a large table must know of the whole."""

    calendar: Calendar
    history: tuple[int, int] | None  # the first and the last time with a value
    actuals: tuple[int, int] | None  # likewise, of those beside the forecasts


@dataclass(frozen=True)
class Findings:
    in_actuals: Holes
    in_rows: Holes
    unsold: Unsold
    actuals_name: str
    stated_horizon: int | None = None  # the longest, where `h` was given though every table has origins

    @classmethod
    def total(cls, parts: Sequence["Findings"]) -> "Findings":
        return cls(
            Holes.total([part.in_actuals for part in parts]),
            Holes.total([part.in_rows for part in parts]),
            Unsold.total([part.unsold for part in parts]),
            parts[0].actuals_name,
            max((part.stated_horizon for part in parts if part.stated_horizon), default=None),
        )

    def settle(self, options: JoinOptions, name: str) -> None:
        """Refuse what the options contradict, or leave open."""
        if self.stated_horizon not in (None, options.h):
            raise InputError(
                f"{name} says when each forecast was made, up to {self.stated_horizon} steps ahead, so "
                f"--horizon {options.h} cannot apply. Remove it: it is for tables with no origins."
            )
        self.unsold.refuse_as_zero(self.actuals_name)
        refuse_open_question(self.in_actuals, self.actuals_name)
        refuse_dropped_zeros(self.in_rows, name)


def some_series(table: Forecasts) -> Forecasts:
    """All of a small table. Of a large one, every so many series, whole."""
    if len(table) <= _CHECKED_ROWS or table.n_series == 1:
        return table
    stride = min(1 << (2 * len(table) // _CHECKED_ROWS).bit_length(), _WIDEST_STRIDE)  # a power of two
    sample = table.series[:: len(table) // _SAMPLED_ROWS]
    if (np.diff(sample) >= 0).all():  # sorted, so each series can be looked up
        chosen = np.arange(sample[0], table.n_series, stride)
        starts, stops = np.searchsorted(table.series, [chosen, chosen + 1])
        lengths = stops - starts
        return table.at(np.repeat(stops - lengths.cumsum(), lengths) + np.arange(lengths.sum()))
    low_bits = table.series.astype(np.uint8) & np.uint8(stride - 1)
    return table.at(np.flatnonzero(low_bits == low_bits[0]))
