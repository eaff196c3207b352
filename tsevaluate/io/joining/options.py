"""The choices that apply when tables are joined into one table."""

from dataclasses import dataclass
from numbers import Integral
from typing import Annotated, Any, Literal

from tsevaluate.errors import InputError
from tsevaluate.flags import Flag, Topic

Vintage = Literal["first", "latest"] | int  # or the number of periods after the first release
AbsentActuals = Literal["zero", "unknown"]
Totals = Literal["drop", "keep", "only"]

_MOST_DIGITS = 9  # of a number of steps; no calendar has more


def vintage_in_words(vintage: Vintage) -> str:
    named = {"first": "the first release", "latest": "the latest release"}
    return named.get(str(vintage), f"the value {vintage} periods after release")


@dataclass(frozen=True)
class JoinOptions:
    """The keywords of `load` that are not about reading one file."""

    h: Annotated[
        int | None, Flag(Topic.READING, "How many steps ahead a table with no origins was forecast.", name="--horizon")
    ] = None
    vintage: Annotated[
        Vintage | None, Flag(Topic.READING, "For revised actuals: first, latest, or periods after release.", takes=str)
    ] = None
    sort_quantiles: Annotated[bool, Flag(Topic.READING, "Sort quantiles that cross.")] = False
    absent_actuals: Annotated[
        AbsentActuals | None, Flag(Topic.READING, "What a time with no actual means, as in a sales export.")
    ] = None
    totals: Annotated[
        Totals | None,
        Flag(Topic.READING, "What to do with series that add up other series. They are dropped by default."),
    ] = None
    tags: Annotated[Any, Flag(Topic.READING, "The series at each level of a hierarchy, as JSON.", "FILE")] = None

    @property
    def release(self) -> Vintage:
        """The vintage to score against."""
        return "latest" if self.vintage is None else self.vintage

    def __post_init__(self) -> None:
        h, vintage = self.h, self.release
        if h is not None and not (
            isinstance(h, int | Integral) and not isinstance(h, bool) and 1 <= h <= 10**_MOST_DIGITS
        ):
            raise InputError(f"The horizon h must be a whole number of steps, 1 or more, not {h!r}.")
        if vintage not in ("first", "latest") and not (str(vintage).isdecimal() and len(str(vintage)) <= _MOST_DIGITS):
            raise InputError(f'The vintage must be "first", "latest" or a number of periods, not {vintage!r}.')
        if self.absent_actuals not in (None, "zero", "unknown"):
            raise InputError(f"Give --absent-actuals zero or --absent-actuals unknown, not {self.absent_actuals!r}.")
        if self.totals not in (None, "drop", "keep", "only"):
            raise InputError(f"Give --totals drop, --totals keep or --totals only, not {self.totals!r}.")
