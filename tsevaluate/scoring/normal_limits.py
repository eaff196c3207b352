"""The textbook intervals of four baselines, for normal errors (Hyndman and Athanasopoulos, 2021, section 5.5)."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri, stdtrit

from tsevaluate.data.codes import dense
from tsevaluate.scoring.baselines import HistoryAtOrigin
from tsevaluate.scoring.scales import changes

NORMAL_RULES = ("naive", "seasonal_naive", "drift", "mean")


def normal_margins(known: HistoryAtOrigin, name: str, levels: np.ndarray) -> np.ndarray:
    """What to add to a baseline to reach each level: a row a level, and a column a target."""
    history, count = known.history, known.end - known.start
    ahead = known.time - history.time[known.last]
    with np.errstate(invalid="ignore", divide="ignore"):
        if name == "mean":
            shifted = history.value - history.value[history.bounds[history.track]]  # so that squares keep their digits
            variance = np.maximum(known.mean(shifted**2) - known.mean(shifted) ** 2, 0) * count / (count - 1)
            counts, own = dense(count)
            return stdtrit(counts - 1, levels).take(own, axis=1) * np.sqrt(variance * (1 + 1 / count))
        if name != "seasonal_naive":
            known = replace(known, season=1)
        change, season, start = changes(known), known.seasons(known.track), known.start
        if known.window is not None:  # the window's first changes reach back out of it
            start = np.minimum(history.upto(known.track, known.origin - known.window + season), known.end)
        variance = known.mean(change**2, start)
        if name == "drift":
            variance = np.maximum(variance - known.mean(change, start) ** 2, 0) * (count - 1) / (count - 2)
            variance *= 1 + ahead / (count - 1)
        return ndtri(levels) * np.sqrt(variance * -(-ahead // season))
