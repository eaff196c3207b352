"""Moved to intervals.py."""

from tsevaluate.stats.intervals import checked_settings as checked_settings
