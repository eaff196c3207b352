"""Moved to multiple_testing.py."""

from tsevaluate.stats.multiple_testing import anytime_pvalue as anytime_pvalue
from tsevaluate.stats.multiple_testing import level_of_look as level_of_look
