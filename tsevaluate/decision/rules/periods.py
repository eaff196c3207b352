"""The dates that a policy names, as steps on a table's calendar."""

import datetime
from dataclasses import dataclass

import numpy as np

from tsevaluate.data.calendar import Calendar
from tsevaluate.data.codes import any_of
from tsevaluate.decision.rules.policy import When
from tsevaluate.io.named_times import first_and_last


@dataclass(frozen=True)
class Span:
    """Target times from `first` to `last`, both included. None leaves that end open."""

    first: int | None = None
    last: int | None = None

    @classmethod
    def of(cls, since: When | None, until: When | None, calendar: Calendar) -> "Span":
        return cls(
            None if since is None else first_step(since, calendar, "since"),
            None if until is None else last_step(until, calendar, "until"),
        )

    def outside(self, time: np.ndarray) -> np.ndarray | None:
        ends = (np.less, self.first), (np.greater, self.last)
        return any_of(side(time, end) for side, end in ends if end is not None)


def first_step(when: When, calendar: Calendar, key: str) -> int:
    start, _ = first_and_last(when, calendar, key)
    step = calendar.steps(start)
    return int(step[0] + (calendar.ticks(step)[0] < calendar.ticks_of(start)[0]))


def last_step(when: When, calendar: Calendar, key: str) -> int:
    """A day or a period counts whole: "until 2024-10" takes in all of October."""
    return int(calendar.steps(first_and_last(when, calendar, key)[1])[0])


def now() -> str:
    return datetime.datetime.now().astimezone().isoformat(timespec="minutes")
