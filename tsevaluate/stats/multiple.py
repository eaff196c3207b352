"""Moved to multiple_testing.py."""

from tsevaluate.stats.multiple_testing import benjamini_hochberg as benjamini_hochberg
