"""Sizes of a series, worked out from its history up to each origin."""

import numpy as np

from tsevaluate.scoring.baselines import Known


def naive_error(known: Known, power: int) -> np.ndarray:
    """The mean absolute or squared change over one season. NaN where there is none, or it is zero."""
    history = known.history
    earlier = known.calendar.same_season(history.time, history.time - 1, known.seasons(history.track))
    change = np.abs(history.value - history.at(history.track, earlier))
    change[change <= 4 * np.finfo(float).eps * np.abs(history.value)] = 0
    scale = known.mean(change if power == 1 else change * change)
    scale[scale == 0] = np.nan
    return scale


def volume(known: Known, steps: int) -> np.ndarray:
    """What each series sold, on average, in the last `steps` up to the origin."""
    start = known.history.upto(known.track, known.origin - steps)
    return np.nan_to_num(known.mean(np.abs(known.history.value), start))
