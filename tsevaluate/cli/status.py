"""Exit statuses. 1 is left to crashes, so that a pipeline never takes one for a verdict."""

from enum import StrEnum

CRASH, BAD_INPUT, REJECT, INCONCLUSIVE = 1, 2, 3, 4


class FailOn(StrEnum):
    NOT_ACCEPT = "not-accept"
    WORSE = "worse"
    NEVER = "never"

    def status(self, verdict: str) -> int:
        if verdict == "reject" and self != FailOn.NEVER:
            return REJECT
        return INCONCLUSIVE if verdict == "inconclusive" and self == FailOn.NOT_ACCEPT else 0
