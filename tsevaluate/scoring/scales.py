"""Sizes of a series, worked out from its history up to each origin."""

import numpy as np

from tsevaluate.scoring.baselines import HistoryAtOrigin


def changes(known: HistoryAtOrigin) -> np.ndarray:
    """Each value of the history less the one a season before, or NaN where that is missing."""
    history = known.history
    if isinstance(known.season, int) and not known.calendar.closed:
        return history.value - history.lagged(known.season)
    earlier = known.calendar.same_season(history.time, history.time - 1, known.seasons(history.track))
    return history.value - history.at(history.track, earlier)


def naive_error(known: HistoryAtOrigin, power: int) -> np.ndarray:
    """The mean absolute or squared change over one season. NaN where there is none, or it is zero."""
    change = changes(known)
    np.abs(change, out=change)
    change[change <= 4 * np.finfo(float).eps * np.abs(known.history.value)] = 0
    scale = known.mean(change if power == 1 else change * change)
    scale[scale == 0] = np.nan
    return scale


def volume(known: HistoryAtOrigin, steps: int) -> np.ndarray:
    """What each series sold in the last `steps` up to the origin. One that is younger has sold less, as in M5."""
    start = known.history.upto(known.track, known.origin - steps)
    return np.nan_to_num(known.mean(np.abs(known.history.value), start)) * (known.end - start)


def never_negative(known: HistoryAtOrigin) -> np.ndarray:
    if known.history.value.min(initial=0) >= 0:
        return known.last >= 0
    return known.mean((known.history.value < 0) * 1.0) == 0
