"""Moved to diebold_mariano.py."""

from tsevaluate.stats.diebold_mariano import clark_west as clark_west
