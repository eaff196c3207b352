"""What joining finds out, and only the whole table can settle."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import permutations

import numpy as np

from tsevaluate.data.calendar import Calendar
from tsevaluate.data.codes import expand_ranges
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.errors import InputError
from tsevaluate.io.joining.absent import Holes, Unsold, refuse_dropped_zeros, refuse_open_question
from tsevaluate.io.joining.options import JoinOptions

_SAMPLED_ROWS = 2048  # to tell whether a table is sorted by series
_MUCH_VOLUME = 0.25  # of the forecasts; new items and delisted ones seldom make up so much
_CLEARLY_AHEAD = 0.95  # of another model's error; a closer pair changes places by chance
_WIDEST_STRIDE = 256  # series are chosen by the last byte of their codes
_CHECKED_ROWS = 200_000  # of a larger table, some whole series stand for the rest


@dataclass(frozen=True)
class Extent:
    """What a part of a large table must know of the whole."""

    calendar: Calendar
    history: tuple[int, int] | None  # the first and the last time with a value
    actuals: tuple[int, int] | None  # likewise, of those beside the forecasts


@dataclass(frozen=True)
class Strangers:
    """The series that only the forecasts have, and those that only the history has."""

    forecasts: tuple[float, float] = (0, 0)  # their volume, and that of all series
    actuals: tuple[float, float] = (0, 0)
    in_forecasts: str = ""  # one of them
    in_actuals: str = ""

    @classmethod
    def total(cls, parts: Sequence["Strangers"]) -> "Strangers":
        forecasts, actuals = np.sum([(part.forecasts, part.actuals) for part in parts], axis=0)
        examples = max(part.in_forecasts for part in parts), max(part.in_actuals for part in parts)
        return cls(tuple(forecasts), tuple(actuals), *examples)

    def refuse_changed_ids(self, name: str) -> None:
        """Much of the forecasts has no actuals, and much of the actuals no forecasts: they may be the same series."""
        if all(lone > _MUCH_VOLUME * whole for lone, whole in (self.forecasts, self.actuals)):
            raise InputError(
                f'{name} lacks series such as "{self.in_forecasts}", which make up '
                f"{self.forecasts[0] / self.forecasts[1]:.0%} of the forecasts, and has others such as "
                f'"{self.in_actuals}". If ids have changed, use the same in both. If not, add '
                "--absent-actuals unknown, or zero if they never sold."
            )


@dataclass(frozen=True)
class Findings:
    in_actuals: Holes = field(default_factory=Holes)
    in_rows: Holes = field(default_factory=Holes)
    unsold: Unsold = field(default_factory=Unsold)
    actuals_name: str = ""
    stated_horizon: int | None = None  # the longest, where `h` was given though every table has origins
    strangers: Strangers = field(default_factory=Strangers)
    # By model: against the first release, and against the latest.
    errors_by_release: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def total(cls, parts: Sequence["Findings"]) -> "Findings":
        errors: dict[str, np.ndarray] = {}
        for part in parts:
            errors |= {model: errors.get(model, 0) + own for model, own in part.errors_by_release.items()}
        return cls(
            Holes.total([part.in_actuals for part in parts]),
            Holes.total([part.in_rows for part in parts]),
            Unsold.total([part.unsold for part in parts]),
            parts[0].actuals_name,
            max((part.stated_horizon for part in parts if part.stated_horizon), default=None),
            Strangers.total([part.strangers for part in parts]),
            errors,
        )

    def settle(self, options: JoinOptions, name: str) -> None:
        """Refuse what the options contradict, or leave open."""
        if self.stated_horizon not in (None, options.h):
            raise InputError(
                f"{name} says when each forecast was made, up to {self.stated_horizon} steps ahead, so "
                f"--horizon {options.h} cannot apply. Remove it: it is for tables with no origins."
            )
        self.strangers.refuse_changed_ids(self.actuals_name)
        self._refuse_open_vintage()
        self.unsold.refuse_as_zero(self.actuals_name)
        refuse_open_question(self.in_actuals, self.actuals_name)
        refuse_dropped_zeros(self.in_rows, name)

    def _refuse_open_vintage(self) -> None:
        """Nothing in a table says which release its forecasts aimed at. Ask where that settles which is better."""
        for (one, errors), (other, others) in permutations(self.errors_by_release.items(), 2):
            if errors[0] < _CLEARLY_AHEAD * others[0] and others[1] < _CLEARLY_AHEAD * errors[1]:
                raise InputError(
                    f'The actuals in {self.actuals_name} were revised: "{one}" is closer to their first release, and '
                    f'"{other}" to the latest. Say which counts, with --vintage first or --vintage latest.'
                )


def some_series(table: Forecasts) -> Forecasts:
    """All of a small table. Of a large one, every so many series, whole."""
    if len(table) <= _CHECKED_ROWS or table.n_series == 1:
        return table
    stride = min(1 << (2 * len(table) // _CHECKED_ROWS).bit_length(), _WIDEST_STRIDE)  # a power of two
    sample = table.series[:: len(table) // _SAMPLED_ROWS]
    if (np.diff(sample) >= 0).all():  # sorted, so each series can be looked up
        chosen = np.arange(sample[0], table.n_series, stride)
        starts, stops = np.searchsorted(table.series, [chosen, chosen + 1])
        return table.at(expand_ranges(starts, np.maximum(stops - starts, 0))[1])  # a few rows may be out of order
    low_bits = table.series.astype(np.uint8) & np.uint8(stride - 1)
    return table.at(np.flatnonzero(low_bits == low_bits[0]))
