"""Users' text, made safe to show."""

import re

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    r"""With control characters spelled out, so that a name cannot move the cursor, start a line or reverse the text.

    >>> print(printable("v1\x1b[2J"))
    v1\x1b[2J
    """
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
