"""What joining finds out, and only the whole table can settle."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tsevaluate.data.absent import Holes, refuse_dropped_zeros, refuse_open_question
from tsevaluate.data.calendar import Calendar
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.data.join_options import JoinOptions
from tsevaluate.errors import InputError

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
    actuals_name: str
    stated_horizon: int | None  # the longest, where `h` was given though every sheet has origins

    @classmethod
    def total(cls, parts: Sequence["Findings"]) -> "Findings":
        return cls(
            Holes.total([part.in_actuals for part in parts]),
            Holes.total([part.in_rows for part in parts]),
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
        refuse_open_question(self.in_actuals, self.actuals_name)
        refuse_dropped_zeros(self.in_rows, name)


def some_series(table: Forecasts) -> Forecasts:
    """All of a small table. Of a large one, every so many series, whole."""
    count = max(1, table.n_series * _CHECKED_ROWS // len(table))
    if count >= table.n_series:
        return table
    stride = 1 << (table.n_series // count).bit_length()  # a power of two, so that the low bits choose
    low_bits = table.series.astype(np.uint16) & np.uint16(min(stride, 2**16) - 1)
    rows = np.flatnonzero(low_bits == low_bits[0])
    return table.at(rows)
