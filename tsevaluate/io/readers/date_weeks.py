"""Numbered weeks. ISO weeks start on Monday, and epidemiological (MMWR) weeks on Sunday."""

import re
from contextlib import suppress

import numpy as np

from tsevaluate.data.calendar import Period
from tsevaluate.io.readers.date_parts import fiscal_label, iso_week
from tsevaluate.io.readers.spellings import EPIWEEK_WORD, FISCAL_WORD


def epiweek(year: np.ndarray, week: np.ndarray) -> np.ndarray:
    """The Sunday that starts each week, or NaT where the year has no such week.

    >>> epiweek(np.array([2025, 2026]), np.array([53, 53])).tolist()
    [datetime.date(2025, 12, 28), None]
    """
    from epiweeks import Week

    starts = np.full(len(year), "NaT", "M8[D]")
    for at, label in enumerate(zip(year.tolist(), week.tolist(), strict=True)):
        with suppress(ValueError):
            starts[at] = Week(*label).startdate()
    return starts


def numbered_weeks(year: np.ndarray, week: np.ndarray, name: str) -> tuple[np.ndarray, Period]:
    """ISO weeks, unless the column's name, or the years that have a week 53, say otherwise."""
    if re.search(EPIWEEK_WORD, name):
        return epiweek(year, week), "epiweek"
    if re.search(FISCAL_WORD, name):
        return fiscal_label(year, week), "fiscal week"
    iso = iso_week(year, week)
    if week.max() >= 52 and "iso" not in name.lower():
        epi = epiweek(year, week)
        if _misfit(epi) < _misfit(iso):
            return epi, "epiweek"
    return iso, "week"


def _misfit(starts: np.ndarray) -> tuple[int, bool]:
    """How many labels name no week, and whether the others leave a week out."""
    known = np.unique(starts[~np.isnat(starts)])
    return int(np.isnat(starts).sum()), bool((np.diff(known) > np.timedelta64(7, "D")).any())
