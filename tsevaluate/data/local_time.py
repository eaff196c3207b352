"""Times that keep to a local clock but are stored in another zone, so that daylight saving moves them by an hour."""

import numpy as np
import polars as pl

from tsevaluate.data.calendar import DAY, ticks

_HOUR = DAY // 24
_SAMPLE = 1000
# One zone for each pair of an offset and a rule for changing the clocks, and UTC for times that never change.
_ZONES = (
    *("UTC", "Europe/London", "Europe/Berlin", "Europe/Athens", "Europe/Moscow", "Atlantic/Azores"),
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles", "America/Anchorage"),
    *("America/Halifax", "America/St_Johns", "America/Mexico_City", "America/Santiago", "America/Sao_Paulo"),
    *("Australia/Sydney", "Australia/Adelaide", "Pacific/Auckland", "Asia/Jerusalem", "Africa/Cairo"),
)


def steadier_zone(openings: pl.Series) -> str | None:
    """A zone in which these sorted times, each the start of a day or a session, fall on fewer times of day.

    Of several, the one in which they are midnights.
    """
    openings = openings.gather_every(len(openings) // _SAMPLE | 1)

    def clocks(zone: str | None) -> np.ndarray:
        return np.unique(ticks(openings, True, zone) % DAY)

    own = clocks(None)
    if not np.isin((own + _HOUR) % DAY, own).any():
        return None
    found = {zone: clocks(zone) for zone in _ZONES}
    best = min(found, key=lambda zone: (len(found[zone]), found[zone].any()))
    return best if len(found[best]) < len(own) else None
