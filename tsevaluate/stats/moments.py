"""Moved to influence.py."""

from tsevaluate.stats.influence import deviation as deviation
from tsevaluate.stats.influence import sharpe_of_moments as sharpe_of_moments
