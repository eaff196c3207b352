"""Exit statuses. 1 is left to crashes, so that a pipeline never takes one for a verdict."""

from enum import StrEnum

CRASH, BAD_INPUT, REJECT, INCONCLUSIVE = 1, 2, 3, 4
ALERT = REJECT  # of `monitor`


class FailOn(StrEnum):
    NOT_ACCEPT = "not-accept"
    WORSE = "worse"
    NEVER = "never"

    def status(self, verdict: str, in_doubt: bool = False) -> int:
        """`in_doubt` is for a verdict that something other than chance left open, such as a recent break."""
        if self == FailOn.NEVER or verdict == "accept":
            return 0
        if verdict == "reject":
            return REJECT
        return INCONCLUSIVE if in_doubt or self == FailOn.NOT_ACCEPT else 0
