"""Moved to reference.py."""

from tsevaluate.stats.reference import wilson as wilson
