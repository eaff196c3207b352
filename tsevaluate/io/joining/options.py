"""The choices that apply when sheets are joined into one table."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from tsevaluate.errors import InputError

Vintage = str | int  # "first", "latest", or the number of periods after the first release
AbsentActuals = Literal["zero", "unknown"]
Totals = Literal["drop", "keep", "only"]


@dataclass(frozen=True)
class JoinOptions:
    """The keywords of `load` that are not about reading one file."""

    h: int | None = None
    vintage: Vintage = "latest"
    sort_quantiles: bool = False
    absent_actuals: AbsentActuals | None = None  # None asks, where the values leave it open
    totals: Totals | None = None  # None drops them
    tags: Any = None  # the series ids at each level of a hierarchy, or a JSON file of those

    def __post_init__(self) -> None:
        h, vintage = self.h, self.vintage
        if h is not None and not (isinstance(h, int | np.integer) and not isinstance(h, bool) and 1 <= h <= 10**9):
            raise InputError(f"The horizon h must be a whole number of steps, 1 or more, not {h!r}.")
        if vintage not in ("first", "latest") and not (str(vintage).isdecimal() and len(str(vintage)) < 10):
            raise InputError(f'The vintage must be "first", "latest" or a number of periods, not {vintage!r}.')
        if self.absent_actuals not in (None, "zero", "unknown"):
            raise InputError(f"Give --absent-actuals zero or --absent-actuals unknown, not {self.absent_actuals!r}.")
        if self.totals not in (None, "drop", "keep", "only"):
            raise InputError(f"Give --totals drop, --totals keep or --totals only, not {self.totals!r}.")
